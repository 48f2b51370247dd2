"""A real Airflow on loopback: API server, scheduler and triggerer, driven through the REST API."""

import contextlib
import json
import os
import signal
import socket
import sqlite3
import subprocess
import sys
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil
import requests

ROOT = Path(__file__).parents[2]
PASSWORDS = {"admin": "admin-password", "viewer": "viewer-password"}
COMMANDS = {
    "api-server": ["api-server", "--host", "127.0.0.1"],
    "scheduler": ["scheduler", "--skip-serve-logs"],
    "triggerer": ["triggerer", "--skip-serve-logs"],
}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def until(condition, what="the condition", timeout=240):
    """Return the first true value of ``condition()``."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Waited {timeout} s for {what() if callable(what) else what}"
        time.sleep(0.4)
    return value


class Collector(ThreadingHTTPServer):
    """Keeps the JSON bodies that are posted to it."""

    def __init__(self):
        self.events = events = []

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                events.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
                self.send_response(200)
                self.end_headers()

            def log_message(self, *args):
                pass

        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()


class Airflow:
    def __init__(self, home, glue_connection):
        self.home = home
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.lineage = Collector()
        self.processes = {}
        folders = {"examples": ROOT / "dags", "tests": ROOT / "tests/e2e/dags"}
        bundle = "airflow.dag_processing.bundles.local.LocalDagBundle"
        bundles = [{"name": name, "classpath": bundle, "kwargs": {"path": str(path)}} for name, path in folders.items()]
        (home / "passwords.json").write_text(json.dumps(PASSWORDS))
        settings = {
            "api.base_url": self.url,
            "api.port": self.port,
            "api_auth.jwt_secret": uuid.uuid4().hex * 2,
            "core.execution_api_server_url": f"{self.url}/execution/",
            "core.parallelism": 6,
            "core.simple_auth_manager_passwords_file": home / "passwords.json",
            "core.simple_auth_manager_users": "admin:admin,viewer:viewer",
            "dag_processor.dag_bundle_config_list": json.dumps(bundles),
            "glue_plus.assets": "s3://glue-plus-demo/assets/",
            "glue_plus.listing_lag": 5,
            "glue_plus.poll_interval": 1,
            "openlineage.transport": json.dumps({"type": "http", "url": self.lineage.url}),
            "openlineage.selective_enable": True,
            "openlineage.execution_timeout": 120,
            "scheduler.scheduler_idle_sleep_time": 0.5,
            "triggerer.job_heartbeat_sec": 1,
            "triggerer.triggerer_health_check_threshold": 10,
            "workers.min_heartbeat_interval": 1,
        }
        self.env = {
            **os.environ,
            **{f"AIRFLOW__{name.replace('.', '__').upper()}": str(value) for name, value in settings.items()},
            "AIRFLOW_HOME": str(home),
            "AIRFLOW_CONN_AWS_DEFAULT": glue_connection,
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        }

    def __enter__(self):
        try:
            self.cli("db", "migrate")
            with contextlib.closing(sqlite3.connect(self.home / "airflow.db")) as database:
                database.execute("PRAGMA journal_mode=WAL")
            for name in COMMANDS:
                self.start(name)
            self.cli("dags", "reserialize")  # once: a DAG processor would only take CPU from the tests
            self.wait_for_api(self.url)
            self.session = self.login("admin")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for name in list(self.processes):
            self.stop(name, signal.SIGKILL)
        self.lineage.shutdown()

    def cli(self, *words, env=None):
        done = subprocess.run(
            [sys.executable, "-m", "airflow", *words], env=self.env | (env or {}), capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
        return done.stdout

    def start(self, name, command=None, env=None):
        """Start a component. Give ``command`` to start a second one under another name."""
        with (self.home / f"{name}.log").open("ab") as log:
            self.processes[name] = psutil.Popen(
                [sys.executable, "-m", "airflow", *(command or COMMANDS[name])],
                env=self.env | (env or {}),
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def send(self, name, number):
        """Send a signal to a component and all its children."""
        family = [self.processes[name], *self.processes[name].children(recursive=True)]
        for process in family:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.send_signal(number)
        return family

    def stop(self, name, number=signal.SIGKILL):
        family = self.send(name, number)
        self.processes.pop(name).wait(120)
        for process in family[1:]:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()

    def log(self, name):
        return (self.home / f"{name}.log").read_text(errors="replace")

    def wait_for_api(self, url):
        def listening():
            with contextlib.suppress(requests.ConnectionError):
                return requests.get(f"{url}/api/v2/monitor/health", timeout=120).ok

        until(listening, lambda: f"the API server:\n{self.log('api-server')[-2000:]}", timeout=400)

    def login(self, user):
        reply = requests.post(
            f"{self.url}/auth/token", json={"username": user, "password": PASSWORDS[user]}, timeout=120
        )
        session = requests.Session()
        session.headers.update({"Authorization": f"Bearer {reply.json()['access_token']}", "Connection": "close"})
        return session

    def api(self, method, path, body=None, **params):
        # On SQLite, Airflow's audit log can deadlock with a task's heartbeat. The request then has changed nothing.
        for _ in range(3):
            reply = self.session.request(method, f"{self.url}/api/v2/{path}", json=body, params=params, timeout=120)
            if reply.status_code != 500 or "Database error" not in reply.text:
                break
        assert reply.ok, f"{method} {path}: {reply.status_code} {reply.text}"
        return reply.json() if reply.content else None

    def set_paused(self, dag_id, paused):
        self.api("PATCH", f"dags/{dag_id}", {"is_paused": paused})

    def trigger(self, dag_id, conf=None):
        """Unpause the DAG and start a run."""
        self.set_paused(dag_id, False)
        run = self.api(
            "POST",
            f"dags/{dag_id}/dagRuns",
            {"logical_date": None, "conf": conf or {}, "dag_run_id": f"test_{uuid.uuid4().hex[:8]}"},
        )
        return DagRun(self, dag_id, run["dag_run_id"])

    def runs(self, dag_id):
        listed = self.api("GET", f"dags/{dag_id}/dagRuns", order_by="id")["dag_runs"]
        return [DagRun(self, dag_id, run["dag_run_id"]) for run in listed]


class DagRun:
    def __init__(self, airflow, dag_id, run_id):
        self.airflow, self.dag_id, self.run_id = airflow, dag_id, run_id
        self.path = f"dags/{dag_id}/dagRuns/{requests.utils.quote(run_id, safe='')}"

    def tasks(self):
        return {ti["task_id"]: ti for ti in self.airflow.api("GET", f"{self.path}/taskInstances")["task_instances"]}

    def states(self):
        return {task_id: ti["state"] for task_id, ti in self.tasks().items()}

    def wait(self, timeout=400):
        """Return the run's final state."""

        def final():
            state = self.airflow.api("GET", self.path)["state"]
            return state in ("success", "failed") and state

        return until(final, lambda: f"{self.dag_id} to end: {self.states()}", timeout)

    def wait_for(self, task_id, *states, try_number=None):
        def reached():
            ti = self.tasks()[task_id]
            return ti["state"] in states and try_number in (None, ti["try_number"]) and ti

        return until(reached, lambda: f"{task_id} to be {states}: {self.states()}\n{self.log(task_id)[-3000:]}")

    def xcom(self, task_id, key="return_value"):
        path = f"{self.path}/taskInstances/{task_id}/xcomEntries/{key}"
        return self.airflow.api("GET", path, deserialize=True, stringify=False)["value"]

    def log(self, task_id):
        """Return the messages of all tries, the triggerer's included."""
        folder = self.airflow.home / f"logs/dag_id={self.dag_id}/run_id={self.run_id}/task_id={task_id}"
        return "\n".join(path.read_text() for path in sorted(folder.rglob("*.log*")))

    def clear(self, *task_ids, downstream=False, only_failed=False):
        body = {"dag_run_id": self.run_id, "task_ids": task_ids, "include_downstream": downstream}
        self.airflow.api(
            "POST", f"dags/{self.dag_id}/clearTaskInstances", body | {"dry_run": False, "only_failed": only_failed}
        )

    def mark(self, task_id, state):
        self.airflow.api("PATCH", f"{self.path}/taskInstances/{task_id}", {"new_state": state})
