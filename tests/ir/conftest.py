"""Pairs of IR, and IR against what llc-22 selects for it."""

from dataclasses import replace

import pytest

from bench.evidence.compiled import compile_early_steps
from verifier import Options, check_pair, target_for
from verifier.llvm.llc import find_llc
from verifier.llvm.loader import file_versions
from verifier.mir.syntax import parse_instruction

SIGNATURE = "i32 @f(i32 %a, i32 %b, float %x, float %y, ptr addrspace(1) %p)"


def whole(text):
    """Lines are parted by `|`."""
    system = "amdpal" if "amdgpu_ps" in text else "amdhsa"
    lines = [f'target triple = "amdgcn-amd-{system}"', *text.split("|"), ""]
    return "\n".join(line.strip() for line in lines)


def module(body, signature=SIGNATURE, rest=""):
    return f"define {signature} {{ | {body} | }} | {rest}"


def check_modules(before, after, timeout=20):
    old, new = (file_versions(whole(x), "f.ll")[0][1] for x in (before, after))
    target = target_for(old, "gfx900", None, 22)
    return check_pair(old, new, target, Options(timeout=timeout, cross_check=True))


@pytest.fixture
def of_ir():
    def check(before, after, rest="", timeout=20):
        return check_modules(module(before, rest=rest), module(after, rest=rest), timeout)

    return check


class Selection:
    def __init__(self, steps, mcpu):
        self.steps = {name: (before, after) for name, before, after in steps}
        self.mcpu = mcpu

    def edited(self, name, old, new):
        """The pass's result, with the first `old` replaced by `new`."""
        after = self.steps[name][1]
        if old is not None and after.form == "ir":
            text = after.ir.module.text
            assert old in text
            after = self.parsed(text.replace(old, new, 1))
        elif old is not None:
            block, index = next(
                (block, index)
                for block in after.blocks
                for index, x in enumerate(block.instructions)
                if old in x.text
            )
            code = [*block.instructions]
            code[index] = parse_instruction(code[index].text.replace(old, new, 1))
            blocks = [replace(x, instructions=code) if x is block else x for x in after.blocks]
            after = replace(after, blocks=blocks)
        return after

    def check(self, name, old=None, new=None, timeout=30):
        before, after = self.steps[name][0], self.edited(name, old, new)
        target = target_for(after, self.mcpu, None, 22)
        return check_pair(before, after, target, Options(name, timeout=timeout, cross_check=True))

    @staticmethod
    def parsed(text):
        return file_versions(text, "f.ll")[0][1]

    def verdicts(self):
        return {name: self.check(name).verdict for name in self.steps}


@pytest.fixture
def selected(llc22, tmp_path):
    def compile_(body, signature=SIGNATURE, rest="", mcpu="gfx900", flags=()):
        (path := tmp_path / "f.ll").write_text(whole(module(body, signature, rest)))
        return Selection(compile_early_steps(find_llc(llc22), path, mcpu, None, flags), mcpu)

    return compile_
