"""
### Does AWS behave as this package assumes?

For the owner of an AWS account to trigger by hand. **It costs money:** six short Python shell runs, one small Spark
run, one crawl and one Data Quality run. It creates four jobs, a crawler, a database and a ruleset whose names start
with `glue_plus_smoke`, and files under `glue_plus_smoke/` in the bucket. Its last task removes them all.

Each check logs the assumptions that held, and `passed` lists them all. A red task names the one that did not hold.
Clearing a check runs again whatever it needs.
"""

from contextlib import suppress

from airflow.sdk import DAG, Param, task

from airflow_glue_plus import (
    GlueDeployJobOperator,
    GlueQualityGateOperator,
    GlueRunCrawlerOperator,
    GlueRunJobOperator,
    GlueStopJobOperator,
    PySparkEtlJob,
    PythonShellJob,
)

NAME = "glue_plus_smoke"
OURS = "Made by the DAG aws_smoke"
ROLE = "{{ params.role }}"
ASSETS = f"s3://{{{{ params.bucket }}}}/{NAME}/"
NESTED = {"text": 'a "quoted" {b}', "list": [1, {"c": None}]}
COMMON = {"role": ROLE, "assets": ASSETS, "timeout": 10}
shell = PythonShellJob(NAME, script="scripts/smoke.py", default_arguments={"ending": "error"}, **COMMON)
retried = PythonShellJob(f"{NAME}_retried", script="scripts/smoke.py", max_retries=1, **COMMON)
spark = PySparkEtlJob(
    f"{NAME}_spark",
    script="scripts/smoke_spark.py",
    worker_type="G.1X",
    number_of_workers=2,
    datalake_formats=["iceberg"],
    default_arguments={"custom-logStream-prefix": "smoke"},
    **COMMON,
)


def client(service):
    from airflow.providers.amazon.aws.hooks.base_aws import AwsBaseHook

    return AwsBaseHook(client_type=service).conn


def expect(assumption, holds, seen):
    if not holds:
        raise AssertionError(f"The package assumes that {assumption}, but Glue gave: {seen}")
    print(f"It holds that {assumption}.")
    return assumption


def get_run(job, glue_run):
    return client("glue").get_job_run(JobName=job.name, RunId=glue_run)["JobRun"]


def output_of(run, streams):
    """The text of those streams that exist, in the log group that the run names."""
    logs, group, text = client("logs"), f"{run['LogGroupName'].rstrip('/')}/output", ""
    for stream in streams:
        with suppress(logs.exceptions.ResourceNotFoundException):
            events = logs.get_log_events(logGroupName=group, logStreamName=stream, startFromHead=True)["events"]
            text += "\n".join(event["message"] for event in events)
    return text


@task
def create(params):
    glue, s3 = client("glue"), client("s3")
    with suppress(glue.exceptions.AlreadyExistsException):
        glue.create_database(DatabaseInput={"Name": NAME, "Description": OURS})
    if glue.get_database(Name=NAME)["Database"].get("Description") != OURS:
        raise ValueError(f"The database {NAME} is someone else's, so nothing is made or removed.")
    s3.put_object(Bucket=params["bucket"], Key=f"{NAME}/rows/a.json", Body=b'{"id": 1}\n{"id": 2}\n')
    s3.put_object(Bucket=params["bucket"], Key=f"{NAME}/other.py", Body=b"print('the other script')")
    targets = {"S3Targets": [{"Path": f"s3://{params['bucket']}/{NAME}/rows/"}]}
    with suppress(glue.exceptions.AlreadyExistsException):
        glue.create_crawler(Name=NAME, Role=params["role"], DatabaseName=NAME, Targets=targets)


@task.glue_job(job_type=PythonShellJob, job_name=f"{NAME}_function", analytics_libraries=False, **COMMON)
def echo(value):
    return value


@task
def check_no_drift(deploys):
    unchanged = all(each["action"] == "unchanged" for each in deploys)
    return [expect("what GetJob fills in is no change", unchanged, deploys)]


@task
def check_marker_and_logs(glue_run):
    runs = client("glue").get_job_runs(JobName=NAME)["JobRuns"]
    listed = next((run for run in runs if run["Id"] == glue_run), {})
    output = output_of(get_run(shell, glue_run), [glue_run])
    return [
        expect("GetJobRuns lists a run with its arguments", "--glue_plus_marker" in listed.get("Arguments", {}), runs),
        expect("a run's output is in the stream of its id, in the group that it names", "smoke test" in output, output),
        expect("a run's argument wins over its job's", "ending: success" in output, output),
    ]


@task
def check_script_location(glue_run):
    output = output_of(get_run(shell, glue_run), [glue_run])
    return [expect("--scriptLocation gives a run a script of its own", "the other script" in output, output)]


@task
def check_stopped(glue_run):
    run = get_run(shell, glue_run)
    return [expect("a stopped run ends as STOPPED", run["JobRunState"] == "STOPPED", run)]


