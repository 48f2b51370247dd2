import gzip
import io
import json
from datetime import date, datetime
from decimal import Decimal

import boto3
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from airflow_glue_plus.errors import InputError, UnsupportedError
from awsglue.dynamicframe import DynamicFrame, DynamicFrameCollection


def read(glue, path, format, options=None, **connection):
    return glue.create_dynamic_frame.from_options("s3", {"paths": [path], **connection}, format, options)


def test_csv_files_as_users_save_them(glue, lake, rows):
    lake.put("in/a.csv", '\ufeffid;name\r\n1;"Zoë; ""Z"""\r\n\r\n2;\r\n'.encode())
    lake.put("in/b c+%20[1].csv.gz", gzip.compress(b'name;id\n"two\nlines";3\nshort\nlong;4;extra\n'))
    lake.put("in/_SUCCESS", b"ignored")
    lake.put("in/deeper/c.csv", b"id;name\n9;deep\n")
    options = {"withHeader": True, "separator": ";"}
    expected = [("1", 'Zoë; "Z"'), ("2", ""), ("3", "two\nlines"), ("4", "long"), (None, "short")]
    assert rows(read(glue, f"s3a://{lake.name}/in/", "csv", options)) == expected
    assert read(glue, f"{lake.url}/in", "csv", options, recurse=True, exclusions='["**.{gz,zip}"]').count() == 3
    assert read(glue, f"{lake.url}/in/a.csv", "csv", {"separator": ";"}).toDF().columns == ["col0", "col1"]
    assert lake.recorded("inputs") == ["s3:~/in", "s3:~/in/a.csv"]


def test_json_and_xml(glue, lake, rows):
    lake.put("j/a.json", json.dumps({"items": [{"Id": 1, "at": {"x": 1.5}}, {"Id": 2**40, "tags": ["a"]}]}, indent=2))
    items = read(glue, f"{lake.url}/j", "json", {"jsonPath": "$.items[*]", "attachFilename": "file"})
    assert items.toDF().dtypes == [
        ("Id", "bigint"),
        ("at", "struct<x:double>"),
        ("tags", "array<string>"),
        ("file", "string"),
    ]
    assert rows(items.select_fields(["at", "file"]))[0] == ((1.5,), f"{lake.url}/j/a.json")
    books = lake.put("b.xml", '<shelf><book id="7"><title>A</title></book><book id="8"><title>B</title></book></shelf>')
    assert rows(read(glue, books, "xml", {"rowTag": "book"})) == [(7, "A"), (8, "B")]
    with pytest.raises(InputError, match=r"Unable to parse file s3://.*/bad.json.*line 2"):
        read(glue, lake.put("bad.json", '{"a": 1}\n{"a": '), "json")


def test_nothing_to_read_gives_an_empty_frame_that_can_be_written(glue, lake):
    empty = read(glue, f"{lake.url}/none", "parquet").apply_mapping([("a", "string", "b", "int")])
    assert empty.count() == 0
    empty.write("s3", {"path": f"{lake.url}/out", "partitionKeys": ["b"]}, "parquet")
    assert lake.keys() == []
    with pytest.raises(FileNotFoundError, match="bucket does not exist"):
        read(glue, "s3://no-such-bucket/x", "csv")


def test_catalog_csv_with_header_null_marker_and_partitions_anywhere(glue, lake, rows):
    lake.put("t/month=01/a.csv", "n,tail\n1,NA\nNA,N1\n")
    lake.put("elsewhere/b.csv", "n,tail\n3,N3\n")
    lake.put("t/month=12/unregistered.csv", "n,tail\n9,N9\n")
    settings = {"classification": "csv", "skip.header.line.count": "1", "serialization.null.format": "NA"}
    partitions = {("01",): "t/month=01", ("10",): "elsewhere/"}
    lake.table("t", {"n": "bigint", "tail": "varchar(9)"}, {"month": "string"}, partitions, **settings)
    whole = glue.create_dynamic_frame.from_catalog(database=lake.name, table_name="t")
    assert rows(whole) == [(1, None, "01"), (3, "N3", "10"), (None, "N1", "01")]
    late = glue.create_dynamic_frame_from_catalog(lake.name, "t", push_down_predicate="month > 9")
    assert rows(late) == [(3, "N3", "10")]
    options = {"catalogPartitionPredicate": "month = '01'"}
    assert glue.create_data_frame.from_catalog(lake.name, "t", additional_options=options).count() == 2
    assert lake.recorded("inputs") == ["glue:~.t"]
    with pytest.raises(InputError, match=f"no table {lake.name}.nope"):
        glue.create_dynamic_frame.from_catalog(database=lake.name, table_name="nope")


