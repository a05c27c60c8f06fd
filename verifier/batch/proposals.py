"""Finds the sites of a rewrite in files and folders, and checks them on many processes.

A worker gets the input's text and a range of site numbers, and finds the same sites again. That
costs less than sending a rewritten function for each, and lets all sites share BEFORE's analysis.
"""

from __future__ import annotations

import re
import tempfile
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from verifier.batch import cases
from verifier.batch.jobs import TargetName
from verifier.batch.pairs import Text, with_case
from verifier.batch.plans import Settings, Skip
from verifier.batch.pool import Worker, run_each
from verifier.batch.worker import describe, memory_limit
from verifier.errors import InputError
from verifier.legality.shape import require_operands
from verifier.legality.survey import FunctionSurvey
from verifier.llvm import pipeline
from verifier.llvm.llc import Failure, Llc, find_llc
from verifier.llvm.loader import Loader, file_versions
from verifier.llvm.stages import Version
from verifier.results import Options, Result, Verdict
from verifier.rewrites.catalogue import Choice
from verifier.rewrites.guard import Guard, GuardDecision
from verifier.rewrites.site import Site, apply
from verifier.target.select import target_for

_STAGE = "si-peephole-sdwa"  # IR is compiled up to this pass: SSA form, with operands folded
_DEFINE = re.compile(r"^[ \t]*define\b", re.MULTILINE)
_MACHINE_CODE = re.compile(r"^[ \t]*body:\s*[|>]|# Machine code for function", re.MULTILINE)
_SHARE = 16  # sites in one task, at least
_TASKS_PER_WORKER = 4  # of one function, whose sites each task finds anew


@dataclass(frozen=True, slots=True)
class Subject:
    """One function of one input, as a worker needs it."""

    version: Version
    target: TargetName
    choice: Choice
    options: Options


@dataclass(frozen=True, slots=True)
class Proposal:
    subject: Subject
    survey: FunctionSurvey
    site: Site
    number: int  # among the subject's sites
    decision: GuardDecision | None


@dataclass(frozen=True, slots=True)
class Judged:
    proposal: Proposal
    result: Result

    @property
    def allowed_but_wrong(self) -> bool:
        decision = self.proposal.decision
        return decision is not None and decision.allowed and self.result.verdict.wrong

    @property
    def forbidden_but_safe(self) -> bool:
        decision = self.proposal.decision
        is_safe = self.result.verdict == Verdict.PROVED
        return decision is not None and not decision.allowed and is_safe


@dataclass(frozen=True, slots=True)
class _Share:
    subject: Subject
    numbers: tuple[int, ...]
    memory_limit: int


def subjects(
    paths: Sequence[str],
    choice: Choice,
    settings: Settings,
    skipped: list[Skip],
    llc: str | None = None,
    arguments: Sequence[str] = (),
) -> Iterator[Subject]:
    """The functions of the inputs. A file that was found in a folder may be unreadable."""
    for path in paths:
        is_folder = path != "-" and Path(path).is_dir()
        for file in _files(Path(path)) if is_folder else [path]:
            try:
                given = _case_settings(Path(file).parent, settings) if is_folder else settings
                if _is_ir(source := Text.read(file)):
                    source, given = _compiled(source, given, find_llc(llc), arguments)
                yield from list(_subjects(source, choice, given, skipped))
            except InputError as error:
                if not is_folder:
                    raise
                skipped.append(Skip(file, f"unreadable: {error.cause}"))


def _files(folder: Path) -> list[str]:
    """Of a case folder, only BEFORE."""
    found = sorted(folder.rglob("*.mir"))
    return [str(f) for f in found if f.name == cases.BEFORE or not cases.is_case(f.parent)]


def _case_settings(folder: Path, given: Settings) -> Settings:
    """The case's pass made its AFTER, and not the rewrite at hand."""
    case = cases.read_case(folder) if cases.is_case(folder) else cases.Case()
    return with_case(given, replace(case, pass_name=None, abi=False))


def _is_ir(source: Text) -> bool:
    is_text = _DEFINE.search(source.text) and not _MACHINE_CODE.search(source.text)
    return bool(is_text) or source.file.endswith(".bc")


