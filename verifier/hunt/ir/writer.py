"""An IR function under construction. It gains an argument whenever it needs a new value."""

from __future__ import annotations

from collections import Counter
from copy import copy
from random import Random
from typing import NamedTuple, TypeVar

from verifier.hunt.builder import DoesNotApply, GeneratedFunction
from verifier.hunt.ir import kinds
from verifier.hunt.ir.kinds import I32
from verifier.ir.model import VOID, IntType, IrType, PointerType, StructType
from verifier.ir.types import allocation_size, type_text
from verifier.target.subtarget import Target

T = TypeVar("T")

_GLOBAL = PointerType(1)
_TRIPLE = 'target triple = "amdgcn-amd-amdhsa"\n'
_MOST_RETURNED = 64  # bytes; beyond 32 registers a result goes through memory
_MOST_UNIFORM = 32  # bytes of `inreg` arguments
_ROW = 256  # bytes of output for each work item


class IrValue(NamedTuple):
    kind: IrType
    text: str

    def __str__(self) -> str:
        return f"{type_text(self.kind)} {self.text}"


def _has_convention(kind: IrType) -> bool:
    """llc splits a vector of odd elements of over 32 bits in a way that nothing documents."""
    return kinds.scalar(kind) == kind or kinds.width(kind) <= 32 or kinds.width(kind) % 64 == 0


