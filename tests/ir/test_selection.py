"""What llc-22 selects is proved, and the same code with one fault is refuted."""

import pytest

from verifier import Options, target_for
from verifier.contracts.prepare import prepare
from verifier.mir.syntax import parse_instruction

RET = "ret i32 %r"
KERNEL = "amdgpu_kernel void @f(ptr addrspace(1) %p, i32 %a, i32 %b)"
ID = "%id = call i32 @llvm.amdgcn.workitem.id.x()"
STORE = "%q = getelementptr i32, ptr addrspace(1) %p, i32 %id | store i32 %r, ptr addrspace(1) %q"
QUOTIENT = "%v = fdiv float %x, %y | %r = bitcast float %v to i32 | " + RET
LOOP = f"""e: | {ID} | br label %l | l: | %i = phi i32 [0, %e], [%n, %l]
| %s = phi i32 [%a, %e], [%r, %l] | %r = xor i32 %s, %i | %n = add i32 %i, 1
| %c = icmp ult i32 %n, %id | br i1 %c, label %l, label %d | d: | {STORE} | ret void"""
GLOBAL_ISEL = ("-global-isel",)


def assert_refuted(result, cause):
    assert result.verdict == "refuted", result.reason
    assert cause in result.reason


@pytest.mark.parametrize("mcpu", ["gfx803", "gfx942", "gfx1200"])
def test_a_kernel_finds_its_arguments_and_ids(selected, mcpu):
    code = selected(f"{ID} | %r = xor i32 %a, %id | {STORE} | ret void", KERNEL, mcpu=mcpu)
    assert set(code.verdicts().values()) == {"proved"}
    assert_refuted(code.check("amdgpu-isel", "V_XOR_B32", "V_OR_B32"), "the word at global")


@pytest.mark.parametrize(
    ("flags", "last"), [((), "amdgpu-isel"), (GLOBAL_ISEL, "instruction-select")]
)
def test_a_divergent_loop(selected, flags, last):
    code = selected(LOOP, KERNEL, flags=flags)
    assert set(code.verdicts().values()) == {"proved"}
    assert_refuted(code.check(last, "_XOR_B32", "_OR_B32"), "the word at global")


def test_each_pass_of_global_isel_is_checked_by_itself(selected):
    code = selected(f"%r = call i32 @llvm.abs.i32(i32 %a, i1 false) | {RET}", flags=GLOBAL_ISEL)
    assert set(code.verdicts().values()) == {"proved"}
    assert_refuted(code.check("irtranslator", "G_ABS", "G_CTPOP"), "$vgpr0")
    assert_refuted(code.check("regbankselect", "G_SMAX", "G_UMAX"), "$vgpr0")


def test_a_scalar_opcode_needs_a_uniform_value(selected):
    code = selected(f"%r = xor i32 %a, 77 | {RET}", flags=GLOBAL_ISEL)
    assert code.check("regbankselect").verdict == "proved"
    code.steps["regbankselect"][1].classes.update(
        {x.operands[0].name: "sgpr" for x in code.steps["regbankselect"][1].instructions()
         if x.opcode == "G_XOR"}
    )  # fmt: skip
    wrong = code.check("regbankselect")
    assert wrong.verdict == "unknown"
    assert "is computed lane by lane from VGPRs" in wrong.reason


def test_global_isel_copies_scc_as_0_or_1(selected):
    body = f"%c = icmp ult i32 %a, 9 | %z = zext i1 %c to i32 | %r = xor i32 %z, %b | {ID}"
    code = selected(f"{body} | {STORE} | ret void", KERNEL, flags=GLOBAL_ISEL)
    assert code.check("instruction-select").verdict == "proved"
    assert_refuted(code.check("instruction-select", "S_CMP_LT_U32", "S_CMP_LT_I32"), "global")


@pytest.mark.parametrize("mcpu", ["gfx900", "gfx1100"])
def test_arguments_in_sgprs_follow_the_other_inputs(selected, mcpu):
    code = selected(f"%r = sub i32 %a, %b | {RET}", "i32 @f(i32 inreg %a, i32 inreg %b)", mcpu=mcpu)
    assert code.check("amdgpu-isel").verdict == "proved"
    assert_refuted(code.check("amdgpu-isel", "S_SUB_I32", "S_ADD_I32"), "$vgpr0")


def test_a_division_rests_on_a_lemma_that_the_result_names(selected):
    code = selected(QUOTIENT)
    result = code.check("amdgpu-isel")
    assert result.verdict == "proved"
    assert "lemma: the scaled division is correctly rounded" in result.assumptions
    assert_refuted(code.check("amdgpu-isel", "V_RCP_F32", "V_SQRT_F32"), "$vgpr0")


@pytest.mark.parametrize("flags", [(), GLOBAL_ISEL], ids=["dag", "global"])
def test_no_object_wraps_round_its_address_space(selected, flags):
    body = "%v = load [2 x i32], ptr addrspace(3) %p | %r = extractvalue [2 x i32] %v, 1"
    code = selected(f"{body} | {RET}", "i32 @f(ptr addrspace(3) %p)", flags=flags)
    assert set(code.verdicts().values()) == {"proved"}


