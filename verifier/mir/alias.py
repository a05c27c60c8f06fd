"""Which memory accesses the IR keeps apart.

Every answer rests on a promise in the input: a memory operand, or the IR that it points into. Like
LLVM's own, the promises are about the accesses of one lane. Each rule gives a fact (they are
apart), `_DOUBT` (something that we lack or do not evaluate might say so) or None (it is silent).
`no_alias` wants a fact; `could_be_apart` is content with a doubt.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache

from verifier.errors import Undecided
from verifier.ir.metadata import metadata_of
from verifier.ir.model import GlobalVariable
from verifier.ir.module import IrFunction
from verifier.ir.pointers import Object, PointerOffset, Pointers, pointers_of
from verifier.ir.types import bits_of
from verifier.mir.model import MemOperand

_DOUBT = ""
_FLAT, _LDS, _PRIVATE = 0, 3, 5
_CONSTANT_SPACES = (4, 6)
# A buffer access names its resource as the base, whatever the offset within it.
_BUFFER_SPACES = (7, 8, 9)
_MEMORIES = {2: "GDS", 3: "LDS", 5: "scratch"} | dict.fromkeys((1, 4, 6, 7, 8, 9), "global")
_READ_ONLY_BASES = ("got", "constant-pool", "jump-table", "call-entry ")
_IDENTIFIED = ("alloca", "global", "noalias")
_NO_ADDRESS = re.compile(r"\b(?:undef|poison)\b")


def no_alias(
    ir: IrFunction | None,
    a: MemOperand,
    b: MemOperand,
    *,
    ordered: bool = False,
    same_round: bool = True,
) -> str | None:
    """The fact by which neither access writes a byte that the other touches, as an assumption.

    Set `ordered` if `a` runs before `b` in the version that makes the claims: `amdgpu-noclobber`
    speaks only of earlier stores. Clear `same_round` if a loop's back edge may lie between the two,
    since one IR name then stands for two values.
    """
    return next(filter(None, _answers(ir, a, b, ordered, same_round)), None)


def could_be_apart(
    ir: IrFunction | None, a: MemOperand, b: MemOperand, *, ordered: bool = False
) -> bool:
    """False if nothing in the IR, present or missing, could justify reordering the two."""
    return bool(_answers(ir, a, b, ordered, True))


def names_no_address(access: MemOperand) -> bool:
    """Is its pointer `undef` or `poison`, which stands for any address at all?"""
    return _NO_ADDRESS.search(access.base or "") is not None


def distance(ir: IrFunction | None, a: MemOperand, b: MemOperand) -> int | None:
    """How many bytes after the start of `a` that of `b` lies, if that is a constant."""
    if a.base is None or b.base is None or names_no_address(a):
        return None
    if a.base == b.base:
        return b.offset - a.offset
    if ir is None or not (_is_value(a) and _is_value(b)):
        return None
    pointers = pointers_of(ir)
    first, second = pointers.value_of(a.base), pointers.value_of(b.base)
    if first is None or second is None:
        return None
    here, there = pointers.address(first), pointers.address(second)
    if (here.base, here.indexes) != (there.base, there.indexes):
        return None
    return there.offset + b.offset - here.offset - a.offset


@lru_cache(maxsize=1 << 14)
def _answers(
    ir: IrFunction | None, a: MemOperand, b: MemOperand, ordered: bool, same_round: bool
) -> tuple[str, ...]:
    """The doubts up to the first fact, and that fact."""
    answers = []
    for answer in _rules(ir, a, b, ordered, same_round):
        if answer is not None:
            answers.append(answer)
        if answer:
            break
    return tuple(answers)


def _rules(
    ir: IrFunction | None, a: MemOperand, b: MemOperand, ordered: bool, same_round: bool
) -> Iterator[str | None]:
    yield _spaces(a.address_space, b.address_space)
    yield _never_written(a, b)
    yield _never_written(b, a)
    if _is_unclobbered(b, a):
        yield "no earlier store writes what an amdgpu-noclobber load reads" if ordered else _DOUBT
    if _is_unclobbered(a, b) and not ordered:
        yield _DOUBT
    yield _bases(ir, a, b, same_round)
    yield from _metadata(ir, a, b, same_round)


def _spaces(a: int | None, b: int | None) -> str | None:
    first, second = _MEMORIES.get(a or _FLAT), _MEMORIES.get(b or _FLAT)
    if first and second and first != second:
        return "{} and {} memory do not overlap".format(*sorted((first, second)))
    return None


def _is_value(access: MemOperand) -> bool:
    return access.base is not None and access.base.startswith(("%ir.", "@", "`"))


def _never_written(load: MemOperand, store: MemOperand) -> str | None:
    if load.store or not store.store:
        return None
    if "invariant" in load.flags:
        return "no store writes what an invariant load reads"
    # Old releases put buffer and image accesses in space 4 too, but with no IR value.
    constant = load.address_space in _CONSTANT_SPACES and _is_value(load)
    if constant or (load.base or "").startswith(_READ_ONLY_BASES):
        written = store.address_space in _CONSTANT_SPACES and _is_value(store)
        return _DOUBT if written else "no store writes constant memory"
    return None


def _is_unclobbered(load: MemOperand, store: MemOperand) -> bool:
    return "amdgpu-noclobber" in load.flags and not load.store and store.store


def _bases(ir: IrFunction | None, a: MemOperand, b: MemOperand, same_round: bool) -> str | None:
    if a.base is None or b.base is None:
        return None
    if a.base == b.base:
        return _same_base(a, b, same_round)
    if not (_is_value(a) or _is_value(b)):
        frame = sorted(base for base in (a.base, b.base) if "stack." in base)
        # Two fixed objects can overlap: a tail call's arguments lie over the caller's.
        if len(frame) == 2 and frame[1].startswith("%stack."):
            return "distinct stack objects do not overlap"
        return _DOUBT
    if ir is None or _NO_ADDRESS.search(a.base + " " + b.base):
        return _DOUBT
    pointers = pointers_of(ir)
    if not (_is_value(a) and _is_value(b)):
        return _value_and_pseudo(pointers, *((a, b) if _is_value(a) else (b, a)))
    first, second = pointers.value_of(a.base), pointers.value_of(b.base)
    if first is None or second is None:
        return _DOUBT
    here, there = pointers.address(first), pointers.address(second)
    if (here.base, here.indexes) == (there.base, there.indexes):
        return _offsets(a, b, here, there, same_round)
    if here.base == there.base:
        # LLVM may bound the indexes by ranges and no-wrap flags that the machine code has lost.
        indexes = here.indexes + there.indexes
        free = all(pointers.is_unconstrained(i) and not s & (s - 1) for i, s in indexes)
        return None if free and "@llvm.assume" not in ir.body else _DOUBT
    return _origins(ir, first, a.address_space, second, b.address_space)


def _origins(ir: IrFunction, first: str, a_space: int, second: str, b_space: int) -> str | None:
    pointers = pointers_of(ir)
    answers = [
        _objects(ir, x, a_space, y, b_space)
        for x in pointers.objects(first)
        for y in pointers.objects(second)
    ]
    if all(answers):
        return "; ".join(sorted(set(map(str, answers))))
    # LLVM also pairs the arms of two phis or selects, and reads `llvm.assume`.
    paired = len(pointers.objects(first)) > 1 and len(pointers.objects(second)) > 1
    undecided = None not in answers or (paired and any(answer is not None for answer in answers))
    return _DOUBT if undecided or "@llvm.assume" in ir.body else None


def _same_base(a: MemOperand, b: MemOperand, same_round: bool) -> str | None:
    base = a.base or ""
    address = PointerOffset(base.replace("%ir.", "%"), 0, ())
    answer = _offsets(a, b, address, address, same_round or "stack." in base)
    # `stack` moves with the stack pointer, and `poison` stands for any address at all.
    exact = ("stack." in base or _is_value(a)) and not _NO_ADDRESS.search(base)
    return answer if exact or not answer else _DOUBT


def _offsets(
    a: MemOperand, b: MemOperand, here: PointerOffset, there: PointerOffset, same_round: bool
) -> str | None:
    distance = there.offset + b.offset - here.offset - a.offset
    size = a.size if distance >= 0 else b.size
    if size is None or abs(distance) < max(size, 1):
        return None
    varies = here.indexes or not here.base.startswith("@")
    in_buffer = a.address_space in _BUFFER_SPACES or b.address_space in _BUFFER_SPACES
    # The other access must end before a 32-bit address wraps round to this one.
    wraps = a.size is None or b.size is None or abs(distance) + a.size + b.size >= 1 << 31
    if in_buffer or wraps or (varies and not same_round):
        return _DOUBT
    return f"accesses at different offsets from {here.base} do not overlap"


def _value_and_pseudo(pointers: Pointers, access: MemOperand, pseudo: MemOperand) -> str:
    """An argument or a global cannot point into this call's own stack objects."""
    value = pointers.value_of(access.base or "")
    if value and (pseudo.base or "").startswith("%stack."):
        objects = pointers.objects(value)
        if all(item.kind in ("argument", "noalias", "global") for item in objects):
            return "arguments and globals do not point into the function's own frame"
    return _DOUBT


