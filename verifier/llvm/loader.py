"""From a `Version` to a `Function`, and from llc's YAML output to versions."""

from __future__ import annotations

import re
from collections import deque
from textwrap import dedent

from verifier.asm.detect import LISTING_START
from verifier.errors import InputError
from verifier.ir.module import NAME, IrFunction, IrModule, parse_module, read_module
from verifier.ir.names import unquote
from verifier.llvm.stages import Facts, LogSpan, Version, text_of
from verifier.mir import yaml_data
from verifier.mir.model import Function, of_ir
from verifier.mir.reader import Parser, as_typed, is_ir

_BODY = re.compile(r"^(define [^\n]*\{)\n.*?^\}$", re.MULTILINE | re.DOTALL)
_PLAIN_BODY = re.compile(r"^define .*\{\n(?:(?![ \t]*(?:[@!]|define |attributes )).*\n)*?\}$", re.M)
_METADATA = re.compile(r"^!\d+ = .*\n?", re.MULTILINE)
_NOT_CONTEXT = re.compile(r"^(?:(?:;|source_filename|declare ).*)?\n", re.MULTILINE)
_LONE = re.compile(r"(?:^; Function Attrs: (.*)\n)?^(define .*?)(?: #\d+)?( [^#\n)]*)?\{$", re.M)
_DOCUMENT = re.compile(r"^---( \|)?\n.*?^\.\.\.\n", re.MULTILINE | re.DOTALL)
_NAME = re.compile(r"^name: *(.*)", re.MULTILINE)
_MARKER = re.compile(r"(?:---|\.\.\.)(?:\s|$)")
_SCOPE = re.compile(r'syncscope\("[^"]*"\)')
_MODULES_KEPT = 4


class Loader:
    """Parses versions, which share their module and the instructions that did not change."""

    def __init__(self, newer: bool = False) -> None:
        """`newer`: they are of an LLVM newer than any that we know."""
        self._parser = Parser(newer)
        self._latest: tuple[Version, Function] | None = None
        self._ahead: deque[tuple[Version, Function]] = deque()
        self._modules: dict[tuple[str | LogSpan, bool], IrModule] = {}
        self._files: dict[tuple[str | LogSpan, str], list[Function]] = {}

    def parse(self, version: Version) -> Function:
        if version.form == "asm":
            from verifier.asm import listing

            return listing.parse(text_of(version.text), version.file)
        if version.form == "file":
            key = version.text, version.file
            if key not in self._files:
                self._files[key] = self._parser.parse_text(text_of(version.text), version.file)
            return self._files[key][version.index]
        ir = self.ir_of(version)
        if version.form == "ir":
            if ir is None or not ir.defined:
                raise InputError(f"the IR does not define {version.name}", version.file)
            return of_ir(ir, version.file, version.line - 1)
        text = text_of(version.text)
        if version.form == "dump":
            function = self._parser.parse_debug(text.split("\n"), version.file, version.line, ir)
            function.info = version.facts.info or function.info
            function.frame.info = version.facts.frame
        else:
            function = self._parser.parse_document(text, version.file, version.line)
            module = self._module(version.facts)
            function.ir, function.module = ir, module.text if module else ""
        return function

    def ir_of(self, version: Version) -> IrFunction | None:
        if version.form in ("file", "asm"):
            return self.parse(version).ir
        module = self._module(Facts(version.text) if version.form == "ir" else version.facts)
        return module.functions.get(version.facts.name or version.name) if module else None

    def _module(self, facts: Facts) -> IrModule | None:
        key = facts.module, facts.stale
        if facts.module and key not in self._modules:
            if len(self._modules) >= _MODULES_KEPT:
                del self._modules[next(iter(self._modules))]
            self._modules[key] = _parse_module(text_of(facts.module), facts.stale)
        return self._modules.get(key)

    def read_ahead(self, version: Version) -> Function:
        """Parse the AFTER of a pair that is to come, in their order."""
        self._ahead.append((version, function := self.parse(version)))
        return function

    def pair(self, before: Version, after: Version) -> tuple[Function, Function]:
        """One pair's AFTER is the very same object as the next one's BEFORE."""
        latest = self._latest
        first = latest[1] if latest and latest[0] is before else self.parse(before)
        while self._ahead and self._ahead[0][0] is not after:
            self._ahead.popleft()
        second = self._ahead.popleft()[1] if self._ahead else self.parse(after)
        self._latest = (after, second)
        return first, second


