"""Reads a figure together with its unit, its currency and its sign."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from observatory_app.text.figures import Figure, as_read, figures_in
from observatory_app.text.terms import NUMBERS_IN_WORDS

MONEY = "money"

_CURRENCIES = (
    "$ usd cad aud dollar dollars dólares bucks долларов 美元",
    "€ eur euro euros евро 欧元",
    "£ gbp 英镑",
    "¥ jpy cny rmb yen yuan 元 円",
    "₹ inr rupee rupees",
    "₽ rub руб рублей",
    "₩ krw",
    "chf francs",
    "pln zł",
    "btc bitcoin",
    "eth ether",
    "sol",
    "usdc",
    "usdt",
)
# Each unit has its size in the first unit of its kind.
_MEASURES = {
    "mass": {
        "g gram grams 克": "1",
        "mg milligram milligrams 毫克": "0.001",
        "mcg µg μg micrograms": "0.000001",
        "kg kilo kilos kilograms 公斤 千克": "1000",
        "lb lbs": "453.6",
        "oz ounces": "28.35",
    },
    "volume": {"l litre litres liter liters 升": "1", "ml 毫升": "0.001"},
    "length": {
        "m metre metres meter meters 米": "1",
        "cm 厘米": "0.01",
        "mm": "0.001",
        "km kilometres kilometers 公里": "1000",
        "mile miles": "1609.3",
        "ft feet": "0.3048",
    },
    "duration": {
        "second seconds sec 秒": "1",
        "ms milliseconds": "0.001",
        "minute minutes min mins minuten minutos minuti минут 分钟": "60",
        "hour hours h hr hrs stunde stunden heure heures hora horas ore часа часов 小时": "3600",
        "day days night nights tag tage tagen jour jours día días dias giorni dagen dni дня дней 天": "86400",
        "week weeks woche wochen semaine semaines semana semanas недели 周": "604800",
        "month months monat monate monaten mois mes meses mesi месяцев 个月": "2592000",
        "year years jahr jahre jahren ans año años anos anni лет": "31104000",
    },
    "data": {"kb": "1", "bytes": "0.001", "mb": "1000", "gb": "1000000", "tb": "1000000000"},
    "temperature": {"°c": "1", "°f": "1"},
    "share": {"% percent": "1"},
}


class Unit(NamedTuple):
    measures: str = ""
    name: str = ""
    size: Decimal = Decimal(1)


_UNITS = {name: Unit(MONEY, names.split()[0]) for names in _CURRENCIES for name in names.split()} | {
    name: Unit(measures, names.split()[0], Decimal(size))
    for measures, units in _MEASURES.items()
    for names, size in units.items()
    for name in names.split()
}
_CENTS = Unit(MONEY, "cents", Decimal("0.01"))
_NAMES = "|".join(sorted(map(re.escape, _UNITS), key=len, reverse=True))
_AFTER = re.compile(
    rf"(?:(?<=\d)(?:k|m|bn)\b(?= (?:{_NAMES})\b))?[ \u00a0-]?(?:business |working )?({_NAMES})(?![a-zà-ÿа-я])", re.I
)
_BEFORE = re.compile(
    r"(?:(?<![\w)%])([-−]))?(?:([$€£¥₹₽₩]|\b(?:usd|eur|gbp|chf|cad|aud|jpy|cny|inr)) ?([-−])?)?\Z", re.I
)
_SECONDS = re.compile(r"s\b")
_SHORT_SCALE = re.compile(r"(?:k|m|bn)\b", re.IGNORECASE)
_ROUGHLY = re.compile(
    r"(?:~|\b(?:about|around|approximately|approx\.?|roughly|nearly|almost|over|under|than|some|etwa|environ)) ?\Z",
    re.I,
)
_ALSO_WORDS = ("min", "tag", "day", "month", "year", "hour", "week", "second")
_PER = re.compile(
    r"(?: [a-z]+){0,3}? ?(?:per |an? |each |every |/)(second|minute|hour|day|night|week|month|year)\b", re.I
)
_NUMBER_OF = {word: digits for digits, word in NUMBERS_IN_WORDS.items()} | {"twice": "2"}
_WORDS = "|".join(_NUMBER_OF)
# A longer number, such as "two hundred", is left to count as words.
_IN_WORDS = re.compile(
    rf"\b(?<!-)({_WORDS})(?:(?<=ty)[ -]({_WORDS}))?\b"
    rf"(?![ -](?:{_WORDS}|hundred|thousand|million|billion|way|stop|time|of)\b)",
    re.IGNORECASE,
)
# A converted or rough figure is right if it is this near.
_NEAR_CONVERTED, _NEAR_ROUGH = Decimal("0.02"), Decimal("0.15")


class Quantity(NamedTuple):
    figure: Figure
    # These take in the unit, the currency and the sign.
    start: int
    end: int
    # Only a number has one. It has no sign.
    amount: Decimal | None = None
    unit: Unit = Unit()
    is_negative: bool = False
    is_rough: bool = False
    # This is the period of a rate, as in "$25 per month".
    per: str = ""

    def is_convertible_to(self, other: "Quantity") -> bool:
        """Between two currencies, scales of temperature or periods, only the same digits show a mistake."""
        if self.per and other.per and self.per != other.per:
            return False
        units = {self.unit, other.unit} - {Unit(), _CENTS}
        return len(units) < 2 or self.unit.measures not in (MONEY, "temperature")

    def is_like(self, other: "Quantity") -> bool:
        """Says whether one could stand in the other's place. A record's bare number may measure anything."""
        measures = {self.unit.measures, other.unit.measures} - {""}
        return self.figure.kind == other.figure.kind and len(measures) < 2

    def restates(self, source: "Quantity") -> bool:
        """The sign is left aside. This one may be the source rounded, or in another unit."""
        if self.amount is None or source.amount is None:
            return self.figure.kind == source.figure.kind and not set(self.figure.forms).isdisjoint(source.figure.forms)
        if not (self.is_like(source) and self.is_convertible_to(source)):
            return False
        if source.unit == _CENTS and self.unit.name:
            return self.amount == source.amount * _CENTS.size
        if (
            self.unit.name == "%"
            and not source.unit.name
            and self._is_near(self.amount, 100 * source.amount, Decimal(0))
        ):
            return True
        if not (self.unit.name and source.unit.name) or self.unit == source.unit:
            is_same = any(form in source.figure.forms for form in self.figure.forms if form[0] != "~")
            return is_same or self._is_near(self.amount, source.amount, _NEAR_ROUGH if self.is_rough else Decimal(0))
        in_own_unit = source.amount * source.unit.size / self.unit.size
        # A kilobyte may have 1,024 bytes.
        is_rough = self.is_rough or self.unit.measures == "data"
        return self._is_near(self.amount, in_own_unit, _NEAR_ROUGH if is_rough else _NEAR_CONVERTED)

    def _is_near(self, amount: Decimal, source: Decimal, share: Decimal) -> bool:
        # "4.3" and "1.2 million" are rounded at their last digit, and "500" is not.
        last_digit = Decimal(10) ** int(amount.normalize().as_tuple().exponent)
        is_written_out = self.figure.end - self.figure.start >= amount.adjusted() + 1 and last_digit >= 1
        step = Decimal(1) if is_written_out and amount < 10**6 else last_digit
        return abs(amount - source) <= share * source or abs(amount - source) < step / 2


def quantities_in(text: str) -> list[Quantity]:
    figures = sorted(
        [*(as_read(each, text) for each in figures_in(text)), *_in_words(text)], key=lambda figure: figure.start
    )
    return [_number(text, each) if each.kind == "number" else Quantity(each, each.start, each.end) for each in figures]


def with_unit_of(quantity: Quantity, key: str) -> Quantity:
    """A record often has the unit in its key, as in `timeout_ms`."""
    name = key.lower().rpartition(" ")[2].strip("()")
    if quantity.amount is None or quantity.unit.name or " " not in key or name in _ALSO_WORDS:
        return quantity
    return quantity._replace(unit=_CENTS if name == "cents" else _UNITS.get(name, Unit()))


def _in_words(text: str) -> Iterator[Figure]:
    for found in _IN_WORDS.finditer(text):
        # "One" is more often a pronoun than a count.
        if (digits := _NUMBER_OF.get(found[1].lower())) and (digits != "1" or _AFTER.match(text, found.end())):
            number = int(digits) + int(_NUMBER_OF.get((found[2] or "").lower(), 0))
            yield Figure("number", *found.span(), (str(number),), is_telling=False)


def _number(text: str, figure: Figure) -> Quantity:
    before = _BEFORE.search(text, max(figure.start - 6, 0), figure.start)
    start, end, amount = before.start() if before else figure.start, figure.end, Decimal(figure.forms[0])
    unit = _UNITS.get(before[2].lower(), Unit()) if before and before[2] else Unit()
    if text[figure.start : figure.end].lower().endswith(("%", "percent")):
        unit = _UNITS["%"]
    elif (scale := _SHORT_SCALE.match(text, end)) and (unit.name or scale[0] not in "mM"):
        end, amount = scale.end(), Decimal(figure.forms[-2])
    if not unit.name and amount < 1000 and _SECONDS.match(text, end):
        end, unit = end + 1, _UNITS["seconds"]
    if not unit.name and (after := _AFTER.match(text, end)):
        end, unit = after.end(), _UNITS.get(after[1].lower(), Unit())
    is_negative = bool(before and (before[1] or before[3]))
    is_rough, per = bool(_ROUGHLY.search(text, max(start - 15, 0), start)), _PER.match(text, end)
    return Quantity(figure, start, end, amount, unit, is_negative, is_rough, per[1].lower() if per else "")
