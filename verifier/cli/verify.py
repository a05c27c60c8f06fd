"""`waveproof verify`."""

from __future__ import annotations

from functools import partial

import typer

from verifier.cli import options as o
from verifier.errors import InputError


def verify(
    context: typer.Context,
    before: o.Before,
    after: o.After = None,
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
    """Is AFTER a safe rewrite of BEFORE? Functions are paired by name.

    Each is MIR, LLVM IR, assembly or a code object. A case folder stands for both.
    """
    from verifier.batch.pairs import named_pair
    from verifier.batch.runner import run_all, with_failure
    from verifier.cli import inputs, output
    from verifier.report import data, summary, text

    settings = o.settings(
        mcpu=mcpu, mattr=mattr, llvm=llvm, tables=tables, pass_name=pass_name, assume=assume,
        rules=rules, abi=abi, function=function, timeout=timeout, memory_limit=memory_limit,
        no_cache=no_cache, cross_check=True,
    )  # fmt: skip
    files = named_pair(before, after, settings, partial(inputs.text, results=results))
    store = output.Store.open(dump, html=html)
    (source,) = run_all([files], o.workers(jobs), context.obj)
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
