"""JUnit XML, for CI systems. What fails the run is a failure; what is undecided is skipped."""

from __future__ import annotations

import re
from collections.abc import Sequence
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from verifier.batch.baseline import BaselineDiff
from verifier.batch.plans import Finished, PairOutcome
from verifier.batch.runner import with_failure
from verifier.report import text
from verifier.results import Verdict

_NOT_XML = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def junit(sources: Sequence[Finished], comparison: BaselineDiff | None = None) -> bytes:
    suite = Element("testsuite", name="waveproof")
    new = None if comparison is None else {id(outcome) for outcome in comparison.newly_wrong}
    lost = {id(x) for x in comparison.no_longer_proved} if comparison and comparison.strict else ()
    broken = set(comparison.newly_broken if comparison else ())
    for source in sources:
        for outcome in with_failure(source).outcomes:
            fresh = id(outcome) in lost or (outcome.broken and source.origin in broken)
            known = new is not None and id(outcome) not in new and not fresh
            _outcome(suite, source, outcome, known, fresh)
        for skip in source.plan.skipped:
            _mark(_case(suite, source, skip.function or "skipped"), "skipped", skip.reason)
    for key in comparison.gone if comparison and comparison.strict else ():
        names = {"classname": key.input.test, "name": text.gone(key)}
        case = SubElement(suite, "testcase", {k: _NOT_XML.sub("", x) for k, x in names.items()})
        _mark(case, "error", "proved in the baseline, with no result now")
    for tag, count in (("failure", "failures"), ("error", "errors"), ("skipped", "skipped")):
        suite.set(count, str(len(suite.findall(f"testcase/{tag}"))))
    suite.set("tests", str(len(suite)))
    suite.set("time", f"{sum(float(case.get('time', 0)) for case in suite):.3f}")
    root = Element("testsuites", suite.attrib)
    root.append(suite)
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)) + b"\n"


def _outcome(
    suite: Element, source: Finished, outcome: PairOutcome, known: bool, fresh: bool
) -> None:
    """`known`: the baseline excuses it. `fresh`: it is undecided, and the baseline does not."""
    result = outcome.result
    stage = f"#{outcome.stage}" if outcome.stage else None
    name = " ".join(filter(None, [result.function, result.pass_name, stage, result.mcpu]))
    case = _case(suite, source, name or "input")
    case.set("time", f"{result.seconds:.3f}")
    expected = f"expected {' or '.join(source.plan.accepted)}, got " if source.plan.accepted else ""
    message = f"{expected}{result.verdict}: {result.reason}"
    if result.internal_error or (fresh and not source.fails(outcome)):
        _mark(case, "error", message)
    elif source.fails(outcome) and known:
        _mark(case, "skipped", f"in the baseline: {message}")
    elif source.fails(outcome):
        _mark(case, "failure", message).text = _NOT_XML.sub("", "\n".join(text.full(result)))
    elif result.verdict != Verdict.PROVED and not source.plan.accepted:
        _mark(case, "error" if outcome.broken and not known else "skipped", message)
    lines = [message, *text.next_steps(result), *text.caveats(result), *source.plan.notes]
    lines += [f"not checked: {what}" for what in source.plan.unchecked]
    SubElement(case, "system-out").text = _NOT_XML.sub("", "\n".join(lines))


def _case(suite: Element, source: Finished, name: str) -> Element:
    origin = source.origin
    name = f"{name} (RUN at line {origin.line})" if origin.line else name
    group = _NOT_XML.sub("", origin.name or origin.file)
    return SubElement(suite, "testcase", classname=group, name=_NOT_XML.sub("", name))


def _mark(case: Element, tag: str, message: str) -> Element:
    return SubElement(case, tag, message=_NOT_XML.sub("", message))
