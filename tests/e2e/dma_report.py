"""What a node's cards have written and can still reach, to compare with a system's memory map.

    mark(node)
    ...
    assert overlaps(ask(node).wrote, usable_ram(node.result().console)) == []

A range is a tuple that begins with its start and its end. The end is not in it.
"""

import re
from dataclasses import dataclass


@dataclass
class Report:
    wrote: list  # (start, end)
    reaches: list  # (start, end, what)


def mark(node):
    """Forgets what has been written so far."""
    assert node.request("dma mark").status == 0


def ask(node):
    output = node.request("dma")
    assert output.status == 0, output.text
    report = Report([], [])
    for line in output.text.splitlines():
        _, verb, start, end, *what = line.split()
        getattr(report, verb).append((int(start, 16), int(end, 16), *what))
    return report


def usable_ram(console):
    """What the firmware gave to Linux as its own. Linux must have printed its early log."""
    found = re.findall(r"BIOS-e820: \[mem (0x\w+)-(0x\w+)\] usable", console)
    assert found, "Linux printed no memory map"
    return [(int(first, 16), int(last, 16) + 1) for first, last in found]


def overlaps(ranges, others):
    """Those of `ranges` that share a byte with one of `others`."""
    return [one for one in ranges
            if any(one[0] < other[1] and other[0] < one[1] for other in others)]
