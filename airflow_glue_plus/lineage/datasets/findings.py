"""Collects reads, writes and gaps as the interpreter meets them, and turns them into a ``Lineage``.

``read(orders)`` notes an input and returns its frame. ``write(daily, frame)`` notes an output and keeps the frame.
``result()`` then gives an edge for each origin of each column of the frames that were written.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from airflow_glue_plus.lineage.datasets.graph import Graph, Sightings, add_sighting
from airflow_glue_plus.lineage.datasets.layouts import TableLayout
from airflow_glue_plus.lineage.datasets.use_log import UseLog, escape_glob
from airflow_glue_plus.lineage.endpoint import Endpoint
from airflow_glue_plus.lineage.fetching import Fetched
from airflow_glue_plus.lineage.model import (
    ColumnKnowledge,
    Dataset,
    Direction,
    Lineage,
    Notice,
    Unresolved,
    Verb,
)
from airflow_glue_plus.lineage.values.frame import Frame
from airflow_glue_plus.lineage.values.holes import has_hole, known_start
from airflow_glue_plus.lineage.values.unknowns import reason_of

#: Gives the URL or endpoint of a Glue connection's name.
Connections = Callable[[str], Endpoint | str | None]
#: Gives the column names of a dataset.
Schemas = Callable[[Dataset], Sequence[str] | None]


class Gap(NamedTuple):
    """A dataset that can't be named. With its line and direction, it becomes an ``Unresolved``."""

    reason: str
    platform: str | None = None
    prefix: str | None = None


#: What a read or write is aimed at.
Target = Dataset | Gap
STORED_PROCEDURE = Gap("a stored procedure is called, and its body is not in the script")


