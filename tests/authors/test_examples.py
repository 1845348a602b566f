import json
import shutil

import nbformat
import pytest
from nbclient import NotebookClient

import qframe
from manual import blocks_of, install
from outside import edit, python
from support import ROOT

EXAMPLES = ROOT / "examples"
TRAINED = "Fits: 1 trained, 0 reused"


def run_notebook(notebook, folder):
    """Each code cell's plain-text value, from a new kernel."""
    client = NotebookClient(notebook, timeout=600, resources={"metadata": {"path": str(folder)}})
    client.execute()
    return {
        cell.source.splitlines()[-1]: output.data
        for cell in notebook.cells
        for output in cell.get("outputs", ())
        if output.output_type == "execute_result"
    }


def test_the_example_plugin_installs_passes_its_tests_and_runs(tmp_path):
    project, site = shutil.copytree(EXAMPLES / "plugin", tmp_path / "plugin"), tmp_path / "site"
    install(project, site)
    shutil.rmtree(project / "src")
    assert "9 passed" in python("-m", "pytest", "-q", folder=project, site=site)
    command = "-m", "qframe", "run", "strategy.toml", "--jobs", 1, "--out", "run"
    python(*command, folder=project, site=site)
    result = qframe.load_run(project / "run")
    assert result.metrics["concentration"]["largest_weight"] == result.weights["weight"].abs().max()
    by_date = result.weights.groupby("date")["weight"]
    assert by_date.sum().abs().max() < 1e-9
    assert by_date.apply(lambda weights: weights.abs().sum()).tolist() == pytest.approx(
        [1] * by_date.ngroups
    )
    assert (result.returns["net"] < result.returns["gross"]).any()


def test_the_notebook_is_stored_without_outputs():
    cells = json.loads((EXAMPLES / "notebook.ipynb").read_bytes())["cells"]
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in cells)


def test_the_notebook_runs_and_a_new_kernel_finds_its_fits(tmp_path):
    notebook = nbformat.read(EXAMPLES / "notebook.ipynb", 4)
    values = run_notebook(notebook, tmp_path)
    assert values["result.trained, result.reused"]["text/plain"] == "(2, 0)"
    assert values["wider.trained, wider.reused"]["text/plain"] == "(0, 2)"
    assert "<iframe" in values["result"]["text/html"]

    trains = next(i for i, cell in enumerate(notebook.cells) if "run(learned)" in cell.source)
    model = next(cell.source for cell in notebook.cells if "class Small" in cell.source)
    edited = f"{model.replace('Tanh', 'ReLU')}\n{notebook.cells[trains].source}  # edited"
    notebook.cells[trains + 1 :] = [nbformat.v4.new_code_cell(edited)]
    values = run_notebook(notebook, tmp_path)
    assert values["result.trained, result.reused"]["text/plain"] == "(0, 2)"
    assert values["result.trained, result.reused  # edited"]["text/plain"] == "(2, 0)"


def test_the_tutorial_is_short_and_edits_to_its_files_are_noticed(tmp_path):
    files = {block.file: block.text for block in blocks_of(ROOT / "docs/plugins.md") if block.file}
    assert len(files["drawdown.py"].splitlines()) <= 15
    assert len(files["gated.py"].splitlines()) <= 30
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    edit(tmp_path / "mine.toml", "2018-01-01", "2019-01-01")
    (tmp_path / "gates.py").write_text("from torch.nn import GLU as Gate\n")
    edit(tmp_path / "gated.py", "nn.GLU()", "Gate()")
    edit(
        tmp_path / "gated.py",
        "        return nn.",
        "        from gates import Gate\n        return nn.",
    )
    plugins = "--plugin-file", "drawdown.py", "--plugin-file", "gated.py"

    listed = python("-m", "qframe", "plugins", *plugins, folder=tmp_path)
    assert "The fall from the highest close" in listed and "One gated hidden layer" in listed

    def run():
        said = python("-m", "qframe", "run", "mine.toml", *plugins, "--out", "run", folder=tmp_path)
        return said, qframe.load_run(tmp_path / "run")

    said, first = run()
    assert TRAINED in said and "gated" in first.report and "drawdown" in first.report
    (tmp_path / "gates.py").write_text("from torch import nn\nGate = lambda: nn.AvgPool1d(2)\n")
    said, second = run()
    assert TRAINED in said and not second.predictions.equals(first.predictions)
