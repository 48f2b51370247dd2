"""What a script has told one of Spark's readers or writers.

Those keep their settings in the engine, where they cannot be read back. So each call, such as ``option`` or ``mode``,
is also noted in an ``IoRequest`` that is attached to the reader or writer.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from pyspark.sql import SparkSession

from .hooks import Given

# The formats that readers and writers have a method for.
FILE_METHODS = ("csv", "json", "orc", "parquet", "text")
FORMAT_ALIASES = {
    "com.databricks.spark.csv": "csv",
    "hive": "parquet",
    "org.apache.iceberg": "iceberg",
    "org.apache.spark.sql.jdbc": "jdbc",
}
_ATTRIBUTE = "_glue_plus_request"


@dataclass
class IoRequest:
    """The settings of one read or write. Option names are in lower case."""

    format: str | None = None
    options: dict[str, Any] = field(default_factory=dict)
    properties: dict[str, str] = field(default_factory=dict)
    schema: Any = None  # a StructType, or its text
    mode: str = "error"
    keys: list[Any] = field(default_factory=list)  # the partition columns, as names or as Columns
    frame: Any = None  # the DataFrame to write; None in a read
    table: str | None = None  # the name given to ``writeTo``
    has_buckets: bool = False
    is_used: bool = False  # it has been carried out, so its path may be that of the earlier call

    def note(self, given: Given) -> None:
        """Take in the arguments of a call on the reader or writer."""
        if "property" in given:  # tableProperty(property, value)
            self.properties[given["property"]] = given["value"]
        elif "key" in given:  # option(key, value)
            self.options[given["key"].lower()] = given["value"]
        else:
            for name, value in {**given.pop("options", {}), **given}.items():
                if value is not None:
                    self._note_argument(name, value)

    def _note_argument(self, name: str, value: Any) -> None:
        if name in ("format", "source", "provider"):
            self.format = FORMAT_ALIASES.get(value.lower(), value.lower())
        elif name == "schema":
            self.schema = value
        elif name == "saveMode" or (name == "mode" and self.frame is not None):  # A reader's mode is an option.
            self.mode = value.lower()
        elif name in ("partitionBy", "col", "cols"):
            for item in _as_list(value):  # Both partitionBy("a", "b") and partitionBy(["a", "b"]) are allowed.
                self.keys += _as_list(item)
        else:
            self.options[name.lower()] = value

    def paths(self) -> Any:
        """Return the list of paths, or the RDD that the script gave in their place."""
        given = self.options.get("paths") or self.options.get("path") or []
        if isinstance(given, str):
            return [given]
        if isinstance(given, tuple):
            return list(given)
        return given

    def urls(self) -> list[str]:
        """Return the paths, of which an RDD has none."""
        paths = self.paths()
        return paths if isinstance(paths, list) else []


def default_format() -> str:
    """Return the format of a read or write that names none."""
    name = str(SparkSession.active().conf.get("spark.sql.sources.default", "parquet")).lower()
    return FORMAT_ALIASES.get(name, name)


def attach(instance: object, request: IoRequest) -> None:
    vars(instance)[_ATTRIBUTE] = request


def request_of(instance: object) -> IoRequest:
    """Return the request of a reader or writer, which is empty at first."""
    request: IoRequest = vars(instance).setdefault(_ATTRIBUTE, IoRequest())
    return request


def _as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]
