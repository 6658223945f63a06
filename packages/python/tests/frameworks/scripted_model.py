"""A model that says what a test tells it to, behind OpenAI's API on loopback, so that the real clients run."""

import json
import threading
import uuid
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

USAGE = {"prompt_tokens": 10, "completion_tokens": 3, "total_tokens": 13}


def calls(*wanted):
    """A reply that calls tools, each a `(word of its name, arguments)`: CrewAI spells the names its own way."""
    return {"calls": wanted}


def refusal(status, code="rate_limit_exceeded", **headers):
    return {"status": status, "code": code, "headers": {name.replace("_", "-"): it for name, it in headers.items()}}


def results_in(request):
    return [message["content"] for message in request["messages"] if message["role"] == "tool"]


def then_report(*wanted):
    """Calls the tools, and answers with what they gave."""
    return lambda request: " | ".join(results_in(request)) or calls(*wanted)


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.model.requests.append(request)
        reply = self.server.model.script(request)
        with suppress(ConnectionError):
            self._answer(request, reply)

    def _answer(self, request, reply):
        if isinstance(reply, dict) and "status" in reply:
            error = {"error": {"message": "not now", "code": reply["code"]}}
            return self._json(reply["status"], error, reply["headers"])
        about = {"id": uuid.uuid4().hex, "created": 1, "model": request["model"]}
        if isinstance(reply, dict):
            finish, pieces = "tool_calls", [{"tool_calls": _tool_calls(request, reply["calls"])}]
        else:
            # Any other iterable gives its pieces when it likes.
            words = [reply[: len(reply) // 2], reply[len(reply) // 2 :]] if isinstance(reply, str) else reply
            finish, pieces = "stop", ({"content": word} for word in words)
        if not request.get("stream"):
            message = {"role": "assistant", **({"content": reply} if finish == "stop" else pieces[0])}
            choice = {"index": 0, "message": message, "finish_reason": finish}
            return self._json(200, {**about, "object": "chat.completion", "choices": [choice], "usage": USAGE}, {})
        self._head(200, {"Content-Type": "text/event-stream"})
        about["object"] = "chat.completion.chunk"
        for piece in pieces:
            self._event({**about, "choices": [{"index": 0, "delta": {"role": "assistant", **piece}}]})
        self._event({**about, "choices": [{"index": 0, "delta": {}, "finish_reason": finish}]})
        if request.get("stream_options", {}).get("include_usage"):
            self._event({**about, "choices": [], "usage": USAGE})
        return self.wfile.write(b"data: [DONE]\n\n")

    def _head(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def _json(self, status, body, headers):
        self._head(status, {"Content-Type": "application/json", **headers})
        self.wfile.write(json.dumps(body).encode())

    def _event(self, data):
        self.wfile.write(f"data: {json.dumps(data)}\n\n".encode())


def _tool_calls(request, wanted):
    names = [tool["function"]["name"] for tool in request["tools"]]
    return [
        {
            "index": index,
            "id": uuid.uuid4().hex,
            "type": "function",
            "function": {"name": next(name for name in names if word in name), "arguments": json.dumps(args)},
        }
        for index, (word, args) in enumerate(wanted)
    ]


@contextmanager
def scripted_model():
    """Gives `url`, `requests`, and `script`, which a test sets to a function from a request to its reply."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.model = SimpleNamespace(url=f"http://127.0.0.1:{server.server_port}/v1", requests=[], script=None)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server.model
        finally:
            server.shutdown()
