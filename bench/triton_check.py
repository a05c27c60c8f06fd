"""`waveproof check -- python kernels.py`, with the LLVM inside Triton. It needs no GPU.

    python bench/triton_check.py --python VENV/bin/python
    python bench/triton_check.py --mcpu gfx942 --kernel softmax -- --merge

Options after -- go to `check`. By default each machine pass is proved by itself, with no cache.
A merged step counts once for each of its passes.
"""

from __future__ import annotations

import argparse
import json
import os
import resource
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from verifier.report.terminal import table
from verifier.results import Verdict

SCRIPT = Path(__file__).parents[1] / "corpus" / "triton" / "kernels.py"
TARGETS = "gfx90a,gfx942,gfx950,gfx1100,gfx1200,gfx1250"
DEFAULTS = ("--from=machine", "--no-merge", "--no-cache")


def timed(command: list[str]) -> tuple[subprocess.CompletedProcess[str], float]:
    """With its CPU seconds."""
    environment = {**os.environ, "TRITON_ALWAYS_COMPILE": "1", "PYTHONWARNINGS": "ignore"}
    start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, env=environment)
    return done, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - start


def measure(command: list[str], options: list[str]) -> tuple[list[dict[str, Any]], float]:
    """The results, and the CPU time of `check` over that of the command alone."""
    plain, alone = timed(command)
    if plain.returncode:
        sys.exit(f"triton_check: the kernels do not compile with {command[0]}; see --python")
    check = [sys.executable, "-m", "verifier", "check", "--json", *DEFAULTS, *options]
    done, checking = timed([*check, "--", *command])
    document = json.loads(done.stdout or "{}")
    if not document.get("results") or document["failures"]:
        sys.exit(f"triton_check: check failed with status {done.returncode}")
    return document["results"], checking / alone


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--python", default=sys.executable, help="one that has Triton")
    parser.add_argument("--mcpu", default=TARGETS, help="targets, with commas between")
    parser.add_argument("--kernel", action="append", default=[], help="default: all")
    parser.add_argument("options", nargs="*")
    asked = parser.parse_args()
    rows: list[list[object]] = [["target", *Verdict, "share", "times the compilation"]]
    for mcpu in asked.mcpu.split(","):
        command = [asked.python, str(SCRIPT), "--mcpu", mcpu, *asked.kernel]
        results, ratio = measure(command, asked.options)
        counts = Counter[str]()
        for x in results:
            if x["changed"] or x["verdict"] != Verdict.PROVED:
                counts[x["verdict"]] += len(x["passes"])
            if x["verdict"] != Verdict.PROVED:
                print(x["verdict"], mcpu, x["function"], f"{x['pass']}:", x["reason"], flush=True)
        share = f"{counts[Verdict.PROVED] / counts.total():.1%}"
        rows.append([mcpu, *(counts[x] or "." for x in Verdict), share, f"{ratio:.1f}"])
    print("", *table(rows), sep="\n")


if __name__ == "__main__":
    main()
