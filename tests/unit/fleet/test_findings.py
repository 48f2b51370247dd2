import pytest

SPARK = "from pyspark.sql import SparkSession, functions as F\nspark = SparkSession.builder.getOrCreate()\n"
ORDERS = 'spark.table("shop.orders")'
SAVE = '.write.saveAsTable("shop.clean")'
BEFORE = f'{ORDERS}.select("id", "total", "note"){SAVE}'


@pytest.fixture
def scripts(fleet, local_glue):
    """Writes a DAG with one job for each script. The first comes before the others."""
    local_glue.load_table("shop.orders", {"id": [1], "total": [2], "note": ["a"]})
    local_glue.load_table("shop.clean", {"id": [1], "total": [2], "note": ["a"]}, location="s3://lake/clean/")

    def write(more="", ordered=True, **by_job):
        for job, script in by_job.items():
            fleet.write(f"scripts/{job}.py", SPARK + script)
        jobs = f'[run(PySparkEtlJob(name, script=f"scripts/{{name}}.py", role="R")) for name in {list(by_job)}]'
        fleet.dag("etl", f"first, *rest = {jobs}\n{'first >> rest' * ordered}\n{more}")

    return write


def after_edit(fleet, scripts, new, old=BEFORE, **others):
    scripts(clean=old, **others)
    fleet.deploy()
    scripts(clean=new, **others)
    fleet.plan()
    return fleet.findings


def test_each_user_of_a_dropped_column_is_named(fleet, scripts):
    clean = 'spark.table("shop.clean")'
    gate = (
        """first >> GlueQualityGateOperator(task_id="{}", table="shop.clean", engine="worker", rules='Rules = [{}]')"""
    )
    findings = after_edit(
        fleet,
        scripts,
        f'{ORDERS}.select("id", "note"){SAVE}',
        sums=f'{clean}.groupBy("id").agg(F.sum("TOTAL").alias("t")).write.parquet("s3://lake/sums/")',
        filters=f'{clean}.where("total > 0").select("id").write.parquet("s3://lake/ids/")',
        in_sql='spark.sql("select id from shop.clean where total > 0").write.parquet("s3://lake/sql/")',
        by_path='spark.read.parquet("s3://lake/clean/day=1/").select("total").write.parquet("s3://lake/p/")',
        innocent=f'{clean}.select("note").write.parquet("s3://lake/notes/")',
        unrelated=f'{ORDERS}.select("total").write.parquet("s3://lake/totals/")',
        more="\n".join([gate.format("totals", 'Mean "total" > 0'), gate.format("ids", 'IsUnique "id"')]),
    )

    assert findings == [
        (
            "breaks",
            "The job clean stops writing the column total of glue:shop.clean.",
            "The gate etl.totals uses total.",
            "The job by_path (etl.by_path) uses total.",
            "The job filters (etl.filters) uses total.",
            "The job in_sql (etl.in_sql) uses total.",
            "The job sums (etl.sums) uses total.",
            "No use of that was found in these, which read it: gate etl.ids, job innocent (etl.innocent).",
        )
    ]


