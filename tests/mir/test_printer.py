import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from verifier.ir.module import parse_module
from verifier.mir.alias import no_alias
from verifier.mir.model import (
    Block,
    BlockRef,
    Frame,
    FrameIndex,
    Function,
    Imm,
    Instruction,
    MemOperand,
    Reg,
    RegMask,
    StackObject,
    SubRegIndex,
    Symbol,
)
from verifier.mir.printer import format_function, format_instruction
from verifier.mir.reader import parse_text, read_functions
from verifier.mir.syntax import FLAGS, parse_instruction

DATA = Path(__file__).parent / "data"
needs_llc = pytest.mark.skipif(not shutil.which("llc-22"), reason="needs llc-22")


def llc(text, *arguments, mcpu="gfx90a"):
    command = ["llc-22", "-mtriple=amdgcn-amd-amdhsa", f"-mcpu={mcpu}", "-o", "-", *arguments]
    run = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stderr
    return run


def through_llc(function, mcpu="gfx90a"):
    run = llc(format_function(function), "-x", "mir", "-run-pass=none", mcpu=mcpu)
    return parse_text(run.stdout)[0]


def fields(item):
    memory = [replace(access, text="") for access in item.memory]
    return item.opcode, item.operands, item.flags, memory, item.bundled


def meaning(function):
    return (
        *(function.name, function.form, function.classes, function.liveins, function.properties),
        *(function.frame, function.info, function.ir and function.ir.module.text),
        [(b.number, b.successors, b.liveins, b.livein_masks) for b in function.blocks],
        [fields(item) for item in function.instructions() if item.opcode != "DBG_VALUE"],
    )


def assert_survives(function):
    (again,) = parse_text(format_function(function))
    assert meaning(again) == meaning(function)


def registers(**fixed):
    plain = dict.fromkeys(("is_def", "implicit"), st.just(False))
    flags = dict.fromkeys(("undef", "killed", "dead", "renamable", "internal"), st.booleans())
    return st.builds(
        Reg,
        name=st.sampled_from(["%0", "%17", "%sum", "%a-b", "$vcc_lo", "$vgpr0_vgpr1", "$noreg"]),
        sub=st.sampled_from([None, "sub0", "lo16"]),
        tied=st.sampled_from([None, 0]),
        **{**flags, **plain, **fixed},
    )


SYMBOLS = st.sampled_from(["@f", "@0", '@"a, b = c"', '&"x; y :: z {"', "<mcsymbol .L1>"])
OPERANDS = st.one_of(
    registers(),
    st.builds(Imm, st.integers(-(2**63), 2**63 - 1)),
    st.sampled_from([BlockRef(0), FrameIndex("%stack.0"), SubRegIndex("sub1")]),
    st.sampled_from([RegMask("csr_amdgpu"), RegMask(None, ("$m0",)), RegMask(None, ("$m0",), 9)]),
    st.builds(Symbol, SYMBOLS, st.sampled_from(["", "amdgpu-rel32-lo"]), st.integers(-9, 9)),
)
ACCESSES = st.builds(
    MemOperand,
    load=st.just(True),
    store=st.booleans(),
    size=st.sampled_from([None, 1, 4, 12]),
    address_space=st.integers(0, 9),
    base=st.sampled_from([None, "%ir.p", "%ir.5", '%ir."a b"', "%stack.0", "@g", "got"]),
    offset=st.sampled_from([0, 16, -32]),
    align=st.sampled_from([1, 4, 16]),
    flags=st.frozensets(st.sampled_from(["volatile", "invariant", "amdgpu-noclobber"])),
    ordering=st.sampled_from([None, "acquire"]),
    scope=st.sampled_from([None, "agent"]),
    metadata=st.sampled_from([(), (("tbaa", "!3"), ("noalias", "!4"))]),
)
INSTRUCTIONS = st.builds(
    Instruction,
    opcode=st.sampled_from(["COPY", "V_ADD_F32_e64", "S_CBRANCH_VCCZ", "PHI"]),
    operands=st.tuples(
        st.lists(registers(is_def=st.just(True)), max_size=2),
        st.lists(OPERANDS, max_size=4),
        st.lists(registers(implicit=st.just(True), is_def=st.booleans()), max_size=2),
    ).map(lambda groups: tuple(operand for group in groups for operand in group)),
    flags=st.frozensets(st.sampled_from(FLAGS), max_size=2),
    memory=st.lists(ACCESSES, max_size=2).map(tuple),
    bundled=st.just(False),
)
OBJECTS = st.builds(
    StackObject,
    size=st.sampled_from([0, 4, 64]),
    align=st.sampled_from([1, 16]),
    offset=st.sampled_from([None, 0, -8]),
    spill=st.sampled_from([None, False, True]),
    stack_id=st.sampled_from(["default", "sgpr-spill"]),
)


