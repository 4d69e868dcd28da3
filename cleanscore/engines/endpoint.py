"""The `openai` engine: any OpenAI-compatible endpoint. It needs nothing but generated text."""

import json
import logging
import re
import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from cleanscore.engines.contract import FinishReason, Reply, Request
from cleanscore.engines.resolution import api_key
from cleanscore.engines.transport import Connection, RejectedError, answer_concurrently, storable
from cleanscore.engines.usage import Meter
from cleanscore.errors import CleanScoreError, InputError
from cleanscore.spec import ModelSpec

logger = logging.getLogger(__name__)

_CONCURRENCY = 8
_CHARACTERS_PER_TOKEN = 3
_FINISH_REASONS: dict[str, FinishReason] = {
    "length": "length",
    "max_tokens": "length",
    "model_length": "context",
    "model_context_window_exceeded": "context",
    "content_filter": "refusal",
    "refusal": "refusal",
}
_ABORTED = ("error", "abort", "cancelled", "insufficient_system_resource")
_NO_ROOM = re.compile(
    r"context.(length|window|size|limit)|too (long|large)|max_model_len|at most \d+ .*tokens"
    r"|max_\w*tokens.* (<=|less than|exceeds|valid range)",
    re.IGNORECASE,
)
_FILTERED = re.compile(r"content.(filter|policy|management)|invalid_prompt", re.IGNORECASE)
# What a server may reject: how its error names it, and what doing without it means.
_OPTIONAL = {
    "max_tokens": (r"max_completion_tokens|unsupported.*max_tokens|max_tokens.*support", None),
    "temperature": (r"temperature", "its replies are sampled at the server's default"),
    "seed": (r"\bseed\b", "its sampled replies cannot be reproduced"),
    "strict": (r"response_format|schema", None),
    "response_format": (r"response_format|schema", "JSON is asked for but not enforced"),
}


