"""Finding a Prefect server, or starting one for the length of a run."""

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx
from filelock import FileLock
from prefect.settings import PREFECT_API_URL, get_current_settings, temporary_settings

from cleanscore.errors import CleanScoreError
from cleanscore.progress import console
from cleanscore.tether import free_port, tethered

_START_SECONDS = 300


@contextmanager
def connected() -> Iterator[None]:
    """Point Prefect at the configured server, else at a temporary one on the same database."""
    if get_current_settings().api.url:
        yield
        return
    console.print("starting a temporary Prefect server")
    with local_server(free_port()) as url, temporary_settings({PREFECT_API_URL: url}):
        yield


@contextmanager
def local_server(port: int) -> Iterator[str]:
    """Run a server on loopback, and yield its API's address."""
    home: Path = get_current_settings().home
    url, log = f"http://127.0.0.1:{port}/api", home / "cleanscore-server.log"
    command = [sys.executable, "-P", "-m", "uvicorn", "prefect.server.api.server:create_app"]
    command += ["--factory", "--host", "127.0.0.1", "--port", str(port), "--log-level", "warning"]
    env = {"PREFECT_API_URL": url, "PREFECT_UI_ENABLED": "0", "PREFECT__SERVER_EPHEMERAL": "1"}
    with ExitStack() as stack:
        # Two first starts would race on the database's migrations.
        with FileLock(home / "cleanscore-server.lock"):
            server = stack.enter_context(tethered(command, env=env, log=log))
            deadline = time.monotonic() + _START_SECONDS
            while not _is_up(url):
                if server.poll() is not None or time.monotonic() > deadline:
                    raise CleanScoreError(f"the Prefect server did not start; see {log}")
                time.sleep(0.1)
        yield url


def _is_up(url: str) -> bool:
    try:
        return httpx.get(f"{url}/health", timeout=5, trust_env=False).is_success
    except httpx.TransportError:
        return False
