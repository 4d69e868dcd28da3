"""Scripted judges, and cases whose truth can be read off the answer."""

import json
import re

from cleanscore.engines import Asker, Reply, resolve_model
from cleanscore.judge.cases import Case
from cleanscore.judge.judge import Judge
from cleanscore.spec.judge import JudgeSpec
from tests.scripted import prompt_of

THREE_CRITERIA = {
    "name": "support",
    "criteria": [
        {"name": "polite", "question": "Is it polite?"},
        {"name": "solves", "question": "Does it solve the problem?"},
        {
            "name": "clear",
            "question": "How clear is it?",
            "scale": {1: "muddled", 2: "usable", 3: "plain"},
            "pass_mark": 2,
        },
    ],
}


def shown(body, title="Answer"):
    return re.search(rf'^{title}: ("{{3,}})(.*?)\1$', prompt_of(body), re.S | re.M)[2]


def says(verdict, quote):
    return json.dumps({"reason": "because", "quote": quote, "verdict": verdict})


def fair(body):
    """Accepts an answer that holds its reference, and is unsure of one with "maybe"."""
    answer = shown(body)
    verdict = "yes" if shown(body, "Reference") in answer else "no"
    return says("unsure" if "maybe" in answer else verdict, answer)


def lenient(body):
    return says("yes", shown(body))


def case(*answers, question="Where?", reference="Paris"):
    return Case(id="1", question=question, answers=answers, references=(reference,))


def judge_settings(server, **settings):
    return {"model": server.model("arbiter", retries=0), **settings}


def verdicts_from(server, store, cases, **settings):
    spec = JudgeSpec(**judge_settings(server, **settings))
    with Asker(resolve_model(spec.model), store, epoch="test") as asker:
        return Judge(spec, asker).verdicts(cases)


class InProcess:
    """Stands in for an `Asker` where a test needs hundreds of verdicts and no faults."""

    def __init__(self, spec, script):
        self.model, self.script, self.requests = resolve_model(spec.model), script, []

    def ask(self, requests, ceiling=None):
        bodies = [{"messages": [{"content": request.prompt}]} for request in requests]
        self.requests += bodies
        return [Reply(finish_reason="stop", text=self.script(body)) for body in bodies]


def labelled_rows(n):
    """Half are right."""
    return [
        {
            "id": f"q{i}",
            "question": f"Where is {i}?",
            "reference": f"town{i}",
            "answer": f"in town{i}" if i % 2 else "elsewhere",
            "label": bool(i % 2),
        }
        for i in range(n)
    ]


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path
