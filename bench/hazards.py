"""Set the hazard tables against llc: false alarms on its output, and omissions made in it.

    python bench/hazards.py corpus/kernels                         # .ll files, on eleven targets
    python bench/hazards.py llvm/test/CodeGen/AMDGPU --llc llc-21  # .mir tests of the two passes
    python bench/hazards.py --generate 200                         # as `hunt` makes them

An omission deletes or weakens one thing that llc's hazard passes put in. It is caught if it breaks
a rule, and in doubt if it only meets a row on which the sources disagree. It is redundant if a row
of hazard_surplus.toml says why llc's padding was not needed.
"""

from __future__ import annotations

import argparse
import hashlib
import re
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from pathlib import Path
from random import Random

from verifier.errors import InputError
from verifier.hunt.builder import file_of
from verifier.hunt.recipes import RECIPES
from verifier.legality import hazards
from verifier.legality.hazards import table
from verifier.llvm.lit import read_runs
from verifier.llvm.llc import Llc, find_llc
from verifier.llvm.pipeline import option
from verifier.mir.model import Block, Function, Imm, Instruction
from verifier.mir.reader import parse_text
from verifier.results import Violation
from verifier.target.select import target_for
from verifier.target.subtarget import Target

TARGETS = "gfx803,gfx900,gfx908,gfx90a,gfx942,gfx950,gfx1010,gfx1030,gfx1100,gfx1150,gfx1200"
PASSES = ("post-RA-hazard-rec", "amdgpu-wait-sgpr-hazards")
SURPLUS = str(Path(__file__).with_name("hazard_surplus.toml"))
PADDING = ("S_NOP", "V_NOP", "S_WAITCNT_", "S_SETPRIO", "S_MOV_B32", "V_MOV_B32")
DEPCTR_FIELDS = (0x1, 0x2, 0x1C, 0xE00, 0xF000)
COMPLAINT = re.compile(r"error: .*|Bad machine code.*|- instruction: .*")
NO_WAIT = {"waitvdst": 15, "waitvsrc": 1}


@dataclass
class Padded:
    """One function before and after the passes that are named."""

    label: str
    before: Function
    after: Function
    target: Target
    passes: tuple[str, ...] = PASSES

    def due(self, found: list[Violation]) -> list[Violation]:
        owners = (hazards.deferred_to(v.rule, self.target) or PASSES[0] for v in found)
        return [v for v, owner in zip(found, owners, strict=True) if owner in self.passes]


@dataclass
class HazardFigures:
    functions: int = 0
    instructions: int = 0
    seconds: float = 0.0
    alarms: Counter[tuple[str, str]] = field(default_factory=Counter)
    omissions: Counter[tuple[str, str]] = field(default_factory=Counter)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("paths", nargs="*", type=Path, help=".ll and .mir files, or folders of them")
    add("--mcpu", default=TARGETS, help="targets for .ll files, with commas between")
    add("--mattr", default="")
    add("--generate", type=int, default=0, metavar="N", help="functions to make for each target")
    add("--omissions", type=int, default=40, metavar="N", help="at most N for each function")
    add("--show", type=int, default=3, metavar="N", help="examples of each alarm and miss")
    add("--cache", type=Path, metavar="DIR", help="keep llc's output here")
    add("--llc")
    return parser.parse_args()


def output_of(llc: Llc, path: Path, arguments: list[str], cache: Path | None) -> list[Function]:
    """Nothing if llc fails, as it does on a file that uses what the target lacks."""
    command = [llc.path, *arguments, str(path), "-o", "-"]
    digest = hashlib.sha256(repr(command).encode() + path.read_bytes()).hexdigest()[:16]
    kept = cache / f"{path.stem[:40]}-{digest}.mir" if cache else None
    if kept and kept.exists():
        text = kept.read_text()
    else:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        text = "" if done.returncode else done.stdout
        if done.returncode and path.suffix == ".mir":
            print(f"llc fails on {path}", *COMPLAINT.findall(done.stderr)[:4], sep="\n  ")
        if kept:
            kept.parent.mkdir(parents=True, exist_ok=True)
            kept.write_text(text)
    return parse_text(text, str(kept or path)) if text else []


