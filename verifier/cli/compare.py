"""`waveproof compare`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from verifier.cli import options as o

if TYPE_CHECKING:
    from verifier.batch.plans import Finished, WorkSource

_INPUT = "IR or lit tests, or folders that hold them."
_LLC = "An llc, with its arguments in quotes if it has any. Give it twice."
_KEEP = "Save each pair not proved on the way as a case folder."


def compare(
    context: typer.Context,
    paths: Annotated[list[str], typer.Argument(metavar="INPUT...", help=_INPUT)],
    commands: Annotated[list[str], typer.Option("--llc", metavar="COMMAND", help=_LLC)],
    mcpu: o.Mcpu = None,
    mattr: o.Mattr = None,
    assume: o.Assume = None,
    rules: o.Rules = None,
    tables: o.Tables = None,
    function: o.FunctionName = None,
    timeout: o.Timeout = o.TIMEOUT,
    llc_timeout: o.LlcTimeout = o.LLC_TIMEOUT,
    memory_limit: o.MemoryLimit = o.MEMORY_LIMIT,
    jobs: o.Jobs = None,
    no_cache: o.NoCache = False,
    cross_check: o.CrossCheck = False,
    junit: o.Junit = None,
    keep: Annotated[str | None, typer.Option(metavar="DIR", help=_KEEP)] = None,
    dump: o.Dump = None,
    as_json: o.Json = False,
) -> None:
    """Do two compilers make equivalent code? List what is not proved.

    Lit tests are read by their RUN lines. Arguments after -- go to both.
    """
    from verifier.batch.plans import PairOutcome
    from verifier.batch.runner import run
    from verifier.cli import output
    from verifier.cli.gate import Gate
    from verifier.compare import inputs, rounds
    from verifier.report import comparison, summary, terminal
    from verifier.results import Verdict

    settings = o.settings(
        mcpu=mcpu, mattr=mattr, tables=tables, assume=assume, rules=rules, function=function,
        timeout=timeout, llc_timeout=llc_timeout, memory_limit=memory_limit, no_cache=no_cache,
        cross_check=cross_check,
    )  # fmt: skip
    found = inputs.discover(paths, settings, inputs.compilers(commands), o.llc_arguments(context))
    gate = Gate.open(None, False, junit, as_json)
    kept, dumps, spares = output.Store.open(None, keep), output.Store.open(dump), [context.obj]

    def one_round(doing: str, sources: Sequence[WorkSource]) -> Iterator[Finished]:
        with terminal.progress_bar(doing, len(sources)) as progress:
            spare = spares.pop() if spares else None
            for event in run(sources, o.workers(jobs), progress=progress, spare=spare):
                if not isinstance(event, PairOutcome):
                    yield event
                elif event.result.verdict is not Verdict.PROVED:
                    output.raise_usage_error(event, settings)
                    kept.save(event)

    finished = rounds.compare(found, one_round)
    if len(finished) == 1 and finished[0].plan.error:
        raise finished[0].plan.error
    for outcome in summary.outcomes_of(finished):
        dumps.save(outcome)
    status = gate.close(finished, comparison.report)
    if status != output.WRONG and any(source.broken for source in finished):
        status = output.UNDECIDED
    if status == output.UNUSABLE:
        output.complain("nothing to compare: llc compiled no function; plain IR may need --mcpu")
    raise typer.Exit(status)
