"""Where the pointers of an IR function come from.

A pointer is *based on* the objects that it reaches through address arithmetic, casts, phis and
selects. Whatever else makes a pointer is an object of its own, of kind `unknown` unless LLVM's
language reference promises something about it.
"""

from __future__ import annotations

import re
from functools import cached_property, lru_cache
from typing import NamedTuple

from verifier.ir.module import NAME, IrFunction, split_list
from verifier.ir.types import Layouts, pointer_space
from verifier.limits import MAX_NESTING

_LOCAL = re.compile(rf"%{NAME}")
_STATEMENT = re.compile(rf"\s*(?:(%{NAME})\s*=\s*)?(?:(?:must|no)?tail )?(\w+)\s*(.*)")
_LABEL = re.compile(r"^[ \t]*(?:; <label>:)?(\d{1,9}):", re.MULTILINE)
_COMMENT = re.compile(r'("[^"\n]*")|;.*')
_FLAGS = re.compile(r"(?:(?:inbounds|nuw|nusw|volatile|atomic|weak|inrange\([^()]*\))\s*)*")
_CONSTANT = re.compile(r"(?<![\w.%@])(getelementptr|bitcast|addrspacecast|inttoptr)\b[a-z ]*\(")
_LAST_VALUE = re.compile(rf"(?<!\S)([%@]{NAME}|-?\w+)$")
_CALLEE = re.compile(rf"@({NAME})\(")
# These return a pointer based on their first argument.
_FORWARDING = (
    "llvm.amdgcn.make.buffer.rsrc",
    "llvm.launder.invariant.group",
    "llvm.strip.invariant.group",
    "llvm.ptrmask",
)
# These access memory through a pointer and keep no copy of it.
_NOT_CAPTURING = re.compile(
    r"llvm\.(?:lifetime|dbg|memcpy|memmove|memset|amdgcn\.(?:raw|struct)\.ptr\.t?buffer\.load"
    r"|amdgcn\.(?:global\.)?load\.(?:to\.)?lds)\b"
)


class Object(NamedTuple):
    """`kind` is alloca, global, noalias (an argument), argument, loaded or unknown."""

    name: str
    kind: str
    space: int | None = None
    from_constant: bool = False  # loaded from the constant address space


class PointerOffset(NamedTuple):
    """`base + offset + sum(index * scale)`, in bytes."""

    base: str
    offset: int
    indexes: tuple[tuple[str, int], ...]


class _Value(NamedTuple):
    opcode: str
    items: list[str]  # between the commas after the opcode and its flags


def split_typed(item: str) -> tuple[str, str]:
    """`ptr addrspace(1) noalias %p` as what precedes the value, and the value."""
    match = _CONSTANT.search(item) or _LAST_VALUE.search(item)
    return (item[: match.start()].strip(), item[match.start() :]) if match else (item, "")


@lru_cache(maxsize=64)
def pointers_of(function: IrFunction) -> Pointers:
    return Pointers(function)


