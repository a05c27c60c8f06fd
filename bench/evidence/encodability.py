"""The rules on single instructions, against llc's verifier, llvm-mc and the disassembler."""

from __future__ import annotations

import re
import subprocess
import tomllib
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random
from typing import NamedTuple

from bench.evidence.operand_draws import Draw, opcodes_of, plain, variations
from verifier.asm.decode import decode
from verifier.asm.pseudo import instruction_of
from verifier.asm.tools import Tools
from verifier.legality import operands
from verifier.mir.model import Imm
from verifier.mir.reader import parse_text
from verifier.target.subtarget import Target
from verifier.target.tables import Opcode

LISTED = Path(__file__).parents[1] / "encodability_differences.toml"

_REPORT = re.compile(r"Bad machine code: (.*) \*\*\*\n.*\n- basic block: %bb\.(\d+)")
_BLOCK = re.compile(r"^; %bb\.(\d+):.*\n((?:\t[a-z].*\n|[ \t]+;.*\n)*)", re.M)
_COMPLAINT = re.compile(r"<stdin>:(\d+):\d+: error: (.*)")
_ENCODING = re.compile(r"encoding: \[(.*)\]")


class Disagreement(NamedTuple):
    mcpu: str
    draw: Draw
    rules: tuple[str, ...]  # that it breaks; none if only LLVM refuses it
    refusal: str  # LLVM's; empty if only a rule does

    def __str__(self) -> str:
        judged = self.refusal or f"only {' '.join(self.rules)}"
        return f"{self.mcpu} {self.draw.opcode.name} {self.draw.what or 'plain'}: {judged}"

    def reason(self, listed: Sequence[dict[str, str]]) -> str | None:
        return next((x["reason"] for x in listed if re.search(x["pattern"], str(self))), None)


def listed_differences() -> list[dict[str, str]]:
    return list(tomllib.loads(LISTED.read_text())["difference"])


def compare(
    target: Target, opcodes: Sequence[Opcode], llc: str, tools: Tools, seed: int
) -> tuple[list[Disagreement], Counter[str]]:
    """An opcode whose plain instruction LLVM refuses is taken to be absent from the target."""
    bases = [x for x in (plain(opcode, target) for opcode in opcodes) if x]
    refused = refusals(bases, target, llc, tools)
    bases = [x for n, x in enumerate(bases) if n not in refused]
    varied = (y for x in bases for y in variations(x, target, Random(f"{seed} {x.opcode.name}")))
    draws = [*bases, *varied]
    theirs, ours = refusals(draws, target, llc, tools), broken_rules(draws, target)
    tally = Counter(opcodes=len(bases), absent=len(opcodes) - len(bases), draws=len(draws))
    tally["refused by both"] = len(theirs.keys() & ours)
    return [
        Disagreement(target.mcpu, draws[n], ours.get(n, ()), theirs.get(n, ""))
        for n in sorted(theirs.keys() ^ ours)
    ], tally


def sample(target: Target, count: int | None, seed: int) -> list[Opcode]:
    opcodes = opcodes_of(target)
    return Random(seed).sample(opcodes, count) if count and count < len(opcodes) else opcodes


def broken_rules(draws: Sequence[Draw], target: Target) -> dict[int, tuple[str, ...]]:
    function = parse_text(_mir(dict(enumerate(draws))))[0]
    found: dict[int, tuple[str, ...]] = {}
    for rule, n in operands.findings(function, target, ("allocated", "two_address")):
        found[n] = (*found.get(n, ()), rule)
    return found


def refusals(draws: Sequence[Draw], target: Target, llc: str, tools: Tools) -> dict[int, str]:
    """Why LLVM does not encode a draw as it stands, by the draw's number."""
    refused: dict[int, str] = {}
    lines = _printed(dict(enumerate(draws)), target, llc, refused)
    encodings = _assembled(lines, target, tools, refused)
    decoded = decode({encodings[n] for n in encodings if draws[n].field}, target, tools)
    for n, data in encodings.items():
        if (field := draws[n].field) and data in decoded:
            read = instruction_of(decoded[data], target)
            opcode = target.opcode(read.opcode)
            value = read.operands[opcode.index[field[0]]] if _has(opcode, field[0]) else None
            if isinstance(value, Imm) and not _survives(draws[n].opcode, *field, value.value):
                refused[n] = "silently changed"
    return refused


def _has(opcode: Opcode | None, name: str) -> bool:
    return opcode is not None and name in opcode.index


def _survives(opcode: Opcode, name: str, given: int, read: int) -> bool:
    """MIR may hold a field sign-extended, unless it is an offset that could be signed."""
    if given == read or (name == "offset" and "DS" not in opcode.flags):
        return given == read
    wrap = abs(read - given)
    return wrap.bit_count() == 1 and -wrap // 2 <= min(given, read) < 0


def _mir(draws: dict[int, Draw]) -> str:
    """One block for each, by which llc's messages and output name it."""
    body = "".join(f"  bb.{n}:\n    {draw.text}\n" for n, draw in enumerate(draws.values()))
    return f"---\nname: f\nbody: |\n{body}  bb.{len(draws)}:\n    S_ENDPGM 0\n...\n"


def _printed(
    draws: dict[int, Draw], target: Target, llc: str, refused: dict[int, str]
) -> dict[int, str]:
    """The assembly for each draw that the verifier passes. A crash is narrowed down by halves."""
    command = [llc, "-x", "mir", "-mtriple=amdgcn", f"-mcpu={target.mcpu}", "-o", "-"]
    command += [f"-mattr={target.mattr}", "-start-after=livedebugvalues", "--disable-symbolication"]
    if not draws:
        return {}
    done = subprocess.run(command, input=_mir(draws), text=True, capture_output=True)
    numbers = list(draws)
    reports = {numbers[int(n)]: cause for cause, n in _REPORT.findall(done.stderr)}
    if reports:
        refused |= {n: f"llc: {cause}" for n, cause in reports.items()}
        return _printed({n: x for n, x in draws.items() if n not in reports}, target, llc, refused)
    if done.returncode == 0:
        blocks = _BLOCK.findall(done.stdout)
        return {numbers[int(n)]: x.partition("\n")[0] for n, x in blocks if int(n) < len(numbers)}
    if len(draws) == 1:
        refused[numbers[0]] = f"llc fails: {done.stderr.partition(chr(10))[0]}"
        return {}
    return {
        n: line
        for part in _halves(numbers)
        for n, line in _printed({n: draws[n] for n in part}, target, llc, refused).items()
    }


def _halves(numbers: list[int]) -> Iterator[list[int]]:
    yield from (numbers[: len(numbers) // 2], numbers[len(numbers) // 2 :])


def _assembled(
    lines: dict[int, str], target: Target, tools: Tools, refused: dict[int, str]
) -> dict[int, bytes]:
    options = ["-triple=amdgcn", f"-mcpu={target.mcpu}", f"-mattr={target.mattr}", "-show-encoding"]
    lines = {n: line for n, line in lines.items() if line.strip()[:1].isalpha()}
    numbers = list(lines)
    output = tools.attempt("llvm-mc", options, "".join(f"{line}\n" for line in lines.values()))
    for line, cause in _COMPLAINT.findall(output.complaints):
        refused[numbers[int(line) - 1]] = f"llvm-mc: {cause}"
    accepted = [n for n in numbers if n not in refused]
    listed = zip(accepted, _ENCODING.findall(output.printed), strict=True)
    return {n: bytes(int(x, 16) for x in data.split(",")) for n, data in listed if "A" not in data}
