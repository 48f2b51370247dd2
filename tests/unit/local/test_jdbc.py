"""The stand-ins for databases, as a test sees them. What scripts do with them is in runtime/in_job/check_jdbc.py."""

import random
import sqlite3

import pandas as pd
import pytest

from airflow_glue_plus.errors import InputError
from airflow_glue_plus.local.jdbc.databases import JdbcServers
from airflow_glue_plus.local.protocol.replies import ApiError
from airflow_glue_plus.local.testing.data import arrow_table

# These are only names: nothing in this file opens a connection to a database.
POSTGRES = "jdbc:postgresql://localhost/shop"
REDSHIFT = "jdbc:redshift://localhost/shop"


@pytest.mark.parametrize(
    ("loaded", "same", "other"),
    [
        ((POSTGRES, "t"), ("jdbc:postgresql://LOCALHOST:5432/shop?user=u", 'public."T"'), (f"{POSTGRES}2", "t")),
        ((POSTGRES, "s.t"), (f"{POSTGRES}?currentSchema=s", "t"), ("jdbc:postgresql://localhost:5433/shop", "s.t")),
        (("jdbc:mysql://localhost/a", "t"), ("jdbc:mariadb://localhost", "`a`.t"), ("jdbc:mysql://localhost/b", "t")),
        (("jdbc:h2:mem:a", "t"), ("jdbc:h2:mem:a;MODE=MySQL", "t"), ("jdbc:h2:mem:b", "t")),
    ],
)
def test_urls_of_one_database_lead_to_the_same_tables(local_glue, loaded, same, other):
    local_glue.load_jdbc(*loaded, [{"old": 1}])
    local_glue.load_jdbc(*loaded, pd.DataFrame({"id": [1], "name": ["Zoë"]}))
    assert local_glue.read_jdbc(*same).to_pylist() == [{"id": 1, "name": "Zoë"}]
    with pytest.raises(InputError, match="has no table"):
        local_glue.read_jdbc(*other)
    local_glue.reset()
    with pytest.raises(InputError, match="It has no tables"):
        local_glue.read_jdbc(*loaded)


@pytest.mark.parametrize(
    ("url", "table", "rows", "message"),
    [
        ("postgresql://u:hunter2@localhost/shop", "t", [{"id": 1}], "starts with jdbc:"),
        ("shop", "t", [{"id": 1}], "nor the name of a Glue connection"),
        (POSTGRES, "t; DROP TABLE u", [{"id": 1}], "not a table's name"),
        (f"{POSTGRES}?password=hunter2", "t", [{"a": {"b": 1}}], "JDBC type for the column a"),
        (POSTGRES, "t", [{"id": 1, "ID": 2}], "more than once"),
    ],
)
def test_bad_input_is_named_without_the_password(local_glue, url, table, rows, message):
    with pytest.raises(InputError, match=message) as caught:
        local_glue.load_jdbc(url, table, rows)
    assert "hunter2" not in str(caught.value)


def database(url):
    opened = JdbcServers().open(url)
    opened.write("t", arrow_table({"id": [1, 7], "s": ["a", "B"]}), "error", "", "")
    return opened


@pytest.mark.parametrize(
    ("url", "query", "values"),
    [
        (POSTGRES, "WITH t AS (SELECT max(id) AS id FROM t) SELECT t.id / 2 / 2 FROM t", [1]),
        (POSTGRES, "SELECT public.t.id / 2.0 FROM shop.public.t WHERE s ILIKE 'b'", [3.5]),
        (POSTGRES, "SELECT id FROM t WHERE s = 'b'", []),
        ("jdbc:mysql://localhost/shop", 'SELECT `id` / 2 FROM t WHERE s = "b"', [3.5]),
        (
            "jdbc:oracle:thin:@//localhost:1521/shop",
            "SELECT NVL(NULL, id) FROM t ORDER BY id FETCH FIRST 1 ROWS ONLY",
            [1],
        ),
    ],
)
def test_a_query_has_its_vendors_meaning(url, query, values):
    assert database(url).query(query).column(0).to_pylist() == values


@pytest.mark.parametrize(
    ("actions", "table", "ids"),
    [
        ("TRUNCATE TABLE t; ANALYZE t", "t", []),
        ("DELETE FROM public.t USING stage WHERE public.t.id = stage.id", "t", [7]),
        ("CREATE SCHEMA x; DELETE t WHERE id = 1", "t", [7]),
        ("CREATE TEMP TABLE q AS SELECT 2; INSERT INTO t (id) SELECT * FROM q", "t", [1, 2, 7]),
        ("UPDATE t SET id = t.id + 1 FROM stage s WHERE s.id = t.id", "t", [2, 7]),
        ("CREATE TABLE x.a AS SELECT * FROM t; ALTER TABLE x.a RENAME TO b", "x.b", [1, 7]),
        ("CREATE TABLE u (id INT ENCODE az64) DISTSTYLE ALL SORTKEY (id); INSERT INTO u (id) SELECT 3", "u", [3]),
    ],
)
def test_actions_change_tables(actions, table, ids):
    opened = database(REDSHIFT)
    opened.write("stage", arrow_table({"id": [1]}), "append", "", actions)
    assert sorted(opened.read(table)["id"].to_pylist()) == ids
    with pytest.raises(ApiError, match="no table"):
        opened.read("q")


def test_what_is_no_query_or_no_action_is_refused(tmp_path):
    (tmp_path / "own.csv").write_text("id\n1\n")
    opened = database(REDSHIFT)
    for query in (
        "DELETE FROM t",
        "SELECT 1; SELECT 2",
        "SELECT 'open",
        f"SELECT * FROM read_csv('{tmp_path}/own.csv')",
    ):
        with pytest.raises(ApiError, match=r"one query|Cannot parse|function as a table"):
            opened.query(query)
    for action in ("CALL refresh()", "CREATE VIEW v AS SELECT 1", "COPY t FROM 's3://lake/t' CREDENTIALS 'hunter2'"):
        with pytest.raises(ApiError, match=f"statement {action.split()[0]}") as caught:
            opened.write("t", arrow_table({"id": [1]}), "append", action, "")
        assert "hunter2" not in str(caught.value)


def test_random_queries_agree_with_sqlite():
    chance = random.Random(18)
    rows = [(chance.randint(-9, 9), chance.choice([None, 1, 2, 3])) for _ in range(20)]
    opened = JdbcServers().open(POSTGRES)
    opened.write("t", arrow_table([{"a": a, "b": b} for a, b in rows]), "error", "", "")
    judge = sqlite3.connect(":memory:")
    judge.execute("CREATE TABLE t (a, b)")
    judge.executemany("INSERT INTO t VALUES (?, ?)", rows)

    def term(depth):
        if not depth:
            return chance.choice(["t.a", "b", "7"])
        form = chance.choice(["{} + {}", "({} - {})", "{} * {}", "{} / b + {}", "coalesce({}, {}) / 2"])
        return form.format(term(depth - 1), term(depth - 1))

    for _ in range(40):
        source = chance.choice(["t", "(SELECT * FROM t) t", "(WITH u AS (SELECT * FROM t) SELECT * FROM u) t"])
        query = f"SELECT {term(2)} FROM {source} WHERE {term(1)} > (SELECT min(b) FROM t) ORDER BY 1 NULLS FIRST"
        assert opened.query(query).column(0).to_pylist() == [value for (value,) in judge.execute(query)], query
    judge.close()
