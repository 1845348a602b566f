"""The fields of Liu, Ouyang and Xu (2022), Appendices B and C, and the headers that name them."""

from collections.abc import Iterable

from qframe.tables import Column, Date, Number, Text

REPORTED = (
    *("NET_REV", "GROSS_PROFIT", "IS_OPER_INC", "PRETAX_INC", "NET_INCOME", "GROSS_MARGIN"),
    *("OPER_MARGIN", "PROF_MARGIN", "BOOK_VAL_PER_SH", "CASH_FLOW_PER_SH", "IS_DIV_PER_SHR"),
    *("EBITDA", "CUR_RATIO", "CF_CASH_FROM_OPER", "CF_CASH_FROM_INV_ACT", "CF_CASH_FROM_FNC_ACT"),
    "NET_DEBT",
)
ESTIMATES = (
    *("BEST_EPS_STDDEV", "BEST_EPS_MEDIAN", "BEST_EPS_LO", "BEST_EPS_HIGH", "BEST_NET_INCOME"),
    *("BEST_EBITDA", "BEST_GROSS_MARGIN", "BEST_EPS_CHG_PCT", "BEST_EPS_4WK_CHG"),
)
CATEGORIES = (
    "BICS_LEVEL_1_SECTOR_NAME",
    "BICS_LEVEL_2_INDUSTRY_GROUP_NAME",
    "BICS_LEVEL_3_INDUSTRY_NAME",
    "BICS_LEVEL_4_SUB_INDUSTRY_NAME",
)
KEYS = ("asset", "period_end", "fiscal_period")
"""The roles that say whose figures a row holds, and for when."""
ESSENTIAL = {
    "actual": "actuals (IS_COMP_EPS_ADJUSTED)",
    "announced": "announcement dates (ANNOUNCEMENT_DT)",
    "consensus": "consensus estimates (BEST_EPS)",
}
MISSING = r"#n/a(?! requesting).*|n\.[ads]\.|fld unknown|n/?a|nan|null|none|-+"
"""Excel's markers of no value, Data License's, and those that scripts leave."""

UNFINISHED = (
    "the download was unfinished when the file was saved (#N/A Requesting Data...). Refresh the "
    "sheet, wait for every cell, and save it again."
)

Roles = dict[str, Column]


def bloomberg_roles(numbers: Iterable[str], texts: Iterable[str], timezone: str | None) -> Roles:
    """None is required of one file, because another may have it."""

    def number(*headers: str) -> Number:
        return Number(*headers, required=False, missing=MISSING)

    def text(*headers: str) -> Text:
        return Text(*headers, required=False, missing=MISSING)

    return {
        "asset": Text("ticker", "security", "symbol", required=False),
        "period_end": Date(
            *("period_end", "period_end_date", "LATEST_PERIOD_END_DT_FULL_RECORD", "date", "dates"),
            required=False,
        ),
        "fiscal_period": Text("Year/Period", required=False),
        "announced": Date(
            *("ANNOUNCEMENT_DT", "Announcement Date", "anndats"),
            required=False,
            missing=MISSING,
            blanks=True,
            times=True,
            timezone=timezone or "",
        ),
        "time": text("ANNOUNCEMENT_TIME", "anntims"),
        "actual": number("IS_COMP_EPS_ADJUSTED", "Comparable EPS"),
        "consensus": number("BEST_EPS", "Estimate EPS"),
        **{name: number(name) for name in numbers},
        **{name: text(name, name.replace("_NAME", "_CODE")) for name in texts},
    }


IBES: Roles = {
    "asset": Text("oftic", "ticker"),
    "period_end": Date("pends", required=False),
    "year": Number("pyear", required=False),
    "month": Number("pmon", required=False),
    "measure": Text("measure", required=False),
    "periodicity": Text("fiscalp", "pdicity", required=False),
    "actual": Number("actual", "value", required=False),
    "consensus": Number("surpmean", required=False),
    "BEST_EPS_STDDEV": Number("surpstdev", required=False),
}
"""What differs in I/B/E/S's surprise and actuals files."""


def is_unfinished(text: str) -> bool:
    """Whether it holds what Excel shows while it waits for Bloomberg."""
    return "#n/a requesting" in text.lower()


def lacking(file: str, roles: Iterable[str]) -> str:
    """The message for an export without some of the `ESSENTIAL` fields."""
    *others, last = roles = list(roles)
    what = " and ".join(filter(None, [", ".join(ESSENTIAL[r] for r in others), ESSENTIAL[last]]))
    return (
        f"{file}: {what} are missing, and a surprise cannot be traded without them. Export them "
        "under those names, in this file or in another that `path` also matches. If they are there "
        f'under other headers, say which: columns = {{ {roles[0]} = "HEADER" }}.'
    )
