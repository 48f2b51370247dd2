"""What a test can do to the embedded Glue, whether that runs in this process or in another."""

from __future__ import annotations

import json
import os
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from airflow_glue_plus.errors import InputError, needs_extra
from airflow_glue_plus.local.protocol.calls import REGION, SERVICE_KEY, USER_KEY, Call
from airflow_glue_plus.local.protocol.clients import SECRET_KEY
from airflow_glue_plus.local.protocol.replies import Json
from airflow_glue_plus.local.testing import folders

if TYPE_CHECKING:
    import pyarrow as pa


POLL_SECONDS = 0.05
ASSETS_BUCKET = "glue-plus-assets"


class Controls(ABC):
    """The methods of ``LocalGlue``, ``SimulatedGlue`` and ``RemoteGlue``.

    Most send one control operation, which ``api/controls.py`` checks and carries out.
    """

    @property
    @abstractmethod
    def endpoint_url(self) -> str:
        """The address to give to any AWS client."""

    @abstractmethod
    def _client(self, service: str, region: str, access_key: str) -> Any:
        """Return a boto3 client that signs with this key."""

    @abstractmethod
    def _control(self, operation: str, /, **params: Any) -> Json:
        """Carry out a control operation and return its reply. Raises ``InputError`` if it is refused."""

    @property
    def connection(self) -> str:
        """The Airflow connection, as JSON for ``AIRFLOW_CONN_AWS_DEFAULT``."""
        extra = {"region_name": REGION, "endpoint_url": self.endpoint_url}
        return json.dumps({"conn_type": "aws", "login": USER_KEY, "password": SECRET_KEY, "extra": extra})

    @property
    def environment(self) -> dict[str, str]:
        """The variables that point Airflow's ``aws_default``, boto3 and the AWS CLI here, and away from any account."""
        return {
            "AIRFLOW_CONN_AWS_DEFAULT": self.connection,
            "AWS_ENDPOINT_URL": self.endpoint_url,
            "AWS_ACCESS_KEY_ID": USER_KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
            "AWS_DEFAULT_REGION": REGION,
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        }

    @property
    def engine(self) -> str:
        """The engine of Spark runs that start from now on: ``spark``, ``sail`` or ``auto``."""
        return str(self._control("ReadEngine")["engine"])

    @engine.setter
    def engine(self, engine: str) -> None:
        self._control("SetEngine", engine=engine)

    def client(self, service: str, *, region: str = REGION, direct: bool = False) -> Any:
        """A boto3 client that never retries. A ``direct`` one meets no faults and stays out of ``calls``."""
        return self._client(service, region, SERVICE_KEY if direct else USER_KEY)

    def reset(self) -> None:
        """End every run, and forget all jobs, data, faults, scripted outcomes and settings."""
        self._control("Reset")

    def create_assets(self) -> str:
        """Create a bucket for uploaded scripts, and return the value for ``[glue_plus] assets``."""
        self._direct("s3").create_bucket(Bucket=ASSETS_BUCKET)
        return f"s3://{ASSETS_BUCKET}/"

    def load_folder(self, folder: str | os.PathLike[str]) -> dict[str, int]:
        """Copy each folder in ``folder`` to a bucket of its name. Return the number of files in each."""
        return folders.load_folder(self._direct("s3"), Path(folder))

    def load_table(
        self,
        name: str,
        rows: Any,
        *,
        location: str | None = None,
        format: str = "parquet",
        partition_by: Sequence[str] = (),
    ) -> None:
        """Create the table ``db.table``, with its database and bucket, or replace it.

        :param rows: An Arrow table, a pandas frame, a list of dicts, a dict of lists, or the path of a CSV file with a
            header, a JSON Lines file or a Parquet file.
        :param location: Where its files go. By default that is ``s3://warehouse/db/table/``.
        """
        with needs_extra("tables", "load_table"):
            from airflow_glue_plus.local.testing import data

        data.load_table(self._direct, name, rows, location, format, partition_by)

    def read_table(self, name: str) -> pa.Table:
        """All rows of the table ``db.table``, or of the Parquet files under an ``s3://`` prefix."""
        with needs_extra("tables", "read_table"):
            from airflow_glue_plus.local.testing import data

        return data.read_table(self._direct, name)

    def load_jdbc(self, url: str, table: str, rows: Any) -> None:
        """Create a table in the stand-in for a database, or replace it. The URL's host is never reached.

        :param url: A JDBC URL, or the name of a Glue connection that has one.
        :param table: Its name as a query would write it, such as ``public.orders``.
        :param rows: Whatever ``load_table`` takes.
        """
        with needs_extra("tables", "load_jdbc"):
            from airflow_glue_plus.local.jdbc import messages
            from airflow_glue_plus.local.testing import data

        packed = messages.pack(data.arrow_table(rows))
        self._control("WriteJdbc", url=self._jdbc_url(url), table=table, rows=packed, mode="overwrite")

    def read_jdbc(self, url: str, table: str) -> pa.Table:
        """All rows of a table in the stand-in for a database. The arguments are those of ``load_jdbc``."""
        with needs_extra("tables", "read_jdbc"):
            from airflow_glue_plus.local.jdbc import messages

        return messages.unpack(self._control("QueryJdbc", url=self._jdbc_url(url), table=table)["rows"])

    def _jdbc_url(self, url: str) -> str:
        from airflow_glue_plus.local.jdbc import messages

        if ":" in url:
            return url
        glue = self._direct("glue")
        try:
            connection = glue.get_connection(Name=url)["Connection"]
        except glue.exceptions.EntityNotFoundException:
            raise InputError(f"'{url}' is neither a JDBC URL nor the name of a Glue connection.") from None
        return messages.connection_url(url, connection["ConnectionProperties"])

    def _direct(self, service: str) -> Any:
        return self.client(service, direct=True)

    def script_run(
        self,
        job: str,
        state: str = "SUCCEEDED",
        *,
        seconds: float = 0,
        hold: bool = False,
        error: str | None = None,
        output: Sequence[str] | str = (),
        error_output: Sequence[str] | str = (),
        times: int | None = 1,
    ) -> None:
        """Decide how the next run of a job ends, without executing it. Call it again for the run after that.

        :param job: A job's name, which need not exist yet, or ``*`` for any job that has no outcome of its own.
        :param state: The last state. Any word in capitals is allowed, so that a state new to a client can be tried.
            A held run shows a state that isn't final while it is held.
        :param seconds: How long it runs. The job's timeout and stop requests still apply.
        :param hold: Run until ``release`` is called.
        :param error: The run's ``ErrorMessage``.
        :param output: Lines for the output log, written when the run begins.
        :param error_output: Lines for the error log.
        :param times: How many runs end so, Glue's own retries included. None means all from now on.
        """
        self._control(
            "Script",
            kind="job",
            name=job,
            state=state,
            seconds=seconds,
            hold=hold,
            error=error,
            output=_lines(output),
            error_output=_lines(error_output),
            times=times,
        )

    def script_crawl(
        self,
        crawler: str,
        state: str = "SUCCEEDED",
        *,
        seconds: float = 0,
        hold: bool = False,
        error: str | None = None,
        output: Sequence[str] | str = (),
        times: int | None = 1,
    ) -> None:
        """As ``script_run``, for a crawl. The states are ``SUCCEEDED``, ``FAILED`` and ``CANCELLED``."""
        self._control(
            "Script",
            kind="crawler",
            name=crawler,
            state=state,
            seconds=seconds,
            hold=hold,
            error=error,
            output=_lines(output),
            times=times,
        )

    def release(self, name: str, state: str | None = None, *, error: str | None = None) -> None:
        """End the scripted runs of a job, one run by its id, or a crawler's crawl: as scripted, or in ``state``."""
        self._control("Release", name=name, state=state, error=error)

    def inject(
        self,
        service: str,
        operation: str = "*",
        error: str | None = None,
        *,
        status: int | None = None,
        message: str | None = None,
        drop: bool = False,
        after: bool = False,
        latency: float = 0,
        times: int | None = None,
        seconds: float | None = None,
        skip: int = 0,
        resource: str = "*",
        caller: str = "user",
    ) -> None:
        """Make calls go wrong: ``times`` of them, those of the next ``seconds``, or all until ``clear_faults``.

        :param service: A service as IAM names it (``glue``, ``logs``, ``s3``), or ``*``.
        :param operation: An operation (``StartJobRun``) or a pattern (``Get*``).
        :param error: The error code, such as ``ThrottlingException``.
        :param status: The HTTP status. By default it is the one that goes with ``error``.
        :param message: The error's text.
        :param drop: Close the connection without an answer.
        :param after: Let the call take effect first, so that only its reply is lost.
        :param latency: Seconds to wait before the call is carried out.
        :param skip: Let this many matching calls through first.
        :param resource: Only calls on an ARN that ends in this pattern, such as ``job/nightly``.
        :param caller: ``job`` to hit the calls of running scripts instead of yours.
        """
        self._control(
            "Inject",
            service=service,
            operation=operation,
            error=error,
            status=status,
            message=message,
            drop=drop,
            after=after,
            latency=latency,
            times=times,
            seconds=seconds,
            skip=skip,
            resource=resource,
            caller=caller,
        )

    def expire_credentials(self, *, times: int | None = None, seconds: float | None = None) -> None:
        """Refuse every access key used so far as expired. STS still answers, and new keys work."""
        self._control("ExpireCredentials", times=times, seconds=seconds)

    def clear_faults(self) -> None:
        """Remove the faults that ``inject`` and ``expire_credentials`` have set."""
        self._control("ClearFaults")

    def configure(self, **settings: float) -> None:
        """Set delays, in seconds, and quotas. Delays are 0 to begin with.

        :param listing_lag: How long a new run or crawl is missing from GetJobRuns or ListCrawls.
        :param slot_lag: How long a finished run still counts against ``MaxConcurrentRuns``.
        :param start_delay: How long a run is ``STARTING``.
        :param stop_delay: How long a run or a crawl that was told to stop is ``STOPPING``.
        :param retry_delay: The pause before Glue's own retry or restart appears.
        :param crawler_start_lag: How long GetCrawler still says ``READY`` after a start.
        :param crawler_cooldown: How long a crawler is ``STOPPING`` after its crawl.
        :param empty_log_pages: How many empty pages GetLogEvents gives before each page that has events.
        :param max_runs: The account's quota of concurrent runs, 2000 to begin with.
        :param max_dpus: The account's quota of DPUs, unlimited to begin with.
        """
        self._control("Configure", **settings)

    def advance(self, seconds: float) -> None:
        """Move Glue's clock forward, so that whatever is due in that time, such as a timeout, happens now."""
        self._control("Advance", seconds=seconds)

    def now(self) -> float:
        """Glue's time, in seconds since the epoch."""
        return float(self._control("Advance", seconds=0)["now"])

    def calls(self, service: str = "*", operation: str = "*", *, caller: str = "user") -> list[Call]:
        """The calls made so far, oldest first. ``caller="job"`` gives those of running scripts."""
        found = self._control("Calls", service=service, operation=operation, caller=caller)
        return [Call(**call) for call in found["calls"]]

    def clear_calls(self) -> None:
        """Forget the calls made so far."""
        self._control("ClearCalls")

    def runs(self, job: str = "*") -> list[Json]:
        """The runs of a job as GetJobRun gives them, oldest first, whatever faults and lags are set."""
        return list(self._control("Runs", job=job)["runs"])

    def wait(self, name: str, state: str | None = None, *, timeout: float = 300) -> Json:
        """Wait until a run, or a job's latest run, has ended or is in ``state``. Return it as GetJobRun would."""
        deadline = time.monotonic() + timeout
        while True:
            found = self._control("Run", name=name)
            run = found.get("run")
            if run and state and run["JobRunState"] == state:
                return cast(Json, run)
            if run and not state and found["ended"]:
                return cast(Json, run)
            if time.monotonic() > deadline:
                seen = f"it is {run['JobRunState']}" if run else "there is no such run"
                raise TimeoutError(f"Waited {timeout} s for '{name}' to be {state or 'over'}, but {seen}.")
            time.sleep(POLL_SECONDS)

    def log(self, name: str, stream: str = "output") -> str:
        """The ``output`` or ``error`` log of a run, or of a job's latest run."""
        return str(self._control("ReadLog", name=name, stream=stream)["text"])

    def write_log(self, name: str, lines: Sequence[str] | str, stream: str = "output") -> None:
        """Add lines to the log of a run, or of a job's latest run."""
        self._control("WriteLog", name=name, lines=_lines(lines), stream=stream)

    def io(self, name: str) -> Json:
        """What a finished run, or a job's latest, read and wrote: ``inputs`` and ``outputs``, by platform and name."""
        return self._control("ReadIo", name=name)


def _lines(text: Sequence[str] | str) -> list[str]:
    return text.splitlines() if isinstance(text, str) else list(text)