class Pointers:
    def __init__(self, function: IrFunction) -> None:
        self._function = function
        self._layouts = Layouts(function.module)
        self._objects: dict[str, tuple[Object, ...]] = {}
        self._addresses: dict[str, PointerOffset] = {}
        body = _COMMENT.sub(lambda match: match[1] or "", function.body)
        matches = (_STATEMENT.match(line) for line in _statements(body))
        self._statements = [(m[1], m[2], m[3]) for m in matches if m]
        self._defined = {name: (opcode, rest) for name, opcode, rest in self._statements if name}
        self._arguments = _arguments(function.parameters)

    def value_of(self, base: str) -> str | None:
        """The IR value that the base of a memory operand names, if this function has it."""
        if base.startswith("`"):
            return split_typed(base.strip("`"))[1] or None
        if base.startswith("@"):
            return base
        name = "%" + base.removeprefix("%ir.")
        if name[1:].isdigit() and not self._numbered_as_llvm_does:
            return None
        return name if name in self._defined or name in self._arguments else None

    @cached_property
    def _numbered_as_llvm_does(self) -> bool:
        """`%ir.5` counts unnamed values without gaps, which typed IR may leave."""
        names = [name[1:] for name in (*self._arguments, *self._defined)]
        numbers = {int(name) for name in names if name.isdecimal() and len(name) < 10}
        numbers.update(map(int, _LABEL.findall(self._function.body)))
        if not re.match(rf"(?:\s|;.*\n)*{NAME}:", self._function.body):
            numbers.add(sum(name[1:].isdigit() for name in self._arguments))  # the entry block
        return max(numbers, default=-1) == len(numbers) - 1

    def _value(self, value: str) -> _Value:
        if match := _CONSTANT.match(value):
            return _Value(match[1], split_list(value, match.end())[0])
        return _parse_value(*self._defined.get(value, ("", "")))

    def objects(self, value: str) -> tuple[Object, ...]:
        """Every object that the pointer may be based on. There is at least one."""
        if value not in self._objects:
            found, seen, pending = [], {value}, [value]
            for current in pending:
                sources = _sources(self._value(current))
                # No access can go through an undefined pointer, so that arm of a phi is moot.
                if not sources and current not in ("undef", "poison"):
                    found.append(self._object(current))
                pending += [source for source in dict.fromkeys(sources) if source not in seen]
                seen.update(sources)
            self._objects[value] = tuple(found) or (Object(value, "unknown"),)
        return self._objects[value]

    def _object(self, name: str) -> Object:
        if name in self._arguments:
            words = self._arguments[name]
            own = re.search(r"(?<!\S)(?:noalias|byval)\b", words)
            kind = "noalias" if own else "argument"
            return Object(name, kind, _space(words)) if _is_pointer(words) else _unknown(name)
        if name.startswith("@"):
            definition = self._function.module.globals.get(name, "")
            match = re.match(r"([\w\s()]*?)\b(global|constant|alias|ifunc)\b", definition)
            if match and match[2] in ("global", "constant"):
                return Object(name, "global", _space(match[1]))
        opcode, items = self._value(name)
        if opcode == "alloca":
            return Object(name, "alloca", 5)
        if opcode == "load" and len(items) > 1 and pointer_space(items[0]) is not None:
            constant = _space(split_typed(items[1])[0]) == 4
            return Object(name, "loaded", pointer_space(items[0]), constant)
        return _unknown(name)

    def address(self, value: str) -> PointerOffset:
        if value not in self._addresses:
            address = PointerOffset(value, 0, ())
            for _ in range(MAX_NESTING):
                step = self._step(self._value(address.base))
                if step is None:
                    break
                indexes = tuple(sorted(address.indexes + step.indexes))
                address = PointerOffset(step.base, address.offset + step.offset, indexes)
            self._addresses[value] = address
        return self._addresses[value]

    def _step(self, value: _Value) -> PointerOffset | None:
        if value.opcode == "bitcast" and (sources := _sources(value)):
            return PointerOffset(sources[0], 0, ())
        if value.opcode != "getelementptr" or not (sources := _sources(value)):
            return None
        layout = self._layouts.of(value.items[0])
        offset, indexes = 0, []
        for position, item in enumerate(i for i in value.items[2:] if not i.startswith("!")):
            match = re.fullmatch(rf"i(?:8|16|32|64) (?:(-?\d{{1,20}})|%{NAME})", item)
            if layout is None or match is None:
                return None
            if position and layout.element is None:
                if not match[1] or not 0 <= int(match[1]) < len(layout.fields):
                    return None
                start, layout = layout.fields[int(match[1])]
                offset += start
                continue
            layout = layout.element if position and layout.element else layout
            if match[1]:
                offset += int(match[1]) * layout.size
            else:
                indexes.append((item, layout.size))
        return PointerOffset(sources[0], offset, tuple(indexes))

    def is_unconstrained(self, index: str) -> bool:
        """Is this index an argument or loaded value of which the IR says nothing?"""
        name = split_typed(index)[1]
        for _ in range(MAX_NESTING):
            opcode, rest = self._defined.get(name, ("", self._arguments.get(name, "range")))
            if opcode not in ("sext", "zext", "trunc", "freeze"):
                return opcode in ("", "load") and "range" not in rest
            name = split_typed(rest.partition(" to ")[0])[1]
        return False

    @cached_property
    def attachments(self) -> frozenset[tuple[str, str]]:
        """The metadata on the function's instructions, as a memory operand lists its own."""
        return frozenset(re.findall(r"!([a-z][\w.]*) (!\d+)", self._function.body))

    @cached_property
    def escaped(self) -> frozenset[str]:
        """Objects whose address may be copied to memory, an integer or a callee, at any time."""
        leaked = set()
        for _, opcode, rest in self._statements:
            leaked.update(_LOCAL.findall(_leaking_text(opcode, rest)))
        return frozenset(item.name for value in leaked for item in self.objects(value))

    @cached_property
    def with_lifetime(self) -> frozenset[str]:
        """Allocas with lifetime markers, which stack colouring may lay over one another."""
        calls = (rest for _, _, rest in self._statements if "@llvm.lifetime." in rest)
        values = {value for rest in calls for value in _LOCAL.findall(rest)}
        return frozenset(item.name for value in values for item in self.objects(value))


