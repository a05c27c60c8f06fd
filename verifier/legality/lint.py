"""The rules that one version of a function breaks, and those that a rewrite newly breaks."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from verifier.legality import blocks, engine, operands, sync, vgpr_msb
from verifier.legality.hazards import table
from verifier.legality.liveness import Screen
from verifier.legality.places import place_of
from verifier.mir.model import Block, Function, Instruction
from verifier.results import Place, Violation
from verifier.target.subtarget import Target

# An instruction that breaks one of these cannot be encoded, so it has no value to refute.
ENCODING = frozenset(
    [
        "constant-bus",
        "copy-width",
        "dot-op-sel",
        "dpp-control",
        "dpp-operand",
        "dpp-op-sel",
        "extra-operand",
        "immediate-expected",
        "immediate-range",
        "literal-limit",
        "literal-not-allowed",
        "literal-too-wide",
        "offset-range",
        "operand-bank",
        "operand-direction",
        "operand-width",
        "register-expected",
        "sdwa-operand",
        "sdwa-preserve-untied",
        "sdwa-select",
        "sdwa-unavailable",
        "subregister-range",
        "unallocatable-class",
        "vopd-banks",
        "vopd-destinations",
        "vopd-wave64",
    ]
)

# What llc's own verifier lets pass, though it is wrong. docs/rules.md says why for each.
STRICTER = frozenset(
    [
        "copy-width",
        "early-clobber",
        "literal-too-wide",
        "opcode-unavailable",
        "constant-bus",
        "def-does-not-dominate",
        "dead-register",
        "dot-op-sel",
        "scalar-result",
        "scc-not-listed",
        "register-unavailable",
        "register-expected",
        "tuple-alignment",
        "vector-to-scalar-copy",
        "dpp-operand",
        "dpp-op-sel",
        "atomic-return",
        "immediate-range",
        "offset-erratum",
        "offset-negative",
        "offset-range",
        "vgpr-msb",
        "vopd-banks",
        "vopd-destinations",
        "vopd-overwrite",
        "vopd-wave64",
    ]
)

# Hand-written tests use anything on any target. Only a rewrite that brings in the first is wrong.
_OF_REWRITES = ("opcode-unavailable", "register-unavailable")

_SELECTORS = ("amdgpu-isel", "AMDGPUISelDAGToDAGPass", "instruction-select")
_FIXES_COPIES = "si-fix-sgpr-copies"
_UNIFORM = "uniform_scalars"


class _Finding(NamedTuple):
    violation: Violation
    position: int  # the instruction's number in layout order
    family: str | None  # the opcode, for a rule that judges an instruction by itself


def lint(
    function: Function, target: Target, rules: Sequence[str] = (), pass_name: str | None = None
) -> list[Violation]:
    """`rules` are paths of further files of rules; `pass_name` is the pass that printed this."""
    stage = _stage(function, target, pass_name)
    found = _findings(function, target, rules, stage, _tracked(function))
    broken = [f.violation for f in found if f.violation.rule not in _OF_REWRITES]
    return broken + sync.violations(function, target, pass_name, rules)


def introduced(
    before: Function,
    after: Function,
    target: Target,
    rules: Sequence[str] = (),
    pass_name: str | None = None,
    established: Sequence[str] = (),
) -> list[Violation]:
    """What AFTER breaks and BEFORE keeps, and what this pass had to establish and did not."""
    broken = _newly_broken(before, after, target, rules, pass_name)
    return broken + sync.introduced(before, after, target, pass_name, rules, established)


def foresee(versions: Iterable[tuple[Function, str | None]], target: Target) -> None:
    """Prepare for versions, each with the pass that made it. This changes only the cost."""
    machine = ((x, name) for x, name in versions if x.blocks and not x.generic)
    operands.foresee(((x, _stage(x, target, name)) for x, name in machine), target)


def of_step(
    before: Function, after: Function, target: Target, rules: Sequence[str], passes: Sequence[str]
) -> list[Violation]:
    """All that AFTER breaks at the end of a merged step, whatever BEFORE does."""
    found = _findings(after, target, rules, _stage(after, target, passes[-1]), _tracked(after))
    return [f.violation for f in found] or sync.of_step(before, after, target, passes, rules)


def _newly_broken(
    before: Function, after: Function, target: Target, rules: Sequence[str], pass_name: str | None
) -> list[Violation]:
    """The Datalog rules that AFTER breaks and BEFORE keeps.

    Registers are renumbered and instructions copied, so violations are matched by rule, never by
    text. A fault of flow spreads to whatever reads the value, so a flow rule that BEFORE breaks is
    excused altogether. Any other is excused unless it is broken more often, and by a new opcode.
    """
    stage = _stage(after, target, pass_name)
    if pass_name is None:  # no pass but selection makes a move from a VGPR to an SGPR
        stage = tuple(dict.fromkeys((*stage, _UNIFORM)))
    found = _findings(after, target, rules, stage, _tracked(after))
    if not found:
        return []
    if "two_address" not in _stage(before, target, None):  # the ties are this pass's to make
        stage = tuple(name for name in stage if name != "two_address")
    if pass_name == _FIXES_COPIES:
        stage = tuple(name for name in stage if name != _UNIFORM)
    stage = tuple(name for name in stage if name != "vgprs_lowered")
    old = _findings(before, target, rules, stage, _tracked(before) or _tracked(after))
    was, now = (Counter(f.violation.rule for f in findings) for findings in (old, found))
    known = {(f.violation.rule, f.family) for f in old}
    lacking = any(now[rule] for rule in _OF_REWRITES)
    if lacking and not target.has("mai-insts") and _names_agprs(before):
        known.update((rule, None) for rule in _OF_REWRITES)
    return [
        f.violation
        for f in found
        if now[f.violation.rule] > was[f.violation.rule]
        and (f.violation.rule, f.family) not in known
    ]


def _names_agprs(function: Function) -> bool:
    """On a target that has none, no rewrite of such a function could be encoded."""
    named = (reg.name for x in function.instructions() for reg in x.registers())
    virtual = any(name.startswith(("agpr", "areg")) for name in function.classes.values())
    return virtual or any(name.startswith("$agpr") for name in named)


def reasons() -> dict[str, str]:
    """The name and reason of each shipped lint rule."""
    return engine.reasons(operands.program()) | engine.reasons(_flow_program())


def _flow_program() -> engine.RuleSet:
    return engine.shipped("lint/blocks.lp", "lint/liveness.lp")


def _tracked(function: Function) -> bool:
    """Do the flags and live-in lists mean anything? A bare body says so by having such a list."""
    if function.form == "body" and function.blocks and function.blocks[0].liveins:
        return True
    return "TracksLiveness" in function.properties


def _stage(function: Function, target: Target, pass_name: str | None) -> tuple[str, ...]:
    holds = {
        "selected": pass_name in _SELECTORS,
        _UNIFORM: pass_name not in _SELECTORS if pass_name else "IsSSA" not in function.properties,
        "two_address": "TiedOpsRewritten" in function.properties,
        "vgprs_lowered": pass_name == "amdgpu-lower-vgpr-encoding",
        "allocated": "NoVRegs" in function.properties,
        "newer_than_tables": target.llvm > target.tables.llvm,
    }
    return tuple(name for name, value in holds.items() if value)


def _findings(
    function: Function, target: Target, rules: Sequence[str], stage: tuple[str, ...], tracked: bool
) -> list[_Finding]:
    if function.generic or not function.blocks:
        return []
    raw = list(_shipped(function, target, stage, tracked))
    if any(map(table.is_table, rules)):
        table.load(rules)  # a bad one is an error even where no hazard is due
    if rules := [path for path in rules if not table.is_table(path)]:
        from verifier.legality import custom

        raw += [(*finding, True) for finding in custom.findings(function, target, stage, rules)]
    if not raw:
        return []
    positions = [(block, n) for block in function.blocks for n in range(len(block.instructions))]
    found = []
    for rule, reason, at, alone in raw:
        instruction: Instruction | None = None
        if isinstance(at, int):
            block, index = positions[at]
            place, instruction = place_of(function, block, index), block.instructions[index]
        elif at is None:
            place = Place(function.file, function.line, function.name)
        else:
            place = Place(function.file, at.line, f"bb.{at.number}{at.label}:")
        family = (
            operands.family(instruction.opcode)
            if instruction and alone and rule not in _OF_REWRITES
            else None
        )
        position = at if isinstance(at, int) else -1
        found.append(_Finding(Violation(rule, reason, place), position, family))
    return sorted(found, key=lambda f: (f.violation.place.line, f.position, f.violation.rule))


def _shipped(
    function: Function, target: Target, stage: tuple[str, ...], tracked: bool
) -> Iterator[tuple[str, str, int | Block | None, bool]]:
    """Each rule, its reason, where it is broken, and whether it judges one instruction alone."""
    for rule, position in operands.findings(function, target, stage):
        yield rule, engine.reasons(operands.program())[rule], position, True
    screen = Screen(function, target)
    facts = list(blocks.facts(function, target))
    facts += vgpr_msb.facts(function, target, "vgprs_lowered" in stage)
    if "IsSSA" in function.properties:
        facts += blocks.ssa_facts(function, screen.redefined)
    if tracked:
        facts += screen.facts()
    if facts:
        headings = {f"begin({block.number})": block for block in function.blocks}
        for name, at in engine.derive(_flow_program(), facts, [("violation", 2)])["violation"]:
            where = at if isinstance(at, int) else headings[at]
            yield str(name), engine.reasons(_flow_program())[str(name)], where, False
