"""Holds a fuzzer to its floor of coverage: check_reach.py NAME.reach LOG.

NAME.reach names functions that the run must have entered, with # for comments. They lie deep in
the parsers, so a target or a seed that has stopped getting through misses some. LOG is the output
of libFuzzer with -print_coverage=1.
"""

import re
import sys
from pathlib import Path


def complaint(floor, log):
    wanted = re.sub(r"#.*", "", floor.read_text()).split() if floor.exists() else []
    if not wanted:
        return "every fuzzer needs a floor: name the functions that it must reach"
    reached, missed = (set(re.findall(rf"^{kind}_FUNC: hits: \d+ edges: \S+ (\w+)", log, re.M))
                       for kind in ("COVERED", "UNCOVERED"))
    return ", ".join(f"{name} {'was not reached' if name in missed else 'does not exist'}"
                     for name in wanted if name not in reached)


if __name__ == "__main__":
    if text := complaint(Path(sys.argv[1]), Path(sys.argv[2]).read_text(errors="replace")):
        sys.exit(f"FAILED: {sys.argv[1]}: {text}")
