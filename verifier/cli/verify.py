"""`waveproof verify`."""

from __future__ import annotations

from typing import Annotated

import typer

from verifier.cli import options as o
from verifier.errors import InputError


def verify(
    context: typer.Context,
    before: Annotated[
        str,
        typer.Argument(
            metavar="BEFORE", help="MIR, assembly or a code object; - is standard input."
        ),
    ],
    after: Annotated[str, typer.Argument(metavar="AFTER", help="The same functions, rewritten.")],
    mcpu: o.Mcpu = None,
    mattr: o.Mattr = None,
    llvm: o.Llvm = None,
    pass_name: o.Pass = None,
    assume: o.Assume = None,
    abi: o.Abi = False,
    results: o.Results = None,
    rules: o.Rules = None,
    tables: o.Tables = None,
    function: o.FunctionName = None,
    timeout: o.Timeout = o.TIMEOUT,
    memory_limit: o.MemoryLimit = o.MEMORY_LIMIT,
    jobs: o.Jobs = None,
    no_cache: o.NoCache = False,
    dump: o.Dump = None,
    html: o.Html = None,
    as_json: o.Json = False,
) -> None:
    """Is AFTER a safe rewrite of BEFORE? Functions are paired by name."""
    from verifier.batch.pairs import TwoFiles
    from verifier.batch.plans import Origin
    from verifier.batch.runner import run_all, with_failure
    from verifier.cli import inputs, output
    from verifier.report import data, summary, text

    if before == after == "-":
        raise InputError("only one of BEFORE and AFTER can be standard input")
    settings = o.settings(
        mcpu=mcpu, mattr=mattr, llvm=llvm, tables=tables, pass_name=pass_name, assume=assume,
        rules=rules, abi=abi, function=function, timeout=timeout, memory_limit=memory_limit,
        no_cache=no_cache, cross_check=True,
    )  # fmt: skip
    first, second = (inputs.text(path, settings, results) for path in (before, after))
    store = output.Store.open(dump, html=html)
    (source,) = run_all(
        [TwoFiles(Origin(second.file), settings, first, second)], o.workers(jobs), context.obj
    )
    errors = [source.plan.error, *(outcome.error for outcome in source.outcomes)]
    if error := next(filter(None, errors), None):
        raise error
    source = with_failure(source)
    if not source.outcomes:
        raise InputError(f"nothing to check: {source.plan.skipped[0].reason}")
    for index, outcome in enumerate(source.outcomes):
        path = store.save(outcome)
        store.show(outcome)
        if not as_json:
            output.say([*[""] * (index > 0), *text.full(outcome.result)])
            output.say(text.replay_hint(path))
    store.write_page("verify", [source])
    if as_json:
        output.print_json(data.run_document([source]))
    elif len(source.outcomes) > 1:
        output.say(["", *summary.totals([item.result for item in source.outcomes], "function")])
    output.warn_of_internal_errors(outcome.result for outcome in source.outcomes)
    raise typer.Exit(output.run_status([source]))