def test_a_flat_copy_in_pieces_stays_in_its_aperture(selected):
    body = "call void @llvm.memcpy.p0.p1.i32(ptr %to, ptr addrspace(1) %p, i32 3, i1 false)"
    signature = "void @f(ptr %to, ptr addrspace(1) %p)"
    code = selected(f"{body} | ret void", signature, mcpu="gfx1100")
    assert set(code.verdicts().values()) == {"proved"}
    assert code.check("amdgpu-isel", ", 2, 0", ", 3, 0").verdict == "refuted"


def test_lds_is_followed_through_its_layout(selected):
    rest = "".join(
        f"@{x} = internal addrspace(3) global [64 x i32] poison, align 4\n" for x in "uv"
    )
    body = f"""{ID} | %s = getelementptr i32, ptr addrspace(3) @u, i32 %id
    | %t = getelementptr i32, ptr addrspace(3) @v, i32 %a | store i32 %b, ptr addrspace(3) %s
    | %r = load i32, ptr addrspace(3) %t | {STORE} | ret void"""
    code = selected(body, KERNEL, rest)
    assert set(code.verdicts().values()) == {"proved"}
    assert code.check("amdgpu-isel", ", 256, 0", ", 252, 0").verdict == "refuted"


PRODUCT = "%v = fmul float %x, %y | %r = bitcast float %v to i32 | " + RET
CALL = "%v = call i32 @g(i32 %a) | %r = add i32 %v, %a | " + RET
FAULTS = {
    "may have the flag contract": (PRODUCT, "nofpexcept V_MUL", "contract nofpexcept V_MUL"),
    "which it does not write": (PRODUCT, "COPY $vgpr3", "COPY $vgpr3, implicit-def $vgpr2"),
    "no longer declares": (CALL, "sreg_64, @g,", "sreg_64, @f,"),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_what_later_passes_trust_is_owed(selected, cause):
    body, old, new = FAULTS[cause]
    code = selected(body, rest="declare hidden i32 @g(i32)")
    assert code.check("amdgpu-isel").verdict == "proved"
    wrong = code.check("amdgpu-isel", old, new, timeout=8)
    assert wrong.verdict == "unknown"
    assert cause in wrong.reason


def test_the_stack_pointer_is_owed(selected):
    code = selected(PRODUCT)
    block = code.steps["amdgpu-isel"][1].blocks[0]
    block.instructions.insert(0, parse_instruction("$sgpr32 = S_MOV_B32 0"))
    block.lines.insert(0, 0)
    wrong = code.check("amdgpu-isel", timeout=8)
    assert wrong.verdict == "unknown"
    assert "overwrites $sgpr32" in wrong.reason


def test_a_sibling_call_leaves_the_descriptor_in_place(selected):
    code = selected(f"%r = tail call i32 @g(i32 %b) | {RET}", rest="declare hidden i32 @g(i32)")
    assert code.check("amdgpu-isel").verdict == "proved"
    assert_refuted(code.check("amdgpu-isel", "COPY $vgpr1", "COPY $vgpr0"), "$vgpr0 of `call`")


def test_preloaded_arguments_are_in_their_registers(selected):
    kernel = "amdgpu_kernel void @f(ptr addrspace(1) inreg %p, i32 inreg %a, i32 inreg %b) #0"
    rest = 'attributes #0 = { "amdgpu-no-dispatch-ptr" "amdgpu-no-queue-ptr" }'
    body = f"{ID} | %r = sub i32 %a, %b | {STORE} | ret void"
    code = selected(body, kernel, rest, mcpu="gfx942")
    assert code.check("amdgpu-isel").verdict == "proved"
    assert_refuted(code.check("amdgpu-isel", "S_SUB_I32", "S_ADD_I32"), "the word at global")


def test_a_phi_of_conditions_goes_by_lane_until_banks_are_chosen(selected):
    body = """e: | switch i32 %a, label %one [i32 0, label %two  i32 1, label %three]
    | one: | switch i32 %b, label %two [i32 0, label %three  i32 1, label %j] | two: | br label %j
    | three: | store i32 %a, ptr addrspace(1) %p | br label %j
    | j: | %r = phi i32 [%a, %one], [%b, %two], [%a, %three] | ret i32 %r"""
    assert selected(body, flags=GLOBAL_ISEL).check("legalizer").verdict == "proved"


def test_the_kernarg_segment_is_as_aligned_as_its_arguments(selected):
    kernel = "amdgpu_kernel void @f(ptr addrspace(1) %p, <8 x i32> %v)"
    body = f"{ID} | %r = extractelement <8 x i32> %v, i32 5 | {STORE} | ret void"
    assert selected(body, kernel).check("amdgpu-lower-kernel-arguments").verdict == "proved"


def test_a_flat_atomic_may_be_a_plain_access_in_scratch(selected):
    body = "%v = atomicrmw xchg ptr %p, i64 %a monotonic | ret i64 %v"
    before, after = selected(body, "i64 @f(ptr %p, i64 %a)").steps["atomic-expand"]
    pair = prepare(before, after, target_for(after, "gfx900", None, 22), Options())
    assert "an atomic access of private memory" in pair.guess.doubt


def test_the_halves_of_an_aligned_flat_store_lie_on_one_side_of_a_boundary(selected):
    body = "store i32 %a, ptr %p, align 8 | store <2 x i32> %v, ptr %q, align 8 | ret void"
    signature = "void @f(ptr %p, ptr %q, i32 %a, <2 x i32> %v)"
    assert set(selected(body, signature, mcpu="gfx803").verdicts().values()) == {"proved"}


def test_a_pixel_shader_may_have_wide_inputs_and_constant_pointers(selected):
    body = "store i64 %a, ptr addrspace(1) %p | store i32 %b, ptr addrspace(1) null | ret void"
    code = selected(body, "amdgpu_ps void @f(ptr addrspace(1) %p, i64 %a, i32 %b)")
    assert code.check("amdgpu-isel").verdict == "proved"
    assert_refuted(code.check("amdgpu-isel", "COPY $vgpr4", "COPY $vgpr3"), "the word at global")


def test_a_volatile_load_of_constant_memory_may_be_scalar(selected):
    signature = "i32 @f(ptr addrspace(4) inreg %p)"
    code = selected(f"%r = load volatile i32, ptr addrspace(4) %p | {RET}", signature)
    result = code.check("amdgpu-isel", timeout=8)
    assert result.verdict == "unknown"
    assert "is scalar" in result.reason


def test_lrint_rounds_to_even(selected):
    code = selected(f"%r = call i32 @llvm.lrint.i32.f32(float %x) | {RET}")
    assert code.check("amdgpu-isel").verdict == "proved"
    assert_refuted(code.check("amdgpu-isel", "V_RNDNE", "V_FLOOR"), "$vgpr0")


@pytest.mark.parametrize(
    "call",
    [
        "readlane.i32(i32 %a, i32 %b)",
        "writelane.i32(i32 %a, i32 %b, i32 7)",
        "permlane16.i32(i32 %a, i32 %a, i32 %b, i32 0, i1 false, i1 false)",
    ],
)
def test_an_operand_that_must_be_uniform_is_not_owed_otherwise(selected, call):
    code = selected(f"%r = call i32 @llvm.amdgcn.{call} | {RET}", mcpu="gfx1030")
    assert code.check("amdgpu-isel").verdict == "proved"
    assert_refuted(code.check("amdgpu-isel", "COPY $vgpr0", "COPY $vgpr1"), "$vgpr0")


def test_the_gfx_convention_starts_at_the_first_vgpr(selected):
    signature, triple = "amdgpu_gfx i32 @f(i32 %a, i32 %b)", ("-mtriple=amdgcn--amdpal",)
    code = selected(f"%r = sub i32 %a, %b | {RET}", signature, flags=triple)
    assert code.check("amdgpu-isel").verdict == "proved"
    assert_refuted(code.check("amdgpu-isel", "COPY $vgpr0", "COPY $vgpr1"), "$vgpr0")


def test_architected_workgroup_ids_are_not_passed(selected):
    body, rest = "call void @g(i32 %a) | ret void", "declare void @g(i32)"
    assert selected(body, KERNEL, rest, "gfx1200").check("amdgpu-isel").verdict == "proved"


def test_a_waterfall_round_a_call_refutes_nothing(selected):
    code = selected("call void %g() | ret void", "void @f(ptr %g)", flags=GLOBAL_ISEL)
    result = code.check("regbankselect", timeout=1)
    assert result.verdict == "unknown"
    assert "which lanes make a call" in result.reason


def test_a_vector_of_odd_wide_elements_is_not_passed_word_by_word(selected):
    body = "%r = extractelement <3 x i40> %v, i32 1 | ret i40 %r"
    result = selected(body, "i40 @f(<3 x i40> %v)").check("amdgpu-isel")
    assert result.verdict == "unknown"
    assert "is passed is not modelled" in result.reason


def test_a_scalar_load_may_not_reach_back_by_its_offset_alone(selected):
    body = "%q = getelementptr i8, ptr addrspace(4) %p, i64 -8"
    body += f" | %r = load i32, ptr addrspace(4) %q | {RET}"
    code = selected(body, "i32 @f(ptr addrspace(4) inreg %p)")
    assert code.check("amdgpu-isel").verdict == "proved"
    block = code.steps["amdgpu-isel"][1].blocks[0]
    for index, x in enumerate(block.instructions):
        text = x.text.replace("PSEUDO -8", "PSEUDO 0").replace("B64 -8", "B64 0")
        block.instructions[index] = parse_instruction(text)
    assert code.check("amdgpu-isel", ", 0, 0 ::", ", -8, 0 ::", timeout=2).verdict == "refuted"
