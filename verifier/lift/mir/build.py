"""From a function to the steps of each block.

Most instructions are one step, where they stand. PHIs and the control-flow pseudos act where
phi-node-elimination and si-lower-control-flow put their parts:

    scalar PHIs; the EXEC restore; vector PHIs; the body; PHI inputs; terminators; fall-through
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from itertools import count, repeat

from verifier.errors import Undecided
from verifier.isa import calls, control, hardware, pseudo, scalar, wholewave
from verifier.isa.effects import NOTHING, effects_for
from verifier.isa.lifter import POLL, Context, Meaning
from verifier.lift.mir import modes, placed, vgpr_msb
from verifier.lift.mir.phase import CARRY_PSEUDOS, Phase, SccCopy
from verifier.lift.mir.phis import Phis
from verifier.lift.mir.stack.survey import descriptor
from verifier.lift.mir.steps import Blocks, MirStep
from verifier.lift.mir.survey import survey
from verifier.lift.mir.widen import widen
from verifier.mir.model import Block, BlockRef, Function, Instruction, Reg
from verifier.program.effect import Effect
from verifier.program.location import EXEC, Location
from verifier.program.program import StepOf
from verifier.target import abi
from verifier.target.kernel_inputs import static_lds_size
from verifier.target.subtarget import Target
from verifier.terms import TRUE
from verifier.terms.node import memoized, memoized_briefly

_SAVING_EXEC = frozenset({"S_OR_SAVEEXEC_B32", "S_OR_SAVEEXEC_B64"})

_Handlers = dict[str, Callable[[Instruction, int], None]]  # by opcode


@memoized_briefly
def build(function: Function, target: Target, phase: Phase) -> Blocks:
    """The steps of each reachable block, the entry first."""
    if function.generic:
        raise Undecided("generic (GlobalISel) instructions are not modelled")
    if not function.blocks:
        raise Undecided("the function has no body")
    if phase.vgpr_msb:
        function = vgpr_msb.addressed(function, target)
    return _BlockLifter(function, target, phase).run()


class _BlockLifter:
    def __init__(self, function: Function, target: Target, phase: Phase) -> None:
        self.function = function
        self.target = target
        self.phase = phase
        self.facts = survey(function)
        mode, scratch = abi.float_mode(function, target), descriptor(function, target)
        context = Context(target, mode, scratch=scratch)
        self.effects = effects_for(context)
        modes.require_no_exceptions(self.facts, target)
        changing = phase.requests_rounding or modes.writes_mode(self.facts, target)
        self.contexts = modes.contexts(function, context) if changing else None
        self._lookups: dict[Context, Callable[[Instruction], Effect]] = {}
        self.effect_of = self._lookup(context)
        self.phis = Phis(function, self.effects)
        # Of the block at hand:
        self.block = function.blocks[0]
        self.steps: list[MirStep] = []
        self.top = 0  # where an EXEC restore goes
        self.restored = 0  # where the last one ends
        self.jumps: list[MirStep] = []  # those of pseudos, which wait for the other terminators

    def run(self) -> Blocks:
        blocks, handlers = {}, self._handlers()
        layout = self.function.blocks
        for block, following in zip(layout, [*layout[1:], None], strict=True):
            if block.number in self.facts.reachable:
                blocks[block.number] = self._block(block, following, handlers)
        return widen(blocks, self.facts, self.effects, self.phase.derivatives)

    def _handlers(self) -> _Handlers:
        handlers: _Handlers = {
            "PHI": lambda instruction, line: None,
            "SI_IF": self._if,
            "SI_ELSE": self._else,
            "SI_IF_BREAK": self._if_break,
            "SI_LOOP": self._loop,
            "SI_END_CF": self._end_cf,
            "S_BRANCH": self._branch,
            "INLINEASM": partial(self._add, self.phase.assembly),
            "ENDPGM_TRAP": self._trap,
            "SI_WHOLE_WAVE_FUNC_RETURN": partial(self._leave_with_exec, "SI_RETURN", 0),
            "SI_TCRETURN_GFX_WholeWave": partial(self._leave_with_exec, "SI_TCRETURN_GFX", 0),
            "SI_CS_CHAIN_TC_W32": partial(self._leave_with_exec, "SI_TCRETURN", 3),
            "SI_CS_CHAIN_TC_W64": partial(self._leave_with_exec, "SI_TCRETURN", 3),
        }
        handlers |= dict.fromkeys(wholewave.STARTS, self._start)
        handlers |= dict.fromkeys(calls.LINKED, self._linked)
        handlers |= dict.fromkeys(self.phase.dropped, partial(self._add, pseudo.nothing))
        if "GET_GROUPSTATICSIZE" in self.facts.opcodes and (size := self._lds_size()).isdecimal():
            stated = partial(hardware.group_size, stated=int(size))
            handlers["GET_GROUPSTATICSIZE"] = partial(self._add, stated)
        if self.phase.scc_copy is not SccCopy.BIT:
            handlers["COPY"] = self._copy
        if self.facts.has(_SAVING_EXEC):
            handlers |= dict.fromkeys(("V_CNDMASK_B32_e64", "V_CNDMASK_B32_e32"), self._select)
        if self.phase.carries_by_lane:
            handlers |= dict.fromkeys(
                CARRY_PSEUDOS, partial(self._add, scalar.carry_pseudo_by_lane)
            )
        return handlers

    def _block(self, block: Block, following: Block | None, handlers: _Handlers) -> list[MirStep]:
        self.block, self.steps, self.jumps = block, [], []
        self.top = self.restored = 0
        self._body(handlers)
        if self.phase.polls:
            self.steps = [*map(_with_exact_poll, self.steps)]
        self.steps += self.jumps
        steps = self.phis.around(block.number, self.steps, self.restored)
        for index in [n for n, x in enumerate(steps) if x.effect.jump or x.effect.event]:
            step = steps[index]
            jump, event = step.effect.jump, step.effect.event
            if jump is not None and jump[1] not in block.successors:
                raise Undecided(f"line {step.line}: the branch target is not a successor")
            if (jump and jump[0] is TRUE) or (event and event.ends and event.when is TRUE):
                return steps[: index + 1]
        return [*steps, self._fall_through(following)]

    def _lds_size(self) -> str:
        dumped = self.function.form == "debug"
        return str(self.function.info.get("ldsSize", dumped and static_lds_size(self.function.ir)))

    def _body(self, handlers: _Handlers) -> None:
        block, generic = self.block, self.phase.generic
        special = placed.meanings(block, self.facts, self.target, self.phase)
        contexts = self._contexts() if self.contexts else repeat(self.effects.context)
        context, lookup = self.effects.context, self.effect_of
        lines = block.lines or repeat(block.line)
        try:
            for index, instruction, line, own in zip(count(), block.instructions, lines, contexts):
                if own is not context:
                    context, lookup = own, self._lookup(own)
                if index in special:
                    self._add(special[index], instruction, line)
                elif instruction.opcode in handlers:
                    handlers[instruction.opcode](instruction, line)
                elif generic and instruction.opcode.startswith("G_"):
                    self.steps += [StepOf(x, instruction, line) for x in generic(instruction, own)]
                elif (effect := lookup(instruction)) is not NOTHING:
                    self.steps.append(StepOf(effect, instruction, line))
        except Undecided as error:
            raise Undecided(f"line {line}: {error}") from error

    def _lookup(self, context: Context) -> Callable[[Instruction], Effect]:
        if context not in self._lookups:
            self._lookups[context] = effects_for(context).lookup(self.function.classes)
        return self._lookups[context]

    def _contexts(self) -> Iterable[Context]:
        contexts = self.contexts[self.block.number] if self.contexts else []
        if self.phase.requests_rounding:
            return map(modes.as_requested, self.block.instructions, contexts)
        return contexts

    def _step(self, meaning: Meaning | None, instruction: Instruction, line: int) -> MirStep:
        if meaning is None:
            return StepOf(self.effect_of(instruction), instruction, line)
        classes = self.function.classes
        return StepOf(self.effects.under(meaning, instruction, classes), instruction, line)

    def _add(self, meaning: Meaning | None, instruction: Instruction, line: int) -> None:
        step = self._step(meaning, instruction, line)
        if step.effect is not NOTHING:
            self.steps.append(step)

    def _fall_through(self, following: Block | None) -> MirStep:
        block = self.block
        line = block.lines[-1] if block.lines else block.line
        if following is not None and following.number in block.successors:
            return self._step(None, _stand_in("S_BRANCH", following.number), line)
        named = {step.effect.jump[1] for step in self.steps if step.effect.jump}
        if not named.issuperset(block.successors):
            raise Undecided(f"line {line}: bb.{block.number} has a successor that it cannot reach")
        if following is None and self.phase.epilog is not None and not block.instructions:
            return self._step(self.phase.linkage, self.phase.epilog, line)
        return self._step(calls.unreachable, _stand_in("unreachable", None), line)

    def _restore(self, step: MirStep) -> None:
        self.steps.insert(self.top, step)
        self.restored += 1

    def _if(self, instruction: Instruction, line: int) -> None:
        simple = self._is_simple(_register(instruction, 0))
        self._add(control.enter_simple_if if simple else control.enter_if, instruction, line)
        self.jumps.append(self._step(control.skip_if_empty, instruction, line))

    def _is_simple(self, saved: Reg) -> bool:
        """SILowerControlFlow: the one use is an SI_END_CF, and no kill lies on the way to it."""
        uses = self.facts.saved_mask_readers[saved.name]
        if len(uses) != 1 or uses[0][1].opcode != "SI_END_CF":
            return False
        if not self.facts.has(wholewave.KILLS):
            return True
        blocks = {block.number: block for block in self.function.blocks}
        seen, pending = {uses[0][0]}, list(self.block.successors)
        while pending:
            block = blocks[pending.pop()]
            if block.number not in seen:
                seen.add(block.number)
                pending += block.successors
                if any(x.opcode in wholewave.KILLS for x in block.instructions):
                    return False
        return True

    def _else(self, instruction: Instruction, line: int) -> None:
        self._restore(self._step(control.join_arms, instruction, line))
        self._add(control.enter_else, instruction, line)
        self.jumps.append(self._step(control.skip_if_empty, instruction, line))

    def _if_break(self, instruction: Instruction, line: int) -> None:
        condition = instruction.operands[1]
        writer = self.facts.only_writer(condition) if isinstance(condition, Reg) else None
        compared = writer in self.block.instructions and writer.opcode.startswith("V_")
        self._add(control.break_on_compare if compared else None, instruction, line)

    def _loop(self, instruction: Instruction, line: int) -> None:
        self._add(control.leave_loop, instruction, line)
        self.jumps.append(self._step(control.repeat_if_any, instruction, line))

    def _end_cf(self, instruction: Instruction, line: int) -> None:
        """It moves to the top, unless its mask is made on the way: then the block is split here."""
        step = self._step(None, instruction, line)
        needed = {location for read in step.effect.reads for location in read.locations} - set(EXEC)
        if any(_writes(earlier.effect, needed) for earlier in self.steps[self.top :]):
            self.steps.append(step)
            self.top = self.restored = len(self.steps)
        else:
            self._restore(step)

    def _branch(self, instruction: Instruction, line: int) -> None:
        self.steps += self.jumps
        self.jumps = []
        self._add(None, instruction, line)

    def _start(self, instruction: Instruction, line: int) -> None:
        """SI_INIT_EXEC and its kin go to the top of the block, with the copy of their input.

        Code that has already taken a copy of EXEC depends on their place, so there they stay.
        """
        step = self._step(None, instruction, line)
        if any(EXEC[0] in read.locations for x in self.steps for read in x.effect.reads):
            self.steps.append(step)
            return
        needed = {location for read in step.effect.reads for location in read.locations} - set(EXEC)
        inputs = [earlier for earlier in self.steps if _writes(earlier.effect, needed)]
        if any(x.instruction.opcode != "COPY" for x in inputs):
            raise Undecided(f"the input of {instruction.opcode} is computed in its block")
        self.steps = [*inputs, step, *(x for x in self.steps if x not in inputs)]

    def _linked(self, instruction: Instruction, line: int) -> None:
        if instruction.opcode == "S_SETPC_B64" and self.block.successors:
            raise Undecided("an indirect branch is not modelled")
        self._add(self.phase.linkage, instruction, line)

    def _leave_with_exec(self, opcode: str, mask: int, instruction: Instruction, line: int) -> None:
        """A return or tail call that first sets EXEC from one of its operands."""
        self._add(wholewave.ExecFrom(mask), instruction, line)
        operands = instruction.operands[:mask] + instruction.operands[mask + 1 :]
        plain = self._step(self.phase.linkage, Instruction(opcode, operands), line)
        self.steps.append(StepOf(plain.effect, instruction, line))

    def _trap(self, instruction: Instruction, line: int) -> None:
        """At the very end it becomes S_ENDPGM; elsewhere a wave with no lane passes it."""
        last = instruction is self.block.instructions[-1] and not self.block.successors
        self._add(calls.end_program if last else None, instruction, line)

    def _select(self, instruction: Instruction, line: int) -> None:
        """V_SET_INACTIVE_B32 hands on the `undef` flag of its mask, which is a saved EXEC."""
        plain = instruction
        if any(reg.undef and not reg.virtual for reg in instruction.registers()):
            saves = [x for x in self.block.instructions if x.opcode in _SAVING_EXEC]
            saved = {_register(x, 0).name.removesuffix("_lo") for x in saves}
            operands = (
                x._replace(undef=False)
                if isinstance(x, Reg) and x.name.removesuffix("_lo") in saved
                else x
                for x in instruction.operands
            )
            plain = replace(instruction, operands=tuple(operands))
        self.steps.append(StepOf(self._step(None, plain, line).effect, instruction, line))

    def _copy(self, instruction: Instruction, line: int) -> None:
        as_mask = instruction in self.facts.scc_copies and (
            self.phase.scc_copy is SccCopy.MASK or self._looks_like_mask(instruction)
        )
        self._add(pseudo.copy_scc_as_mask if as_mask else None, instruction, line)

    def _looks_like_mask(self, copy: Instruction) -> bool:
        """A saved SCC that is copied back must come back whole, also when EXEC is 0."""
        to, source = _register(copy, 0), _register(copy, 1)
        if to.virtual:
            found = self.target.register_class(self.function.classes.get(to.name, ""))
            return found is not None and found.bits == self.target.wave_size
        seen = set()
        while (writer := self.facts.only_writer(source)) and writer.opcode == "COPY":
            source = _register(writer, 1)
            if writer in seen:
                break
            seen.add(writer)
        return source.name != "$scc"


def _register(instruction: Instruction, index: int) -> Reg:
    operand = instruction.operands[index]
    if not isinstance(operand, Reg):
        raise Undecided(f"{instruction.opcode} has no register where one belongs")
    return operand


def _with_exact_poll(step: MirStep) -> MirStep:
    event = step.effect.event
    if event is None or event.kind != POLL:
        return step
    return step.with_effect(replace(step.effect, event=replace(event, opaque=False)))


def _writes(effect: Effect, locations: set[Location]) -> bool:
    return any(write.location in locations for write in effect.writes)


@memoized
def _stand_in(opcode: str, block: int | None) -> Instruction:
    """An instruction for a step that the text does not spell out."""
    text = "(the end of the block)" if block is None else f"(falls through to bb.{block})"
    return Instruction(opcode, () if block is None else (BlockRef(block),), text=text)
