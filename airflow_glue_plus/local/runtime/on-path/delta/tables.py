"""The parts of DeltaTable that have a statement in SQL."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any
from uuid import uuid4

from pyspark.errors import AnalysisException
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql.connect import expressions
from sqlglot import exp

from airflow_glue_plus.local.runtime.data import frames
from airflow_glue_plus.local.runtime.internals import connect
from airflow_glue_plus.local.runtime.run import unsupported
from airflow_glue_plus.local.runtime.sql import delta_writes, lakes

__all__ = ["DeltaTable"]

Value = str | Column
Values = Mapping[str, Value]
# Spark Connect's names for the functions that SQL writes between their arguments.
OPERATORS = {
    "==": "=",
    **{name: name for name in ("!=", "<", "<=", ">", ">=", "<=>", "+", "-", "*", "/", "%", "and", "or")},
}


class DeltaTable:
    """A Delta table. Each method builds the SQL statement that does the same, and runs it."""

    def __init__(self, spark: SparkSession, name: str, alias: str = "target") -> None:
        self._spark = spark
        self._name = name
        self._alias = alias
        self._target = f"{name} AS {frames.quoted(alias)}"

    @classmethod
    def forName(cls, sparkSession: SparkSession, tableOrViewName: str) -> DeltaTable:
        table = cls(sparkSession, tableOrViewName)
        table.toDF().schema  # noqa: B018  (a missing table is an error now, which scripts rely on)
        return table

    @classmethod
    def forPath(cls, sparkSession: SparkSession, path: str) -> DeltaTable:
        if not cls.isDeltaTable(sparkSession, path):
            raise AnalysisException(f"[DELTA_MISSING_DELTA_TABLE] `{path}` is not a Delta table.")
        return cls.forName(sparkSession, f"delta.{frames.quoted(path)}")

    @classmethod
    def isDeltaTable(cls, sparkSession: SparkSession, identifier: str) -> bool:
        lakes.require("delta")
        return delta_writes.exists(identifier)

    def alias(self, aliasName: str) -> DeltaTable:
        return DeltaTable(self._spark, self._name, aliasName)

    def toDF(self) -> DataFrame:
        return self._spark.sql(f"SELECT * FROM {self._name}").alias(self._alias)

    def delete(self, condition: Value | None = None) -> None:
        self._spark.sql(f"DELETE FROM {self._target}{_clause('WHERE', condition)}")

    def update(self, condition: Value | None = None, set: Values | None = None) -> None:
        self._spark.sql(f"UPDATE {self._target} SET {_assignments(set)}{_clause('WHERE', condition)}")

    def merge(self, source: Any, condition: Value) -> DeltaMergeBuilder:
        view = f"merge_source_{uuid4().hex}"
        alias = connect.alias_of(source) or "source"
        source.createOrReplaceTempView(view)
        head = f"MERGE INTO {self._target} USING {view} AS {frames.quoted(alias)}{_clause('ON', condition)}"
        return DeltaMergeBuilder(self._spark, head)


class DeltaMergeBuilder:
    """A MERGE statement, to which each ``when`` method adds a clause."""

    def __init__(self, spark: SparkSession, statement: str) -> None:
        self._spark = spark
        self._statement = statement

    def _when(self, case: str, condition: Value | None, action: str) -> DeltaMergeBuilder:
        return DeltaMergeBuilder(self._spark, f"{self._statement} WHEN {case}{_clause('AND', condition)} THEN {action}")

    def whenMatchedUpdate(self, condition: Value | None = None, set: Values | None = None) -> DeltaMergeBuilder:
        return self._when("MATCHED", condition, f"UPDATE SET {_assignments(set)}")

    def whenMatchedUpdateAll(self, condition: Value | None = None) -> DeltaMergeBuilder:
        return self._when("MATCHED", condition, "UPDATE SET *")

    def whenMatchedDelete(self, condition: Value | None = None) -> DeltaMergeBuilder:
        return self._when("MATCHED", condition, "DELETE")

    def whenNotMatchedInsert(self, condition: Value | None = None, values: Values | None = None) -> DeltaMergeBuilder:
        columns = ", ".join(values or {})
        texts = ", ".join(map(_text, (values or {}).values()))
        return self._when("NOT MATCHED", condition, f"INSERT ({columns}) VALUES ({texts})")

    def whenNotMatchedInsertAll(self, condition: Value | None = None) -> DeltaMergeBuilder:
        return self._when("NOT MATCHED", condition, "INSERT *")

    def whenNotMatchedBySourceDelete(self, condition: Value | None = None) -> DeltaMergeBuilder:
        return self._when("NOT MATCHED BY SOURCE", condition, "DELETE")

    def execute(self) -> None:
        self._spark.sql(self._statement)


def _text(value: Value) -> str:
    """Return a condition or a value as SQL."""
    return value if isinstance(value, str) else _sql(connect.expression_of(value))


def _sql(expression: expressions.Expression) -> str:
    match connect.describe(expression):
        case connect.ColumnNode(name):
            return name
        case connect.SqlNode(text):
            return f"({text})"
        case connect.LiteralNode(value=None):
            return "NULL"
        case connect.LiteralNode(type_name=type_name):
            value = connect.python_value(expression, frames.session().client)
            return f"CAST({exp.Literal.string(value).sql('spark')} AS {type_name})"
        case connect.CastNode(child, type_name):
            return f"CAST({_sql(child)} AS {type_name})"
        case connect.CaseNode(branches, otherwise):
            whens = " ".join(f"WHEN {_sql(test)} THEN {_sql(result)}" for test, result in branches)
            default = "NULL" if otherwise is None else _sql(otherwise)
            return f"CASE {whens} ELSE {default} END"
        case connect.FunctionNode(name, arguments):
            return _call_sql(name, [_sql(argument) for argument in arguments])
    raise unsupported(f"{expression} as a condition or value of a DeltaTable method", "Write it as SQL text.")


def _call_sql(name: str, arguments: list[str]) -> str:
    if name in OPERATORS:
        operation = f" {OPERATORS[name]} ".join(arguments)
        return f"({operation})"
    if name == "in":
        tested, *choices = arguments
        return f"({tested} IN ({', '.join(choices)}))"
    return f"{name}({', '.join(arguments)})"


def _clause(word: str, condition: Value | None) -> str:
    return "" if condition is None else f" {word} ({_text(condition)})"


def _assignments(values: Values | None) -> str:
    return ", ".join(f"{name} = {_text(value)}" for name, value in (values or {}).items())
