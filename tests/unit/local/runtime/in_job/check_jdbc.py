import json
import os
import socket
from datetime import date, datetime
from decimal import Decimal

import boto3
import pytest
from airflow_glue_plus.errors import InputError, UnsupportedError
from airflow_glue_plus.local.runtime.bookmarks import ScriptBookmark
from airflow_glue_plus.local.runtime.run import current
from airflow_glue_plus.local.testing.remote import RemoteGlue

SERVER = RemoteGlue(os.environ["AWS_ENDPOINT_URL"])
LOGIN = {"user": "etl", "password": "secret"}
ORDERS = [
    {"id": 1, "total": Decimal("1.50"), "day": date(2026, 1, 2), "at": datetime(2026, 1, 2, 3, 4, 5)},
    {"id": 2, "total": None, "day": None, "at": None},
]


@pytest.fixture
def host():
    """An address that listens, to show that nothing calls it."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield f"127.0.0.1:{listener.getsockname()[1]}"
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def held(url, table):
    return sorted(tuple(row.values()) for row in SERVER.read_jdbc(url, table).to_pylist())


def connect(lake, url, **login):
    properties = {"JDBC_CONNECTION_URL": url, **(login or {"USERNAME": "etl", "PASSWORD": "secret"})}
    connection = {"Name": lake.name, "ConnectionType": "JDBC", "ConnectionProperties": properties}
    lake.glue.create_connection(ConnectionInput=connection)


def test_sparks_reader(spark, lake, host, rows):
    url = f"jdbc:postgresql://{host}/{lake.name}"
    SERVER.load_jdbc(url, "public.orders", ORDERS)

    def read(**options):
        return spark.read.format("jdbc").options(url=f"{url}?ssl=true", fetchsize=10, **LOGIN, **options).load()

    assert [row.asDict() for row in read(dbtable="orders").orderBy("id").collect()] == ORDERS
    assert rows(read(query="SELECT id::text, id / 2 AS half FROM orders WHERE total IS NULL")) == [("2", 1)]
    assert read(dbtable="(SELECT id, total FROM orders) o", customSchema="ID string").dtypes[0] == ("id", "string")
    assert spark.read.jdbc(url, "orders", "id", 1, 1, 4, properties=LOGIN).count() == 2  # Bounds are no filter.
    assert spark.read.jdbc(url, "orders", predicates=["id = 1", "id < 2"], properties=LOGIN).count() == 2
    assert lake.recorded("inputs") == ["postgres:~.public.orders"]
    with pytest.raises(InputError, match=r"no table .*public\.order\. .*load_jdbc"):
        read(dbtable='"order"')
    with pytest.raises(InputError, match="not both"):
        read(dbtable="orders", query="SELECT 1")
    with pytest.raises(UnsupportedError, match="sessioninitstatement"):
        read(dbtable="orders", sessionInitStatement="SET search_path = other")


def test_sparks_writer(lake, host, frame):
    url = f"jdbc:mysql://{host}/{lake.name}"
    first, second = frame("id, s", "(1, 'a')").toDF(), frame("s, id", "('b', 2)").toDF()
    first.write.jdbc(url, "t", properties=LOGIN)
    with pytest.raises(InputError, match="already exists"):
        second.write.jdbc(url, "t", properties=LOGIN)
    second.write.jdbc(url, "t", "ignore", LOGIN)
    second.write.format("jdbc").options(url=url, dbtable=f"{lake.name}.t", **LOGIN).mode("append").save()
    assert held(url, "t") == [(1, "a"), (2, "b")]
    second.write.option("truncate", True).jdbc(url, "t", "overwrite", LOGIN)
    assert held(url, "t") == [(2, "b")]
    second.write.jdbc(url, "t", "overwrite", LOGIN)
    assert held(url, "t") == [("b", 2)]
    assert lake.recorded("outputs") == ["mysql:~.t"]


def test_connections_and_their_catalog_tables(glue, lake, host, frame, rows):
    url = f"jdbc:sqlserver://{host};databaseName=shop"
    secret = json.dumps({"username": "etl", "password": "secret"})
    boto3.client("secretsmanager").create_secret(Name=lake.name, SecretString=secret)
    connect(lake, url, SECRET_ID=lake.name)
    expected = {"vendor": "sqlserver", "url": f"jdbc:sqlserver://{host}", "fullUrl": url, **LOGIN}
    assert expected.items() <= glue.extract_jdbc_conf(lake.name).items()

    SERVER.load_jdbc(lake.name, "orders", [{"id": 1}])
    parameters = {"classification": "sqlserver", "connectionName": lake.name}
    entry = {"Name": "t", "Parameters": parameters, "StorageDescriptor": {"Location": "shop.dbo.orders"}}
    lake.glue.create_table(DatabaseName=lake.name, TableInput=entry)
    glue.write_dynamic_frame.from_catalog(frame("id", "(2)"), lake.name, "t")
    glue.write_dynamic_frame.from_jdbc_conf(frame("id", "(3)"), lake.name, {"dbtable": "dbo.orders"})
    glue.write_dynamic_frame.from_jdbc_conf(frame("id", "(4)"), lake.name, {"dbtable": "orders", "database": "other"})
    assert rows(glue.create_dynamic_frame.from_catalog(lake.name, "t")) == [(1,), (2,), (3,)]
    assert held(url, "other.dbo.orders") == [(4,)]

    def sample(query, **more):
        options = {"useConnectionProperties": "true", "connectionName": lake.name, "dbtable": "orders", **more}
        return rows(glue.create_dynamic_frame.from_options("sqlserver", {"sampleQuery": query, **options}))

    assert sample("SELECT TOP 1 [id] FROM orders WITH (NOLOCK) ORDER BY id DESC") == [(3,)]
    assert sample("SELECT id FROM orders WHERE id < 2 AND", enablePartitioningForSampleQuery=True) == [(1,)]
    with pytest.raises(UnsupportedError, match="preactions outside Redshift"):
        frame("id", "(5)").write("sqlserver", {"url": url, "dbtable": "orders", "preactions": "DELETE FROM orders"})


def test_an_upsert_into_redshift_is_all_or_nothing(glue, lake, host, frame):
    connect(lake, f"jdbc:redshift://{host}/dev")
    SERVER.load_jdbc(lake.name, "public.t", [{"id": 1, "s": "old"}, {"id": 2, "s": "old"}])
    merge = """BEGIN; MERGE INTO public.t USING public.stage ON t.id = stage.id
        WHEN MATCHED THEN UPDATE SET s = stage.s WHEN NOT MATCHED THEN INSERT VALUES (stage.id, stage.s);
        DROP TABLE public.stage; END;"""
    options = {
        "redshiftTmpDir": lake.url,
        "useConnectionProperties": "true",
        "connectionName": lake.name,
        "dbtable": "public.stage",
        "preactions": "DROP TABLE IF EXISTS %s; CREATE TABLE public.stage (LIKE public.t);",
    }
    changes = frame("id, s", "(2, 'new'), (3, 'new')")
    with pytest.raises(InputError, match="no table"):
        glue.write_dynamic_frame.from_options(
            changes, "redshift", options | {"postactions": f"{merge} INSERT INTO t SELECT * FROM x"}
        )
    assert held(lake.name, "t") == [(1, "old"), (2, "old")]
    glue.write_dynamic_frame.from_options(changes, "redshift", options | {"postactions": merge})
    assert held(lake.name, "t") == [(1, "old"), (2, "new"), (3, "new")]


def test_a_bookmark_goes_by_its_keys(glue, host, rows, monkeypatch):
    url = f"jdbc:postgresql://{host}/shop"
    monkeypatch.setitem(current().arguments, "--job-bookmark-option", "job-bookmark-enable")
    bookmark = ScriptBookmark()
    monkeypatch.setattr("awsglue._jdbc.bookmark", lambda: bookmark)
    bookmark.load()

    def read(*held, keys=("day", "id")):
        SERVER.load_jdbc(url, "t", [{"day": date(2026, 1, day), "id": number} for day, number in held])
        options = {"url": url, "dbtable": "t", "jobBookmarkKeys": keys}
        new = glue.create_dynamic_frame.from_options("postgresql", options, transformation_ctx="t")
        bookmark.commit()
        return [number for _, number in rows(new)]

    assert [read((1, 20), (2, 9)), read((1, 21), (2, 9), (2, 10), (3, 1)), read((3, 1))] == [[20, 9], [10, 1], []]
    with pytest.raises(UnsupportedError, match="jobBookmarkKeys"):
        read((1, 1), keys=None)
