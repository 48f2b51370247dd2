"""Rewrites numbers and strings. ``f"$month%02d/"`` becomes ``f"{<text>(month, '%02d')}/"``."""

from __future__ import annotations

import ast
import re
from typing import TYPE_CHECKING

from airflow_glue_plus.lineage.scala.rewriting.nodes import Form, Rewriter, children, field_text, form, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_MAX_DIGITS = 18
_FORMAT = re.compile(rb"%[-#0 +,]*\d*(\.\d+)?[a-zA-Z]")


def integer(rewriter: Rewriter, node: Node) -> ast.expr:
    digits = text_of(node).rstrip("lL").replace("_", "")
    if re.fullmatch(rf"-?\d{{1,{_MAX_DIGITS}}}", digits):
        return ast.Constant(int(digits))
    return form(node, Form.UNKNOWN)


def string(rewriter: Rewriter, node: Node) -> ast.expr:
    text = text_of(node)
    if text.startswith('"""'):
        return ast.Constant(text[3:-3])
    return ast.Constant(_unescape(text[1:-1]))


def _unescape(text: str) -> str:
    def character(found: re.Match[str]) -> str:
        return chr(int(found[1], 16)) if found[1] else _ESCAPES.get(found[2], found[2])

    return re.sub(r"\\(?:u([\da-fA-F]{4})|(.))", character, text)


def interpolated_string(rewriter: Rewriter, node: Node) -> ast.expr:
    """Rewrite ``s"..."``, ``f"..."`` or ``raw"..."`` as an f-string. Others, such as ``$"a"``, are unknown."""
    interpolator = field_text(node, "interpolator")
    if interpolator not in ("s", "f", "raw"):
        return form(node, Form.UNKNOWN)
    literal = children(node)[-1]
    source = literal.text or b""
    quote_length = 3 if source.startswith(b'"""') else 1
    pieces: list[ast.expr] = []

    def add_text(start: int, end: int) -> None:
        text = source[start:end].decode(errors="replace")
        if interpolator == "f":
            text = text.replace("%%", "%")
        if interpolator != "raw":
            text = _unescape(text)
        pieces.append(ast.Constant(text.replace("$$", "$")))

    position = quote_length
    for child in children(literal):
        if child.type != "interpolation":
            continue
        add_text(position, child.start_byte - literal.start_byte)
        position = child.end_byte - literal.start_byte
        spec = ""
        if interpolator == "f" and (found := _FORMAT.match(source, position)):
            spec = found[0].decode()
            position = found.end()
        pieces.append(form(child, Form.TEXT, rewriter.expression(children(child)[0]), ast.Constant(spec)))
    add_text(position, -quote_length)
    return ast.JoinedStr(pieces)
