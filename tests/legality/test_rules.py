"""Each rule with code that breaks it and a near miss, written as `{broken|kept}`."""

import random
import re
import subprocess
from dataclasses import replace

import pytest

from verifier.legality import constants, engine, lint, operands
from verifier.legality.shape import shape_of
from verifier.mir.model import Block, Function, Imm, Instruction, Reg
from verifier.mir.reader import parse_text
from verifier.target.select import target_for

HEAD = """\
---
name: f
tracksRegLiveness: true
{keys}body: |
  bb.0:
    liveins: $vgpr0, $vgpr1, $vgpr2, $vgpr3, $sgpr4, $sgpr5, $sgpr6, $sgpr7
"""
E = "implicit $exec"
F = "implicit $mode, implicit $exec"
FLAT = "implicit $exec, implicit $flat_scr"
MOVES = "V_DUAL_MOV_B32_e32_X_MOV_B32_e32_gfx"
PAIR = "%0:vreg_64 = COPY $vgpr0_vgpr1; "
CALL = "$sgpr30_sgpr31 = SI_CALL $sgpr6_sgpr7, 0, csr_amdgpu"
SDWA = "$vgpr0 = V_XOR_B32_sdwa 0, "
IMAGE = (
    "%0:sgpr_256 = IMPLICIT_DEF; $vgpr0_vgpr1 = IMAGE_LOAD_V2_V1_gfx10 $vgpr2, %0, {}, 0, -1, 0, "
    "0, 0, {}, 0, {}, implicit $exec :: (load (s64), addrspace 8)"
)
DIAMOND = (
    "%0:sreg_32 = S_MOV_B32 0; S_CBRANCH_SCC1 %bb.2, implicit undef $scc; "
    "bb.1:; %1:sreg_32 = S_MOV_B32 1; bb.2:; "
)

