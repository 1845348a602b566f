import json

import pandas as pd
import pytest
from pydantic import ValidationError

import qframe
from outside import edit, python
from qframe_plugins import LeastSquares, MedianRank, Mlp, Ohlcv, Return
from support import STRATEGIES, random_quotes, strategy

SCRIPT = """\
import json, sys
import qframe
from qframe_plugins import ForwardReturn, MedianRank
from qframe.testing import Given, random_quotes
import at_top

GAIN = 1

class Level(qframe.Feature):
    name = "level"
    def compute(self, market, rows):
        return {"level": rows.at(market.total_return)}

class Line(qframe.Fitted):
    def __init__(self, slope):
        self.slope = slope
    def predict(self, inputs):
        return self.slope * inputs.table()[:, 0]

class Mine(qframe.Model):
    name = "mine"
    def fit(self, data, seed):
        import inside
        return Line(1 * GAIN * at_top.GAIN * inside.GAIN)

strategy = qframe.Strategy(
    data={"prices": Given(data=random_quotes())},
    features=[Level()],
    label=ForwardReturn(),
    schedule=qframe.Schedule(train="80%"),
    model=Mine(),
    portfolio=MedianRank(k=2),
)
trade = qframe.predict(strategy, jobs=1)
print(json.dumps([trade.trained, trade.weights.sort_values("weight")["asset"].tolist()]))
"""


def test_a_script_needs_no_guard_and_retrains_only_when_it_must(tmp_path):
    (script := tmp_path / "script.py").write_text(SCRIPT)
    for helper in ("at_top.py", "inside.py"):
        (tmp_path / helper).write_text("GAIN = 1\n")

    def run():
        trained, assets = json.loads(python(script, folder=tmp_path.parent))
        return trained, assets[0]

    assert run()[0] == 1
    edit(script, "k=2", "k=1")
    trained, short = run()
    assert trained == 0
    for file, old, new in [
        (script, "Line(1 *", "Line(-1 *"),
        (script, "GAIN = 1", "GAIN = -1"),
        (tmp_path / "at_top.py", "1", "-1"),
        (tmp_path / "inside.py", "1", "-1"),
    ]:
        edit(file, old, new)
        trained, now_short = run()
        assert trained == 1 and now_short != short  # each edit turns the ranking over
        short = now_short


@pytest.fixture(scope="module")
def frame():
    quotes = random_quotes(bars=120, assets=8)
    closes = pd.DataFrame(quotes.close, quotes.dates, ["007", "NA", "=1+1", *"ABCDE"])
    long = closes.rename_axis(index="date", columns="ticker").stack().reset_index(name="close")
    return long.dropna()


def test_a_frame_gives_what_its_file_gives_and_the_run_folder_gives_it_back(frame, tmp_path):
    before = frame.copy()
    frame.to_parquet(file := tmp_path / "prices.parquet")
    in_code = strategy(
        Ohlcv(path=frame), model=LeastSquares(members=2), schedule=qframe.Schedule(train="50%")
    )
    result = qframe.run(in_code, out=tmp_path / "run", jobs=1)
    loaded = qframe.load_run(tmp_path / "run")
    for name in ("returns", "predictions", "weights"):
        pd.testing.assert_frame_equal(
            getattr(loaded, name), getattr(result, name), check_exact=True
        )
    for name in ("metrics", "record", "report", "folder"):
        assert getattr(loaded, name) == getattr(result, name)
    from_file = qframe.check(in_code.replace(data={"prices": Ohlcv(path=file)}))
    assert from_file.loaded.hashes == result.record["data_hashes"]
    pd.testing.assert_frame_equal(frame, before)


def test_a_run_with_no_trades_comes_back_too(frame, tmp_path):
    alone = frame[frame["ticker"] == "A"]
    result = qframe.run(strategy(Ohlcv(path=alone)), out=tmp_path / "run")
    assert result.weights.empty
    pd.testing.assert_frame_equal(qframe.load_run(result.folder).weights, result.weights)


def test_a_frame_can_replace_a_path_in_a_file(frame):
    checked = qframe.check(STRATEGIES / "reversal.toml", set={"data.prices.path": frame})
    assert checked.loaded.market.assets[:2] == ("007", "=1+1") and not checked.strategy.simulated


def test_replacing_the_model_drops_a_grid_that_was_the_old_one_s():
    decoder = qframe.load_strategy(STRATEGIES / "eps_attention.toml")
    assert decoder.replace(seed=1).tune == decoder.tune
    assert decoder.replace(model=LeastSquares()).tune is None


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"features": [Return]}, "features.0\n  Return is a class. Call it, as in Return()."),
        ({"label": Return()}, "label\n  must be a Label object, not a Return."),
        ({"model": {"use": "mlp"}}, "must be a Model object, not a dict."),
        ({"data": {"prices": pd.DataFrame()}}, "Wrap it in one, as in Ohlcv(path=...)."),
        ({"data": pd.DataFrame()}, "must be a dict, not a DataFrame. Sources by name"),
        ({"cost": []}, "unknown key. Did you mean 'costs'?"),
        ({"model": Mlp()}, "schedule.train: mlp needs a training window"),
    ],
)
def test_a_mistake_in_code_says_what_to_write(parts, message):
    with pytest.raises(ValidationError) as caught:
        strategy(random_quotes()).replace(**parts)
    assert message in str(caught.value) and "https:" not in str(caught.value)


def test_every_wrong_option_is_reported_at_once():
    with pytest.raises(ValidationError, match=r"(?s)0 is not valid.*Did you mean 'gross'"):
        MedianRank(k=0, gros=2)
