"""The written package is installed, tested and run by the tutorial, in test_docs.py."""

import tomllib

import pytest

import qframe
from qframe.scaffold import write_plugin
from support import cli


def test_it_writes_a_package_that_asks_no_registry_for_qframe(tmp_path):
    result = cli("init", "--plugin", "My-Alpha", tmp_path / "new")
    assert result.exit_code == 0 and result.output.count("Wrote") == 4
    project = tomllib.loads((tmp_path / "new/pyproject.toml").read_text())["project"]
    assert project["dependencies"] == []
    assert project["entry-points"] == {"qframe": {"my_alpha": "my_alpha"}}
    module = tmp_path / "new/src/my_alpha/__init__.py"
    strategy = qframe.load_strategy(
        tmp_path / "new/strategies/my_alpha.toml", plugin_files=[module]
    )
    assert strategy.features[0].name == "my_alpha"


@pytest.mark.parametrize(
    "name",
    [
        *("", "../up", "/tmp/x", "a/b", "a.b", "a b", "a\n", 'a"b', "$name", "<b>", "1st", "_x"),
        *("x_", "caf\u00e9", "\u212aelvin", "class", "x" * 41),
        *("json", "numpy", "qframe", "qframe-quant", "scikit-learn", "tests", "momentum"),
    ],
)
def test_an_unusable_name_is_refused(name, tmp_path):
    with pytest.raises(qframe.QframeError, match=r"^--plugin: "):
        write_plugin(tmp_path / "new", name)
    assert not list(tmp_path.iterdir())


def test_no_file_is_replaced(tmp_path):
    (tmp_path / "tests").mkdir()
    (mine := tmp_path / "tests/test_alpha.py").write_text("mine")
    result = cli("init", "--plugin", "alpha", tmp_path)
    assert result.exit_code == 2 and "test_alpha.py" in result.output
    assert mine.read_text() == "mine" and len(list(tmp_path.rglob("*"))) == 2


def test_a_failure_halfway_leaves_no_file(tmp_path):
    (tmp_path / "strategies").write_text("a file, not a folder")
    with pytest.raises(qframe.QframeError, match="Cannot write"):
        write_plugin(tmp_path, "alpha")
    assert [path.name for path in tmp_path.rglob("*") if path.is_file()] == ["strategies"]
