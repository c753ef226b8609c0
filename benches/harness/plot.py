"""Draws the lateness distributions as SVG, with both axes logarithmic."""

import math

from .figures import Figures

COLOURS = ["#5657e5", "#d9480f", "#e8a020", "#12936a", "#8a5a2b", "#c2409a", "#7b8294"]
LEFT, TOP, WIDTH, HEIGHT = 70, 44, 520, 280


def x_of(percentile: float) -> float:
    """The x position of a percentile. p90, p99 and p99.9 are each a third of the width further right."""
    return LEFT - WIDTH * math.log10(1 - percentile / 100) / 3


def y_of(millis: float) -> float:
    """The y position of a lateness, on a scale from 10 microseconds to 1 second."""
    return TOP + HEIGHT * (3 - math.log10(min(max(millis, 0.01), 1000))) / 5


def draw(results: dict[str, Figures]) -> str:
    """A picture with its own background, so that it reads on a light page and a dark one."""
    parts = [
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 760 370" font-family="sans-serif" font-size="12">',
        '<rect width="760" height="370" rx="8" fill="#fff"/>',
        f'<text x="{LEFT}" y="24" font-size="14" font-weight="bold">Lateness at 1,000 messages a second</text>',
    ]
    for millis in (0.01, 0.1, 1, 10, 100, 1000):
        y = y_of(millis)
        parts.append(f'<path d="M{LEFT} {y:.0f}h{WIDTH}" stroke="#e3e5ee"/>')
        parts.append(f'<text x="{LEFT - 8}" y="{y + 4:.0f}" text-anchor="end">{millis:g} ms</text>')
    for percentile in (50, 90, 99, 99.9):
        x = x_of(percentile)
        parts.append(f'<path d="M{x:.0f} {TOP}v{HEIGHT}" stroke="#e3e5ee"/>')
        parts.append(f'<text x="{x:.0f}" y="{TOP + HEIGHT + 20}" text-anchor="middle">p{percentile:g}</text>')
    label_y = 0.0
    for colour, (name, figures) in sorted(
        zip(COLOURS, results.items(), strict=False), key=lambda line: -line[1][1].lateness[99.9]
    ):
        points = " ".join(f"{x_of(p):.1f},{y_of(late):.1f}" for p, late in figures.lateness.items() if p <= 99.9)
        label_y = max(label_y + 15, y_of(figures.lateness[99.9]) + 4)
        parts.append(f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="2"/>')
        parts.append(f'<text x="{LEFT + WIDTH + 8}" y="{label_y:.0f}" fill="{colour}">{name}</text>')
    return "\n".join([*parts, "</svg>\n"])