# The rule, the target, the code, and where needed keys of the YAML form.
CASES = [
    ("immediate-range", "gfx900", f"$vgpr0 = GLOBAL_LOAD_DWORD $vgpr2_vgpr3, 0, {{4|3}}, {E}"),
    ("immediate-range", "gfx1030", "$sgpr4 = S_LOAD_DWORD_IMM $sgpr6_sgpr7, 0, {2|5}"),
    ("scc-not-listed", "gfx900", "$sgpr4 = S_NOT_B32 $sgpr5{|, implicit-def dead $scc}"),
    ("scalar-result", "gfx1100", f"{{$m0|$sgpr4}} = V_CMP_EQ_U32_e64 0, $vgpr1, {E}"),
    ("literal-not-allowed", "gfx900", f"$vgpr0 = V_MAD_U16_e64 {{65535|-1}}, 0, 0, 0, {E}"),
    ("exec-not-read", "gfx900", f"$vgpr0 = V_NOT_B32_e32 $vgpr1{{|, {E}}}"),
    ("scalar-result", "gfx1200", f"{{$vcc_lo|$sgpr4}} = V_S_EXP_F32_e64 0, $sgpr5, 0, 0, {F}"),
    ("scalar-result", "gfx1100", f"{{$exec_lo|$sgpr4}} = V_CMP_EQ_U32_e64 0, $vgpr1, {E}"),
    (
        "div-scale-sources",
        "gfx900",
        f"$vgpr0, $vcc = V_DIV_SCALE_F32_e64 0, $vgpr{{0|2}}, 0, $vgpr1, 0, $vgpr2, 0, 0, {F}",
    ),
    (
        "dot-op-sel",
        "gfx942",
        f"$vgpr0 = V_DOT2_I32_I16 {{12|8}}, $vgpr0, 8, $vgpr1, 8, $vgpr2, 0, 0, 0, 0, 0, {E}",
    ),
    ("image-size", "gfx1030", IMAGE.format("{7|3}", 0, 0)),
    ("image-size", "gfx1030", IMAGE.format(15, "{1|0}", 1)),
    ("extra-operand", "gfx900", "$sgpr4 = S_MOV_B32 1{, 2|}"),
    ("register-expected", "gfx900", f"$vgpr0 = V_ADD_U32_e32 {{$vgpr1, 1|1, $vgpr1}}, {E}"),
    ("register-expected", "gfx900", "$vgpr0 = COPY {1|$vgpr1}"),
    ("immediate-expected", "gfx900", "$sgpr4 = S_MOVK_I32 {$sgpr5|5}"),
    ("operand-direction", "gfx900", "{S_MOV_B32 $sgpr4, |$sgpr4 = S_MOV_B32 }1"),
    ("operand-bank", "gfx900", "{$vgpr0|$sgpr4} = S_MOV_B32 1"),
    ("operand-bank", "gfx908", f"$vgpr0 = V_ACCVGPR_READ_B32_e64 undef {{$vgpr1|$agpr1}}, {E}"),
    ("operand-width", "gfx900", PAIR + f"%1:vgpr_32 = V_NOT_B32_e32 %0{{|.sub1}}, {E}"),
    ("operand-width", "gfx900", "$sgpr4_sgpr5 = S_MOV_B64 $sgpr6{|_sgpr7}"),
    ("operand-class", "gfx900", f"%0:sreg_32{{|_xm0}} = V_READFIRSTLANE_B32 $vgpr0, {E}"),
    (
        "tuple-alignment",
        "gfx90a",
        f"$vgpr0 = GLOBAL_LOAD_DWORD {{$vgpr1_vgpr2|$vgpr2_vgpr3}}, 0, 0, {E}",
    ),
    ("tuple-alignment", "gfx90a", f"%0:vreg_64{{|_align2}} = V_LSHLREV_B64_e64 1, 1, {E}"),
    ("unallocatable-class", "gfx900", "%0:{scc_class|sreg_32} = COPY undef $scc"),
    ("subregister-range", "gfx900", PAIR + "%1:vgpr_32 = COPY %0.{sub2|sub1}"),
    ("copy-width", "gfx900", "%0:vreg_64 = COPY $vgpr0{|_vgpr1}"),
    (
        "copy-width",
        "gfx900",
        PAIR + "%1:vreg_64 = REG_SEQUENCE %0{|.sub1}, %subreg.sub0, %0.sub0, %subreg.sub1",
    ),
    ("vector-to-scalar-copy", "gfx900", "{$sgpr4 = COPY $vgpr0|$vgpr0 = COPY $sgpr4}"),
    ("tied-operands", "gfx900", f"$vgpr0 = V_MAC_F32_e32 $vgpr1, $vgpr2, {{$vgpr3|$vgpr0}}, {F}"),
    (
        "early-clobber",
        "gfx900",
        "early-clobber $sgpr4_sgpr5 = S_LOAD_DWORDX2_IMM_ec {$sgpr4_sgpr5|$sgpr6_sgpr7}, 0, 0",
    ),
    (
        "early-clobber",
        "gfx1100",
        "early-clobber $vgpr4_vgpr5, $sgpr_null = V_MAD_U64_U32_gfx11_e64 $vgpr0, $vgpr1, "
        f"{{$vgpr4_vgpr5|$vgpr3_vgpr4}}, 0, {E}, implicit $vgpr3_vgpr4_vgpr5",
    ),
    ("literal-not-allowed", "gfx900", f"$vgpr0 = V_BFE_U32_e64 $vgpr1, {{65|64}}, 1, {E}"),
    (
        "literal-not-allowed",
        "gfx1030",
        SDWA + f"{{100|$sgpr4}}, 0, $vgpr1, 0, 6, 0, 6, 0, {E}",
    ),
    ("literal-not-allowed", "gfx900", f"$vgpr0 = V_NOT_B32_e64 {{1065353217|1065353216}}, {E}"),
    ("sdwa-constant", "gfx900", SDWA + f"{{1|$sgpr4}}, 0, $vgpr1, 0, 6, 0, 6, 0, {E}"),
    ("literal-too-wide", "gfx900", "$sgpr4_sgpr5 = S_MOV_B64{|_IMM_PSEUDO} 81604379921"),
    ("literal-limit", "gfx900", "$sgpr4 = S_MUL_I32 100, {101|100}"),
    ("literal-limit", "gfx1030", f"$vgpr0 = V_FMAAK_F32 {{100|64}}, $vgpr1, 200, {F}"),
    ("immediate-range", "gfx900", "$sgpr4 = S_MOVK_I32 {32768|32767}"),
    ("immediate-range", "gfx900", "S_CMPK_EQ_U32 $sgpr4, {-1|65535}, implicit-def $scc"),
    ("constant-bus", "gfx900", f"$vgpr0 = V_AND_B32_e64 $sgpr4, {{$sgpr5|$sgpr4}}, {E}"),
    ("constant-bus", "gfx1030", f"$vgpr0 = V_BFI_B32_e64 $sgpr4, $sgpr5, {{65|64}}, {E}"),
    (
        "constant-bus",
        "gfx1030",
        f"$vgpr0_vgpr1 = V_LSHLREV_B64_e64 {{$sgpr4|$vgpr2}}, $sgpr6_sgpr7, {E}",
    ),
    (
        "constant-bus",
        "gfx900",
        f"$vgpr0 = V_CNDMASK_B32_e32 {{$sgpr4|0}}, $vgpr1, implicit undef $vcc, {E}",
    ),
    (
        "sdwa-unavailable",
        "gfx1100",
        f"$vgpr0 = V_XOR_B32_{{sdwa 0, $vgpr1, 0, $vgpr2, 0, 6, 0, 6, 0|e32 $vgpr1, $vgpr2}}, {E}",
    ),
    ("sdwa-operand", "gfx803", SDWA + f"{{$sgpr4|$vgpr2}}, 0, $vgpr1, 0, 6, 0, 6, 0, {E}"),
    ("sdwa-select", "gfx900", SDWA + f"$vgpr2, 0, $vgpr1, 0, 6, 0, {{7|5}}, 0, {E}"),
    (
        "sdwa-preserve-untied",
        "gfx900",
        SDWA + f"$vgpr2, 0, $vgpr1, 0, 4, 2, 6, 6, {E}, implicit $vgpr0{{|(tied-def 0)}}",
    ),
    (
        "dpp-control",
        "gfx1030",
        f"$vgpr0 = V_MOV_B32_dpp $vgpr0, $vgpr1, {{304|337}}, 15, 15, 0, {E}",
    ),
    (
        "dpp-control",
        "gfx900",
        f"$vgpr0 = V_MOV_B32_dpp $vgpr0, $vgpr1, {{337|304}}, 15, 15, 0, {E}",
    ),
    ("undefined-register", "gfx900", "$vgpr0 = COPY {|undef }$vgpr9"),
    ("undefined-register", "gfx900", "$vgpr0 = COPY {|undef }%0:vgpr_32"),
    ("undefined-register", "gfx900", "S_NOP 0; bb.1:; {|liveins: $vgpr1}; $vgpr0 = COPY $vgpr1"),
    ("undefined-register", "gfx900", "S_NOP 0, implicit {$vgpr4_vgpr5|$vgpr3_vgpr4}"),
    ("def-does-not-dominate", "gfx900", DIAMOND + "S_NOP 0, implicit {%1|%0}"),
    ("def-does-not-dominate", "gfx900", DIAMOND + "%2:sreg_32 = PHI {%1|%0}, %bb.0, %1, %bb.1"),
    (
        "immediate-range",
        "gfx900",
        f"$vgpr0_vgpr1 = DS_READ2_B32_gfx9 $vgpr2, 0, {{256|255}}, 0, {E}",
    ),
    (
        "offset-range",
        "gfx1030",
        f"$vgpr0 = GLOBAL_LOAD_DWORD $vgpr2_vgpr3, {{-2049|-2048}}, 0, {E}",
    ),
    ("atomic-return", "gfx900", f"GLOBAL_ATOMIC_ADD $vgpr2_vgpr3, $vgpr0, 0, {{1|2}}, {E}"),
    ("offset-range", "gfx900", f"$vgpr0 = DS_READ_B32_gfx9 $vgpr2, {{65536|-536}}, 0, {E}"),
    (
        "offset-range",
        "gfx1100",
        f"$vgpr0 = GLOBAL_LOAD_DWORD $vgpr2_vgpr3, {{4294960000|4294967280}}, 0, {E}",
    ),
    ("offset-range", "gfx1100", f"$vgpr0 = FLAT_LOAD_DWORD $vgpr2_vgpr3, {{-4|4}}, 0, {FLAT}"),
    ("offset-erratum", "gfx900", f"$vgpr0 = SCRATCH_LOAD_DWORD_SADDR $sgpr4, {{-4|4}}, 0, {FLAT}"),
    ("offset-erratum", "gfx1010", f"$vgpr0 = SCRATCH_LOAD_UBYTE $vgpr1, {{-1|-4}}, 0, {FLAT}"),
    (
        "offset-negative",
        "gfx1200",
        "$sgpr4 = S_LOAD_DWORD_{IMM|SGPR_IMM} $sgpr6_sgpr7, {|$sgpr5, }-4, 0",
    ),
    (
        "dpp-control",
        "gfx942",
        f"$vgpr0_vgpr1 = V_MOV_B64_dpp $vgpr0_vgpr1, $vgpr2_vgpr3, {{1|337}}, 15, 15, 1, {E}",
    ),
    (
        "dpp-operand",
        "gfx1100",
        f"$vgpr0 = V_AND_B32_e64_dpp $vgpr0, $vgpr1, {{$sgpr4|$vgpr2}}, 1, 15, 15, 1, {E}",
    ),
    (
        "dpp-op-sel",
        "gfx1200",
        "$vgpr0 = V_MAD_I32_I16_fake16_e64_dpp $vgpr0, {4|0}, $vgpr1, 0, $vgpr2, 0, $vgpr3, 0, 0, "
        f"1, 15, 15, 1, {E}",
    ),
    ("vopd-destinations", "gfx1200", f"$vgpr4, {{$vgpr6|$vgpr7}} = {MOVES}12 $vgpr0, $vgpr1, {E}"),
    (
        "immediate-range",
        "gfx803",
        f"$vgpr0 = V_MAC_F32_sdwa 0, $vgpr1, 0, $vgpr2, $vgpr0, 0, 0, {{5|6}}, 0, 6, 6, {F}",
    ),
    ("vopd-banks", "gfx1100", f"$vgpr4, $vgpr7 = {MOVES}11 $vgpr0, {{$vgpr0|$vgpr1}}, {E}"),
    (
        "vopd-overwrite",
        "gfx1200",
        f"$vgpr0, $vgpr1 = {MOVES}12 {{$vgpr2, $vgpr0|$vgpr1, $vgpr2}}, {E}",
    ),
    (
        "packed-scalar",
        "gfx1250",
        f"$vgpr0_vgpr1 = V_PK_MUL_F32 8, $vgpr2_vgpr3, {{4|0}}, $sgpr4_sgpr5, 0, 0, 0, 0, 0, {F}",
    ),
    (
        "vgpr-msb",
        "gfx1250",
        f"S_SET_VGPR_MSB {{1|64}}, implicit-def $mode; bb.1:; $vgpr300 = V_MOV_B32_e32 1, {E}",
    ),
    ("killed-register", "gfx900", "$vgpr2 = COPY killed $vgpr1; $vgpr0 = COPY {$vgpr1|$vgpr2}"),
    ("killed-register", "gfx900", PAIR + "S_NOP 0, implicit {killed |}%0; S_NOP 0, implicit %0"),
    (
        "killed-register",
        "gfx900",
        PAIR + "bb.1:; S_NOP 0, implicit {killed |}%0; S_BRANCH %bb.1",
    ),
    (
        "dead-register",
        "gfx900",
        "S_CMP_EQ_U32 0, 0, implicit-def {dead |}$scc; $sgpr4 = S_CSELECT_B32 1, 2, implicit $scc",
    ),
    (
        "clobbered-register",
        "gfx900",
        f"$sgpr36 = S_MOV_B32 0; {CALL}; $sgpr5 = COPY {{$sgpr4|$sgpr36}}",
    ),
    (
        "scc-not-live-out",
        "gfx900",
        "S_CMP_EQ_U32 0, 0, implicit-def {dead |}$scc; bb.1:; liveins: $scc; S_NOP 0",
    ),
    ("ssa-redefinition", "gfx900", PAIR + "{%0|%1}:vreg_64 = COPY $vgpr2_vgpr3", "isSSA: true\n"),
    ("phi-missing-predecessor", "gfx900", DIAMOND + "%2:sreg_32 = PHI %0, %bb.0{|, %1, %bb.1}"),
    (
        "phi-stray-operand",
        "gfx900",
        DIAMOND + "%2:sreg_32 = PHI %0, %bb.0, %1, %bb.1{, %0, %bb.2|}",
    ),
    ("phi-not-first", "gfx900", DIAMOND + "{S_NOP 0|}; %2:sreg_32 = PHI %0, %bb.0, %1, %bb.1"),
    ("terminator-not-last", "gfx900", "$exec = S_MOV_B64{_term|} -1; S_NOP 0"),
    (
        "branch-not-successor",
        "gfx900",
        "successors: {%bb.1|%bb.2}; S_BRANCH %bb.2; bb.1:; S_NOP 0; bb.2:",
    ),
]
IDS = [f"{case[0]}-{n}" for n, case in enumerate(CASES)]


