"""Follows ``for`` and ``while`` loops.

``for name in ["a", "b"]: save(name)`` follows its body twice. ``for name in unknown: save(name)`` follows it once, with
an unknown name, as a branch that a run may skip.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from functools import lru_cache, partial

from airflow_glue_plus.lineage.machine import Jump, Machine
from airflow_glue_plus.lineage.values.holes import LOOP_COUNTER
from airflow_glue_plus.lineage.values.kinds import SCALARS, ColumnNames, Unknown, Value
from airflow_glue_plus.lineage.values.operations import elements, truth
from airflow_glue_plus.lineage.values.unknowns import leaves

#: Rounds of a ``while`` loop that are followed one by one.
_MAX_ROUNDS = 100


def _follow_round(machine: Machine, body: Sequence[ast.stmt]) -> bool:
    """Follow a loop's body once, and return whether the loop goes on."""
    try:
        machine.execute(body)
    except Jump as jump:
        if jump.kind not in ("break", "continue"):
            raise
        return jump.kind == "continue"
    return True


def _forget_counters(machine: Machine, loop: ast.stmt) -> None:
    """Make the numbers that a loop counts up unknown, since one round is to stand for all its rounds."""
    for name in _counters(loop):
        if all(isinstance(value, int | float) for value in leaves([machine.evaluate(name)])):
            machine.assign(name, Unknown(LOOP_COUNTER))


@lru_cache(maxsize=64)
def _counters(loop: ast.stmt) -> list[ast.Name]:
    """Return each ``n`` of an ``n += ...`` or ``n = n + ...`` in a loop."""
    counters = []
    for node in ast.walk(loop):
        match node:
            case ast.AugAssign(target=ast.Name() as name):
                counters.append(name)
            case ast.Assign(targets=[ast.Name() as name, *_], value=ast.BinOp(left=ast.Name(id=operand))):
                if operand == name.id:
                    counters.append(name)
    return counters


def _follow_any_rounds(machine: Machine, loop: ast.stmt, follow_round: Callable[[], bool]) -> None:
    """Follow a loop whose number of rounds is not known: once, or twice if later rounds may differ from the first."""
    carries_state = _carries_state(machine, loop)
    machine.maybe(follow_round)
    if carries_state:
        machine.maybe(follow_round)


def _carries_state(machine: Machine, loop: ast.stmt) -> bool:
    """Tell whether a round hands the next one a variable that is known now, as with ``is_first = False``."""
    return any(isinstance(machine.evaluate(name), SCALARS) for name in _read_before_set(loop))


@lru_cache(maxsize=64)
def _read_before_set(loop: ast.stmt) -> list[ast.Name]:
    """Return the variables that a loop's text uses before it assigns to them."""
    # The nodes that Scala is rewritten to have no positions, so their order is not known.
    names = [node for node in ast.walk(loop) if isinstance(node, ast.Name) and hasattr(node, "col_offset")]
    first_uses: dict[str, ast.Name] = {}
    for name in sorted(names, key=lambda node: (node.lineno, node.col_offset)):
        first_uses.setdefault(name.id, name)
    assigned = {name.id for name in names if isinstance(name.ctx, ast.Store)}
    return [name for name in first_uses.values() if name.id in assigned and isinstance(name.ctx, ast.Load)]


def follow_for(machine: Machine, node: ast.For | ast.AsyncFor) -> None:
    def follow_round(item: Value) -> bool:
        machine.assign(node.target, item)
        return _follow_round(machine, node.body)

    iterable = machine.evaluate(node.iter)
    items = elements(iterable)
    if items.loose:
        _forget_counters(machine, node)
    for item in items:
        if isinstance(iterable, ColumnNames):  # A frame has columns, so no run skips this loop.
            follow_round(item)
        elif items.loose:
            _follow_any_rounds(machine, node, partial(follow_round, item))
        elif not follow_round(item):
            return  # After a break, the else is skipped.
    machine.execute(node.orelse)


def follow_while(machine: Machine, node: ast.While) -> None:
    # "while True" waits on something outside, so following it round by round would show nothing more.
    if not isinstance(node.test, ast.Constant) and _follow_known_rounds(machine, node):
        return
    _forget_counters(machine, node)
    follow_round = partial(_follow_round, machine, node.body)
    if not truth(machine.evaluate(node.test)):
        _follow_any_rounds(machine, node, follow_round)
        return
    carries_state = _carries_state(machine, node)
    if follow_round() and carries_state:
        machine.maybe(follow_round)


def _follow_known_rounds(machine: Machine, loop: ast.While) -> bool:
    """Follow a loop for as long as its test is known and calls nothing outside. Return whether it has ended."""
    for _ in range(_MAX_ROUNDS):
        calls_before = machine.fallible_calls
        goes_on = truth(machine.evaluate(loop.test))
        if goes_on is None or machine.fallible_calls != calls_before:
            return False
        if not goes_on or not _follow_round(machine, loop.body):
            return True
    return False
