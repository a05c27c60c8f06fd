"""The prover against the interpreter, on faults put into proved pass runs.

    python bench/mutation.py --journal run.jsonl      until the prover has finished on 10,000
    python bench/mutation.py my/ir --count 500 --keep /tmp/mutants

A run goes on from where its journal ends. The columns count the mutants on which the prover
finished; of these, those proved, those that a wave tells apart from BEFORE, and those that are
both; then the others, on which it ran out of time; and a sample of those that differ, given the
whole check, with how many it refuted. Exits with 1 on a wrong proof.
"""

from __future__ import annotations

import argparse
import json
import os
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from random import Random
from typing import Any

from bench.evidence.mutants import Mutant, Mutation, Plan
from bench.evidence.pass_runs import CaseRuns, CompiledRuns, GeneratedRuns, PassRun, SelectionRuns
from verifier.batch import cases
from verifier.driver.deep_stack import on_a_deep_stack
from verifier.errors import InputError
from verifier.llvm.llc import find_llc
from verifier.results import Verdict

CORPUS = Path(__file__).parents[1] / "corpus"
FORMAT = 1
WRONG = "WRONGLY PROVED"
COLUMNS = ("finished", "proved", "differ", WRONG, "out of time", "checked", "refuted")
SHARES = {"cases": 2, "generated": 4, "compiled": 4, "selected": 2}  # of the CPU time
_SIZES = (10, 30, 100, 300)
_MOST_BARREN = 50  # lots in a row with no new mutant, after which a source is used up


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("paths", nargs="*", type=Path, default=[CORPUS], help=".ll files and case folders")
    add("--count", type=int, default=10_000, help="mutants on which the prover is to finish")
    add("--sources", nargs="+", choices=SHARES, default=list(SHARES))
    add("--journal", type=Path, metavar="FILE")
    add("--keep", type=Path, metavar="DIR", help="save each that differs and is not refuted")
    add("--llc")
    add("--seed", type=int, default=0)
    add("--chain", type=int, default=Plan.chain, help="the most steps")
    add("--every", type=int, default=Plan.every, help="one in so many gets the whole check")
    add("--timeout", type=float, default=Plan.timeout, help="CPU seconds for each proof")
    add("--allowance", type=float, default=Plan.allowance, help="CPU seconds for each pass run")
    return parser.parse_args()


@dataclass
class Journal:
    """One line of JSON for each lot that is done."""

    path: Path | None
    rows: dict[tuple[int, int, str], Counter[str]] = field(
        default_factory=lambda: defaultdict(Counter)
    )
    total: Counter[str] = field(default_factory=Counter)
    lots: Counter[str] = field(default_factory=Counter)
    barren: Counter[str] = field(default_factory=Counter)
    seconds: Counter[str] = field(default_factory=Counter)
    seen: set[str] = field(default_factory=set)
    passes: set[str] = field(default_factory=set)

    def read(self) -> None:
        lines = self.path.read_text().splitlines() if self.path and self.path.exists() else []
        for number, line in enumerate(lines, 1):
            try:
                lot = json.loads(line)
                if lot["version"] != FORMAT:
                    raise ValueError
                self._count(lot)
            except (ValueError, KeyError, TypeError):
                raise InputError(f"line {number} is not of a journal", str(self.path)) from None

    def add(self, source: str, seconds: float, mutants: list[dict[str, Any]]) -> None:
        lot = {"version": FORMAT, "source": source, "seconds": seconds, "mutants": mutants}
        self._count(lot)
        if self.path:
            with self.path.open("a") as file:
                file.write(json.dumps(lot) + "\n")

    def _count(self, lot: dict[str, Any]) -> None:
        source = lot["source"]
        self.lots[source] += 1
        self.seconds[source] += lot["seconds"]
        self.barren[source] = 0 if lot["mutants"] else self.barren[source] + 1
        for mutant in lot["mutants"]:
            self.seen.add(mutant["digest"])
            self.passes.update(filter(None, [mutant["pass"]]))
            self.total.update(mutant["columns"])
            for row in _rows(source, mutant):
                self.rows[row].update(mutant["columns"])

    def table(self) -> Iterator[str]:
        yield " " * 28 + "  ".join(COLUMNS)
        for (*_, name), row in [*sorted(self.rows.items()), (("all",), self.total)]:
            yield f"{name:28}" + "  ".join(f"{row[x]:{len(x)}}" for x in COLUMNS)


