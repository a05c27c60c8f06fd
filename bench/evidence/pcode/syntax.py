"""Pseudocode as trees. A node is a tuple that starts with its kind."""

from __future__ import annotations

import re
from functools import cache
from typing import Any

Node = tuple[Any, ...]

_TOKEN = re.compile(
    r"\d+'[A-Z]+|(?:\d+'-?)?(?:0x[\da-f]+|\d+(?:\.\d+)?)[ULF]*|\w+"
    r"|\+:|\*\*|<<|>>|&&|\|\||<>|[<>=!+\-]=|\S"
)
_LEVELS = ("||", "&&", "|", "^", "&", "== != <>", "< <= > >=", "<< >>", "+ -", "* / %", "**")
_BINDING = {sign: level for level, signs in enumerate(_LEVELS) for sign in signs.split()}
_CLOSERS = ("", ")", "elsif", "else", "endif", "endfor")


class Unsupported(Exception):
    """The pseudocode uses something that this interpreter lacks."""


@cache
def parse(text: str) -> list[Node]:
    parser = _Parser(_TOKEN.findall(re.sub("//.*", "", text)))
    statements = parser.block()
    parser.expect("")
    return statements


class _Parser:
    def __init__(self, tokens: list[str]) -> None:
        self.tokens = ["", "", *reversed(tokens)]

    def take(self) -> str:
        if not self.tokens:
            raise Unsupported("it ends early")
        return self.tokens.pop()

    def accept(self, *tokens: str) -> str | None:
        return self.take() if self.tokens[-1] in tokens else None

    def expect(self, token: str) -> None:
        if (found := self.take()) != token:
            raise Unsupported(f"'{found}' where '{token}' belongs")

    def block(self) -> list[Node]:
        statements = []
        while self.tokens[-1] not in _CLOSERS:
            statements.append(self.statement())
            self.accept(";")
        return statements

    def statement(self) -> Node:
        if self.accept("if"):
            return self.conditional()
        if self.accept("for"):
            name = self.take()
            self.expect("in")
            first, last = self.until(":"), self.until("do")
            body = self.block()
            self.expect("endfor")
            return ("for", name, first, last, body)
        if self.accept("declare"):
            name = self.take()
            self.expect(":")
            self.take()
            return ("declare", name, self.until("]") if self.accept("[") else None)
        if self.accept("break"):
            return ("break",)
        if self.accept("return"):
            return ("return", self.expression())
        chain = [self.expression()]
        if sign := self.accept("+=", "-="):
            return ("assign", chain, ("binary", sign[0], chain[0], self.expression()))
        while self.accept("="):
            chain.append(self.expression())
        return ("assign", chain[:-1], chain[-1])

    def conditional(self) -> Node:
        condition, then = self.until("then"), self.block()
        if self.accept("elsif"):
            return ("if", condition, then, [self.conditional()])
        otherwise = self.block() if self.accept("else") else []
        self.expect("endif")
        return ("if", condition, then, otherwise)

    def until(self, closer: str) -> Node:
        node = self.expression()
        self.expect(closer)
        return node

    def listed(self, closer: str) -> list[Node]:
        nodes = []
        while not self.accept(closer):
            nodes.append(self.expression())
            self.accept(",")
        return nodes

    def expression(self) -> Node:
        node = self.binary(0)
        return ("choice", node, self.until(":"), self.expression()) if self.accept("?") else node

    def binary(self, least: int) -> Node:
        node = self.unary()
        while _BINDING.get(self.tokens[-1], -1) >= least:
            sign = self.take()
            node = ("binary", sign, node, self.binary(_BINDING[sign] + 1))
        return node

    def unary(self) -> Node:
        if sign := self.accept("-", "+", "~", "!"):
            return ("unary", sign, self.unary())
        node = self.primary()
        while opener := self.accept(".", "["):
            node = ("field", node, self.take()) if opener == "." else self.subscript(node)
        return node

    def subscript(self, node: Node) -> Node:
        first = self.expression()
        if sign := self.accept(":", "+:"):
            return ("slice", node, first, self.until("]"), sign)
        self.expect("]")
        return ("index", node, first)

    def primary(self) -> Node:
        token = self.take()
        if token == "(":
            return self.until(")")
        if token == "{":
            return ("join", self.listed("}"))
        if token == "lambda":
            self.expect("(")
            names = [node[1] for node in self.listed(")")]
            self.expect("(")
            body = self.block()
            self.expect(")")
            return ("lambda", names, body)
        if re.fullmatch(r"\d+'[A-Z]+", token):
            width, kind = token.split("'")
            self.expect("(")
            return ("cast", int(width), kind, self.until(")"))
        if token[:1].isdigit():
            return ("literal", token)
        if not token.isidentifier():
            raise Unsupported(f"'{token}' where a value belongs")
        return ("call", token, self.listed(")")) if self.accept("(") else ("name", token)
