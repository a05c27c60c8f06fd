"""Is llc's assembly read whole, as the MIR that it came from, and without false alarms?

    python bench/assembly.py corpus/kernels
    python bench/assembly.py corpus/kernels --mcpu gfx942 --lld ld.lld --keep /tmp/compiled

Each input is compiled to assembly, to an object file and, with --lld, to a linked code object.
Every function of each is compared with llc's last MIR stage, instruction by instruction, and is
then linted. Differences that no encoding can show are counted apart, by kind.
"""

from __future__ import annotations

import argparse
import re
import subprocess
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from verifier import InputError, lint, parse_text, read_assembly, target_for
from verifier.asm.facts import facts_of
from verifier.flow import cfg
from verifier.mir.model import BlockRef, Function, Imm, Instruction, Reg, RegMask, Symbol
from verifier.mir.printer import format_instruction
from verifier.target import registers
from verifier.target.subtarget import Target

TARGETS = "gfx900,gfx90a,gfx942,gfx950,gfx1030,gfx1100,gfx1200"
LAST_PASS = "amdgpu-preload-kern-arg-prolog"
_SILENT = re.compile(r"BUNDLE|WAVE_BARRIER|SCHED_\w+|IGLP_OPT|SI_MASKED_UNREACHABLE|\w+_TO_EPILOG")
_FOR_THE_ALLOCATOR = re.compile(
    r"_(?:ec|exact|mac|gfx11|sideeffects|mode|const|pseudo|twoaddr|threeaddr|TIED|soft)(?=_|$)"
)
_HALVES = re.compile(r"_(?:t16|fake16)|(?<=_D16)_HI")


class Tally:
    def __init__(self) -> None:
        self.counts: dict[str, Counter[str]] = defaultdict(Counter)
        self.examples: dict[str, str] = {}

    def add(self, form: str, what: str, example: str = "", count: int = 1) -> None:
        self.counts[what][form] += count
        self.examples.setdefault(what, example)


def compiled(path: Path, mcpu: str, folder: Path, asked: argparse.Namespace) -> Path | None:
    """The common stem of the outputs, or None if llc cannot compile it for this target."""
    stem = folder / f"{path.stem}-{mcpu}"
    llc = [asked.llc, "-mtriple=amdgcn-amd-amdhsa", f"-mcpu={mcpu}", str(path), *asked.flags]
    if "wave64" in path.stem:
        llc.append("-mattr=+wavefrontsize64")
    commands = {
        "s": llc,
        "o": [*llc, "-filetype=obj"],
        "mir": [*llc, f"-stop-after={LAST_PASS}"],
        **({"hsaco": [asked.lld, "-shared", f"{stem}.o"]} if asked.lld else {}),
    }
    for suffix, command in commands.items():
        made = Path(f"{stem}.{suffix}")
        if not made.exists():
            failed = subprocess.run([*command, "-o", str(made)], capture_output=True).returncode
            if failed and suffix != "hsaco":
                return None
    return stem


def running(function: Function, target: Target) -> list[tuple[Instruction, int]]:
    """The instructions that can run and are encoded, each with its block."""
    reached = cfg.structure(function).idom
    return [
        (x, block.number)
        for block in function.blocks
        for x in block.instructions
        if block.number in reached and not _SILENT.fullmatch(x.opcode)
        if not ((opcode := target.opcode(x.opcode)) and "Meta" in opcode.flags)
    ]


def without_alignment(
    code: list[tuple[Instruction, int]], mir: list[Instruction]
) -> list[tuple[Instruction, int]]:
    """Less the no-ops with which the assembler aligns a block."""
    kept: list[tuple[Instruction, int]] = []
    for item in code:
        if item[0].text != "s_nop 0" or [x.opcode for x in mir[len(kept) : len(kept) + 1]] == [
            "S_NOP"
        ]:
            kept.append(item)
    return kept


def starts(function: Function, code: list[tuple[Instruction, int]]) -> dict[int, int]:
    """The index of the first instruction that runs from each block on."""
    first = {block: n for n, (_, block) in reversed(list(enumerate(code)))}
    found, following = {}, len(code)
    for block in reversed(function.blocks):
        found[block.number] = following = first.get(block.number, following)
    return found


def explicit(instruction: Instruction, places: dict[int, int]) -> Iterator[object]:
    for operand in instruction.operands:
        if isinstance(operand, Reg):
            yield from () if operand.implicit else [(operand.name, operand.is_def)]
        elif isinstance(operand, BlockRef):
            yield "to", places[operand.number]
        elif not isinstance(operand, RegMask):
            yield operand


def same_bits(old: object, new: object) -> bool:
    """MIR holds a constant of 1, 16 or 32 bits either sign-extended or not."""
    if isinstance(old, Symbol) and isinstance(new, Symbol) and old.text[1:].isdigit():
        return new.text.startswith("@__unnamed") and replace(new, text=old.text) == old
    if isinstance(old, Imm) and isinstance(new, Imm):
        low, high = sorted((old.value, new.value))
        return low == high or (low < 0 and high - low in (2, 1 << 16, 1 << 32))
    return old == new