def text_of(code, side, keys=""):
    chosen = re.sub(r"\{([^{}|]*)\|([^{}|]*)\}", rf"\{side}", code) + "; S_ENDPGM 0"
    lines = (f"{'  ' if s.startswith('bb.') else '    '}{s}\n" for s in chosen.split("; ") if s)
    return HEAD.format(keys=keys) + "".join(lines) + "...\n"


def versions(case):
    """The broken function, the near miss and their target."""
    _, mcpu, code, *keys = case
    broken, kept = (parse_text(text_of(code, side, *keys), "f.mir")[0] for side in (1, 2))
    return broken, kept, target_for(None, mcpu, None, 22)


def names(violations):
    return {violation.rule for violation in violations}


@pytest.mark.parametrize("case", CASES, ids=IDS)
def test_a_rule_fires_alone_and_not_on_its_near_miss(case):
    broken, kept, target = versions(case)
    assert names(lint.lint(broken, target)) == {case[0]}
    assert lint.lint(kept, target) == []
    assert case[0] in names(lint.introduced(kept, broken, target))
    assert lint.introduced(broken, broken, target) == []


@pytest.mark.parametrize("case", CASES, ids=IDS)
def test_llc_agrees(case, llc22):
    rule, mcpu, code, *keys = case

    def accepts(side):
        command = [llc22, "-mtriple=amdgcn", f"-mcpu={mcpu}", "-run-pass=none", "-x", "mir"]
        command += ["-filetype=null", "--disable-symbolication"]
        text = text_of(code, side, *keys)
        return subprocess.run(command, input=text, text=True, capture_output=True).returncode == 0

    assert accepts(2)
    assert rule in lint.STRICTER or not accepts(1)


