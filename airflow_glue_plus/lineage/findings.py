"""Collects reads, writes and gaps as they are met, and turns them into a result."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple, get_args

from airflow_glue_plus.lineage.endpoint import Endpoint
from airflow_glue_plus.lineage.frames import Column, Frame, Origin, Rest, Source
from airflow_glue_plus.lineage.model import (
    ColumnEdge,
    Dataset,
    Derivation,
    Direction,
    Flow,
    Lineage,
    Notice,
    Unresolved,
    Verb,
)
from airflow_glue_plus.lineage.use_log import UseLog, escape_glob
from airflow_glue_plus.lineage.values import HOLE, has_hole, reason_of

Connections = Callable[[str], Endpoint | str | None]
Schemas = Callable[[Dataset], Sequence[str] | None]


class Gap(NamedTuple):
    """A dataset that cannot be named."""

    reason: str
    platform: str | None = None
    prefix: str | None = None


Target = Dataset | Gap
PROCEDURE = Gap("a stored procedure is called, and its body is not in the script")


class Findings:
    def __init__(self, connections: Connections | None = None, schemas: Schemas | None = None) -> None:
        #: The line of the main script that is being followed.
        self.line = 0
        self.inputs: dict[Dataset, Dataset] = {}
        self.outputs: dict[Dataset, Dataset] = {}
        self.unresolved: dict[Unresolved, None] = {}
        self.warnings: dict[Notice, None] = {}
        self.uses = UseLog()
        self._read_back: dict[Dataset, Dataset] = {}
        self._writes: dict[Target, list[Frame]] = {}
        self._frames: dict[Dataset, Frame] = {}
        self._endpoints: dict[str, Endpoint] = {}
        self._connections = connections
        self._schemas = schemas

    def warn(self, message: str, line: int | None = None) -> None:
        self.warnings[Notice(self.line if line is None else line, message)] = None

    def endpoint(self, connection: str) -> Endpoint:
        if connection not in self._endpoints:
            found = self._connections(connection) if self._connections else None
            self._endpoints[connection] = Endpoint.from_url(found) if isinstance(found, str) else found or Endpoint()
        return self._endpoints[connection]

    def shape(self, target: Target | None) -> Frame:
        """A dataset's rows, without counting it as read."""
        if not isinstance(target, Dataset):
            return Frame.opaque()
        if target not in self._frames:
            names = (self._schemas(target) if self._schemas else None) or ()
            columns = tuple(Column(name, frozenset({Origin(target, name)})) for name in names)
            self._frames[target] = Frame(columns, () if names else (Rest((Source(target),)),), frozenset({target}))
        return self._frames[target]

    def read(self, target: Target) -> Frame:
        own = target in self.outputs and target not in self.inputs
        self._note(target, "input", self._read_back if own else self.inputs)
        self.use(target, "read")
        frame = self.shape(target)
        for written in self._writes.get(target, ()) if frame.rest else ():
            for column in written.known_columns():
                frame.find(column.name)  # What the script wrote there is known to be there.
        return frame

    def write(self, target: Target, frame: Frame | None = None) -> None:
        self._note(target, "output", self.outputs)
        self.use(target, "write")
        if frame and isinstance(target, Dataset):
            self.feed(target, frame)

    def feed(self, output: Dataset, frame: Frame) -> None:
        """Record rows that go into a dataset which is known to be an output."""
        self._writes.setdefault(output, []).append(frame)

    def note(self, dataset: Dataset, direction: Direction) -> None:
        """Add a dataset that is known from elsewhere than the code."""
        self._note(dataset, direction, self.inputs if direction == "input" else self.outputs)

    def leave_open(self, gap: Gap, direction: Direction | None = None) -> None:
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
        """Record that this line may need a permission that cannot be named."""
        self.uses.add_notice(Notice(self.line, message))

    def _note(self, target: Target, direction: Direction, datasets: dict[Dataset, Dataset]) -> None:
        if isinstance(target, Gap):
            self.leave_open(target, direction)
        else:
            _add(datasets, replace(target, lines=(self.line,) if self.line else (), glob=None))

    def result(self, with_columns: bool = True) -> Lineage:
        changes: dict[tuple[Dataset, str, Dataset, str], int] = {}
        flows: dict[tuple[Dataset, Dataset], bool] = {}
        inputs, outputs = dict(self.inputs), dict(self.outputs)
        for output, frame in ((o, f) for o in self.outputs for f in self._writes.get(o, ())):
            columns = [c for c in frame.known_columns() if with_columns and c.name and not has_hole(c.name)]
            _add(outputs, replace(output, columns=tuple(dict.fromkeys(column.name for column in columns))))
            origins = [(column.name, origin) for column in columns for origin in column.origins]
            for name, origin in origins:
                if not has_hole(origin.column):
                    key = (output, name, origin.dataset, origin.column)
                    changes[key] = max(changes.get(key, 0), origin.change)
            whole = {source.dataset for rest in frame.rest for source in rest.sources if with_columns}
            for source in frame.inputs | {origin.dataset for _, origin in origins}:
                flows[output, source] = flows.get((output, source), False) or source in whole
                # The script's own output is an input only if it feeds a write: not when read back to be counted.
                if source in self._read_back:
                    _add(inputs, self._read_back[source])
        derivations = get_args(Derivation)
        edges = [
            ColumnEdge(outputs[output], name, inputs[source], column, derivations[change])
            for (output, name, source, column), change in changes.items()
            if source in inputs
        ]
        places = {(output, name): place for output in outputs.values() for place, name in enumerate(output.columns)}
        edges.sort(key=lambda edge: (edge.output, places[edge.output, edge.output_column], edge))
        return Lineage(
            inputs=tuple(sorted(inputs.values())),
            outputs=tuple(sorted(outputs.values())),
            columns=tuple(edges),
            flows=tuple(sorted(Flow(outputs[o], inputs[i], whole) for (o, i), whole in flows.items() if i in inputs)),
            unresolved=tuple(sorted(self.unresolved, key=lambda gap: gap.line)),
            warnings=tuple(sorted(self.warnings, key=lambda notice: notice.line)),
            uses=self.uses.result(),
        )


def _whole_path(folder: Dataset, glob: str, verb: Verb) -> Target:
    """Return what a path with wildcards stands for in a policy. For lineage, the folder above them is enough."""
    if has_hole(glob):
        return Gap(f"the S3 path depends on {reason_of(glob)}", "s3", HOLE.split(glob)[0])
    if verb == "write":  # Nothing expands a wildcard in a path that is written.
        return replace(folder, glob=escape_glob(glob))
    return folder


def _add(datasets: dict[Dataset, Dataset], dataset: Dataset) -> None:
    datasets[dataset] = datasets[dataset].merge(dataset) if dataset in datasets else dataset
