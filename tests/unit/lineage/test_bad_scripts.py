"""Broken, huge and secret-laden scripts: a message, no crash, no leak."""

import logging

import pytest
from hypothesis import given
from hypothesis import strategies as st

from airflow_glue_plus.errors import InputError
from airflow_glue_plus.lineage import Endpoint, extract, machine, render
from tests.unit.lineage.scripts import follow, summary

SCRIPT = "# café\nspark.sql('''select x\nfrom d.a''').write.csv('s3://b/é')\n"


@pytest.mark.parametrize(
    "source",
    [
        "\ufeff" + SCRIPT,
        SCRIPT.encode("utf-8-sig"),
        SCRIPT.replace("\n", "\r\n").encode(),
        SCRIPT.replace("\n", "\r"),
        SCRIPT.replace("# café", "# -*- coding: latin-1 -*-").encode("latin-1"),
        SCRIPT.replace("# café", "# -*- coding: latin-1 -*-"),
    ],
)
def test_a_script_as_editors_save_it(source):
    assert extract(source).to_dict() == extract(SCRIPT).to_dict()
    assert summary(extract(source)) == "glue:d.a -> s3://b/é"


@pytest.mark.parametrize(
    ("source", "line", "message"),
    [
        ("x = 1\nprint 'hunter2'", 2, "Python 2"),
        ("x = 1\n\nf('hunter2'", 3, "syntax error"),
        (SCRIPT.encode("utf-16"), 0, "not in UTF-8"),
        (SCRIPT.encode("latin-1"), 0, "not in UTF-8"),
        ("x = " + "[" * 5000, 1, "nests too deeply"),
        ("x = 1" + " + 1" * 50_000, 0, "nests too deeply"),
        ("#" * 2_000_001, 0, "longer than"),
        ("def f(x):\n    return f(x) if x else spark.table('d.a')\nf(y)", 3, "recurse"),
        ("def f():\n    f()\nf()", 2, "recurse"),
        ("spark.sql('select ' + '(' * 3000 + '1' + ')' * 3000)", 1, "does not parse"),
        ("spark.sql('select 1' + ' ' * 300000)", 1, "characters"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_cannot_be_read_gives_a_warning(source, line, message):
    (notice,) = extract(source).warnings
    assert notice.line == line
    assert message in notice.message
    assert "hunter2" not in notice.message


def test_endless_work_is_cut_short_and_keeps_what_was_found(monkeypatch):
    monkeypatch.setattr(machine, "MAX_STEPS", 5000)
    lineage = follow("spark.table('d.a')\nx = [[[c for c in range(99)] for b in range(99)] for a in range(99)]")
    assert summary(lineage) == "glue:d.a -> !"
    assert "cut short" in lineage.warnings[0].message


@pytest.mark.parametrize(
    "script",
    [
        "s = 'x' * 10**9",
        "s = 'x' * 1000000000",
        "s = 'x'\nfor i in range(60):\n    s += s",
        "s = 'xx'\nfor i in range(60):\n    s = s.replace('x', s)",
        "s = f'{1:>999999999}' + '%999999999d' % 1 + 'a'.zfill(999999999)",
        "s = 9\nfor i in range(99):\n    s = s * s",
        "s = ['x']\nfor i in range(60):\n    s = s + s\n    s.extend(s)",
        "s = []\nfor i in range(60):\n    s = [s, s]\ns = json.dumps(s)",
        "s = []\ns.append(s)\ns = json.dumps(s == s)",
        "import re\ns = re.sub('(a+)+$', '', 'a' * 99 + 'b')",
        "s = 'x'\n" + "if chance():\n    s += 'a'\nelse:\n    s += 'b'\n" * 40,
        "s = '{0.__class__.__mro__}'.format('')",
    ],
)
def test_a_value_that_would_explode_is_unknown(script):
    assert summary(follow(f"{script}\nspark.read.csv(f's3://b/{{s}}')")) == "? ->"


def test_a_long_chain_and_a_long_union_are_followed():
    chain = "".join(f".withColumn('c{i}', F.col('x'))" for i in range(300))
    union = " union all ".join(["select x from d.a"] * 300)
    assert len(follow(f"spark.sql('{union}'){chain}.write.saveAsTable('d.o')").columns) == 301


def test_nothing_is_run(tmp_path):
    marker = tmp_path / "ran"
    touch = f"open({str(marker)!r}, 'w').write('x')"
    assert summary(follow(f"{touch}; exec({touch!r})")) == "? ->"
    assert not marker.exists()


def test_no_secret_reaches_any_output_or_log(caplog):
    caplog.set_level(logging.DEBUG)
    lineage = follow(
        """
        import psycopg2, pymongo
        spark.read.jdbc('jdbc:postgresql://h/db?user=u&password=hunter2', 't', properties={'password': 'hunter2'})
        spark.read.jdbc('jdbc:oracle:thin:u/hunter2@h:1521:sid', 't')
        spark.read.jdbc('jdbc:sqlserver://h;password=hunter2;databaseName=d', f'{t}')
        spark.read.csv('s3a://AKIAKEY:hunter2/x@b/in'); spark.read.csv(f's3a://AKIAKEY:hunter2{rest}')
        spark.read.jdbc('jdbc:mysql://h/d', "t where secret = 'hunter2'")
        spark.read.format('mongodb').option('uri', 'mongodb://u:hunter2@h/d.c').load()
        cursor = psycopg2.connect('dbname=d password=hunter2').cursor()
        cursor.execute("copy t from 's3://b/x' credentials 'aws_secret_access_key=hunter2'")
        cursor.execute("create table t (a int) nonsense 'hunter2'; select 'hunter2' from from")
        cursor.execute("alter user u password 'hunter2'")
        spark.sql("select aes_decrypt(x, 'hunter2') from d.a").write.saveAsTable('d.o')
        """
    )
    assert len(lineage.inputs) == 6
    assert "hunter2" not in caplog.text + repr(lineage) + "".join(
        render(lineage, f) for f in ("tree", "json", "mermaid")
    )


@given(
    st.sampled_from(
        [
            "postgresql://u:{}@h:1/d",
            "jdbc:postgresql://h:1/d?password={}",
            "jdbc:oracle:thin:u/{}@h:1:d",
            "jdbc:oracle:thin:@h:1:d?password={}",
        ]
    ),
    st.text("xyz@:/;?=#1", max_size=8),
)
def test_no_part_of_a_password_is_taken_for_a_host_or_database(url, password):
    place = Endpoint.from_url(url.format(f"x{password}"))
    assert (place.host, place.database) in (("h", "d"), (None, None))


def test_an_unknown_language_is_refused():
    with pytest.raises(InputError, match="python and scala"):
        extract("", "java")


ATOMS = st.sampled_from(
    [
        "df",
        "dyn",
        "u",
        "None",
        "1",
        "-1",
        "'a'",
        "'s3://b/k'",
        "'d.t'",
        "[]",
        "{}",
        "()",
        "F.col('a')",
        "spark",
        "glue",
        "f",
        "C",
        "df.columns",
    ]
)
FORMS = [
    "({} + {})",
    "({} % {})",
    "({} or {})",
    "({} if u else {})",
    "({} in {})",
    "{}[{}]",
    "{}[{}:]",
    "[{}, *{}]",
    "{{{}: {}}}",
    "f'{{({})}}{{({})}}'",
    "f({}, **{})",
    "C({}, {})",
    "({})({})",
    "[{} for u in {}]",
    "({}).get({})",
    "({}).format({})",
    "({}).join({})",
    "({}).select({})",
    "({}).drop({})",
    "({}).withColumn({}, u)",
    "({}).groupBy({}).agg(u)",
    "({}).write.options(**{}).save()",
    "({}).union({})",
    "spark.read.jdbc({}, {})",
    "glue.getSink({}, {}).writeFrame(df)",
    "ApplyMapping.apply({}, {})",
    "spark.sql({}, {})",
    "s3.copy_object(Bucket={}, Key='k', CopySource={})",
    "dict(zip({}, {}))",
    "pd.concat({}, {})",
    "F.concat({}, {})",
    "({}).na.fill({})",
    "spark.read.schema({}).csv({})",
    "df.toPandas().groupby({}).agg({})",
]
EXPRESSIONS = st.recursive(
    ATOMS.map("({})".format), lambda inner: st.builds(str.format, st.sampled_from(FORMS), inner, inner), max_leaves=8
)


@given(st.lists(EXPRESSIONS, min_size=8, max_size=8))
def test_any_mix_of_values_is_followed_without_a_fault(expressions):
    start = "df = spark.table('d.a'); dyn = DynamicFrame.fromDF(df, glue, 'n')\nf = lambda a, **k: a\nclass C: x: int\n"
    lineage = follow(start + "\n".join(f"v = {expression}" for expression in expressions))
    assert not [notice for notice in lineage.warnings if "could not be followed" in notice.message]
    assert all(letter < "\U000f0000" for letter in render(lineage, "mermaid") + repr(lineage))


@given(
    st.lists(
        st.sampled_from(
            [
                "select",
                "insert",
                "into",
                "update",
                "delete",
                "merge",
                "using",
                "from",
                "a.b",
                "t",
                "(",
                ")",
                "*",
                ",",
                "set",
                "=",
                "on",
                "as",
                ";",
                "join",
            ]
        )
    )
)
def test_any_sql_is_followed_without_a_fault(words):
    lineage = follow(f"spark.sql({' '.join(words)!r})")
    assert not [notice for notice in lineage.warnings if "could not be followed" in notice.message]