USER = 'spark.table("shop.clean").select("total").write.parquet("s3://lake/out/")'
RAW = 'spark.read.json("s3://lake/raw/")'
AT_TIMES = 'rows = {}\nif rows.count():\n    rows = rows.drop("total")\nrows' + SAVE


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (BEFORE, BEFORE.replace("shop.clean", "shop.tidy"), ("breaks", "The job clean stops writing glue:shop.clean.")),
        (BEFORE, f'{ORDERS}.withColumnRenamed("total", "sum"){SAVE}', ("breaks", "the column total of")),
        (f"{RAW}{SAVE}", f'{RAW}.drop("total"){SAVE}', ("breaks", "the column total of")),
        (BEFORE, f'{ORDERS}.select("id", "Total", "note"){SAVE}', None),
        (BEFORE, f'{ORDERS}.write.parquet("s3://lake/clean/")', None),
        (BEFORE, f'{ORDERS}.select("id"){SAVE}\n{ORDERS}{SAVE}', None),
        # Lineage does not see these columns, or this table's name. That is not to be taken for their absence.
        (BEFORE, f"{RAW}{SAVE}", ("incomplete", "cannot tell whether the job clean still writes the columns")),
        (BEFORE, f"import acme\nacme.enrich({ORDERS}.select('id')){SAVE}", ("incomplete", "cannot tell")),
        (BEFORE, f"import time\n{ORDERS}.write.saveAsTable(f'shop.c{{time.time()}}')", ("incomplete", "cannot tell")),
        (BEFORE, f'{ORDERS}.toDF("a", "b", "c").write.insertInto("shop.clean")', None),
        (BEFORE, f'{ORDERS}.select("id").write.insertInto("shop.clean")', ("incomplete", "cannot tell")),
        (BEFORE, 'spark.sql("insert into shop.clean select id as a, 1 as b, note from shop.orders")', None),
        (
            BEFORE,
            'spark.sql("insert into shop.clean select id, total b from shop.orders")',
            ("incomplete", "cannot"),
        ),
        (BEFORE, AT_TIMES.format(ORDERS), ("incomplete", "still writes the column total of")),
        (f"{RAW}{SAVE}", AT_TIMES.format(RAW), ("incomplete", "still writes the column total of")),
        (AT_TIMES.format(ORDERS), AT_TIMES.format(ORDERS) + "\nprint(1)", None),
        (BEFORE, "def broken(:", ("incomplete", "cannot tell whether the job clean still writes glue:shop.clean.")),
        (f"{RAW}{SAVE}", f'{RAW}.select("id"){SAVE}', ("incomplete", "cannot tell")),
    ],
)
def test_only_what_is_sure_is_said_to_break(fleet, scripts, old, new, expected):
    findings = after_edit(fleet, scripts, new, old, user=USER)

    if expected is None:
        assert findings == []
        return
    kind, words = expected
    assert findings[0][0] == kind
    assert words in findings[0][1]
    assert findings[0][2].startswith("The job user (etl.user) ")
    assert "breaks" not in [finding[0] for finding in findings[1:]]


def test_a_write_that_moves_to_another_job_breaks_nothing_but_a_pruned_job_does(fleet, scripts):
    scripts(clean=BEFORE, user=USER)
    fleet.deploy()

    scripts(successor=BEFORE, user=USER)
    fleet.plan()
    assert fleet.findings == []

    scripts(successor=BEFORE.replace('"total", ', ""), user=USER)
    fleet.plan()
    assert fleet.findings[0][:2] == ("breaks", "The job clean stops writing the column total of glue:shop.clean.")

    scripts(user=USER)
    fleet.plan()
    assert fleet.findings == [
        ("breaks", "The job clean stops writing glue:shop.clean.", "The job user (etl.user) reads glue:shop.clean.")
    ]


def test_a_job_that_is_only_named_counts_as_a_reader(fleet, scripts):
    fleet.s3.put_object(Bucket="lake", Key="theirs.py", Body=(SPARK + USER).encode())
    fleet.glue.create_job(Name="theirs", Role="R", Command={"Name": "glueetl", "ScriptLocation": "s3://lake/theirs.py"})
    fleet.dag("reports", 'run("theirs", "t"), run("typo", "u")')

    breaks, incomplete = after_edit(fleet, scripts, f'{ORDERS}.select("id", "note"){SAVE}')

    assert breaks[2:] == ("The job theirs (reports.t) uses total.",)
    assert "finds no job 'typo'" in incomplete[2]


def test_a_read_that_does_not_wait_for_its_write_is_named(fleet, scripts):
    scripts(clean=BEFORE, user=USER, ordered=False)
    fleet.plan()
    assert fleet.findings == [
        ("order", "The job user (etl.user) reads glue:shop.clean, but does not come after etl.clean, which writes it.")
    ]

    scripts(clean=BEFORE, user=USER, ordered=False, more="first >> values() >> rest")
    fleet.plan()
    assert fleet.findings == []


@pytest.mark.parametrize(
    ("written", "read"), [("x/a.parquet", "x/"), ("x/current/", "x/*/"), ("x/", "x/part-0.parquet")]
)
def test_a_reader_of_a_folder_above_or_a_path_inside_may_be_concerned(fleet, scripts, written, read):
    old = f'{ORDERS}.write.parquet("s3://lake/{written}")'
    reader = f'spark.read.parquet("s3://lake/{read}").select("total").write.parquet("s3://lake/out/")'

    (finding,) = after_edit(fleet, scripts, old.replace(".write", '.drop("total").write'), old, user=reader)

    assert finding[0] == "incomplete"
    assert "stops writing the column total" in finding[1]
    assert finding[2:] == ("The job user (etl.user) uses total.",)