class Findings:
    """All that has been found in one script so far."""

    def __init__(
        self, connections: Connections | None = None, schemas: Schemas | None = None, fetched: Fetched | None = None
    ) -> None:
        self.fetched = fetched or Fetched()
        #: The line of the main script that is being followed.
        self.line = 0
        self.inputs: Sightings = {}
        self.outputs: Sightings = {}
        # Dicts serve as sets that keep their order.
        self.unresolved: dict[Unresolved, None] = {}
        self.warnings: dict[Notice, None] = {}
        self.uses = UseLog()
        #: The tables that the script creates without rows.
        self.layouts: dict[Target | None, TableLayout] = {}
        #: Outputs that the script reads after writing them.
        self._read_back: Sightings = {}
        self._written_frames: dict[Target, list[Frame]] = {}
        #: Outputs with a write whose rows are not known.
        self._written_unseen: set[Target] = set()
        self._frames: dict[Dataset, Frame] = {}
        self._endpoints: dict[str, Endpoint] = {}
        self._connections = connections
        self._schemas = schemas

    def warn(self, message: str, line: int | None = None) -> None:
        """Record that a part of the script was not read, by default at the current line."""
        self.warnings[Notice(self.line if line is None else line, message)] = None

    def endpoint(self, connection: str) -> Endpoint:
        """Return the server behind a Glue connection, which is looked up once."""
        if connection not in self._endpoints:
            found = self._connections(connection) if self._connections else None
            if isinstance(found, str):
                found = Endpoint.from_url(found)
            self._endpoints[connection] = found or Endpoint()
        return self._endpoints[connection]

    def frame_of(self, target: Target | None) -> Frame:
        """Return a dataset's frame, without counting it as read."""
        if not isinstance(target, Dataset):
            return Frame.opaque()
        if target not in self._frames:
            names = self._schemas(target) if self._schemas else None
            self._frames[target] = Frame.of_dataset(target, names)
        return self._frames[target]

    def columns_of(self, target: Target | None) -> list[str]:
        """Return a table's columns in order, from the script's own CREATE or from its schema. Empty if not known."""
        layout = self.layouts.get(target)
        if layout and layout.columns and not layout.if_not_exists:
            return layout.names()
        from_schema = [column.name for column in self.frame_of(target).columns]
        return from_schema or (layout.names() if layout and layout.columns else [])

    def dataset_of(self, frame: Frame | None) -> Dataset | None:
        """Return the dataset whose rows a frame is, just as they were read."""
        for dataset in frame.inputs if frame else ():
            if self._frames.get(dataset) is frame:
                return dataset
        return None

    def read(self, target: Target) -> Frame:
        """Record a read, and return the frame that it gives."""
        is_read_back = target in self.outputs and target not in self.inputs
        self._note(target, "input", self._read_back if is_read_back else self.inputs)
        self.use(target, "read")
        frame = self.frame_of(target)
        if frame.unnamed:
            for written in self._written_frames.get(target, ()):
                for column in written.known_columns():
                    frame.find(column.name)  # What the script wrote there is known to be there.
        return frame

    def write(self, target: Target, frame: Frame | None = None) -> None:
        """Record a write, with the rows that are written if they are known."""
        self._note(target, "output", self.outputs)
        self.use(target, "write")
        if frame and isinstance(target, Dataset):
            if frame.by_position:
                frame = frame.inserted_into(self.columns_of(target))
            self.add_written_frame(target, frame)
        else:
            self._written_unseen.add(target)

    def add_written_frame(self, output: Dataset, frame: Frame) -> None:
        """Record rows that go into a dataset which is known to be an output."""
        self._written_frames.setdefault(output, []).append(frame)

    def add_dataset(self, dataset: Dataset, direction: Direction) -> None:
        """Add a dataset that is known from elsewhere than the code, and so has no line."""
        sightings = self.inputs if direction == "input" else self.outputs
        add_sighting(sightings, replace(dataset, lines=(), glob=None))

    def add_gap(self, gap: Gap, direction: Direction | None = None) -> None:
        """Record that the current line reads or writes a dataset which can't be named."""
        unresolved = Unresolved(self.line, gap.reason, direction, gap.platform, gap.prefix)
        self.unresolved[unresolved] = None
        self.uses.add_unresolved(unresolved)

    def use(self, target: Target | None, verb: Verb) -> None:
        """Record what the script needs permission to do to a dataset. This adds nothing to its lineage."""
        if isinstance(target, Dataset) and target.glob:
            target = _whole_path(target, target.glob, verb)
        if isinstance(target, Dataset):
            self.uses.add(target, verb)
        elif target:
            direction: Direction = "input" if verb in ("read", "list") else "output"
            self.uses.add_unresolved(Unresolved(self.line, target.reason, direction, target.platform, target.prefix))

    def cannot_cover(self, message: str) -> None:
        """Record that the current line may need a permission that can't be named."""
        self.uses.add_notice(Notice(self.line, message))

    def _note(self, target: Target, direction: Direction, sightings: Sightings) -> None:
        if isinstance(target, Gap):
            self.add_gap(target, direction)
        else:
            lines = (self.line,) if self.line else ()
            add_sighting(sightings, replace(target, lines=lines, glob=None))

    def result(self, with_columns: bool = True) -> Lineage:
        """Return the lineage. Without columns, it has only datasets and flows."""
        graph = Graph(dict(self.inputs), dict(self.outputs), self._read_back)
        for output in self.outputs:
            for frame in (*self._written_frames.get(output, ()), *self._frames_under(output)):
                if with_columns:
                    graph.add_write(output, frame)
                else:
                    graph.add_write(output, Frame(inputs=frame.inputs))
        for limit in graph.limits_reached():
            self.warn(f"Some column edges were left out, as {limit}.", line=0)
        return Lineage(
            inputs=tuple(sorted(graph.inputs.values())),
            outputs=tuple(sorted(graph.outputs.values())),
            columns=graph.edges(),
            flows=graph.flows(),
            unresolved=tuple(sorted(self.unresolved, key=lambda gap: gap.line)),
            warnings=tuple(sorted(self.warnings, key=lambda notice: notice.line)),
            column_gaps=graph.column_gaps(),
            uses=self.uses.result(),
            column_knowledge=self._column_knowledge() if with_columns else ColumnKnowledge(),
        )

    def _frames_under(self, table: Dataset) -> list[Frame]:
        """Return what the script writes into the folder of a table that it makes, as the table shows it."""
        location = self.outputs[table].location
        layout = self.layouts.get(table)
        if not (layout and location):
            return []
        frames: list[Frame] = []
        for path, written in self._written_frames.items():
            if isinstance(path, Dataset) and path.platform == "s3" and f"{path.name}/".startswith(f"{location}/"):
                frames += map(layout.reading, written)
        return frames

    def _column_knowledge(self) -> ColumnKnowledge:
        mentioned = {}
        for dataset, frame in self._frames.items():
            mentioned[dataset] = frozenset(key for schema in frame.partial_schemas() for key in schema.seen)
        fully_listed, by_position = set(), set()
        removed, sometimes = {}, {}
        for output in self.outputs:
            frames = self._written_frames.get(output, [])
            sometimes[output] = frozenset(key for frame in frames for key in frame.sometimes)
            if any(frame.by_position for frame in frames):
                by_position.add(output)
            if output in self._written_unseen or not all(map(_has_sure_names, frames)):
                continue
            keys = {key for frame in frames for key in frame.by_key}
            hidden = [side.hidden for frame in frames for side in frame.unnamed]
            if hidden:
                removed[output] = frozenset.intersection(*hidden) - keys
            elif keys:
                fully_listed.add(output)
        return ColumnKnowledge(mentioned, frozenset(fully_listed), removed, sometimes, frozenset(by_position))


def _has_sure_names(frame: Frame) -> bool:
    """Tell whether the names of a frame's columns are known, and are those under which they are written."""
    # What Glue Studio says of a job gives frames that have inputs, but nothing on their columns.
    is_outline = frame.inputs and not (frame.columns or frame.unnamed)
    if is_outline or frame.by_position:
        return False
    return all(column.name and not has_hole(column.name) for column in frame.columns)


def _whole_path(folder: Dataset, glob: str, verb: Verb) -> Target:
    """Return what a path with wildcards stands for in a policy. For lineage, the folder above them is enough."""
    if has_hole(glob):
        return Gap(f"the S3 path depends on {reason_of(glob)}", "s3", known_start(glob))
    if verb == "write":  # Nothing expands a wildcard in a path that is written.
        return replace(folder, glob=escape_glob(glob))
    return folder
