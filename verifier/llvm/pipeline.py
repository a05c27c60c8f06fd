"""Getting the stages of a compilation out of llc."""

from __future__ import annotations

import codecs
import contextlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from verifier.llvm import names, selection, split, unnamed
from verifier.llvm.llc import PATIENCE, Failure, Llc, run_llc
from verifier.llvm.loader import Loader, split_functions
from verifier.llvm.log import Log, index_log
from verifier.llvm.stages import Facts, History, PipelineStage, read_text
from verifier.results import Level

_SHADER = re.compile(r"^\s*define\b.*\bamdgpu_(?:ps|vs|gs|hs|es|ls|cs)", re.MULTILINE)
_TRIPLE = re.compile(r"^\s*target triple\s*=\s*\"\w", re.MULTILINE)
# Of `machineFunctionInfo`, what no machine pass changes once it is set.
_LASTING = (
    "isEntryFunction",
    "isChainFunction",
    "mode",
    "argumentInfo",
    "scratchRSrcReg",
    "frameOffsetReg",
    "stackPtrOffsetReg",
)
_EMITTED = re.compile(rb"; -- Begin function ")
_FIRST_VERBOSE = 16  # the release from which `-print-changed` names every machine pass
_REMARKS = "pass-remarks-analysis"
_TARGET = ("mtriple", "march", "mcpu", "mattr", "x")
_PLACEHOLDERS = ("$private_rsrc_reg", "$fp_reg", "$sp_reg")


@dataclass(frozen=True, slots=True)
class LlcInput:
    """An input for llc, and a folder for what it writes."""

    llc: Llc
    path: str
    scratch: Path
    patience: float = PATIENCE
    shown_as: str = ""  # the input's name in reports, if not its path
    start: Level = Level.MACHINE  # the first level whose stages are wanted

    def run(self, arguments: Sequence[str], output: str, log: str) -> Failure | None:
        # llc would take a leading `-` for an option, and `@` for a file of options.
        path = f"./{self.path}" if self.path.startswith(("-", "@")) else self.path
        arguments = [*arguments, "-o", str(self.scratch / output), path]
        failure = run_llc(self.llc, arguments, self.scratch / log, self.patience)
        if failure is None or not self.shown_as:
            return failure
        return replace(failure, message=failure.message.replace(path, self.shown_as))

    def with_text(self, text: str, name: str) -> LlcInput:
        """Other text under the same name in reports."""
        (self.scratch / name).write_text(text, encoding="utf-8")
        return replace(self, path=str(self.scratch / name), shown_as=self.shown_as or self.path)

    def stage_file(self, pass_name: str | None) -> str:
        return stage_file(self.shown_as or self.path, pass_name)


@dataclass(slots=True)
class Compilation:
    """The stages refer to files in the scratch folder, which must outlive them."""

    histories: list[History] = field(default_factory=list)
    failure: Failure | None = None
    parts: int = 1  # that the module was compiled in


def option(arguments: Sequence[str], name: str) -> str | None:
    """The last value that llc's arguments give an option; "" for a flag."""
    value = None
    for index, argument in enumerate(arguments):
        key, equals, rest = argument.partition("=")
        if key in (f"-{name}", f"--{name}"):
            following = arguments[index + 1] if index + 1 < len(arguments) else "-"
            value = rest if equals else "" if following.startswith("-") else following
    return value


def enabled(arguments: Sequence[str], flag: str) -> bool:
    return option(arguments, flag) not in (None, "0", "false", "False", "FALSE")


def fuses(arguments: Sequence[str]) -> bool:
    return option(arguments, "fp-contract") == "fast"


def target_arguments(
    path: str, mcpu: str | None, mattr: str | None, arguments: Sequence[str] = ()
) -> list[str]:
    """llc's arguments for a target, with a triple if neither they nor the input have one."""
    processor, *settings = (mcpu or "").split(":")
    switches = [setting[-1:] + setting[:-1] for setting in settings] + ([mattr] if mattr else [])
    result = [f"-mcpu={processor}"] if processor else []
    result += [f"-mattr={','.join(switches)}"] if switches else []
    if option(arguments, "mtriple") is None and not path.endswith(".bc"):
        text = read_text(path)
        if not _TRIPLE.search(text):
            result.append(f"-mtriple=amdgcn-amd-{'amdpal' if _SHADER.search(text) else 'amdhsa'}")
    return [*result, *arguments]


