"""IR that makes llc emit each memory opcode: every width and extension, in each addressing form.

A body is a kernel's. It fills 16 bytes through an ordinary pointer and loads them in the form under
test, or the reverse, and leaves a hash of all that it read. llc cannot forward a store, since only
one of the two addresses holds a term that is zero at run time.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from itertools import count, product

from bench.evidence.random_ir import GPU, HOST, LOCAL_BYTES, OUT_BYTES

_SIZES = {"i8": 1, "i16": 2, "i32": 4, "<2 x i32>": 8, "<3 x i32>": 12, "<4 x i32>": 16}
_SCALAR_SIZES = _SIZES | {"<8 x i32>": 32, "<16 x i32>": 64}
_CELL = 16  # where the bytes lie, from the start of the lane's own
_SHARED = 64 * OUT_BYTES  # bytes of the output that no lane owns
_GLOBAL, _LDS, _CONSTANT, _PRIVATE = *(f"ptr addrspace({n})" for n in (1, 3, 4)), "ptr PRIVATE"
_RESOURCE = "ptr addrspace(8)"

Load = Callable[[str, int], str]  # from a type and an offset, to the value
Store = Callable[[str, int, str], None]


def _mangled(type_: str) -> str:
    return type_.replace("<", "v").replace(" x ", "").replace(">", "")


def _align(type_: str, offset: int) -> int:
    size = _SCALAR_SIZES[type_]
    return min(1 << (size - 1).bit_length(), offset & -offset or 16, 16)


class AccessBody:
    def __init__(self, form: str) -> None:
        self.lines: list[str] = [f"%private = alloca [{LOCAL_BYTES} x i8], align 16, PRIVATE"]
        self.names = count()
        self.spaces = ["global", "local", "private"]
        self.hash = "1"
        self.salt = "%id"  # mixed into all data
        self.zero = self.emit(f"zext i1 {self.emit('icmp eq i32 %u1, 54321')} to i32")
        self.zero = self.emit(f"shl nuw nsw i32 {self.zero}, 4")
        self.lane_zero = self.emit(f"and i32 {self.zero}, %id")
        self.own = self.emit(f"mul nuw nsw i32 %id, {OUT_BYTES}")
        self.local = self.step(_LDS, "@lds", self.emit(f"mul nuw nsw i32 %id, {LOCAL_BYTES}"))
        FORMS[form](self)
        result = self.step(_GLOBAL, "%out", self.own, 64)
        self.lines.append(f"store i32 {self.hash}, {_GLOBAL} {result}")
        self.text = "\n".join(["entry:", *self.lines, "ret void"])

    def emit(self, text: str, on_the_host: str | None = None) -> str:
        name = f"%v{next(self.names)}"
        if on_the_host is None:
            self.lines.append(f"{name} = {text}")
        else:
            self.lines += [f"{GPU}{name} = {text}", f"{HOST}{name} = {on_the_host}"]
        return name

    def step(self, pointer: str, base: str, *offsets: str | int) -> str:
        for offset in offsets:
            if isinstance(offset, str) and pointer in (_GLOBAL, _CONSTANT, "ptr"):
                offset = f"i64 {self.emit(f'zext i32 {offset} to i64')}"
            else:
                offset = f"i32 {offset}"
            base = self.emit(f"getelementptr inbounds nuw i8, {pointer} {base}, {offset}")
        return base

    def mix(self, type_: str, value: str) -> None:
        for index in range(_SCALAR_SIZES[type_] // 4):
            word = value
            if type_ != "i32":
                word = self.emit(f"extractelement {type_} {value}, i32 {index}")
            turned = self.emit(f"call i32 @llvm.fshl.i32(i32 {self.hash}, i32 {self.hash}, i32 5)")
            self.hash = self.emit(f"add i32 {turned}, {word}")

    def word(self) -> str:
        """Another each time, with the top bit of each byte set in some lanes or calls."""
        odd = (0x9E3779B1 * (2 * next(self.names) + 1) + 2**31) % 2**32 - 2**31
        return self.emit(f"mul i32 {self.emit(f'xor i32 {self.salt}, %u1')}, {odd}")

    def data(self, type_: str) -> str:
        if _SIZES[type_] <= 4:
            return (
                self.word() if type_ == "i32" else self.emit(f"trunc i32 {self.word()} to {type_}")
            )
        value = "poison"
        for index in range(_SIZES[type_] // 4):
            value = self.emit(f"insertelement {type_} {value}, i32 {self.word()}, i32 {index}")
        return value

    def through(self, pointer: str, base: str) -> tuple[Load, Store]:
        def place(type_: str, offset: int) -> str:
            return f"{pointer} {self.step(pointer, base, offset)}, align {_align(type_, offset)}"

        def load(type_: str, offset: int) -> str:
            return self.emit(f"load {type_}, {place(type_, offset)}")

        def store(type_: str, offset: int, value: str) -> None:
            self.lines.append(f"store {type_} {value}, {place(type_, offset)}")

        return load, store

    def every_shape(self, tested: tuple[Load, Store], ordinary: tuple[Load, Store]) -> None:
        (load, store), (read, fill), whole = tested, ordinary, "<4 x i32>"
        for type_, size in _SIZES.items():
            offset = _CELL + (16 - size if size != 12 else 0)
            for use in self._uses(type_):
                fill(whole, _CELL, self.data(whole))
                use(load(type_, offset))
            for value in self._stored(type_):
                store(type_, offset, value)
                self.mix(whole, read(whole, _CELL))

    def _stored(self, type_: str) -> Iterator[str]:
        """A narrow value comes from a register's low half, its high half, and a 16-bit register."""
        yield self.data(type_)
        if _SIZES[type_] < 4:
            yield self.emit(f"trunc i32 {self.emit(f'lshr i32 {self.word()}, 16')} to {type_}")
            half = self.half()
            yield half if type_ == "i16" else self.emit(f"trunc i16 {half} to i8")

    def half(self) -> str:
        return self.emit(f"call i16 @llvm.umax.i16(i16 {self.data('i16')}, i16 {self.data('i16')})")

    def _uses(self, type_: str) -> Iterator[Callable[[str], None]]:
        if _SCALAR_SIZES[type_] >= 4:
            yield partial(self.mix, type_)
            return
        for sign in "sz":
            yield partial(self._extended, type_, sign)
        for sign, half in product("sz" if type_ == "i8" else "z", (0, 1, None)):
            yield partial(self._into_half, type_, sign, half)

    def _extended(self, type_: str, sign: str, value: str) -> None:
        self.mix("i32", self.emit(f"{sign}ext {type_} {value} to i32"))

    def _into_half(self, type_: str, sign: str, half: int | None, value: str) -> None:
        """Without a half, the value is used as 16 bits, which can have a register of their own."""
        value = self.emit(f"{sign}ext i8 {value} to i16") if type_ == "i8" else value
        if half is None:
            self._extended("i16", "z", self.emit(f"mul i16 {value}, {self.data('i16')}"))
            return
        pair = self.emit(f"bitcast i32 {self.word()} to <2 x i16>")
        pair = self.emit(f"insertelement <2 x i16> {pair}, i16 {value}, i32 {half}")
        self.mix("i32", self.emit(f"bitcast <2 x i16> {pair} to i32"))

    def resource(self, base: str, stride: int) -> str:
        make = f"@llvm.amdgcn.make.buffer.rsrc.p8.p1({_GLOBAL} {base}, i16 {stride}"
        return self.emit(f"call {_RESOURCE} {make}, i64 65536, i32 0)", "add i32 0, 0")