def _statements(body: str) -> list[str]:
    """One for each line, but for typed IR that continues a statement on the next."""
    body = re.sub(rf"^[ \t]*{NAME}:", "", body, flags=re.MULTILINE)
    joined: list[str] = []
    for line in filter(None, map(str.strip, body.split("\n"))):
        continues = line[0] in ",[])" or (joined and joined[-1][-1] in ",([=")
        if joined and continues:
            joined[-1] += " " + line
        else:
            joined.append(line)
    return joined


def _unknown(name: str) -> Object:
    return Object(name, "unknown")


def _is_pointer(words: str) -> bool:
    return bool(re.match(r"ptr\b", words)) or "*" in words


def _space(words: str) -> int:
    """Of a pointer type with attributes after it, or of a global."""
    if "*" in words:
        return pointer_space(words[: words.rindex("*") + 1]) or 0
    match = re.match(r"[\w\s]*?addrspace\((\d{1,8})\)", words)
    return int(match[1]) if match else 0


def _arguments(parameters: list[str]) -> dict[str, str]:
    arguments, unnamed = {}, 0
    for parameter in parameters:
        words, name = split_typed(parameter)
        if not (words and name.startswith("%")):
            words, name = parameter, f"%{unnamed}"
        unnamed += name[1:].isdigit()
        arguments[name] = words
    return arguments


def _parse_value(opcode: str, rest: str) -> _Value:
    if opcode == "call":
        callee = _CALLEE.search(rest)
        if callee and callee[1].startswith(_FORWARDING):
            return _Value("forward", split_list(rest, callee.end())[0])
        return _Value(opcode, [])
    flags = _FLAGS.match(rest)
    return _Value(opcode, split_list(rest, flags.end() if flags else 0)[0])


def _sources(value: _Value) -> list[str]:
    """The pointers that a value is made from; none if it is an object, or is not understood."""
    opcode, items = value
    items = [item for item in items if not item.startswith("!")]
    if opcode == "phi":
        starts = (re.search(r"\[(?!\s*\d+ x )", item) for item in items)
        pairs = [split_list(match.string, match.end())[0] if match else [] for match in starts]
        return [pair[0] for pair in pairs] if all(len(pair) == 2 for pair in pairs) else []
    if opcode in ("bitcast", "addrspacecast") and len(items) == 1:
        typed = [items[0].rpartition(" to ")[0]]
    elif opcode == "getelementptr":
        typed = items[1:2]
    elif opcode == "select":
        typed = items[1:] if len(items) == 3 else []
    else:
        typed = items[:1] if opcode == "forward" else []
    parts = [split_typed(item) for item in typed]
    whole = all(name and _is_pointer(words) for words, name in parts)
    return [name for _, name in parts] if whole else []


def _leaking_text(opcode: str, rest: str) -> str:
    """The part of a statement in which the mention of a pointer lets its address out."""
    if opcode in ("load", "icmp"):
        return ""
    value = _parse_value(opcode, rest)
    if _sources(value):
        # A pointer can only be an index or a condition as an integer, and that cast leaks it.
        return ""
    if opcode == "store":
        return " ".join(value.items[:1])
    if opcode in ("atomicrmw", "cmpxchg"):
        return " ".join(value.items[1:])
    callee = _CALLEE.search(rest) if opcode == "call" else None
    return "" if callee and _NOT_CAPTURING.match(callee[1]) else rest
