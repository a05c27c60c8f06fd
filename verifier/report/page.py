"""The page that `--html` writes. It has no script, and loads nothing."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING
from xml.etree.ElementTree import Element, tostring

from verifier.batch.conclusions import conclusions
from verifier.batch.jobs import TextPair
from verifier.batch.plans import Finished, PairOutcome
from verifier.errors import InputError, Undecided
from verifier.mir.model import Function
from verifier.report import pictures, text
from verifier.report.advice import advice
from verifier.report.markup import Child, tag
from verifier.report.terminal import counted
from verifier.report.text import circumstances
from verifier.results import Place, Result, Verdict, Violation

if TYPE_CHECKING:
    from verifier.interp.replay import Replay

# Bytes of MIR whose pairs get figures, so that the page of a large batch still opens.
_BUDGETS = {"wrong": 8 << 20, "undecided": 2 << 20, "proved": 2 << 20}
_MOST_WAVES, _MOST_OPEN = 100, 10
_ORDER = (Verdict.REFUTED, Verdict.ILLEGAL, Verdict.UNKNOWN, Verdict.BOUNDED, Verdict.PROVED)
_COLUMNS = ("Verdict", "Function", "Pass", "Target", "File", "Reason", "Seconds")
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


def _group(verdict: Verdict) -> str:
    return "wrong" if verdict.wrong else "proved" if verdict == Verdict.PROVED else "undecided"


@dataclass(slots=True)
class Page:
    pairs: dict[int, tuple[PairOutcome, TextPair]] = field(
        default_factory=dict
    )  # by the outcome's identity
    spent: Counter[str] = field(default_factory=Counter)

    def add(self, outcome: PairOutcome) -> None:
        """Call it as the outcome arrives, while llc's log exists."""
        group, pair = _group(outcome.result.verdict), outcome.pair
        if pair and not outcome.error and self.spent[group] < _BUDGETS[group]:
            self.spent[group] += min(pair.before.size + pair.after.size, _BUDGETS[group] // 8)
            self.pairs[id(outcome)] = (outcome, pair.inline())

    def render(self, command: str, sources: Sequence[Finished]) -> bytes:
        listed = [(source, outcome) for source in sources for outcome in source.outcomes]
        listed.sort(key=lambda entry: _ORDER.index(entry[1].result.verdict))
        rows, sections = [], []
        for number, (source, outcome) in enumerate(listed, 1):
            kept = self.pairs.get(id(outcome))
            rows.append(_row(source, outcome.result, number if kept else None))
            if kept:
                sections.append(_section(outcome.result, kept[1], number, len(listed) == 1))
        head = tag(
            "head",
            tag("meta", charset="utf-8"),
            tag("meta", http_equiv="Content-Security-Policy", content=_POLICY),
            tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
            tag("title", f"waveproof {command}"),
            tag("style", Path(__file__).with_name("page.css").read_text(encoding="utf-8")),
        )
        table = tag(
            "table",
            tag("thead", tag("tr", (tag("th", x) for x in _COLUMNS))),
            tag("tbody", rows),
            id="verdicts",
        )
        body = tag(
            "body",
            tag("h1", f"waveproof {command}"),
            _totals([outcome.result for _, outcome in listed]),
            tag("div", table, cls="scroll results"),
            _remarks(sources, len(rows) - len(sections)),
            sections,
        )
        page = tostring(tag("html", head, body, lang="en"), encoding="unicode", method="html")
        return f"<!DOCTYPE html>\n{page}\n".encode(errors="replace")


def _badge(verdict: Verdict, before: str = "") -> Element:
    return tag("span", f"{before}{verdict}", cls=f"badge {_group(verdict)}")


def _totals(results: Sequence[Result]) -> Element:
    counts = Counter(result.verdict for result in results)
    badges: list[Child] = [
        [_badge(verdict, f"{counts[verdict]:,} "), " "] for verdict in _ORDER if counts[verdict]
    ]
    if internal := sum(result.internal_error for result in results):
        badges += [tag("span", counted(internal, "internal error"), cls="badge wrong"), " "]
    apart = {
        "with a change that was not checked": sum(bool(result.unchecked) for result in results),
        "vacuous": sum(result.vacuous for result in results),
        "with no instruction changed": sum(not result.changed for result in results),
    }
    notes = ", ".join(f"{number:,} {words}" for words, number in apart.items() if number)
    return tag("p", badges or "Nothing was checked.", notes and f"of which {notes}", id="totals")


def _row(source: Finished, result: Result, number: int | None) -> Element:
    name = result.function or "-"
    remarks = ["vacuous"] * result.vacuous + ["no instruction changed"] * (not result.changed)
    if source.plan.accepted:
        remarks.append(f"expected {' or '.join(source.plan.accepted)}")
    cells: list[Child] = [
        _badge(result.verdict),
        tag("a", name, href=f"#result-{number}") if number else name,
        result.pass_name,
        f"{result.mcpu}, LLVM {result.llvm}" if result.mcpu else "",
        result.file,
        [
            tag("b", result.reason) if result.internal_error else result.reason,
            f" ({'; '.join(remarks)})" if remarks else "",
            (tag("div", caveat, cls="legend") for caveat in text.caveats(result)),
        ],
        f"{result.seconds:.2f}",
    ]
    return tag("tr", (tag("td", cell) for cell in cells))


def _remarks(sources: Sequence[Finished], bare: int) -> Element:
    plans = [source.plan for source in sources]
    skips = Counter(skip.reason for plan in plans for skip in plan.skipped)
    lines = [f"{s.origin.file}: {x}" for s in sources if (x := s.plan.failure or s.plan.error)]
    lines += [
        "; ".join([f"{x.function} ({x.mcpu}): {text.closing_words(x)}", *text.open_lines(x)])
        for source in sources
        for x in conclusions(source)
    ]
    lines += [f"{number:,} skipped: {reason}" for reason, number in skips.most_common()]
    lines += dict.fromkeys(note for plan in plans for note in plan.notes)
    if unchecked := dict.fromkeys(what for plan in plans for what in plan.unchecked):
        lines.append(f"Not checked: {'; '.join(unchecked)}")
    if bare:
        lines.append(f"The table alone shows {counted(bare, 'result')}.")
    return tag("ul", (tag("li", line) for line in lines), id="remarks")


def _section(result: Result, pair: TextPair, number: int, alone: bool) -> Element:
    opened = alone or (result.verdict != Verdict.PROVED and number <= _MOST_OPEN)
    try:
        figures = list(_figures(result, pair, number <= _MOST_WAVES))
    except (InputError, Undecided) as error:
        figures = [tag("p", f"No figures: {error}")]
    heading = tag(
        "summary",
        _badge(result.verdict),
        " ",
        tag("b", result.function),
        f" {text.context(result)}",
    )
    # A link to something inside a closed section opens it.
    reason = tag("p", result.reason, id=f"result-{number}")
    return tag("details", heading, reason, _facts(result), figures, open="open" if opened else None)


def _facts(result: Result) -> Element:
    facts: dict[str, Sequence[str]] = {}
    if example := result.counterexample:
        facts["EXEC"] = [
            f"{example.exec:#x} (lanes {text.lanes(example.exec)} of {example.wave_size})"
        ]
        facts["Inputs"] = text.input_lines(example)
        facts["Lane"] = ["the whole wave" if example.lane is None else str(example.lane)]
        facts |= {"Differs": [example.what], "Before": [example.before], "After": [example.after]}
        facts |= {"Hardware": example.facts, "Notes": example.notes}
    facts["Look at"] = [f"{x.file}:{x.line}: {x.text}" for x in result.places if x]
    facts["Try"] = list(filter(None, [advice(result)]))
    facts["Rules"] = [line for item in result.violations for line in _violation_lines(item)]
    facts |= {"Hazards": result.hazards, "Assumes": result.assumptions}
    facts["Unchecked"] = result.unchecked
    entries = ([tag("dt", k), tag("dd", (tag("div", x) for x in v))] for k, v in facts.items() if v)
    return tag("dl", entries)


def _violation_lines(item: Violation) -> Iterator[str]:
    yield f"{item.rule}: {item.reason}: {item.place.text}"
    yield from (f"{label}: {' '.join(lines)}" for label, lines in circumstances(item).items())


def _figures(result: Result, pair: TextPair, with_wave: bool) -> Iterator[Element]:
    versions = pair.functions()
    run = _replayed(result, pair, versions) if with_wave else None
    example = run.counterexample if run else result.counterexample
    places: list[list[Place | None]] = [[], [item.place for item in result.violations]]
    for side in (0, 1) if example else ():
        assert example is not None
        places[side].append(example.parted[side] or example.observed[side])
    blamed = [{place.line for place in side if place} for side in places]
    if run:
        yield tag("h2", "The wave")
        yield from pictures.wave(run, pair.target.load())
    yield tag("h2", "The diff")
    yield pictures.diff(*versions, blamed)
    yield tag("h2", "The CFG")
    steps = (run.before, run.after) if run else ([], [])
    graphs = (
        pictures.graph(versions[side], versions[1 - side], name, blamed[side], steps[side])
        for side, name in enumerate(pictures.SIDES)
    )
    yield tag("div", graphs, cls="graphs scroll")
    key = "Each block shows its number of instructions, and is shaded if it changed."
    key += " The fault is in the one with a red outline." * any(blamed)
    yield tag("p", key + " The wave takes the thick edges." * bool(run), cls="legend")


def _replayed(result: Result, pair: TextPair, versions: tuple[Function, Function]) -> Replay | None:
    if result.counterexample is None:
        return None
    from verifier.interp.replay import replay

    try:
        run = replay(*versions, pair.target.load(), pair.options, result.counterexample.wave)
    except Undecided:
        return None
    return run if run.counterexample else None
