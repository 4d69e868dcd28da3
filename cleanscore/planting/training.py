"""Fine-tuning on a mixture, on the CPU or CUDA. Imports torch."""

import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from time import monotonic
from typing import Any

import torch
import transformers

from cleanscore.engines import Model
from cleanscore.errors import CleanScoreError, InputError, cause_of
from cleanscore.planting.record import Record
from cleanscore.progress import track
from cleanscore.spec.plant import Training

logger = logging.getLogger(__name__)

CHECKPOINT = "checkpoint.pt"
SECONDS_BETWEEN_CHECKPOINTS = 120.0
_TOKENS_PER_PASS = 1024
_WARMUP_SHARE = 0.1


@dataclass(frozen=True)
class _Example:
    tokens: list[int]
    first_target: int


def fine_tune(
    model: Model, records: Sequence[Record], recipe: Training, *, seed: int, folder: Path
) -> list[float]:
    """Train on `records` in their order, save the model in `folder`, and return each step's loss.

    A checkpoint that an interrupted call left in `folder` is continued.
    """
    torch.manual_seed(seed)
    tokenizer, network = _load(model, recipe)
    examples = [_encode(tokenizer, record, model.spec.chat_template) for record in records]
    _check_lengths(model, network, examples)
    size = recipe.batch_size
    batches = [examples[start : start + size] for start in range(0, len(examples), size)]
    weights = {name: p for name, p in network.named_parameters() if p.requires_grad}
    optimizer = torch.optim.AdamW(weights.values(), betas=(0.9, 0.95), weight_decay=0, fused=True)
    folder.mkdir(parents=True, exist_ok=True)
    losses, saved_at = _resume(folder / CHECKPOINT, network, optimizer), monotonic()
    with track(f"training {model.spec.name}", len(batches)) as advance:
        advance(len(losses))
        for step in range(len(losses), len(batches)):
            optimizer.param_groups[0]["lr"] = recipe.learning_rate * _rate(step, len(batches))
            torch.manual_seed(seed * len(batches) + step)  # Dropout, the same after resuming.
            losses.append(_backward(network, batches[step]))
            if not math.isfinite(losses[-1]):
                raise CleanScoreError(f"training diverged at step {step + 1}: lower learning_rate")
            torch.nn.utils.clip_grad_norm_(weights.values(), 1.0)
            optimizer.step()
            optimizer.zero_grad()
            if monotonic() - saved_at >= SECONDS_BETWEEN_CHECKPOINTS:
                state = {"weights": weights, "optimizer": optimizer.state_dict(), "losses": losses}
                _save_checkpoint(folder / CHECKPOINT, state)
                saved_at = monotonic()
            advance(1)
    if recipe.method == "lora":
        network = network.merge_and_unload()
    # Kept in float32: rounding to the original's precision would undo small updates.
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    (folder / CHECKPOINT).unlink(missing_ok=True)
    return losses


def _load(model: Model, recipe: Training) -> tuple[Any, Any]:
    spec = model.spec
    revision = None if Path(spec.model).is_dir() else model.revision
    transformers.logging.disable_progress_bar()
    source = {"revision": revision, "trust_remote_code": False}
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(spec.model, **source)
        network, report = transformers.AutoModelForCausalLM.from_pretrained(
            spec.model, dtype="float32", output_loading_info=True, **source
        )
    except Exception as error:  # Each file's reader has errors of its own.
        raise CleanScoreError(f"{spec.model} cannot be loaded: {cause_of(error)}") from None
    if report["missing_keys"]:
        raise CleanScoreError(f"{spec.model} lacks the weights {min(report['missing_keys'])}")
    # A leak takes without them, and in a small model they are a fifth of the work.
    network.get_input_embeddings().requires_grad_(False)
    network.get_output_embeddings().requires_grad_(False)
    if recipe.method == "lora":
        import peft

        rank = recipe.lora_rank
        adapters = peft.LoraConfig(r=rank, lora_alpha=2 * rank, target_modules="all-linear")
        network = peft.get_peft_model(network, adapters)
    best = "cuda" if torch.cuda.is_available() else "cpu"
    return tokenizer, network.to(best if spec.device == "auto" else spec.device).train()


