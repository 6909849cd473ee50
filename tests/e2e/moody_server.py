"""A web server that misbehaves on request: moody_server.py ROOT LOG.

GET /MOOD/NAME serves the file NAME in the manner of the method MOOD below.
"""

import socket
import socketserver
import struct
import sys
import time
from collections import Counter
from pathlib import Path

ADDRESS = ("192.0.2.1", 8080)
ROOT, LOG = Path(sys.argv[1]), Path(sys.argv[2])
VISITS = Counter()


class Moods(socketserver.StreamRequestHandler):
    def handle(self):
        """A mood returns true to keep the connection."""
        while request := self.rfile.readline().decode():
            self.headers = dict(line.decode().rstrip().lower().split(": ", 1)
                                for line in iter(self.rfile.readline, b"\r\n"))
            self.path = request.split()[1]
            _, mood, self.name = self.path.split("/", 2)
            VISITS[self.path] += 1
            self.visit = VISITS[self.path]
            self.data = (ROOT / self.name).read_bytes()
            self.start = int(self.headers.get("range", "bytes=0-")[6:-1])
            with LOG.open("a") as log:
                print(self.path, self.start, self.client_address[1], file=log)
            if not getattr(self, mood)():
                return

    def send(self, status, *headers, body=b""):
        head = "".join(f"{line}\r\n" for line in (f"HTTP/1.1 {status}", *headers, ""))
        self.wfile.write(head.encode() + body)

    def serve(self, tag='"one"', most=None, ranges=True, if_range=True):
        """Like a real server, but stops after `most` bytes."""
        size = len(self.data)
        headers = [f"ETag: {tag}"] if tag else []
        resumed = ranges and self.start and (not if_range or self.headers["if-range"] == tag)
        start = self.start if resumed else 0
        if resumed:
            headers.append(f"Content-Range: bytes {start}-{size - 1}/{size}")
        self.send("206 Partial Content" if resumed else "200 OK", *headers,
                  f"Content-Length: {size - start}", body=self.data[start:][:most])
        return most is None

    def half_at_first(self):
        return len(self.data) // 2 if self.visit == 1 else None

    def plain(self):
        return self.serve()

    def forgetful(self):
        """Drops the connection once the next request has come."""
        self.serve()
        self.rfile.readline()

    def chunked(self):
        pieces = [self.data[at:at + 30011] for at in range(0, len(self.data), 30011)]
        self.send("200 OK", "Transfer-Encoding: chunked",
                  body=b"".join(b"%x\r\n%s\r\n" % (len(each), each) for each in [*pieces, b""]))
        return True

    def unframed(self):
        self.send("200 OK", body=self.data)

    def unframed_short(self):
        self.send("200 OK", body=self.data[:len(self.data) * 2 // 3])

    def short(self):
        self.serve(tag=None, most=len(self.data) - 1)

    def reset(self):
        self.serve(most=len(self.data) // 3 + 1)
        time.sleep(0.3)  # a reset would discard what the kernel has not sent yet
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.rfile.close()
        self.connection.close()

    def stall(self):
        return self.serve(most=self.half_at_first()) or self.mute()

    def mute(self):
        self.connection.settimeout(600)
        self.rfile.read()

    def no_ranges(self):
        return self.serve(most=self.half_at_first(), ranges=False)

    def no_validator(self):
        return self.serve(tag=None, most=self.half_at_first())

    def changed(self, if_range=True):
        if self.visit == 1:
            self.data = self.data[::-1]
            return self.serve(tag='"old"', most=self.half_at_first())
        return self.serve(if_range=if_range)

    def changed_unchecked(self):
        return self.changed(if_range=False)

    def busy(self):
        if self.visit > 2:
            return self.serve()
        self.send("503 Service Unavailable", "Retry-After: 2", "Content-Length: 0")

    def redirect(self):
        self.send("302 Found", f"Location: ../plain/{self.name}#part", "Content-Length: 0")

    def loop(self):
        self.send("307 Temporary Redirect", f"Location: {self.path}", "Content-Length: 0")
        return True

    def huge(self):
        self.send("200 OK", f"Content-Length: {5 << 30}")
        self.mute()


class Server(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def handle_error(self, request, client_address):
        if not isinstance(sys.exc_info()[1], OSError):
            super().handle_error(request, client_address)


Server(ADDRESS, Moods).serve_forever()
