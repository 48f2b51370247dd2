"""The result: declared datasets, its stored form, and the renderers."""

import json
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from airflow_glue_plus import lineage as package
from airflow_glue_plus.errors import InputError
from airflow_glue_plus.lineage import Dataset, Lineage, extract, render
from tests.unit.lineage.scripts import follow, summary

SAMPLE = Path(__file__).parents[2] / "formats" / "lineage-v1.json"
SCRIPT = """
orders = spark.read.jdbc('jdbc:postgresql://pg.example.com:5432/shop', 'orders')
orders.withColumn('total', F.col('price') * 2).drop('price').write.saveAsTable('sales.orders')
orders.write.csv(f's3://lake/export/{day}')
spark.sql('select (')
"""


def test_the_frozen_sample_opens_and_is_what_is_written_today():
    stored = Lineage.from_json(SAMPLE.read_bytes())
    assert stored == follow(SCRIPT)
    assert stored.to_dict() == json.loads(SAMPLE.read_text()) == follow(SCRIPT).to_dict()
    assert stored.columns[0].input.host == "pg.example.com"


@pytest.mark.parametrize(
    ("text", "message"), [('{"version": 3}', "upgrade"), ('{"version": 1}', "not stored"), ("{", "not stored")]
)
def test_other_json_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        Lineage.from_json(text)


def test_declared_datasets_are_added():
    lineage = follow("spark.table('d.a')", inputs=["glue:d.a", "s3://b/x/"], outputs=[Dataset("kafka", "t")])
    assert summary(lineage) == "glue:d.a s3://b/x -> kafka:t"
    assert [dataset.found_in for dataset in lineage.inputs + lineage.outputs] == ["code", "declared", "declared"]


@pytest.mark.parametrize("text", ["orders", "s3://", "postgres://u:hunter2@h/d"])
def test_a_declared_dataset_needs_platform_and_name(text):
    with pytest.raises(InputError, match="platform:name") as raised:
        follow("", inputs=[text])
    assert "hunter2" not in str(raised.value)


def test_tree():
    assert render(follow(SCRIPT), name="orders.py").splitlines() == [
        "orders.py",
        "├── reads",
        "│   └── postgres:shop.public.orders  (line 2)",
        "├── writes",
        "│   └── glue:sales.orders  (line 3)",
        "│       └── from postgres:shop.public.orders",
        "│           ├── total ← price",
        "│           └── other columns, unchanged",
        "├── unresolved",
        "│   └── line 4: the S3 path depends on the name day, which is not defined",
        "└── warnings",
        "    └── line 5: SQL that does not parse as spark SQL was skipped.",
    ]


def test_the_example_in_the_package_s_docstring():
    script, tree = (textwrap.dedent(part.split("\n\n")[0]) for part in package.__doc__.split("::\n\n")[1:])
    assert render(extract(script)) == tree


def test_mermaid_joins_jobs_on_their_datasets_and_keeps_names_as_text():
    jobs = {'a"]-->x\n': follow("spark.table('d.a').write.saveAsTable('d.b')"), "second": follow("spark.table('d.b')")}
    assert [line.strip() for line in render(jobs, "mermaid").splitlines()] == [
        "flowchart LR",
        'd0[("glue:d.a")]',
        'd1[("glue:d.b")]',
        'j0["a#34;#93;--#62;x#10;"]',
        "d0 --> j0",
        "j0 --> d1",
        'j1["second"]',
        "d1 --> j1",
    ]
    assert list(json.loads(render(jobs, "json"))["jobs"]) == list(jobs)


@pytest.mark.slow
def test_importing_the_package_loads_no_parser():
    code = "import sys, airflow_glue_plus.lineage; assert not {'sqlglot', 'tree_sitter', 'boto3'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
