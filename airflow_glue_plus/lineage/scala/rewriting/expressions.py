"""Rewrites calls, operators and functions.

::

    tables.map(_.trim)         ->    tables.map(lambda _1: _1.trim)
    1 to days * 2              ->    1.to(days.*(2))
    names.getOrElse(fail())    ->    names.getOrElse(<defer>(fail()))
"""

from __future__ import annotations

import ast
import re
from typing import TYPE_CHECKING

from airflow_glue_plus.lineage.scala.rewriting.control import outcome_of
from airflow_glue_plus.lineage.scala.rewriting.nodes import (
    Form,
    Rewriter,
    assign,
    at,
    block,
    call,
    children,
    field_text,
    form,
    name_of,
    quoted,
    signature,
    text_of,
)

if TYPE_CHECKING:
    from tree_sitter import Node

CHAIN_LINKS = ("call_expression", "field_expression", "generic_function")
#: Scala's operators bind by their first character, from the loosest. Letters are looser still, and others tighter.
_PRECEDENCE = ("|", "^", "&", "=!", "<>", ":", "+-", "*/%")
_ASSIGNING_OPERATOR = re.compile(r"[-+*/%:|&]+=")
#: The library's methods whose last argument is followed only if it is needed.
_LAST_BY_NAME = frozenset({"getOrElse", "orElse", "getOrElseUpdate"})
_CATCH_FAILURES = frozenset({"Try", "Future"})


def placeholder(rewriter: Rewriter, node: Node) -> ast.expr:
    name = f"_{len(rewriter.placeholders) + 1}"
    rewriter.placeholders.append(name)
    return name_of(node, name)


def parenthesized(rewriter: Rewriter, node: Node) -> ast.expr:
    return _argument(rewriter, children(node)[0])


def first_child(rewriter: Rewriter, node: Node) -> ast.expr:
    return rewriter.expression(children(node)[0])


def _argument(rewriter: Rewriter, node: Node) -> ast.expr:
    # In f(_) and f(_: Int) the function is all of f(_). In f(_.trim) it is the argument.
    is_bare = text_of(node).partition(":")[0].strip() == "_"
    return rewriter.expression(node) if is_bare else rewriter.whole(node)


def lambda_expression(rewriter: Rewriter, node: Node) -> ast.expr:
    head, *body = children(node)
    names = [text_of(head)]
    if head.type == "bindings":  # (a, b) => ...
        names = [field_text(binding, "name") for binding in children(head)]
    elif body and any(child.type == ":" for child in node.children):  # { a: String => ... }
        body = body[1:]
    return ast.Lambda(signature(names), block(rewriter.statements(body)))


def call_with(rewriter: Rewriter, node: Node, function: ast.expr, given: Node | None, deferred: set[int]) -> ast.Call:
    """Return a call with an argument list, or with one argument that has no parentheses, such as a block.

    :param deferred: The positions of the arguments that are passed by name. -1 is the last.
    """
    arguments = [given] if given and given.type != "arguments" else children(given)
    result = call(node, function)
    for position, argument in enumerate(arguments):
        if argument.type == "assignment_expression" and field_text(argument, "left").isidentifier():
            value = rewriter.whole(argument.child_by_field_name("right"))
            result.keywords.append(ast.keyword(field_text(argument, "left"), value))
        elif deferred & {position, position - len(arguments)}:
            result.args.append(form(argument, Form.DEFER, quoted(_argument(rewriter, argument))))
        else:
            result.args.append(_argument(rewriter, argument))
    return result


def _deferred_positions(rewriter: Rewriter, name: str, list_number: int) -> set[int]:
    if name in _LAST_BY_NAME and list_number == 0:
        return {-1}
    return {position for number, position in rewriter.by_name.get(name, ()) if number == list_number}


