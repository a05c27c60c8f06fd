"""`waveproof lint`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from verifier.cli import options as o
from verifier.errors import InputError, Undecided

if TYPE_CHECKING:
    from verifier.batch.plans import Settings
    from verifier.mir.model import Function
    from verifier.results import Result


def lint(
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE...", help="MIR, assembly or code objects; - is standard input."
        ),
    ],
    mcpu: o.Mcpu = None,
    mattr: o.Mattr = None,
    llvm: o.Llvm = None,
    pass_name: o.Pass = None,
    rules: o.Rules = None,
    tables: o.Tables = None,
    function: o.FunctionName = None,
    as_json: o.Json = False,
    # Lint needs none of these. They are taken so that scripts can give every command the same.
    jobs: Annotated[int | None, typer.Option("-j", "--jobs", hidden=True)] = None,
    timeout: Annotated[float | None, typer.Option(hidden=True)] = None,
    no_cache: Annotated[bool, typer.Option("--no-cache", hidden=True)] = False,
) -> None:
    """Apply the Datalog rules alone, to one version."""
    from verifier.cli import inputs, output
    from verifier.report import data, text

    settings = o.settings(
        mcpu=mcpu, mattr=mattr, llvm=llvm, tables=tables, pass_name=pass_name, rules=rules
    )
    results, unreadable = [], []
    for path in files:
        try:
            chosen = [x for x in inputs.functions(path, settings) if function in (None, x.name)]
            results += [_lint(found, settings) for found in chosen]
        except InputError as error:
            if len(files) == 1 or error.file in settings.options.rules:
                raise
            output.complain(str(error))
            unreadable.append({"file": path, "reason": str(error)})
    if not results and not unreadable:
        raise InputError(f"nothing to check: no function is named '{function}'")
    if as_json:
        output.print_json(data.document([data.result_data(r) for r in results], unreadable))
    else:
        output.say(text.lint_report(results))
    status = output.status_of(result.verdict for result in results)
    raise typer.Exit(output.UNUSABLE if unreadable and status != output.WRONG else status)


def _lint(function: Function, given: Settings) -> Result:
    import time
    from dataclasses import replace

    from verifier.asm.facts import facts_of
    from verifier.batch.worker import describe
    from verifier.legality import lint as rules
    from verifier.legality import sync
    from verifier.legality.shape import require_operands
    from verifier.results import Result, Verdict
    from verifier.target.select import target_for

    target = target_for(function, given.mcpu, given.mattr, given.llvm, given.tables)
    options, start = given.options, time.monotonic()
    result = Result(
        function.file, function.name, Verdict.PROVED, "no rule is broken", target.llvm, target.mcpu,
        options.pass_name, changed=False, assumptions=target.notes,
    )  # fmt: skip
    try:
        if function.generic:
            raise Undecided("generic (GlobalISel) instructions are not checked")
        if undecided := facts_of(function).undecided:
            raise Undecided(undecided)
        require_operands(function, target)
        violations = tuple(rules.lint(function, target, options.rules, options.pass_name))
        unchecked = sync.unchecked(function, target, options.pass_name, options.rules)
        result = replace(result, unchecked=unchecked)
        lacking = sorted({i.opcode for i in function.instructions() if not target.opcode(i.opcode)})
        if lacking and not violations:
            raise Undecided(
                f"the tables of LLVM {target.tables.llvm} lack {', '.join(lacking[:3])}"
            )
    except InputError:
        raise
    except Exception as error:
        cause = str(error) if isinstance(error, Undecided) else describe(error)
        return replace(result, verdict=Verdict.UNKNOWN, reason=cause)
    if violations:
        reason = f"{violations[0].rule}: {violations[0].reason}"
        result = replace(result, verdict=Verdict.ILLEGAL, reason=reason, violations=violations)
    return replace(result, seconds=time.monotonic() - start)
