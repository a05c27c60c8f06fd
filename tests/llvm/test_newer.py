"""What a newer LLVM changes costs only the proofs that depend on it."""

import pytest

BODY = """\
bb.0:
  liveins: $vgpr0, $vgpr1, $vgpr2_vgpr3
  %a:vgpr_32 = COPY $vgpr0
  %b:vgpr_32 = COPY $vgpr1
  %p:vreg_64 = COPY $vgpr2_vgpr3
  {}
  %y:vgpr_32 = {}, implicit $exec
  S_ENDPGM 0, implicit %x, implicit %y
"""
SUM, COMMUTED, DIFFERENCE = "V_ADD_U32_e32 %a, %b", "V_ADD_U32_e32 %b, %a", "V_SUB_U32_e32 %a, %b"
X = "%x:vgpr_32 = "
LOAD = X + "GLOBAL_LOAD_DWORD %p, 0, 0{}, implicit $exec :: ({}load (s32), addrspace 1)"
# Each with a twin that the tables' meaning, or the loss of the new token, would make equal to it.
NEW = {
    "an operand fewer": (
        X + "V_ADD_U32_e64 %a, %b, implicit $exec",
        X + "V_ADD_U32_e64 %b, %a, implicit $exec",
    ),
    "an operand more": (
        X + "V_ADD_U32_e32 %a, %b, 1, implicit $exec",
        X + "V_ADD_U32_e32 %a, %b, 2, implicit $exec",
    ),
    "a load's operand": (LOAD.format(", 1", ""), LOAD.format(", 2", "")),
    "a flag": (
        X + "saturating V_ADD_U32_e32 %a, %b, implicit $exec",
        X + "V_ADD_U32_e32 %a, %b, implicit $exec",
    ),
    "a kind of operand": (
        X + "V_MOV_B32_e32 lanes(1, 2), implicit $exec",
        X + "V_MOV_B32_e32 lanes(2, 1), implicit $exec",
    ),
    "a memory flag": (LOAD.format("", "streaming "), LOAD.format("", "gathering ")),
}


@pytest.fixture
def verify(samples, waveproof):
    def run(before, after, *options):
        paths = (
            samples.write(n, BODY.format(*x)) for n, x in (("a.mir", before), ("b.mir", after))
        )
        return waveproof("verify", *paths, "--mcpu=gfx900", "-j0", "--json", *options)

    return run


@pytest.mark.parametrize("what", NEW)
def test_a_rewrite_beside_it_is_proved_and_its_twin_is_not(verify, waveproof, samples, what):
    line = NEW[what][0]
    assert verify((line, SUM), (line, COMMUTED), "--llvm=24").column("verdict") == ["proved"]
    ran = verify((line, SUM), (line, DIFFERENCE), "--llvm=24", "--dump", samples.folder / "d")
    if what.startswith("an operand"):
        assert ran.column("verdict") == ["refuted"]
        assert waveproof("replay", *(samples.folder / "d").iterdir()).status == 1
    else:  # no wave can be run through an unknown opcode
        assert ran.column("verdict") == ["unknown"] and "is not modelled" in ran.column("reason")[0]


@pytest.mark.parametrize("what", NEW)
def test_a_rewrite_of_it_is_unknown(verify, what):
    ran = verify((NEW[what][0], SUM), (NEW[what][1], SUM), "--llvm=24")
    assert (ran.status, ran.column("verdict"), ran.column("complete")) == (3, ["unknown"], [True])


@pytest.mark.parametrize(
    "what", ["an operand fewer", "a flag", "a kind of operand", "a memory flag"]
)
def test_in_a_known_llvm_it_is_an_error(verify, what):
    ran = verify((NEW[what][0], SUM), (NEW[what][0], COMMUTED))
    assert ran.status == 2 and "a.mir:6" in ran.err


