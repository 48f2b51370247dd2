"""Each kind of SQL statement gives its datasets and columns."""

import pytest

from tests.unit.lineage.scripts import edges, follow, summary

SPARK = [
    ("insert overwrite table d.o partition (p = 1) select x from d.a", "glue:d.a -> glue:d.o", ""),
    ("insert into d.o (k) select x from d.a", "glue:d.a -> glue:d.o", "k<a.x"),
    ("create table d.o (k int) using iceberg; insert into d.o select x from d.a", "glue:d.a -> glue:d.o", "k<a.x"),
    ("create table c.d.o using iceberg as select x k from c.d.a", "glue:d.a -> glue:d.o", "k<a.x"),
    ("create table d.o location 's3://b/o' as select 1", "-> glue:d.o s3://b/o", ""),
    (
        "create or replace temp view v as select x from d.a; create table d.o as select * from v",
        "glue:d.a -> glue:d.o",
        "x<a.x",
    ),
    (
        "merge into d.o t using (select id, x from d.a) s on t.id = s.id when matched then update set t.k = s.x "
        "when not matched then insert (id) values (s.id)",
        "glue:d.a -> glue:d.o",
        "k<a.x id<a.id",
    ),
    (
        "merge into d.o t using (select x from d.a) s on t.x = s.x when not matched then insert *",
        "glue:d.a -> glue:d.o",
        "x<a.x",
    ),
    ("delete from d.o where id in (select id from d.a)", "glue:d.a -> glue:d.o", ""),
    ("select x from d.a order by (select max(y) from d.b)", "glue:d.a glue:d.b ->", ""),
    ("select 1 from d.a group by x in (select y from d.b)", "glue:d.a glue:d.b ->", ""),
    ("create table d.o as select k from d.a, lateral (select x + 1 as k)", "glue:d.a -> glue:d.o", "k<a.x"),
    ("create table d.o as select rownum from (select x as rownum from d.a)", "glue:d.a -> glue:d.o", "rownum<a.x"),
    ("create table d.o as select `default`, sysdate as at from d.a", "glue:d.a -> glue:d.o", "default<a.default"),
    (
        "create table d.o as with recursive r (n) as (select x from d.a union all select n + y from r, d.b) "
        "select n from r",
        "glue:d.a glue:d.b -> glue:d.o",
        "n<a.x n<b.y",
    ),
    (
        "create table d.o as select k, jan_s, jan_m from d.a "
        "pivot (sum(x) as s, max(y) as m for month in (1 as jan, 2))",
        "glue:d.a -> glue:d.o",
        "k<a.k jan_s<a.x jan_m<a.y",
    ),
    (
        "create table d.o as select k, u.v, w from d.a unpivot ((v, w) for k in ((x, y) as one, (p, q))) u",
        "glue:d.a -> glue:d.o",
        "v<a.x v<a.p w<a.y w<a.q",
    ),
    ("use d; select * from a", "glue:d.a ->", ""),
    ("select * from delta.`s3://b/x`", "s3://b/x ->", ""),
    ("insert overwrite directory 's3://b/o' select x from d.a", "glue:d.a -> s3://b/o", "x<a.x"),
    ("select ';' -- from d.no; \n from d.a /* join d.no */", "glue:d.a ->", ""),
    ("create database x; msck repair table d.a; show tables; call c.system.expire_snapshots('d.a')", "->", ""),
    ("select * from {catalog}.d.a where day = '{day}' and n > {n}", "glue:d.a ->", ""),
    ("select * from d.a {condition} order by 1", "glue:d.a ->", ""),
    ("select * from d.{table} join d.b using (id)", "glue:d.b ? ->", ""),
    ("{statement}", "? ->", ""),
    ("select from where (; select * from d.a", "glue:d.a -> !", ""),
]
DATABASES = [
    ("redshift_connector", "unload ('select x from a where y = ''1''') to 's3://b/o/' iam_role 'r'", "a -> s3://b/o"),
    (
        "redshift_connector",
        "create temp table s (like o); copy s from 's3://b/x'; insert into o select * from s",
        "s3://b/x -> o",
    ),
    ("psycopg2", "update o set k = a.x from a where a.id = o.id", "a -> o"),
    ("psycopg2", "insert into o (k) values (%(k)s) on conflict (k) do nothing", "-> o"),
    ("psycopg2", "with recursive r as (select 1 from a union all select 1 from r) select * from r", "a ->"),
    ("psycopg2", "select 1 from information_schema.tables; select 1 from pg_class", "->"),
    ("psycopg2", "call refresh_all()", "? ->"),
    (
        "pymysql",
        "replace into o values (1); insert into `p` values (%s) on duplicate key update k = values(k)",
        "-> o p",
    ),
    ("pymssql", "select x into #t from a; update z set k = t.x from o z join #t t on t.x = z.x", "a -> o"),
]


@pytest.mark.parametrize(("statement", "datasets", "columns"), SPARK)
def test_spark_sql(statement, datasets, columns):
    lineage = follow(f"spark.sql(f{statement!r})")
    assert (summary(lineage), edges(lineage)) == (datasets, set(columns.split()))


@pytest.mark.parametrize(("driver", "statement", "datasets"), DATABASES)
def test_sql_on_a_cursor(driver, statement, datasets):
    lineage = follow(f"import {driver}\n{driver}.connect().cursor().execute({statement!r})")
    assert (
        " ".join(word.split(":")[-1].split(".")[-1] if "//" not in word else word for word in summary(lineage).split())
        == datasets
    )


def test_a_view_hides_the_table_of_its_name():
    assert (
        summary(follow("spark.table('d.a').createTempView('Orders'); spark.sql('select * from orders')"))
        == "glue:d.a ->"
    )


def test_a_bare_name_is_not_guessed_while_a_view_s_name_is_unknown():
    assert summary(follow("spark.table('d.a').createTempView(name); spark.sql('select * from t')")) == "glue:d.a ? ->"


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SET NOCOUNT ON\nINSERT INTO s.t SELECT * FROM s.u", "jdbc:s.u -> jdbc:s.t"),
        ("BEGIN\nDELETE FROM s.t; END;", "-> jdbc:s.t"),
        ("BEGIN TRANSACTION\nDELETE FROM s.t; COMMIT", "-> jdbc:s.t"),
        ("BEGIN load_all(); END;", "-> !"),
        ("DECLARE c CURSOR FOR SELECT * FROM s.u", "jdbc:s.u ->"),
        ("SET @m = (SELECT max(a) FROM s.u)", "jdbc:s.u ->"),
        ("EXPLAIN ANALYZE DELETE FROM s.t", "-> jdbc:s.t"),
        ("BEGIN; EXPLAIN DELETE FROM s.t; SET a = 'then delete from s.t'; GRANT SELECT ON s.t TO r", "->"),
    ],
)
def test_a_statement_inside_one_that_moves_no_rows_counts(sql, expected):
    assert summary(follow(f"cursor.execute({sql!r})")) == expected
