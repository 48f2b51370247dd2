"""Follows Scala's blocks, pattern matches and loops.

``env match { case "prod" => "sales"; case other => s"sales_$other" }`` gives one name if ``env`` is known. If it is
not, each case that may match is a branch.
"""

from __future__ import annotations

import ast
from collections.abc import Sequence
from functools import partial

from airflow_glue_plus.lineage.interpreter.expressions import branch
from airflow_glue_plus.lineage.machine import Machine
from airflow_glue_plus.lineage.scala.library.loops import forget_carried_variables
from airflow_glue_plus.lineage.scala.library.operators import equals
from airflow_glue_plus.lineage.scala.objects import class_named_by
from airflow_glue_plus.lineage.scala.values import Option, ScalaInstance, each_way, has_type
from airflow_glue_plus.lineage.values.choices import any_of
from airflow_glue_plus.lineage.values.kinds import Choice, Items, Unknown, Value, VariableScope, is_loose, words
from airflow_glue_plus.lineage.values.operations import subscript, truth
from airflow_glue_plus.lineage.values.unknowns import unknown_from

#: Rounds of a ``while`` loop that are followed one by one.
_MAX_ROUNDS = 400
_SEQUENCES = words("Seq List Array Vector")
#: Whether a pattern matches. None if only a run knows.
Answer = bool | None


def _inner_scope(machine: Machine) -> VariableScope:
    """Return a scope for a block's own names. A ``return`` in it is still that of the method around it."""
    return VariableScope({}, machine.scope, returns=machine.scope.returns)


def follow_block(machine: Machine, body: ast.expr) -> Value:
    with machine.inside(_inner_scope(machine)):
        return machine.evaluate(body)


def follow_while(machine: Machine, test: ast.expr, body: ast.expr) -> None:
    """Follow a loop round by round while its test is known. After that, one round stands for all the rest."""
    # "while (true)" waits on something outside, so following it round by round would show nothing more.
    for _ in range(0 if isinstance(test, ast.Constant) else _MAX_ROUNDS):
        goes_on = truth(machine.evaluate(test))
        if goes_on is False:
            return
        if goes_on is None:
            break
        machine.evaluate(body)
    forget_carried_variables(machine, body, machine.scope)
    machine.maybe(lambda: machine.evaluate(body))


def follow_match(machine: Machine, cases: list[ast.match_case], *subjects: Value) -> Value:
    """Return the value of the case that matches, or None if none does. Several subjects are matched as a tuple."""
    subject = subjects[0] if len(subjects) == 1 else subjects
    return each_way(machine, partial(_follow_cases, machine, cases), subject)


def _follow_cases(machine: Machine, cases: list[ast.match_case], subject: Value) -> Value:
    for position, case in enumerate(cases):
        scope = _inner_scope(machine)
        with machine.inside(scope):
            answer = bind(machine, case.pattern, subject)
            test = machine.evaluate(case.guard) if case.guard and answer is not False else True
        if answer is False or truth(test) is False:
            continue
        follow_later_cases = partial(_follow_cases, machine, cases[position + 1 :], subject)
        return branch(
            machine, test if answer else Unknown(), partial(_follow_case, machine, case, scope), follow_later_cases
        )
    return None


def _follow_case(machine: Machine, case: ast.match_case, scope: VariableScope) -> Value:
    [body] = case.body
    with machine.inside(scope):
        return machine.evaluate(body.value) if isinstance(body, ast.Expr) else None


def bind(machine: Machine, pattern: ast.pattern, value: Value) -> Answer:
    """Give the current scope a pattern's variables, and return whether the pattern matches the value."""
    if isinstance(pattern, ast.MatchAs | ast.MatchStar):
        if pattern.name:
            machine.store(machine.scope.names, pattern.name, value)
        inner = pattern.pattern if isinstance(pattern, ast.MatchAs) else None
        return bind(machine, inner, value) if inner else True
    if isinstance(value, Choice):
        return truth(each_way(machine, lambda chosen: _as_value(bind(machine, pattern, chosen)), value))
    if isinstance(pattern, ast.MatchValue):
        return truth(machine.map_choices(equals, value, machine.evaluate(pattern.value)))
    if isinstance(pattern, ast.MatchOr):
        answers = [bind(machine, alternative, value) for alternative in pattern.patterns]
        if True in answers:
            return True
        return None if None in answers else False
    if isinstance(pattern, ast.MatchSequence):
        return _bind_items(machine, pattern.patterns, value, is_sure=True)
    if isinstance(pattern, ast.MatchClass):
        return _bind_extracted(machine, machine.evaluate(pattern.cls), pattern.patterns, value)
    return None


def _as_value(answer: Answer) -> Value:
    return Unknown() if answer is None else answer


def _bind_all(machine: Machine, patterns: Sequence[ast.pattern], values: Sequence[Value], answer: Answer) -> Answer:
    """Match each pattern to its value. ``answer`` is whether the pattern around them matches."""
    answers = [answer, *(bind(machine, *pair) for pair in zip(patterns, values, strict=False))]
    if False in answers:
        return False
    return None if None in answers else True


def _bind_items(machine: Machine, patterns: list[ast.pattern], value: Value, is_sure: bool = False) -> Answer:
    """Match a tuple or a sequence. ``is_sure`` says that an unknown value is taken to have that many items."""
    has_rest = bool(patterns) and isinstance(patterns[-1], ast.MatchStar)
    count = len(patterns) - has_rest
    if not isinstance(value, list | tuple) or is_loose(value):
        items = [
            subscript(value, position) if isinstance(value, list) else _part_of(value) for position in range(count)
        ]
        return _bind_all(machine, patterns, [*items, _part_of(value)], is_sure or None)
    if len(value) < count or (len(value) > count and not has_rest):
        return False
    return _bind_all(machine, patterns, [*value[:count], Items(value[count:])], True)


def _part_of(value: Value) -> Value:
    return value if isinstance(value, Unknown) else unknown_from(value)


def _bind_extracted(machine: Machine, extractor: Value, patterns: list[ast.pattern], value: Value) -> Answer:
    """Match ``Some(x)``, ``Target(db, _)`` and their like, or with a type's name as the extractor, ``x: String``."""
    if isinstance(extractor, str):
        return _bind_all(machine, patterns, [value], has_type(value, extractor))
    name = extractor.name if isinstance(extractor, Unknown) and not extractor.reason else ""
    cls = class_named_by(extractor)
    if cls and isinstance(value, ScalaInstance):
        return _bind_all(machine, patterns, list(value.fields.values()), cls in value.classes)
    if name in _SEQUENCES:
        return _bind_items(machine, patterns, value)
    if name == "::" and isinstance(value, list | tuple) and not is_loose(value):
        return bool(value) and _bind_all(machine, patterns, [value[0], Items(value[1:])], True)
    if name in ("Some", "Success", "Right") and isinstance(value, Option):
        return bool(value) and _bind_all(machine, patterns, [any_of(value)], truth(value))
    if name in ("Failure", "Left") and isinstance(value, Option):
        return _bind_all(machine, patterns, [Unknown("an error")], None if value.loose else not value)
    return _bind_all(machine, patterns, [_part_of(value)] * len(patterns), None)
