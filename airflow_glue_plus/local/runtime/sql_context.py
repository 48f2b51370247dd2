"""Spark's older entry point, which a GlueContext also is."""

from __future__ import annotations

from operator import attrgetter
from typing import Any

from pyspark.sql import DataFrame, SparkSession

# SQLContext's names, and where a session has each.
SESSION_NAMES = {
    **{name: name for name in ("createDataFrame", "range", "read", "readStream", "sql", "table", "udf")},
    **{name: f"catalog.{name}" for name in ("cacheTable", "clearCache", "uncacheTable")},
    "dropTempTable": "catalog.dropTempView",
    "getConf": "conf.get",
    "registerFunction": "udf.register",
    "setConf": "conf.set",
    "_jsc": "_jsc",
    "_jvm": "_jvm",
    "_sc": "sparkContext",
}


class SqlContext:
    """Stands in for ``SQLContext``, by passing each of its names on to the session."""

    def __init__(self, sparkContext: Any = None, sparkSession: SparkSession | None = None, **_: Any) -> None:
        self.sparkSession = sparkSession or SparkSession.builder.getOrCreate()

    @classmethod
    def getOrCreate(cls, sc: Any = None) -> SqlContext:
        return cls(sc)

    def registerDataFrameAsTable(self, df: DataFrame, tableName: str) -> None:
        df.createOrReplaceTempView(tableName)

    def tableNames(self, dbName: str | None = None) -> list[str]:
        """Return the names of a database's tables, or the current one's, and of the temporary views."""
        return [table.name for table in self.sparkSession.catalog.listTables(dbName)]

    def tables(self, dbName: str | None = None) -> DataFrame:
        """As ``tableNames``, in a frame with the columns ``namespace``, ``tableName`` and ``isTemporary``."""
        rows = []
        for table in self.sparkSession.catalog.listTables(dbName):
            rows.append((".".join(table.namespace or []), table.name, table.isTemporary))
        return self.sparkSession.createDataFrame(rows, "namespace string, tableName string, isTemporary boolean")

    def __getattr__(self, name: str) -> Any:
        if name not in SESSION_NAMES:
            raise AttributeError(f"'{type(self).__name__}' object has no attribute '{name}'", name=name, obj=self)
        return attrgetter(SESSION_NAMES[name])(self.sparkSession)
