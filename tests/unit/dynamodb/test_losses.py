"""What a transfer refuses, because it would lose items or another table's export."""

import json
import threading

import pyarrow as pa
import pytest

from airflow_glue_plus.catalog import BadValueError
from airflow_glue_plus.catalog.catalog import Catalog
from airflow_glue_plus.errors import InputError

pytestmark = pytest.mark.slow

AS_TABLE = {"format": "parquet", "columns": {"id": "string"}, "catalog_table": "db.t"}
ORDERS = [{"id": {"S": "a"}, "no": {"N": str(no)}, "ref": {"S": f"r{no}"}} for no in (1, 2)]


@pytest.fixture
def catalog(dynamo):
    return Catalog(dynamo.server.client("glue"), dynamo.s3)


@pytest.fixture
def two_tables(dynamo):
    dynamo.create("src", [{"id": {"S": "mine"}}])
    dynamo.create("other", [{"id": {"S": "theirs"}}])


def ids(catalog):
    return catalog.scan("db.t").reader().read_all()["id"].to_pylist()


def without_labels(dynamo):
    """Store the manifest as the first release did, and as some ways of copying leave it."""
    body = dynamo.s3.get_object(Bucket="lake", Key="out/_manifest.json")["Body"].read()
    dynamo.s3.put_object(Bucket="lake", Key="out/_manifest.json", Body=body)


@pytest.mark.parametrize("labelled", [True, False])
def test_an_export_replaces_only_its_own_tables(dynamo, two_tables, labelled):
    manifest = dynamo.export()
    if not labelled:
        without_labels(dynamo)
    with pytest.raises(InputError, match=r"holds an export of the table '.*src'"):
        dynamo.export(table="other")
    assert dynamo.exported(manifest) == [{"id": {"S": "mine"}}]
    assert dynamo.export(table=dynamo.client.describe_table(TableName="src")["Table"]["TableArn"])["items"] == 1


def test_a_namesake_in_another_region_is_another_table(dynamo, two_tables):
    dynamo.export()

    def elsewhere(parsed, **_):
        parsed["Table"]["TableArn"] = parsed["Table"]["TableArn"].replace("us-east-1", "eu-west-1")

    dynamo.client.meta.events.register("after-call.dynamodb.DescribeTable", elsewhere)
    with pytest.raises(InputError, match=r"us-east-1.*eu-west-1"):
        dynamo.export()


def test_an_export_that_finished_meanwhile_is_not_replaced(dynamo, two_tables):
    late = dynamo.begin(table="other")
    late.run(late.pending(), 1000, 1, threading.Event())
    dynamo.s3.put_object(Bucket="lake", Key="out/_manifest.json", Body=json.dumps({"version": 1, "table": "src"}))
    with pytest.raises(InputError, match="holds an export of the table 'src'"):
        late.finish()


@pytest.mark.parametrize("names_its_source", [True, False])
def test_a_catalog_table_is_not_moved_to_another_tables_export(dynamo, two_tables, catalog, names_its_source):
    dynamo.export(**AS_TABLE)
    if not names_its_source:
        table = catalog.table("db.t")
        entry = {"Name": "t", "StorageDescriptor": table.storage, "Parameters": {"glue_plus.dynamodb_export": "true"}}
        table.clients.glue.update_table(DatabaseName="db", TableInput=entry)
    with pytest.raises(InputError, match=r"db\.t holds an export of the table '.*src'"):
        dynamo.export(table="other", location="s3://lake/other/", **AS_TABLE)
    assert ids(catalog) == ["mine"]


def test_a_catalog_table_is_not_left_without_files(dynamo, two_tables, catalog):
    dynamo.export(**AS_TABLE)
    with pytest.raises(InputError, match="would be left without files"):
        dynamo.export()
    assert ids(catalog) == ["mine"]
    dynamo.export(location="s3://lake/later/", **AS_TABLE)
    assert dynamo.export()["items"] == 1


@pytest.mark.parametrize(
    ("kind", "changed", "kept"),
    [
        ("double", {"N": str(2**53 + 1)}, {"N": "1.5"}),
        ("float", {"N": "0.1"}, {"N": "3"}),
        ("date", {"S": "2024-01-31T09:00:00"}, {"S": "2024-01-31"}),
        ("timestamp", {"S": "2024-01-31T09:00:00+01:00"}, {"S": "2024-01-31T09:00:00"}),
        ("timestamp", {"N": "1706691600123"}, None),
    ],
)
def test_an_export_fails_if_a_columns_type_changes_a_key(dynamo, kind, changed, kept):
    (tag,) = changed
    options = {"format": "parquet", "columns": {"id": kind}, "type_mapping": {"id": tag}}
    dynamo.create("bad", [{"id": changed}], key={"id": tag})
    with pytest.raises(BadValueError, match="would change a key"):
        dynamo.export(table="bad", **options)
    assert "out/_manifest.json" not in dynamo.objects()
    if kept:
        dynamo.create("src", [{"id": kept}], key={"id": tag})
        dynamo.create("dst", key={"id": tag})
        dynamo.export(**options)
        dynamo.load()
        assert dynamo.client.get_item(TableName="dst", Key={"id": kept})["Item"]


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        (["7", "007"], {"type_mapping": {"id": "N"}}, "would store the key '007' as the number 7"),
        (["7", "007"], {"columns": {"id": "int"}}, "'007' in the column 'id' becomes 7"),
        ([1.04, 1.01], {"columns": {"id": "decimal(3,1)"}}, "1.04 in the column 'id' becomes"),
        ([float(2**53)], {}, "too large for a double"),
        (["1"], {"column_mapping": {"other": "id"}, "type_mapping": {"id": "N", "other": "N"}}, "different values"),
    ],
)
def test_an_import_fails_if_its_mapping_changes_a_key(dynamo, catalog, values, options, message):
    dynamo.create("dst", key={"id": "N"})
    catalog.create_table("db.t", pa.table({"id": values, "other": ["2"] * len(values)}), location="s3://lake/t/")
    with pytest.raises(BadValueError, match=message):
        dynamo.load(catalog_table="db.t", **options)
    assert dynamo.items("dst") == []


def test_a_parquet_export_is_not_imported_under_a_type_that_changes_its_keys(dynamo):
    dynamo.create("src", [{"id": {"S": "007"}}])
    dynamo.create("dst", key={"id": "N"})
    dynamo.export(format="parquet", columns={"id": "string"})
    with pytest.raises(BadValueError, match="would change a key"):
        dynamo.load(columns={"id": "int"})


@pytest.mark.parametrize("options", [{}, {"format": "parquet", "columns": {"id": "string", "ref": "string"}}])
def test_an_import_under_another_key_writes_nothing_if_items_would_merge(dynamo, options):
    dynamo.create("src", ORDERS, key={"id": "S", "no": "N"})
    dynamo.create("dst")
    dynamo.create("by_ref", key={"ref": "S"})
    dynamo.export(**options)
    with pytest.raises(BadValueError, match=r'would have the key {"id": {"S": "a"}}'):
        dynamo.load()
    assert dynamo.items("dst") == []
    assert dynamo.load(table="by_ref")["items"] == len(dynamo.items("by_ref")) == 2


def test_the_keys_of_a_map_are_not_merged(dynamo):
    dynamo.create("src", [{"id": {"S": "a"}, "m": {"M": {"1": {"S": "x"}, "01": {"S": "y"}}}}])
    with pytest.raises(BadValueError, match="does not fit map<int,string>"):
        dynamo.export(format="parquet", columns={"id": "string", "m": "map<int,string>"})
