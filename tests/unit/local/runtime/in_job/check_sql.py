from decimal import Decimal

import pytest
from airflow_glue_plus.errors import UnsupportedError
from pyspark.errors import AnalysisException
from pyspark.sql import functions as F


def test_queries_see_catalog_tables_and_temporary_views(spark, lake, frame, rows):
    db = lake.name
    lake.put("t/p=1/a.csv", "id,name\n1,a\n2,b\n")
    settings = {"classification": "csv", "skip.header.line.count": "1"}
    lake.table("t", {"id": "int", "name": "string"}, {"p": "int"}, {("1",): "t/p=1"}, **settings)
    frame("id, city", "(2, 'x')").toDF().createOrReplaceTempView("cities")
    query = f"""-- é, and a name in text: {db}.t
        WITH few AS (SELECT {db}.t.id, t.name, '{db}.t' AS label FROM `{db}`.T WHERE p = 1)
        SELECT name, city, label FROM few JOIN cities c USING (id);"""
    assert rows(spark.sql(query)) == [("b", "x", f"{db}.t")]
    assert lake.recorded("inputs") == ["glue:~.t"]
    spark.sql(f"USE {db}")
    try:
        spark.sql("CREATE OR REPLACE TEMP VIEW mine AS SELECT * FROM t")
        spark.sql(f"CREATE VIEW stored AS SELECT id FROM {db}.t WHERE id > 1")
        assert (spark.table("mine").count(), spark.read.table("stored").count()) == (2, 1)
        assert [row.tableName for row in spark.sql("show tables").collect()] == ["stored", "t"]
        assert [spark.catalog.tableExists(name) for name in ("t", "mine", f"{db}.nope")] == [True, True, False]
        assert [(c.name, c.isPartition) for c in spark.catalog.listColumns("t")][1:] == [("name", False), ("p", True)]
    finally:
        spark.catalog.setCurrentDatabase("default")
    assert rows(spark.sql(f"SELECT count(*) FROM csv.`{lake.url}/t`")) == [(3,)]
    with pytest.raises(AnalysisException, match=f"TABLE_OR_VIEW_NOT_FOUND.*{db}.nope"):
        spark.sql(f"SELECT * FROM {db}.nope")
    for statement in (f"DELETE FROM {db}.t", f"VACUUM {db}.t"):
        with pytest.raises(UnsupportedError, match=statement.split()[0]):
            spark.sql(statement)


def test_tables_are_created_filled_and_dropped_in_the_catalog(spark, lake, rows):
    t = f"{lake.name}.t"
    spark.sql(f"CREATE DATABASE IF NOT EXISTS {lake.name}")
    spark.sql(f"""CREATE EXTERNAL TABLE {t} (id bigint, s string) PARTITIONED BY (p string)
        ROW FORMAT DELIMITED FIELDS TERMINATED BY '|' STORED AS TEXTFILE LOCATION '{lake.url}/t/'""")
    spark.sql(f"INSERT INTO {t} VALUES (1, 'a', 'x'), (2, 'b', 'y')")
    spark.sql(f"WITH new AS (SELECT 3, 'c') INSERT OVERWRITE TABLE {t} PARTITION (p = 'y') SELECT * FROM new")
    assert lake.content("t/") == b"1|a\n3|c\n"
    lake.put("t/p=z/file", "4|d\n")
    lake.put("far/file", "5|e\n")
    spark.sql(f"MSCK REPAIR TABLE {t}")
    spark.sql(f"ALTER TABLE {t} ADD IF NOT EXISTS PARTITION (p='far') LOCATION '{lake.url}/far'")
    spark.sql(f"ALTER TABLE {t} DROP PARTITION (p='x')")
    spark.sql(f"CREATE TABLE {lake.name}.copy USING parquet AS (SELECT id, p FROM {t})")
    assert rows(spark.table(f"{lake.name}.copy")) == [(3, "y"), (4, "z"), (5, "far")]
    assert lake.recorded("outputs")[:2] == ["glue:~.copy", "glue:~.t"]
    for name in (t, f"{lake.name}.copy", f"IF EXISTS {t}"):
        spark.sql(f"DROP TABLE {name}")
    assert (len(lake.keys("t/")), lake.keys("warehouse/")) == (3, [])  # only a managed table takes its files along


