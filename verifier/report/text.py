"""One result, for a person to read."""

from __future__ import annotations

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from verifier.batch.baseline import ResultKey
from verifier.batch.conclusions import Conclusion
from verifier.batch.plans import Finished, PairOutcome, Skip
from verifier.report.advice import advice
from verifier.report.terminal import counted, paint, paint_verdict, plain
from verifier.results import Counterexample, Place, Result, Verdict, Violation

_LABEL_WIDTH = 10


def context(result: Result) -> str:
    """`si-fold-operands, gfx90a, LLVM 22`."""
    parts = [subject(result), result.mcpu, f"LLVM {result.llvm}" if result.llvm else None]
    return ", ".join(filter(None, parts))


def reason(result: Result) -> str:
    return paint(result.reason, "red") if result.internal_error else plain(result.reason)


def caveats(result: Result) -> list[str]:
    """What a verdict must not be quoted without."""
    lists = {"not checked": result.unchecked, "assumes": result.assumptions}
    return [f"{label}: {'; '.join(entries)}" for label, entries in lists.items() if entries]


def caveat_lines(result: Result, indent: int) -> Iterator[str]:
    return (" " * indent + paint(caveat, "dim") for caveat in caveats(result))


def full(result: Result) -> Iterator[str]:
    remarks = [*["vacuous"] * result.vacuous, context(result)]
    name = plain(result.function or result.file)
    yield f"{name}: {paint_verdict(result.verdict)} ({plain('; '.join(filter(None, remarks)))})"
    yield f"  {reason(result)}"
    yield from next_steps(result)
    if result.counterexample is not None:
        yield ""
        yield from counterexample(result.counterexample)
    for item in result.violations:
        yield from _field("rule", [f"{item.rule}: {item.reason}", *_place_lines(item.place)])
        for label, lines in circumstances(item).items():
            yield from _field(label, lines)
    yield from _field("hazard", list(result.hazards))
    yield from _field("assumes", list(result.assumptions))
    yield from _field("unchecked", list(result.unchecked))


def next_steps(result: Result) -> Iterator[str]:
    """For an undecided result."""
    yield from _field(
        "look at", [x for place in result.places if place for x in _place_lines(place)]
    )
    yield from _field("try", list(filter(None, [advice(result)])))


def input_lines(example: Counterexample) -> list[str]:
    """`argument %n (global 0x8) = 0x1`."""
    names = example.names
    return [
        f"{names[label]} ({label}) = {value}" if label in names else f"{label} = {value}"
        for label, value in example.inputs.items()
    ]


def counterexample(example: Counterexample) -> Iterator[str]:
    active = f"{example.exec.bit_count()} of {example.wave_size} lanes: {lanes(example.exec)}"
    yield from _field("EXEC", [f"{example.exec:#x} ({active})"])
    yield from _field("inputs", input_lines(example))
    yield from _field("lane", ["the whole wave" if example.lane is None else str(example.lane)])
    yield from _field("differs", [example.what])
    yield from _field("before", [example.before], "green")
    yield from _field("after", [example.after], "red")
    yield from _field("parts at", _both(example.parted))
    if example.observed != example.parted:
        yield from _field("shows at", _both(example.observed))
    yield from _field("hardware", list(example.facts))
    yield from _field("note", list(example.notes))


def lanes(mask: int) -> str:
    """`0-3, 37`."""
    runs: list[list[int]] = []
    for lane in range(mask.bit_length()):
        if mask >> lane & 1:
            if runs and runs[-1][1] == lane - 1:
                runs[-1][1] = lane
            else:
                runs.append([lane, lane])
    return ", ".join(f"{low}-{high}" if high > low else str(low) for low, high in runs) or "none"


def _field(label: str, lines: list[str], style: str | None = None) -> Iterator[str]:
    for line in lines:
        text = paint(line, style) if style else plain(line)
        yield f"  {paint(label.ljust(_LABEL_WIDTH), 'bold')} {text}"
        label = ""


def _both(places: tuple[Place | None, Place | None]) -> list[str]:
    if not any(places):
        return []
    lines = []
    for side, place in zip(("BEFORE", "AFTER"), places, strict=True):
        lines += _place_lines(place) if place else [f"({side} has no such instruction)"]
    return lines


def _place_lines(place: Place) -> list[str]:
    return [f"{place.file}:{place.line}", f"    {place.text}"]


def violation(item: Violation) -> Iterator[str]:
    """In the form that editors jump to."""
    where = plain(f"{item.place.file}:{item.place.line}")
    yield f"{where}: {paint(item.rule, 'red')}: {plain(item.reason)}"
    yield f"    {plain(item.place.text)}"
    for label, lines in circumstances(item).items():
        yield from _field(label, lines)


def circumstances(item: Violation) -> dict[str, list[str]]:
    """The other instruction of a missing wait or a hazard, the path from it, and the cure."""
    fields = {
        "follows": _place_lines(item.earlier) if item.earlier else [],
        "path": [" -> ".join(f"bb.{number}" for number in item.path)] if item.path else [],
        "needs": [item.cure] if item.cure else [],
    }
    return {label: lines for label, lines in fields.items() if lines}


