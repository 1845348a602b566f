"""The page and `metrics.json`, from hand-made sections."""

import json
import re
import subprocess
import sys

import matplotlib
import numpy as np
import pandas as pd
import pytest

from qframe.report import metrics_of, render
from qframe.report.charts import _extremes
from qframe.report.wording import spell
from qframe.sections import Chart, Figure, Heatmap, Section, Table
from report_runs import Page

DATES = pd.bdate_range("2020-01-01", periods=3)
LINES = pd.DataFrame({"a": [1.0, 2, 3], "b": [3.0, np.nan, np.inf]}, DATES)


def page_of(*blocks):
    return render("Title", [], [Section("key", "Section", blocks)])


@pytest.mark.parametrize(
    "text", ['"><script>alert(1)</script>', "$x^$", "{{ 7 * 7 }}", "_贵州茅台"]
)
def test_users_text_stays_text_everywhere(text):
    frame = pd.DataFrame({text: [1.0, 2], "b": [2.0, 1]}, pd.Index([text, "b"], name=text))
    blocks = [
        text,
        Figure(text, text, 1),
        Table(text, text, frame.assign(c=text), note=text),
        Heatmap(text, text, frame, note=text),
        Chart(text, frame, bars=True, note=text),
    ]
    html = render(text, [text], [Section(text, text, blocks)])
    page = Page(html)
    assert "script" not in {tag for tag, _ in page.tags}
    assert page.pieces.count(text) == 24
    assert Page(html[html.index("<svg") : html.index("</svg>")]).pieces.count(text) == 2


def test_the_page_refers_only_to_itself():
    html = page_of(Chart("Lines", LINES, band=LINES / 4), Chart("Bars", LINES, bars=True))
    attributes = [each for _, each in Page(html).tags]
    ids = [each["id"] for each in attributes if "id" in each]
    links = [v for each in attributes for k, v in each.items() if k.endswith(("href", "src"))]
    links += re.findall(r"url\((.*?)\)", html)
    assert len(set(ids)) == len(ids)
    assert set(links) <= {"data:,", *(f"#{name}" for name in ids)}
    assert "http" not in html.replace("http-equiv", "")


def test_the_page_is_the_same_whatever_matplotlib_is_set_to():
    first = page_of(Chart("Lines", LINES))
    with matplotlib.rc_context({"lines.linewidth": 9, "text.usetex": True}):
        assert page_of(Chart("Lines", LINES)) == first
        assert matplotlib.rcParams["lines.linewidth"] == 9


def test_importing_is_light_and_quantstats_leaves_no_trace():
    script = """
import sys, warnings
import qframe.report
assert not {"matplotlib", "quantstats", "jinja2", "yfinance"} & set(sys.modules)
import matplotlib.dates
def state():
    settings = {k: v for k, v in dict.items(matplotlib.rcParams) if k != "backend"}
    converters = dict(matplotlib.units.registry)
    return settings, converters, matplotlib.colors.to_hex("b"), list(warnings.filters)
before = state()
qframe.report.tear_sheet.load_quantstats()
assert "quantstats" in sys.modules and state() == before
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame(),
        pd.DataFrame({"a": [np.nan]}),
        pd.DataFrame({"a": [0.0]}, DATES[:1]),
        pd.DataFrame({"a": [1, 1]}, pd.period_range("2020", periods=2, freq="Q")),
        pd.DataFrame({"a": [1e200, -1e-200]}, [0.5, 2]),
        pd.DataFrame(np.eye(2), pd.MultiIndex.from_tuples([("a", 1), ("a", 2)])),
        pd.DataFrame(np.arange(90.0).reshape(3, 30)),
    ],
)
def test_any_frame_can_be_any_block(frame):
    blocks = Table("t", "T", frame), Heatmap("h", "H", frame)
    page = Page(page_of(*blocks, Chart("L", frame), Chart("B", frame, bars=True)))
    assert [tag for tag, _ in page.tags].count("figure") == 4
    assert "nan" not in page.text
    assert len(metrics_of([Section("s", "S", blocks)])["s"]["t"]) == len(frame)


def test_a_band_is_drawn():
    assert "opacity: 0.18" in page_of(Chart("Lines", LINES, band=LINES / 4))
    assert "opacity: 0.18" not in page_of(Chart("Lines", LINES))


def test_a_long_line_is_thinned_but_keeps_its_spikes_and_ends():
    line = np.random.default_rng(0).normal(size=100_001)
    line[[777, 55_555]], line[:300] = [50, -50], np.nan
    kept = _extremes(line)
    assert len(kept) < 1000
    assert {0, 777, 55_555, 100_000} <= set(kept)


def test_tables_are_formatted_by_column_or_row_and_headed_in_words():
    frame = pd.DataFrame({"base_rate": [0.5, 0.25], "n": [1200, 3], "x": [0.1, 0.2]}, ["p", "q"])
    page = Page(page_of(Table("t", "T", frame, {"base_rate": ".0%", "q": ".1f"})))
    assert "Base rate N X p 50% 1,200 0.100 q 25% 3.0 0.2" in page.text


@pytest.mark.parametrize(
    ("value", "spec", "text"),
    [
        (-0.0001, ".1%", "0.0%"),
        (-0.01, ".1%", "-1.0%"),
        (np.inf, ".2f", "\N{EN DASH}"),
        (1234.0, ",d", "1,234"),
        (3e20, ".2%", "3.00e+22%"),
        (np.True_, ".2f", "yes"),
    ],
)
def test_spelling(value, spec, text):
    assert spell(value, spec) == text


def test_metrics_are_strict_json_and_lose_nothing_to_a_repeated_key():
    blocks = [
        Figure("x", "X", np.float32(0.5)),
        Figure("x", "X", np.nan),
        Table("t", "T", LINES.iloc[[2, 2]].assign(n=np.int64(7), day=DATES[0])),
        Chart("Not stored", LINES),
        "Nor is this.",
    ]
    metrics = metrics_of([Section("s", "S", blocks), Section("s", "S", [])])
    row = {"a": 3.0, "b": None, "n": 7, "day": "2020-01-01"}
    assert json.loads(json.dumps(metrics, allow_nan=False)) == {
        "s": {"x": 0.5, "x_2": None, "t": {"2020-01-03": row, "2020-01-03_2": row}},
        "s_2": {},
    }
