"""The figures in docs/measured/judge.md.

python benchmarks/judge.py recorded    other judges' verdicts, and the corrected gap
python benchmarks/judge.py small       a small local model as the judge, through the flow
"""

import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from cleanscore.stats.prediction_powered import corrected_gap

DATA = Path(os.environ["CLEANSCORE_REFERENCE_DATA"]) / "judge"
MODEL = {"name": "HuggingFaceTB/SmolLM2-360M-Instruct", "engine": "embedded", "dtype": "bfloat16"}
STYLE = {
    "name": "short-answers",
    "criteria": [
        {"name": "on_topic", "question": "Is the answer about what was asked?"},
        {"name": "sentence", "question": "Is the answer a complete sentence?"},
        {
            "name": "directness",
            "question": "How directly does it answer?",
            "scale": {1: "evasive", 2: "roundabout", 3: "direct"},
            "pass_mark": 2,
        },
    ],
}


def rows_of(name: str) -> list[dict]:
    with (DATA / name).open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def judge(*arguments: object) -> None:
    subprocess.run([sys.executable, "-m", "cleanscore", "judge", *map(str, arguments)], check=True)


def recorded() -> None:
    for name in ("gpt4", "davinci003"):
        judge("calibrate", DATA / "qa_nq301.jsonl", "--recorded", f"{name}_verdict")
    for name in ("GPT-4", "ChatGPT"):
        orders = [f"--recorded=verdicts.{name}/Vanilla.shown_{n}_first" for n in (1, 2)]
        judge("calibrate", DATA / "pairs_llmbar.jsonl", *orders)
    triples = rows_of("gap_nq301_triples.jsonl")
    people, judged = (
        np.array([row[key] for row in triples]) @ [1, -0.5, -0.5] for key in ("human", "davinci003")
    )
    print(f"gap by people {people.mean():+.3f}, by the judge {judged.mean():+.3f}")
    for name, guide in (("labels and judge", judged), ("labels alone", judged * 0)):
        for n in (33, 66, 132):
            rng = np.random.default_rng(0)
            samples = (np.where(rng.permutation(300) < n, people, np.nan) for _ in range(10_000))
            low, high = np.array([corrected_gap(guide, s).interval for s in samples]).T
            held = np.mean((low <= people.mean()) & (people.mean() <= high))
            print(
                f"{name}, {n} parents: holds {held:.1%}, half-width {np.mean(high - low) / 2:.4f}"
            )


def small() -> None:
    answers = random.Random(0).sample(rows_of("qa_nq301.jsonl"), 100)
    pairs = rows_of("pairs_llmbar.jsonl")
    short = [p for p in pairs if len(p["instruction"] + p["output_1"] + p["output_2"]) < 350]
    unreferenced = [{key: row[key] for key in ("id", "question", "answer")} for row in answers]
    with tempfile.TemporaryDirectory() as name:
        for command, rows, rubric, *flags in [
            ("calibrate", answers, "matches-reference"),
            ("calibrate", random.Random(0).sample(short, 24), "follows-instruction"),
            ("run", unreferenced[:20], STYLE, "--allow-uncalibrated"),
        ]:
            cases, settings = Path(name, "cases.jsonl"), Path(name, "judge.yaml")
            cases.write_text("".join(json.dumps(row) + "\n" for row in rows))
            settings.write_text(json.dumps({"model": MODEL, "rubric": rubric}))
            judge(command, cases, "--judge", settings, *flags)


if __name__ == "__main__":
    {"recorded": recorded, "small": small}[sys.argv[1]]()
