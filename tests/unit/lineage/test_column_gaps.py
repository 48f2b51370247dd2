"""Columns whose names change on the way get the right edges, or none and a note that says why."""

import json
from pathlib import Path

import pytest

from airflow_glue_plus.lineage import Lineage, render
from tests.unit.lineage.scripts import edges, follow, summary

SCHEMAS = {"d.k": ["id", "v", "Unit Price"], "d.l": ["id", "v", "w"], "d.t": ["first", "second", "day"]}
SAVE = ".write.saveAsTable('d.o')"


def with_schemas(script):
    return follow(script, schemas=lambda dataset: SCHEMAS.get(dataset.name))


def gaps(lineage):
    return [gap.message for gap in lineage.column_gaps]


def mapped(table, body):
    frame = f"glue.create_dynamic_frame.from_catalog('d', '{table}')"
    return f"def f(r):\n {body}\nMap.apply({frame}, f).toDF()"


WRITTEN = "spark.sql('select x as total, y as n, z as day from d.a').write.{}('s3://b/o/')\n"
COLUMNS = "[{'Name': 'p'}, {'Name': 'q'}, {'Name': 'r'}]"
TABLES_OVER_PATHS = {
    WRITTEN.format("parquet")
    + 'spark.sql("create external table d.o (n int, total int) partitioned by (day date) stored as parquet '
    "location 's3://b/o'\")": "total<a.x n<a.y day<a.z",
    "spark.sql(\"create table d.o using parquet location 's3://b/o'\")\n"
    + WRITTEN.format("parquet"): "total<a.x n<a.y day<a.z",
    WRITTEN.format("csv")
    + "spark.sql(\"create table d.o (p int, q int, r int) using csv location 's3://b/o'\")": "p<a.x q<a.y r<a.z",
    WRITTEN.format("csv") + "boto3.client('glue').create_table(DatabaseName='d', TableInput={'Name': 'o', "
    "'StorageDescriptor': {'Location': 's3://b/o/', 'Columns': " + COLUMNS + "}})": "p<a.x q<a.y r<a.z",
    WRITTEN.format("parquet") + "wr.catalog.create_parquet_table('d', 'o', 's3://b/o', {'n': 'int'})": "n<a.y",
    WRITTEN.format("parquet") + "spark.catalog.createTable('d.o', 's3://b/o')": "total<a.x n<a.y day<a.z",
    WRITTEN.format("parquet") + "spark.sql(\"create table d.o (n int) using parquet location 's3://b/other'\")": "",
}


@pytest.mark.parametrize(("script", "expected"), TABLES_OVER_PATHS.items())
def test_a_table_over_a_written_path_has_its_columns(script, expected):
    lineage = follow(script)
    assert summary(lineage) == "glue:d.a -> glue:d.o s3://b/o"
    into_table = [edge for edge in lineage.columns if edge.output.name == "d.o"]
    assert {f"{edge.output_column}<a.{edge.input_column}" for edge in into_table} == set(expected.split())


A, B, K, L = (f"spark.table('d.{name}')" for name in "abkl")
FROM_PANDAS = "\nspark.createDataFrame(m)"
RENAMED = {
    f"m = {K}.toPandas().merge({L}.toPandas(), on='id').drop(columns='Unit Price'){FROM_PANDAS}": (
        "id<k.id v_x<k.v v_y<l.v w<l.w"
    ),
    f"m = pd.merge({K}.toPandas(), {L}.toPandas(), on='id', suffixes=('', '_old'))[['v', 'v_old']]{FROM_PANDAS}": (
        "v<k.v v_old<l.v"
    ),
    f"m = {A}.toPandas().merge({B}.toPandas(), on='id')\nm['s'] = m['v_x'] - m['v_y']{FROM_PANDAS}": (
        "id<a.id s<a.v s<b.v v_x<a.v v_y<b.v"
    ),
    f"m = {A}.toPandas().merge({L}.toPandas(), on='id')[['v_x', 'v_y', 'pos_x']]{FROM_PANDAS}": (
        "v_x<a.v v_y<l.v pos_x<a.pos_x"
    ),
    f"m = {A}.toPandas()\nm = m[m['v'] > 0].merge({B}.toPandas(), on='id'){FROM_PANDAS}": "id<a.id v<a.v",
    f"m = {K}.toPandas().join({L}.toPandas(), rsuffix='_r')[['v', 'v_r']]{FROM_PANDAS}": "v<k.v v_r<l.v",
    f"d = {K}\nd.toDF(*[c.lower().replace(' ', '_') for c in d.columns])": "id<k.id v<k.v unit_price<k.Unit+Price",
    f"d = {A}.withColumn('n', F.col('x')).drop('x')\nfor c in d.columns: d = d.withColumnRenamed(c, 'src_' + c)\n"
    "d.select('src_n', 'src_y')": "src_n<a.x src_y<a.y",
    f"d = {A}.withColumn('n', F.col('x')).drop('x')\nd.toDF(*[c.upper() for c in d.columns])": "N<a.x",
    f"d = {A}\nd.select([F.col(c).alias(f'{{c}}_a') for c in d.columns]).join({B}, 'id_a').select('id_a', 'v_a')": (
        "id_a<a.id v_a<a.v"
    ),
    mapped("l", "return {k: v for k, v in r.items() if k != 'w'}"): "id<l.id v<l.v",
    mapped("l", "o = {}\n for k in r: o[k.upper()] = r[k]\n return o"): "ID<l.id V<l.v W<l.w",
    mapped("l", "return {**r, 'v': r['w']}"): "id<l.id v<l.w w<l.w",
    mapped("a", "o = dict(r)\n o['n'] = r['x']\n return o") + ".select('n', 'y')": "n<a.x y<a.y",
    mapped("a", "o = {}\n for k in r.keys(): o[k] = r[k]\n return o") + ".select('y')": "y<a.y",
}


