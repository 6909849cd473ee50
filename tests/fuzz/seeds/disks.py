"""Seeds for remote disks."""


def http_disk():
    def part(first, kib, total, tag=b"a"):
        return (b'\0%cHTTP/1.1 206 Part\r\nContent-Range: bytes %d-%d/%d\r\nETag: "%s"\r\n\r\n'
                % (kib, first, first + kib * 1024 - 1, total, tag))

    url, size = b"http://me:secret@192.0.2.1/disk?token", 65 * 1024
    start = part(0, 36, size) + part(0, 64, size)
    yield url + start + part(65536, 1, size)
    yield url + start + part(65536, 1, size, b"b")
    yield url + b"\0AHTTP/1.1 302 Found\r\nLocation: /b\r\n\r\n" + start + b"\0AHTTP/1.1 403 No\n\n"
    yield url + b"\0\1HTTP/1.1 200 OK\r\nContent-Length: 1024\r\n\r\n" * 2
    yield b"AoE:e0.0"
