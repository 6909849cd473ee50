"""Python's own web server, which logs each request as it understands it: form_server.py LOG.

/STATUS answers with that status and a script. /STATUS?URL redirects to the URL.
"""

import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        with open(sys.argv[1], "a") as log:
            print(json.dumps({"method": self.command, "path": url.path,
                              "query": parse_qsl(url.query), "headers": self.headers.items(),
                              "form": parse_qsl(body, keep_blank_values=True)}), file=log)
        self.send_response(int(url.path[1:4]))
        self.send_header("Location", url.query)
        self.end_headers()
        if self.command != "HEAD" and url.path != "/200-empty":
            self.wfile.write(b"#!ipxe\necho the answer ran\n")

    do_GET = do_HEAD = do_POST = do_PUT = answer

    def log_message(self, *_):
        pass


ThreadingHTTPServer(("192.0.2.1", 8080), Handler).serve_forever()
