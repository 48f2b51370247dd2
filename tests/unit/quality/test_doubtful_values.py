"""Values that a lax comparison would let through."""

import math
import random
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import pyarrow as pa
import pytest

from airflow_glue_plus.quality import evaluate

NOON = datetime(2024, 3, 10, 12, tzinfo=UTC)
LONG = 1234567890123456789


def test_a_time_in_text_is_read_in_its_zone(check):
    half_an_hour_ago = ["2024-03-10 11:30", "2024-03-10T11:30:00Z", "2024-03-10T20:30:00+09:00", "2024-03-10 6:30-05"]
    half_an_hour_ago += ["2024-03-10 17:00:00.000 +0530", "2024-03-10 11:30:00 UTC", "2024-03-10 12:30:00 Europe/Paris"]
    half_an_hour_ago += ["2024-03-11T01:30:00+14:00", "2024-03-09T23:30:00-12:00", " 2024-3-10 11:00:00-00:30 "]
    expected = {
        'DataFreshness "t" = 30 minutes': "PASS",
        'ColumnValues "t" between "11:29" and "11:31"': "PASS",
        'ColumnValues "t" = "2024-03-10"': "PASS",
        'ColumnDataType "t" = "TIMESTAMP"': "PASS",
        'ReferentialIntegrity "t" "ref.t" = 1': "PASS",
    }
    check(expected, pa.table({"t": half_an_hour_ago}), {"ref": pa.table({"t": [NOON - timedelta(minutes=30)]})})


@pytest.mark.parametrize("seed", range(3))
def test_ages_agree_with_python_to_the_second(check, seed):
    chance = random.Random(seed)
    ages = [timedelta(minutes=chance.choice([1, 7, 120]), seconds=chance.randint(-20, 20)) for _ in range(200)]
    instants = [(NOON - age).astimezone(timezone(timedelta(minutes=15 * chance.randint(-48, 56)))) for age in ages]
    expected = {}
    for bound, span in {"1 minutes": 60, "7 minutes": 420, "2 hours": 7200}.items():
        share = sum(age.total_seconds() < span for age in ages) / len(ages)
        for column in ("text", "typed"):
            expected[f'DataFreshness "{column}" < {bound}'] = ("FAIL", share)
            expected[f'ColumnValues "{column}" > (now() - {bound})'] = ("FAIL", share)
    check(expected, pa.table({"text": [instant.isoformat() for instant in instants], "typed": instants}))


def test_days_stay_calendar_days_and_a_date_is_its_midnight(check):
    expected = {
        'ColumnValues "t" >= (now() - 1 days)': "PASS",
        'ColumnValues "t" >= (now() - 24 hours)': "FAIL",
        'ColumnValues "d" > (now() - 13 hours)': "PASS",
        'ColumnValues "d" > (now() - 11 hours)': "FAIL",
    }
    check(expected, pa.table({"t": [NOON - timedelta(hours=30)], "d": [date(2024, 3, 10)]}))


def test_text_that_is_no_date_meets_no_condition(check):
    texts = ["28/02/26", "01-02-03", "1-2-3", "2024/01/31", "20240131", "2024", "2024-02-30", "epoch", "infinity", ""]
    texts += ["-infinity", "2024-01-31 24:00:00", "2024-01-31 10:00:00 IST", "2024-01-31 10:00:00 PM", "2024-01-31 x"]
    texts += ["2024-01-31 10:00:00+25:00", "2024-01-31 (BC)"]
    rules = ['ColumnValues "t" < "2025-01-01"', 'ColumnValues "t" > "2000-01-01"', 'ColumnValues "t" != "2000-01-01"']
    rules += ['DataFreshness "t" > 1 hours', 'DataFreshness "t" < 1 hours']
    report = check(dict.fromkeys(rules, ("FAIL", 0)), pa.table({"t": texts}))
    assert all("In 17, the text is not a date" in result.message for result in report.results)
    check({rules[0]: ("ERROR", "No/Where")}, pa.table({"t": ["2024-01-31 10:00:00 No/Where"]}))


def test_text_that_is_no_number_meets_no_condition(check):
    table = pa.table(
        {"bad": ["1_000", "0x10", "nan", "inf", "1,5", "1 2"], "good": ["1", " 2 ", "+3", "4.", ".5", "6e0"]}
    )
    expected = {
        'ColumnValues "bad" between 0 and 9999': ("FAIL", 0),
        'ColumnValues "bad" not in [7]': ("FAIL", 0),
        'ColumnValues "good" between 0 and 7': "PASS",
        'AggregateMatch "sum(bad)" "sum(ref.bad)" = 1': ("FAIL", "In 6 of 6 rows, bad is not a number"),
        'AggregateMatch "sum(good)" "sum(ref.bad)" >= 0': ("FAIL", "ref.bad is not a number"),
        'AggregateMatch "sum(good)" "avg(ref.good)" = 6': "PASS",
        "CustomSql \"select '1_000'\" > 0": ("FAIL", "must return a number"),
        'DatasetMatch "gaps" "good" "bad->n" > 0': ("FAIL", 0),
    }
    gaps = pa.table({"good": table["good"], "n": pa.nulls(6, pa.int64())})
    check(expected, table, {"ref": table, "gaps": gaps})


