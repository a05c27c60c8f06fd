"""The form that `-print-after-all` and `-print-changed` write: `# Machine code for function`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from verifier.errors import InputError
from verifier.ir.module import IrFunction
from verifier.mir.body import (
    BLOCK_START,
    LineCache,
    falls_through,
    generic_types,
    is_generic,
    parse_body,
)
from verifier.mir.model import Frame, Function, StackObject
from verifier.mir.scan import NUMBER, shown

START = "# Machine code for function "
END = "# End machine code for function "

_HEADER = re.compile(rf"{START}(.*?)(?::\s*((?:\w+(?:, |$))*))?")
_OBJECT = re.compile(
    rf"fi#(-?{NUMBER}): (?:id=({NUMBER}) )?(?:(dead)|(?:size=({NUMBER})|variable sized)"
    rf", align=({NUMBER})(, fixed)?(?:, at location \[SP([-+]{NUMBER})?\])?)"
)
_LIVEIN = re.compile(r"(\$\w+)(?: in (%[-\w$]+))?")
_STACK_IDS = {"0": "default", "1": "sgpr-spill", "2": "scalable-vector", "255": "noalloc"}


def parse_dump(
    cache: LineCache, lines: Sequence[str], file: str, first_line: int, ir: IrFunction | None
) -> Function:
    """One function, from its first line to its last. A banner before it is passed over."""
    top = next((index for index, line in enumerate(lines) if START in line), None)
    header = None
    if top is not None:
        header = _HEADER.fullmatch(lines[top].rstrip(), lines[top].index(START))
    if top is None or header is None:
        raise InputError(f"expected '{START}NAME:'", file, first_line)
    start = next((i for i in range(top, len(lines)) if BLOCK_START.match(lines[i])), len(lines))
    text = lines[start:]
    if text and text[0][:1].isdigit():
        # Slot indexes change from stage to stage, so they must not reach the line cache.
        text = [line.lstrip("0123456789").removeprefix("B\t") if "B\t" in line[:12] else line
                for line in text]  # fmt: skip
    body = parse_body(cache, text, file, first_line + start, dump=True)
    classes = dict(body.annotations)
    function = Function(
        name=header[1],
        blocks=body.blocks,
        classes=classes,
        properties=frozenset((header[2] or "").replace(",", " ").split()),
        ir=ir,
        form="debug",
        generic=is_generic(body, classes),
        file=file,
        line=first_line + top,
    )
    function.types = generic_types(body.blocks) if function.generic else {}
    _read_heading(function, lines[top + 1 : start])
    return function


def _read_heading(function: Function, lines: Sequence[str]) -> None:
    objects: dict[int, StackObject] = {}
    for number, text in enumerate(map(str.strip, lines), function.line + 1):
        try:
            if text.startswith("fi#"):
                index, stack_object = _stack_object(text)
                objects[index] = stack_object
            elif text.startswith("Function Live Ins:"):
                function.liveins.update(_liveins(text))
            elif " = " in text and text[0] in "%$":
                raise InputError("an instruction stands before the first block heading")
        except InputError as error:
            raise InputError(error.cause, function.file, number) from None
    # Fixed objects have negative indexes. Operands number them from the lowest.
    lowest = min(objects, default=0)
    function.frame = Frame(
        {
            f"%fixed-stack.{index - lowest}" if index < 0 else f"%stack.{index}": stack_object
            for index, stack_object in objects.items()
        }
    )


@lru_cache(maxsize=1 << 12)
def _stack_object(text: str) -> tuple[int, StackObject]:
    match = _OBJECT.fullmatch(text)
    if match is None:
        raise InputError(f"cannot read the frame object {shown(text)}")
    index, stack_id, dead, size, align, _, offset = match.groups()
    if dead:
        return int(index), StackObject(0, fixed=int(index) < 0, dead=True)
    return int(index), StackObject(
        size=None if size is None else int(size),
        align=int(align or 1),
        offset=int(offset or 0) if "at location" in text else None,
        stack_id=_STACK_IDS.get(stack_id or "0", stack_id),
        fixed=int(index) < 0,
    )


@lru_cache(maxsize=256)
def _liveins(text: str) -> tuple[tuple[str, str | None], ...]:
    pairs = []
    for item in text.partition(":")[2].split(","):
        match = _LIVEIN.fullmatch(item.strip())
        if match is None:
            raise InputError(f"cannot read the function live-in {shown(item)}")
        pairs.append((match[1], match[2]))
    return tuple(pairs)


def parse_dumps(cache: LineCache, lines: list[str], file: str) -> Iterator[Function]:
    """Every dump in a text. What stands between dumps is other output, and is passed over."""
    starts = [index for index, line in enumerate(lines) if line.lstrip().startswith(START)]
    for start, limit in zip(starts, [*starts[1:], len(lines)], strict=True):
        end = next((i for i in range(start, limit) if lines[i].lstrip().startswith("# End")), None)
        function = parse_dump(cache, lines[start : end or limit], file, start + 1, None)
        # Without its last line a dump is still whole if nothing can follow its last instruction.
        if end is None and (
            not function.blocks or falls_through(function.blocks[-1]) or lines[limit - 1].strip()
        ):
            cause = f"the dump is cut short: it has no line '{END}{function.name}.'"
            raise InputError(cause, file, start + 1)
        yield function
