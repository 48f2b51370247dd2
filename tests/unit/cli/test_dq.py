"""``glue-plus dq``."""

import gzip
import json
from pathlib import Path
from unittest.mock import ANY

import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet as pq
import pytest

from airflow_glue_plus.catalog.catalog import Catalog
from airflow_glue_plus.cli import main
from airflow_glue_plus.cli.dq.files import LocalSource

ORDERS = pa.table({"id": [1, 2, 3], "zip": ["01067", "75001", None], "amount": [1.5, 2.0, 4.0], "month": [1, 1, 2]})
CSV = "id,zip,amount,month\n1,01067,1.5,1\n2,75001,2,1\n3,,4,2\n"
RULES = (
    'Rules = [Sum "amount" = 7.5, ColumnValues "zip" in ["01067", "75001", NULL], Sum "month" = 4, IsComplete "zip"]'
)
OUTCOMES = ["PASS", "PASS", "PASS", "FAIL"]


@pytest.fixture
def dq(capsys, caplog, tmp_path, monkeypatch):
    caplog.set_level("WARNING", "botocore")  # Airflow 2, which other tests import, logs to standard output.
    monkeypatch.chdir(tmp_path)
    Path("rules.dqdl").write_text(RULES)
    Path("orders.csv").write_text(CSV)

    def run(line):
        return main(["dq", *line.split()]), *capsys.readouterr()

    return run


def outcomes(output):
    return [result["outcome"] for result in json.loads(output)["results"]]


def test_check_prints_failed_rows_only_when_asked_and_never_into_json(dq):
    Path("orders.csv").write_text(CSV.replace("75001", "\x1b[2J"))
    assert "id=" not in dq("check rules.dqdl orders.csv")[1]
    code, output, _ = dq("check rules.dqdl orders.csv --failed-rows 5")
    assert code == 1
    assert output.splitlines()[-6:] == [
        "Failed rows: 2.",
        "",
        r"id=2, zip='\x1b[2J', amount=2.0, month=1",
        '  broke ColumnValues "zip" in ["01067", "75001", NULL]',
        "id=3, zip=NULL, amount=4.0, month=2",
        '  broke IsComplete "zip"',
    ]
    _, output, errors = dq("check rules.dqdl orders.csv --failed-rows 1 --format json")
    assert (json.loads(output)["failed_rows"]["rows"], errors.count("id=")) == (2, 1)


def test_lint_reports_on_every_file(dq):
    Path("doubtful.dqdl").write_text('Rules = [Completeness "a" > 95]')
    Path("wrong.dqdl").write_text("Rules = [\n  RowCont > 0]")
    assert dq("lint rules.dqdl") == (0, "rules.dqdl: 4 rules, 0 warnings\n", "")
    assert "zip is never missing" in dq("lint --explain rules.dqdl")[1]
    assert (dq("lint doubtful.dqdl")[0], dq("lint --strict doubtful.dqdl")[0]) == (0, 1)
    status, out, err = dq("lint --strict wrong.dqdl absent.dqdl doubtful.dqdl")
    assert (status, out) == (2, "doubtful.dqdl: 1 rule, 1 warning\n")
    assert "wrong.dqdl, line 2, column 3" in err
    assert "Cannot read the rules file absent.dqdl" in err


def test_check_prints_each_rule_and_exits_by_the_verdict(dq):
    status, out, _ = dq("check rules.dqdl orders.csv")
    assert status == 1
    assert out.startswith("orders.csv: FAIL, score 75.0%.")
    assert "1 of 3 rows have no zip." in out
    assert dq("check rules.dqdl orders.csv --min-score 0.75")[0] == 0


FILES = {
    "a.parquet": lambda path: pq.write_table(ORDERS, path),
    "a.orc": lambda path: pyarrow.orc.write_table(ORDERS, path),
    "folder": lambda path: (pq.write_to_dataset(ORDERS, path, ["month"]), (path / "_SUCCESS").touch()),
    "a.jsonl": lambda path: path.write_text("\n".join(map(json.dumps, ORDERS.to_pylist()))),
    "a.json": lambda path: path.write_text(json.dumps(ORDERS.to_pylist(), indent=1)),
    "excel[1].CSV": lambda path: path.write_bytes(CSV.replace(",", ";").replace("\n", "\r\n").encode("utf-8-sig")),
    "hinted.csv": lambda path: path.write_text("sep=;\n" + CSV.replace(",", ";")),
    "a.tsv.gz": lambda path: path.write_bytes(gzip.compress(CSV.replace(",", "\t").encode())),
}


@pytest.mark.parametrize("name", FILES)
def test_each_kind_of_file_gives_the_same_outcomes(dq, name):
    FILES[name](Path(name))
    assert outcomes(dq(f"check rules.dqdl {name} --format json")[1]) == OUTCOMES


def test_references_file_rules_and_null_markers(dq):
    Path("other.csv").write_text(CSV.replace(",,", ",NA,"))
    Path("more.dqdl").write_text('Rules = [DatasetMatch "o" "id" = 1, FileSize < 1 KB, FileSize "other.csv" > 9 B]')
    assert dq("check more.dqdl orders.csv --reference o=other.csv --null NA")[0] == 0
    assert dq("check more.dqdl orders.csv --reference o=other.csv")[0] == 1
    assert "Add --reference o=DATA" in dq("check more.dqdl orders.csv")[2]