def test_save_as_table_and_insert_into(spark, lake, frame, rows):
    t, data = f"{lake.name}.t", frame("id, p", "(1, 'a'), (2, 'b')").toDF()
    data.write.partitionBy("p").option("path", f"{lake.url}/t").saveAsTable(t)
    with pytest.raises(AnalysisException, match="ALREADY_EXISTS"):
        data.write.saveAsTable(t)
    data.select("p", (F.col("id") + 2).alias("id")).write.saveAsTable(t, mode="append")
    assert rows(spark.table(t)) == [(1, "a"), (2, "b"), (3, "a"), (4, "b")]
    frame("x, y", "(9, 'b')").toDF().write.insertInto(t, overwrite=True)
    assert (rows(spark.table(t)), lake.partitions("t"), lake.folders("t/")) == ([(9, "b")], [["b"]], ["p=b"])


def test_text_that_does_not_fit_a_cast_becomes_null(spark, lake, rows):
    data = spark.read.text(lake.put("v", "NA\n1.5\n 7\n"))
    casts = data.select(*(F.col("value").cast(kind) for kind in ("long", "double", "decimal(3,1)", "boolean")))
    assert casts.columns == ["value"] * 4
    assert rows(casts.toDF(*"abcd")) == [(1, 1.5, Decimal("1.5"), None), (7, 7.0, Decimal("7.0"), None), (None,) * 4]
    number = data["value"].cast("long")
    assert rows(data.where(number > 1).groupBy(number).agg(F.sum(number))) == [(7, 7)]
    data.createOrReplaceTempView("texts")
    in_sql = spark.sql("SELECT sum(CAST(trim(value) AS double)), max(regexp_replace(value, '(N)', '$1_')) FROM texts")
    assert rows(in_sql) == [(8.5, "N_A")]
    assert rows(data.where("cast(value as float) is null").select(F.regexp_replace("value", "(A)", "$1x"))) == [
        ("NAx",)
    ]


def test_spark_refuses_table_formats_by_name(spark, lake, frame, on_sail):
    if on_sail:
        pytest.skip("Sail has them")
    data = frame("id", "(1)").toDF()
    with pytest.raises(UnsupportedError, match=r"Iceberg.*'sail'"):
        data.writeTo(f"glue_catalog.{lake.name}.t").using("iceberg").create()
    with pytest.raises(UnsupportedError, match=r"delta.*'sail'"):
        data.write.format("delta").save(lake.url)


def test_write_to_partitions_plain_files_by_a_column(spark, lake, frame, rows):
    table = f"{lake.name}.t"
    data = frame("id, day", "(1, 'a'), (2, 'b')").toDF()
    data.writeTo(table).using("parquet").partitionedBy(F.col("day")).create()
    assert lake.partitions("t") == [["a"], ["b"]]
    with pytest.raises(UnsupportedError, match="no Iceberg table"):
        data.writeTo(table).overwrite(F.col("day") == "a")
    assert rows(spark.table(table)) == [(1, "a"), (2, "b")]


def test_a_glue_context_lists_tables(glue, lake, frame):
    lake.table("orders", {"id": "int"}, classification="parquet")
    frame("id", "(1)").toDF().createOrReplaceTempView("listed")
    names = glue.tableNames(lake.name)
    assert names[0] == "orders"
    assert "listed" in names
    assert not [name for name in names if name.startswith("glue_catalog_table")]
    tables = glue.tables(lake.name).where("tableName IN ('orders', 'listed')").collect()
    assert [row.asDict() for row in sorted(tables)] == [
        {"namespace": "", "tableName": "listed", "isTemporary": True},
        {"namespace": lake.name, "tableName": "orders", "isTemporary": False},
    ]