def test_every_rule_has_a_reason_a_case_and_a_line_in_the_manual():
    folder = engine.rules_folder()
    text = "".join(path.read_text() for path in (folder / "lint").glob("*.lp"))
    derived = set(re.findall(r'violation\("([\w-]+)"', text))
    assert (
        derived
        == set(lint.reasons())
        == {case[0] for case in CASES}
        | {"opcode-unavailable", "register-unavailable", "vopd-wave64"}
    )
    assert derived >= lint.ENCODING | lint.STRICTER
    rows = dict(
        re.findall(r"(?m)^\| `([\w-]+)` \|(.*)", (folder.parent / "docs/rules.md").read_text())
    )
    assert {name for name in derived if "| E" in rows[name]} == lint.ENCODING
    assert {name for name in derived if "S |" in rows[name]} == lint.STRICTER


@pytest.mark.parametrize(("second", "broken"), [("$vgpr0", True), ("$vgpr3", False)])
def test_after_llvm_22_only_a_pair_of_two_cycles_may_not_overwrite_a_source(second, broken):
    code = "$vgpr0, $vgpr5 = V_DUAL_MUL_F32_e32_X_MUL_F32_e32_gfx12 "
    code += f"{second}, $vgpr1, $vgpr0, $vgpr2, {F}"
    found = [lint.lint(parsed(code), target_for(None, "gfx1200", None, x)) for x in (22, 24)]
    assert [names(x) == {"vopd-overwrite"} for x in found] == [True, broken]


