"""The YAML of a function's heading as plain data.

It is built from libyaml's events. PyYAML's own constructors are several times slower, recurse
without a limit, and read YAML 1.1, in which a function named `on` or `1e3` loses its name.
"""

from __future__ import annotations

import re
from typing import Any

from verifier.errors import InputError
from verifier.limits import MAX_NESTING

_INTEGER = re.compile(r"-?(?:0|[1-9][0-9]{0,19})|0x[0-9a-fA-F]{1,16}")
_WORDS = {"true": True, "false": False, "True": True, "False": False, "": None}
_TEXT_KEYS = ("name", "value")


def load(text: str, file: str = "", first_line: int = 1) -> tuple[dict[str, Any], dict[str, int]]:
    """A mapping, and the line of each of its keys."""
    import yaml

    try:
        return _build(text, first_line)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or getattr(error, "reason", "")
        line = first_line + (mark.line if mark else 0)
        raise InputError(f"not valid YAML: {problem}", file, line) from None
    except InputError as error:
        raise InputError(error.cause, file, error.line) from None


def _build(text: str, first_line: int) -> tuple[dict[str, Any], dict[str, int]]:
    import yaml

    # Each open collection is a list of its items; a mapping's keys and values alternate.
    stack: list[list[Any]] = [[]]
    mappings = [False]
    lines: dict[str, int] = {}
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    # LLVM's YAML reader takes tabs for indentation, which libyaml refuses.
    for event in yaml.parse(text.replace("\t", " ").encode(errors="replace"), loader):
        items, line = stack[-1], first_line + getattr(event.start_mark, "line", 0)
        is_key = mappings[-1] and len(items) % 2 == 0
        if isinstance(event, yaml.ScalarEvent):
            if is_key and len(stack) == 2 and lines.setdefault(event.value, line) != line:
                raise InputError(f"the key {event.value!a} is given twice", line=line)
            literal = is_key or event.style or (mappings[-1] and items[-1] in _TEXT_KEYS)
            items.append(event.value if literal else _scalar(event.value))
        elif isinstance(event, yaml.CollectionEndEvent):
            stack.pop()
            pairs = zip(items[::2], items[1::2], strict=False)
            stack[-1].append(dict(pairs) if mappings.pop() else items)
        elif isinstance(event, yaml.NodeEvent):
            if is_key or isinstance(event, yaml.AliasEvent):
                raise InputError("MIR has no YAML aliases or compound keys", line=line)
            if len(stack) > MAX_NESTING:
                raise InputError(f"YAML is nested past the limit of {MAX_NESTING}", line=line)
            stack.append([])
            mappings.append(isinstance(event, yaml.MappingStartEvent))
    data = stack[0][0] if stack[0] else {}
    if not isinstance(data, dict):
        raise InputError("expected a machine function, with 'name:' and 'body:'", line=first_line)
    return data, lines


def _scalar(text: str) -> Any:
    return int(text, 0) if _INTEGER.fullmatch(text) else _WORDS.get(text, text)


def dump(data: dict[str, Any]) -> str:
    import yaml

    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
    return yaml.dump(data, Dumper=dumper, sort_keys=False, default_flow_style=False, width=1 << 20)
