"""Set the lint rules against LLVM's machine verifier, and against real compilations.

    python bench/verifier_agreement.py tests DIR --llc llc-21    # LLVM's .mir tests
    python bench/verifier_agreement.py pipelines DIR             # every stage of compiling IR

Exits 1 if a rule alarms on code that llc accepts, unless the rule is one of the stricter ones, or
if any rule alarms on any stage of a compilation.
"""

from __future__ import annotations

import argparse
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from verifier.errors import InputError
from verifier.legality.lint import STRICTER, lint
from verifier.llvm.llc import find_llc
from verifier.llvm.log import read_stages
from verifier.mir.reader import Parser
from verifier.results import Violation
from verifier.target.select import target_for

TARGETS = "gfx900,gfx90a,gfx942,gfx950,gfx1030,gfx1100,gfx1200"


def settings_of(text: str) -> list[tuple[str, str, str]]:
    """The distinct triples, processors and features of a test's RUN lines."""
    found = []
    for line in re.findall(r"RUN:.*\bllc\b.*", text):
        triple, mcpu, mattr = (
            (re.findall(rf"-{name}[= ]\"?([^\s\"]+)", line) or [""])[-1]
            for name in ("mtriple", "mcpu", "mattr")
        )
        if mcpu:
            found.append((triple or "amdgcn", mcpu, mattr))
    return list(dict.fromkeys(found))


def show(where: str, violations: list[Violation], alarms: Counter[str]) -> None:
    for rule in dict.fromkeys(violation.rule for violation in violations):
        first = next(violation for violation in violations if violation.rule == rule)
        alarms[rule] += 1
        print(f"{rule}: {where}:{first.place.line}: {first.place.text[:200]}")


def tests(options: argparse.Namespace) -> bool:
    llc = find_llc(options.llc)
    tally: Counter[str] = Counter()
    alarms: Counter[str] = Counter()
    for path in sorted(options.folder.rglob("*.mir"))[options.start :: options.every]:
        text = path.read_text(errors="replace")
        for triple, mcpu, mattr in settings_of(text):
            try:
                target = target_for(None, mcpu, mattr or None, llc.version)
                functions = [f for f in Parser().parse_text(text, path.name) if not f.generic]
            except InputError:
                tally["runs outside the supported targets, or unreadable"] += 1
                continue
            command = [llc.path, f"-mtriple={triple}", f"-mcpu={mcpu}", f"-mattr={mattr}"]
            command += ["-run-pass=none", "-verify-machineinstrs", "-filetype=null", str(path)]
            done = subprocess.run(command, capture_output=True, text=True, errors="replace")
            rejected = set(re.findall(r"^- function: +(.*)", done.stderr, re.MULTILINE))
            for function in functions:
                violations = lint(function, target)
                if done.returncode == 0:
                    tally["functions that llc accepts"] += 1
                    show(f"{mcpu} {path.name}", violations, alarms)
                elif function.name in rejected:
                    tally["functions that llc rejects"] += 1
                    tally["of those, rejected by a rule"] += bool(violations)
    for name, count in sorted(tally.items()):
        print(f"{count:8}  {name}")
    for rule, count in sorted(alarms.items()):
        print(f"{count:8}  accepted, but break {rule}{' (stricter)' if rule in STRICTER else ''}")
    return alarms.keys() <= STRICTER


def pipelines(options: argparse.Namespace) -> bool:
    llc = find_llc(options.llc)
    alarms: Counter[str] = Counter()
    runs = [
        (path, mcpu, level)
        for path in sorted(options.folder.rglob("*.ll"))
        for mcpu in options.mcpu.split(",")
        for level in ("-O2", "-O0")
    ]
    compiled = stages = instructions = 0
    seconds = 0.0
    for path, mcpu, level in runs[options.start :: options.every]:
        target = target_for(None, mcpu, None, llc.version)
        with tempfile.NamedTemporaryFile() as log:
            command = [llc.path, f"-mcpu={mcpu}", level, "-print-changed=quiet", "-filetype=null"]
            command += ["-print-isel-input", "-print-module-scope", str(path)]
            if subprocess.run(command, stderr=log).returncode:
                continue  # the file uses what this target lacks
            compiled += 1
            for history in read_stages(log.name):
                for pass_name, function in history:
                    where = f"{mcpu} {level} {pass_name} {path.name}"
                    start = time.process_time()
                    violations = lint(function, target, pass_name=pass_name)
                    seconds += time.process_time() - start
                    stages += 1
                    instructions += sum(len(block.instructions) for block in function.blocks)
                    show(where, violations, alarms)
    print(f"{compiled} compilations, {stages} stages, {instructions} instructions")
    print(f"{400_000 * seconds / max(instructions, 1):.1f} ms of CPU for 400 instructions")
    print(f"alarms: {dict(alarms) or 'none'}")
    return not alarms


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("mode", choices=["tests", "pipelines"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--llc")
    parser.add_argument("--mcpu", default=TARGETS, help="for pipelines; separated by commas")
    parser.add_argument("--every", type=int, default=1, help="take only every Nth input")
    parser.add_argument("--start", type=int, default=0, help="the first input of that sample")
    options = parser.parse_args()
    sys.exit(0 if {"tests": tests, "pipelines": pipelines}[options.mode](options) else 1)


if __name__ == "__main__":
    main()