def _compiled(
    source: Text, given: Settings, llc: Llc, arguments: Sequence[str]
) -> tuple[Text, Settings]:
    """The MIR of IR where the rewrites apply, and the settings that it is to be read with."""
    stop = pipeline.option(arguments, "stop-before") or pipeline.option(arguments, "stop-after")
    arguments = [*arguments, *([] if stop else [f"-stop-before={_STAGE}"])]
    with tempfile.TemporaryDirectory(prefix="waveproof-") as scratch:
        request = pipeline.LlcInput(llc, source.file, Path(scratch), given.llc_timeout)
        if not source.file.endswith(".bc"):
            request = request.with_text(source.text, "input.ll")
        arguments = pipeline.target_arguments(request.path, given.mcpu, given.mattr, arguments)
        printed = pipeline.print_mir(request, arguments)
    if isinstance(printed, Failure):
        raise InputError(printed.message, source.file)
    # llc has written the target into each function's attributes.
    compiled = replace(given, mcpu=None, mattr=None, llvm=given.llvm or llc.version)
    return Text(f"{source.file}@{stop or _STAGE}", printed), compiled


def _subjects(
    source: Text, choice: Choice, given: Settings, skipped: list[Skip]
) -> Iterator[Subject]:
    for version, function in file_versions(source.text, source.file):
        if given.function not in (None, function.name):
            continue
        if function.generic:
            skipped.append(Skip(source.file, "GlobalISel", function=function.name))
            continue
        target = target_for(function, given.mcpu, given.mattr, given.llvm, given.tables)
        require_operands(function, target)
        yield Subject(version, TargetName.of(target), choice, given.options)


def _sites(subject: Subject) -> tuple[FunctionSurvey, list[Site]]:
    function = Loader().parse(subject.version)
    survey = FunctionSurvey(function, subject.target.load())
    return survey, subject.choice.sites(survey)


def proposals(subject: Subject, guard: Guard | None) -> list[Proposal]:
    survey, sites = _sites(subject)
    decisions: Sequence[GuardDecision | None] = [None] * len(sites)
    if guard is not None and sites:
        decisions = guard.decide(survey, subject.choice.kind, sites, subject.options.assume)
    return [
        Proposal(subject, survey, site, number, decision)
        for number, (site, decision) in enumerate(zip(sites, decisions, strict=True))
    ]


def judge(
    groups: Iterable[list[Proposal]], workers: int, settings: Settings, spare: Worker | None = None
) -> Iterator[Judged]:
    """A verdict for each proposal, in order. Those of one group have one subject."""
    waiting: deque[list[Proposal]] = deque()

    def shares() -> Iterator[_Share]:
        for group in groups:
            size = max(_SHARE, len(group) // (_TASKS_PER_WORKER * max(workers, 1)))
            for start in range(0, len(group), size):
                waiting.append(part := group[start : start + size])
                yield _Share(part[0].subject, tuple(p.number for p in part), settings.memory_limit)

    patience = 2 * settings.options.timeout + 60
    for _, results, ending in run_each(check_share, shares(), workers, patience, spare):
        part = waiting.popleft()
        if ending.error:
            raise ending.error
        yield from map(Judged, part, results)
        if rest := part[len(results) :]:  # the worker died on the first of these
            yield Judged(rest[0], _unknown(rest[0].subject, ending.lost or "no answer"))
            yield from judge([rest[1:]], min(workers, 1), settings)


def check_share(share: _Share) -> Iterator[Result]:
    from verifier.driver.checker import check_pair

    survey, sites = _sites(share.subject)
    before = survey.function
    for number in share.numbers:
        try:
            with memory_limit(share.memory_limit):
                after = apply(before, sites[number])
                result = check_pair(before, after, survey.target, share.subject.options)
        except (InputError, MemoryError):
            raise
        except Exception as error:
            result = _unknown(share.subject, describe(error))
        yield replace(result, file=before.file)


def _unknown(subject: Subject, cause: str) -> Result:
    version, target = subject.version, subject.target
    return Result(
        version.file, version.name, Verdict.UNKNOWN, cause, target.llvm, target.mcpu, complete=False
    )
