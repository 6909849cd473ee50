"""Turn the commands that `make --dry-run V=1` prints into a compilation database."""

import json
import shlex
import sys
from pathlib import Path


def main() -> None:
    entries: dict[str, dict[str, object]] = {}
    for line in sys.stdin:
        if line.startswith(("gcc ", "clang ")) and " -c " in line:
            words = shlex.split(line)
            # A file is compiled for several targets. The first is the firmware's own.
            entries.setdefault(words[-1], {"directory": str(Path.cwd()), "file": words[-1],
                                           "arguments": words})
    if not entries:
        sys.exit("make printed no compiler commands")
    Path(sys.argv[1]).write_text(json.dumps(list(entries.values()), indent=1), encoding="utf-8")


if __name__ == "__main__":
    main()
