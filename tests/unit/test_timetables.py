import json
from pathlib import Path

import pendulum
import pytest
from airflow.models.dagrun import DagRun
from airflow.timetables.base import DataInterval, TimeRestriction
from airflow.utils.types import DagRunType

from airflow_glue_plus import GlueCronTimetable
from airflow_glue_plus.errors import UnsupportedError

SAMPLE = json.loads((Path(__file__).parents[1] / "formats/timetable-v1.json").read_text())


def runs(expression, earliest=None, latest=None, catchup=True, last=None, limit=5):
    timetable, found = GlueCronTimetable(expression), []
    restriction = TimeRestriction(earliest, latest, catchup)
    interval = last and DataInterval.exact(last)
    while len(found) < limit and (
        info := timetable.next_dagrun_info(last_automated_data_interval=interval, restriction=restriction)
    ):
        assert info.logical_date == info.run_after
        found.append(info.run_after)
        interval = info.data_interval
    return found


def test_catch_up_and_backfill_give_every_time_within_both_ends():
    first, last = pendulum.datetime(2024, 1, 31), pendulum.datetime(2024, 3, 31)
    assert runs("0 0 L * ? *", first, last) == [first, pendulum.datetime(2024, 2, 29), last]


def test_a_start_date_in_another_zone_does_not_move_the_times():
    start = pendulum.datetime(2024, 1, 1, 8, tz="Asia/Tokyo")
    assert runs("0 0 * * ? *", start, limit=1) == [pendulum.datetime(2024, 1, 1)]


def test_without_catch_up_only_the_latest_missed_time_runs():
    this_year = pendulum.now("UTC").start_of("year")
    found = runs("0 0 1 1 ? *", catchup=False, last=pendulum.datetime(2020, 1, 1), limit=2)
    assert found == [this_year, this_year.add(years=1)]


def test_a_new_dag_waits_for_its_first_time_but_does_not_miss_one_just_gone():
    now = pendulum.now("UTC").start_of("minute")
    just, earlier = now.subtract(minutes=1), now.subtract(hours=2)
    assert runs(f"{just.minute} {just.hour} * * ? *", catchup=False, limit=1) == [just]
    assert runs(f"{earlier.minute} {earlier.hour} * * ? *", catchup=False, limit=1) == [earlier.add(days=1)]


def year_after(run_type, made_in, start_date=None, catchup=False):
    """The year of the run that follows the run for 2020, on a schedule with the years 2020 to 2022 and 2199."""
    timetable, tick = GlueCronTimetable("0 0 1 1 ? 2020-2022,2199"), pendulum.datetime(2020, 1, 1)
    run = DagRun(logical_date=tick, run_after=tick, data_interval=(tick, tick), run_type=run_type)
    run.created_at = made_in and pendulum.datetime(made_in, 6, 1)
    last = timetable.run_info_from_dag_run(dag_run=run)
    info = timetable.next_dagrun_info_v2(last_dagrun_info=last, restriction=TimeRestriction(start_date, None, catchup))
    return info.logical_date.year


def test_a_backfill_does_not_make_the_times_before_it_missed():
    assert year_after(DagRunType.BACKFILL_JOB, made_in=2023) == 2199


def test_a_time_is_still_missed_after_a_backfill_a_scheduled_run_or_the_start_date():
    start = pendulum.datetime(2020, 1, 1)
    assert year_after(DagRunType.BACKFILL_JOB, made_in=2021) == 2022
    assert year_after(DagRunType.BACKFILL_JOB, made_in=None) == 2022
    assert year_after(DagRunType.SCHEDULED, made_in=2023) == 2022
    assert year_after(DagRunType.BACKFILL_JOB, made_in=2023, start_date=start) == 2022
    assert year_after(DagRunType.BACKFILL_JOB, made_in=2023, start_date=start, catchup=True) == 2021


def test_a_schedule_ends_with_its_years():
    assert runs("0 0 1 1 ? 2021-2022", pendulum.datetime(2020, 1, 1)) == [
        pendulum.datetime(2021, 1, 1),
        pendulum.datetime(2022, 1, 1),
    ]


@pytest.mark.parametrize(
    ("expression", "summary"),
    [
        ("0 0 ? * 1 *", "At 00:00, only on Sunday (UTC)"),
        ("30 15 ? * 6L 2030", "At 15:30, on the last Friday of the month, only in 2030 (UTC)"),
        ("0 6 ? * 3#2 *", "At 06:00, on the second Tuesday of the month (UTC)"),
    ],
)
def test_summary(expression, summary):
    assert GlueCronTimetable(expression).summary == summary


@pytest.mark.parametrize(
    "days", ["? * FRIL", "? * MON#1", "LW * ?", "L-3 * ?", "? NOV-FEB SAT-MON", "1/5 */2 ?", "? * */2"]
)
def test_every_form_has_a_summary(days):
    assert GlueCronTimetable(f"0 6 {days} 2030/2").summary.startswith("At 06:00")


def test_stored_form():
    assert GlueCronTimetable.deserialize(SAMPLE) == GlueCronTimetable("cron(30 15 7 * ? *)")
    assert GlueCronTimetable("30 15 7 * ? *").serialize() == SAMPLE
    with pytest.raises(UnsupportedError, match="version 2"):
        GlueCronTimetable.deserialize(SAMPLE | {"version": 2})
