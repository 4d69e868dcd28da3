import json
from types import SimpleNamespace

import httpx
import huggingface_hub
import pandas as pd
import pytest

from cleanscore.errors import InputError
from cleanscore.inputs.benchmarks import read_benchmark
from cleanscore.spec import parse_spec
from cleanscore.spec.source import Source

COLOURS = ["red", "green", "blue", "grey"]
CARD = """---
configs:
- config_name: main
  data_files:
  - {split: train, path: main/train-*}
  - {split: test, path: main/test-*}
- config_name: hard
  data_files:
  - {split: test, path: [hard/test-*]}
---
# Sums
"""


@pytest.fixture
def read(tmp_path):
    def call(content, name="b.jsonl", **settings):
        if content is not None:
            text = content if isinstance(content, str) else "\n".join(map(json.dumps, content))
            (tmp_path / name).write_text(text)
        place = {"path": name} if content is not None else {"dataset": name}
        source = parse_spec(place | settings, Source, origin="audit.yaml", folder=tmp_path)
        return read_benchmark(source, benchmark="b")

    return call


@pytest.fixture
def dataset(tmp_path):
    for gold, name in enumerate(["main/train-0", "main/test-0", "main/test-1", "hard/test-0"]):
        path = tmp_path / "sums" / f"{name}.parquet"
        path.parent.mkdir(parents=True, exist_ok=True)
        pd.DataFrame([{"question": name, "answer": f"#### {gold}"}]).to_parquet(path)
    (tmp_path / "sums/README.md").write_text(CARD)
    return tmp_path / "sums"


def test_gsm8k(read):
    (form,) = read([{"question": "How many?", "answer": "600*2 = <<600*2=1200>>1200\n#### 1,200"}])
    assert (form.parent_id, form.kind, form.gold) == ("audit_0000", "number", "1200")
    assert form.solution.startswith("600*2")


@pytest.mark.parametrize(
    "row",
    [
        {
            "question": {
                "stem": "Sky?",
                "choices": [{"text": t, "label": str(n)} for n, t in enumerate(COLOURS, 1)],
            },
            "answerKey": "3",
        },
        {"question": "Sky?", "choices": {"text": COLOURS, "label": list("1234")}, "answerKey": 3},
        {"question": "Sky?", "subject": "optics", "choices": COLOURS, "answer": 2},
        {"Question": "Sky?", **dict(zip("ABCD", COLOURS, strict=True)), "Answer": "(c)"},
        {"question": "Sky?", "options": COLOURS, "answer": "blue"},
    ],
)
@pytest.mark.parametrize("flat", [False, True])
def test_layouts_of_choices(read, row, flat):
    cells = {k: json.dumps(v) if isinstance(v, list | dict) else v for k, v in row.items()}
    (form,) = read(pd.DataFrame([cells]).to_csv(index=False), "b.csv") if flat else read([row])
    assert (form.question, form.options, form.gold) == ("Sky?", tuple(COLOURS), "C")


def test_mmlus_files_without_a_header_lose_no_row(read):
    forms = read("Sky?,red,green,blue,grey,C\nTwo and two?,1,4,2,3,B\n", "optics_test.csv")
    assert [(form.question, form.gold) for form in forms] == [("Sky?", "C"), ("Two and two?", "B")]


def test_a_column_mapping(read):
    row = {"doc": {"text": "It rains."}, "ask": "Wet?", "x": "no", "y": "yes", "right": 1, "n": 7}
    columns = {"question": ["doc.text", "ask"], "options": ["x", "y"], "answer": "right", "id": "n"}
    (form,) = read([row], columns=columns, key="index0")
    assert (form.parent_id, form.question, form.gold) == ("7", "It rains.\n\nWet?", "B")


def test_numbers_as_spreadsheets_write_them(read):
    forms = read("question;answer\nQ?;1,2E+03\nR?;4,50\nS?;-5\n", "b.csv")
    assert [form.gold for form in forms] == ["1200", "4.5", "-5"]


def test_free_text(read):
    forms = read([{"question": "Who?", "answer": ["Ada"]}, {"question": "When?", "answer": 1843}])
    assert [(form.kind, form.gold) for form in forms] == [("text", "Ada"), ("text", "1843")]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"text": "Q?", "answer": 1}], "no column holds the question"),
        ([{"question": "Q?", "answer": 1}, {"question": "R?"}], "line 2: the answer is empty"),
        (
            [{"question": q, "answer": 1} for q in ("Q?", "Total")],
            "line 2: this is a row of totals",
        ),
        ([{"question": "Q?", "answer": "B"}], "no options were found"),
        ([{"question": "Q?", "answer": "B", "options": ["x"]}], "2 to 10 options"),
        ([{"question": "Q?", "answer": "E", "options": COLOURS}], "names no option"),
        ([{"question": "Q?", "answer": 2, "options": COLOURS}], "one of: index0, index1"),
        ([{"question": "Q?", "answer": 1, "id": "a"}] * 2, "line 2: the id 'a' is used twice"),
        ([{"question": "Q?", "answer": a} for a in (1, 2, 3, 4, "5?")], "line 5: the answer is"),
    ],
)
def test_bad_rows_are_named(read, rows, message):
    with pytest.raises(InputError, match=message):
        read(rows)


@pytest.mark.parametrize("card", [True, False])
def test_a_datasets_folder(read, dataset, card):
    if not card:
        (dataset / "README.md").unlink()
    forms = read(None, "sums", config="main")
    assert [(form.parent_id, form.gold) for form in forms] == [
        *(("audit_0000", "1"), ("audit_0001", "2"))
    ]
    assert read(None, "sums", config="main", split="train")[0].gold == "0"
    with pytest.raises(InputError, match="set `config` to one of"):
        read(None, "sums")
    with pytest.raises(InputError, match="split 'dev'"):
        read(None, "sums", config="main", split="dev")


def test_the_hub_is_asked_for_one_commit_and_the_cache_stands_in(read, dataset, monkeypatch):
    names = [path.relative_to(dataset).as_posix() for path in dataset.rglob("*.*")]
    info = SimpleNamespace(sha="abc", siblings=[SimpleNamespace(rfilename=n) for n in names])
    fetched = []

    def download(repo_id, filename, *, repo_type, revision):
        fetched.append((filename, revision))
        return dataset / filename

    def offline(*_, **__):
        raise httpx.ConnectError("no network")

    monkeypatch.setattr(huggingface_hub.HfApi, "dataset_info", lambda *_, **__: info)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    monkeypatch.setattr(huggingface_hub, "snapshot_download", lambda *_, **__: dataset)
    assert read(None, "org/sums", config="hard")[0].gold == "3"
    assert fetched == [("README.md", "abc"), ("hard/test-0.parquet", "abc")]
    monkeypatch.setattr(huggingface_hub.HfApi, "dataset_info", offline)
    assert read(None, "org/sums", config="hard")[0].gold == "3"


def test_arcs_test_split(reference_data):
    forms = read_benchmark(reference_data / "benchmarks/arc_challenge_test.jsonl", benchmark="arc")
    assert (len(forms), sum(len(form.options) == 4 for form in forms)) == (1172, 1165)