def whole_registers(instruction: Instruction) -> set[tuple[str, ...]]:
    return {registers.units(x.name) for x in instruction.registers() if not x.implicit}


def likeness(old: Instruction, new: Instruction, ours: list[object], theirs: list[object]) -> str:
    if old.opcode in ("SI_CALL", "SI_TCRETURN") and old.opcode == new.opcode:
        kept = 2 if old.opcode == "SI_CALL" else 1
        ours, theirs = ours[:kept], theirs[:kept]
    equal = len(ours) == len(theirs) and all(map(same_bits, ours, theirs))
    if equal and old.opcode == new.opcode:
        named = {(x.name, x.is_def) for x in old.registers()}
        tabled = all((x.name, x.is_def) in named for x in new.registers())
        return "agree" if tabled else "agree, but for an implicit operand that MIR leaves out"
    if equal and _FOR_THE_ALLOCATOR.sub("", old.opcode) == _FOR_THE_ALLOCATOR.sub("", new.opcode):
        return "agree, as another pseudo of the same encoding"
    if _HALVES.search(old.opcode):
        same_opcode = _HALVES.sub("", old.opcode) == _HALVES.sub("", new.opcode)
        if same_opcode and whole_registers(old) == whole_registers(new):
            return "agree in opcode and 32-bit registers, but name 16-bit halves differently"
    return f"DIFFER: {old.opcode}"


def brief(instruction: Instruction) -> str:
    text = format_instruction(instruction).partition(" :: ")[0].partition(", implicit")[0]
    return re.sub(r"killed |renamable |undef |early-clobber |(?:_[vsa]gpr\d+){2,}", "", text)


def compare(mir: Function, read: Function, target: Target, form: str, tally: Tally) -> None:
    old, new = running(mir, target), running(read, target)
    where = f"{read.file} {read.name}"
    if any(x.opcode == "INLINEASM" for x, _ in old):
        tally.add(form, "functions not compared: inline assembly", where)
        return
    new = without_alignment(new, [x for x, _ in old])
    if len(old) != len(new):
        tally.add(form, "FUNCTIONS OF ANOTHER LENGTH", f"{where}: {len(old)} and {len(new)}")
        return
    places = starts(mir, old), starts(read, new)
    for (a, _), (b, _) in zip(old, new, strict=True):
        kind = likeness(a, b, list(explicit(a, places[0])), list(explicit(b, places[1])))
        example = "" if kind == "agree" else f"{where}: {brief(a)} | {brief(b)}"
        tally.add(form, f"instructions {kind}", example)


def measure(stem: Path, tally: Tally) -> None:
    # Masks are not compared, and one that is written out takes a megabyte.
    printed = re.sub(r"CustomRegMask\(.*?\)", "csr_amdgpu", Path(f"{stem}.mir").read_text())
    stages = parse_text(printed, f"{stem}.mir")
    for path in filter(Path.exists, (Path(f"{stem}.{x}") for x in ("s", "o", "hsaco"))):
        form = path.suffix
        try:
            functions = read_assembly(str(path), None, "+wavefrontsize64" * ("wave64" in stem.name))
        except InputError as error:
            tally.add(form, "FILES NOT READ", str(error))
            continue
        tally.add(form, "files")
        if len(stages) != len(functions):
            tally.add(form, "FILES WITH OTHER FUNCTIONS", str(path))
            continue
        for stage, function in zip(stages, functions, strict=True):
            target = target_for(function, None, None, None)
            tally.add(form, "functions")
            if cause := facts_of(function).undecided:
                tally.add(form, "FUNCTIONS UNDECIDED", f"{path} {function.name}: {cause}")
                continue
            compare(stage, function, target, form, tally)
            for item in {x.rule: x for x in lint(function, target)}.values():
                example = f"{path}:{item.place.line} {item.place.text}"
                tally.add(form, f"FUNCTIONS WITH AN ALARM: {item.rule}", example)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("paths", nargs="+", type=Path, help=".ll files, or folders of them")
    parser.add_argument("--mcpu", default=TARGETS, help="targets, with commas between")
    parser.add_argument("--every", type=int, default=1, help="take only every Nth file")
    parser.add_argument("--llc", default="llc-22")
    parser.add_argument("--flag", dest="flags", action="append", default=[], help="one for llc")
    parser.add_argument("--lld", help="also link each object file, with this linker")
    parser.add_argument(
        "--keep", type=Path, help="a folder in which to keep and reuse llc's output"
    )
    asked, tally = parser.parse_args(), Tally()
    files = [x for path in asked.paths for x in (sorted(path.rglob("*.ll")) or [path])]
    with tempfile.TemporaryDirectory() as scratch:
        folder = asked.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for path in files[:: asked.every]:
            for mcpu in asked.mcpu.split(","):
                if "wave32" in path.stem and mcpu.startswith("gfx9"):
                    continue
                if stem := compiled(path, mcpu, folder, asked):
                    measure(stem, tally)
    for what, counts in sorted(tally.counts.items(), key=lambda item: item[0].lower()):
        print(f"{what}: {', '.join(f'{count:,} {form}' for form, count in counts.items())}")
        if tally.examples[what]:
            print(f"    {tally.examples[what]}")


if __name__ == "__main__":
    main()
