"""The script's own methods, and which of several of one name a call means."""

from __future__ import annotations

import ast
from dataclasses import replace
from functools import partial

from airflow_glue_plus.lineage.interpreter.functions import make_function
from airflow_glue_plus.lineage.machine import Machine
from airflow_glue_plus.lineage.scala.names import implicit_arguments
from airflow_glue_plus.lineage.scala.rewriting.nodes import MethodDefinition
from airflow_glue_plus.lineage.scala.values import (
    Overload,
    ScalaMethod,
    has_type,
)
from airflow_glue_plus.lineage.values.kinds import Value, VariableScope


def define_methods(machine: Machine, definitions: list[MethodDefinition]) -> None:
    by_name: dict[str, list[Overload]] = {}
    for function, implicits in definitions:
        by_name.setdefault(function.name, []).append(Overload(make_function(machine, function), implicits))
    for name, overloads in by_name.items():
        inherited = machine.scope.names.get(name)
        if isinstance(inherited, ScalaMethod):  # Those with more or fewer parameters are not overridden.
            counts = {len(parameter_types(overload)) for overload in overloads}
            overloads += [other for other in inherited.overloads if len(parameter_types(other)) not in counts]
        machine.store(machine.scope.names, name, ScalaMethod(overloads))


def parameter_types(overload: Overload) -> list[str]:
    annotations = [parameter.annotation for parameter in overload.function.node.args.args]
    return [str(annotation.value) for annotation in annotations if isinstance(annotation, ast.Constant)]


def fitting_overloads(method: ScalaMethod, args: list[Value], kwargs: dict[str, Value]) -> list[Overload]:
    """Return the overloads that may take these arguments. One that needs no default goes before those that do."""
    count = len(args) + len(kwargs)
    fitting = []
    for overload in method.overloads:
        types = parameter_types(overload)
        signature = overload.function.node.args
        takes_as_many = count >= len(types) - len(signature.defaults) and (count <= len(types) or signature.vararg)
        if takes_as_many and False not in map(has_type, args, types):
            fitting.append(overload)
    return [overload for overload in fitting if len(parameter_types(overload)) == count] or fitting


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