@task.sensor(poke_interval=5, timeout=900)
def wait_for_retry(glue_run):
    runs = client("glue").get_job_runs(JobName=retried.name)["JobRuns"]
    started = get_run(retried, glue_run)["StartedOn"]
    # Glue keeps the runs of a deleted job, so those of earlier DAG runs are listed too.
    return any(run["Id"] != glue_run and run["StartedOn"] >= started and "CompletedOn" in run for run in runs)


@task
def check_retry(glue_run):
    first, runs = get_run(retried, glue_run), client("glue").get_job_runs(JobName=retried.name)["JobRuns"]
    retry = runs[0]
    gap = (retry["StartedOn"] - first["CompletedOn"]).total_seconds()
    return [
        expect("a retry is named <id>_attempt_1", retry["Id"] == f"{glue_run}_attempt_1", retry),
        expect("a retry names the run before it", retry.get("PreviousRunId") == glue_run, retry),
        expect("ErrorMessage has the script's error", "on purpose" in first.get("ErrorMessage", ""), first),
        expect("a retry follows within 5 minutes", gap < 300, gap),
    ]


@task
def check_spark(glue_run):
    output = output_of(get_run(spark, glue_run), [f"smoke-{end}" for end in (glue_run, f"{glue_run}-driver", "driver")])
    return [
        expect("--custom-logStream-prefix goes before the driver's stream", output, "no such stream"),
        expect("a default Spark job sees the catalog, and reads S3 in its region", "rows: 2" in output, output),
        expect("an Iceberg job has the catalog glue_catalog", "glue_catalog answered" in output, output),
    ]


@task
def check_function(result):
    return [expect("a function's call arrives whole, with no analytics libraries", result == NESTED, result)]


@task
def passed(held):
    assumptions = [assumption for check in held for assumption in check]
    print("These held:", *assumptions, sep="\n  ")
    return assumptions


@task
def remove(params):
    glue, s3 = client("glue"), client("s3")
    for job in (shell.name, retried.name, spark.name, f"{NAME}_function"):
        glue.delete_job(JobName=job)
    for page in s3.get_paginator("list_objects_v2").paginate(Bucket=params["bucket"], Prefix=f"{NAME}/"):
        for item in page.get("Contents", []):
            s3.delete_object(Bucket=params["bucket"], Key=item["Key"])
    for delete in (glue.delete_crawler, glue.delete_data_quality_ruleset, glue.delete_database):
        with suppress(glue.exceptions.EntityNotFoundException):
            delete(Name=NAME)


with DAG(
    "aws_smoke",
    description="Checks this package's assumptions against your AWS account. It costs money.",
    doc_md=__doc__,
    params={
        "role": Param("GlueJobRole", type="string", title="Role", description="Glue assumes it to read the bucket."),
        "bucket": Param("glue-plus-demo", type="string", title="Bucket", description="An existing bucket of yours."),
    },
    max_active_runs=1,
    is_paused_upon_creation=True,
    tags=["glue-plus"],
) as dag:
    created = create()
    deploys, redeploys = [], []
    for job in (shell, spark):
        deploys.append(GlueDeployJobOperator(task_id=f"deploy_{job.name}", job=job))
        redeploys.append(GlueDeployJobOperator(task_id=f"redeploy_{job.name}", job=job))
        created >> deploys[-1] >> redeploys[-1]

    run = GlueRunJobOperator(task_id="run", job=shell, arguments={"ending": "success"})
    other = GlueRunJobOperator(task_id="other_script", job=NAME, arguments={"scriptLocation": f"{ASSETS}other.py"})
    endless = GlueRunJobOperator(task_id="start", job=NAME, arguments={"ending": "never"}, wait_for_completion=False)
    stop = GlueStopJobOperator(task_id="stop", job=NAME)
    redeploys >> run >> other >> endless >> stop

    failing = GlueRunJobOperator(task_id="fail", job=retried, arguments={"ending": "error"}, wait_for_completion=False)
    retry = wait_for_retry(failing.output["run_id"])
    echoed = echo(NESTED)
    crawl = GlueRunCrawlerOperator(task_id="crawl", crawler=NAME)
    created >> [failing, echoed, crawl]

    query = GlueRunJobOperator(task_id="query", job=spark)
    [*redeploys, crawl] >> query
    gate = GlueQualityGateOperator(
        task_id="gate",
        table=f"{NAME}.rows",
        rules='Rules = [RowCount = 2, IsUnique "id"]',
        ruleset_name=NAME,
        role=ROLE,
        number_of_workers=2,
    )
    checks = [
        check_no_drift([each.output for each in redeploys]),
        check_marker_and_logs(run.output["run_id"]),
        check_script_location(other.output["run_id"]),
        stop >> check_stopped(endless.output["run_id"]),
        retry >> check_retry(failing.output["run_id"]),
        check_spark(query.output["run_id"]),
        check_function(echoed),
    ]
    crawl >> gate >> passed(checks)  # without a last task of its own, a clean-up that worked would make the run green

    # All that makes something is a setup, so that Airflow runs it again when a task that needs it is cleared.
    setups = [created, *deploys, *redeploys, run, other, endless, stop, failing, retry, echoed, crawl, query]
    [*checks, gate] >> remove().as_teardown(setups=setups, on_failure_fail_dagrun=True)
