"""results=True in real task runs, against the embedded Glue."""

import io
import json
import runpy
import sys
import zipfile
from datetime import datetime
from decimal import Decimal

import pytest

import airflow_glue_plus as plus
from airflow_glue_plus import GlueRunJobOperator, PySparkEtlJob, PythonShellJob
from airflow_glue_plus.errors import InputError
from tests.any_airflow import DAG, task
from tests.iam import denied

ROLE = "GlueJobRole"
SHELL = {"Name": "pythonshell", "PythonVersion": "3.9"}
REPORT = "import sys\nfrom glue_plus import report\n"
# What a Scala job does: it stores the file itself, at the place that its argument gives.
BY_HAND = """
import sys, boto3
bucket, key = sys.argv[sys.argv.index("--glue_plus_result") + 1][5:].split("/", 1)
boto3.client("s3").put_object(Bucket=bucket, Key=key, Body='{"version": 1, "value": {"rows": 3}}')
"""


@pytest.fixture(autouse=True)
def s3(local_glue, monkeypatch):
    monkeypatch.setenv("AIRFLOW__GLUE_PLUS__ASSETS", "s3://jobs/assets/")
    client = local_glue.client("s3", direct=True)
    client.create_bucket(Bucket="jobs")
    return client


@pytest.fixture
def existing(local_glue, s3):
    """Creates a job as Terraform would, and returns its name."""

    def create(name, script="", command=SHELL, **fields):
        s3.put_object(Bucket="jobs", Key=f"code/{name}.py", Body=script.encode())
        command = {**command, "ScriptLocation": f"s3://jobs/code/{name}.py"}
        local_glue.client("glue", direct=True).create_job(Name=name, Role=ROLE, Command=command, **fields)
        return name

    return create


def test_jobs_by_name_report_unchanged_and_within_their_policies(local_glue, run_dag, existing, s3):
    s3.put_object(Bucket="jobs", Key="code/acme.py", Body=b"ROWS = 3")
    script = REPORT + "import acme\nreport(rows=0, path='s3://lake/Zoë')\nreport(rows=acme.ROWS)\n"
    own = {"--extra-py-files": "s3://jobs/code/acme.py"}
    spark = {"Name": "glueetl"}
    existing("shell", script, DefaultArguments=own | {"library-set": "none"})
    existing("spark", script, spark, DefaultArguments=own)
    existing("locked", script, spark, NonOverridableArguments=own)
    existing("silent")
    existing("by hand", BY_HAND, spark)

    @task
    def use(result):
        return result["rows"] + 1

    with DAG("by_name") as dag:
        shell = GlueRunJobOperator(task_id="shell", job="shell", results=True, deferrable=True)
        use(shell.output["result"])
        GlueRunJobOperator(task_id="spark", job="spark", results="s3://jobs/elsewhere")
        for name in ("locked", "silent", "by hand"):
            GlueRunJobOperator(task_id=name.replace(" ", "_"), job=name, results=True)
    of_airflow, of_role = plus.airflow_policy(dag), plus.role_policy(ROLE, dag)
    local_glue.clear_calls()

    run = run_dag(dag)

    assert run.errors == {}
    for name in ("shell", "spark", "locked"):
        assert run.xcom(name, "result") == run.xcom(name)["result"] == {"rows": 3, "path": "s3://lake/Zoë"}
    assert (run.xcom("use"), run.xcom("silent", "result"), run.xcom("by_hand", "result")) == (4, {}, {"rows": 3})
    assert local_glue.runs("spark")[0]["Arguments"]["--glue_plus_result"].startswith("s3://jobs/elsewhere/results/")
    assert not local_glue.calls("glue", "UpdateJob")
    assert denied(of_airflow, local_glue.calls()) == []
    assert denied(of_role, local_glue.calls(caller="job")) == []


def test_each_run_of_a_described_job_has_its_own_values(local_glue, run_dag, tmp_path):
    (tmp_path / "acme.py").write_text("import decimal\nRATE = decimal.Decimal('2.50')")
    (tmp_path / "load.py").write_text(
        REPORT + "import acme, datetime\nday = int(sys.argv[sys.argv.index('--day') + 1])\n"
        "if day:\n    report(at=datetime.datetime.fromisoformat(f'2026-01-0{day}T00:00+02:00'), rates=[acme.RATE])\n"
    )
    job = PythonShellJob("load", script=tmp_path / "load.py", role=ROLE, extra_python_files=[tmp_path / "acme.py"])
    flow = plus.Workflow("flow")
    flow.on_demand(run=plus.Action(job, arguments={"day": 3}, task={"results": True}))

    @task
    def gather(results):
        return list(results)

    with DAG("described") as dag:
        days = GlueRunJobOperator.partial(task_id="day", job=job, results=True)
        gather(days.expand(arguments=[{"day": 1}, {"day": 0}, {"day": 2}]).output["result"])
        plus.GlueWorkflowTaskGroup(flow, group_id="flow")
        GlueRunJobOperator(task_id="forgot", job=job)

    run = run_dag(dag)

    times = [datetime.fromisoformat(f"2026-01-0{day}T00:00+02:00") for day in (1, 2, 3)]
    first, second, third = ({"at": time, "rates": [Decimal("2.50")]} for time in times)
    assert run.xcom("gather") == [first, {}, second]
    assert run.xcom("flow.load", "result") == third
    assert "Give the task results=True" in str(run.errors["forgot"])
    assert not local_glue.calls("glue", "UpdateJob")
    assert "glue_plus" not in json.dumps(local_glue.client("glue").get_job(JobName="load")["Job"]["DefaultArguments"])


