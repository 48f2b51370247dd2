"""The hook fetches from the embedded Glue what a script takes names from."""

import io
import zipfile

import pytest

import airflow_glue_plus as plus
from airflow_glue_plus.cli import main
from airflow_glue_plus.discovery.job_lineage import job_lineage
from tests import shop
from tests.any_airflow import DAG
from tests.iam import allows

START = """
import boto3, json, pkgutil, sys
from awsglue.utils import getResolvedOptions
s3, glue = boto3.client('s3'), boto3.client('glue')
args = getResolvedOptions(sys.argv, ['WORKFLOW_NAME', 'WORKFLOW_RUN_ID'])
"""
FROM_FILE = "spark.table(json.load(s3.get_object(Bucket='lake', Key='c.json')['Body'])['table'])\n"
RUN = "Name=args['WORKFLOW_NAME'], RunId=args['WORKFLOW_RUN_ID']"
PROPERTIES = f"p = glue.get_workflow_run_properties({RUN})['RunProperties']\n"
LISTING = "for t in glue.get_tables(DatabaseName='shop')['TableList']: spark.table('shop.' + t['Name'])\n"


def put(account, key, body):
    account.client("s3", direct=True).put_object(Bucket="lake", Key=key, Body=body)


def tables(lineage):
    return [dataset.name for dataset in lineage.inputs if dataset.platform == "glue"]


def test_a_changed_file_changes_the_result_and_data_is_not_read(account):
    data = "json.load(s3.get_object(Bucket='lake', Key='rows.json')['Body'])\nspark.table(unknown)"
    shop.add_job(account, "a", START + FROM_FILE + data)
    hook = plus.GlueLineageHook()
    for table in ("shop.orders", "shop.customers"):
        put(account, "c.json", f'{{"table": "{table}"}}')
        assert tables(hook.extract("a")) == [table]
    assert len(account.calls("s3", "GetObject")) == 4  # The script and c.json, twice.


def test_a_denied_file_leaves_the_lineage_incomplete_and_says_why(account, aws):
    shop.add_job(account, "a", START + FROM_FILE)
    account.inject("s3", "GetObject", "AccessDenied", skip=1)
    found = job_lineage(aws, "a")
    assert [gap.reason for gap in found.lineage.unresolved] == [
        "the catalog table depends on the file s3://lake/c.json"
    ]
    (warning,) = found.lineage.warnings
    assert "s3://lake/c.json" in warning.message
    assert "AccessDenied" in warning.message
    assert found.failures == ()  # They would fail a sync that worked before files were read.


def test_shipped_files_are_read_from_s3_and_beside_the_dag(account, aws, tmp_path):
    script = START + "spark.sql(open('a.sql').read()); spark.sql(pkgutil.get_data('acme', 'b.sql').decode())"
    files = {"a.sql": "select * from shop.a", "acme/b.sql": "select * from shop.b", "acme/__init__.py": ""}
    packed = io.BytesIO()
    (tmp_path / "acme").mkdir()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, text in (files | {"job.py": script}).items():
            (tmp_path / name).write_text(text)
            if "/" in name:
                archive.writestr(name, text)
    put(account, "lib.zip", packed.getvalue())
    put(account, "sql/a.sql", files["a.sql"])
    shipped = {"--extra-files": "s3://lake/sql/a.sql", "--extra-py-files": "s3://lake/lib.zip"}
    shop.add_job(account, "a", script, DefaultArguments=shipped)
    described = plus.PySparkEtlJob("b", script="job.py", role="r", extra_files=["a.sql"], extra_python_files=["acme"])

    for job in ("a", described):
        lineage = job_lineage(aws, job, folder=tmp_path).lineage
        assert (tables(lineage), lineage.complete) == (["shop.a", "shop.b"], True)


def test_a_job_in_glue_cannot_name_a_local_file(account, tmp_path):
    (tmp_path / "a.sql").write_text("select * from shop.a")
    path = str(tmp_path / "a.sql")
    shop.add_job(account, "a", f"spark.sql(open({path!r}).read())", DefaultArguments={"--extra-files": path})
    lineage = plus.GlueLineageHook().extract("a")
    assert (tables(lineage), lineage.complete) == ([], False)


