"""Calls a function for each item of a collection, which is how Scala loops.

If the items are not known one by one, a round stands for many. A variable that each round changes, as in ``day += 1``,
is then unknown, or else the first round's dataset would be taken for the only one.
"""

from __future__ import annotations

import ast
from functools import lru_cache, partial

from airflow_glue_plus.lineage.machine import Machine
from airflow_glue_plus.lineage.scala.rewriting.nodes import Form
from airflow_glue_plus.lineage.scala.values import Option
from airflow_glue_plus.lineage.values.choices import without_none
from airflow_glue_plus.lineage.values.holes import LOOP_COUNTER
from airflow_glue_plus.lineage.values.kinds import SCALARS, Function, Items, Unknown, Value, VariableScope
from airflow_glue_plus.lineage.values.operations import elements, is_open
from airflow_glue_plus.lineage.values.unknowns import leaves


def items_of(collection: Value) -> Items:
    """Return what a loop over a collection meets. For a map, those are pairs."""
    if isinstance(collection, dict):
        return Items(collection.items(), loose=is_open(collection))
    return elements(collection)


def call_for_each(machine: Machine, collection: Value, function: Value) -> Items:
    """Return the function's result for each item."""
    items = items_of(collection)
    if not items.loose:
        return Items([machine.call(function, [item]) for item in items])
    if isinstance(function, Function) and not isinstance(collection, Option):
        forget_carried_variables(machine, function.node, function.scope)
    results = [machine.fork(partial(machine.call, function, [item]), lambda: None) for item in items]
    return Items(map(without_none, results), loose=True)


def forget_carried_variables(machine: Machine, body: ast.AST, scope: VariableScope) -> None:
    """Make unknown the numbers, strings and dates that a loop's body computes from their own old values."""
    for name in _carried_variables(body):
        holder = next((outer for outer in scope.chain() if name in outer.names), None)
        if holder and all(isinstance(value, SCALARS) for value in leaves([holder.names[name]])):
            machine.store(holder.names, name, Unknown(LOOP_COUNTER))


@lru_cache(maxsize=64)
def _carried_variables(body: ast.AST) -> list[str]:
    carried = []
    for node in ast.walk(body):
        match node:
            case ast.Assign(targets=[ast.Name(id=name)]) if name in _names_read(node.value):
                carried.append(name)
    return carried


def _names_read(expression: ast.expr) -> set[str]:
    names = set()
    for node in ast.walk(expression):
        match node:
            case ast.Call(func=ast.Name(id=Form.NAME), args=[ast.Constant(value=str(name)), _]):
                names.add(name)
    return names
