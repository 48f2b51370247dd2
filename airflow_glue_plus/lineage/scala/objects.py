"""The script's own methods, classes, traits and objects.

An instance has one dict of members for all the classes that it inherits from. So in
``trait Load { def table: String; def run() = spark.table(table) }``, ``run`` finds the ``table`` of whichever class
extends the trait.
"""

from __future__ import annotations

import ast
from collections import Counter
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from airflow_glue_plus.lineage.interpreter.arguments import sys_argv
from airflow_glue_plus.lineage.interpreter.functions import make_function
from airflow_glue_plus.lineage.io.unknown_code import is_unknown_code, report_unknown_code
from airflow_glue_plus.lineage.machine import MISSING, Jump, Machine
from airflow_glue_plus.lineage.scala.names import find, implicit_arguments
from airflow_glue_plus.lineage.scala.rewriting.nodes import MethodDefinition, Template
from airflow_glue_plus.lineage.scala.values import (
    CommandLine,
    Deferred,
    Overload,
    ScalaClass,
    ScalaInstance,
    ScalaMethod,
    force,
    has_type,
)
from airflow_glue_plus.lineage.values.holes import DATA
from airflow_glue_plus.lineage.values.kinds import Builtin, Instance, Items, Unknown, Value, VariableScope, words
from airflow_glue_plus.lineage.values.unknowns import leaves, unknown_from

# What scopes hold beside variables, each before a name.
_CLASS = "<class> "
_OBJECT = "<object> "
_EXTENSION = "<extension> "
_CLASS_WITH_METHOD = "<class with method> "
#: Library types that call no method of what extends them.
_MARKERS = words("App Serializable Product AnyVal AnyRef Enumeration")
_MAX_CLASSES = 50

Arguments = tuple[list[Value], dict[str, Value]]


class _Layer(NamedTuple):
    """One class of an instance, with the scope that holds the arguments of its constructor."""

    cls: ScalaClass
    parameters: VariableScope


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


def define_methods(machine: Machine, definitions: list[MethodDefinition]) -> None:
    by_name: dict[str, list[Overload]] = {}
    for function, implicits in definitions:
        by_name.setdefault(function.name, []).append(Overload(make_function(machine, function), implicits))
    for name, overloads in by_name.items():
        inherited = machine.scope.names.get(name)
        if isinstance(inherited, ScalaMethod):  # Those with more or fewer parameters are not overridden.
            counts = {len(_parameter_types(overload)) for overload in overloads}
            overloads += [other for other in inherited.overloads if len(_parameter_types(other)) not in counts]
        machine.store(machine.scope.names, name, ScalaMethod(overloads))


def _parameter_types(overload: Overload) -> list[str]:
    annotations = [parameter.annotation for parameter in overload.function.node.args.args]
    return [str(annotation.value) for annotation in annotations if isinstance(annotation, ast.Constant)]


def fitting_overloads(method: ScalaMethod, args: list[Value], kwargs: dict[str, Value]) -> list[Overload]:
    """Return the overloads that may take these arguments. One that needs no default goes before those that do."""
    count = len(args) + len(kwargs)
    fitting = []
    for overload in method.overloads:
        types = _parameter_types(overload)
        signature = overload.function.node.args
        takes_as_many = count >= len(types) - len(signature.defaults) and (count <= len(types) or signature.vararg)
        if takes_as_many and False not in map(has_type, args, types):
            fitting.append(overload)
    return [overload for overload in fitting if len(_parameter_types(overload)) == count] or fitting


def call_method(machine: Machine, method: ScalaMethod, args: list[Value], kwargs: dict[str, Value]) -> Value:
    """Follow the overload that takes these arguments. If the types don't tell which, all are followed."""

    def follow(overload: Overload) -> Value:
        function = overload.function
        if overload.implicits:
            scope = VariableScope(implicit_arguments(machine, overload.implicits), function.scope)
            function = replace(function, scope=scope)
        return machine.call(function, args, kwargs)

    overloads = fitting_overloads(method, args, kwargs) or method.overloads
    if len(overloads) == 1:
        return follow(overloads[0])
    machine.findings.warn("It is not known which of several methods of one name is called, so all were followed.")
    return machine.fork(*(partial(follow, overload) for overload in overloads))


