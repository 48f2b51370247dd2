"""A table in the Glue catalog: where its files are, how they are laid out, and how to read and add to them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.types import StructField, StructType

from airflow_glue_plus.catalog.table import TableNotFoundError
from airflow_glue_plus.errors import InputError
from airflow_glue_plus.paths.hive import NULL_PARTITION

from .. import storage
from ..run import current, unsupported, warn
from ..storage import StoredFile
from . import decode, frames, reading, types, writing

if TYPE_CHECKING:
    from mypy_boto3_glue.type_defs import PartitionTypeDef

# A word in the name of a table's SerDe, or its classification, and the format that it means.
FORMAT_WORDS = {
    **{name: name for name in ("parquet", "orc", "json", "xml", "avro", "csv")},
    "lazysimple": "csv",
}


class PartitionLocation(NamedTuple):
    location: str
    values: writing.Partition


@dataclass
class ScriptTable:
    """A catalog table as a script uses it. ``definition`` is what GetTable gave."""

    database: str
    definition: dict[str, Any]
    selector: str | None = None  # what the script wrote after an Iceberg table's name, such as ``branch_audit``

    @classmethod
    def find(cls, database: str, name: str) -> ScriptTable | None:
        glue = current().glue
        try:
            reply = glue.get_table(DatabaseName=database.lower(), Name=name.lower())
        except glue.exceptions.EntityNotFoundException:
            return None
        return cls(database.lower(), dict(reply["Table"]))

    @classmethod
    def get(cls, database: str, name: str) -> ScriptTable:
        table = cls.find(database, name)
        if table is None:
            raise TableNotFoundError(f"Entity Not Found: the Glue catalog has no table {database}.{name}.")
        return table

    @property
    def name(self) -> str:
        return f"{self.database}.{self.short_name}"

    @property
    def short_name(self) -> str:
        return str(self.definition["Name"])

    @property
    def sql_name(self) -> str:
        return f"{frames.quoted(self.database)}.{frames.quoted(self.short_name)}"

    @property
    def descriptor(self) -> dict[str, Any]:
        return dict(self.definition.get("StorageDescriptor", {}))

    @property
    def settings(self) -> dict[str, str]:
        """The parameters of the table's storage, of the table and of its SerDe. The later ones win."""
        settings: dict[str, str] = {}
        for holder in (self.descriptor, self.definition, self.descriptor.get("SerdeInfo", {})):
            settings |= holder.get("Parameters", {})
        return settings

    @property
    def columns(self) -> dict[str, str]:
        return {column["Name"]: column.get("Type", "string") for column in self.descriptor.get("Columns", [])}

    @property
    def keys(self) -> dict[str, str]:
        return {key["Name"]: key.get("Type", "string") for key in self.definition.get("PartitionKeys", [])}

    @property
    def schema(self) -> StructType:
        return types.struct_of(self.columns | self.keys)

    @property
    def lake_format(self) -> str | None:
        """``iceberg`` or ``delta``, for a table of either kind."""
        for name in ("table_type", "spark.sql.sources.provider", "classification"):
            kind = self.settings.get(name, "").lower()
            if kind in ("iceberg", "delta"):
                return kind
        return None

    @property
    def location(self) -> str:
        serde_parameters = self.descriptor.get("SerdeInfo", {}).get("Parameters", {})
        location = serde_parameters.get("path") or self.descriptor.get("Location") or ""
        if not storage.in_s3(location):
            kind = self.settings.get("classification") or self.definition.get("TableType", "unknown")
            raise unsupported(f"the table {self.name} ({kind}), whose data is not in S3")
        return storage.normalize(location)

    @property
    def format(self) -> str:
        if "hudi" in self.descriptor.get("InputFormat", "").lower():
            raise unsupported(f"the Hudi table {self.name}")
        serde = self.descriptor.get("SerdeInfo", {}).get("SerializationLibrary", "")
        for hint in (self.settings.get("classification", ""), serde):
            for word, format in FORMAT_WORDS.items():
                if word in hint.lower():
                    return format
        raise unsupported(f"the table {self.name}, whose SerDe is '{serde}' and which has no classification it knows")

    @property
    def csv(self) -> decode.CsvLayout:
        settings = self.settings
        separator = settings.get("separatorChar") or settings.get("field.delim") or settings.get("delimiter")
        if not separator:
            made_by_hive = "LazySimple" in str(self.descriptor.get("SerdeInfo")) and "classification" not in settings
            separator = "\1" if made_by_hive else ","
        return decode.CsvLayout(
            separator=separator.replace("\\t", "\t"),
            quote=settings.get("quoteChar", '"'),
            escape=settings.get("escapeChar") or settings.get("escape.delim"),
            skip_rows=int(settings.get("skip.header.line.count", 0)),
            names=tuple(self.columns),
        )

    def partitions(self, expression: str = "") -> list[PartitionTypeDef]:
        """Return the catalog's partitions: all, or those that meet an expression of GetPartitions."""
        paginator = current().glue.get_paginator("get_partitions")
        if expression:
            pages = paginator.paginate(DatabaseName=self.database, TableName=self.short_name, Expression=expression)
        else:
            pages = paginator.paginate(DatabaseName=self.database, TableName=self.short_name)
        return [partition for page in pages for partition in page["Partitions"]]

    def read(
        self,
        predicate: str = "",
        expression: str = "",
        choose: Callable[[list[StoredFile]], list[StoredFile]] = list,
        file_column: str | None = None,
    ) -> DataFrame:
        """Read as a DynamicFrame does: CSV takes the table's columns, and other formats keep their own.

        :param predicate: Spark SQL that picks partitions.
        :param expression: The same, for the catalog to apply.
        :param choose: Picks the files to read from those of the partitions.
        :param file_column: A column to add, with the URL of each row's file.
        """
        partition_of = {}
        for folder in self.locations(predicate, expression):
            for listed in storage.data_files(folder.location):
                partition_of[listed.file] = folder.values
        sources = {}
        for file in choose(list(partition_of)):
            sources[file.url] = dict(partition_of[file])
            if file_column:
                sources[file.url][file_column] = file.url
        frame = reading.read(sources, self._decoder())
        current().record("inputs", "glue", self.name)

        declared = self.keys
        if self.format == "csv":
            declared = self.columns | self.keys
        fields = []
        for field in frame.schema:
            if field.name in declared:
                field = StructField(field.name, types.parse(declared[field.name]))
            fields.append(field)
        return types.conform_frame(frame, StructType(fields))

    def locations(self, predicate: str = "", expression: str = "", *, quiet: bool = False) -> list[PartitionLocation]:
        """Return the folder of each partition that the filters of ``read`` pick, or the table's if it has no keys."""
        if not self.keys:
            if predicate.strip():
                raise InputError(f"The push-down predicate needs partition columns, and {self.name} has none.")
            return [PartitionLocation(self.location, {})]
        found = []
        for partition in self.partitions(expression):
            texts = (None if value == NULL_PARTITION else value for value in partition["Values"])
            values = dict(zip(self.keys, texts, strict=True))
            location = partition.get("StorageDescriptor", {}).get("Location")
            found.append(PartitionLocation(location or storage.partition_url(self.location, values), values))
        if not found and not expression and not quiet:
            warn(f"{self.name} has partition keys and no partitions, so it reads as empty. Crawl it or add them.")
        if found and predicate.strip():
            return self._where(found, predicate)
        return found

    def _where(self, folders: list[PartitionLocation], predicate: str) -> list[PartitionLocation]:
        """Have the engine apply the predicate to a frame with one numbered row for each partition."""
        rows = [folder.values | {"#": str(number)} for number, folder in enumerate(folders)]
        schema = types.struct_of(self.keys | {"#": "int"})
        frame = types.conform_frame(frames.to_frame(pa.Table.from_pylist(rows)), schema)
        numbers = sorted(row["#"] for row in frame.where(predicate).collect())
        return [folders[number] for number in numbers]

    def _decoder(self) -> reading.Decoder:
        compression = self.settings.get("compressionType")
        if self.format == "csv":
            layout = self.csv
            codec = reading.CODECS.get(str(compression).lower())
            markers = [self.settings.get("serialization.null.format", "\\N")]
            return lambda url: decode.with_nulls(decode.csv_table(decode.content(url, codec), layout), markers)
        if self.format == "json" and list(self.columns) == ["array"]:  # how a crawler lists files that are one array
            return lambda url: [{"array": value} for value in decode.json_values(decode.text(decode.content(url)))]
        return reading.glue_decoder(self.format, self.settings, compression)

    def write(
        self, frame: DataFrame, keys: Sequence[str] | None = None, replace: writing.Replace = "nothing"
    ) -> list[writing.Partition]:
        """Add files in the table's own layout, and return the partitions that got one. The catalog is not changed."""
        options: Mapping[str, Any] = {}
        if self.format == "csv":
            layout = self.csv
            options = {"separator": layout.separator, "quoteChar": layout.quote, "writeHeader": layout.skip_rows > 0}
            frame = self._in_column_order(frame)
        format = writing.glue_format(self.format, options)
        if keys is None:
            keys = list(self.keys)
        written = writing.write(frame, self.location, format, keys, replace)
        current().record("outputs", "glue", self.name)
        return written

    def _in_column_order(self, frame: DataFrame) -> DataFrame:
        """Return the table's columns and then the frame's others, as a CSV file's columns are found by position."""
        known = [name for name in self.columns if name not in self.keys]
        known_lower = {name.lower() for name in known}
        added = [name for name in frame.columns if name.lower() not in known_lower]
        in_frame = {field.name.lower(): field for field in frame.schema}
        fields = [in_frame.get(name.lower()) or self.schema[name] for name in (*known, *added)]
        return types.conform_frame(frame, StructType(fields))
