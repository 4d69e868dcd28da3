"""This machine: its GPUs, its vLLM, and whose turn it is to load a model."""

import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path

from cleanscore.spec import ModelSpec
from cleanscore.store import Store
from cleanscore.store.files import slug


def visible_gpus() -> list[str]:
    """The NVIDIA GPUs that this process may use, by index where one is known."""
    installed = _installed_gpus()
    named = os.environ.get("CUDA_VISIBLE_DEVICES")
    if named is None or not installed:
        return list(installed)
    names = [name for name in map(str.strip, named.split(",")) if name not in ("", "-1")]
    return [next((i for i, u in installed.items() if u.startswith(n)), n) for n in names]


@cache
def _installed_gpus() -> dict[str, str]:
    try:
        listing = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True, timeout=60)
    except (OSError, subprocess.TimeoutExpired):
        return {}
    return dict(re.findall(r"^GPU (\d+):.*\(UUID: (\S+)\)", listing.stdout, re.MULTILINE))


def vllm_command(spec: ModelSpec) -> list[str]:
    """The command that starts vLLM's server, or an empty list if there is none."""
    if named := spec.vllm.command or shlex.split(os.environ.get("CLEANSCORE_VLLM", "")):
        return [str(Path(named[0]).expanduser()), *named[1:]]
    found = shutil.which("vllm", path=Path(sys.executable).parent) or shutil.which("vllm")
    return [found, "serve"] if found else []


@contextmanager
def local_turn(store: Store) -> Iterator[None]:
    """Wait until no other model is loaded on the visible GPUs, and hold them for the block.

    GPUs are held against every store. Without any, the models of one store take turns on a host.
    """
    host, gpus = slug(socket.gethostname()), sorted(set(visible_gpus()))
    with ExitStack() as held:
        if not gpus:
            held.enter_context(store.lock(f"cpu-{host}"))
        for gpu in gpus:  # In one order, so that overlapping sets cannot deadlock.
            machine = Store.open(Path(tempfile.gettempdir()) / f"cleanscore-{os.getuid()}")
            held.enter_context(machine.lock(f"gpu-{host}-{slug(gpu)}"))
        yield
