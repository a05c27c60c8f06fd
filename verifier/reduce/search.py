"""The reduction: edits from the coarsest to the finest, each kept if the fault survives it."""

from __future__ import annotations

import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from verifier.driver.checker import check_pair
from verifier.ir.module import parse_module
from verifier.llvm.llc import Failure
from verifier.mir.model import Function, Instruction, of_ir
from verifier.mir.printer import format_function
from verifier.mir.reader import Parser
from verifier.reduce import align, blocks, edits, simplify
from verifier.reduce.edits import Draft
from verifier.reduce.judge import Judge, LlcPass, Wrong, opcode_at, reread
from verifier.results import Level, Options
from verifier.target.subtarget import Target

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Reduction:
    wrong: Wrong
    original: int  # instructions in BEFORE at the start
    tried: int
    finished: bool  # False if time ran out first
    command: tuple[str, ...] = ()  # llc's arguments that turn BEFORE into AFTER, if it was rerun
    note: str = ""  # why llc was not rerun, though it was asked for
    source: str = ""  # the IR that llc compiles into the pair, if that is known
    flags: tuple[str, ...] = ()  # llc's arguments for it, but for the target

    @property
    def is_of_source(self) -> bool:
        """Is the source what is kept? Of a machine pass's fault, the pair is."""
        return bool(self.source) and self.wrong.result.level is not Level.MACHINE

    @property
    def size(self) -> int:
        if not self.is_of_source:
            return size(self.wrong.before)
        return size(of_ir(parse_module(self.source).functions[self.wrong.result.function]))


def size(function: Function) -> int:
    if function.form == "ir" and function.ir:
        return sum(len(block.instructions) for block in function.ir.code.blocks)
    return sum(len(block.instructions) for block in function.blocks)


def reduce_pair(
    start: Wrong, target: Target, options: Options, compiler: LlcPass | None, seconds: float
) -> Reduction:
    """If the compiler does not make a wrong AFTER of BEFORE, the pair is reduced as it is."""
    deadline = time.monotonic() + seconds
    with tempfile.TemporaryDirectory(prefix="waveproof-") as folder:
        scratch, note, command = Path(folder), "", list[str]()
        if compiler is not None:
            again = _reproduce(simplify.alone(start.before), target, options, compiler, scratch)
            if isinstance(again, Wrong):
                start = again
            else:
                compiler, note = None, again
        search = _Reduction(start, Judge(start, target, options, compiler, scratch), deadline)
        search.run()
        if compiler is not None:
            (path := scratch / "test.mir").write_text(format_function(search.best.before), "utf-8")
            command = [*compiler.command(str(path), target), f"-run-pass={compiler.pass_name}"]
    return Reduction(
        search.best, size(start.before), search.judge.tried, not search.late, tuple(command), note
    )


def _reproduce(
    before: Function, target: Target, options: Options, compiler: LlcPass, scratch: Path
) -> Wrong | str:
    printed = compiler.run(format_function(before, target.llvm), target, scratch)
    if isinstance(printed, Failure):
        return printed.message
    before = reread(before, "before.mir", target)
    made = (f for f in Parser().parse_text(printed, "after.mir") if f.name == before.name)
    after = next(made, before)
    result = check_pair(before, after, target, options)
    if result.verdict.wrong:
        return Wrong(before, after, result)
    return f"what {compiler.llc.path} makes of BEFORE with {compiler.pass_name} is {result.verdict}"


