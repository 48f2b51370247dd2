"""Publishing staged files and branches, without Airflow: what is refused, and a fault or a kill at each call."""

import io
import json
import random
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from airflow_glue_plus.aws.client.calls import Aws
from airflow_glue_plus.aws.client.clock import Clock
from airflow_glue_plus.aws.quality.results import data_source
from airflow_glue_plus.aws.quality.scratch import ScratchTables
from airflow_glue_plus.aws.runs.quality_runs import EvaluationRuns
from airflow_glue_plus.catalog.catalog import Catalog
from airflow_glue_plus.dqdl import parse
from airflow_glue_plus.errors import GluePlusError, InputError
from airflow_glue_plus.gates.audit.base import AuditError, PublishedUnjudgedError, PublishingRun
from airflow_glue_plus.gates.audit.branch import BranchAudit
from airflow_glue_plus.gates.audit.record import PARAMETER, MainMoves, Publication
from airflow_glue_plus.gates.audit.staged_files import StagedFiles
from airflow_glue_plus.gates.audit.stand_in import create_stand_in
from airflow_glue_plus.gates.audit.turns import Turn, taking_turns
from airflow_glue_plus.gates.gate_data import GateData
from airflow_glue_plus.gates.glue_engine import RunData
from airflow_glue_plus.gates.tables import TableEvaluator
from airflow_glue_plus.quality.gate import QualityGate

WRITES = ("CreatePartition", "UpdatePartition", "UpdateTable")
FORMATS = Path(__file__).parents[2] / "formats"


def day(number, hour=0):
    return datetime(2026, 1, number, hour, tzinfo=UTC)


def run_of(number):
    return PublishingRun("orders", f"run{number}", day(number), day(number))


class Store(dict):
    set = dict.__setitem__

    def delete(self, key):
        self.pop(key, None)


class Lake:
    def __init__(self, server, aws):
        self.server, self.aws = server, aws
        self.s3, self.glue = server.client("s3", direct=True), server.client("glue", direct=True)
        self.s3.create_bucket(Bucket="lake")
        self.direct = Catalog(self.glue, self.s3)
        self.catalog = Catalog(server.client("glue"), server.client("s3"))

    def create(self, name="t", keys=("day",), **options):
        rows = pa.table({"id": [1, 2], "day": pa.array([1, 2], "int32")})
        self.direct.create_table(f"db.{name}", rows, location=f"s3://lake/{name}/", partition_by=keys, **options)

    def stage(self, folder, *ids, name="part.parquet"):
        content = io.BytesIO()
        pq.write_table(pa.table({"id": ids}), content)
        self.s3.put_object(Bucket="lake", Key=f"{folder}/{name}", Body=content.getvalue())
        return f"s3://lake/{folder}/"

    def files(self, location, name="t", **partition):
        return StagedFiles(self.aws, self.catalog.table(f"db.{name}"), location, partition)

    def branch(self, name="t", row_filter=None, branch="audit"):
        return BranchAudit(self.catalog.table(f"db.{name}"), branch, row_filter)

    def write(self, number, name="t", on_day=2, **options):
        self.direct.write(f"db.{name}", pa.table({"id": [number], "day": [on_day]}), **options)

    def ids(self, name="t"):
        return sorted(self.direct.scan(f"db.{name}").reader(["id"]).read_all()["id"].to_pylist())

    def objects(self):
        return {entry["Key"] for entry in self.s3.list_objects_v2(Bucket="lake")["Contents"]}


@pytest.fixture
def lake(local_glue):
    return Lake(local_glue, Aws(lambda service, config: local_glue.client(service), patience=0))


def publish(audit, run):
    audit.check_publishable(run)
    return audit.publish(run)


