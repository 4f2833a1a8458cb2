"""This module lays out the SVG charts. Positions are percentages, so that a chart stretches to any width."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import urlencode

from observatory_app.notice.series import Bucket, Series
from observatory_app.text import times


class Point(NamedTuple):
    timestamp: int
    value: float


class Block(NamedTuple):
    kind: str
    value: int
    y: float
    height: float
    # This is the query of the Turns page that lists what the block counts.
    query: str


class Column(NamedTuple):
    label: str
    bucket: Bucket
    x: float
    width: float
    blocks: list[Block]
    query: str


@dataclass
class ColumnChart:
    kinds: list[str]
    top: int
    step_name: str
    columns: list[Column]
    is_of_one_kind: bool


def column_chart(
    series: Series, kinds: Sequence[str], measured: Sequence[Mapping[str, int]], *, kinds_are: str = "", **filters: str
) -> ColumnChart:
    """Each column links to its turns with the `filters`. `kinds_are` names the filter that tells its blocks apart."""
    kinds = [kind for kind in kinds if any(each.get(kind) for each in measured)]
    top = _round_up(max((sum(each.values()) for each in measured), default=1))
    slot = 100 / max(len(measured), 1)
    width = min(slot * 0.8, 8)
    columns = []
    for at, (bucket, each) in enumerate(zip(series.buckets, measured, strict=True)):
        blocks, y = [], 100.0
        bounds = {"since": times.for_address(bucket.since), "until": bucket.until}
        query = urlencode({**filters, **bounds, "metadata": series.metadata}, doseq=True)
        for kind in kinds:
            height = 100 * each.get(kind, 0) / top
            y -= height
            own_query = f"{query}&{kinds_are}={kind}" if kinds_are else query
            blocks.append(Block(kind, each.get(kind, 0), round(y, 2), round(height, 2), own_query))
        x = round(slot * (at + 0.5) - width / 2, 2)
        columns.append(Column(_label(bucket, series.step), bucket, x, round(width, 2), blocks, query))
    return ColumnChart(kinds, top, _step_name(series.step), columns, not kinds_are)


def polyline(points: Sequence[tuple[float, float]], *, from_zero: bool = False) -> str:
    """Returns the `points` of an SVG polyline in a 100 by 100 viewBox. A single point becomes a level line."""
    if not points:
        return ""
    xs, ys = [x for x, _ in points], [y for _, y in points]
    low = 0 if from_zero else min(ys)

    def height(y: float) -> float:
        # The values are halved so that the difference between two huge ones cannot overflow.
        return 96 - 92 * ((y / 2 - low / 2) / rise) if rise else 96 if from_zero else 50

    left, run, rise = min(xs), max(xs) - min(xs), max(ys) / 2 - low / 2
    if not run:
        return f"0,{height(ys[-1]):.1f} 100,{height(ys[-1]):.1f}"
    return " ".join(f"{100 * (x - left) / run:.1f},{height(y):.1f}" for x, y in points)


def _round_up(value: int) -> int:
    unit = 10 ** int(math.log10(max(value, 1)))
    return int(max(math.ceil(value / unit), 1) * unit)


def _label(bucket: Bucket, step: int) -> str:
    day = f"{bucket.begins.day} {bucket.begins:%b}"
    if step >= times.DAY:
        return f"{day} {bucket.begins.year}"
    return f"{day} {bucket.begins:%H:%M}" + (f":{bucket.begins:%S}" if step < times.MINUTE else "")


def _step_name(step: int) -> str:
    units = ((times.DAY, "day"), (times.HOUR, "hour"), (times.MINUTE, "minute"), (1000, "second"))
    count, unit = next((step // size, name) for size, name in units if step >= size)
    return (unit if count == 1 else f"{count} {unit}s") + (" (UTC)" if step > times.DAY else "")
