"""Getting the stages of a compilation out of llc."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from verifier.llvm import names
from verifier.llvm.llc import PATIENCE, Failure, Llc, run_llc
from verifier.llvm.loader import Loader, split_functions
from verifier.llvm.log import index_log
from verifier.llvm.stages import Facts, History, Stage, read_text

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
_TARGET = ("mtriple", "march", "mcpu", "mattr", "x")
_PLACEHOLDERS = ("$private_rsrc_reg", "$fp_reg", "$sp_reg")


@dataclass(slots=True)
class Compilation:
    """The stages refer to files in the scratch folder, which must outlive them."""

    histories: list[History] = field(default_factory=list)
    failure: Failure | None = None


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
    return option(arguments, flag) not in (None, "0", "false")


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


def compile_pipeline(
    llc: Llc, path: str, arguments: Sequence[str], scratch: Path, patience: float = PATIENCE
) -> Compilation:
    """One run of llc over IR, or over MIR with `-start-before` or `-start-after`."""
    from_mir = path.endswith(".mir") or option(arguments, "x") == "mir"
    first = option(arguments, "start-before")
    if enabled(arguments, "enable-new-pm"):  # it has no -print-changed for machine passes
        printing = ["-print-after-all", *(["-print-before-all"] if from_mir else [])]
    elif not from_mir:
        printing = ["-print-changed=quiet", "-print-isel-input", "-print-module-scope"]
    elif first:
        printing = ["-print-changed=quiet", f"-print-before={first.partition(',')[0]}"]
    else:
        printing = ["-print-changed=quiet", "-print-before-all"]
    log = scratch / "llc.log"
    output = ["-o", str(scratch / "llc.out")]
    failure = run_llc(llc, [*arguments, *printing, *output, _operand(path)], log, patience)
    histories = index_log(str(log), path).histories
    facts = _mir_facts(llc, path, arguments, scratch, patience) if from_mir else {}
    for history in histories:
        history.stages[:] = [_named(stage, facts.get(history.name)) for stage in history.stages]
    return Compilation(histories, failure)


def run_passes(
    llc: Llc,
    path: str,
    passes: Sequence[str],
    arguments: Sequence[str],
    scratch: Path,
    patience: float = PATIENCE,
    new_manager: bool = False,
) -> Compilation:
    """Run passes over MIR, in order. Every stage is in the YAML form, which holds the most.

    llc prints that form only as it ends, so each stage takes a run. The first is `-run-pass=none`,
    since llc renumbers registers and adds operands as it parses.
    """
    histories: dict[str, History] = {}
    for count in range(len(passes) + 1):
        pass_name = names.canonical(passes[count - 1]) if count else None
        chosen = ",".join(passes[:count])
        flag = f"-passes={chosen}" if new_manager and count else f"-run-pass={chosen or 'none'}"
        printed = _print_mir(llc, path, [*arguments, flag], scratch, patience)
        if isinstance(printed, Failure):
            return Compilation(list(histories.values()), printed)
        for version in split_functions(printed, _stage_file(path, pass_name)):
            stages = histories.setdefault(version.name, History(version.name)).stages
            same = bool(stages) and stages[-1].version.text == version.text
            if not same or pass_name == names.FRAME_LOWERING:
                stages.append(Stage(pass_name, version, same))
    return Compilation(list(histories.values()))


def _print_mir(
    llc: Llc, path: str, arguments: Sequence[str], scratch: Path, patience: float
) -> str | Failure:
    output = scratch / "llc.mir"
    output.write_text("")
    arguments = [*arguments, "-o", str(output), _operand(path)]
    return run_llc(llc, arguments, scratch / "llc.err", patience) or read_text(str(output))


def _mir_facts(
    llc: Llc, path: str, arguments: Sequence[str], scratch: Path, patience: float
) -> dict[str, Facts]:
    """What the YAML input says and its dumps do not: the IR, the float mode, the stack pointer."""
    kept = [f"-{key}={value}" for key in _TARGET if (value := option(arguments, key))]
    printed = _print_mir(llc, path, [*kept, "-run-pass=none"], scratch, patience)
    if isinstance(printed, Failure):
        return {}
    loader = Loader()
    facts = {}
    for version in split_functions(printed, path):
        function = loader.parse(version)
        info = {key: function.info[key] for key in _LASTING if key in function.info}
        lasting = {key: value for key, value in info.items() if value not in _PLACEHOLDERS}
        facts[version.name] = Facts(function.module, info=lasting)
    return facts


def _named(stage: Stage, facts: Facts | None) -> Stage:
    """llc's log is thrown away, so a place is a line of the dump after some pass."""
    version = stage.version
    file = _stage_file(version.file, stage.pass_name)
    return replace(stage, version=replace(version, file=file, line=1, facts=facts or version.facts))


def _stage_file(path: str, pass_name: str | None) -> str:
    return f"{path}@{pass_name or 'input'}"


def _operand(path: str) -> str:
    """llc would take a leading `-` for an option, and `@` for a file of options."""
    return f"./{path}" if path.startswith(("-", "@")) else path
