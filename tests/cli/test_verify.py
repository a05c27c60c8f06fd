import contextlib
import io
import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest

from verifier.target import tables

GFX = ("--mcpu", "gfx900", "-j0")
KEYS = {"file", "function", "pass", "llvm", "mcpu", "changed", "vacuous", "verdict", "reason"}
KEYS |= {"rules", "assumptions", "seconds", "counterexample"}
TWO_SCALARS = "V_ADD_U32_e64 undef $sgpr0, undef $sgpr1, 0"


def test_a_proof_as_json(samples, waveproof):
    pair = samples.pair(samples.RIGHT)
    ran = waveproof("verify", *pair, "-mcpu=gfx90a", "--llvm=19", "--pass=MachineCSEPass", "--json")
    (result,) = ran.data["results"]
    assert (ran.status, ran.data["schema"], ran.data["skipped"]) == (0, 1, [])
    assert set(result) >= KEYS
    wanted = {"verdict": "proved", "pass": "machine-cse", "llvm": 19, "mcpu": "gfx90a"}
    assert {key: result[key] for key in wanted} == wanted
    assert result["file"] == str(pair[1])


def test_a_counterexample_as_json_and_as_text(samples, waveproof):
    before, after = samples.pair(samples.WRONG)
    example = waveproof("verify", before, after, *GFX, "--json").column("counterexample")[0]
    assert int(example["exec"], 16) >> example["lane"] & 1
    assert example["before"] != example["after"]
    assert example["parted"]["after"]["line"] == 9
    ran = waveproof("verify", before, after, *GFX)
    assert ran.status == 1 and "\x1b" not in ran.out
    for words in (example["exec"], example["after"], f"{before}:9", f"{after}:9", "$vgpr1"):
        assert words in ran.out


def test_an_illegal_rewrite_names_its_rule(samples, waveproof):
    ran = waveproof("verify", *samples.pair(TWO_SCALARS), *GFX, "--json")
    assert (ran.status, ran.column("verdict")) == (1, ["illegal"])
    assert "constant-bus" in ran.column("rules")[0]


def test_functions_pair_by_name_and_a_lone_one_is_not_proved(samples, waveproof):
    before = samples.write(
        "a.mir", samples.yaml(f=samples.ORIGINAL, g=samples.WRONG, h=samples.WRONG)
    )
    after = samples.write("b.mir", samples.yaml(g=samples.WRONG, f=samples.RIGHT))
    ran = waveproof("verify", before, after, *GFX, "--json")
    found = dict(zip(ran.column("function"), ran.column("verdict"), strict=True))
    assert (ran.status, found) == (3, {"f": "proved", "g": "proved", "h": "unknown"})
    assert waveproof("verify", before, after, *GFX, "--function=f").status == 0
    assert waveproof("verify", before, after, *GFX, "--function=none").status == 2


def test_a_bare_body_on_standard_input(samples, waveproof, monkeypatch):
    before, _ = samples.pair(samples.RIGHT)
    body = samples.body(samples.RIGHT).encode()
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(body)))
    ran = waveproof("verify", before, "-", *GFX, "--json")
    assert (ran.status, ran.column("function"), ran.column("file")) == (0, ["f"], ["<stdin>"])


@pytest.mark.parametrize(
    ("after", "options", "words"),
    [
        ("V_ADD_U32_e32 %1, %0", ["-j0"], "--mcpu"),
        ("V_ADD_U32_e32 %1, %0", ["--mcpu=gfx9999", "-j0"], "gfx9999"),
        ("V_ADD_U32_e32 %1, %0", [*GFX, "--rules=/no/rules.lp"], "/no/rules.lp"),
        ("V_ADD_U32_e32 %1, %0", [*GFX, "--assume=nonsense"], "nonsense"),
        ("V_ADD_U32_e32 %1, %0", [*GFX, "--timeout=0"], "--timeout"),
        ("V_ADD_U32_e32 %1", GFX, "after.mir:9"),
        ("V_ADD_U32_e32 %1, (", GFX, "after.mir:9"),
    ],
)
def test_bad_input_is_status_2(samples, waveproof, after, options, words):
    ran = waveproof("verify", *samples.pair(after), *options)
    assert (ran.status, ran.out) == (2, "")
    assert words in ran.err


