"""Run every benchmark, one at a time and each in its own process, and print one table."""

import subprocess
import sys
from pathlib import Path

SCRIPTS = ["lstm", "decoder", "lifa", "backtest", "loading", "commands", "scale folds"]

if __name__ == "__main__":
    print("| Work | Baseline | qframe | Ratio |\n|---|---|---|---|", flush=True)
    for script in SCRIPTS:
        name, *arguments = script.split()
        path = Path(__file__).with_name(f"{name}.py")
        subprocess.run([sys.executable, path, *arguments], check=True)