def _pointers(pointer: str, base: str, offsets: Callable[[AccessBody], list[str]]) -> Form:
    def form(body: AccessBody) -> None:
        start = body.local if pointer == _LDS else base
        steps = offsets(body)
        tested = body.through(pointer, body.step(pointer, start, *steps))
        other = body.emit(f"lshr i32 {body.lane_zero}, 5")
        other = body.step(pointer, start, *steps, body.emit(f"mul i32 {other}, %u0"))
        body.every_shape(tested, body.through(pointer, other))

    return form


def _flat(uniform_base: bool, body: AccessBody) -> None:
    """A choice at run time keeps llc from seeing through the pointer."""
    near = body.emit(f"addrspacecast {_GLOBAL} %out to ptr")
    far = body.emit(f"addrspacecast {_LDS} @lds to ptr")
    never = body.emit(f"icmp ne i32 {body.zero if uniform_base else body.lane_zero}, 0")
    base = body.step("ptr", body.emit(f"select i1 {never}, ptr {far}, ptr {near}"), body.own)
    ordinary = body.step(_GLOBAL, "%out", body.own)
    body.every_shape(body.through("ptr", base), body.through(_GLOBAL, ordinary))


def _address_parts(body: AccessBody, index: bool, vector: bool) -> tuple[str, str, str, str]:
    """The kind of buffer, its resource, the lane's start, and the operands before its offset."""
    if not (index or vector):
        body.salt = "%u0"  # all lanes then store the same
    base = "%out" if index or vector else body.step(_GLOBAL, "%out", _SHARED)
    start = body.step(_GLOBAL, base, body.own) if index or vector else base
    resource = f"{_RESOURCE} {body.resource(base, OUT_BYTES * index)}" + ", i32 %id" * index
    lane = "0" if not vector else body.lane_zero if index else body.own
    return "struct" if index else "raw", resource, start, lane


