import re

import pytest

from verifier.errors import InputError
from verifier.legality import custom, engine, lint
from verifier.mir.reader import parse_text
from verifier.target.select import target_for

BODY = """\
bb.0:
  liveins: $vgpr0_vgpr1
  %0:vreg_64 = COPY $vgpr0_vgpr1
bb.1:
  %1:vgpr_32 = GLOBAL_LOAD_DWORD %0, 0, 0, implicit $exec :: (volatile load (s32), addrspace 1)
  %2:vgpr_32 = V_MUL_LO_U32_e64 %1, 3, implicit $exec
  %3:sreg_64 = S_MOV_B64_IMM_PSEUDO 81604379921
  S_BRANCH %bb.1
"""
TARGET = target_for(None, "gfx900", None, 22)


@pytest.fixture
def run(tmp_path):
    def lint_with(rules, name="f"):
        (tmp_path / "my.lp").write_text(rules)
        (function,) = parse_text(BODY, "f.mir")
        function.name = name
        return lint.lint(function, TARGET, [str(tmp_path / "my.lp")])

    return lint_with


@pytest.mark.parametrize(
    ("body", "lines"),
    [
        ('instruction(I, "V_MUL_LO_U32_e64")', [6]),
        ('instruction(I, "V_MUL_HI_U32_e64")', []),
        ('instruction(I, Op), flag(Op, "MayLoad"), in_block(I, B), in_loop(B, _)', [5]),
        ('def_use(D, I, _), memory(D, load, 1), memory_flag(D, "volatile")', [6]),
        ('reads(I, "$vgpr1")', [3]),
        ('immediate(I, _, "0x1300000511")', [7]),
        ('virtual(I, 0, "vgpr_32"), next(J, I), operand(J, 0, def)', [6]),
    ],
)
def test_facts(run, body, lines):
    assert [v.place.line for v in run(f"violation(mine, I) :- {body}.")] == lines


def test_a_name_and_a_reason(run):
    (found,) = run('reason("slow", "a quarter rate").\nviolation("slow", 2).')
    assert (found.rule, found.reason) == ("slow", "a quarter rate")


def test_the_example_in_the_manual_fires(run):
    manual = (engine.rules_folder().parent / "docs/rules.md").read_text()
    assert [v.place.line for v in run(re.search(r"```prolog\n(.*?)```", manual, re.S)[1])] == [6]


def test_the_manual_lists_every_fact():
    manual = (engine.rules_folder().parent / "docs/rules.md").read_text()
    declared = re.findall(r"#defined (\w+)", engine.shipped("lint/vocabulary.lp").text)
    assert [name for name in declared if f"`{name}(" not in manual] == []


def test_a_name_in_the_input_stays_text(run):
    assert run("violation(injected, 0) :- block(99).", name='x").block(99).mcpu("\\\n') == []


@pytest.mark.parametrize(
    ("rules", "line", "cause"),
    [
        ("% fine\nviolation(a, I) :- instruction(I, _\n, block(0).\n", 3, "syntax error"),
        ("\nviolation(a, I) :- instruction(I, _)", 2, "syntax error"),
        ("\n\nviolation(a, I) :- block(0).", 3, "unsafe variable I"),
        ('\nviolation(a, I) :- instrucion(I, "COPY").', 2, "no documented fact"),
        ("\n{ violation(a, 0) }.", 2, "not Datalog"),
        (":- block(0).", 1, "not Datalog"),
        ('#include "other.lp".', 1, "#include"),
        ("% é is fine here\nviolation(é, 0).", 2, "stray"),
        ("violation(a, 0).\n\0", 2, "stray"),
        ("helper(1).", 0, "no rule derives violation"),
        ("violation(a, 0) :- not b. b :- not violation(a, 0).", 0, "its own negation"),
        ("n(0) :- block(0). n(X + 1) :- n(X). violation(a, 0) :- n(-1).", 0, "unbounded"),
    ],
)
def test_bad_rules_name_their_place(run, rules, line, cause):
    with pytest.raises(InputError, match=cause) as error:
        run(rules)
    assert (error.value.file[-5:], error.value.line) == ("my.lp", line)


@pytest.mark.parametrize("before", ["", "%* % *%\n*%\n", '%* " *%\n'])
def test_a_script_is_refused_and_does_not_run(run, tmp_path, before):
    mark = tmp_path / "ran"
    with pytest.raises(InputError):
        run(f"{before}#script (python)\nopen({str(mark)!r}, 'w')\n#end.\nviolation(a, 0).")
    assert not mark.exists()


def test_a_missing_file(tmp_path):
    with pytest.raises(InputError, match="cannot read"):
        custom.load(str(tmp_path / "absent.lp"))