def test_no_retry_gets_the_values_of_a_failed_attempt(local_glue, run_dag, existing, tmp_path):
    def fails_once(name, then, **fields):
        script = REPORT + (
            f"import pathlib\ntried = pathlib.Path({str(tmp_path / name)!r})\n"
            f"if not tried.exists():\n    tried.touch()\n    report(stale=1)\n    sys.exit(1)\n{then}\n"
        )
        return existing(name, script, **fields)

    with DAG("retried") as dag:
        GlueRunJobOperator(task_id="quiet", job=fails_once("quiet", "", MaxRetries=1), results=True)
        GlueRunJobOperator(task_id="again", job=fails_once("again", "report(rows=2)", MaxRetries=1), results=True)
        GlueRunJobOperator(task_id="airflow", job=fails_once("airflow", ""), results=True, retries=1)
        GlueRunJobOperator(task_id="taken", job=existing("taken", REPORT + "report(rows=4)"), results=True, retries=1)
    local_glue.inject("s3", "GetObject", "AccessDenied", resource="jobs/assets/results/taken/*", times=1)

    run = run_dag(dag)

    assert run.errors == {}
    results = {name: (run.xcom(name, "result"), len(local_glue.runs(name))) for name in run.states}
    assert results == {"quiet": ({}, 2), "again": ({"rows": 2}, 2), "airflow": ({}, 2), "taken": ({"rows": 4}, 1)}


def test_failures_say_why(local_glue, run_dag, existing):
    locked = {"--extra-py-files": "s3://jobs/code/a.whl"}
    existing("locked", NonOverridableArguments=locked)
    existing("stream", command={"Name": "gluestreaming"})
    existing("denied", REPORT + "report(rows=1)")
    existing("unread")
    local_glue.script_run("unread")
    local_glue.inject("s3", "PutObject", "AccessDenied", caller="job")
    local_glue.inject("s3", "GetObject", "AccessDenied", resource="jobs/assets/results/unread/*")
    with DAG("failures") as dag:
        for name in ("locked", "stream", "denied", "unread"):
            GlueRunJobOperator(task_id=name, job=name, results=True, lineage=False)
        GlueRunJobOperator(task_id="template", job="unread", results="{{ 'jobs/' }}")

    errors = {name: str(error) for name, error in run_dag(dag).errors.items()}

    assert "does not let runs add to --extra-py-files" in errors["locked"]
    assert "this is a streaming job" in errors["stream"]
    assert "where the job's role needs s3:PutObject" in errors["denied"]
    assert "s3:ListBucket" in errors["unread"]
    assert "must be an S3 prefix" in errors["template"]
    assert sorted(run["JobName"] for run in local_glue.runs()) == ["denied", "unread"]


def test_the_types_that_cannot_run_here_get_what_they_need(local_glue, run_dag, s3, monkeypatch, tmp_path):
    s3.put_object(Bucket="jobs", Key="main", Body=b"")
    local_glue.script_run("*", times=None)
    ray = plus.RayJob("ray", script="s3://jobs/main", role=ROLE, extra_python_files=["s3://jobs/main"])
    scala = plus.ScalaSparkEtlJob("scala", script="s3://jobs/main", role=ROLE, class_name="Main")
    with DAG("others") as dag:
        for job in (ray, scala):
            GlueRunJobOperator(task_id=job.name, job=job, results=True, lineage=False)

    assert run_dag(dag).errors == {}

    assert sorted(local_glue.runs("scala")[0]["Arguments"]) == ["--glue_plus_marker", "--glue_plus_result"]
    arguments = local_glue.runs("ray")[0]["Arguments"]
    own, ours = arguments["--s3-py-modules"].split(",")
    assert own == "s3://jobs/main"
    archive = s3.get_object(Bucket="jobs", Key=ours.removeprefix("s3://jobs/"))["Body"].read()
    zipfile.ZipFile(io.BytesIO(archive)).extractall(tmp_path)
    monkeypatch.setattr(sys, "argv", ["main.py"])
    monkeypatch.setenv("glue_plus_result", "s3://jobs/of-ray.json")  # as Ray is given its arguments
    runpy.run_path(str(tmp_path / "ray-modules/glue_plus.py"))["report"](rows=1)
    assert json.load(s3.get_object(Bucket="jobs", Key="of-ray.json")["Body"]) == {"version": 1, "value": {"rows": 1}}


def test_a_function_can_report_and_return(run_dag):
    @task.glue_job(job_type=PythonShellJob, role=ROLE, results=True)
    def both():
        from glue_plus import report

        report(rows=1)
        return 2

    with DAG("function") as dag:
        both()

    run = run_dag(dag)

    assert (run.xcom("both", "result"), run.xcom("both")) == ({"rows": 1}, 2)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"results": "yes"}, "must be an S3 prefix"),
        ({"results": True, "wait_for_completion": False}, "a task that waits"),
        ({"results": True, "job": plus.PySparkStreamingJob("a", script="a.py", role=ROLE)}, "a run that ends"),
        ({"arguments": {"glue_plus_result": "s3://a/b"}}, "is reserved"),
    ],
)
def test_mistakes_show_when_the_dag_is_parsed(options, reason):
    with pytest.raises(InputError, match=reason):
        GlueRunJobOperator(task_id="a", **{"job": PySparkEtlJob("a", script="a.py", role=ROLE)} | options)
