"""The operations that an instruction leaves outstanding, and the order in which they complete.

The counters and their order come from AMD's manuals. Where those are silent, the source is LLVM's
SIInsertWaitcnts.cpp. docs/waits.md has the table.
"""

from __future__ import annotations

import re
from dataclasses import replace
from enum import Enum
from typing import NamedTuple

from verifier.mir.model import Function, Imm, Instruction, MemOperand, Reg
from verifier.target import registers
from verifier.target.changed import ASYNC
from verifier.target.counters import Counters, counters_of
from verifier.target.subtarget import Target
from verifier.target.tables import Opcode

FLAT, GLOBAL, GDS, LDS, PRIVATE = 0, 1, 2, 3, 5
CONSTANT = (4, 6)
NOTHING: frozenset[str] = frozenset()

_VECTOR_MEMORY = frozenset(["MUBUF", "MTBUF", "MIMG", "VIMAGE", "VSAMPLE", "FLAT"])
_SAMPLES = re.compile(r"IMAGE_(SAMPLE|GATHER4|GET_LOD|MSAA_LOAD)")
# On these processors such a sample may take the path of a plain load.
_POINT_SAMPLES = re.compile(r"IMAGE_SAMPLE(_LZ?)?_V\d")
_POINT_SAMPLERS = ("gfx1150", "gfx1151", "gfx1152")
_INTO_LDS = re.compile(r"(BUFFER|GLOBAL|SCRATCH)_LOAD_(\w+_)?LDS")
_BUFFER_SWAP = re.compile(r"BUFFER_ATOMIC_F?CMPSWAP")
_WRITE_BACKS = ("BUFFER_WBL2", "GLOBAL_WB", "GLOBAL_WBINV")
INVALIDATES = re.compile(r"BUFFER_(WBINVL1|INV|GL[01]_INV)\w*|GLOBAL_(WB)?INV")
ALWAYS_GDS = re.compile(r"DS_(GWS_|ORDERED_COUNT|(ADD|SUB)_GS_REG)")
_LATE_SCC = re.compile(r"S_BARRIER_(SIGNAL_ISFIRST|LEAVE)")
_DERIVED_FROM = {"$src_vccz": "$vcc", "$src_scc": "$scc"}
_POSITION_EXPORTS, _PARAMETER_EXPORTS = range(12, 17), range(32, 64)


class Hardware(NamedTuple):
    """All that the meaning of an instruction depends on here."""

    target: Target
    split: bool  # tgsplit: a workgroup's waves may run on different CUs, and have no LDS
    assembly: bool  # there are no memory operands

    @classmethod
    def of(cls, function: Function, target: Target) -> Hardware:
        asked = function.ir is not None and "amdgpu-tg-split" in function.ir.attributes
        return cls(target, asked or target.has("tgsplit"), function.form == "asm")

    @property
    def counters(self) -> Counters:
        return counters_of(self.target.generation)


class Queue(NamedTuple):
    """Operations of one kind on one counter. Two queues have no order between them."""

    counter: str
    name: str
    ordered: bool = True


class MemoryKind(Enum):
    """The memory that an operation works on."""

    GLOBAL = "global"
    LDS = "LDS"
    GDS = "GDS"
    INTO_LDS = "into LDS"  # a vector load whose data goes to LDS
    SCALAR = "scalar"  # global memory that may change, through the scalar cache
    WRITE_BACK = "write-back"
    INVALIDATE = "invalidate"
    UNSHARED = "unshared"  # scratch, constants, or no memory at all


class CountedOperation(NamedTuple):
    """Equal operations need not be told apart, so there are few, however long the function is."""

    queue: Queue
    space: MemoryKind = MemoryKind.UNSHARED
    writes: frozenset[str] = NOTHING  # the registers that it will write, as 32-bit units
    holds: frozenset[str] = NOTHING  # those that it has yet to read
    half: int | None = None  # where it writes only 16 bits
    write_order: str = ""  # loads with the same name here write their registers in order
    store: bool = False
    scratch: bool = False  # it may access scratch
    atomic: bool = False
    volatile: bool = False
    memory: tuple[MemOperand, ...] = ()  # only where aliasing is asked about


def is_marked(instruction: Instruction, opcode: Opcode) -> bool:
    """A load into LDS that the program, and not llc, must wait for."""
    return ASYNC in opcode.index and immediate(instruction, opcode, ASYNC) != 0


