"""What a column's name hints at. The column's values have to bear a hint out before anything is done about it."""

import re


def _with_word(words: str) -> re.Pattern[str]:
    """Names in which one of `words` stands apart, as it does in "Year", "sale_year" and "saleYear"."""
    return re.compile(rf"(?i:(.*[ ._-])?({words})s?([ ._-].*)?)|.*[a-z]({words.title()})")


def _with_suffix(words: str) -> re.Pattern[str]:
    """One of `words`, alone or as in "School No." and "patient_code"."""
    return re.compile(rf"(?i)({words})([ ._-]*(id|no|nr|num|number|code|key|name|#)\.?)?")


INDEX = re.compile(r"(?i)row[ ._]*(names?|no|num|number)?|index|idx|level_0|unnamed.*|column 1|\.\.\.1")
COUNTER = re.compile(r"(?i)(.*[ ._]|s|sl|sr)?(no|nr|num|number|#)\.?|obs|observation|case|record|번호|순번|연번")
IDENTIFIER = re.compile(r"(?i:(.*[ ._-])?(id|uid|pid|identifier)|id[ ._-].*)|.*[a-z](Id|ID)")
_INDIVIDUAL = _with_suffix(
    "subj|subject|patient|participant|person|individual|respondent|student|pupil|customer|client|user|employee"
    "|animal|mouse|rat|chick|cluster|환자|피험자"
)
_PLACE = _with_suffix("school|clinic|hospital|site|center|centre|store|shop|firm|company|batch|plot|group")
_TIME = _with_word("time|date|datetime|timestamp|year|yr|quarter|month|week|day|hour|minute|second|period|step")
_AMOUNT = _with_word("trend|age|dose")


def like_groups(name: str, numeric: bool = True) -> bool:
    """As text, places are ordinary categories with an indicator each. As numbers they would be fitted as slopes."""
    return bool(IDENTIFIER.fullmatch(name) or _INDIVIDUAL.fullmatch(name) or (numeric and _PLACE.fullmatch(name)))


def like_time(name: str) -> bool:
    return bool(_TIME.fullmatch(name)) or name in ("t", "T", "연도", "날짜", "시간")


def like_quantity(name: str) -> bool:
    """Whether it may well run 1, 2, 3, ... and still be measured."""
    return like_time(name) or bool(_AMOUNT.fullmatch(name) or re.fullmatch(r"[xt]\d*", name))
