"""What `waveproof passes` costs beside the compilation that it checks.

    python bench/speed.py corpus/kernels corpus/triton    CPU time over that of llc -O2, in each way
    python bench/speed.py corpus/kernels --ways passes --workers   also two workers against one
    python bench/speed.py --scaling                       ten times the code, in three shapes
    python bench/speed.py --pair corpus/founding/remat-readlane-ok  against starting Z3

It runs the command itself, with no cache, and takes CPU time and memory from the system, so the
figures include start-up, llc and every worker. A file counts for the targets on its `; mcpu:` line.
"""

from __future__ import annotations

import argparse
import compileall
import json
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import verifier
from bench.evidence.inputs import ir_files, listed_targets, read_ir
from verifier.cli.output import say
from verifier.errors import InputError
from verifier.llvm.llc import find_llc
from verifier.llvm.pipeline import target_arguments
from verifier.report.terminal import table

SIZES = (1_500, 15_000)
# Each way of checking: our arguments, and llc's.
WAYS = {
    "passes": ([], []),
    "merged": (["--merge"], []),
    "selection": (["--from=isel", "--pass=amdgpu-isel"], ["-stop-before=finalize-isel"]),
    "source": (["--from=ir", "--merge"], []),
}
SHAPES = ("instructions", "blocks", "loops")
_REPEATS = 5  # of a run so short that one timing would be noise
_PLAIN_RUNS = 2
_EMPTY_PROBLEM = "import z3; z3.Solver().check()"

Batch = tuple[list[Path], str]  # files, and their target


@dataclass(frozen=True)
class Usage:
    status: int
    cpu: float
    wall: float
    peak: int  # bytes, of the largest process
    output: bytes