def chain(rewriter: Rewriter, node: Node) -> ast.expr:
    """Rewrite ``a.b(c).d[T](e)``. It is unrolled, so that its length costs no stack."""
    links = []
    inner: Node | None = node
    while inner and inner.type in CHAIN_LINKS:
        if inner.type != "generic_function":  # Type arguments are dropped.
            links.append(inner)
        inner = inner.child_by_field_name("value" if inner.type == "field_expression" else "function")
    name = ""
    if inner and inner.type == "identifier":
        name = text_of(inner)
        result = name_of(inner, name, called=bool(links) and links[-1].type == "call_expression")
    else:
        result = rewriter.expression(inner)

    list_number = 0
    for link in reversed(links):
        if link.type == "field_expression":
            name = field_text(link, "field")
            list_number = 0
            result = ast.Attribute(result, name)
            continue
        deferred = _deferred_positions(rewriter, name, list_number)
        called = call_with(rewriter, link, result, link.child_by_field_name("arguments"), deferred)
        catches = name in _CATCH_FAILURES and list_number == 0 and len(called.args) == 1
        result = outcome_of(link, called.args[0]) if catches else called
        list_number += 1
    return result


def method_value(rewriter: Rewriter, node: Node) -> ast.expr:
    """Rewrite ``save _``, which names a method without calling it."""
    method = children(node)[0]
    if method.type == "identifier":
        return name_of(method, text_of(method), called=True)
    return rewriter.expression(method)


def postfix(rewriter: Rewriter, node: Node) -> ast.expr:
    operand, operator = children(node)
    return ast.Attribute(rewriter.expression(operand), text_of(operator))


def prefix(rewriter: Rewriter, node: Node) -> ast.expr:
    operator = {"!": ast.Not, "-": ast.USub}.get(text_of(node)[:1], ast.Invert)
    return ast.UnaryOp(operator(), first_child(rewriter, node))


def assignment(rewriter: Rewriter, node: Node) -> ast.expr:
    target = rewriter.field(node, "left")
    return _store(node, target, rewriter.whole(node.child_by_field_name("right")))


def _store(node: Node, target: ast.expr, value: ast.expr) -> ast.expr:
    """Return ``target = value``, where the target is rewritten as if it were read."""
    match target:
        case ast.Call(func=ast.Name(id=Form.NAME), args=[ast.Constant(value=str(name)), _]):
            # Unlike in Python, it makes no local variable.
            return block([at(node, ast.Nonlocal([name])), assign(node, ast.Name(name), value)])
        case ast.Call():  # options("path") = ...
            return call(node, ast.Attribute(target.func, "update"), *target.args, value)
    return block([assign(node, target, value)])


def infix(rewriter: Rewriter, node: Node) -> ast.expr:
    """Rewrite a row of operators by Scala's precedence, which the parser's tree does not always follow."""
    operands: list[ast.expr] = []
    operators: list[str] = []

    def apply_last() -> None:
        right = operands.pop()
        operands.append(_operation(node, operands.pop(), operators.pop(), right))

    pending: list[Node | str | None] = [node]
    while pending:
        part = pending.pop()
        if isinstance(part, str):
            while operators and _binds_first(operators[-1], part):
                apply_last()
            operators.append(part)
        elif part and part.type == "infix_expression":
            left, right = part.child_by_field_name("left"), part.child_by_field_name("right")
            pending += [right, field_text(part, "operator"), left]
        else:
            operands.append(rewriter.expression(part))
    while operators:
        apply_last()
    return operands[0]


def _precedence(operator: str) -> int:
    if _ASSIGNING_OPERATOR.fullmatch(operator):
        return -2
    if operator[:1].isalpha():
        return -1
    levels = [level for level, characters in enumerate(_PRECEDENCE) if operator[:1] in characters]
    return levels[0] if levels else len(_PRECEDENCE)


def _binds_first(earlier: str, later: str) -> bool:
    if _precedence(earlier) == _precedence(later):
        return not later.endswith(":")  # a :: b :: Nil groups to the right.
    return _precedence(earlier) > _precedence(later)


def _operation(node: Node, left: ast.expr, operator: str, right: ast.expr) -> ast.expr:
    if operator == "->":
        return ast.Tuple([left, right])
    if operator in ("&&", "||"):
        # The right side may have effects, and is a branch like any other.
        is_and = operator == "&&"
        return ast.IfExp(left, right, ast.Constant(False)) if is_and else ast.IfExp(left, ast.Constant(True), right)
    if operator in _LAST_BY_NAME:
        right = form(node, Form.DEFER, quoted(right))
    if operator[:1].isalpha() and isinstance(right, ast.Tuple):  # a replace ("x", "y")
        return call(node, ast.Attribute(left, operator), *right.elts)
    result = call(node, ast.Attribute(left, operator), right)
    return _store(node, left, result) if _ASSIGNING_OPERATOR.fullmatch(operator) else result
