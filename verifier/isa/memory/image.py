"""Image instructions. A load is an opaque word for each channel; a store or atomic is an event.

The encoding variants and the NSA forms of an operation share their names, so a pass may change the
form, or merge loads of different channels.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import partial

from verifier import terms as t
from verifier.errors import Undecided
from verifier.isa.lifter import Lifter, Meaning
from verifier.isa.memory import events, transfer
from verifier.isa.memory.ordering import is_ordered
from verifier.program.effect import Space
from verifier.terms import Term

_FORM = re.compile(r"_(V\d+|nsa|sa|gfx\w+|si|vi|NORTN|nortn)(?=_|$)")
_SWITCHES = ("unorm", "r128", "a16", "da", "d16", "tfe", "lwe")
# By `dim`: how many coordinates, and how many gradients.
_DIMENSIONS = ((1, 2), (2, 4), (3, 6), (3, 4), (2, 2), (3, 4), (3, 4), (4, 4))


def meaning(name: str) -> Meaning | None:
    operation = _FORM.sub("", name)
    return partial(_write if re.match("IMAGE_(STORE|ATOMIC)", name) else _read, operation)


def _kind(lifter: Lifter, operation: str) -> str:
    switches = [name for name in _SWITCHES if lifter.immediate(name, 0)]
    dimension = [f"dim {lifter.immediate('dim')}"] if lifter.has("dim") else []
    return " ".join([operation, *dimension, *switches])


def _operands(lifter: Lifter, names: Sequence[str], whole: bool = False) -> list[Term]:
    return [word for name in names if lifter.has(name) for word in lifter.words(name, whole)]


def _descriptors(lifter: Lifter) -> list[Term]:
    return _operands(lifter, ("srsrc", "rsrc", "ssamp", "samp"))


def _address(lifter: Lifter, operation: str, whole: bool = False) -> list[Term]:
    """The address words, without those that only pad a tuple to 8 or 16 registers."""
    words = _operands(lifter, ("vaddr", *(f"vaddr{i}" for i in range(13))), whole)
    if len(words) < 8 or not lifter.has("dim"):
        return words
    parts = set(operation.split("_"))
    coordinates, gradients = _DIMENSIONS[lifter.immediate("dim") & 7]
    coordinates += bool(parts & {"L", "CL", "MIP"})
    count = len(parts & {"O", "B", "C"})
    count += -(-coordinates // 2) if lifter.immediate("a16", 0) else coordinates
    if parts & {"D", "CD"}:
        count += (gradients // 2 + 1) & ~1 if "G16" in parts else gradients
    return words[:count]


def _write(operation: str, lifter: Lifter) -> None:
    values: dict[str, Sequence[Term]] = {
        "address": _address(lifter, operation),
        "descriptor": _descriptors(lifter),
        "data": lifter.words("vdata"),
    }
    kind = f"{_kind(lifter, operation)} dmask {lifter.immediate('dmask')}"
    events.of_values(lifter, kind, values, Space.GLOBAL)


def _has_status(lifter: Lifter) -> bool:
    return bool(lifter.immediate("tfe", 0) or lifter.immediate("lwe", 0))


def _channels(lifter: Lifter, operation: str, count: int) -> list[str]:
    """A name for each of `count` result words."""
    mask = lifter.immediate("dmask", 0)
    channels = [f"channel {bit}" for bit in range(4) if mask >> bit & 1]
    if _has_status(lifter):
        channels.append(f"the status for dmask {mask}")
    packed = lifter.immediate("d16", 0) or re.search("GATHER|MSAA|BVH", operation)
    if packed or len(channels) != count:
        return [f"word {index} for dmask {mask}" for index in range(count)]
    return channels


def _read(operation: str, lifter: Lifter) -> None:
    assert lifter.opcode is not None
    if lifter.opcode.defs > 1:
        raise Undecided(f"{lifter.instruction.opcode} has several results, which is not modelled")
    if not lifter.opcode.defs:
        return
    kind, count = _kind(lifter, operation), len(lifter.span(lifter.register(0)).locations)
    arguments = _address(lifter, operation)
    if "WQM" in lifter.opcode.flags:
        # Derivatives are differences within the quad, whether or not those lanes are active.
        quad = [t.insert(t.LANE, 0, t.const(lane, 2)) for lane in range(4)]
        arguments += [t.at(x, lane) for x in _address(lifter, operation, True) for lane in quad]
    arguments += _descriptors(lifter)
    parts = _channels(lifter, operation, count)
    if is_ordered(lifter.instruction):
        values = {"operand": arguments, "preset": transfer.preset(lifter)}
        events.of_values(lifter, f"{kind}: {', '.join(parts)}", values, Space.GLOBAL)
    elif operation in ("IMAGE_GET_RESINFO", "IMAGE_GET_LOD"):
        lifter.write(0, [t.apply(t.Operation(f"{x} of {kind}"), 32, *arguments) for x in parts])
    else:
        lifter.write(0, transfer.opaque_words(lifter, kind, parts, arguments, _has_status(lifter)))
