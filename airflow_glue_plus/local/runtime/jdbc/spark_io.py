"""``spark.read`` and ``DataFrame.write`` with the format ``jdbc``, and their methods of that name."""

from __future__ import annotations

from typing import Any

import pyarrow as pa
from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame
from pyspark.sql.types import StructField, StructType

from airflow_glue_plus.errors import InputError

from ..arguments import is_true
from ..data import frames, types
from ..io_requests import IoRequest
from .client import Database, refuse_other_options

# A script often gives one set of options to reads and writes alike, and each passes over those of the other.
OPTIONS = ("url", "dbtable", "query", "preparequery", "predicates", "customschema", "truncate", "cascadetruncate")
PARTITIONING = ("lowerbound", "upperbound", "numpartitions")


def transfer(request: IoRequest) -> DataFrame | None:
    """Carry out a read or a write."""
    options = dict(request.options)
    # The methods named jdbc take the table, the partition column and the other options under names of their own.
    options |= {name.lower(): value for name, value in options.pop("properties", {}).items()}
    for argument, option in (("table", "dbtable"), ("column", "partitioncolumn")):
        if argument in options:
            options[option] = options.pop(argument)
    refuse_other_options(options, OPTIONS)
    if not options.get("url"):
        raise InputError("JDBC needs the option 'url'.")
    if bool(options.get("dbtable")) == bool(options.get("query")):
        raise InputError("JDBC needs one of the options 'dbtable' and 'query', and not both.")
    if request.frame is None:
        if request.schema:
            raise AnalysisException("JDBC takes no schema. Use the option customSchema.")
        return _read(options)
    _write(request, options)
    return None


def _read(options: dict[str, Any]) -> DataFrame:
    if options.get("partitioncolumn"):
        if options.get("query"):
            raise InputError(
                "JDBC takes no 'partitionColumn' with 'query'. Give the query as 'dbtable', with an alias."
            )
        if any(options.get(name) is None for name in PARTITIONING):
            raise InputError("'partitionColumn' needs 'lowerBound', 'upperBound' and 'numPartitions' too.")
    # These are the queries that Spark sends: one for each predicate.
    source = options.get("dbtable") or f"({options['query']}) spark_query"
    query = f"{options.get('preparequery', '')} SELECT * FROM {source}"
    queries = [f"{query} WHERE {predicate}" for predicate in options.get("predicates", ())] or [query]
    database = Database(options["url"])
    frame = frames.to_frame(pa.concat_tables(map(database.query, queries)))
    if options.get("customschema"):
        return _with_types(frame, types.parse_schema(options["customschema"]))
    return frame


def _with_types(frame: DataFrame, custom: StructType) -> DataFrame:
    """Give the columns that ``customSchema`` names its types, and leave the others as they are."""
    kinds = {field.name.lower(): field.dataType for field in custom}
    fields = [StructField(field.name, kinds.get(field.name.lower(), field.dataType)) for field in frame.schema]
    return types.conform_frame(frame, StructType(fields))


def _write(request: IoRequest, options: dict[str, Any]) -> None:
    if not options.get("dbtable"):
        raise InputError("A JDBC write needs the option 'dbtable', and takes no 'query'.")
    mode = request.mode
    if mode in ("errorifexists", "default"):
        mode = "error"
    elif mode == "overwrite" and is_true(options.get("truncate")):
        mode = "truncate"
    Database(options["url"]).write(request.frame, options["dbtable"], mode)
