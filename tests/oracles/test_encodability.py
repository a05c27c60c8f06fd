"""The rules against llc and llvm-mc, on a few opcodes. bench/encodability.py takes them all."""

import pytest

from bench.evidence import encodability
from verifier.asm.tools import Tools
from verifier.errors import InputError
from verifier.legality import fields
from verifier.target.select import target_for


@pytest.fixture
def tools(llc22):
    try:
        return llc22, Tools.find(22, "drawn")
    except InputError:
        pytest.skip("needs llvm-mc-22")


def unlisted(target, opcodes, tools):
    found, tally = encodability.compare(target, opcodes, *tools, 0)
    assert 0 < tally["refused by both"] < tally["draws"]
    return [str(x) for x in found if not x.reason(encodability.listed_differences())]


@pytest.mark.parametrize("mcpu", ["gfx900", "gfx1200"])
def test_the_rules_refuse_what_llvm_cannot_encode(mcpu, tools):
    target = target_for(None, mcpu, None, 22)
    assert unlisted(target, encodability.sample(target, 40, 0), tools) == []


def test_a_field_that_is_taken_to_be_too_wide_is_noticed(tools, monkeypatch):
    monkeypatch.setattr(fields, "_offsets", lambda target, opcode: range(1 << 30))
    # Judgements are kept by target, so this one is used nowhere else.
    target = target_for(None, "gfx909", "+cumode,-xnack", 22)
    found = unlisted(target, [target.opcode("BUFFER_LOAD_DWORD_OFFEN")], tools)
    assert any(line.endswith("silently changed") for line in found)
