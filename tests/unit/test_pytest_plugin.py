"""The fixtures in a user's own project, outside this one's settings."""

import os
import subprocess
import sys

import boto3
import pytest

from airflow_glue_plus.dag_testing import DagResult
from airflow_glue_plus.errors import InputError

SAFE = ("PATH", "AWS_ENDPOINT_URL", "AWS_EC2_METADATA_DISABLED")


def run_pytest(project, *options, code=0, **variables):
    environment = {name: os.environ[name] for name in SAFE} | {"HOME": str(project), **variables}
    command = [sys.executable, "-m", "pytest", "-q", f"--basetemp={project / 'tmp'}", *options]
    done = subprocess.run(command, cwd=project, env=environment, capture_output=True, text=True)
    assert done.returncode == code, done.stdout[-5000:] + done.stderr[-2000:]
    return done.stdout + done.stderr


def test_a_plain_boto3_client_reaches_the_embedded_glue(local_glue):
    boto3.Session().client("s3").create_bucket(Bucket="mine")
    assert [call.operation for call in local_glue.calls()] == ["CreateBucket"]


def test_a_mistyped_task_is_not_taken_for_one_without_xcom():
    result = DagResult("run", "success", {"clean": "success"}, {}, {})
    assert result.xcom("clean") is None
    with pytest.raises(InputError, match=r"no task 'claen'\. It has clean"):
        result.xcom("claen")


@pytest.mark.slow
def test_unused_fixtures_load_nothing(tmp_path):
    (tmp_path / "test_other.py").write_text(
        "import importlib.util, sys, pytest\n"
        "def test_it(request):\n"
        "    assert not importlib.util.find_spec('awsglue')\n"
        "    with pytest.raises(pytest.fail.Exception, match='--local-awsglue'):\n"
        "        request.getfixturevalue('glue_context')\n"
        "    assert 'airflow_glue_plus.pytest_plugin' in sys.modules\n"
        "    assert not {'airflow', 'boto3', 'botocore', 'moto', 'pyarrow', 'werkzeug'} & set(sys.modules)\n"
    )
    assert "1 passed" in run_pytest(tmp_path)


@pytest.mark.slow
def test_run_dag_leaves_the_users_database_and_profile_alone(tmp_path):
    (tmp_path / "test_mine.py").write_text(
        "from airflow.sdk import DAG\n"
        "from airflow_glue_plus import GlueRunJobOperator, PythonShellJob\n"
        "with DAG('mine') as dag:\n"
        "    GlueRunJobOperator(task_id='mine', job=PythonShellJob('mine', script=__file__, role='GlueJobRole'))\n"
        "def test_it(local_glue, run_dag):\n"
        "    local_glue.script_run('mine')\n"
        "    assert run_dag(dag).state == 'success'\n"
    )
    database = tmp_path / "theirs.db"
    settings = {"AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": f"sqlite:///{database}", "AWS_PROFILE": "production"}
    assert "1 passed" in run_pytest(tmp_path, **settings)
    assert not database.exists()


OWN_TESTS = """
import os

import boto3
import glue_plus
import gs_now
import pytest
from awsglue.dynamicframe import DynamicFrame


@pytest.mark.parametrize("city", ["Oslo", "Rome"])  # the second must see nothing of the first
def test_the_catalog_and_s3_are_the_embedded_ones(local_glue, glue_context, city):
    assert glue_plus.reported == {}
    local_glue.load_table("shop.orders", [{"city": city, city.lower(): 1}])
    orders = glue_context.create_dynamic_frame.from_catalog(database="shop", table_name="orders")
    assert glue_context.sql("select * from shop.orders").first().asDict() == {"city": city, city.lower(): 1}
    glue_context.write_dynamic_frame.from_options(orders, "s3", {"path": "s3://warehouse/out/"}, "parquet")
    assert local_glue.read_table("s3://warehouse/out/")["city"].to_pylist() == [city]
    glue_plus.report(rows=orders.count())
    assert glue_plus.reported == {"rows": 1}


def test_a_teams_own_session_and_files(own_context, tmp_path):
    (tmp_path / "a.csv").write_text("n\\n1\\n2\\n")
    numbers = DynamicFrame.fromDF(own_context.read.csv(str(tmp_path), header=True), own_context, "numbers")
    assert numbers.filter(lambda row: row["n"] == "2").count() == 1


def test_the_users_account_is_out_of_reach():
    assert "AWS_PROFILE" not in os.environ
    assert boto3.client("s3").list_buckets()["Buckets"] == []
"""
OWN_CONFTEST = """
import pytest
from awsglue.context import GlueContext
from pyspark.sql import SparkSession

context = GlueContext(SparkSession.builder.master("local[1]").getOrCreate().sparkContext)


@pytest.fixture
def own_context():
    return context
"""


@pytest.mark.slow
def test_a_teams_own_tests_import_awsglue_by_a_switch(tmp_path):
    (tmp_path / "test_own.py").write_text(OWN_TESTS)
    (tmp_path / "conftest.py").write_text(OWN_CONFTEST)
    (tmp_path / "pytest.ini").write_text("[pytest]\nlocal_awsglue = true\nlocal_awsglue_engine = sail\n")

    assert "4 passed" in run_pytest(tmp_path, AWS_PROFILE="production")
    assert "as name=value" in run_pytest(tmp_path, "-o", "local_awsglue_arguments=iceberg", code=4)
