"""Turns the frames that were written into column edges and flows, and says where edges are missing."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from airflow_glue_plus.lineage.model import ColumnEdge, Dataset, Flow, Notice
from airflow_glue_plus.lineage.values.frame import Frame, FrameColumn
from airflow_glue_plus.lineage.values.holes import has_hole
from airflow_glue_plus.lineage.values.origins import DERIVATION_NAMES, IDENTITY, LOST, TOO_MANY

MAX_EDGES = 100_000
_NAMES_IN_A_GAP = 5
_TOO_MANY_EDGES = f"the script has more than {MAX_EDGES:,} edges"
_UNKNOWN_NAME = "a column's name is known only at run time"

#: Each dataset under itself. Two of one name are equal, so any sighting finds the one with the merged details.
Sightings = dict[Dataset, Dataset]


@dataclass
class Graph:
    """Gathers the edges and flows of all writes. One output may be written several times."""

    inputs: Sightings
    outputs: Sightings
    read_back: Sightings
    #: The greatest derivation of each edge, by output, output column, input and input column.
    _derivations: dict[tuple[Dataset, str, Dataset, str], int] = field(default_factory=dict)
    #: Whether unnamed columns pass through, by output and input.
    _flows: dict[tuple[Dataset, Dataset], bool] = field(default_factory=dict)
    #: By output and reason, the columns that lack edges. "" stands for those that can't be listed.
    _gaps: dict[tuple[Dataset, str], dict[str, None]] = field(default_factory=dict)

    def add_write(self, output: Dataset, frame: Frame) -> None:
        columns = [column for column in frame.known_columns() if column.name and not has_hole(column.name)]
        names = tuple(dict.fromkeys(column.name for column in columns))
        add_sighting(self.outputs, replace(output, columns=names))

        sources = set(frame.inputs)
        for column in columns:
            sources |= {origin.dataset for origin in column.origins}
            self._add_edges(output, column)
        for side in frame.unnamed:
            if side.lost_because:
                self._add_gap(output, side.lost_because, "")
        if any(column.origins and (not column.name or has_hole(column.name)) for column in frame.columns):
            self._add_gap(output, _UNKNOWN_NAME, "")

        passing_through = {schema.dataset for schema in frame.partial_schemas()}
        for source in sources:
            self._flows[output, source] = self._flows.get((output, source), False) or source in passing_through
            # The script's own output is an input only if it feeds a write: not when read back to be counted.
            if source in self.read_back:
                add_sighting(self.inputs, self.read_back[source])

    def _add_edges(self, output: Dataset, column: FrameColumn) -> None:
        if len(self._derivations) + len(column.origins) > MAX_EDGES:
            self._add_gap(output, _TOO_MANY_EDGES, column.name)
            return
        for origin in column.origins:
            if origin.dataset.platform == LOST:
                self._add_gap(output, origin.dataset.name, column.name)
            elif has_hole(origin.column):
                self._add_gap(output, _UNKNOWN_NAME, column.name)
            else:
                edge = (output, column.name, origin.dataset, origin.column)
                self._derivations[edge] = max(self._derivations.get(edge, IDENTITY), origin.derivation)

    def _add_gap(self, output: Dataset, reason: str, column: str) -> None:
        self._gaps.setdefault((output, reason), {})[column] = None

    def column_gaps(self) -> tuple[Notice, ...]:
        """Return a notice for each output and reason why edges are missing."""
        notices = []
        for (output, reason), names in self._gaps.items():
            columns = ", ".join(list(names)[:_NAMES_IN_A_GAP])
            if "" in names:
                columns = "columns"
            elif len(names) > _NAMES_IN_A_GAP:
                columns += f" and {len(names) - _NAMES_IN_A_GAP:,} more"
            line = min(self.outputs[output].lines, default=0)
            notices.append(Notice(line, f"Edges into {columns} of {output} are missing: {reason}."))
        return tuple(sorted(notices, key=lambda notice: (notice.line, notice.message)))

    def limits_reached(self) -> list[str]:
        """Return the reasons among those of the gaps that are limits of size."""
        return sorted({reason for _, reason in self._gaps} & {TOO_MANY, _TOO_MANY_EDGES})

    def edges(self) -> tuple[ColumnEdge, ...]:
        """Return the edges by output, and for each in the order of its columns."""
        edges = [
            ColumnEdge(self.outputs[output], name, self.inputs[source], column, DERIVATION_NAMES[derivation])
            for (output, name, source, column), derivation in self._derivations.items()
            if source in self.inputs
        ]
        positions = {}
        for output in self.outputs.values():
            for position, name in enumerate(output.columns):
                positions[output, name] = position

        def place(edge: ColumnEdge) -> tuple[object, ...]:
            output, source = edge.output, edge.input
            position = positions[output, edge.output_column]
            return output.platform, output.name, position, source.platform, source.name, edge.input_column

        return tuple(sorted(edges, key=place))

    def flows(self) -> tuple[Flow, ...]:
        flows = [
            Flow(self.outputs[output], self.inputs[source], other_columns)
            for (output, source), other_columns in self._flows.items()
            if source in self.inputs
        ]
        return tuple(sorted(flows))


def add_sighting(sightings: Sightings, dataset: Dataset) -> None:
    if dataset in sightings:
        sightings[dataset] = sightings[dataset].merge(dataset)
    else:
        sightings[dataset] = dataset
