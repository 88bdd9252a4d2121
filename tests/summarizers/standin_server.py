"""An OpenAI-compatible server on loopback, which answers as a test tells it to."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def tokens(text):
    """The stand-in's tokenizer: a token for each word."""
    return len(text.split())


def completion(request, text="{}", *, finish_reason="stop", kept=None, answer_tokens=5):
    """A status and a body. `kept` is how many of the prompt's tokens are counted, if not all."""
    choice = {"message": {"role": "assistant", "content": text}, "finish_reason": finish_reason}
    usage = {"prompt_tokens": kept or tokens(request.prompt), "completion_tokens": answer_tokens}
    return 200, {"choices": [choice], "usage": usage}


class Request(BaseHTTPRequestHandler):
    def do_POST(self):
        self.body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.prompt = self.body["messages"][0]["content"]
        self.schema = self.body.get("response_format", {}).get("json_schema", {}).get("schema")
        self.server.requests.append(self)
        with suppress(ConnectionError):
            if reply := self.server.reply(self):
                self._send(*reply)

    def _send(self, status, body, headers=()):
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        for name, value in (("Content-Length", len(data)), *headers):
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


class StandinServer(ThreadingHTTPServer):
    """`reply(request)` returns a status, a body and any headers, or None if it wrote its own."""

    daemon_threads = False

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Request)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.reply = completion

    @property
    def prompts(self):
        """Those that asked for an answer, and not just for a count of their tokens."""
        return [request.prompt for request in self.requests if request.schema is not None]


@contextmanager
def running_server():
    with StandinServer() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()
