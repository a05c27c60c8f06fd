"""What each constructor means: on Python's integers and, where it is lane-wise, in SMT-LIB."""

import operator
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from verifier import terms as t
from verifier.isa import integers
from verifier.terms import arithmetic, lanes, logic, ops, words


class Operation(NamedTuple):
    name: str
    family: str
    operands: Callable  # from a pool
    build: Callable
    meaning: Callable  # from the operands' widths, and then their values in each lane
    smt: str | Callable | None = None


def each(function):
    """A meaning for one lane, given the first word's width."""

    def meaning(widths, *args):
        size = len(next(x for x in args if isinstance(x, list)))
        width = next(filter(None, widths), 0)
        one = cache(lambda *values: function(width, *values))
        return map(one, *(x if isinstance(x, list) else [x] * size for x in args))

    return meaning


def plain(function):
    return each(lambda _, *values: function(*values))


def signed(width, x):
    return x - (x >> width - 1 << width)


def one(pool):
    return (pool.word(),)


def two(pool):
    first = pool.word()
    return pool.random.sample([first, pool.word(first.width)], 2)


def two_of(width):
    return lambda pool: (pool.word(width), pool.word(width))


def conditions(count):
    return lambda pool: [pool.condition() for _ in range(count)]


def choice(pool):
    width = pool.word().width
    if pool.random.random() < 0.3:
        return pool.condition(), pool.constant(width), pool.constant(width)
    return pool.condition(), pool.word(width), pool.word(width)


