"""Rewrites blocks, branches, loops and patterns.

Scala's patterns become Python's, which ``scala.control`` matches::

    case Some(table) if table != "tmp" => ...    ->    case Some(table) if table != "tmp": ...
    case first :: rest => ...                    ->    case ::(first, rest): ...
"""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from airflow_glue_plus.lineage.scala.rewriting.nodes import (
    Form,
    Rewriter,
    assign,
    at,
    block,
    child_of_type,
    children,
    dotted_name,
    field_text,
    form,
    quoted,
    signature,
    text_of,
    type_name,
)

if TYPE_CHECKING:
    from tree_sitter import Node

# The variables that the tree adds.
_TRY_RESULT = "<try>"
_SUBJECTS = "<subjects>"


def scoped_block(rewriter: Rewriter, node: Node) -> ast.expr:
    """Rewrite ``{ ... }``. If it defines names, those hide the outer ones only inside it."""
    parts = children(node)
    body = block(rewriter.statements(parts))
    if any(part.type.endswith(("_definition", "_declaration")) for part in parts):
        return form(node, Form.BLOCK, quoted(body))
    return body


def if_expression(rewriter: Rewriter, node: Node) -> ast.expr:
    alternative = node.child_by_field_name("alternative")
    test = rewriter.field(node, "condition")
    consequence = _as_branch(node, rewriter.field(node, "consequence"))
    otherwise = _as_branch(alternative, rewriter.expression(alternative)) if alternative else ast.Constant(None)
    return ast.IfExp(test, consequence, otherwise)


def _as_branch(node: Node, value: ast.expr) -> ast.expr:
    """Put a statement before a branch's value. By those, the interpreter sees what a recursion has left unfollowed."""
    if isinstance(value, ast.Constant):
        return value
    return block([at(node, ast.Expr(form(node, Form.UNKNOWN))), ast.Expr(value)])


def while_loop(rewriter: Rewriter, node: Node) -> ast.expr:
    test = rewriter.field(node, "condition")
    if node.type == "while_expression":
        return form(node, Form.WHILE, quoted(test), quoted(rewriter.expression(children(node)[-1])))
    body = rewriter.field(node, "body")  # do ... while runs it once before the first test.
    return block([at(node, ast.Expr(body)), ast.Expr(form(node, Form.WHILE, quoted(test), quoted(body)))])


def for_expression(rewriter: Rewriter, node: Node) -> ast.expr:
    """Rewrite ``for (a <- x; b <- y if test) body`` from the inside out. Each round gives a list of what it yields."""
    body: ast.expr = ast.List([rewriter.expression(children(node)[-1])])
    for enumerator in reversed(children(child_of_type(node, "enumerators"))):
        parts = children(enumerator)
        for part in parts:
            if part.type == "guard":
                body = ast.IfExp(rewriter.field(part, "condition"), body, ast.List([]))
        if len(parts) > 1 and parts[0].type != "guard":
            items = rewriter.expression(parts[1])
            if not any(child.type == "<-" for child in enumerator.children):  # "a = x" is a loop of one round.
                items = ast.List([items])
            case = ast.match_case(variable_pattern(rewriter, parts[0]), None, [ast.Expr(body)])
            body = form(node, Form.FOR, items, _function_of_cases(node, [case]))
    return body


def try_expression(rewriter: Rewriter, node: Node) -> ast.expr:
    handlers: list[ast.expr] = []
    for case_block in children(child_of_type(node, "catch_clause")):
        for case in children(case_block):
            if case.type == "case_clause":
                caught = pattern(rewriter, case.child_by_field_name("pattern"))
                bind = at(case, ast.Expr(form(case, Form.BIND, quoted(caught), form(case, Form.UNKNOWN))))
                handlers.append(form(case, Form.BLOCK, quoted(block([bind, ast.Expr(_case_body(rewriter, case))]))))
    final_body = rewriter.statements(children(child_of_type(node, "finally_clause")))
    return _try_with_value(node, rewriter.field(node, "body"), handlers, final_body)


def outcome_of(node: Node, body: ast.expr) -> ast.expr:
    """Rewrite ``Try(body)``, which gives a success or a failure."""
    return _try_with_value(node, form(node, Form.OUTCOME, body), [form(node, Form.OUTCOME)], [])


