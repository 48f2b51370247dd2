"""Jobs import their shared code on the embedded Glue, and fail there where they would on AWS."""

import shutil

import pytest

from airflow_glue_plus import PySparkEtlJob, PythonShellJob
from airflow_glue_plus.aws.deployment.jobs import deploy_job
from airflow_glue_plus.aws.deployment.ownership import Deployer
from tests.shared_code import ACME, wheel, write, zipped

pytestmark = pytest.mark.slow

FILES, MODULES, INSTALLER = "--extra-py-files", "--additional-python-modules", "--python-modules-installer-option"
WHEEL = "tax-1.0-py3-none-any.whl"
TAX = wheel("tax", "RATE = 19", requires=["absent-dependency", "absent-extra; extra == 'test'"])
IMPORTS = """
import pkgutil, acme, tax
print(acme.double(tax.RATE), pkgutil.get_data("acme", "data/greeting.txt").decode())
"""
IN_A_TASK = """
from pyspark.sql import SparkSession, functions as F
spark = SparkSession.builder.getOrCreate()
print(spark.range(4, 5, 1, 1).select(F.udf(acme.double, "long")("id")).first()[0])
"""


@pytest.fixture
def run_job(aws, local_glue, tmp_path):
    aws.s3.create_bucket(Bucket="jobs")
    write(tmp_path / "lib/acme", ACME)
    write(tmp_path, {WHEEL: TAX, "all.gluewheels.zip": zipped({f"wheels/{WHEEL}": TAX})})
    write(tmp_path, {"requirements.txt": "\ufeffpackaging>=1,<2\r\nabsent==1  # why\r\n"})

    def run(kind, source, modules):
        write(tmp_path, {"load.py": source})
        job = kind("load", script="load.py", role="r", extra_python_files=["lib/acme"], python_modules=modules)
        deploy_job(aws, job, Deployer("dag", False), folder=tmp_path, assets="s3://jobs/")
        run_id = aws.glue.start_job_run(JobName="load")["JobRunId"]
        state = local_glue.wait(run_id, timeout=580)["JobRunState"]
        assert state == "SUCCEEDED", local_glue.log(run_id, "error")
        printed = [line for line in local_glue.log(run_id, "output").splitlines()[1:] if not line.startswith("WARN ")]
        return printed, local_glue.log(run_id, "error")

    return run


def test_a_shell_job_imports_a_package_and_a_wheel(run_job):
    output, warnings = run_job(PythonShellJob, IMPORTS, [WHEEL, "requirements.txt"])
    assert output == ["38 Grüß Gott"]
    assert "'absent==1' is not installed" in warnings
    assert "'absent-dependency' is not installed" in warnings
    assert "absent-extra" not in warnings


@pytest.mark.parametrize(("engine", "module"), [("sail", "all.gluewheels.zip"), ("spark", WHEEL)])
def test_a_spark_job_and_its_tasks_import_a_package_and_a_wheel(run_job, local_glue, engine, module):
    if engine == "spark" and not shutil.which("java"):
        pytest.skip("Apache Spark needs Java")
    local_glue.engine = engine
    assert run_job(PySparkEtlJob, IMPORTS + IN_A_TASK, [module])[0] == ["38 Grüß Gott", "8"]


def test_a_spark_job_reads_its_requirements_file(run_job):
    _, warnings = run_job(PySparkEtlJob, "import acme", ["requirements.txt"])
    assert "'absent==1' is not installed" in warnings
    assert "asks for 'packaging<2,>=1', but runs with version" in warnings


@pytest.mark.parametrize(
    ("engine", "arguments", "message"),
    [
        (None, {FILES: "s3://scripts/acme.zip"}, "'acme' (A Python shell job does not import from a zip"),
        (None, {FILES: "s3://scripts/acme-1-py3-none-any.whl"}, "must have one .dist-info/WHEEL"),
        (None, {FILES: "s3://scripts/acme-1-cp311-cp311-linux_x86_64.whl"}, "not for the job's Python 3.9"),
        (None, {MODULES: "s3://scripts/acme-1-py3-none-any.whl"}, "takes no S3 file"),
        ("sail", {MODULES: WHEEL}, "Glue takes files from S3 only"),
        ("sail", {MODULES: "s3://scripts/r.txt"}, "only with -r"),
        ("sail", {MODULES: "s3://scripts/r.txt", INSTALLER: "-r"}, "Glue copies only that one: -r base.txt"),
    ],
)
def test_what_fails_on_aws_fails_here(run_script, local_glue, engine, arguments, message):
    s3 = local_glue.client("s3")
    for key in ("acme.zip", "acme-1-py3-none-any.whl", "acme-1-cp311-cp311-linux_x86_64.whl"):
        s3.put_object(Bucket="scripts", Key=key, Body=zipped({"acme/__init__.py": ""}))
    s3.put_object(Bucket="scripts", Key="r.txt", Body=b"-r base.txt\n")
    assert message in run_script("import acme", arguments, engine=engine)["ErrorMessage"]
