"""Random IR functions, for any pass of the pipeline and for faults that plain IR can reach.

They mix narrow types, packed vectors, constants, cross-lane intrinsics, memory and branches,
since those are what instruction selection turns into the patterns of the machine passes.
"""

from __future__ import annotations

from collections import defaultdict
from random import Random
from typing import TypeVar

from verifier.hunt import constants
from verifier.hunt.builder import GeneratedFunction

T = TypeVar("T")

_BITS = {"i8": 8, "i16": 16, "i32": 32, "i64": 64, "half": 16, "float": 32, "double": 64}
_BITS |= {"<2 x i16>": 32, "<2 x half>": 32, "<2 x float>": 64}
_INTEGERS = ("i32", "i32", "i32", "i64", "i64", "i16", "i16", "i8", "<2 x i16>")
_FLOATS = ("float", "float", "half", "double", "<2 x half>", "<2 x float>")
_SUFFIXES = {"half": "f16", "float": "f32", "double": "f64", "<2 x i16>": "v2i16"}
_SUFFIXES |= {"<2 x half>": "v2f16", "<2 x float>": "v2f32"}
_ARGUMENTS = ("i32", "i32", "i64", "float")


def program(name: str, random: Random, wave_size: int) -> GeneratedFunction:
    return _Program(random, wave_size).write(name)