def define_template(machine: Machine, template: Template) -> None:
    """Give the current scope a class or an object. If it has both under one name, the name means the object."""
    names = machine.scope.names
    cls = ScalaClass(template, machine.scope)
    if template.kind == "object":
        machine.store(names, _OBJECT + template.name, cls)
        machine.store(names, template.name, Deferred(partial(_the_object, machine, cls, {})))
        return
    machine.store(names, _CLASS + template.name, cls)
    if _OBJECT + template.name not in names:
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
            return companion.scope.names.get(_CLASS + companion.template.name)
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
    for cls, parameters in layers:
        instance.names |= {name: value for name, value in parameters.names.items() if counts[name] == 1}
        parameters.names |= {"this": instance, "super": ScalaInstance(dict(instance.names), classes=[cls])}
        scopes.append(VariableScope(instance.names, parameters))
        with machine.inside(scopes[-1]):
            machine.execute(cls.template.definitions)
    line = machine.findings.line
    for layer, scope in zip(layers, scopes, strict=True):
        with machine.inside(scope):
            machine.execute(layer.cls.template.body)
    machine.findings.line = line


def _add_layers(
    machine: Machine, instance: ScalaInstance, cls: ScalaClass, arguments: Arguments, layers: list[_Layer]
) -> dict[str, Value]:
    """Add the layers of a class's parents and then its own. Return the arguments of its constructor by name."""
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
    layers.append(_Layer(cls, scope))
    return fields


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
        instance.names["args"] = _command_line(machine)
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
                args = [argument] * len(_parameter_types(overload))
                machine.maybe(partial(call_method, machine, ScalaMethod([overload]), args, {}))
    finally:
        instance.has_outside_parent = True


def _command_line(machine: Machine) -> Value:
    argv = sys_argv(machine)
    return CommandLine(argv[1:]) if isinstance(argv, list) else argv


def run_main(machine: Machine) -> None:
    """Run the object that the job's ``--class`` names, or else each one that can be a program."""
    objects = [cls for name, cls in machine.scope.names.items() if name.startswith(_OBJECT)]
    programs = [cls for cls in objects if _may_be_program(machine, cls, set())]
    wanted = (machine.arguments or {}).get("class", "").rpartition(".")[2]
    if wanted:
        programs = [cls for cls in objects if cls.template.name == wanted]
    has_definitions = any(name.startswith((_OBJECT, _CLASS)) for name in machine.scope.names)
    machine.findings.line = 0
    if not programs and wanted:
        machine.findings.warn("The job's --class is not an object of the script, so its code is not at hand.")
    elif not programs and has_definitions and not machine.findings.uses.count:  # A notebook's code needs no main.
        machine.findings.warn("The script has no object with a main method, so nothing in it was followed.")
    for cls in programs:
        uses_before = machine.findings.uses.count
        try:
            _run_program(machine, cls)
        except Jump as jump:
            if jump.kind == "raise" or machine.findings.uses.count == uses_before:
                machine.findings.warn("With these arguments the program stops early, so the rest was not followed.")


def _may_be_program(machine: Machine, cls: ScalaClass, seen: set[ScalaClass]) -> bool:
    """Tell whether an object has a ``main``, or may inherit one."""
    if "main" in cls.template.method_names:
        return True
    seen.add(cls)
    for parent in cls.template.parents:
        named = machine.evaluate(parent.name)
        if parent_class := class_named_by(named):
            if parent_class not in seen and _may_be_program(machine, parent_class, seen):
                return True
        elif is_unknown_code(machine, named) or (isinstance(named, Unknown) and named.name == "App"):
            return True
    return False


def _run_program(machine: Machine, cls: ScalaClass) -> None:
    for program in leaves([force(machine, machine.scope.names[cls.template.name])]):
        if isinstance(program, Instance) and "main" in program.names:
            machine.call(program.names["main"], [_command_line(machine)])
        elif isinstance(program, ScalaInstance):
            follow_callbacks_of(machine, program, Unknown())