def _buffer(index: bool, vector: bool, body: AccessBody) -> None:
    """Part of the constant goes to the scalar offset."""
    kind, resource, start, lane = _address_parts(body, index, vector)

    def place(type_: str, offset: int) -> tuple[str, str]:
        part = body.emit(f"add nuw i32 {lane}, {offset - 8}") if vector else offset - 8
        on_the_host = f"{_GLOBAL} {body.step(_GLOBAL, start, offset)}, align 1"
        return f"{resource}, i32 {part}, i32 8, i32 0", on_the_host

    def load(type_: str, offset: int) -> str:
        operands, pointer = place(type_, offset)
        name, host = f"@llvm.amdgcn.{kind}.ptr.buffer.load", f"load {type_}, {pointer}"
        return body.emit(f"call {type_} {name}.{_mangled(type_)}({operands})", host)

    def store(type_: str, offset: int, value: str) -> None:
        operands, pointer = place(type_, offset)
        name = f"@llvm.amdgcn.{kind}.ptr.buffer.store.{_mangled(type_)}"
        body.lines.append(f"{GPU}call void {name}({type_} {value}, {operands})")
        body.lines.append(f"{HOST}store {type_} {value}, {pointer}")

    body.every_shape((load, store), body.through(_GLOBAL, start))


def _scalar(buffered: bool, narrow: bool, body: AccessBody) -> None:
    """With a constant offset, one in a register, and both.

    llc claims that a scalar buffer load is aligned to its size, whatever its offset, so it is.
    """
    table = body.emit(f"addrspacecast {_GLOBAL} %table to {_CONSTANT}")
    resource = body.resource("%table", 0)
    number = body.emit(f"ptrtoint {_RESOURCE} {resource} to i128", "add i128 0, 0")
    words = body.emit(f"bitcast i128 {number} to <4 x i32>")
    types = [type_ for type_, size in _SCALAR_SIZES.items() if (size < 4) == narrow]
    shapes = product(types, "sz" if narrow else "-")
    for turn, ((type_, sign), mode) in enumerate(product(shapes, ("constant", "register", "both"))):
        unit = 1 << (_SCALAR_SIZES[type_] - 1).bit_length() if buffered or narrow else 4
        register = body.emit(f"and i32 {body.emit(f'lshr i32 %u1, {turn}')}, {255 & -unit}")
        parts = [register] * (mode != "constant") + [21 * turn + 67 & -unit] * (mode != "register")
        text = f"load {type_}, {_CONSTANT} {body.step(_CONSTANT, table, *parts)}"
        text += f", align {min(_SCALAR_SIZES[type_], 4)}"
        if buffered:
            offset = body.emit(f"add nuw i32 {register}, {parts[1]}") if parts[1:] else parts[0]
            name = f"@llvm.amdgcn.s.buffer.load.{_mangled(type_)}"
            value = body.emit(f"call {type_} {name}(<4 x i32> {words}, i32 {offset}, i32 0)", text)
        else:
            value = body.emit(text)
        if sign != "-":
            type_, value = "i32", body.emit(f"{sign}ext {type_} {value} to i32")
        body.mix(type_, value)
        body.lines.append(f"br label %next{turn}\nnext{turn}:")  # or llc would merge the loads
        body.lines.append(f"store volatile i32 {body.hash}, {_LDS} {body.local}")


def _pairs(body: AccessBody) -> None:
    """Two accesses of LDS that llc merges, near each other or a multiple of 64 elements apart.

    The other side has a base for each access, so it is not merged, and a fault cannot cancel out.
    """
    factors = count(1)

    def fresh() -> tuple[Load, Store]:
        zero = body.emit(f"mul i32 {body.lane_zero}, {next(factors)}")
        return body.through(_LDS, body.step(_LDS, body.local, zero))

    for type_, far, loads in product(("i32", "<2 x i32>"), (False, True), (False, True)):
        size = _SIZES[type_]
        offsets = (0, 64 * LOCAL_BYTES) if far else (size, 3 * size)
        load, store = fresh()
        for offset, value in [(x, body.data(type_)) for x in offsets]:
            (fresh()[1] if loads else store)(type_, offset, value)
        for value in [(load if loads else fresh()[0])(type_, x) for x in offsets]:
            body.mix(type_, value)


