"""Each thing that AWS asks of a job is taken away in turn, from the one run that has them all."""

import pytest
from airflow_glue_plus.errors import InputError, UnsupportedError
from airflow_glue_plus.local.runtime.run import current

CATALOG = "spark.sql.catalog.glue_catalog"


@pytest.fixture
def without(monkeypatch):
    def remove(name):
        monkeypatch.delitem(current().arguments if name.startswith("--") else current().catalog_settings, name)

    return remove


def test_spark_sql_sees_the_catalog_only_if_the_job_asks(glue, spark, lake, frame, without, monkeypatch):
    db, data = lake.name, frame("id", "(1)").toDF()
    data.write.saveAsTable(f"{db}.t")
    without("--enable-glue-datacatalog")
    statements = [f"SELECT * FROM {db}.t", f"USE {db}", f"SHOW TABLES IN {db}", "SHOW DATABASES", "CREATE DATABASE x"]
    statements += [f"DROP TABLE IF EXISTS spark_catalog.{db}.t", "CREATE TABLE t (id int)", "CREATE VIEW v AS SELECT 1"]
    calls = [lambda statement=statement: spark.sql(statement) for statement in statements]
    calls += [lambda: data.write.saveAsTable("t"), lambda: data.write.insertInto(f"{db}.t")]
    calls += [lambda: spark.catalog.tableExists(f"{db}.new"), spark.catalog.listDatabases, lambda: glue.tableNames(db)]
    for call in calls:
        with pytest.raises(InputError, match="--enable-glue-datacatalog"):
            call()

    # DynamicFrames and temporary views need no setting.
    glue.create_dynamic_frame.from_catalog(db, "t").toDF().createOrReplaceTempView("seen")
    spark.sql("DROP VIEW IF EXISTS never_made")
    assert (spark.sql("SELECT * FROM seen").count(), "seen" in glue.tableNames()) == (1, True)
    factory = "com.amazonaws.glue.catalog.metastore.AWSGlueDataCatalogHiveClientFactory"
    monkeypatch.setitem(current().catalog_settings, "spark.hadoop.hive.metastore.client.factory.class", factory)
    assert spark.table(f"{db}.t").count() == 1


@pytest.mark.parametrize(
    ("format", "missing"),
    [
        ("iceberg", "--datalake-formats"),
        ("iceberg", CATALOG),
        ("iceberg", f"{CATALOG}.catalog-impl"),
        ("delta", "--datalake-formats"),
        ("delta", "spark.sql.extensions"),
        ("delta", "spark.sql.catalog.spark_catalog"),
    ],
)
def test_a_lake_format_names_what_it_lacks(glue, spark, lake, without, format, missing):
    lake.table("t", {"id": "int"}, table_type=format)
    without(missing)
    calls = [
        lambda: spark.table(lake.spark_name(format)),
        lambda: spark.sql(f"CREATE TABLE {lake.spark_name(format)}2 (id int) USING {format}"),
        lambda: glue.create_data_frame.from_catalog(lake.name, "t"),
    ]
    if format == "delta":
        calls += [lambda: spark.read.format("delta").load(lake.url), lambda: spark.sql(f"FROM delta.`{lake.url}/t`")]
    for call in calls:
        with pytest.raises(InputError, match=f" {missing}[= ]"):
            call()


def test_each_catalog_has_its_own_kind_of_table(spark, lake, monkeypatch):
    db = lake.name
    lake.table("ice", {"id": "int"}, table_type="ICEBERG")
    lake.table("plain", {"id": "int"}, classification="parquet")
    failures = {
        f"SELECT * FROM {db}.ice": f"as in glue_catalog.{db}.ice",
        f"CREATE TABLE {db}.new (id int) USING iceberg": "SparkSessionCatalog",
        f"SELECT * FROM glue_catalog.{db}.plain": "only Iceberg tables",
        f"CREATE TABLE glue_catalog.{db}.new (id int) USING delta": "only Iceberg tables",
        f"SELECT * FROM awsdatacatalog.{db}.plain": "spark.sql.catalog.awsdatacatalog=",
    }
    for statement, message in failures.items():
        with pytest.raises(InputError, match=message):
            spark.sql(statement)
    assert [row.tableName for row in spark.sql(f"SHOW TABLES IN glue_catalog.{db}").collect()] == ["ice"]
    for name, value in (("glue.id", "1:s3tablescatalog/b"), ("catalog-impl", "org.apache.iceberg.rest.RESTCatalog")):
        monkeypatch.setitem(current().catalog_settings, f"{CATALOG}.{name}", value)
        with pytest.raises(UnsupportedError, match=r"glue\.id|RESTCatalog"):
            spark.table(f"glue_catalog.{db}.ice")


def test_other_ways_to_an_iceberg_table(glue, spark, lake, frame, without, monkeypatch, sail_only):
    db, settings = lake.name, current().catalog_settings
    without("--enable-glue-datacatalog")
    without("--datalake-formats")
    monkeypatch.setitem(current().arguments, "--extra-jars", "s3://jars/iceberg-spark-runtime-3.5_2.12-1.9.0.jar")
    spark.sql(f"CREATE TABLE glue_catalog.{db}.t AS SELECT 1 AS id")
    assert glue.create_data_frame.from_catalog(db, "t").count() == 1
    with pytest.raises(InputError, match="--enable-glue-datacatalog"):
        glue.write_data_frame.from_catalog(frame("id", "(2)").toDF(), db, "t")
    spark.sql(f"USE glue_catalog.{db}")
    try:
        assert (spark.table("t").count(), spark.catalog.currentCatalog()) == (1, "glue_catalog")
    finally:
        monkeypatch.setitem(current().arguments, "--enable-glue-datacatalog", "")
        spark.catalog.setCurrentCatalog("spark_catalog")
    monkeypatch.setitem(settings, "spark.sql.catalog.spark_catalog", "org.apache.iceberg.spark.SparkSessionCatalog")
    monkeypatch.setitem(settings, "spark.sql.catalog.spark_catalog.type", "glue")
    assert spark.table(f"{db}.t").count() == 1
