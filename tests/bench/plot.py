"""Draws time against nodes as SVG, on logarithmic axes."""

import math
from dataclasses import dataclass
from html import escape

WIDTH, HEIGHT = 720, 440
LEFT, RIGHT, TOP, BOTTOM = 64, 610, 64, 384
GREY = "#555"


@dataclass(frozen=True)
class Curve:
    name: str
    colour: str
    measured: dict  # seconds by nodes
    computed: dict


def text(x, y, words, anchor="start", colour=GREY, more=""):
    return (f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" fill="{colour}"{more}>'
            f"{escape(words)}</text>")


def line(points, colour, more=""):
    places = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
    return f'<polyline points="{places}" fill="none" stroke="{colour}"{more}/>'


def solid(points, colour):
    return [line(points, colour, ' stroke-width="2"'),
            *(f'<circle cx="{x:.1f}" cy="{y:.1f}" r="4" fill="{colour}"/>' for x, y in points)]


def dashed(points, colour):
    return line(points, colour, ' stroke-width="1.5" stroke-dasharray="6 4"')


class Axis:
    """From one power of ten to another."""

    def __init__(self, values, start, end):
        self.low = math.floor(math.log10(min(values)))
        self.high = math.ceil(math.log10(max(values)))
        self.start, self.end = start, end
        self.ticks = [10 ** power for power in range(self.low, self.high + 1)]

    def __call__(self, value):
        share = (math.log10(value) - self.low) / (self.high - self.low)
        return self.start + share * (self.end - self.start)


def draw(title, subtitle, curves):
    points = [point for curve in curves for series in (curve.measured, curve.computed)
              for point in series.items()]
    x = Axis([nodes for nodes, _ in points], LEFT, RIGHT)
    y = Axis([seconds for _, seconds in points], BOTTOM, TOP)
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{HEIGHT}" '
             f'viewBox="0 0 {WIDTH} {HEIGHT}" font-family="sans-serif" font-size="13">',
             '<rect width="100%" height="100%" fill="white"/>',
             text(LEFT, 24, title, colour="black", more=' font-size="16" font-weight="bold"'),
             text(LEFT, 44, subtitle),
             text((LEFT + RIGHT) / 2, BOTTOM + 42, "Nodes", "middle"),
             text(-(TOP + BOTTOM) / 2, 16, "Seconds", "middle", more=' transform="rotate(-90)"')]
    for tick in x.ticks:
        parts += [line([(x(tick), TOP), (x(tick), BOTTOM)], "#ddd"),
                  text(x(tick), BOTTOM + 20, f"{tick:,}", "middle")]
    for tick in y.ticks:
        parts += [line([(LEFT, y(tick)), (RIGHT, y(tick))], "#ddd"),
                  text(LEFT - 8, y(tick) + 4, f"{tick:,}", "end")]
    for curve in curves:
        measured, computed = ([(x(nodes), y(seconds)) for nodes, seconds in sorted(series.items())]
                              for series in (curve.measured, curve.computed))
        last = curve.measured[max(curve.measured)]
        parts += [dashed(computed, curve.colour), *solid(measured, curve.colour),
                  text(measured[-1][0] - 6, measured[-1][1] - 10, f"{last:.3g} s", "end",
                       curve.colour),
                  text(RIGHT + 10, computed[-1][1] + 4, curve.name, colour=curve.colour,
                       more=' font-weight="bold"')]
    key = [(LEFT + 20, TOP + 22), (LEFT + 56, TOP + 22)]
    parts += [*solid(key, GREY), text(LEFT + 68, TOP + 26, "measured"),
              dashed([(across, down + 22) for across, down in key], GREY),
              text(LEFT + 68, TOP + 48, "arithmetic")]
    return "\n".join([*parts, "</svg>\n"])
