"""Working as a user does: in a folder outside the checkout, in a new process."""

import os
import subprocess
import sys


def python(*arguments, folder, site=None):
    """What a new Python process prints. `site` is a folder of installed plugins."""
    paths = filter(None, [site, os.environ.get("PYTHONPATH")])
    changes = {"PYTHONPATH": os.pathsep.join(map(str, paths))}
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(
        command, cwd=folder, env=os.environ | changes, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, f"{done.stdout[-2000:]}\n{done.stderr[-4000:]}"
    return done.stdout


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))
