"""Spark's default settings, and options beside the raw arguments that stand for them."""

import dataclasses

import pytest

from airflow_glue_plus import Action, PySparkEtlJob, PythonShellJob, RayJob, ScalaSparkEtlJob
from airflow_glue_plus.errors import InputError
from airflow_glue_plus.jobs.arguments import conf_settings
from airflow_glue_plus.jobs.run_options import RunOptions

WHERE = {"script": "s3://jobs/main.py", "role": "r"}
REGION = "spark.hadoop.fs.s3a.endpoint.region"
ICEBERG = "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions"
DELTA = "io.delta.sql.DeltaSparkSessionExtension"


def effective(job):
    definition = job.definition(assets="s3://assets/", region="eu-west-1")
    return definition["DefaultArguments"] | definition.get("NonOverridableArguments", {})


def settings(**options):
    return conf_settings(effective(PySparkEtlJob("j", **WHERE, **options)).get("--conf"))


@pytest.mark.parametrize(
    ("options", "region"),
    [
        ({}, "eu-west-1"),
        ({"glue_version": "6.0"}, "eu-west-1"),
        ({"glue_version": "5.0"}, None),
        ({"spark_conf": {REGION: "us-west-2"}}, "us-west-2"),
        ({"default_arguments": {"conf": f"{REGION}=us-west-2"}}, "us-west-2"),
        ({"non_overridable_arguments": {"conf": "spark.a=1"}}, "eu-west-1"),
        ({"spark_conf": {"spark.hadoop.fs.s3a.endpoint": "s3.amazonaws.com"}}, None),
        ({"spark_conf": {REGION: None}}, None),
    ],
)
def test_s3a_gets_the_jobs_region_unless_the_user_says_otherwise(options, region):
    assert settings(**options).get(REGION) == region


def test_extensions_add_up_and_no_warehouse_is_made_up():
    found = settings(
        datalake_formats=["iceberg"],
        spark_conf={"spark.sql.extensions": f"com.acme.Own,{ICEBERG}"},
        default_arguments={"datalake-formats": "delta", "conf": "spark.sql.extensions=com.acme.Raw"},
    )

    assert found["spark.sql.extensions"].split(",") == [ICEBERG, DELTA, "com.acme.Own", "com.acme.Raw"]
    assert found["spark.sql.catalog.glue_catalog.catalog-impl"] == "org.apache.iceberg.aws.glue.GlueCatalog"
    assert found["spark.sql.catalog.spark_catalog"].endswith("DeltaCatalog")
    assert not [key for key, value in found.items() if "warehouse" in key or "s3://" in value]


def test_a_catalog_type_of_the_users_replaces_our_implementation():
    found = settings(datalake_formats="iceberg", spark_conf={"spark.sql.catalog.glue_catalog.type": "rest"})

    assert "spark.sql.catalog.glue_catalog.catalog-impl" not in found


def test_a_runs_extensions_and_libraries_are_added_to_the_jobs():
    job = PySparkEtlJob("j", datalake_formats="iceberg", python_modules=["a==1", "b"], **WHERE)
    run = RunOptions("j", spark_conf={"spark.sql.extensions": "x.Y"}, arguments={"additional-python-modules": "a==2"})

    sent = run.request(job.definition(), job)["Arguments"]

    assert conf_settings(sent["--conf"])["spark.sql.extensions"] == f"{ICEBERG},x.Y"
    assert sent["--additional-python-modules"] == "b,a==2"


def test_a_runs_settings_and_formats_count_as_a_jobs_would():
    job = PySparkEtlJob("j", datalake_formats="iceberg", spark_conf={"spark.a": 1}, **WHERE)
    own = {"spark.sql.catalog.glue_catalog.type": "rest", "spark.a": None}
    run = RunOptions("j", spark_conf=own, arguments={"datalake-formats": "delta"})

    sent = conf_settings(run.request(job.definition(), job)["Arguments"]["--conf"])

    assert set(sent["spark.sql.extensions"].split(",")) == {ICEBERG, DELTA}
    assert not sent.keys() & {"spark.sql.catalog.glue_catalog.catalog-impl", "spark.a"}


