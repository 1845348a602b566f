"""A run's results as pandas objects, and the run folder that stores them."""

import html
import json
import platform
from dataclasses import dataclass, field, replace
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any, Self

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from qframe.components.model import Signal
from qframe.errors import DataError
from qframe.folders import FORMAT_VERSION, RECORD, write_csv, write_json, writing
from qframe.loading import Loaded
from qframe.sections import Figure
from qframe.strategy import Strategy

NOT_TRADABLE = "Not tradable: this strategy reads the future."
_PACKAGES = ("qframe-quant", "numpy", "pandas", "numba", "quantstats", "scikit-learn", "torch")
_OPTIONAL = ("keras", "tensorflow", "xgboost", "xgboost-cpu")


@dataclass(frozen=True, kw_only=True, eq=False)
class Result:
    """What a run produced. In a notebook it displays as its report."""

    returns: pd.DataFrame = field(repr=False)
    """`gross`, `net` and `turnover`, indexed by `date`."""
    predictions: pd.DataFrame = field(repr=False)
    """`date`, `asset`, `prediction`, `label`, and each member of an ensemble."""
    weights: pd.DataFrame = field(repr=False)
    """`date`, `asset` and `weight`: the non-zero targets, dated when traded."""
    metrics: dict[str, Any] = field(repr=False)
    """Every figure in the report, by section."""
    report: str = field(repr=False)
    """The report as one self-contained HTML page."""
    record: dict[str, Any] = field(repr=False)
    """The resolved strategy, data hashes and package versions: the content of `run.json`."""
    folder: Path | None = None
    """Where it is stored, if it is."""
    headline: tuple[Figure, ...] = field(default=(), repr=False)
    notices: tuple[str, ...] = ()
    """What the terminal says about a run that has just finished; a loaded one has neither."""
    trained: int = 0
    reused: int = 0
    """How many fits this call trained, and how many it took from the cache."""

    def save(self, folder: str | Path) -> Self:
        """Write a run folder, and return the result with its `folder` set."""
        with writing(Path(folder), self.record) as draft:
            (draft / "report.html").write_text(self.report, "utf-8")
            write_json(draft / "metrics.json", self.metrics)
            write_csv(draft / "returns.csv", flagged(self.returns.reset_index(), self.record))
            for name in ("predictions", "weights"):
                _write_parquet(draft / f"{name}.parquet", flagged(getattr(self, name), self.record))
        return replace(self, folder=Path(folder))

    def _repr_html_(self) -> str:
        return in_notebook(self.report)


def in_notebook(page: str) -> str:
    """A page in a frame of its own, so that its styles stay out of the notebook."""
    return f'<iframe sandbox srcdoc="{html.escape(page)}" width="100%" height="800"></iframe>'


def load_run(folder: str | Path) -> Result:
    """Open a run folder."""
    folder = Path(folder)
    try:
        record = json.loads((folder / RECORD).read_bytes())
        if record["format_version"] > FORMAT_VERSION:
            raise DataError(f"{folder} was written by a later qframe. Upgrade to open it.")
        if record["kind"] != "run":
            raise DataError(
                f"{folder} holds the output of `qframe {record['kind']}`, not of a run."
            )
        returns = pd.read_csv(folder / "returns.csv", index_col="date", parse_dates=True, dtype=str)
        return Result(
            returns=returns[["gross", "net", "turnover"]].astype(float),
            predictions=_read_parquet(folder / "predictions.parquet"),
            weights=_read_parquet(folder / "weights.parquet"),
            metrics=json.loads((folder / "metrics.json").read_bytes()),
            report=(folder / "report.html").read_text("utf-8"),
            record={k: v for k, v in record.items() if k not in ("files", "format_version")},
            folder=folder,
        )
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise DataError(f"{folder} is not a whole run folder: {error}") from error


def make_record(kind: str, strategy: Strategy, loaded: Loaded) -> dict[str, Any]:
    """What `run.json` says about a command's output."""
    packages = {"python": platform.python_version()}
    for name in (*_PACKAGES, *_OPTIONAL):
        try:
            packages[name] = version(name)
        except PackageNotFoundError:
            continue
    return {
        "kind": kind,
        "tradable": not strategy.oracle,
        "simulated": strategy.simulated,
        "fitted": not isinstance(strategy.model, Signal),
        "task": strategy.label.task,
        "timing": strategy.timing,
        "bars_per_year": loaded.market.calendar.per_year,
        "strategy": strategy.as_tables(),
        "data_hashes": dict(loaded.hashes),
        "packages": packages,
    }


def flagged(frame: pd.DataFrame, record: dict[str, Any]) -> pd.DataFrame:
    """The frame, with a last column that says so if the strategy reads the future."""
    return frame if record["tradable"] else frame.assign(note=NOT_TRADABLE)


def _write_parquet(path: Path, frame: pd.DataFrame) -> None:
    # Without Arrow's own schema, `asset` is stored as a dictionary but reads back as plain text.
    parquet.write_table(
        pa.Table.from_pandas(frame, preserve_index=False),
        path,
        store_schema=False,
        use_dictionary=["date", "asset", "note", "weight"],
    )


def _read_parquet(path: Path) -> pd.DataFrame:
    frame = pd.read_parquet(path).drop(columns="note", errors="ignore")
    return frame.assign(asset=pd.Categorical(frame["asset"].astype("str")))
