import sys

import pytest

import qframe
from outside import python
from qframe.cli import main
from qframe.registry import Registry
from support import STRATEGIES, cli

PLUGIN = '''\
import qframe

class Mine(qframe.Feature):
    """The close."""
    name = "mine"
    def compute(self, market, rows):
        return {"mine": rows.at(market["close"])}

@qframe.hookimpl
def register_features():
    return [Mine]
'''


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])


@pytest.fixture
def install(tmp_path):
    """Lay out a distribution as pip would."""
    names = []

    def install(name, source):
        names.append(name)
        (tmp_path / f"{name}.py").write_text(source)
        (info := tmp_path / f"{name}-1.dist-info").mkdir()
        (info / "METADATA").write_text(f"Name: {name}\nVersion: 1\n")
        (info / "entry_points.txt").write_text(f"[qframe]\n{name} = {name}\n")

    yield install
    for name in names:
        sys.modules.pop(name, None)


@pytest.mark.parametrize("command", main.commands.values(), ids=lambda command: command.name)
def test_every_command_takes_a_plugin_file(command):
    assert any("--plugin-file" in option.opts for option in command.params)


@pytest.mark.parametrize("command", ["check", "predict", "run"])
def test_a_plugin_file_gives_a_strategy_its_component(command, tmp_path):
    (tmp_path / "mine.py").write_text(PLUGIN)
    line = command, STRATEGIES / "reversal.toml", "--set", "features.use=mine"
    refused = cli(*line)
    assert refused.exit_code == 2 and "There is no feature 'mine'" in refused.output
    twice = "--plugin-file", "mine.py", "--plugin-file", "./mine.py"
    assert cli(*line, "--set", "schedule.start=2019-10-01", *twice).exit_code == 0


@pytest.mark.parametrize(
    "line",
    [
        'features = [{ use = "marker" }]',
        'features = [{ use = "marker.py" }]',
        'features = [{ use = "marker:Mine" }]',
        'features = [{ use = "marker.Mine" }]',
        'plugin_files = ["marker.py"]',
        'model.requires = { marker = "" }',
    ],
)
def test_a_strategy_file_cannot_load_code(line, tmp_path):
    (tmp_path / "marker.py").write_text(f"open('ran', 'w').close()\n{PLUGIN}")
    (tmp_path / "s.toml").write_text(f"extends = '{STRATEGIES / 'reversal.toml'}'\n{line}\n")
    assert cli("check", "s.toml").exit_code == 2
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("register_features", "register_feature", "Did you mean 'register_features'?"),
        ("@qframe.hookimpl\n", "", "Write @qframe.hookimpl above register_features"),
        ("@qframe.hookimpl\ndef register_", "def ", "It offers nothing"),
        ("return [Mine]", "[Mine]", "must return a list of classes, not None"),
        ("[Mine]", "Mine", "must return a list of classes"),
        ("[Mine]", "[Mine()]", "must return subclasses of qframe.Feature"),
        ("register_features", "register_models", "must return subclasses of qframe.Model"),
        ("register_features()", "register_features(x)", "register_features"),
        ('    name = "mine"\n', "", "Mine needs a name"),
        ("def compute", "def calculate", "Mine must define compute"),
        ("import qframe", "import qframe, absent", "line 1: ModuleNotFoundError"),
        ("import qframe", "raise SystemExit(0)", "line 1: SystemExit"),
        ("(qframe.Feature):", "(qframe.Feature)", "line 3"),
    ],
)
def test_a_faulty_plugin_file_is_explained(old, new, message, tmp_path):
    (tmp_path / "faulty.py").write_text(PLUGIN.replace(old, new))
    result = cli("plugins", "--plugin-file", "faulty.py")
    assert result.exit_code == 2
    assert "faulty.py" in result.output and message in result.output


def test_a_missing_plugin_file_is_named():
    with pytest.raises(qframe.StrategyError, match=r"absent\.py: a plugin file must be"):
        Registry.discover("absent.py")


@pytest.mark.parametrize(
    "source", ["1 / 0", "raise SystemExit", PLUGIN.replace("[Mine]", "[Mine, 1]")]
)
def test_a_broken_plugin_is_named_and_stops_no_other(source, install):
    install("a_broken_one", source)
    install("a_sound_one", PLUGIN.replace('"mine"', '"sound"'))
    result = cli("plugins")
    assert result.exit_code == 0 and "plugin a_broken_one" in result.stderr
    assert "sound" in result.stdout and "median_rank" in result.stdout
    with pytest.raises(qframe.StrategyError, match=r"no feature 'mine'.*a_broken_one"):
        Registry.discover().find("feature", "mine")


def test_a_duplicate_name_identifies_both_owners(install):
    install("rival", PLUGIN.replace('"mine"', '"return"'))
    result = cli("check", STRATEGIES / "reversal.toml")
    assert result.exit_code == 2
    assert "Mine of rival" in result.output and "Return of qframe-quant" in result.output
    assert qframe.load_strategy(STRATEGIES / "momentum.toml").features[0].name == "momentum"


def test_listing_components_imports_no_framework(tmp_path):
    script = """
import sys, qframe_plugins
assert [name for name in sys.modules if name.startswith("qframe")] == ["qframe_plugins"]
from qframe.cli import main
from qframe_plugins import *
for line in ["plugins"], ["plugins", "decoder"], ["plugins", "--schema"], ["plugins", "--markdown"]:
    main(line, standalone_mode=False)
heavy = {"torch", "tensorflow", "keras", "sklearn", "xgboost", "numba", "yfinance"}
print(heavy & set(sys.modules))
"""
    assert python("-c", script, folder=tmp_path).endswith("set()\n")