@pytest.mark.parametrize("kind", [pa.float32(), pa.float64()])
def test_nan_meets_no_condition(check, kind):
    conditions = ["> 0", ">= 0", "< 5", "!= 2", "not in [2, 3]", "not between 2 and 3", "between 0 and 2", "= 1"]
    expected = {f'ColumnValues "x" {condition}': ("FAIL", 0.5) for condition in conditions} | {
        'ColumnValues "x" > -1': ("FAIL", "There is a NaN"),
        'Sum "x" > 0': ("FAIL", "NaN"),
        'StandardDeviation "x" >= 0': ("FAIL", "NaN"),
        'Variance "x" != 1': ("FAIL", "NaN"),
        'ColumnCorrelation "x" "n" != 0': ("FAIL", "NaN"),
        'AggregateMatch "sum(x)" "sum(n)" > 0': "FAIL",
        'CustomSql "select max(x) from primary" > 0': "FAIL",
    }
    check(expected, pa.table({"x": pa.array([1, math.nan], kind), "n": [1, 2]}))


def test_a_nan_in_the_history_is_no_bound(check):
    history = {"Column.x.Maximum": [math.nan, 5]}
    check({'ColumnValues "x" <= last()': "PASS"}, pa.table({"x": [4.0]}), history=history)


def test_long_ids_are_compared_exactly(check):
    def ids(number):
        wide = pa.array([Decimal(number)], pa.decimal128(38, 0))
        return pa.table({"key": [1], "text": [str(number)], "whole": [number], "wide": wide, "real": [float(number)]})

    exact, expected = ("text", "whole", "wide"), {}
    for ours in exact:
        for theirs in exact:
            for reference, outcome in (("same", "PASS"), ("near", "FAIL")):
                expected[f'ReferentialIntegrity "{ours}" "{reference}.{theirs}" = 1'] = outcome
                expected[f'DatasetMatch "{reference}" "key" "{ours}->{theirs}" = 1'] = outcome
        expected[f'ReferentialIntegrity "{ours}" "same.real" = 1'] = "FAIL"
        expected[f'ReferentialIntegrity "real" "same.{ours}" = 1'] = "FAIL"
        expected[f'ColumnValues "{ours}" in [{LONG}]'] = "PASS"
        expected[f'ColumnValues "{ours}" in [{LONG - 1}, 0.5]'] = "FAIL"
        expected[f'ColumnValues "{ours}" between {LONG - 1} and {LONG + 1}'] = "PASS"
    for number, outcome in ((LONG, "PASS"), (LONG - 1, "FAIL")):
        expected[f'Sum "whole" = {number}'] = outcome
        expected[f'CustomSql "select max(wide) from primary" = {number}'] = outcome
        expected[f'RowCount = 1 where "text = {number}"'] = outcome
    expected['AggregateMatch "sum(whole)" "sum(same.wide)" = 1'] = "PASS"
    expected['AggregateMatch "sum(whole)" "sum(near.whole)" = 1'] = ("FAIL", f"{LONG - 1:,}")
    expected[f'ColumnValues "text" != {10**40}'] = ("ERROR", "38 digits")
    check(expected, ids(LONG), {"same": ids(LONG), "near": ids(LONG - 1)})


def test_text_matches_a_number_only_without_rounding(check):
    reference = pa.table({"whole": [7], "real": [7.0], "cents": [Decimal("7.00")]})
    expected = {f'ReferentialIntegrity "t" "ref.{name}" > 0': ("PASS", 3 / 6) for name in reference.schema.names}
    check(expected, pa.table({"t": ["7", " 007", "7.000", "7.004", "6.6", "7_"]}), {"ref": reference})


def test_a_division_by_zero_passes_nothing(check):
    table, expected = pa.table({"a": [500], "zero": [0]}), {}
    for condition in ("< 1.1", "> 0.9", "!= 1", "= 0", "not between 1 and 2"):
        expected[f'AggregateMatch "sum(a)" "sum(zero)" {condition}'] = ("FAIL", "division by zero")
        expected[f'AggregateMatch "sum(a)" "avg(none.a)" {condition}'] = ("FAIL", "division by zero")
        expected[f'RowCountMatch "none" {condition}'] = ("FAIL", "division by zero")
        expected[f'CustomSql "select sum(a) / sum(zero) from primary" {condition}'] = ("FAIL", "divides by zero")
    expected['CustomSql "select max(a / zero) from primary" < 1'] = ("FAIL", "divides by zero")
    # These have nothing to divide, and keep Deequ's outcomes.
    expected['AggregateMatch "sum(zero)" "sum(none.a)" = 1'] = "PASS"
    expected['CustomSql "select sum(a) / 2 from none" = 0'] = "PASS"
    expected['CustomSql "select count(a) / count(*) from none" = 0'] = "PASS"
    check(expected, table, {"none": table.slice(0, 0)})


@pytest.mark.parametrize("function", ["mod", "pmod", "try_divide"])
@pytest.mark.parametrize(("divisor", "outcome"), [(0, "FAIL"), (7, "PASS")])
def test_a_division_by_zero_fails_as_a_function_too(function, divisor, outcome):
    rule = f'CustomSql "select {function}(sum(a), {divisor}) from primary" < 5'
    assert evaluate([rule], {"primary": pa.table({"a": [3]})}).results[0].outcome == outcome


def test_the_only_argument_of_first_is_its_value():
    rule = 'CustomSql "select int(first(true)) from primary" = 1'
    assert evaluate([rule], {"primary": pa.table({"a": [3]})}).results[0].outcome == "PASS"
