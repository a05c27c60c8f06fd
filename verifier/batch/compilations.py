"""Sources whose pairs are the stages of a compilation: a run of llc, or a saved log."""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from verifier.batch.jobs import TargetName, TextPair
from verifier.batch.plans import Chain, Item, Origin, Settings, Skip, WorkPlan
from verifier.errors import InputError
from verifier.llvm import names, pipeline
from verifier.llvm.llc import Llc
from verifier.llvm.loader import Loader
from verifier.llvm.log import index_log
from verifier.llvm.pasted import as_printed
from verifier.llvm.stages import History, PipelineStage, Version, text_of
from verifier.mir.model import Function
from verifier.results import Level
from verifier.target.select import target_for

UNEXPLAINED_CHANGE = "the log shows a change by no pass"

_LEVELS = {Level.IR: "IR passes", Level.SELECTION: "instruction selection"}
_FUSES = "-fp-contract=fast lets llc fuse a product with a sum, which the code does not show"
_WAVE64 = "+wavefrontsize64"
_WIDE_MASK = re.compile(
    r"(?::sreg_64\w*|\$sgpr\d+_sgpr\d+) = (?:[a-z]+ )*(?:V_CMP|SI_IF|SI_ELSE)"
    r"|SAVEEXEC_B64|\$exec = (?:[a-z-]+ )*S_\w+_B64"
)
_DUMP_NOTE = (
    "Dumps omit machineFunctionInfo, so the stack registers and the float mode are taken to be "
    "those of the calling convention and the IR attributes. Cut call masks are recovered by name."
)
_STALE_NOTE = (
    "The log lacks the IR that instructions were selected from, so alias facts are missing; "
    "-print-isel-input -print-module-scope would add them."
)
_NOTHING_COMPILED = (
    "nothing to check: the command generated no AMDGPU machine code. With -fgpu-rdc or -flto, "
    "it is the link that does; a Python script must compile a Triton kernel"
)
_PARTS_NOTE = "A module of many functions was compiled in parts that share no code and no LDS."
_NO_IR_NOTE = (
    "The log holds no IR: the default float mode is assumed, and the calling convention, linkage "
    "and alias facts are missing; -print-isel-input -print-module-scope would add them."
)


@dataclass(frozen=True, slots=True)
class LlcRun:
    origin: Origin
    settings: Settings
    llc: Llc
    path: str
    arguments: tuple[str, ...] = ()
    passes: tuple[str, ...] = ()  # to run on MIR; without any, the pipeline runs
    new_manager: bool = False
    is_test: bool = False  # a target that we do not support is then a skip, not an error

    def patience(self) -> float:
        return 60 + 30 * self.settings.llc_timeout

    def plan(self, scratch: Path) -> WorkPlan:
        given = replace(self.settings, llvm=self.settings.llvm or self.llc.version)
        asked = pipeline.option(self.arguments, "mcpu")
        if self.is_test and asked:
            given = replace(given, mcpu=None, mattr=None)
        try:
            if processor := asked or given.mcpu:
                target_for(None, processor, None, given.llvm, given.tables)
        except InputError as error:
            return self._unsupported(error)
        compilation = self._compile(given, scratch)
        failure = compilation.failure
        printed = any(len(history.stages) > 1 for history in compilation.histories)
        if failure and failure.rejected and not printed:
            raise InputError(failure.message, self.origin.file)
        given = replace(given, mcpu=asked or given.mcpu, fuses=pipeline.fuses(self.arguments))
        try:
            plan = _plan(compilation.histories, self.origin, given, compiled=True)
        except InputError as error:
            return self._unsupported(error)
        plan.failure = failure.message if failure else None
        for chain in plan.chains.values() if pipeline.is_partial(self.arguments) else ():
            chain.gaps.append("llc ran only a part of its pipeline")
        for chain in plan.chains.values() if pipeline.is_filtered(self.arguments) else ():
            chain.gaps.append("llc printed only some of its passes")
        if compilation.parts > 1:
            plan.notes.append(_PARTS_NOTE)
        if not (plan.items or plan.skipped or failure):
            reason = f"no {'machine ' * (given.start is Level.MACHINE)}pass changed a function"
            plan.skipped.append(Skip(self.origin.file, reason, line=self.origin.line))
        return plan

    def _compile(self, given: Settings, scratch: Path) -> pipeline.Compilation:
        arguments = pipeline.target_arguments(self.path, given.mcpu, given.mattr, self.arguments)
        may_filter = not self.passes and given.start is not Level.IR  # it hides the module
        if given.function and may_filter and re.fullmatch(r"[\w.$-]+", given.function):
            arguments.append(f"-filter-print-funcs={given.function}")
        run = pipeline.LlcInput(
            self.llc, self.path, scratch, given.llc_timeout, self.origin.file, given.start
        )
        if self.passes:
            return pipeline.run_passes(run, arguments, self.passes, self.new_manager)
        return pipeline.compile_pipeline(run, arguments)

    def _unsupported(self, error: InputError) -> WorkPlan:
        if not self.is_test:
            raise InputError(error.cause, self.origin.file if error.file else "")
        reason = "no supported processor is named"
        skip = Skip(self.origin.file, reason, line=self.origin.line, detail=error.cause)
        return WorkPlan(skipped=[skip])


