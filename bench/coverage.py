"""How many pass runs of real compilations are proved, and why the others are not.

    python bench/coverage.py corpus/kernels
    python bench/coverage.py corpus/triton corpus/hip --listed --mcpu gfx942,gfx1100
    python bench/coverage.py corpus/kernels --sample 20 --part before --keep /tmp/open
    python bench/coverage.py corpus/kernels --attribute amdgpu-num-vgpr=24 -- -O0
    python bench/coverage.py corpus/kernels --from isel --to isel -- -global-isel

Every pass run that changed an instruction counts, supported or not, and `bounded` is not proved.
Each input counts for each target that it compiles for.
"""

from __future__ import annotations

import argparse
import json
import random
import re
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from bench.evidence.inputs import ir_files, listed_targets, read_ir
from verifier.batch.compilations import LlcRun
from verifier.batch.conclusions import conclusions
from verifier.batch.plans import Finished, Origin, PairOutcome
from verifier.batch.runner import run
from verifier.batch.tally import cause_of, causes, tally, tally_by
from verifier.cli import options
from verifier.cli.output import Store, say
from verifier.errors import InputError
from verifier.ir.module import parse_module, split_list
from verifier.llvm.llc import find_llc
from verifier.llvm.pipeline import ending_at
from verifier.report import data, summary, terminal, text
from verifier.results import Level, Verdict

TARGETS = "gfx900,gfx90a,gfx942,gfx950,gfx1030,gfx1100,gfx1200"
PARTS = {"before": False, "from": True, "all": None}
_BEFORE_ATTRIBUTES = re.compile(r"\)(?:\s*(?:local_)?unnamed_addr)?(?:\s*addrspace\(\d+\))?")


def parse_arguments() -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("paths", nargs="+", type=Path, help=".ll or .ll.xz files, or folders of them")
    add("--mcpu", default=TARGETS, help="targets, with commas between")
    add("--mattr")
    add("--listed", action="store_true", help="only the targets on each file's `; mcpu:` line")
    add("--attribute", action="append", default=[], metavar="KEY=VALUE", help="for every function")
    add("--part", choices=PARTS, default="all", help="the passes before or from the allocator")
    add("--from", dest="start", choices=options.STARTS, default="machine")
    add("--to", dest="end", choices=options.STARTS, default="machine")
    add("--merge", action="store_true")
    add("--pass", dest="passes", action="append", metavar="NAME")
    add("--sample", type=int, metavar="N", help="only N of the compilations, picked by --seed")
    add("--seed", type=int, default=0)
    add("--keep", metavar="DIR", help="save each pair not proved as a case folder")
    add("--json", metavar="FILE", help="save every result")
    add("--causes", type=int, default=25, metavar="N", help="how many causes to list")
    add("--llc")
    add("--timeout", type=float, default=options.TIMEOUT)
    add("--no-cache", action="store_true")
    add("-j", dest="jobs", type=int)
    words = sys.argv[1:]
    end = words.index("--") if "--" in words else len(words)
    return parser.parse_args(words[:end]), words[end + 1 :]


def with_attributes(ir: str, attributes: list[str]) -> str:
    added = "".join(' "{}"="{}"'.format(*item.partition("=")[::2]) for item in attributes)
    for function in reversed(parse_module(ir).functions.values()):
        place = _BEFORE_ATTRIBUTES.match(ir, split_list(ir, function.span[0])[1])
        if function.defined and place:
            ir = ir[: place.end()] + added + ir[place.end() :]
    return ir