def _into_lds(sizes: tuple[int, ...], body: AccessBody) -> None:
    """Each load has LDS of its own, where a lane's data lies at 4 or 16 times its number."""
    sources = ("scalar base", "vector base", *product((False, True), repeat=2))
    for turn, (size, source) in enumerate(product(sizes, sources)):
        type_ = next(name for name, bytes_ in _SIZES.items() if bytes_ == size)
        target, stride = body.step(_LDS, "@lds", 1040 * turn), 4 if size <= 4 else 16
        lane = body.emit(f"and i32 {body.emit('mul i32 %id, 20')}, 252")
        if isinstance(source, str):
            start = body.step(_GLOBAL, "%table", lane, *[body.lane_zero] * (source[0] == "v"))
            call = f"global.load.lds({_GLOBAL} {start}, {_LDS} {target}, i32 {size}"
        else:
            index, vector = source
            parts = [body.emit("mul i32 %id, 8")] * index + [lane] * vector
            start = body.step(_GLOBAL, "%table", *parts, 32)
            call = f"{'struct' if index else 'raw'}.ptr.buffer.load.lds({_RESOURCE} "
            call += f"{body.resource('%table', 8 * index)}, {_LDS} {target}, i32 {size}"
            call += ", i32 %id" * index + f", i32 {lane if vector else 0}, i32 32"
        own = body.step(_LDS, target, body.emit(f"mul i32 %id, {stride}"), 16)
        body.lines.append(f"{GPU}call void @llvm.amdgcn.{call}, i32 16, i32 0)")
        value = body.emit(f"load {type_}, {_GLOBAL} {body.step(_GLOBAL, start, 16)}, align 1")
        if size < 4:
            type_, value = "i32", body.emit(f"zext {type_} {value} to i32")
        body.lines.append(f"{HOST}store {type_} {value}, {_LDS} {own}, align 4")
        body.mix(type_, body.emit(f"load {type_}, {_LDS} {own}, align 4"))


def _spills(uniform: bool, body: AccessBody) -> None:
    """Without optimization, llc spills each value that lives from one block into another."""
    table = body.emit(f"addrspacecast {_GLOBAL} %table to {_CONSTANT}")
    half = body.half()
    start = table if uniform else body.step(_CONSTANT, table, body.emit("mul i32 %id, 4"))
    for words in (*range(1, 13), 16, 32):
        type_ = f"<{words} x i32>"
        value = body.emit(
            f"load {type_}, {_CONSTANT} {body.step(_CONSTANT, start, 4 * words)}, align 4"
        )
        body.lines.append(f"br label %next{words}\nnext{words}:")
        index = body.emit(f"urem i32 %u1, {words}")
        body.mix("i32", body.emit(f"extractelement {type_} {value}, i32 {index}"))
        body.mix("i32", body.emit(f"extractelement {type_} {value}, i32 {words - 1}"))
    body.mix("i32", body.emit(f"zext i16 {half} to i32"))


Form = Callable[[AccessBody], None]
FORMS: dict[str, Form] = {
    "global": _pointers(_GLOBAL, "%out", lambda x: [x.own, x.lane_zero]),
    "global-scalar-base": _pointers(_GLOBAL, "%out", lambda x: [x.own]),
    "flat": partial(_flat, False),
    "flat-scalar-base": partial(_flat, True),
    "lds": _pointers(_LDS, "", lambda x: []),
    "lds-pairs": _pairs,
    "private": _pointers(_PRIVATE, "%private", lambda x: [x.lane_zero]),
    "private-constant": _pointers(_PRIVATE, "%private", lambda x: []),
    "private-scalar": _pointers(_PRIVATE, "%private", lambda x: [x.zero]),
    "private-both": _pointers(_PRIVATE, "%private", lambda x: [x.zero, x.lane_zero]),
    **{
        "buffer" + "-index" * i + "-vector" * v: partial(_buffer, i, v)
        for i, v in product((False, True), repeat=2)
    },
    **{
        "scalar" + "-buffer" * b + "-narrow" * n: partial(_scalar, b, n)
        for b, n in product((False, True), repeat=2)
    },
    "into-lds": partial(_into_lds, (1, 2, 4)),
    "into-lds-wide": partial(_into_lds, (12, 16)),
    "spills": partial(_spills, False),
    "spills-scalar": partial(_spills, True),
}
