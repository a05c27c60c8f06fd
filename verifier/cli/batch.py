"""`waveproof batch`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from verifier.cli import options as o

if TYPE_CHECKING:
    from verifier.batch.plans import Finished, WorkSource
    from verifier.batch.pool import Worker
    from verifier.cli.output import Store

_PATHS = "Case folders, lit tests, IR and logs, or folders that hold them."


def batch(
    context: typer.Context,
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help=_PATHS)],
    mcpu: o.Mcpu = None,
    mattr: o.Mattr = None,
    llvm: o.Llvm = None,
    pass_names: o.Passes = None,
    llc: o.Llc = None,
    assume: o.Assume = None,
    abi: o.Abi = False,
    rules: o.Rules = None,
    tables: o.Tables = None,
    function: o.FunctionName = None,
    timeout: o.Timeout = o.TIMEOUT,
    llc_timeout: o.LlcTimeout = o.LLC_TIMEOUT,
    memory_limit: o.MemoryLimit = o.MEMORY_LIMIT,
    jobs: o.Jobs = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run the checks on this Dask cluster.")
    ] = None,
    no_cache: o.NoCache = False,
    cross_check: o.CrossCheck = False,
    level: o.From = "machine",
    merge: o.Merge = False,
    skip_passes: o.SkipPass = None,
    baseline: o.BaselineFile = None,
    strict: o.Strict = False,
    junit: o.Junit = None,
    keep: Annotated[
        str | None, typer.Option(metavar="DIR", help="Save each pair not proved as a case folder.")
    ] = None,
    dump: o.Dump = None,
    html: o.Html = None,
    as_json: o.Json = False,
) -> None:
    """Check a corpus of case folders and lit tests.

    Folders are searched recursively, and lit tests are read by their RUN lines. A case or a RUN
    line keeps its own target; --mcpu is for those that name none. Arguments after -- go to llc.
    """
    from verifier.batch.discover import corpus
    from verifier.cli import output
    from verifier.cli.gate import Gate
    from verifier.report import summary

    settings = o.settings(
        mcpu=mcpu, mattr=mattr, llvm=llvm, tables=tables, passes=pass_names, assume=assume,
        rules=rules, abi=abi, function=function, timeout=timeout, llc_timeout=llc_timeout,
        memory_limit=memory_limit, no_cache=no_cache, cross_check=cross_check,
        skip_passes=skip_passes, merge=merge, start=level,
    )  # fmt: skip
    gate = Gate.open(baseline, strict, junit, as_json)
    sources = corpus(paths, settings, llc, o.llc_arguments(context))
    store = output.Store.open(dump, keep, html)
    finished = _check(sources, o.workers(jobs), scheduler, store, as_json, context.obj)
    store.write_page("batch", finished)
    status = gate.close(finished, summary.of_batch)
    if status == output.UNUSABLE:
        output.complain("nothing to check: no case folder, and no input that a pass changes")
    raise typer.Exit(status)


def _check(
    sources: Sequence[WorkSource],
    workers: int,
    scheduler: str | None,
    store: Store,
    quiet: bool,
    spare: Worker | None,
) -> list[Finished]:
    from verifier.batch.plans import PairOutcome
    from verifier.batch.runner import run, with_failure
    from verifier.cli import output
    from verifier.report import terminal, text
    from verifier.results import Verdict

    finished = []
    with terminal.progress_bar("checking", len(sources)) as progress:
        for event in run(sources, workers, scheduler, progress, spare):
            if isinstance(event, PairOutcome):
                output.raise_usage_error(event, sources[0].settings)
                store.show(event)
                if event.result.verdict != Verdict.PROVED:
                    store.save(event)
                continue
            finished.append(source := with_failure(event))
            shown = (
                outcome for outcome in source.outcomes if source.fails(outcome) or outcome.broken
            )
            output.say(text.batch_line(source, outcome) for outcome in shown if not quiet)
    return finished
