"""Which snapshot of an Iceberg table a read gets, which branch a write goes to, and how Sail is made to write there."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any
from uuid import uuid4

from airflow_glue_plus.errors import InputError
from airflow_glue_plus.local.lake_jars import has_own_jars

from .. import storage
from ..arguments import is_true
from ..data import frames
from ..data.tables import ScriptTable
from ..run import current, unsupported
from . import iceberg_metadata
from .iceberg_metadata import MAIN, Metadata
from .names import SELECTOR

WAP_BRANCH = "spark.wap.branch"
WAP_ID = "spark.wap.id"
WAP_ENABLED = "write.wap.enabled"
# The reader's options that choose a snapshot, and the one that each kind of selector stands for.
READ_OPTIONS = ("branch", "tag", "snapshot-id", "as-of-timestamp", "versionasof", "timestampasof")
SELECTOR_OPTIONS = {"branch": "branch", "tag": "tag", "snapshot_id": "snapshot-id", "at_timestamp": "as-of-timestamp"}
# Glue's versions whose Iceberg is older than 1.2, in which Spark learnt of branches.
ICEBERG_WITHOUT_BRANCHES = {"3.0": "0.13", "4.0": "1.0"}


def require_support() -> None:
    """Raise if the Iceberg that the job has on AWS knows no branches."""
    run = current()
    version = ICEBERG_WITHOUT_BRANCHES.get(run.glue_version or "")
    if version and not has_own_jars(run.arguments, "iceberg"):
        raise InputError(
            f"Glue {run.glue_version} has Iceberg {version}, with which Spark cannot use branches or tags. "
            "Use Glue 5.0 or later."
        )


def snapshot_to_read(table: ScriptTable, options: Mapping[str, Any]) -> int | None:
    """Return the snapshot that the table's name, the reader's options or the session choose. None means main's."""
    metadata = iceberg_metadata.read(table)
    choice = _choice(table, options)
    if choice is None:
        session_branch = _setting(WAP_BRANCH)
        if session_branch not in metadata["refs"] or not is_true(metadata["properties"].get(WAP_ENABLED)):
            return None
        choice = ("branch", str(session_branch))
    option, value = choice
    if option == "as-of-timestamp":
        return _snapshot_at(table, metadata, int(value))
    if option == "timestampasof":
        return _snapshot_at(table, metadata, int(datetime.fromisoformat(value).timestamp() * 1000))
    if option == "snapshot-id" or (option == "versionasof" and value.isdigit()):
        return require_snapshot(table, metadata, int(value))
    require_support()
    return int(require_ref(table, metadata, value)["snapshot-id"])


def branch_to_write(table: ScriptTable, options: Mapping[str, Any]) -> str:
    """Return the branch that the table's name, the writer's options or the session choose, which may be main."""
    if _setting(WAP_ID):
        raise unsupported(f"staged writes ({WAP_ID})", f"Use {WAP_BRANCH}.")
    choice = _choice(table, options)
    session_branch = _setting(WAP_BRANCH)
    if choice is None and session_branch is None:
        return MAIN
    require_support()
    metadata = iceberg_metadata.read(table)
    audited = is_true(metadata["properties"].get(WAP_ENABLED))
    if choice is None:
        if not audited:
            raise InputError(
                f"{WAP_BRANCH} is set, but {table.name} lacks the property {WAP_ENABLED}=true, so on AWS this write "
                f"would go to main. Set that property, or unset {WAP_BRANCH}."
            )
        branch = str(session_branch)
    else:
        option, branch = choice
        if option != "branch":
            raise InputError(f"Cannot write to {table.name} at the {option} {branch}. Only a branch can be written.")
        if session_branch and audited:
            raise InputError(f"Cannot write to both the branch {branch} and {WAP_BRANCH}, which is {session_branch}.")
        if branch != MAIN:
            require_ref(table, metadata, branch)  # Only the session's branch is made by a write.
    if metadata["refs"].get(branch, {}).get("type") == "tag":
        raise InputError(f"{branch} is a tag of {table.name}. Only a branch can be written.")
    return branch


def refuse_branch(what: str, options: Mapping[str, Any]) -> None:
    """Raise if a write that can only go to main has been told to go elsewhere."""
    if "branch" in options:
        raise unsupported(f"the option branch in {what}")
    for name in (WAP_BRANCH, WAP_ID):
        if _setting(name):
            raise unsupported(f"{name} in {what}", "Unset it first.")