def test_parquet_files_that_differ_are_merged(glue, lake, rows):
    tables = [
        pa.table({"Id": pa.array([1], pa.int32()), "at": pa.array([datetime(2020, 1, 2)], pa.timestamp("ns"))}),
        pa.table({"Id": [2**40], "kind": pa.array(["x"]).dictionary_encode()}),
    ]
    for number, table in enumerate(tables):
        pq.write_table(table, file := io.BytesIO())
        lake.put(f"t/{number}", file.getvalue())
    lake.table("t", {"id": "bigint", "at": "timestamp"}, classification="parquet")
    merged = glue.create_dynamic_frame.from_catalog(database=lake.name, table_name="t")
    assert rows(merged) == [(1, datetime(2020, 1, 2), None), (2**40, None, "x")]
    assert glue.create_data_frame.from_catalog(database=lake.name, table_name="t").columns == ["id", "at"]


@pytest.mark.parametrize("format", ["glueparquet", "orc"])
def test_types_survive_a_round_trip(glue, lake, rows, format):
    values = "1.50, DATE'2020-01-02', TIMESTAMP'2020-01-02 03:04:05', array(named_struct('a', 1)), map('k', 2), true"
    data = DynamicFrame.fromDF(glue.sql(f"SELECT {values}").toDF("d", "day", "at", "nested", "m", "b"), glue)
    data.write("s3", {"path": f"{lake.url}/o"}, format)
    assert rows(read(glue, f"{lake.url}/o", format)) == [
        (Decimal("1.50"), date(2020, 1, 2), datetime(2020, 1, 2, 3, 4, 5), ((1,),), {"k": 2}, True)
    ]


def test_text_formats_are_written_as_glue_writes_them(glue, lake, frame):
    data = frame("id, `a,b`, day", """(1, 'say "hi"', DATE'2020-01-02'), (2, NULL, NULL)""")
    glue.write_dynamic_frame.from_options(data, "s3", {"path": f"{lake.url}/c"}, "csv")
    assert lake.content("c/") == b'id,"a,b",day\n1,"say ""hi""",2020-01-02\n2,,\n'
    glue.write_from_options(data, "s3", {"path": f"{lake.url}/j", "compression": "gzip"}, "json")
    assert gzip.decompress(lake.content("j/")) == b'{"id":1,"a,b":"say \\"hi\\"","day":"2020-01-02"}\n{"id":2}\n'


def test_a_collection_is_written_frame_by_frame_and_a_repeated_column_once(glue, lake, frame):
    joined = DynamicFrame.fromDF(glue.sql("SELECT 1 AS id, 'x' AS s, 2 AS id"), glue)
    both = DynamicFrameCollection({"a": joined, "b": frame("n", "(3)")}, glue)
    glue.write_dynamic_frame.from_options(both, "s3", {"path": f"{lake.url}/o/"}, "json")
    assert (lake.content("o/a/"), lake.content("o/b/")) == (b'{"id":2,"s":"x"}\n', b'{"n":3}\n')


def test_bounds_on_what_is_read(glue, lake):
    for name in "abc":
        lake.put(f"in/{name}", '{"n": 1}')
    bounds = [{"boundedFiles": "2"}, {"boundedSize": "20"}, {"boundedSize": "1"}, {"boundedSize": "24"}]
    assert [read(glue, f"{lake.url}/in", "json", **bound).count() for bound in bounds] == [2, 2, 1, 3]


