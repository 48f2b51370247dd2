"""Twelve rules on 10 million Parquet rows: time beside a hand-written DuckDB query and soda-core, and memory.

    python benchmarks/quality_gate.py

Each measurement is a process of its own, timed after its imports. soda-core is run through uv, if that is installed.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROWS, FILES, REPEATS, COPIES = 10_000_000, 20, 3, 10
SODA = ["uv", "run", "-q", "--no-project", "--isolated", "--with", "soda-core-duckdb==3.3.20,setuptools", "python"]
EMAIL = "[a-z0-9]+@[a-z]+[.]com"
MAKE = """
    SELECT (i * 7919) % {rows} AS id, ['new', 'paid', 'shipped', 'returned'][1 + (hash(i, 1) % 4)::INT] AS status,
        ['DE', 'FR', 'US', 'JP', 'BR'][1 + (hash(i, 2) % 5)::INT] AS country, (hash(i) % 50000) / 100 + 1 AS amount,
        (1 + hash(i, 3) % 9)::INT AS quantity, md5(i::VARCHAR) AS note,
        if(i % 50 = 0, NULL, 'u' || hash(i, 4) % 999983 || '@example.com') AS email
    FROM range({start}, {end}) AS t(i)"""
RULES = f"""Rules = [
    RowCount > 0, IsComplete "id", IsUnique KEY, Completeness "email" > 0.9,
    ColumnValues "status" in ["new", "paid", "shipped", "returned"], ColumnValues "amount" between 0 and 1000,
    ColumnLength "country" = 2, ColumnValues "email" matches "{EMAIL}" with threshold > 0.9,
    Mean "amount" between 200 and 300, StandardDeviation "amount" < 200, Sum "quantity" > 0,
    DistinctValuesCount "country" <= 5
]"""
QUERY = f"""
    SELECT count(*) > 0, count(id) = count(*), count(DISTINCT id) = count(id), count(email) / count(*) > 0.9,
        bool_and(status IN ('new', 'paid', 'shipped', 'returned')), min(amount) > 0 AND max(amount) < 1000,
        bool_and(length(country) = 2), count_if(regexp_full_match(email, '{EMAIL}')) / count(*) > 0.9,
        avg(amount) BETWEEN 200 AND 300, stddev_pop(amount) < 200, sum(quantity) > 0, count(DISTINCT country) <= 5
    FROM orders"""
CHECKS = f"""
checks for orders:
  - row_count > 0
  - missing_count(id) = 0
  - duplicate_count(id) = 0
  - missing_percent(email) < 10
  - invalid_count(status) = 0: {{valid values: [new, paid, shipped, returned]}}
  - invalid_count(amount) = 0: {{valid min: 0, valid max: 1000}}
  - invalid_count(country) = 0: {{valid length: 2}}
  - invalid_percent(email) < 10: {{valid regex: '^{EMAIL}$'}}
  - avg(amount) between 200 and 300
  - stddev_pop(amount) < 200
  - sum(quantity) > 0
  - countries <= 5: {{countries expression: count(DISTINCT country)}}
"""


def view_of(folder):
    import duckdb

    connection = duckdb.connect()
    connection.execute("SET enable_progress_bar = false")
    connection.read_parquet(f"{folder}/*.parquet").create_view("orders")
    return connection


def by_hand(folder):
    import duckdb  # noqa: F401

    return lambda: {"passed": sum(view_of(folder).execute(QUERY).fetchone())}


def soda(folder):
    # soda-core sends usage statistics unless a file in the home folder, read at import, says not to.
    (Path(folder) / ".soda").mkdir(exist_ok=True)
    (Path(folder) / ".soda/config.yml").write_text("send_anonymous_usage_stats: false")
    os.environ.update(HOME=folder, OTEL_SDK_DISABLED="true")
    from soda.scan import Scan

    def run():
        scan = Scan()
        scan.add_duckdb_connection(view_of(folder))
        scan.set_data_source_name("duckdb")
        scan.add_sodacl_yaml_str(CHECKS)
        scan.execute()
        return {"passed": sum(check["outcome"] == "pass" for check in scan.get_scan_results()["checks"])}

    return run


def ours(folder):
    import pyarrow as pa
    import pyarrow.dataset

    from airflow_glue_plus.quality import evaluate

    evaluate("Rules = [RowCount > 0]", {"primary": pa.table({"imports": [1]})})
    rules = RULES.replace("KEY", '"id"')
    return lambda: {"passed": 12 - len(evaluate(rules, {"primary": pyarrow.dataset.dataset(folder)}).failed)}


def gate(partition_filter):
    """What a gate with engine="worker" does, Airflow's imports included."""
    from botocore.handlers import BUILTIN_HANDLERS

    from airflow_glue_plus import GlueQualityHook

    sizes = []
    BUILTIN_HANDLERS.append(("after-call.s3.GetObject", lambda parsed, **_: sizes.append(parsed["ContentLength"])))

    def run():
        rules = RULES.replace("KEY", '"copy" "id"')
        report = GlueQualityHook().evaluate("shop.orders", rules, partition_filter=partition_filter)
        return {"passed": 12 - len(report.failed), "rows": report.results[0].value, "fetched": sum(sizes)}

    return run