@pytest.mark.parametrize("section", ["default_arguments", "non_overridable_arguments"])
@pytest.mark.parametrize("raw", ["s3://lib/b, s3://lib/a", ["s3://lib/b", "s3://lib/a"]])
@pytest.mark.parametrize(
    ("cls", "option", "name"),
    [
        (PySparkEtlJob, "extra_python_files", "--extra-py-files"),
        (PySparkEtlJob, "extra_jars", "--extra-jars"),
        (PySparkEtlJob, "extra_files", "--extra-files"),
        (PySparkEtlJob, "python_modules", "--additional-python-modules"),
        (RayJob, "extra_python_files", "--s3-py-modules"),
    ],
)
def test_lists_are_merged(cls, option, name, raw, section):
    job = cls("j", **WHERE, **{option: ["s3://lib/c", "s3://lib/a"], section: {name: raw}})

    assert effective(job)[name] == "s3://lib/c,s3://lib/a,s3://lib/b"


@pytest.mark.parametrize("section", ["default_arguments", "non_overridable_arguments"])
@pytest.mark.parametrize(
    ("cls", "options", "raw"),
    [
        (PySparkEtlJob, {"bookmarks": True}, {"job-bookmark-option": "job-bookmark-disable"}),
        (PySparkEtlJob, {"auto_scaling": True}, {"enable-auto-scaling": False}),
        (PySparkEtlJob, {"data_catalog": False}, {"enable-glue-datacatalog": ""}),
        (PySparkEtlJob, {"spark_conf": {"a": 1}}, {"conf": "b=1 --conf a=2"}),
        (PySparkEtlJob, {"python_modules": ["py_arrow==1"]}, {"additional-python-modules": "Py-Arrow>=2,<3"}),
        (PySparkEtlJob, {"extra_jars": ["a.jar"]}, {"extra-jars": None}),
        (PySparkEtlJob, {}, {"scriptLocation": "s3://jobs/other.py"}),
        (PySparkEtlJob, {}, {"job-language": "scala"}),
        (ScalaSparkEtlJob, {"class_name": "A"}, {"class": "B"}),
        (PythonShellJob, {"analytics_libraries": True}, {"library-set": "none"}),
    ],
)
def test_a_conflict_is_refused(cls, options, raw, section):
    with pytest.raises(InputError, match=r"Keep one of the two|Use another type"):
        cls("j", **WHERE, **options, **{section: raw})


def test_a_default_gives_way_to_a_raw_argument_in_copies_too():
    job = PySparkEtlJob("j", default_arguments={"enable-auto-scaling": False}, **WHERE)

    for copy in (job, dataclasses.replace(job, timeout=5), job.changed(timeout=5), job.rendered(lambda value: value)):
        assert effective(copy)["--enable-auto-scaling"] == "false"


def test_a_conflict_that_a_template_hides_is_refused_once_rendered():
    job = PySparkEtlJob(
        "j", bookmarks="{{ on }}", default_arguments={"job-bookmark-option": "job-bookmark-pause"}, **WHERE
    )

    with pytest.raises(InputError, match="bookmarks conflicts with --job-bookmark-option"):
        job.rendered(lambda value: "True" if value == "{{ on }}" else value)


ENABLE = {"job-bookmark-option": "job-bookmark-enable"}


@pytest.mark.parametrize(
    ("describe", "reason"),
    [
        (lambda: RayJob("j", timeout=5, **WHERE), "Ray"),
        (lambda: RayJob("j", api_overrides={"Timeout": 5}, **WHERE), "Ray"),
        (lambda: RunOptions("j", run_timeout=5).check_for(RayJob("j", **WHERE)), "Ray"),
        (lambda: Action(RayJob("j", **WHERE), timeout=5), "Ray"),
        (lambda: PySparkEtlJob("j", bookmarks=True, max_concurrent_runs=2, **WHERE), "bookmarks"),
        (lambda: PySparkEtlJob("j", default_arguments=ENABLE, max_concurrent_runs=2, **WHERE), "bookmarks"),
        (
            lambda: RunOptions("j", arguments=ENABLE).check_for(PySparkEtlJob("j", max_concurrent_runs=2, **WHERE)),
            "bookmarks",
        ),
        (lambda: RunOptions("j", spark_conf={"a": 1}, arguments={"conf": "a=2"}), "different values"),
        (lambda: PySparkEtlJob("j", api_overrides={"DefaultArguments": {"--api_key": "x"}}, **WHERE), "secret"),
        (lambda: PySparkEtlJob("j", python_modules=["git+https://me:hunter2@example.com/a"], **WHERE), "secret"),
    ],
)
def test_what_glue_cannot_do_is_refused_wherever_it_is_asked_for(describe, reason):
    with pytest.raises(InputError, match=reason):
        describe()
