"""`waveproof propose`, as a user runs it."""

import re
import shlex
import subprocess

import pytest

from verifier.legality import engine
from verifier.mir.reader import read_functions

ROOT = engine.rules_folder().parent
FOUNDING = ROOT / "corpus" / "founding"
MANUAL = ROOT / "docs" / "propose.md"
LOOP = FOUNDING / "sdwa-move-out-of-loop"


@pytest.fixture
def propose(waveproof):
    return lambda *arguments: waveproof("propose", *arguments, "-j", "0")


def computation(path):
    """The instructions, with virtual registers numbered by first appearance."""
    (function,) = read_functions(str(path))
    numbers = {}
    text = "\n".join(instruction.text for instruction in function.instructions())
    return re.sub(
        r"%(?!bb\.|subreg\.)(\w+)(:\w+)?",
        lambda m: f"%{numbers.setdefault(m[1], len(numbers))}",
        text,
    )


@pytest.mark.parametrize(
    ("name", "kind", "register", "form", "verdict"),
    [
        ("remat-readlane", "remat", "%table", "move", "refuted"),
        ("remat-readlane-ok", "remat", "%table", "move", "proved"),
        ("sdwa-move-into-branch-ok", "sdwa-move", "%lo", "preserve", "proved"),
        ("sdwa-move-out-of-loop", "sdwa-move", "%lo", "preserve", "refuted"),
        ("sdwa-move-out-of-loop-ok", "sdwa-move", "%lo", "preserve", "proved"),
        ("scc-select-from-divergent-mask", "scc-select", "%r", "from-mask", "refuted"),
        ("scc-select-from-mask-ok", "scc-select", "%r", "from-mask", "proved"),
        ("scc-select-from-unmasked-bits", "scc-select", "%r", "from-mask-unmasked", "refuted"),
        ("scc-select-shared-compare", "scc-select", "$scc", "share", "refuted"),
        ("scc-select-shared-compare-ok", "scc-select", "$scc", "share", "proved"),
    ],
)
def test_a_founding_rewrite_is_found_and_judged(
    propose, tmp_path, name, kind, register, form, verdict
):
    case = FOUNDING / name
    ran = propose(
        kind,
        case,
        "--register",
        register,
        "--form",
        form,
        "--guard",
        kind,
        "--emit",
        tmp_path,
        "--json",
    )
    (result,) = ran.data["results"]
    assert (result["verdict"], result["guard"]["allowed"]) == (verdict, verdict == "proved")
    assert bool(result["rules"]) == (verdict == "refuted")
    assert ran.status == 0
    assert computation(tmp_path / result["case"] / "after.mir") == computation(case / "after.mir")


def test_emitted_cases_pass_llc_and_batch(propose, waveproof, tmp_path, llc22):
    ran = propose("sdwa-move", LOOP / "before.mir", "-mcpu=gfx900", "--emit", tmp_path, "--json")
    assert (ran.status, ran.column("verdict")) == (1, ["refuted", "proved"])
    assert sorted(ran.column("case")) == sorted(path.name for path in tmp_path.iterdir())
    for path in tmp_path.glob("*/*.mir"):
        command = [llc22, "-mtriple=amdgcn", "-mcpu=gfx900", "-run-pass=none", "-filetype=null"]
        assert subprocess.run([*command, "-verify-machineinstrs", path]).returncode == 0
    assert waveproof("batch", tmp_path, "-j", "0").status == 0


def test_a_dump_replays(propose, waveproof, tmp_path):
    propose("sdwa-move", LOOP, "--dump", tmp_path)
    (dump,) = tmp_path.iterdir()
    assert waveproof("replay", dump).status == 1


def test_workers_give_the_same_answers(propose, waveproof):
    arguments = ("remat", FOUNDING / "scc-select-shared-compare", "--json")
    alone, shared = propose(*arguments), waveproof("propose", *arguments, "-j", "2")
    assert len(alone.column("site")) > 10
    assert all(alone.column(key) == shared.column(key) for key in ("site", "verdict"))


