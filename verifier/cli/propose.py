"""`waveproof propose`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from verifier.cli import options as o
from verifier.errors import InputError

if TYPE_CHECKING:
    from verifier.batch.plans import Skip
    from verifier.batch.proposals import Judged, Subject
    from verifier.report.proposals import SiteEntry
    from verifier.rewrites.catalogue import Choice

Kind = Annotated[str, typer.Argument(metavar="KIND", help="remat, sdwa-move or scc-select.")]
Inputs = Annotated[
    list[str], typer.Argument(metavar="INPUT...", help="MIR, IR, or folders of MIR or of cases.")
]
Register = Annotated[
    str | None, typer.Option("--register", metavar="REG", help="Only the sites of this register.")
]
At = Annotated[
    str | None,
    typer.Option(
        "--at", metavar="POSITION", help="Only the sites at this line, bb.N or bb.N:INDEX."
    ),
]
Form = Annotated[
    str | None, typer.Option("--form", metavar="FORM", help="Only this variant, such as move.")
]
GuardFile = Annotated[
    str | None,
    typer.Option("--guard", metavar="FILE", help="Audit this guard; KIND names the shipped one."),
]
Emit = Annotated[
    str | None, typer.Option("--emit", metavar="DIR", help="Write each site as a case folder.")
]


def propose(
    context: typer.Context,
    kind: Kind,
    inputs: Inputs,
    register: Register = None,
    at: At = None,
    form: Form = None,
    guard: GuardFile = None,
    emit: Emit = None,
    mcpu: o.Mcpu = None,
    mattr: o.Mattr = None,
    llvm: o.Llvm = None,
    pass_name: o.Pass = None,
    llc: o.Llc = None,
    assume: o.Assume = None,
    rules: o.Rules = None,
    tables: o.Tables = None,
    function: o.FunctionName = None,
    timeout: o.Timeout = o.TIMEOUT,
    memory_limit: o.MemoryLimit = o.MEMORY_LIMIT,
    jobs: o.Jobs = None,
    dump: o.Dump = None,
    as_json: o.Json = False,
    # Sites are never cached. It is taken so that scripts can give every command the same.
    no_cache: Annotated[bool, typer.Option("--no-cache", hidden=True)] = False,
) -> None:
    """Apply a rewrite wherever it fits and verify each, or audit the guard that would allow it.

    IR is compiled to MIR first. Arguments after -- go to llc.
    """
    from verifier.batch import proposals
    from verifier.cli import output
    from verifier.report import proposals as report
    from verifier.rewrites import guard as guards
    from verifier.rewrites.catalogue import Choice

    choice = Choice(kind, register, at, form)
    settings = o.settings(
        mcpu=mcpu, mattr=mattr, llvm=llvm, tables=tables, pass_name=pass_name, assume=assume,
        rules=rules, function=function, timeout=timeout, memory_limit=memory_limit,
        cross_check=True,
    )  # fmt: skip
    audited = guards.load(guard) if guard is not None else None
    folders = output.make_folder(emit), output.make_folder(dump)
    skipped: list[Skip] = []
    arguments = o.llc_arguments(context)
    subjects = list(proposals.subjects(inputs, choice, settings, skipped, llc, arguments))
    groups = (proposals.proposals(subject, audited) for subject in subjects)
    judged = proposals.judge(groups, o.workers(jobs), settings, context.obj)
    entries = _collect((_store(each, *folders) for each in judged), quiet=as_json)
    if not entries:
        raise InputError(_nothing(choice, function, skipped, subjects))
    if as_json:
        output.print_json(report.document(entries, guard, skipped))
    else:
        output.say(report.closing(entries, guard, skipped))
    output.warn_of_internal_errors(entry.judged.result for entry in entries)
    raise typer.Exit(_status(entries))


def _collect(arriving: Iterable[SiteEntry], quiet: bool) -> list[SiteEntry]:
    from verifier.cli import output
    from verifier.report import proposals, text

    entries: list[SiteEntry] = []
    for entry in arriving:
        if not quiet:
            if (
                not entries
                or entries[-1].judged.proposal.survey is not entry.judged.proposal.survey
            ):
                output.say([text.function_heading(entry.judged.result)])
            output.say(proposals.site_line(entry))
        entries.append(entry)
    return entries


def _store(judged: Judged, emit: Path | None, dump: Path | None) -> SiteEntry:
    from verifier.batch.cases import case_for, fresh_path, write_case
    from verifier.batch.dumps import write_dump
    from verifier.batch.jobs import TextPair
    from verifier.report.proposals import SiteEntry
    from verifier.rewrites.site import apply

    proposal, result = judged.proposal, judged.result
    dump = dump if result.counterexample else None
    if emit is None and dump is None:
        return SiteEntry(judged)
    site, options = proposal.site, proposal.subject.options
    before, target = proposal.survey.function, proposal.survey.target
    after = apply(before, site)
    where = "bb{}.{}".format(*site.position)
    words = (result.function, proposal.subject.choice.kind, site.form, site.register[1:], where)
    folder = path = None
    if emit:
        case = case_for(result, target, options, result.file)
        case = replace(case, why=f"A proposed rewrite: {site.summary}. {result.reason}")
        write_case(folder := fresh_path(emit, *words), before, after, case)
    if dump:
        path = fresh_path(dump, *words, suffix=".json")
        write_dump(path, TextPair.of(before, after, target, options), result)
    return SiteEntry(judged, folder, path)


def _status(entries: Sequence[SiteEntry]) -> int:
    """In an audit only the sites that the guard allows count: forbidding is never wrong."""
    from verifier.cli import output

    counted = [
        entry.judged.result.verdict
        for entry in entries
        if (decision := entry.judged.proposal.decision) is None
        or decision.allowed
        or entry.judged.result.internal_error
    ]
    return output.status_of(counted) if counted else output.PROVED


def _nothing(
    choice: Choice, function: str | None, skipped: Sequence[Skip], subjects: Sequence[Subject]
) -> str:
    given = {
        "--function": function,
        "--register": choice.register,
        "--at": choice.position,
        "--form": choice.form,
    }
    narrowed = " ".join(f"{option} {value}" for option, value in given.items() if value)
    cause = f"nothing to check: {choice.kind} fits nowhere"
    cause += f" with {narrowed}" if narrowed else ""
    if (
        choice.kind == "sdwa-move"
        and subjects
        and not any(x.target.load().has("sdwa") for x in subjects)
    ):
        cause += f" ({subjects[0].target.mcpu} has no SDWA)"
    return cause + (f"; skipped {skipped[0].file}: {skipped[0].reason}" if skipped else "")
