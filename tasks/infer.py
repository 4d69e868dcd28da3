"""The infer stage: one model's replies to every form."""

from cleanscore.inference import PROMPTS, REPLIES, ask_banks, ceiling_for, forget_banks
from cleanscore.pinning import identity_in
from cleanscore.spec import AuditSpec, ModelSpec
from cleanscore.store.runs import Output, Run
from cleanscore.tasks.shards import ask_on_cluster
from cleanscore.tasks.stage import Stage, Tables, stage_task


@stage_task("infer {model.name}")
def infer(run: Run, spec: AuditSpec, model: ModelSpec, banks: list[Output]) -> Output:
    """Ask one model all benchmarks, so that it is loaded once."""
    stage = Stage(run, "infer", 2, [REPLIES], model=model.name)

    def build() -> Tables:
        if stage.forced:  # All at once, so that an interrupted attempt leaves no old reply behind.
            forget_banks(run, spec, model, banks)
        if spec.dask:
            ask_on_cluster(spec.dask, run, spec, model, banks)
        return {REPLIES: ask_banks(run, spec, model, banks)}

    asking = [
        (b.scoring, b.prompt or PROMPTS, b.max_tokens, ceiling_for(b, spec.protocol))
        for b in spec.benchmarks
    ]
    return stage.cached(build, inputs=banks, settings=(identity_in(run, model), asking))