def compilations(path: Path, asked: argparse.Namespace) -> Iterator[tuple]:
    """Each with its processor, its features, the passes, and llc's arguments for both versions."""
    if path.suffix == ".ll":
        for mcpu in asked.mcpu.split(","):
            wave64 = "+wavefrontsize64" if "wave64" in path.name else ""
            if "wave32" in path.name and (mcpu[3] != "1" or "64" in asked.mattr):
                continue
            common = ["-O2", f"-mcpu={mcpu}", f"-mattr={asked.mattr or wave64}"]
            stops = (f"-stop-before={PASSES[0]}", "-stop-after=branch-relaxation")
            yield mcpu, asked.mattr or wave64, PASSES, *([*common, stop] for stop in stops)
        return
    for run in read_runs(path.read_text(errors="replace")):
        mcpu, mattr = option(run.arguments, "mcpu"), option(run.arguments, "mattr")
        padded = any("padding" in argument for argument in run.arguments)
        if mcpu and run.passes and set(run.passes) <= set(PASSES) and not padded:
            lists = ("none", ",".join(run.passes))
            yield mcpu, mattr, run.passes, *([*run.arguments, f"-run-pass={x}"] for x in lists)


def generated_tests(llc: Llc, asked: argparse.Namespace, folder: Path) -> Iterator[Path]:
    (recipe,) = RECIPES[PASSES[0]]
    for mcpu in asked.mcpu.split(",") if asked.generate else ():
        target = target_for(None, mcpu, asked.mattr, llc.version)
        samples = [recipe.sample(f"f{n}", target, Random(n)) for n in range(asked.generate)]
        run = f"llc -mtriple=amdgcn -mcpu={mcpu} -mattr={asked.mattr} -run-pass={','.join(PASSES)}"
        (path := folder / f"{mcpu}.mir").write_text(f"# RUN: {run} %s\n{file_of(samples)}")
        yield path


def padded_functions(llc: Llc, asked: argparse.Namespace, scratch: Path) -> Iterator[Padded]:
    for root in [*asked.paths, *generated_tests(llc, asked, scratch)]:
        tests = sorted(root.rglob("*.mir"))
        for path in (tests or sorted(root.rglob("*.ll"))) if root.is_dir() else [root]:
            for mcpu, mattr, passes, *arguments in compilations(path, asked):
                try:
                    target_for(None, mcpu, mattr, llc.version)
                except InputError:
                    continue  # older than gfx8
                versions = [output_of(llc, path, words, asked.cache) for words in arguments]
                for before, after in zip(*versions, strict=False):
                    target = target_for(after, mcpu, mattr, llc.version)
                    yield Padded(f"{mcpu} {path.name} {after.name}", before, after, target, passes)


def inserted(padded: Padded) -> Iterator[tuple[Block, int]]:
    old = {block.number: block.instructions for block in padded.before.blocks}
    for block in padded.after.blocks:
        was, now = (
            [x.text for x in body] for body in (old.get(block.number, []), block.instructions)
        )
        for change, _, _, start, end in SequenceMatcher(None, was, now, False).get_opcodes():
            if change != "equal":
                yield from ((block, index) for index in range(start, end))


def weaker(instruction: Instruction, target: Target) -> Iterator[Instruction | None]:
    """None deletes it."""

    def changed(index: int, value: int) -> Instruction:
        operands = (*instruction.operands[:index], Imm(value), *instruction.operands[index + 1 :])
        return replace(instruction, operands=operands, text="")

    values = [operand.value if type(operand) is Imm else 0 for operand in instruction.operands]
    if instruction.opcode.startswith(PADDING):
        yield None
    if instruction.opcode == "S_NOP" and values[0]:
        yield changed(0, values[0] - 1)
    if instruction.opcode == "S_WAITCNT_DEPCTR":
        waits = [bits for bits in DEPCTR_FIELDS if values[0] & bits != bits]
        yield from (changed(0, values[0] | bits) for bits in waits if len(waits) > 1)
    opcode = target.opcode(instruction.opcode)
    for name, index in opcode.index.items() if opcode else ():
        if name in NO_WAIT and values[index] < NO_WAIT[name]:
            yield changed(index, values[index] + 1)


