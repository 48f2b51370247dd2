"""Writes to a Delta table's folder, with the meaning that Delta gives to each option."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame

from .. import storage
from ..arguments import is_true
from ..data import frames, types, writing
from ..run import unsupported
from . import lake_options

AUTO_MERGE = "spark.databricks.delta.schema.autoMerge.enabled"
CHECK_REPLACE_WHERE = "spark.databricks.delta.replaceWhere.constraintCheck.enabled"


def write(
    frame: DataFrame, location: str, replace: writing.Replace, options: Mapping[str, Any], keys: Sequence[str] = ()
) -> None:
    """Write rows. A dynamic overwrite is given to Sail as ``replaceWhere`` with the frame's partitions."""
    settings = frames.session().conf
    options = lake_options.check("delta", "write", options)
    asks_for_dynamic = str(options.pop("partitionoverwritemode", "")).lower() == "dynamic"
    if is_true(settings.get(AUTO_MERGE, "false")) and "overwriteschema" not in options:
        options.setdefault("mergeschema", "true")
    if is_true(options.get("mergeschema")):
        # Sail gives old rows 0 or "" in a new column that the frame knows to have no nulls. Computed, it may have some.
        frame = types.computed(frame)

    if replace == "nothing":
        options.pop("replacewhere", None)
    elif "replacewhere" in options:  # It comes before the session's mode.
        if asks_for_dynamic:
            raise AnalysisException("Delta takes replaceWhere or a dynamic partitionOverwriteMode, and not both.")
        _require_within(frame, options["replacewhere"])
    elif replace == "partitions":
        table_keys = partition_columns(location)
        if table_keys:
            partitions = frame.select([frames.column(key).cast("string") for key in table_keys]).distinct().collect()
            conditions = [frames.partition_condition(dict(zip(table_keys, row, strict=True))) for row in partitions]
            options["replacewhere"] = " OR ".join(conditions) or "false"

    mode = "append" if replace == "nothing" else "overwrite"
    writer = frame.write.format("delta").mode(mode).options(**options)
    if keys:
        writer = writer.partitionBy(*keys)
    writer.save(location)


def exists(location: str) -> bool:
    return bool(storage.files_under(f"{storage.normalize(location)}/_delta_log"))


def _require_within(frame: DataFrame, condition: str) -> None:
    """Delta fails on a row that ``replaceWhere`` does not match, where Sail would leave it out."""
    outside = frame.where(f"NOT coalesce(({condition}), false)").limit(1).collect()
    if not outside:
        return
    if not is_true(frames.session().conf.get(CHECK_REPLACE_WHERE, "true")):
        raise unsupported(f"rows outside replaceWhere, which {CHECK_REPLACE_WHERE}=false lets in")
    raise AnalysisException(f"[DELTA_REPLACE_WHERE_MISMATCH] Some rows do not match replaceWhere '{condition}'.")


def partition_columns(location: str) -> list[str]:
    """Return those of the latest commit that states them."""
    for file in reversed(storage.files_under(f"{location}/_delta_log")):
        if not file.url.endswith(".json"):
            continue
        for line in storage.read(file.url).splitlines():
            action = json.loads(line)
            if "metaData" in action:
                return list(action["metaData"]["partitionColumns"])
    return []
