"""What Prefect and Dask cost and give: a cached rerun, and a second worker.

python -m benchmarks.orchestration cached
python -m benchmarks.orchestration workers
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from cleanscore.flows.server import connected
from cleanscore.store import Store
from cleanscore.store.runs import Run
from tests.audits import dask_cluster, honest, write_audit
from tests.scripted import ScriptedServer

EMPTY_FLOW = """
from prefect import flow

@flow
def empty(): ...

empty()
"""
PARENTS = 200
REPEATS = 5


def seconds_of(*arguments: object) -> float:
    started = time.perf_counter()
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)
    return time.perf_counter() - started


def cached(folder: Path) -> dict[str, float]:
    """Whole commands, in turn, on the same server."""
    (folder / "empty.py").write_text(EMPTY_FLOW)
    with ScriptedServer(honest) as server:
        audit = ("-m", "cleanscore", "run", write_audit(folder, [server.model()], parents=PARENTS))
        seconds_of(*audit)
    times = [(seconds_of(folder / "empty.py"), seconds_of(*audit)) for _ in range(REPEATS)]
    assert {stage.state for stage in Run.find(Store.open()).manifest().stages.values()} == {
        "cached"
    }
    empty, rerun = map(statistics.median, zip(*times, strict=True))
    return {"empty flow, s": empty, "cached rerun, s": rerun, "ratio": rerun / empty}


def workers(folder: Path) -> dict[str, float]:
    """Whole commands on two endpoints that take 0.25 s a request, eight requests at a time."""
    rates = {}
    with ScriptedServer(honest, latency=0.25) as a, ScriptedServer(honest, latency=0.25) as b:
        models = [a.model("a"), b.model("b")]
        for count in (1, 2):
            with dask_cluster(count, folder / "dask.log") as (address, _):
                # A first small audit has the workers import what they need.
                for parents in (2, PARENTS):
                    settings = {"name": f"n{parents}", "dask": {"address": address}}
                    audit = write_audit(folder, models, parents=parents, **settings)
                    before = len(a.requests) + len(b.requests)
                    seconds = seconds_of("-m", "cleanscore", "run", audit, "--fresh")
                rates[count] = (len(a.requests) + len(b.requests) - before) / seconds
    return {"one worker, /s": rates[1], "two workers, /s": rates[2], "ratio": rates[2] / rates[1]}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, connected():
        from prefect.settings import get_current_settings

        os.environ["PREFECT_API_URL"] = str(get_current_settings().api.url)
        os.environ["CLEANSCORE_HOME"] = f"{folder}/store"
        figures = {"cached": cached, "workers": workers}[sys.argv[1]](Path(folder))
    print(json.dumps({name: round(value, 2) for name, value in figures.items()}))


if __name__ == "__main__":
    main()