def span(pool, width):
    random = pool.random
    unit = 8 if width % 8 == 0 and random.random() < 0.7 else 1
    low = random.choice((0, random.randrange(width // unit)))
    return unit * low, unit * random.randint(1, width // unit - low)


def slices(pool):
    x = pool.word()
    return x, *span(pool, x.width)


def beside(pool):
    """Two words that fit in one; often neighbouring slices, or a word and zeros."""
    x, kind = pool.word(), pool.random.randrange(3)
    if kind == 0 and x.width > 1:
        low, width = span(pool, x.width - 1) if x.width % 8 else span(pool, max(x.width - 8, 1))
        rest = pool.random.choice((x.width - low - width, 1))
        halves = [pool.apply(EXTRACT, x, low, width), pool.apply(EXTRACT, x, low + width, rest)]
        return [pool.apply(NOT, x) for x in halves] if pool.random.random() < 0.2 else halves
    x = x if x.width < 64 else pool.apply(EXTRACT, x, 0, 32)
    if kind == 1:
        return pool.random.sample([x, pool.constant(min(64 - x.width, 32 - x.width % 32))], 2)
    return x, pool.pick(lambda y: 0 < y.width <= 64 - x.width)


def wider(pool):
    x = pool.word()
    return x, pool.random.choice([width for width in (16, 32, 32, 64) if width >= x.width])


def field(pool):
    x = pool.word()
    low, width = span(pool, x.width)
    return x, low, pool.apply(EXTRACT, pool.pick(lambda y: y.width >= width), 0, width)


def shifted(pool):
    x = pool.word()
    if pool.random.random() < 0.7:
        return x, pool.constant(x.width, pool.random.randrange(x.width + 1))
    return x, pool.word(x.width)


def lane_number(pool, uniform=False):
    kind = pool.random.randrange(4)
    if kind == 0:
        return pool.constant(32, pool.random.choice((0, 1, pool.size - 1)))
    if kind == 1:
        return pool.apply(FIRST, pool.condition())
    if kind == 2:
        return pool.pick(lambda x: x.width == 32 and is_lane(x.term, pool.size))
    return pool.apply(AND, pool.word(32, uniform), pool.constant(32, pool.size - 1))


def is_lane(term, size):
    return term.op in (ops.FIRST, ops.LANE) or words.largest(term) < size


def mask_words(pool):
    return [pool.word(32) for _ in range(pool.size // 32)]


def ballots(pool):
    """A mask of the whole wave as one 64-bit word, and something to compare it with."""
    condition = pool.condition()
    halves = [pool.apply(BALLOT, condition, half % (pool.size // 32)) for half in (0, 1)]
    return pool.apply(CONCAT, *halves), pool.word(64)


def long_sum(pool):
    total = pool.word(32)
    for _ in range(pool.random.choice((2, 2, 14))):
        total = pool.apply(ADD, total, pool.apply(XOR, pool.word(32), pool.word(32)))
    return total, pool.word(32)


def small_sum(pool):
    """A sum that may or may not reach the top of its word, to be widened."""
    x = pool.apply(ZEXT, pool.apply(EXTRACT, pool.word(32), 0, pool.random.randint(1, 15)), 16)
    limit = 0xFFFF - words.largest(x.term)
    return pool.apply(ADD, x, pool.constant(16, limit + pool.random.randint(-1, 1) & 0xFFFF)), 32


def scaled_sum(pool):
    """A multiple of an aligned word, plus a constant, to be sliced near the alignment."""
    count = pool.random.randint(1, 16)
    x = pool.apply(SHL, pool.word(32), pool.constant(32, count))
    x = pool.apply(MUL, x, pool.constant(32, pool.random.choice((1, 1, 3, 0xFFFFFFFF))))
    low = count + pool.random.randint(-1, 1)
    return pool.apply(ADD, x, pool.constant(32)), low, pool.random.choice((8, 32 - low))


def shifted_out(pool):
    """A sum whose one summand may be lost to a factor."""
    x = pool.apply(SHL, pool.word(32), pool.constant(32, pool.random.randint(8, 24)))
    return pool.apply(ADD, x, pool.constant(32)), pool.constant(32, 3 << 16)


def written_twice(pool):
    value = pool.word(32)
    return pool.condition(), value, pool.apply(ITE, pool.condition(), value, pool.word(32))


def one_bit(pool):
    return pool.apply(EXTRACT, pool.word(32), pool.random.randrange(32), 1), pool.constant(1)


def first_of(_, members):
    return [members.index(1) if 1 in members else 0] * len(members)


def ballot_of(_, members, half):
    return [sum(bit << i for i, bit in enumerate(members[32 * half :][:32]))] * len(members)


def binary(name, family, build, function, smt, operands=two):
    return Operation(name, family, operands, build, function, f"({smt} {{0}} {{1}})")


def insert_bits(widths, words, low, fields):
    mask = (1 << widths[1]) - 1 << low
    return [x & ~mask | y << low for x, y in zip(words, fields, strict=True)]


def _extend(kind):
    return lambda widths, x, width: f"((_ {kind}_extend {width - widths[0]}) {x})"


def _extreme(name, pick, is_signed):
    key = (lambda width: lambda x: signed(width, x)) if is_signed else lambda _: None
    meaning = each(lambda width, a, b: pick(a, b, key=key(width)))
    order = f"bv{'s' if is_signed else 'u'}{'l' if pick is min else 'g'}t"
    smt = f"(ite ({order} {{0}} {{1}}) {{0}} {{1}})"
    return Operation(name, "arithmetic", two_of(32), getattr(integers, name), meaning, smt)


def _with_carry(name, part, function):
    def operands(pool):
        return *two_of(32)(pool), pool.condition()

    def build(*args):
        return getattr(integers, name)(*args)[part]

    return Operation(f"{name} {part}", "arithmetic", operands, build, plain(function))


# fmt: off
EXTRACT = Operation(
    "extract", "words", slices, t.extract, plain(lambda x, low, _: x >> low),
    lambda _, x, low, width: f"((_ extract {low + width - 1} {low}) {x})",
)
CONCAT = Operation(
    "concat", "words", beside, t.concat, each(lambda w, a, b: a | b << w), "(concat {1} {0})"
)
NOT = Operation("not", "words", one, t.not_, plain(operator.invert), "(bvnot {0})")
AND = binary("and", "words", t.and_, plain(operator.and_), "bvand")
XOR = binary("xor", "words", t.xor, plain(operator.xor), "bvxor")
ZEXT = Operation("zext", "words", wider, t.zext, plain(lambda x, _: x), _extend("zero"))
ADD = binary("add", "arithmetic", t.add, plain(operator.add), "bvadd")
MUL = binary("mul", "arithmetic", t.mul, plain(operator.mul), "bvmul")
SHL = binary("shl", "arithmetic", t.shl, plain(lambda x, n: x << min(n, 64)), "bvshl", shifted)
EQ = binary("eq", "words", t.eq, plain(operator.eq), "=")
ITE = Operation(
    "ite", "words", choice, t.ite, plain(lambda c, a, b: a if c else b), "(ite {0} {1} {2})"
)
FIRST = Operation("first_lane", "lanes", conditions(1), t.first_lane, first_of)
BALLOT = Operation(
    "ballot", "lanes", lambda pool: (pool.condition(), pool.random.randrange(pool.size // 32)),
    t.ballot, ballot_of,
)
ANY = Operation("any_lane", "lanes", conditions(1), t.any_lane, lambda _, x: [any(x)] * len(x))
AT = Operation(
    "at", "lanes", lambda pool: (pool.pick(lambda x: x.width in (0, 32)), lane_number(pool)), t.at,
    lambda _, x, numbers: [x[lane] for lane in numbers],
)

OPERATIONS = [
    EXTRACT, CONCAT, NOT, AND, XOR, ZEXT, ADD, MUL, SHL, EQ, ITE, FIRST, BALLOT, ANY, AT,
    ITE._replace(name="select", build=t.select),
    ITE._replace(name="choose", family="logic", operands=conditions(3)),
    ITE._replace(name="write", family="logic", operands=lambda p: (p.condition(), *two_of(32)(p))),
    binary("or", "words", t.or_, plain(operator.or_), "bvor"),
    Operation("sext", "words", wider, t.sext, each(lambda w, x, _: signed(w, x)), _extend("sign")),
    Operation("insert", "words", field, t.insert, insert_bits),
    Operation("from_condition", "words", conditions(1), t.from_condition, plain(int)),
    ITE._replace(family="logic", operands=written_twice),
    EQ._replace(operands=one_bit),
    ADD._replace(operands=long_sum),
    Operation(
        "linear", "arithmetic", shifted_out,
        lambda x, factor: words.linear(32, [(x, factor.value // 3)]),
        plain(lambda x, factor: x * (factor // 3)),
    ),
    ZEXT._replace(family="arithmetic", operands=small_sum),
    EXTRACT._replace(family="arithmetic", operands=scaled_sum),
    binary("sub", "arithmetic", t.sub, plain(operator.sub), "bvsub"),
    binary("add64", "arithmetic", t.add64, plain(operator.add), "bvadd", two_of(64)),
    binary("sub64", "arithmetic", t.sub64, plain(operator.sub), "bvsub", two_of(64)),
    Operation("mul64", "arithmetic", two_of(64), integers.mul64, plain(operator.mul)),
    Operation("neg", "arithmetic", one, t.neg, plain(operator.neg), "(bvneg {0})"),
    binary("lshr", "arithmetic", t.lshr, plain(operator.rshift), "bvlshr", shifted),
    binary(
        "ashr", "arithmetic", t.ashr, each(lambda w, x, n: signed(w, x) >> n), "bvashr", shifted
    ),
    binary("ne", "arithmetic", t.ne, plain(operator.ne), "distinct"),
    binary("ult", "arithmetic", t.ult, plain(operator.lt), "bvult"),
    binary("slt", "arithmetic", t.slt, each(lambda w, a, b: signed(w, a) < signed(w, b)), "bvslt"),
    Operation(
        "carry", "arithmetic", two, t.carry, each(lambda w, a, b: a + b >> w),
        "(bvugt {0} (bvnot {1}))",
    ),
    Operation(
        "address", "arithmetic", lambda p: (p.word(64),), arithmetic.address, plain(int), "{0}"
    ),
    Operation(
        "split_offset", "arithmetic", one, lambda x: t.add(*arithmetic.split_offset(x)), plain(int),
        "{0}",
    ),
    _extreme("umin", min, False), _extreme("umax", max, False),
    _extreme("smin", min, True), _extreme("smax", max, True),
    Operation(
        "mul_hi_u", "arithmetic", two_of(32), integers.mul_hi_u, plain(lambda a, b: a * b >> 32)
    ),
    Operation(
        "mul_hi_i", "arithmetic", two_of(32), integers.mul_hi_i,
        plain(lambda a, b: signed(32, a) * signed(32, b) >> 32),
    ),
    _with_carry("add_carry", 0, lambda a, b, c: a + b + c),
    _with_carry("add_carry", 1, lambda a, b, c: a + b + c >> 32),
    _with_carry("sub_borrow", 0, lambda a, b, c: a - b - c),
    _with_carry("sub_borrow", 1, lambda a, b, c: a - b - c < 0),
    Operation("negate", "logic", conditions(1), t.negate, plain(operator.not_), "(not {0})"),
    binary("both", "logic", t.both, plain(operator.and_), "and", conditions(2)),
    binary("either", "logic", t.either, plain(operator.or_), "or", conditions(2)),
    binary("differ", "logic", t.differ, plain(operator.xor), "xor", conditions(2)),
    Operation("without", "logic", conditions(2), t.without, plain(operator.gt)),
    Operation("settle", "lanes", conditions(1), lanes.settle, plain(int)),
    Operation(
        "skip branch", "lanes", conditions(3),
        lambda c, a, b: logic.choose(t.any_lane(c), logic.choose(c, a, b), b),
        plain(lambda c, a, b: a if c else b),
    ),
    EQ._replace(family="lanes", operands=ballots),
    Operation(
        "mask_bit", "lanes", mask_words, t.mask_bit,
        lambda _, *words: [words[i // 32][i] >> i % 32 for i in range(len(words[0]))],
    ),
    Operation(
        "set_lane", "lanes", lambda p: (p.word(32), lane_number(p, True), p.word(32)), t.set_lane,
        lambda _, old, at, new: [new[i] if at[i] == i else x for i, x in enumerate(old)],
    ),
]
# fmt: on
