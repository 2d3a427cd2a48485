"""Reads the model's text from an HTTP response, in either provider's format."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from memsync.llm import failures

_CUT_OFF_REASONS = ("length", "max_tokens", "model_context_window_exceeded")
_REFUSAL_REASONS = ("refusal", "content_filter")


def reply_text(provider: str, body: bytes, masked: Callable[[str], str]) -> str:
    content: Any
    try:
        reply, refusal = json.loads(body), ""
        if provider == "anthropic":
            content, reason = [*reply["content"]], reply.get("stop_reason")
        else:
            choice = reply["choices"][0]
            content, reason = choice["message"].get("content") or "", choice.get("finish_reason")
            refusal = str(choice["message"].get("refusal") or "")
        if not isinstance(content, str):  # some compatible servers give blocks too
            content = "".join(block["text"] for block in content if block["type"] == "text")
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        said = failures.excerpt(masked(body.decode(errors="replace")))
        raise failures.wrong_protocol(provider, said or "it is empty") from None
    if refusal or reason in _REFUSAL_REASONS:
        said = failures.excerpt(masked(refusal or content))
        raise failures.UnusableReply(
            f"is a refusal: {said}" if said else "is a refusal", hint=failures.REFUSAL_HINT
        )
    if reason in _CUT_OFF_REASONS:
        raise failures.UnusableReply(
            "was cut off at its limit of tokens", content, failures.CUT_OFF_HINT
        )
    if not content.strip():
        raise failures.UnusableReply("is empty")
    return str(content)
