"""What all rewriting shares: reading tree-sitter's nodes, building Python's, and the forms that Python lacks.

A node may lack any child, since a script with syntax errors is read too.
"""

from __future__ import annotations

import ast
from abc import ABC, abstractmethod
from collections.abc import Iterable
from enum import StrEnum
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from airflow_glue_plus.lineage.interpreter.expressions import BlockExpression

if TYPE_CHECKING:
    from tree_sitter import Node

_Tree = TypeVar("_Tree", bound=ast.stmt | ast.expr)


class Form(StrEnum):
    """The functions that the tree calls and ``ScalaInterpreter`` supplies. No name in a script can clash with these."""

    NAME = "<name>"
    IMPORT = "<import>"
    PACKAGE = "<package>"
    IMPLICIT = "<implicit>"
    DEFER = "<defer>"
    METHODS = "<methods>"
    TEMPLATE = "<template>"
    NEW = "<new>"
    ARGUMENTS = "<arguments>"
    MAIN = "<main>"
    BLOCK = "<block>"
    MATCH = "<match>"
    BIND = "<bind>"
    FOR = "<for>"
    WHILE = "<while>"
    OUTCOME = "<outcome>"
    TEXT = "<text>"
    UNKNOWN = "<unknown>"
    NOT_READ = "<not read>"


class MethodDefinition(NamedTuple):
    """A ``def``. Its function takes the first parameter list, and gives a function for any further one."""

    function: ast.FunctionDef
    #: The type of each implicit parameter, by name.
    implicits: dict[str, str]


class FurtherConstructor(NamedTuple):
    """A ``def this``."""

    #: Returns the arguments of the ``this(...)`` with which it starts, as a list and a dict.
    delegation: MethodDefinition
    #: The statements after that.
    body: list[ast.stmt]


class Parent(NamedTuple):
    """A type after ``extends`` or ``with``."""

    name: ast.expr
    #: Gives the arguments of its constructor, as a list and a dict.
    arguments: ast.expr


class Template(NamedTuple):
    """A class, trait or object."""

    name: str
    #: "class", "case class", "object" or "implicit class". A trait is a class without parameters.
    kind: str
    #: Returns nothing. Only its parameters matter.
    constructor: MethodDefinition
    further_constructors: list[FurtherConstructor]
    parents: list[Parent]
    method_names: list[str]
    #: The statements that define methods, classes, objects and lazy values, and all the others.
    definitions: list[ast.stmt]
    body: list[ast.stmt]


class Rewriter(ABC):
    """Rewrites any node, and holds what is known of the code around it."""

    def __init__(self, by_name: dict[str, set[tuple[int, int]]]) -> None:
        #: For each function's name, its parameters that are passed by name, as the list's number and the position.
        self.by_name = by_name
        #: The parameters that stand for each ``_`` met so far in the innermost expression that can be a function.
        self.placeholders: list[str] = []

    @abstractmethod
    def expression(self, node: Node | None) -> ast.expr:
        """Rewrite a node as an expression."""

    @abstractmethod
    def statements(self, nodes: Iterable[Node]) -> list[ast.stmt]:
        """Rewrite the nodes of a block."""

    def whole(self, node: Node | None) -> ast.expr:
        """Rewrite an expression that stands alone. With any ``_`` in it, such as ``_.trim``, it is a function."""
        outer = self.placeholders
        self.placeholders = []
        value = self.expression(node)
        parameters, self.placeholders = self.placeholders, outer
        return ast.Lambda(signature(parameters), value) if parameters else value

    def field(self, node: Node, field_name: str) -> ast.expr:
        """Rewrite the expression in one of a node's fields."""
        return self.expression(node.child_by_field_name(field_name))


def line_of(node: Node) -> int:
    return node.start_point.row + 1


def text_of(node: Node | None) -> str:
    if node is None or node.text is None:
        return ""
    return node.text.decode(errors="replace")


def field_text(node: Node, field_name: str) -> str:
    return text_of(node.child_by_field_name(field_name)).strip("`")


def children(node: Node | None) -> list[Node]:
    """Return a node's children, without punctuation and comments."""
    if node is None:
        return []
    return [child for child in node.named_children if "comment" not in child.type]


def child_of_type(node: Node, node_type: str) -> Node | None:
    return next((child for child in children(node) if child.type == node_type), None)


def has_modifier(node: Node, modifier: str) -> bool:
    return modifier in text_of(child_of_type(node, "modifiers")).split()


def type_name(node: Node | None) -> str:
    """Return ``Seq`` for the type ``scala.Seq[String]``."""
    return text_of(node).partition("[")[0].rpartition(".")[2].strip()


def at(node: Node, tree: _Tree) -> _Tree:
    """Give a Python node the line of a Scala node, and return it. The interpreter needs one on statements and calls."""
    tree.lineno = line_of(node)
    return tree


def call(node: Node, function: ast.expr, *args: ast.expr) -> ast.Call:
    return at(node, ast.Call(function, list(args), []))


def form(node: Node, name: Form, *args: ast.expr) -> ast.Call:
    return call(node, ast.Name(name), *args)


def quoted(value: Any) -> ast.expr:
    """Return the expression that hands a form a piece of the tree as it is, without following it."""
    return ast.Constant(value)


def name_of(node: Node, name: str, called: bool = False) -> ast.expr:
    """Return the expression that looks a name up. Unless it is ``called``, a method without parameters is run."""
    return form(node, Form.NAME, ast.Constant(name.strip("`")), ast.Constant(called))


def dotted_name(node: Node, text: str) -> ast.expr:
    """Return the expression for a type or a constant such as ``a.b.C[T]``."""
    first, *others = text.partition("[")[0].split(".")
    result = name_of(node, first.strip())
    for part in others:
        result = ast.Attribute(result, part.strip().strip("`"))
    return result


def assign(node: Node, target: ast.expr, value: ast.expr) -> ast.Assign:
    return ast.Assign([target], value, lineno=line_of(node))


def block(body: list[ast.stmt]) -> BlockExpression:
    """Return statements as an expression, whose value is that of the last."""
    result = BlockExpression()
    if body and isinstance(body[-1], ast.Expr):
        result.body = body[:-1]
        result.value = body[-1].value
    else:
        result.body = body
        result.value = ast.Constant(None)
    return result


def signature(names: Iterable[str]) -> ast.arguments:
    parameters = [ast.arg(name) for name in names]
    return ast.arguments(posonlyargs=[], args=parameters, kwonlyargs=[], kw_defaults=[], defaults=[])
