"""The scalar ALU. What an opcode does to SCC comes from the ISA, not from its operand list."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial

from verifier import terms as t
from verifier.errors import Undecided
from verifier.isa import hardware, integers, observe, scalar_floats
from verifier.isa.lifter import Lifter, Meaning
from verifier.mir.model import Imm, Reg
from verifier.program.effect import Claim
from verifier.program.location import SCC
from verifier.target.subtarget import Target
from verifier.terms import FALSE, Term

_Binary = Callable[[Term, Term], Term]

_LOGIC: dict[str, _Binary] = {
    "AND": t.and_,
    "OR": t.or_,
    "XOR": t.xor,
    "NAND": lambda a, b: t.not_(t.and_(a, b)),
    "NOR": lambda a, b: t.not_(t.or_(a, b)),
    "XNOR": lambda a, b: t.not_(t.xor(a, b)),
    "ANDN1": lambda a, b: t.and_(t.not_(a), b),
    "ANDN2": lambda a, b: t.and_(a, t.not_(b)),
    "ORN1": lambda a, b: t.or_(t.not_(a), b),
    "ORN2": lambda a, b: t.or_(a, t.not_(b)),
}
_SHIFTS: dict[str, _Binary] = {"LSHL": t.shl, "LSHR": t.lshr, "ASHR": t.ashr}
_EXTREMES: dict[str, _Binary] = {
    "MINI": integers.smin,
    "MINU": integers.umin,
    "MAXI": integers.smax,
    "MAXU": integers.umax,
}
_PRODUCTS: dict[str, _Binary] = {
    "I32": t.mul,
    "HI_U32": integers.mul_hi_u,
    "HI_I32": integers.mul_hi_i,
}
_SEARCHES: dict[str, Callable[[Term], Term]] = {
    "FF0_I32_B": lambda x: integers.trailing_zeros(t.not_(x)),
    "FF1_I32_B": integers.trailing_zeros,
    "FLBIT_I32_B": integers.leading_zeros,
    "FLBIT_I32_I": integers.leading_signs,
}
# The ISA manuals disagree on the SCC of S_MAX for equal inputs.
_MAX_OF_EQUALS = t.Operation("SCC of S_MAX for equal inputs")
_NULLIFIED = t.Operation("what a scalar instruction with a null result does")


def meaning(name: str, target: Target) -> Meaning | None:
    if name.startswith("S_"):
        plain = name[2:].removesuffix("_term").removesuffix("_sideeffects")
        for pattern, function in _MEANINGS.items():
            if match := re.fullmatch(pattern, plain):
                return partial(_with_groups, function, match.groups())
    return scalar_floats.meaning(name, target) or hardware.meaning(name, target)


def _with_groups(function: Callable[..., None], groups: tuple[str, ...], lifter: Lifter) -> None:
    function(lifter, *groups)
    if _is_nullified(lifter):
        lifter.writes = [
            x._replace(value=t.apply(_NULLIFIED, 32, x.value, lifter.held(x.location, whole=True)))
            for x in lifter.writes
        ]
    observe.claim_other_flags(lifter)


def _is_nullified(lifter: Lifter) -> bool:
    """By RDNA4 4.1 such an instruction does nothing. LLVM takes it to set SCC all the same."""
    result = lifter.instruction.operands[0]
    return isinstance(result, Reg) and result.is_def and result.name.startswith("$sgpr_null")


def _source(lifter: Lifter, index: int, bits: int | str = 32, signed: bool = False) -> Term:
    if int(bits) == 64:
        return lifter.literal64(index, signed)
    return lifter.read(index, int(bits), whole=True)


def _words(x: Term) -> tuple[Term, ...]:
    return t.halves(x) if x.width == 64 else (x,)


def _by_word(operation: _Binary, a: Term, b: Term) -> Term:
    return t.concat(*map(operation, _words(a), _words(b)))


def _result(lifter: Lifter, value: Term) -> None:
    """Write the destination, and to SCC whether it is non-zero."""
    lifter.write(0, value)
    lifter.set_scc(t.ne(value, 0))


def _claim(lifter: Lifter, operation: str, a: Term, b: Term) -> None:
    for flag, violated in integers.VIOLATIONS[operation].items():
        if flag in lifter.instruction.flags:
            lifter.claims.append(Claim(flag, violated(a, b)))


def _move(lifter: Lifter, bits: str) -> None:
    lifter.write(0, _source(lifter, 1, bits))


def _move_wide_constant(lifter: Lifter) -> None:
    lifter.write(0, lifter.read(1, 64, whole=True))


def _short(lifter: Lifter, index: int, signed: bool = True) -> Term:
    return integers.extend(t.const(lifter.immediate(index), 16), 32, signed)


def _move_short(lifter: Lifter) -> None:
    lifter.write(0, _short(lifter, 1))


def _choose(lifter: Lifter, a: Term, b: Term) -> None:
    lifter.write(0, _by_word(partial(t.select, lifter.scc()), a, b))


def _select(lifter: Lifter, bits: str) -> None:
    _choose(lifter, _source(lifter, 1, bits), _source(lifter, 2, bits))


def _conditional_move(lifter: Lifter, bits: str | None) -> None:
    new = _source(lifter, 1, bits) if bits else _short(lifter, 1)
    to = lifter.register(0)
    _choose(lifter, new, lifter.read(Reg(to.name, to.sub), new.width, whole=True))


def _logic(lifter: Lifter, name: str, bits: str) -> None:
    a, b = _source(lifter, 1, bits), _source(lifter, 2, bits)
    _result(lifter, _by_word(_LOGIC[name], a, b))
    if name == "OR":
        _claim(lifter, "or", a, b)


def _not(lifter: Lifter, bits: str) -> None:
    _result(lifter, t.not_(_source(lifter, 1, bits)))


def _exec_logic(lifter: Lifter, name: str, kind: str, bits: str) -> None:
    if lifter.register(0).name.startswith("$exec"):  # the manuals order its two writes differently
        raise Undecided(f"{lifter.instruction.opcode} has EXEC as its destination")
    exec_ = Reg("$exec" if bits == "64" else "$exec_lo")
    old = lifter.read(exec_, int(bits), whole=True)
    new = _by_word(_LOGIC[name], _source(lifter, 1, bits), old)
    lifter.write(0, old if kind == "SAVE" else new)
    lifter.write(exec_, new)
    lifter.set_scc(t.ne(new, 0))


def _amount(lifter: Lifter, index: int, bits: int | str) -> Term:
    """A bit number in a word of 32 or 64."""
    return _source(lifter, index, 6 if int(bits) == 64 else 5)


def _shift(lifter: Lifter, name: str, bits: str) -> None:
    x, amount = _source(lifter, 1, bits, name == "ASHR"), _amount(lifter, 2, bits)
    _result(lifter, _SHIFTS[name](x, amount))
    _claim(lifter, name.lower().replace("lshl", "shl"), x, amount)


def _sum(lifter: Lifter, name: str, a: Term, b: Term, signed: bool) -> None:
    value, carry = (integers.add_carry if name == "ADD" else integers.sub_borrow)(a, b)
    overflows = partial(integers.add_overflows if name == "ADD" else integers.sub_overflows, a, b)
    lifter.write(0, value)
    lifter.set_scc(overflows() if signed else carry)
    _claim(lifter, name.lower(), a, b)


def _add(lifter: Lifter, name: str, kind: str) -> None:
    _sum(lifter, name, _source(lifter, 1), _source(lifter, 2), kind == "I")


def _add_short(lifter: Lifter) -> None:
    _sum(lifter, "ADD", _source(lifter, 1), _short(lifter, 2), signed=True)


def _add_with_carry(lifter: Lifter, name: str) -> None:
    operation = integers.add_carry if name == "ADDC" else integers.sub_borrow
    value, carry = operation(_source(lifter, 1), _source(lifter, 2), lifter.scc())
    lifter.write(0, value)
    lifter.set_scc(carry)


def _wide_source(lifter: Lifter, index: int) -> Term:
    """A pseudo holds a true 64-bit constant, and a real opcode what it can encode."""
    if lifter.instruction.opcode.endswith("_PSEUDO"):
        return lifter.read(index, 64, whole=True)
    return _source(lifter, index, 64)


def _add_wide(lifter: Lifter, name: str, pseudo: str | None) -> None:
    operation = t.add64 if name == "ADD" else t.sub64
    lifter.write(0, operation(_wide_source(lifter, 1), _wide_source(lifter, 2)))
    if pseudo:
        observe.clobber(lifter, SCC)


def carry_pseudo(lifter: Lifter, by_lane: bool = False) -> None:
    """A sum whose carries are lane masks, as the VALU wants them should it have to take over.

    Before si-fix-sgpr-copies each lane may have its own carry. Later any set bit is one.
    """
    name = lifter.instruction.opcode
    carry = FALSE
    if "_CO_" in name and by_lane:
        carry = lifter.mask(4)
    elif "_CO_" in name:
        given = lifter.operand(4)
        words = lifter.words(given, whole=True) if isinstance(given, Reg) else [lifter.read(given)]
        carry = t.ne(t.concat(*words), 0)
    operation = integers.add_carry if "ADD" in name else integers.sub_borrow
    value, carry = operation(_source(lifter, 2), _source(lifter, 3), carry)
    lifter.write(0, value)
    count = len(lifter.span(lifter.register(1)).locations)
    lifter.write(1, [t.select(carry, t.const(-1), t.const(0))] * count)
    observe.clobber(lifter, SCC)


def carry_pseudo_by_lane(lifter: Lifter) -> None:
    carry_pseudo(lifter, by_lane=True)


def _shift_add(lifter: Lifter, amount: str) -> None:
    a, b = _source(lifter, 1), _source(lifter, 2)
    value, carry = integers.add_carry(t.shl(a, int(amount)), b)
    lifter.write(0, value)
    lifter.set_scc(t.either(carry, t.ne(t.lshr(a, 32 - int(amount)), 0)))


def _extreme(lifter: Lifter, name: str, kind: str) -> None:
    a, b = _source(lifter, 1), _source(lifter, 2)
    lifter.write(0, _EXTREMES[name + kind](a, b))
    first = integers.compare("LT" if name == "MIN" else "GT", a, b, kind == "I")
    if name == "MAX":
        first = t.either(first, t.both(t.eq(a, b), t.apply(_MAX_OF_EQUALS, 0, a)))
    lifter.set_scc(first)


def _multiply(lifter: Lifter, name: str) -> None:
    a, b = _source(lifter, 1), _source(lifter, 2)
    lifter.write(0, _PRODUCTS[name](a, b))
    if name == "I32":
        _claim(lifter, "mul", a, b)


def _multiply_short(lifter: Lifter) -> None:
    a, b = _source(lifter, 1), _short(lifter, 2)
    lifter.write(0, t.mul(a, b))
    _claim(lifter, "mul", a, b)


def _multiply_wide(lifter: Lifter, kind: str | None) -> None:
    """The pseudos promise extended 32-bit factors, and become a full or a half product."""
    a, b = _wide_source(lifter, 1), _wide_source(lifter, 2)
    lifter.write(0, integers.mul64(a, b))
    if kind:
        wide = (t.ne(x, integers.extend(t.halves(x)[0], 64, kind == "I")) for x in (a, b))
        lifter.claims.append(Claim("extended 32-bit factors", t.some(wide)))


def _absolute(lifter: Lifter, difference: str | None) -> None:
    x = _source(lifter, 1)
    if difference:
        x = t.sub(x, _source(lifter, 2))
    _result(lifter, integers.smax(x, t.neg(x)))


def _extract_field(lifter: Lifter, kind: str, bits: str) -> None:
    x, offset = _source(lifter, 1, bits, kind == "I"), _amount(lifter, 2, bits)
    _result(lifter, integers.field(x, offset, t.extract(_source(lifter, 2), 16, 7), kind == "I"))


def _field_mask(lifter: Lifter, bits: str) -> None:
    ones = t.sub(t.shl(t.const(1, int(bits)), _amount(lifter, 1, bits)), 1)
    lifter.write(0, t.shl(ones, _amount(lifter, 2, bits)))


def _count(lifter: Lifter, value: str, bits: str) -> None:
    x = _source(lifter, 1, bits)
    _result(lifter, integers.popcount(x if value == "1" else t.not_(x)))


def _search(lifter: Lifter, name: str = "FLBIT_I32_I", bits: str = "32") -> None:
    lifter.write(0, _SEARCHES[name](_source(lifter, 1, bits, name.endswith("_I"))))


def _reverse(lifter: Lifter, bits: str) -> None:
    lifter.write(0, integers.reverse_bits(_source(lifter, 1, bits)))


def _sign_extend(lifter: Lifter, bits: str) -> None:
    lifter.write(0, t.sext(_source(lifter, 1, bits), 32))


def _set_bit(lifter: Lifter, value: str, bits: str) -> None:
    bit = t.shl(t.const(1, int(bits)), _amount(lifter, 1, bits))
    lifter.write(
        0, _by_word(_LOGIC["OR" if value == "1" else "ANDN2"], _source(lifter, 2, bits), bit)
    )


def _test_bit(lifter: Lifter, value: str, bits: str) -> None:
    moved = t.lshr(_source(lifter, 0, bits), _amount(lifter, 1, bits))
    lifter.set_scc(t.eq(t.extract(moved, 0, 1), int(value)))


def _replicate(lifter: Lifter) -> None:
    x = _source(lifter, 1)
    lifter.write(0, t.concat(*(t.repeat(t.extract(x, bit, 1), 2) for bit in range(32))))


def _pack(lifter: Lifter, first: str, second: str) -> None:
    def half(index: int, which: str) -> Term:
        return (
            t.extract(_source(lifter, index), 16, 16)
            if which == "H"
            else _source(lifter, index, 16)
        )

    lifter.write(0, t.concat(half(1, first), half(2, second)))


def whole_quads(lanes: Term) -> Term:
    """The lanes whose quad holds one of `lanes`."""
    return t.some([lanes, *(t.at(lanes, t.xor(t.LANE, other)) for other in (1, 2, 3))])


def _quads(lifter: Lifter, bits: str) -> list[Term]:
    x = _source(lifter, 1, bits)
    return [t.from_condition(t.ne(t.extract(x, low, 4), 0), 1) for low in range(0, x.width, 4)]


def _whole_quad_mode(lifter: Lifter, bits: str) -> None:
    if int(bits) == lifter.wave_size and not isinstance(lifter.operand(1), Imm):
        lanes = lifter.mask(1, whole=True)
        lifter.write_mask(0, whole_quads(lanes))
        lifter.set_scc(t.any_lane(lanes))
    else:
        _result(lifter, t.concat(*(t.repeat(quad, 4) for quad in _quads(lifter, bits))))


def _quad_mask(lifter: Lifter, bits: str) -> None:
    lifter.write(0, t.zext(t.concat(*_quads(lifter, bits)), int(bits)))
    lifter.set_scc(t.ne(_source(lifter, 1, bits), 0))


def _compare(lifter: Lifter, condition: str, kind: str, bits: str) -> None:
    a, b = _source(lifter, 0, bits), _source(lifter, 1, bits)
    lifter.set_scc(integers.compare(condition, a, b, kind == "I"))


def _compare_short(lifter: Lifter, condition: str, kind: str) -> None:
    signed = kind == "I"
    lifter.set_scc(
        integers.compare(condition, _source(lifter, 0), _short(lifter, 1, signed), signed)
    )


_ANY_LOGIC = "|".join(_LOGIC)
_MEANINGS: dict[str, Callable[..., None]] = {
    r"MOV_B(32|64)": _move,
    r"INVERSE_BALLOT_U32": partial(_move, bits="32"),
    r"MOV_B64_IMM_PSEUDO|INVERSE_BALLOT_U64": _move_wide_constant,
    r"MOVK_I32": _move_short,
    r"CSELECT_B(32|64)": _select,
    r"CMOV_B(32|64)|CMOVK_I32": _conditional_move,
    rf"({_ANY_LOGIC})_B(32|64)": _logic,
    rf"({_ANY_LOGIC})_(SAVE|WR)EXEC_B(32|64)": _exec_logic,
    r"NOT_B(32|64)": _not,
    r"(LSHL|LSHR|ASHR)_[BI](32|64)": _shift,
    r"(ADD|SUB)_([IU])32": _add,
    r"ADDK_I32": _add_short,
    r"(ADDC|SUBB)_U32": _add_with_carry,
    r"(ADD|SUB)_U64(_PSEUDO)?": _add_wide,
    r"(?:UADDO|USUBO|ADD_CO|SUB_CO)_PSEUDO": carry_pseudo,
    r"LSHL([1-4])_ADD_U32": _shift_add,
    r"(MIN|MAX)_([IU])32": _extreme,
    r"MUL_(I32|HI_[IU]32)": _multiply,
    r"MULK_I32": _multiply_short,
    r"MUL_U64|MUL_([IU])64_[IU]32_PSEUDO": _multiply_wide,
    r"ABS(DIFF)?_I32": _absolute,
    r"BFE_([IU])(32|64)": _extract_field,
    r"BFM_B(32|64)": _field_mask,
    r"BCNT([01])_I32_B(32|64)": _count,
    r"(FF[01]_I32_B|FLBIT_I32_[BI])(32|64)": _search,
    r"FLBIT_I32": _search,
    r"BREV_B(32|64)": _reverse,
    r"SEXT_I32_I(8|16)": _sign_extend,
    r"BITSET([01])_B(32|64)": _set_bit,
    r"BITCMP([01])_B(32|64)": _test_bit,
    r"BITREPLICATE_B64_B32": _replicate,
    r"PACK_([LH])([LH])_B32_B16": _pack,
    r"WQM_B(32|64)": _whole_quad_mode,
    r"QUADMASK_B(32|64)": _quad_mask,
    r"CMP_(EQ|LG|LT|LE|GT|GE)_([IU])(32|64)": _compare,
    r"CMPK_(EQ|LG|LT|LE|GT|GE)_([IU])32": _compare_short,
}
