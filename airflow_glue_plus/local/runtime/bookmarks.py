"""Job bookmarks: which files or rows each source has already given to a committed run."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

from airflow_glue_plus.errors import InputError

from .run import current
from .storage import StoredFile

if TYPE_CHECKING:
    import pyarrow as pa

VERSION = 1
OPTIONS = ("job-bookmark-enable", "job-bookmark-pause", "job-bookmark-disable")


class ScriptBookmark:
    """For each ``transformation_ctx``, what was committed earlier, and what has been seen since.

    That is a stamp of each file, or for a database's table the last value of each key as text.
    """

    def __init__(self) -> None:
        self._option = "job-bookmark-disable"
        self._committed: dict[str, dict[str, str]] = {}
        self._seen: dict[str, dict[str, str]] = {}

    def load(self) -> None:
        """Start from the job's last commit. Until ``job.init`` calls this, sources give every file, as on Glue."""
        run = current()
        self._option = run.arguments.get("--job-bookmark-option", self._option)
        if self._option not in OPTIONS:
            raise InputError(f"--job-bookmark-option is '{self._option}'. It must be one of {', '.join(OPTIONS)}.")
        state = run.bookmark or {"version": VERSION, "sources": {}}
        if state["version"] > VERSION:
            raise InputError(f"The job's bookmark has version {state['version']}. Upgrade this package or reset it.")
        self._committed = self._committed or state["sources"]

    def tracks(self, transformation_ctx: str) -> bool:
        return bool(transformation_ctx) and self._option != "job-bookmark-disable"

    def new_rows(self, transformation_ctx: str, rows: pa.Table, keys: list[str], descending: bool) -> pa.Table:
        """Return the rows whose keys, taken together, come after the last that a committed run has read."""
        import pyarrow as pa  # which a Python shell job that only calls job.init has no use for

        order = "descending" if descending else "ascending"
        rows = _rows_where(rows, keys, lambda values: None not in values)
        done = self._committed.get(transformation_ctx, {})
        if done.keys() >= set(keys):
            last = tuple(pa.scalar(done[key]).cast(rows[key].type).as_py() for key in keys)
            comes_after = operator.lt if descending else operator.gt
            rows = _rows_where(rows, keys, lambda values: comes_after(values, last))
        if len(rows):
            newest = rows.sort_by([(key, order) for key in keys]).slice(len(rows) - 1)
            self._seen[transformation_ctx] = {key: newest[key].cast("string")[0].as_py() for key in keys}
        return rows

    def new_files(
        self, transformation_ctx: str, files: list[StoredFile], max_files: float, max_bytes: float
    ) -> list[StoredFile]:
        """Return the files that are new or were written again, oldest first when not all may be taken."""
        tracked = self.tracks(transformation_ctx)
        done = self._committed.get(transformation_ctx, {}) if tracked else {}
        new = [file for file in files if done.get(file.url) != _stamp(file)]
        if len(new) > max_files or sum(file.size for file in new) > max_bytes:
            new = _oldest_within(new, max_files, max_bytes)
        if tracked:
            self._seen.setdefault(transformation_ctx, {}).update({file.url: _stamp(file) for file in new})
        return new

    def commit(self) -> None:
        """Leave the files seen so far for the server, which stores them when the run ends."""
        if self._option == "job-bookmark-enable":
            for name, stamps in self._seen.items():
                self._committed[name] = self._committed.get(name, {}) | stamps
            current().leave("bookmark.json", {"version": VERSION, "sources": self._committed})


def _rows_where(rows: pa.Table, keys: list[str], wanted: Callable[[tuple[object, ...]], bool]) -> pa.Table:
    """Return the rows whose values of the keys are wanted."""
    mask = [wanted(values) for values in zip(*(rows[key].to_pylist() for key in keys), strict=True)]
    return rows.filter(mask) if mask else rows


def _oldest_within(files: list[StoredFile], max_files: float, max_bytes: float) -> list[StoredFile]:
    """Return the oldest files that fit both limits. The first may be of any size, or it would never be read."""
    taken: list[StoredFile] = []
    size = 0
    for file in sorted(files, key=lambda file: file.modified):
        size += file.size
        if len(taken) >= max_files or (taken and size > max_bytes):
            break
        taken.append(file)
    return taken


def _stamp(file: StoredFile) -> str:
    """Return text that changes whenever the file is written."""
    return f"{file.modified.isoformat()} {file.etag}"


@cache
def bookmark() -> ScriptBookmark:
    """Return this run's one bookmark."""
    return ScriptBookmark()
