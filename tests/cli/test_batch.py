import shutil
from xml.etree import ElementTree

import pytest

RUN = (
    "# RUN: llc -mtriple=amdgcn -mcpu={} -run-pass=si-shrink-instructions -o - %s | FileCheck %s\n"
)


@pytest.fixture
def batch(samples, waveproof):
    return lambda *options: waveproof("batch", samples.folder, "-j0", *options)


@pytest.mark.parametrize(
    ("rewrite", "settings", "status"),
    [
        ("RIGHT", "", 0),
        ("WRONG", "", 1),
        ("WRONG", 'expect = "refuted"', 0),
        ("WRONG", 'expect = "illegal"\nalso = "refuted"\nversion = 1', 0),
        ("RIGHT", 'expect = "refuted"', 1),
        ("RIGHT", 'expect = "maybe"', 3),
        ("RIGHT", 'llvm = "22"', 3),
        ("RIGHT", "version = 2", 3),
        ("RIGHT", "not toml", 3),
    ],
)
def test_expectations(samples, batch, rewrite, settings, status):
    samples.case("deep/er/one", getattr(samples, rewrite), settings)
    assert batch().status == status


def test_an_unreadable_case_is_one_unknown(samples, batch):
    samples.case("a", "V_ADD_U32_e32 (")
    (samples.case("b", samples.RIGHT) / "before.mir").unlink()
    samples.case("c", samples.RIGHT)
    ran = batch("--json")
    assert (ran.status, ran.column("verdict")) == (3, ["unknown", "unknown", "proved"])
    assert "after.mir:9" in ran.column("reason")[0]


def test_nothing_to_check(batch, waveproof):
    assert batch().status == 2
    assert waveproof("batch", "/no/such/folder").status == 2


def test_many_cases_on_two_workers_come_in_order_and_once(samples, waveproof):
    folders = [samples.case(f"{n:02}", samples.RIGHT) for n in range(12)]
    ran = waveproof("batch", samples.folder, folders[3], "-j2", "--json")
    assert ran.column("file") == list(map(str, folders))


def test_the_cache_follows_the_pair_and_not_its_path(samples, batch, private_cache):
    first = samples.case("a", samples.WRONG)
    assert batch("--no-cache", "--json").column("cached") == [False]
    assert not private_cache.exists()
    fresh = batch("--json").data["results"][0]
    moved = shutil.move(first, samples.folder / "b")
    kept = batch("--json").data["results"][0]
    assert (fresh["cached"], kept["cached"], kept["verdict"]) == (False, True, "refuted")
    assert kept["counterexample"]["parted"]["after"]["file"] == str(moved / "after.mir")
    assert batch("--no-cache", "--json").column("cached") == [False]
    samples.case("b", samples.RIGHT)
    assert batch("--json").column("verdict") == ["proved"]


def test_options_rules_and_damage_all_miss_the_cache(samples, batch, private_cache):
    samples.case("a", samples.RIGHT)
    rules = samples.write("mine.lp", 'violation("x", I) :- instruction(I, "S_NOP").\n')
    variants = [[], ["--llvm=19"], ["--assume=exec=full"], ["--abi"], ["--rules", rules]]
    assert [batch("--json", *v).column("cached") for v in variants] == [[False]] * len(variants)
    rules.write_text('violation("y", I) :- instruction(I, "S_NOP").\n')
    assert batch("--json", "--rules", rules).column("cached") == [False]
    for entry in private_cache.rglob("*.json"):
        entry.write_text("{")
    ran = batch("--json")
    assert (ran.column("cached"), ran.column("verdict")) == ([False], ["proved"])


def test_lit_tests(samples, batch, llc22):
    functions = samples.yaml(wide="V_AND_B32_e64 %0, %1", narrow="V_AND_B32_e32 %0, %1")
    runs = "".join(RUN.format(mcpu) for mcpu in ("gfx900", "gfx90a", "tahiti"))
    runs += f"# RUN: not llc %s\n# RUN: touch {samples.folder}/touched\n"
    samples.write("shrink.mir", runs + functions)
    ran = batch("--json")
    assert (ran.status, ran.column("function")) == (0, ["wide", "wide"])
    assert ran.column("mcpu") == ["gfx900", "gfx90a"]
    reasons = [skip["reason"] for skip in ran.data["skipped"]]
    assert reasons == ["no supported processor is named", "expected failure", "other tool"]
    assert not (samples.folder / "touched").exists()
    rebuilt = samples.llc(f'exec {llc22} "$@"')
    samples.write("shrink.mir", runs + samples.yaml(new="V_OR_B32_e64 %0, %1") + functions)
    assert batch("--json", "--llc", rebuilt).column("cached") == [False, True] * 2


def test_a_crash_of_llc_is_one_unknown(samples, batch):
    samples.write("t.mir", RUN.format("gfx900") + samples.yaml(f=samples.RIGHT))
    ran = batch("--json", "--llc", samples.llc("kill -SEGV $$"))
    assert (ran.status, ran.column("verdict")) == (3, ["unknown"])
    assert "crashed" in ran.column("reason")[0]


def test_a_baseline_fails_only_on_what_is_newly_wrong(samples, waveproof):
    def batch(tree, *options):
        return waveproof("batch", samples.folder / tree, "-j0", *options)

    for tree in ("old", "new"):
        samples.case(f"{tree}/known", samples.WRONG)
        samples.case(f"{tree}/fine", samples.RIGHT)
    baseline = ("--baseline", samples.write("base.json", batch("old", "--json").out))
    assert (batch("new").status, batch("new", *baseline).status) == (1, 0)
    samples.case("new/fine", "V_NO_SUCH_OPCODE %0, %1")
    ran = batch("new", *baseline, "--json")
    assert ran.status == 0
    assert [entry["test"] for entry in ran.data["baseline"]["no_longer_proved"]] == ["fine"]
    samples.case("new/fine", samples.WRONG)
    samples.case("new/known", samples.RIGHT)
    ran = batch("new", *baseline)
    assert ran.status == 1 and "1 newly wrong" in ran.out and "1 no longer wrong" in ran.out
    assert batch("new", "--baseline", samples.write("bad.json", "[]")).status == 2


def test_junit_and_the_summary(samples, batch):
    samples.case("right", samples.RIGHT, 'pass = "machine-cse"')
    samples.case('wrong<&">', samples.WRONG)
    samples.case("open", "V_NO_SUCH_OPCODE %0, %1")
    samples.write("bare.ll", "")
    ran = batch("--junit", samples.folder / "out/junit.xml")
    suite = ElementTree.parse(samples.folder / "out/junit.xml").find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "skipped")] == ["4", "1", "2"]
    assert suite.find("testcase[failure]").get("classname") == 'wrong<&">'
    for words in (
        "machine-cse",
        "V_NO_SUCH_OPCODE",
        "no RUN line",
        "1 proved, 1 refuted, 1 unknown",
    ):
        assert words in ran.out


def test_a_scheduler_address_that_is_none(samples, batch):
    samples.case("a", samples.RIGHT)
    ran = batch("--scheduler", "nonsense://")
    assert ran.status == 2 and "scheduler" in ran.err.lower()
