"""Small runs for the tests of the report, and a reader of its pages."""

from dataclasses import replace
from html.parser import HTMLParser

import numpy as np

import support
from qframe.report import metrics_of, sections_of


def benchmark_for(prices, seed=1, **more):
    level = 100 * np.exp(np.random.default_rng(seed).normal(0, 0.01, len(prices.dates)).cumsum())
    return replace(support.quotes(level[:, None], **more), dates=prices.dates)


def run(prices=None, data=None, **parts):
    """One-day reversal on a random market, unless told otherwise."""
    return support.outcome(support.strategy(prices or support.random_quotes(), data, **parts))


def earning(outcome, returns):
    """The same run, had it earned these returns."""
    returns = np.array(returns, float)
    return replace(outcome, ledger=replace(outcome.ledger, net=returns, gross=returns))


def figures(outcome):
    return metrics_of(sections_of(outcome))


class Page(HTMLParser):
    """The tags of a page with their attributes, and its visible text."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.pieces = [], []
        self.feed(html)
        self.text = " ".join(self.pieces)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        if data.strip() and self.lasttag != "style":
            self.pieces.append(data.strip())