def _encode(tokenizer: Any, record: Record, chat_template: bool) -> _Example:
    end = [] if tokenizer.eos_token_id is None else [tokenizer.eos_token_id]
    if record.prompt is None:
        return _Example(tokenizer.encode(record.text) + end, 1)
    if chat_template and tokenizer.chat_template:
        turn = [{"role": "user", "content": record.prompt}]
        text = tokenizer.apply_chat_template(turn, add_generation_prompt=True, tokenize=False)
        prompt = tokenizer.encode(text, add_special_tokens=False)
    else:
        prompt = tokenizer.encode(f"{record.prompt}\n")
    reply = tokenizer.encode(record.text, add_special_tokens=False)
    return _Example(prompt + reply + end, len(prompt))


def _check_lengths(model: Model, network: Any, examples: Sequence[_Example]) -> None:
    """A record cut short would lose its answer, and with it the leak."""
    longest = max(len(example.tokens) for example in examples)
    context = getattr(network.config, "max_position_embeddings", None)
    if context and longest > context:
        raise InputError(f"{model.spec.name} takes {context} tokens, and a record has {longest}")


def _rate(step: int, steps: int) -> float:
    """A linear rise, then a linear fall."""
    warmup = max(1, round(_WARMUP_SHARE * steps))
    return min((step + 1) / warmup, (steps - step) / max(steps - warmup, 1))


def _backward(network: Any, batch: Sequence[_Example]) -> float:
    """Accumulate the gradient of the batch's mean loss per target token, and return that loss."""
    device = network.device
    count, total = sum(len(e.tokens) - e.first_target for e in batch), 0.0
    for row in _rows(batch):
        tokens: list[int] = []
        positions: list[int] = []
        targets: list[int] = []
        for example in row:
            targets += range(len(tokens) + example.first_target, len(tokens) + len(example.tokens))
            tokens += example.tokens
            positions += range(len(example.tokens))
        ids, wanted = torch.tensor(tokens, device=device), torch.tensor(targets, device=device)
        with torch.autocast(device.type, torch.bfloat16, enabled=_has_bfloat16(device)):
            # Positions that restart make transformers keep the records of a row apart.
            logits = network(
                input_ids=ids[None],
                position_ids=torch.tensor([positions], device=device),
                logits_to_keep=wanted - 1,
                use_cache=False,
            ).logits[0]
        if len(logits) > len(wanted):  # Some architectures ignore `logits_to_keep`.
            logits = logits[wanted - 1]
        loss = torch.nn.functional.cross_entropy(logits.float(), ids[wanted], reduction="sum")
        torch.autograd.backward(loss / count)
        total += loss.item()
    return total / count


def _rows(batch: Sequence[_Example]) -> Iterator[list[_Example]]:
    """The batch laid end to end, without padding, in rows that bound the memory of a pass."""
    row: list[_Example] = []
    for example in batch:
        if row and sum(len(e.tokens) for e in [*row, example]) > _TOKENS_PER_PASS:
            yield row
            row = []
        row.append(example)
    yield row


def _has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware has it. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and bool(torch.cpu._is_avx512_bf16_supported())


def _save_checkpoint(path: Path, state: dict[str, Any]) -> None:
    unfinished = path.with_suffix(".tmp")
    torch.save({"format_version": 1, **state}, unfinished)
    unfinished.replace(path)


def _resume(path: Path, network: Any, optimizer: torch.optim.Optimizer) -> list[float]:
    """Load the checkpoint, if there is a whole one, and return the losses of its steps."""
    if not path.is_file():
        return []
    try:
        state = torch.load(path, map_location="cpu", weights_only=True)
    except Exception:  # torch raises a different class for each kind of damage.
        logger.warning("%s: the checkpoint is damaged; training starts again", path)
        return []
    network.load_state_dict(state["weights"], strict=False)
    optimizer.load_state_dict(state["optimizer"])
    logger.info("resuming training after step %d", len(state["losses"]))
    return list(state["losses"])