# The status is one that no client retries, and so stands for retries that have run out.
FAULTS = {
    "refused": [{"times": 1}],
    "reply lost": [{"times": 1, "after": True}],
    "killed": [{}],
    "killed before the reply": [{"times": 1, "after": True}, {}],
}
KINDS = {"new partition": [1, 2, 9], "old partition": [1, 9], "whole table": [9], "branch": [1, 2, 9]}


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_a_fault_at_each_call_and_seeded_faults_in_the_retry_publish_once(lake, kind):
    chance = random.Random(kind)

    def prepare(name):
        if kind == "branch":
            lake.create(name, format="iceberg")
            lake.write(9, name, branch="audit")
            return lambda: publish(lake.branch(name), run_of(5))
        lake.create(name, keys=() if kind == "whole table" else ("day",))
        partition = {"new partition": {"day": "3"}, "old partition": {"day": "2"}}.get(kind, {})
        location = lake.stage(f"staging/{name}", 9)
        return lambda: publish(lake.files(location, name, **partition), run_of(5))

    attempt = prepare("sound")
    lake.server.clear_calls()
    attempt()
    calls = lake.server.calls()
    assert [call.operation in WRITES for call in calls].count(True) == 1
    commit = next(index for index, call in enumerate(calls) if call.operation in WRITES)
    # Before the commit, a refusal and a kill come to the same, and so each try is the retry of the one before.
    before_commit = [(number, chance.choice(["refused", "killed"])) for number in range(commit)]
    endings = [(commit, fault) for fault in FAULTS] + [(number, "killed") for number in range(commit + 1, len(calls))]

    for index, ending in enumerate(endings):
        name = f"t{index}"
        attempt = prepare(name)
        before = lake.objects()
        in_the_retry = (chance.randrange(len(calls)), chance.choice(list(FAULTS)))
        found = [1, 2]
        for number, fault in [*(before_commit if index == 0 else ()), ending, in_the_retry, (0, None)]:
            was_published = found == KINDS[kind]
            lake.server.clear_calls()
            for effect in FAULTS.get(fault, ()):
                lake.server.inject("*", "*", "Injected", status=400, skip=number, **effect)
            try:
                attempt()
                allowed = [KINDS[kind]]
            except GluePlusError:
                assert fault, ending
                allowed = [found, KINDS[kind]]
            lake.server.clear_faults()
            has_written = any(call.operation in WRITES for call in lake.server.calls())
            assert not (was_published and has_written), ending
            if has_written:
                found = lake.ids(name)
            assert found in allowed, ending
        assert before <= lake.objects()


def test_the_entry_keeps_its_spelling_and_settings_but_not_its_counts(lake):
    lake.create()
    storage = lake.direct.table("db.t").storage
    serde = {**storage["SerdeInfo"], "Parameters": {"path": "s3://lake/t/day=03/"}}
    entry = {"Values": ["03"], "StorageDescriptor": {**storage, "SerdeInfo": serde, "Location": "s3://lake/t/day=03/"}}
    parameters = {"numRows": "7", "spark.sql.statistics.totalSize": "1", "owner": "sales"}
    lake.glue.create_partition(DatabaseName="db", TableName="t", PartitionInput={**entry, "Parameters": parameters})

    replaced = publish(lake.files(lake.stage("staging/a", 9), DAY="3"), run_of(5))

    found = lake.glue.get_partition(DatabaseName="db", TableName="t", PartitionValues=["03"])["Partition"]
    assert (replaced, lake.ids()) == ("s3://lake/t/day=03/", [1, 2, 9])
    assert found["Parameters"].keys() == {"owner", PARAMETER}
    assert "day=03" not in str(found["StorageDescriptor"])


def test_a_table_that_spark_made_is_moved_in_both_of_its_places(lake):
    lake.create(keys=())
    table = lake.direct.table("db.t")
    serde = {**table.storage["SerdeInfo"], "Parameters": {"path": "s3://lake/t"}}
    entry = {"Name": "t", "Description": "Orders", "StorageDescriptor": {**table.storage, "SerdeInfo": serde}}
    lake.glue.update_table(DatabaseName="db", TableInput=entry)

    publish(lake.files(lake.stage("staging/a", 9)), run_of(5))

    table = lake.direct.table("db.t")
    assert table.location == table.properties["path"] == "s3://lake/staging/a/"
    assert table.definition["Description"] == "Orders"


