"""Seeds for the Ethernet link type."""

OURS, PEER = bytes.fromhex("024800000001"), bytes.fromhex("525400123456")


def ethernet():
    def frame(choice, to, rest, length=60):
        return bytes([choice, length]) + (to + PEER + bytes.fromhex(rest)).ljust(length, b"\0")

    bridges, slow = bytes.fromhex("0180c2000000"), bytes.fromhex("0180c2000002")
    yield frame(0x10, bridges, "0027 424203 0000 02 02 0e") + frame(0, OURS, "0800")
    yield frame(0, bridges, "0026 424203 0000 00 00")
    yield frame(0, slow, "8809 0101 0114 8000 525400123456", 124)
    yield frame(0, slow, "8809 0201 0110", 124)
    yield frame(0x06, OURS, "8100 0005 0806") + frame(0x41, OURS, "0806 0001 0800 0604 0001")
