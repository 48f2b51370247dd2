"""Follows Python statements. An ``if`` or ``match`` that can't be decided is followed on all sides.

Loops are in ``loops``, and ``try`` is in ``failures``.
"""

from __future__ import annotations

import ast
from collections.abc import Callable
from functools import partial
from typing import Any

from airflow_glue_plus.lineage.interpreter.containers import call_list_method
from airflow_glue_plus.lineage.interpreter.expressions import branch
from airflow_glue_plus.lineage.interpreter.failures import follow_try
from airflow_glue_plus.lineage.interpreter.functions import make_function
from airflow_glue_plus.lineage.interpreter.loops import follow_for, follow_while
from airflow_glue_plus.lineage.io.unknown_code import (
    check_call,
    is_unknown_code,
    report_unknown_code,
    report_unknown_functions,
)
from airflow_glue_plus.lineage.machine import MISSING, Jump, JumpKind, Machine
from airflow_glue_plus.lineage.values.choices import any_of, without_none
from airflow_glue_plus.lineage.values.columns import assign_column, leaves_of_text
from airflow_glue_plus.lineage.values.frame import Frame
from airflow_glue_plus.lineage.values.kinds import (
    Alternative,
    Class,
    Function,
    Instance,
    Items,
    Unknown,
    Value,
    VariableScope,
)
from airflow_glue_plus.lineage.values.operations import binary, compare, dict_key, subscript, truth

#: The decorators that change how a function is called, with the ``Function.kind`` that each gives.
_KINDS_BY_DECORATOR = {
    "staticmethod": "staticmethod",
    "classmethod": "classmethod",
    "property": "property",
    "cached_property": "property",
    "contextmanager": "contextmanager",
}


def execute(machine: Machine, node: ast.stmt) -> None:
    """Follow one statement. Those without a handler, such as ``pass``, change nothing."""
    if handler := _HANDLERS.get(type(node)):
        handler(machine, node)


def assign(machine: Machine, target: ast.expr, value: Value) -> None:
    """Follow ``target = value``, or ``del target`` if the value is ``MISSING``."""
    if isinstance(target, ast.Name):
        scope = machine.scope.declared_outside.get(target.id, machine.scope)
        machine.store(scope.names, target.id, value)
    elif isinstance(target, ast.Tuple | ast.List):
        _unpack(machine, target.elts, value)
    elif isinstance(target, ast.Attribute | ast.Subscript):
        key = target.attr if isinstance(target, ast.Attribute) else machine.evaluate(target.slice)
        owner = without_none(machine.evaluate(target.value))
        machine.map_choices(partial(_assign_member, machine, target.value, value), owner, key)


def _assign_member(machine: Machine, owner_node: ast.expr, value: Value, owner: Value, key: Value) -> None:
    """Follow ``owner.key = value`` or ``owner[key] = value``."""
    if isinstance(owner, Instance | Class | VariableScope):
        machine.store(owner.names, dict_key(key), value)
    elif isinstance(owner, dict):
        machine.store(owner, dict_key(key), value)
    elif isinstance(owner, Frame):
        # Frames never change here, so a change in place gives the variable a new one.
        if isinstance(owner_node, ast.Attribute) and owner_node.attr in ("loc", "at"):
            owner_node = owner_node.value
        if value is MISSING:
            assign(machine, owner_node, owner.without(leaves_of_text(key)))
        else:
            assign(machine, owner_node, assign_column(owner, key, value))
    elif isinstance(owner, Items) and value is not MISSING:
        _assign_item(machine, owner, key, value)


def _assign_item(machine: Machine, items: Items, index: Value, value: Value) -> None:
    if not (isinstance(index, int) and -len(items) <= index < len(items)):
        items.append(value)
        items.loose = True
    elif machine.depth > items.depth:  # A run may skip this branch, and keep the old item.
        items[index] = any_of([items[index], value])
    else:
        items[index] = value


def _unpack(machine: Machine, targets: list[ast.expr], value: Value) -> None:
    """Follow ``a, *b, c = value``. The targets after a starred one are counted from the end."""
    if isinstance(value, Instance):  # A named tuple.
        value = tuple(value.names.values())
    value = without_none(value)
    is_after_star = False
    for position, target in enumerate(targets):
        from_end = position - len(targets)
        key: int | slice
        if isinstance(target, ast.Starred):
            key = slice(position, None) if from_end == -1 else slice(position, from_end + 1)
            target = target.value
            is_after_star = True
        elif is_after_star:
            key = from_end
        else:
            key = position
        assign(machine, target, machine.map_choices(subscript, value, key))