@pytest.mark.parametrize("change", ["added", "replaced", "removed"])
def test_files_that_change_after_they_were_judged_are_not_published(lake, change):
    lake.create()
    lake.stage("staging/a", 8, name="other.parquet")
    audit = lake.files(lake.stage("staging/a", 9), day="2")
    if change == "removed":
        lake.s3.delete_object(Bucket="lake", Key="staging/a/other.parquet")
    else:
        lake.stage("staging/a", 7, name="late.parquet" if change == "added" else "part.parquet")
    for step in (audit.scan, audit.check_unchanged, lambda: audit.publish(run_of(5))):
        with pytest.raises(AuditError, match="changed while they were judged"):
            step()
    assert lake.ids() == [1, 2]


@pytest.mark.parametrize(("keys", "partition"), [((), {}), (("day",), {"day": "2"})])
def test_an_old_run_never_replaces_a_newer_one_even_with_fresh_files(lake, keys, partition):
    lake.create(keys=keys)
    publish(lake.files(lake.stage("staging/old", 5), **partition), run_of(5))
    assert publish(lake.files(lake.stage("staging/new", 6), **partition), run_of(6)) == "s3://lake/staging/old/"
    for location in ("s3://lake/staging/old/", lake.stage("staging/again", 5)):
        with pytest.raises(AuditError, match="newer data, from run run6 of DAG orders"):
            publish(lake.files(location, **partition), run_of(5))
    assert 6 in lake.ids()

    publish(lake.files("s3://lake/staging/old/", **partition), run_of(7))  # as the message advises
    assert 5 in lake.ids()


@pytest.mark.parametrize(
    ("story", "whole", "published", "candidate", "is_stale"),
    [
        # (due, covers, files written)
        ("the day's schedule after a manual run at noon", False, (12, 12, 12), (24, 24, 24), False),
        ("a manual run to mend an old partition", False, (24, 24, 24), (99, 10, 99), False),
        ("a manual run for an old date, on a whole table", True, (24, 24, 24), (99, 10, 99), True),
        ("the gate of the scheduled run is cleared after that", False, (99, 10, 99), (24, 24, 24), True),
        ("two at once, and the later run wrote first", False, (1, 1, 5), (2, 2, 4), False),
        ("the same run is cleared, and writes again", False, (1, 1, 1), (1, 1, 5), False),
        ("a catch-up passes a manual run for an old date", True, (99, 1, 99), (24, 24, 100), False),
        ("an old date is triggered on its old files", False, (24, 24, 24), (99, 1, 1), True),
    ],
)
def test_which_run_has_the_newer_data(story, whole, published, candidate, is_stale):
    due, covers, written = (day(1) + timedelta(hours=hours) for hours in published)
    record = Publication(location="", digest="", dag_id="a", run_id="a", due=due, covers=covers)
    due, covers, run_written = (day(1) + timedelta(hours=hours) for hours in candidate)
    run = PublishingRun("a", "b", due, covers)
    assert record.is_newer_than(run, written=written, run_written=run_written, is_whole_table=whole) is is_stale, story


def test_a_cleared_gate_undoes_neither_a_way_back_nor_another_tools_write(lake):
    lake.create()
    location = lake.stage("staging/a", 9)
    earlier = publish(lake.files(location, day="2"), run_of(5))
    address = {"DatabaseName": "db", "TableName": "t"}
    found = lake.glue.get_partition(**address, PartitionValues=["2"])["Partition"]
    back = {**found["StorageDescriptor"], "Location": earlier}
    entry = {"Values": ["2"], "StorageDescriptor": back, "Parameters": found["Parameters"]}
    lake.glue.update_partition(**address, PartitionValueList=["2"], PartitionInput=entry)
    with pytest.raises(AuditError, match="has since been pointed at s3://lake/t/day=2/"):
        publish(lake.files(location, day="2"), run_of(5))

    time.sleep(1.1)  # S3's times are in seconds
    lake.write(7, on_day=1, mode="overwrite_partitions")
    with pytest.raises(AuditError, match="Something else has written newer data"):
        publish(lake.files(lake.stage("staging/a", name="_SUCCESS"), day="1"), run_of(5))
    assert lake.ids() == [2, 7]


