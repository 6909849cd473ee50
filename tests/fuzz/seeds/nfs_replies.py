"""Seeds for the NFS client."""

from struct import pack

LOOKUP, READ = 2, 5  # the numbers of these replies


def change(reply, word, bits):
    return pack(">BBI", reply, word, bits)


def nfs():
    """The first byte chooses TCP and the order of replies."""
    for options in 0, 1, 2, 203:
        start = bytes([options])
        yield start
        yield start + change(READ, 20, 0)
        # The status of the whole, the count of results, and the status of the third.
        yield start + change(LOOKUP, 6, 2) + change(LOOKUP, 8, 6) + change(LOOKUP, 23, 2)
        yield start + change(READ, 6, 10008) + change(READ, 23, 10008)
