"""Finishing a piece of work even if this process is killed meanwhile.

When a task is marked by hand, Airflow sends SIGTERM, and five seconds later SIGKILL to the whole process group. That is
too short for a stop request that Glue throttles.
"""

from __future__ import annotations

import contextlib
import os
import signal
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

GRACE_SECONDS = 2
LONGEST_SECONDS = 1800


@contextlib.contextmanager
def outliving(work: Callable[[], None], what: str) -> Iterator[None]:
    """If the block takes more than a moment, have a process of its own do ``work`` too. It must be safe to do twice.

    :param what: The work in words, such as "stop run jr_1", for the task's log.
    """
    timer = threading.Timer(GRACE_SECONDS, _fork, (work, what))
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


def _fork(work: Callable[[], None], what: str) -> None:
    # A fork has the task's AWS session, so no credentials need to be written anywhere or fetched again.
    if os.fork():
        return
    try:
        _detach()
        _say(f"A process of its own ({os.getpid()}) goes on trying to {what}.")
        work()
        _say(f"Glue took the request to {what}.")
    except Exception as error:
        _say(f"Could not {what}; stop it in the Glue console. {error}")
    finally:
        os._exit(0)


def _detach() -> None:
    """Leave the process group, and let go of the parent's sockets."""
    os.setsid()
    for number in (signal.SIGTERM, signal.SIGALRM):
        signal.signal(number, signal.SIG_DFL)
    signal.alarm(LONGEST_SECONDS)
    # Standard output and error stay open. Airflow copies them to the task's log, and its supervisor waits a minute
    # for them to close, which keeps a task's own container alive for that long.
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in [int(entry.name) for entry in Path("/dev/fd").iterdir()]:
        if descriptor not in (1, 2, nowhere):
            os.dup2(nowhere, descriptor)


def _say(message: str) -> None:
    with contextlib.suppress(OSError):  # the supervisor has gone
        os.write(1, f"{message}\n".encode())
