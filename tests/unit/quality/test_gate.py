"""What a gate makes of its options when the DAG is parsed."""

import copy
import inspect
import pickle
from dataclasses import fields, replace

import pytest

from airflow_glue_plus import GlueQualityGateOperator, QualityGate
from airflow_glue_plus.dqdl import DqdlError, parse
from airflow_glue_plus.dqdl import rules as r
from airflow_glue_plus.errors import GluePlusWarning, InputError

TEXT = 'Rules = [RowCount > 0, IsComplete "id"]'


def operator(table, **options):
    return GlueQualityGateOperator(task_id="gate", table=table, **options)


def test_the_operator_takes_each_option_with_its_default_and_the_description_documents_it():
    parameters = dict(inspect.signature(GlueQualityGateOperator.__init__).parameters)
    defaults = {field.name: field.default for field in fields(QualityGate)}
    assert parameters.keys() - {"self", "kwargs"} == defaults.keys() - {"name"}
    for option in defaults.keys() - {"name", "table", "references", "partition"}:
        assert parameters[option].default == defaults[option]
    documented = dict(entry.split(":", 1) for entry in QualityGate.__doc__.split(":param ")[1:])
    assert documented.keys() == defaults.keys()
    templated = {option for option, text in documented.items() if "(templated)" in text}
    assert templated == defaults.keys() & set(GlueQualityGateOperator.template_fields)


def test_an_operator_gives_its_description_before_it_is_rendered():
    options = {"rules": parse(TEXT), "role": "R", "partition_filter": "day = '{{ ds }}'", "min_score": "0.5"}
    gate = operator("shop.orders", **options).gate
    assert gate == QualityGate("shop.orders", **options)
    assert (gate.name, gate.partition_filter, gate.min_score) == ("check_shop_orders", "day = '{{ ds }}'", 0.5)


def test_a_description_can_be_copied_and_changed():
    gate = QualityGate("shop.orders", rules=TEXT, role="R", references={"ref": "shop.codes"})
    assert copy.deepcopy(gate) == pickle.loads(pickle.dumps(gate)) == gate
    assert replace(gate, min_score=0.5) == gate.changed(min_score=0.5) != gate
    with pytest.raises(InputError, match="Did you mean 'min_score'"):
        QualityGate("shop.orders", rules=TEXT, role="R", minscore=1)


def test_rules_in_every_form(tmp_path):
    (path := tmp_path / "orders.DQDL").write_text(TEXT)
    built = [r.row_count() > 0, r.each(["id"], r.is_complete)]
    for rules in (TEXT, path, str(path), parse(TEXT), built, ("RowCount > 0", r.is_complete("id"))):
        assert QualityGate("shop.orders", rules=rules, role="R").ruleset() == parse(TEXT)
        assert operator("shop.orders", rules=rules, role="R").rules == parse(TEXT)


def test_severities_mark_the_rules_that_are_there_and_add_the_others():
    marks = {"warn_rules": [r.is_complete("id"), r.is_unique("id")], "critical_rules": r.row_count() > 0}
    ruleset = QualityGate("shop.orders", rules=TEXT, engine="worker", **marks).ruleset()
    assert ruleset.rules == ((r.row_count() > 0).critical(), r.is_complete("id").warn(), r.is_unique("id").warn())


def test_a_rule_may_name_a_catalog_table_without_an_alias():
    rules = ['RowCountMatch "shop.raw" = 1', 'ReferentialIntegrity "a" "ref.a" = 1']
    gate = QualityGate("shop.orders", rules=rules, role="R", references={"ref": "shop.codes"})
    assert gate.reference_tables(gate.ruleset()) == {"ref": "shop.codes", "shop.raw": "shop.raw"}


@pytest.mark.parametrize("make", [QualityGate, operator])
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"table": "orders"}, "'database.table'"),
        ({"rules": None}, "needs rules="),
        ({"rules": []}, "no rules"),
        ({"rules": "orders_rules"}, "use ruleset_name="),
        ({"rules": "s3://acme/orders.dqdl"}, "not from S3"),
        ({"rules": "Rules = [RowCont > 0]"}, "line 1, column 10"),
        ({"rules": "Analyzers = [RowCount]"}, "analyzers alone"),
        ({"rules": {"id": "complete"}}, "not a rule"),
        ({"rules": ['RowCountMatch "raw" = 1']}, "references={'raw'"),
        ({"references": {"primary": "shop.raw"}}, "other than 'primary'"),
        ({"engine": "workers"}, "Did you mean worker?"),
        ({"min_score": 90}, "from 0 to 1"),
        ({"on_failure": "branch"}, "go together"),
        ({"results_prefix": "acme/results"}, "s3://"),
        ({"number_of_workers": 0}, "number_of_workers"),
        ({"max_table_size": "big"}, "such as '512MB'"),
        ({"memory_limit": "100MB"}, "at least 800MB"),
        ({"on_failure": "{{ params.mode }}"}, "on_failure cannot be a template"),
        ({"notify_on_fail": "ops@example.com"}, "notifiers"),
        ({"check_rules": False, "engine": "worker"}, "needs engine='glue'"),
    ],
)
def test_mistakes_show_at_once(make, options, message):
    with pytest.raises(InputError) as caught:
        make(**{"table": "shop.orders", "rules": TEXT, "role": "R"} | options)
    assert message in str(caught.value)


def test_a_mistake_in_a_file_names_the_file(tmp_path):
    (path := tmp_path / "orders.dqdl").write_text("Rules = [\nRowCount >\n]")
    with pytest.raises(DqdlError, match=r"orders\.dqdl, line 3, column 1"):
        operator("shop.orders", rules=path, role="R")
    assert operator("shop.orders", rules=path, role="R", check_rules=False).rules == path.read_text()


def test_dynamic_rules_on_the_glue_engine_get_a_warning():
    with pytest.warns(GluePlusWarning, match="engine='worker'"):
        operator("shop.orders", rules=r.row_count() > r.last(), role="R")


def test_a_likely_mistake_is_a_warning_once():
    with pytest.warns(GluePlusWarning, match="comma missing") as caught:
        operator("shop.orders", rules='Rules = [IsUnique "a" IsUnique "b"]', role="R")
    assert len(caught) == 1
