"""A few failed rows, laid out for a terminal."""

from __future__ import annotations

from typing import Any

import pyarrow as pa

from airflow_glue_plus.quality.report import one_line

_LONGEST_VALUE = 60


class ShownRows:
    """Takes the rows from an evaluation. As text, it has each on a line, with the rules that it broke below it."""

    def __init__(self) -> None:
        self.rows: list[dict[str, Any]] = []

    def keep(self, rows: pa.RecordBatchReader) -> None:
        self.rows = rows.read_all().to_pylist()

    def __str__(self) -> str:
        lines = []
        for row in self.rows:
            *values, (_, rules) = row.items()
            lines.append(", ".join(f"{one_line(name)}={_shown(value)}" for name, value in values))
            lines += [f"  broke {one_line(rule)}" for rule in rules]
        return "\n".join(lines)


def _shown(value: object) -> str:
    """Text is quoted, so that its spaces show, and its control characters are escaped and do nothing."""
    if value is None:
        return "NULL"
    text = repr(value) if isinstance(value, str) else str(value)
    return text if len(text) <= _LONGEST_VALUE else f"{text[: _LONGEST_VALUE - 3]}..."
