"""The script's own classes, traits and objects.

An instance has one dict of members for all the classes that it inherits from. So in
``trait Load { def table: String; def run() = spark.table(table) }``, ``run`` finds the ``table`` of whichever class
extends the trait.
"""

from __future__ import annotations

import ast
from collections import Counter
from functools import partial
from typing import NamedTuple

from airflow_glue_plus.lineage.interpreter.arguments import sys_argv
from airflow_glue_plus.lineage.interpreter.functions import make_function
from airflow_glue_plus.lineage.io.unknown_code import is_unknown_code, report_unknown_code
from airflow_glue_plus.lineage.machine import MISSING, Machine
from airflow_glue_plus.lineage.scala.names import find, implicit_arguments
from airflow_glue_plus.lineage.scala.overloads import call_method, fitting_overloads, parameter_types
from airflow_glue_plus.lineage.scala.rewriting.nodes import Template
from airflow_glue_plus.lineage.scala.values import (
    CommandLine,
    Deferred,
    Overload,
    ScalaClass,
    ScalaInstance,
    ScalaMethod,
    force,
)
from airflow_glue_plus.lineage.values.holes import DATA
from airflow_glue_plus.lineage.values.kinds import Builtin, Items, Unknown, Value, VariableScope, words
from airflow_glue_plus.lineage.values.unknowns import leaves, unknown_from

# What scopes hold beside variables, each before a name.
CLASS = "<class> "
OBJECT = "<object> "
_EXTENSION = "<extension> "
_CLASS_WITH_METHOD = "<class with method> "
#: Library types that call no method of what extends them.
_MARKERS = words("App Serializable Product AnyVal AnyRef Enumeration")
_MAX_CLASSES = 50

Arguments = tuple[list[Value], dict[str, Value]]


class _Rest(NamedTuple):
    body: list[ast.stmt]
    variables: dict[str, Value]


class _Layer(NamedTuple):
    """One class of an instance, with the scope that holds the arguments of its constructor."""

    cls: ScalaClass
    parameters: VariableScope
    #: The rest of each ``def this`` that led to its constructor, with that one's arguments, in the order of running.
    afterwards: list[_Rest]


def defer(machine: Machine, node: ast.expr, once: bool = False) -> Deferred:
    """Return an expression of the current scope, to be followed at each use, or only at the first."""
    scope = machine.scope
    cell: dict[str, Value] = {}

    def compute() -> Value:
        if "value" in cell:
            return cell["value"]
        with machine.inside(scope):
            value = machine.evaluate(node)
        if once:
            machine.store(cell, "value", value)
        return value

    return Deferred(compute)


def define_template(machine: Machine, template: Template) -> None:
    """Give the current scope a class or an object. If it has both under one name, the name means the object."""
    names = machine.scope.names
    cls = ScalaClass(template, machine.scope)
    if template.kind == "object":
        machine.store(names, OBJECT + template.name, cls)
        machine.store(names, template.name, Deferred(partial(_the_object, machine, cls, {})))
        return
    machine.store(names, CLASS + template.name, cls)
    if OBJECT + template.name not in names:
        machine.store(names, template.name, cls)
    for name in template.method_names:
        if template.kind == "implicit class":
            machine.store(names, _EXTENSION + name, cls)
        elif template.kind == "case class":
            machine.store(names, _CLASS_WITH_METHOD + name, cls)


def _the_object(machine: Machine, cls: ScalaClass, cell: dict[str, Value]) -> Value:
    """Return an object's one instance, whose body runs at the first use."""
    if "instance" not in cell:
        instance = ScalaInstance({}, classes=[cls])
        machine.store(cell, "instance", instance)  # First, as the body may lead back to its own object.
        _initialize(machine, instance, ([], {}))
    return cell["instance"]


