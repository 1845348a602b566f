"""Reading strategy files: inheritance, overrides, paths, and what each mistake says."""

from datetime import date

import pytest

import qframe
from qframe.layers import parse_overrides
from support import STRATEGIES, cli

ATTENTION, REVERSAL = STRATEGIES / "eps_attention.toml", STRATEGIES / "reversal.toml"


def load(path, *assignments):
    return qframe.load_strategy(path, set=parse_overrides(assignments))


@pytest.fixture
def child(tmp_path):
    def write(text, parent=REVERSAL):
        path = tmp_path / "child.toml"
        path.write_text(f"extends = '{parent}'\n{text}")
        return path

    return write


@pytest.mark.parametrize("path", sorted(STRATEGIES.glob("*.toml")), ids=lambda path: path.stem)
def test_every_bundled_strategy_passes_check(path):
    result = cli("check", path)
    assert result.exit_code == 0, result.output
    assert "simulated data" in result.output
    assert ("declared oracle" in result.output) == (path.stem == "eps_wizard")
    assert "survived" in result.output


def test_a_table_with_another_use_starts_empty_and_the_same_use_merges(child):
    same = load(child("[portfolio]\nside = 'long'"))
    assert (same.portfolio.k, same.portfolio.side) == (10, "long")
    other = load(child("[model]\nuse = 'linear'", ATTENTION))
    assert (other.model.members, other.tune) == (1, None)


def test_paths_follow_the_file_that_names_them_and_overrides_follow_the_shell(
    tmp_path, monkeypatch
):
    (tmp_path / "a [1]").mkdir()
    base = tmp_path / "a [1]" / "base.toml"
    base.write_text(REVERSAL.read_text().replace("sample:ohlcv.csv", "p*.csv"))
    (tmp_path / "child.toml").write_text("extends = 'a [1]/base.toml'")
    monkeypatch.chdir(tmp_path / "a [1]")
    assert load("../child.toml").data["prices"].path == f"{tmp_path}/a [[]1]/p*.csv"
    given = load("../child.toml", "data.prices.path=../x.csv")
    assert given.data["prices"].path == str(tmp_path / "x.csv")


def test_overrides_read_toml_values_or_text_and_remove_tables():
    loaded = load(
        ATTENTION,
        "model.members=2",
        "model.use=mlp",
        "schedule.start=2018-01-01",
        "schedule.train=8 quarters",
        "costs.0.round_trip=7",
        "costs.1.use=borrow",
        "costs.borrow.annual_bps=30",
        "features.industry=false",
        "data.benchmark=",
        "data.members=",
        "title=Run #2",
    )
    assert (loaded.model.name, loaded.model.members, loaded.title) == ("mlp", 2, "Run #2")
    assert (loaded.schedule.start, loaded.schedule.train) == (date(2018, 1, 1), "8 quarters")
    assert (loaded.costs[0].round_trip, loaded.costs[1].annual_bps) == (7, 30)
    assert not loaded.features[0].industry
    assert list(loaded.data) == ["prices", "earnings"]


@pytest.mark.parametrize(("name", "size"), [("eps_attention", 96), ("eps_lstm", 72)])
def test_the_papers_grids_are_ready_to_switch_on(name, size):
    path = STRATEGIES / f"{name}.toml"
    assert not load(path).candidates()
    assert len(load(path, "tune.enabled=true").candidates()) == size
    fixed = load(path, "tune.enabled=true", "model.dropout=0.3").candidates()
    assert {model.dropout for _, model in fixed} == {0.3}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[portfolio]\nkk = 5", "portfolio.kk: unknown key. Did you mean 'k'?"),
        ("[portfolio]\nk = true", "portfolio.k: True is not valid"),
        ("[portfolio]\nk = 0", "greater than or equal to 1"),
        (
            "[model]\nuse = 'decodr'",
            "model.use: There is no model 'decodr'. Did you mean 'decoder'?",
        ),
        ("[model]\nuse = 'os.system'", "There is no model"),
        ("[model]\nuse = 'linear'", "schedule.train: linear needs a training window"),
        ("[shedule]\ntrain = '1 year'", "shedule: unknown key. Did you mean 'schedule'?"),
        ("[schedule]\ntrain = '18 moons'", "write a number and a unit"),
        ("[schedule]\ntrain = '180%'", "between 0% and 100%"),
        ("[schedule]\nstart = 2020-01-01\nend = 2019-01-01", "must be after start"),
        ("[costs]\nuse = 'bps'", "double brackets"),
        ("[[costs]]\nuse = 'bps'", "costs.0.round_trip: missing"),
        ("[[costs]]\nuse = 'bps'\nround_trip = nan", "finite"),
        ("[data.benchmark]\nuse = 'ohlcv'\npath = 'x.csv'", "data.prices.path: still simulated"),
        ("[data.mine]\nuse = 'table'\npath = 'sample:signals.csv'", "lag"),
        ("[tune.grid]\nk = [1]", "nothing to tune"),
        ("[tune.grid]\n" + "\n".join(f"k{i} = [1, 2]" for i in range(60)), "the limit is 1,000"),
        ("title = ", "not valid TOML"),
        ("seed = 'one'", "seed: 'one' is not valid"),
    ],
)
def test_a_mistake_names_the_file_the_key_and_the_remedy(child, text, said):
    result = cli("run", child(text))
    assert result.exit_code == 2
    assert "child.toml" in result.stderr
    assert said in result.stderr


def test_every_mistake_is_reported_at_once(child):
    with pytest.raises(qframe.StrategyError) as caught:
        load(child("[portfolio]\nkk = 5\n[trading]\nat = 'noon'"), "label.horizon=0")
    assert len(str(caught.value).splitlines()) == 3
    assert "--set label.horizon" in str(caught.value)


@pytest.mark.parametrize(
    ("assignment", "said"),
    [
        ("trading.at=next_open", "trading.announcement"),
        ("portfolio.hold=5", "sets its own marks"),
        ("tune.grid.head=[1]", "Did you mean 'heads'?"),
        ("data.earnings=", "data.earnings: missing"),
        ("title.x=1", "title is a value"),
        ("costs.7.use=bps", "0 \\(bps\\)"),
        ("members", "write key=value"),
    ],
)
def test_parts_that_do_not_fit_together_are_refused(assignment, said):
    with pytest.raises(qframe.StrategyError, match=said):
        load(ATTENTION, assignment)


def test_a_loop_of_extends_and_a_missing_file_are_named(tmp_path, child):
    with pytest.raises(qframe.StrategyError, match="leads back"):
        load(child("", parent="child.toml"))
    with pytest.raises(qframe.StrategyError, match=r"child\.toml: extends: Cannot read"):
        load(child("", parent="gone.toml"))


def test_a_missing_extra_is_named_before_any_work(monkeypatch):
    monkeypatch.setattr("qframe.strategy.find_spec", lambda module: None)
    with pytest.raises(qframe.StrategyError, match=r"needs (tensorflow|keras).*\[keras\]"):
        load(STRATEGIES / "sp500_lstm.toml")
