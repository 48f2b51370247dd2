"""Rewrites values, methods, classes, objects and imports. ``scala.objects`` and ``scala.names`` follow the result."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from airflow_glue_plus.lineage.scala.rewriting.control import variable_pattern
from airflow_glue_plus.lineage.scala.rewriting.expressions import call_with
from airflow_glue_plus.lineage.scala.rewriting.nodes import (
    Form,
    FurtherConstructor,
    MethodDefinition,
    Parent,
    Rewriter,
    Template,
    assign,
    at,
    block,
    child_of_type,
    children,
    dotted_name,
    field_text,
    form,
    has_modifier,
    quoted,
    signature,
    text_of,
    type_name,
)

if TYPE_CHECKING:
    from tree_sitter import Node

TEMPLATES = ("class_definition", "trait_definition", "object_definition", "package_object")


def is_hoisted(node: Node) -> bool:
    """Tell whether a definition may be used before the line that makes it."""
    return node.type in (*TEMPLATES, "function_definition") or has_modifier(node, "lazy")


def _all_methods(root: Node) -> Iterator[Node]:
    pending = [root]
    while pending:
        node = pending.pop()
        pending += node.named_children
        if node.type == "function_definition":
            yield node


def implicit_conversions(root: Node) -> Iterator[Node]:
    """Yield each ``implicit def`` that takes a value. One that takes only implicit ones converts nothing."""
    for node in _all_methods(root):
        takes_value = any(children(given) and not _are_implicit(given) for given in _parameter_lists(node))
        if takes_value and has_modifier(node, "implicit"):
            yield node


def by_name_parameters(root: Node) -> dict[str, set[tuple[int, int]]]:
    """Return ``Rewriter.by_name`` for a whole script."""
    found: dict[str, set[tuple[int, int]]] = {}
    for node in _all_methods(root):
        for number, parameters in enumerate(_parameter_lists(node)):
            for position, parameter in enumerate(children(parameters)):
                if field_text(parameter, "type").startswith("=>"):
                    found.setdefault(field_text(node, "name"), set()).add((number, position))
    return found


def value_definition(rewriter: Rewriter, node: Node) -> list[ast.stmt]:
    target = node.child_by_field_name("pattern")
    given = node.child_by_field_name("value")
    if target is None:
        return []
    value = ast.Constant(None) if text_of(given) == "_" else rewriter.whole(given)
    if target.type not in ("identifier", "identifiers"):
        return [ast.Expr(form(node, Form.BIND, quoted(variable_pattern(rewriter, target)), value))]
    if has_modifier(node, "lazy"):
        value = form(node, Form.DEFER, quoted(value), ast.Constant(True))
    statements: list[ast.stmt] = []
    for identifier in children(target) or [target]:
        name = text_of(identifier).strip("`")
        is_of_enumeration = text_of(given) == "Value"  # It prints as its name.
        statements.append(assign(node, ast.Name(name), ast.Constant(name) if is_of_enumeration else value))
        if has_modifier(node, "implicit"):
            declared_type = ast.Constant(type_name(node.child_by_field_name("type")))
            statements.append(ast.Expr(form(node, Form.IMPLICIT, declared_type, ast.Name(name))))
    return statements


def _parameter_lists(node: Node) -> list[Node]:
    return [child for child in children(node) if child.type in ("parameters", "class_parameters")]


def _are_implicit(parameters: Node) -> bool:
    return any(child.type == "implicit" for child in parameters.children)


def _signature(rewriter: Rewriter, parameters: Iterable[Node]) -> ast.arguments:
    """Return parameters with the names of their types as annotations. A default is followed when it is used."""
    result = signature([])
    for parameter in parameters:
        declared_type = parameter.child_by_field_name("type")
        argument = ast.arg(field_text(parameter, "name"), ast.Constant(type_name(declared_type)))
        default = parameter.child_by_field_name("default_value")
        if text_of(declared_type).endswith("*"):
            result.vararg = argument
            continue
        result.args.append(argument)
        if default:
            result.defaults.append(form(default, Form.DEFER, quoted(rewriter.whole(default))))
        elif result.defaults:  # In Python's tree, all parameters after one with a default have one.
            result.defaults.append(form(parameter, Form.UNKNOWN))
    return result


def _method(rewriter: Rewriter, node: Node, body: ast.expr) -> MethodDefinition:
    explicit = []
    implicits = {}
    for parameters in _parameter_lists(node):
        if _are_implicit(parameters):
            for parameter in children(parameters):
                implicits[field_text(parameter, "name")] = type_name(parameter.child_by_field_name("type"))
        else:
            explicit.append(children(parameters))
    for later in reversed(explicit[1:]):
        body = ast.Lambda(_signature(rewriter, later), body)
    first = _signature(rewriter, explicit[0] if explicit else [])
    statements: list[ast.stmt] = [at(node, ast.Return(body))]
    function = ast.FunctionDef(name=field_text(node, "name"), args=first, body=statements, decorator_list=[])
    return MethodDefinition(function, implicits)


def methods(rewriter: Rewriter, nodes: list[Node]) -> list[ast.stmt]:
    """Rewrite all the ``def`` of a block as one statement, as those of one name are chosen among when it is called."""
    definitions = []
    for node in nodes:
        body = node.child_by_field_name("body")
        if body and body.type == "block":  # The call has a scope of its own already.
            value: ast.expr = block(rewriter.statements(children(body)))
        else:
            value = rewriter.whole(body)
        definitions.append(_method(rewriter, node, value))
    return [at(nodes[0], ast.Expr(form(nodes[0], Form.METHODS, quoted(definitions))))]


def _parents(rewriter: Rewriter, parts: list[Node]) -> list[Parent]:
    """Rewrite ``A(x) with B``, which the parser may give as a row of types and arguments or nested."""
    parents: list[Parent] = []
    pending = parts[::-1]
    while pending:
        part = pending.pop()
        if part.type in ("compound_type", "applied_constructor_type"):
            pending += children(part)[::-1]
        elif part.type == "arguments" and parents:
            arguments = call_with(rewriter, part, ast.Name(Form.ARGUMENTS), part, set())
            parents[-1] = parents[-1]._replace(arguments=arguments)
        elif part.type != "template_body":
            parents.append(Parent(dotted_name(part, text_of(part)), form(part, Form.ARGUMENTS)))
    return parents


def _further_constructor(rewriter: Rewriter, node: Node) -> FurtherConstructor:
    body = node.child_by_field_name("body") or node
    first, *rest = (children(body) if body.type in ("block", "indented_block") else []) or [body]
    given = first.child_by_field_name("arguments")
    if given and field_text(first, "function") == "this":
        arguments = call_with(rewriter, first, ast.Name(Form.ARGUMENTS), given, set())
    else:
        arguments = form(first, Form.ARGUMENTS, form(first, Form.NOT_READ, ast.Constant("constructor")))
    return FurtherConstructor(_method(rewriter, node, arguments), rewriter.statements(rest))


def _template(rewriter: Rewriter, node: Node, kind: str, parents: list[Parent]) -> Template:
    members = [part for part in children(child_of_type(node, "template_body")) if part.type != "self_type"]
    constructors = [member for member in members if field_text(member, "name") == "this"]
    members = [member for member in members if member not in constructors]
    return Template(
        name=field_text(node, "name"),
        kind=kind,
        constructor=_method(rewriter, node, ast.Constant(None)),
        further_constructors=[_further_constructor(rewriter, member) for member in constructors],
        parents=parents,
        method_names=[field_text(member, "name") for member in members if member.type == "function_definition"],
        definitions=rewriter.statements(member for member in members if is_hoisted(member)),
        body=rewriter.statements(member for member in members if not is_hoisted(member)),
    )


def template_definition(rewriter: Rewriter, node: Node) -> list[ast.stmt]:
    kind = "object" if "object" in node.type else "class"
    if kind == "class" and has_modifier(node, "implicit"):
        kind = "implicit class"
    elif kind == "class" and any(child.type == "case" for child in node.children):
        kind = "case class"
    parents = _parents(rewriter, children(child_of_type(node, "extends_clause")))
    statements: list[ast.stmt] = [ast.Expr(form(node, Form.TEMPLATE, quoted(_template(rewriter, node, kind, parents))))]
    if node.type == "package_object":  # All of the package sees its members.
        statements.append(ast.Expr(form(node, Form.IMPORT, quoted([field_text(node, "name")]), ast.Constant("_"))))
    return statements


def new(rewriter: Rewriter, node: Node) -> ast.expr:
    """Rewrite ``new C(x)``. With a body or a trait, it makes an object of a class that has no name."""
    parents = _parents(rewriter, children(node))
    if len(parents) == 1 and not child_of_type(node, "template_body"):
        return form(node, Form.NEW, parents[0].name, parents[0].arguments)
    return form(node, Form.NEW, quoted(_template(rewriter, node, "class", parents)), form(node, Form.ARGUMENTS))


def package_clause(rewriter: Rewriter, node: Node) -> list[ast.stmt]:
    note = ast.Expr(form(node, Form.PACKAGE, ast.Constant(field_text(node, "name"))))
    return [note, *rewriter.statements(children(node.child_by_field_name("body")))]


def import_declaration(rewriter: Rewriter, node: Node) -> list[ast.stmt]:
    return [ast.Expr(form(node, Form.IMPORT, quoted(path), ast.Constant(alias))) for path, alias in _imports(node)]


def _imports(node: Node) -> Iterator[tuple[list[str], str]]:
    """Yield each dotted name of ``import a.{B => C, _}, d.E`` with the name that it gets, or "_" for all below it."""
    path: list[str] = []
    for child in node.children:
        if child.type == "namespace_wildcard":
            yield path, "_"
        elif child.type == "namespace_selectors":
            for selector in children(child):
                name = field_text(selector, "name") or text_of(selector).strip("`")
                alias = field_text(selector, "alias") or name
                if name == "_":
                    yield path, "_"
                elif alias != "_":  # "B => _" hides it.
                    yield [*path, name], alias
        elif child.type in ("identifier", "operator_identifier"):
            path = [*path, text_of(child).strip("`")]
            if child.next_sibling is None or child.next_sibling.type != ".":
                yield path, path[-1]
        elif child.type == ",":
            path = []
