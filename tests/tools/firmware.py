"""Asks the host build of the firmware, which has no card here."""

import os
import re
import subprocess
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
BUILD = CHECKOUT / os.environ.get("IBLAB_BUILD", "build")


def console(*arguments):
    return subprocess.run([BUILD / "ibboot-host", *arguments], stdin=subprocess.DEVNULL,
                          capture_output=True, text=True, timeout=120).stdout


def output_of(directory, *commands):
    (directory / "asked").write_text("\n".join(("#!ipxe", "echo START", *commands, "echo END")))
    return re.search("START\n(.*)END\n", console("--script", directory / "asked"), re.DOTALL)[1]


def settings(directory):
    """The choices or the type of each. Those of one platform only come from its source."""
    names = output_of(directory, "help settings").partition("For more")[0].split()
    found = dict(re.findall(r"^(\S+): .*\((\S+)\)$",
                            output_of(directory, *(f"help {name}" for name in names)), re.M))
    for source in (CHECKOUT / "src/platform").rglob("*.c"):
        for name, kind, rest in re.findall(r'^SETTING\(\w+, "(\S+)", SETTING_(\w+)(.*?)\);$',
                                           source.read_text(), re.MULTILINE | re.DOTALL):
            choices = re.search(r'\.choices = "(.*)"', rest)
            found[name] = choices[1] if choices else kind.lower()
    return found
