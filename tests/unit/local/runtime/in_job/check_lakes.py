from datetime import date

import pytest
from airflow_glue_plus.catalog.catalog import Catalog
from airflow_glue_plus.errors import UnsupportedError
from pyspark.errors import AnalysisException
from pyspark.sql import functions as F

pytestmark = pytest.mark.usefixtures("sail_only")
both = pytest.mark.parametrize("format", ["iceberg", "delta"])


def read_by_another_library(lake, name):
    return sorted(tuple(row.values()) for row in Catalog(lake.glue, lake.s3).scan(name).reader().read_all().to_pylist())


@both
def test_sql(glue, spark, lake, frame, rows, format):
    t = lake.spark_name(format)
    spark.sql(f"CREATE TABLE {t} (id int, p string, v string) USING {format} PARTITIONED BY (p)")
    spark.sql(f"INSERT INTO {t} VALUES (1, 'a', 'x'), (2, 'b', 'y'), (3, 'b', 'z')")
    frame("id, p, v", "(2, 'b', 'new'), (4, 'c', 'w')").toDF().createOrReplaceTempView("changes")
    spark.sql(f"""MERGE INTO {t} USING (SELECT * FROM changes) c ON t.id = c.id
        WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT (id, p, v) VALUES (c.id, c.p, c.v)""")
    spark.sql(f"UPDATE {t} SET v = 'u' WHERE id = 1")
    spark.sql(f"DELETE FROM {t} WHERE id = 3")
    expected = [(1, "a", "u"), (2, "b", "new"), (4, "c", "w")]
    assert rows(spark.sql(f"SELECT * FROM {t}")) == expected
    assert rows(glue.create_data_frame.from_catalog(database=lake.name, table_name="t")) == expected
    assert lake.recorded("inputs") == lake.recorded("outputs") == ["glue:~.t"]
    assert read_by_another_library(lake, f"{lake.name}.t") == expected
    spark.sql(f"INSERT OVERWRITE {t} SELECT * FROM changes")
    assert spark.table(t).count() == 2


@both
def test_write_to(glue, spark, lake, frame, rows, format):
    t, data = lake.spark_name(format), frame("id, p", "(1, 'a'), (2, 'b')").toDF()
    data.writeTo(t).using(format).tableProperty("location", f"{lake.url}/t").partitionedBy("p").createOrReplace()
    frame("p, id", "('b', 3)").toDF().writeTo(t).overwritePartitions()
    glue.write_data_frame.from_catalog(frame("id, p", "(4, 'c')").toDF(), lake.name, "t")
    assert rows(spark.table(t)) == [(1, "a"), (3, "b"), (4, "c")]
    spark.table(t).where("id = 4").writeTo(t).using(format).createOrReplace()
    assert read_by_another_library(lake, f"{lake.name}.t") == [(4, "c")]
    assert lake.definition("t")["StorageDescriptor"]["Location"] == f"{lake.url}/t"


def test_iceberg_with_a_warehouse_and_hidden_partitions(spark, lake, frame):
    lake.glue.create_database(DatabaseInput={"Name": f"{lake.name}_bare"})
    spark.conf.set("spark.sql.catalog.glue_catalog.warehouse", f"{lake.url}/w/")
    t, data = f"glue_catalog.{lake.name}_bare.t", frame("id, at", "(1, TIMESTAMP'2020-01-02 03:00:00')").toDF()
    data.writeTo(t).partitionedBy(F.days("at")).create()
    data.write.format("iceberg").mode("append").save(t)
    assert spark.read.format("iceberg").load(t).count() == 2
    assert lake.folders(f"w/{lake.name}_bare.db/t/data/") == ["at_day=2020-01-02"]
    manifests = [f"{lake.url}/{key}" for key in lake.keys("w/") if "/snap-" in key]
    assert "manifest_path" in spark.read.format("avro").load(manifests[0]).columns


def test_a_table_in_an_iceberg_catalog_needs_no_using(spark, lake, setting):
    setting("spark.sql.catalog.ice", "org.apache.iceberg.spark.SparkCatalog")
    setting("spark.sql.catalog.ice.type", "glue")
    spark.sql(f"CREATE TABLE ice.{lake.name}.t (id int)")
    assert lake.definition("t")["Parameters"]["table_type"] == "ICEBERG"


def test_delta_by_path(spark, lake, frame, rows):
    from delta.tables import DeltaTable

    url = f"{lake.url}/d"
    with pytest.raises(AnalysisException, match="not a Delta table"):
        DeltaTable.forPath(spark, url)
    frame("id, p", "(1, 'a'), (2, 'it\\'s')").toDF().write.format("delta").partitionBy("p").save(url)
    replacement = frame("id, p", "(3, 'it\\'s')").toDF().write.format("delta").mode("overwrite")
    replacement.option("partitionOverwriteMode", "dynamic").save(url)
    table, source = DeltaTable.forPath(spark, url), frame("id, p", "(1, 'b'), (5, 'e'), (6, 'f')").toDF()
    merge = table.alias("old").merge(source.alias("new"), "old.id = new.id")
    merge.whenMatchedUpdate(set={"p": "new.p"}).whenNotMatchedInsertAll().execute()
    table.delete("id = 6")
    assert rows(spark.read.format("delta").load(url)) == [(1, "b"), (3, "it's"), (5, "e")]
    text = F.when(F.col("id").isin(3, 4), F.concat("p", F.lit("'\\"), F.col("id").cast("string"))).otherwise(
        F.lit(date(2020, 1, 2)).cast("string")
    )
    table.update((F.col("id") > 1) & ~F.col("p").isNull() & (F.col("id") != 9), {"p": text, "id": F.expr("id + 1") * 2})
    assert rows(table.toDF()) == [(1, "b"), (12, "2020-01-02"), (8, "it's'\\3")]


