"""The rows that broke a rule, each with the rules that it broke.

The table is copied to disk, which gives its rows fixed positions. DuckDB gets only the columns that the rules read, and
says which positions failed. The rows themselves are then taken from the copy, a batch at a time. So they keep their
types, and memory does not grow with the table's width.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from airflow_glue_plus.dqdl.tree import AnyRule
from airflow_glue_plus.quality.engine.database import Database
from airflow_glue_plus.quality.engine.plan import Plan
from airflow_glue_plus.quality.findings import Sql
from airflow_glue_plus.quality.metrics import has_row_results
from airflow_glue_plus.quality.options import PRIMARY
from airflow_glue_plus.quality.report import FailedRows, Outcome
from airflow_glue_plus.quality.sources import DataSource, RowKeeper, rules_field

_POSITION = "glue_plus_position"
# Has the position of each row that failed, and in f0, f1 and so on whether it broke each rule.
_FAILED = "glue_plus_failed"


class _Numbered(DataSource):
    """Some columns of a source, and each row's position."""

    def __init__(self, source: DataSource, columns: Collection[str]) -> None:
        self._source = source
        self._names = [name for name in source.schema.names if name in columns]
        self.schema = pa.schema([*map(source.schema.field, self._names), pa.field(_POSITION, pa.int64())])

    def batches(self, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        start = 0
        for batch in self._source.batches(self._names):
            positions = pa.array(np.arange(start, start + batch.num_rows, dtype=np.int64))
            start += batch.num_rows
            yield pa.record_batch([*batch.columns, positions], schema=self.schema).select(columns)


def keep_failed_rows(plan: Plan, keeper: RowKeeper) -> FailedRows:
    """Hand the failed rows of an evaluated plan to a keeper, in the table's order, and count them.

    If there are more than its limit, those that broke the rarest rules are chosen, so that no rule hides the others.
    """
    rules = [rule for rule in plan.ruleset.rules if has_row_results(rule) and _may_have_failed_rows(plan, rule)]
    if not rules:
        return FailedRows()
    database = plan.planner.database
    table = database.whole_copy(PRIMARY)
    total, *counts = _find(database, table, [plan.row_test(rule) for rule in rules])
    if not total:
        return FailedRows()
    chosen = _choose(database, counts, keeper.limit)
    texts = [str(replace(rule, labels=())) for rule in rules]
    schema = table.schema.append(rules_field(table.schema))
    location = keeper.keep(pa.RecordBatchReader.from_batches(schema, _rows_at(table, chosen, texts, schema)))
    by_rule = {text: count for text, count in zip(texts, counts, strict=True) if count}
    return FailedRows(rows=total, kept=min(total, keeper.limit), location=location, by_rule=by_rule)


def _may_have_failed_rows(plan: Plan, rule: AnyRule) -> bool:
    """A rule whose share of good rows is 1 has none. So on a good day, the table is not read again."""
    for leaf in rule.leaves():
        found = plan.finding(leaf)
        if found.outcome is not Outcome.PASS or found.metrics.get(found.metric or "", 1) != 1:
            return True
    return False


def _find(database: Database, table: DataSource, tests: Sequence[Sql]) -> list[int]:
    """Fill the table of failed positions. Return how many there are, and then how many fail each test."""
    numbered = database.view_of(PRIMARY, _Numbered(table, Sql.of("", *tests).columns))
    flags = [f"f{index}" for index in range(len(tests))]
    named = ", ".join(f"({test}) IS NOT TRUE AS {flag}" for test, flag in zip(tests, flags, strict=True))
    database.rows(
        f"CREATE TEMP TABLE {_FAILED} AS "
        f'FROM (SELECT {_POSITION}, {named} FROM {numbered} AS "primary") WHERE list_bool_or([{", ".join(flags)}])'
    )
    counts = database.rows(f"SELECT count(*), {', '.join(f'count_if({flag})' for flag in flags)} FROM {_FAILED}")[0]
    return [int(count or 0) for count in counts]


def _choose(database: Database, counts: Sequence[int], limit: int) -> pa.Table:
    """Return the positions to keep, in order, and in ``rules`` the numbers of the rules that each broke."""
    rarity = ", ".join(f"if(f{index}, {count}, NULL)" for index, count in enumerate(counts))
    numbers = ", ".join(f"if(f{index}, {index}, NULL)" for index in range(len(counts)))
    chosen = database.arrow(
        f"SELECT {_POSITION}, list_filter([{numbers}], lambda number: number IS NOT NULL) AS rules "
        f"FROM (FROM {_FAILED} ORDER BY least({rarity}), {_POSITION} LIMIT {limit}) ORDER BY {_POSITION}"
    )
    database.rows(f"DROP TABLE {_FAILED}")
    return chosen


def _rows_at(table: DataSource, chosen: pa.Table, texts: Sequence[str], schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    """Yield the rows at the chosen positions, each with the texts of its rules."""
    rule_texts = pa.array(texts, pa.string())
    positions = chosen[_POSITION].to_numpy()
    start = 0
    for batch in table.batches(table.schema.names):
        first, last = map(int, np.searchsorted(positions, [start, start + batch.num_rows]))
        if last > first:
            rows = batch.take(pa.array(positions[first:last] - start))
            numbers = pa.concat_arrays(chosen["rules"].slice(first, last - first).chunks)
            broken = pa.ListArray.from_arrays(numbers.offsets, rule_texts.take(numbers.values))
            yield pa.record_batch([*rows.columns, broken], schema=schema)
        if last == len(positions):
            return
        start += batch.num_rows
        pa.default_memory_pool().release_unused()
