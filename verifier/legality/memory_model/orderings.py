"""What an atomic access or a fence asks for: its ordering, its scope and the memory that it orders.

A memory operand names its scope. `ATOMIC_FENCE` has only a number, which LLVM hands out as it meets
the names, so the fences of the IR have to tell what it stands for.
"""

from __future__ import annotations

import re
from collections import Counter
from enum import IntEnum
from typing import NamedTuple

from verifier.legality.waits.operations import FLAT, GDS, GLOBAL, LDS, MemoryKind
from verifier.mir.model import Block, Function, Imm, Instruction

SHARED = frozenset([MemoryKind.GLOBAL, MemoryKind.LDS, MemoryKind.GDS])
_SPACES = {
    FLAT: {MemoryKind.GLOBAL, MemoryKind.LDS},
    GLOBAL: {MemoryKind.GLOBAL},
    LDS: {MemoryKind.LDS},
    GDS: {MemoryKind.GDS},
}
BUFFERS = (7, 8, 9)
_ON_FAILURE = re.compile(r" (?:monotonic|acquire|release|acq_rel|seq_cst) (acquire|seq_cst) [(\d]")
_FENCE_ORDERINGS = {4: "acquire", 5: "release", 6: "acq_rel", 7: "seq_cst"}
_IR_FENCE = re.compile(
    r'^("[^"\n]*"|[-\w$.]+):|^\s*fence (?:syncscope\("([^"]*)"\) )?(\w+)(?:.*!mmra (!\d+))?', re.M
)
_SCOPE_NAME = re.compile(r'syncscope\("([^"]*)"\)')
_BLOCK_NAME = re.compile(r'%ir-block\.("[^"]*"|[-\w$.]+)|^\.("[^"]*"|[-\w$.]+)')
_TAG = re.compile(r'!"amdgpu(?:-synchronize)?-as", !"(local|global)"')
# The order in which AMDGPUMachineModuleInfo numbers the scopes that the input did not name.
_REGISTERED = ("agent", "workgroup", "wavefront")


class Scope(IntEnum):
    WAVE = 0  # or one thread
    WORKGROUP = 1
    AGENT = 2
    SYSTEM = 3


_SCOPES = {"singlethread": Scope.WAVE, "wavefront": Scope.WAVE, "workgroup": Scope.WORKGROUP}
_SCOPES |= {"cluster": Scope.AGENT, "agent": Scope.AGENT, "": Scope.SYSTEM}


class Ordering(NamedTuple):
    acquires: bool
    releases: bool
    sequential: bool
    scope: Scope
    spaces: frozenset[MemoryKind]  # the memory that it orders
    across: bool  # it orders one address space against another: its scope is not `one-as`


def accessed_spaces(instruction: Instruction) -> frozenset[MemoryKind]:
    numbers = (
        GLOBAL if x.address_space in BUFFERS else x.address_space for x in instruction.memory
    )
    return frozenset(space for number in numbers for space in _SPACES.get(number, ()))


def of_access(instruction: Instruction) -> Ordering | None:
    """None unless it is atomic and at least monotonic, in a scope that AMDGPUUsage names."""
    atomic = [x for x in instruction.memory if x.ordering not in (None, "unordered")]
    scopes = [_scope(access.scope or "") for access in atomic]
    spaces = accessed_spaces(instruction)
    if not (atomic and spaces) or None in scopes:
        return None
    scope, across = max(filter(None, scopes))
    # A compare-and-swap has a second ordering, for its failure.
    names = {name for x in atomic for name in (x.ordering, *_ON_FAILURE.findall(x.text))}
    if MemoryKind.GLOBAL not in spaces:
        scope = min(scope, Scope.AGENT if MemoryKind.GDS in spaces else Scope.WORKGROUP)
    loads, stores = any(x.load for x in atomic), any(x.store for x in atomic)
    acquires = loads and not names.isdisjoint(("acquire", "acq_rel", "seq_cst"))
    releases = stores and not names.isdisjoint(("release", "acq_rel", "seq_cst"))
    return Ordering(
        acquires, releases, "seq_cst" in names, scope, SHARED if across else spaces, across
    )


def _scope(name: str) -> tuple[Scope, bool] | None:
    bare = name.removesuffix("one-as").removesuffix("-")
    return (_SCOPES[bare], bare == name) if bare in _SCOPES else None


class _IrFence(NamedTuple):
    block: str  # empty for an entry block without a label
    scope: str
    ordering: str
    tags: str | None  # the `!mmra` node


