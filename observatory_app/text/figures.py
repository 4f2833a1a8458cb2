"""Finds the figures, codes and links in a text, each with the forms by which its other spellings match it."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import ROUND_DOWN, ROUND_HALF_UP, Decimal
from typing import Literal, NamedTuple

Kind = Literal["link", "date", "time", "code", "number"]

_MONTH_NAMES = (
    "january jan januar janvier enero",
    "february feb februar février febrero",
    "march mar märz mars marzo",
    "april apr avril abril",
    "may mai mayo",
    "june jun juni juin junio",
    "july jul juli juillet julio",
    "august aug août agosto",
    "september sept sep septembre septiembre",
    "october oct oktober octobre octubre",
    "november nov novembre noviembre",
    "december dec dezember décembre diciembre",
)
_MONTHS = {name: number for number, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
_MONTH = "|".join(_MONTHS)
_SCALES = {
    "k": 10**3,
    "thousand": 10**3,
    "million": 10**6,
    "m": 10**6,
    "billion": 10**9,
    "bn": 10**9,
    "万": 10**4,
    "亿": 10**8,
}
_UNITS = "st|nd|rd|th|s|k|m|bn|x|h|min|ms|km|cm|mm|kg|mg|g|ml|l|lbs?|oz|ft|[kmgt]b|mph|v|w|kw"

# A Latin letter or a digit before a figure makes it part of something else. A Chinese character does not.
_FIGURE = re.compile(
    rf"""(?<![a-z\d])(?:
    (?P<link>(?:https?://|www\.)[^\s<>"'`\\\])\u3000-\u9fff\uff00-\uffef]{{1,2000}}
        |[a-z\d._+-]{{1,64}}@[a-z\d-]{{1,63}}\.[a-z\d.-]{{2,99}}
        |(?<![-.])(?:[a-z\d-]{{2,63}}\.){{1,4}}(?:com|org|net|io)\b(?:/[^\s<>"'`\\\])\u3000-\u9fff\uff00-\uffef]{{0,2000}})?)
    |(?P<iso>(?P<iso_year>\d{{4}})[-/年](?P<iso_month>\d\d?)[-/月](?P<iso_day>\d\d?)(?!\d)(?:日|T(?=\d))?)
    |(?P<slashed>(?P<one>\d\d?)(?P<slash>[/.])(?P<two>\d\d?)(?P=slash)(?P<slashed_year>\d{{4}})(?!\d))
    |(?P<chinese>(?P<chinese_month>\d\d?)月(?P<chinese_day>\d\d?)日)
    |(?P<day_first>(?P<day>\d\d?)(?:st|nd|rd|th|\.)?\ (?:of\ |de\ )?(?P<then_month>{_MONTH})\b)
    |(?P<month_first>(?P<month>{_MONTH})\.?\ (?P<then_day>\d\d?)(?:st|nd|rd|th)?\b(?![:.,]\d))
    |(?P<time>(?P<hour>\d\d?)(?::(?P<minute>\d\d)(?::\d\d(?:\.\d{{1,9}})?)?(?!\d)|(?=\ ?[ap]\.?m\b))
        (?:\ ?(?P<half>[ap])\.?m\b)?)
    |(?P<number>(?P<digits>\d{{1,3}}(?:\ \d{{3}}){{1,3}}(?:,\d\d?)?(?=\ ?[€₽])|\d\d?(?:,\d\d){{1,4}},\d{{3}}(?:\.\d\d?)?
        |\d{{1,3}}(?:[,.'\u00a0\u202f]\d{{3}}){{1,6}}(?:[.,]\d{{1,18}})?
        |\d{{1,30}}(?:[.,]\d{{1,18}})?)
        (?![.,]?\d)(?:\ ?(?P<scale>%|万|亿|(?:thousand|million|billion|percent)\b)|(?P<unit>{_UNITS})\b|(?![a-z_])))
    |(?P<code>(?=[a-z_-]{{0,40}}\d)(?![a-z]{{4,40}}-\d{{1,2}}\b)
        [a-z\d]{{1,100}}(?:(?:[_-]|(?<=\d)\.(?=\d))[a-z\d]{{1,100}}){{0,12}})
    )""",
    re.VERBOSE | re.IGNORECASE,
)
# No figure may follow a letter, but the time of 2024-05-15T14:00 does.
_TIME_AFTER_T = re.compile(r"(?<=\d\d)T(?=\d\d:)")
_MAY_HOLD_ONE = re.compile(r"[\d@]|://|www\.|\.(?:com|org|net|io)\b")
_CURRENCY = re.compile("[$€£¥₹₽₩元円]")
_CURRENCY_WORD = re.compile(r" ?(?:eur|usd|gbp|chf|dollar|pound|bucks|руб)", re.IGNORECASE)
# Numbers with bare commas between them are a list in compact JSON or in CSV.
_LIST = re.compile(r"(?:(?<=[\[,])|^)\d{1,30}(?:\.\d{1,18})?(?:,\d{1,30}(?:\.\d{1,18})?){1,999}(?=[],]|$)")
_PHONE = re.compile(r"(?<![\d-])\d{1,5}(?:[ ()-]{1,2}\d{2,5}){2,5}(?!\d)")
_DIGITS = re.compile(r"\d{3,}")
_FRACTION = re.compile(r"[1-9]\d{0,2}\.\d{3}")
_GROUPED = re.compile(r"[1-9]\d{0,2}([,.])\d{3}(?:\1\d{3})*")


class Figure(NamedTuple):
    kind: Kind
    start: int
    end: int
    # Two figures are the same if they share a form.
    forms: tuple[str, ...]
    # A small number is in most prompts by chance, unless it is an amount of money.
    is_telling: bool = True


def figures_in(text: str) -> Iterator[Figure]:
    if not _MAY_HOLD_ONE.search(text):
        return
    for found in _FIGURE.finditer(_TIME_AFTER_T.sub(" ", text)):
        start, end = found.span()
        if found["link"]:
            link = found[0].rstrip(".,;:!?*_")
            yield Figure(
                "link", start, start + len(link), (re.sub(r"^(https?://)?(www\.)?", "", link.lower()).rstrip("/"),)
            )
        elif found["number"]:
            end = end if found["scale"] else found.end("digits")
            is_money = bool(_CURRENCY.search(text, max(start - 2, 0), start) or _CURRENCY.search(text, end, end + 2))
            is_money = is_money or bool(_CURRENCY_WORD.match(text, end))
            yield Figure("number", start, end, _number_forms(found), is_money or end - start > 2)
        elif found["code"]:
            yield Figure("code", start, end, (re.sub("[_-]", "", found[0].lower()),))
        elif found["time"]:
            yield Figure("time", start, end, _time_forms(found))
        else:
            yield from _date(found)


def as_read(figure: Figure, text: str) -> Figure:
    """Outside text that looks continental, 2.125 is a fraction and never 2125."""
    is_fraction = _FRACTION.fullmatch(text, figure.start, figure.end) and text.isascii() and "eur" not in text.lower()
    return figure._replace(forms=figure.forms[1:]) if is_fraction else figure


def forms_held(text: str) -> set[str]:
    """Also has the forms that a reply may take from a figure: a rounded amount, or the last digits of a card."""
    forms: set[str] = set()
    for figure in figures_in(text):
        figure = as_read(figure, text)
        forms.update(form for form in figure.forms if form[0] != "~")
        if figure.kind == "date":
            forms.update(form[3:].lstrip("0") for form in figure.forms)
        elif figure.kind == "link":
            forms.add(figure.forms[0].partition("/")[0])
        elif figure.kind != "time" and figure.end - figure.start > 3:
            for digits in _DIGITS.findall(text, figure.start, figure.end) if "." not in figure.forms[0] else ():
                forms.update(
                    (digits.lstrip("0"), digits[-4:].lstrip("0")) if figure.kind == "code" or len(digits) > 6 else ()
                )
            if figure.kind == "number":
                forms.update(_rounded(Decimal(figure.forms[0])))
    if "," in text or forms:
        forms.update(_plain(Decimal(each)) for found in _LIST.findall(text) for each in found.split(","))
        forms.update(re.sub(r"\D", "", found).lstrip("0") for found in _PHONE.findall(text))
    return forms


def _number_forms(found: re.Match[str]) -> tuple[str, ...]:
    digits = found["digits"]
    if not digits.isascii():
        digits = "".join(str(unicodedata.digit(char, char)) for char in digits)
    digits = re.sub("[' \u00a0\u202f]", "", digits)
    whole, separator, fraction = digits.replace(",", ".").rpartition(".")
    as_fraction = whole.replace(".", "") + separator + fraction
    if grouped := _GROUPED.fullmatch(digits):
        # 1.250 is 1250 in German, and 1.25 in English.
        readings = [digits.replace(grouped[1], ""), *([as_fraction] if digits.count(".") == 1 else [])]
    else:
        readings = [digits.replace(",", "") if digits.count(",") > 1 else as_fraction]
    numbers = [Decimal(each) for each in readings]
    scale = (found["scale"] or found["unit"] or "").lower()
    if scale in ("%", "percent"):
        numbers.append(numbers[-1] / 100)
    elif found["scale"]:
        return tuple(_plain(number * _SCALES[scale]) for number in numbers)
    elif scale in _SCALES:
        numbers.append(numbers[-1] * _SCALES[scale])
    # The last form matches a longer amount that rounds to this one, at the precision that this one has.
    return (*map(_plain, numbers), f"~{numbers[0]:f}")


def _rounded(number: Decimal) -> Iterator[str]:
    if number != number.to_integral() and number < 10**15:
        for step in ("0.1", "0.01", "0.001") if number < 10 else ("1", "0.1", "0.01"):
            yield from (f"~{number.quantize(Decimal(step), way):f}" for way in (ROUND_HALF_UP, ROUND_DOWN))


def _plain(number: Decimal) -> str:
    text = f"{number:f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def _time_forms(found: re.Match[str]) -> tuple[str, ...]:
    hour, minute = int(found["hour"]), int(found["minute"] or 0)
    if found["half"]:
        hours = [hour % 12 + 12 * (found["half"].lower() == "p")]
    else:
        hours = [hour, hour + 12] if len(found["hour"]) == 1 else [hour]
    return tuple(f"{each:02}:{minute:02}" for each in hours)


def _date(found: re.Match[str]) -> Iterator[Figure]:
    """The year is a figure of its own, because replies often leave it out."""
    if found["slashed"]:
        pairs = [(found["one"], found["two"]), (found["two"], found["one"])]
    elif name := found["month"] or found["then_month"]:
        pairs = [(_MONTHS.get(name.lower(), 0), found["day"] or found["then_day"])]
    else:
        pairs = [(found["iso_month"] or found["chinese_month"], found["iso_day"] or found["chinese_day"])]
    yield Figure("date", *found.span(), tuple(f"{int(month):02}-{int(day):02}" for month, day in pairs))
    for year in ("iso_year", "slashed_year"):
        if found[year]:
            yield Figure("number", *found.span(year), (str(int(found[year])),))