def _rows(source: str, mutant: dict[str, Any]) -> Iterator[tuple[int, int, str]]:
    yield 0, 0, mutant["kinds"][-1]
    yield 1, 0, f"step {len(mutant['kinds'])} of a chain"
    yield 2, 0, f"from {source}"
    least = max((size for size in _SIZES if size <= mutant["size"]), default=1)
    yield 3, least, f"instructions from {least}"


def columns_of(mutant: Mutant) -> list[str]:
    finished, checked = mutant.proved is not None, mutant.verdict is not None
    wrong = mutant.differs and (mutant.proved or mutant.verdict is Verdict.PROVED)
    refuted = mutant.verdict is Verdict.REFUTED
    differs = finished and mutant.differs
    marks = (finished, mutant.proved, differs, wrong, not finished, checked, refuted)
    return [column for column, mark in zip(COLUMNS, marks, strict=True) if mark]


def save(mutant: Mutant, folder: Path, label: str) -> Path:
    """A case from the first version to the last, and within it one for each step of a chain."""
    run = mutant.run
    path = cases.fresh_path(folder, label, *mutant.kinds, run.name, run.options.pass_name)
    machine = (run.target.mcpu, run.target.mattr or None, run.target.llvm)
    premises = {"assume": run.options.assume, "abi": run.options.abi}
    why = f"A mutant ({', then '.join(mutant.kinds)}) that a concrete wave tells apart."
    case = cases.Case(*machine, run.options.pass_name, **premises, expect=Verdict.REFUTED, why=why)
    cases.write_case(path, run.before, mutant.versions[-1], case)
    for step, after in enumerate(mutant.versions if len(mutant.versions) > 1 else ()):
        before = mutant.versions[step - 1] if step else run.before
        case = cases.Case(*machine, None if step else run.options.pass_name, **premises)
        cases.write_case(path / f"step-{step + 1}", before, after, case)
    return path


def judge(run: PassRun, mutation: Mutation, keep: Path | None) -> Iterator[dict[str, Any]]:
    for mutant in mutation.mutants():
        columns = columns_of(mutant)
        if WRONG in columns or ("checked" in columns and "refuted" not in columns):
            label = "proved" if WRONG in columns else "undecided"
            where = save(mutant, keep, label) if keep else run.name
            print(f"differs, but is {label}: {', '.join(mutant.kinds)} in {where}", flush=True)
        facts = {"digest": mutant.digest, "kinds": mutant.kinds, "columns": columns}
        yield facts | {"run": run.name, "size": run.size, "pass": run.options.pass_name}


def _cpu_seconds() -> float:
    return sum(os.times()[:4])


def extend(journal: Journal, asked: argparse.Namespace) -> None:
    llc, plan = find_llc(asked.llc), Plan(asked.timeout, asked.allowance, asked.chain, asked.every)
    sources = {
        "cases": CaseRuns(asked.paths, asked.seed),
        "generated": GeneratedRuns(llc, asked.seed),
        "selected": SelectionRuns(llc, asked.seed),
        "compiled": CompiledRuns(llc, asked.paths, asked.seed),
    }
    while journal.total["finished"] < asked.count:
        left = [x for x in asked.sources if sources[x].work and journal.barren[x] < _MOST_BARREN]
        if not left:
            raise InputError("no more mutants: give more cases, or .ll files that llc compiles")
        source = min(left, key=lambda name: journal.seconds[name] / SHARES[name])
        started, number, found = _cpu_seconds(), journal.lots[source], []
        for index, run in enumerate(sources[source].lot(number)):
            random = Random(f"{asked.seed} {source} {number} {index}")
            mutation = Mutation(run, plan, random, journal.seen)
            judging = partial(list, judge(run, mutation, asked.keep))
            found += on_a_deep_stack(judging, mutation.solver.interrupt)
        journal.add(source, round(_cpu_seconds() - started, 2), found)


def main() -> int:
    asked = parse_arguments()
    journal = Journal(asked.journal)
    journal.read()
    extend(journal, asked)
    print(*journal.table(), sep="\n")
    print(f"{len(journal.passes)} passes; {journal.seconds.total():.0f} s of CPU time")
    return int(bool(journal.total[WRONG]))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (InputError, OSError) as error:
        sys.exit(f"mutation: {error}")