def compilations(asked: argparse.Namespace, extra: list[str], scratch: Path) -> Iterator[LlcRun]:
    llc = find_llc(asked.llc)
    settings = options.settings(
        mattr=asked.mattr,
        passes=asked.passes,
        timeout=asked.timeout,
        no_cache=asked.no_cache,
        merge=asked.merge,
        start=asked.start,
    )
    extra = ending_at(Level(options.STARTS[asked.end]), extra)
    work = [
        (path, mcpu)
        for path in ir_files(asked.paths)
        for mcpu in asked.mcpu.split(",")
        if not asked.listed or mcpu in (listed_targets(path) or [mcpu])
    ]
    if asked.sample:
        work = sorted(random.Random(asked.seed).sample(work, min(asked.sample, len(work))))
    for number, (path, mcpu) in enumerate(work):
        origin = Origin(str(path), str(path), f"-mcpu={mcpu}")
        if asked.attribute or path.suffix == ".xz":
            edited = with_attributes(read_ir(path), asked.attribute)
            (path := scratch / f"{number}.ll").write_text(edited)
        chosen = replace(settings, mcpu=mcpu, allocated=PARTS[asked.part])
        yield LlcRun(origin, chosen, llc, str(path), tuple(extra))


def part_report(heading: str, outcomes: list[PairOutcome], limit: int) -> Iterator[str]:
    results = [outcome.result for outcome in outcomes if outcome.result.changed]
    if not results:
        return
    yield f"\n== {heading}"
    yield from summary.verdict_table("pass", tally_by(results, lambda r: r.pass_name or ""))
    by_target = {**tally_by(results, lambda result: result.mcpu), "all": tally(results)}
    yield from summary.verdict_table("target", by_target)
    ranking = []
    for cause, count in causes(results):
        hits = [result for result in results if cause_of(result) == cause]
        passes = Counter(result.pass_name for result in hits).most_common(3)
        where = ", ".join(f"{name} {number}" for name, number in passes)
        ranking.append((f"{cause} [{where}; as in {hits[0].file} {hits[0].mcpu}]", count))
    yield from summary.ranked("Causes of unknown and bounded:", ranking, limit)


def report(compiled: list[Finished], failed: list[Finished], limit: int) -> Iterator[str]:
    outcomes = summary.outcomes_of(compiled)
    for level, heading in ((Level.IR, "IR passes"), (Level.SELECTION, "Selection")):
        own = [o for o in outcomes if o.result.level is level]
        yield from part_report(heading, own, limit)
        functions = {(o.origin, o.history) for o in own}
        failing = {(o.origin, o.history) for o in own if o.result.verdict != Verdict.PROVED}
        if functions:
            yield f"{len(functions - failing)} of {len(functions)} functions have all these proved"
    late = [o for o in outcomes if o.result.level is Level.MACHINE]
    yield from part_report("Before the allocator", [o for o in late if not o.allocated], limit)
    yield from part_report("From the allocator on", [o for o in late if o.allocated], limit)
    idle = [o.result for o in outcomes if not o.result.changed]
    yield from summary.ranked("Undecided, though no instruction changed:", causes(idle), 5)
    yield ""
    for source in compiled:
        yield from (text.batch_line(source, o) for o in source.outcomes if o.result.verdict.wrong)
    yield f"{len(compiled)} compilations; {len(failed)} more were left out since llc failed"
    ends = [each.proved for source in compiled for each in conclusions(source)]
    if any(ends):
        yield f"{sum(ends)} of {len(ends)} functions are proved from source to final code"
    yield from summary.totals([outcome.result for outcome in outcomes], "pass run")


def main() -> None:
    asked, extra = parse_arguments()
    store = Store.open(None, asked.keep)
    compiled: list[Finished] = []
    failed: list[Finished] = []
    with tempfile.TemporaryDirectory() as scratch:
        sources = list(compilations(asked, extra, Path(scratch)))
        with terminal.progress_bar("checking", len(sources)) as progress:
            for event in run(sources, options.workers(asked.jobs), progress=progress):
                if isinstance(event, Finished):
                    problem = event.plan.failure or (event.plan.error and event.plan.error.cause)
                    if problem and not problem.startswith("llc "):
                        raise InputError(problem, event.origin.file)  # ours, so not to be left out
                    (failed if problem else compiled).append(event)
                elif event.result.verdict != Verdict.PROVED:
                    store.save(event)
    say(report(compiled, failed, asked.causes))
    if asked.json:
        Path(asked.json).write_text(json.dumps(data.run_document(compiled), indent=1))


if __name__ == "__main__":
    try:
        main()
    except InputError as error:
        sys.exit(f"coverage: {error}")
