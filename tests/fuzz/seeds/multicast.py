from struct import pack


def catalogue():
    image = f"image name=a size=70000 mtime=1 sha256={'ab' * 32} start={'00' * 32}"
    stream = "group=239.192.7.1 port=1044 block=1900 rate=2000000 sender=0xabababab"
    text = f"# first\nibboot-catalogue 1\n{image} {stream} nfs=nfs://head/a\nlater\n{image}\n"
    yield text.encode()
    yield text.replace("\n", "\r\n").encode("utf-16")
    yield b"ibboot-catalogue 2\r"


def uftp():
    size, block = 5_000_100, 512

    def message(kind, header, body):
        return (pack(">QH", size, block) + pack(">BBHIIBBBB", 0x40, kind, 0, 1, 7, 0, 0, 0x1b, 0) +
                pack(">BB", kind, (len(header) + 2) // 4) + header + body)

    listed = pack(">II", 5, 2)
    yield message(1, pack(">4xH16x", block), listed)
    yield message(7, pack(">H4xQ12x", 1, size), listed)
    yield message(9, pack(">HHH", 1, 1, 5), bytes(block))
    yield message(9, pack(">HHH", 1, 2, 3254), bytes(size % block))
    yield message(10, pack(">H4x", 1), listed)
