"""Fetch Debian's source packages into the lab's cache, and make a link to the unpacked trees."""

import argparse
import sys
from pathlib import Path

from lab.launcher import debian
from lab.launcher.errors import LabError


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("link", type=Path)
    parser.add_argument("packages", nargs="+")
    arguments = parser.parse_args()
    try:
        trees = debian.unpack_sources(*arguments.packages)
    except LabError as error:
        sys.exit(str(error))
    arguments.link.unlink(missing_ok=True)
    arguments.link.symlink_to(trees)


if __name__ == "__main__":
    main()
