"""peer.py [CERTIFICATE KEY [CLIENT_CA]]: a web server and HTTP proxy on loopback, which logs requests.

/status/N answers with that status, /to/URL redirects, /cut ends in the middle of a chunk, /packed
has a content encoding, /untidy has headers of an old or odd form and wants the same, and /api/ is a
Kubernetes with no objects. Anything else is "hello".
"""

import json
import select
import socket
import socketserver
import ssl
import sys
from http.server import BaseHTTPRequestHandler
from urllib.parse import urlsplit

KINDS = {"resources": [{"name": "configmaps", "kind": "ConfigMap", "namespaced": True}]}


def log(line: str) -> None:
    sys.stdout.write(f"{line}\n")
    sys.stdout.flush()


class Peer(BaseHTTPRequestHandler):
    def answer(self, status: int, body: str, *headers: str) -> None:
        head = [f"HTTP/1.1 {status} X", "connection: close", f"content-length: {len(body)}"]
        self.wfile.write("\r\n".join([*head, *headers, "", body]).encode())

    def handle(self) -> None:
        # A TLS handshake need not have the newline that ends a request's first line.
        if not files and self.connection.recv(1, socket.MSG_PEEK) == b"\x16":
            self.connection.recv(65536)
            self.answer(400, "")
        else:
            super().handle()

    def do_GET(self) -> None:
        self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = " ".join(f"{name.lower()}={value}" for name, value in self.headers.items())
        log(f"{self.command} {self.path} {headers}")
        route, _, rest = urlsplit(self.path).path[1:].partition("/")
        if route == "status":
            self.answer(int(rest), "" if rest in ("204", "304") else "not the file")
        elif route == "to":
            self.answer(302, "", f"location: {rest}")
        elif route == "cut":
            self.wfile.write(b"HTTP/1.1 200 X\r\ntransfer-encoding: chunked\r\n\r\n5\r\nhello\r\n")
        elif route == "packed":
            self.answer(200, "as it was sent", "content-encoding: gzip")
        elif route == "untidy":
            status = 200 if "Host" in list(self.headers) else 400
            self.answer(status, "untidy", "a: folded", " line", "b : spaced", *["c: many"] * 150)
        elif route == "api":
            self.answer(200 if rest == "v1" else 404, json.dumps(KINDS))
        else:
            self.answer(200, "hello")

    do_POST = do_GET

    def do_CONNECT(self) -> None:
        """Whichever host is asked for, the tunnel leads to that port of loopback."""
        log(f"CONNECT {self.path}")
        with socket.create_connection(("127.0.0.1", int(self.path.rpartition(":")[2]))) as far:
            self.wfile.write(b"HTTP/1.1 200 X\r\n\r\n")
            other = {far: self.connection, self.connection: far}
            while True:
                ready = select.select(list(other), [], [])[0][0]
                if not (data := ready.recv(65536)):
                    return
                other[ready].sendall(data)


# HTTPServer would ask DNS for its own name.
server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Peer)
if files := sys.argv[1:]:
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(files[0], files[1])
    tls.sni_callback = lambda _socket, name, _context: log(f"handshake for {name}")
    if files[2:]:
        # In this version the server can use a P-521 key only if the client offers that curve.
        tls.maximum_version = ssl.TLSVersion.TLSv1_2
        tls.load_verify_locations(files[2])
        tls.verify_mode = ssl.CERT_REQUIRED
    server.socket = tls.wrap_socket(server.socket, server_side=True)
log(f"port {server.server_address[1]} is ready")
server.serve_forever()
