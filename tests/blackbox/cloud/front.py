"""front.py ADDRESS MINIO DIR: MinIO, with the public access block and the ACL that it lacks.

Those two are kept as files in DIR, and each request is logged. It checks no signature for them.
Any other setting that has a file there is served from it too. If DIR has a file `slow`, a new bucket
is denied to every other request for a while.
"""

import http.client
import http.server
import socketserver
import sys
from pathlib import Path

address, minio, directory = sys.argv[1:]
# Whether each of the next requests is told that there is no bucket.
denials: list[bool] = []


class Front(http.server.BaseHTTPRequestHandler):
    def serve(self) -> None:
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        query = self.path.partition("?")[2].rstrip("=")
        kept = Path(directory, query)
        if denials and denials.pop():
            status, answer = 404, b"<Error><Code>NoSuchBucket</Code></Error>"
        elif query not in ("publicAccessBlock", "acl") and not kept.is_file():
            if (self.command, query) == ("PUT", "") and Path(directory, "slow").exists():
                denials.extend([True, False] * 4 + [True])
            connection = http.client.HTTPConnection(minio)
            connection.request(self.command, self.path, body, dict(self.headers))
            response = connection.getresponse()
            status, answer = response.status, response.read()
        elif self.command == "PUT":
            kept.write_bytes(
                body or f"<AccessControlPolicy/><!--{self.headers['x-amz-acl']}-->".encode()
            )
            status, answer = 200, b""
        else:
            status, answer = (200, kept.read_bytes()) if kept.exists() else (404, b"")
        self.send_response(status)
        self.end_headers()
        self.wfile.write(answer)

    do_GET = do_PUT = do_DELETE = serve


host, port = address.split(":")
# HTTPServer would ask DNS for its own name.
server = socketserver.TCPServer((host, int(port)), Front)
print("ready", flush=True)
server.serve_forever()
