import pytest

from verifier.legality.waits import compare
from verifier.mir.reader import parse_text
from verifier.target.select import target_for

LINES = {
    "load": "$vgpr2 = GLOBAL_LOAD_DWORD $vgpr0_vgpr1, 0, 0, implicit $exec",
    "use": "$vgpr3 = V_NOT_B32_e32 $vgpr2, implicit $exec",
    "other": "$sgpr4 = S_MOV_B32 0",
    "vm0": "S_WAITCNT 3952",
    "vm1": "S_WAITCNT 3953",
    "lgkm0": "S_WAITCNT 49279",
    "both": "S_WAITCNT 112",
    "soft": "S_WAITCNT_soft 3952",
    "named": "S_WAITCNT .Vmcnt_0",
    "nop": "S_NOP 1",
    "flush": "BUFFER_WBINVL1_VOL implicit $exec",
    "loadcnt": "S_WAIT_LOADCNT 0",
    "dscnt": "S_WAIT_DSCNT 1",
    "joint": "S_WAIT_LOADCNT_DSCNT 1",
    "loose": "S_WAIT_LOADCNT_DSCNT 257",
    "|": "bb.1:",
}


def function(words):
    return parse_text("\n".join(["bb.0:", *(LINES[word] for word in words.split()), "S_ENDPGM 0"]))[
        0
    ]


@pytest.mark.parametrize(
    ("before", "after", "weakened", "added"),
    [
        ("load vm0 use", "load vm0 use", False, False),
        ("load use", "load vm0 use", False, True),
        ("load use", "load nop use", False, True),
        ("load use", "load flush use", False, True),
        ("load soft use", "load use", False, False),
        ("load vm1 use", "load vm0 use", False, True),
        ("load vm0 lgkm0 use", "load both use", False, True),
        ("load vm0 other use", "load other vm0 use", False, False),
        ("load vm0 use", "load | vm0 use", False, False),
        ("load vm0 use", "load named use", False, True),
        ("load loadcnt dscnt", "load joint", False, True),
        ("load vm0 use", "load use", True, False),
        ("load vm0 use", "load | use", True, False),
        ("load vm0 use", "load vm1 use", True, True),
        ("load vm0 use", "load soft use", True, True),
        ("load both use", "load vm0 use", True, True),
        ("load vm0 use", "load use vm0", True, False),
        ("load vm0 use", "vm0 load use", True, False),
        ("load named use", "load use", True, False),
        ("load loadcnt dscnt", "load loose", True, True),
    ],
)
def test_waits(before, after, weakened, added):
    target = target_for(None, "gfx1200" if "cnt" in before else "gfx900", None, 22)
    change = compare(function(before), function(after), target)
    assert (change.weakened is not None, change.added) == (weakened, added)
