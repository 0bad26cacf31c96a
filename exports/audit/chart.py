"""The geometry of the chart of passing and total features.

Each change to the list is one step along the x axis. A true time axis would crush an afternoon's
hundred commits into one pixel, beside an empty weekend.
"""

from bisect import bisect_right
from collections import defaultdict
from itertools import accumulate, count

from msgspec import Struct

from passdown.exports.audit.report import Finding, Report, Severity, TrendPoint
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


def chart(report: Report) -> Chart | None:
    if not (trend := report.trend):
        return None
    most = max(tally.total for tally in trend)
    unit: int = next(
        n for power in count() for base in (1, 2, 5) if (n := base * 10**power) * 5 >= most
    )
    top = max(-(-most // unit), 1) * unit
    xs = [round(LEFT + (RIGHT - LEFT) * step / len(trend), 1) for step in range(len(trend))]

    def y(value: int) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * value / top, 1)

    def stairs(values: list[int]) -> str:
        steps = "".join(f"H{x}V{y(value)}" for x, value in zip(xs, values, strict=True))
        return f"M{LEFT} {y(values[0])}{steps}H{RIGHT}"

    marks = [
        Pin(xs[step], y(trend[step].passing), findings[0].severity, findings)
        for step, findings in _findings_by_step(report, xs).items()
    ]
    return Chart(
        passing=stairs([tally.passing for tally in trend]),
        total=stairs([tally.total for tally in trend]),
        floor=f"V{BOTTOM}H{LEFT}Z",
        levels=[(y(value), value) for value in range(0, top + 1, unit)],
        dates=_dates(trend, xs),
        marks=marks[::-1],  # The worst are drawn last, on top.
        steps=list(zip(xs, trend, strict=True)),
    )


def _findings_by_step(report: Report, xs: list[float]) -> dict[int, list[Finding]]:
    by_commit = {tally.commit: step for step, tally in enumerate(report.trend) if tally.commit}
    times = list(accumulate((tally.at for tally in report.trend), max))
    leaders: dict[int, int] = {}
    found = defaultdict(list)
    for finding in (found for found in report.findings if found.is_alarm):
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
