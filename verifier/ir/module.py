"""The outline of an LLVM IR module: its functions, globals, types and metadata, as text.

Nothing is parsed until it is asked for, and text that is not understood yields no fact.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from verifier.ir.names import unquote

NAME = r'(?:"[^"\n]*"|[-\w$.]+)'

_FUNCTION = re.compile(rf"^[ \t]*(define|declare)\b([^@\n]*)@({NAME})\s*\(", re.MULTILINE)
_TOKEN = re.compile(r'"[^"]*"|;[^\n]*|[(){}\[\]<>,]')
_ATTRIBUTE = re.compile(r'"([^"]*)"(?:\s*=\s*"([^"]*)")?|(#?\w+)(?:\(([^()]*)\)|=(\w+))?')
_VALUED = re.compile(rf'!{NAME} !\w+|\b(?:section|partition|gc) "[^"]*"|\balign \d+|;.*')
_CONVENTION = re.compile(r"\b(amdgpu_\w+|spir_\w+|\w+cc|cc ?\d+)\b")
_LINKAGE = re.compile(
    r"\b(private|internal|available_externally|linkonce_odr|linkonce|weak_odr|weak|extern_weak)\b"
)
_NUMBERED_CONVENTIONS = {
    "0": "ccc",
    "8": "fastcc",
    "9": "coldcc",
    "76": "spir_kernel",
    "87": "amdgpu_vs",
    "88": "amdgpu_gs",
    "89": "amdgpu_ps",
    "90": "amdgpu_cs",
    "91": "amdgpu_kernel",
    "93": "amdgpu_hs",
    "95": "amdgpu_ls",
    "96": "amdgpu_es",
    "100": "amdgpu_gfx",
    "104": "amdgpu_cs_chain",
    "105": "amdgpu_cs_chain_preserve",
}


def split_list(text: str, start: int = 0) -> tuple[list[str], int]:
    """The comma-separated items from `start` on, and the index of the bracket that ends them."""
    items, depth, end = [], 0, len(text)
    item = ""
    for match in _TOKEN.finditer(text, start):
        token = match[0]
        if token[0] == ";":
            item, start = item + text[start : match.start()], match.end()
        elif token in "([{<":
            depth += 1
        elif token in ")]}>":
            depth -= 1
            if depth < 0:
                end = match.start()
                break
        elif token == "," and depth == 0:
            items.append((item + text[start : match.start()]).strip())
            item, start = "", match.end()
    last = (item + text[start:end]).strip()
    return [*items, last] if last or items else [], end


@dataclass(frozen=True, eq=False)
class IrModule:
    text: str

    @cached_property
    def triple(self) -> str:
        match = re.search(r'^[ \t]*target triple\s*=\s*"([^"\n]*)"', self.text, re.MULTILINE)
        return match[1] if match else ""

    @cached_property
    def functions(self) -> dict[str, IrFunction]:
        """Definitions and declarations, by name without `@` or quotes."""
        matches = list(_FUNCTION.finditer(self.text))
        ends = [match.start() for match in matches[1:]] + [len(self.text)]
        return {
            unquote(match[3]): IrFunction(
                unquote(match[3]), self, match[1] == "define", match[2], (match.end(), end)
            )
            for match, end in zip(matches, ends, strict=False)
        }

    @cached_property
    def globals(self) -> dict[str, str]:
        """What follows `@name =`, by `@name`."""
        return self._definitions(f"(@{NAME})", "")

    @cached_property
    def types(self) -> dict[str, str]:
        return self._definitions(f"(%{NAME})", r"type\b")

    @cached_property
    def metadata(self) -> dict[str, str]:
        return self._definitions(r"(!\d+)", "")

    @cached_property
    def attribute_groups(self) -> dict[str, str]:
        return self._definitions(r"attributes[ \t]+(#\d+)", "")

    def _definitions(self, name: str, keyword: str) -> dict[str, str]:
        pattern = rf"^[ \t]*{name}[ \t]*=[ \t]*{keyword}[ \t]*(.*)"
        return dict(re.findall(pattern, self.text, re.MULTILINE))


@dataclass(frozen=True, eq=False, repr=False)
class IrFunction:
    name: str
    module: IrModule
    defined: bool
    prefix: str  # between `define` and the name
    span: tuple[int, int]  # in the module's text, from the first parameter to the next function

    def __repr__(self) -> str:
        return f"IrFunction({self.name!r})"

    @cached_property
    def calling_convention(self) -> str:
        match = _CONVENTION.search(self.prefix.partition("%")[0])
        if match is None:
            return "ccc"
        return _NUMBERED_CONVENTIONS.get(match[1].removeprefix("cc").strip(), match[1])

    @cached_property
    def linkage(self) -> str:
        match = _LINKAGE.search(self.prefix.partition("%")[0])
        return match[1] if match else "external"

    @property
    def parameters(self) -> list[str]:
        """Each as written: `ptr addrspace(1) noalias %out`."""
        return self._parts[0]

    @property
    def body(self) -> str:
        return self._parts[2]

    @cached_property
    def attributes(self) -> Mapping[str, str]:
        """Function attributes, with groups resolved. One without a value maps to ""."""
        attributes: dict[str, str] = {}
        pending = [_VALUED.sub("", self._parts[1])]
        for text in pending:
            for key, value, word, argument, assigned in _ATTRIBUTE.findall(text):
                if not word.startswith("#"):
                    attributes[key or word] = value or argument or assigned
                elif text is pending[0]:
                    pending.append(self.module.attribute_groups.get(word, "").rpartition("}")[0])
        return attributes

    @cached_property
    def _parts(self) -> tuple[list[str], str, str]:
        text = self.module.text[self.span[0] : self.span[1]]
        parameters, end = split_list(text)
        if not self.defined:
            return parameters, text[end + 1 :].partition("\n")[0], ""
        brace = next((m.start() for m in _TOKEN.finditer(text, end) if m[0] == "{"), len(text))
        return parameters, text[end + 1 : brace], text[brace + 1 : split_list(text, brace + 1)[1]]


def parse_module(text: str) -> IrModule:
    return IrModule(text)