def test_a_sink_creates_the_table_then_adds_columns_and_partitions(glue, lake, frame, rows):
    def write(data, keys=("p",), **options):
        sink = glue.getSink("s3", path=f"{lake.url}/t/", enableUpdateCatalog=True, partitionKeys=list(keys), **options)
        sink.setCatalogInfo(catalogDatabase=lake.name, catalogTableName="t")
        sink.setFormat("glueparquet", compression="snappy")
        sink.writeFrame(data)

    write(frame("ID, p", "(1, 'a/b'), (2, NULL)"))
    write(frame("ID, p, added", "(3, 'c', 1.5D)"), updateBehavior="UPDATE_IN_DATABASE")
    write(frame("ID, p, unlisted", "(4, 'c', 0)"), updateBehavior="LOG")
    assert lake.folders("t/") == ["p=__HIVE_DEFAULT_PARTITION__", "p=a%2Fb", "p=c"]
    assert lake.partitions("t") == [["__HIVE_DEFAULT_PARTITION__"], ["a/b"], ["c"]]
    columns = lake.definition("t")["StorageDescriptor"]["Columns"]
    assert columns == [{"Name": "id", "Type": "int"}, {"Name": "added", "Type": "double"}]
    back = glue.create_data_frame.from_catalog(database=lake.name, table_name="t")
    assert rows(back) == [(1, None, "a/b"), (2, None, None), (3, 1.5, "c"), (4, None, "c")]
    assert lake.recorded("outputs") == ["glue:~.t", "s3:~/t"]
    before = lake.keys()
    with pytest.raises(InputError, match="partition keys"):
        write(frame("ID, p", "(1, 'a')"), keys=["ID"])
    assert lake.keys() == before


def test_writing_to_a_csv_table_follows_its_columns(glue, lake, frame):
    lake.table("t", {"a": "int", "b": "string"}, {"p": "int"}, classification="csv", delimiter="|")
    data = frame("p, B, a", "(7, 'x', 1)")
    glue.write_dynamic_frame.from_catalog(data, lake.name, "t")
    assert (lake.content("t/p=7/"), lake.partitions("t")) == (b"1|x\n", [])
    glue.write_dynamic_frame.from_catalog(data, lake.name, "t", additional_options={"enableUpdateCatalog": True})
    assert lake.partitions("t") == [["7"]]


def test_purge_keeps_what_is_within_the_retention_period(glue, lake):
    for key in ("t/p=1/a", "t/p=2/a", "t2/a", "x/a"):
        lake.put(key, "1")
    lake.table("t", {"a": "int"}, {"p": "int"}, {("1",): "t/p=1", ("2",): "t/p=2"}, classification="csv")
    glue.purge_s3_path(f"{lake.url}/x")
    assert len(lake.keys()) == 4
    glue.purge_table(lake.name, "t", {"retentionPeriod": 0, "partitionPredicate": "p = 2"})
    assert (lake.keys("t/"), lake.partitions("t")) == (["t/p=1/a"], [["1"]])
    glue.purge_s3_path(f"{lake.url}/t", options={"retentionPeriod": 0})
    assert lake.keys() == ["t2/a", "x/a"]


def test_dynamodb(glue, lake, frame, rows):
    boto3.client("dynamodb").create_table(
        TableName=lake.name,
        KeySchema=[{"AttributeName": "id", "KeyType": "HASH"}],
        AttributeDefinitions=[{"AttributeName": "id", "AttributeType": "N"}],
        BillingMode="PAY_PER_REQUEST",
    )
    frame("id, at", "(1, named_struct('x', 0.1D))").write("dynamodb", {"dynamodb.output.tableName": lake.name})
    scanned = glue.create_dynamic_frame.from_options("dynamodb", {"dynamodb.input.tableName": lake.name})
    assert rows(scanned.select_fields(["id", "at"])) == [(1, (0.1,))]
    export = {"dynamodb.export": "ddb", "dynamodb.tableArn": f"arn:aws:dynamodb:us-east-1:1:table/{lake.name}"}
    exported = glue.create_dynamic_frame.from_options("dynamodb", export).simplify_ddb_json()
    assert rows(exported.select_fields(["id", "at"])) == [("1", ("0.1",))]
    assert lake.recorded("inputs") == lake.recorded("outputs") == ["dynamodb:~"]


def test_what_is_unsupported_is_refused_by_name(glue, spark, lake, frame):
    data = frame("a", "(1)")
    refusals = {
        "'mongodb'": lambda: glue.create_dynamic_frame.from_options("mongodb", {}),
        "'kinesis'": lambda: glue.create_data_frame.from_options(connection_type="kinesis"),
        "'snowflake'": lambda: data.write("snowflake", {}),
        "'ion'": lambda: read(glue, lake.url, "ion"),
        "USING jdbc": lambda: spark.sql("CREATE TEMPORARY VIEW v (n decimal(3, 1)) USING jdbc OPTIONS (dbtable 't')"),
        "createTable": lambda: spark.catalog.createTable("t", lake.url),
        "'hudi'": lambda: data.toDF().write.format("hudi").save(lake.url),
        "Streaming": lambda: spark.readStream,
    }
    for name, call in refusals.items():
        with pytest.raises(UnsupportedError, match=name):
            call()
