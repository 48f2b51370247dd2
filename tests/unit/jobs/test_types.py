import copy
import dataclasses
import pickle
from datetime import timedelta
from pathlib import Path

import botocore.session
import pytest

import airflow_glue_plus as plus
from airflow_glue_plus import (
    GlueVersion,
    PySparkEtlJob,
    PySparkFlexEtlJob,
    PySparkStreamingJob,
    PythonShellJob,
    RayJob,
    ScalaSparkEtlJob,
    WorkerType,
)
from airflow_glue_plus.errors import GluePlusWarning, InputError
from airflow_glue_plus.jobs.facts import WORKERS

WHERE = {"script": "s3://jobs/etl/main.py", "role": "GlueJobRole"}
SPARK_ARGUMENTS = {
    "--enable-auto-scaling": "true",
    "--enable-glue-datacatalog": "true",
    "--enable-metrics": "true",
    "--enable-observability-metrics": "true",
    "--enable-spark-ui": "true",
    "--spark-event-logs-path": "s3://jobs/etl/spark-ui/j/",
}


def arguments(job):
    return job.definition()["DefaultArguments"]


@pytest.mark.parametrize("language", ["Py", "Scala"])
@pytest.mark.parametrize(
    ("kind", "command", "execution_class"),
    [("Etl", "glueetl", None), ("Streaming", "gluestreaming", None), ("FlexEtl", "glueetl", "FLEX")],
)
def test_spark_defaults(language, kind, command, execution_class):
    scala = {"class_name": "com.acme.App"} if language == "Scala" else {}
    definition = getattr(plus, f"{language}Spark{kind}Job")("j", **WHERE, **scala).definition()

    own = {"--job-language": "scala", "--class": "com.acme.App"} if scala else {"--job-language": "python"}
    assert definition["DefaultArguments"] == SPARK_ARGUMENTS | own
    assert (definition["GlueVersion"], definition["WorkerType"], definition["NumberOfWorkers"]) == ("5.1", "G.2X", 10)
    assert (definition["Command"]["Name"], definition.get("ExecutionClass")) == (command, execution_class)
    assert "Timeout" not in definition


def test_shell_and_ray_defaults():
    shell, ray = PythonShellJob("j", **WHERE).definition(), RayJob("j", **WHERE).definition()

    assert (shell["Command"]["PythonVersion"], shell["MaxCapacity"], shell["GlueVersion"]) == ("3.9", 0.0625, "3.0")
    assert shell["DefaultArguments"] == {"library-set": "analytics"}
    assert "WorkerType" not in shell
    assert (ray["Command"]["Runtime"], ray["GlueVersion"]) == ("Ray2.4", "4.0")
    assert (ray["WorkerType"], ray["NumberOfWorkers"]) == ("Z.2X", 3)


def test_live_logs_are_asked_for_only_where_they_are_not_the_rule():
    flag = "--enable-continuous-cloudwatch-log"
    assert flag in arguments(PySparkEtlJob("j", glue_version="4.0", **WHERE))
    assert flag not in arguments(PySparkEtlJob("j", glue_version=GlueVersion.V5_0, **WHERE))


def test_every_default_can_be_turned_off():
    switches = ("auto_scaling", "metrics", "observability_metrics", "spark_ui", "data_catalog")
    job = PySparkEtlJob("j", **dict.fromkeys(switches, False), **WHERE)
    assert arguments(job) == {"--job-language": "python"}
    # Glue switches metrics on for any value, so "false" must remove the argument.
    assert "--enable-metrics" not in arguments(PySparkEtlJob("j", default_arguments={"enable-metrics": False}, **WHERE))


def test_options_reach_their_fields():
    job = PySparkEtlJob(
        "j",
        script=Path("main.py"),
        role="r",
        assets="s3://assets/glue/",
        extra_python_files="lib.zip",
        extra_jars=["s3://jars/a.jar", "b.jar"],
        python_modules=["a==1", "b"],
        datalake_formats=["Iceberg"],
        spark_conf={"spark.a": True, "spark.b": "x=y"},
        default_arguments={"conf": "spark.a=true --conf spark.c=1"},
        non_overridable_arguments={"env": "prod"},
        bookmarks="pause",
        timeout=timedelta(seconds=61),
        connections="warehouse",
        api_overrides={"Command": {"PythonVersion": None}, "NotificationProperty": {"NotifyDelayAfter": 5}},
    )

    definition = job.definition(lambda file: file if file.startswith("s3://") else f"s3://up/{file}")

    assert definition["DefaultArguments"].items() >= {
        "--extra-py-files": "s3://up/lib.zip",
        "--extra-jars": "s3://jars/a.jar,s3://up/b.jar",
        "--additional-python-modules": "a==1,b",
        "--datalake-formats": "iceberg",
        "--job-bookmark-option": "job-bookmark-pause",
        "--spark-event-logs-path": "s3://assets/glue/spark-ui/j/",
    }.items()  # fmt: skip
    assert definition["DefaultArguments"]["--conf"].endswith(" --conf spark.a=true --conf spark.b=x=y --conf spark.c=1")
    assert definition["Command"] == {"Name": "glueetl", "ScriptLocation": "s3://up/main.py"}
    assert (definition["Timeout"], definition["Connections"]) == (2, {"Connections": ["warehouse"]})
    assert definition["NonOverridableArguments"] == {"--env": "prod"}
    assert definition["NotificationProperty"] == {"NotifyDelayAfter": 5}


