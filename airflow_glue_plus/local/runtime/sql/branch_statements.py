"""Iceberg's statements that create, move and drop branches and tags."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from airflow_glue_plus.errors import InputError

from .. import job_setup
from ..data import frames
from ..data.tables import ScriptTable
from ..run import unsupported
from . import branches, iceberg_metadata, lakes, names
from .iceberg_metadata import MAIN

Match = re.Match[str]
MILLISECONDS = {"days": 86_400_000, "hours": 3_600_000, "minutes": 60_000}
FAST_FORWARD_PARAMETERS = ("table", "branch", "to")


def _table(name: names.TableName, what: str) -> ScriptTable:
    table = name.get()
    if table.lake_format != "iceberg":
        raise InputError(f"{what} needs an Iceberg table, and {table.name} is none.")
    job_setup.require_extension("iceberg", what)
    lakes.require("iceberg")
    branches.require_support()
    return table


def _create(match: Match) -> None:
    """Carry out CREATE, REPLACE or CREATE OR REPLACE, of a branch or a tag."""
    kind = match["kind"].lower()
    verbs = match["verbs"].upper().split()
    table = _table(names.resolve(match["name"]), f"{' '.join(verbs)} {kind.upper()}")
    [name] = names.parts(match["ref"])
    refs = iceberg_metadata.read(table)["refs"]
    if name in refs and match["optional"]:
        return
    if name in refs and ("REPLACE" not in verbs or refs[name]["type"] != kind):
        raise InputError(f"{table.name} already has the {refs[name]['type']} {name}.")
    if name not in refs and "CREATE" not in verbs:
        raise InputError(f"{table.name} has no {kind} {name} to replace.")

    if not match["version"] and MAIN not in refs:
        if kind == "tag" or name in refs:
            raise InputError(f"Cannot set the {kind} {name} of {table.name}, whose main has no snapshot.")
        # As in Iceberg, a branch of an empty table starts with an empty snapshot.
        with branches.stand_in(table, name) as stand_in:
            frames.session().createDataFrame([], lakes.schema_of(table)).writeTo(stand_in).append()
    with iceberg_metadata.changing(table) as metadata:
        if match["version"]:
            snapshot_id = branches.require_snapshot(table, metadata, int(match["version"]))
        else:
            snapshot_id = branches.require_ref(table, metadata, MAIN if MAIN in refs else name)["snapshot-id"]
        metadata["refs"][name] = refs.get(name, {}) | {"snapshot-id": snapshot_id, "type": kind, **_retention(match)}


def _retention(match: Match) -> dict[str, int]:
    """Return the fields for RETAIN and WITH SNAPSHOT RETENTION. They are stored, and nothing here expires."""
    fields = {}
    if match["snapshots"]:
        fields["min-snapshots-to-keep"] = int(match["snapshots"])
    for group, field in (("ref_age", "max-ref-age-ms"), ("snapshot_age", "max-snapshot-age-ms")):
        if match[group]:
            amount, unit = match[group].split()
            fields[field] = int(amount) * MILLISECONDS[unit.lower()]
    return fields


def _drop(match: Match) -> None:
    kind = match["kind"].lower()
    table = _table(names.resolve(match["name"]), f"DROP {kind.upper()}")
    [name] = names.parts(match["ref"])
    if name == MAIN:
        raise InputError(f"Cannot drop the main branch of {table.name}.")
    if match["optional"] and name not in iceberg_metadata.read(table)["refs"]:
        return
    with iceberg_metadata.changing(table) as metadata:
        if metadata["refs"].pop(name, {}).get("type") != kind:
            raise InputError(f"{table.name} has no {kind} {name}.")


def _fast_forward(match: Match) -> dict[str, list[Any]]:
    """Carry out ``CALL catalog.system.fast_forward(table, branch, to)``, which publishes an audited branch."""
    given = {}
    found = re.findall(r"""(?:`?(\w+)`?\s*=>\s*)?(?:'([^']*)'|"([^"]*)")""", match["arguments"])
    for parameter, (keyword, single_quoted, double_quoted) in zip(FAST_FORWARD_PARAMETERS, found, strict=False):
        given[keyword.lower() or parameter] = single_quoted or double_quoted
    if given.keys() != set(FAST_FORWARD_PARAMETERS):
        raise unsupported("this call of fast_forward", "Give table, branch and to, each as text in quotes.")
    name = names.resolve(given["table"])
    if match["catalog"]:
        name = name._replace(catalog=names.parts(match["catalog"])[0])
    table = _table(name, "CALL")

    branch = given["branch"]
    with iceberg_metadata.changing(table) as metadata:
        target = branches.require_ref(table, metadata, given["to"])["snapshot-id"]
        ref = metadata["refs"].setdefault(branch, {"type": "branch"})
        before = ref.get("snapshot-id")
        if ref["type"] != "branch":
            raise InputError(f"{branch} is a tag of {table.name}. Only a branch can be moved forward.")
        if before is not None and before not in iceberg_metadata.ancestry(metadata, target):
            raise InputError(f"Cannot fast-forward {table.name}: {branch} is not an ancestor of {given['to']}.")
        ref["snapshot-id"] = target
    return {"branch_updated": [branch], "previous_ref": [before], "updated_ref": [target]}


_ALTER = rf"ALTER TABLE (?P<name>{names.PATTERN})"
_KIND = r"(?P<kind>BRANCH|TAG)"
_WORD = r"`(?:[^`]|``)+`|\w+"
_AGE = r"\d+ (?:DAYS|HOURS|MINUTES)"
_CREATE = (
    rf"{_ALTER} (?P<verbs>CREATE OR REPLACE|CREATE|REPLACE) {_KIND} (?P<optional>IF NOT EXISTS )?(?P<ref>{_WORD})"
    rf"(?: AS OF VERSION (?P<version>\d+))?(?: RETAIN (?P<ref_age>{_AGE}))?"
    rf"(?: WITH SNAPSHOT RETENTION(?: (?P<snapshots>\d+) SNAPSHOTS)?(?: (?P<snapshot_age>{_AGE}))?)?"
)
# A part of ``statements.STATEMENTS``, which says how to read these.
STATEMENTS: dict[str, Callable[[Match], Any]] = {
    _CREATE: _create,
    rf"{_ALTER} DROP {_KIND} (?P<optional>IF EXISTS )?(?P<ref>{_WORD})": _drop,
    rf"CALL (?:(?P<catalog>{_WORD})\.)?system\.fast_forward\s*\((?P<arguments>.*)\)": _fast_forward,
}
