"""An OTLP receiver, for the spans that a mesh makes."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        for resource in json.loads(self.read_chunks())["resourceSpans"]:
            for scope in resource["scopeSpans"]:
                self.server.spans.update({span["spanId"]: span for span in scope["spans"]})
        self.send_response(200)
        self.end_headers()

    def read_chunks(self):
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:size]
        self.rfile.readline()
        return body

    def log_message(self, *_):
        pass


@contextmanager
def collecting():
    """`variables` have a mesh send it the traces that a caller has sampled, and no others. `spans` are by their ids."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.spans = {}
        threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        variables = {
            "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "OTEL_EXPORTER_OTLP_PROTOCOL": "http/json",
            "OTEL_TRACES_SAMPLER": "parentbased_always_off",
            "OTEL_BSP_SCHEDULE_DELAY": "10",
        }
        try:
            yield SimpleNamespace(variables=variables, spans=server.spans)
        finally:
            server.shutdown()