@pytest.mark.parametrize(("second", "broken"), [("MOV_B32", False), ("LSHLREV_B32", True)])
def test_two_moves_may_read_one_bank_in_the_wide_encoding_too(second, broken):
    code = f"$vgpr3, $vgpr5 = V_DUAL_MOV_B32_e32_X_{second}_e32_e96_gfx1250 $vgpr0, $vgpr4, "
    code += "$vgpr1, " * broken + E
    found = lint.lint(parsed(code), target_for(None, "gfx1250", None, 22))
    assert ("vopd-banks" in names(found)) == broken


def test_dual_issue_needs_wave32():
    function = parse_text(text_of(f"$vgpr4, $vgpr5 = {MOVES}11 $vgpr0, $vgpr1, {E}", 1))[0]
    targets = (target_for(None, "gfx1100", f"+wavefrontsize{size}", 22) for size in (64, 32))
    assert [names(lint.lint(function, x)) for x in targets] == [{"vopd-wave64"}, set()]


@pytest.mark.parametrize(("defined", "broken"), [("COPY $vgpr0", True), ("IMPLICIT_DEF", False)])
def test_a_part_under_an_early_clobber_counts_if_it_holds_a_value(defined, broken):
    code = f"$vgpr4 = {defined}; early-clobber $vgpr4_vgpr5, $sgpr_null = "
    code += f"V_MAD_U64_U32_gfx11_e64 $vgpr0, $vgpr1, $vgpr3_vgpr4, 0, {E}"
    found = lint.lint(parse_text(text_of(code, 1))[0], target_for(None, "gfx1100", None, 22))
    assert names(found) == ({"early-clobber"} if broken else set())


