"""The paraphrase stage: every form of the sampled parents and of the controls."""

from cleanscore.forms.form import FORMS, forms_in
from cleanscore.forms.sampling import PARENTS
from cleanscore.inputs.banks import read_bank
from cleanscore.spec import BenchmarkSpec
from cleanscore.store import file_digest
from cleanscore.store.runs import Output, Run
from cleanscore.tasks.stage import Stage, Tables, stage_task


@stage_task("paraphrase {benchmark.name}")
def paraphrase(run: Run, benchmark: BenchmarkSpec, sampled: Output) -> Output:
    """Collect the forms of both banks."""

    def build() -> Tables:
        chosen = {parent.parent_id for parent in forms_in(run.read(sampled, PARENTS))}
        ready = read_bank(benchmark.forms, benchmark=benchmark.name, bank="audit")
        forms = [form for form in ready if form.parent_id in chosen]
        if benchmark.controls:
            forms += read_bank(benchmark.controls, benchmark=benchmark.name, bank="control")
        return {FORMS: FORMS.table(forms)}

    files = [file_digest(path) for path in (benchmark.forms, benchmark.controls) if path]
    stage = Stage(run, "paraphrase", 1, [FORMS], benchmark=benchmark.name)
    return stage.cached(build, inputs=[{PARENTS.name: sampled[PARENTS.name]}], settings=files)
