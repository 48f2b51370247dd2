"""``glue-plus demo``: run the example pipeline, dags/flights.py, on the embedded Glue."""

from __future__ import annotations

import argparse
import csv
import dataclasses
import json
import signal
import socket
import subprocess
import tempfile
import textwrap
import time
from contextlib import closing, suppress
from importlib import metadata
from pathlib import Path

from airflow_glue_plus.aws.client.calls import Aws
from airflow_glue_plus.catalog.catalog import Catalog
from airflow_glue_plus.cli import FAILED, demo_data
from airflow_glue_plus.cli.demo_airflow import DAGS, HOST, POLL, USER, DemoAirflow
from airflow_glue_plus.cli.local import add_engine_argument, choose_engine
from airflow_glue_plus.errors import InputError, UnsupportedError, needs_extra
from airflow_glue_plus.local.testing.controls import Controls
from airflow_glue_plus.local.testing.isolated import embedded_glue

DAG_ID = "flights"
DAG_FILE = DAGS / "flights.py"
REPORT_KEY = "report/delays.csv"
ENDED = ("success", "failed", "skipped", "upstream_failed")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_engine_argument(parser)
    parser.add_argument(
        "--min-score", type=float, metavar="SHARE", help="the score that the gate asks for; 0.9 stops the pipeline"
    )
    parser.add_argument("--ui", action="store_true", help="run it on a whole Airflow, and leave that running")
    parser.add_argument("--port", type=int, default=8080, help="the port of Airflow's UI (default: %(default)s)")


def run(args: argparse.Namespace) -> int:
    engine = choose_engine(args.engine)
    if args.min_score is not None and not 0 <= args.min_score <= 1:
        raise InputError(f"--min-score must be between 0 and 1, not {args.min_score}.")
    if args.ui:
        _check_free(args.port)
    _check_installed()
    for number in (signal.SIGTERM, signal.SIGHUP):  # end as on Ctrl+C, so that the child processes are cleaned up
        signal.signal(number, signal.default_int_handler)
    with (
        tempfile.TemporaryDirectory(prefix="glue-plus-demo-") as home,
        embedded_glue(engine=engine) as glue,
        closing(DemoAirflow(Path(home), glue.environment, args.port)) as airflow,
    ):
        _say(f"Starting Airflow and the embedded Glue (engine: {engine}). Nothing here reaches AWS.")
        migration = airflow.start("db", "migrate")
        flights = demo_data.load(lambda service: glue.client(service, direct=True))
        _say(f"Loaded {flights:,} flights into s3://{demo_data.BUCKET}/raw/")
        airflow.finish(migration)
        conf = json.dumps({} if args.min_score is None else {"min_score": args.min_score})
        if args.ui:
            processes = _serve_and_trigger(airflow, conf)
        else:
            processes = [airflow.start_module("airflow_glue_plus.cli.demo_run", str(DAG_FILE), conf)]
        _say(f"\nRunning {DAG_FILE}")
        succeeded = _follow(airflow, processes)
        _show_results(airflow, glue, succeeded)
        if args.ui:
            _say(f"\nAirflow is at {airflow.url} (user: {USER}, password: {airflow.password}). Press Ctrl+C to stop.")
            with suppress(KeyboardInterrupt):
                while True:
                    airflow.check(processes)
                    time.sleep(1)
    return 0 if succeeded else FAILED


def _say(text: object) -> None:
    print(text, flush=True)


def _check_installed() -> None:
    """Refuse at once what would otherwise fail minutes later, in Airflow's log."""
    # Asked of the metadata, as an import of Airflow would write to the user's own Airflow home.
    if not any(metadata.distributions(name="apache-airflow-task-sdk")):
        raise UnsupportedError(
            "The demo needs Airflow 3.0 or later, as its DAG imports airflow.sdk. "
            "`glue-plus local` and the pytest fixtures work with this Airflow."
        )
    with needs_extra("quality,iceberg", "The demo"):
        import duckdb  # noqa: F401
        import pyarrow  # noqa: F401
        import pyiceberg  # noqa: F401


