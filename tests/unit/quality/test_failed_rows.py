"""The rows that broke a rule, against a reading of the rules in plain Python."""

import collections
import random
from datetime import UTC, datetime
from decimal import Decimal

import pyarrow as pa
import pytest

from airflow_glue_plus.quality import evaluate
from airflow_glue_plus.quality.sources import DataSource, RowKeeper


def count_of(column, rows):
    return collections.Counter(row[column] for row in rows)


BREAKS = {
    'IsComplete "name"': lambda row, rows: row["name"] is None,
    'Completeness "n" > 0.1': lambda row, rows: row["n"] is None,
    'IsUnique "n"': lambda row, rows: row["n"] is not None and count_of("n", rows)[row["n"]] > 1,
    'Uniqueness "name" >= 0': lambda row, rows: row["name"] is not None and count_of("name", rows)[row["name"]] > 1,
    'UniqueValueRatio "n" > 0.5': lambda row, rows: row["n"] is not None and count_of("n", rows)[row["n"]] > 1,
    'IsPrimaryKey "n"': lambda row, rows: row["n"] is None or count_of("n", rows)[row["n"]] > 1,
    'ColumnLength "name" < 3': lambda row, rows: len(row["name"] or "") >= 3,
    'ColumnValues "n" < 30 with threshold > 0.1': lambda row, rows: row["n"] is None or row["n"] >= 30,
    'IsComplete "n" where "id > 20"': lambda row, rows: row["id"] > 20 and row["n"] is None,
    'CustomSql "select id from primary where id % 7 > 0"': lambda row, rows: row["id"] % 7 == 0,
    '(IsComplete "n") or (IsComplete "name")': lambda row, rows: row["n"] is None and row["name"] is None,
    'Mean "id" < 0': lambda row, rows: False,
}


def failed_rows(rules, data, limit=1000):
    kept = []
    keeper = RowKeeper(limit, lambda rows: kept.append(rows.read_all()))
    report = evaluate(f"Rules = [{', '.join(rules)}]", {"primary": data}, failed_rows=keeper)
    return report, kept[0] if kept else None


@pytest.mark.parametrize("seed", range(6))
def test_each_row_comes_with_just_the_rules_that_it_broke(seed):
    chance = random.Random(seed)
    rows = [
        {"id": index, "n": chance.choice([None, *range(40)]), "name": chance.choice([None, "a", "abc", str(index)])}
        for index in range(40)
    ]
    rules = list(BREAKS) if seed == 0 else chance.sample(list(BREAKS), 3)
    batches = pa.Table.from_pylist(rows).to_batches(7)
    data = pa.RecordBatchReader.from_batches(batches[0].schema, batches) if seed % 2 else pa.Table.from_batches(batches)

    report, kept = failed_rows(rules, data)

    broken = [{**row, "DataQualityRulesFail": [rule for rule in rules if BREAKS[rule](row, rows)]} for row in rows]
    expected = [row for row in broken if row["DataQualityRulesFail"]]
    assert kept.to_pylist() == expected
    by_rule = collections.Counter(rule for row in expected for rule in row["DataQualityRulesFail"])
    assert (report.failed_rows.rows, report.failed_rows.by_rule) == (len(expected), by_rule)


def test_at_the_limit_a_rule_that_few_rows_broke_is_not_hidden():
    data = pa.table({"id": [*range(999), None], "name": pa.nulls(1000, pa.string())})
    report, kept = failed_rows(['IsComplete "name"', 'IsComplete "id"'], data, limit=3)
    assert kept["id"].to_pylist() == [0, 1, None]
    assert (report.failed_rows.rows, report.failed_rows.kept) == (1000, 3)


def test_rows_keep_their_types_and_a_column_of_the_same_name():
    data = pa.table(
        {
            "id": pa.array([None], pa.int8()),
            "price": [Decimal("1.50")],
            "at": [datetime(2026, 1, 5, tzinfo=UTC)],
            "tags": pa.array([[("a", 1)]], pa.map_(pa.string(), pa.int32())),
            "dataqualityrulesfail": ["earlier"],
        }
    )
    _, kept = failed_rows(['IsComplete "id"'], data)
    assert kept.drop_columns("DataQualityRulesFail_").equals(data)


def test_on_a_good_day_no_other_column_is_read_and_a_broken_rule_blames_no_row():
    asked = set()

    class Watched(DataSource):
        schema = pa.schema({"id": pa.int64(), "note": pa.string()})

        def batches(self, columns):
            asked.update(columns)
            yield pa.record_batch({"id": [1, 2], "note": ["a", "b"]}).select(columns)

    report, kept = failed_rows(['IsPrimaryKey "id"', 'ColumnValues "id" > 0', "RowCount > 5"], Watched())
    assert (report.failed_rows.rows, kept, asked) == (0, None, {"id"})
    assert str(report).endswith("This rule has no row results: RowCount > 5")
    report, kept = failed_rows(['IsComplete "idd"'], Watched())
    assert (report.status, report.failed_rows, kept) == ("ERROR", None, None)
