"""Follows one page of the manual as a reader would: `python manual.py PAGE`, in an empty folder.

A comment on the line above a fence changes what happens to it: `<!-- file: NAME -->` saves it, and
`<!-- not run -->` only checks its syntax and its qframe command lines.
"""

import importlib
import os
import re
import shlex
import subprocess
import sys
import textwrap
import tomllib
from dataclasses import dataclass
from pathlib import Path

import qframe
from qframe.cli import main

FENCE = re.compile(
    r"^(?:[ ]*<!-- (?P<note>[^\n]*?) -->\n)?(?P<indent>[ ]*)```(?P<language>\w*)\n"
    r"(?P<text>.*?)^(?P=indent)```$",
    re.MULTILINE | re.DOTALL,
)
WHOLE_STRATEGY = {"data", "features", "label", "model", "portfolio"}


@dataclass(frozen=True)
class Block:
    line: int
    language: str
    text: str
    note: str

    @property
    def file(self):
        return self.note.removeprefix("file: ") if self.note.startswith("file: ") else None


def blocks_of(page):
    text = page.read_text("utf-8")
    return [
        Block(
            line=text.count("\n", 0, found.start("text")),
            language=found["language"],
            text=textwrap.dedent(found["text"]),
            note=found["note"] or "",
        )
        for found in FENCE.finditer(text)
    ]


def commands_of(script):
    """Each command's words, less any variables set before it and any redirection."""
    for line in script.replace("\\\n", " ").splitlines():
        lexer = shlex.shlex(line, posix=True, punctuation_chars="&|;>")
        lexer.whitespace_split = True
        words = []
        for word in [*lexer, ";"]:
            if word not in ("&&", "&", "|", ";"):
                words += [word] if words or not re.match(r"[A-Z_]+=", word) else []
            elif words:
                yield words[: words.index(">")] if ">" in words else words
                words = []


def install(project, target):
    """Install a plugin into a folder of its own, without reaching any registry."""
    options = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation"]
    command = [sys.executable, "-m", "pip", "install", *options, "--target", target, project]
    subprocess.run(command, check=True, env=os.environ | {"PIP_DISABLE_PIP_VERSION_CHECK": "1"})


def parse(arguments):
    """Fail unless the command line is one that qframe accepts."""
    if arguments and not {"--help", "-h", "--version"} & set(arguments):
        command = main.commands.get(arguments[0])
        assert command, f"qframe has no command {arguments[0]!r}"
        command.make_context(arguments[0], list(arguments[1:]))


class Reader:
    def __init__(self):
        self.site = Path("site-for-this-page").resolve()
        self.plugin_files = []
        self.variables = {"__name__": "__main__"}

    def follow(self, block):
        skipped = block.note == "not run"
        if block.file:
            Path(block.file).parent.mkdir(parents=True, exist_ok=True)
            Path(block.file).write_text(block.text, "utf-8")
            importlib.invalidate_caches()
            if "hookimpl" in block.text:
                self.plugin_files.append(Path(block.file).resolve())
        if block.language == "python":
            # From a file, since the docstrings of options are read from the source.
            source = Path(f"block_{block.line}.py").resolve()
            source.write_text(block.text, "utf-8")
            code = compile(block.text, source, "exec")
            if not skipped and not block.file:
                exec(code, self.variables)
        elif block.language == "toml":
            tables = tomllib.loads(block.text)
            if not skipped and ("extends" in tables or tables.keys() >= WHOLE_STRATEGY):
                self.validate(block, tables)
        elif block.language in ("sh", "bash"):
            for words in commands_of(block.text):
                self.command(Path(words[0]).name, words[1:], skipped)

    def validate(self, block, tables):
        folder = "." if Path(tables.get("extends", ".")).exists() else "strategies"
        path = Path(block.file or Path(folder, f"block_{block.line}.toml"))
        path.write_text(block.text, "utf-8")
        qframe.load_strategy(path, plugin_files=self.plugin_files)

    def command(self, program, arguments, skipped):
        """Other programs, which set up a checkout or a cluster, are left alone."""
        if program == "qframe":
            parse(arguments)
            # The pages share the cache, and a scheduler would be somebody's machine.
            if not skipped and not {"clear", "--clear", "--scheduler"} & set(arguments):
                try:
                    main(arguments, "qframe")
                except SystemExit as stop:
                    assert not stop.code, f"exit code {stop.code}: qframe {shlex.join(arguments)}"
        elif skipped:
            return
        elif program == "cd" and Path(arguments[0]).is_dir():
            os.chdir(arguments[0])
        elif program == "pip" and "-e" in arguments:
            project = Path(arguments[arguments.index("-e") + 1]).resolve()
            if (project / "pyproject.toml").exists():
                install(project, self.site)
                sys.path.append(str(self.site))
        elif program == "pytest" and self.site.exists():
            subprocess.run([sys.executable, "-m", "pytest", "-q", *arguments], check=True)


def refuse_downloads(source):
    raise AssertionError("an example that downloads must be marked <!-- not run -->")


if __name__ == "__main__":
    from qframe_plugins import Yahoo

    Yahoo.load = refuse_downloads
    sys.path[0] = str(Path.cwd())
    page, reader = Path(sys.argv[1]), Reader()
    reader.command("qframe", ["init"], skipped=False)
    for block in blocks_of(page):
        print(f"--- {page.name}, line {block.line}", file=sys.stderr, flush=True)
        reader.follow(block)
