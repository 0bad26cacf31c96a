"""The geometry of the chart of passing and total features.

Each change to the list is one step along the x axis. A true time axis would crush an afternoon's
hundred commits into one pixel, beside an empty weekend.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate, count

from msgspec import Struct

from passdown.exports.audit.report import Finding, Severity, TrendPoint
from passdown.model.text import minute

WIDTH, HEIGHT = 1000, 280
LEFT, RIGHT, TOP, BOTTOM = 44, 984, 18, 250
_LABEL_ROOM = 175
_MARK_ROOM = 14  # Findings that are closer than this share a mark.


class Pin(Struct):
    x: float
    y: float
    severity: Severity
    findings: list[Finding]  # Worst first.


class Chart(Struct):
    passing: str  # SVG paths.
    total: str
    floor: str  # Closes either of them into an area.
    levels: list[tuple[float, int]]
    dates: list[tuple[float, str]]
    marks: list[Pin]
    steps: list[tuple[float, TrendPoint]]


def chart(trend: list[TrendPoint], findings: Sequence[Finding] = ()) -> Chart | None:
    if not trend:
        return None
    most = max(tally.total for tally in trend)
    unit: int = next(
        n for power in count() for base in (1, 2, 5) if (n := base * 10**power) * 5 >= most
    )
    top = max(-(-most // unit), 1) * unit
    xs = _places(len(trend))
    marks = [
        Pin(xs[step], _height(trend[step].passing, top), found[0].severity, found)
        for step, found in _findings_by_step(trend, findings, xs).items()
    ]
    return Chart(
        passing=stairs([tally.passing for tally in trend], top),
        total=stairs([tally.total for tally in trend], top),
        floor=f"V{BOTTOM}H{LEFT}Z",
        levels=[(_height(value, top), value) for value in range(0, top + 1, unit)],
        dates=_dates(trend, xs),
        marks=marks[::-1],  # The worst are drawn last, on top.
        steps=list(zip(xs, trend, strict=True)),
    )


def stairs(values: Sequence[float], top: float) -> str:
    """An SVG path with a step for each value. `top` is the value of the chart's upper edge."""
    heights = [_height(value, top) for value in values]
    steps = "".join(f"H{x}V{y}" for x, y in zip(_places(len(values)), heights, strict=True))
    return f"M{LEFT} {heights[0]}{steps}H{RIGHT}"


def _places(steps: int) -> list[float]:
    return [round(LEFT + (RIGHT - LEFT) * step / steps, 1) for step in range(steps)]


def _height(value: float, top: float) -> float:
    return round(BOTTOM - (BOTTOM - TOP) * value / top, 1)


def _findings_by_step(
    trend: list[TrendPoint], findings: Sequence[Finding], xs: list[float]
) -> dict[int, list[Finding]]:
    by_commit = {tally.commit: step for step, tally in enumerate(trend) if tally.commit}
    times = list(accumulate((tally.at for tally in trend), max))
    leaders: dict[int, int] = {}
    found = defaultdict(list)
    for finding in (found for found in findings if found.is_alarm):
        by_time = max(bisect_right(times, finding.at or times[-1]) - 1, 0)
        step = by_commit.get(finding.commit or "", by_time)
        found[leaders.setdefault(int(xs[step] // _MARK_ROOM), step)].append(finding)
    return found


def _dates(trend: list[TrendPoint], xs: list[float]) -> list[tuple[float, str]]:
    """Labels from the right, as far as there is room. They give the time where days are few."""
    few_days = len({tally.at[:10] for tally in trend}) < 6
    labels: list[tuple[float, str]] = []
    for x, tally in reversed(list(zip(xs, trend, strict=True))[1:]):
        if LEFT + _LABEL_ROOM <= x <= (labels[-1][0] - _LABEL_ROOM if labels else RIGHT):
            labels.append((x, tally.at))
    labels.append((LEFT, trend[0].at))
    return [(x, minute(at) if few_days else at[:10]) for x, at in reversed(labels)]