def class_named_by(value: Value) -> ScalaClass | None:
    """Return the script's class that a name after ``new`` or ``extends`` means. The name may be its companion's too."""
    for chosen in leaves([value]):
        if isinstance(chosen, ScalaClass):
            return chosen
        if isinstance(chosen, ScalaInstance):
            companion = chosen.classes[0]
            return companion.scope.names.get(CLASS + companion.template.name)
    return None


def new(machine: Machine, named: Value, arguments: Arguments) -> Value:
    """Follow ``new``, for one of the script's classes, a class without a name, or a library's."""
    cls = ScalaClass(named, machine.scope) if isinstance(named, Template) else class_named_by(named)
    if cls is None:
        return machine.call(named, *arguments)
    instance = ScalaInstance({}, classes=[cls])
    _initialize(machine, instance, arguments)
    return instance


def _initialize(machine: Machine, instance: ScalaInstance, arguments: Arguments) -> None:
    """Define the methods of all classes, the inherited ones first, and then run the bodies in the same order."""
    layers: list[_Layer] = []
    instance.fields = _add_layers(machine, instance, instance.classes[0], arguments, layers)
    # Each class keeps to itself a parameter whose name another has too.
    counts = Counter(name for layer in layers for name in layer.parameters.names)
    scopes = []
    for cls, parameters, _ in layers:
        instance.names |= {name: value for name, value in parameters.names.items() if counts[name] == 1}
        parameters.names |= {"this": instance, "super": ScalaInstance(dict(instance.names), classes=[cls])}
        scopes.append(VariableScope(instance.names, parameters))
        with machine.inside(scopes[-1]):
            machine.execute(cls.template.definitions)
    line = machine.findings.line
    for layer, scope in zip(layers, scopes, strict=True):
        with machine.inside(scope):
            machine.execute(layer.cls.template.body)
        for body, variables in layer.afterwards:
            with machine.inside(VariableScope(variables, scope)):
                machine.execute(body)
    machine.findings.line = line


def _add_layers(
    machine: Machine, instance: ScalaInstance, cls: ScalaClass, arguments: Arguments, layers: list[_Layer]
) -> dict[str, Value]:
    """Add the layers of a class's parents and then its own. Return the arguments of its constructor by name."""
    arguments, afterwards = _follow_further_constructors(machine, cls, arguments)
    constructor, implicits = cls.template.constructor
    scope = VariableScope(implicit_arguments(machine, implicits), cls.scope)
    with machine.inside(scope):
        fields = _constructor_arguments(machine, constructor, arguments)
        scope.names |= fields
        for parent in cls.template.parents:
            named = machine.evaluate(parent.name)
            parent_class = class_named_by(named)
            if parent_class is None:
                _inherit_from_library(machine, instance, named)
                machine.evaluate(parent.arguments)
            elif parent_class not in instance.classes and len(instance.classes) < _MAX_CLASSES:
                instance.classes.append(parent_class)
                _add_layers(machine, instance, parent_class, machine.evaluate(parent.arguments), layers)
    layers.append(_Layer(cls, scope, afterwards))
    return fields


def _follow_further_constructors(
    machine: Machine, cls: ScalaClass, arguments: Arguments
) -> tuple[Arguments, list[_Rest]]:
    """Return the arguments that reach the class's own constructor through any ``def this``, and what runs after it."""
    afterwards: list[_Rest] = []
    further = cls.template.further_constructors
    with machine.inside(cls.scope):
        while further:
            definitions = [cls.template.constructor, *(constructor.delegation for constructor in further)]
            overloads = [Overload(make_function(machine, node), implicits) for node, implicits in definitions]
            fitting = fitting_overloads(ScalaMethod(overloads), *arguments)
            if len(fitting) != 1:
                machine.findings.warn("It is not known which constructor is called, so only one was followed.")
            if not fitting or fitting[0] is overloads[0]:
                break
            position = overloads.index(fitting[0]) - 1
            delegation, body = further[position]
            variables = implicit_arguments(machine, delegation.implicits)
            variables |= _constructor_arguments(machine, delegation.function, arguments)
            afterwards.insert(0, _Rest(body, variables))
            arguments = call_method(machine, ScalaMethod(fitting[:1]), *arguments)
            further = further[:position]  # It may call only those before it.
    return arguments, afterwards


