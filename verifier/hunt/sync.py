"""Patterns for the passes that insert waits and cache controls: accesses on every counter."""

from __future__ import annotations

from verifier.hunt import basics
from verifier.hunt.builder import FunctionBuilder, Pattern
from verifier.hunt.emit import Given, op

_SCOPES = ("wavefront", "workgroup", "workgroup", "agent", "agent", "", "agent-one-as", "one-as")
_ORDERINGS = {
    "load": ("monotonic", "acquire", "seq_cst"),
    "store": ("monotonic", "release", "seq_cst"),
    "load store": ("monotonic", "acquire", "release", "acq_rel", "seq_cst"),
}
# For each verb, the opcode in global or flat memory, and in LDS.
_OPCODES = {
    "load": ("LOAD_DWORD", "READ_B32"),
    "store": ("STORE_DWORD", "WRITE_B32"),
    "load store": ("ATOMIC_OR", "OR_B32"),
}


def _access(b: FunctionBuilder, verb: str, before: str = "", after: str = "") -> None:
    """`before` and `after` stand round the verb in the memory operand."""
    space, newer = b.one(0, 1, 1, 3, 3), b.target.generation >= 9
    name, in_lds = _OPCODES[verb]
    given: dict[str, Given] = {"offset": 0, "cpol": 0}
    if space == 3:
        name = f"DS_{in_lds}{'_gfx9' * newer}"
    else:
        name = f"{'GLOBAL' if space and newer else 'FLAT'}_{name}"
    op(b, name, given, tail=f" :: ({before}{verb} {after}(s32), addrspace {space})")


def plain(b: FunctionBuilder) -> None:
    _access(b, b.one("load", "load", "store"), "volatile " * b.chance(0.1))


def scalar_load(b: FunctionBuilder) -> None:
    tail = " :: (invariant load (s32), addrspace 4)"
    op(b, "S_LOAD_DWORD_IMM", offset=0, cpol=0, tail=tail)


def into_lds(b: FunctionBuilder) -> None:
    b.require(b.target.generation in (9, 10))
    tail = " :: (load (s32), addrspace 1), (store (s32), addrspace 3)"
    op(b, "GLOBAL_LOAD_LDS_DWORD", offset=0, cpol=0, tail=tail)


def atomic(b: FunctionBuilder) -> None:
    verb, scope = b.one(*_ORDERINGS), b.one(*_SCOPES)
    named = f'syncscope("{scope}") ' * bool(scope)
    _access(b, verb, after=f"{named}{b.one(*_ORDERINGS[verb])} ")


def _barrier(b: FunctionBuilder) -> None:
    split = b.target.generation >= 12
    for text in ("S_BARRIER_SIGNAL_IMM -1", "S_BARRIER_WAIT -1") if split else ("S_BARRIER",):
        b.line(text)


def fenced(b: FunctionBuilder) -> None:
    """At system scope, whose number is the same in every file."""
    b.line(f"ATOMIC_FENCE {b.one(4, 5, 6, 7)}, 1")
    b.one(_barrier, atomic)(b)


def requested(b: FunctionBuilder) -> None:
    """A wait as the memory legalizer leaves it, which may go only if nothing is outstanding."""
    b.require(b.target.opcode("S_WAITCNT_soft"))
    if b.target.generation >= 12:
        b.line(f"S_WAIT_{b.one('LOAD', 'STORE', 'DS')}CNT_soft 0")
    elif b.target.generation >= 10 and b.chance(0.3):
        b.line("S_WAITCNT_VSCNT_soft undef $sgpr_null, 0")
    else:
        b.line("S_WAITCNT_soft 0")
    _barrier(b)


def repeated(b: FunctionBuilder, body: Pattern) -> None:
    """A loop in physical registers. Its counter lies outside those that values use."""
    header, after = b.new_block(), b.new_block()
    b.line("$sgpr40 = S_MOV_B32 2")
    b.enter(header)
    b.defined -= {"$scc", "$vcc"}
    body(b)
    b.noise(0.7)
    b.line("$sgpr40 = S_SUB_U32 $sgpr40, 1, implicit-def $scc")
    b.line(f"S_CBRANCH_SCC0 %bb.{header.number}, implicit $scc")
    b.enter(after, header, after)


def in_flight(b: FunctionBuilder) -> None:
    """Several operations at once, and then readers of their results."""
    for _ in range(b.one(1, 2, 3, 5)):
        b.attempt(b.one(plain, plain, plain, scalar_load, into_lds))
    b.noise(0.5)
    basics.vector(b) if b.chance(0.5) else plain(b)
