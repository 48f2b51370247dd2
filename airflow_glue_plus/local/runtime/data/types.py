"""Spark's types from the names that the catalog and ``awsglue`` give them, and conversions between them."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T
from pyspark.sql.pandas.types import from_arrow_type

from airflow_glue_plus.catalog import hive_types

from . import frames

GLUE_NAMES = {"integer": "int", "void": "null", "timestamp_ntz": "timestamp"}
NESTED = (T.StructType, T.ArrayType, T.MapType)


def glue_name(kind: T.DataType) -> str:
    """Return the name that a DynamicFrame's schema has for a type."""
    if is_choice(kind):
        return "choice"
    return GLUE_NAMES.get(kind.typeName(), kind.typeName())


def is_choice(kind: T.DataType) -> bool:
    """Tell whether this is how a DataFrame shows a choice: a struct whose members are named after their types."""
    if not isinstance(kind, T.StructType) or len(kind) < 2:
        return False
    return all(member.name == glue_name(member.dataType) for member in kind)


def parse(text: str) -> T.DataType:
    """Read a Hive type, such as ``array<struct<id:bigint>>``."""
    return from_arrow_type(hive_types.to_arrow(text))


def parse_schema(ddl: str) -> T.StructType:
    """Read a schema as Spark's readers take it: ``id int, name string``."""
    return frames.session().createDataFrame([], ddl).schema


def struct_of(columns: Mapping[str, str]) -> T.StructType:
    return T.StructType([T.StructField(name, parse(kind)) for name, kind in columns.items()])


def conform(value: Column, source: T.DataType, target: T.DataType) -> Column:
    """Convert a value. Struct members are matched by name, and what does not fit becomes null."""
    if source.simpleString() == target.simpleString():
        return value
    if isinstance(source, T.StructType) and is_choice(source) and not is_choice(target):
        return F.coalesce(*(conform(value[member.name], member.dataType, target) for member in source))
    if isinstance(source, T.StructType) and isinstance(target, T.StructType):
        members = [_member(value.getField, source, wanted) for wanted in target]
        return F.when(value.isNotNull(), F.struct(*members))
    if isinstance(source, T.ArrayType) and isinstance(target, T.ArrayType):
        return F.transform(value, lambda item: conform(item, source.elementType, target.elementType))
    if isinstance(source, T.StructType) and isinstance(target, T.MapType):
        keys_and_values = []
        for member in source:
            keys_and_values += [F.lit(member.name), conform(value[member.name], member.dataType, target.valueType)]
        filled = F.map_filter(F.create_map(*keys_and_values), lambda _, item: item.isNotNull())
        return F.when(value.isNotNull(), filled)
    if isinstance(source, NESTED) and target == T.StringType():
        return F.to_json(value)
    if isinstance(source, NESTED) != isinstance(target, NESTED) or target == T.NullType():
        return F.lit(None).cast(target)
    return value.cast(target)


def conform_frame(frame: DataFrame, schema: T.StructType) -> DataFrame:
    """Return the schema's columns, found by name in any letter case."""
    return frame.select([_member(frames.column, frame.schema, wanted) for wanted in schema])


def computed(frame: DataFrame) -> DataFrame:
    """Compute a frame now, and return its rows with the same types. Every column may then hold nulls."""
    return conform_frame(frames.to_frame(frames.to_arrow(frame)), frame.schema)


def _member(get: Callable[[str], Column], source: T.StructType, wanted: T.StructField) -> Column:
    """Return the wanted field from a frame or a struct, whose fields ``get`` gives by name. Null if it lacks it."""
    for field in source:
        if field.name.lower() == wanted.name.lower():
            return conform(get(field.name), field.dataType, wanted.dataType).alias(wanted.name)
    return F.lit(None).cast(wanted.dataType).alias(wanted.name)
