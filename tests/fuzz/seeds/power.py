"""Seeds for POWER's kernels."""

from struct import pack

BASE = 0xc000000000000000


def vmlinux():
    for mark, order in (1, "<"), (2, ">"):
        for entry in BASE, BASE + 16:
            file = (b"\x7fELF\2" + pack(order + "B12xH4xQQQ6x4H2x", mark, 21, entry, 64, 136,
                                        56, 1, 64, 1)
                    + pack(order + "I4xQQ8xQQ8x", 1, 120, BASE, 16, 32) + bytes(16 + 64))
            yield file
            yield file[:-1]