def test_what_cannot_be_held_back_or_published_is_refused_by_name(lake):
    lake.create()
    lake.create("flat", keys=())
    lake.create("ice", format="iceberg")
    lake.create("delta", format="delta")
    projection = {"projection.enabled": "true", "projection.day.type": "integer", "projection.day.range": "1,9"}
    lake.create("projected", properties=projection)
    staged = lake.stage("staging/a", 9)
    lake.stage("staging/split/day=3", 9)
    for name, location, partition, message in [
        ("t", staged, {}, "say which one the files are"),
        ("t", staged, {"dey": "3"}, "Did you mean 'day'"),
        ("t", staged, {"day": "monday"}, "is a int, unlike 'monday'"),
        ("t", "s3://lake/t/day=1/", {"day": "3"}, "would be in two partitions"),
        ("t", "s3://lake/t/day=1/", {"day": "1"}, "cannot be held back"),
        ("t", "s3://lake/staging/split/", {"day": "3"}, "Give that partition's own folder"),
        ("flat", staged, {"day": "3"}, "has no partition key 'day'"),
        ("flat", lake.stage("flat/new", 9), {}, "cannot be held back"),
        ("ice", staged, {}, "give branch="),
        ("delta", staged, {"day": "3"}, "keeps its own list of files"),
        ("projected", staged, {"day": "3"}, "are projected"),
    ]:
        with pytest.raises(InputError, match=message):
            publish(lake.files(location, name, **partition), run_of(5))
    assert not [call for call in lake.server.calls() if call.operation in WRITES]


def test_main_keeps_what_it_got_meanwhile(lake):
    lake.create(format="iceberg")
    lake.write(9, branch="audit")
    audit = lake.branch()
    audit.check_publishable(run_of(5))
    lake.write(7)
    with pytest.raises(AuditError, match=r"Main of db\.t has moved"):
        audit.publish(run_of(5))
    assert lake.ids() == [1, 2, 7]


def test_a_branch_that_changed_is_not_published_and_another_branch_does_not_matter(lake):
    lake.create(format="iceberg")
    lake.write(9, branch="audit")
    audit = lake.branch()
    lake.write(8, branch="audit")
    with pytest.raises(AuditError, match="changed while snapshot"):
        audit.publish(run_of(5))

    audit = lake.branch()
    lake.write(6, branch="other")
    replaced = audit.publish(run_of(5))
    lake.write(7)
    assert publish(lake.branch(), run_of(5)) == replaced  # a retry, or a clear, after main has gone on
    assert lake.ids() == [1, 2, 7, 8, 9]
    with pytest.raises(AuditError, match="did not write to main instead"):  # another day, whose job missed the branch
        publish(lake.branch(), run_of(6))


@pytest.mark.parametrize("mode", ["append", "overwrite"])
def test_a_filter_must_cover_all_that_the_branch_changes(lake, mode):
    lake.create(format="iceberg")
    lake.write(9, on_day=3, branch="audit", mode=mode)
    if mode == "append":
        lake.write(8, on_day=4, branch="audit")
    with pytest.raises(AuditError, match="rows outside day = '3'"):
        publish(lake.branch(row_filter="day = '3'"), run_of(5))

    lake.write(5, branch="own", mode="overwrite_partitions")
    publish(lake.branch(row_filter="day = '2'", branch="own"), run_of(5))
    assert lake.ids() == [1, 5]


