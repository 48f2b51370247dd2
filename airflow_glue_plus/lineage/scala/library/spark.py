"""The calls of Spark, Glue and Hadoop that Scala spells in another way than Python, or that only Scala has.

``spark.read.csv(a, b)`` reads two paths in Scala, while in Python the second would be the schema.
"""

from __future__ import annotations

import re
from dataclasses import replace

from airflow_glue_plus.lineage.datasets.findings import Gap
from airflow_glue_plus.lineage.idiom import Idiom, IdiomTable
from airflow_glue_plus.lineage.io.actions import follow_idiom
from airflow_glue_plus.lineage.io.unknown_code import is_unknown_code
from airflow_glue_plus.lineage.io.upkeep import record_upkeep_call
from airflow_glue_plus.lineage.machine import Machine
from airflow_glue_plus.lineage.values.frame import Frame
from airflow_glue_plus.lineage.values.kinds import Items, Unknown, Value, words
from airflow_glue_plus.lineage.values.unknowns import unknown_from

_FILE_SYSTEM = "FileSystem.get|newInstance"
SCALA_IDIOMS = (
    Idiom("sql", "sql", "sqlText=query", "glue"),  # Scripts import it from the session, or name that as they like.
    Idiom("write.jdbc", "write", "url table properties", "jdbc"),
    Idiom("createDataFrameFromOptions", "read", "connectionType connectionOptions"),
    Idiom("prepareCall|executeLargeUpdate", "sql", "query", "jdbc"),
    Idiom("read|write.cassandraFormat", "set", "table keyspace"),
    Idiom("saveAsObjectFile|saveAsSequenceFile", "write", "path", "s3"),
    Idiom("objectFile|sequenceFile", "read", "path", "s3"),
    Idiom("saveToEs", "write", "resource=table", "elasticsearch"),
    Idiom(f"{_FILE_SYSTEM}.open", "read", "path", "s3"),
    Idiom(f"{_FILE_SYSTEM}.create|append", "write", "path", "s3"),
    Idiom(f"{_FILE_SYSTEM}.rename", "copy", "source path", "s3"),
    Idiom("FileUtil.copy|copyMerge", "copy", "srcFS=_ source dstFS=_ path", "s3"),
)

#: The members of a frame that are no methods in PySpark.
_PROPERTIES = words("write writeStream rdd columns na schema dtypes stat sparkSession sqlContext isStreaming")
#: Methods that scripts call without parentheses, and whose result is not told by their name alone.
_CALLED_WITHOUT_PARENTHESES = words("getOrCreate now currentTimeMillis randomUUID break getQuickstartWriteConfigs")
_FUNCTIONS_IN_CAMEL_CASE = words(
    "countDistinct sumDistinct approxCountDistinct typedLit callUDF shiftLeft shiftRight shiftRightUnsigned bitwiseNOT "
    "toDegrees toRadians monotonicallyIncreasingId"
)
#: The last names of what gives a session or a context.
_SESSIONS = words(
    "GlueContext SparkContext SparkSession SQLContext getSparkSession getOrCreate sparkSession sparkContext"
)
_TAKE_SEVERAL_PATHS = words("load csv json orc text textFile")
#: Hadoop's connector for DynamoDB takes its table from a setting of the job.
_DYNAMODB_CALLS = {
    "hadoopRDD": (Idiom("hadoopRDD", "read", "table", "dynamodb"), "dynamodb.input.tableName"),
    "saveAsHadoopDataset": (Idiom("saveAsHadoopDataset", "write", "table", "dynamodb"), "dynamodb.output.tableName"),
}
#: By a part of their origin, the calls of known libraries that read, write or run code, and have no idiom.
_NOT_FOLLOWED = {
    "": r"textFileStream|createDirectStream|createStream|loadFromMapRDB|bulkPut|bulkLoad|(save|load)\w*(To|From)\w+"
    r"|create(External)?Table|useRepository|es(DF|RDD)|\w+ToPath",
    "ml": r"save|load",
    "mllib": r"save|load\w*",
    "launcher": r"launch|startApplication",
    "streaming": r"build",
    "reflect": r"eval|compile",
    "Class": r"invoke",
}


def is_property(name: str) -> bool:
    return name in _PROPERTIES


def is_always_called(name: str) -> bool:
    return name in _CALLED_WITHOUT_PARENTHESES


def is_named_like_a_function_of_columns(name: str) -> bool:
    """Tell whether ``import functions._`` may bring a name. A team's own functions are mostly in camel case."""
    return name.islower() or name in _FUNCTIONS_IN_CAMEL_CASE


def is_frame_or_session(value: Value) -> bool:
    """Tell whether a function that is given this value could read or write through it."""
    if isinstance(value, Frame):
        return value.flavor != "record"
    return isinstance(value, Unknown) and value.name in _SESSIONS


def call_as_scala(
    machine: Machine, idioms: IdiomTable, callee: Unknown, args: list[Value], kwargs: dict[str, Value]
) -> Value:
    """Follow a call that differs from Python's of the same name. Return ``NotImplemented`` for any other."""
    name = callee.name
    if not callee.path or machine.user_idioms.match(callee.path) or is_unknown_code(machine, callee):
        return NotImplemented
    if re.fullmatch(r"(to|read|write)_\w+", name):  # Spark's to_json is a function of columns, and not pandas' writer.
        return unknown_from(*args)
    idiom = idioms.match(callee.path)
    is_reader = callee.path[-2:-1] in (("read",), ("readStream",))
    if is_reader and name in _TAKE_SEVERAL_PATHS and len(args) > 1:
        return machine.call(callee, [Items(args)])
    if is_reader and name == "jdbc" and len(args) > 3:  # How to partition comes before the properties.
        return machine.call(callee, [*args[:2], args[-1]])
    if callee.path[-2:] in (("DeltaTable", "forPath"), ("DeltaTable", "forName")) and len(args) == 1:
        return machine.call(callee, [Unknown(), *args])  # The session may be left out.
    if name in _DYNAMODB_CALLS and args and isinstance(args[0], dict) and _DYNAMODB_CALLS[name][1] in args[0]:
        idiom, setting = _DYNAMODB_CALLS[name]
        args = [args[0][setting]]
    if callee.path == ("table",):  # After import spark._
        return machine.call(replace(callee, path=("spark", name)), args)
    if idiom and name == "cassandraFormat":
        machine.store(callee.options, "type", "cassandra")
    if idiom:
        record_upkeep_call(machine, callee, args, kwargs)
        return follow_idiom(machine, idiom, callee, args, kwargs)

    _report_if_not_followed(machine, callee)
    return NotImplemented


def _report_if_not_followed(machine: Machine, callee: Unknown) -> None:
    parts = {"", *callee.origin}
    if not callee.origin and callee.path[0][:1].isupper():  # Its class may come from any import with a wildcard.
        for scope in machine.scope.chain():
            parts.update(*(package.split(".") for package in scope.star_imports))
    patterns = [pattern for part, pattern in _NOT_FOLLOWED.items() if part in parts]
    if any(re.fullmatch(pattern, callee.name) for pattern in patterns) and not machine.idioms.match(callee.path):
        machine.findings.add_gap(Gap(f"{callee.name} may read or write, and is not followed"))