@contextmanager
def stand_in(table: ScriptTable, branch: str) -> Iterator[str]:
    """Give the name of a table that takes the writes for a branch, and then commit them to that branch.

    Sail writes only to main, and to no table that is set up for audits. So it gets a copy of the table's metadata
    without that property, in which main is at the branch's snapshot. A branch that is new starts from main.
    """
    metadata = iceberg_metadata.read(table)
    name = f"branch_{uuid4().hex}"
    folder = f"{table.location}/{name}"
    start = metadata["refs"].get(branch) or metadata["refs"].get(MAIN)
    properties = {key: value for key, value in metadata["properties"].items() if key != WAP_ENABLED}
    properties.setdefault("write.data.path", properties.get("write.folder-storage.path", f"{table.location}/data"))
    copy = metadata | {"properties": properties}
    if start:
        copy |= {"current-snapshot-id": start["snapshot-id"], "refs": {MAIN: start}}
    storage.write(f"{folder}/metadata/v1.metadata.json", json.dumps(copy).encode())
    try:
        frames.session().sql(f"CREATE TABLE {name} USING iceberg LOCATION {frames.literal(folder)}")
        yield name
        version = storage.files_under(f"{folder}/metadata/version-hint.text")
        if version:  # A statement that changes no row commits nothing.
            number = storage.read(version[0].url).decode().strip()
            _take_over(table, branch, json.loads(storage.read(f"{folder}/metadata/v{number}.metadata.json")))
    finally:
        frames.session().sql(f"DROP TABLE IF EXISTS {name}")
        # The manifests stay, as the branch's snapshots refer to them.
        storage.delete(file for file in storage.files_under(folder) if file.url.endswith((".json", ".text")))


def _take_over(table: ScriptTable, branch: str, written: Metadata) -> None:
    """Add the stand-in's new snapshots to the table, and move the branch to the last of them."""
    with iceberg_metadata.changing(table) as metadata:
        for name in ("snapshots", "last-sequence-number", "last-updated-ms", "next-row-id"):
            if name in written:
                metadata[name] = written[name]
        ref = metadata["refs"].setdefault(branch, {"type": "branch"})
        ref["snapshot-id"] = written["current-snapshot-id"]


def require_ref(table: ScriptTable, metadata: Metadata, name: str) -> dict[str, Any]:
    """Return the entry of a branch or a tag."""
    if name not in metadata["refs"]:
        raise InputError(
            f"{table.name} has no branch or tag '{name}', only {sorted(metadata['refs'])}. "
            "Make it with ALTER TABLE ... CREATE BRANCH."
        )
    return dict(metadata["refs"][name])


def require_snapshot(table: ScriptTable, metadata: Metadata, snapshot_id: int) -> int:
    if not any(snapshot["snapshot-id"] == snapshot_id for snapshot in metadata["snapshots"]):
        raise InputError(f"{table.name} has no snapshot {snapshot_id}.")
    return snapshot_id


def _snapshot_at(table: ScriptTable, metadata: Metadata, milliseconds: int) -> int:
    earlier = [entry for entry in metadata.get("snapshot-log", ()) if entry["timestamp-ms"] <= milliseconds]
    if not earlier:
        raise InputError(f"{table.name} has no snapshot as old as {datetime.fromtimestamp(milliseconds / 1000, UTC)}.")
    return int(earlier[-1]["snapshot-id"])


def _choice(table: ScriptTable, options: Mapping[str, Any]) -> tuple[str, str] | None:
    """Return the one option, with its value, by which the script has chosen among the table's snapshots."""
    choices = {(name, str(options[name])) for name in READ_OPTIONS if options.get(name) is not None}
    selector = SELECTOR.fullmatch(table.selector or "")
    if selector:
        choices.add((SELECTOR_OPTIONS[selector[1]], selector[2]))
    if len(choices) > 1:
        named = " and ".join(f"the {name} {value}" for name, value in sorted(choices))
        raise InputError(f"Cannot use {table.name} at both {named}. Keep one.")
    return next(iter(choices), None)


def _setting(name: str) -> str | None:
    return frames.session().conf.get(name, None) or None
