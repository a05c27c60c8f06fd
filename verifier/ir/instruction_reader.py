"""Reads operands and instructions. A constant expression is an instruction within an operand."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from verifier.ir.literals import float_bits, integer_bits
from verifier.ir.model import (
    VOID,
    Aggregate,
    ArrayType,
    ConstantExpression,
    Filler,
    FloatType,
    GlobalRef,
    IntType,
    IrInstruction,
    IrOperand,
    IrType,
    LocalRef,
    Number,
    OtherType,
    PointerType,
    StructType,
    VectorType,
    Verbatim,
)
from verifier.ir.tokens import Unread, string_bytes
from verifier.ir.type_reader import TypeReader, begins_type

_Fields = dict[str, Any]  # of an IrInstruction


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_FAST = _words("nnan ninf nsz arcp contract afn reassoc")
_MATH = _FAST | {"fast"}
_WRAP = _words("nuw nsw")
_FLAGS = {
    **dict.fromkeys(("add", "sub", "mul", "shl", "trunc"), _WRAP),
    **dict.fromkeys(("udiv", "sdiv", "lshr", "ashr"), _words("exact")),
    **dict.fromkeys(("fadd", "fsub", "fmul", "fdiv", "frem", "fneg", "fcmp"), _MATH),
    **dict.fromkeys(("fptrunc", "fpext", "sitofp", "phi", "select", "call"), _MATH),
    **dict.fromkeys(("load", "store"), _words("atomic volatile")),
    "uitofp": _MATH | {"nneg"},
    "zext": _words("nneg"),
    "or": _words("disjoint"),
    "icmp": _words("samesign"),
    "getelementptr": _words("inbounds nusw nuw"),
    "atomicrmw": _words("volatile"),
    "cmpxchg": _words("weak volatile"),
    "alloca": _words("inalloca swifterror"),
}
_PREDICATES = {
    "icmp": _words("eq ne ugt uge ult ule sgt sge slt sle"),
    "fcmp": _words("false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true"),
    "atomicrmw": _words(
        "xchg add sub and nand or xor max min umax umin fadd fsub fmax fmin fmaximum fminimum"
        " fmaximumnum fminimumnum uinc_wrap udec_wrap usub_cond usub_sat"
    ),
}
_BINARY = _words(
    "add sub mul udiv sdiv urem srem shl lshr ashr and or xor fadd fsub fmul fdiv frem"
)
_CASTS = _words(
    "trunc zext sext fptrunc fpext fptoui fptosi uitofp sitofp ptrtoint ptrtoaddr inttoptr bitcast"
    " addrspacecast"
)
_OPERAND_COUNTS = {
    **{"fneg": 1, "freeze": 1, "extractelement": 2, "unreachable": 0},
    **{"select": 3, "insertelement": 3, "shufflevector": 3},
}
_EXPRESSIONS = _BINARY | _CASTS | {*_OPERAND_COUNTS, "icmp", "fcmp", "getelementptr"}
_ORDERINGS = _words("unordered monotonic acquire release acq_rel seq_cst")
_TAIL = _words("tail musttail notail")
_FILLERS = _words("undef poison zeroinitializer none")
_ASM_FLAGS = _words("sideeffect alignstack inteldialect unwind")
_MAX_SPLAT = 1 << 16
_BOOL = IntType(1)
_BYTES = tuple(Number(IntType(8), value) for value in range(256))
TERMINATORS = _words(
    "ret br switch unreachable indirectbr invoke callbr resume catchswitch catchret cleanupret"
)


class InstructionReader(TypeReader):
    """Each method reads the form that it is named for, or raises `Unread` where it stops."""

    _in_expression = False  # where every operand has its type, and none is local

    def operand(self) -> IrOperand:
        return self.value(self.type())

    def value(self, kind: IrType) -> IrOperand:
        token = self.token
        if isinstance(kind, OtherType) and kind.text == "metadata":
            return self._metadata_operand(kind)
        if token[:1] == "%":
            return LocalRef(kind, self.name("%"))
        if token[:1] == "@":
            return GlobalRef(kind, self.name("@"))
        if token in _FILLERS:
            return Filler(kind, self.take())
        if token in _EXPRESSIONS:
            return self.nested(lambda: self.expression(kind))
        if isinstance(kind, VectorType | ArrayType | StructType):
            return self.nested(lambda: self._aggregate(kind))
        if token in ("blockaddress", "dso_local_equivalent", "no_cfi"):
            start = self.position
            _ = self.bracketed() if self.take() == "blockaddress" else self.name("@")
            return Verbatim(kind, self.source(start, self.position))
        return self._number(kind)

    def _number(self, kind: IrType) -> Number:
        start, text = self.position, self.take()
        bits = 0 if text == "null" and isinstance(kind, PointerType) else None
        if isinstance(kind, IntType):
            bits = integer_bits(text, kind.bits)
        elif isinstance(kind, FloatType):
            payload = f"({self.bracketed()})" if self.token == "(" else ""
            bits = float_bits(text + payload, kind)
        if bits is None:
            self.seek(start)
            raise Unread
        return Number(kind, bits)

    def _metadata_operand(self, kind: IrType) -> Verbatim:
        start = self.position
        _ = self.metadata_node() if self.token[:1] == "!" else self.nested(self.operand)
        return Verbatim(kind, self.source(start, self.position))

    def _aggregate(self, kind: VectorType | ArrayType | StructType) -> Aggregate:
        start = self.position
        elements = self._elements(kind)
        if isinstance(kind, StructType):
            fits = tuple(element.type for element in elements) == kind.fields
        else:
            fits = len(elements) == kind.length and all(e.type == kind.element for e in elements)
        if not fits:
            self.seek(start)
            raise Unread
        return Aggregate(kind, tuple(elements))

    def _elements(self, kind: VectorType | ArrayType | StructType) -> list[IrOperand]:
        if isinstance(kind, ArrayType):
            if self.token.startswith('c"'):
                return [_BYTES[byte] for byte in string_bytes(self.take()[1:])]
            self.expect("[")
            return self.listed(self.operand, "]")
        if isinstance(kind, VectorType):
            if kind.length <= _MAX_SPLAT and self.accept("splat"):
                self.expect("(")
                return self.listed(self.operand, ")") * kind.length
            self.expect("<")
            return self.listed(self.operand, ">")
        if kind.packed:
            self.expect("<")
        self.expect("{")
        elements = self.listed(self.operand, "}")
        if kind.packed:
            self.expect(">")
        return elements

    def expression(self, kind: IrType | None = None) -> ConstantExpression:
        start, outer = self.position, self._in_expression
        if self.token not in _EXPRESSIONS:
            raise Unread
        fields = self._opcode_and_flags(set())
        self.expect("(")
        self._in_expression = True
        try:
            _FORMS[fields["opcode"]](self, fields)
        finally:
            self._in_expression = outer
        self.expect(")")
        if kind not in (None, fields["type"]):
            self.seek(start)
            raise Unread
        text = self.source(start, self.position)
        return ConstantExpression(fields["type"], IrInstruction(**fields, text=text))

    def at_statement(self) -> bool:
        token = self.token
        named = token[:1] == "%" and self.peek() == "="
        return named or token in OPCODES or token.endswith(":") or token.startswith("#dbg_")

    def instruction(self) -> IrInstruction:
        """One that is not understood takes the rest of the text with it."""
        start, fields = self.position, dict[str, Any]()
        name = self.name("%") if self.token[:1] == "%" and self.peek() == "=" else None
        if name:
            self.take()
        flags = {self.take()} if self.token in _TAIL and self.peek() == "call" else set()
        opcode, unread = self.token, ""
        try:
            fields = self._opcode_and_flags(flags)
            _FORMS[opcode](self, fields)
            self._attachments(fields)
            if self.token and not self.at_statement():
                raise Unread
        except Unread:
            end = len(self.tokens) - 1
            unread = self.source(self.position, end) or "the end of the instruction is missing"
            self.seek(end)
        text = self.source(start, self.position) if start or self.token else self.text
        return IrInstruction(**{**fields, "opcode": opcode}, name=name, unread=unread, text=text)

    def _opcode_and_flags(self, flags: set[str]) -> _Fields:
        opcode = self.one_of(_FORMS)
        allowed = _FLAGS.get(opcode, ())
        while self.token in allowed:
            flags |= _FAST if self.token == "fast" else {self.token}
            self.take()
        fields: _Fields = {"opcode": opcode}
        if flags:
            fields["flags"] = frozenset(flags)
        if opcode in _PREDICATES:
            fields["predicate"] = self.one_of(_PREDICATES[opcode])
        return fields

    def _attachments(self, fields: _Fields) -> None:
        found = []
        while self.accept(","):
            found.append(self.attachment())
        if found:
            fields["metadata"] = tuple(pair for pair in found if pair[0] != "dbg")

    def _more(self) -> bool:
        """Takes a comma, unless metadata follows it."""
        return self.token == "," and self.peek()[:1] != "!" and self.accept(",")

    def _operands(self, count: int) -> tuple[IrOperand, ...]:
        found: list[IrOperand] = []
        for _ in range(count):
            if found:
                self.expect(",")
            found.append(self.operand())
        return tuple(found)

    def _label(self) -> str:
        self.expect("label")
        return self.name("%")

    def _binary(self, fields: _Fields) -> None:
        left = self.operand()
        self.expect(",")
        right = self.operand() if self._in_expression else self.value(left.type)
        kind = _shaped(_BOOL, left.type) if "predicate" in fields else left.type
        fields.update(type=kind, operands=(left, right))

    def _cast(self, fields: _Fields) -> None:
        fields["operands"] = (self.operand(),)
        self.expect("to")
        fields["type"] = self.type()

    def _plain(self, fields: _Fields) -> None:
        opcode = fields["opcode"]
        fields["operands"] = operands = self._operands(_OPERAND_COUNTS[opcode])
        kind = operands[1 if opcode == "select" else 0].type if operands else VOID
        if opcode in ("extractelement", "shufflevector"):
            if not isinstance(kind, VectorType):
                raise Unread
            kind = _shaped(kind.element, operands[2].type) if operands[2:] else kind.element
        fields["type"] = kind

    def _member(self, fields: _Fields) -> None:
        extracts = fields["opcode"] == "extractvalue"
        operands = self._operands(1 if extracts else 2)
        kind, indices = operands[0].type, []
        while self._more():
            indices.append(self.count())
            if isinstance(kind, StructType) and indices[-1] < len(kind.fields):
                kind = kind.fields[indices[-1]]
            elif isinstance(kind, ArrayType) and indices[-1] < kind.length:
                kind = kind.element
            else:
                self.seek(self.position - 1)
                raise Unread
        if not indices:
            raise Unread
        kind = kind if extracts else operands[0].type
        fields.update(type=kind, operands=operands, indices=tuple(indices))

    def _getelementptr(self, fields: _Fields) -> None:
        fields["element_type"] = self.type()
        self.expect(",")
        operands = [self.operand()]
        kind = operands[0].type
        while self._more():
            operands.append(self.operand())
            if isinstance(kind, PointerType):
                kind = _shaped(kind, operands[-1].type)
        fields.update(type=kind, operands=tuple(operands))

    def _phi(self, fields: _Fields) -> None:
        fields["type"] = kind = self.type()
        values, labels = list[IrOperand](), []
        while self._more() if values else self.token == "[":
            self.expect("[")
            values.append(self.value(kind))
            self.expect(",")
            labels.append(self.name("%"))
            self.expect("]")
        fields.update(operands=tuple(values), labels=tuple(labels))

    def _alloca(self, fields: _Fields) -> None:
        fields.update(element_type=self.type(), type=PointerType(0))
        while self._more():
            if self.accept("align"):
                fields["align"] = self.count()
            elif self.token == "addrspace":
                fields["type"] = PointerType(self.address_space())
            elif "operands" in fields:
                raise Unread
            else:
                fields["operands"] = (self.operand(),)

    def _access(self, fields: _Fields) -> None:
        opcode = fields["opcode"]
        if opcode == "load":
            fields["type"] = self.type()
            self.expect(",")
        count = {"fence": 0, "load": 1, "cmpxchg": 3}.get(opcode, 2)
        fields["operands"] = operands = self._operands(count)
        if opcode in ("atomicrmw", "cmpxchg"):
            kind = operands[1].type
            fields["type"] = StructType((kind, _BOOL)) if opcode == "cmpxchg" else kind
        if opcode not in ("load", "store") or "atomic" in fields.get("flags", ()):
            if self.accept("syncscope"):
                self.expect("(")
                fields["scope"] = self.string() or None
                self.expect(")")
            count = 2 if opcode == "cmpxchg" else 1
            fields["orderings"] = tuple([self.one_of(_ORDERINGS) for _ in range(count)])
        if operands and self._more():
            self.expect("align")
            fields["align"] = self.count()

    def _ret(self, fields: _Fields) -> None:
        kind = self.type()
        fields["operands"] = () if kind == VOID else (self.value(kind),)

    def _br(self, fields: _Fields) -> None:
        labels = []
        if self.token != "label":
            fields["operands"] = (self.operand(),)
            self.expect(",")
            labels.append(self._label())
            self.expect(",")
        fields["labels"] = (*labels, self._label())

    def _switch(self, fields: _Fields) -> None:
        operands, labels = list[IrOperand](), []
        while not (operands and self.accept("]")):
            operands.append(self.operand())
            self.expect(",")
            labels.append(self._label())
            if len(operands) == 1:
                self.expect("[")
        fields.update(operands=tuple(operands), labels=tuple(labels))

    def _indirectbr(self, fields: _Fields) -> None:
        fields["operands"] = (self.operand(),)
        self.expect(",")
        self.expect("[")
        fields["labels"] = tuple(self.listed(self._label, "]"))

    def _va_arg(self, fields: _Fields) -> None:
        fields["operands"] = (self.operand(),)
        self.expect(",")
        fields["type"] = self.type()

    def _landingpad(self, fields: _Fields) -> None:
        fields["type"] = self.type()
        fields["flags"] = frozenset(["cleanup"] if self.accept("cleanup") else [])
        clauses = []
        while self.accept("catch") or self.accept("filter"):
            clauses.append(self.operand())
        fields["operands"] = tuple(clauses)

    def _call(self, fields: _Fields) -> None:
        fields["convention"] = self.convention() or "ccc"
        fields["result_attributes"] = self.value_attributes()
        pointer = PointerType(self.address_space())
        fields["type"] = self.type()
        fields["callee"] = self._callee(pointer)
        self.expect("(")
        arguments = self.listed(self._argument, ")")
        fields["operands"] = tuple(value for _, value in arguments)
        fields["argument_attributes"] = tuple(attributes for attributes, _ in arguments)
        attributes: dict[str, str] = {}
        fields["attributes"] = attributes
        while self._at_function_attribute():
            attributes.update([self.attribute()])
        if self.accept("["):
            fields["bundles"] = tuple(self.listed(self._bundle, "]"))
        if fields["opcode"] == "invoke":
            self.expect("to")
            first = self._label()
            self.expect("unwind")
            fields["labels"] = (first, self._label())
        elif fields["opcode"] == "callbr":
            self.expect("to")
            first = self._label()
            self.expect("[")
            fields["labels"] = (first, *self.listed(self._label, "]"))

    def _callee(self, pointer: PointerType) -> IrOperand:
        start = self.position
        if not self.accept("asm"):
            return self.value(pointer)
        while self.token in _ASM_FLAGS:
            self.take()
        self.string()
        self.expect(",")
        self.string()
        return Verbatim(pointer, self.source(start, self.position))

    def _at_function_attribute(self) -> bool:
        token = self.token
        word = token.isidentifier() and token != "to" and not begins_type(token)
        return (
            word or token[:1] == '"' or (token[:1] == "#" and token[1:].isdecimal())
        ) and not self.at_statement()

    def _argument(self) -> tuple[Mapping[str, str], IrOperand]:
        kind = self.type()
        return self.value_attributes(), self.value(kind)

    def _bundle(self) -> tuple[str, tuple[IrOperand, ...]]:
        tag = self.string()
        self.expect("(")
        return tag, tuple(self.listed(self.operand, ")"))


def _shaped(element: IrType, like: IrType) -> IrType:
    return VectorType(like.length, element) if isinstance(like, VectorType) else element


_FORMS: Mapping[str, Callable[[InstructionReader, _Fields], None]] = {
    **dict.fromkeys((*_BINARY, "icmp", "fcmp"), InstructionReader._binary),
    **dict.fromkeys(_CASTS, InstructionReader._cast),
    **dict.fromkeys(_OPERAND_COUNTS, InstructionReader._plain),
    **dict.fromkeys(("extractvalue", "insertvalue"), InstructionReader._member),
    **dict.fromkeys(("load", "store", "atomicrmw", "cmpxchg", "fence"), InstructionReader._access),
    **dict.fromkeys(("call", "callbr", "invoke"), InstructionReader._call),
    "getelementptr": InstructionReader._getelementptr,
    "phi": InstructionReader._phi,
    "alloca": InstructionReader._alloca,
    **dict.fromkeys(("ret", "resume"), InstructionReader._ret),
    "landingpad": InstructionReader._landingpad,
    "br": InstructionReader._br,
    "switch": InstructionReader._switch,
    "indirectbr": InstructionReader._indirectbr,
    "va_arg": InstructionReader._va_arg,
}
OPCODES = frozenset(_FORMS) | _TAIL | TERMINATORS