def measure(command: list[str]) -> Usage:
    with tempfile.TemporaryFile() as output:
        start = time.monotonic()
        process = subprocess.Popen(command, stdout=output, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        wall = time.monotonic() - start
        output.seek(0)
        peak = usage.ru_maxrss << (0 if sys.platform == "darwin" else 10)
        return Usage(process.returncode, usage.ru_utime + usage.ru_stime, wall, peak, output.read())


def compile_plainly(llc: str, path: Path, mcpu: str) -> Usage:
    return measure([llc, "-O2", *target_arguments(str(path), mcpu, None), str(path), "-o", "-"])


def check(asked: argparse.Namespace, batch: Batch, way: str, workers: int = 1) -> Usage:
    (paths, mcpu), (ours, llcs) = batch, WAYS[way]
    command = [sys.executable, "-m", "verifier", "passes", *map(str, paths), "--mcpu", mcpu, *ours]
    command += ["--llc", asked.llc, "--timeout", str(asked.timeout), "-j", str(workers)]
    command += [f"--pass={name}" for name in asked.passes]
    usage = measure([*command, "--no-cache", "--json", "--", "-O2", *llcs])
    if error := json.loads(usage.output).get("error"):
        raise InputError(error)
    return usage


def percentile(values: list[float], share: float) -> float:
    return sorted(values)[min(len(values) - 1, int(share * len(values)))]


def parts(documents: list[dict[str, Any]], total: float) -> dict[str, float]:
    spent: Counter[str] = Counter()
    for document in documents:
        spent.update({"llc": document["summary"]["llc_seconds"]})
        spent.update({"parsing": document["summary"]["reading_seconds"]})
        for result in document["results"]:
            spent.update(result["phases"])
    return {**spent, "start-up and the rest": total - sum(spent.values())}


def compilations(asked: argparse.Namespace, scratch: Path) -> Iterator[tuple[Path, str]]:
    work = [
        (path, mcpu)
        for path in ir_files(asked.paths)
        for mcpu in asked.mcpu.split(",")
        if mcpu in (listed_targets(path) or [mcpu])
    ]
    if asked.sample:
        work = sorted(random.Random(0).sample(work, min(asked.sample, len(work))))
    for number, (path, mcpu) in enumerate(work):
        if path.suffix == ".xz":
            text, path = read_ir(path), scratch / f"{number}-{path.stem}"
            path.write_text(text)
        yield path, mcpu


def cost(asked: argparse.Namespace, scratch: Path) -> Iterator[str]:
    by_target: dict[str, list[Path]] = {}
    for path, mcpu in compilations(asked, scratch):
        if compile_plainly(asked.llc, path, mcpu).status == 0:
            by_target.setdefault(mcpu, []).append(path)
    if not by_target:
        raise InputError("nothing compiled")
    batches = [(paths, mcpu) for mcpu, paths in by_target.items()]
    if asked.each:
        batches = [([path], mcpu) for paths, mcpu in batches for path in paths]
    yield f"{sum(map(len, by_target.values()))} compilations"
    for way in asked.ways:
        yield ""
        yield from cost_of_way(asked, batches, way)


def plain_seconds(llc: str, batch: Batch) -> float:
    return sum(compile_plainly(llc, path, batch[1]).cpu for path in batch[0])


def cost_of_way(asked: argparse.Namespace, batches: list[Batch], way: str) -> Iterator[str]:
    """llc is timed right before and after each batch, since a machine's speed drifts."""
    runs, plain = [], 0.0
    for batch in batches:
        timings = [plain_seconds(asked.llc, batch) for _ in range(_PLAIN_RUNS)]
        runs.append(check(asked, batch, way))
        timings += [plain_seconds(asked.llc, batch) for _ in range(_PLAIN_RUNS)]
        plain += statistics.mean(timings)
    documents = [json.loads(usage.output) for usage in runs]
    results = [result for document in documents for result in document["results"]]
    if not results:
        raise InputError("no pass changed a function")
    total = sum(usage.cpu for usage in runs)
    spent = {"llc -O2": plain, way: total}
    spent |= {f"  {name}": x for name, x in parts(documents, total).items()}
    spent["  of all that, undecided pairs"] = sum(map(seconds_of, filter(is_undecided, results)))
    rows = [[name, f"{seconds:.1f}", f"{seconds / plain:.1f}"] for name, seconds in spent.items()]
    yield from table([["", "CPU seconds", "times llc"], *rows])
    yield from pair_figures(results, asked.timeout)
    yield f"peak memory of a process: {max(usage.peak for usage in runs) >> 20} MB"
    for x in sorted(results, key=seconds_of, reverse=True)[: asked.slowest]:
        place = f"{Path(x['file']).name} {x['mcpu']} {x['function'][:30]} {x['pass']}"
        yield f"{seconds_of(x):6.2f} s  {place}: {x['verdict']}, {x['reason'][:80]}"
    if asked.workers:
        one, two = sum(u.wall for u in runs), sum(check(asked, x, way, 2).wall for x in batches)
        yield f"one worker {one:.1f} s, two {two:.1f} s: {one / two:.2f} times the throughput"


def seconds_of(result: dict[str, Any]) -> float:
    """CPU time, which a result's `seconds` is not."""
    return sum(result["phases"].values()) or result["seconds"]


def is_undecided(result: dict[str, Any]) -> bool:
    return result["verdict"] in ("unknown", "bounded")


def pair_figures(results: list[dict[str, Any]], timeout: float) -> Iterator[str]:
    times = list(map(seconds_of, results))
    marks = {"median": 0.5, "90th percentile": 0.9, "99th": 0.99, "slowest": 1.0}
    yield f"{len(results):,} pairs: " + ", ".join(
        f"{k} {percentile(times, v) * 1e3:.0f} ms" for k, v in marks.items()
    )
    counted = [result for result in results if result["changed"] and not result["vacuous"]]
    verdicts: Counter[str] = Counter()
    for result in counted:
        verdicts[result["verdict"]] += len(result["passes"])
    yield f"{verdicts.total():,} pass runs: " + ", ".join(f"{n:,} {x}" for x, n in verdicts.items())
    late = sum(not result["complete"] for result in results)
    yield f"cut short: {late}; worst overrun of the limit: {max(0, max(times) - timeout):.2f} s"


def small_pair(case: Path) -> Iterator[str]:
    verify = [sys.executable, "-m", "verifier", "verify", str(case), "-j1", "--no-cache"]
    commands = {"an empty problem in Z3": [sys.executable, "-c", _EMPTY_PROBLEM], "verify": verify}
    rounds = [[measure(command) for command in commands.values()] for _ in range(_REPEATS)]
    if any(usage.status for usages in rounds for usage in usages):
        raise InputError("this pair is not proved", str(case))
    figures = [
        (statistics.median(x.cpu for x in usages), statistics.median(x.wall for x in usages))
        for usages in zip(*rounds, strict=True)
    ]
    rows = [[name, f"{x[0]:.3f}", f"{x[1]:.3f}"] for name, x in zip(commands, figures, strict=True)]
    ratios = (f"x{ours / bare:.1f}" for bare, ours in zip(*figures, strict=True))
    yield from table([["", "CPU seconds", "elapsed"], *rows, ["  ratio", *ratios]])


def synthetic_kernel(steps: int, shape: str) -> str:
    """A chain of loads, arithmetic and stores: each store plain, under an if, or in a loop."""
    lines = [
        "declare i32 @llvm.amdgcn.workitem.id.x()",
        "define amdgpu_kernel void @chain(ptr addrspace(1) %in, ptr addrspace(1) %out) {",
        "b0:",
        "%v0 = call i32 @llvm.amdgcn.workitem.id.x()",
    ]
    for n in range(steps):
        lines += [
            f"%i{n} = and i32 %v{n}, 1023",
            f"%p{n} = getelementptr inbounds i32, ptr addrspace(1) %in, i32 %i{n}",
            f"%x{n} = load i32, ptr addrspace(1) %p{n}",
            f"%h{n} = lshr i32 %x{n}, 16",
            f"%s{n} = add i32 %h{n}, %v{n}",
            f"%m{n} = mul i32 %s{n}, %x{n}",
            f"%v{n + 1} = xor i32 %m{n}, {1000 + 7 * n}",
            f"%q{n} = getelementptr inbounds i32, ptr addrspace(1) %out, i32 %i{n}",
        ]
        store = f"store i32 %v{n + 1}, ptr addrspace(1) %q{n}"
        guard = [f"%c{n} = icmp ult i32 %s{n}, %x{n}", f"br i1 %c{n}, label %t{n}, label %b{n + 1}"]
        guarded = [*guard, f"t{n}:", store, f"br label %b{n + 1}", f"b{n + 1}:"]
        looped = [
            f"br label %l{n}",
            f"l{n}:",
            f"%k{n} = phi i32 [ %i{n}, %b{n} ], [ %j{n}, %l{n} ]",
            f"%r{n} = getelementptr inbounds i32, ptr addrspace(1) %out, i32 %k{n}",
            f"store i32 %v{n + 1}, ptr addrspace(1) %r{n}",
            f"%j{n} = lshr i32 %k{n}, 1",
            f"%c{n} = icmp ugt i32 %j{n}, %h{n}",
            f"br i1 %c{n}, label %l{n}, label %b{n + 1}",
            f"b{n + 1}:",
        ]
        lines += {"instructions": [store], "blocks": guarded, "loops": looped}[shape]
    return "\n".join([*lines, "ret void", "}\n"])


def write_kernel(asked: argparse.Namespace, path: Path, steps: int, shape: str) -> int:
    """Gives the number of machine instructions that it compiles to."""
    path.write_text(synthetic_kernel(steps, shape))
    assembly = compile_plainly(asked.llc, path, asked.mcpu.split(",")[0]).output
    return len(re.findall(rb"\n\t(?:[sv]|global|flat)_", assembly))


def scaling(asked: argparse.Namespace, path: Path) -> Iterator[str]:
    rows: list[list[object]] = [["", "instructions", "CPU s less llc", "peak MB", "proved"]]
    for shape in asked.shapes:
        per_step = write_kernel(asked, path, 100, shape) / 100
        figures = []
        for size in asked.sizes:
            count = write_kernel(asked, path, round(size / per_step), shape)
            usage = check(asked, ([path], asked.mcpu.split(",")[0]), "passes")
            document = json.loads(usage.output)
            own = usage.cpu - document["summary"]["llc_seconds"]
            verdicts = [result["verdict"] for result in document["results"]]
            proved = f"{verdicts.count('proved')} of {len(verdicts)}"
            rows.append([shape, f"{count:,}", f"{own:.1f}", usage.peak >> 20, proved])
            figures.append((count, own, usage.peak))
        growth = (f"x{large / small:.1f}" for small, large in zip(*figures, strict=True))
        rows.append(["  growth", *growth, ""])
    yield from table(rows)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("paths", nargs="*", type=Path, help=".ll or .ll.xz files, or folders of them")
    add("--mcpu", default="gfx900,gfx90a,gfx1030,gfx1100", help="targets, with commas between")
    add("--sample", type=int, metavar="N", help="only N of the compilations")
    add("--ways", nargs="+", choices=WAYS, default=list(WAYS), help="of checking")
    add("--slowest", type=int, default=0, metavar="N", help="list the N slowest pairs")
    add("--pair", type=Path, metavar="CASE", help="measure `verify` on a small proved case")
    add("--each", action="store_true", help="start the command anew for each file")
    add("--workers", action="store_true", help="also measure two workers against one")
    add("--scaling", action="store_true", help="measure a small kernel against a large one")
    add("--sizes", type=int, nargs=2, default=SIZES, metavar="N", help="for --scaling")
    add("--shapes", nargs="+", choices=SHAPES, default=SHAPES, help="for --scaling")
    add("--pass", dest="passes", action="append", default=[], metavar="NAME")
    add("--timeout", type=float, default=10.0)
    add("--llc")
    asked = parser.parse_args()
    if not (asked.paths or asked.scaling or asked.pair):
        parser.error("name some IR, or give --scaling or --pair")
    asked.llc = find_llc(asked.llc).path
    compileall.compile_dir(Path(verifier.__file__).parent, quiet=2)  # as installing it does
    with tempfile.TemporaryDirectory() as scratch:
        if asked.paths:
            say(cost(asked, Path(scratch)))
        if asked.scaling:
            say(scaling(asked, Path(scratch, "chain.ll")))
        if asked.pair:
            say(small_pair(asked.pair))


if __name__ == "__main__":
    try:
        main()
    except InputError as error:
        sys.exit(f"speed: {error}")
