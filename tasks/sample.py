"""The sample stage: which parents the audit asks."""

from cleanscore.forms.origins import content_of, given_audit_forms, public_forms
from cleanscore.forms.sampling import FRAME, PARENTS, sample_parents
from cleanscore.spec import BenchmarkSpec
from cleanscore.store.runs import Output, Run
from cleanscore.tasks.stage import Stage, Tables, stage_task


@stage_task("sample {benchmark.name}")
def sample(run: Run, benchmark: BenchmarkSpec) -> Output:
    """Draw the benchmark's parents."""

    def build() -> Tables:
        items = public_forms(given_audit_forms(benchmark))
        parents = sample_parents(items, benchmark.sample, seed=benchmark.seed)
        frame = {
            "benchmark": benchmark.name,
            "population": benchmark.population or (len(items) if benchmark.source else None),
            "sampled": len(parents),
        }
        return {PARENTS: PARENTS.table(parents), FRAME: FRAME.table([frame])}

    content = content_of(benchmark.source or benchmark.forms)
    settings = content, benchmark.sample, benchmark.seed, benchmark.population
    stage = Stage(run, "sample", 1, [PARENTS, FRAME], benchmark=benchmark.name)
    return stage.cached(build, settings=settings)
