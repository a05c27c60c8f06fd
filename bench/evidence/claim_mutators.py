"""Faults in what a function says of itself: flags, memory operands, implicit operands, its frame.

Few of these change what the hardware does. They show once a later step acts on them.
"""

from __future__ import annotations

from dataclasses import replace

from bench.evidence.draft import Draft
from verifier.mir.memory import format_memory, parse_memory
from verifier.mir.model import Instruction, MemOperand, Reg, RegMask

_VALUE_FLAGS = {
    ("ADD_U32", "ADD_I32", "SUB_U32", "SUB_I32", "ADD_CO", "MUL_I32", "LSHL"): ("nsw", "nuw"),
    ("_OR_B32", "_OR_B64"): ("disjoint",),
    ("LSHR", "ASHR"): ("exact",),
    ("_F16", "_F32", "_F64"): ("nnan", "ninf", "nsz", "contract", "reassoc", "afn", "arcp"),
}
_ACCESS_FLAGS = ("volatile", "invariant", "dereferenceable", "non-temporal", "amdgpu-noclobber")
_ORDERINGS = (None, "unordered", "monotonic", "seq_cst")
_SCOPES = (None, "singlethread", "wavefront", "workgroup", "agent")


def flag(draft: Draft) -> None:
    """Add a value flag: no wrap, no shared bit, no bit shifted out, or a fast-math licence."""

    def fitting(x: Instruction) -> list[str]:
        rows = (flags for words, flags in _VALUE_FLAGS.items() if any(w in x.opcode for w in words))
        return [name for flags in rows for name in flags if name not in x.flags]

    site = draft.site(fitting)
    draft.change(site, flags=site.instruction.flags | {draft.pick(fitting(site.instruction))})


def register_flag(draft: Draft) -> None:
    """Turn `undef`, `dead` or `killed` on or off."""
    site = draft.site(lambda x: any(x.registers()))
    index, old = draft.pick(_registers(site.instruction))
    names = ["dead", *["undef"] * bool(old.sub)] if old.is_def else ["undef", "undef", "killed"]
    name = draft.pick(names)
    draft.set_operand(site, index, old._replace(**{name: not getattr(old, name)}))


def _registers(instruction: Instruction) -> list[tuple[int, Reg]]:
    return [(i, x) for i, x in enumerate(instruction.operands) if isinstance(x, Reg)]


def implicit_operand(draft: Draft) -> None:
    """Drop or add an implicit operand, name another register in one, or change a call's mask."""
    site = draft.site(lambda x: x.opcode != "PHI")
    operands = [*site.instruction.operands]
    hidden = [i for i, x in enumerate(operands) if isinstance(x, RegMask) or _is_implicit(x)]
    nearby = site.block.instructions[max(0, site.index - 6) : site.index + 7]
    other = draft.pick([reg for x in nearby for reg in x.registers() if reg.name != "$noreg"])
    how = draft.pick(["add", *["drop", "drop", "change"] * bool(hidden)])
    if how == "add":
        defines = not other.virtual and draft.random.random() < 0.6
        operands.append(Reg(other.name, other.sub, is_def=defines, implicit=True))
    elif how == "drop":
        del operands[draft.pick(hidden)]
    elif isinstance(old := operands[index := draft.pick(hidden)], RegMask):
        operands[index] = RegMask(draft.pick(["amdgpu_allvgprs", "csr_amdgpu_si_gfx"]))
    else:
        operands[index] = Reg(other.name, other.sub, old.is_def, implicit=True)
    draft.change(site, operands=tuple(operands))
    draft.keep_alive(other)


def _is_implicit(operand: object) -> bool:
    return isinstance(operand, Reg) and operand.implicit


def memory_operand(draft: Draft) -> None:
    """Change one field of a memory operand, take another access's pointer, or drop the operand."""
    site = draft.site(lambda x: x.memory)
    old, *rest = site.instruction.memory
    other = draft.pick([claim for x in draft.function.instructions() for claim in x.memory])
    changes: list[dict[str, object]] = [
        *({"flags": old.flags ^ {name}} for name in _ACCESS_FLAGS),
        {"align": (old.align or 1) * draft.pick([2, 4, 16])},
        {"size": max(1, (old.size or 8) // 2)},
        {"offset": old.offset + draft.pick([4, -4, 16, 64])},
        {"address_space": draft.pick([0, 1, 3, 4, 5])},
        {"base": other.base, "offset": other.offset},
        {"metadata": other.metadata},
        {"ordering": draft.pick(_ORDERINGS), "failure_ordering": None},
        {"scope": draft.pick(_SCOPES) if old.ordering else None},
    ]
    if draft.random.random() < 0.08:
        draft.change(site, memory=())
    else:
        draft.change(site, memory=(_as_read(replace(old, **draft.pick(changes))), *rest))


def _as_read(operand: MemOperand) -> MemOperand:
    return parse_memory(format_memory(operand))[0]


def frame_object(draft: Draft) -> None:
    """Shrink, misalign or move a stack object, lay it over another, or shrink the frame."""
    frame = draft.function.frame
    name = draft.pick([name for name, x in frame.objects.items() if x.size and not x.dead])
    old = frame.objects[name]
    changes = [{"size": max(1, old.size - draft.pick([1, 4, old.size // 2]))}]
    changes += [{"align": old.align // 2}] * (old.align > 1)
    if old.offset is not None:
        changes.append({"offset": old.offset + draft.pick([4, -4, 2, 16])})
        changes.append({"offset": draft.pick(list(frame.objects.values())).offset or 0})
    if frame.info.get("stackSize") and draft.random.random() < 0.25:
        frame.info = {**frame.info, "stackSize": max(0, int(frame.info["stackSize"]) - 4)}
    else:
        frame.objects[name] = replace(old, **draft.pick(changes))


CLAIM_MUTATORS = (flag, register_flag, implicit_operand, memory_operand, frame_object)
