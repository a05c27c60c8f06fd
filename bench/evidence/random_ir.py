"""Random IR with branches, loops and memory, which means the same on a GPU lane and on the host.

A body has no poison and no race: counts are masked, divisors are not zero, each lane stores only to
its own bytes, and no NaN's bits are looked at. It reads `%table`, `%id`, `%u0` and `%u1`, and
leaves its variables in the lane's part of `%out`.
"""

from __future__ import annotations

from itertools import count
from random import Random

TABLE_BYTES = 1024
OUT_BYTES = 128  # for each lane: 32 that the body may use, then the variables
LOCAL_BYTES = 32  # for each lane, of LDS and of private memory
GPU, HOST = "; on the GPU: ", "; on the host: "  # before a line that is for one of them alone

_INTEGERS = {"i8": 8, "i16": 16, "i32": 32, "i64": 64, "<2 x i16>": 16, "<4 x i8>": 8}
# For each float type, the integers of its size.
_FLOATS = {"half": "i16", "float": "i32", "double": "i64", "<2 x half>": "<2 x i16>"}
_FLOATS["<2 x float>"] = "<2 x i32>"
_BITS = {"i8": 8, "i16": 16, "half": 16, "i64": 64, "double": 64, "<2 x float>": 64}
_PLAIN = ("add", "sub", "mul", "and", "or", "xor")
_OF_TWO = ("umin", "umax", "smin", "smax", "uadd.sat", "usub.sat", "sadd.sat", "ssub.sat")
_ORDERS = ("eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge")
_FLOAT_ORDERS = ("oeq", "one", "olt", "ole", "ogt", "oge", "ord", "uno", "ueq", "une", "ult", "uge")
_ROUNDINGS = ("floor", "ceil", "trunc", "rint", "fabs")
_CONSTANTS = (0, 1, 2, 3, 8, 16, 24, 63, 64, 65, 255, 0xFF00, 0xFFFF, 0xFFFFFF, -1, -16, -17, -256)


def _lanes(type_: str) -> int:
    return int(type_[1]) if type_[0] == "<" else 1


def _element(type_: str) -> str:
    return type_.rpartition(" ")[2].removesuffix(">")


def _like(type_: str, element: str) -> str:
    return f"<{_lanes(type_)} x {element}>" if type_[0] == "<" else element


def _constant(type_: str, value: float) -> str:
    if type_ in _INTEGERS:
        half = 1 << _INTEGERS[type_] - 1
        value = (value + half) % (2 * half) - half
    return f"splat ({_element(type_)} {value})" if type_[0] == "<" else str(value)


def _mangled(type_: str) -> str:
    element = {"half": "f16", "float": "f32", "double": "f64"}.get(_element(type_), _element(type_))
    return f"v{_lanes(type_)}{element}" if type_[0] == "<" else element