def operations_of(
    instruction: Instruction, opcode: Opcode, hardware: Hardware
) -> tuple[CountedOperation, ...]:
    """One for each counter that the instruction raises."""
    flags, name, counters = opcode.flags, opcode.name, hardware.counters
    if not flags.isdisjoint(_VECTOR_MEMORY):
        return _vector(instruction, opcode, hardware) if "VM_CNT" in flags else ()
    if "DS" in flags:
        return _data_share(instruction, opcode, hardware) if "LGKM_CNT" in flags else ()
    if "SMRD" in flags:
        return (_scalar(instruction, opcode, counters),) if "LGKM_CNT" in flags else ()
    if "EXP" in flags:
        place = immediate(instruction, opcode, "tgt")
        kind = "position" if place in _POSITION_EXPORTS else "pixel"
        queue = Queue(counters.export, "parameter" if place in _PARAMETER_EXPORTS else kind)
        return (CountedOperation(queue, holds=_sources(instruction)),)
    if "LDSDIR" in flags:
        return (
            CountedOperation(Queue(counters.export, "LDS parameter"), writes=results(instruction)),
        )
    if name.startswith("S_SENDMSG"):
        return (CountedOperation(Queue(counters.scalar, "message"), writes=results(instruction)),)
    if _LATE_SCC.match(name):
        barrier = f"barrier {immediate(instruction, opcode, 'src0')}"
        return (CountedOperation(Queue(counters.scalar, barrier), writes=frozenset(["$scc"])),)
    if name.startswith("S_GET_BARRIER_STATE"):
        return (
            CountedOperation(Queue(counters.scalar, "scalar", False), writes=results(instruction)),
        )
    return ()


def immediate(instruction: Instruction, opcode: Opcode, name: str) -> int | None:
    at = opcode.index.get(name, len(instruction.operands))
    operand = instruction.operands[at] if at < len(instruction.operands) else None
    return operand.value if type(operand) is Imm else None


def results(instruction: Instruction) -> frozenset[str]:
    written = (r for r in instruction.registers() if r.is_def and not r.implicit)
    return frozenset(unit for register in written for unit in units_of(register))


def units_of(register: Reg) -> tuple[str, ...]:
    name = _DERIVED_FROM.get(register.name, register.name)
    return () if name.startswith(("$noreg", "$sgpr_null")) else registers.units(name)


def _sources(instruction: Instruction) -> frozenset[str]:
    read = (r for r in instruction.registers() if not (r.is_def or r.implicit or r.undef))
    return frozenset(unit for register in read for unit in units_of(register))


def _access(
    instruction: Instruction, opcode: Opcode, queue: Queue, space: MemoryKind
) -> CountedOperation:
    memory = instruction.memory
    first = instruction.operands[0] if instruction.operands else None
    policy = immediate(instruction, opcode, "cpol")
    # Without a memory operand, any atomic opcode or cache policy may be there to synchronize.
    unsaid = not memory and (bool(policy) or {"MayLoad", "MayStore"} <= opcode.flags)
    return CountedOperation(
        queue,
        space,
        results(instruction),
        half=registers.half(first.name) if type(first) is Reg and first.is_def else None,
        store="MayStore" in opcode.flags,
        atomic=unsaid or any(access.ordering not in (None, "unordered") for access in memory),
        volatile=any("volatile" in access.flags for access in memory),
    )


def _is_constant(access: MemOperand) -> bool:
    fixed = "invariant" in access.flags or access.address_space in CONSTANT
    return (fixed or access.base in ("got", "constant-pool")) and not access.store


def _scalar(instruction: Instruction, opcode: Opcode, counters: Counters) -> CountedOperation:
    queue = Queue(counters.scalar, "scalar", False)
    memory = instruction.memory
    if opcode.flags.isdisjoint(("MayLoad", "MayStore")):
        cache = opcode.name.startswith(("S_DCACHE", "S_GL1"))
        operation = CountedOperation(queue, writes=results(instruction))
        return operation._replace(space=MemoryKind.SCALAR, store=True) if cache else operation
    if memory and all(map(_is_constant, memory)):
        return _access(instruction, opcode, queue, MemoryKind.UNSHARED)
    return _access(instruction, opcode, queue, MemoryKind.SCALAR)._replace(memory=memory)


