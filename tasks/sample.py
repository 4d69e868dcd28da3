"""The sample stage: which parents the audit asks."""

from cleanscore.forms.form import PUBLIC
from cleanscore.forms.sampling import FRAME, PARENTS, sample_parents
from cleanscore.inputs.banks import read_bank
from cleanscore.spec import BenchmarkSpec
from cleanscore.store import file_digest
from cleanscore.store.runs import Output, Run
from cleanscore.tasks.stage import Stage, Tables, stage_task


@stage_task("sample {benchmark.name}")
def sample(run: Run, benchmark: BenchmarkSpec) -> Output:
    """Draw the benchmark's parents."""

    def build() -> Tables:
        forms = read_bank(benchmark.forms, benchmark=benchmark.name, bank="audit")
        public = [form for form in forms if form.form == PUBLIC]
        parents = sample_parents(public, benchmark.sample, seed=benchmark.seed)
        frame = {
            "benchmark": benchmark.name,
            "population": benchmark.population,
            "sampled": len(parents),
        }
        return {PARENTS: PARENTS.table(parents), FRAME: FRAME.table([frame])}

    settings = file_digest(benchmark.forms), benchmark.sample, benchmark.seed, benchmark.population
    stage = Stage(run, "sample", 1, [PARENTS, FRAME], benchmark=benchmark.name)
    return stage.cached(build, settings=settings)
