"""A connector or client that is not a SQL database's is never taken for one."""

import pytest

from tests.unit.lineage.scripts import follow, summary

SPARK = "format('org.apache.spark.sql.cassandra')"
SESSION = "from cassandra.cluster import Cluster\nsession = Cluster(['h']).connect('k')\n"
CATALOG = "spark.conf.set('spark.sql.catalog.live', {!r})\n"
CASES = [
    (f"spark.read.{SPARK}.options(keyspace='k', table='t').load()", "cassandra:k.t ->"),
    (f"df.write.{SPARK}.option('keyspace', 'k').option('table', 't').save()", "-> cassandra:k.t"),
    (f"spark.read.{SPARK}.options(table='t').load()", "? ->"),
    (f"spark.read.{SPARK}.options(keyspace=secret, table='t').load()", "? ->"),
    (
        "glue.getSource('custom.spark', className='spark.sql.cassandra', keyspace='k', table='t').getFrame()",
        "cassandra:k.t ->",
    ),
    (SESSION + "session.execute('SELECT * FROM system.peers'); session.execute('select a from system_schema.x')", "->"),
    (SESSION + "session.execute(\"SELECT a FROM t WHERE b = 'from x' ALLOW FILTERING\")", "cassandra:k.t ->"),
    (SESSION + "session.execute_async('UPDATE j.t USING TTL 60 SET a = 1 IF EXISTS')", "-> cassandra:j.t"),
    (SESSION + "session.execute(session.prepare('INSERT INTO t (a) VALUES (?)').bind([1]))", "-> cassandra:k.t"),
    (
        SESSION + "session.execute('BEGIN BATCH INSERT INTO a (x) VALUES (1) DELETE x FROM b WHERE y=1 APPLY BATCH')",
        "-> cassandra:k.a cassandra:k.b",
    ),
    (SESSION + "session.set_keyspace('j'); session.execute('truncate t')", "-> cassandra:j.t"),
    (SESSION + "session.execute(text); session.execute('USE j'); session.execute('truncate t')", "? -> cassandra:j.t"),
    ("from cassandra.cqlengine.management import sync_table\nsync_table(model)", "? ->"),
    ("from cassandra.concurrent import execute_concurrent\nexecute_concurrent(session, statements)", "? ->"),
    ("session.execute('SELECT * FROM system.peers')", "? ->"),
    ("cursor.execute('SELECT * FROM s.t')", "jdbc:s.t ->"),
    ("spark.read.format('kudu').options(table='t', space='s').load()", "? ->"),
    ("spark.read.format('org.apache.hadoop.hbase.spark').option('hbase.table', 'n:t').load()", "hbase:n:t ->"),
    ("df.write.format('es').option('es.resource', 'logs').save()", "-> elasticsearch:logs"),
    ("df.write.format('opensearch').save('logs')", "-> opensearch:logs"),
    ("glue.create_dynamic_frame.from_options('salesforce', {'ENTITY_NAME': 'Account'})", "salesforce:Account ->"),
    (
        CATALOG.format("com.datastax.spark.connector.datasource.CassandraCatalog") + "spark.table('live.k.t')",
        "cassandra:k.t ->",
    ),
    (
        CATALOG.format("org.apache.spark.sql.execution.datasources.v2.jdbc.JDBCTableCatalog")
        + "spark.conf.set('spark.sql.catalog.live.url', 'jdbc:postgresql://h/d')\nspark.sql('select * from live.s.t')",
        "postgres:d.s.t ->",
    ),
    (CATALOG.format("com.acme.Catalog") + "df.writeTo('live.d.t').append()", "-> ?"),
    (CATALOG.format("org.apache.iceberg.spark.SparkCatalog") + "spark.table('live.d.t')", "glue:d.t ->"),
]


@pytest.mark.parametrize(("script", "expected"), CASES)
def test_connector(script, expected):
    assert summary(follow(f"df = spark.range(3)\n{script}")) == expected


def test_a_catalog_may_be_set_up_by_the_job():
    arguments = {"--conf": "spark.a=b --conf spark.sql.catalog.live=com.datastax.CassandraCatalog"}
    assert summary(follow("spark.table('live.k.t')", arguments)) == "cassandra:k.t ->"
