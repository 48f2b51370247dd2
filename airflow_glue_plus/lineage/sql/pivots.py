"""What ``PIVOT`` and ``UNPIVOT`` do to the columns of a frame.

``PIVOT (sum(amount) FOR month IN (1 AS jan, 2 AS feb))`` replaces ``amount`` and ``month`` by ``jan`` and ``feb``,
which aggregate ``amount``. ``UNPIVOT (amount FOR month IN (jan, feb))`` goes the other way. As in a DataFrame's
``pivot`` and ``unpivot``, ``month`` only sorts values into columns, and so has no edges.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from itertools import cycle

from sqlglot import exp

from airflow_glue_plus.lineage.values.frame import Frame, FrameColumn
from airflow_glue_plus.lineage.values.origins import TRANSFORMATION, Origins, derived

#: Gives the origins of an expression over the frame that is pivoted.
OriginsOf = Callable[[exp.Expr], Origins]


def pivoted(frame: Frame, pivot: exp.Pivot, origins_of: OriginsOf) -> Frame:
    """Return the frame after one PIVOT or UNPIVOT clause."""
    make_columns = _unpivot_columns if pivot.unpivot else _pivot_columns
    new_columns = make_columns(pivot, origins_of)
    if not new_columns:  # The data decides them, as in IN (ANY).
        return frame.untraced()
    kept = frame.without(column.name for column in pivot.find_all(exp.Column))
    result = replace(kept, columns=(*kept.columns, *new_columns), aliases={})
    return result.aliased(pivot.alias) if pivot.alias else result


def _pivot_columns(pivot: exp.Pivot, origins_of: OriginsOf) -> list[FrameColumn]:
    # sqlglot names the columns as the dialect does: for each value in turn, one for each aggregate.
    names = [name.name for name in pivot.args.get("columns") or ()]
    aggregates = [origins_of(aggregate) for aggregate in pivot.expressions]
    return [FrameColumn(name, origins) for name, origins in zip(names, cycle(aggregates))]


def _unpivot_columns(pivot: exp.Pivot, origins_of: OriginsOf) -> list[FrameColumn]:
    if len(pivot.fields) != 1 or len(pivot.expressions) != 1:
        return []
    for_clause = pivot.fields[0]
    value_names = [name.name for name in _members(pivot.expressions[0])]
    origins: dict[str, Origins] = dict.fromkeys(value_names, frozenset())
    for group in for_clause.expressions:
        for name, column in zip(value_names, _members(group.unalias()), strict=False):
            origins[name] |= derived(origins_of(column), TRANSFORMATION)
    return [FrameColumn(for_clause.this.name), *(FrameColumn(name, origins[name]) for name in value_names)]


def _members(node: exp.Expr) -> list[exp.Expr]:
    """Return the items of ``(a, b)``, or a single item as a list."""
    return node.expressions if isinstance(node, exp.Tuple) else [node]
