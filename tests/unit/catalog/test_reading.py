import io
import random
from datetime import UTC, date, datetime, timedelta

import boto3
import botocore.session
import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet as pq
import pytest
from botocore.credentials import RefreshableCredentials

from airflow_glue_plus.catalog import BadValueError, FileFormat, register_format, registry
from airflow_glue_plus.catalog.catalog import Catalog, TableNotFoundError
from airflow_glue_plus.errors import AwsError, InputError, UnsupportedError


def parquet(columns, **options):
    sink = io.BytesIO()
    pq.write_table(pa.table(columns), sink, **options)
    return sink.getvalue()


@pytest.fixture
def months(lake):
    lake.declare("parquet", {"id": "bigint"}, keys={"month": "int", "day": "date"})
    for month, where in (("1", "t/month=1"), ("10", "t/month=10"), ("2", "elsewhere")):
        lake.partition([month, "2024-01-01"], f"s3://lake/{where}", "parquet")
        lake.put(f"{where}/a.parquet", parquet({"id": [int(month)]}))
    return lake


def test_partitions_come_from_the_catalog(months):
    months.put("t/month=3/a.parquet", parquet({"id": [3]}))
    for hidden in ("_SUCCESS", ".a.crc", "_temporary/0/a.parquet", "sub/", "sub_$folder$"):
        months.put(f"t/month=1/{hidden}", "not data")
    months.put("t/month=1/empty", "")
    months.partition(["4", "__HIVE_DEFAULT_PARTITION__"], "s3://lake/old/a.json", "json")
    months.put("old/a.json", '{"id": 4}')
    day = date(2024, 1, 1)
    assert sorted(months.rows()) == [(1, 1, day), (2, 2, day), (4, 4, None), (10, 10, day)]


def test_a_filter_keeps_other_partitions_from_being_touched(months):
    asked = []
    months.watch("provide-client-params.s3", lambda params, **_: asked.append(str(params)))
    scan = months.catalog.scan("DB.T", partition_filter='MONTH = 2 AND day = "2024-01-01"')
    assert scan.reader(["Month"]).read_all().to_pydict() == {"month": [2]}
    # The records of unfinished writes belong to no partition, and say whether this one is still part of the table.
    for_data = [request for request in asked if "'t/_glue_plus_write-'" not in request]
    assert for_data
    assert all("elsewhere/" in request for request in for_data)
    (file,) = scan.files
    head = months.s3.head_object(Bucket="lake", Key="elsewhere/a.parquet")
    assert (file.size, file.modified, f'"{file.etag}"') == (head["ContentLength"], head["LastModified"], head["ETag"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id = 1", "no partition key 'id'"),
        ("month = = 1", "not a SQL condition"),
        ("month = 1; month = 2", "one SQL"),
        ("month = 1 AND day >= 2024-01-01", "Put a date in quotes: '2024-01-01'"),
    ],
)
def test_bad_filters(months, text, message):
    with pytest.raises(InputError, match=message):
        months.rows(partition_filter=text)


def test_the_dataset_gives_what_the_reader_gives(months):
    scan = months.catalog.scan("db.t")
    for columns in (None, ["day"], ["ID"]):
        assert scan.dataset(columns).to_table().equals(scan.reader(columns).read_all())


def test_only_the_wanted_columns_are_fetched(lake):
    noise = random.Random(1)
    lake.declare("parquet", {"id": "bigint", "blob": "binary"})
    lake.put(
        "t/a", parquet({"id": range(2000), "blob": [noise.randbytes(1000) for _ in range(2000)]}, row_group_size=900)
    )
    fetched = []
    lake.watch("after-call.s3.GetObject", lambda parsed, **_: fetched.append(parsed["ContentLength"]))
    scan = lake.catalog.scan("db.t")
    assert scan.reader(["id"]).read_all()["id"].to_pylist() == list(range(2000))
    assert scan.dataset(["id"]).to_table().num_rows == 2000
    assert sum(fetched) < scan.total_bytes / 8


def test_files_that_differ_from_the_declaration_are_conformed(lake):
    lake.declare("parquet", {"id": "bigint", "s": "struct<a:int,b:string>", "at": "timestamp", "new": "string"})
    old = datetime.fromisoformat("0001-01-02")
    columns = {"ID": pa.array([1], pa.int32()), "S": [{"B": "x", "A": 2}], "At": [old], "dropped": [0]}
    lake.put("t/a", parquet(columns, use_deprecated_int96_timestamps=True))
    assert lake.rows() == [(1, {"a": 2, "b": "x"}, old, None)]
    assert lake.catalog.scan("db.t").dataset() is None


