"""Holds the checks of waits and of the memory model against llc, both ways.

    python bench/waits.py corpus/kernels
    python bench/waits.py corpus/kernels --omissions 5
    python bench/waits.py llvm/test/CodeGen/AMDGPU --lit --llc llc-21

Alarms: every pass run from `si-memory-legalizer` on is checked, and each alarm is printed.

Omissions: one counter of one wait that llc left is deleted, or weakened by one. So is each wait,
write-back, invalidate and cache policy of the memory legalizer. An illegal mutant is caught.
Any other is put in a class that says why it is harmless, or counts as unexplained.
"""

from __future__ import annotations

import argparse
import hashlib
import pickle
import random
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from omissions import Mutant, harmless, mutants

from verifier.batch.compilations import LlcRun
from verifier.batch.discover import corpus
from verifier.batch.jobs import TextPair
from verifier.batch.plans import Origin, Settings
from verifier.errors import InputError
from verifier.legality import sync
from verifier.legality.memory_model import rules as memory_model
from verifier.legality.waits import kept
from verifier.legality.waits import rules as waits
from verifier.llvm.llc import find_llc
from verifier.llvm.loader import Loader
from verifier.mir.model import Function
from verifier.results import Violation
from verifier.target.subtarget import Target

TARGETS = "gfx803,gfx900,gfx90a,gfx942,gfx950,gfx1030,gfx1100,gfx1200"
RULES = waits.REASONS.keys() | kept.REASONS.keys() | memory_model.REASONS.keys()


def parse_arguments() -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("paths", nargs="+", type=Path, help="files, or folders of them")
    add("--mcpu", default=TARGETS, help="targets, with commas between")
    add("--mattr")
    add("--lit", action="store_true", help="the inputs are lit tests: follow their RUN lines")
    add("--llc")
    add("--omissions", type=int, default=0, metavar="N", help="mutants for each pass run")
    add("--seed", type=int, default=0)
    add("--keep", type=Path, metavar="DIR", help="keep llc's output here for the next run")
    words = sys.argv[1:]
    end = words.index("--") if "--" in words else len(words)
    return parser.parse_args(words[:end]), words[end + 1 :]


def runs(asked: argparse.Namespace, extra: list[str]) -> Iterator[LlcRun]:
    settings = Settings(mattr=asked.mattr, passes=sync.LATE_PASSES)
    if asked.lit:
        found = corpus(list(map(str, asked.paths)), settings, asked.llc, extra)
        late = set(sync.LATE_PASSES)
        llc_runs = (run for run in found if isinstance(run, LlcRun))
        yield from (run for run in llc_runs if not run.passes or late.intersection(run.passes))
        return
    llc = find_llc(asked.llc)
    for root in asked.paths:
        for path in sorted(root.rglob("*.ll")) if root.is_dir() else [root]:
            for mcpu in asked.mcpu.split(","):
                origin = Origin(str(path), str(path), f"-mcpu={mcpu}")
                yield LlcRun(origin, replace(settings, mcpu=mcpu), llc, str(path), (*extra,))


def pairs_of(run: LlcRun, keep: Path | None) -> list[TextPair]:
    key = repr((run.path, run.origin.run, run.arguments, run.llc, run.settings.mattr))
    saved = keep and keep / hashlib.sha256(key.encode()).hexdigest()[:24]
    if saved and saved.exists():
        return list(pickle.loads(saved.read_bytes()))
    with tempfile.TemporaryDirectory() as scratch:
        try:
            items = run.plan(Path(scratch)).items
        except InputError:
            items = []
        found = [item.pair for item in items if item.pair]
        inline = {id(v): v.inline() for pair in found for v in (pair.before, pair.after)}
    for name, version in inline.items():  # each copy of a module is then saved once
        facts = replace(version.facts, module=sys.intern(str(version.facts.module)))
        inline[name] = replace(version, facts=facts)
    pairs = [replace(p, before=inline[id(p.before)], after=inline[id(p.after)]) for p in found]
    if saved:
        saved.parent.mkdir(parents=True, exist_ok=True)
        saved.write_bytes(pickle.dumps(pairs))
    return pairs


def alarms(before: Function, after: Function, target: Target, name: str | None) -> list[Violation]:
    return [v for v in sync.introduced(before, after, target, name) if v.rule in RULES]


def outcome_of(mutant: Mutant, before: Function, target: Target, name: str) -> str:
    if alarms(before, mutant.function, target, name):
        return "caught"
    return harmless(mutant, target) or "unexplained"


def main() -> None:
    asked, extra = parse_arguments()
    chance = random.Random(asked.seed)
    counts: Counter[str] = Counter()
    outcomes: dict[str, Counter[str]] = {}
    seconds = 0.0
    for run in runs(asked, extra):
        loader = Loader()
        for pair in pairs_of(run, asked.keep):
            before, after = loader.pair(pair.before, pair.after)
            target, name = pair.target.load(), pair.options.pass_name or ""
            where = f"{run.origin.file} {after.name} {target.mcpu} {name}"
            started = time.process_time()
            found = alarms(before, after, target, name)
            review = sync.review(before, after, target, name)
            seconds += time.process_time() - started
            counts["pass runs"] += 1
            counts["functions"] += name == "si-insert-waitcnts"
            counts.update({f"alarm: {violation.rule}" for violation in found})
            counts.update(f"unchecked: {note}" for note in review.unchecked)
            if found:
                earlier = found[0].earlier.text if found[0].earlier else "the entry"
                print(f"{found[0].rule}: {where}\n    {earlier}\n    {found[0].place.text}")
            elif review.undecided:
                counts["undecided"] += 1
                print(f"undecided: {where}: {review.undecided}")
            elif asked.omissions:
                for mutant in mutants(before, after, target, name, chance, asked.omissions):
                    outcome = outcome_of(mutant, before, target, name)
                    outcomes.setdefault(name, Counter())[outcome] += 1
                    if outcome == "unexplained":
                        print(f"unexplained: {where}: {mutant}")
    report(counts, outcomes, seconds)


def report(counts: Counter[str], outcomes: dict[str, Counter[str]], seconds: float) -> None:
    print(f"\n{seconds:.1f} CPU seconds in the checks")
    for what, count in sorted(counts.items()):
        print(f"{count:7} {what}")
    for name, found in outcomes.items():
        print(f"\n{found.total()} mutants of {name}")
        for what, count in found.most_common():
            print(f"{count:7} {count / found.total():6.1%} {what}")


if __name__ == "__main__":
    main()
