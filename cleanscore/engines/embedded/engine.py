"""Loading a model, and turning requests into batches for it."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
import transformers

from cleanscore.engines.contract import Reply, Request
from cleanscore.engines.embedded.scoring import (
    Tokens,
    can_score_together,
    score_apart,
    score_together,
)
from cleanscore.engines.resolution import Model
from cleanscore.errors import CleanScoreError, cause_of

_FORMS_PER_TREE = 8


class EmbeddedEngine:
    """A causal language model in this process."""

    def __init__(self, model: Model) -> None:
        self._spec = spec = model.spec
        device = spec.device
        if device == "auto":
            device = "cuda" if torch.cuda.is_available() else "cpu"
        dtype = "float32" if spec.dtype == "auto" and device == "cpu" else spec.dtype
        revision = None if Path(spec.model).is_dir() else model.revision
        transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
        try:
            self._tokenizer: Any = transformers.AutoTokenizer.from_pretrained(
                spec.model, revision=revision
            )
            network: Any = transformers.AutoModelForCausalLM.from_pretrained(
                spec.model, revision=revision, dtype=dtype
            )
        except (OSError, ValueError) as error:
            raise CleanScoreError(f"{spec.name} cannot be loaded: {cause_of(error)}") from None
        self._network = network.to(device).eval()

    def close(self) -> None:
        """Free the model's memory."""
        del self._network

    @torch.inference_mode()
    def answer(self, requests: Sequence[Request]) -> Iterator[dict[int, Reply]]:
        """Yield replies one batch at a time."""
        prompts = [self._encode(request) for request in requests]
        scored = [index for index, request in enumerate(requests) if request.options]
        score = score_together if scored and can_score_together(self._network) else score_apart
        for start in range(0, len(scored), _FORMS_PER_TREE):
            batch = scored[start : start + _FORMS_PER_TREE]
            options = {i: [self._tokens(option) for option in requests[i].options] for i in batch}
            scores = iter(
                score(self._network, [(prompts[i], o) for i in batch for o in options[i]])
            )
            yield {
                i: Reply(
                    finish_reason="stop",
                    prompt_tokens=len(prompts[i]),
                    completion_tokens=0,
                    option_logprobs=tuple(next(scores) for _ in options[i]),
                    option_tokens=tuple(map(len, options[i])),
                )
                for i in batch
            }
        for cap in sorted({request.max_tokens for request in requests if not request.options}):
            alike = [i for i, r in enumerate(requests) if not r.options and r.max_tokens == cap]
            alike.sort(key=lambda index: len(prompts[index]))
            for start in range(0, len(alike), self._spec.batch_size):
                batch = alike[start : start + self._spec.batch_size]
                yield dict(
                    zip(batch, self._generate([prompts[i] for i in batch], cap), strict=True)
                )

    def _tokens(self, text: str) -> Tokens:
        return list(self._tokenizer.encode(text, add_special_tokens=False))

    def _encode(self, request: Request) -> Tokens:
        if not (self._spec.chat_template and self._tokenizer.chat_template):
            return list(self._tokenizer.encode(f"{request.prompt}\n{request.prefill}"))
        turn = [{"role": "user", "content": request.prompt}]
        text = self._tokenizer.apply_chat_template(turn, add_generation_prompt=True, tokenize=False)
        return self._tokens(text + request.prefill)

    def _generate(self, prompts: list[Tokens], cap: int) -> Iterator[Reply]:
        end, width = self._tokenizer.eos_token_id, max(map(len, prompts))
        device = self._network.device
        rows = self._network.generate(
            torch.tensor([[end] * (width - len(p)) + p for p in prompts], device=device),
            attention_mask=torch.tensor(
                [[0] * (width - len(p)) + [1] * len(p) for p in prompts], device=device
            ),
            max_new_tokens=cap,
            do_sample=False,
            repetition_penalty=1.0,
            eos_token_id=end,
            pad_token_id=end,
        )[:, width:].tolist()
        for prompt, row in zip(prompts, rows, strict=True):
            tokens = row[: row.index(end) + 1] if end in row else row
            yield Reply(
                finish_reason="stop" if end in row else "length",
                text=self._tokenizer.decode(tokens, skip_special_tokens=True),
                prompt_tokens=len(prompt),
                completion_tokens=len(tokens),
            )
