"""Iceberg's branches and tags. What the table holds in the end is judged by pyiceberg."""

import os

import pytest
from airflow_glue_plus.errors import InputError, UnsupportedError
from airflow_glue_plus.local.runtime.run import current
from pyiceberg.table import StaticTable

pytestmark = pytest.mark.usefixtures("sail_only")


def stored(lake):
    files = {"s3.endpoint": os.environ["AWS_ENDPOINT_URL"], "s3.region": "us-east-1", "s3.resolve-region": "false"}
    return StaticTable.from_metadata(lake.definition("t")["Parameters"]["metadata_location"], files)


def ids_by_ref(lake):
    table = stored(lake)
    assert table.metadata.current_snapshot_id == getattr(table.refs().get("main"), "snapshot_id", None)
    scans = {name: table.scan(snapshot_id=ref.snapshot_id) for name, ref in table.refs().items()}
    return {name: sorted(scan.to_arrow()["id"].to_pylist()) for name, scan in scans.items()}


@pytest.fixture
def t(spark, lake):
    name = lake.spark_name("iceberg")
    spark.sql(f"CREATE TABLE {name} (p string, id int) PARTITIONED BY (p)")
    return name


def test_every_kind_of_write_reaches_the_branch_and_not_main(glue, spark, lake, frame, rows, t, capsys):
    def row(number):
        return frame("p, id", f"('p{number}', {number})").toDF()

    spark.sql(f"INSERT INTO {t} VALUES ('p1', 1)")
    spark.sql(f"ALTER TABLE {t} CREATE BRANCH Audit RETAIN 7 DAYS WITH SNAPSHOT RETENTION 2 SNAPSHOTS")
    spark.sql(f"ALTER TABLE {t} CREATE TAG `v-1`")
    row(2).writeTo(t).option("branch", "Audit").append()
    assert "Glue 5.0 ignores it" in capsys.readouterr().err
    row(3).write.format("iceberg").option("branch", "Audit").mode("append").save(t)
    row(4).writeTo(f"{t}.branch_Audit").overwritePartitions()
    spark.sql(f"INSERT INTO {t} VALUES ('p9', 9)")
    spark.sql(f"""MERGE INTO {t}.branch_Audit t USING (SELECT 'p5' AS p, 5 AS id) s ON t.id = s.id
        WHEN NOT MATCHED THEN INSERT *""")
    spark.sql(f"UPDATE {t}.branch_Audit SET id = 6 WHERE id = 4")
    spark.sql(f"DELETE FROM {t}.branch_Audit WHERE id = 1")
    spark.sql(f"DELETE FROM {t}.branch_Audit WHERE id = 100")
    assert ids_by_ref(lake) == {"main": [1, 9], "Audit": [2, 3, 5, 6], "v-1": [1]}
    ref = stored(lake).refs()["Audit"]
    assert (ref.max_ref_age_ms, ref.min_snapshots_to_keep) == (7 * 86_400_000, 2)

    assert rows(spark.table(f"{t}.branch_Audit")) == [("p2", 2), ("p3", 3), ("p4", 6), ("p5", 5)]
    first = stored(lake).history()[0]
    reads = [
        spark.read.option("branch", "Audit").table(t),
        spark.sql(f"SELECT * FROM {t} VERSION AS OF 'Audit'"),
        glue.create_data_frame.from_catalog(lake.name, "t", additional_options={"branch": "Audit"}),
        spark.sql(f"SELECT * FROM {t}.`tag_v-1`"),
        spark.read.format("iceberg").option("as-of-timestamp", first.timestamp_ms).load(t),
        spark.table(f"{t}.snapshot_id_{first.snapshot_id}"),
    ]
    assert [read.count() for read in reads] == [4, 4, 4, 1, 1, 1]

    failures = {
        f"INSERT INTO {t}.branch_audit VALUES ('p', 0)": "no branch or tag 'audit'",
        f"DELETE FROM {t}.`branch_v-1`": "is a tag",
        f"DROP TABLE {t}.branch_Audit": "itself",
        f"ALTER TABLE {t} CREATE BRANCH Audit": "already has",
        f"ALTER TABLE {t} DROP BRANCH main": "Cannot drop",
        f"CALL glue_catalog.system.fast_forward('{lake.name}.t', 'main', 'Audit')": "not an ancestor",
    }
    for statement, message in failures.items():
        with pytest.raises(InputError, match=message):
            spark.sql(statement)
    with pytest.raises(UnsupportedError, match="option branch"):
        row(7).writeTo(t).option("branch", "Audit").createOrReplace()
    spark.sql(f"ALTER TABLE {t} CREATE OR REPLACE BRANCH Audit AS OF VERSION {first.snapshot_id}")
    spark.sql(f"ALTER TABLE {t} DROP TAG `v-1`")
    spark.sql(f"ALTER TABLE {t} DROP BRANCH IF EXISTS other")
    assert ids_by_ref(lake) == {"main": [1, 9], "Audit": [1]}


def test_write_audit_publish(spark, lake, t, setting):
    spark.sql(f"INSERT INTO {t} VALUES ('a', 1)")
    setting("spark.wap.branch", "audit")
    with pytest.raises(InputError, match=r"write\.wap\.enabled"):
        spark.sql(f"INSERT INTO {t} VALUES ('a', 2)")
    spark.sql(f"ALTER TABLE {t} SET TBLPROPERTIES ('write.wap.enabled' = 'true')")
    assert spark.table(t).count() == 1  # The branch is not there yet.
    spark.sql(f"INSERT INTO {t} VALUES ('a', 2)")
    spark.sql(f"UPDATE {t} SET id = 3 WHERE id = 1")
    assert ids_by_ref(lake) == {"main": [1], "audit": [2, 3]}
    assert (spark.table(t).count(), spark.table(f"{t}.branch_main").count()) == (2, 1)
    with pytest.raises(InputError, match="both"):
        spark.sql(f"INSERT INTO {t}.branch_main VALUES ('a', 4)")

    spark.sql("RESET spark.wap.branch")
    spark.sql(f"CALL glue_catalog.system.fast_forward(table => '{lake.name}.t', to => 'audit', branch => 'main')")
    spark.sql(f"ALTER TABLE {t} DROP BRANCH audit")
    spark.sql(f"INSERT INTO {t} VALUES ('a', 4)")
    assert ids_by_ref(lake) == {"main": [2, 3, 4]}
    setting("spark.wap.id", "1")
    with pytest.raises(UnsupportedError, match=r"spark\.wap\.id"):
        spark.sql(f"INSERT INTO {t} VALUES ('a', 5)")


def test_a_branch_of_an_empty_table(spark, lake, t, monkeypatch):
    spark.sql(f"CREATE OR REPLACE TABLE {t} (p string, id int) TBLPROPERTIES ('write.wap.enabled' = 'true')")
    spark.sql(f"ALTER TABLE {t} CREATE BRANCH IF NOT EXISTS audit")
    spark.sql(f"INSERT INTO {t}.branch_audit VALUES ('a', 1)")
    assert (ids_by_ref(lake), spark.table(t).count()) == ({"audit": [1]}, 0)
    spark.sql(f"INSERT INTO {t} VALUES ('a', 2)")
    assert ids_by_ref(lake) == {"audit": [1], "main": [2]}
    monkeypatch.setattr(current(), "glue_version", "4.0")
    with pytest.raises(InputError, match=r"Glue 4\.0 has Iceberg 1\.0"):
        spark.table(f"{t}.branch_audit")
