"""Evaluates Python expressions.

With ``names = ["a", "b"]``, ``[f"raw.{name}" for name in names if exists(name)]`` gives ``["raw.a", "raw.b"]`` as a
loose list, since either may be missing. ``args.get("db") or "raw"`` gives a choice, unless the argument is known.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from airflow_glue_plus.lineage.interpreter.functions import make_function
from airflow_glue_plus.lineage.io.libraries import is_known_library
from airflow_glue_plus.lineage.machine import Jump, Machine
from airflow_glue_plus.lineage.values.choices import choose, without_none
from airflow_glue_plus.lineage.values.frame import ColumnExpression, Frame
from airflow_glue_plus.lineage.values.holes import FROM_MODULE, UNDEFINED_NAME
from airflow_glue_plus.lineage.values.kinds import (
    ALWAYS,
    Alternative,
    Guard,
    Instance,
    Items,
    Method,
    Unknown,
    Value,
    VariableScope,
    words,
)
from airflow_glue_plus.lineage.values.operations import (
    binary,
    compare,
    dict_key,
    elements,
    entries_of,
    negate,
    subscript,
    truth,
)
from airflow_glue_plus.lineage.values.text import as_repr, as_text, join_text
from airflow_glue_plus.lineage.values.unknowns import unknown_from

#: What ``from module import *`` brings that would otherwise be taken for a built-in, or not be known.
_STAR_EXPORTS = {
    "pyspark.sql.functions": words("sum min max round abs pow hash filter"),
    "pyspark.sql": words("functions"),
    "datetime": words("date datetime timedelta"),
}
#: The nodes that continue a chain, each with the field that holds the chain so far.
_CHAIN_FIELDS: dict[type[ast.AST], str] = {
    ast.Call: "func",
    ast.Attribute: "value",
    ast.Subscript: "value",
    ast.BinOp: "left",
}


class BlockExpression(ast.expr):
    """Statements and then a value, used as an expression. Only Scala has it."""

    _fields = ("body", "value")
    body: list[ast.stmt]
    value: ast.expr


def evaluate(machine: Machine, node: ast.expr) -> Value:
    """Return an expression's value. One of a kind without a handler is unknown."""
    # A chain such as a.b().c().d() nests to the left. It is unrolled, so that its length costs no stack.
    links: list[ast.expr] = []
    while type(node) in _CHAIN_FIELDS:
        links.append(node)
        node = getattr(node, _CHAIN_FIELDS[type(node)])
    machine.spend(len(links) + 1)
    handler = _HANDLERS.get(type(node))
    value = handler(machine, node) if handler else Unknown()
    while links:
        link = links.pop()
        if isinstance(link, ast.Attribute):
            is_called = bool(links) and isinstance(links[-1], ast.Call)
            value = machine.attribute(value, link.attr, is_called)
        elif isinstance(link, ast.Call):
            value = _call(machine, link, value)
        elif isinstance(link, ast.Subscript):
            value = _subscript(machine, link, value)
        elif isinstance(link, ast.BinOp):
            value = _binary(machine, link, value)
    return value


def branch(machine: Machine, test: Value, if_true: Callable[[], Value], if_false: Callable[[], Value]) -> Value:
    """Follow the side that the test selects, or both, and return the result."""
    true_guards: list[Guard] = []
    false_guards: list[Guard] = []
    for guard, (value,) in machine.combinations([test]):
        answer = truth(value)
        if answer is not False:
            true_guards.append(guard)
        if answer is not True:
            false_guards.append(guard)
    if true_guards and false_guards:
        # On each side, whatever all the ways to get there have in common is known to hold.
        guards = [frozenset.intersection(*true_guards), frozenset.intersection(*false_guards)]
        return machine.fork(if_true, if_false, guards=guards)
    try:
        return if_true() if true_guards else if_false()
    except Jump as jump:
        if jump.kind != "raise":
            raise
        # A check that fails, say for want of an argument, should not hide the rest of the script.
        machine.fallible_calls += 1
        return None


def _conditional(machine: Machine, node: ast.IfExp) -> Value:
    test = machine.evaluate(node.test)
    return branch(machine, test, lambda: machine.evaluate(node.body), lambda: machine.evaluate(node.orelse))


def _constant(machine: Machine, node: ast.Constant) -> Value:
    if isinstance(node.value, bytes):
        return node.value.decode("latin-1")  # Bytes are held as text, and this encoding takes any.
    return node.value


