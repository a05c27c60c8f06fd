"""Hardware hazards: instructions that follow each other more closely than the processor allows.

The hazards are rows of `rules/hazards/*.toml`. A row on which the sources disagree has a `doubt`,
and never makes code illegal. `rules` are a user's files, of which the tables are added.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from verifier.legality.hazards import paths, table
from verifier.legality.hazards.code import HazardSite, IssuedCode
from verifier.legality.hazards.procedures import PROCEDURES
from verifier.legality.hazards.table import HazardRow
from verifier.mir.model import Function, Imm
from verifier.results import Violation
from verifier.target.subtarget import Target

_LONGEST_NOP = 8  # wait states that one S_NOP gives on every target


def violations(function: Function, target: Target, rules: Sequence[str] = ()) -> list[Violation]:
    """One for each hazard and instruction that comes too soon, in layout order."""
    rows = table.load(rules).hazards
    return broken(function, target, (r for r in rows if not _doubted(r, function, target)))


def doubts(function: Function, target: Target, rules: Sequence[str] = ()) -> list[Violation]:
    """What only some sources call a hazard. Each `reason` ends with why it is in doubt."""
    rows = table.load(rules).hazards
    return broken(function, target, (r for r in rows if _doubted(r, function, target)))


def unchecked(function: Function, target: Target, rules: Sequence[str] = ()) -> list[str]:
    """What is left out for this function on this target, as phrases."""
    code = IssuedCode(function, target)
    notes = [
        row.text("reason")
        for row in table.load(rules).unchecked
        if code.holds(row.expression("on")) and code.values(row.expression("second", "true"))
    ]
    return notes + [f"hazards across {name}" for name in sorted(code.unknown_opcodes)]


def padding(function: Function) -> int:
    """The wait states that all its no-ops give."""
    nops = (x for x in function.instructions() if x.opcode.startswith(("S_NOP", "V_NOP")))
    return sum(1 + sum(o.value for o in x.operands[:1] if type(o) is Imm) for x in nops)


def deferred_to(rule: str, target: Target, rules: Sequence[str] = ()) -> str | None:
    """The pass that owes this rule, if it is not the hazard recognizer."""
    for row in table.load(rules).hazards:
        if row.name == rule and row.expression("pass_on", "true").of(target, None):
            return row.text("pass") or None
    return None


def broken(function: Function, target: Target, rows: Iterable[HazardRow]) -> list[Violation]:
    """The violations of these rows. Of the paths to one instruction, the shortest is given."""
    rows = [row for row in rows if row.expression("on").of(target, function)]
    if not rows or not function.blocks:
        return []
    code = IssuedCode(function, target)
    worst: dict[tuple[int, str], tuple[HazardRow, HazardSite]] = {}
    for row in rows:
        for site in _sites(code, row):
            key = site.second, row.name
            if key not in worst or site.short > worst[key][1].short:
                worst[key] = row, site
    return [_violation(code, *worst[key]) for key in sorted(worst)]


def _doubted(row: HazardRow, function: Function, target: Target) -> bool:
    return "doubt" in row.keys and bool(row.expression("doubt_on", "true").of(target, function))


def _sites(code: IssuedCode, row: HazardRow) -> Iterator[HazardSite]:
    if "procedure" in row.keys:
        return PROCEDURES[row.text("procedure")](code, lambda key: code.values(row.expression(key)))
    return paths.sites(code, row)


def _violation(code: IssuedCode, row: HazardRow, site: HazardSite) -> Violation:
    reason = row.text("reason")
    if _doubted(row, code.function, code.target):
        reason += f" ({row.text('doubt')})"
    earlier = None if site.first is None else code.place(site.first)
    cure = row.text("cure") or _more_states(site.short)
    return Violation(row.name, reason, code.place(site.second), earlier, site.path, cure)


def _more_states(count: int) -> str:
    nops = [min(left, _LONGEST_NOP) - 1 for left in range(count, 0, -_LONGEST_NOP)]
    spelled = ", ".join(f"S_NOP {number}" for number in nops)
    return f"{count} more wait state{'s' if count > 1 else ''} ({spelled})"
