"""From results, ours or Glue's, to a verdict. What is missing or unknown never passes."""

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from airflow_glue_plus.dqdl import parse
from airflow_glue_plus.quality import Report, RuleResult, evaluate
from airflow_glue_plus.quality.emptiness import with_counting_rule, without_counting_rule
from airflow_glue_plus.quality.glue_results import from_glue, to_glue
from airflow_glue_plus.quality.policy import complaint, judge, judge_together
from airflow_glue_plus.quality.report import show

RULES = parse('Rules = [RowCount > 0, IsComplete "a" labels=["Severity"="Warn"], Mean "a" > 1 where "a < 9"]')


def verdict(words, min_score=None):
    """Each word is an outcome, and perhaps ``:severity``."""
    parts = (word.partition(":") for word in words)
    results = [RuleResult(rule=f"R{i}", outcome=x[0], severity=x[2] or "normal") for i, x in enumerate(parts)]
    return judge(Report(results=results), min_score)


@pytest.mark.parametrize(
    ("words", "min_score", "status"),
    [
        ("PASS PASS", None, "PASS"),
        ("PASS FAIL", None, "FAIL"),
        ("PASS FAIL", 0.5, "WARN"),
        ("PASS FAIL", 0.51, "FAIL"),
        ("PASS " * 7 + "FAIL " * 3, 0.7, "WARN"),
        ("PASS FAIL:warn", None, "WARN"),
        ("PASS FAIL:warn FAIL:warn", 1, "WARN"),
        ("FAIL PASS:warn PASS:warn", 0.5, "FAIL"),
        ("PASS PASS FAIL:critical", 0, "FAIL"),
        ("PASS ERROR:warn", 0, "ERROR"),
        ("", 0, "ERROR"),
    ],
)
def test_policy(words, min_score, status):
    report = verdict(words.split(), min_score)
    assert (report.status, report.passed) == (status, status in ("PASS", "WARN"))


@given(
    st.lists(st.sampled_from([f"{o}:{s}" for o in ("PASS", "FAIL") for s in ("warn", "normal", "critical")])),
    st.none() | st.floats(0, 1),
)
def test_no_policy_passes_an_error_and_no_further_failure_opens_a_gate(words, min_score):
    assert not verdict([*words, "ERROR:warn"], min_score).passed
    assert not verdict([*words, "FAIL:critical"], min_score).passed
    if words and not verdict(words, min_score).passed:
        assert not verdict([*words, "FAIL:normal"], min_score).passed
        assert not verdict([*words, "PASS:warn"], min_score).passed


def test_a_report_that_was_never_judged_does_not_pass():
    assert not Report(results=[RuleResult(rule="RowCount > 0", outcome="PASS")]).passed


def test_the_complaint_names_what_blocks_before_what_warns():
    lines = complaint(verdict(["FAIL:warn"] * 11 + ["FAIL"])).split("\n")
    assert (lines[1], lines[2], lines[-1]) == ("  FAIL R11", "  FAIL (warn only) R0", "  and 2 more")


def test_a_value_is_never_shown_as_the_bound_that_it_missed():
    assert [show(x) for x in (0.99999999, 1.0, 1234567.0, 2 / 3)] == ["0.99999999", "1", "1,234,567", "0.666667"]


@pytest.fixture(scope="module")
def report():
    return evaluate(RULES, {"primary": pa.table({"a": [1, 2, None]})})


def test_glue_s_results_give_the_same_report_in_any_order(report):
    reply = to_glue(report)
    reply["RuleResults"].reverse()
    back = from_glue(reply, RULES)
    assert (back.results, back.metrics, back.status) == (report.results, report.metrics, "WARN")


@pytest.mark.parametrize(
    ("change", "status"),
    [
        (lambda results: results.clear(), "ERROR"),
        (lambda results: results.pop(), "ERROR"),
        (lambda results: results[0].pop("Result"), "ERROR"),
        (lambda results: results[0].update(Result="SKIPPED"), "ERROR"),
        (lambda results: results[0].update(Description="ColumnCount > 0"), "ERROR"),
        (lambda results: results.append(results[0] | {"Result": "FAIL"}), "FAIL"),
        (lambda results: results.append({"Description": "Novel rule", "Result": "FAIL"}), "FAIL"),
        (lambda results: results[0].update(Description="RowCount > 0.0"), "WARN"),
        (lambda results: results[2].update(Description='Mean "a" > 1 where "a <'), "WARN"),
    ],
)
def test_glue_s_score_is_not_trusted_over_its_results(report, change, status):
    reply = to_glue(report) | {"Score": 1.0}
    change(reply["RuleResults"])
    assert from_glue(reply, RULES).status == status


TABLE = pa.table({"id": [1, 2], "name": ["a", "not found"], "at": pa.array([0, 1], pa.timestamp("s"))})


def both_engines(rules, table=TABLE):
    """The verdicts of the most lenient policy, on the worker and on what Glue would return."""
    ruleset = parse(f"Rules = [{rules}]")
    report = evaluate(with_counting_rule(ruleset), {"primary": table, "ref": TABLE.drop_columns("at")})
    reports = (without_counting_rule(report, ruleset), from_glue(to_glue(report), ruleset), from_glue(to_glue(report)))
    assert {len(report.results) for report in reports} == {len(ruleset.rules)}
    return {judge(report, 0).status for report in reports}


