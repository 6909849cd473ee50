"""Shell commands for the lab's --exec. Their paths may hold any character."""

import shlex
import sys
from pathlib import Path

from harness import debian


def quoted(*words):
    return shlex.join(map(str, words))


def debian_program(package, name, *arguments):
    """A server from a package that is unpacked, not installed."""
    tree = debian.unpack(package)
    return quoted("env", f"LD_LIBRARY_PATH={debian.library_path(tree)}", tree / "usr/sbin" / name,
                  *arguments)


def python_program(name, *arguments):
    """One that lies beside the tests."""
    return quoted(sys.executable, Path(__file__).with_name(name), *arguments)
