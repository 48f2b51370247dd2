"""Collects what a script needs permission for. That includes deletes, listings and scratch, which lineage omits."""

from __future__ import annotations

import re
from dataclasses import replace

from airflow_glue_plus.lineage.model import Dataset, DataUse, Notice, Unresolved, Uses, Verb


def escape_glob(path: str) -> str:
    """Return a glob that matches this path alone."""
    return re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", path)


class UseLog:
    """Builds ``Uses``. Unlike lineage, it keeps apart two sightings of one name that need different permissions."""

    def __init__(self) -> None:
        #: How many uses were met, counting repeats.
        self.count = 0
        self._data: dict[object, DataUse] = {}
        # Dicts serve as sets that keep their order.
        self._unresolved: dict[Unresolved, None] = {}
        self._notices: dict[Notice, None] = {}

    def add(self, dataset: Dataset, verb: Verb) -> None:
        self.count += 1
        # Datasets of one name are equal, so the details that a permission depends on are part of the key.
        details = dataset.region, dataset.account, dataset.connection, dataset.location, dataset.s3_kind, dataset.glob
        self._data[dataset, verb, details] = DataUse(dataset, verb)

    def add_unresolved(self, gap: Unresolved) -> None:
        self.count += 1
        self._unresolved[gap] = None

    def add_notice(self, notice: Notice) -> None:
        self._notices[notice] = None

    def add_declared(self, dataset: Dataset, verb: Verb) -> None:
        """Add a dataset that the user names. An S3 path may have wildcards."""
        if dataset.platform == "s3":
            dataset = replace(dataset, glob=dataset.name)
        self.add(dataset, verb)

    def copy_from(self, other: UseLog, dataset: Dataset, verb: Verb) -> None:
        """Take over the reads, or the writes, that another log has of one dataset."""
        wanted = DataUse(dataset, verb)
        self._data |= {key: use for key, use in other._data.items() if use == wanted}

    def result(self) -> Uses:
        return Uses(tuple(self._data.values()), tuple(self._unresolved), tuple(self._notices))
