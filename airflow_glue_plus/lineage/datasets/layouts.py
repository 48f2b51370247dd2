"""What a script says of the columns of a table that it creates.

That decides which column an INSERT fills by position, and what the table shows of the files that are written into its
folder.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from airflow_glue_plus.lineage.values.frame import Frame, FrameColumn


@dataclass(frozen=True)
class TableLayout:
    """The columns of a new table."""

    #: Those in its files, in order. Empty if it takes them from the files.
    columns: Sequence[str] = ()
    #: Those in its folders' names.
    partition_keys: Sequence[str] = ()
    #: Whether its files are delimited text, whose columns it matches by position and not by name.
    is_text: bool = False
    #: Whether an older table of its name, with other columns, would stay.
    if_not_exists: bool = False

    def names(self) -> list[str]:
        return [*self.columns, *self.partition_keys]

    def reading(self, written: Frame) -> Frame:
        """Return the rows that the table shows of a frame that was written into its folder."""
        if not self.columns:
            return written
        if self.is_text:
            stored = written.without(self.partition_keys).inserted_into(self.columns)
        else:
            stored = replace(written, columns=_by_name(written, self.columns), unnamed=())
        return replace(stored, columns=stored.columns + _by_name(written, self.partition_keys))


def _by_name(frame: Frame, names: Sequence[str]) -> tuple[FrameColumn, ...]:
    return tuple(FrameColumn(name, frame.find(name)) for name in names)
