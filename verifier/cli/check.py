"""`waveproof check`."""

from __future__ import annotations

from dataclasses import replace
from typing import Annotated

import typer

from verifier.cli import options as o

_COMMAND = "After --: clang, hipcc, llc, or python with a script that compiles Triton kernels."
_STDERR = 2  # takes the command's standard output when ours is one JSON document
_MCPU = "The processor, if the dumps name none."


def check(
    context: typer.Context,
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND...", help=_COMMAND)],
    mcpu: Annotated[str | None, typer.Option("--mcpu", metavar="GFX", help=_MCPU)] = None,
    llvm: o.Llvm = None,
    pass_names: o.Passes = None,
    assume: o.Assume = None,
    abi: o.Abi = False,
    rules: o.Rules = None,
    tables: o.Tables = None,
    function: o.FunctionName = None,
    timeout: o.Timeout = o.TIMEOUT,
    memory_limit: o.MemoryLimit = o.MEMORY_LIMIT,
    jobs: o.Jobs = None,
    no_cache: o.NoCache = False,
    cross_check: o.CrossCheck = False,
    level: o.From = "ir",
    merge: o.Merge = True,
    skip_passes: o.SkipPass = None,
    baseline: o.BaselineFile = None,
    strict: o.Strict = False,
    junit: o.Junit = None,
    keep: o.Keep = None,
    dump: o.Dump = None,
    html: o.Html = None,
    as_json: o.Json = False,
) -> None:
    """Run your own compile command, and check each pass of its code generator.

    The command makes its outputs as usual.
    """
    import tempfile
    from pathlib import Path

    from verifier.batch.compilations import SavedLog
    from verifier.batch.plans import Origin
    from verifier.cli import output
    from verifier.cli.gate import Gate
    from verifier.cli.passes import check_passes, close_passes
    from verifier.llvm.commands import run_with_dumps
    from verifier.llvm.console import Console
    from verifier.llvm.pipeline import fuses
    from verifier.report.terminal import progress_bar

    settings = o.settings(
        mcpu=mcpu, llvm=llvm, tables=tables, passes=pass_names, assume=assume, rules=rules, abi=abi,
        function=function, timeout=timeout, memory_limit=memory_limit, no_cache=no_cache,
        cross_check=cross_check, skip_passes=skip_passes, merge=merge, start=level,
    )  # fmt: skip
    gate = Gate.open(baseline, strict, junit, as_json)
    store = output.Store.open(dump, keep, html)
    with tempfile.TemporaryDirectory(prefix="waveproof-") as scratch:
        with progress_bar("compiling functions", None) as progress:
            console = Console(output.relay, _STDERR if as_json else None, progress)
            log = run_with_dumps(command, Path(scratch), console, settings.start)
        settings = replace(settings, llvm=settings.llvm or log.llvm, fuses=fuses(command))
        source = SavedLog(Origin(log.name, log.name), settings, str(log.path), True, log.failure)
        finished = check_passes([source], o.workers(jobs), store, as_json, context.obj)
    store.write_page("check", finished)
    raise typer.Exit(close_passes(gate, finished))
