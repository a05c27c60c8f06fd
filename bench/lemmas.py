"""Each lemma that has a bound, on drawn operands.

    python bench/lemmas.py
    python bench/lemmas.py --samples 1048576 --seed 3

For each lemma it prints how many operands were drawn, and the worst distance from the correctly
rounded result. Exits with 1 if a lemma does not hold.
"""

import argparse
import sys
from collections import defaultdict

from bench.evidence.lemmas import Finding, check, subjects
from verifier.terms.functions import Lemma
from verifier.terms.node import TermContext


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--samples", type=int, default=1 << 17, help="for each sequence")
    parser.add_argument("--seed", type=int, default=0)
    asked = parser.parse_args()
    found: dict[Lemma, list[Finding]] = defaultdict(list)
    for subject in subjects():
        count = asked.samples if subject.constant is None else asked.samples // 8
        with TermContext(64).active():
            for finding in check(subject, max(count // 64, 1) * 64, asked.seed):
                found[finding.lemma].append(finding)
                if not finding.holds:
                    operands = ", ".join(map(hex, finding.witness))
                    print(f"{finding.lemma}: off by {finding.worst} in {subject} at {operands}")
    for lemma, each in found.items():
        samples, worst = sum(x.samples for x in each), max(x.worst for x in each)
        print(f"{lemma}: {len(each)} sequences, {samples} samples, off by {worst} at most")
    return int(not all(x.holds for each in found.values() for x in each))


if __name__ == "__main__":
    sys.exit(main())
