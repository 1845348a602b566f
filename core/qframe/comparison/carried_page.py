"""The sections of each run's own report, redrawn with every variant side by side."""

from collections.abc import Sequence
from itertools import chain

import pandas as pd

from qframe.comparison.carried import Key
from qframe.comparison.entries import Entry
from qframe.comparison.periods import period_of
from qframe.comparison.table import spelled
from qframe.report.blocks import Estimates
from qframe.sections import Block, Figure, Heatmap, Section, Table

_Numbers = Figure | Table | Heatmap
_PLAIN = ".4g"
_MOST_COLUMNS = 8


def carried_sections(entries: Sequence[Entry], table: pd.DataFrame) -> list[Section]:
    """One section for each that any run has."""
    carried = [run.carried for entry in entries for run in entry.runs]
    by_section: dict[str, list[Key]] = {}
    for key in dict.fromkeys(chain.from_iterable(each.values for each in carried)):
        by_section.setdefault(key[0], []).append(key)
    sections = []
    for name, keys in by_section.items():
        originals = [s for each in carried for s in each.sections if s.key == name]
        owners = [e for e in entries if any(key[0] == name for key in e.runs[0].carried.values)]
        rows = table.loc[[owner.name for owner in owners]]
        title = originals[0].title if originals else _words(name)
        blocks = [
            *_period_notice(owners),
            *_shared_text(originals),
            *_tables(keys, originals, rows),
        ]
        sections.append(Section(name, title, blocks))
    return sections


def _period_notice(owners: Sequence[Entry]) -> list[str]:
    common = period_of(owners[0].dates)
    longer = [f"{each.name}, {each.own_period}" for each in owners if each.own_period != common]
    notice = f"These cover each run's own period, not the common dates: {'; '.join(longer)}."
    return [notice] if longer else []


def _shared_text(originals: Sequence[Section]) -> list[str]:
    """The paragraphs that hold for every run: each has the paragraph, or its beginning."""
    texts = [[block for block in section.blocks if isinstance(block, str)] for section in originals]
    longest = max(texts, key=lambda own: len("".join(own)), default=[])
    return [text for text in longest if all(text.startswith(tuple(own)) for own in texts)]


def _tables(keys: Sequence[Key], originals: Sequence[Section], rows: pd.DataFrame) -> list[Block]:
    known = {b.key: b for s in originals for b in s.blocks if isinstance(b, _Numbers)}
    tables: dict[str, dict[str, list[str]]] = {}
    for key in sorted(keys, key=len):  # single figures first, next to the paragraphs about them
        if rows[".".join(key)].notna().any():
            label, spec = _caption(key, known.get(key[1]))
            block = key[1] if len(key) > 2 else ""
            tables.setdefault(block, {})[label] = spelled(rows, ".".join(key), spec)
    blocks: list[Block] = []
    for block, columns in tables.items():
        frame = pd.DataFrame(columns, rows.index.rename(None))
        if len(frame.columns) > _MOST_COLUMNS >= len(frame):
            frame = frame.T
        original = known.get(block)
        if isinstance(original, Table | Heatmap):
            blocks.append(Estimates(block, original.title, frame, note=original.note))
        else:
            blocks.append(Estimates(block or "figures", _words(block or "by variant"), frame))
    return blocks


def _caption(key: Key, original: _Numbers | None) -> tuple[str, str]:
    """A number's label and format."""
    if isinstance(original, Figure):
        return original.label, original.format
    if len(key) == 2:
        return _words(key[1]), _PLAIN
    row, column = key[2:]
    formats = getattr(original, "formats", getattr(original, "format", _PLAIN))
    spec = formats if isinstance(formats, str) else formats.get(column, formats.get(row, _PLAIN))
    return f"{row}: {column.replace('_', ' ')}", spec


def _words(key: str) -> str:
    return key.replace("_", " ").capitalize()
