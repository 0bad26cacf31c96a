"""A scripted model on loopback, in the three dialects that the real agent tools speak."""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HANG = "hang"  # A step: the request is never answered.
LIMIT = "limit"  # A step: this request and all later ones get HTTP 429.


@dataclass
class Call:
    """A step: the model calls a tool."""

    name: str
    arguments: dict | str
    extra: dict = field(default_factory=dict)
    tokens: int = 10


class MockModel(ThreadingHTTPServer):
    """Answers each request that lists tools with the next step, and all others with text."""

    def __init__(self, steps):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.steps = list(steps)
        self.requests = []  # The bodies of those that list tools.
        self.stalled = threading.Event()
        self.closing = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def next_step(self, body):
        if not json.loads(body).get("tools"):
            return None
        self.requests.append(body)
        if self.steps[:1] in ([HANG], [LIMIT]):
            self.stalled.set()
            return self.steps[0]
        return self.steps.pop(0) if self.steps else None


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        step, number = self.server.next_step(body), len(self.server.requests)
        if step == HANG:
            self.server.closing.wait()
        elif step == LIMIT:
            error = {"code": 429, "type": "usage_limit_reached", "message": "Rate limit exceeded"}
            self._send(429, "application/json", json.dumps({"error": error}))
        elif self.path.endswith(":generateContent"):
            self._send(200, "application/json", _gemini(step, number)[0])
        else:
            dialect = {"/v1/responses": _responses, "/v1/chat/completions": _chat}
            events = dialect.get(self.path, _gemini)(step, number)
            self._send(200, "text/event-stream", "".join(f"data: {e}\n\n" for e in events))

    def _send(self, status, kind, text):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


def _responses(call, number):
    if call is None:
        content = [{"type": "output_text", "text": "Done."}]
        item = {"type": "message", "role": "assistant", "content": content}
    elif isinstance(call.arguments, str):
        item = {"type": "custom_tool_call", "input": call.arguments}
    else:
        item = {"type": "function_call", "arguments": json.dumps(call.arguments)}
    if call:
        item |= {"name": call.name, "call_id": f"call_{number}", **call.extra}
    tokens = call.tokens if call else 10
    usage = {"input_tokens": tokens, "output_tokens": 1, "total_tokens": tokens + 1}
    events = [
        {"type": "response.created", "response": {"id": f"r{number}"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": f"r{number}", "usage": usage}},
    ]
    return map(json.dumps, events)


def _gemini(call, number):
    part = {"text": "Done."}
    if call and call.name:  # A call with no name ends the turn, and still reports its tokens.
        part = {"functionCall": {"name": call.name, "args": call.arguments}}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    tokens = call.tokens if call else 10
    usage = {"promptTokenCount": tokens, "candidatesTokenCount": 1, "totalTokenCount": tokens + 1}
    return [json.dumps({"candidates": [candidate], "usageMetadata": usage})]


def _chat(call, number):
    delta = {"role": "assistant", "content": "Done."}
    if call:
        function = {"name": call.name, "arguments": json.dumps(call.arguments)}
        calls = [{"index": 0, "id": f"call_{number}", "type": "function", "function": function}]
        delta = {"role": "assistant", "tool_calls": calls}
    tokens = call.tokens if call else 10
    end = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if call else "stop"}
    chunks = [
        {"choices": [{"index": 0, "delta": delta}]},
        {"choices": [end], "usage": {"prompt_tokens": tokens, "completion_tokens": 1}},
    ]
    return [*(json.dumps({"id": f"r{number}", **chunk}) for chunk in chunks), "[DONE]"]
