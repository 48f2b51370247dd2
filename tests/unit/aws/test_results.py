"""A script's report, from the call in the job to what the task makes of the file."""

import json
import multiprocessing
import runpy
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from pathlib import Path

import numpy as np
import pytest

from airflow_glue_plus.aws.deployment import job_module
from airflow_glue_plus.aws.deployment.results import read_report
from airflow_glue_plus.errors import InputError
from airflow_glue_plus.jobs.reporting import delivery
from airflow_glue_plus.jobs.states import Phase, RunStatus

URI = "s3://jobs/a b#1.json"
ONCE = RunStatus("jr_1", "SUCCEEDED", Phase.SUCCEEDED)


@pytest.fixture
def report(aws, monkeypatch):
    """The function as a run has it."""
    aws.s3.create_bucket(Bucket="jobs")
    monkeypatch.setattr(sys, "argv", ["main.py", "--glue_plus_result", URI])
    return runpy.run_path(job_module.__file__)["report"]


def store(aws, content):
    aws.s3.put_object(Bucket="jobs", Key="a b#1.json", Body=content)


def test_calls_add_up_and_one_that_is_refused_changes_nothing(aws, report):
    paths = ["a"]
    report(paths=paths, values=np.int64(1), some=np.array([1]).any(), mean=np.float32(0.5))
    paths.append("b")
    with pytest.raises(ValueError, match="the most is 262,144"):
        report(text="x" * 262_144)
    with pytest.raises(TypeError, match=r"report\['frame'\] is of type object"):
        report(frame=object())
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda name: report(**{name: 1}), "ab"))

    assert read_report(aws, URI, ONCE) == {"paths": ["a"], "values": 1, "some": True, "mean": 0.5, "a": 1, "b": 1}


def test_without_airflow_nothing_is_stored(local_glue, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["main.py"])
    module = runpy.run_path(job_module.__file__)

    module["report"](rows=3)

    assert (module["reported"], local_glue.calls()) == ({"rows": 3}, [])
    assert "not stored: rows" in capsys.readouterr().out


def test_a_child_process_is_refused(report, monkeypatch):
    monkeypatch.setattr(multiprocessing.current_process(), "name", "ForkPoolWorker-1")
    with pytest.raises(RuntimeError, match="Call it from the script itself"):
        report(rows=1)


def test_a_file_without_our_time_is_judged_by_that_of_s3(aws, report):
    store(aws, (Path(__file__).parents[2] / "formats" / "function-result-v1.json").read_bytes())

    def of_retry_at(started):
        status = RunStatus("jr_1_attempt_1", "SUCCEEDED", Phase.SUCCEEDED, started=started, details={"attempts": 2})
        return read_report(aws, URI, status)

    assert of_retry_at(time.time()) is None
    assert of_retry_at(time.time() - 600)["day"] == date(2026, 1, 31)


def test_a_file_that_is_unfit_is_refused_by_name(aws, report):
    def document(value, version=1):
        return json.dumps({"version": version, "value": value})

    unfit = {
        "is not a result": ["rows=3", "[]", '{"rows": 3}', "[" * 100_000, document({"a": {"__type__": ["os", 1]}})],
        "format version 2": [document({}, 2)],
        "must be a JSON object": [document(3)],
        "over 262,144 bytes": [document({"a": "x" * 262_144})],
        "more than 32 levels": [document({"a": json.loads("[" * 40 + "]" * 40)})],
        "reserves the key": [document({"a": [{"__classname__": "airflow.models.DAG"}]})],
        "'mean' is nan": [document({"mean": float("nan")})],
        "looks like a secret": [document({"password": "hunter2"}), document({"to": ["mysql://u:hunter2@db/shop"]})],
    }
    for reason, contents in unfit.items():
        for content in contents:
            store(aws, content)
            with pytest.raises(InputError, match=reason) as refusal:
                read_report(aws, URI, ONCE)
            assert "hunter2" not in str(refusal.value)

    store(aws, "\ufeff" + document({"secret_name": "prod/db", "next_token": "abc", "password": None}))
    assert len(read_report(aws, URI, ONCE)) == 3


def test_a_locked_list_is_refused_only_if_there_is_no_other_way():
    def way(fixed, **default):
        return delivery("a", {"Command": {"Name": "glueetl"}, "NonOverridableArguments": fixed}, default | fixed)

    locked = {"--extra-py-files": "s3://a/b.py"}
    assert way(locked).argument == "--additional-python-modules"
    assert way({"--extra-py-files": "s3://a/b.py, s3://a/glue_plus.py"}) is None
    for more in ({"--additional-python-modules": "a==1"}, {"--python-modules-installer-option": "-r"}):
        with pytest.raises(InputError, match=r"list a copy of glue_plus\.py"):
            way(locked | more)
