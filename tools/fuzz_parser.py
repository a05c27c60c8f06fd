"""Fuzz the MIR reader, printer and alias rules with atheris, which is not a project dependency.

    pip install atheris
    python tools/fuzz_parser.py -max_total_time=120 -max_len=4096 /tmp/inputs tests/mir/data

libFuzzer adds what it finds to the first folder, which must exist. Any input must either be refused
with an `InputError`, or be read and then survive printing. Keep each failure as a case in
tests/mir/test_bad_input.py.
"""

import sys
from itertools import islice, pairwise

import atheris

with atheris.instrument_imports(include=["verifier"]):
    from verifier.errors import InputError
    from verifier.mir.alias import could_be_apart
    from verifier.mir.model import Function
    from verifier.mir.printer import format_function
    from verifier.mir.reader import Parser


def code(function: Function) -> list[object]:
    blocks: list[object] = [(block.number, block.successors) for block in function.blocks]
    kept = (item for item in function.instructions() if not item.opcode.startswith("DBG_"))
    return blocks + [(item.opcode, list(item.registers()), item.bundled) for item in kept]


def read_and_print(data: bytes) -> None:
    try:
        functions = Parser().parse_text(data.decode(errors="replace"))
    except InputError:
        return
    for function in functions:
        accesses = (access for item in function.instructions() for access in item.memory)
        for a, b in islice(pairwise(accesses), 20):
            could_be_apart(function.ir, a, b)
        (again,) = Parser().parse_text(format_function(function))
        assert code(again) == code(function)


if __name__ == "__main__":
    atheris.Setup(sys.argv, read_and_print)
    atheris.Fuzz()
