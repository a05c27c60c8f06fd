"""`waveproof passes`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from verifier.cli import options as o
from verifier.errors import InputError

if TYPE_CHECKING:
    from verifier.batch.plans import Finished, WorkSource
    from verifier.batch.pool import Worker
    from verifier.cli.gate import Gate
    from verifier.cli.output import Store

_INPUT = "IR (.ll, .bc), a source case, MIR with --pass, or a log of LLVM's dumps."


def passes(
    context: typer.Context,
    inputs: Annotated[list[str], typer.Argument(metavar="INPUT...", help=_INPUT)],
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
    no_cache: o.NoCache = False,
    cross_check: o.CrossCheck = False,
    level: o.From = "machine",
    merge: o.Merge = False,
    skip_passes: o.SkipPass = None,
    baseline: o.BaselineFile = None,
    strict: o.Strict = False,
    junit: o.Junit = None,
    keep: o.Keep = None,
    dump: o.Dump = None,
    html: o.Html = None,
    as_json: o.Json = False,
) -> None:
    """Check each pass of a compilation; name the faulty one.

    Arguments after -- go to llc. MIR is run through the passes that --pass names, in order.
    """
    import tempfile
    from pathlib import Path

    from verifier.batch.discover import compilations
    from verifier.cli import output
    from verifier.cli.gate import Gate

    settings = o.settings(
        mcpu=mcpu, mattr=mattr, llvm=llvm, tables=tables, passes=pass_names, assume=assume,
        rules=rules, abi=abi, function=function, timeout=timeout, llc_timeout=llc_timeout,
        memory_limit=memory_limit, no_cache=no_cache, cross_check=cross_check,
        skip_passes=skip_passes, merge=merge, start=level,
    )  # fmt: skip
    gate = Gate.open(baseline, strict, junit, as_json)
    with tempfile.TemporaryDirectory(prefix="waveproof-") as scratch:
        sources = compilations(inputs, settings, llc, o.llc_arguments(context), Path(scratch))
        store = output.Store.open(dump, keep, html)
        finished = check_passes(sources, o.workers(jobs), store, as_json, context.obj)
    store.write_page("passes", finished)
    raise typer.Exit(close_passes(gate, finished))


def check_passes(
    sources: Sequence[WorkSource], workers: int, store: Store, quiet: bool, spare: Worker | None
) -> list[Finished]:
    from verifier.batch.plans import PairOutcome
    from verifier.batch.runner import run
    from verifier.cli import output
    from verifier.report import terminal, text

    finished = []
    current = None
    say = (lambda lines: None) if quiet else output.say
    with terminal.progress_bar("checking passes", len(sources)) as progress:
        for event in run(sources, workers, progress=progress, spare=spare):
            if isinstance(event, PairOutcome):
                output.raise_usage_error(event, sources[0].settings)
                store.show(event)
                if current != event.history:
                    current = event.history
                    say([text.function_heading(event.result)])
                say([*text.pass_lines(event.result), *text.replay_hint(store.save(event))])
                continue
            current = None
            finished.append(event)
            if event.plan.error and len(sources) == 1:
                raise event.plan.error
            say(map(text.skip_line, event.plan.skipped))
            if event.plan.error or event.plan.failure:
                output.complain(
                    str(event.plan.error or f"{event.origin.file}: {event.plan.failure}")
                )
    return finished


def close_passes(gate: Gate, sources: Sequence[Finished]) -> int:
    from verifier.cli import output
    from verifier.report import summary

    status = gate.close(sources, summary.of_passes)
    errors: list[InputError | None] = [source.plan.error for source in sources]
    errors += [outcome.error for source in sources for outcome in source.outcomes]
    if status != output.WRONG and any(errors):
        return output.UNUSABLE
    if status == output.UNUSABLE:
        reasons = dict.fromkeys(skip.reason for source in sources for skip in source.plan.skipped)
        output.complain(f"nothing to check: {'; '.join(reasons) or 'no pass changed a function'}")
    return status
