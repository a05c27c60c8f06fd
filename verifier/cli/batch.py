"""`waveproof batch`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from verifier.cli import options as o

if TYPE_CHECKING:
    from verifier.batch.baseline import BaselineDiff
    from verifier.batch.plans import Finished, WorkSource
    from verifier.batch.pool import Worker
    from verifier.cli.output import Store

_PATHS = "Case folders and lit tests, or folders that hold them."
_BASELINE = "An earlier --json output. Fail only on what is newly wrong."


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
    baseline: Annotated[str | None, typer.Option(metavar="FILE", help=_BASELINE)] = None,
    junit: Annotated[str | None, typer.Option(metavar="FILE", help="Write JUnit XML.")] = None,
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
    from verifier.batch.baseline import compare, read_baseline
    from verifier.batch.discover import corpus
    from verifier.cli import output
    from verifier.report import data, summary

    settings = o.settings(
        mcpu=mcpu, mattr=mattr, llvm=llvm, tables=tables, passes=pass_names, assume=assume,
        rules=rules, abi=abi, function=function, timeout=timeout, llc_timeout=llc_timeout,
        memory_limit=memory_limit, no_cache=no_cache, cross_check=cross_check,
    )  # fmt: skip
    earlier = read_baseline(baseline) if baseline else None
    sources = corpus(paths, settings, llc, o.llc_arguments(context))
    store = output.Store.open(dump, keep, html)
    finished = _check(sources, o.workers(jobs), scheduler, store, as_json, context.obj)
    comparison = compare(earlier, finished) if earlier else None
    store.write_page("batch", finished)
    if junit:
        from verifier.report.junit import junit as junit_xml

        output.write_file(junit, junit_xml(finished, comparison))
    if as_json:
        output.print_json(data.run_document(finished, comparison))
    else:
        output.say(summary.of_batch(finished))
        output.say(summary.of_comparison(comparison, finished) if comparison else ())
    output.warn_of_internal_errors(each.result for each in summary.outcomes_of(finished))
    raise typer.Exit(_status(finished, comparison))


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


def _status(sources: Sequence[Finished], comparison: BaselineDiff | None) -> int:
    from verifier.cli import output

    status = output.run_status(sources)
    if status == output.UNUSABLE:
        output.complain("nothing to check: no case folder, and no lit test that changes a function")
    if status == output.UNUSABLE or comparison is None:
        return status
    if comparison.newly_wrong:
        return output.WRONG
    internal = any(each.result.internal_error for source in sources for each in source.outcomes)
    return output.UNDECIDED if comparison.newly_broken or internal else output.PROVED
