"""The DynamoDB export beside the Amazon provider's: speed, rate and memory.

Each operator runs in a process of its own, timed from ``execute`` on. DynamoDB is dynamodb_server.py, S3 is the
embedded Glue's, and both add 20 ms to each reply. The rate is what the server counted.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

LATENCY = 0.02
AMPLE = 10**7


def run_operator(kind, options):
    """Runs in the child."""
    from airflow.providers.amazon.aws.transfers.dynamodb_to_s3 import DynamoDBToS3Operator

    from airflow_glue_plus import DynamoDBExportOperator, DynamoDBImportOperator

    if kind == "amazon":
        target = {"s3_bucket_name": "bench", "s3_key_prefix": "amazon/", "file_size": 128 * 2**20}
        operator = DynamoDBToS3Operator(task_id="t", dynamodb_table_name=options["table"], **target)
    else:
        ours = DynamoDBExportOperator if kind == "export" else DynamoDBImportOperator
        operator = ours(task_id="t", **options)
    began, cpu = time.perf_counter(), time.process_time()
    result = operator.execute({"ti": SimpleNamespace(dag_id="d", run_id="r", task_id="t", map_index=-1)})
    seconds, cpu = time.perf_counter() - began, time.process_time() - cpu
    # getrusage would report the parent's size, which a child inherits.
    peak = int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024
    print(json.dumps({"seconds": seconds, "cpu": cpu, "peak": peak, "items": result and result["items"]}))


def main():
    from dynamodb_server import Server

    from airflow_glue_plus.local import LocalGlue

    dynamodb = Server(LATENCY)
    with LocalGlue(port=0) as glue, TemporaryDirectory() as home:
        glue.client("s3").create_bucket(Bucket="bench")
        glue.inject("s3", "*", latency=LATENCY)
        connection = json.loads(glue.connection)
        connection["extra"]["service_config"] = {"dynamodb": {"endpoint_url": dynamodb.url}}
        env = os.environ | {"AIRFLOW_HOME": home, "AIRFLOW_CONN_AWS_DEFAULT": json.dumps(connection)}

        def measure(kind, items, units=AMPLE, **options):
            dynamodb.used.clear()
            # Each export is of a table of its own size, and the import reads the export of its size.
            given = json.dumps({"table": f"items-{items}-units-{units}", "location": f"s3://bench/{items}/", **options})
            done = subprocess.run([sys.executable, __file__, kind, given], env=env, stdout=subprocess.PIPE, check=True)
            result = json.loads(done.stdout.splitlines()[-1])
            assert result["items"] in (None, items), result
            (first, _), *_, (last, final) = dynamodb.used
            return SimpleNamespace(**result, rate=(sum(used for _, used in dynamodb.used) - final) / (last - first))

        print("| Export | Items | Seconds | CPU seconds | Peak MB | Times as fast |\n|---|---|---|---|---|---|")
        theirs = measure("amazon", 100_000)
        rows = [("Amazon provider", 100_000, theirs)]
        for items, segments in ((100_000, 1), (100_000, 8), (1_000_000, 8)):
            rows.append((f"Ours, {segments} segment(s)", items, measure("export", items, segments=segments)))
        for name, items, run in rows:
            ratio = theirs.seconds / run.seconds * items / 100_000
            print(f"| {name} | {items:,} | {run.seconds:.1f} | {run.cpu:.1f} | {run.peak:.0f} | {ratio:.1f} |")

        print("\n| Paced | Capacity | Ratio asked | Ratio used |\n|---|---|---|---|")
        for kind, items, units, options in (
            ("export", 40_000, 500, {"segments": 8, "read_ratio": 0.5}),
            ("export", 3_000, 100, {"segments": 8, "read_ratio": 0.2}),
            ("import", 3_000, 1000, {"write_ratio": 0.5}),
        ):
            asked = options.get("read_ratio") or options["write_ratio"]
            print(f"| {kind} | {units} | {asked} | {measure(kind, items, units, **options).rate / units:.3f} |")


if __name__ == "__main__":
    run_operator(sys.argv[1], json.loads(sys.argv[2])) if len(sys.argv) > 1 else main()
