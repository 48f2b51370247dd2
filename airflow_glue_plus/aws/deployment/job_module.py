"""Passes values between Airflow and a job, from inside the job.

A task with ``results=True`` sends this file with its run as the module ``glue_plus``, for ``report``. Its text is also
the second half of each script that @task.glue_job makes, for ``run``. So it runs on Python 3.7, which Glue 3.0 has, and
imports only the standard library and botocore. A Python shell job without the analytics libraries has no boto3.
"""

import base64
import datetime
import decimal
import json
import multiprocessing
import numbers
import os
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from typing import Any

CALL_ARGUMENT = "glue_plus_call"
REPORT_ARGUMENT = "glue_plus_result"
VERSION = 1
MAX_REPORT_BYTES = 256 * 1024
WRITTEN = "glue-plus-written"  # the key of S3 metadata that holds when a result was stored
TAG = "__type__"
# The types that JSON lacks, by their tags.
READERS: Any = {
    "date": datetime.date.fromisoformat,
    "datetime": datetime.datetime.fromisoformat,
    "decimal": decimal.Decimal,
    "dict": dict,
    "set": set,
    "timedelta": lambda parts: datetime.timedelta(*parts),
    "tuple": tuple,
}


def encode(value: Any, name: str) -> Any:
    """Return JSON's form of a value. ``name`` says, in an error, which value it is."""
    if value is None or isinstance(value, (bool, str)):
        return value
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, float):
        return float(value)
    is_of_numpy = type(value).__module__ == "numpy" and hasattr(value, "dtype")
    if is_of_numpy and value.dtype.kind in "biuf":  # booleans and numbers, as pandas gives for .any() or .mean()
        return encode(value.tolist(), name)
    if isinstance(value, datetime.date):
        return {TAG: ["datetime" if isinstance(value, datetime.datetime) else "date", value.isoformat()]}
    if isinstance(value, datetime.timedelta):
        exact = datetime.timedelta.__add__(datetime.timedelta(), value)  # pendulum's subclass counts its parts anew
        return {TAG: ["timedelta", [exact.days, exact.seconds, exact.microseconds]]}
    if isinstance(value, decimal.Decimal):
        return {TAG: ["decimal", str(value)]}
    if isinstance(value, Mapping):
        pairs = [[encode(key, name), encode(item, f"{name}[{key!r}]")] for key, item in value.items()]
        is_object = all(isinstance(key, str) and key != TAG for key in value)
        return {pair[0]: pair[1] for pair in pairs} if is_object else {TAG: ["dict", pairs]}
    if isinstance(value, (Sequence, set)) and not isinstance(value, (bytes, bytearray)):
        items = [encode(item, f"{name}[{index}]") for index, item in enumerate(value)]
        return (
            {TAG: ["set" if isinstance(value, set) else "tuple", items]} if isinstance(value, (set, tuple)) else items
        )
    raise TypeError(
        f"{name} is of type {type(value).__name__}, which cannot pass between Airflow and Glue. Use None, booleans, "
        "numbers, text, dates, datetimes, timedeltas, or lists, tuples, sets and dicts of these. Pass data by S3 URI."
    )


def loads(text: Any, readers: Any = READERS) -> Any:
    """Read JSON that holds encoded values."""
    return json.loads(text, object_hook=lambda found: readers[found[TAG][0]](found[TAG][1]) if TAG in found else found)


def pack(call: str) -> str:
    """Return a call's JSON as an argument. AWS's guide says that nested JSON arrives whole only if it is encoded."""
    return base64.b64encode(call.encode()).decode()


def unpack(argument: str) -> Any:
    """Return the call in a run's argument. Version 1 of that is plain JSON, which starts as base64 never does."""
    return loads(argument if argument.startswith("{") else base64.b64decode(argument))


def _argument(name: str) -> str:
    """Return an argument of the run, or "". A Ray job has them in the environment, and the others in ``sys.argv``."""
    flag = f"--{name}"
    if flag in sys.argv:
        return sys.argv[sys.argv.index(flag) + 1]
    return os.environ.get(name, "")


def _document(value: Any, name: str) -> bytes:
    return json.dumps({"version": VERSION, "value": encode(value, name)}).encode()


def _store(bucket: str, key: str, document: bytes) -> None:
    import botocore.exceptions
    import botocore.session

    s3: Any = botocore.session.get_session().create_client("s3")
    written = {WRITTEN: repr(time.time())}
    try:
        s3.put_object(Bucket=bucket, Key=key, Body=document, ContentType="application/json", Metadata=written)
    except botocore.exceptions.ClientError as error:
        raise RuntimeError(
            f"Cannot store the result for Airflow at s3://{bucket}/{key}, where the job's role needs s3:PutObject. "
            f"`glue-plus policy` prints what it needs. {error}"
        ) from None


def run(function: Any) -> None:
    """Call a function with the values in the run's argument, and store what it returns if the task wants that."""
    call = unpack(_argument(CALL_ARGUMENT) or "{}")
    value = function(*call.get("args", ()), **call.get("kwargs", {}))
    if call.get("result"):
        bucket, key = call["result"]
        _store(bucket, key, _document(value, "The function's result"))


_place = _argument(REPORT_ARGUMENT)  # read now, as a script may replace sys.argv
_reporting = threading.Lock()
reported: Any = {}
"""All that this process has reported, for a unit test to look at."""


def report(**values: Any) -> None:
    """Hand values to the Airflow task that started this run, as in ``report(rows=3, path="s3://lake/out/")``.

    Calls add up, and the later value of a name wins. In a run that no task asked for results, nothing is stored.
    """
    if _is_worker():
        raise RuntimeError("report() was called in a Spark task or a child process. Call it from the script itself.")
    with _reporting:
        # Through JSON and back, so that a list which the script changes later stays as it was reported.
        merged = {**reported, **loads(_document(values, "report"))["value"]}
        document = _document(merged, "report")
        if len(document) > MAX_REPORT_BYTES:
            raise ValueError(
                f"The reported values take {len(document):,} bytes, and the most is {MAX_REPORT_BYTES:,}. "
                "Write the data to S3, and report its URI."
            )
        if _place:
            bucket, _, key = _place[len("s3://") :].partition("/")
            _store(bucket, key, document)
        else:
            print(f"No Airflow task asked this run for results, so these are not stored: {', '.join(values)}")
        reported.update(merged)


def _is_worker() -> bool:
    """Tell whether this is one of a job's many processes, whose reports would be lost or replace each other."""
    spark_tasks = sys.modules.get("pyspark.taskcontext")
    if spark_tasks and spark_tasks.TaskContext.get():
        return True
    return multiprocessing.current_process().name != "MainProcess"
