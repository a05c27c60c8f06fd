"""A case folder that holds IR to compile, in place of two versions."""

from __future__ import annotations

import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from verifier.batch.cases import SOURCE, Case, read_case
from verifier.batch.compilations import LlcRun
from verifier.batch.pairs import with_case
from verifier.batch.plans import Origin, Settings, Skip, WorkPlan
from verifier.llvm import names
from verifier.llvm.llc import Llc, find_llc
from verifier.results import Level


@dataclass(frozen=True, slots=True)
class SourceCase:
    origin: Origin
    settings: Settings
    llc: str | None = None  # the user's, which serves if it is of the case's release
    arguments: tuple[str, ...] = ()  # that follow the case's own
    judged: bool = True  # by what the case expects, and not by the verdicts alone

    def patience(self) -> float:
        return 60 + 30 * self.settings.llc_timeout

    def plan(self, scratch: Path) -> WorkPlan:
        case = read_case(Path(self.origin.file))
        run = self.compilation(case)
        if run is None:
            return WorkPlan(skipped=[Skip(self.origin.file, f"llc-{case.llvm} is not installed")])
        plan = run.plan(scratch)
        if not self.judged:
            return plan
        guilty = case.guilty and names.canonical(case.guilty)
        given = self.settings
        left_out = guilty in given.skipped_passes or (given.passes and guilty not in given.passes)
        if guilty and left_out:
            return WorkPlan(skipped=[Skip(self.origin.file, "its guilty pass is left out")])
        plan.accepted, plan.guilty = case.accepted, guilty
        return plan

    def compilation(self, case: Case) -> LlcRun | None:
        """None if the llc that it needs is missing."""
        llc = llc_for(case.llvm, self.llc)
        settings = replace(with_case(self.settings, case), start=Level.IR)
        source = str(Path(self.origin.file, SOURCE))
        arguments = (*case.flags, *self.arguments)
        origin = replace(self.origin, file=source)
        return LlcRun(origin, settings, llc, source, arguments) if llc else None


def llc_for(release: int | None, given: str | None) -> Llc | None:
    if release is None:
        return find_llc(given)
    paths = filter(None, [given, shutil.which(f"llc-{release}")])
    return next((llc for llc in map(find_llc, paths) if llc.version == release), None)
