"""Inference on two real Dask workers."""

import threading
from contextlib import ExitStack, contextmanager

import pandas as pd
import pytest

from cleanscore.store import Store
from cleanscore.store.runs import Run
from cleanscore.tether import free_port
from tests.audits import FORMS, PrefectApi, honest, memorised, started, until, write_audit
from tests.scripted import ScriptedServer

pytestmark = pytest.mark.ci


@contextmanager
def dask_cluster(workers, log):
    """Yield a scheduler's address and its workers' processes. Everything stays on loopback."""
    from distributed import Client

    port, loopback = free_port(), ("--host", "127.0.0.1", "--no-dashboard")
    address, settings = f"tcp://127.0.0.1:{port}", {"env": {"DO_NOT_TRACK": "1"}, "log": log}
    loopback += ("--dashboard-address", "127.0.0.1:0")
    worker = ("worker", address, *loopback, "--no-nanny", "--nthreads", 1, "--resources", "GPU=1")
    with ExitStack() as stack:
        scheduler = ("scheduler", "--port", port, *loopback)
        stack.enter_context(started(*scheduler, module="dask", **settings))
        processes = [
            stack.enter_context(started(*worker, module="dask", **settings)) for _ in range(workers)
        ]
        with Client(address, timeout=120, set_as_default=False) as client:
            client.wait_for_workers(workers, timeout=120)
        yield address, processes


def outcomes_in(store):
    table = pd.read_parquet(Run.find(store).folder / "tables" / "outcomes.parquet")
    return table.drop(columns="confidence")


def test_two_workers_give_one_process_s_outcomes_even_if_one_is_killed(
    flow_cli, store, tmp_path, small_model, prefect_server
):
    alone, killed = Store.open(tmp_path / "alone"), threading.Event()
    caps = {"max_tokens": 3, "max_tokens_ceiling": 3}
    with ScriptedServer(honest) as a, ScriptedServer(memorised) as b:
        small = {"name": "small", "model": small_model, "engine": "embedded"}
        models = [a.model("a"), b.model("b"), small]
        audit = write_audit(tmp_path, models, parents=5, benchmark=caps)
        assert flow_cli("run", audit, "--store", alone.root).code == 0

        with dask_cluster(2, tmp_path / "dask.log") as (address, workers):
            write_audit(tmp_path, models, parents=5, benchmark=caps, dask={"address": address})
            done = flow_cli("run", audit)
            assert done.code == 0, done.err
            pd.testing.assert_frame_equal(outcomes_in(store), outcomes_in(alone))
            flow_run = Run.find(store).manifest().flow_run_ids[0]
            names = {
                t["name"] for t in PrefectApi(prefect_server).of_flow_run("task_runs", flow_run)
            }
            assert {"infer small, chunk 1 of 2", "infer small, chunk 2 of 2"} <= names

            for server, script in ((a, honest), (b, memorised)):
                server.requests.clear()
                server.script = lambda body, s=server, f=script: (
                    (len(s.requests) < 15 or killed.wait()) and f(body)
                )
            write_audit(tmp_path, models[:2], parents=5, benchmark=caps, dask={"address": address})
            env = {"PREFECT_API_URL": prefect_server}
            with started("run", audit, "--fresh", env=env, log=tmp_path / "log") as run:
                until(lambda: min(len(a.requests), len(b.requests)) >= 22)
                workers[0].kill()
                killed.set()
                assert run.wait() == 0, (tmp_path / "log").read_text()

    expected = outcomes_in(alone).query("model != 'small'")
    pd.testing.assert_frame_equal(outcomes_in(store), expected)
    assert 60 < len(a.requests) + len(b.requests) <= 60 + 8 < FORMS
