"""Iceberg and Delta tables as other engines leave them."""

import io
import json
import struct
import zlib

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from airflow_glue_plus.catalog.delta_access import endpoint_in, options_for
from airflow_glue_plus.errors import AwsError, InputError

pytestmark = pytest.mark.slow

EVENTS = pa.table({"Id": [1, 2, 3], "at": pa.array([0, 10**11, 10**12], pa.timestamp("us", "UTC")), "old": list("abc")})


@pytest.fixture
def iceberg(lake):
    from pyiceberg.catalog.glue import GlueCatalog

    access = {"s3.access-key-id": "testing", "s3.secret-access-key": "testing", "s3.region": "us-east-1"}
    catalog = GlueCatalog("glue", lake.glue, **access, **{"s3.endpoint": lake.server.endpoint_url})
    table = catalog.create_table("db.t", EVENTS.schema, location="s3://lake/t")
    table.append(EVENTS)
    return table


def test_iceberg_follows_renames_and_deletes_and_its_own_library_reads_our_writes(lake, iceberg):
    with iceberg.update_schema() as update:
        update.rename_column("old", "new")
    iceberg.delete("Id = 2")
    assert lake.rows(["id", "new"]) == [(1, "a"), (3, "c")]
    assert lake.catalog.table("db.t").schema.names == ["Id", "at", "new"]
    lake.catalog.write("db.t", pa.table({"id": [9]}))
    assert sorted(iceberg.refresh().scan().to_arrow()["Id"].to_pylist()) == [1, 3, 9]


def test_iceberg_filters_take_times_as_sql_spells_them(lake, iceberg):
    for moment in ("'1970-01-05'", "TIMESTAMP '1970-01-05 10:00:00'", "'1970-01-02T05:00:00+01:00'"):
        assert lake.rows(["id"], partition_filter=f"at > {moment}") == [(3,)]
    with pytest.raises(InputError, match="compares 'at' with 'noon'"):
        lake.rows(partition_filter="at > 'noon'")


def test_iceberg_rows_are_written_into_hidden_partitions(lake, iceberg):
    with iceberg.update_spec() as spec:
        spec.add_field("at", "day", "day")
        spec.add_field("Id", "bucket[4]", "bucket")
    lake.catalog.write("db.t", EVENTS, mode="overwrite")
    # Iceberg's hash puts 1 and 2 in the first of four buckets, and 3 in the last.
    partitions = [task.file.partition for task in iceberg.refresh().scan().plan_files()]
    assert sorted((partition[0], partition[1]) for partition in partitions) == [(0, 0), (1, 0), (11, 3)]
    assert lake.rows(["id"], partition_filter="at > '1970-01-05'") == [(3,)]


def delta_as_spark_leaves_it(lake, features, deletion_vector=None):
    """Three rows under a physical column name, and a placeholder for the location."""
    content = io.BytesIO()
    pq.write_table(pa.table({"col-1": [1, 2, 3]}), content)
    lake.put("real/a.parquet", content.getvalue())
    mapping = {"delta.columnMapping.id": 1, "delta.columnMapping.physicalName": "col-1"}
    schema = {"type": "struct", "fields": [{"name": "id", "type": "long", "nullable": True, "metadata": mapping}]}
    actions = {
        "protocol": {
            "minReaderVersion": 3,
            "minWriterVersion": 7,
            "readerFeatures": features,
            "writerFeatures": features,
        },
        "metaData": {
            "id": "1",
            "format": {"provider": "parquet", "options": {}},
            "schemaString": json.dumps(schema),
            "partitionColumns": [],
            "configuration": {"delta.columnMapping.mode": "name", "delta.columnMapping.maxColumnId": "1"},
        },
        "add": {
            "path": "a.parquet",
            "partitionValues": {},
            "size": len(content.getvalue()),
            "modificationTime": 0,
            "dataChange": True,
            "stats": '{"numRecords": 3}',
            "deletionVector": deletion_vector,
        },
    }
    lake.put(f"real/_delta_log/{0:020}.json", "\n".join(json.dumps({key: value}) for key, value in actions.items()))
    storage = {"Location": "s3://lake/t-__PLACEHOLDER__", "SerdeInfo": {"Parameters": {"path": "s3a://lake/real"}}}
    lake.declare("lazy", {"col": "array<string>"}, {"spark.sql.sources.provider": "DELTA"}, storage=storage)


