"""The closed set of operators, with what a term's `value` and `label` hold for each.

Code compares with the names below the class: an attribute of an enum is six times slower to fetch.
"""

from __future__ import annotations

from enum import IntEnum, auto
from typing import Final


class Op(IntEnum):
    CONST = auto()  # value: the number
    VAR = auto()  # label: its name; value: its flags
    LANE = auto()  # the number of the symbolic lane
    HIGH = auto()  # whether that is 32 or more
    BDD = auto()  # an atom, the condition if it holds, and the condition if not

    EXTRACT = auto()  # value: the first bit
    CONCAT = auto()  # lowest part first
    REPEAT = auto()
    NOT = auto()
    AND = auto()
    OR = auto()
    XOR = auto()
    ITE = auto()  # a guarded write over what was there
    SELECT = auto()  # a choice that the program computes
    SUM = auto()  # label: the factors; value: the constant
    MUL = auto()
    SHL = auto()
    LSHR = auto()
    ASHR = auto()
    EQ = auto()
    ULT = auto()
    SLT = auto()
    CARRY = auto()
    APPLY = auto()  # label: the Operation
    POISON = auto()  # the first argument, but poison where the second holds
    FROZEN = auto()  # in an effect: the plain value of what fills a placeholder
    IS_POISON = auto()  # in an effect: whether that is poison

    BIT = auto()  # the symbolic lane's bit of a word
    BALLOT = auto()  # value: which 32 lanes
    ANY = auto()
    FIRST = auto()
    AT = auto()
    SET_LANE = auto()
    WAVE = auto()  # all lanes of a word, as one argument
    DECIDE = auto()  # the way that a wave takes on a condition which differs by lane
    LAST = auto()  # in the last iteration that this lane ran; value: the loop's number

    LOAD = auto()  # memories, then the base; label: the address space; value: the offset
    SCALAR_LOAD = auto()  # the same, through a cache that need not see the wave's vector stores
    STORE = auto()  # memory, base and word; label and value as for a load
    FETCH = auto()  # an uninterpreted function of memory; label: its name
    SYNCED = auto()  # memory after the event with this number; label: which memory
    RESULT = auto()  # what that event gives back; label: its channel; value: which result


CONST: Final = Op.CONST
VAR: Final = Op.VAR
LANE: Final = Op.LANE
HIGH: Final = Op.HIGH
BDD: Final = Op.BDD
EXTRACT: Final = Op.EXTRACT
CONCAT: Final = Op.CONCAT
REPEAT: Final = Op.REPEAT
NOT: Final = Op.NOT
AND: Final = Op.AND
OR: Final = Op.OR
XOR: Final = Op.XOR
ITE: Final = Op.ITE
SELECT: Final = Op.SELECT
SUM: Final = Op.SUM
MUL: Final = Op.MUL
SHL: Final = Op.SHL
LSHR: Final = Op.LSHR
ASHR: Final = Op.ASHR
EQ: Final = Op.EQ
ULT: Final = Op.ULT
SLT: Final = Op.SLT
CARRY: Final = Op.CARRY
APPLY: Final = Op.APPLY
POISON: Final = Op.POISON
FROZEN: Final = Op.FROZEN
IS_POISON: Final = Op.IS_POISON
BIT: Final = Op.BIT
BALLOT: Final = Op.BALLOT
ANY: Final = Op.ANY
FIRST: Final = Op.FIRST
AT: Final = Op.AT
SET_LANE: Final = Op.SET_LANE
WAVE: Final = Op.WAVE
DECIDE: Final = Op.DECIDE
LAST: Final = Op.LAST
LOAD: Final = Op.LOAD
SCALAR_LOAD: Final = Op.SCALAR_LOAD
STORE: Final = Op.STORE
FETCH: Final = Op.FETCH
SYNCED: Final = Op.SYNCED
RESULT: Final = Op.RESULT

CHOICES: Final = frozenset([ITE, SELECT])
LOADS: Final = frozenset([LOAD, SCALAR_LOAD])
# Their first two arguments may change places.
COMMUTATIVE: Final = frozenset([AND, OR, XOR, MUL, EQ, CARRY])
# Their first argument is taken in other lanes or iterations than the term itself.
ACROSS: Final = frozenset([ANY, BALLOT, FIRST, AT, WAVE, DECIDE, LAST])
# Each lane's result depends on that lane's arguments alone, whichever iteration it is.
LANE_WISE: Final = frozenset([
    EXTRACT, CONCAT, REPEAT, NOT, AND, OR, XOR, ITE, SELECT, SUM, MUL, SHL, LSHR, ASHR, EQ, ULT,
    SLT, CARRY, APPLY, POISON, BDD, BIT, STORE,
])  # fmt: skip
# Equal arguments in one lane give equal results there.
FUNCTIONS: Final = LANE_WISE - {BDD, STORE} | {SET_LANE, FETCH, SYNCED, RESULT}
