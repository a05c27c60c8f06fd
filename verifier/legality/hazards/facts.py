"""What a hazard table may ask about a target, a function, an instruction or a pair of them.

Each fact is given a `Context` and its quoted arguments. It answers with a number if the target and
the opcode decide it, and otherwise with a function of the subject.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from fnmatch import fnmatchcase
from functools import reduce
from operator import attrgetter, or_
from types import MappingProxyType
from typing import Any, NamedTuple

from verifier.legality import constants, operands
from verifier.legality.hazards.accesses import ALL, NAMED, Accesses, bits_of, operand_bits
from verifier.mir.model import Function, Imm
from verifier.target import abi, counters, landmarks
from verifier.target.subtarget import Target
from verifier.target.tables import Opcode

Value = int | Callable[[Any], int]

SET, NUMBER = "a condition or set of registers", "a number"
TARGET, FUNCTION, INSTRUCTION, PAIR = "target", "function", "instruction", "pair"
NO_WAIT = 255
FLAGS = frozenset(line.split()[0] for line in landmarks.FLAGS.strip().splitlines()) | {
    *("Branch", "IndirectBranch", "Call", "Return", "Compare", "MayLoad", "MayStore")
}
_NO_OPCODE = Opcode("", (), 0, {}, (), (), frozenset())


class HazardContext(NamedTuple):
    target: Target
    opcode: Opcode = _NO_OPCODE


class TableFact(NamedTuple):
    about: str
    kind: str
    answer: Callable[[HazardContext, list[str]], Value]
    quoted: bool = False  # takes one string of words, as in `operand('src0 src1')`


def truth(holds: object) -> int:
    return ALL if holds else 0


def matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def _indexes(context: HazardContext, names: list[str]) -> list[int]:
    return [context.opcode.index[name] for name in names if name in context.opcode.index]


def _operand(context: HazardContext, names: list[str]) -> Value:
    if not (indexes := _indexes(context, names)):
        return 0
    return lambda x: reduce(or_, [operand_bits(x.instruction, index) for index in indexes])


def _immediate(context: HazardContext, names: list[str]) -> Value:
    if not (indexes := _indexes(context, names)):
        return 0

    def value(x: Accesses) -> int:
        found = x.instruction.operands[indexes[0] : indexes[0] + 1]
        return next((operand.value for operand in found if type(operand) is Imm), 0)

    return value


def _width(context: HazardContext, names: list[str]) -> Value:
    classes = (context.opcode.operands[n].register_class for n in _indexes(context, names))
    found = (context.target.register_class(name) for name in classes if name)
    return max((register_class.bits for register_class in found if register_class), default=0)


def _wait(context: HazardContext, names: list[str]) -> Value:
    if not counters.is_wait(context.opcode.name):
        return NO_WAIT

    def outstanding(x: Accesses) -> int:
        if counters.adds_register(x.instruction):
            return NO_WAIT
        asked = counters.asked(x.instruction, context.target.generation)
        return max(asked.get(name, NO_WAIT) for name in names)

    return outstanding


def _literal(context: HazardContext, names: list[str]) -> Value:
    slots, llvm = context.opcode.operands, context.target.llvm
    if any(slot.type.startswith("KIMM") for slot in slots):
        return ALL
    return lambda x: truth(
        any(
            type(operand) is Imm and not constants.is_inline(operand.value, slot.type, llvm)
            for operand, slot in zip(x.instruction.operands, slots, strict=False)
            if slot.register_class
        )
    )


def _attribute(context: HazardContext, words: list[str]) -> Value:
    def present(function: Function) -> int:
        attributes = function.ir.attributes if function.ir else {}
        return truth(any(matches(f"{key}={value}", words) for key, value in attributes.items()))

    return present


def _convention(context: HazardContext, words: list[str]) -> Value:
    return lambda function: truth(function.ir and matches(function.ir.calling_convention, words))


def _same_opcode(pair: tuple[Accesses, Accesses]) -> int:
    return truth(operands.family(pair[0].opcode.name) == operands.family(pair[1].opcode.name))


def _constant(value: int) -> TableFact:
    return TableFact(TARGET, SET, lambda context, words: value)


def _flag(name: str) -> TableFact:
    return TableFact(INSTRUCTION, SET, lambda context, words: truth(name in context.opcode.flags))


def _asked(about: str, value: Callable[[Any], int]) -> TableFact:
    return TableFact(about, SET, lambda context, words: value)


def _of_target(name: str) -> TableFact:
    return TableFact(TARGET, NUMBER, lambda context, words: int(getattr(context.target, name)))


def _test(about: str, holds: Callable[[HazardContext, list[str]], object]) -> TableFact:
    return TableFact(about, SET, lambda context, words: truth(holds(context, words)), True)


FACTS: Mapping[str, TableFact] = MappingProxyType(
    {name: _constant(bits) for name, bits in {**NAMED, "true": ALL, "false": 0}.items()}
    | {name: _of_target(name) for name in ("generation", "wave_size", "llvm")}
    | {name: _flag(name) for name in FLAGS}
    | {
        name: _asked(INSTRUCTION, attrgetter(name))
        for name in ("reads", "writes", "sources", "mentions")
    }
    | {
        "feature": _test(TARGET, lambda c, words: any(map(c.target.has, words))),
        "processor": _test(TARGET, lambda c, words: matches(c.target.mcpu, words)),
        "mattr": _test(TARGET, lambda c, words: set(words) & set(c.target.mattr.split(","))),
        "registers": TableFact(
            TARGET, SET, lambda c, words: reduce(or_, map(bits_of, words)), True
        ),
        "assembly": _asked(FUNCTION, lambda function: truth(function.form == "asm")),
        "has_caller": _asked(FUNCTION, lambda function: truth(abi.is_entry(function) is False)),
        "attribute": TableFact(FUNCTION, SET, _attribute, True),
        "convention": TableFact(FUNCTION, SET, _convention, True),
        "opcode": _test(
            INSTRUCTION,
            lambda c, words: (
                matches(c.opcode.name, words) or matches(operands.family(c.opcode.name), words)
            ),
        ),
        "has": _test(INSTRUCTION, _indexes),
        "operand": TableFact(INSTRUCTION, SET, _operand, True),
        "imm": TableFact(INSTRUCTION, NUMBER, _immediate, True),
        "bits": TableFact(INSTRUCTION, NUMBER, _width, True),
        "wait": TableFact(INSTRUCTION, NUMBER, _wait, True),
        "literal": TableFact(INSTRUCTION, SET, _literal),
        "same_opcode": _asked(PAIR, _same_opcode),
    }
)
