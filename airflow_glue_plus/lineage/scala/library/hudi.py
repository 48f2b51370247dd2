"""Hudi's constants for options, and its streamer, which is driven by a command line.

``HoodieStreamer.getConfig(Array("--target-base-path", "s3://lake/orders", ...))`` names what it writes. Its classes
and files of properties can name more, so the call is still reported as one into unknown code.
"""

from __future__ import annotations

import re
from itertools import pairwise

from airflow_glue_plus.lineage.io.actions import read_rows, write_rows
from airflow_glue_plus.lineage.io.roles import roles_of
from airflow_glue_plus.lineage.machine import Machine
from airflow_glue_plus.lineage.values.kinds import Unknown, Value, is_loose
from airflow_glue_plus.lineage.values.text import as_text

_PACKAGE = ("org", "apache", "hudi")
_SYNC = "hoodie.datasource.hive_sync."
#: The constants for the options that name a dataset, without the ``_OPT_KEY`` of older releases.
_NAMING_OPTIONS = {
    **dict.fromkeys(("TABLE_NAME", "TBL_NAME", "NAME"), "hoodie.table.name"),
    **dict.fromkeys(("HIVE_SYNC_ENABLED", "META_SYNC_ENABLED"), _SYNC + "enable"),
    **dict.fromkeys(("HIVE_DATABASE", "META_SYNC_DATABASE_NAME"), _SYNC + "database"),
    **dict.fromkeys(("HIVE_TABLE", "META_SYNC_TABLE_NAME"), _SYNC + "table"),
}
_STREAMERS = ("HoodieStreamer", "HoodieDeltaStreamer")
_SOURCE_SETTING = re.compile(r"hoodie\.(?:delta)?streamer\.source\.(.+)")


def hudi_constant(origin: tuple[str, ...]) -> str | None:
    """Return the option for which a constant of Hudi stands. One that names no dataset stands for its own name."""
    name = origin[-1]
    if origin[:3] != _PACKAGE or not re.fullmatch(r"[A-Z][A-Z_\d]+", name):
        return None
    return _NAMING_OPTIONS.get(name.removesuffix("_OPT_KEY"), name)


def note_streamer(machine: Machine, callee: Unknown, args: list[Value]) -> None:
    """Record the source and the target on the command line that a call gives to Hudi's streamer."""
    is_start = len(callee.path) == 2 and callee.path[0] in _STREAMERS and callee.name in ("getConfig", "main")
    if not (is_start and args and isinstance(args[0], list)) or is_loose(args[0]):
        return
    words = [as_text(word) for word in args[0]]
    flags = dict(pairwise(words))
    settings = {}
    for flag, value in pairwise(words):
        if flag == "--hoodie-conf":
            key, _, setting = value.partition("=")
            settings[key] = setting
    source = {found[1]: value for key, value in settings.items() if (found := _SOURCE_SETTING.fullmatch(key))}

    rows = None
    if "dfs.root" in source:
        rows = read_rows(machine, {"platform": "s3", "path": source["dfs.root"]})
    elif "kafka.topic" in source:
        servers = settings.get("bootstrap.servers")
        rows = read_rows(machine, {"platform": "kafka", "stream": source["kafka.topic"], "servers": servers})
    if "--target-base-path" in flags:
        target = {"type": "hudi", "path": flags["--target-base-path"]}
        # Where the catalog's table is named elsewhere, such as in a file of properties, it is not guessed.
        syncs = "--enable-sync" in words or "--enable-hive-sync" in words
        if syncs and _SYNC + "database" in settings and _SYNC + "table" in settings:
            target |= roles_of((key, settings[key]) for key in (_SYNC + "database", _SYNC + "table"))
        write_rows(machine, target, rows)
