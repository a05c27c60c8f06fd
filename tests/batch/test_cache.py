import os

import pytest

from verifier.batch import jobs
from verifier.batch.cache import Cache
from verifier.batch.jobs import TargetName, TextPair
from verifier.llvm.stages import Version
from verifier.results import Options, Result, Verdict

GFX = ("--mcpu=gfx900", "-j0", "--json")
RULE = 'violation("r", I) :- instruction(I, "{}").\n'


@pytest.mark.parametrize(
    ("fields", "cached"),
    [
        ({"verdict": Verdict.UNKNOWN, "reason": "not modelled"}, True),
        ({"verdict": Verdict.UNKNOWN, "reason": "the time limit passed", "complete": False}, False),
        ({"verdict": Verdict.BOUNDED, "complete": False}, False),
        ({"verdict": Verdict.UNKNOWN, "reason": "internal error: a wave disagrees"}, False),
    ],
)
def test_only_a_complete_result_is_cached(samples, waveproof, amend, fields, cached):
    amend(**fields)
    command = ["verify", *samples.pair(samples.RIGHT), *GFX]
    assert [waveproof(*command).column("cached") for _ in range(2)] == [[False], [cached]]


def test_a_rule_file_saved_during_a_run_changes_nothing(samples, waveproof, monkeypatch):
    rules, check = samples.write("r.lp", RULE.format("V_SUB_U32_e32")), jobs._check

    def saving(*given):
        rules.write_text(RULE.format("V_ADD_U32_e64"))
        return check(*given)

    command = ["passes", samples.write("x.log", samples.log()), *GFX, "--rules", rules]
    with monkeypatch.context() as patch:
        patch.setattr(jobs, "_check", saving)
        assert waveproof(*command).column("verdict") == ["proved", "proved"]
    assert waveproof(*command).column("verdict") == ["illegal", "proved"]
    rules.write_text(RULE.format("V_SUB_U32_e32"))
    ran = waveproof(*command)
    assert (ran.column("verdict"), ran.column("cached")) == (["proved"] * 2, [True] * 2)


def test_a_reason_names_the_rule_file_that_was_given(samples, waveproof):
    pair = samples.pair("V_ADD_U32_e64 %0, %1, 0")
    for name in ("r.lp", "other.lp", "r.lp"):
        rules = samples.write(name, RULE.format("V_ADD_U32_e64"))
        ran = waveproof("verify", *pair, *GFX, "--rules", rules)
        assert ran.column("reason") == [f"r: a rule in {rules}"]
    ran = waveproof("verify", *pair, *GFX, "--rules", samples.write("bad.lp", "\nnonsense("))
    assert ran.status == 2 and "bad.lp:2" in ran.err


def test_editing_one_function_of_a_file_leaves_the_others_cached(samples, waveproof):
    before = samples.write("a.mir", samples.yaml(f=samples.ORIGINAL, g=samples.ORIGINAL))
    after = samples.write("b.mir", samples.yaml(f=samples.RIGHT, g=samples.WRONG))
    waveproof("verify", before, after, *GFX)
    after.write_text(samples.yaml(f=f"{samples.WRONG}\n  S_NOP 0", g=samples.WRONG))
    ran = waveproof("verify", before, after, *GFX)
    place = ran.column("counterexample")[1]["parted"]["after"]
    assert ran.column("cached") == [False, True]
    assert place["line"] == 21 and after.read_text().split("\n")[20].strip() == place["text"]


def test_the_least_recently_used_entries_go_first(tmp_path):
    version = Version("f", "f.mir", 1, "")
    pair = TextPair(version, version, TargetName("gfx900", "", 22), Options())
    result = Result("f.mir", "f", Verdict.PROVED, "x" * 100_000, 22, "gfx900")
    cache, keys = Cache(str(tmp_path)), [f"{n:064x}" for n in range(4)]
    for age, key in enumerate(keys):
        cache.put(key, pair, result)
        os.utime(tmp_path / "00" / f"{key[2:]}.json", (age, age))
    (foreign := tmp_path / "00" / "notes.txt").write_text("x" * 1_000_000)
    assert cache.get(keys[0], pair) == result
    cache.trim(256 * 250_000)
    assert [cache.get(key, pair) is not None for key in keys] == [True, False, False, True]
    assert foreign.exists()


def test_the_size_limit_comes_from_the_environment(samples, waveproof, monkeypatch, private_cache):
    command = ["verify", *samples.pair(samples.RIGHT), *GFX]
    monkeypatch.setenv("WAVEPROOF_CACHE_MB", "0")
    assert (waveproof(*command).status, list(private_cache.rglob("*.json"))) == (0, [])
    monkeypatch.setenv("WAVEPROOF_CACHE_MB", "lots")
    ran = waveproof(*command)
    assert ran.status == 2 and "WAVEPROOF_CACHE_MB" in ran.err


LOCAL = """\
--- |
  define internal void @f() norecurse {{
    ret void
  }}
  define void @g(ptr %p) {{
    store ptr {}, ptr %p
    ret void
  }}
...
---
name: f
tracksRegLiveness: true
body: |
  bb.0:
    $vgpr40 = V_MOV_B32_e32 0, implicit $exec
    SI_RETURN
...
---
name: g
body: |
  bb.0:
    SI_RETURN
...
"""


def test_a_function_is_checked_again_once_another_takes_its_address(samples, waveproof):
    for stored, verdict in (("null", "proved"), ("@f", "refuted")):
        path = samples.write("f.mir", LOCAL.format(stored))
        ran = waveproof("verify", path, path, *GFX, "--pass", "prologepilog", "--function", "f")
        assert ran.column("verdict") == [verdict]
