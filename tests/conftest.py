"""Fixtures for tests of whole commands."""

import json
import shutil
import uuid
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from verifier.batch import jobs
from verifier.cli.app import run
from verifier.terms.node import TermContext

BODY = """\
bb.0:
  liveins: $vgpr0, $vgpr1
  %0:vgpr_32 = COPY $vgpr0
  %1:vgpr_32 = COPY $vgpr1
  %2:vgpr_32 = {}, implicit $exec
  S_ENDPGM 0, implicit %2
"""


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    """No test reads or fills the user's cache, or another test's."""
    folder = tmp_path_factory.getbasetemp() / f"cache-{uuid.uuid4().hex}"
    monkeypatch.setenv("WAVEPROOF_CACHE", str(folder))
    return folder


@pytest.fixture(autouse=True)
def terms():
    """A context of its own for each test that makes terms."""
    with TermContext(64).active():
        yield


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def data(self):
        return json.loads(self.out)

    def column(self, key):
        return [result[key] for result in self.data["results"]]


@pytest.fixture
def waveproof(capfd):
    """Runs a command line in this process. With `-j 0` it starts no worker either."""

    def command(*arguments):
        capfd.readouterr()
        ran = Ran(run([str(argument) for argument in arguments]), *capfd.readouterr())
        assert "Traceback" not in ran.err
        return ran

    return command


@pytest.fixture
def amend(monkeypatch):
    """Changes fields of each result as it leaves the checker. For commands that have `-j 0`."""
    check = jobs._check

    def install(**fields):
        monkeypatch.setattr(jobs, "_check", lambda *given: replace(check(*given), **fields))

    return install


@pytest.fixture
def llc22():
    return shutil.which("llc-22") or pytest.skip("needs llc-22")


class Samples:
    """A sum, the same sum commuted, and a difference in its place."""

    ORIGINAL = "V_ADD_U32_e32 %0, %1"
    RIGHT = "V_ADD_U32_e32 %1, %0"
    WRONG = "V_SUB_U32_e32 %0, %1"

    def __init__(self, folder: Path):
        self.folder = folder

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def body(self, instruction):
        return BODY.format(instruction)

    def yaml(self, **functions):
        heading = "---\nname: {}\ntracksRegLiveness: true\nbody: |\n  "
        return "".join(
            heading.format(name) + self.body(instruction).replace("\n", "\n  ").rstrip() + "\n...\n"
            for name, instruction in functions.items()
        )

    def pair(self, instruction):
        before = self.write("before.mir", self.yaml(f=self.ORIGINAL))
        return before, self.write("after.mir", self.yaml(f=instruction))

    def case(self, name, instruction, settings=""):
        self.write(f"{name}/before.mir", self.yaml(f=self.ORIGINAL))
        self.write(f"{name}/after.mir", self.yaml(f=instruction))
        return self.write(f"{name}/case.toml", f'mcpu = "gfx900"\n{settings}\n').parent

    def dump(self, pass_name, instruction, function="f", heading=None):
        heading = heading or f"*** IR Dump After Some Pass ({pass_name}) on {function} ***"
        return (
            f"{heading}\n# Machine code for function {function}: IsSSA, TracksLiveness\n\n"
            f"{self.body(instruction)}\n# End machine code for function {function}.\n\n"
        )

    def log(self, last=RIGHT):
        """Selection, a right pass, and a pass that makes `last`."""
        return (
            self.dump("amdgpu-isel", self.ORIGINAL)
            + self.dump("machine-cse", "V_ADD_U32_e64 %0, %1, 0")
            + self.dump("si-shrink-instructions", last)
        )

    def llc(self, script, name="llc", version=22):
        """A stand-in for an llc that misbehaves."""
        answer = f'[ "$1" = --version ] && echo "LLVM version {version}.1.0" && exit 0'
        path = self.write(name, f"#!/bin/sh\n{answer}\n{script}\n")
        path.chmod(0o755)
        return path


@pytest.fixture
def samples(tmp_path):
    return Samples(tmp_path)
