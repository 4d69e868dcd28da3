"""The rivals in inference.py, run in their own environment: one JSON job in, one line out."""

import json
import sys

import torch
from lm_eval.api.instance import Instance
from lm_eval.models.huggingface import HFLM


def context_of(lm: HFLM, request: dict) -> str:
    return lm.apply_chat_template([{"role": "user", "content": request["prompt"]}])


def harness(lm: HFLM, requests: list[dict], batch_size: int) -> list[dict]:
    lm.batch_size_per_gpu = batch_size
    if requests[0]["options"]:
        pairs = [(context_of(lm, r) + r["prefill"], o) for r in requests for o in r["options"]]
        instances = [Instance("loglikelihood", {}, pair, 0) for pair in pairs]
        scores = iter(lm.loglikelihood(instances, disable_tqdm=True))
        return [{"option_logprobs": [next(scores)[0] for _ in r["options"]]} for r in requests]
    settings = {"until": [], "do_sample": False, "max_gen_toks": requests[0]["max_tokens"]}
    instances = [Instance("generate_until", {}, (context_of(lm, r), settings), 0) for r in requests]
    return [{"text": text} for text in lm.generate_until(instances, disable_tqdm=True)]


def plain(lm: HFLM, requests: list[dict], batch_size: int) -> list[dict]:
    texts = []
    for start in range(0, len(requests), batch_size):
        batch = lm.tokenizer(
            [context_of(lm, request) for request in requests[start : start + batch_size]],
            add_special_tokens=False,
            padding=True,
            padding_side="left",
            return_tensors="pt",
        ).to(lm.device)
        rows = lm.model.generate(**batch, do_sample=False, max_new_tokens=requests[0]["max_tokens"])
        made = rows[:, batch.input_ids.shape[1] :]
        texts += lm.tokenizer.batch_decode(made, skip_special_tokens=True)
    return [{"text": text} for text in texts]


def main() -> None:
    answers, sys.stdout = sys.stdout, sys.stderr
    lm = HFLM(sys.argv[1], dtype="float32", device="cuda" if torch.cuda.is_available() else "cpu")
    for line in sys.stdin:
        job = json.loads(line)
        rival = {"harness": harness, "plain": plain}[job["rival"]]
        print(json.dumps(rival(lm, job["requests"], job["batch_size"])), file=answers, flush=True)


if __name__ == "__main__":
    main()
