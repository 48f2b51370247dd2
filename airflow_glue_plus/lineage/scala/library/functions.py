"""The functions and constructors of Scala's and Java's libraries, by the bare names under which scripts call them."""

from __future__ import annotations

from datetime import date, datetime

from airflow_glue_plus.lineage.interpreter.arguments import get_resolved_options
from airflow_glue_plus.lineage.interpreter.native import call_natively
from airflow_glue_plus.lineage.io.libraries import is_known_library
from airflow_glue_plus.lineage.machine import Jump, Machine
from airflow_glue_plus.lineage.scala.library.aws_sdk import file_text
from airflow_glue_plus.lineage.scala.library.collections import COLLECTION_METHODS, make_range
from airflow_glue_plus.lineage.scala.library.loops import items_of
from airflow_glue_plus.lineage.scala.library.strings import format_text, interpolate, strftime_format
from airflow_glue_plus.lineage.scala.values import Buffer, JavaMap, MutableMap, Option, to_text, unchanged
from airflow_glue_plus.lineage.values.choices import any_of
from airflow_glue_plus.lineage.values.holes import DATA
from airflow_glue_plus.lineage.values.kinds import Builtin, Handler, Items, Unknown, Value, is_loose, words
from airflow_glue_plus.lineage.values.operations import entries_of
from airflow_glue_plus.lineage.values.unknowns import unknown_from

_SEQUENCES = words("Seq List Array Set Vector IndexedSeq Iterator Iterable Arrays.asList")
_BUFFERS = words("ListBuffer ArrayBuffer mutable.Buffer mutable.Set mutable.HashSet mutable.Queue")
_SCALA_MAPS = words("Map ListMap")
_MUTABLE_MAPS = words("mutable.Map mutable.HashMap mutable.LinkedHashMap")
_JAVA_MAPS = words("HashMap LinkedHashMap Properties JobConf")
#: For these, ``Seq.empty`` is ``Seq()``.
_EMPTY_WITHOUT_ARGUMENTS = _SEQUENCES | _BUFFERS | _SCALA_MAPS | {"HashMap", "LinkedHashMap", "Buffer", "HashSet"}


def library_function(callee: Unknown) -> Handler | None:
    """Return the model of a function or constructor, unless the name is that of someone else's class."""
    if not callee.path or (callee.origin and not is_known_library(callee.origin)):
        return None
    name = ".".join(callee.path).removesuffix(".apply")
    if name.removesuffix(".empty") in _EMPTY_WITHOUT_ARGUMENTS:
        name = name.removesuffix(".empty")
    if "mutable" in callee.origin and f"mutable.{name}" in _FUNCTIONS:
        return _FUNCTIONS[f"mutable.{name}"]
    return _FUNCTIONS.get(name)


def _sequence(machine: Machine, *items: Value) -> Items:
    return Items(items, depth=machine.depth)


def _buffer(machine: Machine, *items: Value) -> Buffer:
    return Buffer(items, depth=machine.depth)


def _java_list(machine: Machine, other: Value = ()) -> Buffer:
    items = Items() if isinstance(other, int) else items_of(other)  # A number is its capacity.
    return Buffer(items, is_loose(items), machine.depth)


def _map(machine: Machine, *pairs: Value) -> dict[Value, Value]:
    result: dict[Value, Value] = {}
    for pair in pairs:
        result |= entries_of(machine.map_choices(lambda chosen: entries_of([chosen]), pair))
    return result


def _java_map(machine: Machine, other: Value = None) -> JavaMap:
    return JavaMap(other) if isinstance(other, dict) else JavaMap()


def _option(machine: Machine, value: Value) -> Value:
    def option(chosen: Value) -> Option:
        return Option() if chosen is None else Option([chosen], loose=isinstance(chosen, Unknown))

    return machine.map_choices(option, value)


def _parse_date(machine: Machine, text: Value, pattern: Value = "yyyy-MM-dd") -> Value:
    python_format = strftime_format(pattern)

    def parse(chosen: Value) -> Value:
        return call_natively(lambda known: datetime.strptime(known, python_format or "").date(), chosen)  # noqa: DTZ007

    return machine.map_choices(parse, text)


def _days_between(machine: Machine, start: Value, end: Value) -> Value:
    return call_natively(lambda first, last: (last - first).days, start, end)


def _path(machine: Machine, *parts: Value) -> Value:
    def join(*chosen: Value) -> str:
        *parents, last = map(to_text, chosen)
        return "/".join([*(parent.rstrip("/") for parent in parents), last])

    return machine.map_choices(join, *parts) if len(parts) <= 2 else unknown_from(*parts)


