"""Starting and stopping the server, with stand-in commands. The real one is in test_contract.py."""

import json
import subprocess
import sys
import time
from contextlib import closing

import psutil
import pytest

from cleanscore.engines import Model, Request
from cleanscore.engines.vllm import VllmEngine
from cleanscore.engines.vllm_server import Server, cause_in, command_line, running_server
from cleanscore.errors import CleanScoreError
from cleanscore.spec import ModelSpec
from tests.scripted import Fault, ScriptedServer


def model_with(vllm, **settings):
    spec = ModelSpec(name="org/model", vllm=vllm, **settings)
    return Model(spec=spec, engine="vllm", revision="abc123", dtype=spec.dtype)


def test_settings_pass_through(tmp_path):
    vllm = {"command": "vllm serve", "tensor_parallel": 4, "quantization": "fp8", "args": "-O 3"}
    model = model_with(vllm, dtype="bfloat16", context_length=4096, lora=str(tmp_path))
    line = " ".join(command_line(model, 8123))
    assert line.startswith("vllm serve org/model --host 127.0.0.1 --port 8123 ")
    assert line.endswith(f" --lora-modules adapter={tmp_path} --enable-lora -O 3")
    for flag in [
        *("--revision abc123", "--tokenizer-revision abc123", "--dtype bfloat16"),
        *("--max-model-len 4096", "--tensor-parallel-size 4", "--quantization fp8"),
        "--generation-config vllm",
    ]:
        assert flag in line


def test_a_failed_start_shows_its_cause_without_the_key(tmp_path):
    script = "import os; raise ValueError('no memory for ' + os.environ['VLLM_API_KEY'])"
    model = model_with({"command": [sys.executable, "-c", script]})
    cause = r"exit 1\): ValueError: no memory for \[key\]; see .*\.log"
    with pytest.raises(CleanScoreError, match=cause), running_server(model, tmp_path):
        pass


@pytest.mark.parametrize(
    ("log", "cause"),
    [
        (
            "(EngineCore pid=1) ERROR [core.py:9] torch.OutOfMemoryError: CUDA out of memory.\n"
            "(APIServer pid=2) RuntimeError: Engine core initialization failed. See root cause\n"
            "WARNING at exit: KeyError: 'x'",
            "OutOfMemoryError: CUDA out of memory.",
        ),
        ("usage: vllm\nvllm: error: unrecognized arguments: -x", "error: unrecognized arguments"),
        ("x.ValidationError: 1 validation error for C\n  Value error, too long", "too long"),
        ("python: No module named vllm\n\n", "No module named vllm"),
        ("", "empty"),
    ],
)
def test_the_cause_is_found_in_a_log(log, cause):
    assert cause in cause_in(log)


def test_a_server_that_never_gets_ready_is_given_up(tmp_path):
    command = [sys.executable, "-c", "import time; time.sleep(600)"]
    model = model_with({"command": command, "start_timeout": 0.5})
    with pytest.raises(CleanScoreError, match="not ready"), running_server(model, tmp_path):
        pass


def test_a_model_without_a_chat_template_gets_the_bare_prompt(tmp_path):
    def script(body):
        if "messages" in body:
            return Fault(400, "so you must provide a chat template if the tokenizer has none")
        choice = {"text": "4", "finish_reason": "stop", "logprobs": {"token_logprobs": [-1.0]}}
        usage = {"prompt_tokens": 1, "completion_tokens": 1}
        reply = {"tokens": [7], "max_model_len": 99, "choices": [choice], "usage": usage}
        return Fault(200, raw=json.dumps(reply).encode())

    with ScriptedServer(script, routes=("/tokenize", "/v1/completions")) as scripted:
        server = Server(scripted.url.removesuffix("/v1"), "k3y", "base", tmp_path, None)
        with closing(VllmEngine(ModelSpec(name="m"), server)) as engine:
            [replies] = engine.answer([Request(prompt="2 + 2", max_tokens=5)])
    assert replies[0].text == "4"
    assert scripted.requests[-2]["prompt"] == "2 + 2\n"


@pytest.mark.ci
def test_kill_9_leaves_no_server(tmp_path):
    model = model_with({"command": ["sh", "-c", "sleep 600 & sleep 600"]})
    script = (
        "import sys, pathlib, cleanscore.engines as e, cleanscore.engines.vllm_server as v;"
        "model = e.Model.model_validate_json(sys.argv[1]);"
        "v.running_server(model, pathlib.Path(sys.argv[2])).__enter__()"
    )
    with subprocess.Popen([sys.executable, "-c", script, model.model_dump_json(), tmp_path]) as run:
        family = []
        while sum(process.name() == "sleep" for process in family) < 2:
            assert run.poll() is None
            time.sleep(0.1)
            family = psutil.Process(run.pid).children(recursive=True)
        run.kill()
    _, alive = psutil.wait_procs(family, timeout=5)
    assert [process for process in alive if process.status() != "zombie"] == []