def _name(machine: Machine, node: ast.Name) -> Value:
    """Return a variable's value. Any other name, even a built-in such as ``len``, is an unknown with that path."""
    for scope in machine.scope.chain():
        if node.id in scope.names:
            return scope.names[node.id]
    star_imports = machine.scope.module_scope().star_imports
    for module in reversed(star_imports):
        if node.id in _STAR_EXPORTS.get(module, ()):
            return Unknown.imported(f"{module}.{node.id}")
    for module in reversed(star_imports):
        if not is_known_library(module.split(".")):
            return Unknown(f"{FROM_MODULE}{module}, whose source is not at hand", (node.id,))
    return Unknown(f"{UNDEFINED_NAME}{node.id}, which is not defined", (node.id,))


def _call(machine: Machine, node: ast.Call, function: Value) -> Value:
    args = _items(machine, node.args)
    kwargs: dict[str, Value] = {}
    for keyword in node.keywords:
        value = machine.evaluate(keyword.value)
        if keyword.arg:
            kwargs[keyword.arg] = value
        else:  # **value
            kwargs |= {as_text(name): item for name, item in entries_of(value).items()}
    if not machine.scope.module:
        machine.findings.line = node.lineno
    result = machine.call(function, args, kwargs)

    # Frames never change here, so a pandas method that works in place gives the variable a new one.
    inserts_column = isinstance(function, Method) and function.name == "insert" and isinstance(result, Frame)
    if (inserts_column or kwargs.get("inplace") is True) and isinstance(node.func, ast.Attribute):
        machine.assign(node.func.value, result)
    return result


def _items(machine: Machine, nodes: Sequence[ast.expr]) -> Items:
    """Return the items of a list or the arguments of a call, with any ``*items`` unpacked."""
    items = Items(depth=machine.depth)
    for node in nodes:
        if isinstance(node, ast.Starred):
            unpacked = elements(machine.evaluate(node.value))
            machine.spend(len(unpacked))
            items += unpacked
            items.loose |= unpacked.loose
        else:
            items.append(machine.evaluate(node))
    return items


def _tuple(machine: Machine, node: ast.Tuple) -> Value:
    items = _items(machine, node.elts)
    return items if items.loose else tuple(items)  # A plain tuple can't say that it is loose.


def _dict(machine: Machine, node: ast.Dict) -> Value:
    result: dict[Value, Value] = {}
    for key_node, value_node in zip(node.keys, node.values, strict=True):
        if key_node:
            key = dict_key(machine.evaluate(key_node))
            result[key] = machine.evaluate(value_node)
        else:  # **value
            result |= entries_of(machine.evaluate(value_node))
    return result


def _subscript(machine: Machine, node: ast.Subscript, value: Value) -> Value:
    key = machine.evaluate(node.slice)
    if not isinstance(value, Instance):
        item = machine.map_choices(subscript, without_none(value), key)
        if isinstance(item, Unknown):  # It may be missing.
            machine.fallible_calls += 1
        return item
    if isinstance(key, int) and value.of and value.of.fields:  # A named tuple.
        return subscript(tuple(value.names.values()), key)
    return machine.call(machine.attribute(value, "__getitem__"), [key])


def _slice(machine: Machine, node: ast.Slice) -> slice:
    bounds = [machine.evaluate(bound) if bound else None for bound in (node.lower, node.upper, node.step)]
    return slice(*bounds)


def _binary(machine: Machine, node: ast.BinOp, left: Value) -> Value:
    right = machine.evaluate(node.right)
    result = machine.map_choices(partial(binary, node.op), without_none(left), without_none(right))
    machine.spend_on(result)
    return result


def _formatted_value(machine: Machine, node: ast.FormattedValue) -> Value:
    """Return the text of one ``{field}`` of an f-string."""
    spec = as_text(machine.evaluate(node.format_spec)) if node.format_spec else ""
    value = without_none(machine.evaluate(node.value))
    if node.conversion == ord("r"):
        return machine.map_choices(as_repr, value)
    return machine.map_choices(partial(as_text, spec=spec), value)


def _f_string(machine: Machine, node: ast.JoinedStr) -> Value:
    def join(*pieces: Value) -> Value:
        return join_text([as_text(piece) for piece in pieces])

    result = machine.map_choices(join, *map(machine.evaluate, node.values))
    machine.spend_on(result)
    return result


