"""Finding the files of a Hugging Face dataset's split, on the hub or in a local folder."""

import re
from collections.abc import Sequence
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import yaml

from cleanscore.errors import InputError, suggest
from cleanscore.spec.source import Source

_CARD = "README.md"
_SUFFIXES = (".parquet", ".jsonl", ".json", ".csv", ".tsv")
_NOT_DATA = ("dataset_info.json", "dataset_infos.json", "dataset_dict.json", "state.json")


def files_of(source: Source) -> list[Path]:
    """The local files that hold `source`, in order, downloaded if need be."""
    if source.path is None:
        return _downloaded(source)
    if source.path.is_file():
        return [source.path]
    return _in_folder(source.path, source)


def _in_folder(folder: Path, source: Source) -> list[Path]:
    names = [path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()]
    return [folder / name for name in _split_files(names, folder / _CARD, source)]


def _downloaded(source: Source) -> list[Path]:
    import httpx
    from huggingface_hub import HfApi, errors, hf_hub_download, snapshot_download

    def fetch(name: str) -> Path:
        return Path(hf_hub_download(source.name, name, repo_type="dataset", revision=info.sha))

    try:
        try:
            info = HfApi().dataset_info(source.name, revision=source.revision)
        except (errors.OfflineModeIsEnabled, httpx.TransportError):
            cached = snapshot_download(
                source.name, repo_type="dataset", revision=source.revision, local_files_only=True
            )
            return _in_folder(Path(cached), source)
        names = [file.rfilename for file in info.siblings or ()]
        card = fetch(_CARD) if _CARD in names else None
        return [fetch(name) for name in _split_files(names, card, source)]
    except errors.GatedRepoError:
        cause = "it is gated: accept its terms on the hub, and set HF_TOKEN"
    except errors.RevisionNotFoundError:
        cause = f"it has no revision {source.revision!r}"
    except (errors.RepositoryNotFoundError, errors.HFValidationError):
        cause = "no such file, folder or dataset on the hub; a private one needs HF_TOKEN"
    except (OSError, httpx.HTTPError):
        cause = "the hub did not provide this dataset, and no copy is cached"
    raise InputError(f"{source.name}: {cause}")


def _split_files(names: Sequence[str], card: Path | None, source: Source) -> list[str]:
    data = sorted(
        name
        for name in names
        if name.endswith(_SUFFIXES) and not name.endswith(_NOT_DATA) and not name.startswith(".")
    )
    if configs := _configs(card):
        patterns = _patterns(_chosen(configs, source), source)
        found = [name for name in data if any(fnmatch(name, pattern) for pattern in patterns)]
    else:
        found = [n for n in data if all(_names(n, w) for w in (source.split, source.config) if w)]
        folders = sorted({str(Path(name).parent) for name in found})
        if len(folders) > 1:
            raise InputError(f"{source.name}: set `config` to one of: {', '.join(folders)}")
    if not found:
        raise InputError(
            f"{source.name}: no Parquet, JSON or CSV file holds the split {source.split!r}"
            + (f" of {source.config!r}" if source.config else "")
        )
    # A dataset may offer one split in several formats.
    suffix = next(suffix for suffix in _SUFFIXES if any(n.endswith(suffix) for n in found))
    return [name for name in found if name.endswith(suffix)]


def _names(path: str, word: str) -> bool:
    return bool(re.search(rf"(?:^|[-._/ ]){re.escape(word)}[-._/ \d]", path))


def _configs(card: Path | None) -> dict[str, Any]:
    """The configurations that the YAML header of a dataset's card declares, by name."""
    if card is None or not card.is_file():
        return {}
    text = card.read_text(encoding="utf-8-sig", errors="replace")
    header = re.match(r"\s*---\s*\n(.*?)\n---", text, re.DOTALL)
    try:
        configs = (yaml.safe_load(header[1]) or {}).get("configs", []) if header else []
        return {str(config["config_name"]): config for config in configs}
    except (yaml.YAMLError, AttributeError, KeyError, TypeError):
        raise InputError(f"{card}: the `configs` in its header cannot be read") from None


def _chosen(configs: dict[str, Any], source: Source) -> Any:
    if source.config:
        if source.config not in configs:
            raise InputError(
                f"{source.name}: no config {source.config!r}; {suggest(source.config, configs)}"
            )
        return configs[source.config]
    for name, config in configs.items():
        if len(configs) == 1 or name == "default" or config.get("default"):
            return config
    raise InputError(f"{source.name}: set `config` to one of: {', '.join(configs)}")


def _patterns(config: Any, source: Source) -> list[str]:
    files = config.get("data_files") or [{"split": source.split, "path": f"*{source.split}*"}]
    splits: dict[str, list[str]] = {}
    for entry in files if isinstance(files, list) else [files]:
        # Files that are listed without a split make up `train`.
        split, paths = (
            (str(entry.get("split")), entry.get("path", []))
            if isinstance(entry, dict)
            else ("train", entry)
        )
        splits.setdefault(split, []).extend(paths if isinstance(paths, list) else [paths])
    if source.split not in splits:
        raise InputError(
            f"{source.name}: no split {source.split!r}; {suggest(source.split, splits)}"
        )
    folder = f"{config['data_dir']}/" if config.get("data_dir") else ""
    return [f"{folder}{path}".replace("**/", "*") for path in splits[source.split]]