def test_tasks_take_turns_whatever_the_order_of_their_calls():
    class SlowStore(Store):
        def get(self, key):
            time.sleep(random.random() / 500)
            return super().get(key)

    class CountingClock(Clock):
        """Time stands still while any task has its turn, as a turn is far longer than any publishing."""

        passed = 0

        def now(self):
            return self.passed

        def sleep(self, seconds):
            time.sleep(0.002)
            if not inside:
                self.passed += 0.5

    store, clock, inside, most = SlowStore(), CountingClock(), [], []

    def work(name):
        with taking_turns(store, "db.t", name, clock):
            inside.append(name)
            time.sleep(0.005)
            most.append(len(inside))
            inside.remove(name)

    store["glue_plus.quality/turn/other"] = "of another partition"
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, map(str, range(20))))
    assert most == [1] * 20


def test_a_retry_does_not_wait_for_the_turn_that_its_dead_try_held():
    class NoWaiting(Clock):
        sleep = None

    store = Store()
    dead = taking_turns(store, "db.t", "task", NoWaiting())
    dead.__enter__()
    with taking_turns(store, "db.t", "task", NoWaiting()):
        assert len(store) == 2
    assert store == {}


def test_only_old_scratch_tables_are_swept(lake, monkeypatch):
    lake.create()
    left = ScratchTables(lake.aws, "db", None, "a task that died")
    for name in (left.files, "glue_plus_tmp_mine"):
        lake.glue.create_table(DatabaseName="db", TableInput={"Name": name})
    sweeper = ScratchTables(lake.aws, "db", None, "another")
    sweeper.drop_abandoned()
    assert left.files in lake.direct.tables("db")
    monkeypatch.setattr(lake.aws.clock, "now", lambda: time.time() + 9 * 86400)
    sweeper.drop_abandoned()
    assert lake.direct.tables("db") == ["glue_plus_tmp_mine", "t"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"publish": True}, "needs something to publish"),
        ({"publish": "{{ params.go }}", "location": "s3://lake/a/"}, "cannot be a template"),
        ({"location": "s3://lake/a/", "branch": "b"}, "not both"),
        ({"location": "s3://lake/a/", "partition_filter": "day = 1"}, "Give partition= alone"),
        ({"location": "s3://lake/"}, "a folder within a bucket"),
        ({"location": "s3://lake/staging//"}, "empty or None"),
        ({"location": "s3://lake/staging/None/"}, "empty or None"),
        ({"location": ""}, "must start with s3://"),
        ({"partition": {"day": ""}}, "has no value for 'day'"),
        ({"partition": {"day": "1' or '1' = '1"}}, "cannot make a filter"),
        ({"branch": "main"}, "other than main"),
        ({"branch": "audit", "engine": "glue"}, "AWS documents no way"),
        ({"max_failed_rows": 0}, "from 1 to"),
    ],
)
def test_options_that_do_not_go_together(options, message):
    with pytest.raises(InputError, match=message):
        QualityGate("db.t", **{"rules": "Rules = [RowCount > 0]", "engine": "worker", **options})


@pytest.mark.parametrize(
    ("name", "kind"), [("publication", Publication), ("main-moves", MainMoves), ("turn", Turn), ("run-data", RunData)]
)
def test_stored_formats_open(name, kind):
    sample = json.loads((FORMATS / f"quality-{name}-v1.json").read_text())
    assert kind.from_dict(sample).to_dict() == sample


def test_stopping_an_evaluation_drops_its_temporary_tables_and_no_other(lake):
    """A triggerer does this for a deferred gate that is marked by hand, when no worker runs again."""
    lake.create()
    scratch = ScratchTables(lake.aws, "db", None, "task")
    create_stand_in(lake.aws, scratch, lake.files(lake.stage("staging/a", 9), day="3"))
    assert lake.direct.scan(f"db.{scratch.files}").reader().read_all().to_pylist() == [{"id": 9, "day": 3}]
    lake.glue.create_data_quality_ruleset(Name="rules", Ruleset="Rules = [RowCount > 0]")
    lake.server.configure(start_delay=600)
    runs = EvaluationRuns(lake.aws, "db.t")
    for table in (scratch.files, "t"):
        run_id = runs.start({"DataSource": data_source(f"db.{table}"), "Role": "R", "RulesetNames": ["rules"]}, table)
        assert runs.stop(runs.look(run_id))
    assert lake.direct.tables("db") == ["t"]


