"""From a `Version` to a `Function`, and from llc's YAML output to versions."""

from __future__ import annotations

import re
from functools import lru_cache
from textwrap import dedent

from verifier.ir.module import NAME, IrFunction, IrModule, parse_module
from verifier.ir.names import unquote
from verifier.llvm.stages import Facts, LogSpan, Version, text_of
from verifier.mir import yaml_data
from verifier.mir.model import Function
from verifier.mir.reader import Parser, parse_text

_BODY = re.compile(r"^(define [^\n]*\{)\n.*?^\}$", re.MULTILINE | re.DOTALL)
_METADATA = re.compile(r"^!\d+ = .*\n?", re.MULTILINE)
_NOT_CONTEXT = re.compile(r"^(?:(?:;|source_filename|declare ).*)?\n", re.MULTILINE)
_LONE = re.compile(r"(?:^; Function Attrs: (.*)\n)?^(define .*?)(?: #\d+)?( [^#\n)]*)?\{$", re.M)
_DOCUMENT = re.compile(r"^---( \|)?\n.*?^\.\.\.\n", re.MULTILINE | re.DOTALL)
_NAME = re.compile(r"^name: *(.*)", re.MULTILINE)


class Loader:
    """Parses the versions of one function, which share the instructions that did not change."""

    def __init__(self) -> None:
        self._parser = Parser()
        self._latest: tuple[Version, Function] | None = None

    def parse(self, version: Version) -> Function:
        if version.form == "file":
            return functions_of(text_of(version.text), version.file)[version.index]
        text, ir = text_of(version.text), ir_of(version)
        if version.form == "dump":
            function = self._parser.parse_debug(text.split("\n"), version.file, version.line, ir)
            function.info = version.facts.info or function.info
        else:
            (function,) = self._parser.parse_text("\n" * (version.line - 1) + text, version.file)
            function.ir, function.module = ir, ir.module.text if ir else ""
        return function

    def pair(self, before: Version, after: Version) -> tuple[Function, Function]:
        """One pair's AFTER is the very same object as the next one's BEFORE."""
        latest = self._latest
        first = latest[1] if latest and latest[0] is before else self.parse(before)
        second = self.parse(after)
        self._latest = (after, second)
        return first, second


@lru_cache(maxsize=4)
def functions_of(text: str, file: str) -> list[Function]:
    """Kept, since each function of a file is a job of its own."""
    return parse_text(text, file)


def ir_of(version: Version) -> IrFunction | None:
    if version.form == "file":
        return functions_of(text_of(version.text), version.file)[version.index].ir
    facts = version.facts
    if not facts.module:
        return None
    return _module(facts.module, facts.stale).functions.get(facts.name or version.name)


@lru_cache(maxsize=4)
def _module(source: str | LogSpan, stale: bool) -> IrModule:
    """Value and metadata numbers of a stale module may now mean other things, so they go."""
    text = text_of(source)
    if stale and "; ModuleID" not in text and (lone := _LONE.search(text)):
        # The attribute groups are missing, but a comment gives the keywords among them.
        text = f"{lone[2]} {lone[1] or ''} {{\n}}\n"
    if stale:
        text = _METADATA.sub("", _BODY.sub(r"\1\n  unreachable\n}", text))
    return parse_module(text)


def relevant_ir(version: Version) -> tuple[str, str]:
    """The IR that a check can depend on: the module less its functions and its file's name, then
    this function with the signatures of those that it names."""
    ir = ir_of(version) if version.form != "file" else None
    return (_context(ir.module), _own(ir)) if ir else ("", "")


@lru_cache(maxsize=4)
def _context(module: IrModule) -> str:
    return _NOT_CONTEXT.sub("", _BODY.sub("", module.text))


@lru_cache(maxsize=4)
def _own(ir: IrFunction) -> str:
    functions = ir.module.functions
    named = dict.fromkeys([ir.name, *map(unquote, re.findall(f"@({NAME})", ir.body))])
    used = [functions[name] for name in named if name in functions]
    return repr([ir.body, *((f.name, f.prefix, f.parameters, f.attributes) for f in used)])


def split_functions(printed: str, file: str) -> list[Version]:
    """One version for each function in YAML that llc has printed."""
    versions = []
    facts, line, counted = Facts(), 1, 0
    for document in _DOCUMENT.finditer(printed):
        line += printed.count("\n", counted, document.start())
        counted = document.start()
        if document[1]:
            facts = Facts(dedent(document[0].removeprefix("--- |\n").removesuffix("...\n")))
        elif named := _NAME.search(document[0]):
            quoted = named[1].startswith(("'", '"'))
            name = str(yaml_data.load(named[0], file, line)[0]["name"]) if quoted else named[1]
            versions.append(Version(name, file, line, document[0], facts, "document"))
    return versions
