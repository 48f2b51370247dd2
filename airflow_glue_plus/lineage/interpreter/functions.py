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
_MAX_PARTS = 100
_CUT_SHORT = "Calls recurse or nest too deeply here, so the deeper ones were not followed."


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
    given = [*args, *kwargs.values()]
    earlier = [call for call in machine.calls if call.node is function.node]
    is_too_deep = len(machine.calls) >= MAX_CALL_DEPTH or len(earlier) >= MAX_RECURSION
    if is_too_deep or _repeats_itself(earlier, given):
        if is_too_deep:
            machine.findings.warn(_CUT_SHORT)
        else:
            earlier[0].was_cut_short = True
        return unknown_from(Unknown("a call that was cut short"), *given)

    parameters = _bind_parameters(function, args, kwargs)
    scope = VariableScope(parameters, function.scope, function.scope.module, function=function)
    line_of_call = machine.findings.line
    uses_before = machine.findings.uses.count
    active = ActiveCall(function.node, machine.depth, given)
    machine.calls.append(active)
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

    # A walk over a schema or a nested record hides no dataset in the levels that were left out.
    has_touched_data = machine.findings.uses.count != uses_before
    if active.was_cut_short and (has_touched_data or _has_unfollowed_call(machine, function.node)):
        machine.findings.warn(_CUT_SHORT)
    if scope.yields is None:
        return choose(scope.returns)
    if function.kind == "contextmanager" and scope.yields:
        return scope.yields[0]
    return scope.yields


def _repeats_itself(earlier: list[ActiveCall], given: list[Value]) -> bool:
    """Tell whether a recursion has no known end. Under an undecided test, following it twice shows all it can do."""
    if len({call.depth for call in earlier}) < 2:
        return False
    # A walk down a tree that is known ends with the tree, and each level may hold other names.
    return not any(_is_part_of(value, earlier[-1].args) for value in given)


def _is_part_of(value: Value, wholes: list[Value], depth: int = 3) -> bool:
    """Tell whether a list or dict lies inside one of these."""
    if not (depth and isinstance(value, dict | list)):
        return False
    for whole in wholes:
        if isinstance(whole, dict | list | tuple):
            parts = list(whole.values() if isinstance(whole, dict) else whole)[:_MAX_PARTS]
            if any(part is value for part in parts) or _is_part_of(value, parts, depth - 1):
                return True
    return False


def _has_unfollowed_call(machine: Machine, function: ast.AST) -> bool:
    """Tell whether a function has a statement with a call that was never reached, and so may be at a deeper level."""
    for statement in ast.walk(function):
        if not isinstance(statement, ast.stmt) or isinstance(statement, ast.Raise) or statement in machine.followed:
            continue
        if any(isinstance(node, ast.Call) for node in ast.walk(statement)):
            return True
    return False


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
    if name == "__exit__":
        return Builtin.returning(None)
    if name == "start" and cls and _is_thread(cls):
        return object_attribute(machine, receiver, "run")
    return Unknown("an attribute that is set at run time", (name,))


def _is_thread(cls: Class) -> bool:
    bases = [base for ancestor in cls.ancestry() for base in ancestor.bases]
    return any(isinstance(base, Unknown) and base.name in ("Thread", "Process") for base in bases)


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