class _Program:
    def __init__(self, random: Random, wave_size: int) -> None:
        self.random, self.wave_size = random, wave_size
        self.lines: list[str] = []
        self.values: list[tuple[str, str]] = []  # type and name, in scope
        self.unread: dict[tuple[str, str], None] = {}
        self.declared: dict[str, None] = {}
        self.counts: dict[str, int] = defaultdict(int)
        self.label, self.depth = "entry", 0

    def one(self, *choices: T) -> T:
        return self.random.choice(choices)

    def name(self, prefix: str) -> str:
        self.counts[prefix] += 1
        return f"{prefix}{self.counts[prefix]}"

    def let(self, kind: str, text: str) -> str:
        value = "%" + self.name("t")
        self.lines.append(f"  {value} = {text}")
        if kind in _BITS:
            self.values.append((kind, value))
            self.unread[kind, value] = None
        return value

    def intrinsic(self, kind: str, name: str, *arguments: tuple[str, object]) -> str:
        types = ", ".join(kind for kind, _ in arguments)
        self.declared[f"declare {kind} @llvm.{name}({types})\n"] = None
        listed = ", ".join(f"{kind} {value}" for kind, value in arguments)
        return self.let(kind, f"call {kind} @llvm.{name}({listed})")

    def constant(self, kind: str) -> str:
        if kind.startswith("<"):
            element = kind[5:-1]
            first = self.constant(element)
            return f"<{element} {first}, {element} {self.one(first, self.constant(element))}>"
        if kind in _FLOATS:
            return str(self.one(0.0, -0.0, 0.5, 1.0, -1.0, 2.0, 4.0, 3.0, 11.0, 13.5))
        draw = constants.double_word if kind == "i64" else constants.word
        return str(constants.signed(draw(self.random), _BITS[kind]))

    def read(self, among: list[tuple[str, str]]) -> tuple[str, str]:
        chosen = among[-1 - min(int(self.random.expovariate(0.5)), len(among) - 1)]
        self.unread.pop(chosen, None)
        return chosen

    def pick(self, kind: str) -> str:
        known = [value for value in self.values if value[0] == kind]
        if known and self.random.random() < 0.7:
            return self.read(known)[1]
        value = self.converted(*self.read(self.values), kind)
        self.unread.pop((kind, value), None)
        return value

    def operand(self, kind: str) -> str:
        return self.constant(kind) if self.random.random() < 0.35 else self.pick(kind)

    def converted(self, kind: str, value: str, wanted: str) -> str:
        """Through integers, with a shift that selects a field where the value narrows."""
        old, new = f"i{_BITS[kind]}", f"i{_BITS[wanted]}"
        if kind != old:
            value = self.let("", f"bitcast {kind} {value} to {old}")
        if _BITS[old] > _BITS[new]:
            shift = _BITS[new] * self.random.randrange(_BITS[old] // _BITS[new])
            value = self.let("", f"lshr {old} {value}, {shift}") if shift else value
            value = self.let("", f"trunc {old} {value} to {new}")
        elif old != new:
            value = self.let("", f"{self.one('zext', 'sext')} {old} {value} to {new}")
        return value if wanted == new else self.let("", f"bitcast {new} {value} to {wanted}")

    def condition(self) -> str:
        kind = self.one("i32", "i32", "i64", "i16", "float")
        tests = (
            ("fcmp olt", "fcmp uge")
            if kind == "float"
            else ("icmp eq", "icmp ne", "icmp ult", "icmp sgt")
        )
        value = self.let("i1", f"{self.one(*tests)} {kind} {self.pick(kind)}, {self.operand(kind)}")
        if self.random.random() < 0.2:
            return self.let("i1", f"{self.one('and', 'or', 'xor')} i1 {value}, {self.condition()}")
        return value

    def integer(self) -> None:
        kind = self.one(*_INTEGERS)
        operation = self.one("add", "sub", "mul", "and", "or", "xor", "shl", "lshr", "ashr", "call")
        first = self.pick(kind)
        if operation == "call":
            name = self.one("umin", "smax", "uadd.sat", "usub.sat", "ctpop", "bitreverse")
            rest = [(kind, self.operand(kind))] * (name not in ("ctpop", "bitreverse"))
            self.intrinsic(kind, f"{name}.{_SUFFIXES.get(kind, kind)}", (kind, first), *rest)
        elif "sh" in operation:
            amount = self.one(1, 8, 16, 24, 32, 33) % (16 if kind[0] == "<" else _BITS[kind])
            both = f"<i16 {amount}, i16 {amount}>" if kind[0] == "<" else amount
            self.let(kind, f"{operation} {kind} {first}, {both}")
        else:
            operands = [first, self.operand(kind)][:: self.one(1, 1, -1)]
            self.let(kind, f"{operation} {kind} {', '.join(operands)}")

    def floating(self) -> None:
        kind = self.one(*_FLOATS)
        first, suffix = self.pick(kind), _SUFFIXES[kind]
        if self.random.random() < 0.3:
            first = self.let("", f"fneg {kind} {first}")
        way = self.one("fadd", "fsub", "fmul", "fma", "maxnum", "minnum", "fabs", "clamp", "from")
        if way in ("fadd", "fsub", "fmul"):
            self.let(kind, f"{way} {self.one('', 'nsz ')}{kind} {first}, {self.operand(kind)}")
        elif way == "from":
            source = self.one("i8", "i16", "i32")
            self.let(
                "float", f"{self.one('sitofp', 'uitofp')} {source} {self.pick(source)} to float"
            )
        elif way == "clamp" and kind[0] != "<":
            low = self.intrinsic(kind, f"maxnum.{suffix}", (kind, first), (kind, 0.0))
            self.unread.pop((kind, low))
            self.intrinsic(kind, f"minnum.{suffix}", (kind, low), (kind, 1.0))
        elif way != "clamp":
            rest = [(kind, self.operand(kind)) for _ in range({"fma": 2, "fabs": 0}.get(way, 1))]
            self.intrinsic(kind, f"{way}.{suffix}", (kind, first), *rest)

    def select(self) -> None:
        kind, condition = self.one(*_INTEGERS, *_FLOATS), self.condition()
        self.let(
            kind, f"select i1 {condition}, {kind} {self.operand(kind)}, {kind} {self.operand(kind)}"
        )

    def shuffle(self) -> None:
        kind = self.one("i32", "i32", "i32", "i64")
        old = self.one("poison", 0, 1, -1, self.operand(kind))
        control = self.one(self.random.randrange(256), 0x101, 0x111, 0x121, 0x140)
        masks = [("i32", self.one(15, 15, 15, 5)) for _ in range(2)]
        arguments = [(kind, old), (kind, self.pick(kind)), ("i32", control), *masks]
        self.intrinsic(
            kind, f"amdgcn.update.dpp.{kind}", *arguments, ("i1", self.one("true", "false"))
        )

    def uniform(self) -> None:
        if self.random.random() < 0.5:
            self.intrinsic("i32", "amdgcn.readfirstlane", ("i32", self.pick("i32")))
        else:
            kind = f"i{self.wave_size}"
            self.intrinsic(kind, f"amdgcn.ballot.{kind}", ("i1", self.condition()))

    def memory(self) -> None:
        kind = self.one("i32", "i32", "i64", "float", "i16")
        pointer, space = self.one(("%global", 1), ("%global", 1), ("%local", 3), ("%private", 5))
        index, size = self.random.randrange(8), _BITS[kind] // 8
        for step in range(self.one(1, 2, 2, 3)):
            place = f"ptr addrspace({space})"
            address = self.let("", f"getelementptr {kind}, {place} {pointer}, i32 {index + step}")
            volatile = "volatile " * (space == 5)  # or it would never reach the stack
            if self.random.random() < 0.4:
                stored = f"{kind} {self.operand(kind)}, {place} {address}, align {size}"
                self.lines.append(f"  store {volatile}{stored}")
            else:
                self.let(kind, f"load {volatile}{kind}, {place} {address}, align {size}")

    def stack_address(self) -> None:
        address = self.let(
            "", f"getelementptr i8, ptr addrspace(5) %private, i32 {self.operand('i32')}"
        )
        self.let("i32", f"ptrtoint ptr addrspace(5) {address} to i32")

    def start(self, label: str) -> None:
        self.lines.append(f"{label}:")
        self.label = label

    def branch(self) -> None:
        kind = self.one(*_INTEGERS, *_FLOATS)
        old, condition, outside = self.operand(kind), self.condition(), list(self.values)
        before, then, join = self.label, self.name("then"), self.name("join")
        self.lines.append(f"  br i1 {condition}, label %{then}, label %{join}")
        self.start(then)
        self.statements(self.one(1, 2, 3))
        new = self.operand(kind)
        self.observe([value for value in self.unread if value not in outside])
        self.lines.append(f"  br label %{join}")
        self.values, end = outside, self.label
        self.start(join)
        self.let(kind, f"phi {kind} [{old}, %{before}], [{new}, %{end}]")

    def loop(self) -> None:
        kind = self.one("i32", "i64", "float")
        rounds, first = self.let("", f"and i32 {self.pick('i32')}, 3"), self.operand(kind)
        before, header, after = self.label, self.name("loop"), self.name("after")
        self.lines.append(f"  br label %{header}")
        self.start(header)
        at, count, carried = len(self.lines), self.let("i32", ""), self.let(kind, "")
        self.statements(self.one(1, 2, 3))
        later, following = self.pick(kind), self.let("", f"add i32 {count}, 1")
        self.lines[at] += f"phi i32 [0, %{before}], [{following}, %{self.label}]"
        self.lines[at + 1] += f"phi {kind} [{first}, %{before}], [{later}, %{self.label}]"
        again = self.let("i1", f"icmp ult i32 {count}, {rounds}")
        self.lines.append(f"  br i1 {again}, label %{header}, label %{after}")
        self.start(after)
        self.unread[kind, carried] = None

    def statements(self, count: int) -> None:
        simple = [
            *[self.integer] * 6,
            *[self.floating] * 3,
            self.select,
            self.shuffle,
            self.uniform,
        ]
        simple += [self.memory, self.one(self.memory, self.stack_address)]
        self.depth += 1
        for _ in range(count):
            self.one(*simple, *[self.branch, self.one(self.branch, self.loop)] * (self.depth < 3))()
        self.depth -= 1

    def observe(self, values: list[tuple[str, str]]) -> None:
        for kind, value in values:
            self.unread.pop((kind, value))
            self.lines.append(f"  store volatile {kind} {value}, ptr addrspace(1) %out")

    def write(self, name: str) -> GeneratedFunction:
        arguments = ["ptr addrspace(1) %out", "ptr addrspace(1) %global", "ptr addrspace(3) %local"]
        kernel, scalar = self.random.random() < 0.25, self.one(0.0, 0.4, 0.4, 1.0)
        for kind in _ARGUMENTS:
            self.values.append((kind, "%" + self.name("a")))
            uniform = "inreg " * (not kernel and self.random.random() < scalar)
            arguments.append(f"{kind} {uniform}{self.values[-1][1]}")
        if kernel:
            self.intrinsic("i32", "amdgcn.workitem.id.x")
        self.random.shuffle(self.values)
        self.lines.append(
            f"  %private = alloca [{self.one(24, 24, 1100)} x i32], align 8, addrspace(5)"
        )
        self.statements(self.random.randrange(4, 10))
        self.observe(list(self.unread))
        head = f"define {'amdgpu_kernel ' * kernel}void @{name}({', '.join(arguments)}) {{"
        text = "\n".join([head, "entry:", *self.lines, "  ret void", "}", ""])
        return GeneratedFunction(name, text, declarations=tuple(self.declared))
