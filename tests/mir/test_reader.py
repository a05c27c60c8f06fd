import io
from pathlib import Path

import pytest

from verifier.mir import body
from verifier.mir.model import RegMask, StackObject
from verifier.mir.reader import Parser, parse_text, read_functions

DATA = Path(__file__).parent / "data"


def test_typed_file():
    first, second = read_functions(str(DATA / "typed.mir"))
    assert [block.successors for block in first.blocks] == [[2, 1], [3], [3], []]
    assert first.classes == {"%0": "vreg_64_align2", "%sum": "vgpr_32", "%2": "sreg_32"}
    assert first.liveins == {"$vgpr0_vgpr1": "%0"}
    assert first.properties == {"IsSSA", "NoPHIs", "TracksLiveness"}
    assert first.frame.objects == {"%stack.0": StackObject(8, 4, spill=True)}
    assert first.info == {"isEntryFunction": True}
    assert first.blocks[0].lines == [30, 31, 32]
    assert [item.bundled for item in first.blocks[1].instructions] == [False, True, True, False]
    assert first.ir.calling_convention == "amdgpu_kernel"
    assert first.ir.attributes == {"norecurse": "", "target-cpu": "gfx90a"}
    assert (second.name, second.ir.linkage) == ("second one", "internal")
    assert second.properties == {"NoPHIs"}


def test_dump():
    (function,) = read_functions(str(DATA / "dump.txt"))
    assert (function.name, function.form, function.line) == ("caller", "debug", 3)
    assert function.properties == {"NoPHIs", "TracksLiveness", "TiedOpsRewritten"}
    assert function.liveins == {"$vgpr0": "%1", "$sgpr4": "%9", "$sgpr5": None}
    assert function.frame.objects == {
        "%fixed-stack.0": StackObject(4, 4, 4, fixed=True),
        "%fixed-stack.1": StackObject(4, 16, 0, fixed=True),
        "%stack.0": StackObject(32, 4, 16),
        "%stack.1": StackObject(0, dead=True),
        "%stack.2": StackObject(8, 4, None, stack_id="sgpr-spill"),
        "%stack.3": StackObject(None, 1, -8),
    }
    assert [block.successors for block in function.blocks] == [[1, 2], [2], []]
    assert function.blocks[0].livein_masks == {"$sgpr4_sgpr5": 15}
    assert function.blocks[1].lines == [26, 27]
    call = function.blocks[1].instructions[1]
    assert call.operands[3] == RegMask(None, ("$sgpr_null", "$agpr32"), 4395)


def test_stages_share_unchanged_instructions_whatever_their_slot_index():
    parser = Parser()
    text = (DATA / "dump.txt").read_text()
    (before,) = parser.parse_text(text)
    after = parser.parse_debug(text.replace("144B", "152B").split("\n"), "log", 101, None)
    assert list(before.instructions()) == list(after.instructions())
    assert after.blocks[1].lines == [126, 127]


def test_a_cached_line_brings_its_classes_and_no_others():
    parser = Parser()
    for name in ("vgpr_32", "sreg_32", "vgpr_32"):
        (function,) = parser.parse_text(f"bb.0:\n%0:{name} = IMPLICIT_DEF\nS_NOP 0, implicit %0")
        assert function.classes == {"%0": name}


def test_the_line_cache_forgets_lines_that_went_out_of_use(monkeypatch):
    monkeypatch.setattr(body, "_CACHED_LINES", 1)
    monkeypatch.setattr(body, "_line", body._line.__wrapped__)  # which has a bound of its own
    parser = Parser()
    runs = [parser.parse_text(f"bb.0:\nS_NOP {n}\nS_ENDPGM 0")[0] for n in (0, 1, 2, 3, 0)]
    first, last = runs[0].blocks[0].instructions, runs[-1].blocks[0].instructions
    assert first[0] is not last[0]
    assert first[1] is last[1]


@pytest.mark.parametrize(
    "bundle",
    [
        "BUNDLE {\n S_NOP 0\n S_NOP 1\n}",
        "BUNDLE { S_NOP 0\n S_NOP 1 }",
        "BUNDLE\n * S_NOP 0\n * S_NOP 1",
        "BUNDLE debug-location !1; a.c:1:1 {\n S_NOP 0\n S_NOP 1\n}",
    ],
)
def test_a_line_is_bundled_only_inside_a_bundle(bundle):
    (function,) = parse_text(f"bb.0:\nS_NOP 0\n{bundle}\nS_NOP 1")
    assert [item.bundled for item in function.instructions()] == [False, False, True, True, False]


@pytest.mark.parametrize(
    ("code", "successors"),
    [
        ("S_NOP 0", [1]),
        ("S_ENDPGM 0\nDBG_VALUE $noreg", []),
        ("S_CBRANCH_SCC1 %bb.0, implicit $scc", [0, 1]),
        ("%0 = PHI %1, %bb.2\nS_BRANCH %bb.0", [0]),
        ("BUNDLE {\nS_BRANCH %bb.2\nS_NOP 0\n}", [2]),
        ("successors:\nS_NOP 0", []),
    ],
)
def test_successors(code, successors):
    (function,) = parse_text(f"bb.0:\n{code}\nbb.1:\nbb.2:")
    assert function.blocks[0].successors == successors


@pytest.mark.parametrize(
    ("code", "generic"),
    [
        ("%0:_(s32) = G_CONSTANT i32 1", True),
        ("%0:vgpr(<2 x s16>) = COPY $vgpr0", True),
        ("%0:sgpr_64(p4) = COPY $sgpr4_sgpr5", False),
    ],
)
def test_generic(code, generic):
    assert parse_text(f"bb.0:\n{code}")[0].generic is generic


def test_stated_properties_win_over_computed_ones():
    (function,) = parse_text("name: f\nisSSA: false\nbody: |\n  bb.0:\n    S_ENDPGM 0")
    assert function.properties == {"NoPHIs", "NoVRegs"}


@pytest.mark.parametrize("name", ["on", "007", "null", "1e3"])
def test_a_name_stays_text(name):
    assert parse_text(f"name: {name}\nbody: |\n  bb.0:")[0].name == name


def test_an_ir_label_does_not_make_a_log_yaml():
    log = "define void @f() {\nbody:   ; preds = %0\n}\n" + (DATA / "dump.txt").read_text()
    assert parse_text(log)[0].form == "debug"


def test_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"bb.0:\n  S_ENDPGM 0\n")))
    (function,) = read_functions("-")
    assert (function.file, function.form) == ("<stdin>", "body")


def test_a_hundred_thousand_instructions():
    (function,) = Parser().parse_text("bb.0:\n" + "  S_NOP 0\n" * 100_000)
    assert function.blocks[0].lines[-1] == 100_001
