"""Audit the shipped guards on MIR that llc makes from a folder of .ll files.

    python bench/guards.py DIR [--sites 20] [--llc llc-22] [-j 2] [--keep DIR]

Each file is compiled for the processors that its first line names (`; mcpu: gfx900 gfx1030`) in
turn, and stopped where the rewrite would run. Of each function's sites a seeded sample is checked,
chosen before the guard or the prover has seen them. Exits 1 if a guard allows a wrong site.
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
    kind: str, options: argparse.Namespace, llc: Llc, scratch: Path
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
            subprocess.run(command, check=True)
            given = settings(mcpu=mcpu, llvm=llc.version)
            for subject in proposals.subjects([str(mir)], Choice(kind), given, []):
                found = proposals.proposals(subject, guard)
                size = min(len(found), options.sites // len(STAGES[kind]))
                yield [found[i] for i in sorted(random.Random(n).sample(range(len(found)), size))]


def audit(kind: str, options: argparse.Namespace, llc: Llc, scratch: Path) -> int:
    counts: Counter[tuple[bool, Verdict]] = Counter()
    costs: Counter[str] = Counter()
    wrong = 0
    for judged in proposals.judge(groups(kind, options, llc, scratch), options.jobs, settings()):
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
    print(f"{kind}: {counts.total()} sites")
    for ruling, allowed in (("allowed", True), ("forbidden", False)):
        print(f"  {ruling:10}" + "".join(f" {counts[allowed, v]:5} {v}" for v in Verdict))
    print(f"  safe sites that each reason forbids: {dict(costs.most_common())}", flush=True)
    return wrong


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--kind", action="append", choices=list(STAGES))
    parser.add_argument("--sites", type=int, default=20, help="at most, for a file and a rewrite")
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
