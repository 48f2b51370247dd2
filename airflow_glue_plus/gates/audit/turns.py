"""Lets one task at a time publish a partition, since Glue has no way to update one only if it is unchanged.

This is Lamport's fast mutual exclusion, which needs only a store that can get and set. Each task names itself as the
claimant, takes the turn if it is free, and goes on only if it is still the claimant. A turn runs out, as a task may die
with it, and two that collide may both step back.
"""

from __future__ import annotations

import hashlib
import logging
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import ClassVar

from airflow_glue_plus.aws.client.clock import Clock
from airflow_glue_plus.quality.stored import Stored
from airflow_glue_plus.stored import StateStore

log = logging.getLogger(__name__)

#: Seconds for which a turn lasts. Publishing takes a few calls.
LONGEST_TURN = 60
_LONGEST_PAUSE = 5


class Turn(Stored):
    """Who may publish, and until when, in seconds since 1970."""

    noun: ClassVar[str] = "turn to publish"

    task: str
    claim: str
    until: float


@contextmanager
def taking_turns(store: StateStore, destination: str, task: str, clock: Clock) -> Iterator[None]:
    """Wait until no other task is publishing to a destination, and keep them out while the block runs.

    :param task: Names the task instance. A turn that it holds is free to it, as that of a try which has ended.
    """
    name = hashlib.sha256(destination.encode()).hexdigest()[:20]
    claimant_key = f"glue_plus.quality/publisher/{name}"
    turn_key = f"glue_plus.quality/turn/{name}"
    claim = uuid.uuid4().hex

    def is_free() -> bool:
        stored = store.get(turn_key)
        if stored is None:
            return True
        turn = Turn.from_dict(stored)
        is_of_earlier_try = turn.task == task and turn.claim != claim
        return is_of_earlier_try or turn.until < clock.now()

    def take() -> bool:
        store.set(claimant_key, claim)
        if not is_free():
            return False
        store.set(turn_key, Turn(task=task, claim=claim, until=clock.now() + LONGEST_TURN).to_dict())
        return bool(store.get(claimant_key) == claim)

    waits = 0
    while not (is_free() and take()):  # Looking first keeps a waiting task from spoiling another's claim.
        waits += 1
        if waits == 1:
            log.info("Another task is publishing %s, so this one waits its turn.", destination)
        clock.sleep(clock.backoff(waits, first=0.5, longest=_LONGEST_PAUSE))
    try:
        yield
    finally:
        store.delete(claimant_key)
        store.delete(turn_key)