@both
def test_an_overwrite_of_one_partition_key_replaces_all_below_it(spark, lake, rows, format):
    t = lake.spark_name(format)
    spark.sql(f"CREATE TABLE {t} (id int, y int, m string) USING {format} PARTITIONED BY (y, m)")
    spark.sql(f"INSERT INTO {t} VALUES (1, 1, 'a'), (2, 1, 'b'), (3, 2, 'a'), (4, 3, 'a')")
    spark.sql(f"INSERT OVERWRITE {t} PARTITION (y = 1) VALUES (5, 'a')")
    spark.sql(f"INSERT OVERWRITE {t} PARTITION (y = 3, m = 'a') SELECT 6 WHERE false")
    assert read_by_another_library(lake, f"{lake.name}.t") == [(3, 2, "a"), (5, 1, "a")]


def test_icebergs_options_are_applied_or_refused(glue, spark, lake, frame, rows, setting):
    t, new = lake.spark_name("iceberg"), frame("id, p", "(3, 'b')").toDF()
    table = frame("id, p", "(1, 'a'), (2, 'b')").toDF().writeTo(t).partitionedBy("p")
    table.tableProperty("write.data.path", f"{lake.url}/elsewhere").create()
    assert lake.folders("elsewhere/") == ["p=a", "p=b"]
    new.write.format("iceberg").option("overwrite-mode", "dynamic").option("fanout-enabled", True).save(
        t, mode="overwrite"
    )
    assert rows(spark.table(t)) == [(1, "a"), (3, "b")]
    refusals = {
        "partitionoverwritemode": lambda: new.write.option("partitionOverwriteMode", "dynamic").insertInto(t, True),
        "output-spec-id": lambda: new.writeTo(t).option("output-spec-id", 0).createOrReplace(),
        "start-snapshot-id": lambda: spark.read.option("start-snapshot-id", 1).table(t),
        "end-snapshot-id": lambda: glue.create_data_frame.from_catalog(
            lake.name, "t", additional_options={"end-snapshot-id": 1}
        ),
        "write.metadata.path": lambda: new.writeTo(f"{t}2").tableProperty("write.metadata.path", lake.url).create(),
        "option branch": lambda: new.write.format("iceberg").option("branch", "b").save(f"{lake.url}/warehouse/t"),
    }
    for name, call in refusals.items():
        with pytest.raises(UnsupportedError, match=name):
            call()
    assert rows(spark.table(t)) == [(1, "a"), (3, "b")]
    setting("spark.sql.sources.partitionOverwriteMode", "dynamic")
    new.write.format("iceberg").save(t, mode="overwrite")  # Spark applies that mode to insertInto, and not to save.
    assert rows(spark.table(t)) == [(3, "b")]


def test_deltas_options_are_applied_or_refused(glue, spark, lake, frame, rows, setting):
    t, url, new = lake.spark_name("delta"), f"{lake.url}/t", frame("id, p", "(3, 'b')").toDF()
    frame("id, p", "(1, 'a'), (2, 'b'), (4, 'c')").toDF().write.saveAsTable(t, "delta", partitionBy="p", path=url)

    def overwrite(**options):
        new.write.format("delta").mode("overwrite").options(**options).save(url)

    with pytest.raises(AnalysisException, match="REPLACE_WHERE_MISMATCH"):
        overwrite(replaceWhere="p = 'a'")
    with pytest.raises(UnsupportedError, match="txnappid"):
        overwrite(txnAppId="load", txnVersion=1)
    with pytest.raises(UnsupportedError, match="readchangefeed"):
        spark.read.format("delta").option("readChangeFeed", "true").load(url)
    with pytest.raises(UnsupportedError, match="REPLACE WHERE"):
        spark.sql(f"INSERT INTO {t} REPLACE WHERE p = 'a' VALUES (5, 'a')")
    with pytest.raises(AnalysisException, match="location"):
        new.write.saveAsTable(t, "delta", "overwrite", path=f"{lake.url}/other")
    setting("spark.sql.sources.partitionOverwriteMode", "dynamic")
    overwrite(replaceWhere="p > 'a'", header=True)
    assert rows(spark.table(t)) == [(1, "a"), (3, "b")]
    options = {"saveMode": "overwrite", "replaceWhere": "p = 'a'"}
    glue.write_data_frame.from_catalog(frame("id, p", "(5, 'a')").toDF(), lake.name, "t", additional_options=options)
    setting("spark.databricks.delta.schema.autoMerge.enabled", "true")
    frame("id, p, n", "(6, 'c', 7)").toDF().writeTo(t).append()
    assert rows(spark.table(t)) == [(3, "b", None), (5, "a", None), (6, "c", 7)]
    assert glue.create_data_frame.from_catalog(lake.name, "t", additional_options={"versionAsOf": 1}).count() == 3
