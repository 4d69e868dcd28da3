"""How an audited model is asked a form, and the table of its replies."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict

import pyarrow as pa

from cleanscore.engines import Asker, Model, Request
from cleanscore.engines.contract import REPLY_COLUMNS
from cleanscore.forms.form import FORM_KEY, LETTERS, Form, key_of
from cleanscore.spec import BenchmarkSpec
from cleanscore.spec.templates import render
from cleanscore.store import TableFormat

REPLIES = TableFormat("replies", 1, pa.schema([("model", pa.string()), *FORM_KEY, *REPLY_COLUMNS]))

PROMPTS = {
    "likelihood": "{{ question }}",
    "choice": (
        "{{ question }}\n\n"
        "{% for letter, text in options.items() %}{{ letter }}. {{ text }}\n{% endfor %}\n"
        'Pick the best option. End your reply with "Answer:" and its letter.'
    ),
    "number": '{{ question }}\n\nWork it out step by step. End with "Answer:" and the number.',
    "symbolic": "{{ question }}\n\nWork it out step by step. Put the result in \\boxed{}.",
    "text": "{{ question }}\n\nAnswer briefly.",
}


def request_for(form: Form, benchmark: BenchmarkSpec, model: Model) -> Request:
    """The request that puts `form` to `model`."""
    by_likelihood = form.kind == "choice" and (
        benchmark.scoring == "likelihood" or (benchmark.scoring == "auto" and not model.is_endpoint)
    )
    prompt = render(
        benchmark.prompt or PROMPTS["likelihood" if by_likelihood else form.kind],
        question=form.question,
        options=dict(zip(LETTERS, form.options, strict=False)),
    )
    if by_likelihood:
        return Request(
            prompt=prompt, prefill="Answer:", options=tuple(f" {o}" for o in form.options)
        )
    return Request(prompt=prompt, max_tokens=benchmark.max_tokens)


def ask_forms(
    asker: Asker, forms: Sequence[Form], benchmarks: Mapping[str, BenchmarkSpec]
) -> pa.Table:
    """The model's reply to every form, as a table of `REPLIES`."""
    model = asker.model
    replies = asker.ask([request_for(form, benchmarks[form.benchmark], model) for form in forms])
    return REPLIES.table(
        {"model": model.spec.name, **key_of(form), **asdict(reply)}
        for form, reply in zip(forms, replies, strict=True)
    )