def _objects(ir: IrFunction, x: Object, x_space: int, y: Object, y_space: int) -> str | None:
    if x.name == y.name:
        return _DOUBT  # reached in two ways, which LLVM may be able to compare
    if fact := _spaces(x_space or x.space, y_space or y.space):
        return fact
    if x.kind in _IDENTIFIED and y.kind in _IDENTIFIED:
        return _identified(ir, x, y)
    answers = [
        _one_sided(ir, x, x_space, y, y_space),
        _one_sided(ir, y, y_space, x, x_space),
    ]
    return next(filter(None, answers), _DOUBT if _DOUBT in answers else None)


def _identified(ir: IrFunction, x: Object, y: Object) -> str:
    if x.kind == y.kind == "alloca" and {x.name, y.name} <= pointers_of(ir).with_lifetime:
        return _DOUBT
    # All dynamic LDS arrays start at one address.
    in_lds = x.kind == y.kind == "global" and x.space == y.space == _LDS
    if in_lds and all(_may_be_dynamic(ir.module.variables[item.name]) for item in (x, y)):
        return _DOUBT
    for item in sorted((x, y)):
        if item.kind == "noalias":
            return f"{item.name} is noalias"
    return "{} and {} are distinct objects".format(*sorted((x.name, y.name)))


def _may_be_dynamic(variable: GlobalVariable) -> bool:
    try:
        return variable.initializer is None or not bits_of(variable.type)
    except Undecided:
        return True


