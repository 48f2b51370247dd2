"""Finds the model of a method, by the kind of value that it is called on."""

from __future__ import annotations

import re
from datetime import date
from functools import partial

from airflow_glue_plus.lineage.datasets.findings import Gap
from airflow_glue_plus.lineage.io.unknown_code import is_unknown_code
from airflow_glue_plus.lineage.machine import Machine
from airflow_glue_plus.lineage.scala.library.collections import (
    BUFFER_METHODS,
    COLLECTION_METHODS,
    LOOPING_METHODS,
    MAP_METHODS,
    RANGE_METHODS,
)
from airflow_glue_plus.lineage.scala.library.strings import DATE_METHODS, NUMBER_METHODS, STRING_METHODS, interpolate
from airflow_glue_plus.lineage.scala.values import Buffer
from airflow_glue_plus.lineage.values.choices import without_none
from airflow_glue_plus.lineage.values.frame import Frame
from airflow_glue_plus.lineage.values.kinds import Handler, Unknown, Value, words
from airflow_glue_plus.lineage.values.operations import BUILDERS, subscript
from airflow_glue_plus.lineage.values.unknowns import unknown_from

#: On a value that is not known, these give the same value in another type.
_CONVERSIONS = words("toArray toSeq toList toSet asJava asScala par iterator toString mkString getLines")
_START_A_PROGRAM = words("! !! lineStream lazyLines #| #> #&&")
#: What strings share with sequences.
_CUT_TEXT = words("take drop takeRight dropRight slice")
_FILE_SYSTEM = ("org", "apache", "hadoop", "fs", "FileSystem")


def library_method(machine: Machine, receiver: Value, name: str) -> Handler | None:
    """Return the model of a method of anything but the script's own classes, if there is one."""
    if name == "asInstanceOf" or (isinstance(receiver, Unknown) and name in _CONVERSIONS):
        return lambda machine, value, *_: value
    if name == "synchronized":
        return lambda machine, lock, result: result
    if name == "toString":
        return lambda machine, value: interpolate(machine, value, "")
    if name == "getFileSystem":
        return lambda machine, *_: Unknown("a file system", ("FileSystem", "get"), origin=_FILE_SYSTEM)
    if name in _START_A_PROGRAM or (name == "run" and isinstance(receiver, str | list)):
        return _start_program
    if re.fullmatch(r"_\d\d?", name):  # pair._1
        return partial(_item_of_tuple, int(name[1:]) - 1)
    if isinstance(receiver, Unknown):
        return _method_of_unknown(machine, receiver, name)
    if isinstance(receiver, str | int | date):
        handler = _method_of_scalar(receiver, name)
        return partial(_for_each_choice, handler) if handler else None
    if isinstance(receiver, dict):
        return MAP_METHODS.get(name) or COLLECTION_METHODS.get(name)
    if isinstance(receiver, Buffer) and name in BUFFER_METHODS:
        return BUFFER_METHODS[name]
    return COLLECTION_METHODS.get(name) if isinstance(receiver, list | tuple) else None


def _method_of_unknown(machine: Machine, receiver: Unknown, name: str) -> Handler | None:
    is_library = not receiver.reason or is_unknown_code(machine, receiver)
    if is_library or BUILDERS.intersection(receiver.path):  # writeStream.foreach is no loop.
        return None
    if receiver.data and name != "getOrElse":  # It may be an RDD, whose rows go on to what is called next.
        return None
    return LOOPING_METHODS.get(name) or RANGE_METHODS.get(name)


def _method_of_scalar(receiver: Value, name: str) -> Handler | None:
    if isinstance(receiver, str):
        return COLLECTION_METHODS[name] if name in _CUT_TEXT else STRING_METHODS.get(name)
    if isinstance(receiver, date):
        return DATE_METHODS.get(name)
    return NUMBER_METHODS.get(name) or RANGE_METHODS.get(name)


def _for_each_choice(handler: Handler, machine: Machine, *values: Value) -> Value:
    """Call a model for each combination of its arguments. Where it can't follow one, the result is unknown."""

    def call_with(*chosen: Value) -> Value:
        result = handler(machine, *chosen)
        return unknown_from(*chosen) if result is NotImplemented else result

    return machine.map_choices(call_with, *map(without_none, values))


def _item_of_tuple(position: int, machine: Machine, value: Value) -> Value:
    return unknown_from(value) if isinstance(value, Frame) else subscript(value, position)


def _start_program(machine: Machine, *_: Value) -> Unknown:
    machine.findings.add_gap(Gap("scala.sys.process starts a program, which may read or write"))
    return Unknown("the output of a program")
