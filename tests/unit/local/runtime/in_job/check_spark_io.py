"""Spark's own readers, writers and RDDs. On Sail these are ours, and must match."""

import json
from datetime import date, datetime

import boto3
import pytest
from pyspark import SparkConf, SparkContext
from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F


def test_every_way_to_a_session_has_the_jobs_settings(spark, glue):
    sc = SparkContext.getOrCreate(SparkConf().set("spark.sql.extensions", "not.Here"))
    built = SparkSession.builder.config("spark.sql.catalog.lake", "not.Here").config("spark.custom.n", 1).getOrCreate()
    assert built.conf.get("spark.custom.n") == "1"
    for session in (spark, built, glue.sparkSession):
        assert session.conf.get("spark.custom.words") == "two words"
    sc._jsc.hadoopConfiguration().set("fs.s3.maxRetries", "20")
    assert isinstance(glue.sql("SELECT 1"), DataFrame)
    assert json.dumps(spark.range(3).count()) == "3"


def test_csv_options_and_inference(spark, lake, rows):
    header = "i,big,d,day,at,b,s,none\n"
    lake.put(
        "c/a b+%20.csv",
        header + '1,9999999999,1,2020-01-02,2020-01-02 03:04:05,true,"a\\"b",\nNA,1,1.5,,,FALSE,C:\\t\n',
    )
    lake.put("c/sub/ignored.csv", header + "7,7,7,,,,,\n")
    inferred = spark.read.csv(f"s3a://{lake.name}/c", header=True, inferSchema=True, nullValue="NA")
    assert " ".join(kind for _, kind in inferred.dtypes) == "int bigint double date timestamp boolean string string"
    assert rows(inferred) == [
        (1, 9999999999, 1.0, date(2020, 1, 2), datetime(2020, 1, 2, 3, 4, 5), True, 'a"b', None),
        (None, 1, 1.5, None, None, False, "C:\\t", None),
    ]
    typed = spark.read.format("csv").option("sep", ";").option("dateFormat", "dd/MM/yyyy").schema("n int, day date")
    assert rows(typed.load(lake.put("d.csv", "x;02/01/2020\n2\n"))) == [(2, None), (None, date(2020, 1, 2))]
    assert rows(spark.read.text(f"{lake.url}/{{d,e}}.c*")) == [("2",), ("x;02/01/2020",)]
    assert lake.recorded("inputs") == ["s3:~/c", "s3:~/d.csv", "s3:~/{d,e}.c*"]


def test_json_that_is_mixed_corrupt_or_on_many_lines(spark, lake, rows):
    mixed = spark.read.json(lake.put("a.json", '{"b": 1, "a": 1}\n{"a": "x"}\nnot json\n'))
    assert mixed.dtypes == [("_corrupt_record", "string"), ("a", "string"), ("b", "bigint")]
    assert rows(mixed) == [("not json", None, None), (None, "1", 1), (None, "x", None)]
    pretty = lake.put("b.json", json.dumps([{"a": {"y": 1, "x": 2}}, {"a": None}], indent=1))
    assert rows(spark.read.option("multiLine", "true").schema("a struct<y:int>").json(pretty)) == [((1,),), (None,)]


def test_a_missing_path_is_an_error(spark, lake):
    with pytest.raises(AnalysisException, match="PATH_NOT_FOUND"):
        spark.read.parquet(f"{lake.url}/nothing")


def test_save_modes_and_partitions(spark, lake, frame, rows):
    url = f"{lake.url}/t"
    first, second = frame("id, p", "(1, 1), (2, 2), (3, NULL)").toDF(), frame("id, p", "(4, 2)").toDF()
    first.write.partitionBy("p").parquet(url)
    assert lake.folders("t/") == ["p=1", "p=2", "p=__HIVE_DEFAULT_PARTITION__"]
    with pytest.raises(AnalysisException, match="already exists"):
        second.write.parquet(url)
    second.write.mode("ignore").parquet(url)
    second.write.option("partitionOverwriteMode", "dynamic").parquet(url, mode="overwrite", partitionBy=["p"])
    assert rows(spark.read.parquet(url)) == [(1, 1), (3, None), (4, 2)]
    assert rows(spark.read.option("basePath", url).load(f"{url}/p=1")) == [(1, 1)]
    lake.put("t2/sibling", "kept")
    second.write.save(url, mode="overwrite", partitionBy="p")
    assert (lake.folders("t/"), lake.keys("t2")) == (["p=2"], ["t2/sibling"])
    assert lake.recorded("outputs") == ["s3:~/t", "s3:~/t2/sibling"]


