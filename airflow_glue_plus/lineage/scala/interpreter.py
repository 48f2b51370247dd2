"""Follows a Scala script: sends each name, member and call to the model that knows it.

In ``object Job { def main(args: Array[String]) = Seq("a", "b").foreach(load) }`` nothing calls ``main``, so that is
done once the whole file is read. ``Seq`` gives a list, and ``foreach`` follows ``load`` twice.

Where no model knows a call, any function that it is given is followed all the same, with unknown arguments. So what
such a function reads or writes is found, or reported.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable, Mapping, Sequence
from functools import partial

from airflow_glue_plus.lineage.idiom import IdiomTable
from airflow_glue_plus.lineage.interpreter.core import Interpreter
from airflow_glue_plus.lineage.io.unknown_code import is_unknown_code, report_unknown_code
from airflow_glue_plus.lineage.machine import MISSING
from airflow_glue_plus.lineage.scala import control, names, objects, overloads, programs
from airflow_glue_plus.lineage.scala.library import collections, spark, strings
from airflow_glue_plus.lineage.scala.library.aws_sdk import SdkObject, call_sdk_class, reply_member, sdk_method
from airflow_glue_plus.lineage.scala.library.functions import library_function
from airflow_glue_plus.lineage.scala.library.hudi import hudi_constant, note_streamer
from airflow_glue_plus.lineage.scala.library.methods import library_method
from airflow_glue_plus.lineage.scala.library.operators import OPERATORS, operate
from airflow_glue_plus.lineage.scala.rewriting.nodes import Form
from airflow_glue_plus.lineage.scala.values import (
    CALLABLES,
    Option,
    ScalaClass,
    ScalaInstance,
    ScalaMethod,
    each_way,
    force,
)
from airflow_glue_plus.lineage.values.choices import any_of, without_none
from airflow_glue_plus.lineage.values.frame import Frame
from airflow_glue_plus.lineage.values.holes import DATA, UNDEFINED_NAME
from airflow_glue_plus.lineage.values.kinds import (
    WRONG_USE,
    Builtin,
    Choice,
    Function,
    Handler,
    Instance,
    Method,
    Unknown,
    Value,
)
from airflow_glue_plus.lineage.values.operations import BUILDERS
from airflow_glue_plus.lineage.values.unknowns import data_in, leaves, unknown_from


class ScalaInterpreter(Interpreter):
    """Follows the tree that ``parse_scala`` makes."""

    def run(self, body: Sequence[ast.stmt]) -> None:
        self._scala_idioms = IdiomTable(spark.SCALA_IDIOMS)
        #: For each function, by its id, how often it has been followed.
        self._times_followed: dict[int, int] = {}
        #: The script's objects that went into a call without a model, and so may come out of any unknown value.
        self._lost_objects: dict[ScalaInstance, None] = {}
        for name, handler in _FORMS.items():
            self.scope.names[name] = Builtin(partial(self._follow_form, handler))
        self.scope.names[Form.ARGUMENTS] = Builtin(lambda args, kwargs: (args, kwargs))
        super().run(body)

    def _follow_form(self, handler: Handler, args: list[Value], kwargs: dict[str, Value]) -> Value:
        return handler(self, *args)

    def _name(self, name: str, called: bool) -> Value:
        value = names.look_up(self, name)
        if called:
            return value
        if spark.is_always_called(name) and isinstance(value, Unknown):
            return self.call(value)
        return self._without_parentheses(value)

    def _without_parentheses(self, value: Value) -> Value:
        """Return what naming a member gives. A method without parameters is called, and so may any of unknown code."""
        if isinstance(value, Choice) and any(isinstance(chosen, ScalaMethod) for chosen in value.values()):
            return each_way(self, self._without_parentheses, value)
        if isinstance(value, ScalaMethod) and any(not _has_parameters(each.function) for each in value.overloads):
            return self.call(value)
        if is_unknown_code(self, value) and value.name[:1].islower() and not "".join(value.origin).islower():
            return self.call(value)
        return value

    def attribute(self, value: Value, name: str, called: bool = False) -> Value:
        if isinstance(value, ScalaInstance) and (found := objects.member(self, value, name)) is not MISSING:
            return found if called else self._without_parentheses(found)
        if name in OPERATORS and called:
            return Builtin(lambda args, kwargs: operate(self, name, value, *args))
        if isinstance(value, Choice):
            if called:
                return Builtin(partial(self._call_member_each_way, value, name))
            return each_way(self, lambda chosen: self.attribute(chosen, name), without_none(value))

        if isinstance(value, SdkObject):
            method = sdk_method(self, value, name)
        elif handler := library_method(self, value, name):
            method = Builtin(partial(self._call_model, handler, name, [value]))
        elif (wrapped := objects.extension(self, value, name)) is not MISSING:
            return self.attribute(wrapped, name, called)
        else:
            return self._attribute_without_model(value, name, called)
        return method if called else self.call(method)

    def _call_member_each_way(self, choice: Choice, name: str, args: list[Value], kwargs: dict[str, Value]) -> Value:
        def call_member(chosen: Value) -> Value:
            return self.call(self.attribute(chosen, name, called=True), args, kwargs)

        return each_way(self, call_member, without_none(choice))

    def _attribute_without_model(self, value: Value, name: str, called: bool) -> Value:
        if name == "apply" and not isinstance(value, Unknown):
            return value
        if (owner := self._own_object_behind(value, name)) is not MISSING:
            guess = Builtin(partial(self._call_guessed_method, owner, name))
            return guess if called else self.call(guess)
        if isinstance(value, Unknown):
            return self._member_of_library(value, name, called)
        if isinstance(value, Frame) and not spark.is_property(name):
            if value.flavor == "record" and not called:  # A field of a Dataset's case class.
                return Unknown(DATA, data=value.untraced())
            method = super().attribute(value, name, called=True)
            return method if called else self.call(method)
        if isinstance(value, Frame) or type(value) is Instance:
            member = super().attribute(value, name, called)
            return self.call(member) if isinstance(member, Builtin) and not called else member

        self._follow_unseen(leaves([value]), Unknown())  # As in thread.start(), or in (load _).andThen(save).
        collections.note_unknown_method(self, value, name)
        unknown = unknown_from(value)
        return Unknown(unknown.reason, ("value", name), unknown.data)

    def _own_object_behind(self, value: Value, name: str) -> Value:
        """Return the script's objects with this method that an unknown value or a row may be, or ``MISSING``."""
        if isinstance(value, Frame) and value.flavor == "record":
            return objects.row_with_method(self, name)
        is_plain_value = isinstance(value, Unknown) and value.origin[:1] in ((), ("scala",), ("java",))
        if not is_plain_value or name in BUILDERS or self.idioms.match((*value.path, name)):
            return MISSING
        self.spend(len(self._lost_objects) // 10)
        # A method that calls one of its own name on an unknown value hands its work on, and does not recurse.
        if any(getattr(active.node, "name", None) == name for active in self.calls):
            return MISSING
        owners = [lost for lost in self._lost_objects if isinstance(lost.names.get(name), ScalaMethod)]
        return any_of(owners) if owners else MISSING

    def _call_guessed_method(self, owner: Value, name: str, args: list[Value], kwargs: dict[str, Value]) -> Value:
        uses_before = self.findings.uses.count
        result = self.call(self.attribute(owner, name, called=True), args, kwargs)
        if self.findings.uses.count != uses_before:
            self.findings.warn(f"An object is not known, and its {name} was taken to be the script's of that name.")
        return result if isinstance(result, Frame) else unknown_from(result)

    def _member_of_library(self, owner: Unknown, name: str, called: bool) -> Value:
        if _is_package(owner) and name[:1].isupper():
            return names.library_value((*(owner.origin or owner.path), name))
        if constant := hudi_constant((*owner.origin, name)):
            return constant
        if (entry := reply_member(owner, name)) is not MISSING:
            return Builtin.returning(entry) if called else entry
        member = super().attribute(owner, name, called=called or name in ("toDF", "toDS"))
        if called:
            return member
        if not isinstance(member, Unknown):
            return self.call(member) if isinstance(member, Method) else member
        has_model = self.idioms.match(member.path) or self._scala_idioms.match(member.path) or library_function(member)
        if has_model or spark.is_always_called(name):
            return self.call(member)
        return self._without_parentheses(member)

    def call(self, function: Value, args: Sequence[Value] = (), kwargs: Mapping[str, Value] | None = None) -> Value:
        args = list(args)
        kwargs = dict(kwargs or {})
        if isinstance(function, Function):
            self._times_followed[id(function.node)] = self._times_followed.get(id(function.node), 0) + 1
        if isinstance(function, Function | Builtin):
            return super().call(function, args, kwargs)
        self.spend()
        if isinstance(function, ScalaMethod):
            return overloads.call_method(self, function, args, kwargs)
        if isinstance(function, Choice):
            return each_way(self, lambda chosen: self.call(chosen, args, kwargs), without_none(function))
        if isinstance(function, ScalaClass):
            return objects.new(self, function, (args, kwargs))
        if isinstance(function, ScalaInstance):
            return objects.apply(self, function, args, kwargs)

        args = [force(self, arg) for arg in args]
        if isinstance(function, SdkObject):
            return call_sdk_class(self, function, args)
        if isinstance(function, dict | list | tuple | str) and len(args) == 1:
            return collections.apply(self, function, args[0])
        if isinstance(function, Frame):  # df("amount"), or a method's implicit arguments given after it.
            return function if args and isinstance(args[0], Unknown | Instance) else Unknown(DATA)
        if isinstance(function, Unknown) and (handler := library_function(function)):
            return self._call_model(handler, function.name, [], args, kwargs)
        return self._call_library(function, args, kwargs)

    def _call_model(
        self, handler: Handler, name: str, receiver: list[Value], args: list[Value], kwargs: dict[str, Value]
    ) -> Value:
        """Call the model of a function, or of a method with its receiver. What it can't follow is an unknown call."""
        self.spend_on(receiver[0] if receiver else None)
        try:
            result = handler(self, *receiver, *args, *kwargs.values())
        except WRONG_USE:
            result = NotImplemented
        if result is not NotImplemented:
            return result
        self._follow_unseen(leaves(receiver), Unknown())
        unknown = unknown_from(*receiver, *args)
        return self.call(Unknown(unknown.reason, ("value", name), unknown.data), args, kwargs)

    def _call_library(self, function: Value, args: list[Value], kwargs: dict[str, Value]) -> Value:
        """Follow a call that Python has too, or that nothing models, and then any function that it left unfollowed."""
        given = [*args, *kwargs.values()]
        times_before = dict(self._times_followed) if any(_functions_in(given)) else {}
        result = NotImplemented
        if isinstance(function, Unknown):
            note_streamer(self, function, args)
            self._check_undefined_function(function, given)
            result = spark.call_as_scala(self, self._scala_idioms, function, args, kwargs)
        if result is NotImplemented:
            result = super().call(function, args, kwargs)

        def is_unseen(value: Value) -> bool:
            keys = [id(each.node) for each in _functions_in([value])]
            return all(self._times_followed.get(key) == times_before.get(key) for key in keys)

        receiver = function.receiver if isinstance(function, Method) else function
        data = data_in([receiver])
        argument = Unknown(DATA, data=data.untraced()) if data else Unknown()
        self._follow_unseen(filter(is_unseen, leaves(given)), argument)
        return result

    def _follow_unseen(self, values: Iterable[Value], argument: Value) -> None:
        """Follow the functions among the values, and the methods of the objects that a library may call."""
        for value in values:
            if isinstance(value, CALLABLES):
                self.maybe(partial(self.call, value, [argument]))
            elif isinstance(value, ScalaInstance):
                self._lost_objects[value] = None
                objects.follow_callbacks_of(self, value, argument)

    def _check_undefined_function(self, callee: Unknown, given: list[Value]) -> None:
        """Report ``export(df)`` if nothing defines it. It is then in a jar, as a member of the script's package."""
        if (
            len(callee.path) != 1
            or callee.origin
            or callee.reason != f"{UNDEFINED_NAME}{callee.name}, which is not defined"
        ):
            return
        has_wildcards = any(scope.star_imports for scope in self.scope.chain())
        may_be_imported = has_wildcards and spark.is_named_like_a_function_of_columns(callee.name)
        is_given_data = any(spark.is_frame_or_session(value) for value in leaves(given))
        may_be_in_jar = is_given_data or (names.is_in_a_package(self) and not may_be_imported)
        if may_be_in_jar and not (self.idioms.match(callee.path) or self.user_idioms.ignores(callee.path)):
            report_unknown_code(self, callee.name)

    def _not_read(self, construct: str) -> Unknown:
        self.findings.warn(f"Scala's {construct} is not understood, so it was skipped.")
        return Unknown()


def _has_parameters(function: Function) -> bool:
    return bool(function.node.args.args or function.node.args.vararg)


def _functions_in(values: Iterable[Value]) -> Iterable[Function]:
    for value in leaves(values):
        if isinstance(value, Function):
            yield value
        elif isinstance(value, ScalaMethod):
            yield from (overload.function for overload in value.overloads)


def _is_package(value: Unknown) -> bool:
    """Tell whether a value is like ``java.time``, whose members with a capital are classes."""
    is_named_directly = value.reason.startswith(UNDEFINED_NAME) or (not value.reason and bool(value.origin))
    return is_named_directly and "".join(value.origin or value.path).islower()


_FORMS: dict[str, Handler] = {
    Form.NAME: ScalaInterpreter._name,
    Form.IMPORT: names.follow_import,
    Form.PACKAGE: names.note_package,
    Form.IMPLICIT: names.note_implicit,
    Form.DEFER: objects.defer,
    Form.METHODS: overloads.define_methods,
    Form.TEMPLATE: objects.define_template,
    Form.NEW: objects.new,
    Form.MAIN: programs.run_main,
    Form.BLOCK: control.follow_block,
    Form.MATCH: control.follow_match,
    Form.BIND: control.bind,
    Form.WHILE: control.follow_while,
    Form.FOR: collections.for_each_round,
    Form.OUTCOME: lambda machine, *value: Option(value),
    Form.TEXT: strings.interpolate,
    Form.UNKNOWN: lambda machine: Unknown(),
    Form.NOT_READ: ScalaInterpreter._not_read,
}
