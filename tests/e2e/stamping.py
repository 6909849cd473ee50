"""Runs util/ibboot-stamp for a test."""

import struct
import subprocess

from harness import BUILD, CHECKOUT


def stamp(image, output, *options):
    subprocess.run([CHECKOUT / "util/ibboot-stamp", BUILD / image, "-o", output, *options],
                   check=True, timeout=300)
    return output


def record(directory, *options):
    """A slot by itself, for the host build's --record."""
    blank = directory / "blank-record"
    blank.write_bytes(struct.pack("<16sHBBI", b"ibboot-stamp-rec", 1, 255, 1, 32768)
                      .ljust(32768, b"\0"))
    return stamp(blank, directory / "record", *options)
