"""Compiles dump.cpp against one LLVM install or build tree, and runs it."""

from __future__ import annotations

import ctypes.util
import mmap
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from importlib import resources
from pathlib import Path

from verifier.errors import InputError
from verifier.target.tables import VERSIONS

# The macro that dump.cpp expects, and the mangled name up to the parameters, which vary.
_PRIVATE = {
    "NAMED_OPERAND": rb"_ZN4llvm6AMDGPU18getNamedOperandIdxE\w+",
    "PSEUDO_TO_MC": rb"_ZNK4llvm11SIInstrInfo16pseudoToMCOpcodeE\w+",
}
_COMPONENTS = ("amdgpucodegen", "amdgpudesc", "amdgpuinfo", "amdgpuutils")


def _run(command: Sequence[str]) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
    except OSError as error:
        raise InputError(f"cannot be run: {error.strerror}", command[0]) from error


def _complaint(process: subprocess.CompletedProcess[str]) -> str:
    lines = process.stderr.strip().splitlines() or [f"exit status {process.returncode}"]
    errors = [line for line in lines if re.search("error|cannot find|undefined", line)]
    return "\n".join((errors or lines)[:5])


class Toolchain:
    """An LLVM with the AMDGPU target, as its llvm-config describes it."""

    def __init__(self, llvm_dir: str) -> None:
        self.place = llvm_dir
        root = Path(llvm_dir)
        if not root.exists():
            raise InputError("no such folder", llvm_dir)
        places = (root / "bin/llvm-config", root / "llvm-config", root / "build/bin/llvm-config")
        found = root if root.is_file() else next((p for p in places if p.is_file()), None)
        if found is None:
            raise InputError(
                "has no bin/llvm-config: name an LLVM install with its development files, or a "
                "build tree (`ninja llvm-config llc` builds what is needed)",
                llvm_dir,
            )
        self.config = str(found.absolute())
        version = re.match(r"\d+", self.ask("--version"))
        if version is None or int(version[0]) < VERSIONS[0]:
            raise InputError(f"is not LLVM {VERSIONS[0]} or newer", llvm_dir)
        self.major = int(version[0])
        if "AMDGPU" not in self.ask("--targets-built").split():
            raise InputError(
                "this LLVM lacks the AMDGPU target: add it to LLVM_TARGETS_TO_BUILD", llvm_dir
            )

    def ask(self, *options: str) -> str:
        process = _run([self.config, *options])
        if process.returncode:
            raise InputError(f"llvm-config failed: {_complaint(process)}", self.place)
        return process.stdout.strip()

    def dump(self, linkages: Sequence[str] = ("--link-static", "--link-shared")) -> str:
        """The output of dump.cpp. Static libraries come first: only they export operand names."""
        compiler = _compiler()
        failures = []
        for linkage in linkages:
            try:
                return self._dump(compiler, linkage)
            except InputError as error:
                failures.append(f"{linkage}: {error.cause}")
        raise InputError("cannot read the tables of this LLVM\n" + "\n".join(failures), self.place)

    def _dump(self, compiler: list[str], linkage: str) -> str:
        libraries = self.ask(linkage, "--libfiles", *_COMPONENTS).split()
        folder = self.ask("--libdir")
        flags = [f for f in shlex.split(self.ask("--cxxflags")) if not f.startswith("-std=")]
        source = resources.files(__package__) / "dump.cpp"
        with tempfile.TemporaryDirectory() as scratch, resources.as_file(source) as path:
            program = os.path.join(scratch, "dump")
            command = [*compiler, "-std=c++17", *flags, "-w", "-fno-access-control", str(path)]
            command += [*_private_symbols(libraries), "-o", program, *libraries]
            command += [f"-L{folder}", f"-Wl,-rpath,{folder}"]
            # GNU ld 2.40 miscompiles the `push foo@GOTPCREL` of newer assemblers when it relaxes.
            command += ["-Wl,--no-relax"] if sys.platform == "linux" else []
            command += _system_libraries(self.ask(linkage, "--system-libs"), compiler, folder)
            for step in (command, [program]):
                process = _run(step)
                if process.returncode:
                    raise InputError(f"{Path(step[0]).name} failed: {_complaint(process)}")
        return process.stdout


def _compiler() -> list[str]:
    chosen = shlex.split(os.environ.get("CXX", ""))
    for command in [chosen] if chosen else [["c++"], ["g++"], ["clang++"]]:
        if shutil.which(command[0]):
            return command
    raise InputError("no C++ compiler found: install g++ or clang++, or name one in CXX")


def _private_symbols(libraries: Sequence[str]) -> list[str]:
    """A `-D` option for each private function that the AMDGPU libraries hold."""
    options: dict[str, str] = {}
    for library in libraries:
        if not re.search("AMDGPU(Utils|Desc|CodeGen)", Path(library).name):
            continue
        with open(library, "rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
            for macro, pattern in _PRIVATE.items():
                if macro not in options and (symbol := re.search(pattern, data)):
                    options[macro] = f'-D{macro}="{symbol[0].decode()}"'
    return list(options.values())


def _system_libraries(named: str, compiler: list[str], folder: str) -> list[str]:
    """What LLVM links with. Packages often lack `libzstd.so`, but `libzstd.so.1` does as well."""
    options = []
    for option in shlex.split(named):
        file = f"lib{option[2:]}.so" if option.startswith("-l") else option
        # The compiler answers with a whole path if it finds the file, and else with the bare name.
        found = Path(folder, _run([*compiler, f"-print-file-name={file}"]).stdout.strip())
        if re.match("-[^l]", option) or found.exists():
            options.append(option)
        elif runtime := ctypes.util.find_library(Path(file).name[3:].partition(".")[0]):
            options.append(f"-l:{runtime}")
    return options
