import re

import pytest

import manual
import qframe_plugins
from manual import blocks_of, commands_of
from outside import python
from qframe import hookspecs, reference
from qframe.registry import Registry
from qframe.scaffold import write_strategies
from qframe.settings import SETTINGS
from support import ROOT, cli

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
COMPONENTS = [
    cls for offers in Registry.discover().offers.values() for c in offers.values() for cls in c
]


def page_name(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.parametrize("page", [page for page in PAGES if blocks_of(page)], ids=page_name)
def test_the_examples_run(page, tmp_path):
    python(manual.__file__, page, folder=tmp_path)


@pytest.mark.parametrize("page", [*PAGES, ROOT / "examples/README.md"], ids=page_name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize(
    ("example", "complaint"),
    [
        ("```sh\nqframe plugins nothing\n```", "exit code 2"),
        ("<!-- not run -->\n```sh\nqframe run mine.toml --ouch x\n```", "No such option"),
        ("```toml\nextends = 'reversal.toml'\nportfolio.kk = 1\n```", "unknown key"),
        ("- A list\n\n  ```python\n  1 / 0\n  ```", "division by zero"),
    ],
)
def test_a_wrong_example_is_caught(example, complaint, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_strategies(tmp_path / "strategies")
    (page := tmp_path / "page.md").write_text(example + "\n")
    (block,) = blocks_of(page)
    with pytest.raises(Exception, match=complaint):
        manual.Reader().follow(block)


def test_shell_lines_are_split_as_a_shell_would():
    script = "A=1 qframe run \\\n  --set 'k=a b' > log && cd x  # why\n"
    assert list(commands_of(script)) == [["qframe", "run", "--set", "k=a b"], ["cd", "x"]]


def test_every_hook_is_documented():
    hooks = {name for name in vars(hookspecs) if name.startswith("register_")}
    documented = re.findall(r"^\| `(register_\w+)`", (ROOT / "docs/plugins.md").read_text(), re.M)
    assert set(documented) == hooks
    assert all(getattr(hookspecs, name).__doc__ for name in hooks)


@pytest.mark.parametrize("cls", [*COMPONENTS, *SETTINGS.values()], ids=lambda cls: cls.__name__)
def test_every_option_is_documented(cls):
    assert reference.description(cls)
    assert [option.name for option in reference.options(cls) if not option.meaning] == []


def test_every_bundled_component_can_be_imported_by_name():
    bundled = [cls for cls in COMPONENTS if cls.__module__.startswith("qframe_plugins.")]
    assert [c for c in bundled if getattr(qframe_plugins, c.__name__, None) is not c] == []


@pytest.mark.parametrize(
    ("option", "file"), [("--markdown", "reference.md"), ("--schema", "strategy.schema.json")]
)
def test_the_generated_pages_are_up_to_date(option, file):
    assert cli("plugins", option).stdout == (ROOT / "docs" / file).read_text("utf-8"), (
        "run: make reference"
    )
