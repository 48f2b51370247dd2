"""Calls to code that is not in the script: idioms, the libraries that are modelled, and all the rest.

A call that nothing models gives an ``Unknown``, which keeps the rows that went in and says why it is unknown:
``datetime.now()`` because of "the clock". If a call might itself read or write, as ``acme.run()`` might,
``io.unknown_code`` reports it.
"""

from __future__ import annotations

import builtins
from dataclasses import replace

from airflow_glue_plus.lineage.datasets.findings import STORED_PROCEDURE, Gap
from airflow_glue_plus.lineage.datasets.targets import S3_URL_START
from airflow_glue_plus.lineage.frames.calls import call_frame_function
from airflow_glue_plus.lineage.frames.functions import call_spark_function
from airflow_glue_plus.lineage.frames.spark import mention_columns
from airflow_glue_plus.lineage.idiom import Idiom
from airflow_glue_plus.lineage.interpreter.fetches import FILE_OPTION, call_fetching
from airflow_glue_plus.lineage.interpreter.library import call_library
from airflow_glue_plus.lineage.io.actions import follow_idiom, note_catalog_settings
from airflow_glue_plus.lineage.io.new_tables import record_new_table
from airflow_glue_plus.lineage.io.unknown_code import LOGGING, check_call
from airflow_glue_plus.lineage.io.upkeep import record_upkeep_call
from airflow_glue_plus.lineage.machine import Machine
from airflow_glue_plus.lineage.values.columns import expressions_in
from airflow_glue_plus.lineage.values.frame import ColumnExpression, Frame
from airflow_glue_plus.lineage.values.holes import (
    DATA,
    HOLE,
    OWN_COLUMNS,
    UNDEFINED_NAME,
    UNDERSCORED_COLUMNS,
    hole,
    is_known_text,
    reason_after_replacing,
)
from airflow_glue_plus.lineage.values.kinds import AWS_CLIENT, PICKED_BY_NAME, Bound, Function, Unknown, Value, words
from airflow_glue_plus.lineage.values.operations import BUILDERS, member_of, subscript
from airflow_glue_plus.lineage.values.text import as_text
from airflow_glue_plus.lineage.values.unknowns import data_in, reason_of

#: Why a result is unknown, by the name of the call that returns it.
_REASONS = {
    **dict.fromkeys(words("now utcnow today time time_ns strftime localtime gmtime currentTimeMillis"), "the clock"),
    **dict.fromkeys(words("uuid1 uuid4 random randint randomUUID"), "a random value"),
    **dict.fromkeys(words("get_secret_value get_secret"), "a secret"),
    **dict.fromkeys(words("get_parameter get_parameters"), "a parameter in Systems Manager"),
    **dict.fromkeys(words("get_table get_tables get_partitions get_connection"), "a call to the Glue API"),
    "open": "a local file",
}
#: Calls that hand on the rows that they are given as they are.
_KEEP_ROWS = words(
    "StringIO BytesIO TextIOWrapper read decode encode getvalue dumps to_dict to_pandas bytes get GzipFile "
    "decompress compress"
)
#: Library functions that scripts apply to a record's field.
_CONVERSIONS = words("int float str bool len abs min max json.loads json.dumps datetime.datetime.strptime")
_WRITE_TO_FILE = words("write writerow writerows dump")
#: Their results count as part of the library, like modules, and not as data.
_MAKE_CLIENTS = words("client resource Session GlueContext SparkContext getOrCreate")
_KEEP_A_NAME = words("lower upper casefold title capitalize strip lstrip rstrip")
_REMOTE_FILE_LIBRARIES = words("s3fs fsspec smart_open")
_GET_LISTED_OBJECT = Idiom("get", "read", "key", "s3")


def call_external(machine: Machine, callee: Unknown, args: list[Value], kwargs: dict[str, Value]) -> Value:
    """Follow a call of anything unknown, and return its result."""
    if callee.origin == PICKED_BY_NAME:
        machine.findings.add_gap(Gap(f"the function that is called depends on {reason_of(callee)}"))
    if not callee.path:
        return _call_unmodelled(machine, callee, args, kwargs)
    was_reported = check_call(machine, callee, [*args, *kwargs.values()])
    result = _call_model(machine, callee, args, kwargs)
    # An object is of the library that made it. Of code that has just been reported, once is enough.
    if isinstance(result, Unknown) and result.path == callee.path and not was_reported:
        result.origin = _origin_of_result(callee, args, kwargs)
    return result


