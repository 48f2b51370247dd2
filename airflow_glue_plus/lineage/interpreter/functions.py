"""The script's own functions and classes.

A function's body is followed anew at each call, with that call's arguments. So with ``def load(table): return
spark.table(f"raw.{table}")``, the calls ``load("a")`` and ``load("b")`` give two inputs. A function that nothing calls
is never looked at.
"""

from __future__ import annotations

import ast

from airflow_glue_plus.lineage.io.unknown_code import is_unknown_code, report_unknown_code
from airflow_glue_plus.lineage.machine import MISSING, ActiveCall, Jump, Machine
from airflow_glue_plus.lineage.values.choices import choose
from airflow_glue_plus.lineage.values.kinds import (
    Alternative,
    Bound,
    Builtin,
    Class,
    Function,
    Instance,
    Unknown,
    Value,
    VariableScope,
)
from airflow_glue_plus.lineage.values.operations import is_open
from airflow_glue_plus.lineage.values.unknowns import reason_of, unknown_from

MAX_CALL_DEPTH = 40
MAX_RECURSION = 16
#: A function that descends into these walks a schema, as Studio's null-field helper does, and hides no dataset.
_SCHEMA_PARTS = frozenset({"dataType", "elementType"})


def make_function(machine: Machine, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> Function:
    """Return the value of a ``def`` or ``lambda``. As in Python, the defaults are evaluated here."""
    signature = node.args
    defaults = {}
    for parameter, default in zip(signature.kwonlyargs, signature.kw_defaults, strict=True):
        if default:
            defaults[parameter.arg] = machine.evaluate(default)
    positional = signature.posonlyargs + signature.args
    for parameter, default in zip(reversed(positional), reversed(signature.defaults), strict=False):
        defaults[parameter.arg] = machine.evaluate(default)
    return Function(node, machine.scope, defaults)


def call_function(machine: Machine, function: Function, args: list[Value], kwargs: dict[str, Value]) -> Value:
    """Follow a function's body, and return the choice of what it may return."""
    if _is_too_deep(machine, function):
        walks_schema = any(isinstance(arg, Unknown) and _SCHEMA_PARTS.intersection(arg.path) for arg in args)
        if not walks_schema:
            machine.findings.warn("Calls recurse or nest too deeply here, so the deeper ones were not followed.")
        return unknown_from(Unknown("a call that was cut short"), *args, *kwargs.values())

    parameters = _bind_parameters(function, args, kwargs)
    scope = VariableScope(parameters, function.scope, function.scope.module, function=function)
    line_of_call = machine.findings.line
    machine.calls.append(ActiveCall(function.node, machine.depth))
    try:
        with machine.inside(scope):
            if isinstance(function.node, ast.Lambda):
                result = machine.evaluate(function.node.body)
            else:
                machine.execute(function.node.body)
                result = None
            scope.returns.append(Alternative(machine.guard, result))
    except Jump as jump:
        if jump.ends_run and not scope.returns:  # If an earlier branch returned, the caller goes on with that.
            raise
    finally:
        machine.findings.line = line_of_call
        machine.calls.pop()

    if scope.yields is None:
        return choose(scope.returns)
    if function.kind == "contextmanager" and scope.yields:
        return scope.yields[0]
    return scope.yields


def _is_too_deep(machine: Machine, function: Function) -> bool:
    depths = [call.depth for call in machine.calls if call.node is function.node]
    # Recursion that known values end is followed to its end. Under an undecided test, twice shows all it can do.
    recursed_in_branch = len(set(depths)) > 1
    return len(machine.calls) >= MAX_CALL_DEPTH or len(depths) >= MAX_RECURSION or recursed_in_branch


def _bind_parameters(function: Function, args: list[Value], kwargs: dict[str, Value]) -> dict[str, Value]:
    """Return the value of each parameter. One that the call doesn't give is unknown, and no error."""
    signature = function.node.args
    positional = [parameter.arg for parameter in signature.posonlyargs + signature.args]
    names = positional + [parameter.arg for parameter in signature.kwonlyargs]
    missing = Unknown(reason_of(*kwargs) or "an argument that is passed at run time")
    # After f(**unknown), any parameter may have been given, so no default is certain.
    defaults = {} if is_open(kwargs) else function.defaults
    values = {name: kwargs.get(name, defaults.get(name, missing)) for name in names}
    values |= zip(positional, args, strict=False)
    if signature.vararg:
        values[signature.vararg.arg] = tuple(args[len(positional) :])
    if signature.kwarg:
        values[signature.kwarg.arg] = {name: value for name, value in kwargs.items() if name not in names}
    return values


def instantiate(machine: Machine, cls: Class, args: list[Value], kwargs: dict[str, Value]) -> Instance:
    """Return a new object. A class without ``__init__`` is taken for a dataclass or named tuple."""
    for ancestor in cls.ancestry():
        for base in ancestor.bases:
            if is_unknown_code(machine, base):  # It may have methods of its own, and call those of the script.
                report_unknown_code(machine, ".".join(base.path))
    instance = Instance({}, cls)
    initializer = _class_attribute(machine, instance, cls, "__init__")
    if initializer is not MISSING:
        machine.call(initializer, args, kwargs)
        return instance
    fields = dict.fromkeys(name for ancestor in reversed(cls.ancestry()) for name in ancestor.fields)
    instance.names |= zip(fields, args, strict=False)
    instance.names |= kwargs
    post_init = _class_attribute(machine, instance, cls, "__post_init__")
    if post_init is not MISSING:
        machine.call(post_init)
    return instance


def object_attribute(machine: Machine, receiver: Instance | Class, name: str) -> Value:
    """Return an attribute of an object or class."""
    if isinstance(receiver, Instance) and name in receiver.names:
        return receiver.names[name]
    cls = receiver.of if isinstance(receiver, Instance) else receiver
    if cls:
        found = _class_attribute(machine, receiver, cls, name)
        if found is not MISSING:
            return found
    if name == "__enter__":
        return Builtin.returning(receiver)
    return Unknown("an attribute that is set at run time", (name,))


def _class_attribute(machine: Machine, receiver: Instance | Class, cls: Class, name: str) -> Value:
    """Return what the class or an ancestor has under a name, as the receiver sees it, or ``MISSING``."""
    holders = [ancestor for ancestor in cls.ancestry() if name in ancestor.names]
    if not holders:
        return MISSING
    value = holders[0].names[name]
    if not isinstance(value, Function) or value.kind == "staticmethod":
        return value
    if value.kind == "classmethod":
        return Bound(value, [cls])
    if isinstance(receiver, Class):
        return value
    if value.kind == "property":
        return machine.call(value, [receiver])
    return Bound(value, [receiver])


def call_super(machine: Machine, *_: Value) -> Value:
    """Return what ``super()`` gives: an object with the inherited methods, bound to the current method's receiver."""
    function = machine.scope.function
    receiver = next(iter(machine.scope.names.values()), None)  # The first parameter, whatever its name.
    if not (function and function.owner and isinstance(receiver, Instance | Class)):
        return Unknown()
    inherited = {}
    for ancestor in reversed(function.owner.ancestry()[1:]):
        for name, value in ancestor.names.items():
            inherited[name] = Bound(value, [receiver]) if isinstance(value, Function) else value
    return Instance(inherited)