def _assignment(machine: Machine, node: ast.Assign) -> None:
    value = machine.evaluate(node.value)
    for target in node.targets:
        assign(machine, target, value)


def _annotated_assignment(machine: Machine, node: ast.AnnAssign) -> None:
    if node.value:
        assign(machine, node.target, machine.evaluate(node.value))


def _augmented_assignment(machine: Machine, node: ast.AugAssign) -> None:
    old = without_none(machine.evaluate(node.target))
    operand = without_none(machine.evaluate(node.value))
    if isinstance(old, Items) and isinstance(node.op, ast.Add):  # On a list, += works in place.
        call_list_method(machine, old, "extend", [operand])
    else:
        assign(machine, node.target, machine.map_choices(partial(binary, node.op), old, operand))


def _delete(machine: Machine, node: ast.Delete) -> None:
    for target in node.targets:
        if isinstance(target, ast.Subscript):
            assign(machine, target, MISSING)


def _if(machine: Machine, node: ast.If) -> None:
    test = machine.evaluate(node.test)
    # Each elif nests one level deeper, and unlike a lambda, a partial costs no stack.
    branch(machine, test, partial(machine.execute, node.body), partial(machine.execute, node.orelse))


def _with(machine: Machine, node: ast.With | ast.AsyncWith) -> None:
    body = node.body
    managers = []
    for item in node.items:
        value = machine.evaluate(item.context_expr)
        if isinstance(value, Unknown) and value.path == ("contextlib", "suppress"):
            ignore = ast.ExceptHandler(type=None, name=None, body=[ast.Pass(lineno=node.lineno)])
            body = [ast.Try(body, [ignore], [], [], lineno=node.lineno)]
        if not isinstance(item.context_expr, ast.Call):  # A call has been reported already.
            report_unknown_functions(machine, [value])
        if isinstance(value, Instance):
            managers.append(value)
            value = machine.call(machine.attribute(value, "__enter__"))
        if item.optional_vars:
            assign(machine, item.optional_vars, value)
    jump = None
    try:
        machine.execute(body)
    except Jump as taken:
        jump = taken
    for manager in reversed(managers):
        machine.call(machine.attribute(manager, "__exit__"), [Unknown("an exception")] * 3)
    if jump:
        raise jump


def _match(machine: Machine, node: ast.Match) -> None:
    _follow_cases(machine, machine.evaluate(node.subject), node.cases)


def _follow_cases(machine: Machine, subject: Value, cases: list[ast.match_case]) -> None:
    """Follow the cases as a chain of ``if`` and ``elif``."""
    if not cases:
        return
    case, *later_cases = cases
    test = _matches(machine, subject, case.pattern)
    if case.guard and truth(test) is not False:
        guard = machine.evaluate(case.guard)
        if not truth(guard):
            test = guard
    branch(machine, test, lambda: machine.execute(case.body), lambda: _follow_cases(machine, subject, later_cases))


def _matches(machine: Machine, subject: Value, pattern: ast.pattern) -> Value:
    """Return whether a pattern matches. That is unknown for all but constants, ``|`` and plain names."""
    if isinstance(pattern, ast.MatchValue):
        return machine.map_choices(partial(compare, ast.Eq()), subject, machine.evaluate(pattern.value))
    if isinstance(pattern, ast.MatchOr):
        answers = [truth(_matches(machine, subject, alternative)) for alternative in pattern.patterns]
        if True in answers:
            return True
        return Unknown() if None in answers else False
    if isinstance(pattern, ast.MatchAs) and not pattern.pattern:
        machine.store(machine.scope.names, pattern.name or "_", subject)
        return True
    return Unknown()


def _return(machine: Machine, node: ast.Return) -> None:
    value = machine.evaluate(node.value) if node.value else None
    machine.scope.returns.append(Alternative(machine.guard, value))
    raise Jump("return")


def _raise(machine: Machine, node: ast.Raise) -> None:
    if isinstance(node.exc, ast.Call):  # raise SystemExit(main()). Making the exception itself touches no dataset.
        for argument in node.exc.args:
            machine.evaluate(argument)
    raise Jump("raise")


def _assert(machine: Machine, node: ast.Assert) -> None:
    if truth(machine.evaluate(node.test)) is not True:
        machine.fallible_calls += 1


def _jump(kind: JumpKind, machine: Machine, node: ast.stmt) -> None:
    raise Jump(kind)


