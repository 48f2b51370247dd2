"""The interpreter itself: it follows a script from first line to last, and sends each attribute and call to its model.

``Interpreter(findings).run(parse_python('spark.table("shop.orders")', findings))`` leaves ``shop.orders`` among the
inputs of ``findings``.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PurePosixPath

from airflow_glue_plus.lineage.datasets.findings import Findings
from airflow_glue_plus.lineage.frames.calls import call_frame_method, frame_attribute, shows_a_frame
from airflow_glue_plus.lineage.frames.functions import call_column_method, column_attribute
from airflow_glue_plus.lineage.idiom import Idiom, IdiomTable
from airflow_glue_plus.lineage.interpreter import expressions, statements
from airflow_glue_plus.lineage.interpreter.arguments import sys_argv
from airflow_glue_plus.lineage.interpreter.containers import call_dict_method, call_list_method, string_accessor
from airflow_glue_plus.lineage.interpreter.external import call_external
from airflow_glue_plus.lineage.interpreter.functions import call_function, instantiate, object_attribute
from airflow_glue_plus.lineage.interpreter.native import NATIVE_ATTRIBUTES, NATIVE_METHODS, call_natively
from airflow_glue_plus.lineage.interpreter.source import parse_python
from airflow_glue_plus.lineage.io.actions import follow_idiom
from airflow_glue_plus.lineage.io.idioms import BUILT_IN_IDIOMS
from airflow_glue_plus.lineage.io.unknown_code import report_idle_imports
from airflow_glue_plus.lineage.machine import MAX_STEPS, Jump, Machine, OutOfSteps
from airflow_glue_plus.lineage.values.choices import without_none
from airflow_glue_plus.lineage.values.frame import ColumnExpression, Frame
from airflow_glue_plus.lineage.values.kinds import (
    SCALARS,
    WRONG_USE,
    Bound,
    Builtin,
    Choice,
    Class,
    Function,
    Instance,
    Items,
    Method,
    Unknown,
    Value,
    VariableScope,
)
from airflow_glue_plus.lineage.values.operations import BUILDERS, member_of, subscript
from airflow_glue_plus.lineage.values.text import call_string_method
from airflow_glue_plus.lineage.values.unknowns import unknown_from


class Interpreter(Machine):
    """Follows one Python script.

    :param arguments: The run's arguments, by name without dashes. None if they are not known.
    :param modules: The sources of the job's extra Python files, by dotted name.
    :param idioms: The user's own idioms, which go before the built-in ones.
    """

    def __init__(
        self,
        findings: Findings,
        arguments: Mapping[str, str] | None = None,
        modules: Mapping[str, str | bytes] | None = None,
        idioms: Iterable[Idiom] = (),
    ) -> None:
        user_idioms = list(idioms)
        super().__init__(findings, IdiomTable([*user_idioms, *BUILT_IN_IDIOMS]), IdiomTable(user_idioms), arguments)
        self._sources = dict(modules or {})
        self._imported: dict[str, VariableScope] = {}

    def run(self, body: Sequence[ast.stmt]) -> None:
        """Follow the main script."""
        try:
            self._run_module(body)
        except OutOfSteps:
            self.findings.warn(f"The script takes more than {MAX_STEPS:,} steps to follow, so it was cut short here.")
        report_idle_imports(self)

    def _run_module(self, body: Sequence[ast.stmt]) -> None:
        """Follow a module's statements. Only an exit ends it: what follows a ``raise`` is still worth reading."""
        for statement in body:
            try:
                self.execute([statement])
            except Jump as jump:
                if jump.kind == "exit":
                    return
            except RecursionError:
                self.findings.warn("The code nests too deeply here, so this statement was cut short.")

    def execute(self, body: Sequence[ast.stmt]) -> None:
        for statement in body:
            if not self.scope.module:  # What a module does is reported at the main script's line that led there.
                self.findings.line = statement.lineno
            self.spend()
            self.followed.add(statement)
            try:
                statements.execute(self, statement)
            except WRONG_USE as error:  # The error's own message might quote the script.
                self.findings.warn(f"This statement could not be followed ({type(error).__name__}).")

    def evaluate(self, node: ast.expr) -> Value:
        return expressions.evaluate(self, node)

    def assign(self, target: ast.expr, value: Value) -> None:
        statements.assign(self, target, value)

    def module(self, name: str) -> Value:
        if name in self._imported:
            return self._imported[name]
        is_package = any(known.startswith(f"{name}.") for known in self._sources)
        if name not in self._sources and not is_package:
            return Unknown.imported(name)
        file = name if name in self._sources else f"{name}.__init__"
        # It is stored before its body is followed, so that modules may import each other.
        self._imported[name] = VariableScope({"__name__": name}, module=file)
        if file in self._sources:
            with self.inside(self._imported[name]):
                self._run_module(parse_python(self._sources[file], self.findings, name))
        return self._imported[name]

    def attribute(self, value: Value, name: str, called: bool = False) -> Value:
        if isinstance(value, Unknown):
            return self._attribute_of_unknown(value, name, called)
        if isinstance(value, Choice):
            return self.map_choices(lambda chosen: self.attribute(chosen, name, called), without_none(value))
        if isinstance(value, Frame):
            return frame_attribute(self, value, name, called)
        if isinstance(value, ColumnExpression):
            return column_attribute(value, name, called)
        if isinstance(value, VariableScope):
            if name in value.names:
                return value.names[name]
            return self.module(f"{value.names['__name__']}.{name}")
        if isinstance(value, Instance | Class):
            return object_attribute(self, value, name)
        if isinstance(value, Items) and name == "str":
            return string_accessor(self, value)
        if isinstance(value, PurePosixPath) and name in ("open", "read_text", "read_bytes"):
            return self._method_of_path(value, name)
        if isinstance(value, str | list | tuple | dict) or (called and name in NATIVE_METHODS):
            return Method(value, name)
        if isinstance(value, SCALARS) and name in NATIVE_ATTRIBUTES:
            return getattr(value, name, Unknown())
        return Unknown(path=(name,))

    def _method_of_path(self, path: PurePosixPath, name: str) -> Value:
        if name == "open":
            return Bound(Unknown(path=("open",)), [str(path)])
        return member_of(Unknown("a local file", (str(path),)), name)

    def _attribute_of_unknown(self, value: Unknown, name: str, called: bool) -> Value:
        if value.path == ("sys",) and name == "argv":
            return sys_argv(self)
        is_module = not value.reason
        is_builder = value.options or value.name in BUILDERS
        may_be_frame = called and not is_module and not is_builder
        if may_be_frame and shows_a_frame(value, name) and not self.idioms.match((*value.path, name)):
            return Method(Frame.opaque(value.data.inputs if value.data else ()), name)
        return member_of(value, name)

    def call(self, function: Value, args: Sequence[Value] = (), kwargs: Mapping[str, Value] | None = None) -> Value:
        args = list(args)
        kwargs = dict(kwargs or {})
        self.spend()
        if isinstance(function, Unknown):
            return call_external(self, function, args, kwargs)
        if isinstance(function, Method):
            return self._call_method(function.receiver, function.name, args, kwargs)
        if isinstance(function, Function):
            return self._call_own_function(function, args, kwargs)
        if isinstance(function, Bound):
            return self.call(function.function, function.args + args, function.kwargs | kwargs)
        if isinstance(function, Builtin):
            return function.run(args, kwargs)
        if isinstance(function, Class):
            return instantiate(self, function, args, kwargs)
        if isinstance(function, Choice):
            return self.map_choices(lambda chosen: self.call(chosen, args, kwargs), without_none(function))
        if isinstance(function, Instance):
            return self.call(object_attribute(self, function, "__call__"), args, kwargs)
        if isinstance(function, dict | list | tuple) and len(args) == 1:  # Scala's subscript.
            return self.map_choices(subscript, function, args[0])
        return unknown_from(*args)

    def _call_own_function(self, function: Function, args: list[Value], kwargs: dict[str, Value]) -> Value:
        """Follow a function's body, unless one of the user's idioms says what it does."""
        module = function.scope.module.removesuffix(".__init__")
        name = "" if isinstance(function.node, ast.Lambda) else function.node.name
        path = (*module.split("."), name) if module else (name,)
        if not function.owner and (idiom := self.user_idioms.match(path)):
            return follow_idiom(self, idiom, Unknown(path=path), args, kwargs)
        return call_function(self, function, args, kwargs)

    def _call_method(self, receiver: Value, name: str, args: list[Value], kwargs: dict[str, Value]) -> Value:
        if isinstance(receiver, Frame):
            return call_frame_method(self, receiver, name, args, kwargs)
        if isinstance(receiver, ColumnExpression):
            return call_column_method(self, receiver, name, args, kwargs)
        if isinstance(receiver, list | tuple):
            return call_list_method(self, receiver, name, args)
        if isinstance(receiver, dict):
            return call_dict_method(self, receiver, name, args, kwargs)
        if isinstance(receiver, str) or (isinstance(receiver, SCALARS) and hasattr(receiver, name)):
            return self._call_scalar_method(receiver, name, args, kwargs)
        return Unknown()

    def _call_scalar_method(self, receiver: Value, name: str, args: list[Value], kwargs: dict[str, Value]) -> Value:
        """Return the result of a method of a string, date or path, for each combination of its arguments' choices."""

        def call_with(*chosen: Value) -> Value:
            chosen_args = list(chosen[: len(args)])
            chosen_kwargs = dict(zip(kwargs, chosen[len(args) :], strict=True))
            if isinstance(receiver, str):
                return call_string_method(receiver, name, chosen_args, chosen_kwargs)
            return call_natively(getattr(receiver, name), *chosen_args, **chosen_kwargs)

        if isinstance(receiver, str):
            self.spend_on(receiver)
        return self.map_choices(call_with, *map(without_none, [*args, *kwargs.values()]))
