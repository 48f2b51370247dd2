"""Parses a Scala script with tree-sitter, and has ``rewriting`` make a Python syntax tree of it.

The tree is only ever followed, never compiled, so it may hold names that Python would refuse. A construct that has no
rewriting gives a warning if a run gets to it.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from airflow_glue_plus.errors import needs_extra
from airflow_glue_plus.lineage.datasets.findings import Findings
from airflow_glue_plus.lineage.scala.rewriting import control, definitions, expressions, literals
from airflow_glue_plus.lineage.scala.rewriting.nodes import (
    Form,
    Rewriter,
    block,
    children,
    form,
    line_of,
    name_of,
    text_of,
)
from airflow_glue_plus.lineage.values.kinds import words

if TYPE_CHECKING:
    from tree_sitter import Node


def parse_scala(script: str, findings: Findings) -> list[ast.stmt]:
    """Return the script's statements, and then a call of its ``main``. A syntax error costs only the code at it."""
    with needs_extra("scala", "Lineage of a Scala script"):
        import tree_sitter
        import tree_sitter_scala

    parser = tree_sitter.Parser(tree_sitter.Language(tree_sitter_scala.language()))
    root = parser.parse(script.encode(errors="replace")).root_node
    if root.has_error:
        message = "The script has a syntax error, so only the code around it was read."
        findings.warn(message, line_of(_first_error(root)))
    for conversion in definitions.implicit_conversions(root):  # Only the types say where it is applied.
        findings.warn("An implicit conversion is not followed. An implicit class is.", line_of(conversion))
    try:
        body = _ScalaRewriter(definitions.by_name_parameters(root)).statements(children(root))
    except RecursionError:
        findings.warn("The script nests too deeply, so its code was not read.")
        return []
    return [*body, ast.Expr(form(root, Form.MAIN), lineno=1)]


def _first_error(node: Node) -> Node:
    """Return the innermost node at the first syntax error."""
    while True:
        broken = [child for child in node.children if child.has_error]
        if not broken:
            return node
        node = broken[0]


class _ScalaRewriter(Rewriter):
    def expression(self, node: Node | None) -> ast.expr:
        if node is None:
            return ast.Call(ast.Name(Form.UNKNOWN), [], [], lineno=0)
        if node.type in _STATEMENTS:
            return block(self.statements([node]))
        if node.type in _UNKNOWN_VALUES:
            return form(node, Form.UNKNOWN)
        if node.type in _EXPRESSIONS:
            try:
                return _EXPRESSIONS[node.type](self, node)
            except (IndexError, ValueError):  # It lacks a part, or has one too many.
                pass
        if node.has_error or (node.parent and node.parent.is_error):  # That has its warning already.
            return form(node, Form.UNKNOWN)
        return form(node, Form.NOT_READ, ast.Constant(node.type.replace("_", " ")))

    def statements(self, nodes: Iterable[Node]) -> list[ast.stmt]:
        """Rewrite a block. Definitions go first, since Scala may use one before the line that makes it."""
        ordered = sorted(nodes, key=lambda node: not definitions.is_hoisted(node))
        functions = [node for node in ordered if node.type == "function_definition"]
        body = definitions.methods(self, functions) if functions else []
        for node in ordered:
            if node.type == "function_definition" or node.type in _WITHOUT_EFFECT:
                continue
            rewrite = _STATEMENTS.get(node.type, _expression_statement)
            for statement in rewrite(self, node):
                if not hasattr(statement, "lineno"):
                    statement.lineno = line_of(node)
                body.append(statement)
        return body


def _expression_statement(rewriter: Rewriter, node: Node) -> list[ast.stmt]:
    return [ast.Expr(rewriter.whole(node))]


def _return(rewriter: Rewriter, node: Node) -> list[ast.stmt]:
    parts = children(node)
    return [ast.Return(rewriter.whole(parts[0]) if parts else None)]


# All go by tree-sitter's type of the node.
_WITHOUT_EFFECT = words("type_definition val_declaration var_declaration function_declaration annotation shebang")
_UNKNOWN_VALUES = words("floating_point_literal quote_expression symbol_literal")
_STATEMENTS: dict[str, Callable[[Rewriter, Node], list[ast.stmt]]] = {
    **dict.fromkeys(definitions.TEMPLATES, definitions.template_definition),
    **dict.fromkeys(("val_definition", "var_definition"), definitions.value_definition),
    "import_declaration": definitions.import_declaration,
    "package_clause": definitions.package_clause,
    "return_expression": _return,
    "throw_expression": lambda rewriter, node: [ast.Raise()],
    "ERROR": lambda rewriter, node: rewriter.statements(children(node)),
}
_EXPRESSIONS: dict[str, Callable[[Rewriter, Node], ast.expr]] = {
    **dict.fromkeys(expressions.CHAIN_LINKS, expressions.chain),
    **dict.fromkeys(("block", "indented_block"), control.scoped_block),
    **dict.fromkeys(("identifier", "operator_identifier"), lambda rewriter, node: name_of(node, text_of(node))),
    **dict.fromkeys(("null_literal", "unit"), lambda rewriter, node: ast.Constant(None)),
    **dict.fromkeys(("string", "character_literal"), literals.string),
    **dict.fromkeys(("while_expression", "do_while_expression"), control.while_loop),
    **dict.fromkeys(("case_block", "indented_cases"), control.case_function),
    "interpolated_string_expression": literals.interpolated_string,
    "integer_literal": literals.integer,
    "boolean_literal": lambda rewriter, node: ast.Constant(text_of(node) == "true"),
    "tuple_expression": lambda rewriter, node: ast.Tuple([rewriter.expression(child) for child in children(node)]),
    "vararg": lambda rewriter, node: ast.Starred(expressions.first_child(rewriter, node)),
    "wildcard": expressions.placeholder,
    "parenthesized_expression": expressions.parenthesized,
    "ascription_expression": expressions.first_child,
    "method_value": expressions.method_value,
    "postfix_expression": expressions.postfix,
    "prefix_expression": expressions.prefix,
    "infix_expression": expressions.infix,
    "assignment_expression": expressions.assignment,
    "lambda_expression": expressions.lambda_expression,
    "instance_expression": definitions.new,
    "if_expression": control.if_expression,
    "for_expression": control.for_expression,
    "match_expression": control.match_expression,
    "try_expression": control.try_expression,
}
