"""Small versions of the studies, and the first stages of the engine, for tests."""

import qframe
from qframe.loading import load_market
from qframe.samples import build_samples
from qframe.walkforward import make_plan
from qframe_plugins.features.earnings import Fundamentals
from qframe_plugins.labels.earnings import EpsSurprise
from qframe_plugins.rules.surprise_threshold import SurpriseThreshold
from support import strategy
from toy_models import Ridge


def earnings_strategy(prices, events, **parts):
    defaults = {
        "features": [Fundamentals()],
        "label": EpsSurprise(),
        "model": Ridge(members=2),
        "portfolio": SurpriseThreshold(top=0.3),
        "schedule": qframe.Schedule(train="3 quarters", test="1 quarter"),
        "trading": qframe.Trading(),
    }
    return strategy(prices, {"earnings": events}, **defaults | parts)


def planned(chosen):
    market = load_market(chosen).market
    samples = build_samples(chosen, market)
    return samples, make_plan(chosen, market, samples)