def _text_of_file(machine: Machine, path: Value, *encoding: Value) -> Value:
    return file_text(machine, machine.call(Unknown(path=("open",)), [path]))


def _resolved_options(machine: Machine, command_line: Value, names: Value) -> dict[Value, Value]:
    """Return what ``getResolvedOptions`` gives. Scripts also take arguments from it that they did not ask for."""
    asked = machine.map_choices(lambda chosen: get_resolved_options(machine, command_line, chosen), names)
    if machine.arguments is None:
        return entries_of(Unknown("the job's arguments, which were not given")) | entries_of(asked)
    return dict(machine.arguments) | entries_of(asked)


def _using(machine: Machine, resource: Value) -> Builtin:
    return Builtin(lambda args, _: machine.call(args[0], [resource]))


def _attempt_using(machine: Machine, resource: Value) -> Builtin:
    return Builtin(lambda args, _: Option([machine.call(args[0], [resource])], loose=True))


def _jump_out(machine: Machine, *_: Value) -> Value:
    raise Jump("exit")


def _fail(machine: Machine, *_: Value) -> Value:
    raise Jump("raise")


def _break(machine: Machine) -> None:
    machine.findings.warn("A break is not followed, so the rounds after it were read too.")


def _setting(machine: Machine, name: Value = "", *default: Value) -> Value:
    return any_of([Unknown("an environment variable or system property"), *default])


_FUNCTIONS: dict[str, Handler] = {
    **dict.fromkeys(_SEQUENCES, _sequence),
    **dict.fromkeys(_BUFFERS, _buffer),
    **dict.fromkeys(_SCALA_MAPS, _map),
    **dict.fromkeys(_MUTABLE_MAPS, lambda machine, *pairs: MutableMap(_map(machine, *pairs))),
    **dict.fromkeys(_JAVA_MAPS, _java_map),
    **dict.fromkeys(("Some", "Success", "Right", "Future.successful"), lambda machine, value: Option([value])),
    **dict.fromkeys(
        words("JsonOptions identity locally synchronized breakable Value DateTimeFormatter.ofPattern"), unchanged
    ),
    **dict.fromkeys(words("Path URI URI.create AmazonS3URI"), _path),
    **dict.fromkeys(words("print println printf require assert"), lambda machine, *_: None),
    **dict.fromkeys(words("System.getenv System.getProperty"), _setting),
    **dict.fromkeys(words("sys.env sys.props"), lambda machine, *_: _setting(machine)),
    **dict.fromkeys(("Range", "List.range", "Seq.range", "Array.range"), make_range),
    # A Source is held as its text.
    **dict.fromkeys(("Source.fromInputStream", "IOUtils.toString"), lambda machine, file, *_: file_text(machine, file)),
    "Source.fromFile": _text_of_file,
    **dict.fromkeys(("GlueArgParser.getResolvedOptions", "getResolvedOptions"), _resolved_options),
    "ArrayList": _java_list,
    "Option": _option,
    **dict.fromkeys(("Failure", "Left"), lambda machine, error: Option()),
    "Future.sequence": lambda machine, futures: Option([COLLECTION_METHODS["flatten"](machine, futures)]),
    "Await.result": lambda machine, future, *_: machine.attribute(future, "get"),
    "Using": _attempt_using,
    "Using.resource": _using,
    **dict.fromkeys(
        words("JsonOptions.empty getQuickstartWriteConfigs QuickstartUtils.getQuickstartWriteConfigs"), _map
    ),
    "String.format": lambda machine, *args: machine.map_choices(lambda *chosen: format_text(machine, *chosen), *args),
    "String.valueOf": lambda machine, value: interpolate(machine, value, ""),
    "Integer.parseInt": lambda machine, text: machine.attribute(text, "toInt"),
    "LocalDate.parse": _parse_date,
    "LocalDate.of": lambda machine, *parts: call_natively(date, *parts),
    "ChronoUnit.DAYS.between": _days_between,
    "DateTimeFormatter.ISO_LOCAL_DATE": lambda machine: "yyyy-MM-dd",
    "DateTimeFormatter.ISO_DATE": lambda machine: "yyyy-MM-dd",
    "DateTimeFormatter.BASIC_ISO_DATE": lambda machine: "yyyyMMdd",
    "Date": lambda machine, *given: unknown_from(*given) if given else Unknown("the clock"),
    "Calendar.getInstance": lambda machine, *_: Unknown("the clock"),
    "Row": lambda machine, *values: Unknown(DATA, data=unknown_from(*values).data),
    "System.exit": _jump_out,
    "sys.error": _fail,
    "break": _break,
}
