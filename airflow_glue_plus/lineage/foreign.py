"""Calls to code that is not in the script: idioms, known libraries, and all the rest."""

from __future__ import annotations

import builtins

from airflow_glue_plus.lineage import access, columns, frame_calls, library, upkeep_calls
from airflow_glue_plus.lineage.findings import PROCEDURE, Gap
from airflow_glue_plus.lineage.frames import Expression, Frame
from airflow_glue_plus.lineage.idiom import Idiom
from airflow_glue_plus.lineage.idioms import KNOWN_LIBRARIES
from airflow_glue_plus.lineage.machine import Machine
from airflow_glue_plus.lineage.operations import BUILDERS, member
from airflow_glue_plus.lineage.spark import mentioning
from airflow_glue_plus.lineage.text import text
from airflow_glue_plus.lineage.values import (
    OWN_COLUMNS,
    UNDERSCORED,
    Bound,
    Function,
    Unknown,
    Value,
    data_in,
    is_text,
    leaves,
    reason_of,
    respelling,
    words,
)

#: Where a value comes from, by the call that returns it.
_ORIGINS = {
    name: reason
    for reason, names in {
        "the clock": "now utcnow today time time_ns strftime localtime gmtime currentTimeMillis",
        "a random value": "uuid1 uuid4 random randint randomUUID",
        "a secret": "get_secret_value get_secret",
        "a parameter in Systems Manager": "get_parameter get_parameters",
        "the workflow's run properties": "get_workflow_run_properties",
        "a call to the Glue API": "get_table get_tables get_databases get_partitions get_connection",
        "a local file": "open",
    }.items()
    for name in names.split()
}
#: Calls that hand on the rows that they are given as they are.
_CARRIERS = words(
    "StringIO BytesIO TextIOWrapper read decode encode getvalue dumps to_dict to_pandas bytes get GzipFile "
    "decompress compress"
)
_CONVERSIONS = words("int float str bool len abs min max json.loads json.dumps datetime.datetime.strptime")
_SHELL = ("os", "system")
_LISTED_OBJECT = Idiom("get", "read", "key", "s3")
_QUIET = words("debug info warn warning error exception critical getLogger get_logger basicConfig setLevel")


def call(m: Machine, callee: Unknown, args: list[Value], kwargs: dict[str, Value]) -> Value:
    path = callee.path
    if not path:
        return _opaque(m, callee, args, kwargs)
    upkeep_calls.note(m, callee, args, kwargs)
    if idiom := m.idioms.match(path):
        return access.perform(m, idiom, callee, args, kwargs)
    name, dotted = path[-1], ".".join(path)
    if path[0] == "str" and len(path) == 2 and args:  # str.lower(name)
        return m.call(m.attribute(args[0], name, True), args[1:])
    if name == "replace" and callee.reason in (OWN_COLUMNS, UNDERSCORED):
        return Unknown(respelling(args[1] if len(args) > 1 else None))
    if name == "get" and not args and "listed" in callee.options:  # An entry of a listing.
        return access.perform(m, _LISTED_OBJECT, callee, [member(callee, "key")], {})
    if name == "callproc":
        m.findings.leave_open(PROCEDURE)
    if name == "get_paginator" and args[:1] in (["scan"], ["query"]):
        return Unknown("", (*path, "rows"))
    inputs = columns.expressions_in([*args, *kwargs.values()])
    if inputs and dotted in _CONVERSIONS:
        return Expression.combining(inputs)
    if (result := library.library_call(m, dotted, args, kwargs)) is not NotImplemented:
        return result
    if (result := frame_calls.library_call(m, callee, args, kwargs)) is not NotImplemented:
        return result
    starred = len(path) == 1 and name[:1].islower() and not hasattr(builtins, name) and _has_spark_functions(m)
    if starred and (name == "broadcast" or not data_in(args)):
        return columns.function(m, name, args, kwargs)
    if callee.owner and path[-2:-1] and path[-2] in BUILDERS and name not in _CARRIERS:
        if name in ("foreachBatch", "foreach") and args:
            m.call(args[0], [callee.data or Frame.opaque(), Unknown("the batch number")])
            m.store(callee.options, "streamed", True)
        if name in ("partitionBy", "bucketBy", "sortBy") and callee.data:
            mentioning(m, callee.data, *args)
        return callee.owner
    if name == "get" and args and is_text(args[0]) and callee.owner and callee.owner.reason:
        return member(callee.owner, args[0])
    if inputs and name not in _QUIET:
        return Expression.combining(inputs)
    return _opaque(m, callee, args, kwargs)


