"""Follows ``try`` statements, whose handlers start from any point at which the body may have failed.

::

    exists = False
    try:
        glue.get_table(DatabaseName="marts", Name="days")
        exists = True
    except ClientError:
        pass

The body is followed to its end first. The handler then gets back ``exists = False``, which is what the variable held
at the only call that may fail. Afterwards it is a choice of both values.
"""

from __future__ import annotations

import ast
from functools import partial

from airflow_glue_plus.lineage.machine import Attempt, Jump, Machine
from airflow_glue_plus.lineage.values.choices import any_of
from airflow_glue_plus.lineage.values.kinds import Unknown


def follow_try(machine: Machine, node: ast.Try | ast.TryStar) -> None:
    """Follow a whole ``try`` statement."""
    # Not a "finally" of our own: once the budget or the stack is used up, nothing more is to be followed.
    try:
        _try_except_else(machine, node)
    except Jump:
        machine.execute(node.finalbody)
        raise
    machine.execute(node.finalbody)


def _try_except_else(machine: Machine, node: ast.Try | ast.TryStar) -> None:
    """Follow the whole body, and then each handler as a branch if anything in the body may have failed."""
    jump = None
    with machine.attempt() as attempt:
        try:
            machine.execute(node.body)
        except Jump as taken:
            jump = taken

    def succeed() -> None:
        if jump:
            raise jump
        machine.execute(node.orelse)

    has_raised = jump is not None and jump.kind == "raise"
    if has_raised:
        machine.fallible_calls += 1
    if not node.handlers or machine.fallible_calls == attempt.calls_at_start:
        succeed()
        return
    handlers = [partial(_except, machine, handler, attempt, machine.fallible_calls) for handler in node.handlers]
    if has_raised:
        machine.fork(*handlers)
    else:
        machine.fork(succeed, *handlers)


def _except(machine: Machine, handler: ast.ExceptHandler, attempt: Attempt, calls_at_end: int) -> None:
    machine.spend(len(attempt.entries))
    for entry in attempt.entries.values():
        if entry.at_failures and entry.key in entry.names:
            values = list(entry.at_failures)
            if entry.calls_at_write != calls_at_end:  # Something may have failed after its last change too.
                values.append(entry.names[entry.key])
            machine.store(entry.names, entry.key, any_of(values))
    if handler.name:
        machine.store(machine.scope.names, handler.name, Unknown("an exception"))
    if not isinstance(handler.body[-1], ast.Raise):
        for items in attempt.lists.values():  # The script goes on, perhaps without what the body added to them.
            items.loose = True
    machine.execute(handler.body)