def compile_pipeline(request: LlcInput, arguments: Sequence[str]) -> Compilation:
    """llc's pipeline over IR, or over MIR with `-start-before` or `-start-after`."""
    request = _in_utf8(request)
    if not request.path.endswith(".ll"):
        return _compile(request, arguments, "llc.log")
    text = read_text(request.path)
    if renamed := unnamed.named(text):
        request = request.with_text(text := renamed, "named.ll")
    whole = Compilation(parts=0)
    for part in split.parts(text, request.start is Level.IR):
        done = _compile(request.with_text(part, "part.ll"), arguments, f"llc-{whole.parts}.log")
        if done.failure and done.failure.rejected:  # only the whole file gives the right line
            return _compile(request, arguments, "llc.log")
        whole.histories += done.histories
        whole.failure = whole.failure or done.failure
        whole.parts += 1
    return whole if whole.parts else _compile(request, arguments, "llc.log")


def _in_utf8(request: LlcInput) -> LlcInput:
    """llc takes no byte order mark."""
    with contextlib.suppress(OSError), open(request.path, "rb") as file:
        if file.read(3).startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            return request.with_text(read_text(request.path), f"utf8{Path(request.path).suffix}")
    return request


def dump_flags(
    arguments: Sequence[str] = (),
    from_mir: bool = False,
    ir_passes: Sequence[str] = (),
    verbose: bool = False,
) -> list[str]:
    """What makes LLVM print each stage, given its other arguments.

    With `verbose`, a pass that changes nothing leaves a heading. Those that must be seen to have
    run then need no `-print-after`, which writes word by word and costs most of a compilation.
    """
    changed = "-print-changed" if verbose else "-print-changed=quiet"
    first = option(arguments, "start-before")
    if enabled(arguments, "enable-new-pm"):  # it has no -print-changed for machine passes
        printing = ["-print-after-all", *(["-print-before-all"] if from_mir else [])]
    elif not from_mir:
        printing = [changed, "-print-isel-input", "-print-module-scope"]
    elif first:
        printing = [changed, f"-print-before={first.partition(',')[0]}"]
    else:
        printing = [changed, "-print-before-all"]
    always = [*ir_passes, *(() if verbose else names.SYNCHRONIZING)]
    if always and printing[0] != "-print-after-all":
        printing.append(f"-print-after={','.join(always)}")
    if ir_passes:  # `-print-changed` shows none of them
        resumes = first or option(arguments, "start-after")
        before = ir_passes if resumes else (names.FIRST_IR_PASS, names.AFTER_STRUCTURIZER)
        printing.append(f"-print-before={','.join(before)}")
    return printing


def is_partial(arguments: Sequence[str]) -> bool:
    limits = (f"{end}-{side}" for end in ("start", "stop") for side in ("before", "after"))
    return any(option(arguments, limit) for limit in limits)


def is_filtered(arguments: Sequence[str]) -> bool:
    return option(arguments, "filter-passes") is not None


def ending_at(level: Level, arguments: Sequence[str]) -> tuple[str, ...]:
    """llc's arguments, for a run that need go no further than this level."""
    stops = any(option(arguments, f"stop-{side}") for side in ("before", "after"))
    return (
        *arguments,
        *["-stop-before=finalize-isel"] * (level is not Level.MACHINE and not stops),
    )


def is_mir(path: str, arguments: Sequence[str]) -> bool:
    return path.endswith(".mir") or option(arguments, "x") == "mir"


def _compile(request: LlcInput, arguments: Sequence[str], log_name: str) -> Compilation:
    from_mir = is_mir(request.path, arguments)
    selects = request.start is not Level.MACHINE and not enabled(arguments, "enable-new-pm")
    headings: dict[str | None, selection.Headings] = {}
    ir_passes: list[str] = []
    if selects and not from_mir:
        last = "instruction-select" if enabled(arguments, "global-isel") else "amdgpu-isel"
        headings[last] = _headings(request, arguments, last)
        if request.start is Level.IR:
            ir_passes = names.listed((request.scratch / "llc.err").read_bytes())[0]
    filtered = is_filtered(arguments)
    verbose = (request.llc.version or 0) >= _FIRST_VERBOSE and not (from_mir or filtered)
    flags = dump_flags(arguments, from_mir, ir_passes, verbose)
    if option(arguments, _REMARKS) is None:  # for the stack size
        flags.append(f"-{_REMARKS}={names.FRAME_LOWERING}")
    failure = request.run([*arguments, *flags], "llc.out", log_name)
    log = index_log(str(request.scratch / log_name), with_ir=bool(ir_passes))
    histories = log.histories
    for history in histories if headings else ():
        if selector := selection.last_selector(history):
            if selector not in headings:
                headings[selector] = _headings(request, arguments, selector)
            selection.add_headings([history], headings[selector])
    if failure is None and (lost := _lost_output(log, request.scratch / "llc.out", arguments)):
        failure = Failure(f"some of llc's output was lost: {lost}")
    facts = _mir_facts(request, arguments) if from_mir else {}
    name_stages(histories, request.shown_as or request.path, facts)
    return Compilation(histories, failure)


