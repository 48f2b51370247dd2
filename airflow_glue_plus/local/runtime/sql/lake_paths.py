"""Iceberg and Delta tables that a script reads or writes by their folder, with no catalog."""

from __future__ import annotations

from typing import Any

from .. import storage
from ..data import writing
from ..hooks import Native
from ..io_requests import IoRequest
from ..run import unsupported
from . import branches, delta_writes, lake_options

BY_NAME = "Use the table's name in the catalog."


def check_read(request: IoRequest) -> None:
    """Refuse the options that Sail's own reader would pass over."""
    applied = lake_options.check(str(request.format), "read", request.options)
    if "as-of-timestamp" in applied:
        raise unsupported("the option as-of-timestamp in a read of Iceberg by path", BY_NAME)


def write(request: IoRequest, native: Native) -> Any:
    applied = lake_options.check(str(request.format), "write", request.options)
    [url] = request.urls()
    if request.format == "iceberg":
        branches.refuse_branch("a write of Iceberg by path", applied)
        if "overwrite-mode" in applied:
            raise unsupported("the option overwrite-mode in a write of Iceberg by path", BY_NAME)
        return native()
    if request.mode not in ("append", "overwrite"):
        return native()
    replace = writing.overwrite_scope(applied) if request.mode == "overwrite" else "nothing"
    return delta_writes.write(request.frame, storage.normalize(url), replace, applied, request.keys)