def failed_rows(limit):
    """The same on one partition, with three more rules on duplicates. Every row breaks one of them."""
    from airflow_glue_plus import GlueTableHook
    from airflow_glue_plus.dqdl import parse
    from airflow_glue_plus.gates.rows_file import RowsFile
    from airflow_glue_plus.hooks.quality import table_evaluator
    from airflow_glue_plus.quality.sources import RowKeeper

    def run():
        tables = GlueTableHook()
        rules = parse(
            RULES.replace("KEY", '"id"').replace(
                "RowCount > 0", 'IsUnique "email", IsUnique "note", IsUnique "country"'
            )
        )
        keeper = RowKeeper(int(limit), RowsFile(tables.aws.s3, "s3://lake/rejects/", "shop.orders", limit).write)
        evaluator = table_evaluator(tables, None, None)
        report = evaluator.evaluate(
            rules, "shop.orders", partition_filter="copy = 0", failed_rows=keeper if keeper.limit else None
        )
        assert not keeper.limit or (report.failed_rows.rows, report.failed_rows.kept) == (ROWS, keeper.limit)
        return {"passed": len(report.results) - len(report.failed)}

    return run


def child(name, argument):
    run = globals()[name](argument)
    started, used = time.perf_counter(), time.process_time()
    result = run() | {"seconds": time.perf_counter() - started, "cpu": time.process_time() - used}
    peak = next(line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith("VmHWM"))
    print(json.dumps(result | {"memory": int(peak.split()[1]) * 1024}))


def measure(name, argument, python=(sys.executable,)):
    output = subprocess.run([*python, __file__, name, argument], stdout=subprocess.PIPE, text=True, check=True).stdout
    result = json.loads(output.splitlines()[-1])
    assert result["passed"] == 12, f"{name} passed {result['passed']} of 12 rules"
    return result


def make_files(folder):
    import duckdb

    for number in range(FILES):
        query = MAKE.format(rows=ROWS, start=ROWS * number // FILES, end=ROWS * (number + 1) // FILES)
        duckdb.sql(query).write_parquet(f"{folder}/{number:02}.parquet", row_group_size=ROWS // FILES)
    return sorted(Path(folder).iterdir())


def compare(folder):
    tools = {"by_hand": (sys.executable,), "ours": (sys.executable,)} | ({"soda": SODA} if shutil.which("uv") else {})
    runs = [{name: measure(name, folder, python) for name, python in tools.items()} for _ in range(REPEATS)]
    best = {name: {key: min(run[name][key] for run in runs) for key in ("seconds", "cpu", "memory")} for name in tools}
    print(f"{ROWS:,} rows in local files, best of {REPEATS}")
    for name, result in best.items():
        wall, cpu = (f"{result[key]:.2f} s, {result[key] / best['by_hand'][key]:.2f}x" for key in ("seconds", "cpu"))
        print(f"  {name:<8} {wall} (CPU {cpu}), {result['memory'] / 1e6:,.0f} MB")


def on_s3(files):
    """The same files are each of ten partitions, and the key includes the partition, so all 100 million differ."""
    import pyarrow.parquet as pq

    from airflow_glue_plus.catalog.catalog import Catalog
    from airflow_glue_plus.local import LocalGlue

    with LocalGlue() as server:
        os.environ.update(server.environment)
        s3, glue = server.client("s3"), server.client("glue")
        s3.create_bucket(Bucket="lake")
        for file in files:
            s3.put_object(Bucket="lake", Key=f"files/{file.name}", Body=file.read_bytes())
        empty = pq.read_schema(files[0]).empty_table()
        empty = empty.append_column("copy", empty["quantity"])
        Catalog(glue, s3).create_table("shop.orders", empty, location="s3://lake/orders/", partition_by=["copy"])
        storage = glue.get_table(DatabaseName="shop", Name="orders")["Table"]["StorageDescriptor"]
        for copy in range(COPIES):
            partition = {"Values": [str(copy)], "StorageDescriptor": storage | {"Location": "s3://lake/files/"}}
            glue.create_partition(DatabaseName="shop", TableName="orders", PartitionInput=partition)
        os.environ["AIRFLOW__GLUE_PLUS__QUALITY_MAX_TABLE_SIZE"] = "100GB"
        stored = sum(file.stat().st_size for file in files) * COPIES
        print(f"A catalog table of {stored / 1e6:,.0f} MB on the embedded Glue's S3, with the default limit of 1 GB")
        for partition_filter in ("copy = 0", "copy >= 0"):
            result = measure("gate", partition_filter)
            print(
                f"  {result['rows']:>11,.0f} rows: {result['seconds']:.1f} s, {result['memory'] / 1e6:,.0f} MB of "
                f"memory, {result['fetched'] / 1e6:,.0f} MB fetched ({result['fetched'] / stored:.1%} of the table)"
            )
        print(f"All {ROWS:,} rows of one partition break a rule")
        results = {limit: measure("failed_rows", str(limit)) for limit in (0, 100_000, 1_000_000)}
        for limit, result in results.items():
            ratio = result["seconds"] / results[0]["seconds"]
            print(f"  {limit:>11,} kept: {result['seconds']:.1f} s, {ratio:.1f}x, {result['memory'] / 1e6:,.0f} MB")


if __name__ == "__main__":
    if sys.argv[1:]:
        child(*sys.argv[1:])
    else:
        with tempfile.TemporaryDirectory() as scratch:
            made = make_files(scratch)
            compare(scratch)
            on_s3(made)
