"""Make a manual page. A line "@OPTIONS COMMAND" in its source becomes that command's own help."""

import gzip
import os
import re
import subprocess
import sys
from pathlib import Path

UTIL = Path(__file__).resolve().parent.parent


def roff(text: str) -> str:
    """A line may break after any comma, since lists of choices have no spaces."""
    return "\\&" + text.replace("\\", "\\e").replace("-", "\\-").replace(",", ",\\:")


def options_of(command: list[str]) -> list[str]:
    """Given the room, argparse puts each option on one line, and its help there or on the next."""
    text = subprocess.run([sys.executable, UTIL / command[0], *command[1:], "--help"], check=True,
                          capture_output=True, text=True,
                          env={**os.environ, "COLUMNS": "10000"}).stdout
    lines = []
    for paragraph in text.split("\n\n")[1:]:
        heading, *entries = re.sub(r"\n {8,}", "  ", paragraph).splitlines()
        if not heading.endswith(":"):
            continue
        lines.append(f".SS {heading[:-1].capitalize()}")
        for entry in entries:
            name, _, meaning = entry.strip().partition("  ")
            lines += [".TP", f"\\fB{roff(name)}\\fR", roff(meaning.strip())]
    return lines


def main() -> None:
    version, source, output = sys.argv[1:]
    lines = []
    for line in Path(source).read_text().replace("@VERSION@", version).splitlines():
        lines += options_of(line.split()[1:]) if line.startswith("@OPTIONS ") else [line]
    Path(output).write_bytes(gzip.compress("\n".join([*lines, ""]).encode(), mtime=0))


if __name__ == "__main__":
    main()
