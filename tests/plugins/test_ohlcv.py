import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import qframe
from qframe_plugins.sources.ohlcv import Ohlcv

SPLIT = (
    "symbol,timestamp,close,dividend_amount,split_coefficient\n"
    "A,2024-01-02,100,0,1\nA,2024-01-03,51,0,2\nA,2024-01-04,50,1,1\n"
)


@pytest.fixture
def load(tmp_path):
    def load(text, **options):
        (tmp_path / "ACME.csv").write_text(text)
        return Ohlcv(path=tmp_path / "ACME.csv", **options).load()

    return load


@given(
    tickers=st.lists(
        st.sampled_from(["NA", "000001", "LOW", "OPEN", "BRK.B", "1e5"]), min_size=1, unique=True
    ),
    layout=st.sampled_from(["long", "folder", "by field", "by ticker", "wide"]),
    container=st.sampled_from(["csv", "csv.gz", "parquet", "xlsx", "frame"]),
    seed=st.integers(0, 99),
)
def test_every_layout_gives_the_same_closes(tmp_path_factory, tickers, layout, container, seed):
    rng, folder = np.random.default_rng(seed), tmp_path_factory.mktemp("prices")
    days = pd.bdate_range("2024-01-08", periods=6, name="Date")
    close = pd.DataFrame(rng.uniform(5, 50, (6, len(tickers))).round(3), days, sorted(tickers))
    close.iloc[:2, 1:] = np.nan
    fields = pd.concat({"Close": close, "Volume": close * 0 + 7}, axis=1, names=["Price", "Ticker"])
    frames = {
        "long": {"all": fields.stack().dropna().sample(frac=1, random_state=seed).reset_index()},
        "folder": {f"{t}_data": fields.xs(t, axis=1, level=1).dropna() for t in tickers},
        "by field": {"all": fields},
        "by ticker": {"all": fields.swaplevel(axis=1).sort_index(axis=1)},
        "wide": {"all": close},
    }[layout]
    write = {"parquet": "to_parquet", "xlsx": "to_excel"}.get(container, "to_csv")
    for name, frame in frames.items():
        getattr(frame, write)(folder / f"{name}.{container.replace('frame', 'csv')}")
    quotes = Ohlcv(path=frames.get("all", folder) if container == "frame" else folder).load()
    assert quotes.assets == tuple(close.columns)
    np.testing.assert_array_equal(quotes.dates, days.to_numpy("datetime64[D]"))
    np.testing.assert_array_equal(quotes.close, close)
    if layout != "wide":
        np.testing.assert_array_equal(quotes.volume, fields["Volume"])


def test_classic_yahoo_keeps_bad_prices_and_drops_null_days(load):
    quotes = load(
        "Date,Close,Adj Close\n2024-01-02,10,9\n2024-01-03,null,null\n2024-01-04,0,0\n"
        "2024-01-05,11,10\n"
    )
    assert (quotes.assets, quotes.includes_dividends) == (("ACME",), True)
    assert quotes.adjusted[:, 0].tolist() == [9, 0, 10]
    assert qframe.Note("Dates with no price dropped", 1, ("2024-01-03",)) in quotes.notes


def test_a_yfinance_history_already_holds_its_splits_and_dividends(load):
    quotes = load(
        "Date,Close,Dividends,Stock Splits\n"
        "2024-01-02 00:00:00+09:00,50,0,0\n2024-01-03 00:00:00+09:00,51,1,2\n"
    )
    assert (str(quotes.dates[0]), quotes.adjusted) == ("2024-01-02", None)
    assert quotes.includes_dividends


def test_a_failed_ticker_in_a_yfinance_download_is_counted(load):
    quotes = load(
        "Price,Adj Close,Close,Close\nTicker,GONE,A,GONE\nDate,,,\n2024-01-02,,1,\n2024-01-03,,2,\n"
    )
    assert (quotes.assets, quotes.adjusted) == (("A",), None)
    assert qframe.Note("Assets with no values", 1, ("GONE",)) in quotes.notes


@pytest.mark.parametrize(
    ("closes", "returns"),
    [("raw", [0.02, 0]), ("split_adjusted", [-0.49, 0]), ("adjusted", [-0.49, -1 / 51])],
)
def test_splits_and_dividends_are_applied_as_told(load, closes, returns):
    quotes = load(SPLIT, closes=closes)
    value = (quotes.close if quotes.adjusted is None else quotes.adjusted)[:, 0]
    np.testing.assert_allclose(value[1:] / value[:-1] - 1, returns, atol=1e-12)
    assert quotes.includes_dividends


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SPLIT, 'no adjusted close.*closes = "raw"'),
        (
            SPLIT.replace("dividend_amount,split_coefficient", "Dividends,Stock Splits"),
            "jumps with its split on 2024-01-03",
        ),
        ("date,open,high,low,volume\n2024-01-02,1,2,1,9\n", "no column 'close'"),
        ("date,firm,close\n2024-01-02,A,1\n2024-01-02,B,2\n", "asset = "),
        ("date,A,B\n2024-01-02,0.01,-0.02\n2024-01-03,-0.01,0.03\n", "look like returns"),
        ("date,A,A\n2024-01-02,1,2\n", "repeats the close of 'A'"),
        ("date,A,,B\n2024-01-02,1,2,3\n", "column 3 has values and no name"),
        ("date,ticker,close,adj close\n2024-01-02,A,2,1\n2024-01-02,B,2,\n", "only a close: B"),
        ("date,ticker,close\n2024-01-02,A,2\n2024-01-02,,2\n", "row 3, column 'ticker'"),
        ("date,ticker,close\n2024-01-02,A,\n", "no prices"),
    ],
)
def test_files_that_would_give_wrong_returns_are_refused(load, text, message):
    with pytest.raises(qframe.DataError, match=message):
        load(text)


