"""How a schedule becomes folds."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

import qframe
from qframe import Schedule
from qframe.folds import lay_out_folds
from studies import planned
from support import random_quotes, strategy, weekdays
from toy_models import Ridge

CALENDAR = qframe.Calendar(weekdays(1000, "2010-01-04"))


def windows(warmup=0, **schedule):
    folds = lay_out_folds(Schedule(**schedule), CALENDAR, warmup, CALENDAR.dates[-1])
    return [(fold.train_start, fold.start) for fold in folds]


def bars(**schedule):
    return CALENDAR.bar_of(windows(**schedule)).tolist()


def test_rolling_expanding_and_one_split():
    assert bars(train="500 days", test="200 days") == [[0, 500], [200, 700], [400, 900]]
    assert bars(train="500 days", test="300 days", window="expanding") == [[0, 500], [0, 800]]
    assert bars(train="750 days", test="250 days", history="240 days") == [[240, 750]]
    assert bars(train="80%") == [[0, 800]]


def test_quarters_follow_the_calendar_and_a_warm_up_fold_precedes_the_start():
    found = windows(1, train="4 quarters", test="1 quarter", start=date(2013, 8, 15))
    assert np.array(found).astype(str).tolist() == [
        ["2012-04-01", "2013-04-01"],
        ["2012-07-01", "2013-07-01"],
        ["2012-10-01", "2013-10-01"],
    ]
    assert windows(train="3 years", test="1 year")[0][1] == date(2013, 1, 1)
    assert windows(train="600 days", test="1 year")[0][1] == date(2013, 1, 1)


@pytest.mark.parametrize(
    ("schedule", "said"),
    [
        ({"train": "10 years"}, "too little history"),
        ({"train": "2 years", "start": date(2011, 6, 1)}, "can start on 2012-01-04"),
        ({"train": "1 year", "start": date(2030, 1, 1)}, "after the data's last date"),
    ],
)
def test_a_schedule_that_the_data_cannot_serve_is_refused(schedule, said):
    with pytest.raises(qframe.DataError, match=said):
        windows(**schedule)


def indexed(members):
    prices = random_quotes(300, 3, gaps=0)
    day = pd.DatetimeIndex(prices.dates)
    spells = pd.DataFrame(
        [("A00", day[110], pd.NaT), ("A01", day[110], day[220]), ("A02", day[230], pd.NaT)],
        columns=["asset", "start", "end"],
    )
    return planned(
        strategy(
            prices,
            {"members": qframe.Membership(spells=spells)},
            model=Ridge(),
            schedule=Schedule(train="50 days", test="50 days"),
            universe=qframe.Universe(members=members),
        )
    )


@pytest.mark.parametrize(("members", "days"), [("daily", [50, 21, 20]), ("fold", [50, 50, 0])])
def test_the_universe_is_the_index_on_each_date_or_on_the_last_training_day(members, days):
    samples, plan = indexed(members)
    test = plan.splitter.split(plan.folds[1]).test
    assert np.bincount(samples.rows.asset[test], minlength=3).tolist() == days


def test_folds_without_rows_are_skipped_and_trading_starts_after_them():
    _, plan = indexed("daily")
    assert list(plan.skipped.values()) == [
        "no eligible rows to predict",
        "no labelled rows to train on",
    ]
    assert plan.first_bar == 150
