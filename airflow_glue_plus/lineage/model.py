"""What extraction returns: datasets, the flows between them, column edges, and what could not be known."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, Literal

from airflow_glue_plus.errors import InputError

#: Version 2 adds ``column_gaps``. A result without any is still stored as version 1, which older releases read.
FORMAT_VERSION = 2

Direction = Literal["input", "output"]
Derivation = Literal["identity", "transformation", "aggregation"]
#: ``list`` and ``delete`` are done to keys in S3. ``alter`` changes or drops a table or its partitions in the catalog.
Verb = Literal["read", "write", "list", "delete", "alter"]


@dataclass(frozen=True, order=True)
class Dataset:
    """A table, stream or S3 location. Two are equal when platform and name are; the rest is detail where known."""

    platform: str
    name: str
    host: str | None = field(default=None, compare=False, repr=False)
    port: int | None = field(default=None, compare=False, repr=False)
    #: The Glue connection through which it is reached.
    connection: str | None = field(default=None, compare=False, repr=False)
    #: The catalog id of a Glue table, or the account in the ARN of a DynamoDB table or Kinesis stream.
    account: str | None = field(default=None, compare=False, repr=False)
    region: str | None = field(default=None, compare=False, repr=False)
    #: For S3: "object" when the call takes exactly one key, "prefix" when it takes or may take a folder.
    s3_kind: Literal["object", "prefix"] | None = field(default=None, compare=False, repr=False)
    #: For a Glue table: the ``bucket/key`` at which the script itself says the table is stored.
    location: str | None = field(default=None, compare=False, repr=False)
    #: For an output: the columns known to be written. There may be more.
    columns: tuple[str, ...] = field(default=(), compare=False, repr=False)
    #: The lines of the main script that lead to the read or write.
    lines: tuple[int, ...] = field(default=(), compare=False, repr=False)
    #: What told of it: the script's code, a visual job's nodes, Glue Studio's comments, or the user.
    found_in: Literal["code", "nodes", "comments", "declared"] = field(default="code", compare=False, repr=False)
    #: For S3, in ``Lineage.uses`` only: the path with its wildcards, where ``name`` is just the folder above them.
    glob: str | None = field(default=None, compare=False, repr=False, kw_only=True)

    def __str__(self) -> str:
        if self.platform == "s3":
            return f"s3://{self.name}"
        return f"{self.platform}:{self.name}"

    @classmethod
    def parse(cls, text: str) -> Dataset:
        """Read what ``str()`` gives: ``s3://bucket/key`` or ``platform:name``."""
        platform, _, name = text.strip().partition(":")
        platform = platform.lower()
        if platform in ("s3", "s3a", "s3n"):
            platform = "s3"
            name = name.strip("/")
        if not (platform.isidentifier() and name) or name.startswith("//"):
            raise InputError("Write a dataset as s3://bucket/key or platform:name, such as glue:sales.orders.")
        return cls(platform, name, found_in="declared", s3_kind="prefix" if platform == "s3" else None)

    def merge(self, other: Dataset) -> Dataset:
        """Return this dataset, with the details that only another sighting of it has."""
        missing = [detail.name for detail in fields(self) if getattr(self, detail.name) is None]
        details = {name: getattr(other, name) for name in missing}
        if other.s3_kind == "prefix":  # A prefix covers the object of the same name.
            details["s3_kind"] = "prefix"
        columns = tuple(dict.fromkeys(self.columns + other.columns))
        lines = tuple(sorted({*self.lines, *other.lines}))
        return replace(self, **details, columns=columns, lines=lines)


@dataclass(frozen=True, order=True)
class ColumnEdge:
    """The value of one output column is computed from one input column."""

    output: Dataset
    output_column: str
    input: Dataset
    input_column: str
    derivation: Derivation = field(default="identity", compare=False)


@dataclass(frozen=True, order=True)
class Flow:
    """Rows of one input reach, or decide the rows of, one output."""

    output: Dataset
    input: Dataset
    #: Columns that the script never names pass through too. With the input's schema they become edges instead.
    other_columns: bool = field(default=False, compare=False)


@dataclass(frozen=True)
class Unresolved:
    """A read or write whose dataset cannot be known without running the script."""

    line: int
    reason: str
    direction: Direction | None = None
    platform: str | None = None
    #: The start of the name, where that much is known: ``bucket/exports/day=``.
    prefix: str | None = None

    def __str__(self) -> str:
        return f"line {self.line}: {self.reason}"


@dataclass(frozen=True)
class Notice:
    """Something that kept part of a script from being read. Line 0 stands for the script as a whole."""

    line: int
    message: str

    def __str__(self) -> str:
        if self.line:
            return f"line {self.line}: {self.message}"
        return self.message


@dataclass(frozen=True)
class DataUse:
    """One thing that a script does to a dataset."""

    dataset: Dataset
    verb: Verb


@dataclass(frozen=True)
class Uses:
    """What a script needs permission for. That is more than lineage, which has no deletes, listings or scratch."""

    data: tuple[DataUse, ...] = ()
    #: Datasets whose names are not known.
    unresolved: tuple[Unresolved, ...] = ()
    #: Whatever else may need a permission that is not among these.
    notices: tuple[Notice, ...] = ()


