"""What changes the meaning of a name after it was set: a USE and its like, or an update of a dict."""

import pytest

from tests.unit.lineage.scala_scripts import follow_scala
from tests.unit.lineage.scripts import follow, summary

MYSQL = "import pymysql\nconn = pymysql.connect(database='d'); run = conn.cursor().execute\n"
CATALOG = "spark.conf.set('spark.sql.catalog.c', '%s')\n"


@pytest.mark.parametrize(
    ("url", "statement", "expected"),
    [
        ("mysql://h/d", "USE `e`", "-> mysql:e.t"),
        ("mssql://h/d", "use [e]", "-> mssql:e.dbo.t"),
        ("snowflake://h/d", "USE WAREHOUSE w; USE DATABASE e", "-> snowflake:e.PUBLIC.t"),
        ("snowflake://h/d", "USE SCHEMA e.s", "-> snowflake:e.s.t"),
        ("trino://h/d", "USE s", "-> trino:d.s.t"),
        ("teradata://h/d", "DATABASE e", "-> teradata:e.t"),
        ("db2://h/d", "SET CURRENT SCHEMA = s", "-> db2:d.s.t"),
        ("oracle://h/d", "ALTER SESSION SET CURRENT_SCHEMA = s", "-> oracle:d.s.t"),
        ("postgresql://h/d", "SET search_path TO s; RESET search_path", "-> ?"),
        ("postgresql://h/d", "ALTER ROLE r SET search_path TO s", "-> postgres:d.public.t"),
        ("postgresql://h/d", "SET search_path TO %s", "-> ?"),
        ("postgresql://h/d", "SELECT set_config('search_path', 's', false)", "-> ?"),
    ],
)
def test_a_switch_holds_in_its_own_text_and_in_later_calls(url, statement, expected):
    start = f"import sqlalchemy\nconn = sqlalchemy.create_engine({url!r}).connect()\n"
    assert summary(follow(start + f"conn.execute({statement!r}); conn.execute('delete from t')")) == expected
    assert summary(follow(start + f"conn.execute({statement!r} + '; delete from t')")) == expected


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        (MYSQL + "run('delete from a; use e; delete from b')", "-> mysql:d.a mysql:e.b"),
        (MYSQL + "conn.select_db('e'); run('delete from t')", "-> mysql:e.t"),
        (MYSQL + "run(f'use {name}'); run('delete from t'); run('delete from e.t')", "-> mysql:e.t ?"),
        (MYSQL + "if flag: run('use e')\nrun('delete from t')", "-> mysql:d.t mysql:e.t"),
        (MYSQL + "n = 'a' if flag else 'b'\nrun(f'use {n}'); run(f'delete from {n}')", "-> mysql:a.a mysql:b.b"),
        (MYSQL + "run('use e'); pymysql.connect(database='d').cursor().execute('delete from t')", "-> mysql:d.t"),
        (MYSQL + "run('use e\\ndelete from t')", "-> !"),
        ("spark.read.option('sessionInitStatement', 'USE e').jdbc('jdbc:mysql://h/d', 't')", "mysql:e.t ->"),
        (
            "api = boto3.client('redshift-data'); where = dict(WorkgroupName='w', Database='d')\n"
            "api.batch_execute_statement(Sqls=['set search_path to s', 'delete from a'], **where)\n"
            "api.execute_statement(Sql='delete from b', **where)",
            "-> redshift:d.public.b redshift:d.s.a",
        ),
        (
            MYSQL + "pd.read_sql('use e; select * from a', conn); pd.read_sql('select * from b', 'mysql://h/g')",
            "mysql:e.a mysql:g.b ->",
        ),
        ("spark.sql('USE NAMESPACE e'); spark.table('t')", "glue:e.t ->"),
        ("if flag: spark.sql('USE e')\nspark.sql('select * from t')", "glue:default.t -> !"),
        (
            CATALOG % "iceberg.SparkCatalog" + "spark.sql('USE c'); spark.table('t')",
            "glue:default.t ->",
        ),
        (CATALOG % "CassandraCatalog" + "spark.sql('USE c.k'); spark.table('t')", "? -> !"),
        ("c = {'t': 'd.a'}; c.update(json.loads(text)); spark.table(c['t'])", "glue:d.a ? ->"),
        ("c = getResolvedOptions(sys.argv, ['t', *more]); spark.table(c['t'])", "glue:d.a ->"),
        ("c = {**json.loads(text), 't': 'd.a'}; c[f'count_{name}'] = 'x'; spark.table(c['t'])", "glue:d.a ->"),
    ],
)
def test_a_name_is_that_of_its_moment(script, expected):
    assert summary(follow(script, {"--t": "d.a"})) == expected


def test_a_jdbc_connection_is_switched_by_its_setters():
    script = 'val c = DriverManager.getConnection("jdbc:sqlserver://h;database=d")\n'
    script += 'c.setCatalog("e"); c.setSchema("s")\n'
    assert summary(follow_scala(script + 'c.createStatement.execute("delete from t")')) == "-> mssql:e.s.t"