def _function_definition(machine: Machine, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
    value: Value = make_function(machine, node)
    for decorator_node in reversed(node.decorator_list):
        decorator = machine.evaluate(decorator_node)
        if not isinstance(decorator, Unknown) or "udf" in decorator.path or "pandas_udf" in decorator.path:
            value = machine.call(decorator, [value])
        elif decorator.name == "setter":
            return  # The name goes on meaning the property's getter.
        elif isinstance(value, Function):  # Other libraries' decorators are taken to keep what a function does.
            check_call(machine, decorator, [])
            value.kind = _KINDS_BY_DECORATOR.get(decorator.name, value.kind)
    machine.store(machine.scope.names, node.name, value)


def _class_definition(machine: Machine, node: ast.ClassDef) -> None:
    annotated = [statement.target for statement in node.body if isinstance(statement, ast.AnnAssign)]
    defined = Class(
        names={},
        bases=[machine.evaluate(base) for base in node.bases],
        fields=[target.id for target in annotated if isinstance(target, ast.Name)],
    )
    with machine.inside(VariableScope(defined.names, machine.scope, machine.scope.module)):
        machine.execute(node.body)

    is_enum = any(isinstance(base, Unknown) and base.name == "Enum" for base in defined.bases)
    for name, value in defined.names.items():
        if isinstance(value, Function):
            value.owner = defined
            if value.scope.names is defined.names:
                value.scope = machine.scope  # A method doesn't see the names of its class's body.
        elif is_enum:
            defined.names[name] = Instance({"name": name, "value": value}, defined)
    machine.store(machine.scope.names, node.name, defined)


def _import(machine: Machine, node: ast.Import) -> None:
    for alias in node.names:
        module = machine.module(alias.name)
        _note_import(machine, alias.name, module)
        if alias.asname:
            machine.store(machine.scope.names, alias.asname, module)
        else:
            top_package = alias.name.partition(".")[0]
            machine.store(machine.scope.names, top_package, machine.module(top_package))


def _note_import(machine: Machine, name: str, imported: Value) -> None:
    if is_unknown_code(machine, imported):
        machine.unknown_imports.setdefault(name, machine.findings.line)


def _import_from(machine: Machine, node: ast.ImportFrom) -> None:
    scope = machine.scope
    parts = scope.module.split(".")[: -node.level] if node.level else []
    if node.module:
        parts.append(node.module)
    module_name = ".".join(parts)
    module = machine.module(module_name)
    for alias in node.names:
        if alias.name != "*":
            # At the top level, "from . import a" names no module, and means "import a".
            value = machine.attribute(module, alias.name) if module_name else machine.module(alias.name)
            _note_import(machine, module_name or alias.name, value)
            machine.store(scope.names, alias.asname or alias.name, value)
        elif isinstance(module, VariableScope):
            scope.names |= {name: value for name, value in module.names.items() if not name.startswith("_")}
            scope.star_imports += module.star_imports
        else:
            scope.star_imports.append(module_name)
            if is_unknown_code(machine, module):  # Its names can't be told from those of another star import.
                report_unknown_code(machine, module_name)


def _global(machine: Machine, node: ast.Global) -> None:
    for name in node.names:
        machine.scope.declared_outside[name] = machine.scope.module_scope()


def _nonlocal(machine: Machine, node: ast.Nonlocal) -> None:
    for name in node.names:
        holders = [scope for scope in machine.scope.chain() if name in scope.names]
        machine.scope.declared_outside[name] = holders[0] if holders else machine.scope.module_scope()


#: Each handler takes the type of node that it is listed under.
_HANDLERS: dict[type[ast.AST], Callable[[Machine, Any], object]] = {
    ast.Expr: lambda machine, node: machine.evaluate(node.value),
    ast.Assign: _assignment,
    ast.AnnAssign: _annotated_assignment,
    ast.AugAssign: _augmented_assignment,
    ast.Delete: _delete,
    ast.If: _if,
    ast.For: follow_for,
    ast.AsyncFor: follow_for,
    ast.While: follow_while,
    ast.Try: follow_try,
    ast.TryStar: follow_try,
    ast.With: _with,
    ast.AsyncWith: _with,
    ast.Match: _match,
    ast.Return: _return,
    ast.Raise: _raise,
    ast.Assert: _assert,
    ast.Break: partial(_jump, "break"),
    ast.Continue: partial(_jump, "continue"),
    ast.FunctionDef: _function_definition,
    ast.AsyncFunctionDef: _function_definition,
    ast.ClassDef: _class_definition,
    ast.Import: _import,
    ast.ImportFrom: _import_from,
    ast.Global: _global,
    ast.Nonlocal: _nonlocal,
}