def _data_share(
    instruction: Instruction, opcode: Opcode, hardware: Hardware
) -> tuple[CountedOperation, ...]:
    counters = hardware.counters
    if ALWAYS_GDS.match(opcode.name) or immediate(instruction, opcode, "gds"):
        lock = CountedOperation(Queue(counters.export, "GDS"), holds=_sources(instruction))
        return (_access(instruction, opcode, Queue(counters.lds, "GDS"), MemoryKind.GDS), lock)
    space = (
        MemoryKind.UNSHARED if opcode.flags.isdisjoint(("MayLoad", "MayStore")) else MemoryKind.LDS
    )
    operation = _access(instruction, opcode, Queue(counters.lds, "LDS"), space)
    return (operation._replace(write_order="LDS"),)


def _vector(
    instruction: Instruction, opcode: Opcode, hardware: Hardware
) -> tuple[CountedOperation, ...]:
    name, counters = opcode.name, hardware.counters
    if name in _WRITE_BACKS:
        return (
            CountedOperation(Queue(counters.store, "vector"), MemoryKind.WRITE_BACK, store=True),
        )
    if INVALIDATES.fullmatch(name):
        # Only these two are known to complete in order with loads. Nothing waits for the others.
        counted = name in ("GLOBAL_INV", "BUFFER_INV")
        return (CountedOperation(Queue(counters.load, "vector"), MemoryKind.INVALIDATE),) * counted
    queue = Queue(_vector_counter(opcode, counters), "vector")
    if is_marked(instruction, opcode):
        return (CountedOperation(queue),)
    if _INTO_LDS.match(name):
        # A memory operand gives the size for one lane, and the lanes' data lie side by side.
        written = tuple(
            replace(access, size=access.size and access.size * hardware.target.wave_size)
            for access in instruction.memory
            if access.store and access.address_space == LDS
        )
        return (CountedOperation(queue, MemoryKind.INTO_LDS, store=True, memory=written),)
    memory = instruction.memory
    spaces = {access.address_space for access in memory}
    private = "FlatScratch" in opcode.flags or spaces == {PRIVATE}
    unshared = private or (bool(memory) and all(map(_is_constant, memory)))
    operation = _access(
        instruction, opcode, queue, MemoryKind.UNSHARED if unshared else MemoryKind.GLOBAL
    )
    operation = operation._replace(
        scratch=private or PRIVATE in spaces, write_order=_write_order(name, hardware.target)
    )
    if _BUFFER_SWAP.match(name) and opcode.defs and type(data := instruction.operands[0]) is Reg:
        units = units_of(data)  # the upper half is what it compares with, and is left alone
        operation = operation._replace(writes=frozenset(units[: max(len(units) // 2, 1)]))
    if "FLAT" in opcode.flags and opcode.flags.isdisjoint(("FlatGlobal", "FlatScratch")):
        return _flat(operation, spaces, hardware)
    return (operation,)


def _vector_counter(opcode: Opcode, counters: Counters) -> str:
    name = opcode.name
    if "_STORE" in name or ("_ATOMIC" in name and not opcode.defs):
        return counters.store
    if _SAMPLES.match(name):
        return counters.sample
    return counters.bvh if name.startswith("IMAGE_BVH") else counters.load


def _write_order(name: str, target: Target) -> str:
    if target.generation >= 12 or (target.mcpu in _POINT_SAMPLERS and _POINT_SAMPLES.match(name)):
        return ""
    return "sample" if _SAMPLES.match(name) else "BVH" if name.startswith("IMAGE_BVH") else "load"


def _flat(
    operation: CountedOperation, spaces: set[int], hardware: Hardware
) -> tuple[CountedOperation, ...]:
    """Each lane goes to LDS or to memory, so both counters must show that it is done."""
    generation = hardware.target.generation
    if not spaces and hardware.assembly and generation < 9:
        spaces = {GLOBAL}  # there is no other opcode for global memory
    if FLAT in spaces or not (spaces or hardware.assembly):
        operation = operation._replace(scratch=True)
    if hardware.split or (spaces and spaces.isdisjoint((FLAT, LDS))):
        return (operation,)
    in_lds = operation._replace(
        queue=Queue(hardware.counters.lds, "LDS"),
        space=MemoryKind.LDS,
        scratch=False,
        write_order="",
    )
    if spaces == {LDS}:
        return (in_lds,)
    if generation >= 10:
        return (operation, in_lds)
    return tuple(
        x._replace(queue=Queue(x.queue.counter, "flat", False)) for x in (operation, in_lds)
    )
