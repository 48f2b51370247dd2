"""What tasks other than jobs give to Airflow's OpenLineage provider, and the checks of lineage's options."""

import json
from types import SimpleNamespace

import pytest

import airflow_glue_plus as plus
from airflow_glue_plus.quality.report import FailedRows, Report
from tests import shop
from tests.lineage_checks import names

DYNAMODB = "arn:aws:dynamodb:us-east-1:123456789012"


def reported(task):
    serde = pytest.importorskip("openlineage.client.serde").Serde
    facets = task.get_openlineage_facets_on_start()
    return [names(json.loads(serde.to_json(dataset)) for dataset in side) for side in (facets.inputs, facets.outputs)]


@pytest.mark.slow
def test_a_crawler(account):
    targets = {"S3Targets": [{"Path": "s3://lake/raw/"}]}
    account.client("glue").create_crawler(Name="raw", Role="GlueJobRole", DatabaseName="shop", Targets=targets)
    shop.add_table(account, "raw", {"id": "int"}, Parameters={"UPDATED_BY_CRAWLER": "raw"})
    task = plus.GlueRunCrawlerOperator(task_id="crawl", crawler="raw")
    assert reported(task) == [["s3://lake raw"], [f"{shop.GLUE} table/shop/raw"]]


@pytest.mark.slow
def test_a_described_crawler_that_glue_does_not_have_yet(account):
    shop.add_table(account, "raw", {"id": "int"}, Parameters={"UPDATED_BY_CRAWLER": "raw"})
    for database, outputs in (("shop", [f"{shop.GLUE} table/shop/raw"]), ("new", [])):
        crawler = plus.Crawler("raw", role="r", database=database, targets=[plus.DeltaTarget("s3://lake/raw/")])
        assert reported(plus.GlueRunCrawlerOperator(task_id="crawl", crawler=crawler)) == [["s3://lake raw"], outputs]


@pytest.mark.slow
def test_dynamodb_transfers(account):
    export = plus.DynamoDBExportOperator(task_id="export", table="Items", location="s3://lake/items/")
    assert reported(export) == [[f"{DYNAMODB} table/Items"], ["s3://lake items"]]
    load = plus.DynamoDBImportOperator(task_id="load", table=f"{DYNAMODB}:table/Items", catalog_table="shop.orders")
    assert reported(load) == [[f"{shop.GLUE} table/shop/orders"], [f"{DYNAMODB} table/Items"]]


@pytest.mark.slow
def test_a_gate_on_the_catalog_of_another_account(account):
    task = plus.GlueQualityGateOperator(
        task_id="gate", table="shop.orders", rules="Rules = [RowCount > 0]", engine="worker", catalog_id="210987654321"
    )
    assert reported(task) == [["arn:aws:glue:us-east-1:210987654321 table/shop/orders"], []]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: plus.LineageOptions(inputs=["orders"]), "inputs has an item that is no dataset"),
        (lambda: plus.LineageOptions(asset=True), "Did you mean 'assets'"),
        (lambda: plus.LineageOptions(assets="{{ params.on }}"), "cannot be a template"),
        (lambda: plus.LineageOptions(idioms=["acme.save"]), "idioms must hold lineage.Idiom"),
        (lambda: plus.GlueRunJobOperator(task_id="t", job="j", lineage={"assets": True}), "or LineageOptions"),
        (lambda: plus.GlueSyncLineageOperator(task_id="t"), "give datahub_conn_id="),
        (lambda: plus.GlueSyncLineageOperator(task_id="t", openlineage=True, tables="shop"), "such as sales"),
        (lambda: plus.GlueSyncLineageOperator(task_id="t", openlineage=True, tables="!a.b"), "only leaves out"),
        (lambda: plus.GlueSyncLineageOperator(task_id="t", openlineage=True, max_removed=75), "from 0 to 1"),
    ],
)
def test_mistakes_are_named_at_parse_time(make, message):
    with pytest.raises(plus.GluePlusError, match=message):
        make()


@pytest.mark.slow
def test_a_gate_that_publishes_leads_from_the_staged_files_to_the_table(account):
    task = plus.GlueQualityGateOperator(
        task_id="gate",
        table="shop.orders",
        rules="Rules = [RowCount > 0]",
        engine="worker",
        location="s3://lake/staging/{{ 'jr_1' }}/",
        publish=True,
    )
    task.render_template_fields({})
    staged = ["s3://lake staging", "s3://lake staging/jr_1"]
    assert [sorted(side) for side in reported(task)] == [staged, []]
    rows = FailedRows(rows=1, kept=1, location="s3://lake/rejects/a.parquet")
    task._try_verdict = SimpleNamespace(report=Report(published=True, failed_rows=rows))
    assert [sorted(side) for side in reported(task)] == [
        staged,
        [f"{shop.GLUE} table/shop/orders", "s3://lake rejects"],
    ]