def test_fields_under_unknown_headers_are_not_taken_for_assets(load):
    text = "Date,Auf,Hoch,Tief,Schluss\n" + "".join(
        f"2024-01-{day},{100 + day},{102 + day},{99 + day},{101 + day}\n" for day in range(10, 22)
    )
    with pytest.raises(qframe.DataError, match="'Hoch' and 'Tief' look like"):
        load(text)
    assert load(text, columns={"close": "Schluss"}).close[0].tolist() == [111]


def test_sample_paths_are_simulated():
    assert Ohlcv(path="sample:ohlcv.csv").simulated
    assert not Ohlcv(path="ohlcv.csv").simulated


@pytest.mark.parametrize(
    ("file", "ticker", "column", "dividends"),
    [
        ("kaggle_all_stocks_5yr.csv.gz", "Name", "close", False),
        ("us_prices_2010_2021.csv.gz", "symbol", "adjusted_close", True),
        ("us_total_return_wide_1990_2019.csv.gz", None, None, None),
    ],
)
def test_real_panels_match_pandas(real_data, file, ticker, column, dividends):
    frame = pd.read_csv(real_data / file, index_col=int(ticker == "symbol"))
    if ticker:
        frame = frame.pivot(columns=ticker, values=column)
    frame = frame.dropna(how="all").dropna(how="all", axis=1).sort_index(axis=1)
    quotes = Ohlcv(path=real_data / file).load()
    assert quotes.assets == tuple(frame.columns)
    assert quotes.includes_dividends is dividends
    np.testing.assert_array_equal(quotes.dates, frame.index.to_numpy("datetime64[D]"))
    np.testing.assert_allclose(quotes.adjusted if dividends else quotes.close, frame, rtol=1e-12)


@pytest.mark.parametrize(
    ("file", "day", "close", "dividends"),
    [
        ("exports/yfinance_three_header_rows.csv", "2015-12-03", 205.61, None),
        ("exports/yfinance_history_AAPL.csv", "2005-11-22", 1.995, None),
        ("exports/nasdaq_com_AAPL.csv", "2021-01-29", 131.96, False),
        ("sp500_price_index.csv.gz", "1927-12-30", 17.66, None),
        ("sp500_total_return_index.csv.gz", "1988-01-04", 256.02, None),
    ],
)
def test_real_single_series(real_data, file, day, close, dividends):
    quotes = Ohlcv(path=real_data / file).load()
    assert quotes.close[quotes.dates == np.datetime64(day)].item() == pytest.approx(close, abs=1e-3)
    assert (np.diff(quotes.dates).astype(int) > 0).all()
    assert quotes.includes_dividends is dividends


@pytest.mark.parametrize(
    ("written", "closing", "closes"),
    [
        ("01-01 02-01 03-01 04-01", "01-31 02-29 03-29 04-30", [10, 11, 12, 13]),
        ("01-01 02-01 03-01 03-15", "01-31 02-29 03-15", [10, 11, 13]),
        ("01-01 01-08 01-15 01-22", "01-05 01-12 01-19 01-26", [10, 11, 12, 13]),
        ("01-05 01-12 01-19 01-26", "01-05 01-12 01-19 01-26", [10, 11, 12, 13]),
    ],
)
def test_bars_dated_by_their_first_day_move_to_their_close(load, written, closing, closes):
    written, closing = ([f"2024-{day}" for day in days.split()] for days in (written, closing))
    text = "Date,High,Close\n" + "".join(f"{day},20,{10 + i}\n" for i, day in enumerate(written))
    quotes = load(text)
    assert quotes.dates.astype(str).tolist() == closing
    assert quotes.close[:, 0].tolist() == closes
    assert load(text, redate_bars=False).dates.astype(str).tolist() == written


def test_a_panel_past_the_limit_is_refused_before_it_is_made():
    rows = 30_000
    days = pd.date_range("1900-01-01", periods=rows)
    frame = pd.DataFrame({"date": days, "ticker": [f"T{i}" for i in range(rows)], "close": 1.0})
    tracemalloc.start()
    try:
        with pytest.raises(
            qframe.DataError, match="30,000 dates x 30,000 assets is past the limit"
        ):
            Ohlcv(path=frame).load()
        assert tracemalloc.get_traced_memory()[1] < 100e6
    finally:
        tracemalloc.stop()
