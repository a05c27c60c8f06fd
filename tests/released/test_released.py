"""What a release wrote still loads, and what it offered is still there. See record.py."""

import json
import runpy
import shutil
from pathlib import Path

import pytest

HERE = Path(__file__).parent
RELEASE = HERE / "0.1.0"
RECORDED = json.loads((RELEASE / "interface.json").read_text())
DUMPS = [*sorted(RELEASE.glob("dumps/*.json")), RELEASE / "cases/reduced/wave.json"]
CURRENT = runpy.run_path(str(HERE / "interface.py"))


@pytest.fixture
def here(tmp_path, monkeypatch):
    shutil.copytree(RELEASE / "inputs", tmp_path / "inputs")
    shutil.copy(RELEASE / "baseline.json", tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("dump", DUMPS, ids=lambda path: path.stem)
def test_a_dump_replays_as_refuted(waveproof, dump):
    ran = waveproof("replay", dump, "--json")
    assert (ran.status, ran.column("verdict")) == (1, ["refuted"])
    then = json.loads(dump.read_text())["result"]["counterexample"]
    assert ran.column("counterexample")[0]["exec"] == hex(then["exec"])


def test_a_new_dump_has_a_version(samples, waveproof):
    waveproof(
        "verify", *samples.pair(samples.WRONG), "--mcpu=gfx900", "-j0", "--dump", samples.folder
    )
    data = json.loads(next(samples.folder.glob("*.json")).read_text())
    assert data["version"] >= 1 and data["result"]["counterexample"]["wave"]["version"] >= 1


def test_kept_and_reduced_cases_get_their_verdicts(waveproof):
    ran = waveproof("batch", RELEASE / "cases", "-j0", "--json")
    assert (ran.status, ran.column("verdict")) == (0, ["illegal", "refuted", "refuted"])


def test_a_baseline_excuses_what_it_holds_and_no_more(waveproof, here, llc22):
    command = ["batch", "inputs", "-j0", "--baseline=baseline.json", "--json"]
    ran = waveproof(*command)
    assert (ran.status, ran.data["baseline"]["known_wrong"]) == (0, 2)
    shutil.copy(here / "inputs/wrong/after.mir", here / "inputs/right")
    ran = waveproof(*command)
    assert (ran.status, [x["test"] for x in ran.data["baseline"]["newly_wrong"]]) == (1, ["right"])


def test_tables_load(waveproof):
    cases = (RELEASE / "inputs" / name for name in ("right", "wrong", "illegal"))
    ran = waveproof("batch", *cases, "--tables", RELEASE / "tables.gz", "-j0", "--json")
    assert ran.column("verdict") == ["proved", "refuted", "illegal"]


@pytest.mark.parametrize("command", RECORDED["commands"])
def test_every_option_is_still_accepted(command):
    assert RECORDED["commands"][command].items() <= CURRENT["commands"]()[command].items()


@pytest.mark.parametrize("name", RECORDED["api"])
def test_a_public_name_only_gains_optional_parameters(name):
    then, now = RECORDED["api"][name], CURRENT["api"]()[name]
    assert now[: len(then)] == then
    assert all("=" in parameter for parameter in now[len(then) :])


def test_every_json_key_is_still_there(waveproof, here, llc22):
    missing = {
        name: set(RECORDED["json"][name])
        - CURRENT["key_paths"](waveproof(*x.split(), "--json").data)
        for name, x in CURRENT["DOCUMENTS"].items()
    }
    assert missing == {name: set() for name in RECORDED["json"]}