@pytest.mark.parametrize(
    ("cls", "options", "message"),
    [
        (PySparkEtlJob, {"glue_version": "2.0"}, "glue_version must be one of 3.0, 4.0, .* retired"),
        (PySparkEtlJob, {"glue_version": "4.5"}, "glue_version must be one of"),
        (PySparkEtlJob, {"glue_version": "auto"}, "max_retries must be from 1 to 10"),
        (
            PySparkEtlJob,
            {"glue_version": "3.0", "worker_type": "R.1X"},
            "G.1X, G.2X, G.4X, G.8X for ETL jobs on Glue 3",
        ),
        (PySparkEtlJob, {"worker_type": "G.025X"}, "worker_type must be one of"),
        (PySparkEtlJob, {"worker_type": "large"}, "worker_type must be one of"),
        (PySparkEtlJob, {"number_of_workers": 1}, "number_of_workers must be a whole number of at least 2"),
        (PySparkEtlJob, {"number_of_workers": 2.5}, "whole number"),
        (PySparkEtlJob, {"timeout": timedelta(days=8)}, "from 1 to 10080"),
        (PySparkEtlJob, {"max_retries": 1, "queuing": True}, "max_retries must be 0 when queuing"),
        (PySparkEtlJob, {"default_arguments": {"JOB_NAME": "x"}}, "'JOB_NAME' is reserved"),
        (PySparkEtlJob, {"default_arguments": {"a": 1, "--a": 2}}, "twice"),
        (PySparkEtlJob, {"default_arguments": {"a": {1}}}, "'a' must be text, a number"),
        (PySparkEtlJob, {"default_arguments": {"db_password": "x"}}, "looks like a secret"),
        (PySparkEtlJob, {"spark_conf": {"a": "1 --conf b=2"}}, "a key of its own"),
        (PySparkEtlJob, {"script": "https://example.com/a.py"}, "script must be an s3:// URI or local path"),
        (PySparkEtlJob, {"extra_jars": ["a,b.jar"]}, "no comma"),
        (PySparkEtlJob, {"assets": "bucket/glue"}, "assets must be an S3 prefix"),
        (PySparkEtlJob, {"tags": {"team": 1}}, "'team' must be text"),
        (PySparkEtlJob, {"worker": "G.1X"}, "has no option 'worker'"),
        (PySparkEtlJob, {"number_workers": 3}, "Did you mean 'number_of_workers'"),
        (PySparkFlexEtlJob, {"worker_type": "G.4X"}, "G.1X, G.2X for Flex jobs"),
        (PySparkFlexEtlJob, {"queuing": True}, "has no option 'queuing'"),
        (PySparkStreamingJob, {"bookmarks": True}, "has no option 'bookmarks'"),
        (PySparkStreamingJob, {"maintenance_window": "Sunday"}, "like Sun:10"),
        (ScalaSparkEtlJob, {}, "needs the option 'class_name'"),
        (PythonShellJob, {"number_of_workers": 2}, "has no option 'number_of_workers'"),
        (PythonShellJob, {"max_capacity": 2}, "max_capacity must be one of 0.0625, 1"),
        (PythonShellJob, {"python_version": "3.6"}, "python_version must be one of 3.9"),
        (RayJob, {"worker_type": "G.1X"}, "must be one of Z.2X"),
        (RayJob, {"min_workers": 4}, "min_workers must be from 0 to number_of_workers"),
    ],
)
def test_a_mistake_names_the_job_and_the_field(cls, options, message):
    with pytest.raises(InputError, match=f"'nightly'.*{message}"):
        cls("nightly", **WHERE | options)


@pytest.mark.parametrize("options", [{"glue_version": "7.0"}, {"worker_type": "G.32X"}])
def test_what_is_newer_than_we_know_passes_with_a_warning(options):
    with pytest.warns(GluePlusWarning, match="newer than this package knows"):
        job = PySparkEtlJob("j", **WHERE, **options)
    assert set(options.values()) <= set(map(str, job.definition().values()))


def test_we_know_every_worker_type_in_botocores_model():
    model = botocore.session.get_session().get_service_model("glue")
    assert set(model.shape_for("WorkerType").enum) <= WORKERS.keys()
    assert set(WorkerType) <= WORKERS.keys()


def test_a_template_is_checked_once_it_is_rendered():
    job = PySparkEtlJob("j", number_of_workers="{{ n }}", timeout="{{ t }}", **WHERE)

    def rendered(**values):
        return job.rendered(lambda value: values.get(str(value).strip("{ }"), value))

    assert rendered(n="4", t="None") == PySparkEtlJob("j", number_of_workers=4, **WHERE)
    for wrong in ("many", "{{ again }}"):
        with pytest.raises(InputError, match="number_of_workers must be a whole number"):
            rendered(n=wrong, t="5")


def test_a_job_cannot_be_changed_and_can_be_copied():
    given = {"team": "data"}
    job = PySparkEtlJob("j", tags=given, **WHERE)
    given["team"] = "other"

    with pytest.raises(dataclasses.FrozenInstanceError):
        job.role = "other"
    with pytest.raises(TypeError):
        job.tags["team"] = "other"
    assert job.tags == {"team": "data"}
    assert {copy.deepcopy(job), pickle.loads(pickle.dumps(job)), dataclasses.replace(job)} == {job}