def _parse_module(text: str, stale: bool) -> IrModule:
    """Value and metadata numbers of a stale module may now mean other things, so they go."""
    if stale and "; ModuleID" not in text and (lone := _LONE.search(text)):
        # The attribute groups are missing, but a comment gives the keywords among them.
        text = f"{lone[2]} {lone[1] or ''} {{\n}}\n"
    if stale:
        text = _METADATA.sub("", _BODY.sub(r"\1\n  unreachable\n}", text))
    return parse_module(text)


def module_context(module: IrModule) -> str:
    """With `own_ir`, all the IR that a check can depend on: here, the module less its functions
    and its file's name, and what decides the numbers of its synchronization scopes."""
    alone = sum(function.defined for function in module.functions.values()) == 1
    scopes = [*dict.fromkeys(_SCOPE.findall(module.text))]
    return repr([_NOT_CONTEXT.sub("", _PLAIN_BODY.sub("", module.text)), scopes, alone])


def own_ir(ir: IrFunction) -> str:
    """The function, with the signatures of those that it names, and whether it may be called
    through a pointer."""
    functions = ir.module.functions
    named = dict.fromkeys([ir.name, *map(unquote, re.findall(f"@({NAME})", ir.body))])
    used = [functions[name] for name in named if name in functions]
    pointer = rf"ptr @{re.escape(ir.name)}(?![-\w$.(])"
    taken = ir.linkage not in ("internal", "private") or bool(re.search(pointer, ir.module.text))
    return repr([ir.body, taken, *((f.name, f.prefix, f.parameters, f.attributes) for f in used)])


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


def file_versions(text: str, file: str, newer: bool = False) -> list[tuple[Version, Function]]:
    """The functions of a user's file. Where it has several YAML documents, each version holds only
    its own, so that the cost of one does not grow with the number of the others."""
    if text.startswith(LISTING_START):
        from verifier.asm import listing

        listed = [(line, listing.parse(line, file)) for line in text.splitlines()]
        return [(Version(f.name, file, 1, line, Facts(), "asm"), f) for line, f in listed]
    if is_ir(typed := as_typed(text)):
        return _ir_versions(typed, file)
    functions = Parser(newer or 'triple = "amdgpu' in text).parse_text(text, file)
    lines = text.split("\n")
    if len(functions) > 1 and "\r" not in text.replace("\r\n", ""):
        alone = [
            (own, function) for function in functions if (own := _own_document(lines, function))
        ]
        if len(alone) == len(functions):
            return alone
    return [(Version(f.name, file, 1, text, index=index), f) for index, f in enumerate(functions)]


def _ir_versions(text: str, file: str) -> list[tuple[Version, Function]]:
    try:
        defined = [ir for ir in read_module(text).functions.values() if ir.code.blocks]
    except InputError as error:
        raise InputError(error.cause, file, error.line) from None
    if not defined:
        raise InputError("this LLVM IR defines no function", file)
    return [(Version(ir.name, file, 1, text, form="ir"), of_ir(ir, file)) for ir in defined]


def _own_document(lines: list[str], function: Function) -> Version | None:
    """None unless it stands plainly between two markers."""
    if not function.preamble or not function.name or function.line > len(lines):
        return None
    first = next((n for n in range(function.line - 1, -1, -1) if _MARKER.match(lines[n])), None)
    end = next((n for n in range(function.line, len(lines)) if _MARKER.match(lines[n])), len(lines))
    if first is None or lines[first].strip() != "---":
        return None
    text = "\n".join([*lines[first:end], "...\n"])
    if len(_NAME.findall(text)) != 1:
        return None
    facts = Facts(function.module)
    return Version(function.name, function.file, first + 1, text, facts, "document")
