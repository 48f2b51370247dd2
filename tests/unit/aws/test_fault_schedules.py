"""Random faults, crashes, kills and clears: never a doubled run, an orphan or a false success."""

import collections
import itertools
import logging

import pytest

from airflow_glue_plus.errors import GluePlusError
from tests.simulation import Crash

SCHEDULES = 500
FAULTS = (
    {"error": "ThrottlingException"},
    {"error": "InternalServiceException"},
    {"error": "InternalServiceException", "after": True},
    {"drop": True},
    {"drop": True, "after": True},
)
OPERATIONS = ("StartJobRun", "StartJobRun", "GetJobRun", "GetJobRuns", "GetJob", "BatchStopJobRun", "*")


def arrange(world, dice):
    world.add_job(MaxRetries=dice.choice([0, 0, 1, 2]), concurrency=dice.choice([1, 50]))
    world.glue.configure(
        **{
            lag: dice.choice([0, 0, 20, 55])
            for lag in ("listing_lag", "slot_lag", "start_delay", "stop_delay", "retry_delay")
        }
    )
    for _ in range(12):
        state = dice.choice(["SUCCEEDED"] * 3 + ["FAILED", "FAILED", "TIMEOUT", "ERROR"])
        world.glue.script_run("job", state, seconds=dice.choice([0, 20, 90]))
    world.glue.script_run("job", times=None)
    for _ in range(dice.randint(0, 4)):
        span = dice.choice([{"times": dice.randint(1, 3)}, {"seconds": dice.choice([30, 200])}])
        fault = dict(dice.choice(FAULTS))
        world.glue.inject(
            "glue", dice.choice(OPERATIONS), fault.pop("error", None), skip=dice.randint(0, 1), **span, **fault
        )


def play_try(world, dice, mishap):
    """Run one try, in which the mishap may strike at a random step. Return how it ended."""
    steps, fatal, struck = itertools.count(), dice.randint(0, 24), []

    def step():
        if next(steps) == fatal and mishap:
            if mishap == "crash":
                raise Crash
            if world.operator:
                struck.append(mishap)
                world.operator.on_kill()

    world.on_step = step
    try:
        world.run_job(deferrable=dice.random() < 0.5)
    except Crash:
        return "crashed"
    except GluePlusError:
        return "killed" if struck else "failed"
    finally:
        world.on_step = lambda: None
    return "succeeded"


def play(world, dice):
    """Play a task to its end. Return how it ended, and the number of runs that existed at its last clear."""
    before, mishaps = 0, [dice.choice([None, "crash", "crash", "kill"]) for _ in range(dice.randint(0, 4))]
    world.allow_retries(99)
    while True:
        ending = play_try(world, dice, mishaps.pop() if mishaps else None)
        last = ending in ("succeeded", "killed") or (ending == "failed" and dice.random() < 0.3)
        if mishaps and dice.random() < 0.3:
            if dice.random() < 0.5:  # the retries are lowered so that the clear leaves max_tries as it is
                world.retries = world.max_tries - world.try_number
            world.clear()
            before = len(world.glue.runs())
        elif last:
            return ending, before
        world.sleep(dice.choice([0, 10, 300]))


@pytest.mark.slow
def test_random_fault_schedules(world, caplog):
    caplog.set_level(logging.CRITICAL)
    endings = collections.Counter()
    for seed in range(SCHEDULES):
        world.reset(seed)
        arrange(world, world.random)

        ending, before = play(world, world.random)

        left = world.states()
        world.sleep(3600)
        runs = world.glue.runs()
        endings[ending] += 1
        assert len(runs) == len(left), f"seed {seed}: a run began after the task ended"
        assert not {"STARTING", "RUNNING", "WAITING"} & set(left), f"seed {seed}: an orphan"
        for earlier, later in itertools.pairwise(runs):
            assert earlier["CompletedOn"] <= later["StartedOn"], f"seed {seed}: two runs at once"
        own = list(itertools.dropwhile(lambda run: "PreviousRunId" in run, runs[before:]))
        assert "SUCCEEDED" not in [run["JobRunState"] for run in own[:-1]], f"seed {seed}: ran again after a success"
        if ending == "succeeded":
            assert (own[-1]["JobRunState"], own[-1]["Id"]) == ("SUCCEEDED", world.xcom["run_id"]), f"seed {seed}"
    assert min(endings[ending] for ending in ("succeeded", "failed", "killed")) > 20, endings
