"""The options and settings of Iceberg and Delta that a script may give. Sail would pass over any other in silence."""

from __future__ import annotations

from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Any

from ..arguments import is_true
from ..data import frames
from ..run import unsupported
from . import branches

# Names are in lower case, and may be patterns.
APPLIED = {
    ("iceberg", "read"): branches.READ_OPTIONS,
    ("iceberg", "write"): ("branch", "overwrite-mode"),
    ("delta", "read"): ("versionasof", "timestampasof"),
    ("delta", "write"): ("mergeschema", "overwriteschema", "partitionoverwritemode", "replacewhere", "usermetadata"),
}
# These change no row and no row's place.
HARMLESS = (
    # They tune files, tasks and checks.
    *("*advisory-partition-size", "batch-size", "check-*", "compression*", "datachange", "delete-*"),
    *("distribution-mode", "fanout-enabled", "file-open-cost", "isolation-level", "locality", "lookback"),
    *("maxrecordsperfile", "optimizewrite", "snapshot-property.*", "split-size", "target-*", "use-table-*"),
    *("validate-from-snapshot-id", "vectorization-enabled", "write-format"),
    # Sail fails by itself on a write that would add a column to an Iceberg table.
    *("merge-schema", "mergeschema", "overwriteschema"),
    # Scripts often give these, which belong to other formats or are table properties. Neither library reads them.
    *("delimiter", "format-version", "header", "inferschema", "sep", "write.*"),
)
# As an option of a new Delta table this is a property, and Sail takes it as one.
DELTA_PROPERTIES = "delta.*"
# With one of these, a write that was made before is to be skipped.
DELTA_TRANSACTION_SETTINGS = ("spark.databricks.delta.write.txnAppId", "spark.databricks.delta.write.txnVersion")


def check(format: str, action: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options that are to be applied, and refuse those that cannot be. ``action`` is read or write."""
    applied = {}
    for name, value in options.items():
        if name in APPLIED[format, action] or (format == "delta" and fnmatchcase(name, DELTA_PROPERTIES)):
            applied[name] = value
        elif not _changes_nothing(name, value):
            raise unsupported(f"the option {name} in a {action} of {format.capitalize()}", _remedy(format, name))
    if (format, action) == ("delta", "write"):
        for name in DELTA_TRANSACTION_SETTINGS:
            if frames.session().conf.get(name, None):
                raise unsupported(f"the setting {name}")
    return applied


def _changes_nothing(name: str, value: object) -> bool:
    if name == "path" or value is None or (name == "readchangefeed" and not is_true(value)):
        return True
    return any(fnmatchcase(name, pattern) for pattern in HARMLESS)


def _remedy(format: str, name: str) -> str:
    if format == "iceberg" and name in ("partitionoverwritemode", "replacewhere"):
        return "On AWS, Iceberg ignores it and replaces more. Use writeTo with overwritePartitions or overwrite."
    return ""