@st.composite
def functions(draw):
    numbers = [0, *draw(st.lists(st.integers(1, 9), unique=True, max_size=2))]
    blocks = []
    for number in numbers:
        code = draw(st.lists(INSTRUCTIONS, max_size=3))
        code[1:] = [replace(item, bundled=draw(st.booleans())) for item in code[1:]]
        successors = draw(st.lists(st.sampled_from(numbers), unique=True))
        blocks.append(Block(number, code, successors=successors))
    return Function(
        name=draw(st.sampled_from(["f", "", "true", "a: b # c", "größe", "12"])),
        blocks=blocks,
        classes={"%0": "vgpr_32", "%17": "sreg_64"},
        liveins=draw(st.sampled_from([{}, {"$vgpr0": "%0", "$sgpr0": None, "$sgpr1": "%99"}])),
        properties=draw(st.frozensets(st.sampled_from(["IsSSA", "NoPHIs", "TiedOpsRewritten"]))),
        frame=Frame(draw(st.dictionaries(st.sampled_from(["%stack.0", "%stack.3"]), OBJECTS))),
        form=draw(st.sampled_from(["yaml", "debug", "body"])),
    )


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(INSTRUCTIONS)
def test_an_instruction_survives_printing(instruction):
    assert fields(parse_instruction(format_instruction(instruction))) == fields(instruction)


@settings(derandomize=True, database=None, deadline=None, max_examples=80)
@given(functions(), st.sampled_from([None, 17]))
def test_a_function_survives_printing(function, llvm):
    assert meaning(parse_text(format_function(function, llvm))[0]) == meaning(function)


def test_an_edited_copy_is_not_printed_from_its_old_text():
    old = parse_instruction("OP 1 :: (load (<2 x s16>) from %ir.p)")
    new = replace(old, operands=(Imm(2),), memory=(replace(old.memory[0], offset=8),))
    assert format_instruction(new) == "OP 2 :: (load (s32) from %ir.p + 8)"


@pytest.mark.parametrize("name", ["typed.mir", "dump.txt"])
def test_a_file_survives_printing(name):
    for function in read_functions(str(DATA / name)):
        assert_survives(function)


def test_ir_facts_of_a_dump_survive_printing():
    text = (
        "# Machine code for function f: IsSSA\nbb.0:\n"
        "OP :: (load (s32) from %ir.a), (store (s32) into %ir.b)\n# End machine code"
    )
    (function,) = parse_text(text)
    function.ir = parse_module("define void @f(ptr noalias %a, ptr %b) { ret void }").functions["f"]
    (again,) = parse_text(format_function(function))
    assert no_alias(again.ir, *next(again.instructions()).memory) == "%a is noalias"


@needs_llc
def test_names_that_the_ir_lacks_reach_our_reader_but_not_llc():
    (function,) = read_functions(str(DATA / "dump.txt"))
    function.ir = parse_module("define void @caller() { unreachable }\n").functions["caller"]
    assert_survives(function)
    store = through_llc(function).blocks[1].instructions[0].memory[0]
    assert (store.base, store.metadata, store.address_space) == (None, (), 5)


@needs_llc
def test_llc_reads_an_edited_function():
    function = read_functions(str(DATA / "typed.mir"))[0]
    del function.blocks[2]
    function.blocks[0].successors = [1]
    function.blocks[0].instructions[-1] = parse_instruction("%40 = COPY %sum")
    function.classes["%40"] = "av_32"
    assert_survives(function)
    assert "av_32" in through_llc(function).classes.values()


@needs_llc
def test_llc_reads_a_dump_without_ir_and_keeps_its_frame():
    (function,) = read_functions(str(DATA / "dump.txt"))
    objects = through_llc(function).frame.objects
    assert [objects[f"%fixed-stack.{number}"].offset for number in (0, 1)] == [4, 0]


@needs_llc
@pytest.mark.parametrize("mcpu", ["gfx90a", "gfx1100"])
def test_every_stage_of_a_compilation(mcpu):
    stages = parse_text(
        llc((DATA / "call.ll").read_text(), "-print-changed=quiet", mcpu=mcpu).stderr
    )
    assert len(stages) > 15
    for function in stages:
        assert_survives(function)
    for function in stages[::5]:
        opcodes = [item.opcode for item in through_llc(function, mcpu).instructions()]
        assert opcodes == [item.opcode for item in function.instructions()]


@needs_llc
def test_llc_reads_the_implied_vcc_of_wave32():
    (function,) = parse_text("bb.0:\nS_CBRANCH_VCCZ %bb.1, implicit $vcc_lo\nbb.1:\nS_ENDPGM 0")
    assert_survives(function)
    assert next(through_llc(function, "gfx1100").instructions()).operands[1].name == "$vcc_lo"


@needs_llc
def test_both_forms_of_one_stage_agree():
    run = llc((DATA / "call.ll").read_text(), "-stop-after=greedy", "-print-after=greedy")
    (printed,), dumped = parse_text(run.stdout), parse_text(run.stderr)[-1]
    objects = {name: replace(item, spill=None) for name, item in printed.frame.objects.items()}
    assert objects == {name: item for name, item in dumped.frame.objects.items() if not item.dead}

    def assembly_flags(function):
        (item,) = (item for item in function.instructions() if item.opcode == "INLINEASM")
        return [o.value & 0x8000FFFF for o in item.operands if isinstance(o, Imm)]

    assert assembly_flags(dumped) == assembly_flags(printed)