@pytest.mark.parametrize(
    ("serde", "content"),
    [("csv", b"secret,1\n"), ("csv", b"<html>secret</html>\n"), ("json", b'{"id": "secret"}\n'), ("json", b"secret\n")],
)
def test_a_file_that_does_not_fit_is_not_quoted_in_a_report_or_a_log(lake, serde, content, caplog):
    lake.create(keys=(), format=serde)
    lake.s3.put_object(Bucket="lake", Key="staging/a/part", Body=content * 2)
    scan = lake.files("s3://lake/staging/a/").scan()
    report = TableEvaluator(lake.catalog, lake.s3).evaluate(parse('Rules = [IsComplete "id"]'), scan)
    assert not report.passed
    assert "staging/a/part" in caplog.text + str(report)
    assert "secret" not in caplog.text + str(report.to_dict())


@pytest.mark.parametrize(("row_filter", "mode"), [(None, "overwrite"), ("day = 2", "overwrite_partitions")])
def test_an_old_run_that_makes_its_branch_anew_may_add_rows_but_not_replace_newer_ones(lake, row_filter, mode):
    lake.create(format="iceberg")
    lake.write(6, branch="new", mode=mode)
    publish(lake.branch(row_filter=row_filter, branch="new"), run_of(6))
    lake.write(5, branch="old", mode=mode)
    with pytest.raises(AuditError, match="would replace newer data"):
        publish(lake.branch(row_filter=row_filter, branch="old"), run_of(5))
    lake.write(4, branch="backfill")
    publish(lake.branch(row_filter=row_filter, branch="backfill"), run_of(4))
    assert lake.ids()[-2:] == [4, 6]
    lake.write(5, branch="old again", mode=mode)
    with pytest.raises(AuditError, match="from run run6"):
        publish(lake.branch(row_filter=row_filter, branch="old again"), run_of(5))


def test_what_would_leave_the_table_empty_or_unreadable_is_not_published(lake):
    lake.create()
    lake.s3.put_object(Bucket="lake", Key="staging/cut/part.parquet", Body=b"PAR1 and no more")
    for location, message in [
        ("s3://lake/staging/typo/", "There is no folder"),
        (lake.stage("staging/text", "9"), "has the column 'id' as string, and db.t as int64"),
        ("s3://lake/staging/cut/", "not a whole Parquet file"),
    ]:
        with pytest.raises(AuditError, match=message):
            publish(lake.files(location, day="2"), run_of(31))
    assert lake.ids() == [1, 2]
    publish(lake.files(lake.stage("staging/empty", name="_SUCCESS"), day="3"), run_of(31))


@pytest.mark.parametrize("folder", ["s3://lake/t/bad/", "s3://lake/staging/a/bad/", "s3://lake/staging/b/"])
def test_failed_rows_never_go_where_they_would_be_read_as_data(lake, folder):
    lake.create()
    publish(lake.files(lake.stage("staging/a", 9), day="2"), run_of(5))
    gate = QualityGate("db.t", rules="Rules = [RowCount > 0]", location="s3://lake/staging/b/", failed_rows=folder)
    with pytest.raises(InputError, match="bad rows would join that data"):
        assert GateData(lake.aws, gate, "task", catalog=lambda: lake.catalog).rows_file


def test_a_file_that_arrives_during_the_publishing_call_is_never_green(lake, monkeypatch):
    lake.create()
    audit = lake.files(lake.stage("staging/a", 9), day="2")
    point = audit.destination.point
    monkeypatch.setattr(audit.destination, "point", lambda *args: (point(*args), lake.stage("staging/a", 8, name="x")))
    with pytest.raises(PublishedUnjudgedError, match="To go back, set its location to s3://lake/t/day=2/"):
        audit.publish(run_of(5))