def _has_spark_functions(m: Machine) -> bool:
    return "pyspark.sql.functions" in list(m.scope.chain())[-1].stars


def _opaque(m: Machine, callee: Unknown, args: list[Value], kwargs: dict[str, Value]) -> Value:
    name, given = callee.path[-1] if callee.path else "", [*args, *kwargs.values()]
    if name in _QUIET:
        return Unknown(path=callee.path)
    m.risks += 1
    data = data_in([callee, *given])
    if name == "open" and given:
        return _open(m, callee, given[0], text(args[1] if len(args) > 1 else kwargs.get("mode", "r")))
    if name in ("write", "writerow", "writerows", "dump") and data:
        for holder in (callee.owner, *args[1:2]):
            while isinstance(holder, Unknown) and holder.reason:
                holder.data, holder = data, holder.owner
    if callee.path and _may_store(callee, list(leaves(given))):
        m.findings.leave_open(Gap(f"{'.'.join(callee.path)} may read or write, and its source is not at hand"))
    for callback in given:
        if isinstance(callback, Function | Bound) and name != "register":
            returned = m.call(
                callback, [Unknown("the data" if data else Unknown().reason, data=data and data.blurred())]
            )
            data = data_in([data, returned])
    own = "" if len(callee.path) == 1 and hasattr(builtins, name) else callee.reason
    imported = (not own or own.startswith("the name ")) and name in _ORIGINS
    reason = _ORIGINS[name] if imported or (name.startswith("get_") and name in _ORIGINS) else own
    reason = reason or reason_of(*given) or f"the result of {name}()"
    if name in ("client", "resource", "Session", "GlueContext", "SparkContext", "getOrCreate"):
        reason = ""
    carried = data if name in _CARRIERS or not data else data.blurred()
    return Unknown(reason, callee.path, carried, callee.options if own else {})


def _open(m: Machine, callee: Unknown, path: Value, mode: str) -> Value:
    """A local file, or through s3fs and its like an object in S3."""
    if "S3FileSystem" in callee.path and isinstance(path, str) and "://" not in path:
        path = f"s3://{path}"
    if isinstance(path, str) and path.startswith(("s3://", "s3a://")):
        idiom = Idiom("open", "read" if "r" in mode else "write", "path", "s3")
        return Unknown("the data", callee.path, data_in([access.perform(m, idiom, callee, [path], {})]))
    return Unknown("a local file", callee.path, m.files.get(text(path)) or data_in([path]))


def _may_store(callee: Unknown, given: list[Value]) -> bool:
    """Whether code that is not at hand is given something with which to read or write."""
    path = callee.path
    if not callee.reason:
        outside = (path[0] not in KNOWN_LIBRARIES and len(path) < 8) or path[0] == "subprocess" or path == _SHELL
        return outside and any(map(_could_be_stored, given))
    if len(path) > 2 or hasattr(builtins, path[0]) or path[-1] == "apply":
        return False
    if callee.reason.startswith("the module "):
        return any(map(_could_be_stored, given))
    undefined_object = len(path) == 2 and path[0][:1].isupper() and callee.reason.startswith("the name ")
    return undefined_object and any(isinstance(value, Frame) for value in given)


def _could_be_stored(value: Value) -> bool:
    if isinstance(value, Unknown):
        return value.path[-1:] in (("spark_session",), ("GlueContext",), ("getOrCreate",))
    return isinstance(value, Frame) or (isinstance(value, str) and ("s3://" in value or "s3a://" in value))
