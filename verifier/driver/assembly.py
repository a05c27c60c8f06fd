"""The verdict on a pair of assembly, which is judged twice.

As it was read, it shows the least that any caller can see, so a fault found there is a fault. A
proof is of the forms that show the most. A difference that only those show is `unknown`.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from verifier.contracts import assembly as contract
from verifier.mir.model import Function
from verifier.results import Options, Result, Verdict
from verifier.target.subtarget import Target

Judge = Callable[[Function, Function, Target, Options], Result]


def check(
    before: Function, after: Function, target: Target, options: Options, judge: Judge
) -> Result:
    """`judge` decides a pair of machine functions as they stand."""
    if cause := contract.unreadable(before, after):
        identity = (after.file, after.name, Verdict.UNKNOWN, cause, target.llvm, target.mcpu)
        return Result(*identity, options.pass_name)
    least = judge(before, after, target, options)
    if least.verdict is Verdict.ILLEGAL:
        return least
    beyond = next(contract.beyond_the_model(before, after, target), None)
    if least.verdict is Verdict.REFUTED:
        if doubt := beyond or contract.doubt_of_refutation(before, after, target):
            return _not_refuted(least, doubt)
        return replace(least, assumptions=(*least.assumptions, contract.ANY_INPUT))
    if doubt := beyond or contract.doubt_of_proof(before, after, target):
        return _unknown(least, doubt)
    most = least
    old, new = contract.showing_most(before, after, target)
    if (old.blocks, new.blocks) != (before.blocks, after.blocks):
        most = judge(old, new, target, options)
        unchecked = tuple(dict.fromkeys(least.unchecked + most.unchecked))
        seconds = least.seconds + most.seconds
        most = replace(most, changed=least.changed, unchecked=unchecked, seconds=seconds)
    if most.verdict.wrong:
        return _unknown(most, f"{most.reason}; but {contract.what_is_not_said(before)}")
    assumed = contract.assumptions(before, after, target)
    return replace(most, assumptions=(*most.assumptions, *assumed))


def _not_refuted(result: Result, doubt: str) -> Result:
    unknown = _unknown(result, f"{result.reason}; but {doubt}")
    if not result.violations:
        return unknown
    first = result.violations[0]
    reason = f"{first.rule}: {first.reason}"
    return replace(unknown, verdict=Verdict.ILLEGAL, reason=reason, violations=result.violations)


def _unknown(result: Result, cause: str) -> Result:
    cleared = replace(result, vacuous=False, counterexample=None, hazards=(), violations=())
    return replace(cleared, verdict=Verdict.UNKNOWN, reason=cause)