def _check_free(port: int) -> None:
    try:
        socket.create_server((HOST, port)).close()
    except (OSError, OverflowError) as error:
        raise InputError(f"Airflow cannot listen on port {port}: {error}. Choose another with --port.") from None


def _serve_and_trigger(airflow: DemoAirflow, conf: str) -> list[subprocess.Popen[bytes]]:
    services = airflow.serve()
    while not airflow.knows(DAG_ID):
        airflow.check(services)
        time.sleep(POLL)
    for command in [airflow.start("dags", "unpause", DAG_ID), airflow.start("dags", "trigger", DAG_ID, "--conf", conf)]:
        airflow.finish(command)
    return services


def _follow(airflow: DemoAirflow, processes: list[subprocess.Popen[bytes]]) -> bool:
    """Print each task as it starts and ends. Return whether the DAG run succeeded."""
    shown = set()
    while True:
        # Asked before the state: a process that ends between the two looks has then left its last state.
        stopped = any(process.poll() is not None for process in processes)
        state = airflow.state(DAG_ID)
        for task in airflow.tasks(DAG_ID):
            if task.state in ("running", *ENDED) and (task.id, task.state) not in shown:
                shown.add((task.id, task.state))
                line = f"  {task.id:<22}{task.state}"
                # Airflow 3.0 can store a duration below zero for a task that was deferred.
                if task.seconds and task.seconds > 0 and task.state in ("success", "failed"):
                    line += f" in {task.seconds:.0f} s"
                _say(line)
        if state in ENDED:
            return state == "success"
        if stopped:
            raise airflow.failure("Airflow stopped before the DAG run ended")
        time.sleep(POLL)


def _show_results(airflow: DemoAirflow, glue: Controls, succeeded: bool) -> None:
    from airflow_glue_plus.discovery.job_lineage import job_lineage
    from airflow_glue_plus.lineage.render import render
    from airflow_glue_plus.quality.report import XCOM_KEY, Report

    reports = [Report.from_dict(stored) for stored in airflow.xcoms(DAG_ID, XCOM_KEY)]
    aws = Aws(lambda service, _: glue.client(service, direct=True))
    runs = glue.runs()
    if succeeded:
        jobs = {run["JobName"]: job_lineage(aws, run["JobName"], run["Arguments"]).lineage for run in runs}
        datasets = {name: dataclasses.replace(lineage, flows=()) for name, lineage in jobs.items()}
        _section("Lineage, read from the scripts (`glue-plus lineage SCRIPT` adds the columns)", render(datasets))
    for report in reports:
        _section("Data quality", str(report))
        if rows := report.metrics.get("Dataset.*.RowCount"):
            _say(f"\nRows read: {rows:,.0f}")
    if succeeded:
        text = aws.s3.get_object(Bucket=demo_data.BUCKET, Key=REPORT_KEY)["Body"].read().decode()
        _section(f"Airlines by mean arrival delay in minutes (s3://{demo_data.BUCKET}/{REPORT_KEY})", _table(text))
    elif failed := [run for run in runs if run["JobRunState"] != "SUCCEEDED"]:
        _say(f"\nJob {failed[0]['JobName']} ended as {failed[0]['JobRunState']}: {failed[0].get('ErrorMessage', '')}")
    elif any(not report.passed for report in reports):
        rows = sum(batch.num_rows for batch in Catalog(aws.glue, aws.s3).scan(demo_data.CLEAN).reader([]))
        _say("\nThe gate stopped the pipeline, so no report was written.")
        _say(f"{demo_data.CLEAN} can still be read, and has yesterday's {rows:,} flights.")
    else:
        _say(f"\n{airflow.failure('The DAG run failed')}")


def _section(title: str, text: str) -> None:
    _say(f"\n{title}\n{textwrap.indent(text, '  ')}")


def _table(text: str) -> str:
    rows = list(csv.reader(text.splitlines()))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
