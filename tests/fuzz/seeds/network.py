"""Seeds for the IP stack and the protocols on it."""

from struct import pack

HEAD, NODE, ROUTER = (bytes([192, 0, 2, last]) for last in (1, 100, 254))


def pieces(*parts):
    """As net_fuzz_next cuts its input."""
    assert all(len(part) < 200 for part in parts)
    return b"".join(bytes([len(part)]) + part for part in parts)


def ip_header(protocol, length, fragment=0, source=HEAD, target=NODE):
    return pack(">BBHHHBBH", 0x45, 0, 20 + length, 7, fragment, 64, protocol, 0) + source + target


def arp():
    """A piece changes a good request from its end backwards."""
    yield pieces(b"", bytes(48) + b"\3")  # a request, then a reply
    yield pieces(bytes(24) + bytes([77 ^ 100]))  # from our own address


def icmp():
    yield pieces(pack(">BBHHH", 0, 0, 0, 0, 1) + bytes([0, 1]))
    yield pieces(pack(">BBHHH", 8, 0, 0, 1, 1) + b"ping")
    for code, protocol in (1, 1), (3, 17), (4, 6):
        yield pieces(pack(">BBHHH", 3, code, 0, 0, 576) + ip_header(protocol, 8, 0, NODE, HEAD)
                     + pack(">BBHHH", 8, 0, 0, 0, 1))


def ipv4():
    take, datagram = b"\4", pack(">HHHH", 7, 9, 24, 0) + b"sixteen bytes..."
    yield pieces(take + ip_header(17, 24) + datagram)
    yield pieces(take + ip_header(17, 8, 2) + datagram[16:],
                 take + ip_header(17, 16, 0x2000) + datagram[:16])
    yield pieces(take + ip_header(17, 8) + pack(">HHHH", 7, 10, 8, 0)) + b"\0"


def tcp():
    def step(position, length, flags=0, action=1):
        return pack("<BBbBBBh", flags, action, 0, length, 0, 0, position) + pack(">H", 4000)

    options = bytes([2, 4, 5, 180, 4, 2, 1, 3, 3, 7, 1, 1])
    yield pieces(options, step(0, 100) + step(100, 100) + step(0, 100, action=3) + step(0, 0, 1))
    yield pieces(options, step(0, 50, action=0xff) + step(50, 0, 1))
    yield pieces(b"", step(0, 0, 4))


def dhcp():
    def option(code, value):
        return bytes([code, len(value)]) + value

    offer, ack, nak, with_address, as_pxe, another = 2, 5, 6, 0x08, 0x20, 0x40
    lease = (option(54, HEAD) + option(51, pack(">I", 3600)) + option(1, b"\xff\xff\xff\0")
             + option(3, ROUTER) + option(6, HEAD) + option(12, b"node") + option(26, b"\7\xfc")
             + option(121, b"\x18\xc6\x33\x64" + ROUTER) + option(43, option(9, b"\0\0\1a")))
    named = lease + option(67, b"boot") + option(67, b".ipxe")
    yield pieces(bytes([offer | with_address]) + named, bytes([ack | with_address]) + named)
    yield pieces(bytes([offer | with_address]) + named, bytes([nak]) + option(54, HEAD))
    yield pieces(bytes([offer | with_address | another]) + lease,
                 bytes([offer | as_pxe]) + option(54, ROUTER),
                 bytes([ack | with_address]) + lease,
                 bytes([ack | as_pxe]) + option(54, ROUTER) + option(67, b"proxy.ipxe"))


def dns():
    def record(kind, data):
        return b"\xc0\x0c" + pack(">HHIH", kind, 1, 0, len(data)) + data

    search_list = b"\2ib\3lab\0\xc0\3"
    yield pieces(search_list, b"\3\0", b"\0\1" + record(5, b"\4head\0"),
                 b"\0\2" + record(1, HEAD) + record(1, ROUTER))
    yield pieces(b"", b"\5\0")


def tftp():
    def data(number, length):
        return pack(">HH", 3, number) + bytes(length)

    yield pieces(b"\0\6blksize\0008\0tsize\00020\0", data(1, 8), data(3, 4), data(2, 8), data(3, 4))
    yield pieces(data(1, 100))
    yield pieces(b"\0\5\0\10no options\0\0", b"\0\5\0\1no file\0")


def http():
    date = b"Sun, 06 Nov 1994 08:49:37 GMT"
    yield (b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 206 Partial Content\r\nContent-Length: 3, 3\r\n"
           b'Content-Range: bytes 7-9/10\r\nETag: "a"\r\nDate: %s\r\nLast-Modified: %s\r\n\r\nabc'
           % (date, date))
    yield (b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\nContent-Encoding:\r\n gzip\r\n\r\n"
           b"3;x=y\r\nabc\r\n0\r\nTrailer: z\r\n\r\n")
    yield b"HTTP/1.0 503 Busy\nRetry-After: %s\nLocation: /a#b\nConnection: close\n\nbusy" % date


def url():
    yield b"http://me:p%40ss@head:8080/a/b?c=d#e\0../x y/./%41?tag=No #7"
    yield b"tftp://192.0.2.1/boot.ipxe\0//me:se/cret@other/x"