@dataclass(frozen=True, slots=True)
class SavedLog:
    origin: Origin
    settings: Settings
    path: str
    temporary: bool = False  # it is of a command that we ran, and is then thrown away
    failure: str | None = None  # of that command

    def patience(self) -> float:
        return 120 + os.path.getsize(self.path) / 1e6

    def plan(self, scratch: Path) -> WorkPlan:
        given = self.settings
        path = as_printed(self.path, scratch / "log")
        log = index_log(path, self.origin.file, with_ir=given.start is Level.IR)
        if self.temporary:
            pipeline.name_stages(log.histories, self.origin.file, {})
            if all(history.foreign or not history.stages for history in log.histories):
                raise InputError(self.failure or _NOTHING_COMPILED)
        if not log.histories and not log.damage:
            raise InputError(
                "no machine function is dumped here: expected LLVM IR, MIR with --pass, or a log "
                "of -print-changed (not its diff forms) or -print-after-all",
                self.origin.file,
            )
        given = replace(given, llvm=given.llvm or log.llvm)
        plan = _plan(log.histories, self.origin, given, compiled=self.temporary, hint=log.mcpu)
        if given.llvm is None and plan.items and plan.items[0].pair:
            assumed = plan.items[0].pair.target.llvm
            plan.notes.append(f"The log names no release, so LLVM {assumed} is assumed (--llvm).")
        plan.notes += _missing_ends(log.histories)
        plan.failure = self.failure or next(iter(log.damage), None)
        return plan


def _missing_ends(histories: list[History]) -> Iterator[str]:
    """A log that was cut between two dumps looks whole, but for where a function begins or ends."""
    ours = [history for history in histories if not history.foreign and len(history.stages) > 1]
    for history in ours:
        first = history.stages[0].pass_name
        if first and not names.selects(first):
            yield f"The log takes up {history.name} after {first}: no pass up to it is checked."
            break
    unfinished = (x.name for x in histories if x.stages and not (x.foreign or x.allocated))
    if name := next(unfinished, None):
        yield f"The log leaves {name} with virtual registers: later passes are not checked."
    shown = ({stage.pass_name for stage in history.stages} for history in ours if history.allocated)
    if any(not seen.issuperset(names.SYNCHRONIZING[:3]) for seen in shown):
        yield (
            "The log leaves out passes that owe waits and no-ops, which can be wrong by changing "
            f"nothing; -print-after={','.join(names.SYNCHRONIZING)} would add them."
        )


def _plan(
    histories: list[History],
    origin: Origin,
    given: Settings,
    compiled: bool,
    hint: str | None = None,
) -> WorkPlan:
    plan, loader = WorkPlan(), Loader()

    def skip(reason: str, function: str | None = None, detail: str = "") -> None:
        plan.skipped.append(Skip(origin.file, reason, function, origin.line, detail))

    chosen = [history for history in histories if given.function in (None, history.name)]
    if given.function and not chosen:
        skip(f"no function is named '{given.function}'")
    for number, history in enumerate(chosen):
        if history.foreign:
            skip("not an AMDGCN target", history.name)
            continue
        if history.global_isel and given.start is Level.MACHINE:
            skip("GlobalISel", history.name, "checking starts after instruction selection")
        if history.fell_back:
            plan.notes.append(f"GlobalISel gave up on {history.name}, which SelectionDAG selected.")
        first = (history.stages or history.ir)[0].version
        ir = loader.ir_of(first)
        target = _target(Function(first.name, [], ir=ir, file=origin.file), given, compiled, hint)
        if ir is None and _is_wave64_unsaid(history, target):
            target = replace(target, mattr=",".join(filter(None, [target.mattr, _WAVE64])))
            plan.notes.append(f"Where lane masks have 64 bits, {_WAVE64} is assumed (--mattr).")
        for item in _items(history, number, target, given):
            pass_name = item.pair and item.pair.options.pass_name
            if not pass_name or pass_name not in given.skipped_passes:
                plan.items.append(item)
            elif not item.silent:
                plan.skipped.append(Skip.of_pass(origin, pass_name, history.name))
        from_mir = history.global_isel and not history.selection
        if given.start is not Level.MACHINE and history.stages and not from_mir:
            gaps = list(_gaps(history, target, given))
            plan.chains[number] = Chain(history.name, target.mcpu, gaps, history.from_source)
        if first.form == "dump" and not first.facts.info:
            missing = _STALE_NOTE if first.facts.module else _NO_IR_NOTE
            plan.notes += [_DUMP_NOTE, *[missing] * (first.facts.stale or not first.facts.module)]
    plan.notes = list(dict.fromkeys(plan.notes))
    plan.unchecked = _unchecked(chosen, given.start)
    if given.passes and chosen and not plan.items and not any(s.pass_name for s in plan.skipped):
        seen = dict.fromkeys(
            s.pass_name for h in chosen for _, _, s in steps_of(h, given.start) if s.pass_name
        )
        skip(f"no change by {', '.join(given.passes)}", None, f"changes by: {', '.join(seen)}")
    return plan