class _Reduction:
    def __init__(self, start: Wrong, judge: Judge, deadline: float) -> None:
        self.judge, self.target, self.deadline = judge, judge.target, deadline
        self.best, self.late, self.gains = start, False, 0
        self.paired = judge.compiler is None
        self.draft: Draft = (align.separate(start.before),)
        self.culprit = ""
        if self.paired:
            renamed = align.renamed_like(self.draft[0], align.separate(start.after))
            self.draft = align.reshare((start.before, renamed))
        self._try(self.draft)

    def run(self) -> None:
        self._try(simplify.tidy_heading(self.draft))
        if not self._first(simplify.without_ir(self.draft)) and self.paired:
            self._try(tuple(map(simplify.alone, self.draft)))
        self._try(simplify.without_hints(self.draft))
        self._until_stuck(self._observations, self._differences, self._graph, self._instructions)
        self._until_stuck(self._details, self._instructions, self._graph)
        if not self.paired and (printed := self.judge.as_printed(self.best.before)):
            self.best, self.draft = printed, (printed.before,)
        self._try(simplify.tidy_heading(self.draft))
        self._first(simplify.without_ir(self.draft))

    def _until_stuck(self, *steps: Callable[[], None]) -> None:
        gains = -1
        while gains != self.gains:
            gains = self.gains
            for step in steps:
                step()

    def _try(self, draft: Draft | None, one_sided: bool = False) -> bool:
        self.late = self.late or time.monotonic() > self.deadline
        if draft is None or self.late:
            return False
        found = self.judge.wrong(draft, self.best if one_sided and self.paired else None)
        if found is None or (self.culprit and not one_sided and self.culprit != _parted(found)):
            return False
        self.best, self.draft = found, draft
        self.gains += 1
        if self.paired:
            # An edit may still make a right rewrite wrong. That one must not take over.
            unshared = set(draft[1].instructions()) - set(draft[0].instructions())
            changed = _parted(found) in {item.opcode for item in unshared}
            self.culprit = _parted(found) if changed else ""
        return True

    def _first(self, drafts: Iterable[Draft | None]) -> bool:
        return any(self._try(draft) for draft in drafts)

    def _chunks(self, parts: Callable[[], Sequence[T]], drop: Callable[[list[T]], bool]) -> None:
        """Drops runs of parts from the back, halving their length down to one."""
        left = parts()
        length = len(left)
        while length and not self.late:
            end = len(left)
            while end > 0 and not self.late:
                if drop(list(left[max(end - length, 0) : end])):
                    left = parts()
                end = min(end - length, len(left))
            length = min(length // 2, len(left))

    def _swept(self, draft: Draft | None) -> Draft | None:
        return draft and edits.settled(edits.sweep(draft, self.target))

    def _observations(self) -> None:
        self._chunks(
            lambda: simplify.watched(self.draft),
            lambda chunk: self._try(self._swept(simplify.unwatched(self.draft, chunk))),
        )

    def _differences(self) -> None:
        """Takes back the rewrites that are not at fault, and drops those that cannot be."""
        if not self.paired:
            return

        def undo(groups: list[list[align.Hunk]]) -> bool:
            hunks = [hunk for group in groups for hunk in group]
            return self._try(edits.settled(align.undone(self.draft[0], self.draft[1], hunks)), True)

        def drop(pairs: list[tuple[Instruction, Instruction]]) -> bool:
            gone = {item for pair in pairs for item in pair}
            rest = edits.rewrite(self.draft, lambda item: None if item in gone else item)
            return self._try(self._swept(rest), True)

        def twins() -> list[tuple[Instruction, Instruction]]:
            return [p for p in align.twins(*self.draft) if edits.removable(p[0], self.target)]

        self._chunks(lambda: align.rewrites(*self.draft), undo)
        self._chunks(twins, drop)

    def _graph(self) -> None:
        while not self.late and self._first(blocks.simpler_graphs(self.draft, self.target)):
            pass

    def _instructions(self) -> None:
        def candidates() -> list[Instruction]:
            kept = (
                align.grounds(self.draft)
                if self.paired and self.best.result.counterexample
                else set()
            )
            shared = (item for item in simplify.shared(self.draft) if item not in kept)
            return [item for item in shared if edits.removable(item, self.target)]

        def drop(chunk: list[Instruction]) -> bool:
            draft = edits.delete(self.draft, chunk, self.target)
            drafts = [self._swept(draft), *([draft] if len(chunk) == 1 else [])]
            return self._first(x for x in drafts if x and _weight(x) < _weight(self.draft))

        self._chunks(candidates, drop)

    def _details(self) -> None:
        for index in range(len(simplify.shared(self.draft))):
            while True:
                item = simplify.shared(self.draft)[index]
                variants = simplify.simpler(item, self.target)
                if not self._first(_replaced(self.draft, item, new) for new in variants):
                    break


def _replaced(draft: Draft, old: Instruction, new: Instruction) -> Draft:
    return edits.rewrite(draft, lambda item: new if item is old else item)


def _weight(draft: Draft) -> int:
    """An input weighs less than what it replaces, so that every accepted deletion is progress."""
    return sum(
        1 if item.opcode == "COPY" and not list(item.registers())[-1].virtual else 2
        for item in edits.instructions(draft)
    )


def _parted(wrong: Wrong) -> str:
    example = wrong.result.counterexample
    return opcode_at(example.parted[1]) if example else ""
