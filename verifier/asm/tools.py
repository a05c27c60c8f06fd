"""Finding and running LLVM's assembler and object tools. No command goes through a shell."""

from __future__ import annotations

import re
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from verifier.errors import InputError
from verifier.target.tables import NEWEST

_SECONDS = 120


@dataclass(frozen=True, slots=True)
class Output:
    succeeded: bool
    printed: str
    complaints: str


@dataclass(frozen=True, slots=True)
class Tools:
    """The programs of one LLVM, working on behalf of one file of the user's."""

    folder: Path
    suffix: str
    file: str

    @classmethod
    def find(cls, llvm: int, file: str) -> Tools:
        """Opcodes are renamed between releases, so the version must be that of the tables."""
        if named := shutil.which(f"llvm-mc-{llvm}"):
            return cls(Path(named).parent, f"-{llvm}", file)
        seen = ""
        if plain := shutil.which("llvm-mc"):
            tools = cls(Path(plain).resolve().parent, "", file)
            match = re.search(
                r"LLVM version (\d+)", tools.attempt("llvm-mc", ["--version"]).printed
            )
            if match and int(match[1]) == llvm:
                return tools
            if match:
                hint = ", which needs --tables" if int(match[1]) > NEWEST else ""
                seen = f" ({plain} is LLVM {match[1]}{hint})"
        cause = f"reading assembly or a code object needs llvm-mc of LLVM {llvm} on PATH{seen}"
        raise InputError(cause, file)

    def attempt(self, name: str, arguments: Sequence[str], given: str = "") -> Output:
        program = self.folder / f"{name}{self.suffix}"
        try:
            done = subprocess.run(
                [program, *arguments], input=given.encode(), capture_output=True, timeout=_SECONDS
            )
        except OSError as error:
            raise InputError(f"cannot run {program}: {error.strerror}", self.file) from None
        except subprocess.TimeoutExpired:
            raise InputError(f"{name} took more than {_SECONDS} seconds", self.file) from None
        printed, complaints = (x.decode(errors="replace") for x in (done.stdout, done.stderr))
        return Output(done.returncode == 0, printed, complaints)

    def run(self, name: str, arguments: Sequence[str], given: str = "") -> str:
        output = self.attempt(name, arguments, given)
        if not output.succeeded:
            first = output.complaints.strip().partition("\n")[0]
            cause = re.sub(r"^\S+: error: (?:'.*?': )?", "", first) or "it crashed"
            raise InputError(f"{name} cannot read it: {cause}", self.file)
        return output.printed