@dataclass(frozen=True)
class ColumnKnowledge:
    """What is sure about columns, beyond the edges. All names are in lower case."""

    #: For each input that has no schema, the columns that the script mentions, be it only in a filter or a join.
    mentioned: Mapping[Dataset, frozenset[str]] = field(default_factory=dict)
    #: The outputs that have no other columns than their ``columns``.
    fully_listed: frozenset[Dataset] = frozenset()
    #: For each other output, the columns that the script removes from every write.
    removed: Mapping[Dataset, frozenset[str]] = field(default_factory=dict)
    #: For each output, the columns that only some branches of the script write.
    sometimes: Mapping[Dataset, frozenset[str]] = field(default_factory=dict)
    #: The outputs that are filled by position while the table's columns are not known, so that they list none.
    by_position: frozenset[Dataset] = frozenset()


@dataclass(frozen=True)
class Lineage:
    """All that one script reads and writes. It holds no credential and no text of the script."""

    inputs: tuple[Dataset, ...] = ()
    outputs: tuple[Dataset, ...] = ()
    columns: tuple[ColumnEdge, ...] = ()
    flows: tuple[Flow, ...] = ()
    unresolved: tuple[Unresolved, ...] = ()
    warnings: tuple[Notice, ...] = ()
    #: Where edges are missing, and why. The datasets are right all the same, so ``complete`` does not count these.
    column_gaps: tuple[Notice, ...] = field(default=(), kw_only=True)
    #: For IAM policies. It is not stored.
    uses: Uses = field(default=Uses(), compare=False, repr=False, kw_only=True)
    #: For plans. It is not stored either.
    column_knowledge: ColumnKnowledge = field(default=ColumnKnowledge(), compare=False, repr=False, kw_only=True)

    @property
    def complete(self) -> bool:
        """Whether every read and write that was met has a name, and the whole script was read."""
        return not self.unresolved and not self.warnings

    def to_dict(self) -> dict[str, Any]:
        """Return plain JSON values. Edges and flows name their datasets as ``str()`` does."""
        data = {
            "version": 1,
            "inputs": [_known_fields(dataset) for dataset in self.inputs],
            "outputs": [_known_fields(dataset) for dataset in self.outputs],
            "flows": [_with_dataset_names(flow) for flow in self.flows],
            "columns": [_with_dataset_names(edge) for edge in self.columns],
            "unresolved": [_known_fields(gap) for gap in self.unresolved],
            "warnings": [_known_fields(notice) for notice in self.warnings],
        }
        if self.column_gaps:
            data |= {"version": FORMAT_VERSION, "column_gaps": [_known_fields(gap) for gap in self.column_gaps]}
        return data

    def to_json(self) -> str:
        """Return the text to store. It has a format version."""
        return json.dumps(self.to_dict(), indent=2)

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Lineage:
        """Read what ``to_dict`` gives. Anything else, or another version of the format, is an ``InputError``."""
        version = data.get("version") if isinstance(data, dict) else None
        if version not in (1, FORMAT_VERSION):
            raise InputError(
                f"This lineage has format version {version}, and this release reads 1 and {FORMAT_VERSION}. "
                "If it was written by a newer release, upgrade airflow-glue-plus."
            )
        try:
            inputs = _datasets_by_name(data["inputs"])
            outputs = _datasets_by_name(data["outputs"])

            def with_datasets(item: dict[str, Any]) -> dict[str, Any]:
                return item | {"input": inputs[item["input"]], "output": outputs[item["output"]]}

            return cls(
                inputs=tuple(inputs.values()),
                outputs=tuple(outputs.values()),
                columns=tuple(ColumnEdge(**with_datasets(item)) for item in data["columns"]),
                flows=tuple(Flow(**with_datasets(item)) for item in data["flows"]),
                unresolved=tuple(Unresolved(**item) for item in data["unresolved"]),
                warnings=tuple(Notice(**item) for item in data["warnings"]),
                column_gaps=tuple(Notice(**item) for item in data.get("column_gaps", ())),
            )
        except (KeyError, TypeError, AttributeError) as error:
            raise InputError(f"This is not stored lineage: {error!r}") from error

    @classmethod
    def from_json(cls, text: str | bytes) -> Lineage:
        """Read what ``to_json`` gives."""
        try:
            return cls.from_dict(json.loads(text))
        except json.JSONDecodeError as error:
            raise InputError(f"This is not stored lineage: {error}") from error


def _known_fields(item: Dataset | Unresolved | Notice) -> dict[str, Any]:
    """Return the fields that have a value, with lists for tuples."""
    known = {}
    for name, value in asdict(item).items():
        if value not in (None, ()):
            known[name] = list(value) if isinstance(value, tuple) else value
    return known


def _with_dataset_names(link: Flow | ColumnEdge) -> dict[str, Any]:
    return vars(link) | {"output": str(link.output), "input": str(link.input)}


def _datasets_by_name(items: Iterable[dict[str, Any]]) -> dict[str, Dataset]:
    datasets = {}
    for item in items:
        dataset = Dataset(**item)
        datasets[str(dataset)] = replace(dataset, columns=tuple(dataset.columns), lines=tuple(dataset.lines))
    return datasets