class IrWriter:
    def __init__(self, random: Random, target: Target, long: bool) -> None:
        """`long` allows operations that expand to many instructions, such as division."""
        self.random, self.target, self.long = random, target, long
        self.kernel = self.chance(0.2)
        self.preloads = self.kernel and target.has("kernarg-preload") and self.chance(0.4)
        self.uniform = self.one(0.0, 0.0, 0.0, 0.4, 1.0)  # the share of such arguments
        self.lines: list[str] = []
        self.entry: list[str] = []  # comes before all of `lines`
        self.values: list[IrValue] = []  # in scope
        self.unread: dict[IrValue, None] = {}
        self.attributes: dict[str, None] = {}
        self.label, self.depth = "entry", 0
        self._parameters: list[str] = []
        self._declared: dict[str, None] = {}
        self._counts = Counter[str]()

    def one(self, *choices: T) -> T:
        if not choices:
            raise DoesNotApply
        return self.random.choice(choices)

    def chance(self, share: float) -> bool:
        return self.random.random() < share

    def mark(self) -> dict[str, object]:
        """All that `undo` restores. Chance goes on, so that another try differs."""
        shared = ("random", "target")
        return {key: copy(value) for key, value in vars(self).items() if key not in shared}

    def undo(self, mark: dict[str, object]) -> None:
        vars(self).update(mark)

    def name(self, prefix: str) -> str:
        self._counts[prefix] += 1
        return f"{prefix}{self._counts[prefix]}"

    def let(self, kind: IrType, text: str) -> IrValue:
        value = IrValue(kind, "%" + self.name("t"))
        self.lines.append(f"  {value.text} = {text}")
        return value

    def do(self, text: str) -> None:
        self.lines.append(f"  {text}")

    def start(self, label: str) -> None:
        self.lines.append(f"{label}:")
        self.label = label

    def offer(self, value: IrValue) -> IrValue:
        """Later code may read it. If none does, it is a result of the function."""
        if value.text[0] == "%" and value not in self.values:
            self.values.append(value)
            self.unread[value] = None
        return value

    def declare(self, line: str) -> None:
        self._declared[f"{line}\n"] = None

    def call(self, kind: IrType, name: str, *arguments: IrValue, flags: str = "") -> IrValue:
        """llc corrects the types in the name of an overloaded intrinsic, if they are unique."""
        types = ", ".join(type_text(argument.kind) for argument in arguments)
        self.declare(f"declare {type_text(kind)} @llvm.{name}({types})")
        text = f"call {flags}{type_text(kind)} @llvm.{name}({', '.join(map(str, arguments))})"
        if kind == VOID:
            self.do(text)
        return IrValue(kind, "") if kind == VOID else self.let(kind, text)

    def external(self, kind: IrType, *arguments: IrValue) -> IrValue:
        """A call of a function that is named after its type, so that declarations agree."""
        if not all(_has_convention(x) for x in (kind, *(x.kind for x in arguments))):
            raise DoesNotApply
        name = ".".join(["@g", kinds.suffix(kind), *(kinds.suffix(x.kind) for x in arguments)])
        types = ", ".join(type_text(argument.kind) for argument in arguments)
        self.declare(f"declare {type_text(kind)} {name}({types})")
        narrow = (isinstance(x.kind, IntType) and x.kind.bits < 32 for x in arguments)
        said = (self.one("", "zeroext ", "signext ") * x for x in narrow)
        passed = (f"{type_text(x.kind)} {y}{x.text}" for x, y in zip(arguments, said, strict=True))
        return self.let(kind, f"call {type_text(kind)} {name}({', '.join(passed)})")

    def cast(self, opcode: str, value: IrValue, kind: IrType) -> IrValue:
        if value.kind == kind:
            return value
        return self.let(kind, f"{opcode} {value} to {type_text(kind)}")

    def number(self, kind: IrType, *values: float) -> IrValue:
        return IrValue(kind, kinds.literal(kind, *values))

    def constant(self, kind: IrType) -> IrValue:
        return IrValue(kind, kinds.any_constant(self.random, kind))

    def argument(self, kind: IrType, uniform: bool | None = None) -> IrValue:
        """What differs between a kernel's lanes is loaded by the work-item id."""
        if not _has_convention(kind):
            raise DoesNotApply
        if uniform is None:
            uniform = self.chance(max(self.uniform, 0.5 * self.kernel))
        value = IrValue(kind, "%" + self.name("a"))
        if self.kernel and not uniform:
            row = self._row(self.argument(_GLOBAL, True), allocation_size(kind))
            self.entry.append(f"  {value.text} = load {type_text(kind)}, {row}")
            return value
        self._counts["uniform"] += max(allocation_size(kind), 4) * uniform
        in_sgpr = uniform and not self.kernel and self._counts["uniform"] <= _MOST_UNIFORM
        in_sgpr = (in_sgpr or self.preloads) and kinds.width(kind) > 1
        said = f"{'inreg ' * in_sgpr}{self._promise(kind)}"
        self._parameters.append(f"{type_text(kind)} {said}{value.text}")
        return value

    def _promise(self, kind: IrType) -> str:
        """Of an argument or a result, for the analyses of known bits and classes."""
        if isinstance(kind, IntType) and kind.bits < 32 and not self.kernel and self.chance(0.2):
            return self.one("zeroext ", "signext ")
        if self.target.llvm < 19 or self.kernel or not self.chance(0.04):
            return ""
        if kinds.is_float(kind):
            return f"nofpclass({self.one('nan', 'snan', 'inf', 'nan inf', 'zero', 'sub')}) "
        if not isinstance(kind, IntType) or kind.bits < 8:
            return ""
        bound = 1 << kinds.field_width(self.random, kind.bits - 2)
        return f"noundef range({type_text(kind)} {self.one(0, 1, -bound)}, {bound}) "

    def _row(self, base: IrValue, size: int) -> IrValue:
        if not self._counts["id"]:
            self.declare("declare i32 @llvm.amdgcn.workitem.id.x()")
            self.entry.append(f"  %{self.name('id')} = call i32 @llvm.amdgcn.workitem.id.x()")
        row = IrValue(_GLOBAL, "%" + self.name("row"))
        self.entry.append(f"  {row.text} = getelementptr [{size} x i8], {base}, i32 %id1")
        return row

    def known(self, kind: IrType) -> IrValue | None:
        """A value in scope, most likely a late one."""
        among = [value for value in self.values if value.kind == kind]
        if not among:
            return None
        chosen = among[-1 - min(int(self.random.expovariate(0.7)), len(among) - 1)]
        self.unread.pop(chosen, None)
        return chosen

    def value(self, kind: IrType = I32) -> IrValue:
        return (self.known(kind) if self.chance(0.6) else None) or self.argument(kind)

    def observe(self, values: list[IrValue]) -> None:
        """Stores each to a place of its own."""
        if not values:
            return
        out = self.argument(_GLOBAL, self.kernel)
        out, offset = self._row(out, _ROW) if self.kernel else out, 0
        for value in values:
            self.unread.pop(value, None)
            if kinds.width(value.kind) % 8:  # a store leaves the spare bits of a byte undefined
                whole = kinds.named(f"i{max(32, 1 << kinds.width(value.kind).bit_length())}")
                value = self.cast(self.one("zext", "sext"), value, kinds.shaped(value.kind, whole))
            size = allocation_size(value.kind)
            offset += -offset % size
            place = self.let(_GLOBAL, f"getelementptr i8, {out}, i64 {offset}") if offset else out
            self.do(f"store {value}, {place}")
            offset += size

    def finish(self, name: str) -> GeneratedFunction:
        results = list(self.unread)
        size = sum(max(allocation_size(value.kind), 4) for value in results)
        is_odd = not all(_has_convention(value.kind) for value in results)
        if self.kernel or is_odd or not 0 < size <= _MOST_RETURNED:
            self.observe(results)
            result = IrValue(VOID, "")
        else:
            result = results[0] if len(results) == 1 else self._structure(results)
        self.do(f"ret {result}".rstrip())
        said = "amdgpu_kernel " if self.kernel else self._promise(result.kind)
        head = f"define {said}{type_text(result.kind)} @{name}"
        head += f"({', '.join(self._parameters)}) {''.join(f'{x} ' for x in self.attributes)}{{"
        text = "\n".join([head, "entry:", *self.entry, *self.lines, "}", ""])
        return GeneratedFunction(name, text, declarations=(_TRIPLE, *self._declared))

    def _structure(self, values: list[IrValue]) -> IrValue:
        whole = IrValue(StructType(tuple(value.kind for value in values)), "poison")
        for index, value in enumerate(values):
            whole = self.let(whole.kind, f"insertvalue {whole}, {value}, {index}")
        return whole
