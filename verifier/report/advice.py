"""What to try about a result that is undecided, going by its reason."""

from __future__ import annotations

import re

from verifier.results import Result, Verdict

_ADVICE = (
    (r"^internal error", "report it, with the pair that --keep DIR saves"),
    (r"^no partner", "give both functions one name, or pick one with --function"),
    (r"^in the \w+, .* is (?:refuted|illegal)", "`waveproof passes` with that llc shows the fault"),
    (r"^unreadable", "check that --llvm names the release that printed it"),
    (r"--memory-limit|out of memory", "a higher --memory-limit"),
    (r"time limit|too entangled", "a higher --timeout, which is CPU seconds for each pair"),
    (
        r"tables of LLVM|has no semantics|unknown register class|unknown subregister",
        "--llvm N for the release that printed it, or `waveproof tables` and --tables for your own "
        "build",
    ),
    (
        r"^line \d+: ",
        "--from machine, to check what follows; review this instruction's code by eye",
    ),
    (r"generic \(GlobalISel\)", "`waveproof passes --from isel` on the IR"),
    (r"GET_GROUPSTATICSIZE|preloaded arguments", "MIR in the YAML form, which states this"),
    (r"alias|aliasing", "input with its IR: YAML, or a log with -print-module-scope"),
    (
        r"value flag",
        "drop the flag (nuw, nsw, disjoint and the like) that the rewrite adds or moves",
    ),
    (
        r"scalar register that differs between lanes",
        "review this step by eye: until si-fix-sgpr-copies, such a value may be in a scalar class",
    ),
    (
        r"depends on .*not modelled",
        "keep its opcode and operands as they are; if the opcode is new, give --tables from "
        "`waveproof tables`",
    ),
    (r"observes nothing|leaves unused", "keep its results alive: `S_ENDPGM 0, implicit %N`"),
    (r"\bloop|irreducible", "split the rewrite into steps that each keep the loops as they are"),
    (
        r"^not shown",
        "--assume, if it holds only for some waves (exec=full, uniform=REG, REG=N), or split the "
        "rewrite into smaller steps",
    ),
)


def advice(result: Result) -> str | None:
    if result.verdict not in (Verdict.UNKNOWN, Verdict.BOUNDED):
        return None
    known = next((words for cause, words in _ADVICE if re.search(cause, result.reason)), None)
    if known or not result.function:
        return known or "run the compiler by itself, to see its whole message"
    skip = f"; --skip-pass {result.pass_name} leaves it out of a gate" if result.pass_name else ""
    return f"review this change by eye, since it is outside the model{skip}"