def _and_or(machine: Machine, node: ast.BoolOp) -> Value:
    """Return the choice of the operands at which ``a or b`` or ``a and b`` may stop."""
    is_or = isinstance(node.op, ast.Or)
    stopping_answer = is_or
    results: list[Alternative] = []
    for operand in node.values[:-1]:
        always_stops = True
        for guard, (value,) in machine.combinations([machine.evaluate(operand)]):
            answer = truth(value)
            if answer is stopping_answer:
                results.append(Alternative(guard, value))
                continue
            always_stops = False
            if answer is None:
                # An unknown value that ends an "and" is known to be false.
                results.append(Alternative(guard, value if is_or else False))
        if always_stops:
            return choose(results)
    last = machine.evaluate(node.values[-1])
    if is_or and last is True:
        return True
    return choose([*results, Alternative(ALWAYS, last)])


def _unary(machine: Machine, node: ast.UnaryOp) -> Value:
    value = machine.evaluate(node.operand)
    if isinstance(node.op, ast.Not) or isinstance(value, ColumnExpression):
        return machine.map_choices(negate, value)
    if isinstance(node.op, ast.USub) and isinstance(value, int | float):
        return -value
    return unknown_from(value)


def _comparison(machine: Machine, node: ast.Compare) -> Value:
    def compare_all(*operands: Value) -> Value:
        """Return the first result in ``a < b < c`` that is not plainly true."""
        for op, left, right in zip(node.ops, operands, operands[1:], strict=False):
            result = compare(op, left, right)
            if result is not True:
                return result
        return True

    return machine.map_choices(compare_all, *map(machine.evaluate, [node.left, *node.comparators]))


def _comprehension(machine: Machine, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp) -> Value:
    result = Items(depth=machine.depth)

    def add_item() -> None:
        if isinstance(node, ast.DictComp):
            result.append((machine.evaluate(node.key), machine.evaluate(node.value)))
        else:
            result.append(machine.evaluate(node.elt))

    def follow_loops(loop: ast.comprehension, *inner_loops: ast.comprehension) -> None:
        items = elements(machine.evaluate(loop.iter))
        result.loose |= items.loose
        for item in items:
            machine.assign(loop.target, item)
            answers = [truth(machine.evaluate(test)) for test in loop.ifs]
            if False in answers:
                continue
            result.loose |= None in answers
            if inner_loops:
                follow_loops(*inner_loops)
            else:
                add_item()

    with machine.inside(VariableScope({}, machine.scope, machine.scope.module)):
        follow_loops(*node.generators)
    return entries_of(result) if isinstance(node, ast.DictComp) else result


def _assignment_expression(machine: Machine, node: ast.NamedExpr) -> Value:
    value = machine.evaluate(node.value)
    machine.assign(node.target, value)
    return value


def _yield(machine: Machine, node: ast.Yield | ast.YieldFrom) -> Value:
    """Add to what the generator gives. Its body is followed to the end at the call, so it is simply a list."""
    value = machine.evaluate(node.value) if node.value else None
    scope = machine.scope
    if scope.yields is None:
        scope.yields = Items()
    if isinstance(node, ast.YieldFrom):
        scope.yields += elements(value)
    else:
        scope.yields.append(value)
    if machine.calls and machine.depth > machine.calls[-1].depth:  # A run may skip this branch.
        scope.yields.loose = True
    return Unknown()


def _block(machine: Machine, node: BlockExpression) -> Value:
    machine.execute(node.body)
    return machine.evaluate(node.value)


#: Each handler takes the type of node that it is listed under.
_HANDLERS: dict[type[ast.AST], Callable[[Machine, Any], Value]] = {
    ast.Constant: _constant,
    ast.Name: _name,
    ast.JoinedStr: _f_string,
    ast.FormattedValue: _formatted_value,
    ast.List: lambda machine, node: _items(machine, node.elts),
    ast.Set: lambda machine, node: _items(machine, node.elts),
    ast.Tuple: _tuple,
    ast.Dict: _dict,
    ast.Slice: _slice,
    ast.BoolOp: _and_or,
    ast.UnaryOp: _unary,
    ast.Compare: _comparison,
    ast.IfExp: _conditional,
    ast.Await: lambda machine, node: machine.evaluate(node.value),
    ast.Lambda: make_function,
    ast.NamedExpr: _assignment_expression,
    ast.Yield: _yield,
    ast.YieldFrom: _yield,
    ast.ListComp: _comprehension,
    ast.SetComp: _comprehension,
    ast.GeneratorExp: _comprehension,
    ast.DictComp: _comprehension,
    BlockExpression: _block,
}