def test_a_site_is_named_by_line_or_by_block(propose):
    arguments = ("sdwa-move", LOOP, "--register", "hi", "--json")
    (site,) = propose(*arguments).column("site")
    for position in (site["line"], site["at"], "bb.2"):
        assert propose(*arguments, "--at", position).column("site") == [site]
    ran = propose(*arguments, "--at", "bb.1")
    assert (ran.status, "fits nowhere" in ran.err) == (2, True)


@pytest.mark.parametrize(
    ("case", "form", "premise"),
    [
        ("unmasked-bits", "from-mask-unmasked", "exec=full"),
        ("divergent-mask", "from-mask", "uniform=$vgpr0"),
    ],
)
def test_a_premise_makes_a_site_safe_for_the_prover_and_the_guard(propose, case, form, premise):
    arguments = (FOUNDING / f"scc-select-from-{case}", "--form", form, "--guard", "scc-select")
    (result,) = propose("scc-select", *arguments, "--assume", premise, "--json").data["results"]
    assert (result["verdict"], result["guard"]["allowed"]) == ("proved", True)
    assert any(premise in assumption for assumption in result["assumptions"])


def test_an_audit_reports_both_disagreements(propose, tmp_path):
    (tmp_path / "backwards.lp").write_text("allow(S) :- leaves_loop(S, _).")
    ran = propose("sdwa-move", LOOP, "--guard", tmp_path / "backwards.lp", "--json")
    disagreements = [guard["disagreement"] for guard in ran.column("guard")]
    assert (ran.status, disagreements) == (1, ["allowed-but-wrong", "forbidden-but-safe"])
    assert ran.data["audit"]["allowed_but_wrong"] == ran.data["audit"]["forbidden_but_safe"] == 1


def test_an_unreadable_file_in_a_corpus_is_skipped(propose, tmp_path):
    (tmp_path / "a.mir").write_text("not MIR")
    (tmp_path / "b.mir").write_text((LOOP / "before.mir").read_text())
    ran = propose("sdwa-move", tmp_path, "--mcpu", "gfx900", "--json")
    assert (len(ran.data["results"]), len(ran.data["skipped"])) == (2, 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["sink"], "KIND must be one of"),
        (["remat", "--form", "share"], "keep, move"),
        (["remat", "--at", "top"], "--at takes"),
        (["remat", "--assume", "nonsense"], "nonsense"),
        (["remat", "--guard", "absent.lp"], "absent.lp: cannot read"),
        (["remat", "--guard", "typo.lp"], "typo.lp:2: "),
        (["remat", "--guard", "idle.lp"], "must derive allow"),
    ],
)
def test_bad_usage(propose, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "typo.lp").write_text("% a guard\nallow(S) :- exec_subsett(S).")
    (tmp_path / "idle.lp").write_text("fine(S) :- exec_subset(S).")
    ran = propose(arguments[0], LOOP, *arguments[1:])
    assert (ran.status, message in ran.err) == (2, True)


def sessions():
    blocks = re.findall(
        r"```console\n\$ waveproof propose (.*?)(?<!\\)\n(.*?)```", MANUAL.read_text(), re.S
    )
    return [(command.replace("\\\n", ""), shown) for command, shown in blocks if shown]


@pytest.mark.parametrize(("command", "shown"), sessions())
def test_the_manual_shows_what_is_printed(propose, monkeypatch, command, shown):
    """`...` stands for lines that are left out."""
    monkeypatch.chdir(ROOT)
    printed = iter(propose(*shlex.split(command)).out.splitlines())
    assert [line for line in shown.splitlines() if line != "..." and line not in printed] == []


def test_the_manual_shows_the_guards_and_lists_every_fact():
    manual = MANUAL.read_text()
    for name in ("no-convergent-user", "ssa-exec-subset"):
        assert (ROOT / f"docs/examples/{name}.lp").read_text().splitlines()[-1] in manual
    declared = re.findall(r"#defined (\w+)", engine.shipped("lanes.lp", "sites.lp").text)
    assert [name for name in declared if not re.search(rf"`{name}[(`]", manual)] == []
