import uuid

import boto3
import pytest
from airflow_glue_plus.local.runtime.run import current
from awsglue.context import GlueContext
from awsglue.dynamicframe import DynamicFrame
from pyspark.context import SparkContext

S3, GLUE = boto3.client("s3"), boto3.client("glue")


class Lake:
    """A bucket and a database of one check's own. Both are newer than the engine."""

    s3, glue = S3, GLUE

    def __init__(self):
        self.name = f"t{uuid.uuid4().hex[:10]}"
        self.url = f"s3://{self.name}"
        S3.create_bucket(Bucket=self.name)
        GLUE.create_database(DatabaseInput={"Name": self.name, "LocationUri": f"{self.url}/warehouse"})

    def put(self, key, body):
        S3.put_object(Bucket=self.name, Key=key, Body=body)
        return f"{self.url}/{key}"

    def keys(self, prefix=""):
        return [item["Key"] for item in S3.list_objects_v2(Bucket=self.name, Prefix=prefix).get("Contents", [])]

    def folders(self, prefix):
        return sorted({key.removeprefix(prefix).rpartition("/")[0] for key in self.keys(prefix)})

    def content(self, prefix):
        return b"".join(S3.get_object(Bucket=self.name, Key=key)["Body"].read() for key in self.keys(prefix))

    def table(self, name, columns, keys=None, partitions=None, **parameters):
        def listed(named):
            return [{"Name": column, "Type": kind} for column, kind in named.items()]

        storage = {"Columns": listed(columns), "Location": f"{self.url}/{name}/"}
        definition = {"Name": name, "StorageDescriptor": storage, "PartitionKeys": listed(keys or {})}
        GLUE.create_table(DatabaseName=self.name, TableInput=definition | {"Parameters": parameters})
        for values, folder in (partitions or {}).items():
            partition = {"Values": values, "StorageDescriptor": storage | {"Location": f"{self.url}/{folder}"}}
            GLUE.create_partition(DatabaseName=self.name, TableName=name, PartitionInput=partition)

    def spark_name(self, format):
        """The name of the table ``t`` in the catalog that has this format."""
        return f"glue_catalog.{self.name}.t" if format == "iceberg" else f"{self.name}.t"

    def definition(self, name):
        return GLUE.get_table(DatabaseName=self.name, Name=name)["Table"]

    def partitions(self, name):
        return sorted(p["Values"] for p in GLUE.get_partitions(DatabaseName=self.name, TableName=name)["Partitions"])

    def recorded(self, direction):
        """The datasets of this lake that the run has recorded, with ``~`` for the lake's name."""
        names = (f"{platform}:{name}" for platform, name in current().datasets[direction] if self.name in name)
        return sorted(name.replace(self.name, "~") for name in names)


@pytest.fixture
def lake():
    return Lake()


@pytest.fixture(scope="session")
def glue():
    return GlueContext(SparkContext.getOrCreate())


@pytest.fixture(scope="session")
def spark(glue):
    return glue.spark_session


@pytest.fixture
def setting(spark):
    """Change a setting of the session for one check."""
    names = set()

    def change(name, value):
        names.add(name)
        spark.conf.set(name, value)

    yield change
    for name in names:
        spark.conf.unset(name)


@pytest.fixture(scope="session")
def on_sail():
    return current().engine == "sail"


@pytest.fixture
def sail_only(on_sail):
    if not on_sail:
        pytest.skip("Sail only")


@pytest.fixture(scope="session")
def frame(glue, spark):
    """Make a DynamicFrame from the rows of a VALUES clause, which needs no Python worker."""

    def make(columns, values):
        return DynamicFrame.fromDF(spark.sql(f"SELECT * FROM VALUES {values} AS t({columns})"), glue, "frame")

    return make


@pytest.fixture(scope="session")
def rows():
    def plain(value):
        return tuple(map(plain, value)) if isinstance(value, tuple | list) else value

    def collect(frame):
        return sorted(map(plain, (frame.toDF() if isinstance(frame, DynamicFrame) else frame).collect()), key=repr)

    return collect
