"""From a model as the user named it to exactly the weights that will answer."""

import logging
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from cleanscore.errors import InputError
from cleanscore.spec import ModelSpec
from cleanscore.store import file_digest, fingerprint

logger = logging.getLogger(__name__)

_MODEL_FILES = {".json", ".jinja", ".txt", ".model", ".safetensors", ".bin"}
_HUB_TIMEOUT_SECONDS = 20


class Model(BaseModel):
    """A model whose revision is pinned."""

    model_config = ConfigDict(frozen=True)

    spec: ModelSpec
    engine: str
    revision: str | None
    """A hub commit, or a hash of a folder's files."""

    @property
    def is_endpoint(self) -> bool:
        """Whether the model is served by someone else, and so can change behind its name."""
        return self.engine == "openai"

    def identity(self, epoch: str) -> str:
        """A fingerprint of everything about the model that shapes a reply."""
        spec = self.spec
        return fingerprint(
            self.engine,
            self.revision,
            spec.dtype,
            spec.chat_template,
            epoch if self.is_endpoint else None,
        )


def resolve_model(spec: ModelSpec) -> Model:
    """Pin the model's revision without loading it."""
    folder = Path(spec.model)
    revision = _folder_revision(folder) if folder.is_dir() else _hub_revision(spec)
    return Model(spec=spec, engine="embedded", revision=revision)


def _folder_revision(folder: Path) -> str:
    if not (folder / "config.json").is_file():
        raise InputError(f"{folder}: not a model folder: it has no config.json")
    files = [path for path in folder.iterdir() if path.suffix in _MODEL_FILES]
    return fingerprint({path.name: file_digest(path) for path in files})


def _hub_revision(spec: ModelSpec) -> str:
    from huggingface_hub import get_hf_file_metadata, hf_hub_url, try_to_load_from_cache
    from huggingface_hub.errors import HfHubHTTPError, HFValidationError

    unknown = f"unknown model {spec.model!r}: it is not a folder"
    try:
        url = hf_hub_url(spec.model, "config.json", revision=spec.revision)
        return str(get_hf_file_metadata(url, timeout=_HUB_TIMEOUT_SECONDS).commit_hash)
    except HFValidationError:
        raise InputError(f"{unknown}, nor a valid hub name") from None
    except Exception as error:  # The hub client's network errors share no base class.
        if isinstance(error, HfHubHTTPError) and error.response.status_code in (401, 403, 404):
            at = f" at revision {spec.revision!r}" if spec.revision else ""
            hint = "(a gated model needs HF_TOKEN)"
            raise InputError(f"{unknown}, and the hub does not serve it{at} {hint}") from None
    cached = try_to_load_from_cache(spec.model, "config.json", revision=spec.revision)
    if not isinstance(cached, str):
        raise InputError(f"{unknown}, it is not downloaded, and the hub cannot be reached")
    logger.warning("%s: the hub cannot be reached; using the downloaded revision", spec.name)
    return Path(cached).parent.name