def test_leaving_out_rule_files_hides_nothing():
    for case in CASES:
        broken, _, target = versions(case)
        for instruction in broken.instructions():
            shapes = [(0, shape_of(instruction, broken.classes, target), ())]
            facts = "".join(operands.shape_facts(shapes, target))
            some, every = operands.program(facts), operands.program()
            if instruction.opcode != "S_ENDPGM":
                wanted = [("violation", 2)]
                assert engine.derive(some, [facts], wanted) == engine.derive(every, [facts], wanted)


def test_stand_ins_change_no_judgement():
    """Against the rules on each instruction's own opcode and classes, over many opcodes."""
    target, rng = target_for(None, "gfx90a", None, 22), random.Random(2)
    opcodes = [
        name for name in target.tables.names("opcode") if re.match(r"[SV]_[^a-z]*(_e64)?$", name)
    ]
    classes = {f"%{c}": c for c in ("vgpr_32", "sreg_32", "sgpr_32", "vreg_64", "sgpr_64", "av_32")}
    pool = [*map(Reg, classes), Reg("%vreg_64", "sub1"), Reg("%sgpr_64", "sub2"), Imm(1), Imm(99)]
    instructions = []
    for opcode in map(target.opcode, rng.choices(opcodes, k=600)):
        results = [Reg(rng.choice(list(classes)), is_def=True) for _ in range(opcode.defs)]
        sources = rng.choices(pool, k=len(opcode.operands) - opcode.defs)
        instructions.append(Instruction(opcode.name, (*results, *sources)))
    function = Function("f", [Block(0, instructions)], classes)
    shapes = ((n, shape_of(x, function.classes, target), ()) for n, x in enumerate(instructions))
    facts = list(operands.shape_facts(shapes, target))
    exact = engine.derive(operands.program(), facts, [("violation", 2)])["violation"]
    assert sorted(operands.findings(function, target, ())) == sorted(exact)
    assert len({rule for rule, _ in exact}) >= 7