def _constructor_arguments(machine: Machine, constructor: ast.FunctionDef, arguments: Arguments) -> dict[str, Value]:
    args, kwargs = arguments
    given = make_function(machine, constructor).defaults | kwargs
    names = [parameter.arg for parameter in constructor.args.args]
    given |= zip(names, args, strict=False)
    fields = {name: force(machine, given.get(name, Unknown())) for name in names}
    if constructor.args.vararg:
        fields[constructor.args.vararg.arg] = Items(args[len(names) :])
    return fields


def _inherit_from_library(machine: Machine, instance: ScalaInstance, parent: Value) -> None:
    name = parent.name if isinstance(parent, Unknown) else ""
    if name == "App":
        instance.names["args"] = command_line(machine)
    if name not in _MARKERS:
        instance.has_outside_parent = True
    if is_unknown_code(machine, parent):
        report_unknown_code(machine, ".".join(parent.origin))


def member(machine: Machine, instance: ScalaInstance, name: str) -> Value:
    """Return an instance's member, or ``MISSING``."""
    if name in instance.names:
        return force(machine, instance.names[name])
    if name == "copy":
        return Builtin(partial(_copy, machine, instance))
    if name == "apply" and class_named_by(instance):  # A case class's companion.
        return class_named_by(instance)
    return instance.fields.get(name, MISSING)


def _copy(machine: Machine, instance: ScalaInstance, args: list[Value], kwargs: dict[str, Value]) -> Value:
    return new(machine, instance.classes[0], (args, instance.fields | kwargs))


def extension(machine: Machine, value: Value, name: str) -> Value:
    """Return the value wrapped in an implicit class that has a method of this name, or ``MISSING``."""
    cls = find(machine, _EXTENSION + name)
    return MISSING if cls is MISSING else new(machine, cls, ([value], {}))


def row_with_method(machine: Machine, name: str) -> Value:
    """Return a Dataset's row as an instance of the case class that has a method of this name, or ``MISSING``."""
    cls = find(machine, _CLASS_WITH_METHOD + name)
    if not isinstance(cls, ScalaClass):
        return MISSING
    return new(machine, cls, ([Unknown(DATA)] * len(cls.template.constructor.function.args.args), {}))


def apply(machine: Machine, instance: ScalaInstance, args: list[Value], kwargs: dict[str, Value]) -> Value:
    """Follow ``Job(x)``, which is ``Job.apply(x)`` or makes an instance of the case class ``Job``."""
    method = instance.names.get("apply")
    cls = class_named_by(instance) if instance.classes[0].template.kind == "object" else None
    if cls and not (isinstance(method, ScalaMethod) and fitting_overloads(method, args, kwargs)):
        return new(machine, cls, (args, kwargs))
    return machine.call(method, args, kwargs) if method else unknown_from(*args)


def follow_callbacks_of(machine: Machine, instance: ScalaInstance, argument: Value) -> None:
    """Follow each method that a library may call, as a thread calls ``run``, with this for each argument."""
    if not instance.has_outside_parent:
        return
    instance.has_outside_parent = False  # Its methods may hand it on in their turn.
    try:
        for method in list(instance.names.values()):
            for overload in method.overloads if isinstance(method, ScalaMethod) else ():
                args = [argument] * len(parameter_types(overload))
                machine.maybe(partial(call_method, machine, ScalaMethod([overload]), args, {}))
    finally:
        instance.has_outside_parent = True


def command_line(machine: Machine) -> Value:
    argv = sys_argv(machine)
    return CommandLine(argv[1:]) if isinstance(argv, list) else argv