def _try_with_value(node: Node, body: ast.expr, handlers: list[ast.expr], final_body: list[ast.stmt]) -> ast.expr:
    """Return a ``try`` as an expression: the body and each handler store their value in one variable."""
    result = ast.Name(_TRY_RESULT)
    clauses = [ast.ExceptHandler(None, None, [assign(node, result, handler)]) for handler in handlers]
    statement = ast.Try([assign(node, result, body)], clauses, [], final_body)
    return block([at(node, statement), ast.Expr(result)])


def match_expression(rewriter: Rewriter, node: Node) -> ast.expr:
    cases = _cases(rewriter, node.child_by_field_name("body"))
    return form(node, Form.MATCH, quoted(cases), rewriter.field(node, "value"))


def case_function(rewriter: Rewriter, node: Node) -> ast.expr:
    """Rewrite ``{ case (a, b) => ... }``, which is a function."""
    return _function_of_cases(node, _cases(rewriter, node))


def _function_of_cases(node: Node, cases: list[ast.match_case]) -> ast.expr:
    parameters = signature([])
    parameters.vararg = ast.arg(_SUBJECTS)  # foldLeft gives it two arguments, which it matches as a pair.
    return ast.Lambda(parameters, form(node, Form.MATCH, quoted(cases), ast.Starred(ast.Name(_SUBJECTS))))


def _cases(rewriter: Rewriter, case_block: Node | None) -> list[ast.match_case]:
    cases = []
    for case in children(case_block):
        guard = child_of_type(case, "guard")
        test = rewriter.field(guard, "condition") if guard else None
        body: list[ast.stmt] = [ast.Expr(_as_branch(case, _case_body(rewriter, case)))]
        cases.append(ast.match_case(pattern(rewriter, case.child_by_field_name("pattern")), test, body))
    return cases


def _case_body(rewriter: Rewriter, case: Node) -> ast.expr:
    parts = [part for part in case.children_by_field_name("body") if part.is_named and "comment" not in part.type]
    return block(rewriter.statements(parts))


def variable_pattern(rewriter: Rewriter, node: Node) -> ast.pattern:
    """Rewrite what a ``val`` or a ``for`` binds. There, a lone name is a new variable even if it has a capital."""
    if node.type == "identifier":
        return ast.MatchAs(None, text_of(node).strip("`"))
    return pattern(rewriter, node)


def pattern(rewriter: Rewriter, node: Node | None) -> ast.pattern:
    """Rewrite a pattern. A test of the type is a class pattern whose class is the type's name, as text."""
    if node is None or node.type == "wildcard":
        return ast.MatchAs(None, None)
    text = text_of(node)
    inner = [pattern(rewriter, part) for part in node.children_by_field_name("pattern") if part.is_named]
    if node.type == "identifier" and (text[:1].islower() or text[:1] == "_"):
        return ast.MatchAs(None, text)
    if node.type in ("identifier", "stable_identifier"):
        return ast.MatchValue(dotted_name(node, text))
    if node.type == "typed_pattern":
        return ast.MatchClass(ast.Constant(type_name(node.child_by_field_name("type"))), inner, [], [])
    if node.type == "case_class_pattern":
        return ast.MatchClass(dotted_name(node, field_text(node, "type")), inner, [], [])
    if node.type == "capture_pattern":
        return ast.MatchAs(inner[0] if inner else None, field_text(node, "name"))
    if node.type == "repeat_pattern":  # _* or rest @ _*
        return ast.MatchStar(text.partition("@")[0].strip())
    if node.type == "alternative_pattern":
        return ast.MatchOr([pattern(rewriter, part) for part in children(node)])
    if node.type == "tuple_pattern":
        parts = [pattern(rewriter, part) for part in children(node)]
        return parts[0] if len(parts) == 1 else ast.MatchSequence(parts)
    if node.type == "infix_pattern":
        return _infix_pattern(rewriter, node)
    return ast.MatchValue(rewriter.expression(node))


def _infix_pattern(rewriter: Rewriter, node: Node) -> ast.pattern:
    """Rewrite ``a :: b :: rest``, whichever way the parser nests it. Other operators match in a way that is unknown."""
    operands = []
    operators = set()
    pending = [node]
    while pending:
        part = pending.pop()
        if part.type == "infix_pattern":
            left, operator, right = children(part)
            operators.add(text_of(operator))
            pending += [right, left]
        else:
            operands.append(pattern(rewriter, part))
    if not operators <= {"::", "+:"}:
        return ast.MatchClass(form(node, Form.UNKNOWN), operands, [], [])
    result = operands.pop()
    for head in reversed(operands):
        result = ast.MatchClass(dotted_name(node, "::"), [head, result], [], [])
    return result
