"""Where a column's value comes from: columns of inputs, or the reason why that was lost.

``F.col("gross") / 1.2`` on ``shop.orders`` has the one origin ``gross`` of that table, as a transformation. A column
that could come from either side of a join has a *lost* origin. That is handed on like any other, so the result can say
which columns of an output lack edges, and why.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from airflow_glue_plus.lineage.model import Dataset, Derivation

#: How far a column's value is from its origin's. They are numbers, as of two steps the greater counts.
IDENTITY, TRANSFORMATION, AGGREGATION = range(3)
DERIVATION_NAMES: dict[int, Derivation] = {
    IDENTITY: "identity",
    TRANSFORMATION: "transformation",
    AGGREGATION: "aggregation",
}

#: Each column of a chain has the origins of all before it, so without a limit the work grows with its square.
MAX_ORIGINS = 1000

# Why an origin is lost.
AMBIGUOUS = "without the schemas, the side of a join is not known"
RESPELLED = "the columns were renamed in a loop, and their old names are not known"
NOT_FOLLOWED = "the rows passed through code that is not followed"
BY_POSITION = "columns go by position, and their order or number is not known"
TOO_MANY = f"a column is computed from more than {MAX_ORIGINS:,} others"
#: The platform of the stand-in dataset of a lost origin. Its name is the reason.
LOST = "<lost>"


class ColumnOrigin(NamedTuple):
    """A column of an input that a value is computed from."""

    dataset: Dataset
    column: str
    derivation: int = IDENTITY


Origins = frozenset[ColumnOrigin]


def lost(reason: str) -> Origins:
    """Return the origins of a column that comes from the inputs, though it is not known from where."""
    return frozenset({ColumnOrigin(Dataset(LOST, reason), "", AGGREGATION)})  # No later step changes it.


_OVER_THE_LIMIT = lost(TOO_MANY)


def derived(origins: Origins | set[ColumnOrigin], derivation: int) -> Origins:
    """Return the origins of a value that is computed from these. An aggregation stays one when it is transformed."""
    if len(origins) > MAX_ORIGINS or _OVER_THE_LIMIT.issubset(origins):
        return _OVER_THE_LIMIT
    result = []
    for origin in origins:
        if origin.derivation < derivation:
            origin = ColumnOrigin(origin.dataset, origin.column, derivation)
        result.append(origin)
    return frozenset(result)


def field_origins(struct: Origins, path: Sequence[str]) -> Origins:
    """Return the origins of a struct's field: ``address.city`` if the struct is an input's own ``address``."""
    if not path:
        return struct
    result = []
    for origin in struct:
        if origin.derivation == IDENTITY:
            origin = ColumnOrigin(origin.dataset, ".".join([origin.column, *path]))
        result.append(origin)
    return frozenset(result)
