"""Set the rules on single instructions against llc's verifier, llvm-mc and the disassembler.

    python bench/encodability.py                        # every opcode of each target
    python bench/encodability.py --mcpu gfx1200 --opcodes 200

Exits 1 on a disagreement that encodability_differences.toml does not list with its reason.
"""

from __future__ import annotations

import argparse
import re
import sys
from collections import Counter

from bench.evidence import encodability
from verifier.asm.tools import Tools
from verifier.llvm.llc import find_llc
from verifier.target.select import target_for

TARGETS = (
    "gfx803,gfx900,gfx908,gfx90a,gfx942,gfx950,gfx1010,gfx1030,gfx1100,gfx1150,gfx1200,gfx1250"
)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--mcpu", default=TARGETS)
    parser.add_argument("--opcodes", type=int, help="how many of each target, drawn by the seed")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--llc", default="llc-22")
    options = parser.parse_args()
    llc, listed = find_llc(options.llc), encodability.listed_differences()
    tools = Tools.find(llc.version, "the drawn instructions")
    tally: Counter[str] = Counter()
    unlisted: dict[str, list[encodability.Disagreement]] = {}
    for mcpu in options.mcpu.split(","):
        target = target_for(None, mcpu, None, llc.version)
        opcodes = encodability.sample(target, options.opcodes, options.seed)
        found, counts = encodability.compare(target, opcodes, llc.path, tools, options.seed)
        tally += counts
        for each in found:
            reason = each.reason(listed)
            tally[f"listed: {reason}" if reason else "not listed"] += 1
            if reason is None:
                kind = re.sub(r"=\S+", "", each.draw.what) if each.draw.field else ""
                unlisted.setdefault(f"{kind} {each.refusal} {each.rules}", []).append(each)
    for alike in unlisted.values():
        print(f"{len(alike):8}  such as {alike[0]}\n{'':14}and {alike[-1]}")
    for name, count in tally.items():
        print(f"{count:8}  {name}")
    return bool(unlisted)


if __name__ == "__main__":
    sys.exit(main())
