"""Seeds for iSCSI, SRP and the root paths."""

from struct import pack

from network import pieces

SECTOR = 64
ATTENTION = bytes([0x70, 0, 6]) + bytes(9) + bytes([0x29, 0, 0, 0, 0, 0])
NOT_STARTED = bytes([0x72, 2, 4, 2, 0, 0, 0, 0])
WRITE = None


def page(number, body):
    return pack(">BBH", 0, number, len(body)) + body


# The data and the sense of each answer, in the order in which scripted_visit asks.
ANSWERS = [
    (bytes(36), b""), (b"", ATTENTION), (b"", NOT_STARTED), (b"", b""), (b"", b""),
    (pack(">II", 0xffffffff, SECTOR), b""), (pack(">QI", 1 << 33, SECTOR), b""),
    (page(0x80, b"serial"), b""), (page(0x83, b"\1\3\0\2ab\1\x14\0\1c"), b""),
    (page(0xb0, pack(">II", 0, 2)), b""), (bytes(4), b""),
    (bytes(2 * SECTOR), b""), (WRITE, b""), (b"", b""),
]


def pdu(opcode, flags, data=b"", status=0, tags=(0, 0), words=(0, 0, 0)):
    return (pack(">BBBBI8xIIIIIIII", opcode, flags, 0, status, len(data), *tags, 0, 1, 99, *words)
            + data + bytes(-len(data) % 4))


def login(flags, *pairs, status=0):
    return pdu(0x23, flags, "".join(f"{pair}\0" for pair in pairs).encode(),
               words=(status << 16, 0, 0))


def iscsi():
    commands = pdu(0x20, 0x80, tags=(0xffffffff, 1)) + pdu(0x32, 0x80)
    for tag, (data, sense) in enumerate(ANSWERS, 1):
        if data is WRITE:
            commands += pdu(0x31, 0x80, tags=(tag, 1), words=(0, 0, 2 * SECTOR))
        elif data:
            commands += pdu(0x25, 0x80, data, tags=(tag, 0))
        commands += pdu(0x21, 0x80, pack(">H", len(sense)) + sense, 2 * bool(sense), (tag, 0))
    rest = (login(0x44, "X-a=1") + login(0x04, "OFMarker=No", "HeaderDigest=None")
            + login(0x87, "MaxRecvDataSegmentLength=512") + commands + pdu(0x26, 0x80))
    yield b"\0" + login(0, "TargetAddress=192.0.2.2:860,1", status=0x101) + login(0x81) + rest
    for kind, challenge in (b"\1", "0x123"), (b"\2", "0bYWJj"):
        yield (kind + login(0, "AuthMethod=CHAP")
               + login(0, "CHAP_A=5", "CHAP_I=0x1", f"CHAP_C={challenge}")
               + login(0x81, "CHAP_N=head", "CHAP_R=0x" + "00" * 16) + rest)


def srp():
    yield pieces(pack(">BB3xI", 28, 0xc2, 0x10006))
    messages = [pack(">BB3xI", 0, 0xc0, 0), pack(">B3xIQ", 0x81, 1, 0), pack(">B3xIQ", 0x82, 0, 0)]
    for tag, (data, sense) in enumerate(ANSWERS, 1):
        messages += [b"\xff" + (data or b""),
                     pack(">B3xIQ2xBBIIII", 0xc1, 1, tag, 0x23, 2 * bool(sense), 0, 0, len(sense),
                          4) + bytes(4) + sense]
    yield pieces(*messages)


def root_path():
    guid = "0002c90300fe0000"
    yield b"iscsi:head:6:3260:0x1-2:iqn.2026-01.example:a%20b"
    yield b"iscsi:a:b@[::1]::::iqn"
    yield f"ib_srp:{guid * 2}:{guid}::{guid * 2}:ffff:{guid}:1:{guid}:{guid}".encode()
    yield b"http://user:secret@head:80/a.iso?b"