def test_the_session_setting_also_makes_an_overwrite_dynamic(spark, lake, frame):
    lake.put("t/p=old/file.json", "{}")
    spark.conf.set("spark.sql.sources.partitionOverwriteMode", "DYNAMIC")
    try:
        frame("id, p", "(1, 'a b:c')").toDF().write.mode("overwrite").partitionBy("p").json(f"{lake.url}/t")
    finally:
        spark.conf.set("spark.sql.sources.partitionOverwriteMode", "STATIC")
    assert lake.folders("t/") == ["p=a b%3Ac", "p=old"]


def test_csv_output_and_an_empty_result(spark, lake, frame):
    data = frame("id, s", """(1, 'a"b'), (2, ''), (3, NULL)""").toDF().coalesce(1)
    data.write.csv(f"{lake.url}/c", header=True)
    assert lake.content("c/") == b'id,s\n1,"a\\"b"\n2,""\n3,\n'
    assert [key.endswith(".csv") and key.startswith("c/part-") for key in lake.keys("c/")] == [True]
    data.where("id > 9").write.parquet(f"{lake.url}/e")
    assert spark.read.parquet(f"{lake.url}/e").columns == ["id", "s"]


def test_tasks_can_use_boto3_and_extra_python_files(spark, lake, rows):
    import helper

    bucket, sc = lake.name, spark.sparkContext
    total = sc.accumulator(0)

    def store(numbers):
        for number in numbers:
            boto3.client("s3").put_object(Bucket=bucket, Key=f"n/{number}", Body=str(helper.double(number)))
            total.add(number)

    sc.parallelize([1, 2], 1).foreachPartition(store)
    assert (lake.content("n/"), total.value) == (b"24", 3)
    pairs = sc.textFile(f"{lake.url}/n").map(lambda line: ("sum", int(line))).reduceByKey(lambda a, b: a + b)
    assert rows(pairs.toDF(["k", "n"]).select(F.udf(helper.double, "int")("n"))) == [(12,)]


def test_times_and_white_space_in_text_files(lake, frame):
    data = frame("s, day, at", "(' a ', DATE'2020-01-02', TIMESTAMP'2020-01-02 03:04:05')").toDF().coalesce(1)
    data.write.csv(f"{lake.url}/a")
    data.write.csv(f"{lake.url}/b", dateFormat="dd/MM/yyyy", timestampFormat="HH:mm", ignoreLeadingWhiteSpace=False)
    data.write.json(f"{lake.url}/c", dateFormat="yyyy")
    assert lake.content("").decode().splitlines() == [
        "a,2020-01-02,2020-01-02T03:04:05.000Z",
        " a,02/01/2020,03:04",
        '{"s":" a ","day":"2020","at":"2020-01-02T03:04:05.000Z"}',
    ]


def test_input_file_name_is_the_file_in_s3(glue, spark, lake, rows):
    a, b = lake.put("in/a.json", '{"n": 1}\n{"n": 0}'), lake.put("in/b.json", '{"n": 2}')
    dynamic = glue.create_dynamic_frame.from_options("s3", {"paths": [f"{lake.url}/in"]}, "json").toDF()
    assert rows(dynamic.where("n > 0").select("*", F.input_file_name())) == [(1, a), (2, b)]
    named = spark.read.json(f"{lake.url}/in").withColumn("file", F.input_file_name())
    assert rows(named.where(named.n > 0)) == [(1, a), (2, b)]


def test_a_star_import_of_the_functions_leaves_a_spark_context_that_works(spark):
    assert F.SparkContext.getOrCreate() is spark.sparkContext


def test_where_a_write_goes_is_as_the_script_says_or_refused(spark, lake, frame, setting):
    t, data = f"{lake.name}.t", frame("id, p", "(1, 'a')").toDF()
    setting("spark.sql.sources.default", "json")
    data.write.save(f"{lake.url}/j")
    data.write.partitionBy("p").saveAsTable(t)
    assert (lake.content("j/"), lake.content("warehouse/t/p=a/")) == (b'{"id":1,"p":"a"}\n', b'{"id":1}\n')
    refusals = {
        "'path' option": lambda: data.write.option("path", f"{lake.url}/a").save(f"{lake.url}/b"),
        "location": lambda: data.write.saveAsTable(t, mode="append", path=f"{lake.url}/a"),
        "partitioned by": lambda: data.write.partitionBy("id").saveAsTable(t, mode="append"),
        "partitionBy": lambda: data.write.partitionBy("p").insertInto(t),
        "bucketBy": lambda: data.write.bucketBy(2, "id").save(f"{lake.url}/a"),
    }
    for name, call in refusals.items():
        with pytest.raises(AnalysisException, match=name):
            call()
