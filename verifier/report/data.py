"""The document that `--json` prints. docs/formats.md describes each key."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from verifier.batch.baseline import SCHEMA, BaselineDiff
from verifier.batch.conclusions import Conclusion, conclusions
from verifier.batch.plans import Finished, Origin, PairOutcome, Skip
from verifier.batch.tally import Tally, causes, tally, tally_by_pass
from verifier.report.advice import advice
from verifier.results import Counterexample, Place, Result, Verdict, Violation

Data = dict[str, Any]


def document(results: Sequence[Data] = (), skipped: Sequence[Data] = (), **more: Any) -> Data:
    return {"schema": SCHEMA, "results": list(results), "skipped": list(skipped), **more}


def _violation_data(item: Violation) -> Data:
    data = {"rule": item.rule, "reason": item.reason, **asdict(item.place)}
    if item.earlier or item.cure:
        earlier = asdict(item.earlier) if item.earlier else None
        data |= {"earlier": earlier, "path": list(item.path), "cure": item.cure}
    return data


def result_data(result: Result) -> Data:
    rules = [violation.rule for violation in result.violations] + list(result.hazards)
    example = result.counterexample
    return {
        "file": result.file,
        "function": result.function,
        "pass": result.pass_name,
        "passes": list(result.passes),
        "level": result.level.value,
        "llvm": result.llvm,
        "mcpu": result.mcpu,
        "changed": result.changed,
        "vacuous": result.vacuous,
        "verdict": result.verdict.value,
        "reason": result.reason,
        "places": _places(result.places) if any(result.places) else None,
        "advice": advice(result),
        "rules": list(dict.fromkeys(rules)),
        "violations": [_violation_data(item) for item in result.violations],
        "assumptions": list(result.assumptions),
        "unchecked": list(result.unchecked),
        "complete": result.complete,
        "internal_error": result.internal_error,
        "seconds": round(result.seconds, 4),
        "phases": {name: round(seconds, 4) for name, seconds in result.phases.items()},
        "counterexample": counterexample_data(example) if example else None,
    }


def counterexample_data(example: Counterexample) -> Data:
    return {
        "wave_size": example.wave_size,
        "exec": hex(example.exec),
        "lane": example.lane,
        "what": example.what,
        "before": example.before,
        "after": example.after,
        "inputs": example.inputs,
        "names": example.names,
        "facts": list(example.facts),
        "parted": _places(example.parted),
        "observed": _places(example.observed),
        "notes": list(example.notes),
    }


def _places(places: tuple[Place | None, Place | None]) -> Data:
    return {"before": places[0] and asdict(places[0]), "after": places[1] and asdict(places[1])}


def _origin(origin: Origin) -> Data:
    return {"test": origin.name or origin.file, "run": origin.run}


def outcome_data(source: Finished, outcome: PairOutcome) -> Data:
    data = {**result_data(outcome.result), **_origin(source.origin)}
    data["mattr"] = outcome.pair.target.mattr if outcome.pair else ""
    data |= {"stage": outcome.stage} if outcome.stage else {}
    data |= {key: x for key, x in (("route", outcome.route), ("side", outcome.side)) if x}
    data |= {"line": source.origin.line} if source.origin.line else {}
    data |= {"case": source.origin.file} if source.origin.is_case else {}
    data |= {"expect": source.plan.accepted[0].value} if source.plan.accepted else {}
    return {**data, "fails": source.fails(outcome), "cached": outcome.cached}


def _conclusion_data(conclusion: Conclusion) -> Data:
    return {
        "file": conclusion.file,
        "function": conclusion.function,
        "mcpu": conclusion.mcpu,
        "proved": conclusion.proved,
        "guilty": conclusion.wrong and conclusion.wrong.pass_name,
        "open": [
            {"pass": x.pass_name, "verdict": x.verdict.value, "reason": x.reason}
            for x in conclusion.open_steps
        ],
        "gaps": list(conclusion.gaps),
        "tested": conclusion.tested or None,
    }


def skip_data(skip: Skip) -> Data:
    return {key.removesuffix("_name"): value for key, value in asdict(skip).items() if value}


def _counts(counts: Tally) -> Data:
    verdicts = {verdict.value: counts.verdicts[verdict] for verdict in Verdict}
    return {**verdicts, "vacuous": counts.vacuous.total(), "unchanged": counts.unchanged.total()}


def caveat_counts(results: Sequence[Result]) -> Data:
    return {
        "assumptions": dict(Counter(fact for result in results for fact in result.assumptions)),
        "unchecked": dict(Counter(what for result in results for what in result.unchecked)),
        "internal_errors": sum(result.internal_error for result in results),
    }


def run_document(sources: Sequence[Finished], comparison: BaselineDiff | None = None) -> Data:
    results = [outcome.result for source in sources for outcome in source.outcomes]
    by_pass = tally_by_pass(results, "")
    data = document(
        [outcome_data(source, outcome) for source in sources for outcome in source.outcomes],
        [skip_data(skip) for source in sources for skip in source.plan.skipped],
        failures=[
            {"file": source.origin.file, **_origin(source.origin), "message": message}
            for source in sources
            if (message := source.plan.failure or (source.plan.error and source.plan.error.cause))
        ],
        functions=[_conclusion_data(each) for source in sources for each in conclusions(source)],
        notes=list(dict.fromkeys(note for source in sources for note in source.plan.notes)),
        not_checked=list(dict.fromkeys(w for source in sources for w in source.plan.unchecked)),
        summary={
            "verdicts": _counts(tally(results)),
            "passes": {name: _counts(counts) for name, counts in by_pass.items()},
            "causes": dict(causes(results)),
            **caveat_counts(results),
            "llc_seconds": round(sum(source.plan.llc_seconds for source in sources), 4),
            "reading_seconds": round(sum(source.plan.own_seconds for source in sources), 4),
        },
    )
    if comparison is not None:
        source_of = {source.origin: source for source in sources}
        data["baseline"] = {
            "newly_wrong": [outcome_data(source_of[o.origin], o) for o in comparison.newly_wrong],
            "no_longer_proved": [
                outcome_data(source_of[o.origin], o) for o in comparison.no_longer_proved
            ],
            "newly_broken": [_origin(origin) for origin in comparison.newly_broken],
            "gone": [
                {"test": test.test, "run": test.run, "function": name, "pass": step, "mcpu": mcpu}
                for test, name, step, mcpu in comparison.gone
            ],
            "known_wrong": comparison.known_wrong,
            "fixed": comparison.fixed,
        }
    return data
