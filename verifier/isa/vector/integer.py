"""Integer and bit opcodes, for one lane."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from verifier import terms as t
from verifier.isa import integers as n
from verifier.isa.vector.rules import Compute, Rule, reversed_rule, rule
from verifier.terms import Operation, Term, ops

Binary = Callable[[Term, Term], Term]


def _shl(x: Term, amount: Term) -> Term:
    return t.shl(x, n.shift_count(amount, x))


def _lshr(x: Term, amount: Term) -> Term:
    return t.lshr(x, n.shift_count(amount, x))


def _ashr(x: Term, amount: Term) -> Term:
    return t.ashr(x, n.shift_count(amount, x))


def _pieces(x: Term, width: int) -> list[Term]:
    return [t.extract(x, low, width) for low in range(0, x.width, width)]


def _product(bits: int, width: int, signed: bool) -> Compute:
    """The product of the low `bits` of two words, in `width` bits, plus a third if there is one."""

    def compute(a: Term, b: Term, *c: Term) -> Term:
        x, y = (n.extend(t.extract(v, 0, bits), width, signed) for v in (a, b))
        return t.add(t.mul(x, y), *(n.extend(v, width, signed) for v in c))

    return compute


def _multiply(signature: str, bits: int, signed: bool) -> Rule:
    width = int(signature[1:3])
    exact = _product(bits, 64, signed)
    return rule(
        signature,
        _product(bits, width, signed),
        clamped=lambda *sources: n.saturate(exact(*sources), width, signed),
    )


def _high24(signed: bool, a: Term, b: Term) -> Term:
    x, y = (n.extend(t.extract(v, 0, 24), 32, signed) for v in (a, b))
    return (n.mul_hi_i if signed else n.mul_hi_u)(x, y)


def _mad64(signed: bool, a: Term, b: Term, c: Term) -> tuple[Term, Term]:
    """The mask gets bit 64 of the exact result."""
    product = n.mul_wide(a, b, signed)
    top = t.carry(product, c)
    if signed:
        top = t.differ(top, t.differ(n.negative(product), n.negative(c)))
    return t.add64(product, c), top


def _saturating(operation: Callable[..., tuple[Term, Term]], limit: int) -> Compute:
    def compute(*sources: Term) -> tuple[Term, Term]:
        value, out = operation(*sources)
        return t.select(out, t.const(limit), value), out

    return compute


def _shift_and_add(a: Term, amount: Term, b: Term) -> Term:
    """The ISA defines it for counts up to 4."""
    count = t.extract(amount, 0, 3)
    beyond = t.apply(Operation("V_LSHL_ADD_U64 by more than 4"), 64, a, count, b)
    return t.select(t.ult(count, 5), t.add64(t.shl(a, count), b), beyond)


def _by_constant(name: str, define: Callable[..., Term]) -> Compute:
    """An operation that is small once its last argument is known, and else is kept whole."""
    operation = Operation(
        name, define=define, simplify=lambda *x: define(*x) if x[-1].op is ops.CONST else None
    )
    return lambda *sources: t.apply(operation, sources[0].width, *sources)


def _permute(high: Term, low: Term, selectors: Term) -> Term:
    data = _pieces(low, 8) + _pieces(high, 8)
    choices = data + [t.ashr(byte, 7) for byte in data[1::2]] + [t.const(0, 8)]
    chosen = []
    for selector in _pieces(selectors, 8):
        byte = t.const(0xFF, 8)
        for code, choice in enumerate(choices):
            byte = t.select(t.eq(selector, code), choice, byte)
        chosen.append(byte)
    return t.concat(*chosen)


def _truth_table(table: int, sources: tuple[Term, ...], width: int) -> Term:
    """The first source picks the upper or the lower half of the table."""
    if not sources:
        return t.const(-table, width)
    size = 1 << len(sources) - 1
    high, low = (_truth_table(part, sources[1:], width) for part in divmod(table, 1 << size))
    if high is low:
        return low
    if high is t.not_(low):
        return t.xor(sources[0], low)
    return _blend(sources[0], high, low)


def _blend(mask: Term, a: Term, b: Term) -> Term:
    return t.or_(t.and_(mask, a), t.and_(t.not_(mask), b))


def _bitop(a: Term, b: Term, c: Term, table: Term) -> Term:
    return _truth_table(table.value & 0xFF, (a, b, c), a.width)


def _align(high: Term, low: Term, count: Term) -> Term:
    return t.extract(t.lshr(t.concat(low, high), count), 0, 32)


def _lanes_below(half: int, mask: Term, start: Term) -> Term:
    below = t.not_(t.shl(t.const(-1, 64), t.LANE))
    return t.add(n.popcount(t.and_(mask, t.halves(below)[half])), start)


def _distance(a: Term, b: Term) -> Term:
    return t.zext(t.sub(n.umax(a, b), n.umin(a, b)), 32)


def _sad(width: int, shift: int = 0, masked: bool = False) -> Rule:
    def part(a: Term, b: Term) -> Term:
        return t.select(t.eq(b, 0), t.const(0), _distance(a, b)) if masked else _distance(a, b)

    def total(a: Term, b: Term) -> Term:
        return t.shl(t.add(*map(part, _pieces(a, width), _pieces(b, width))), shift)

    return rule(
        "b32 = b32 b32 b32",
        lambda a, b, c: t.add(total(a, b), c),
        clamped=lambda a, b, c: n.add_saturating(total(a, b), c, False),
    )


def _lerp(a: Term, b: Term, c: Term) -> Term:
    def mean(x: Term, y: Term, up: Term) -> Term:
        return t.extract(t.add(*(t.zext(v, 32) for v in (x, y, t.extract(up, 0, 1)))), 1, 8)

    return t.concat(*map(mean, _pieces(a, 8), _pieces(b, 8), _pieces(c, 8)))


def _dot(type_: str, bits: int, signed: bool) -> Rule:
    def factors(x: Term, width: int) -> list[Term]:
        pieces = _pieces(t.extract(x, 0, 32), bits)
        own = t.extract(x, 32, 1).value == 1 if type_ == "iu32" else signed
        return [n.extend(piece, width, own) for piece in pieces]

    def total(width: int, a: Term, b: Term, c: Term) -> Term:
        products = map(t.mul, factors(a, width), factors(b, width))
        return t.add(n.extend(c, width, signed), *products)

    return rule(
        f"b32 = {type_} {type_} b32",
        partial(total, 32),
        clamped=lambda *sources: n.saturate(total(64, *sources), 32, signed),
    )


def _nested(outer: Binary, inner: Binary) -> Compute:
    return lambda a, b, c: outer(inner(a, b), c)


def _then_or(inner: Binary) -> Rule:
    """A fused opcode has the flags of its last operation."""
    overlap = _nested(n.VIOLATIONS["or"]["disjoint"], inner)
    return rule(_THREE, _nested(t.or_, inner), violations={"disjoint": overlap})


def _median(low: Binary, high: Binary, a: Term, b: Term, c: Term) -> Term:
    return high(low(a, b), low(high(a, b), c))


def _of_width(width: int) -> dict[str, Rule]:
    """What exists alike for 16 and 32 bits, and in part for 64."""
    b = f"b{width}"
    one, two, three = f"{b} = {b}", f"{b} = {b} {b}", f"{b} = {b} {b} {b}"
    shift = f"{b} = {b} b{min(width, 32)}"
    rules = {
        f"MOV_B{width}": rule(one, lambda x: x),
        f"NOT_B{width}": rule(one, t.not_),
        f"AND_B{width}": rule(two, t.and_),
        f"OR_B{width}": rule(two, t.or_, violations=n.VIOLATIONS["or"]),
        f"XOR_B{width}": rule(two, t.xor),
        f"BITOP3_B{width}": rule(f"{three} b32", _bitop),
        f"LSHL_B{width}": rule(shift, _shl, violations=n.VIOLATIONS["shl"]),
        f"LSHR_B{width}": rule(shift, _lshr, violations=n.VIOLATIONS["lshr"]),
        f"ASHR_I{width}": rule(shift.replace("b64", "i64"), _ashr, violations=n.VIOLATIONS["ashr"]),
    }
    for name in (f"LSHL_B{width}", f"LSHR_B{width}", f"ASHR_I{width}"):
        rules[name.replace("_", "REV_")] = reversed_rule(rules[name])
    for sign, low, high in (("U", n.umin, n.umax), ("I", n.smin, n.smax)):
        signed, type_ = sign == "I", f"{sign}{width}"
        add, sub = (partial(f, signed=signed) for f in (n.add_saturating, n.sub_saturating))
        pair = two.replace("b64", "i64") if signed else two
        rules |= {f"MIN_{type_}": rule(pair, low), f"MAX_{type_}": rule(pair, high)}
        if width < 64:
            rules |= {
                f"ADD_{type_}": rule(two, t.add, clamped=add, violations=n.VIOLATIONS["add"]),
                f"SUB_{type_}": rule(two, t.sub, clamped=sub, violations=n.VIOLATIONS["sub"]),
                f"MUL_LO_{type_}": rule(two, t.mul, violations=n.VIOLATIONS["mul"]),
                f"MIN3_{type_}": rule(three, _nested(low, low)),
                f"MAX3_{type_}": rule(three, _nested(high, high)),
                f"MINMAX_{type_}": rule(three, _nested(high, low)),
                f"MAXMIN_{type_}": rule(three, _nested(low, high)),
                f"MED3_{type_}": rule(three, partial(_median, low, high)),
            }
    return rules


def _of_sign(sign: str) -> dict[str, Rule]:
    signed = sign == "I"
    wide = "i64" if signed else "b64"

    def extract(x: Term, offset: Term, width: Term) -> Term:
        return n.field(x, n.shift_count(offset, x), n.shift_count(width, x), signed)

    return {
        f"MUL_HI_{sign}32": rule(_TWO, n.mul_hi_i if signed else n.mul_hi_u),
        f"MUL_{sign}32_{sign}24": _multiply(_TWO, 24, signed),
        f"MUL_HI_{sign}32_{sign}24": rule(_TWO, partial(_high24, signed)),
        f"MAD_{sign}32_{sign}24": _multiply(_THREE, 24, signed),
        f"MAD_{sign}32_{sign}16": _multiply("b32 = b16 b16 b32", 16, signed),
        f"MAD_{sign}16": _multiply("b16 = b16 b16 b16", 16, signed),
        f"MAD_{sign}64_{sign}32": rule(f"b64 m = b32 b32 {wide}", partial(_mad64, signed)),
        f"MAD_NC_{sign}64_{sign}32": rule(
            f"b64 = b32 b32 {wide}", lambda *x: _mad64(signed, *x)[0]
        ),
        f"BFE_{sign}32": rule(_THREE, extract),
        f"DOT2_{sign}32_{sign}16": _dot("2b16", 16, signed),
        f"DOT4_{sign}32_{sign}8": _dot("b32", 8, signed),
        f"DOT8_{sign}32_{sign}4": _dot("b32", 4, signed),
        f"CVT_{sign}32_{sign}16": rule("b32 = b16", lambda x: n.extend(x, 32, signed)),
        f"ASHR_PK_{sign}8_I32": rule(
            "b16 = b32 b32 b32",
            lambda a, b, by: t.concat(*(n.saturate(_ashr(x, by), 8, signed) for x in (a, b))),
        ),
    }


def _choose(a: Term, b: Term, mask: Term) -> Term:
    return t.select(mask, b, a)


_ONE, _TWO, _THREE = "b32 = b32", "b32 = b32 b32", "b32 = b32 b32 b32"
_CARRY, _CARRY_IN = "b32 m = b32 b32", "b32 m = b32 b32 m"
_ADD_CLAMPED, _SUB_CLAMPED = _saturating(n.add_carry, -1), _saturating(n.sub_borrow, 0)

RULES = _of_width(16) | _of_width(32) | _of_width(64) | _of_sign("U") | _of_sign("I")
RULES |= {
    "ADD_CO_U32": rule(_CARRY, n.add_carry, clamped=_ADD_CLAMPED, violations=n.VIOLATIONS["add"]),
    "SUB_CO_U32": rule(_CARRY, n.sub_borrow, clamped=_SUB_CLAMPED, violations=n.VIOLATIONS["sub"]),
    "ADDC_U32": rule(_CARRY_IN, n.add_carry, clamped=_ADD_CLAMPED),
    "SUBB_U32": rule(_CARRY_IN, n.sub_borrow, clamped=_SUB_CLAMPED),
    "ADD_U64": rule("b64 = b64 b64", t.add64),
    "SUB_U64": rule("b64 = b64 b64", t.sub64),
    "MUL_U64": rule("b64 = b64 b64", n.mul64),
    "LSHL_ADD_U64": rule("b64 = b64 b32 b64", _shift_and_add),
    "MAD_U32": rule(_THREE, _nested(t.add, t.mul)),
    "ADD3_U32": rule(_THREE, t.add),
    "ADD_LSHL_U32": rule(_THREE, _nested(_shl, t.add)),
    "LSHL_ADD_U32": rule(_THREE, _nested(t.add, _shl)),
    "LSHL_OR_B32": _then_or(_shl),
    "AND_OR_B32": _then_or(t.and_),
    "OR3_B32": _then_or(t.or_),
    "XOR3_B32": rule(_THREE, _nested(t.xor, t.xor)),
    "XAD_U32": rule(_THREE, _nested(t.add, t.xor)),
    "XNOR_B32": rule(_TWO, lambda a, b: t.not_(t.xor(a, b))),
    "BITOP2_B32": rule(_THREE, lambda a, b, table: _bitop(a, b, t.const(0), table)),
    "BFI_B32": rule(_THREE, _blend),
    "BFM_B32": rule(_TWO, lambda size, low: _shl(t.sub(_shl(t.const(1), size), 1), low)),
    "BFREV_B32": rule(_ONE, n.reverse_bits),
    "BCNT_U32_B32": rule(_TWO, lambda x, start: t.add(n.popcount(x), start)),
    "FFBH_U32": rule(_ONE, n.leading_zeros),
    "FFBH_I32": rule(_ONE, n.leading_signs),
    "FFBL_B32": rule(_ONE, n.trailing_zeros),
    "MBCNT_LO_U32_B32": rule(_TWO, partial(_lanes_below, 0)),
    "MBCNT_HI_U32_B32": rule(_TWO, partial(_lanes_below, 1)),
    "PERM_B32": rule(_THREE, _by_constant("permute_bytes", _permute)),
    "ALIGNBIT_B32": rule("b32 = b32 b32 b16", lambda a, b, by: _align(a, b, t.extract(by, 0, 5))),
    "ALIGNBYTE_B32": rule(
        "b32 = b32 b32 b16",
        lambda a, b, by: _align(a, b, t.concat(t.const(0, 3), t.extract(by, 0, 2))),
    ),
    "CNDMASK_B16": rule("b16 = s16 s16 m", _choose),
    "CNDMASK_B32": rule("b32 = s32 s32 m", _choose),
    "CNDMASK_B64": rule("b64 = b64 b64 m", _choose),
    "SAD_U8": _sad(8),
    "SAD_HI_U8": _sad(8, shift=16),
    "MSAD_U8": _sad(8, masked=True),
    "SAD_U16": _sad(16),
    "SAD_U32": _sad(32),
    "LERP_U8": rule(_THREE, _lerp),
    "DOT4_I32_IU8": _dot("iu32", 8, True),
    "DOT8_I32_IU4": _dot("iu32", 4, True),
    "SAT_PK_U8_I16": rule(
        "b16 = b32", lambda x: t.concat(*(n.saturate(half, 8, False) for half in t.halves(x)))
    ),
    "CVT_PK_I16_I32": rule(_TWO, lambda *x: t.concat(*(n.saturate(v, 16, True) for v in x))),
    "CVT_PK_U16_U32": rule(
        _TWO, lambda *x: t.concat(*(t.extract(n.umin(v, t.const(0xFFFF)), 0, 16) for v in x))
    ),
}
RULES |= {
    name.replace("_", "REV_", 1): reversed_rule(RULES[name])
    for name in ("SUB_U16", "SUB_U32", "SUB_CO_U32", "SUBB_U32")
}
RULES |= {
    alias: RULES[name]
    for alias, name in {
        "ACCVGPR_READ_B32": "MOV_B32",
        "ACCVGPR_WRITE_B32": "MOV_B32",
        "ACCVGPR_MOV_B32": "MOV_B32",
        "ADD_NC_U16": "ADD_U16",
        "SUB_NC_U16": "SUB_U16",
        "DOT2C_I32_I16": "DOT2_I32_I16",
        "DOT4C_I32_I8": "DOT4_I32_I8",
        "DOT8C_I32_I4": "DOT8_I32_I4",
    }.items()
}