def parsed(code):
    return parse_text(text_of(code, 1), "f.mir")[0]


def test_only_a_rewrite_is_blamed_for_an_opcode_that_the_target_lacks():
    code = f"$vgpr0 = V_{{MAC_F32|FMAC_F32}}_e32 $vgpr1, $vgpr2, $vgpr0, {F}"
    broken, kept, target = versions(("", "gfx1100", code))
    assert names(lint.introduced(kept, broken, target)) == {"opcode-unavailable"}
    assert lint.lint(broken, target) == []
    assert lint.introduced(kept, broken, target_for(None, "gfx900", None, 22)) == []


@pytest.mark.parametrize(
    ("code", "lacking", "having", "rule"),
    [
        (f"%0:vgpr_32 = V_XNOR_B32_e32 $vgpr0, $vgpr1, {E}", "gfx900", "gfx906", "opcode"),
        (f"$vgpr0_vgpr1 = V_MOV_B64_e32 0, {E}", "gfx90a", "gfx942", "opcode"),
        (f"$vgpr0 = V_MADAK_F32 $vgpr0, $vgpr1, 99, {F}", "gfx1030", "gfx1010", "opcode"),
        (IMAGE.format(3, 0, 0), "gfx1100", "gfx1030", "opcode"),
        ("S_CMPK_EQ_U32 $sgpr4, 99, implicit-def $scc", "gfx1200", "gfx1100", "opcode"),
        ("$sgpr4 = S_LOAD_DWORD_SGPR_IMM $sgpr6_sgpr7, $sgpr5, 4, 0", "gfx803", "gfx900", "opcode"),
        (f"$vgpr0 = V_MUL_LEGACY_F32_e32 $vgpr0, $vgpr1, {F}", "gfx90a", "gfx908", "opcode"),
        ("S_INST_PREFETCH 1", "gfx1010", "gfx1030", "opcode"),
        (f"$vgpr0 = V_CVT_F32_FP8_e32 $vgpr1, {F}", "gfx942", "gfx950", "opcode"),
        ("$sgpr4_sgpr5 = S_MOV_B64 $src_private_base", "gfx1250", "gfx1200", "register"),
        ("$sgpr4 = S_MOV_B32 $src_flat_scratch_base_lo", "gfx1200", "gfx1250", "register"),
        ("$sgpr102 = S_MOV_B32 0", "gfx900", "gfx1030", "register"),
        ("$sgpr4 = S_MOV_B32 $sgpr_null", "gfx900", "gfx1030", "register"),
        ("$sgpr4 = S_MOV_B32 $src_execz", "gfx1100", "gfx1030", "register"),
        ("$vgpr256 = COPY $vgpr0", "gfx1200", "gfx1250", "register"),
        ("$agpr0 = COPY $vgpr0", "gfx906", "gfx908", "register"),
    ],
)
def test_processors_of_one_family_differ_in_what_they_have(code, lacking, having, rule):
    def broken(mcpu):
        target = target_for(None, mcpu, None, 22)
        return names(lint.introduced(parsed("S_NOP 0"), parsed(code), target))

    assert (broken(lacking), broken(having)) == ({f"{rule}-unavailable"}, set())


