"""One function of LLVM IR as lines that can be edited, with as much of its module as it needs.

Every value and block gets a name, so that a line can go without renumbering the others.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from verifier.ir.model import IrInstruction, Parameter
from verifier.ir.module import NAME, IrFunction, IrModule, parse_module
from verifier.ir.tokens import spelled, without_comments

Position = tuple[int, int]  # of a block, and of an instruction in it
DraftBlock = tuple[str, tuple[str, ...]]  # a label with its `%`, and instructions

_MENTION = re.compile(rf'[%@$]{NAME}|[!#]\d+|"[^"\n]*"')
_KEPT_LINES = re.compile(r"^(?:target |!llvm\.module\.flags).*", re.MULTILINE)
_COMDAT = re.compile(rf"^(\${NAME}) = comdat.*", re.MULTILINE)
_DEBUG_INFO = re.compile(r",? !dbg !\d+")


@dataclass(frozen=True)
class IrDraft:
    module: IrModule  # in which what it mentions is looked up
    name: str  # with its `@`
    prefix: str  # between `define` and the name
    parameters: tuple[str, ...]
    suffix: str  # between the parameters and the body
    blocks: tuple[DraftBlock, ...]

    @classmethod
    def of(cls, function: IrFunction) -> IrDraft:
        text = function.module.text
        parameters = tuple(
            _named(written if written.endswith(x.name) else f"{written} {x.name}")
            for written, x in zip(function.parameters, function.signature.parameters, strict=False)
        )
        header = without_comments(text[function.span[0] : function.end - len(function.body) - 2])
        suffix = _DEBUG_INFO.sub("", header[_closing(header) + 1 :]).strip()
        blocks = tuple(
            (_named(block.label), tuple(_line(x) for x in block.instructions if not _is_debug(x)))
            for block in function.code.blocks
        )
        name = spelled(f'@"{function.name}"') if not function.name.isdecimal() else "@unnamed"
        return cls(
            function.module, name, " ".join(function.prefix.split()), parameters, suffix, blocks
        )

    @cached_property
    def definition(self) -> str:
        head = f"define {self.prefix} {self.name}({', '.join(self.parameters)}) {self.suffix}"
        body = (
            f"{label[1:]}:\n" + "".join(f"  {x}\n" for x in lines) for label, lines in self.blocks
        )
        return f"{head.rstrip()} {{\n{''.join(body)}}}\n"

    @cached_property
    def context(self) -> tuple[str, ...]:
        """The target, and whatever of the module it reaches."""
        entities, kept = _entities(self.module), _KEPT_LINES.findall(self.module.text)
        reached, pending = {self.name}, [self.definition, *kept]
        for text in pending:
            for name in _mentions(text):
                if name in entities and name not in reached:
                    reached.add(name)
                    pending.append(entities[name])
        needed = (text for name, text in entities.items() if name in reached - {self.name})
        return tuple(f"{text.strip()}\n" for text in (*kept, *needed))

    @cached_property
    def text(self) -> str:
        late = [x for x in self.context if x.startswith(("declare", "attributes", "!"))]
        early = [x for x in self.context if x not in late]
        return "\n".join(filter(None, ["".join(early), self.definition, "".join(late)]))

    @cached_property
    def function(self) -> IrFunction:
        types = "".join(x for x in self.context if x[0] == "%")
        return next(iter(parse_module(types + self.definition).functions.values()))

    @property
    def arguments(self) -> tuple[Parameter, ...]:
        return self.function.signature.parameters

    @property
    def size(self) -> int:
        return sum(len(lines) for _, lines in self.blocks)

    def instructions(self) -> Iterator[tuple[Position, IrInstruction]]:
        for number, block in enumerate(self.function.code.blocks):
            yield from (((number, index), x) for index, x in enumerate(block.instructions))

    def fresh(self, stem: str) -> str:
        names = (f"%{stem}{number}" for number in range(len(self.definition)))
        return next(name for name in names if name not in self.definition)

    def put(self, at: Position, *lines: str) -> IrDraft:
        """These in place of one instruction."""
        label, old = self.blocks[at[0]]
        block = label, (*old[: at[1]], *lines, *old[at[1] + 1 :])
        return replace(self, blocks=(*self.blocks[: at[0]], block, *self.blocks[at[0] + 1 :]))

    def mapped(self, change: Callable[[str], str]) -> IrDraft:
        """Each instruction changed, or dropped where nothing is left of it."""
        blocks = ((label, tuple(filter(None, map(change, lines)))) for label, lines in self.blocks)
        return replace(self, blocks=tuple(blocks))

    def renamed(self, names: Mapping[str, str]) -> IrDraft:
        return self.mapped(lambda line: substituted(line, names))


def substituted(text: str, names: Mapping[str, str]) -> str:
    return _MENTION.sub(lambda found: names.get(found[0], found[0]), text)


def locals_in(text: str) -> list[str]:
    return [name for name in _mentions(text) if name[0] == "%"]


def _mentions(text: str) -> Iterator[str]:
    return (spelled(x) if x[0] in "%@" else x for x in _MENTION.findall(text))


def _named(text: str) -> str:
    def name(found: re.Match[str]) -> str:
        word = spelled(found[0]) if found[0][0] == "%" else found[0]
        return f"%v.{word[1:]}" if word[0] == "%" and word[1:].isdecimal() else word

    return _MENTION.sub(name, text)


def _line(instruction: IrInstruction) -> str:
    text = _DEBUG_INFO.sub("", without_comments(instruction.text))
    return _named(f"{instruction.name} = {text}" if instruction.name and text[0] != "%" else text)


def _is_debug(instruction: IrInstruction) -> bool:
    return "@llvm.dbg." in instruction.text or instruction.text.startswith("#dbg")


def _closing(header: str) -> int:
    """Of the bracket that ends the parameters."""
    depth = 1
    for found in re.finditer(r'"[^"]*"|[()]', header):
        depth += (found[0] == "(") - (found[0] == ")")
        if not depth:
            return found.start()
    return len(header)


@lru_cache(maxsize=4)
def _entities(module: IrModule) -> dict[str, str]:
    """In an order that llc can read."""
    found = {spelled(name): f"{name} = type {text}" for name, text in module.types.items()}
    found |= {x[1]: x[0] for x in _COMDAT.finditer(module.text)}
    found |= {spelled(name): f"{name} = {text}" for name, text in module.globals.items()}
    for name, function in module.functions.items():
        written = f"@{name}" if name.isdecimal() else spelled(f'@"{name}"')
        rest = module.text[function.span[0] : function.end]
        keyword = "define" if function.defined else "declare"
        found[written] = f"{keyword}{function.prefix}{written}({rest}"
    found |= {name: f"attributes {name} = {text}" for name, text in module.attribute_groups.items()}
    return found | {name: f"{name} = {text}" for name, text in module.metadata.items()}
