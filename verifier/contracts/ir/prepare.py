"""Two versions as a pair, when BEFORE is LLVM IR or generic MIR."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from verifier.contracts.claims import MirFacts
from verifier.contracts.ir import (
    addresses,
    alignment,
    atomics,
    doubts,
    lds,
    selected,
    statements,
    surroundings,
)
from verifier.contracts.ir.facts import IrFacts
from verifier.contracts.ir.surroundings import Setting, source_of
from verifier.errors import Undecided
from verifier.ir.module import IrFunction
from verifier.isa import calls
from verifier.isa.inline_asm import Assembly
from verifier.isa.lifter import Context
from verifier.lift.generic import program as generic
from verifier.lift.ir import convention
from verifier.lift.ir import program as ir_program
from verifier.lift.mir import program as mir_program
from verifier.lift.mir.phase import CARRY_PSEUDOS, Phase, SccCopy
from verifier.lift.mir.survey import survey
from verifier.mir.model import Function
from verifier.program.pair import Pair
from verifier.program.program import Program
from verifier.results import Options
from verifier.target import abi
from verifier.target.subtarget import Target

_NO_POISON = "memory holds no poison, and poison is not followed from one iteration to the next"
_NO_PROVENANCE = "a pointer is its address alone, and `inbounds` says only that it does not wrap"
_UNIFORM = "a new `!amdgpu.uniform` holds; the proof of selection does not trust it"
_DENORMALS = "denormals are kept where the function's mode is `dynamic` or `positive-zero`"
_RESULTS = tuple(convention.registers("vgpr", 0, 135))


def prepare(before: Function, after: Function, target: Target, options: Options) -> Pair:
    if after.form == "ir" and before.form != "ir":
        raise Undecided("LLVM IR cannot be the result of machine code")
    context = Context(target, abi.float_mode(before, target))
    if abi.float_mode(after, target) != context.mode:
        raise Undecided("the two versions have different float modes")
    if before.form == "ir" and "strictfp" in source_of(before).attributes:
        raise Undecided("a function with `strictfp` is not modelled")
    if after.form == "ir":
        return _of_ir(before, after, context, options)
    return _of_selection(before, after, context, options)


def _of_ir(before: Function, after: Function, context: Context, options: Options) -> Pair:
    old, new = source_of(before), source_of(after)
    doubts.require_same_interface(old, new)
    laid_out = lds.is_laid_out(old, new)
    around, stack, initial, assumptions = surroundings.of_ir(
        before, after, context.target, options, laid_out
    )
    bodies = atomics.comparable(old.code, new.code, old.calling_convention)
    ranks = alignment.ranks(bodies.before, bodies.after)
    programs = alignment.with_common_pieces(
        ir_program.program_of(
            before, context, around[0], stack, initial, True, ranks, bodies.before
        ),
        ir_program.program_of(after, context, around[1], stack, initial, False, None, bodies.after),
    )
    return Pair(
        *programs,
        IrFacts(old, following=new, scopes_checked=laid_out),
        assumptions=(
            *options.assume,
            *assumptions,
            *bodies.assumptions,
            *_limits(old, new),
            *_of_mode(old),
        ),
        fault=statements.unproved(old, new, laid_out)
        or atomics.unproved(old.code, new.code, context.target),
        guess=doubts.of_ir(old, new, *programs, bodies.in_any_order),
    )


def _limits(old: IrFunction, new: IrFunction) -> Iterator[str]:
    yield _NO_POISON
    if "getelementptr" in new.body:
        yield _NO_PROVENANCE
    if new.body.count("!amdgpu.uniform") > old.body.count("!amdgpu.uniform"):
        yield _UNIFORM


def _of_mode(ir: IrFunction) -> list[str]:
    modes = " ".join(value for key, value in ir.attributes.items() if key.startswith("denormal"))
    return [_DENORMALS] * ("dynamic" in modes or "positive" in modes)


def _of_selection(before: Function, after: Function, context: Context, options: Options) -> Pair:
    setting = surroundings.of_selection(before, after, context.target, options)
    ir = source_of(before)
    programs = alignment.with_common_pieces(
        _selected(before, context, setting, True), _selected(after, context, setting, False)
    )
    return Pair(
        *programs,
        MirFacts(ir),
        assumptions=(
            *options.assume,
            *setting.assumptions,
            *selected.assumptions(after, ir),
            *_of_mode(ir),
        ),
        fault=selected.unproved(before, after, ir, context.target),
        guess=doubts.guess(ir, *programs)
        or doubts.of_kept_conditions(before)
        or doubts.of_apertures(ir, after, context.target),
    )


def _selected(function: Function, context: Context, setting: Setting, first: bool) -> Program:
    """A stage of selection: its input, generic MIR, or its result."""
    (around, _), stack, initial, _ = setting
    if function.form == "ir":
        return ir_program.program_of(function, context, around, stack, initial, first)
    found = survey(function)
    if around.unexplained:
        raise Undecided(f"what {min(around.unexplained)} holds at entry is not known")
    linkage = calls.Linkage(units=found.physical_units, results=_RESULTS)
    by_global_isel = selected.is_by_global_isel(function)
    scc_copy = SccCopy.BIT if by_global_isel else SccCopy.MASK
    phase = Phase(scc_copy, found.has(CARRY_PSEUDOS), linkage, Assembly())
    ir, target = source_of(function), context.target
    if function.generic:
        program = generic.program_of(function, ir, target, phase, around, stack, initial, first)
    else:
        program = mir_program.program_of(function, target, phase, stack, initial)
    if by_global_isel and program.divergent_scalars:
        raise Undecided("GlobalISel left a copy from a VGPR to an SGPR, which no later pass mends")
    program = addresses.with_symbols(program, ir)
    return replace(program, strict_poison=True, divergent_scalars=True, undefined_inputs=False)
