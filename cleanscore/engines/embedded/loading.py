"""Loading a model's tokeniser and weights, ready to run."""

import gc
import platform
from pathlib import Path
from typing import Any

import torch
import transformers

from cleanscore.engines.resolution import Model
from cleanscore.engines.revisions import adapter_folder
from cleanscore.errors import CleanScoreError, cause_of

_USUAL_ROWS = 64


def load(model: Model) -> tuple[Any, Any]:
    """The tokeniser and the network."""
    transformers.logging.disable_progress_bar()
    spec = model.spec
    revision = None if Path(spec.model).is_dir() else model.revision
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(
            spec.model, revision=revision, trust_remote_code=False
        )
        return tokenizer, _load_network(model, revision)
    except Exception as error:  # Damaged or foreign files raise whatever their reader raises.
        cause = cause_of(error)
    # Outside the handler, whose traceback holds the weights that did fit on the GPU.
    gc.collect()
    torch.cuda.empty_cache()
    raise CleanScoreError(f"{spec.name} cannot be loaded: {cause}")


def _load_network(model: Model, revision: str | None) -> Any:
    spec = model.spec
    device = spec.device
    if device == "auto":
        device = "cuda" if torch.cuda.is_available() else "cpu"
    network, report = transformers.AutoModelForCausalLM.from_pretrained(
        spec.model,
        revision=revision,
        dtype=model.dtype,
        trust_remote_code=False,
        output_loading_info=True,
    )
    if missing := sorted(report["missing_keys"]):  # transformers would fill them in at random.
        raise CleanScoreError(f"its files lack {len(missing)} weights, such as {missing[0]}")
    if spec.lora:
        from peft import PeftModel

        adapted = PeftModel.from_pretrained(network, adapter_folder(spec.lora, model.lora_revision))
        # Merging in half precision would round a small adapter away.
        exact = network.dtype == torch.float32
        network = adapted.merge_and_unload() if exact else adapted.get_base_model()
    # Only the end tokens are kept: a model's own penalties would change what greedy means.
    ends = network.generation_config.eos_token_id
    network.generation_config = transformers.GenerationConfig(eos_token_id=ends)
    network = network.to(device).eval()
    # The layers of an unmerged adapter read their weights at every call.
    packable = network.dtype == torch.float32 or (network.dtype == torch.bfloat16 and not spec.lora)
    if packable and network.device.type == "cpu":
        pack_linear_layers(network)
    return network


class _PackedLinear(torch.nn.Module):
    """A linear layer whose weights are laid out once for oneDNN, not at every call."""

    def __init__(self, linear: torch.nn.Linear) -> None:
        super().__init__()
        self.bias = linear.bias
        self._packed = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), _USUAL_ROWS)

    @property
    def weight(self) -> Any:
        """For the few architectures that read a layer's weights themselves."""
        return self._packed.to_dense()

    def forward(self, inputs: torch.Tensor) -> Any:
        return torch.ops.mkldnn._linear_pointwise(inputs, self._packed, self.bias, "none", [], "")


@torch.no_grad()
def pack_linear_layers(network: Any) -> None:
    """Speed up a CPU network, if this torch and this CPU have the private operators for it."""
    if platform.machine() != "x86_64" or getattr(network, "_is_stateful", False):
        return
    try:
        trial, inputs = torch.nn.Linear(8, 8), torch.ones(2, 3, 8, dtype=network.dtype)
        trial.to(network.dtype)
        if not torch.allclose(_PackedLinear(trial)(inputs), trial(inputs), atol=0.05):
            return
    except (AttributeError, RuntimeError, TypeError):
        return
    # By name, so that each original is freed as soon as it is replaced.
    for name in [name for name, m in network.named_modules() if type(m) is torch.nn.Linear]:
        network.set_submodule(name, _PackedLinear(network.get_submodule(name)))