class Fences:
    """The fences of one function."""

    def __init__(self, function: Function) -> None:
        self._function = function
        self._in_ir: list[_IrFence] = []
        label = ""
        for match in _IR_FENCE.finditer(function.ir.body if function.ir else ""):
            if match[1]:
                label = match[1]
            else:
                self._in_ir.append(_IrFence(label, match[2] or "", match[3], match[4]))
        self._names = self._possible_names() if self._in_ir else self._names_as_read()

    def ordering(self, fence: Instruction) -> tuple[Ordering | None, bool]:
        """The least that it may ask for, and whether that is known to be all."""
        name, number = _operands(fence)
        scopes = [_scope(scope) for scope in self._names.get(number, ())]
        if name is None or not scopes or None in scopes:
            return None, False
        known = list(filter(None, scopes))
        spaces, certain = self._spaces(fence)
        scope, across = min(s for s, _ in known), all(across for _, across in known)
        ordering = Ordering(name != "release", name != "acquire", False, scope, spaces, across)
        return ordering, certain and len(known) == 1

    def _possible_names(self) -> dict[int, set[str]]:
        """A number stands for one name, which the IR gives to a fence of the same ordering."""
        names = {0: {"singlethread"}, 1: {""}}
        by_ordering: dict[str | None, set[str]] = {}
        by_block: dict[str, list[_IrFence]] = {}
        for stated in self._in_ir:
            by_ordering.setdefault(stated.ordering, set()).add(stated.scope)
            by_block.setdefault(stated.block, []).append(stated)
        votes: dict[int, set[str]] = {}
        for block in self._function.blocks:
            own = [_operands(x) for x in block.instructions if x.opcode == "ATOMIC_FENCE"]
            for ordering, number in own:
                if number > 1:
                    possible = by_ordering.get(ordering, set()) - {"", "singlethread"}
                    names[number] = names.get(number, possible) & possible
            twins = by_block.get(self._label(block, by_block), [])
            if _alike(own, twins):
                for (_, number), twin in zip(own, twins, strict=True):
                    votes.setdefault(number, set()).add(twin.scope)
        for number, voted in votes.items():
            if len(voted) == 1 and voted <= names[number]:
                names[number] = voted
        taken = Counter(
            name for possible in names.values() if len(possible) == 1 for name in possible
        )
        return {n: s if len(s) == 1 else s - taken.keys() for n, s in names.items()}

    def _label(self, block: Block, labels: dict[str, list[_IrFence]]) -> str:
        match = _BLOCK_NAME.search(block.label)
        name = (match[1] or match[2]) if match else "?"
        return "" if name not in labels and block is self._function.blocks[0] else name

    def _names_as_read(self) -> dict[int, set[str]]:
        """For MIR that was written by hand: the numbers that llc gives when it reads the file."""
        function = self._function
        order = ["singlethread", ""]
        if function.form != "debug":
            module = function.ir.module if function.ir else None
            order += _SCOPE_NAME.findall(module.text) if module else []
            if module is None or sum(f.defined for f in module.functions.values()) == 1:
                order += [x.scope for i in function.instructions() for x in i.memory if x.scope]
                order += _REGISTERED
        return {number: {name} for number, name in enumerate(dict.fromkeys(order))}

    def _spaces(self, fence: Instruction) -> tuple[frozenset[MemoryKind], bool]:
        """An `mmra` tag can restrict a fence to LDS or to global memory."""
        node = next((note[5:].strip() for note in fence.notes if note.startswith("mmra ")), None)
        if node is None:
            return SHARED, True
        stated = {x.tags for x in self._in_ir if x.tags}
        # Where the IR never has this number, the numbers of its nodes are not those of the dump.
        options = {self._tagged(n) for n in ([node] if node in stated or not stated else stated)}
        if None in options:
            return frozenset(), False
        return SHARED.intersection(*filter(None, options)), len(options) == 1

    def _tagged(self, node: str) -> frozenset[MemoryKind] | None:
        nodes = self._function.ir.module.metadata if self._function.ir else {}
        text = nodes.get(node, node)
        if not text.startswith("!{"):
            return None
        text += "".join(nodes.get(inner, "") for inner in re.findall(r"!\d+", text))
        tags = _TAG.findall(text)
        return (
            frozenset(MemoryKind.LDS if tag == "local" else MemoryKind.GLOBAL for tag in tags)
            or SHARED
        )


def _operands(fence: Instruction) -> tuple[str | None, int]:
    numbers = [operand.value for operand in fence.operands if type(operand) is Imm]
    return (_FENCE_ORDERINGS.get(numbers[0]), numbers[1]) if len(numbers) == 2 else (None, 0)


def _alike(own: list[tuple[str | None, int]], twins: list[_IrFence]) -> bool:
    return [ordering for ordering, _ in own] == [twin.ordering for twin in twins]
