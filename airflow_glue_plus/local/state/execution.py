"""Really execute a run's script, in processes that see nothing of the user's environment."""

from __future__ import annotations

import json
import os
import site
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from airflow_glue_plus.local.environment import PACKAGE, is_lent
from airflow_glue_plus.local.java import has_java
from airflow_glue_plus.local.lake_jars import has_jars
from airflow_glue_plus.local.protocol.calls import JOB_KEY
from airflow_glue_plus.local.protocol.clients import SECRET_KEY
from airflow_glue_plus.local.protocol.replies import ApiError, Json
from airflow_glue_plus.local.state import job_rules
from airflow_glue_plus.local.state.cloud import Region

SUPERVISOR = Path(__file__).with_name("supervisor.py")
RUNTIME = "airflow_glue_plus.local.runtime"
INHERITED_VARIABLES = ("PATH", "JAVA_HOME", "LANG")
MAX_LINE_BYTES = 256 * 1024
MAX_ERROR_LENGTH = 4000
READER_JOIN_SECONDS = 5
SAIL_ONLY = ("iceberg", "delta")  # Spark would need jars for them
UNRUNNABLE = {job_rules.STREAMING: "streaming jobs", job_rules.RAY: "Ray jobs"}


@dataclass
class ExecutionResult:
    """What a script left behind."""

    error: str | None
    io: Json | None = None  # the datasets that it read and wrote
    bookmark: Json | None = None  # what it committed


def why_not_executable(glue: Region, job: Json, arguments: dict[str, str]) -> str | None:
    """Return the message for a run whose script cannot be executed here, or None if it can."""
    what = UNRUNNABLE.get(job["Command"]["Name"])
    if what is None and arguments.get("--job-language", "").lower() == "scala":
        what = "Scala jobs"
    if what:
        return f"The embedded Glue cannot run {what}. Give the run an outcome with script_run() to test around it."
    if glue.cloud.endpoint_url is None:
        return "A simulated Glue executes no scripts. Give the run an outcome with script_run(), or use LocalGlue."
    if "--job-bookmark-from" in arguments or "--job-bookmark-to" in arguments:
        return "The embedded Glue does not support --job-bookmark-from and --job-bookmark-to."
    for name in job.get("Connections", {}).get("Connections", []):
        try:
            glue.call("GetConnection", Name=name)
        except ApiError:
            return f"Unable to resolve any valid connection: the job's connection '{name}' does not exist."
    return None


class Execution:
    """One run's script, executed by ``runtime`` under ``supervisor.py``.

    The two sides share a temporary folder: ``spec.json`` says what to run, and the script's process leaves
    ``error.txt``, ``io.json`` and ``bookmark.json``. ``log`` gets ``output`` or ``error``, and a line.
    """

    def __init__(
        self,
        glue: Region,
        job: Json,
        run_id: str,
        arguments: dict[str, str],
        bookmark: Json | None,
        log: Callable[[str, str], None],
    ) -> None:
        self._log = log
        self._lock = threading.Lock()
        self._killed = False
        self._process: subprocess.Popen[bytes] | None = None
        self._spec: Json = {
            "endpoint_url": glue.cloud.endpoint_url,
            "region": glue.name,
            "command": job["Command"]["Name"],
            "engine": glue.cloud.engine,
            "job_name": job["Name"],
            "run_id": run_id,
            "glue_version": job["GlueVersion"],
            "script_location": arguments.get("--scriptLocation", job["Command"]["ScriptLocation"]),
            "arguments": arguments,
            "bookmark": bookmark,
        }

    def run(self) -> ExecutionResult:
        """Block until the script and everything that it started have ended."""
        if self._spec["engine"] == "auto":
            self._spec["engine"] = self._choose_engine()
        with tempfile.TemporaryDirectory(prefix="glue-plus-run-", ignore_cleanup_errors=True) as name:
            workdir = Path(name)
            (workdir / "tmp").mkdir()
            (workdir / "spec.json").write_text(json.dumps(self._spec | {"workdir": name}))
            code = self._supervise(workdir)
            error = None
            if code:
                error = _read_text(workdir / "error.txt")[:MAX_ERROR_LENGTH] or f"Command failed with exit code {code}"
            return ExecutionResult(error, _read_json(workdir / "io.json"), _read_json(workdir / "bookmark.json"))

    def kill(self) -> None:
        """Have the supervisor end the run's processes. Doesn't wait."""
        with self._lock:
            self._killed = True
            if self._process and self._process.stdin:
                with suppress(OSError, ValueError):  # it has ended already
                    self._process.stdin.write(b"x")

    def _choose_engine(self) -> str:
        needs_sail = any(has_jars(self._spec["arguments"], format) for format in SAIL_ONLY)
        if self._spec["command"] == job_rules.ETL and not needs_sail and has_java():
            return "spark"
        return "sail"

    def _supervise(self, workdir: Path) -> int:
        """Run the script, pass on what it prints, and return its exit code."""
        command = [sys.executable, "-m", RUNTIME, str(workdir / "spec.json")]
        with self._lock:
            if self._killed:
                return 1
            process = subprocess.Popen(
                [sys.executable, "-P", str(SUPERVISOR), str(os.getpid()), str(workdir), *command],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                cwd=workdir,
                env=self._environment(workdir),
                start_new_session=True,
            )
            self._process = process
        with process:
            pipes = {"output": process.stdout, "error": process.stderr}
            readers = [threading.Thread(target=self._relay, args=pipe, daemon=True) for pipe in pipes.items()]
            for reader in readers:
                reader.start()
            code = process.wait()
            for reader in readers:
                reader.join(READER_JOIN_SECONDS)
        return code

    def _relay(self, stream: str, pipe: IO[bytes]) -> None:
        with os.fdopen(os.dup(pipe.fileno()), "rb") as buffered:
            while line := buffered.readline(MAX_LINE_BYTES):
                self._log(stream, line.decode(errors="replace").rstrip("\r\n"))

    def _environment(self, workdir: Path) -> dict[str, str]:
        environment = {"LANG": "C.UTF-8"}
        for name in INHERITED_VARIABLES:
            if name in os.environ:
                environment[name] = os.environ[name]
        if site.ENABLE_USER_SITE:  # with another HOME, Python would lose what `pip install --user` installed
            environment["PYTHONUSERBASE"] = site.getuserbase()
        if is_lent():
            environment["PYTHONPATH"] = str(PACKAGE.parent)
        return environment | {
            "HOME": str(workdir),
            "TMPDIR": str(workdir / "tmp"),
            "PYTHONUNBUFFERED": "1",
            "AWS_ACCESS_KEY_ID": JOB_KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
            "AWS_ENDPOINT_URL": self._spec["endpoint_url"],
            "AWS_REGION": self._spec["region"],
            "AWS_DEFAULT_REGION": self._spec["region"],
            "AWS_EC2_METADATA_DISABLED": "true",
        }


def _read_text(path: Path) -> str:
    """Return the text of a file that the run may have left, or empty text."""
    if not path.is_file():
        return ""
    return path.read_text(errors="replace").strip()


def _read_json(path: Path) -> Json | None:
    content: Json | None = json.loads(_read_text(path) or "null")
    return content