@pytest.mark.parametrize(
    ("kind", "good", "bad", "read"), [("tinyint", 1, 300, 1), ("boolean", 1, 2, True), ("int", 1.0, 1.5, 1)]
)
def test_a_value_that_does_not_fit_is_an_error_or_a_null(lake, kind, good, bad, read):
    lake.declare("parquet", {"v": kind})
    lake.put("t/a", parquet({"v": [good, bad]}))
    with pytest.raises(BadValueError, match=f"s3://lake/t/a: row 2, column 'v': {bad} is not a valid {kind}"):
        lake.rows()
    assert lake.rows(bad_values="null") == [(read,), (None,)]


def test_a_file_of_another_format_is_named(lake):
    lake.declare("parquet", {"id": "int"})
    lake.put("t/notes.txt", "these are not the rows")
    with pytest.raises(BadValueError, match=r"notes\.txt cannot be read as parquet"):
        lake.rows(bad_values="null")


def test_old_orc_files_go_by_position(lake):
    lake.declare("orc", {"id": "int", "name": "string"})
    sink = io.BytesIO()
    pyarrow.orc.write_table(pa.table({"_col0": [1], "_col1": ["a"]}), sink)
    lake.put("t/000000_0", sink.getvalue())
    assert lake.rows(["name"]) == [("a",)]


def test_a_file_replaced_during_a_scan_is_noticed(months):
    scan = months.catalog.scan("db.t")
    months.put("elsewhere/a.parquet", parquet({"id": [7]}))
    with pytest.raises(AwsError, match="was replaced"):
        scan.reader().read_all()


def test_s3_is_read_with_refreshed_credentials(months):
    key = ["FIRST"]

    def issue():
        soon = (datetime.now(UTC) + timedelta(minutes=1)).isoformat()
        return {"access_key": key[0], "secret_key": "s", "token": "t", "expiry_time": soon}

    session = botocore.session.get_session()
    session._credentials = RefreshableCredentials.create_from_metadata(issue(), issue, "test")
    s3 = boto3.Session(botocore_session=session).client("s3", endpoint_url=months.server.endpoint_url)
    scan = Catalog(months.glue, s3).scan("db.t")
    key[0], signed = "SECOND", []
    s3.meta.events.register("before-send.s3", lambda request, **_: signed.append(request.headers["Authorization"]))
    assert scan.reader().read_all().num_rows == scan.dataset().to_table().num_rows == 3
    assert {header.split(b"=")[1].split(b"/")[0] for header in signed} == {b"SECOND"}


@pytest.mark.parametrize(
    ("declaration", "message"),
    [
        ({"TableType": "VIRTUAL_VIEW"}, "is a view"),
        ({"storage": {"InputFormat": "org.apache.hudi.hadoop.HoodieParquetInputFormat"}}, "Hudi"),
        ({"properties": {"spark.sql.sources.provider": "HUDI"}}, "Hudi"),
        ({"properties": {"table_type": "PAIMON"}}, "PAIMON"),
        ({"properties": {"transactional": "TRUE"}}, "ACID"),
        ({"storage": {"InputFormat": "org.apache.hadoop.hive.ql.io.SymlinkTextInputFormat"}}, "symlink"),
        ({"storage": {"SerdeInfo": {"SerializationLibrary": "x.AvroSerDe"}}}, "AvroSerDe"),
    ],
)
def test_what_is_not_plain_files_is_refused_by_name(lake, declaration, message):
    lake.declare("parquet", {"id": "bigint"}, **declaration)
    with pytest.raises(UnsupportedError, match=message):
        lake.rows()


def test_wrong_names_and_options(lake):
    lake.declare("parquet", {"id": "bigint"})
    with pytest.raises(TableNotFoundError, match=r"us-east-1 has no table 'db\.u'"):
        lake.catalog.scan("db.u")
    with pytest.raises(InputError, match=r"'database\.table'"):
        lake.catalog.scan("t")
    with pytest.raises(InputError, match="has no partitions"):
        lake.rows(partition_filter="id = 1")
    with pytest.raises(InputError, match="'error' or 'null'"):
        lake.rows(bad_values="skip")


def test_a_resource_link_is_followed(months):
    link = {"Name": "link", "TargetTable": {"DatabaseName": "db", "Name": "t"}}
    months.glue.create_table(DatabaseName="db", TableInput=link)
    assert months.catalog.scan("db.link").reader().read_all().num_rows == 3


def test_a_format_of_ones_own(lake, monkeypatch):
    class Words(FileFormat):
        name = "words"

        def read(self, source, schema):
            yield pa.record_batch({"WORD": source.open().read().decode().split()})

    monkeypatch.setattr(registry, "_registered", {})
    lake.declare("x.WordSerDe", {"word": "int"}, {"classification": "words"}, keys={"p": "string"})
    lake.partition(["a"], "s3://lake/t/a", "x.WordSerDe")
    lake.put("t/a/file", "1 2")
    register_format(Words())
    assert lake.rows() == [(1, "a"), (2, "a")]
    with pytest.raises(UnsupportedError, match="not written"):
        lake.catalog.write("db.t", pa.table({"word": [3], "p": ["a"]}))
    with pytest.raises(InputError, match="instance"):
        register_format(Words)
