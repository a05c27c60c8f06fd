"""The stages of IR passes and of selection, as llc gives them."""

import shutil
import subprocess
from pathlib import Path

import pytest

from verifier.llvm.llc import find_llc
from verifier.llvm.loader import Loader
from verifier.llvm.pipeline import LlcInput, compile_pipeline
from verifier.mir.printer import format_function
from verifier.mir.reader import parse_text
from verifier.results import Level

DATA = Path(__file__).parent / "data"


def histories(path, scratch, *arguments, release=22):
    llc = shutil.which(f"llc-{release}") or pytest.skip(f"needs llc-{release}")
    request = LlcInput(find_llc(llc), str(path), scratch, start=Level.IR)
    compiled = compile_pipeline(request, ["-mcpu=gfx900", *arguments])
    assert compiled.failure is None
    return {history.name: history for history in compiled.histories}


def test_generic_stages_keep_their_types_through_llc(tmp_path, llc22):
    stages = histories(DATA / "generic.ll", tmp_path, "-global-isel")["f"].selection
    generic = [f for f in (Loader().parse(x.version) for x in stages) if f.generic]
    assert {"s1", "s128", "p1", "<2 x s16>", "<2 x p1>"} < set(generic[0].types.values())
    assert {"vgpr", "sgpr", "vcc"} < set(generic[-1].classes.values())
    for function in generic:
        text = format_function(function)
        assert parse_text(text)[0].types == function.types
        command = [llc22, "-mcpu=gfx900", "-x", "mir", "-run-pass=none", "-o", "-"]
        done = subprocess.run(command, input=text, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        again = parse_text(done.stdout)[0]
        assert sorted(again.types.values()) == sorted(function.types.values())
