from pathlib import Path
from textwrap import indent

import pytest

from verifier import limits
from verifier.errors import InputError
from verifier.mir import reader
from verifier.mir.reader import parse_text, read_functions

DATA = Path(__file__).parent / "data"
BODY = "body: |\n  bb.0:\n    S_ENDPGM 0\n"

HARMLESS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "bom": lambda text: "\ufeff" + text,
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
    "tabs as spaces": lambda text: text.expandtabs(),
    "no-break spaces": lambda text: text.replace(", ", ",\xa0"),
    "indented": lambda text: indent(text, "    "),
    "coloured": lambda text: "".join(f"\x1b[32m{line}\x1b[0m\n" for line in text.splitlines()),
    "other output": lambda text: f"clang: warning: x\n```\n{text}```\n1 warning generated.\n",
    "no last line": lambda text: text[: text.rstrip().rindex("\n") + 1],
    "no last newline": str.rstrip,
}


def summary(path):
    return [
        (
            (f.name, f.classes, f.liveins, f.properties, f.frame, f.ir and f.ir.attributes),
            [(i.opcode, i.operands, i.memory, i.bundled) for i in f.instructions()],
        )
        for f in read_functions(str(path))
    ]


@pytest.mark.parametrize("change", HARMLESS)
@pytest.mark.parametrize("name", ["typed.mir", "dump.txt"])
def test_a_file_as_people_have_it(name, change, tmp_path):
    (tmp_path / name).write_bytes(HARMLESS[change]((DATA / name).read_text()).encode())
    assert summary(tmp_path / name) == summary(DATA / name)


def test_a_dump_cut_at_any_character_is_refused():
    text = (DATA / "dump.txt").read_text()
    for end in range(text.index("\n\n# End") + 1):
        with pytest.raises(InputError):
            parse_text(text[:end])


@pytest.mark.parametrize("rest", ["    S_NOP 0\n", "    SI_RETURN implicit $vgpr1"])
def test_llc_output_that_stops_early_is_refused(rest):
    with pytest.raises(InputError, match="cut short"):
        parse_text(
            f"name: f\nexposesReturnsTwice: false\nhasWinCFI: false\nbody: |\n bb.0:\n{rest}"
        )


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (" \n", 0, "empty"),
        ("BC\xc0\xde\0", 0, "binary"),
        ("int main() {}", 0, "no machine function"),
        ("define void @f() {\nbody:\n ret void\n}", 0, "LLVM IR"),
        ("x\n12:00 # Machine code for function f: IsSSA\n12:00 bb.0:", 2, "prefix"),
        ("S_NOP 0\nbb.0:", 1, "expected a block"),
        ("bb.0:\nS_BRANCH %bb.4", 2, "bb.4 is not defined"),
        ("bb.0:\nsuccessors: %bb.4", 2, "bb.4 is not defined"),
        ("bb.0:\n\nbb.0:", 3, "defined twice"),
        ("bb.0:\nBUNDLE {\nS_NOP 0\nbb.1:", 2, "no '}'"),
        ("bb.0:\nS_NOP 0\n}", 3, "closes no bundle"),
        ("bb.0:\nliveins: %0", 2, "physical register"),
        ("bb.0:\n%0:vgpr_32 = COPY $vgpr0\n%0:sreg_32 = COPY $sgpr0", 3, "vgpr_32 before"),
        ("---\n" + BODY, 2, "no 'name:'"),
        (f"---\nname: f\n{BODY}---\nname: f\n{BODY}", 7, "defined twice"),
        ("name: f\nregisters:", 2, "cut short"),
        ("name: f\nstack: 4\n" + BODY, 2, "must be a list"),
        ("name: f\nregisters:\n  - { id: 0 }\n" + BODY, 2, "no 'class'"),
        # Found by tools/fuzz_parser.py: a bad name was read, and then could not be printed.
        ("name: f\nregisters:\n  - { id: 0, class: vre._64 }\n" + BODY, 2, "not a valid 'class'"),
        ("name: f\nliveins:\n  - { reg: vgpr0 }\n" + BODY, 2, "not a valid 'reg'"),
        ("name: f\nstack: [ }\n" + BODY, 2, "not valid YAML"),
        ("name: f\na: &x [1]\nb: *x\n" + BODY, 3, "aliases"),
        ("name: f\na: " + "[" * 100 + "\n" + BODY, 2, "limit of 64"),
        ('# waveproof: {"version": 2}\nname: f\n' + BODY, 1, "version 1"),
        ("bb.0:\nS_NOP " + "0" * limits.MAX_LINE_LENGTH, 2, "limit of 4,000,000 characters"),
        ("bb.0:\n" + "S_NOP 0\n" * limits.MAX_BODY_LINES, 1, "limit of 1,000,000 lines"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_error_gives_file_line_and_cause(text, line, cause):
    with pytest.raises(InputError, match=cause) as caught:
        parse_text(text, "input.mir")
    assert (caught.value.file, caught.value.line) == ("input.mir", line)


def test_files_that_cannot_be_read(tmp_path, monkeypatch):
    for path in (tmp_path, tmp_path / "missing.mir"):
        with pytest.raises(InputError, match="cannot read it"):
            read_functions(str(path))
    monkeypatch.setattr(reader, "MAX_FILE_BYTES", 100)
    with pytest.raises(InputError, match="larger than the limit"):
        read_functions(str(DATA / "typed.mir"))
