"""A local mock of the OpenAI and Anthropic APIs."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def make_verdicts_json(request, verdict="pass", reason="Fine."):
    """Return a reply that gives `verdict` for every criterion in the response schema of `request`."""
    output_format = (
        request["output_config"]["format"] if "output_config" in request else request["response_format"]["json_schema"]
    )
    return json.dumps({name: {"reason": reason, "verdict": verdict} for name in output_format["schema"]["required"]})


def make_openai_response(content, finish_reason="stop", **message):
    choice = {
        "index": 0,
        "finish_reason": finish_reason,
        "message": {"role": "assistant", "content": content, **message},
    }
    return 200, {"choices": [choice], "usage": {"prompt_tokens": 1000, "completion_tokens": 100}}


def make_anthropic_response(text, stop_reason="end_turn"):
    content = [{"type": "thinking", "thinking": "Hm.", "signature": ""}, {"type": "text", "text": text}]
    return 200, {"content": content, "stop_reason": stop_reason, "usage": {"input_tokens": 1000, "output_tokens": 100}}


class ModelServer(ThreadingHTTPServer):
    """Records each request's body, path and headers. `responder` maps a body to a status code and response body."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), ModelRequestHandler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests = []
        self.request_heads = []
        self.responder = lambda request: make_openai_response(make_verdicts_json(request))


class ModelRequestHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.requests.append(request)
        self.server.request_heads.append(f"{self.path} {self.headers}")
        status, body = self.server.responder(request)
        content = json.dumps(body).encode()
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in {"content-type": "application/json", "retry-after-ms": 10}.items():
                self.send_header(name, value)
            self.send_header("content-length", len(content))
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *_):
        pass


@contextmanager
def run_model_server():
    with ModelServer() as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
