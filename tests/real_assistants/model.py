"""A scripted model on loopback, which speaks the four protocols that the assistants use."""

import json
import threading
import uuid
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Reply(NamedTuple):
    """What the model answers: a text, or a call of a tool."""

    text: str = ""
    tool: str = ""
    arguments: dict | str = ""  # a string is the input of one of Codex's custom tools
    input_tokens: int = 100  # a large count makes the assistant compact


class Request:
    """What reached the model. `text` holds every string in it, one to a line."""

    def __init__(self, body):
        self.text = "\n".join(_strings(body))
        self.offers_tools = bool(body.get("tools")) or "additional_tools" in self.text  # Codex


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


@contextmanager
def serve(answer, log):
    """Yields the address of a model that replies with `answer(request)`, and logs each request."""
    one_at_a_time = threading.Lock()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            path = self.path.partition("?")[0]
            protocol = next((way for end, way in _PROTOCOLS.items() if path.endswith(end)), None)
            with one_at_a_time, open(log, "a") as file:
                reply = protocol and answer(Request(body))
                print(json.dumps({"path": path, "request": body, "reply": reply}), file=file)
            if not protocol:
                self.send_error(404)
                return
            streams = body.get("stream") or "stream" in path
            data = _event_stream(protocol(reply)) if streams else json.dumps(protocol(reply)[0])
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream" if streams else "application/json")
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def _event_stream(events):
    return "".join(
        (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"
        for event in events
    )


def _new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:24]}"


def _anthropic_messages(reply):
    usage = {"input_tokens": reply.input_tokens, "output_tokens": 1}
    message = {"id": _new_id("msg"), "type": "message", "role": "assistant", "model": "scripted"}
    if reply.tool:
        block = {"type": "tool_use", "id": _new_id("toolu"), "name": reply.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": reply.text}
    stop = {"stop_reason": "tool_use" if reply.tool else "end_turn"}
    return [
        {"type": "message_start", "message": {**message, "content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": usage},
        {"type": "message_stop"},
    ]


def _openai_responses(reply):
    namespace, _, name = reply.tool.rpartition(".")
    call = {"call_id": _new_id("call"), "name": name, "namespace": namespace or None}
    if not reply.tool:
        content = [{"type": "output_text", "text": reply.text}]
        item = {"type": "message", "id": _new_id("msg"), "role": "assistant", "content": content}
    elif isinstance(reply.arguments, str):
        item = {"type": "custom_tool_call", **call, "input": reply.arguments}
    else:
        item = {"type": "function_call", **call, "arguments": json.dumps(reply.arguments)}
    tokens = reply.input_tokens
    usage = {"input_tokens": tokens, "output_tokens": 1, "total_tokens": tokens + 1}
    response = {"id": _new_id("resp")}
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {**response, "usage": usage}},
    ]


def _openai_chat(reply):
    function = {"name": reply.tool, "arguments": json.dumps(reply.arguments)}
    call = {"index": 0, "id": _new_id("call"), "type": "function", "function": function}
    delta = {"tool_calls": [call]} if reply.tool else {"content": reply.text}
    finish = "tool_calls" if reply.tool else "stop"
    tokens = reply.input_tokens
    usage = {"prompt_tokens": tokens, "completion_tokens": 1, "total_tokens": tokens + 1}
    chunk = {"id": _new_id("chat"), "object": "chat.completion.chunk", "created": 1, "model": "m"}
    return [
        {**chunk, "choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]},
        {**chunk, "choices": [{"index": 0, "delta": {}, "finish_reason": finish}], "usage": usage},
    ]


def _gemini(reply):
    call = {"functionCall": {"name": reply.tool, "args": reply.arguments}}
    content = {"role": "model", "parts": [call if reply.tool else {"text": reply.text}]}
    tokens = reply.input_tokens
    usage = {"promptTokenCount": tokens, "candidatesTokenCount": 1, "totalTokenCount": tokens + 1}
    return [{"candidates": [{"content": content, "finishReason": "STOP"}], "usageMetadata": usage}]


_PROTOCOLS = {
    "/messages": _anthropic_messages,
    "/responses": _openai_responses,
    "/chat/completions": _openai_chat,
    ":streamGenerateContent": _gemini,
    ":generateContent": _gemini,
}