def test_delta_applies_column_mapping_and_deletion_vectors(lake):
    # Delta's magic number, then one roaring bitmap whose one container holds row 1.
    bitmap = struct.pack("<IQIIIHHIH", 1681511377, 1, 0, 12346, 1, 0, 0, 16, 1)
    lake.put(
        "real/vector.bin", b"\x01" + struct.pack(">I", len(bitmap)) + bitmap + struct.pack(">I", zlib.crc32(bitmap))
    )
    where = {"storageType": "p", "pathOrInlineDv": "s3://lake/real/vector.bin", "offset": 1}
    delta_as_spark_leaves_it(
        lake, ["columnMapping", "deletionVectors"], where | {"sizeInBytes": len(bitmap), "cardinality": 1}
    )
    assert lake.rows() == [(1,), (3,)]


def test_a_delta_feature_that_is_not_known_is_refused(lake):
    delta_as_spark_leaves_it(lake, ["columnMapping", "ofTheFuture"])
    with pytest.raises(InputError, match="ofTheFuture"):
        lake.rows()


@pytest.mark.parametrize("location", ["s3://lake/db/t-__PLACEHOLDER__", "s3://lake/real"], ids=["spark", "trino"])
def test_delta_under_the_stand_ins_of_spark_and_trino_is_read_written_and_described(lake, location):
    lake.catalog.create_table("db.seed", pa.table({"id": [1]}), location="s3://lake/real/", format="delta")
    storage = {"Location": location, "InputFormat": "org.apache.hadoop.mapred.SequenceFileInputFormat"}
    storage["SerdeInfo"] = {**lake.storage("lazy")["SerdeInfo"], "Parameters": {"path": "s3://lake/real"}}
    lake.declare("lazy", {"col": "array<string>"}, {"spark.sql.sources.provider": "DELTA"}, storage=storage)
    lake.catalog.write("db.t", pa.table({"id": [2]}))
    assert sorted(lake.rows()) == [(1,), (2,)]
    table = lake.catalog.table("db.t")
    assert (table.location, table.schema) == ("s3://lake/real", pa.schema({"id": pa.int64()}))


def test_a_delta_commit_that_spark_replaces_fails_the_write(lake):
    lake.catalog.create_table("db.t", pa.table({"id": [1]}), location="s3://lake/t/", format="delta")
    key = f"t/_delta_log/{1:020}.json"

    def replace_as_spark_would(params, **_):
        if params["Key"] == key:
            lake.put(key, json.dumps({"commitInfo": {"operation": "WRITE"}}))

    lake.watch("provide-client-params.s3.GetObject", replace_as_spark_would)
    with pytest.raises(AwsError, match="Another writer replaced the commit"):
        lake.catalog.write("db.t", pa.table({"id": [2]}))
    assert lake.rows() == [(1,)]


def test_delta_is_reached_in_its_buckets_region(lake):
    lake.server.client("s3", region="eu-west-1").create_bucket(
        Bucket="far", CreateBucketConfiguration={"LocationConstraint": "eu-west-1"}
    )
    options = options_for(lake.s3, "s3://far/t/")
    assert (options["aws_region"], options["aws_endpoint_url"]) == ("eu-west-1", lake.server.endpoint_url)
    lake.server.inject("s3", "HeadBucket", "AccessDenied")
    assert options_for(lake.s3, "s3://lake/t/")["aws_region"] == "us-east-1"


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("https://s3.amazonaws.com", "https://s3.us-west-2.amazonaws.com"),
        ("https://s3.eu-west-1.amazonaws.com", "https://s3.us-west-2.amazonaws.com"),
        ("https://s3-fips.dualstack.us-east-2.amazonaws.com", "https://s3-fips.dualstack.us-west-2.amazonaws.com"),
        ("https://bucket.vpce-1.s3.us-east-1.vpce.amazonaws.com",) * 2,
    ],
)
def test_only_a_public_endpoint_is_moved_to_another_region(ours, theirs):
    assert endpoint_in("us-west-2", ours) == theirs
