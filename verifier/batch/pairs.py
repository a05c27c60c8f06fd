"""Sources whose pairs are given: two files, or a case folder."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from verifier.batch.jobs import CheckReply, TargetName, TextPair
from verifier.batch.plans import Item, Origin, Settings, Skip, WorkPlan
from verifier.errors import InputError
from verifier.llvm import names
from verifier.llvm.stages import Version, decoded

if TYPE_CHECKING:
    from verifier.batch.cases import Case
    from verifier.mir.model import Function

_READING_SECONDS = 120.0


@dataclass(frozen=True, slots=True)
class Text:
    file: str
    text: str

    @classmethod
    def read(cls, path: str) -> Text:
        from verifier.mir.reader import read_limited

        return cls("<stdin>" if path == "-" else path, decoded(read_limited(path)))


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
        from verifier.llvm.loader import file_versions
        from verifier.mir.reader import BODY_NAME

        before, after = (
            file_versions(x.text, x.file, self.settings.is_newer) for x in (self.before, self.after)
        )
        if len(before) == len(after) == 1 and BODY_NAME in (before[0][1].name, after[0][1].name):
            named = after[0][0] if before[0][1].name == BODY_NAME else before[0][0]
            before, after = ([(replace(v, name=named.name), f)] for v, f in (*before, *after))
        if wanted := self.settings.function:
            before, after = ([e for e in side if e[0].name == wanted] for side in (before, after))
            if not before and not after:
                return WorkPlan(
                    skipped=[Skip(self.origin.file, f"no function is named '{wanted}'")]
                )
        items = list(self._paired(before, after))
        if all(item.pair is None for item in items):
            lone = ", ".join(item.answer.result.function for item in items[:6] if item.answer)
            raise InputError(f"nothing to check: no function is in both files (found {lone})")
        return WorkPlan([replace(item, history=number) for number, item in enumerate(items)])

    def _paired(
        self, before: list[tuple[Version, Function]], after: list[tuple[Version, Function]]
    ) -> Iterator[Item]:
        from verifier.mir.model import level_of

        partners: dict[str, deque[tuple[Version, Function]]] = {}
        for entry in after:
            partners.setdefault(entry[0].name, deque()).append(entry)
        for version, function in before:
            if named := partners.get(version.name):
                partner = named.popleft()
                pair = self._pair(version, partner[0], function, partner[1])
                yield Item(pair, level=level_of(function, partner[1]))
            else:
                yield self._alone(version, function, self.after.file)
        for named in partners.values():
            yield from (self._alone(*entry, self.before.file) for entry in named)

    def _pair(self, before: Version, after: Version, *functions: Function) -> TextPair:
        from verifier.target.select import target_for

        given = self.settings
        if functions[0].form != "ir" and functions[-1].form == "ir":
            raise InputError("AFTER is LLVM IR and BEFORE is not; are they swapped?", after.file)
        telling = next((function for function in functions if function.ir), functions[0])
        target = target_for(telling, given.mcpu, given.mattr, given.llvm, given.tables)
        return TextPair(before, after, TargetName.of(target), given.options)

    def _alone(self, version: Version, function: Function, other: str) -> Item:
        pair = self._pair(version, version, function)
        result = pair.unknown(f"no partner: {other} has no function of this name")
        return Item(None, CheckReply(replace(result, changed=False, complete=True)))


def with_case(given: Settings, case: Case) -> Settings:
    """The case's own settings win. The user's fill in what it leaves out."""
    options = replace(
        given.options,
        pass_name=names.canonical(case.pass_name) if case.pass_name else given.options.pass_name,
        earlier_passes=tuple(map(names.canonical, case.earlier_passes)),
        established=tuple(map(names.canonical, case.established)),
        assume=case.assume + given.options.assume,
        abi=case.abi or given.options.abi,
    )
    mcpu, mattr, llvm = case.mcpu or given.mcpu, case.mattr or given.mattr, case.llvm or given.llvm
    function = given.function or case.function
    return replace(given, mcpu=mcpu, mattr=mattr, llvm=llvm, options=options, function=function)


def named_pair(
    before: str,
    after: str | None,
    given: Settings,
    read: Callable[[str, Settings], Text] | None = None,
) -> TwoFiles:
    """Two files, or a case folder alone. The user's settings win, being meant for this case."""
    from verifier.batch import cases

    if before == after == "-":
        raise InputError("only one of BEFORE and AFTER can be standard input")
    if after is None:
        folder = Path(before).parent if Path(before).name == cases.SETTINGS else Path(before)
        if not cases.is_case(folder):
            raise InputError("not a case folder; give BEFORE and AFTER, or such a folder", before)
        if cases.is_source_case(folder):
            raise InputError("a source case has no two versions; give it to `passes`", before)
        chosen = {"mcpu": given.mcpu, "mattr": given.mattr, "llvm": given.llvm}
        overrides: dict[str, Any] = {**chosen, "pass_name": given.options.pass_name}
        case = replace(cases.read_case(folder), **{k: x for k, x in overrides.items() if x})
        given = with_case(given, case)
        before, after = map(str, cases.version_files(folder))
    first, second = (read(path, given) if read else Text.read(path) for path in (before, after))
    return TwoFiles(Origin(second.file), given, first, second)


@dataclass(frozen=True, slots=True)
class CaseFolder:
    origin: Origin
    settings: Settings

    def patience(self) -> float:
        return _READING_SECONDS

    def plan(self, scratch: Path) -> WorkPlan:
        from verifier.batch.cases import read_case, version_files

        folder, given = Path(self.origin.file), self.settings
        case = read_case(folder)
        settings = with_case(given, case)
        pass_name = settings.options.pass_name
        if given.passes and pass_name not in given.passes:
            return WorkPlan(skipped=[Skip(self.origin.file, "another pass than --pass names")])
        if pass_name and pass_name in given.skipped_passes:
            return WorkPlan(skipped=[Skip.of_pass(self.origin, pass_name)])
        try:
            before, after = (Text.read(str(path)) for path in version_files(folder))
            plan = TwoFiles(self.origin, settings, before, after).plan(scratch)
        except InputError as error:
            plan = WorkPlan(error=error)
        plan.accepted = case.accepted
        return plan
