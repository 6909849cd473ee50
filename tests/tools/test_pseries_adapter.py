"""The lab finds the instruction by which a POWER image calls its eHCA, or says why it cannot."""

import struct
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "util"))

from lab.launcher.errors import LabError  # noqa: E402
from lab.launcher.pseries_adapter import find_hypercall  # noqa: E402

ADDRESS, OFFSET, SIZE = 0x400800, 0x100, 0x3000


def elf(*calls, magic=b"\x7fELF\x01\x02"):
    """A note and a loaded segment over the same bytes, with `sc 1` at each of the addresses."""
    image = bytearray(OFFSET + SIZE)
    struct.pack_into(">28sI10xHH", image, 0, magic, 52, 32, 2)
    for index, kind in enumerate((4, 1)):
        struct.pack_into(">5I", image, 52 + 32 * index, kind, OFFSET, ADDRESS, ADDRESS, SIZE)
    for address in calls:
        struct.pack_into(">I", image, OFFSET + address - ADDRESS, 0x44000022)
    return image


def test_only_a_call_that_starts_a_page_counts(tmp_path):
    (tmp_path / "image").write_bytes(elf(0x400800, 0x402000, 0x403004))
    assert find_hypercall(tmp_path / "image") == 0x402000


@pytest.mark.parametrize("image, words", [
    (elf(), "It has 0"), (elf(0x401000, 0x403000), "It has 2"),
    (elf(0x401000, magic=b"\x7fELF\x02\x01"), "32-bit big-endian"),
    (b"", "too short"), (elf(0x401000)[:60], "too short"),
], ids=["none", "two", "other-cpu", "empty", "cut"])
def test_an_unfit_image_is_refused(tmp_path, image, words):
    (tmp_path / "image").write_bytes(image)
    with pytest.raises(LabError, match=words):
        find_hypercall(tmp_path / "image")