def _unchecked(histories: list[History], start: Level) -> list[str]:
    """The levels that were not asked for, or whose dumps some function lacks."""
    ours = [history for history in histories if history.stages and not history.foreign]
    shown = {
        Level.IR: all(map(_shows_ir_passes, ours)),
        Level.SELECTION: all(
            len(x.selection) > 1 or (x.global_isel and not x.selection) for x in ours
        ),
    }
    return [name for level, name in _LEVELS.items() if not (start.includes(level) and shown[level])]


def _shows_ir_passes(history: History) -> bool:
    """The input of selection, by itself, shows none."""
    return history.from_source or any(stage.pass_name for stage in history.ir)


def _gaps(history: History, target: TargetName, given: Settings) -> Iterator[str]:
    yield from (f"not checked: {level}" for level in _unchecked([history], given.start))
    passes = [after.pass_name for _, _, after in steps_of(history, given.start)]
    wanted = set(given.passes or passes) - set(given.skipped_passes)
    if None in passes:
        yield UNEXPLAINED_CHANGE
    if left_out := dict.fromkeys(name for name in passes if name and name not in wanted):
        yield f"left out: {', '.join(left_out)}"
    if given.allocated is not None:
        yield "left out: the passes on one side of the register allocator"
    waits_for_sgprs = target.llvm >= 21 and target.load().generation >= 12
    owed = names.SYNCHRONIZING if waits_for_sgprs else names.SYNCHRONIZING[:3]
    if history.outdated or not set(passes).issuperset(owed):
        yield "the dumps do not show the last passes"


def _target(function: Function, given: Settings, compiled: bool, hint: str | None) -> TargetName:
    """llc lets a function's own processor override `-mcpu`, and writes its features into the IR."""
    attributes = function.ir.attributes if function.ir else {}
    stated = attributes.get("target-cpu", "").startswith("gfx")
    mcpu = None if compiled and stated else given.mcpu or (None if stated else hint)
    mattr = None if compiled and "target-features" in attributes else given.mattr
    return TargetName.of(target_for(function, mcpu, mattr, given.llvm, given.tables))


def _is_wave64_unsaid(history: History, target: TargetName) -> bool:
    """Without IR, only the code shows that a wave32 processor was run in wave64."""
    first, last = history.stages[0].version, history.stages[-1].version
    if "wavefrontsize" in target.mattr or target.load().wave_size == 64:
        return False
    return any(_WIDE_MASK.search(text_of(version.text)) for version in (first, last))


def _items(history: History, number: int, target: TargetName, given: Settings) -> Iterator[Item]:
    allocated, stage = False, 0
    steps = list(steps_of(history, given.start))
    passes = [before.pass_name for _, before, _ in steps] + [x.pass_name for *_, x in steps[-1:]]
    for place, (level, before, after) in enumerate(steps):
        allocated = allocated or after.pass_name in _ALLOCATED or _is_physical(before.version)
        if after.pass_name is None:
            continue
        stage += not after.silent
        named = not given.passes or after.pass_name in given.passes
        if named and given.allocated in (None, allocated):
            options = replace(
                given.options,
                pass_name=after.pass_name,
                earlier_passes=after.earlier_passes,
                established=_established(after.pass_name, passes, place),
            )
            pair = TextPair(before.version, after.version, target, options)
            item = Item(pair, None, number, stage, allocated, after.silent, level=level)
            may_fuse = given.fuses and level is not Level.MACHINE and _multiplies(before.version)
            yield replace(item, licence=_FUSES) if may_fuse else item


def _established(pass_name: str, passes: list[str | None], place: int) -> tuple[str, ...]:
    """For a pass whose name does not say what it owes. What runs again may still put it right."""
    earlier, later = passes[: place + 1], passes[place + 1 :]
    done = tuple(x for x in names.SYNCHRONIZING if x in earlier and x not in later)
    if not done:
        return ()
    from verifier.legality.sync import LATE_PASSES

    return () if pass_name in LATE_PASSES else done


def _multiplies(version: Version) -> bool:
    return bool(re.search(r"= (?:fmul|(?:\w+ )*G_FMUL) ", text_of(version.text)))


def steps_of(
    history: History, start: Level
) -> Iterator[tuple[Level, PipelineStage, PipelineStage]]:
    for level, stages in zip(Level, (history.ir, history.selection, history.stages), strict=True):
        for before, after in itertools.pairwise(stages):
            # Among MIR that `-run-pass` goes through, only the name tells GlobalISel's passes.
            own = Level.SELECTION if after.pass_name in names.GLOBAL_ISEL else level
            if start.includes(own):
                yield own, before, after


_ALLOCATED = {*names.ALLOCATORS, "virtregrewriter", names.FRAME_LOWERING}


def _is_physical(version: Version) -> bool:
    return isinstance(version.text, str) and "\nnoVRegs:         true" in version.text
