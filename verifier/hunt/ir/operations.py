"""The operations that an idiom may name. Each is asked for a type, and asks its operands."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from verifier.hunt.builder import DoesNotApply
from verifier.hunt.ir import kinds
from verifier.hunt.ir.intrinsics import SIGNATURES
from verifier.hunt.ir.kinds import I1, I32, is_float, shaped, width
from verifier.hunt.ir.writer import IrValue, IrWriter
from verifier.ir.model import IntType, IrType, StructType, VectorType
from verifier.ir.types import bits_of, type_text

Asked = Callable[[IrType], IrValue]  # an operand, which is built once its type is known

INTEGER_TESTS = ("eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge")
FLOAT_TESTS = ("ord", "uno", *(o + t for o in "ou" for t in ("eq", "ne", "lt", "le", "gt", "ge")))
WAVE_REDUCTIONS = tuple(
    f"amdgcn_wave_reduce_{x}"
    for x in ("add", "sub", "and", "or", "xor", "min", "max", "umin", "umax")
)
_WRAPPING = ("add", "sub", "mul", "shl")
_INTEGER = (*_WRAPPING, "and", "or", "xor", "lshr", "ashr", "udiv", "sdiv", "urem", "srem")
_FLOAT = ("fadd", "fsub", "fmul", "fdiv", "frem")
_ELEMENTS = kinds.several("i8 i8 i16 i16 i32 i32 i32 i64 i24 i1 " * 2 + "i4 i17 i40 i64 i128")
_REALS = kinds.several("f16 f16 f32 f32 f32 f64 bf16")
_BITCASTS = kinds.several("i16 f16 v2i8 i32 f32 v2i16 v2f16 v4i8 i64 f64 v2i32 v4i16 v8i8 v2f32")
_BITCASTS += kinds.several("v2bf16 v4f16 i128 v2i64 v4i32 v8i16 i48 v3i16 v6i8 i24 v3i8 i8 v8i1")
# What a cast reads, and whether that must be narrower (-1) or wider (1) than its result.
_CASTS = {"zext": (_ELEMENTS, -1), "sext": (_ELEMENTS, -1), "trunc": (_ELEMENTS, 1)}
_CASTS |= {"fpext": (_REALS, -1), "fptrunc": (_REALS, 1)}
_CASTS |= dict.fromkeys(("uitofp", "sitofp"), (_ELEMENTS, 0))
_CASTS |= dict.fromkeys(("fptoui", "fptosi", "fptoui_sat", "fptosi_sat"), (_REALS, 0))
_CASTS |= dict.fromkeys(("lrint", "lround"), (_REALS, 0))
# The parameters of intrinsics that are not all of the result's type, which is T.
_PARAMETERS = {"ctlz": "T i1", "cttz": "T i1", "abs": "T i1", "ldexp": "T i32"}
_PARAMETERS |= dict.fromkeys(("amdgcn_ubfe", "amdgcn_sbfe"), "T i32 i32")
_PARAMETERS |= {"amdgcn_readlane": "T i32", "amdgcn_writelane": "T i32 T"}
_PARAMETERS |= dict.fromkeys(WAVE_REDUCTIONS, "T i32")
_PARAMETERS |= {"amdgcn_update_dpp": "T T i32 i32 i32 i1"}
# With the first release that reads them.
_NEWER_FLAGS = {"or": ("disjoint", 18), "zext": ("nneg", 18), "trunc": ("nuw nsw", 19)}
_NEWER_FLAGS |= {"uitofp": ("nneg", 19)} | dict.fromkeys(INTEGER_TESTS, ("samesign", 20))
# The types that llc can select them for.
_ONLY_OF = dict.fromkeys(("amdgcn_ubfe", "amdgcn_sbfe"), "i32") | {"amdgcn_fmed3": "f16 f32"}
_ONLY_OF |= {f"amdgcn_{x}": "f16 f32 f64" for x in ("rcp", "fract", "frexp_mant", "class")}
_ONLY_OF |= dict.fromkeys((*WAVE_REDUCTIONS, "lrint", "lround"), "i32 i64")
_ONLY_OF |= {"amdgcn_update_dpp": "i16 i32 i64 v2i16"}
_NOT_OVERLOADED = re.compile(r"amdgcn_\w+lane")  # before LLVM 19
_NEVER_OVERLOADED = re.compile(r"amdgcn_(perm|mbcnt_..|workitem_id_x)")
_OF_FLOATS = re.compile(
    r"f(abs|ma|muladd|loor|trunc)|(min|max)(num|imum.*)|copysign|canonicalize|ldexp|ceil|(r|nearby)int"
    r"|round.*|sqrt|pow|exp.*|log.*|sin|cos|amdgcn_(fmed3|fract|rcp|rsq|frexp_mant|class)|frexp|vector_reduce_f.*|is_fpclass"
)


@dataclass(frozen=True, slots=True)
class Application:
    """One use of an operation."""

    w: IrWriter
    name: str
    kind: IrType  # of the result
    operands: Sequence[Asked]
    source: Callable[[Sequence[IrType]], IrType]  # picks the type that a cast or a test reads
    tested: IrType  # what a test reads unless the idiom says otherwise

    def build(self) -> IrValue:
        if self.name in _SPECIAL:
            return _SPECIAL[self.name](self)
        if self.name in SIGNATURES:
            return self._of_target()
        if self.name in _CASTS:
            return self._cast()
        if self.name in INTEGER_TESTS or self.name[1:] in FLOAT_TESTS:
            return self._compare()
        if self.name in (*_INTEGER, *_FLOAT, "fneg", "freeze"):
            return self._arithmetic()
        return self._overflow() if self.name.endswith("_with_overflow") else self._intrinsic()

    def _flags(self) -> str:
        if not self.w.chance(0.12):
            return ""
        if is_float(self.kind) and self.name != "uitofp":
            return self.w.one("nsz ", "nnan ", "ninf ", "nnan nsz ", "nnan ninf ", "contract ")
        exact = ("exact ",) if self.name in ("lshr", "ashr", "udiv", "sdiv") else ("",)
        flag, release = _NEWER_FLAGS.get(self.name, ("", 0))
        if flag and self.w.target.llvm >= release:
            return f"{self.w.one(*flag.split())} "
        return self.w.random.choice(["nsw ", "nuw "] if self.name in _WRAPPING else [*exact])

    def _of_target(self) -> IrValue:
        result, parameters, suffix, feature, release = SIGNATURES[self.name]
        lacks = self.w.target.llvm < release or (feature and not self.w.target.has(feature))
        if lacks or self.kind != kinds.named(result):
            raise DoesNotApply
        values = [x(y) for x, y in zip(self.operands, kinds.several(parameters), strict=True)]
        return self.w.call(self.kind, self.name.replace("_", ".") + suffix, *values)

    def _arithmetic(self) -> IrValue:
        if self.name != "freeze" and is_float(self.kind) == (self.name in _INTEGER):
            raise DoesNotApply
        values = [operand(self.kind).text for operand in self.operands]
        if self.name in ("add", "mul", "and", "or", "xor", "fadd", "fmul") and self.w.chance(0.3):
            values.reverse()
        flags = self._flags() * (self.name != "freeze")
        text = f"{self.name} {flags}{type_text(self.kind)} {', '.join(values)}"
        return self.w.let(self.kind, text)

    def _read(self) -> IrType:
        if width(self.kind) != 1:
            raise DoesNotApply
        return shaped(self.kind, self.source([kinds.scalar(self.tested)]))

    def _compare(self) -> IrValue:
        read = self._read()
        if is_float(read) == (self.name in INTEGER_TESTS):
            raise DoesNotApply
        first, second = (operand(read) for operand in self.operands)
        test = f"fcmp {self.name[1:]}" if is_float(read) else f"icmp {self._flags()}{self.name}"
        return self.w.let(self.kind, f"{test} {first}, {second.text}")

    def _cast(self) -> IrValue:
        among, order = _CASTS[self.name]

        def fits(kind: IrType) -> bool:
            return not order or (width(kind) - width(self.kind)) * order > 0

        read = shaped(self.kind, self.source([kind for kind in among if fits(kind)]))
        makes_float = self.name.endswith("fp") or self.name in ("fpext", "fptrunc")
        if (
            not fits(read)
            or is_float(self.kind) != makes_float
            or (is_float(read) and width(self.kind) == 1)
        ):
            raise DoesNotApply
        if is_float(read) != self.name.startswith(("fp", "lr")):
            raise DoesNotApply
        value = self.operands[0](read)
        if self.name.endswith(("_sat", "lrint", "lround")):
            return self._call(self.kind, [value], self.kind, read)
        flags = self._flags() * (self.name in _NEWER_FLAGS)
        return self.w.cast(f"{self.name} {flags}".rstrip(), value, self.kind)

    def _call(self, kind: IrType, values: Sequence[IrValue], *overloads: IrType) -> IrValue:
        words = [
            self.name.replace("ftrunc", "trunc").replace("_", "."),
            *map(kinds.suffix, overloads),
        ]
        is_plain = _NOT_OVERLOADED.fullmatch(self.name) and self.w.target.llvm < 19
        is_plain = is_plain or bool(_NEVER_OVERLOADED.fullmatch(self.name))
        if is_float(overloads[0]) != bool(_OF_FLOATS.fullmatch(self.name)):
            raise DoesNotApply
        if (
            kinds.suffix(overloads[0])
            not in _ONLY_OF.get(self.name, kinds.suffix(overloads[0])).split()
        ):
            raise DoesNotApply
        if (is_plain and kind != I32) or (self.name == "bswap" and width(kind) % 16):
            raise DoesNotApply
        name = words[0] if is_plain else ".".join(words)
        return self.w.call(kind, name, *values, flags=self._flags() if is_float(kind) else "")

    def _intrinsic(self) -> IrValue:
        names = _PARAMETERS.get(self.name, "T T T").split()
        wanted = [self.kind if name == "T" else kinds.named(name) for name in names]
        if self.name == "ldexp":
            wanted[1] = shaped(self.kind, I32)
        values = [operand(kind) for operand, kind in zip(self.operands, wanted, strict=False)]
        return self._call(self.kind, values, self.kind, *wanted[1:] * (self.name == "ldexp"))

    def _overflow(self) -> IrValue:
        """Gives the flag. The sum may be read later."""
        read = self._read()
        both = self._call(StructType((read, self.kind)), [x(read) for x in self.operands], read)
        if self.w.chance(0.6):
            self.w.offer(self.w.let(read, f"extractvalue {both}, 0"))
        return self.w.let(self.kind, f"extractvalue {both}, 1")

    def select(self) -> IrValue:
        condition = self.operands[0](I1 if self.w.chance(0.1) else shaped(self.kind, I1))
        first, second = (operand(self.kind) for operand in self.operands[1:])
        return self.w.let(self.kind, f"select {self._flags()}{condition}, {first}, {second}")

    def bitcast(self) -> IrValue:
        same = [x for x in _BITCASTS if bits_of(x) == bits_of(self.kind) and x != self.kind]
        read = self.source(same)
        if bits_of(read) != bits_of(self.kind):
            raise DoesNotApply
        return self.w.cast("bitcast", self.operands[0](read), self.kind)

    def classify(self) -> IrValue:
        read = self._read()
        classes = self.w.one(3, 0x204, 0x1F8, 0x60, 0x90, self.w.random.randrange(1024))
        values = [self.operands[0](read), self.w.number(I32, classes)]
        return self._call(self.kind, values, read)

    def ballot(self) -> IrValue:
        mask = kinds.named(f"i{self.w.target.wave_size}")
        value = self._call(mask, [self.operands[0](I1)], mask)
        return self._resized(value)

    def _resized(self, mask: IrValue) -> IrValue:
        if not isinstance(self.kind, IntType):
            raise DoesNotApply
        return self.w.cast(
            "zext" if self.kind.bits > width(mask.kind) else "trunc", mask, self.kind
        )

    def three_way(self) -> IrValue:
        read = shaped(self.kind, self.source(_ELEMENTS))
        if width(self.kind) < 2:
            raise DoesNotApply
        return self._call(self.kind, [x(read) for x in self.operands], self.kind, read)

    def fraction(self) -> IrValue:
        """Of `frexp`. The exponent may be read later."""
        exponent = shaped(self.kind, I32)
        pair = StructType((self.kind, exponent))
        both = self._call(pair, [self.operands[0](self.kind)], self.kind, exponent)
        self.w.offer(self.w.let(exponent, f"extractvalue {both}, 1"))
        return self.w.let(self.kind, f"extractvalue {both}, 0")

    def wave_compare(self) -> IrValue:
        """The predicate is a number, which counts from 1 for floats and from 32 for integers."""
        mask, real = kinds.named(f"i{self.w.target.wave_size}"), self.name == "amdgcn_fcmp"
        read = self.source(kinds.several("f16 f32 f64" if real else "i16 i32 i32 i64"))
        test = self.w.number(I32, self.w.one(*(range(1, 15) if real else range(32, 42))))
        value = self._call(mask, [*(x(read) for x in self.operands), test], mask, read)
        return self._resized(value)

    def inverse_ballot(self) -> IrValue:
        mask = kinds.named(f"i{self.w.target.wave_size}")
        if self.kind != I1:
            raise DoesNotApply
        return self._call(I1, [self.operands[0](mask)], mask)

    def reduction(self) -> IrValue:
        read = VectorType(self.w.one(2, 3, 4, 5, 8), self._element())
        return self._call(self.kind, [self.operands[0](read)], read)

    def _element(self) -> IrType:
        if isinstance(self.kind, VectorType):
            raise DoesNotApply
        return self.kind

    def _vector(self) -> VectorType:
        if not isinstance(self.kind, VectorType):
            raise DoesNotApply
        return self.kind

    def _index(self, length: int) -> IrValue:
        if self.w.chance(0.7):
            return self.w.number(I32, self.w.random.randrange(length))
        kind = self.w.one(I32, I32, I32, kinds.I64, kinds.I16, kinds.I8)
        mask = (1 << length.bit_length() - 1) - 1
        index = self.w.let(kind, f"and {self.w.value(kind)}, {mask}")
        if self.w.chance(0.3):  # a constant is folded into the indexing mode
            index = self.w.let(kind, f"add {self.w.value(kind)}, {self.w.one(1, 2, -1)}")
        return index

    def element(self) -> IrValue:
        read = self.source([VectorType(n, self._element()) for n in (2, 2, 3, 4, 4, 5, 8, 16)])
        if not isinstance(read, VectorType) or read.element != self.kind:
            raise DoesNotApply
        vector = self.operands[0](read)
        return self.w.let(self.kind, f"extractelement {vector}, {self._index(read.length)}")

    def insert(self) -> IrValue:
        kind = self._vector()
        vector, element = self.operands[0](kind), self.operands[1](kind.element)
        return self.w.let(kind, f"insertelement {vector}, {element}, {self._index(kind.length)}")

    def pack(self) -> IrValue:
        kind, vector = self._vector(), IrValue(self.kind, "poison")
        for index in range(kind.length):
            element = self.operands[index % len(self.operands)](kind.element)
            vector = self.w.let(kind, f"insertelement {vector}, {element}, i32 {index}")
        return vector

    def shuffle(self) -> IrValue:
        kind = self._vector()
        read = VectorType(self.w.one(kind.length, kind.length, 2, 3, 4, 8), kind.element)
        first, second = (operand(read) for operand in self.operands)
        indexes = [self.w.random.randrange(2 * read.length) for _ in range(kind.length)]
        each = (f"i32 {'poison' if self.w.chance(0.05) else index}" for index in indexes)
        mask = IrValue(shaped(kind, I32), f"<{', '.join(each)}>")
        return self.w.let(kind, f"shufflevector {first}, {second}, {mask}")


_REDUCTIONS: tuple[str, ...] = ("add", "mul", "and", "or", "xor", "smin", "smax", "umin", "umax")
_REDUCTIONS += ("fmin", "fmax", "fminimum")
_SPECIAL: dict[str, Callable[[Application], IrValue]] = {
    "select": Application.select,
    "bitcast": Application.bitcast,
    "is_fpclass": Application.classify,
    "amdgcn_ballot": Application.ballot,
    "amdgcn_class": Application.classify,
    "amdgcn_icmp": Application.wave_compare,
    "amdgcn_fcmp": Application.wave_compare,
    "amdgcn_inverse_ballot": Application.inverse_ballot,
    "ucmp": Application.three_way,
    "scmp": Application.three_way,
    "frexp": Application.fraction,
    "element": Application.element,
    "insert": Application.insert,
    "pack": Application.pack,
    "shuffle": Application.shuffle,
    **{f"vector_reduce_{name}": Application.reduction for name in _REDUCTIONS},
}
