"""Sources whose pairs are given: two files, a case folder, or pairs that a program built."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from verifier.batch.jobs import CheckReply, TargetName, TextPair
from verifier.batch.plans import Item, Origin, Settings, Skip, WorkPlan
from verifier.errors import InputError
from verifier.llvm import names
from verifier.llvm.stages import Version, read_text

if TYPE_CHECKING:
    from verifier.mir.model import Function

_READING_SECONDS = 120.0


@dataclass(frozen=True, slots=True)
class Text:
    file: str
    text: str

    @classmethod
    def read(cls, path: str) -> Text:
        return cls("<stdin>" if path == "-" else path, read_text(path))


@dataclass(frozen=True, slots=True)
class TwoFiles:
    """Functions are paired by name. One without a partner is `unknown`: it was not proved."""

    origin: Origin
    settings: Settings
    before: Text
    after: Text

    def patience(self) -> float:
        return _READING_SECONDS

    def plan(self, scratch: Path) -> WorkPlan:
        from verifier.mir.reader import BODY_NAME

        before, after = self._versions(self.before), self._versions(self.after)
        if len(before) == len(after) == 1 and BODY_NAME in (before[0][1].name, after[0][1].name):
            named = after[0][0] if before[0][1].name == BODY_NAME else before[0][0]
            before, after = ([(replace(v, name=named.name), f)] for v, f in (*before, *after))
        if wanted := self.settings.function:
            before, after = ([e for e in side if e[0].name == wanted] for side in (before, after))
            if not before and not after:
                return WorkPlan(
                    skipped=[Skip(self.origin.file, f"no function is named '{wanted}'")]
                )
        items = []
        for version, function in before:
            partner = next((entry for entry in after if entry[0].name == version.name), None)
            if partner is not None:
                after.remove(partner)
                items.append(Item(self._pair(version, partner[0], function, partner[1])))
            else:
                items.append(self._alone(version, function, self.after.file))
        items += [self._alone(version, function, self.before.file) for version, function in after]
        if all(item.pair is None for item in items):
            lone = ", ".join(item.answer.result.function for item in items[:6] if item.answer)
            raise InputError(f"nothing to check: no function is in both files (found {lone})")
        return WorkPlan([replace(item, history=number) for number, item in enumerate(items)])

    def _versions(self, source: Text) -> list[tuple[Version, Function]]:
        from verifier.llvm.loader import functions_of

        return [
            (Version(function.name, source.file, 1, source.text, index=index), function)
            for index, function in enumerate(functions_of(source.text, source.file))
        ]

    def _pair(self, before: Version, after: Version, *functions: Function) -> TextPair:
        from verifier.target.select import target_for

        given = self.settings
        telling = next((function for function in functions if function.ir), functions[0])
        target = target_for(telling, given.mcpu, given.mattr, given.llvm, given.tables)
        return TextPair(before, after, TargetName.of(target), given.options)

    def _alone(self, version: Version, function: Function, other: str) -> Item:
        pair = self._pair(version, version, function)
        result = pair.unknown(f"no partner: {other} has no function of this name")
        return Item(None, CheckReply(replace(result, changed=False), lasting=False))


@dataclass(frozen=True, slots=True)
class CaseFolder:
    """The case's own settings win. The user's fill in what it leaves out."""

    origin: Origin
    settings: Settings

    def patience(self) -> float:
        return _READING_SECONDS

    def plan(self, scratch: Path) -> WorkPlan:
        from verifier.batch.cases import AFTER, BEFORE, read_case

        folder, given = Path(self.origin.file), self.settings
        case = read_case(folder)
        pass_name = case.pass_name and names.canonical(case.pass_name)
        if given.passes and pass_name not in given.passes:
            return WorkPlan(skipped=[Skip(self.origin.file, "another pass than --pass names")])
        options = replace(
            given.options,
            pass_name=pass_name,
            assume=case.assume + given.options.assume,
            abi=case.abi or given.options.abi,
        )
        settings = replace(
            given,
            mcpu=case.mcpu or given.mcpu,
            mattr=case.mattr or given.mattr,
            llvm=case.llvm or given.llvm,
            options=options,
        )
        try:
            before, after = (Text.read(str(folder / name)) for name in (BEFORE, AFTER))
            plan = TwoFiles(self.origin, settings, before, after).plan(scratch)
        except InputError as error:
            plan = WorkPlan(error=error)
        plan.accepted = case.accepted
        return plan


@dataclass(frozen=True, slots=True)
class GivenPairs:
    origin: Origin
    settings: Settings
    pairs: tuple[TextPair, ...]

    def patience(self) -> float:
        return _READING_SECONDS

    def plan(self, scratch: Path) -> WorkPlan:
        return WorkPlan([Item(pair, history=number) for number, pair in enumerate(self.pairs)])