@pytest.fixture
def workflow_run(account):
    glue = account.client("glue", direct=True)
    glue.create_workflow(Name="w", DefaultRunProperties={"table": "shop.default", "password": "hunter2"})
    glue.create_trigger(Name="t", WorkflowName="w", Type="ON_DEMAND", Actions=[{"JobName": "totals"}])
    account.script_run("totals")
    run_id = glue.start_workflow_run(Name="w", RunProperties={"table": "shop.of_run"})["RunId"]
    return {"WORKFLOW_NAME": "w", "WORKFLOW_RUN_ID": run_id}


def test_workflow_properties(account, workflow_run):
    read = START + PROPERTIES + "spark.table(p['table'])\n"
    shop.add_job(
        account, "reads", read + f"p['done'] = 'yes'; glue.put_workflow_run_properties({RUN}, RunProperties=p)"
    )
    shop.add_job(account, "sets", read + f"glue.put_workflow_run_properties({RUN}, RunProperties={{'table': later}})")
    shop.add_job(account, "leaks", read + "spark.table(p['password'])")

    def extract(job, arguments):
        lineage = plus.GlueLineageHook().extract(job, arguments)
        return tables(lineage), lineage.complete

    assert extract("reads", workflow_run) == (["shop.of_run"], True)
    assert extract("reads", {"WORKFLOW_NAME": "w"}) == (["shop.default"], False)
    assert extract("sets", workflow_run) == ([], False)
    assert extract("leaks", workflow_run) == (["shop.of_run"], False)


def test_listings_of_the_catalog(account):
    everything = ["shop.big", "shop.customers", "shop.orders"]
    scripts = {
        LISTING: everything,
        "for page in glue.get_paginator('get_tables').paginate(DatabaseName='shop', Expression='ord.*'):\n"
        " for t in page['TableList']: spark.read.csv(t['StorageDescriptor']['Location'])": ["lake/orders"],
        "for d in glue.get_databases()['DatabaseList']:\n for t in spark.catalog.listTables(d['Name']):\n"
        "  if t.name.startswith('c'): spark.table(f'{t.database}.{t.name}')": ["shop.customers"],
        "for r in spark.sql('SHOW TABLES IN shop').collect(): spark.table('shop.' + r['tableName'])": everything,
        "for n in context.tableNames('shop'): spark.table('shop.' + n).write.saveAsTable(f'shop.{n}_copy')": [],
    }
    for number, (script, expected) in enumerate(scripts.items()):
        shop.add_job(account, f"job{number}", START + script)
        lineage = plus.GlueLineageHook().extract(f"job{number}")
        assert ([dataset.name for dataset in lineage.inputs], lineage.complete) == (expected, bool(expected)), script


def test_a_policy_covers_what_is_fetched_even_if_it_is_missing_now(account, workflow_run):
    defaults = {f"--{name}": value for name, value in workflow_run.items()}
    script = START + FROM_FILE + LISTING + PROPERTIES + "spark.table(p['table'])"
    shop.add_job(account, "a", script, DefaultArguments=defaults)
    with DAG("sync") as dag:
        plus.GlueSyncLineageOperator(task_id="sync", jobs="a", tables=(), openlineage=True)

    policy = plus.airflow_policy(dag)

    assert allows(policy, "s3:GetObject", "arn:aws:s3:::lake/c.json")
    assert not allows(policy, "s3:GetObject", "arn:aws:s3:::lake/other.json")
    assert allows(policy, "glue:GetTables", f"{shop.GLUE}:table/shop/orders")
    assert allows(policy, "glue:GetWorkflowRunProperties", f"{shop.GLUE}:workflow/w")
    assert not allows(policy, "glue:PutWorkflowRunProperties", f"{shop.GLUE}:workflow/w")


def test_the_command_takes_copies_of_files_and_modules_to_ignore(tmp_path, capsys):
    (tmp_path / "job.py").write_text(START + FROM_FILE + "import acme\nacme.ping()\nspark.sql(open('q.sql').read())")
    (tmp_path / "copy.json").write_text('{"table": "shop.a"}')
    (tmp_path / "q.sql").write_text("select * from shop.b")
    files = ["--file", f"s3://lake/c.json={tmp_path / 'copy.json'}", "--file", str(tmp_path / "q.sql")]
    command = ["lineage", str(tmp_path / "job.py"), "--strict", *files]

    assert (main(command), main([*command, "--ignore", "acme"])) == (1, 0)
    printed = capsys.readouterr().out
    assert "glue:shop.a" in printed
    assert "glue:shop.b" in printed
