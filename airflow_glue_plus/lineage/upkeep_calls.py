"""Records the calls that move no rows, and so are not lineage, but need a permission: deletes and scratch folders."""

from __future__ import annotations

import re

from airflow_glue_plus.lineage import access
from airflow_glue_plus.lineage.containers import spread
from airflow_glue_plus.lineage.idiom import Idiom, Idioms
from airflow_glue_plus.lineage.locate import locate, s3
from airflow_glue_plus.lineage.machine import Machine
from airflow_glue_plus.lineage.model import Verb
from airflow_glue_plus.lineage.operations import elements, member, subscript
from airflow_glue_plus.lineage.text import text
from airflow_glue_plus.lineage.values import LISTED, Unknown, Value, hole, leaves, words

#: What each call does to the table that it names.
_VERBS: dict[Idiom, Verb] = {
    Idiom("forPath|forName.vacuum|optimize|restoreToVersion|restoreToTimestamp", "write"): "write",
    Idiom("load_table.delete", "write"): "write",
    Idiom("*catalog*.drop_table", "write", "identifier=name", "glue"): "alter",
    Idiom("awswrangler.catalog.delete_table_if_exists", "write", "database table", "glue"): "alter",
    Idiom("awswrangler.catalog.delete_partitions|delete_all_partitions", "write", "table database", "glue"): "alter",
    Idiom("awswrangler.dynamodb.delete_items", "write", "items=_ table_name", "dynamodb"): "write",
}
_ON_TABLES = Idioms(_VERBS)
_ANY_KEYWORDS = Idiom("delete", "write")
#: Dotted names of the calls that reach AWS for what is not known here. An idiom may still know one of them.
_NOT_COVERED = re.compile(
    r"awswrangler\.(s3|catalog|dynamodb|secretsmanager)\.(?!sanitize_|extract_|\w+_duplicated_columns)\w+"
    r"|.*\.catalog\.(\w+Exists|(get|list|create|createExternal|refresh|cache)(Table|Database|Column)s?|recoverPartitions)"
    r"|.*(FileSystem|s3fs)\b.*\.(delete\w*|rm\w*|rename|mv|move|cp|copy\w*|put|mkdirs|exists|ls|glob\w*|list\w+)"
    r"|.*\btransition_?(table|s3_path|Table|S3Path)"
)
#: Options, in lower case, that name a folder in which an engine keeps files of its own.
_SCRATCH_OPTIONS = words("checkpointlocation spark.sql.streaming.checkpointlocation redshifttmpdir redshift_tmp_dir")


def note(m: Machine, callee: Unknown, args: list[Value], kwargs: dict[str, Value]) -> None:
    """Record what a call needs beyond the reads and writes of its lineage, or that this is not known."""
    name, dotted = callee.path[-1], ".".join(callee.path)
    _note_scratch(m, name, args, kwargs)
    if idiom := _ON_TABLES.match(callee.path):
        roles = callee.options | access.bind(idiom, args, kwargs)
        if idiom.platform:
            roles["platform"] = idiom.platform
        _use(m, roles, _VERBS[idiom])
    elif dotted == "awswrangler.s3.delete_objects":
        _note_wrangler_delete(m, args[0] if args else kwargs.get("path"))
    elif name in ("delete_object", "delete_objects") or (name == "delete" and "bucket" in callee.options):
        _note_boto3_delete(m, callee, kwargs)
    elif name == "delete" and callee.path[0] == "boto3":
        m.findings.cannot_cover(f"The script calls {dotted}, which is not covered.")
    elif _NOT_COVERED.fullmatch(dotted) and not m.idioms.match(callee.path):
        m.findings.cannot_cover(f"The script calls {'.'.join(callee.path[-2:])}, which is not covered.")


def _use(m: Machine, roles: access.Roles, verb: Verb) -> None:
    for options in access.variants(m, roles):
        for target in locate(m.findings, options):
            m.findings.use(target, verb)


def _note_wrangler_delete(m: Machine, path: Value) -> None:
    """awswrangler takes a list as keys, and text as the start of the keys."""

    def with_keys(start: Value) -> Value:
        if isinstance(start, str):
            return start.removesuffix(hole(LISTED)) + hole(LISTED)
        return start

    _use(m, {"platform": "s3", "path": m.lift(with_keys, path)}, "delete")


def _note_boto3_delete(m: Machine, callee: Unknown, kwargs: dict[str, Value]) -> None:
    """Record the delete of one key, of a list of keys, or of what a listing gives."""
    roles = callee.options | access.bind(_ANY_KEYWORDS, [], kwargs)
    has_version = "versionid" in roles
    if "delete" in roles:  # Delete={"Objects": [{"Key": ...}, ...]}
        objects = elements(m.lift(subscript, roles["delete"], "Objects"))
        keys = [m.lift(subscript, item, "Key") for item in objects]
        has_version = any("VersionId" in spread(item) for item in objects)
    elif "key" in roles:
        keys = [roles["key"]]
    elif "listed" in roles:
        keys = [member(callee, "key")]
    else:
        keys = []
    if has_version or not keys or "bucket" not in roles:
        m.findings.cannot_cover(
            "The script deletes a version, a bucket or keys that are not known. That is not covered."
        )
        return
    for key in keys:
        _use(m, {"bucket": roles["bucket"], "key": key}, "delete")


def _note_scratch(m: Machine, name: str, args: list[Value], kwargs: dict[str, Value]) -> None:
    """Record the folders for checkpoints and staging that a call is given, as an option or in a dict of options."""
    options = list(kwargs.items())
    for value in (*args, *kwargs.values()):
        if isinstance(value, dict):
            options += value.items()
    if name in ("option", "set", "config") and len(args) == 2:
        options.append((args[0], args[1]))
    folders = [value for key, value in options if isinstance(key, str) and key.lower() in _SCRATCH_OPTIONS]
    if name == "setCheckpointDir":
        folders += args
    for folder in leaves(folders):
        if folder is not None:
            m.findings.use(s3(text(folder)), "write")
