"""CRSP's identifier, which several sources meet."""

import pandas as pd

from qframe.tables import Table, header_key


def tidy_permnos(table: Table, role: str) -> None:
    """If the column is headed PERMNO, make it plain digits. WRDS's Python client saves 10107.0."""
    if header_key(table.origins[0].headers[role]) not in ("permno", "lpermno"):
        return
    column = table.text(role)
    digits = column.categories.str.replace(r"\.0$", "", regex=True)
    wrong = column.categories[~digits.str.fullmatch("[0-9]+")]
    table.refuse(column.isin(wrong), role, "is not a PERMNO. Write it in plain digits.")
    table.columns[role] = pd.Categorical(
        column.map(dict(zip(column.categories, digits, strict=True)))
    )
