"""The columns of a frame that can't be listed, because a dataset's schema is not at hand.

After ``spark.table("shop.orders").drop("note")`` they are "all of ``shop.orders`` except ``note``". When the script
then uses ``amount``, that name is *claimed*: it is known to be a column of the table from there on.
"""

from __future__ import annotations

from dataclasses import dataclass, field

from airflow_glue_plus.lineage.model import Dataset
from airflow_glue_plus.lineage.values.origins import RESPELLED, ColumnOrigin, Origins, field_origins, lost


@dataclass(eq=False)
class PartialSchema:
    """What the script has shown of a dataset whose schema is not at hand. All frames made from the dataset share it."""

    #: None for rows that can't be traced to a dataset.
    dataset: Dataset | None = None
    #: The columns that the script has used: each key, with its first spelling.
    seen: dict[str, str] = field(default_factory=dict)
    #: The keys that the script has tested for, as in ``"note" in df.columns``, and so expects at times.
    tested_for: set[str] = field(default_factory=set)
    #: Whether it is read as CSV without a header, so that Spark calls its columns ``_c0``, ``_c1`` and so on.
    numbered: bool = False


@dataclass(frozen=True)
class UnnamedColumns:
    """The columns of a frame that can't be listed: those of datasets without a schema, or the fields of a struct."""

    #: There are several after a union.
    schemas: tuple[PartialSchema, ...] = ()
    #: The keys that were dropped or renamed.
    hidden: frozenset[str] = frozenset()
    struct: Origins = frozenset()
    #: Whether underscores may have replaced other characters, so that only a name without any is the dataset's own.
    underscored: bool = False
    #: Why none of them can be traced, if they come from inputs and can't.
    lost_because: str = ""

    def is_known_to_have(self, key: str) -> bool:
        return any(key in schema.seen for schema in self.schemas)

    def is_expected_to_have(self, key: str) -> bool:
        if key in self.hidden:
            return False
        return self.is_known_to_have(key) or any(key in schema.tested_for for schema in self.schemas)

    def claim(self, name: str) -> Origins:
        """Remember that a column is one of these, and return its origins."""
        key = name.lower()
        is_respelled = self.lost_because == RESPELLED or (self.underscored and "_" in name)
        if is_respelled and not self.is_known_to_have(key):
            return lost(RESPELLED)
        origins = set(lost(self.lost_because)) if self.lost_because else set()
        for schema in self.schemas:
            spelling = schema.seen.setdefault(key, name)
            if schema.dataset:
                origins.add(ColumnOrigin(schema.dataset, spelling))
        return field_origins(self.struct, [name]) | origins


def union_of_unnamed(
    first: tuple[UnnamedColumns, ...], second: tuple[UnnamedColumns, ...]
) -> tuple[UnnamedColumns, ...]:
    if len(first) == len(second) == 1:
        upper, lower = first[0], second[0]
        merged = UnnamedColumns(
            schemas=tuple(dict.fromkeys(upper.schemas + lower.schemas)),
            hidden=upper.hidden & lower.hidden,
            struct=upper.struct | lower.struct,
            underscored=upper.underscored or lower.underscored,
            lost_because=upper.lost_because or lower.lost_because,
        )
        return (merged,)
    distinct = {(side.schemas, side.struct): side for side in second + first}
    return tuple(distinct.values())