@pytest.mark.parametrize(("frame", "expected"), RENAMED.items())
def test_a_column_is_followed_to_its_new_name(frame, expected):
    lineage = with_schemas(frame + SAVE)
    assert edges(lineage) == {edge.replace("+", " ") for edge in expected.split()}
    assert lineage.complete


BY_POSITION = {
    f"{A}.select('x', 'y', 'z').write.insertInto('d.t')": "first<a.x second<a.y day<a.z",
    f"{L}.write.insertInto('d.t')": "first<l.id second<l.v day<l.w",
    "spark.sql('insert into d.t select x, y, z from d.a')": "first<a.x second<a.y day<a.z",
    "spark.sql('insert overwrite table d.t partition (day = 1) select x, y from d.a')": "first<a.x second<a.y",
    "spark.sql('merge into d.t t using d.a s on 1 = 1 when not matched then insert values (s.x, s.y, s.z)')": (
        "first<a.x second<a.y day<a.z"
    ),
    "spark.sql('create table d.n (p int, q int) using parquet partitioned by (p)')\n"
    f"{A}.select('x', 'y').write.insertInto('d.n')": "q<a.x p<a.y",
    "spark.sql('create table d.n (p int, q int) using iceberg partitioned by (p)')\n"
    f"{A}.select('x', 'y').write.insertInto('d.n')": "p<a.x q<a.y",
}


@pytest.mark.parametrize(("script", "expected"), BY_POSITION.items())
def test_an_insert_gives_the_tables_names(script, expected):
    lineage = with_schemas(script)
    assert edges(lineage) == set(expected.split())
    assert not lineage.column_gaps


@pytest.mark.parametrize(
    "script",
    [
        f"{A}.select('x').write.insertInto('d.unknown')",
        f"{A}.select('x').write.insertInto('d.t')",
        f"{A}.filter('x > 1').write.insertInto('d.unknown')",
        "spark.sql('insert into d.unknown select x from d.a')",
    ],
)
def test_an_insert_into_unknown_columns_gives_no_names(script):
    lineage = with_schemas(script)
    assert (lineage.columns, lineage.outputs[0].columns) == ((), ())
    assert [flow.other_columns for flow in lineage.flows] == [False]
    assert ["by position" in gap for gap in gaps(lineage)] == [True]


@pytest.mark.parametrize(
    ("frame", "columns", "reason"),
    [
        (f"{A}.join({B}, 'id').selectExpr('v + 1 as n')", "n", "side of a join"),
        (f"d = {A}\nd.toDF(*[c.replace(' ', '_') for c in d.columns]).select('a_b')", "a_b", "renamed in a loop"),
        (f"d = {A}\nfor c in d.columns:\n if odd(c): d = d.withColumnRenamed(c, c[2:])\nd.select('x')", "x", "loop"),
        (f"{A}.mapInPandas(f, schema).withColumn('n', F.lit(1))", "columns", "not followed"),
    ],
)
def test_dropped_edges_are_noted_and_leave_the_datasets_complete(frame, columns, reason):
    lineage = follow(frame + SAVE)
    (gap,) = gaps(lineage)
    assert gap.startswith(f"Edges into {columns} of glue:d.o are missing")
    assert reason in gap
    assert gap in render(lineage)
    assert (lineage.columns, lineage.complete) == ((), True)


def test_column_gaps_are_stored():
    sample = (Path(__file__).parents[2] / "formats" / "lineage-v2.json").read_text()
    lineage = follow(f"{A}.join({B}, 'id').select('id', 'v'){SAVE}")
    assert Lineage.from_json(sample) == lineage
    assert lineage.to_dict() == json.loads(sample)


def test_a_long_chain_of_dependent_columns_hits_a_bound_and_keeps_its_datasets():
    chain = "".join(f"d = d.withColumn('c{n + 1}', F.col('c{n}') + F.col('x{n}'))\n" for n in range(3000))
    lineage = follow(f"d = {A}\n{chain}d{SAVE}")
    assert summary(lineage) == "glue:d.a -> glue:d.o ! !"
    assert len(lineage.columns) <= 100_000
    assert any("more than 1,000 others" in gap for gap in gaps(lineage))