def subject(result: Result) -> str:
    """The pass, or a merged step."""
    if result.earlier_passes:
        return f"{len(result.passes)} passes to {result.pass_name}"
    return result.pass_name or ""


def pass_lines(result: Result) -> Iterator[str]:
    if result.verdict != Verdict.PROVED:
        remark = reason(result)
    else:
        remark = "no instruction changed" if not result.changed else "vacuous" * result.vacuous
    name = plain(subject(result)).ljust(32)
    yield f"  {name} {paint_verdict(result.verdict, 7)} {result.seconds:6.2f} s  {remark}".rstrip()
    if result.earlier_passes:
        yield " " * 6 + paint(f"the ends agree of: {', '.join(result.passes)}", "dim")
    yield from (f"    {line}" for line in next_steps(result))
    yield from caveat_lines(result, 6)


def closing(conclusion: Conclusion) -> Iterator[str]:
    """Is the function proved from its source to its final code, and if not, what is open?"""
    name = plain(f"{conclusion.function} ({conclusion.mcpu}): ")
    yield name + paint(closing_words(conclusion), _closing_style(conclusion))
    yield from (f"    {plain(line)}" for line in open_lines(conclusion))


def closing_words(conclusion: Conclusion) -> str:
    if wrong := conclusion.wrong:
        return f"not proved from source to final code: {wrong.pass_name} is {wrong.verdict}"
    if not conclusion.proved:
        return "not proved from source to final code"
    assumed = counted(len(conclusion.assumptions), "assumption")
    return "proved from source to final code" + f", under {assumed}" * bool(conclusion.assumptions)


def _closing_style(conclusion: Conclusion) -> str:
    return "red" if conclusion.wrong else "green" if conclusion.proved else "yellow"


def open_lines(conclusion: Conclusion) -> Iterator[str]:
    """Steps that are open for one reason share a line."""
    passes: dict[str, dict[str, None]] = {}
    for step in conclusion.open_steps:
        partly = f"not checked: {'; '.join(step.unchecked)}"
        cause = partly if step.verdict is Verdict.PROVED else step.reason
        passes.setdefault(cause, {})[subject(step)] = None
    yield from (f"open at {', '.join(names)}: {cause}" for cause, names in passes.items())
    yield from conclusion.gaps
    yield from filter(None, [conclusion.tested])


def batch_line(source: Finished, outcome: PairOutcome) -> str:
    result, origin = outcome.result, source.origin
    where = f"{origin.file}:{origin.line}" if origin.line else origin.file
    what = ", ".join(filter(None, [result.function, result.pass_name, result.mcpu]))
    blame = f" at {source.plan.guilty}" if source.plan.guilty else ""
    accepted = " or ".join(source.plan.accepted)
    expected = f"expected {accepted}{blame}; " if accepted else ""
    words = plain(f"{where}{f' ({what})' if what else ''}: {expected}") + reason(result)
    beside = "".join(f" [{caveat}]" for caveat in caveats(result))
    return f"{paint_verdict(result.verdict, 7)} {words}{plain(beside)}"


def gone(key: ResultKey) -> str:
    what = ", ".join(filter(None, [key.function, key.pass_name, key.mcpu]))
    return " ".join(filter(None, [key.input.test, key.input.run, f"({what})"]))


def skip_line(skip: Skip) -> str:
    what = f"{skip.file}: {skip.function}" if skip.function else skip.file
    return plain(f"skipped {what}: {skip.reason}" + (f" ({skip.detail})" if skip.detail else ""))


def replay_hint(dump: Path | None) -> Iterator[str]:
    if dump is not None:
        yield from _field("replay", [f"waveproof replay {shlex.quote(str(dump))}"])


def function_heading(result: Result) -> str:
    target = f" ({result.mcpu}, LLVM {result.llvm})"
    return paint(f"{result.file}: {result.function}", "bold") + plain(target)


def lint_report(results: Sequence[Result]) -> Iterator[str]:
    for result in results:
        for item in result.violations:
            yield from violation(item)
        if result.verdict == Verdict.UNKNOWN:
            where = plain(f"{result.file}: {result.function}")
            yield f"{where}: {paint_verdict(result.verdict)}: {plain(result.reason)}"
    yield from map(plain, dict.fromkeys(note for result in results for note in result.assumptions))
    if unchecked := dict.fromkeys(what for result in results for what in result.unchecked):
        yield plain(f"Not checked: {'; '.join(unchecked)}.")
    words = Counter("clean" if r.verdict == Verdict.PROVED else r.verdict.value for r in results)
    targets = "; ".join(dict.fromkeys(context(result) for result in results))
    if results:
        found = ", ".join(f"{number} {word}" for word, number in sorted(words.items()))
        yield plain(f"{counted(len(results), 'function')}: {found} ({targets})")
