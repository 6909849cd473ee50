"""How much RAM a download needs besides its image."""

import itertools
import re

from workloads import served_file

KERNEL_AREA_SHARE = 1 / 8  # docs/bios.md
LARGEST_KERNEL_AREA_MIB = 128
MOST_MIB = 128


def ram_for(usable_mib):
    """The area in which the kernel unpacks itself counts as an image."""
    return next(ram for ram in itertools.count(usable_mib)
                if ram - min(ram * KERNEL_AREA_SHARE, LARGEST_KERNEL_AREA_MIB) >= usable_mib)


def overhead_mib(lab, arguments, prefix, mib):
    """The least, in whole MiB, with which an image of `mib` really arrives. Each refusal says how
    much is free, and the next node gets what was missing."""
    lab.root.script(f"imgfetch {prefix}{served_file(lab, mib)} && prompt bench done || "
                    "prompt bench failed")
    spare_mib = 0
    while spare_mib <= MOST_MIB:
        with lab.start("--memory", ram_for(mib + spare_mib), *arguments) as node:
            text = node.expect(re.compile("bench (done|failed)"))
        if node.match[1] == "done":
            return spare_mib
        assert "Out of memory" in text, text
        free = re.search(r"only ([\d.]+) MiB are free", text)
        spare_mib += max(int(mib - float(free[1])), 1) if free else 1
    raise AssertionError(f"an image of {mib} MiB needs over {MOST_MIB} MiB more")