def omitted(function: Function, block: Block, index: int, new: Instruction | None) -> Function:
    body, lines = list(block.instructions), list(block.lines)
    body[index : index + 1] = [new] if new else []
    lines[index : index + 1] = lines[index : index + bool(new)]
    edited = replace(block, instructions=body, lines=lines)
    return replace(function, blocks=[edited if b is block else b for b in function.blocks])


def judge(padded: Padded, mutant: Function, surplus: list, known: dict) -> tuple[str, str]:
    """The outcome, and the rule behind it. `known` keeps what llc's own output gives."""
    searches = {
        "caught": lambda f: padded.due(hazards.violations(f, padded.target)),
        "in doubt": lambda f: hazards.doubts(f, padded.target),
        "redundant": lambda f: hazards.broken(f, padded.target, surplus),
    }
    for outcome, search in searches.items():
        if outcome not in known:
            known[outcome] = {(v.rule, v.place.line, v.cure) for v in search(padded.after)}
        for found in search(mutant):
            if (found.rule, found.place.line, found.cure) not in known[outcome]:
                return outcome, found.rule
    return "missed", padded.target.mcpu


def measure(padded: Padded, asked: argparse.Namespace, surplus: list, all_: HazardFigures) -> None:
    after, target = padded.after, padded.target
    start = time.process_time()
    found = {"alarm": hazards.violations(after, target), "doubt": hazards.doubts(after, target)}
    all_.seconds += time.process_time() - start
    all_.functions += 1
    all_.instructions += sum(len(block.instructions) for block in after.blocks)
    for kind, violations in found.items():
        for rule, v in {v.rule: v for v in padded.due(violations)}.items():
            all_.alarms[kind, rule] += 1
            if all_.alarms[kind, rule] <= asked.show:
                print(f"{kind} {rule}: {padded.label}, {v.place.file}:{v.place.line}: {v.cure}")
    edits = [(b, n, new) for b, n in inserted(padded) for new in weaker(b.instructions[n], target)]
    known: dict = {}
    for block, index, new in Random(0).sample(edits, min(len(edits), asked.omissions)):
        outcome = judge(padded, omitted(after, block, index, new), surplus, known)
        all_.omissions[outcome] += 1
        if outcome[0] == "missed" and all_.omissions[outcome] <= asked.show:
            how = "weakened" if new else "deleted"
            print(f"missed: {padded.label}, {after.file}:{block.lines[index]} {how}")


def report(figures: HazardFigures) -> None:
    each = 1e6 * figures.seconds / max(figures.instructions, 1)
    print(f"{figures.functions} functions, {figures.instructions} instructions, {each:.0f} us each")
    for (kind, rule), count in sorted(figures.alarms.items()):
        print(f"{count:8}  functions with {kind}: {rule}")
    total = figures.omissions.total()
    print(f"{total:8}  omissions")
    for outcome in ("caught", "in doubt", "redundant", "missed"):
        rules = Counter({r: n for (o, r), n in figures.omissions.items() if o == outcome})
        print(f"{rules.total():8}  {outcome} ({rules.total() / max(total, 1):.1%})")
        for rule, count in rules.most_common():
            print(f"{count:16}  {rule}")


def main() -> None:
    asked = parse_arguments()
    rows = table.load([SURPLUS]).hazards
    surplus = [row for row in rows if row.file == SURPLUS]
    figures = HazardFigures()
    with tempfile.TemporaryDirectory() as scratch:
        for padded in padded_functions(find_llc(asked.llc), asked, Path(scratch)):
            measure(padded, asked, surplus, figures)
    report(figures)


if __name__ == "__main__":
    main()
