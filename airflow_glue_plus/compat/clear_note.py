"""Lets a try that is cleared while it runs say so to the next try.

A clear usually raises the task's ``max_tries``. For a running task, older versions never do. Airflow 3.3 skips that if
the executor reports a failure, and loses it for all but the first of the tasks that the scheduler restarts in one loop.
"""

from __future__ import annotations

import threading

from airflow_glue_plus.compat.internals import xcom_keys_of_previous_try
from airflow_glue_plus.compat.sdk import Context
from airflow_glue_plus.compat.state import task_store
from airflow_glue_plus.compat.tasks import current_state
from airflow_glue_plus.compat.version import AIRFLOW

#: Whether a DAG run's ``clear_number`` also rises for a clear while the run is going.
COUNTS_EVERY_CLEAR = AIRFLOW >= (3, 2)

_KEY = "glue_plus.cleared"
# A signal handler may have interrupted another request to Airflow, for which the note's request would wait forever.
_SECONDS_IN_SIGNAL_HANDLER = 1
# Otherwise the task goes on to make requests, and Airflow's channel may not take two at once.
_SECONDS_OTHERWISE = 30


def leave_note_if_cleared(context: Context, stored_key: str, *, in_signal_handler: bool) -> None:
    """Leave a note if the task is being killed for a clear. ``stored_key`` is one that the task's state has by now."""

    def leave_note() -> None:
        ti = context["ti"]
        store = task_store(context)
        if AIRFLOW < (3, 3):
            if current_state(ti) == "restarting":
                store.set(_KEY, ti.try_number)
        elif store.get(stored_key) is None:
            # To a try that Airflow has archived, the store looks empty and takes no write. So the note is an XCom.
            ti.xcom_push(_KEY, True)

    thread = threading.Thread(target=leave_note, name="glue-plus-clear-note", daemon=True)
    thread.start()
    thread.join(_SECONDS_IN_SIGNAL_HANDLER if in_signal_handler else _SECONDS_OTHERWISE)


def last_cleared_try(context: Context) -> int | None:
    """Return the number of the last try that knew that it was cleared, if any did."""
    if context["ti"].try_number == 1:
        return None
    number: int | None = task_store(context).get(_KEY)
    return number


def follows_archived_try(context: Context) -> bool:
    """Tell whether Airflow 3.3 archived the previous try while it ran: at a clear, or by giving it up for dead."""
    return AIRFLOW >= (3, 3) and _KEY in xcom_keys_of_previous_try(context)