def _origin_of_result(callee: Unknown, args: list[Value], kwargs: dict[str, Value]) -> tuple[str, ...]:
    if callee.origin[:1] in (("boto3",), ("botocore",)) and callee.name in ("client", "resource", "create_client"):
        service = args[0] if args else kwargs.get("service_name")
        return (AWS_CLIENT, str(service) if is_known_text(service) else "AWS")
    return callee.origin


def _call_model(machine: Machine, callee: Unknown, args: list[Value], kwargs: dict[str, Value]) -> Value:
    """Return a call's result. The first model that knows the call decides."""
    record_upkeep_call(machine, callee, args, kwargs)
    record_new_table(machine, callee, args, kwargs)
    note_catalog_settings(machine, callee, args)
    if not machine.user_idioms.match(callee.path):
        fetched = call_fetching(machine, callee, args, kwargs)
        if fetched is not NotImplemented:
            return fetched
    if idiom := machine.idioms.match(callee.path):
        return _call_idiom(machine, idiom, callee, args, kwargs)
    if callee.name == "callproc":
        machine.findings.add_gap(STORED_PROCEDURE)
    for model in (_call_special_method, _call_standard_library, call_frame_function):
        result = model(machine, callee, args, kwargs)
        if result is not NotImplemented:
            return result

    name = callee.name
    if _is_star_imported_spark_function(machine, callee, args):
        return call_spark_function(machine, name, args, kwargs)
    if callee.owner and len(callee.path) > 1 and callee.path[-2] in BUILDERS and name not in _KEEP_ROWS:
        _configure_builder(machine, callee, args)
        return callee.owner
    if name == "get" and args and is_known_text(args[0]) and callee.owner and callee.owner.reason:
        return member_of(callee.owner, args[0])  # reply.get("Key") is reply["Key"].
    columns = expressions_in([*args, *kwargs.values()])
    if columns and name not in LOGGING:
        return ColumnExpression.combining(columns)
    return _call_unmodelled(machine, callee, args, kwargs)


def _call_idiom(machine: Machine, idiom: Idiom, callee: Unknown, args: list[Value], kwargs: dict[str, Value]) -> Value:
    if idiom.action == "open":  # Scripts learn that a table is missing by catching the error of its look-up.
        machine.fallible_calls += 1
    result = follow_idiom(machine, idiom, callee, args, kwargs)
    if isinstance(result, Unknown) and kwargs.keys() & {"VersionId", "Range"}:
        result.options = {FILE_OPTION: None}
    return result


def _call_special_method(machine: Machine, callee: Unknown, args: list[Value], kwargs: dict[str, Value]) -> Value:
    """Follow the few calls whose meaning depends on more than their name. Return ``NotImplemented`` for others."""
    name = callee.name
    if callee.path == ("str", name) and args:  # str.lower(text)
        return machine.call(machine.attribute(args[0], name, called=True), args[1:])
    if callee.reason in (OWN_COLUMNS, UNDERSCORED_COLUMNS):  # On a name from df.columns.
        if name == "replace":
            return Unknown(reason_after_replacing(args[1] if len(args) > 1 else None), callee.path)
        return Unknown(callee.reason, callee.path) if name in _KEEP_A_NAME and not args else Unknown()
    if name == "get" and not args and "listed" in callee.options:  # On an entry of a bucket listing.
        return follow_idiom(machine, _GET_LISTED_OBJECT, callee, [member_of(callee, "key")], {})
    if name in ("get_database", "get_collection") and "MongoClient" in callee.path and callee.owner and args:
        return subscript(callee.owner, args[0])  # client.get_database("shop") is client["shop"].
    if name in ("joinpath", "with_name") and callee.owner and args and is_known_text(args[-1]):
        return member_of(callee.owner, args[-1])  # Of a path in an unknown folder, the file's name is kept.
    if callee.path[-2:] == ("SparkFiles", "get") and args:
        return f"{hole('the folder of the extra files')}/{as_text(args[0])}"
    if name == "get_paginator" and args and args[0] in ("scan", "query"):
        # The idioms tell DynamoDB's paginators from those that list a bucket by this added part.
        return Unknown("", (*callee.path, "rows"))
    return NotImplemented


def _call_standard_library(machine: Machine, callee: Unknown, args: list[Value], kwargs: dict[str, Value]) -> Value:
    if len(callee.path) == 1 and callee.owner:  # A method of something unknown, which only shares a built-in's name.
        return NotImplemented
    dotted_name = ".".join(callee.path)
    if dotted_name in _CONVERSIONS and (columns := expressions_in([*args, *kwargs.values()])):
        return ColumnExpression.combining(columns)
    return call_library(machine, dotted_name, args, kwargs)


