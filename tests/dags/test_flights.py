"""The demo: its DAG on Spark, and its command on Sail, against figures computed here from the CSV files."""

import collections
import csv
import io
import os
import re
import signal
import statistics
import subprocess
import sys
import uuid
from functools import cache
from pathlib import Path

import psutil
import pytest
import requests

from airflow_glue_plus import GlueLineageHook, airflow_policy, role_policy
from airflow_glue_plus.cli import demo_data, main
from airflow_glue_plus.local.java import has_java
from tests.any_airflow import ParamValidationError, load_example
from tests.e2e.real_airflow import free_port, until
from tests.iam import denied

DEMO = [str(Path(sys.executable).with_name("glue-plus")), "demo"]


def rows(content):
    return list(csv.DictReader(io.StringIO(content.decode())))


@cache
def expected_ranking():
    names = {row["carrier"]: row["name"] for row in rows(demo_data.read("airlines"))}
    delays = collections.defaultdict(list)
    for flight in rows(demo_data.read("flights")):
        delays[flight["carrier"]].append(flight["arr_delay"])
    ranking = []
    for carrier, texts in delays.items():
        known = [int(text) for text in texts if text != "NA"]
        late = sum(delay > 15 for delay in known) / len(known)
        ranking.append([carrier, names[carrier], len(texts), round(statistics.fmean(known), 2), round(late, 3)])
    ranking.sort(key=lambda row: -row[3])
    return [[str(value) for value in (rank, *row)] for rank, row in enumerate(ranking, 1)]


@pytest.fixture
def marked():
    """An environment without Java, and a function that lists the processes that inherited it."""
    mark = uuid.uuid4().hex

    def survivors():
        everyone = psutil.process_iter(["environ", "cmdline"])
        return [each.info["cmdline"] for each in everyone if (each.info["environ"] or {}).get("DEMO_MARK") == mark]

    return os.environ | {"DEMO_MARK": mark, "JAVA_HOME": os.devnull}, survivors


def test_the_dag_on_spark(run_dag, local_glue, monkeypatch):
    if not has_java():
        pytest.skip("Spark needs Java")
    local_glue.engine = "spark"
    monkeypatch.setenv("AIRFLOW__GLUE_PLUS__ASSETS", demo_data.ASSETS)
    demo_data.load(lambda service: local_glue.client(service, direct=True))

    dag = load_example("flights.py")["dag"]

    result = run_dag(dag)

    assert (result.errors, result.state) == ({}, "success")
    calls, job_calls = local_glue.calls(), local_glue.calls(caller="job")
    assert {"glue:StartJobRun", "s3:PutObject"} <= {call.action for call in calls}
    assert denied(airflow_policy(dag), calls) == []
    assert denied(role_policy(demo_data.ROLE, dag), job_calls) == []
    report = local_glue.client("s3", direct=True).get_object(Bucket=demo_data.BUCKET, Key="report/delays.csv")
    assert [list(row.values()) for row in rows(report["Body"].read())] == expected_ranking()
    for run in local_glue.runs():
        extracted, seen = GlueLineageHook().extract(run["JobName"], run["Arguments"]), local_glue.io(run["Id"])
        for side in ("inputs", "outputs"):
            names = {(dataset.platform, dataset.name) for dataset in getattr(extracted, side)}
            # Neither the names of the files that the report reads nor a run's id are in a script.
            touched = {(each["platform"], re.sub(r"/(part-|jr_)[^/]*$", "", each["name"])) for each in seen[side]}
            assert names == touched, (run["JobName"], side)


def test_the_command_without_java(marked):
    environment, survivors = marked

    done = subprocess.run(DEMO, capture_output=True, text=True, env=environment)

    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    table = done.stdout.partition("late_share\n")[2]
    assert [re.split(r" {2,}", line.strip()) for line in table.splitlines()] == expected_ranking()
    for part in (
        "engine: sail",
        "Rows read: 336,776",
        "WARN",
        "8,255 of",
        "7,602 of",
        "glue:flights.clean",
        "Published: s3",
    ):
        assert part in done.stdout
    assert len(done.stdout.splitlines()) < 100
    assert survivors() == []


def test_with_the_ui_a_stricter_gate_stops_the_pipeline_and_airflow_stays_up(marked, tmp_path):
    environment, survivors = marked
    words, output = ["--ui", "--min-score", "0.9", "--port", str(free_port())], tmp_path / "output"

    with output.open("w") as file, subprocess.Popen([*DEMO, *words], stdout=file, env=environment) as demo:
        try:
            until(lambda: "Ctrl+C" in output.read_text() or demo.poll() is not None, output.read_text, timeout=500)
            url, password = re.search(r"is at (\S+) \(user: admin, password: (\S+)\)", output.read_text()).groups()
            login = requests.post(f"{url}/auth/token", json={"username": "admin", "password": password}, timeout=60)
            headers = {"Authorization": f"Bearer {login.json()['access_token']}"}
            tasks = requests.get(f"{url}/api/v2/dags/flights/dagRuns/~/taskInstances", headers=headers, timeout=60)
        finally:
            demo.send_signal(signal.SIGTERM)

    states = {task["task_id"]: task["state"] for task in tasks.json()["task_instances"]}
    assert (states["check_flights_clean"], states["delay_report"]) == ("failed", "upstream_failed")
    for part in ("The gate stopped the pipeline", "yesterday's 842 flights", "Failed rows: 8,255, kept in s3://"):
        assert part in output.read_text()
    assert (demo.returncode, survivors()) == (1, [])


def test_bad_options_get_one_message(local_glue, capsys):
    taken = local_glue.endpoint_url.rpartition(":")[2]

    assert [main(["demo", "--min-score", "90"]), main(["demo", "--ui", "--port", taken])] == [2, 2]
    first, second = capsys.readouterr().err.splitlines()
    assert ("between 0 and 1" in first, "--port" in second) == (True, True)


@pytest.mark.parametrize("typed", [{"last_day": "2012-12-31"}, {"last_day": "2026-01-01"}, {"number_of_workers": 21}])
def test_the_form_refuses_a_day_outside_2013_and_too_many_workers(typed):
    params = load_example("flights.py")["dag"].params

    params.update({"last_day": "2013-06-30", "number_of_workers": 20})
    with pytest.raises(ParamValidationError):
        params.update(typed)