@pytest.mark.parametrize(
    ("value", "type_", "releases"),
    [
        (0x3C00, "INT16", ()),
        (0x3C00, "FP16", (17, 18, 22)),
        (0x3F800000, "FP16", ()),
        (0x3C003C00, "V2FP16", (17,)),
        (0x3C000000, "V2FP16", (17,)),
        (0x3F800000, "V2INT16", (18, 22)),
        (0xFFF0, "V2INT16", (17,)),
        (0x3C00, "V2BF16", ()),
    ],
)
def test_what_is_inline_in_16_bits_depends_on_the_release(value, type_, releases):
    """The releases are those whose verifier accepts it in VOP3 on gfx9."""
    found = [x for x in (17, 18, 22) if constants.is_inline(value, f"REG_IMM_{type_}", x)]
    assert tuple(found) == releases


def test_what_the_tables_lack_is_never_illegal():
    function = parsed(f"%0:future_96 = V_FUTURE $vgpr0, 99, {E}; $sgpr4 = S_MOV_B32 %0")
    assert lint.lint(function, target_for(None, "gfx900", None, 22)) == []


def test_an_old_fault_is_excused_after_renumbering_but_a_new_one_is_not():
    target = target_for(None, "gfx900", None, 22)
    before = parsed("%0:vgpr_32 = S_MOV_B32 1")
    renumbered = parsed("S_NOP 0; %7:vgpr_32 = S_MOV_B32 1; %8:vgpr_32 = S_MOV_B32 1")
    worse = parsed("%7:vgpr_32 = S_MOV_B32 1; %8:vgpr_32 = S_BREV_B32 1")
    assert lint.introduced(before, renumbered, target) == []
    (violation,) = lint.introduced(before, worse, target)
    assert (violation.place.line, violation.place.text) == (8, "%8:vgpr_32 = S_BREV_B32 1")


def test_a_remembered_instruction_is_judged_again_when_its_class_changes():
    target, function = target_for(None, "gfx900", None, 22), parsed("%0:sreg_32 = S_MOV_B32 1")
    assert lint.lint(function, target) == []
    moved = replace(function, classes={"%0": "vgpr_32"})
    assert names(lint.lint(moved, target)) == {"operand-bank"}
    assert lint.lint(moved, target, pass_name="amdgpu-isel") == []


def test_a_dump_is_blamed_only_for_registers_that_cannot_be_reserved():
    target = target_for(None, "gfx900", None, 22)
    dump = "# Machine code for function f: NoPHIs, TracksLiveness, NoVRegs\n\nbb.0:\n  {}\n"
    dump += "\n# End machine code for function f.\n"
    rules = [
        names(lint.lint(parse_text(dump.format(f"$vgpr0 = COPY {flag}$vgpr1"))[0], target))
        for flag in ("", "renamable ")
    ]
    assert rules == [set(), {"undefined-register"}]


def test_a_bundle_reads_before_it_kills():
    bundle = "BUNDLE implicit $vgpr1 {; $vgpr2 = COPY killed $vgpr1; $vgpr3 = COPY $vgpr1; }"
    target = target_for(None, "gfx900", None, 22)
    assert lint.lint(parsed(bundle), target) == []
    assert names(lint.lint(parsed(bundle + "; $vgpr0 = COPY $vgpr1"), target)) == {
        "killed-register"
    }


@pytest.mark.parametrize(("second", "broken"), [("$vgprx", False), ("$vgpr4", True)])
def test_only_a_numbered_register_has_a_parity(second, broken):
    code = f"$vgpr2, {second} = {MOVES}11 $vgpr1, $vgpr3, {E}"
    found = lint.lint(parsed(code), target_for(None, "gfx1100", None, 22))
    assert ("vopd-destinations" in names(found)) == broken
