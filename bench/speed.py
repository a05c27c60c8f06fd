"""What `waveproof passes` costs beside the compilation that it checks.

    python bench/speed.py corpus/kernels            CPU time over that of llc -O2, and its parts
    python bench/speed.py corpus/kernels --workers  also two workers against one
    python bench/speed.py --scaling                 1,500 against 15,000 instructions

It runs the command itself, with no cache, and takes CPU time and memory from the system, so the
figures include start-up, llc and every worker.
"""

from __future__ import annotations

import argparse
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from verifier.cli.output import say
from verifier.errors import InputError
from verifier.llvm.llc import find_llc
from verifier.llvm.pipeline import target_arguments
from verifier.report.terminal import table

SIZES = (1_500, 15_000)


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


def check(asked: argparse.Namespace, paths: list[Path], mcpu: str, workers: int = 1) -> Usage:
    command = [sys.executable, "-m", "verifier", "passes", *map(str, paths), "--mcpu", mcpu]
    command += ["--llc", asked.llc, "--timeout", str(asked.timeout), "-j", str(workers)]
    command += [f"--pass={name}" for name in asked.passes]
    usage = measure([*command, "--no-cache", "--json", "--", "-O2"])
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


def cost(asked: argparse.Namespace) -> Iterator[str]:
    files = [f for p in asked.paths for f in (sorted(p.rglob("*.ll")) if p.is_dir() else [p])]
    if asked.sample:
        files = sorted(random.Random(0).sample(files, min(asked.sample, len(files))))
    plain, batches = 0.0, []
    for mcpu in asked.mcpu.split(","):
        usages = {path: compile_plainly(asked.llc, path, mcpu) for path in files}
        good = [path for path in files if usages[path].status == 0]
        plain += sum(usages[path].cpu for path in good)
        batches += [
            (group, mcpu) for group in ([[p] for p in good] if asked.each else [good]) if group
        ]
    runs = [check(asked, group, mcpu) for group, mcpu in batches]
    documents = [json.loads(usage.output) for usage in runs]
    results = [result for document in documents for result in document["results"]]
    if not results:
        raise InputError("nothing compiled")
    total = sum(usage.cpu for usage in runs)
    spent = {"llc -O2": plain, "passes": total}
    spent |= {f"  {name}": seconds for name, seconds in parts(documents, total).items()}
    rows = [[name, f"{seconds:.1f}", f"{seconds / plain:.1f}"] for name, seconds in spent.items()]
    yield f"{sum(len(group) for group, _ in batches)} compilations, {len(results):,} pairs"
    yield from table([["", "CPU seconds", "times llc"], *rows])
    yield from pair_figures(results, asked.timeout)
    yield f"peak memory of a process: {max(usage.peak for usage in runs) >> 20} MB"
    if asked.workers:
        one, two = sum(u.wall for u in runs), sum(check(asked, *work, 2).wall for work in batches)
        yield f"one worker {one:.1f} s, two {two:.1f} s: {one / two:.2f} times the throughput"


def pair_figures(results: list[dict[str, Any]], timeout: float) -> Iterator[str]:
    times = [result["seconds"] + result["phases"].get("parsing", 0) for result in results]
    marks = {"median": 0.5, "90th percentile": 0.9, "99th": 0.99, "slowest": 1.0}
    yield "a pair: " + ", ".join(
        f"{k} {percentile(times, v) * 1e3:.0f} ms" for k, v in marks.items()
    )
    late = sum(
        result["verdict"] != "proved"
        and (result["seconds"] >= timeout or bool(re.search("time limit|hung", result["reason"])))
        for result in results
    )
    counted = [result for result in results if result["changed"] and not result["vacuous"]]
    proved = sum(result["verdict"] == "proved" for result in counted)
    yield f"out of time: {late} ({late / len(results):.2%}); proved: {proved} of {len(counted)}"


def synthetic_kernel(steps: int, branchy: bool) -> str:
    """A chain of loads, arithmetic and stores. With `branchy`, each store is under an if."""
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
        lines += guarded if branchy else [store]
    return "\n".join([*lines, "ret void", "}\n"])


def write_kernel(asked: argparse.Namespace, path: Path, steps: int, branchy: bool) -> int:
    """Gives the number of machine instructions that it compiles to."""
    path.write_text(synthetic_kernel(steps, branchy))
    assembly = compile_plainly(asked.llc, path, asked.mcpu.split(",")[0]).output
    return len(re.findall(rb"\n\t(?:[sv]|global|flat)_", assembly))


def scaling(asked: argparse.Namespace, path: Path) -> Iterator[str]:
    rows: list[list[object]] = [["", "instructions", "CPU s less llc", "peak MB", "proved"]]
    for name, branchy in (("straight-line", False), ("many blocks", True)):
        per_step = write_kernel(asked, path, 100, branchy) / 100
        figures = []
        for size in asked.sizes:
            count = write_kernel(asked, path, round(size / per_step), branchy)
            usage = check(asked, [path], asked.mcpu.split(",")[0])
            document = json.loads(usage.output)
            own = usage.cpu - document["summary"]["llc_seconds"]
            verdicts = [result["verdict"] for result in document["results"]]
            proved = f"{verdicts.count('proved')} of {len(verdicts)}"
            rows.append([name, f"{count:,}", f"{own:.1f}", usage.peak >> 20, proved])
            figures.append((count, own, usage.peak))
        growth = (f"x{large / small:.1f}" for small, large in zip(*figures, strict=True))
        rows.append(["  growth", *growth, ""])
    yield from table(rows)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("paths", nargs="*", type=Path, help=".ll files, or folders of them")
    add("--mcpu", default="gfx900,gfx90a,gfx1030,gfx1100", help="targets, with commas between")
    add("--sample", type=int, metavar="N", help="only N of the files")
    add("--each", action="store_true", help="start the command anew for each file")
    add("--workers", action="store_true", help="also measure two workers against one")
    add("--scaling", action="store_true", help="measure a small kernel against a large one")
    add("--sizes", type=int, nargs=2, default=SIZES, metavar="N", help="for --scaling")
    add("--pass", dest="passes", action="append", default=[], metavar="NAME")
    add("--timeout", type=float, default=10.0)
    add("--llc")
    asked = parser.parse_args()
    if not asked.paths and not asked.scaling:
        parser.error("name some IR, or give --scaling")
    asked.llc = find_llc(asked.llc).path
    if asked.paths:
        say(cost(asked))
    if asked.scaling:
        with tempfile.TemporaryDirectory() as scratch:
            say(scaling(asked, Path(scratch, "chain.ll")))


if __name__ == "__main__":
    try:
        main()
    except InputError as error:
        sys.exit(f"speed: {error}")
