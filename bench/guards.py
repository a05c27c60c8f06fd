"""Audit the shipped guards on MIR that llc makes from a folder of .ll files.

    python bench/guards.py DIR [--allowed 24] [--forbidden 4] [--llc llc-22] [-j 2] [--keep DIR]

Each file is compiled for the processors that its first line names (`; mcpu: gfx900 gfx1030`) in
turn, and stopped where the rewrite would run. The guard rules on every site. Of those that it
allows in a file, and of those that it forbids, a seeded sample each goes to the prover. Exits 1 if
a guard allows a wrong site.
"""

from __future__ import annotations

import argparse
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from verifier.batch import proposals
from verifier.batch.cases import case_for, fresh_path, write_case
from verifier.cli.options import settings
from verifier.llvm.llc import Llc, find_llc
from verifier.results import Verdict
from verifier.rewrites import guard as guards
from verifier.rewrites.catalogue import Choice
from verifier.rewrites.site import apply

# Remat is tried in SSA form, and after coalescing, where the scheduler does it.
STAGES = {
    "remat": ("si-peephole-sdwa", "machine-scheduler"),
    "sdwa-move": ("si-peephole-sdwa",),
    "scc-select": ("si-peephole-sdwa",),
}


def groups(
    kind: str, options: argparse.Namespace, llc: Llc, scratch: Path, totals: Counter[bool]
) -> Iterator[list[proposals.Proposal]]:
    guard = guards.load(kind)
    for n, path in enumerate(sorted(options.folder.rglob("*.ll"))[:: options.every]):
        mcpus = re.findall(r"gfx\w+", path.read_text().partition("\n")[0]) or ["gfx900"]
        if kind == "sdwa-move":
            mcpus = [mcpu for mcpu in mcpus if not re.match("gfx1[1-9]", mcpu)]
        for k, stage in enumerate(STAGES[kind] if mcpus else ()):
            mcpu = mcpus[(n + k) % len(mcpus)]
            mir = scratch / f"{path.stem}-{mcpu}-{stage}.mir"
            command = [llc.path, "-O2", f"-mcpu={mcpu}", f"-stop-before={stage}", "-o", mir, path]
            subprocess.run(command, check=True, capture_output=True)
            given = settings(mcpu=mcpu, llvm=llc.version)
            subjects = proposals.subjects([str(mir)], Choice(kind), given, [])
            found = [site for subject in subjects for site in proposals.proposals(subject, guard)]
            chosen = []
            for allowed, most in ((True, options.allowed), (False, options.forbidden)):
                alike = [i for i, site in enumerate(found) if site.decision.allowed == allowed]
                totals[allowed] += len(alike)
                chosen += random.Random(n).sample(alike, min(len(alike), most // len(STAGES[kind])))
            sample = (found[i] for i in sorted(chosen))
            yield from (list(group) for _, group in groupby(sample, lambda site: site.subject))


def audit(kind: str, options: argparse.Namespace, llc: Llc, scratch: Path) -> int:
    counts: Counter[tuple[bool, Verdict]] = Counter()
    costs: Counter[str] = Counter()
    wrong = 0
    totals: Counter[bool] = Counter()
    sample = groups(kind, options, llc, scratch, totals)
    for judged in proposals.judge(sample, options.jobs, settings()):
        proposal, result = judged.proposal, judged.result
        counts[proposal.decision.allowed, result.verdict] += 1
        costs.update(proposal.decision.reasons if judged.forbidden_but_safe else ())
        wrong += judged.allowed_but_wrong
        undecided = result.verdict in (Verdict.UNKNOWN, Verdict.BOUNDED)
        if options.keep and (judged.allowed_but_wrong or undecided):
            before, target = proposal.survey.function, proposal.survey.target
            ruling = "allowed" if proposal.decision.allowed else "forbidden"
            words = (result.verdict, ruling, kind, proposal.site.form, result.function)
            case = case_for(result, target, proposal.subject.options)
            write_case(fresh_path(options.keep, *words), before, apply(before, proposal.site), case)
    print(f"{kind}: {counts.total()} sites checked")
    for ruling, allowed in (("allowed", True), ("forbidden", False)):
        print(
            f"  {totals[allowed]:6} {ruling:10}", *(f"{counts[allowed, v]:5} {v}" for v in Verdict)
        )
    print(f"  safe sites that each reason forbids: {dict(costs.most_common())}", flush=True)
    return wrong


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--kind", action="append", choices=list(STAGES))
    parser.add_argument("--allowed", type=int, default=24, help="at most, for a file and a rewrite")
    parser.add_argument("--forbidden", type=int, default=4, help="likewise")
    parser.add_argument("--every", type=int, default=1, help="take only every Nth file")
    parser.add_argument("--llc")
    parser.add_argument("-j", "--jobs", type=int, default=2)
    parser.add_argument("--keep", type=Path, help="save allowed wrong sites and undecided ones")
    options = parser.parse_args()
    llc = find_llc(options.llc)
    with tempfile.TemporaryDirectory() as scratch:
        wrong = [audit(kind, options, llc, Path(scratch)) for kind in options.kind or STAGES]
    sys.exit(1 if any(wrong) else 0)


if __name__ == "__main__":
    main()
