"""The infer stage: one model's replies to every form."""

from cleanscore.forms.form import FORMS, forms_in
from cleanscore.inference import PROMPTS, REPLIES, ask_forms, ceiling_for
from cleanscore.pinning import asker_in, identity_in
from cleanscore.spec import AuditSpec, ModelSpec
from cleanscore.store.runs import Output, Run
from cleanscore.tasks.stage import Stage, Tables, stage_task


@stage_task("infer {model.name}")
def infer(run: Run, spec: AuditSpec, model: ModelSpec, banks: list[Output]) -> Output:
    """Ask one model all benchmarks, so that it is loaded once."""
    stage = Stage(run, "infer", 1, [REPLIES], model=model.name)
    benchmarks = {benchmark.name: benchmark for benchmark in spec.benchmarks}

    def build() -> Tables:
        forms = [form for bank in banks for form in forms_in(run.read(bank, FORMS))]
        with asker_in(run, model, refresh=stage.forced) as asker:
            return {REPLIES: ask_forms(asker, forms, benchmarks, spec.protocol)}

    asking = [
        (b.scoring, b.prompt or PROMPTS, b.max_tokens, ceiling_for(b, spec.protocol))
        for b in spec.benchmarks
    ]
    return stage.cached(build, inputs=banks, settings=(identity_in(run, model), asking))