def test_a_changed_computation_is_an_assumption_that_names_the_tables(verify):
    line = NEW["an operand fewer"][0]
    (assumed,) = verify((line, SUM), (line, COMMUTED), "--llvm=24").column("assumptions")
    assert any("3 explicit operands, and 4 in the tables of LLVM 22" in x for x in assumed)


def test_a_changed_return_is_unknown(samples, waveproof):
    text = BODY.format(X + "COPY %a", SUM).replace("S_ENDPGM 0", "S_ENDPGM 0, 1")
    path = samples.write("a.mir", text)
    ran = waveproof("verify", path, path, "--mcpu=gfx900", "--llvm=24", "-j0", "--json")
    assert ran.status == 3 and "S_ENDPGM has 2 explicit operands" in ran.column("reason")[0]


def test_a_new_token_that_may_hide_a_register_is_refused(verify):
    line = X + "V_MOV_B32_e32 lanes(%a), implicit $exec"
    assert verify((line, SUM), (line, SUM), "--llvm=24").status == 2


def test_a_copy_of_a_split_live_range_is_a_copy(verify):
    copy = X + "lr-split COPY %a"
    assert verify((copy, SUM), (X + "COPY %a", SUM), "--llvm=24").column("verdict") == ["proved"]
    assert verify((copy, SUM), (X + "COPY %b", SUM), "--llvm=24").column("verdict") == ["refuted"]


def test_a_triple_that_names_the_processor_is_of_a_newer_llvm(samples, waveproof):
    module = "*** IR Dump After X (x) ***\n; ModuleID = 'k'\n"
    module += 'target triple = "amdgpu9.0a-amd-amdhsa"\ndefine void @f() {\n  ret void\n}\n'
    log = samples.log().replace(
        "  S_ENDPGM", "  %9:vgpr_32 = V_ADD_U32_e64 %0, %1, implicit $exec\n  S_ENDPGM"
    )
    ran = waveproof("passes", samples.write("x.log", module + log), "-j0", "--json")
    assert (ran.status, ran.column("llvm"), set(ran.column("mcpu"))) == (0, [23, 23], {"gfx90a"})


INTO_LDS = (
    "$m0 = S_MOV_B32 0\n  GLOBAL_LOAD_LDS_DWORD %p, 0, 0, {}, implicit $m0, implicit $exec :: "
    "(load (s32), addrspace 1), (store (s32), addrspace 3)\n  " + X + "COPY %a"
)


@pytest.mark.parametrize(("before", "after"), [(0, 0), (1, 1), (0, 1), (1, 0)])
def test_a_load_into_lds_keeps_its_meaning_and_who_waits_for_it(verify, before, after):
    old, new = INTO_LDS.format(before), INTO_LDS.format(after)
    (verdict,) = verify((old, SUM), (new, COMMUTED), "--llvm=24").column("verdict")
    assert verdict == ("proved" if before == after else "unknown")
    assert verify((old, SUM), (old, DIFFERENCE), "--llvm=24").column("verdict") == ["refuted"]


@pytest.mark.parametrize(("marked", "rules"), [(0, ["lds-access-before-wait"]), (1, [])])
def test_llc_owes_no_wait_for_an_asynchronous_load(samples, waveproof, marked, rules):
    code = INTO_LDS.format(marked).replace("%p", "$vgpr2_vgpr3").rpartition("\n")[0]
    read = "$vgpr1 = DS_READ_B32_gfx9 $vgpr0, 0, 0, implicit $exec :: (load (s32), addrspace 3)"
    text = f"bb.0:\n  liveins: $vgpr0, $vgpr2_vgpr3\n  {code}\n  {read}\n  S_ENDPGM 0\n"
    path, flags = samples.write("a.mir", text), ("--llvm=24", "--pass=si-insert-waitcnts")
    ran = waveproof("verify", path, path, "--mcpu=gfx900", "-j0", "--json", *flags)
    assert ran.column("rules") == [rules]
    assert ("waits for asynchronous loads into LDS" in ran.column("unchecked")[0]) == marked
