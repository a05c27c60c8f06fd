"""Our semantics against two sources that we did not write.

    python bench/oracles.py pseudocode     AMD's pseudocode, from the package tinygrad
    python bench/oracles.py lli            random IR, compiled by llc-22 and run by lli-22
    python bench/oracles.py lli --forms    the same, with every access in every addressing form
    python bench/oracles.py lli --source   the same, at the IR passes and within selection

Exits with 1 on any disagreement. `lli --record` adds the opcodes that ran to the list behind the
table in docs/opcodes.md.
"""

from __future__ import annotations

import argparse
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from bench.evidence import lli, opcodes
from bench.evidence.pcode import compare, names
from verifier.errors import InputError
from verifier.llvm.llc import Llc, find_llc


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(required=True)
    command = commands.add_parser("pseudocode")
    command.set_defaults(run=against_pseudocode)
    command.add_argument("--seed", type=int, default=0)
    command.add_argument("--rounds", type=int, default=2, help="instructions drawn for an opcode")
    command.add_argument("--lanes", type=int, default=32, help="inputs for each instruction")
    command = commands.add_parser("lli")
    command.set_defaults(run=against_lli)
    command.add_argument("--seed", type=int, default=0, help="of the first function")
    command.add_argument("--count", type=int, default=300, help="functions")
    command.add_argument("--targets", type=int, default=1, help="for each function")
    command.add_argument("--stages", type=int, default=4, help="of each compilation, at least 2")
    command.add_argument("--memory", action="store_true", help="mostly accesses and atomics")
    command.add_argument("--forms", nargs="*", metavar="FORM", choices=list(lli.FORM_TARGETS))
    command.add_argument("--mcpu", help="of the forms' targets, only this")
    command.add_argument("--keep", type=Path, metavar="DIR", help="save each function's IR")
    command.add_argument("--source", action="store_true", help="run the IR and the generic MIR")
    command.add_argument("--record", action="store_true")
    command.add_argument("--llc", default="llc-22")
    command.add_argument("--lli", default="lli-22")
    return parser.parse_args()


def against_pseudocode(asked: argparse.Namespace) -> int:
    wrong = 0
    for manual in names.PROCESSORS:
        outcomes = list(compare.check_manual(manual, asked.seed, asked.rounds, asked.lanes))
        mismatches = [outcome.mismatches[0] for outcome in outcomes if outcome.mismatches]
        skipped = [f"{x.opcode} was not compared: {x.skipped}" for x in outcomes if x.skipped]
        checked = [outcome for outcome in outcomes if outcome.compared]
        print(*mismatches, *skipped, sep="\n", end="\n" * bool(mismatches or skipped))
        print(
            f"{manual}: {len({names.plain_name(x.opcode) for x in checked})} operations, "
            f"{len(checked)} opcodes, {sum(x.compared for x in outcomes)} inputs, "
            f"{sum(x.excused for x in outcomes)} under an erratum; "
            f"{len(mismatches)} opcodes disagree",
            flush=True,
        )
        wrong += len(mismatches)
    return wrong


def _compilations(asked: argparse.Namespace, llc: Llc, folder: Path) -> Iterator[lli.Outcome]:
    if asked.forms is None:
        for seed in range(asked.seed, asked.seed + asked.count):
            sizes = (asked.targets, max(asked.stages, 2))
            if asked.source:
                yield from lli.check_source(llc, asked.lli, seed, sizes[0], folder, asked.memory)
            else:
                yield from lli.check_seed(llc, asked.lli, seed, *sizes, folder, asked.memory)
        return
    for form in asked.forms or lli.FORM_TARGETS:
        targets = [x for x in lli.FORM_TARGETS[form] if asked.mcpu in (None, x[0])]
        yield from lli.check_form(llc, asked.lli, form, targets, folder)


def against_lli(asked: argparse.Namespace) -> int:
    llc = find_llc(asked.llc)
    if shutil.which(asked.lli) is None:
        raise InputError(f"{asked.lli} is not on PATH; name one with --lli")
    outcomes = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = asked.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for outcome in _compilations(asked, llc, folder):
            outcomes.append(outcome)
            for mismatch in outcome.mismatches:
                print(mismatch, flush=True)
    for cause, count in Counter(x for outcome in outcomes for x in outcome.skipped).most_common():
        print(f"{count} not compared; {cause}")
    ran = {opcode for outcome in outcomes for opcode in outcome.opcodes}
    wrong = sum(len(outcome.mismatches) for outcome in outcomes)
    print(
        f"{len(outcomes)} compilations: {sum(x.stages for x in outcomes)} stages agree and "
        f"{wrong} do not; {len(ran)} opcodes ran"
    )
    emitted = {opcode for outcome in outcomes for opcode in outcome.emitted}
    print(f"llc emitted {len(emitted)} exact memory opcodes, of which {len(emitted & ran)} ran")
    if missed := sorted(emitted - ran):
        print("These did not:", *missed)
    if asked.record:
        opcodes.record_run(ran)
    return wrong


if __name__ == "__main__":
    try:
        arguments = parse_arguments()
        sys.exit(min(1, arguments.run(arguments)))
    except (InputError, OSError) as error:
        sys.exit(f"oracles: {error}")
