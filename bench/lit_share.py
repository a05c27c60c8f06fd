"""The share of LLVM's own tests that `batch` proves.

    waveproof batch llvm/test/CodeGen/AMDGPU/*.mir --llc PATH --json > lit.json
    python bench/lit_share.py lit.json

A function counts once for each RUN line that changes one of its instructions, and is proved if
every such pass run is. Passes that only add waits and hazard padding are left out, and functions
that observe nothing are reported apart. `bounded` and wrong results are not proved.
"""

from __future__ import annotations

import argparse
import json
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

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


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("reports", nargs="+", type=Path, help="output of `batch --json`")
    results = []
    for path in parser.parse_args().reports:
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
