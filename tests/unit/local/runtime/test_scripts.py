"""Whole runs: how they end, what they are given, and what they remember."""

import io
import json
import zipfile

import pytest

pytestmark = pytest.mark.slow

INCREMENTAL = """
    import sys
    from awsglue.context import GlueContext
    from awsglue.job import Job
    from awsglue.utils import getResolvedOptions
    from pyspark.context import SparkContext

    args = getResolvedOptions(sys.argv, ["JOB_NAME", "ending"])
    glue = GlueContext(SparkContext())
    job = Job(glue)
    job.init(args["JOB_NAME"], args)
    new = glue.create_dynamic_frame.from_options("s3", {"paths": ["s3://scripts/in"]}, "json", transformation_ctx="in")
    print(sorted(row.n for row in new.toDF().collect()))
    if args["ending"] == "commit":
        job.commit()
"""


def test_a_bookmark_moves_only_when_an_enabled_run_commits(run_script, local_glue):
    def read(option="enable", ending="commit"):
        arguments = {"--job-bookmark-option": f"job-bookmark-{option}", "--ending": ending}
        run = run_script(INCREMENTAL, arguments, engine="sail", name="incremental")
        assert run["JobRunState"] == "SUCCEEDED", run["error"]
        return json.loads(run["output"].splitlines()[-1])

    def put(key, n):
        local_glue.client("s3").put_object(Bucket="scripts", Key=f"in/{key}", Body=json.dumps({"n": n}))

    put("a", 1)
    put("b", 2)
    assert read() == [1, 2]
    put("b", 3)
    put("c", 4)
    assert [read("pause"), read(ending="none"), read(), read()] == [[3, 4], [3, 4], [3, 4], []]
    local_glue.client("glue").reset_job_bookmark(JobName="incremental")
    assert read() == [1, 3, 4]


def test_a_shell_job_gets_its_arguments_and_libraries_and_its_datasets_are_recorded(run_script, local_glue):
    s3, archive = local_glue.client("s3"), io.BytesIO()
    with zipfile.ZipFile(archive, "w") as wheel:
        wheel.writestr("acme/__init__.py", "NAME = 'acme'")
        wheel.writestr("acme-1.dist-info/WHEEL", "Wheel-Version: 1.0")
    s3.put_object(Bucket="scripts", Key="acme-1-py3-none-any.whl", Body=archive.getvalue())
    s3.put_object(Bucket="scripts", Key="settings.txt", Body=b"on")
    script = """
        import sys, acme, boto3
        from awsglue.utils import getResolvedOptions

        print(acme.NAME, open("settings.txt").read(), getResolvedOptions(sys.argv, ["my-note"])["my_note"])
        boto3.client("s3").copy_object(Bucket="scripts", Key="copy", CopySource="scripts/settings.txt")
        print(bool(sys.modules.get("pyspark")), "--JOB_NAME" in sys.argv)
    """
    files = {"--extra-py-files": "s3://scripts/acme-1-py3-none-any.whl", "--extra-files": "s3://scripts/settings.txt"}
    run = run_script(script, {"--my-note": "--Zoë's", **files})
    assert run["output"].splitlines()[1:] == ["acme on --Zoë's", "False False"]
    assert [[dataset["name"] for dataset in run["io"][side]] for side in ("inputs", "outputs")] == [
        ["scripts/settings.txt"],
        ["scripts/copy"],
    ]


def test_a_shell_job_that_asks_for_pyspark_has_it(run_script):
    run = run_script("import pyspark", {"--additional-python-modules": "pyspark>=3"})
    assert run["JobRunState"] == "SUCCEEDED", run["error"]


def test_pandas_takes_s3_paths(run_script, local_glue):
    script = """
        import pandas as pd

        pd.DataFrame({"n": [1, 2]}).to_csv("s3://scripts/out/a b#.csv.gz", index=False)
        pd.read_csv("s3://scripts/out/a b#.csv.gz").to_parquet("s3://scripts/out/b.parquet")
        print(pd.read_parquet("s3://scripts/out/b.parquet").n.sum())
    """
    run = run_script(script)
    assert run["output"].splitlines()[1:] == ["3"], run["error"]
    listed = local_glue.client("s3").list_objects_v2(Bucket="scripts", Prefix="out")["Contents"]
    assert [item["Key"] for item in listed] == ["out/a b#.csv.gz", "out/b.parquet"]


SESSION = "from pyspark.sql import SparkSession, functions as F; spark = SparkSession.builder.getOrCreate(); "


@pytest.mark.parametrize(
    ("engine", "source", "message"),
    [
        (None, "import sys; sys.exit(3)", "SystemExit: 3"),
        (None, "def broken(:", "SyntaxError"),
        (None, "match 1:\n    case _: pass", "On AWS this job has Python 3.9"),
        (None, "import not_installed", "installs nothing"),
        (None, SESSION, "A Python shell job has no Spark"),
        (None, "from awsglue.context import GlueContext", "A Python shell job has no Spark"),
        (None, "import awsglueml", "does not support awsglueml"),
        (None, "from awsglue.utils import *; getResolvedOptions([''], ['day'])", "required: --day"),
        ("sail", "from awsglue.transforms import FindMatches", "does not support awsglue.transforms.FindMatches"),
        ("sail", SESSION + "spark.range(1).select(F.udf(lambda n: {}[n])('id')).show()", "KeyError: 0"),
        ("sail", SESSION + "spark.range(1).where(F.col('idd') > 0).show()", "There is no column 'idd'"),
        ("sail", SESSION + "spark.sql(\"SELECT '1' + 1\").show()", "choose the engine 'spark'"),
    ],
)
def test_a_failure_names_its_cause(run_script, engine, source, message):
    run = run_script(source, engine=engine)
    assert run["JobRunState"] == "FAILED"
    assert message in run["ErrorMessage"]


def test_an_extension_counts_only_before_spark_starts(run_script, local_glue):
    local_glue.load_table("shop.orders", [{"id": 1}, {"id": 2}], format="iceberg")
    script = """
        from pyspark.sql import SparkSession

        def delete():
            builder = SparkSession.builder.config(map={
                "spark.sql.extensions": "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
                "spark.sql.catalog.own": "org.apache.iceberg.spark.SparkCatalog",
                "spark.sql.catalog.own.catalog-impl": "org.apache.iceberg.aws.glue.GlueCatalog",
            })
            builder.getOrCreate().sql("DELETE FROM own.shop.orders WHERE id = 1")

        spark = SparkSession.builder.getOrCreate()
        try:
            delete()
        except Exception as error:
            print(error)
        spark.stop()
        delete()
        spark.table("shop.other")
    """
    run = run_script(script, {"--datalake-formats": "iceberg"}, engine="sail")
    assert "DELETE on shop.orders needs the Spark setting spark.sql.extensions=" in run["output"], run["error"]
    assert local_glue.read_table("shop.orders").to_pylist() == [{"id": 2}]
    assert "--enable-glue-datacatalog" in run["ErrorMessage"]


def test_a_module_of_the_job_is_held_to_its_python_too(run_script, local_glue):
    local_glue.client("s3").put_object(Bucket="scripts", Key="new.py", Body=b"try: pass\nexcept* OSError: pass\n")
    run = run_script("print('started')\nimport new", {"--extra-py-files": "s3://scripts/new.py"})
    assert "started" in run["output"]
    assert run["ErrorMessage"].endswith("On AWS this job has Python 3.9 (new.py, line 2)")
