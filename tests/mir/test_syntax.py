import pytest

from verifier.errors import InputError
from verifier.mir.model import BlockRef, FrameIndex, Imm, Reg, RegMask, SubRegIndex, Symbol
from verifier.mir.printer import format_instruction
from verifier.mir.syntax import parse_instruction


@pytest.mark.parametrize(
    ("text", "operand"),
    [
        ("killed renamable $vgpr0", Reg("$vgpr0", killed=True, renamable=True)),
        ("undef %5.sub0:vreg_64", Reg("%5", "sub0", undef=True)),
        ("%sum:vgpr_32(tied-def 0)", Reg("%sum", tied=0)),
        ("%1:sgpr_64(p4)", Reg("%1")),
        ("%stack", Reg("%stack")),
        ("implicit-def dead $scc", Reg("$scc", is_def=True, implicit=True, dead=True)),
        ("_", Reg("$noreg")),
        ("-7", Imm(-7)),
        ("0x10", Imm(16)),
        ("18446744073709551615", Imm(-1)),
        ("9 /* a, b */", Imm(9)),
        ("%bb.3.loop", BlockRef(3)),
        ("%stack.2.a.addr", FrameIndex("%stack.2")),
        ("%fixed-stack.0", FrameIndex("%fixed-stack.0")),
        ("%subreg.sub0_sub1", SubRegIndex("sub0_sub1")),
        ("csr_amdgpu", RegMask("csr_amdgpu")),
        ("CustomRegMask($sgpr4,$vgpr1)", RegMask(None, ("$sgpr4", "$vgpr1"))),
        ("<regmask $sgpr4 and 12 more...>", RegMask(None, ("$sgpr4",), 12)),
        ("target-flags(amdgpu-rel32-lo) @f + 4", Symbol("@f", "amdgpu-rel32-lo", 4)),
        ('@"a, b = c :: d; e" - 8', Symbol('@"a, b = c :: d; e"', "", -8)),
        ("float 1.000000e+00", Symbol("float 1.000000e+00")),
        ("half 0xH3C00", Symbol("half 0xH3C00")),
        ("<mcsymbol .Lpost>", Symbol("<mcsymbol .Lpost>")),
        ("!DIExpression(DW_OP_constu, 1)", Symbol("!DIExpression(DW_OP_constu, 1)")),
    ],
)
def test_operand(text, operand):
    instruction = parse_instruction(f"OP 1, {text}")
    assert instruction.operands == (Imm(1), operand)
    assert parse_instruction(format_instruction(instruction)).operands == instruction.operands


def test_every_part_of_a_line():
    instruction = parse_instruction(
        "%0:vgpr_32, dead $vcc = nsw frame-setup OP 1, debug-location !4 :: (load (s32)) ; a, (b"
    )
    assert instruction.operands == (
        Reg("%0", is_def=True),
        Reg("$vcc", is_def=True, dead=True),
        Imm(1),
    )
    assert instruction.flags == {"nsw", "frame-setup"}
    assert instruction.notes == ("debug-location !4",)
    assert format_instruction(instruction, {"%0": "av_32"}) == (
        "%0:av_32, dead $vcc = frame-setup nsw OP 1, debug-location !4 :: (load (s32))"
    )


def test_explicit_operands_come_first_as_in_llc():
    operands = parse_instruction("S_ENDPGM implicit %1, 0,").operands
    assert operands == (Imm(0), Reg("%1", implicit=True))


@pytest.mark.parametrize(
    ("text", "operand"),
    [
        ("S_DELAY_ALU .id0_NONE", Imm(0)),
        ("S_DELAY_ALU .id0_VALU_DEP_4_skip_SKIP_2_id1_SALU_CYCLE_1", Imm(0x4B4)),
        ("S_DELAY_ALU .id0_TRANS32_DEP_1_skip_NEXT_id1_VALU_DEP_1", Imm(0x95)),
        ("S_WAITCNT_DEPCTR .VaVdst_0", Imm(0x0F9F)),
        ("S_WAIT_LOADCNT_DSCNT .Loadcnt_1_Dscnt_2", Imm(0x102)),
        ("S_WAITCNT .Vmcnt_0", Symbol(".Vmcnt_0")),
        ("CFI_INSTRUCTION offset $vgpr40, 256", Symbol("offset $vgpr40, 256")),
    ],
)
def test_spelled_out_operand(text, operand):
    assert parse_instruction(text).operands == (operand,)


@pytest.mark.parametrize(
    "flags",
    [
        ", 41 /* sideeffect mayload isconvergent */, 11, def %0, 2147483657, %1, 13, 7, 12,",
        " [sideeffect] [mayload] [isconvergent] [attdialect], $0:[regdef-ec:VGPR_32], def %0,"
        " $1:[reguse tiedto:$0], %1, $2:[imm], 7, $3:[clobber],",
        ", sideeffect mayload isconvergent attdialect, regdef-ec:VGPR_32, def %0,"
        " reguse tiedto:$0, %1, imm, 7, clobber,",
    ],
)
def test_inline_assembly_flags_are_numbers(flags):
    text = f'INLINEASM &"a, b"{flags} implicit-def $vgpr3, !5, implicit $exec'
    operands = parse_instruction(text).operands
    assert operands[0] == Symbol('&"a, b"')
    assert [o.value for o in operands if isinstance(o, Imm)] == [41, 11, 2147483657, 13, 7, 12]
    assert operands[-3] == Reg("$vgpr3", is_def=True, implicit=True)


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        ("load (<3 x s32>) from %ir.p + 4, align 4", {"size": 12, "offset": 4, "align": 4}),
        ("load (s64) from %ir.p + 8, basealign 16", {"align": 8}),
        ("load (s96)", {"align": 16, "base": None}),
        ("store (p3) into %stack.1.x - 4, addrspace 5", {"size": 4, "base": "%stack.1"}),
        ("store unknown-size into unknown-address + 2", {"size": None, "base": None}),
        ("load (s8) from `ptr addrspace(4) poison`", {"address_space": 4}),
        ('volatile "amdgpu-noclobber" load (s1)', {"flags": {"volatile", "amdgpu-noclobber"}}),
        (
            'load store syncscope("agent") acq_rel monotonic (s32) on @g, !tbaa !5',
            {"scope": "agent", "ordering": "acq_rel", "metadata": (("tbaa", "!5"),)},
        ),
    ],
)
def test_memory_operand(text, fields):
    first, second = parse_instruction(f"OP :: ({text}), (load (s32))").memory
    assert {name: getattr(first, name) for name in fields} == fields
    assert second.size == 4


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("warning: unused variable", "expected an instruction"),
        ("%0 = nosuch COPY %1", "instruction flag"),
        ("4 = COPY %1", "before '='"),
        ("OP 1,, 2", "missing after a comma"),
        ("OP %1 %2", "cannot read the operand"),
        ("OP kiled %1", "unknown register flag"),
        ("OP 18446744073709551616", "64 bits"),
        ('OP &"open', "never closed"),
        ("OP :: (load (s32)", "cut short"),
        ("OP :: (fetch (s32))", "memory operand"),
        ("OP " + "(" * 100, "limit of 64"),
    ],
)
def test_error_names_the_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_instruction(text)