def test_an_error_is_still_one_json_document(waveproof):
    ran = waveproof("verify", "/no/a.mir", "/no/b.mir", "--json")
    assert (ran.status, ran.data["results"]) == (2, [])
    assert "/no/a.mir" in ran.data["error"]


@pytest.fixture
def dump(samples, waveproof):
    """A counterexample whose inputs, the user's own tables included, are gone."""
    own = samples.folder / "tables"
    own.write_bytes(max((Path(tables.__file__).parent / "data").iterdir()).read_bytes())
    pair = samples.pair(samples.WRONG)
    waveproof("verify", *pair, *GFX, "--tables", own, "--dump", samples.folder / "dumps")
    for path in (*pair, own):
        path.unlink()
    (path,) = (samples.folder / "dumps").iterdir()
    return path


def test_replay_needs_no_other_file_and_no_solver(dump):
    script = "import sys; sys.modules['z3'] = None; from verifier.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", script, "replay", dump], capture_output=True)
    assert done.returncode == 1
    assert b"after.mir:9" in done.stdout


def test_replay_really_runs(dump, samples, waveproof):
    dump.write_text(dump.read_text().replace(samples.WRONG, samples.RIGHT))
    assert waveproof("replay", dump).status == 0


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data.update(version=2),
        lambda data: data.pop("after"),
        lambda data: data["before"].update(text=7),
        lambda data: data["before"].update(index=5),
        lambda data: data["result"]["counterexample"].update(wave=[]),
        lambda data: data.update(tables="AAAA"),
        lambda data: data.clear(),
    ],
)
def test_a_damaged_dump_is_status_2(dump, waveproof, damage):
    data = json.loads(dump.read_text())
    damage(data)
    dump.write_text(json.dumps(data))
    assert waveproof("replay", dump).status == 2


def test_lint(samples, waveproof):
    clean, broken = samples.pair(TWO_SCALARS)
    assert waveproof("lint", clean, "--mcpu=gfx900").status == 0
    assert waveproof("lint", broken, "--mcpu=gfx1030").status == 0
    ran = waveproof("lint", clean, broken, "--mcpu=gfx900")
    assert ran.status == 1 and f"{broken}:9: constant-bus" in ran.out
    ran = waveproof("lint", clean, "/no/file.mir", "--mcpu=gfx900", "--json")
    assert (ran.status, ran.column("verdict")) == (2, ["proved"])


def test_lint_with_rules_of_one_s_own(samples, waveproof):
    rules = samples.write("mine.lp", 'violation("no-sub", I) :- instruction(I, "V_SUB_U32_e32").\n')
    ran = waveproof(
        "lint", *samples.pair(samples.WRONG), "--mcpu=gfx900", "--rules", rules, "--json"
    )
    assert (ran.status, ran.column("rules")) == (1, [[], ["no-sub"]])


def test_tables_from_a_folder_that_is_no_llvm(samples, waveproof):
    ran = waveproof("tables", samples.folder, "--out", samples.folder / "t")
    assert ran.status == 2 and "llvm-config" in ran.err


def on_a_terminal(*arguments, **environment):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "verifier", *map(str, arguments)]
    inherited = {key: value for key, value in os.environ.items() if key != "NO_COLOR"}
    environment = {**inherited, "TERM": "xterm", **environment}
    with (
        subprocess.Popen(command, stdout=theirs, stderr=theirs, env=environment),
        open(ours, "rb", 0) as screen,
    ):
        os.close(theirs)
        shown = b""
        with contextlib.suppress(OSError):  # Linux's way to say that the other end has closed
            while chunk := screen.read(4096):
                shown += chunk
    return shown.decode()


def test_colour_and_progress_on_a_terminal(samples):
    shown = on_a_terminal("passes", samples.write("x.log", samples.log()), *GFX)
    assert "checking passes" in shown and "\x1b[32mproved" in shown
    assert "\x1b" not in on_a_terminal("verify", *samples.pair(samples.RIGHT), *GFX, NO_COLOR="1")