class EndpointEngine:
    """Chat completions, adapted to what this server turns out to accept."""

    def __init__(self, spec: ModelSpec, meter: Meter) -> None:
        self._spec, self._meter = spec, meter
        self._connection = Connection(
            spec.base_url or "",
            key=api_key(spec),
            timeout=spec.timeout,
            retries=spec.retries,
            meter=meter,
        )
        self._rejected: frozenset[str] = frozenset()
        self._spent = 0
        self._lock = threading.Lock()

    def close(self) -> None:
        """Drop the connections."""
        self._connection.close()

    def answer(self, requests: Sequence[Request]) -> Iterator[dict[int, Reply]]:
        """Yield replies as they arrive."""
        spec, left = self._spec, len(requests)
        if any(request.options or request.prefill for request in requests):
            raise InputError(f"{spec.name}: an endpoint gives no likelihoods and takes no prefill")
        for replies in answer_concurrently(
            self._answer, requests, limit=spec.concurrency or _CONCURRENCY, admits=self._affords
        ):
            left -= len(replies)
            yield replies
        if left:
            raise CleanScoreError(
                f"{spec.name}: the token budget of {spec.token_budget} is spent, with {left} "
                "requests to go; the replies so far are saved, so running again continues"
            )

    def _affords(self, in_flight: Sequence[Request]) -> bool:
        if self._spec.token_budget is None:
            return True
        reserved = sum(_estimate(request.prompt) + request.max_tokens for request in in_flight)
        return self._spent + reserved < self._spec.token_budget

    def _answer(self, request: Request) -> Reply:
        capped = True
        while True:
            rejected = self._rejected
            body = self._body(request, rejected, capped=capped)
            parse = partial(parse_completion, cap=request.max_tokens)
            try:
                reply = self._connection.post("/chat/completions", body, parse)
            except RejectedError as error:
                if _FILTERED.search(str(error)):  # Never a quoted prompt's words.
                    return Reply(finish_reason="refusal", error=str(error))
                if _NO_ROOM.search(error.complaint):
                    if not capped:
                        raise RejectedError(f"the prompt does not fit: {error}") from None
                    capped = False  # There is less room than our cap, so the room is the cap.
                elif not self._adapt(error.complaint, body, rejected):
                    raise
                continue
            self._count(request, reply)
            if reply.finish_reason == "length" and not capped:
                return replace(reply, finish_reason="context")
            return reply

    def _body(self, request: Request, rejected: frozenset[str], *, capped: bool) -> dict[str, Any]:
        body: dict[str, Any] = {
            "model": self._spec.model,
            "messages": [{"role": "user", "content": request.prompt}],
            "temperature": request.temperature,
        }
        if capped:
            cap = "max_completion_tokens" if "max_tokens" in rejected else "max_tokens"
            body[cap] = request.max_tokens
        if request.temperature:
            body["seed"] = request.seed
        if request.json_schema:
            body["response_format"] = json_format(request.json_schema, "strict" not in rejected)
        return {key: body[key] for key in body if key not in rejected} | self._spec.extra_body

    def _adapt(self, complaint: str, body: dict[str, Any], rejected: frozenset[str]) -> bool:
        """Do without the field that the server complains of. False if there is none."""
        for field, (pattern, consequence) in _OPTIONAL.items():
            sent = ("response_format" if field == "strict" else field) in body
            if sent and field not in rejected and re.search(pattern, complaint, re.IGNORECASE):
                with self._lock:
                    if consequence and field not in self._rejected:
                        logger.warning("%s rejects %s: %s", self._spec.name, field, consequence)
                    self._rejected |= {field}
                return True
        return False

    def _count(self, request: Request, reply: Reply) -> None:
        self._meter.add(
            prompt_tokens=reply.prompt_tokens or 0, completion_tokens=reply.completion_tokens or 0
        )
        with self._lock:  # A budget must also hold where the server reports no usage.
            self._spent += reply.prompt_tokens or _estimate(request.prompt)
            self._spent += reply.completion_tokens or _estimate(reply.text, reply.reasoning or "")


def json_format(schema: str, strict: bool = True) -> dict[str, Any]:
    """The `response_format` that enforces a JSON schema."""
    described = {"name": "reply", "schema": json.loads(schema), "strict": strict}
    return {"type": "json_schema", "json_schema": described}


def parse_completion(body: Any, *, cap: int) -> Reply:
    """The reply in a chat completion. A body that holds none raises, and is asked for again."""
    choice = body["choices"][0]
    message, stated = choice["message"], str(choice.get("finish_reason")).lower()
    usage = body.get("usage") or {}
    text, refusal = _text(message.get("content")), _text(message.get("refusal"))
    if stated in _ABORTED or choice.get("error") or (stated == "none" and not text + refusal):
        raise ValueError("the server gave up")
    made = _count(usage.get("completion_tokens"))
    if stated == "none" and (made or 0) >= cap:
        stated = "length"
    reasoning = message.get("reasoning") or message.get("reasoning_content")
    reason: FinishReason = "refusal" if refusal else _FINISH_REASONS.get(stated, "stop")
    if reason == "refusal":  # Text that a filter broke off must not be graded as if whole.
        text, refusal = "", refusal or text
    return Reply(
        finish_reason=reason,
        text=text,
        reasoning=storable(reasoning) if isinstance(reasoning, str) else None,
        prompt_tokens=_count(usage.get("prompt_tokens")),
        completion_tokens=made,
        error=refusal or None,
    )


def _text(content: Any) -> str:
    if isinstance(content, list):
        content = "".join(part["text"] for part in content if part["type"] == "text")
    return "" if content is None else storable(content)


def _count(value: object) -> int | None:
    return value if type(value) is int and 0 <= value < 2**63 else None


def _estimate(*texts: str) -> int:
    return sum(map(len, texts)) // _CHARACTERS_PER_TOKEN + 1