def _headings(request: LlcInput, arguments: Sequence[str], last: str) -> selection.Headings:
    """This run also lists the passes."""
    flags = [*without(arguments, "stop-before", "stop-after"), f"-stop-after={last}"]
    printed = print_mir(request, [*flags, "-debug-pass=Arguments"])
    return {} if isinstance(printed, Failure) else selection.headings(printed, request.path)


def without(arguments: Sequence[str], *options: str) -> list[str]:
    """llc's arguments less some options, each of which takes a value."""
    kept, words = [], iter(arguments)
    for word in words:
        key, equals, _ = word.partition("=")
        if not (key.startswith("-") and key.lstrip("-") in options):
            kept.append(word)
        elif not equals:
            next(words, None)
    return kept


def stage_file(source: str, pass_name: str | None) -> str:
    return f"{source}@{pass_name or 'input'}"


def name_stages(histories: list[History], source: str, facts: Mapping[str, Facts]) -> None:
    """For a log that is thrown away, a place is a line of the dump after some pass."""
    for history in histories:
        for stages in (history.ir, history.selection, history.stages):
            for index, stage in enumerate(stages):
                is_selected = stages is history.selection and stage.version.form == "ir"
                file = stage_file(source, "isel-input" if is_selected else stage.pass_name)
                version = replace(stage.version, file=file, line=1)
                version = replace(version, facts=facts.get(history.name, version.facts))
                stages[index] = replace(stage, version=version)


def _lost_output(log: Log, assembly: Path, arguments: Sequence[str]) -> str | None:
    """A wrapper round llc may cut what it prints, and still succeed."""
    if log.damage:
        return log.damage[0]
    emitted = len(_EMITTED.findall(assembly.read_bytes())) if assembly.is_file() else 0
    if not emitted or any(word.lstrip("-").startswith(("filter-", "start-")) for word in arguments):
        return None
    finished = sum(history.allocated for history in log.histories)
    return (
        f"only {finished} of {emitted} functions are dumped to the end"
        if finished < emitted
        else None
    )


def run_passes(
    request: LlcInput, arguments: Sequence[str], passes: Sequence[str], new_manager: bool = False
) -> Compilation:
    """Run passes over MIR, in order. Every stage is in the YAML form, which holds the most.

    llc prints that form only as it ends, so each stage takes a run. The first is `-run-pass=none`,
    since llc renumbers registers and adds operands as it parses.
    """
    request = _in_utf8(request)
    histories: dict[str, History] = {}
    for count in range(len(passes) + 1):
        pass_name = names.canonical(passes[count - 1]) if count else None
        chosen = with_passes(arguments, passes[:count] or ["none"], new_manager and count > 0)
        printed = print_mir(request, chosen)
        if isinstance(printed, Failure):
            return Compilation(list(histories.values()), printed)
        for version in split_functions(printed, request.stage_file(pass_name)):
            history = histories.setdefault(version.name, History(version.name))
            history.global_isel |= pass_name in names.GLOBAL_ISEL
            stages = history.stages
            same = bool(stages) and stages[-1].version.text == version.text
            if not same or pass_name in names.OBLIGED:
                stages.append(PipelineStage(pass_name, version, same))
    return Compilation(list(histories.values()))


def with_passes(arguments: Sequence[str], passes: Sequence[str], new_manager: bool) -> list[str]:
    """Without any, the arguments stay as they are."""
    if not passes:
        return list(arguments)
    # `-passes` implies this flag, and beside `-run-pass` it would run the whole pipeline.
    kept = [word for word in arguments if not word.lstrip("-").startswith("enable-new-pm")]
    return [*kept, f"-{'passes' if new_manager else 'run-pass'}={','.join(passes)}"]


def print_mir(request: LlcInput, arguments: Sequence[str]) -> str | Failure:
    output = request.scratch / "llc.mir"
    output.write_text("")
    return request.run(arguments, output.name, "llc.err") or read_text(str(output))


def _mir_facts(request: LlcInput, arguments: Sequence[str]) -> dict[str, Facts]:
    """What the YAML input says and its dumps do not: the IR, the float mode, the stack pointer."""
    kept = [f"-{key}={value}" for key in _TARGET if (value := option(arguments, key))]
    printed = print_mir(request, [*kept, "-run-pass=none"])
    if isinstance(printed, Failure):
        return {}
    loader = Loader()
    facts = {}
    for version in split_functions(printed, request.stage_file(None)):
        function = loader.parse(version)
        info = {key: function.info[key] for key in _LASTING if key in function.info}
        lasting = {key: value for key, value in info.items() if value not in _PLACEHOLDERS}
        facts[version.name] = Facts(function.module, info=lasting)
    return facts