def _one_sided(ir: IrFunction, x: Object, x_space: int, y: Object, y_space: int) -> str | None:
    """What is known of `x` that keeps `y` away from it."""
    if x.kind in ("alloca", "noalias"):
        unreachable = y.kind == "loaded" and x.name not in pointers_of(ir).escaped
        if y.kind == "argument" or unreachable:
            return f"{x.name} is " + ("noalias" if x.kind == "noalias" else "a local object")
        return _DOUBT
    if x_space == x.space == _FLAT and (y_space or y.space) in (_LDS, _PRIVATE):
        if x.from_constant:
            return "a flat pointer read from constant memory points to neither LDS nor scratch"
        if x.kind == "argument" and ir.calling_convention == "amdgpu_kernel":
            own = y.kind in _IDENTIFIED
            return "a kernel argument does not point to the kernel's own objects" if own else _DOUBT
    if x.kind == "global" and ir.module.variables[x.name].constant:
        return _DOUBT
    # A constant that is no known global may be an alias, or be missing from the IR that we have.
    hidden = x.kind == "unknown" and (x.name[:1] != "%" or _hides_facts(ir, y))
    return _DOUBT if hidden else None


def _hides_facts(ir: IrFunction, other: Object) -> bool:
    """Could a pointer of unknown origin be apart from `other` for a reason that we do not see?"""
    return other.kind == "global" or "noalias" in ir.body or "noalias" in " ".join(ir.parameters)


def _metadata(
    ir: IrFunction | None, a: MemOperand, b: MemOperand, same_round: bool
) -> Iterator[str | None]:
    first, second = dict(a.metadata), dict(b.metadata)
    if not (first or second):
        return
    trusted = ir is not None and _numbered_alike(ir, a.metadata + b.metadata)
    nodes = metadata_of(ir.module) if ir and trusted else None
    if "tbaa" in first and "tbaa" in second:
        apart = nodes.types_apart(first["tbaa"], second["tbaa"]) if nodes else None
        yield _answer(apart, "accesses of different TBAA types do not overlap")
    for own, other, space in ((first, second, b.address_space), (second, first, a.address_space)):
        if "alias.scope" in own and "noalias" in other:
            apart = nodes.scopes_apart(own["alias.scope"], other["noalias"]) if nodes else None
            # A scope that is declared in a loop holds within each round only.
            if apart and not same_round and ir and "noalias.scope.decl" in ir.body:
                apart = None
            yield _answer(apart, "!alias.scope and !noalias metadata hold")
        if "noalias.addrspace" in own and space in (_LDS, _PRIVATE):
            apart = nodes.excludes_space(own["noalias.addrspace"], space) if nodes else None
            yield _answer(apart, "!noalias.addrspace metadata holds")


def _numbered_alike(ir: IrFunction, metadata: tuple[tuple[str, str], ...]) -> bool:
    """False if the IR uses a kind of metadata but never that node: its numbers may be others."""
    if not pointers_of(ir).readable:
        return False
    attached = pointers_of(ir).attachments
    kinds = {kind for kind, _ in attached}.intersection(("tbaa", "alias.scope", "noalias"))
    return all(item in attached for item in metadata if item[0] in kinds and item[1][:1] == "!")


def _answer(apart: bool | None, fact: str) -> str | None:
    return _DOUBT if apart is None else fact if apart else None