class Body:
    """`text` names the private address space `PRIVATE`, since the host has none."""

    def __init__(self, seed: int, statements: int = 9) -> None:
        self.random = random = Random(seed)
        self.lines: list[str] = []
        self.names = count()
        self.block = "entry"
        self.uniform = False  # while set, only the uniform variables are read
        self.spaces = random.sample(["global", "local", "private"], random.choice((1, 1, 2)))
        kinds = [*_INTEGERS, *_FLOATS]
        self.types = ["i32", random.choice(kinds), "i32", *random.choices(kinds, k=2)]
        self.values = ["%u0", "", "%id", "", ""]  # the first two start uniform
        self._start()
        self._statements(statements, 2)
        self._finish()
        self.text = "\n".join(["entry:", *self.lines, "ret void"])

    def _finish(self) -> None:
        for number, (type_, value) in enumerate(zip(self.types, self.values, strict=True)):
            place = self.emit(f"getelementptr i8, ptr addrspace(1) %global, i32 {32 + 8 * number}")
            bits = f"i{_BITS.get(type_, 32)}"
            self.lines.append(f"store {bits} {self._bits(type_, value)}, ptr addrspace(1) {place}")

    def emit(self, text: str) -> str:
        name = f"%v{next(self.names)}"
        self.lines.append(f"{name} = {text}")
        return name

    def call(self, name: str, type_: str, *args: str, tail: str = "") -> str:
        listed = ", ".join(f"{type_} {arg}" for arg in args)
        return self.emit(f"call {type_} @llvm.{name}.{_mangled(type_)}({listed}{tail})")

    def _start(self) -> None:
        if "private" in self.spaces:
            self.lines.append(f"%private = alloca [{LOCAL_BYTES // 4} x i32], align 8, PRIVATE")
        self.lines.append(
            f"%global = getelementptr [{OUT_BYTES} x i8], ptr addrspace(1) %out, i32 %id"
        )
        if "local" in self.spaces:
            self.lines.append(
                f"%local = getelementptr [{LOCAL_BYTES} x i8], ptr addrspace(3) @lds, i32 %id"
            )
        for space in self.spaces:
            if space != "global":
                first = f"<{LOCAL_BYTES // 4} x i32>"
                words = self.emit(f"load {first}, ptr addrspace(1) %table, align 8")
                self.lines.append(
                    f"store {first} {words}, {self._pointer(space)} %{space}, align 8"
                )
        for number, index in ((1, "%u1"), (3, "%id"), (4, self.emit("add i32 %id, 64"))):
            self.values[number] = self._load_table(self.types[number], index)

    @staticmethod
    def _pointer(space: str) -> str:
        return {"global": "ptr addrspace(1)", "local": "ptr addrspace(3)"}.get(space, "ptr PRIVATE")

    def _load_table(self, type_: str, index: str) -> str:
        index = self.emit(f"and i32 {index}, {TABLE_BYTES // 8 - 1}")
        place = self.emit(f"getelementptr i64, ptr addrspace(1) %table, i32 {index}")
        return self.emit(f"load {type_}, ptr addrspace(1) {place}, align 8")

    def _own_place(self, type_: str) -> str:
        pointer = self._pointer(space := self.random.choice(self.spaces))
        size = _BITS.get(type_, 32) // 8
        index = self.emit(f"and i32 {self.value('i32', 0)}, {LOCAL_BYTES // size // 2 - 1}")
        index = self.emit(f"add i32 {index}, {self.random.randrange(LOCAL_BYTES // size // 2)}")
        place = self.emit(f"getelementptr i{8 * size}, {pointer} %{space}, i32 {index}")
        return f"{pointer} {place}, align {size}"

    def _bits(self, type_: str, value: str) -> str:
        if type_ in _FLOATS:
            value = self._no_nan(type_, value)
        return self.emit(f"bitcast {type_} {value} to i{_BITS.get(type_, 32)}")

    def _no_nan(self, type_: str, value: str) -> str:
        known = f"{_like(type_, 'i1')} " + self.emit(f"fcmp ord {type_} {value}, {value}")
        return self.emit(f"select {known}, {type_} {value}, {type_} {_constant(type_, 3.0)}")

    def _convert(self, old: str, value: str, new: str) -> str:
        if old == new:
            return value
        if _lanes(old) == _lanes(new) and self.random.random() < 0.8:
            if old in _INTEGERS and new in _FLOATS and (old, new) != ("i64", "half"):
                return self.emit(f"{self.random.choice('su')}itofp {old} {value} to {new}")
            if old in _FLOATS and new in _INTEGERS:
                name = f"fpto{self.random.choice('su')}i.sat.{_mangled(new)}.{_mangled(old)}"
                return self.emit(f"call {new} @llvm.{name}({old} {value})")
            if old in _FLOATS and new in _FLOATS and (old, new) != ("double", "half"):
                wider = _BITS.get(new, 32) > _BITS.get(old, 32)
                return self.emit(f"{'fpext' if wider else 'fptrunc'} {old} {value} to {new}")
        bits, have, want = self._bits(old, value), _BITS.get(old, 32), _BITS.get(new, 32)
        if have > want:
            bits = self.emit(f"lshr i{have} {bits}, {want * self.random.randrange(have // want)}")
            bits = self.emit(f"trunc i{have} {bits} to i{want}")
        elif have < want:
            bits = self.emit(f"{self.random.choice('sz')}ext i{have} {bits} to i{want}")
        return self.emit(f"bitcast i{want} {bits} to {new}")

    def value(self, type_: str, depth: int) -> str:
        random = self.random
        if depth == 0:
            number = random.randrange(2 if self.uniform else len(self.types))
            return self._convert(self.types[number], self.values[number], type_)
        kind = random.random()
        if kind < 0.12:
            condition, arms = self.condition(), self._operands(type_, depth, 2)
            return self.emit(f"select i1 {condition}, {type_} {arms[0]}, {type_} {arms[1]}")
        if kind < 0.2:
            return self._load_table(type_, self.value("i32", 0))
        if kind < 0.28 and not self.uniform:
            return self.emit(f"load {type_}, {self._own_place(type_)}")
        return (self._float if type_ in _FLOATS else self._integer)(type_, depth)

    def _operands(self, type_: str, depth: int, number: int) -> list[str]:
        random = self.random
        values = [self.value(type_, random.randrange(depth)) for _ in range(number)]
        if number > 1 and random.random() < 0.3:
            floats = (0.0, 0.5, 1.0, -2.0, 4.0, 0.375, 100.0)
            constant = random.choice(floats if type_ in _FLOATS else _CONSTANTS)
            values[random.choice((0, 1, 1, number - 1))] = _constant(type_, constant)
        return values

    def _integer(self, type_: str, depth: int) -> str:
        random, kind = self.random, self.random.randrange(20)
        a, b = self._operands(type_, depth, 2)
        if kind < 9:
            return self.emit(f"{random.choice(_PLAIN)} {type_} {a}, {b}")
        if kind < 13:
            b = self.emit(f"and {type_} {b}, {_constant(type_, _INTEGERS[type_] - 1)}")
            return self.emit(f"{random.choice(('shl', 'lshr', 'ashr'))} {type_} {a}, {b}")
        if kind < 16:
            return self.call(random.choice(_OF_TWO), type_, a, b)
        if kind == 16:
            return self.call(random.choice(("fshl", "fshr")), type_, a, b, self.value(type_, 0))
        if kind == 17 and _lanes(type_) == 1:
            b = self.call("smax", type_, b, "1")
            return self.emit(f"{random.choice(('udiv', 'urem', 'sdiv', 'srem'))} {type_} {a}, {b}")
        name = random.choice(("ctpop", "bitreverse", "bswap", "ctlz", "cttz", "abs"))
        # With true16, llc-22's 64-bit swap passes whole words through 16-bit registers.
        name = "ctpop" if name == "bswap" and _INTEGERS[type_] in (8, 64) else name
        return self.call(name, type_, a, tail=", i1 false" * (name in ("ctlz", "cttz", "abs")))

    def _float(self, type_: str, depth: int) -> str:
        random, kind = self.random, self.random.randrange(16)
        a, b = self._operands(type_, depth, 2)
        if kind < 7:
            return self.emit(f"{random.choice(('fadd', 'fsub', 'fmul'))} {type_} {a}, {b}")
        if kind < 9 and "half" not in type_:  # the host rounds an fma of halves twice
            return self.call("fma", type_, a, b, self.value(type_, 0))
        if kind == 9:
            return self.emit(f"fdiv {type_} {a}, {b}")
        if kind == 10:
            return self.call(random.choice(("minimum", "maximum")), type_, a, b)
        if kind == 11:
            # Adding 0 leaves no signalling NaN and no -0, on which these are not pinned down.
            a, b = (self.emit(f"fadd {type_} {x}, {_constant(type_, 0.0)}") for x in (a, b))
            return self.call(random.choice(("minnum", "maxnum")), type_, a, b)
        if kind == 12:
            return self.call("copysign", type_, a, self._no_nan(type_, b))
        if kind == 13:
            return self.emit(f"fneg {type_} {a}")
        return self.call(random.choice((*_ROUNDINGS, "sqrt")), type_, a)

    def condition(self) -> str:
        random = self.random
        if random.random() < 0.2:
            a, b = self.condition(), self.condition()
            return self.emit(f"{random.choice(('and', 'or', 'xor'))} i1 {a}, {b}")
        type_ = _element(random.choice(self.types))
        a, b = self._operands(type_, 1, 2)
        if type_ in _FLOATS:
            return self.emit(f"fcmp {random.choice(_FLOAT_ORDERS)} {type_} {a}, {b}")
        return self.emit(f"icmp {random.choice(_ORDERS)} {type_} {a}, {b}")

    def _statements(self, number: int, depth: int) -> None:
        random = self.random
        while number > 0:
            kind, self.uniform = random.random(), random.random() < 0.35
            size = random.randint(2, 4) if depth and number > 1 and kind < 0.45 else 1
            number -= size
            if size > 1:
                (self._branch if kind < 0.25 else self._loop)(size - 1, depth - 1)
            elif kind > 0.85:
                type_ = random.choice(("i8", "i16", "i32", "i64"))
                self.lines.append(f"store {type_} {self.value(type_, 1)}, {self._own_place(type_)}")
            else:
                target = random.randrange(2) if self.uniform else random.randrange(2, 5)
                self.values[target] = self.value(self.types[target], 3)

    def _label(self) -> str:
        return f"b{next(self.names)}"

    def _enter(self, label: str, jump: str) -> tuple[str, list[str]]:
        """Ends the block, and gives it with the values that leave it."""
        left = (self.block, [*self.values])
        self.lines += [f"br {jump}", f"{label}:"]
        self.block = label
        return left

    def _phi(self, number: int, *edges: tuple[str, list[str]]) -> str:
        incoming = ", ".join(f"[{values[number]}, %{block}]" for block, values in edges)
        return f"phi {self.types[number]} {incoming}"

    def _join(self, *edges: tuple[str, list[str]]) -> None:
        self.values = [self.emit(self._phi(number, *edges)) for number in range(len(self.types))]

    def _branch(self, size: int, depth: int) -> None:
        then, otherwise, join = self._label(), self._label(), self._label()
        _, old = self._enter(then, f"i1 {self.condition()}, label %{then}, label %{otherwise}")
        self._statements(size, depth)
        first = self._enter(otherwise, f"label %{join}")
        self.values = old
        self._statements(self.random.randrange(size + 1), depth)
        self._join(first, self._enter(join, f"label %{join}"))

    def _loop(self, size: int, depth: int) -> None:
        """It runs up to eight rounds, and may be left from the middle."""
        header, rest, end = self._label(), self._label(), self._label()
        bound = self.emit(f"and i32 {self.value('i32', 0)}, 7")
        entry, top = self._enter(header, f"label %{header}"), len(self.lines)
        *names, counter = [self.emit("") for _ in range(len(self.types) + 1)]
        self.values, exits = [*names], []
        self._statements(size, depth)
        if self.random.random() < 0.4:
            exits.append(self._enter(rest, f"i1 {self.condition()}, label %{end}, label %{rest}"))
            self._statements(1, 0)
        mixed = self.random.choice((0, 2))
        self.values[mixed] = self.emit(f"add i32 {self.values[mixed]}, {counter}")
        following = self.emit(f"add i32 {counter}, 1")
        again = self.emit(f"icmp ult i32 {counter}, {bound}")
        latch = self._enter(end, f"i1 {again}, label %{header}, label %{end}")
        for number in range(len(names)):
            self.lines[top + number] += self._phi(number, entry, latch)
        self.lines[top + len(names)] += f"phi i32 [0, %{entry[0]}], [{following}, %{latch[0]}]"
        self._join(latch, *exits)