def _is_star_imported_spark_function(machine: Machine, callee: Unknown, args: list[Value]) -> bool:
    """Tell whether a bare name is one of Spark's functions. Of those, only ``broadcast`` takes a frame."""
    name = callee.name
    if len(callee.path) != 1 or not name[:1].islower() or hasattr(builtins, name):
        return False
    if "pyspark.sql.functions" not in machine.scope.module_scope().star_imports:
        return False
    return name == "broadcast" or not data_in(args)


def _configure_builder(machine: Machine, callee: Unknown, args: list[Value]) -> None:
    """Follow a method of Spark's reader or writer that has no idiom, such as ``mode``."""
    if callee.name in ("foreachBatch", "foreach") and args:
        machine.call(args[0], [callee.data or Frame.opaque(), Unknown("the batch number")])
        machine.store(callee.options, "streamed", True)
    if callee.name in ("partitionBy", "bucketBy", "sortBy") and callee.data:
        mention_columns(machine, callee.data, *args)


def _call_unmodelled(machine: Machine, callee: Unknown, args: list[Value], kwargs: dict[str, Value]) -> Value:
    name = callee.name
    if name in LOGGING:
        return Unknown(path=callee.path)
    machine.fallible_calls += 1
    given = [*args, *kwargs.values()]
    data = data_in([callee, *given])
    if name == "open" and given:
        mode = args[1] if len(args) > 1 else kwargs.get("mode", "r")
        return machine.map_choices(lambda path: _open(machine, callee, path, as_text(mode)), given[0])
    if name in _WRITE_TO_FILE and data:
        _fill_file(callee.owner, data)
        if len(args) > 1:  # json.dump(rows, file)
            _fill_file(args[1], data)
    if name != "register" or callee.path[0] == "atexit":  # A function that is only registered is not called now.
        data = _follow_callbacks(machine, given, data)
    if data and name not in _KEEP_ROWS:
        data = data.untraced()

    # A built-in is an undefined name too, but that is not why its result is unknown.
    is_builtin = len(callee.path) == 1 and not callee.owner and hasattr(builtins, name)
    inherited_reason = "" if is_builtin else callee.reason
    options = callee.options if inherited_reason and FILE_OPTION not in callee.options else {}
    return Unknown(_reason_for_result(name, inherited_reason, given), callee.path, data, options)


def _reason_for_result(name: str, inherited_reason: str, given: list[Value]) -> str:
    """Return why a call's result is unknown. ``inherited_reason`` is that of the value whose method is called."""
    if name in _MAKE_CLIENTS:
        return ""
    if name in _REASONS:
        # A date from the data has a strftime too, but only AWS's clients have a get_secret_value.
        is_of_library = not inherited_reason or inherited_reason.startswith(UNDEFINED_NAME)
        if is_of_library or name.startswith("get_"):
            return _REASONS[name]
    return inherited_reason or reason_of(*given) or f"the result of {name}()"


def _fill_file(file: Value, data: Frame) -> None:
    """Note that an open file or buffer holds these rows, and so does whatever it is a part of."""
    while isinstance(file, Unknown) and file.reason:
        file.data = data
        file = file.owner


def _follow_callbacks(machine: Machine, given: list[Value], data: Frame | None) -> Frame | None:
    """Call each of the script's functions among the arguments once. Return the rows, with those that they add."""
    for callback in given:
        if isinstance(callback, Function | Bound):
            argument = Unknown(DATA, data=data.untraced()) if data else Unknown()
            data = data_in([data, machine.call(callback, [argument])])
    return data


def _open(machine: Machine, callee: Unknown, path: Value, mode: str) -> Unknown:
    """Return an open file: a local one, or through s3fs and its like an object in S3."""
    if "S3FileSystem" in callee.path and isinstance(path, str) and "://" not in path and not HOLE.match(path):
        path = f"s3://{path}"
    text = as_text(path)
    may_be_remote = callee.path[0] in _REMOTE_FILE_LIBRARIES and HOLE.match(text)
    if S3_URL_START.match(text) or may_be_remote:
        idiom = Idiom("open", "read" if "r" in mode else "write", "path", "s3")
        opened = follow_idiom(machine, idiom, callee, [text], {})
        return Unknown(DATA, callee.path, data_in([opened]))
    rows = machine.local_files.get(text) or data_in([path])
    if "r" not in mode:  # From now on it is not the file of this name that was shipped or downloaded.
        machine.local_files[text] = replace(rows) if rows else Frame.opaque()
    reason = "a local file"
    if isinstance(path, Unknown):  # folder / "daily.sql", or a name from another file
        text += f"/{path.name}"
        reason = reason_of(path)
    return Unknown(reason, callee.path, rows, {FILE_OPTION: text})
