"""When a partition counts as there, in each kind of table, and the trigger that waits for that."""

import asyncio
import json
from pathlib import Path

import pyarrow as pa
import pytest

from airflow_glue_plus import GlueTableHook
from airflow_glue_plus.aws.runs.matching_runs import MatchingJobRun, runs_with
from airflow_glue_plus.triggers.partition import GluePartitionTrigger, has_arrived

SAMPLE = json.loads((Path(__file__).parents[2] / "formats/partition-trigger-v1.json").read_text())
PROJECTED = {"projection.enabled": "true", "projection.day.type": "integer", "projection.day.range": "1,9"}


@pytest.fixture
def hook(local_glue):
    local_glue.client("s3").create_bucket(Bucket="lake")
    return GlueTableHook()


def create(hook, **options):
    hook.create_table("db.t", pa.table({"id": [1, 1], "day": [1, 3]}), location="s3://lake/t/", **options)


@pytest.mark.parametrize(
    "options",
    [
        {"partition_by": ["day"]},
        {"partition_by": ["day"], "properties": PROJECTED},
        {"partition_by": ["day"], "format": "iceberg"},
        {"partition_by": ["day"], "format": "delta"},
        {"format": "iceberg"},  # the one file's statistics take in day 2
        {"format": "delta"},
    ],
    ids=str,
)
def test_a_day_is_there_once_it_has_data(hook, options):
    assert not has_arrived(hook, "db.t", "day = 2")
    create(hook, **options)
    assert not has_arrived(hook, "db.t", "day = 2")
    hook.write("db.t", pa.table({"id": [2], "day": [2]}))
    assert has_arrived(hook, "db.t", "day = 2")


def test_an_empty_partition_or_an_unfinished_write_is_not_there_but_avro_is(hook, local_glue):
    create(hook, partition_by=["day"])
    hook.register_partitions("db.t", [{"day": 2}])
    hook.aws.s3.put_object(Bucket="lake", Key="t/day=2/_SUCCESS", Body=b"x")
    local_glue.inject("*", "BatchCreatePartition", "Injected", status=400)
    local_glue.inject("s3", "DeleteObject*", "Injected", status=400)
    with pytest.raises(Exception, match="Injected"):
        hook.write("db.t", pa.table({"id": [2], "day": [2]}))
    local_glue.clear_faults()
    assert not has_arrived(hook, "db.t", "day = 2")

    table = hook.get_table("db.t")
    avro = {**table.storage, "SerdeInfo": {"SerializationLibrary": "org.apache.hadoop.hive.serde2.avro.AvroSerDe"}}
    entry = {"Name": "t", "StorageDescriptor": avro, "PartitionKeys": table.definition["PartitionKeys"]}
    hook.aws.glue.update_table(DatabaseName="db", TableInput=entry)
    assert has_arrived(hook, "db.t", "day = 3")


def test_the_stored_trigger_fires_for_data_and_for_a_mistake(hook):
    async def first_event(**changes):
        return (await anext(GluePartitionTrigger(**SAMPLE | changes).run())).payload

    create(hook, partition_by=["day"])
    assert GluePartitionTrigger(**SAMPLE).serialize()[1] == SAMPLE
    assert asyncio.run(first_event(partition_filter="day = 3")) == {"version": 1}
    assert "Did you mean 'day'" in asyncio.run(first_event(partition_filter="dey = 3"))["error"]


def test_a_jobs_history_is_read_once_however_far_back_the_run_is(aws, local_glue, monkeypatch):
    monkeypatch.setattr("airflow_glue_plus.aws.runs.matching_runs.PAGE", 2)
    monkeypatch.setattr("airflow_glue_plus.aws.runs.matching_runs.HISTORY", 2)
    command = {"Name": "glueetl", "ScriptLocation": "s3://lake/x.py"}
    aws.glue.create_job(Name="load", Role="R", Command=command, ExecutionProperty={"MaxConcurrentRuns": 20})

    def start(day):
        local_glue.script_run("load", "SUCCEEDED")
        return aws.glue.start_job_run(JobName="load", Arguments={"--day": str(day)})["JobRunId"]

    run_ids = [start(day) for day in range(8)]
    runs = MatchingJobRun(aws, "load")
    assert runs.look(runs_with({"--day": "0"}, 0)).run_id == run_ids[0]
    assert not runs.look(runs_with({"--day": "0"}, local_glue.now() + 60)).settled
    local_glue.clear_calls()
    assert not runs.look(runs_with({"--day": "9"}, 0)).settled
    assert len(local_glue.calls()) == 1
    later = [start(day) for day in (9, 10, 11)]
    assert runs.look(runs_with({"--day": "9"}, 0)).run_id == later[0]
