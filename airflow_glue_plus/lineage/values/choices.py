"""Merges the values that different branches give.

::

    if is_weekend():
        database, table = "archive", "old_orders"
    else:
        database, table = "shop", "orders"

Each variable becomes a ``Choice``, and each alternative has a guard that says which side it comes from. So
``f"{database}.{table}"`` gives two names, and not four.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from airflow_glue_plus.lineage.values.frame import Frame
from airflow_glue_plus.lineage.values.kinds import ALWAYS, MAX_CHOICES, Alternative, Choice, Guard, Unknown, Value
from airflow_glue_plus.lineage.values.unknowns import data_in, either_of


def compatible(first: Guard, second: Guard) -> bool:
    """Tell whether one run can meet both conditions: they take the same side at every branch that both name."""
    sides = dict(first)
    return all(sides.get(branch, side) == side for branch, side in second)


def choose(alternatives: Iterable[Alternative]) -> Value:
    """Return one value that stands for all the alternatives. It is a ``Choice`` only if several are left."""
    distinct = _distinct(_flattened(alternatives))
    kept = [alternative for alternative in distinct if not isinstance(alternative.value, Frame)]
    # Frames merge into one, so that the number of choices doesn't double with each "if" that changes a frame.
    frame = either_of([value for _, value in distinct if isinstance(value, Frame)])
    if frame:
        kept.insert(0, Alternative(ALWAYS, frame))
    if not kept:
        return Unknown()
    if len(kept) == 1:
        return kept[0].value
    if len(kept) > MAX_CHOICES:
        return Unknown(f"more than {MAX_CHOICES} combinations of branches", data=data_in(value for _, value in kept))
    return Choice(kept)


def any_of(values: Iterable[Value]) -> Value:
    """Return one value that stands for any of these, where no branch says which."""
    return choose(Alternative(ALWAYS, value) for value in values)


def without_none(value: Value) -> Value:
    """Return a choice without its None, for a use at which a run with None would have failed."""
    if isinstance(value, Choice):
        return choose(alternative for alternative in value.alternatives if alternative.value is not None)
    return value


def _flattened(alternatives: Iterable[Alternative]) -> Iterator[Alternative]:
    """Replace each alternative that is itself a choice by those of its own that a run can reach."""
    for outer in alternatives:
        if not isinstance(outer.value, Choice):
            yield outer
            continue
        for inner in outer.value.alternatives:
            if compatible(outer.guard, inner.guard):
                yield Alternative(outer.guard | inner.guard, inner.value)


def _distinct(alternatives: Iterable[Alternative]) -> list[Alternative]:
    """Merge the alternatives that have the same value. What their guards have in common still holds."""
    by_identity: dict[object, Alternative] = {}
    for alternative in alternatives:
        identity = _identity(alternative.value)
        if earlier := by_identity.get(identity):
            alternative = Alternative(earlier.guard & alternative.guard, earlier.value)
        by_identity[identity] = alternative
    return list(by_identity.values())


def _identity(value: Value) -> object:
    """Return a key that is equal for two values if nothing is lost by keeping only one."""
    if isinstance(value, Unknown):
        options = id(value.options) if value.options else None
        return value.reason, value.path, value.origin, id(value.data), options
    if isinstance(value, str | int | float):
        return type(value), value  # True equals 1, but is formatted differently.
    return id(value)
