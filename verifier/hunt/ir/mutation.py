"""Mutants of the functions in a user's IR files and lit tests, which already reach the folds."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

from verifier.errors import InputError
from verifier.hunt.builder import GeneratedFunction
from verifier.hunt.ir import kinds
from verifier.hunt.ir.idioms import FAMILIES
from verifier.hunt.ir.operations import FLOAT_TESTS, INTEGER_TESTS
from verifier.ir.model import FloatType, IntType, IrInstruction, IrType, LocalRef, Number
from verifier.ir.module import IrFunction, read_module
from verifier.ir.types import type_text
from verifier.llvm.lit import read_runs
from verifier.llvm.pipeline import option
from verifier.llvm.stages import read_text
from verifier.reduce.ir_draft import IrDraft, Position, substituted

_LONGEST = 60  # instructions
_SIBLINGS = (
    *(FAMILIES[name] for name in ("logic", "addsub", "shift", "ext", "divide", "fbinary")),
    *(FAMILIES[name] for name in ("minmax", "tofloat", "funnel", "zeros")),
    *(("minnum", "maxnum"), ("minimum", "maximum"), ("fptoui", "fptosi"), ("floor", "ceil")),
)
_COMPUTING = {*(name for family in _SIBLINGS for name in family), "mul", "fdiv", "select", "icmp"}
_COMPUTING |= {"fcmp", "fneg", "trunc", "fptrunc", "fpext", "phi", "insertelement"}
_NUMBER = re.compile(r"(?<=[ ,])(?:0x[A-Z]?[0-9A-Fa-f]+|-?\d[\d.]*(?:e[-+]?\d+)?)(?=[,)]|$)")


@dataclass(frozen=True, slots=True)
class Seed:
    """A file to mutate, with the processor and features of each RUN line that names one."""

    path: str
    functions: tuple[str, ...]
    processors: tuple[tuple[str, str], ...]

    def mutants(self, randoms: dict[str, Random]) -> list[GeneratedFunction]:
        """One for each name, by its own source of chance."""
        functions = read_module(read_text(self.path)).functions
        return [
            _mutant(functions[random.choice(self.functions)], f"{name}.mutant", random)
            for name, random in randoms.items()
        ]


def read_seeds(paths: Sequence[str]) -> list[Seed]:
    """Folders are searched for `.ll` files, of which those that cannot be read are passed over."""
    seeds = []
    for root in map(Path, paths):
        for path in sorted(root.rglob("*.ll")) if root.is_dir() else ():
            with suppress(InputError):
                seeds.append(_seed(str(path)))
        if not root.is_dir():
            seeds.append(_seed(str(root)))
    if not any(seed.functions for seed in seeds):
        cause = f"nothing to mutate: no function of at most {_LONGEST} instructions computes"
        raise InputError(f"{cause} anything in {', '.join(paths)}")
    return [seed for seed in seeds if seed.functions]


def _seed(path: str) -> Seed:
    text = read_text(path)
    try:
        functions = read_module(text).functions
        usable = tuple(name for name, function in functions.items() if _is_usable(function))
    except InputError as error:
        raise InputError(error.cause, path, error.line) from None
    runs = (run.arguments for run in read_runs(text) if not run.skip)
    targets = ((option(words, "mcpu"), option(words, "mattr") or "") for words in runs)
    return Seed(path, usable, tuple(dict.fromkeys((x, y) for x, y in targets if x)))


def _is_usable(function: IrFunction) -> bool:
    if function.body.count(" = ") > 4 * _LONGEST:  # not worth reading
        return False
    instructions = list(function.code.instructions())
    is_read = not any(x.unread for x in instructions)
    return is_read and len(instructions) <= _LONGEST and any(map(_computes, instructions))


def _computes(instruction: IrInstruction) -> bool:
    """Intrinsics of the target have operands that must stay as they are."""
    is_generic = "@llvm." in instruction.text and "@llvm.amdgcn." not in instruction.text
    is_plain = isinstance(kinds.scalar(instruction.type), IntType | FloatType)
    return is_plain and (instruction.opcode in _COMPUTING or is_generic)


def _mutant(function: IrFunction, name: str, random: Random) -> GeneratedFunction:
    draft, declared = replace(IrDraft.of(function), name=f"@{name}"), list[str]()
    draft = replace(draft, prefix=re.sub(r"\b(?:internal|private) ", "", draft.prefix))
    wanted = random.choice((1, 1, 2, 3))
    for _ in range(20):
        at, instruction = random.choice([x for x in draft.instructions() if _computes(x[1])])
        site = _Site(draft, at, instruction, random, declared)
        if changed := random.choice(_MUTATIONS)(site):
            draft, wanted = changed, wanted - 1
        if not wanted:
            break
    return GeneratedFunction(name, draft.definition, declarations=(*draft.context, *declared))


@dataclass(frozen=True, slots=True)
class _Site:
    draft: IrDraft
    at: Position
    instruction: IrInstruction
    random: Random
    declared: list[str]

    def _with(self, text: str, *before: str) -> IrDraft | None:
        return self.draft.put(self.at, *before, text) if text != self.instruction.text else None

    def _local(self) -> LocalRef | None:
        found = [x for x in self.instruction.operands if isinstance(x, LocalRef)]
        return self.random.choice(found) if found and self.instruction.opcode != "phi" else None

    def _reading(self, old: LocalRef, new: str, *before: str) -> IrDraft | None:
        return self._with(substituted(self.instruction.text, {old.name: new}), *before)

    def constant(self) -> IrDraft | None:
        """Another constant, or one in place of a value."""
        text, operands = self.instruction.text, self.instruction.operands
        numbers = [x for x in operands if isinstance(x, Number) and kinds.width(x.type) > 1]
        written = list(_NUMBER.finditer(text))
        if numbers and len(numbers) == len(written) and "@llvm.is." not in text:
            number, found = self.random.choice(list(zip(numbers, written, strict=True)))
            near = number.bits + self.random.choice((1, -1, number.bits, ~number.bits // 2))
            is_near = isinstance(number.type, IntType) and self.random.random() < 0.6
            new = kinds.literal(number.type, near) if is_near else self._any(number.type)
            return self._with(text[: found.start()] + new + text[found.end() :]) if new else None
        old = self._local()
        new = self._any(old.type) if old else ""
        return self._reading(old, new) if old and new else None

    def _any(self, kind: IrType) -> str:
        element = kinds.scalar(kind)
        is_known = isinstance(element, IntType) or element in kinds.several("f16 bf16 f32 f64")
        return kinds.any_constant(self.random, kind) if is_known else ""

    def sibling(self) -> IrDraft | None:
        instruction, text = self.instruction, self.instruction.text
        if instruction.predicate:
            tests = INTEGER_TESTS if instruction.opcode == "icmp" else FLOAT_TESTS
            return self._with(
                text.replace(f" {instruction.predicate} ", f" {self.random.choice(tests)} ", 1)
            )
        called = re.search(r"@llvm\.(\w+)\.[\w.]+", text)
        name = called[1] if called else instruction.opcode
        other = self.random.choice(next((x for x in _SIBLINGS if name in x), (name,)))
        if called is None:
            flags = "" if name[0] == "f" else "(?: (?:nsw|nuw|exact|disjoint|nneg))*"
            return self._with(re.sub(f"= {name}{flags}", f"= {other}", text, count=1))
        callee = called[0].replace(name, other, 1)
        if callee[1:] not in self.draft.module.functions:
            types = ", ".join(type_text(x.type) for x in instruction.operands)
            self.declared.append(f"declare {type_text(instruction.type)} {callee}({types})\n")
        return self._with(text.replace(called[0], callee))

    def swapped(self) -> IrDraft | None:
        first, second = self._local(), self._local()
        if not first or not second or first.type != second.type:
            return None
        names = {first.name: second.name, second.name: first.name}
        return self._with(substituted(self.instruction.text, names))

    def rewired(self) -> IrDraft | None:
        """It reads another value that is sure to be there."""
        old = self._local()
        earlier = [
            x for at, x in self.draft.instructions() if at < self.at and at[0] in (0, self.at[0])
        ]
        typed = [(x.name, x.type) for x in earlier] + [
            (x.name, x.type) for x in self.draft.arguments
        ]
        among = [name for name, kind in typed if old and kind == old.type]
        return self._reading(old, self.random.choice(among) or "") if old and among else None

    def wrapped(self) -> IrDraft | None:
        """An operand gains a modifier, or known bits."""
        old, name = self._local(), self.draft.fresh("m")
        if not old or not self._any(old.type):
            return None
        value, bits = f"{type_text(old.type)} {old.name}", kinds.width(old.type)
        amount = kinds.literal(old.type, kinds.shift_amount(self.random, bits))
        ways = [f"{x} {value}, {self._any(old.type)}" for x in ("and", "or", "xor", "add")]
        ways += [f"{x} {value}, {amount}" for x in FAMILIES["shift"]]
        if kinds.is_float(old.type):
            ways = [f"fneg {value}"] * 2 + [f"fmul {value}, {self._any(old.type)}"]
        return self._reading(old, name, f"{name} = {self.random.choice(ways)}")

    def uniformity(self) -> IrDraft | None:
        """All the arguments of a callable function come in SGPRs, or none does."""
        draft = self.draft
        if draft.function.calling_convention != "ccc":
            return None
        if any(" inreg " in text for text in draft.parameters):
            return replace(
                draft, parameters=tuple(x.replace(" inreg ", " ") for x in draft.parameters)
            )
        return replace(draft, parameters=tuple(_in_sgprs(draft)))


def _in_sgprs(draft: IrDraft) -> Iterator[str]:
    for text, argument in zip(draft.parameters, draft.arguments, strict=True):
        fits = isinstance(argument.type, IntType | FloatType) and argument.type.bits >= 16
        yield " inreg %".join(text.rsplit(" %", 1)) if fits else text


_MUTATIONS: tuple[Callable[[_Site], IrDraft | None], ...] = (
    *(_Site.constant, _Site.constant, _Site.constant, _Site.sibling, _Site.sibling, _Site.sibling),
    *(_Site.swapped, _Site.rewired, _Site.rewired, _Site.wrapped, _Site.wrapped, _Site.uniformity),
)
