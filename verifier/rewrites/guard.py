"""Guards: Datalog files that say which sites a pass would allow itself to rewrite.

A guard sees the function before the rewrite and a description of each site, as a pass would. It
never sees values or verdicts.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from verifier.errors import InputError
from verifier.legality import engine
from verifier.legality.engine import quote
from verifier.legality.survey import FunctionSurvey
from verifier.rewrites.paths import Paths
from verifier.rewrites.site import Move, Site

_WATCHED = {
    "writes_exec": "exec_write_between",
    "writes_scc": "scc_clobber_between",
    "stores": "store_between",
    "side_effects": "side_effect_between",
}


@dataclass(frozen=True, slots=True)
class GuardDecision:
    allowed: bool
    reasons: tuple[str, ...] = ()  # the names that `forbid` gave


@dataclass(frozen=True, slots=True)
class Guard:
    program: engine.RuleSet
    lists_allowed: bool  # it derives allow/1; if not, whatever it does not forbid is allowed

    def decide(
        self, survey: FunctionSurvey, kind: str, sites: Sequence[Site], assume: Sequence[str] = ()
    ) -> list[GuardDecision]:
        facts = [*survey.facts(), *_setting_facts(survey, assume)]
        paths = Paths(survey)
        for s, site in enumerate(sites):
            facts += _site_facts(survey, paths, s, kind, site)
        found = engine.derive(self.program, facts, [("allow", 1), ("forbid", 2)])
        allowed = {row[0] for row in found["allow"]}
        reasons: dict[engine.Value, tuple[str, ...]] = {}
        for number, name in found["forbid"]:
            reasons[number] = (*reasons.get(number, ()), str(name))
        return [
            GuardDecision(
                s not in reasons and (s in allowed or not self.lists_allowed), reasons.get(s, ())
            )
            for s in range(len(sites))
        ]


def load(path: str) -> Guard:
    """`path` may also be the name of a guard that ships with waveproof, such as `remat`."""
    program = engine.load(_locate(path), engine.shipped("lanes.lp", "sites.lp"))
    allows = engine.defines(program, "allow", 1)
    if not allows and not engine.defines(program, "forbid", 2):
        raise InputError("a guard must derive allow(Site) or forbid(Site, Name)", path)
    return Guard(program, allows)


def _locate(path: str) -> str:
    shipped = {file.stem: file for file in (engine.rules_folder() / "guards").glob("*.lp")}
    return str(shipped[path]) if path in shipped and not os.path.isfile(path) else path


def _setting_facts(survey: FunctionSurvey, assume: Sequence[str]) -> Iterator[str]:
    target = survey.target
    yield f"generation({target.generation}).wave_size({target.wave_size})."
    yield from (f"property({quote(name)})." for name in sorted(survey.function.properties))
    for premise in assume:
        key, _, value = (word.strip() for word in premise.partition("="))
        if (key, value) == ("exec", "full"):
            yield "assumed_full_exec."
        elif key == "uniform" or key.startswith("$"):
            yield f"assumed_uniform({quote(value if key == 'uniform' else key)})."


def _site_facts(
    survey: FunctionSurvey, paths: Paths, s: int, kind: str, site: Site
) -> Iterator[str]:
    number = survey.number
    yield f"site({s},{quote(kind)}).form({s},{quote(site.form)})."
    yield f"result({s},{quote(site.register)})."
    yield from (f"user({s},{number[user]})." for user in site.users)
    yield from (f"removed({s},{number[position]})." for position in site.removed)
    for fact in site.facts:
        name, _, rest = fact.partition("(")
        yield f"{name}({s}{'' if rest == ')' else ','}{rest}."
    for move in site.moves:
        yield from _move_facts(survey, paths, s, move)
    yield from (f"clobbers_live({s},{quote(name)})." for name in _clobbered(survey, paths, site))


def _move_facts(survey: FunctionSurvey, paths: Paths, s: int, move: Move) -> Iterator[str]:
    number = survey.number
    yield f"moved({s},{number[move.source]})."
    stretches = paths.between(move.source, move.destination)
    for trait, predicate in _WATCHED.items():
        for position in paths.among(stretches, paths.having[trait]):
            yield f"{predicate}({s},{number[position]})."
    if move.source[0] != move.destination[0]:
        yield f"crosses_blocks({s})."
        for position in survey.restores(move.destination[0]):
            yield f"exec_write_between({s},{number[position]})."
    for register in move.inputs:
        yield f"input({s},{quote(register.name)})."
        for position in paths.among(stretches, paths.writing(register)):
            yield f"input_overwritten({s},{quote(register.name)},{number[position]})."
    left, entered = (
        {loop.header for loop in survey.flow.loops_around(position[0])}
        for position in (move.source, move.destination)
    )
    yield from (f"leaves_loop({s},{header})." for header in sorted(left - entered))
    yield from (f"enters_loop({s},{header})." for header in sorted(entered - left))


def _clobbered(survey: FunctionSurvey, paths: Paths, site: Site) -> Iterator[str]:
    """The physical registers, besides its result, that a site writes while they hold a value."""
    for position, instructions in site.inserted.items():
        # The last instruction stands in for one that is removed, and may write what that did.
        replaced = survey.at[position].registers() if position in site.removed else ()
        inherited = {register.name for register in replaced if register.is_def}
        for instruction in instructions:
            own = {site.register, *(inherited if instruction is instructions[-1] else ())}
            for register in instruction.registers():
                is_extra = register.is_def and not register.virtual and register.name not in own
                if is_extra and paths.is_live(register, position):
                    yield register.name