@pytest.mark.parametrize(
    "rule",
    [
        'IsComplete "idd"',
        'IsComplete "idd" labels=["severity"="warn"]',
        'IsComplete "id" where "idd > 1"',
        'IsComplete "id" where "id >"',
        'IsComplete "id" where "id + 1"',
        'Mean "name" > 1',
        'RowCountMatch "other" = 1',
        'ReferentialIntegrity "id" "ref.idd" = 1',
        'ReferentialIntegrity "id,name" "ref.id" = 1',
        'AggregateMatch "max(id)" "sum(id)" = 1',
        'ColumnValues "at" > "2024-02-30"',
        'ColumnDataType "name" = "WORD"',
        'ColumnDataType "name" = "DATE" with format = "yy"',
        'CustomSql "select count(*) from other" > 0',
        'CustomSql "select max(idd) from primary" > 0',
        'CustomSql "select max(p.idd) from primary p" > 0',
        'CustomSql "select id from primary" > 0',
        'CustomSql "select 1, 2" > 0',
        'CustomSql "select max(name) from primary" > 0',
        'CustomSql "select 1 as one from primary"',
        '(IsComplete "id") and (IsComplete "idd")',
        '(ColumnExists "x") or (IsComplete "idd")',
        '(IsComplete "id") or (IsComplete "idd")',
        '((IsComplete "id") or (IsComplete "idd")) and (RowCount > 0)',
    ],
)
def test_nothing_excuses_a_broken_rule(rule):
    assert both_engines(f"RowCount > 0, {rule}") == {"ERROR"}


@pytest.mark.parametrize(
    "rule",
    [
        'ColumnExists "idd"',
        'SchemaMatch "ref" = 1',
        'ColumnValues "name" != "not found"',
        '(ColumnValues "name" != "not found") and (IsComplete "id")',
        '(ColumnExists "idd") and (IsComplete "id")',
    ],
)
def test_bad_data_is_not_taken_for_a_broken_rule(rule):
    assert both_engines(rule) == {"WARN"}


def glue_says(*entries):
    results = [dict(zip(("Description", "Result", "EvaluationMessage"), entry, strict=True)) for entry in entries]
    return judge(from_glue({"RuleResults": results}), 0)


@pytest.mark.parametrize(
    ("message", "status"),
    [
        ("Input data does not include column colA!", "ERROR"),
        ("Expected type of column colA to be StringType, but found IntegerType instead!", "ERROR"),
        ('There was a problem when executing your SQL statement: cannot resolve "Col"', "ERROR"),
        ("Value: 0.5 does not meet the constraint requirement!", "WARN"),
        ("Empty state for analyzer Completeness(colA,None), all input values were NULL.", "FAIL"),
    ],
)
def test_the_messages_of_aws_s_guide_and_of_deequ(message, status):
    assert glue_says(('IsComplete "colA"', "FAIL", message)).status == status


def test_a_missing_partition_as_glue_reports_it_is_no_broken_rule():
    report = glue_says(
        ('IsComplete "id"', "FAIL", "Input data does not include column id!"),
        ("RowCount > 0.5", "FAIL", "Value: 0 does not meet the constraint requirement!"),
    )
    assert (report.status, report.reason[:17]) == ("FAIL", "There are no rows")


@pytest.mark.parametrize(
    ("rules", "status"),
    [
        ('DataFreshness "at" <= 24 hours', "FAIL"),
        ('IsComplete "id" where "id > 0"', "FAIL"),
        ('ColumnExists "id"', "FAIL"),
        ('IsComplete "id" labels=["severity"="warn"]', "FAIL"),
        ("RowCount > 0", "FAIL"),
        ('RowCount = 0 where "id < 0"', "FAIL"),
        ("RowCount >= last() * 0.8", "FAIL"),
        ("RowCount < 100, RowCount > 0", "FAIL"),
        ('ColumnExists "id", RowCount < 100 labels=["severity"="warn"]', "FAIL"),
        ('(RowCount > 5) or (ColumnExists "id")', "FAIL"),
        ('RowCount >= 0, DataFreshness "at" <= 24 hours', "PASS"),
        ('(RowCount = 0) or (IsComplete "id")', "PASS"),
        ('RowCount >= 0, RowCount > 0 labels=["severity"="warn"]', "WARN"),
        ('IsComplete "idd"', "ERROR"),
    ],
)
def test_only_a_row_count_lets_an_empty_table_through(rules, status):
    assert both_engines(rules, TABLE.slice(0, 0)) == {status}


def test_of_several_evaluations_each_must_have_rows_or_allow_none():
    def of(rule, rows):
        return evaluate([rule], {"primary": TABLE.slice(0, rows)})

    rejects, output = of("RowCount = 0", 0), of("RowCount > 0", 2)
    assert judge_together([rejects, output]).status == "PASS"
    assert judge_together([of('DataFreshness "at" < 1 days', 0), rejects, output], 0).status == "FAIL"
