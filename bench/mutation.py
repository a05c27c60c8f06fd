"""The prover against the interpreter, on faults put into real pass output.

    python bench/mutation.py                       10,000 mutants of corpus/kernels
    python bench/mutation.py my/ir --count 500 --every 1 --keep /tmp/mutants

The columns count all mutants, those that the prover proved, those on which it ran out of time,
those that a wave tells apart from BEFORE, and of these: those proved, those given the whole check,
and those that it refuted. Exits with 1 on a wrong proof, or if under 90% are refuted.
"""

from __future__ import annotations

import argparse
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import fields
from itertools import islice
from pathlib import Path

from bench.evidence.mutants import Mutant, Plan, mutants, sources
from verifier.batch import cases
from verifier.errors import InputError
from verifier.llvm.llc import find_llc
from verifier.results import Verdict

KERNELS = Path(__file__).parents[1] / "corpus" / "kernels"
COLUMNS = ("mutants", "proved", "cut short", "differ", "WRONGLY PROVED", "checked", "refuted")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("paths", nargs="*", type=Path, default=[KERNELS], help=".ll files and case folders")
    add("--count", type=int, default=10_000)
    add("--keep", type=Path, metavar="DIR", help="save each that differs and is not refuted")
    add("--llc")
    add("--seed", type=int, default=Plan.seed)
    add("--largest", type=int, default=Plan.largest, help="leave out longer functions")
    add("--runs", type=int, default=Plan.runs, help="pass runs taken from each compilation")
    add("--each", type=int, default=Plan.each, help="mutants of a short pass run")
    add("--waves", type=int, default=Plan.waves, help="tried on each mutant")
    add("--patience", type=float, default=Plan.patience, help="seconds for the prover, at least")
    add("--every", type=int, default=Plan.every, help="one in so many gets the whole check")
    add("--timeout", type=float, default=Plan.timeout, help="of the whole check")
    return parser.parse_args()


def columns_of(mutant: Mutant) -> list[str]:
    checked = mutant.differs and mutant.result is not None
    refuted = checked and mutant.result.verdict is Verdict.REFUTED
    wrong = mutant.differs and mutant.proved
    marks = (True, mutant.proved, mutant.cut_short, mutant.differs, wrong, checked, refuted)
    return [column for column, mark in zip(COLUMNS, marks, strict=True) if mark]


def save(mutant: Mutant, folder: Path, label: str) -> Path:
    run = mutant.run
    path = cases.fresh_path(folder, label, mutant.kind, run.source.stem, run.options.pass_name)
    why = f"A mutant of the kind {mutant.kind}, which a concrete wave tells apart."
    settings = (run.target.mcpu, run.target.mattr or None, run.target.llvm, run.options.pass_name)
    case = cases.Case(*settings, expect=Verdict.REFUTED, why=why)
    cases.write_case(path, run.before, mutant.function, case)
    return path


def table(rows: dict[str, Counter[str]]) -> Iterator[str]:
    yield " " * 22 + "  ".join(COLUMNS)
    for name in sorted(rows, key=lambda name: (name == "all", " " in name, name)):
        yield f"{name:22}" + "  ".join(f"{rows[name][x]:{len(x)}}" for x in COLUMNS)


def main() -> int:
    asked = parse_arguments()
    plan = Plan(**{field.name: getattr(asked, field.name) for field in fields(Plan)})
    rows: dict[str, Counter[str]] = defaultdict(Counter)
    passes, total = set(), rows["all"]
    for mutant in islice(mutants(find_llc(asked.llc), sources(asked.paths), plan), asked.count):
        part = "physical registers" if mutant.run.allocated else "virtual registers"
        columns = columns_of(mutant)
        for row in (mutant.kind, part, "all"):
            rows[row].update(columns)
        passes.add(mutant.run.options.pass_name)
        if "WRONGLY PROVED" in columns or ("checked" in columns and "refuted" not in columns):
            label = "proved" if mutant.proved else "undecided"
            where = save(mutant, asked.keep, label) if asked.keep else mutant.run.source
            print(f"differs, but is {label}: {mutant.kind} in {where}", flush=True)
        if total["mutants"] % 250 == 0:
            print(f"{dict(total)} {time.process_time():.0f} s", file=sys.stderr, flush=True)
    if not total["checked"]:
        raise InputError("too few mutants: raise --count, and give .ll files that llc compiles")
    share = total["refuted"] / total["checked"]
    print(*table(rows), sep="\n")
    print(f"{share:.1%} of those that differ and were checked are refuted; {len(passes)} passes")
    print(f"{time.process_time():.0f} s of CPU time")
    return int(bool(total["WRONGLY PROVED"]) or share < 0.9)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (InputError, OSError) as error:
        sys.exit(f"mutation: {error}")
