"""The share of LLVM's own tests that `batch` proves.

    waveproof batch llvm/test/CodeGen/AMDGPU/*.mir --llc PATH --json > lit.json
    python bench/lit_share.py lit.json
    python bench/lit_share.py --selection llvm/test/CodeGen/AMDGPU --llc PATH --sample 300 --seed 1

A function counts once for each RUN line that changes one of its instructions, and is proved if
every such pass run is. Passes that only add waits and hazard padding are left out, and functions
that observe nothing are reported apart. `bounded` and wrong results are not proved.

`--selection` checks instruction selection itself. It draws `.ll` tests, one RUN line of each that
selects for a known target, and two of its functions, and stops at a function's first open step.
"""

from __future__ import annotations

import argparse
import json
import random
import re
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

from verifier.driver.checker import Checker
from verifier.errors import InputError
from verifier.llvm import lit, pipeline
from verifier.llvm.llc import Llc, find_llc
from verifier.llvm.loader import Loader
from verifier.llvm.stages import History
from verifier.results import Level, Options
from verifier.target.select import target_for

Result = dict[str, Any]

WAIT_PASSES = frozenset(
    {
        "amdgpu-insert-delay-alu",
        "amdgpu-wait-sgpr-hazards",
        "post-RA-hazard-rec",
        "si-insert-waitcnts",
    }
)
SILENT = "observes nothing"
_MOST_BYTES, _PATIENCE = 25_000, 5
_KNOWN_TARGET = re.compile(r"gfx([89]..|1[0-2]..)|tonga|fiji")
_WORST_FIRST = ("refuted", "illegal", "unknown", "bounded", "vacuous", "proved", SILENT)


def outcome(result: Result) -> str:
    """A proof that rests on an undefined BEFORE stays in the count, as `vacuous`."""
    if result["vacuous"] and SILENT in result["reason"]:
        return SILENT
    return "vacuous" if result["vacuous"] and result["verdict"] == "proved" else result["verdict"]


def counts(results: Iterable[Result]) -> tuple[Counter[str], Counter[str]]:
    """The outcomes of functions, and of single pass runs."""
    functions: dict[tuple[str, ...], list[str]] = {}
    for result in results:
        if result["changed"] and result["pass"] not in WAIT_PASSES:
            key = (result["file"], str(result.get("run")), result["function"])
            functions.setdefault(key, []).append(outcome(result))
    worst = Counter(min(runs, key=_WORST_FIRST.index) for runs in functions.values())
    return worst, Counter(run for runs in functions.values() for run in runs)


def line(title: str, found: Counter[str]) -> str:
    counted = found.total() - found[SILENT]
    share = f"{found['proved'] / counted:.1%}" if counted else "none"
    rest = ", ".join(f"{found[x]} {x}" for x in _WORST_FIRST[:-2] if found[x]) or "nothing else"
    return (
        f"{title}: {found['proved']} of {counted} proved ({share}); {rest};"
        f" {found[SILENT]} more observe nothing"
    )


def selections(folder: Path, llc: Llc, sample: int, seed: int, timeout: float) -> Iterator[Result]:
    """The result that decides each function of the sample."""
    drawn = random.Random(seed)
    tests = sorted(x for x in folder.rglob("*.ll") if x.stat().st_size < _MOST_BYTES)
    for test in drawn.sample(tests, len(tests)):
        runs = [
            (run.arguments, mcpu)
            for run in lit.read_runs(test.read_text(encoding="utf-8", errors="replace"))
            if not (run.skip or run.passes)
            if _KNOWN_TARGET.fullmatch(mcpu := pipeline.option(run.arguments, "mcpu") or "")
        ]
        if not runs:
            continue
        arguments, mcpu = drawn.choice(runs)
        with tempfile.TemporaryDirectory() as scratch:
            request = pipeline.LlcInput(
                llc, str(test), Path(scratch), _PATIENCE, start=Level.SELECTION
            )
            made = pipeline.compile_pipeline(
                request, pipeline.ending_at(Level.SELECTION, arguments)
            )
            histories = [x for x in made.histories if x.selection[1:]]
            for history in drawn.sample(histories, min(2, sample, len(histories))):
                mattr = pipeline.option(arguments, "mattr")
                found = _first_open(history, mcpu, mattr, llc, timeout)
                if found["verdict"] == "refuted" and pipeline.fuses(arguments):
                    found |= {"verdict": "unknown", "reason": "-fp-contract=fast may allow it"}
                yield {"file": test.name, **found}
                sample -= 1
        if not sample:
            return


def _first_open(history: History, mcpu: str, mattr: str | None, llc: Llc, timeout: float) -> Result:
    loader, checker = Loader(), Checker()
    found: Result = {"function": history.name, "mcpu": mcpu, "vacuous": False}
    for old, new in pairwise(history.selection):
        found["pass"] = new.pass_name
        try:
            before, after = loader.pair(old.version, new.version)
            target = target_for(after, mcpu, mattr, llc.version)
            result = checker.check(before, after, target, Options(new.pass_name, timeout=timeout))
        except InputError as error:
            return found | {"verdict": "unknown", "reason": str(error)}
        found |= {
            "verdict": result.verdict.value,
            "reason": result.reason,
            "vacuous": result.vacuous,
        }
        if outcome(found) != "proved":
            break
    return found


def print_selections(results: list[Result]) -> None:
    print(line("functions", Counter(map(outcome, results))))
    causes: dict[str, list[Result]] = {}
    for result in results:
        if outcome(result) not in ("proved", SILENT):
            cause = re.sub(r"line \d+: |(?<=amdgcn.image)\S+|\d+", "", result["reason"])
            causes.setdefault(f"{outcome(result)}: {cause}", []).append(result)
    for cause, each in sorted(causes.items(), key=lambda x: -len(x[1])):
        shown = each if cause.startswith("refuted") else each[:1]
        places = (f"{x['file']} @{x['function']} {x['mcpu']} {x['pass']}" for x in shown)
        print(f"{len(each):4} {cause} ({'; '.join(places)})")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("reports", nargs="*", type=Path, help="output of `batch --json`")
    parser.add_argument("--selection", type=Path, metavar="TESTS", help="a folder of `.ll` tests")
    parser.add_argument("--llc", default="llc-21")
    parser.add_argument("--sample", type=int, default=300, help="functions")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--timeout", type=float, default=1.0, help="for each pass run")
    asked, results = parser.parse_args(), []
    if bool(asked.reports) == bool(asked.selection) or asked.sample < 1:
        parser.error("give either reports, or --selection with a sample of one or more")
    if asked.selection:
        if not asked.selection.is_dir():
            parser.error(f"{asked.selection} is not a folder")
        llc = find_llc(asked.llc)
        print_selections(
            list(selections(asked.selection, llc, asked.sample, asked.seed, asked.timeout))
        )
    for path in asked.reports:
        try:
            results += json.loads(path.read_text(encoding="utf-8-sig"))["results"]
        except (OSError, ValueError, KeyError, TypeError) as error:
            parser.error(f"{path} is not the output of `batch --json`: {error}")
    for suffix in (".mir", ".ll"):
        if chosen := [result for result in results if result["file"].endswith(suffix)]:
            functions, runs = counts(chosen)
            print(f"{suffix}: {len({result['file'] for result in chosen})} tests gave a result")
            print(line("  functions", functions))
            print(line("  pass runs", runs))


if __name__ == "__main__":
    main()
