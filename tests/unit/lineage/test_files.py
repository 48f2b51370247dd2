"""Names that come from SQL, JSON and YAML files."""

import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from airflow_glue_plus.lineage.documents import safe_text
from tests.unit.lineage.scripts import follow, summary

BODY = "s3.get_object(Bucket='conf', Key='{}')['Body']"
JSON, YAML = BODY.format("c.json"), BODY.format("c.yaml")
FILES = {
    "s3://conf/c.json": '{"table": "d.a"}',
    "s3://conf/c.yaml": "table: d.a",
    "c.json": '{"table": "d.a"}',
    "acme/sql/q.sql": "select * from d.a",
    "acme/old/r.sql": "select * from d.old",
    "acme/sql/r.sql": "select * from d.a",
}


def inputs(lineage):
    return [dataset.name for dataset in lineage.inputs if dataset.platform != "s3"]


@pytest.mark.parametrize(
    "script",
    [
        f"spark.table(json.loads({JSON}.read().decode('utf-8'))['table'])",
        f"spark.table(json.load({JSON}).get('table'))",
        f"import yaml\nspark.table(yaml.safe_load({YAML})['table'])",
        f"import yaml\nspark.table(yaml.load({YAML}.read(), Loader=yaml.FullLoader)['table'])",
        "spark.table(json.load(boto3.resource('s3').Object('conf', 'c.json').get()['Body'])['table'])",
        "s3.download_file('conf', 'c.json', '/tmp/x')\nwith open('/tmp/x') as f: spark.table(json.load(f)['table'])",
        "with open('./c.json', encoding='utf-8') as f: spark.table(json.load(f)['table'])",
        "spark.sql(open(os.path.join(os.path.dirname(__file__), 'sql', 'r.sql')).read())",
        "from pathlib import Path\nspark.sql((Path(__file__).parent / 'q.sql').read_text())",
        "from pathlib import Path\nspark.sql(open(Path(__file__).with_name('q.sql')).read())",
        "from pathlib import Path\nspark.sql(Path('q.sql').read_text().format(a=1))",
        "import pkgutil\nspark.sql(pkgutil.get_data('acme.sql', 'r.sql').decode())",
        "from importlib.resources import files\nspark.sql(files('acme').joinpath('sql/r.sql').read_text())",
        "from pyspark import SparkFiles\nfor q in open(SparkFiles.get('q.sql')).read().split(';'): spark.sql(q)",
    ],
)
def test_a_name_is_read_from_a_file(script):
    lineage = follow(script, files=FILES)
    assert (inputs(lineage), lineage.complete) == (["d.a"], True)
    assert "depends on the file" in follow(script).unresolved[0].reason


@pytest.mark.parametrize("content", [b"\xef\xbb\xbftable: d.a\r\n", "table: d.a".encode("utf-16"), "\ufefftable: d.a"])
def test_a_file_as_editors_save_it(content):
    script = f"import yaml\nspark.table(yaml.safe_load({YAML})['table'])"
    assert inputs(follow(script, files={"s3://conf/c.yaml": content})) == ["d.a"]


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    ("name", "content", "why"),
    [
        ("c.yaml", "table: [hunter2", "not one valid YAML"),
        ("c.yaml", "table: !!python/object/apply:print [hunter2]", "not one valid YAML"),
        ("c.yaml", BOMB, "more than 50,000 values"),
        ("c.yaml", "&a [*a]", "more than 50,000 values"),
        ("c.json", "[" * 100_000, "not valid JSON"),
        ("c.json", " " * 2_000_000, "over 1 MB"),
        ("c.json", b"\xff\x00hunter2", "not text"),
        ("db-credentials.json", '{"table": "hunter2"}', "holds secrets"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_file_that_is_refused_says_why(name, content, why):
    lineage = follow(f"spark.table(json.load(open('{name}'))['table'])", files={name: content})
    assert summary(lineage) == "? -> !"
    assert why in lineage.warnings[0].message
    assert "hunter2" not in lineage.to_json()


@pytest.mark.parametrize(
    "script",
    [
        "spark.sql(open('r.sql').read())",
        "open('c.json', 'w').write(text)\nspark.table(json.load(open('c.json'))['table'])",
        "spark.table(json.load(s3.get_object(Bucket='conf', Key='c.json', VersionId='1')['Body'])['table'])",
        f"spark.table(json.load({JSON})['table'])\ns3.put_object(Bucket='conf', Key='c.json', Body=new)",
        "spark.sql(open(f'{prefix}q.sql').read())",
    ],
)
def test_a_file_that_may_not_be_the_one_that_a_run_reads_is_not_used(script):
    lineage = follow(script, files=FILES)
    assert (inputs(lineage), lineage.complete) == ([], False)


def test_files_lead_to_files_up_to_a_limit():
    def chain(length):
        files = {f"{n}.json": f'{{"next": "{n + 1}.json"}}' for n in range(length)}
        script = f"name = '0.json'\nfor _ in range({length}): name = json.load(open(name))['next']\n"
        return summary(follow(script + "spark.read.json('s3://b/' + name)", files=files))

    assert chain(3) == "s3://b/3.json ->"
    assert chain(9) == "? -> !"


def test_no_secret_of_a_file_becomes_a_name():
    settings = {
        "url": "jdbc:postgresql://db:5432/shop?user=me&password=hunter2",
        "db_password": "hunter2",
        "credentials": {"a": "hunter2"},
        "pair": {"name": "api_key", "value": "hunter2"},
    }
    script = """
    c = json.load(open('c.json'))
    spark.read.jdbc(c['url'], 'orders')
    for value in [c['url'], c['db_password'], c['credentials']['a'], c['pair']['value'], open('c.json').read()]:
        spark.read.csv(f's3://b/{value}')
    spark.read.csv('s3://b/' + open('q.sql').read())
    """
    lineage = follow(script, files={"c.json": json.dumps(settings), "q.sql": "alter user u password 'hunter2'"})
    assert inputs(lineage) == ["shop.public.orders"]
    assert "hunter2" not in lineage.to_json()
    assert "the S3 path depends on a secret" in [gap.reason for gap in lineage.unresolved]


DOCUMENTS = st.recursive(
    st.just("plain") | st.just({"password": "hunter2"}) | st.just("https://me:hunter2@host") | st.integers(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("abc"), inner),
    max_leaves=6,
)


@given(DOCUMENTS)
def test_secrets_go_wherever_they_are_and_all_else_stays(document):
    for name, dump, load in (("c.json", json.dumps, json.loads), ("c.yml", yaml.safe_dump, yaml.safe_load)):
        cleaned = repr(load(safe_text(name, dump(document))))
        assert "hunter2" not in cleaned
        assert cleaned.count("plain") == repr(document).count("plain")
