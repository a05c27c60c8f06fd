"""What may cross an atomic, a volatile access, a fence or a cache control, and what may not."""

import pytest

from verifier import Options, check_pair, parse_text, target_for

ENTRY = "bb.0:\n  liveins: $vgpr0_vgpr1, $vgpr2_vgpr3, $vgpr4, $vgpr5, $vgpr6, $vgpr7\n"
RETURN = "SI_RETURN implicit $vgpr6, implicit $vgpr7"
P, Q = "$vgpr0_vgpr1", "$vgpr2_vgpr3"
WAIT, INVALIDATE = "S_WAITCNT 0", "BUFFER_WBINVL1_VOL implicit $exec"


def access(text, described):
    memory = "" if described is None else f" :: ({described} (s32), addrspace 1)"
    return f"{text}, 0, implicit $exec{memory}"


def load(to, pointer, described="load", offset=0):
    return access(f"$vgpr{to} = GLOBAL_LOAD_DWORD {pointer}, {offset}", described)


def store(pointer, value, described="store", offset=0):
    return access(f"GLOBAL_STORE_DWORD {pointer}, $vgpr{value}, {offset}", described)


def add(described):
    return access(f"GLOBAL_ATOMIC_ADD {P}, $vgpr5, 0", f"load store {described}")


RELEASE, VOLATILE = store(P, 5, "store release"), store(P, 5, "volatile store")
RELAXED_LOAD = load(7, P, "load monotonic")

# The two versions, the verdict, and a part of its reason.
REWRITES = {
    "a store sinks below a release": (
        [store(Q, 4), RELEASE], [RELEASE, store(Q, 4)], "refuted", "the word at global"),
    "a store rises above a release": (
        [RELEASE, store(P, 4, offset=4)], [store(P, 4, offset=4), RELEASE],
        "unknown", "may not order it"),
    "a load passes an atomic that may write its word": (
        [add("monotonic"), load(6, Q)], [load(6, Q), add("monotonic")], "refuted", "$vgpr6"),
    "an atomic gains an ordering between two loads": (
        [load(6, Q), add("monotonic"), load(7, Q)], [load(6, Q), add("seq_cst"), load(7, Q)],
        "proved", ""),
    "an atomic stops ordering other address spaces": (
        [add("acq_rel")], [add('syncscope("one-as") acq_rel')], "refuted", "all address spaces"),
    "a volatile store is forwarded": (
        [VOLATILE, load(6, P)], [VOLATILE, "$vgpr6 = COPY $vgpr5"], "unknown", "$vgpr6"),
    "an atomic load is forwarded": (
        [RELAXED_LOAD, load(6, P)], [RELAXED_LOAD, "$vgpr6 = COPY $vgpr7"],
        "unknown", "may not order it"),
    "a volatile load loses its memory operand and moves": (
        [load(6, P, "volatile load")], [load(6, P, None, 4)], "refuted", "address"),
    "a fence grows stronger": (["ATOMIC_FENCE 5, 2"], ["ATOMIC_FENCE 7, 1"], "proved", ""),
    "a fence grows weaker": (
        ["ATOMIC_FENCE 6, 1"], ["ATOMIC_FENCE 4, 1"], "refuted", "release ordering"),
    "a fence is added": ([], ["ATOMIC_FENCE 5, 1"], "unknown", "more fences"),
    "a load rises above an invalidation": (
        [INVALIDATE, load(6, P)], [load(6, P), INVALIDATE], "refuted", "$vgpr6"),
    "one of two invalidations goes": (
        [INVALIDATE, WAIT, INVALIDATE, load(6, P)], [WAIT, INVALIDATE, load(6, P)],
        "unknown", "may do its work"),
    "one of two invalidations goes, and the load changes": (
        [INVALIDATE, WAIT, INVALIDATE, load(6, P)], [WAIT, INVALIDATE, load(6, P, offset=4)],
        "refuted", "$vgpr6"),
}  # fmt: skip


@pytest.mark.parametrize("name", REWRITES)
def test_verdict(name):
    *versions, verdict, cause = REWRITES[name]
    before, after = (
        parse_text(ENTRY + "".join(f"  {line}\n" for line in [*code, RETURN]))[0]
        for code in versions
    )
    result = check_pair(
        before, after, target_for(None, "gfx900", None, 22), Options(cross_check=True)
    )
    assert result.verdict == verdict, result.reason
    assert cause in result.reason
