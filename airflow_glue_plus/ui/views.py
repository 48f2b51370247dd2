"""The JSON of each view of the page."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from airflow_glue_plus.quality.history import WORST_FIRST, HistoryKeys
from airflow_glue_plus.ui.records import JobTask, Records, Series
from airflow_glue_plus.ui.request import covers

Json = dict[str, Any]


def overview(records: Records, dag_id: str | None) -> Json:
    """Return a row for each table, which is that of its worst gate. The lowest score comes first.

    Tables that have rules but no result yet come last. With a ``dag_id``, only that DAG's gates and rules count.
    """
    by_table: dict[str, list[Series]] = defaultdict(list)
    for series in records.series():
        if dag_id in (None, series.summary.dag_id):
            by_table[series.summary.table].append(series)
    rows: list[Json] = [_series_json(min(gates, key=_urgency)) | {"gates": len(gates)} for gates in by_table.values()]
    rows.sort(key=lambda row: (row["latest"]["score"], row["table"]))
    dags = [dag for dag in records.rules_dags() if dag_id in (None, dag.dag_id)]
    waiting = {name for dag in dags for name in records.catalog_copy(dag).with_rules} - by_table.keys()
    return {
        "tables": rows + [{"table": name, "latest": None} for name in sorted(waiting)],
        "rules_dags": [asdict(dag) for dag in dags],
        "notices": sorted(records.notices),
    }


def table(records: Records, name: str) -> Json:
    """A table's gates, jobs and stored rules. One that the user may not see looks like one that does not exist."""
    gates = sorted((series for series in records.series() if series.summary.table == name), key=_urgency)
    dags = []
    for dag in records.rules_dags():
        if covers(dag.databases, name):
            copy = records.table_copy(dag, name)
            dags.append(asdict(dag) | {"copy": copy.to_dict() if copy else None})
    datasets = {f"glue:{name}", *_staged_folders(records, gates)}
    jobs = [_job_json(task, datasets) for task in records.job_tasks(datasets)]
    return {
        "table": name,
        "series": [_series_json(series) for series in gates],
        "jobs": jobs,
        "rules_dags": dags,
        "notices": sorted(records.notices),
    }


def evaluation(records: Records, series_id: str, number: int) -> Json | None:
    """One report, and the history that it is part of."""
    for series in records.series(HistoryKeys(series_id).summary):
        report = records.report(series, number)
        history = records.history(series)
        if report and history:
            return {"report": report.to_dict(), "history": history.model_copy(update={"older": ()}).to_dict()}
    return None


def catalog(records: Records) -> Json:
    """The tables that can be given rules."""
    return {"rules_dags": [asdict(dag) | {"copy": records.catalog_copy(dag).to_dict()} for dag in records.rules_dags()]}


def _series_json(series: Series) -> Json:
    summary = series.summary.model_dump(mode="json", exclude={"version"})
    return summary | {"id": series.keys.series, "retired": series.retired}


def _staged_folders(records: Records, gates: Sequence[Series]) -> Iterator[str]:
    """Yield the folder that each gate last judged for its table, and the one above, as a job's lineage names them."""
    for series in gates:
        report = records.report(series, series.summary.latest.number)
        if report and report.location:
            folder = report.location.removesuffix("/")
            yield from (folder, folder.rpartition("/")[0])


def _job_json(task: JobTask, datasets: set[str]) -> Json:
    return {
        "dag_id": task.dag_id,
        "task_id": task.task_id,
        "run_id": task.run_id,
        "map_index": task.map_index,
        "job": task.summary.job,
        "inputs": task.summary.inputs,
        "outputs": task.summary.outputs,
        "reads": not datasets.isdisjoint(task.summary.inputs),
        "writes": not datasets.isdisjoint(task.summary.outputs),
    }


def _urgency(series: Series) -> tuple[bool, int, float, float]:
    """Sorts first the gates that still exist, then by the worst status, the lowest score and the latest time."""
    latest = series.summary.latest
    return series.retired, WORST_FIRST.index(latest.status), latest.score, -latest.time.timestamp()