@pytest.mark.parametrize(
    ("content", "arguments", "message"),
    [
        ("", "absent.csv", "no local file"),
        ("", "s3://lake/orders/", "through its catalog table"),
        ("", "rules.dqdl", "Cannot tell the format"),
        ("", "bad.csv", "is empty"),
        ("a;b,c\n1;2,3\n", "bad.csv", "--delimiter"),
        (CSV + "4,5\n", "bad.csv", "as many fields"),
        ("Orders,,,\n" + CSV, "bad.csv", "Remove any title"),
        ("Orders\n" + CSV, "bad.csv", "Remove any title"),
        ("<html><body>Sign in</body></html>", "bad.csv", "error page"),
        ("", "orders.csv --delimiter ||", "one character"),
        ("", "orders/{{ds}}.csv", "the template {{ds}}"),
        ("", "shop.orders --partition-filter day='{{ds}}'", "the template {{ds}}"),
        (CSV, "bad.parquet", "as parquet"),
        ('{"a": 1}\n{"a"\n', "bad.json", "line 3 is not valid JSON"),
        ("", "orders.csv --partition-filter month=1", "for catalog tables"),
        ("", "orders.csv --reference other", "ALIAS=DATA"),
        ("", "orders.csv --min-score 90", "from 0 to 1"),
    ],
)
def test_bad_input_gets_one_message_and_no_verdict(dq, content, arguments, message):
    if arguments.startswith("bad."):
        Path(arguments).write_text(content)
    status, out, err = dq(f"check rules.dqdl {arguments}")
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err


def folder(files, root="data"):
    for name, content in files.items():
        path = Path(root, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            path.write_bytes(content.encode())
        else:
            pq.write_table(pa.table(content), path)
    return Path(root)


def columns_of(path):
    source = LocalSource(path)
    return pa.Table.from_batches(source.batches(source.schema.names)).to_pydict()


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"a.csv": "v\nyes\nno\n"}, ["yes", "no"]),
        ({"a.csv": "v\nTRUE\nfalse\n"}, [True, False]),
        ({"a.csv": "v\n89014103211118510720\n1\n"}, ["89014103211118510720", "1"]),
        ({"a.jsonl": '{"v":89014103211118510720}\n{"v":1}'}, ["89014103211118510720", "1"]),
        ({"a.csv": "v\n9007199254740993\n", "b.csv": "v\n0.5\n"}, ["9007199254740993", "0.5"]),
        ({"a.csv": "v\n12E3\n0x10\n"}, ["12E3", "0x10"]),
        ({"a.csv": "v\nC:\\temp\n"}, ["C:\\temp"]),
        ({"a.csv": 'v,"two\nlines"\r\n1,a\n2,b\r3,c\r\n'}, [1, 2, 3]),
        ({"a.csv": "id,v\n1,2\n", "b.csv": "V;id\n-4.5;3\n", "c.csv": ""}, [2.0, -4.5]),
        ({"a.json": '{"v":{"x":1}}', "b.json": '[{"v":{"y":[]}}]'}, [{"x": 1, "y": None}, {"x": None, "y": []}]),
        ({"a.parquet": {"id": [1]}, "b.parquet": {"v": [1]}, "c.parquet": {"V": [1.5]}}, [None, 1.0, 1.5]),
        ({"v=7/a.csv": "id,v\n1,2\n"}, [2]),
        ({"v=1/a.csv": "id\n1\n", "v=__HIVE_DEFAULT_PARTITION__/a.csv": "id\n2\n"}, [1, None]),
        ({"v=01/a.csv": "id\n1\n", "v=a%2Fb/a.csv": "id\n2\n"}, ["01", "a/b"]),
    ],
)
def test_local_values_come_through_unchanged(dq, files, expected):
    found = columns_of(folder(files))["v"]
    assert [(type(value), value) for value in found] == [(type(value), value) for value in expected]


def test_folders_above_the_data_add_no_columns(dq):
    assert columns_of(folder({"a.csv": "v\n1\n"}, root="v=9/w=8/data")) == {"v": [1]}


def test_a_folder_with_two_headers_gets_no_verdict(dq):
    folder({"a.csv": CSV, "b.csv": CSV.replace("amount", "total")})
    status, _, err = dq("check rules.dqdl data")
    assert status == 2
    assert "only one of them has 'amount'" in err


def test_a_template_in_a_rule_is_refused_but_not_in_a_comment(dq):
    Path("daily.dqdl").write_text("""Rules = [IsComplete "zip" where "zip = '{{ ds }}'"]""")
    assert dq("check daily.dqdl orders.csv") == (2, "", ANY)
    Path("daily.dqdl").write_text('# Run for {{ ds }}\nRules = [ColumnValues "zip" not matches "[{]{2}.*"]')
    assert dq("check daily.dqdl orders.csv")[0] != 2


@pytest.mark.slow
def test_a_catalog_table_is_checked_and_meets_what_is_recommended(dq, local_glue):
    local_glue.client("s3").create_bucket(Bucket="lake")
    catalog = Catalog(local_glue.client("glue"), local_glue.client("s3"))
    catalog.create_table("shop.orders", ORDERS, location="s3://lake/orders/", partition_by=["month"])
    assert outcomes(dq("check rules.dqdl shop.orders --format json")[1]) == OUTCOMES
    Path("first.dqdl").write_text(dq("recommend shop.orders --partition-filter month=1")[1])
    assert dq("check first.dqdl shop.orders --partition-filter month=1")[0] == 0
    assert dq("check first.dqdl shop.orders")[0] == 1
    assert dq("check rules.dqdl shop.absent")[0] == 2
