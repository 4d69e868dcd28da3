"""The judge stage: from replies to outcomes."""

from cleanscore.forms.form import FORMS, forms_in
from cleanscore.grading.outcome import OUTCOMES
from cleanscore.grading.replies import grade_replies, pair_with_replies
from cleanscore.inference import REPLIES
from cleanscore.spec import AuditSpec, BenchmarkSpec, ModelSpec
from cleanscore.store.runs import Output, Run
from cleanscore.tasks.stage import Stage, Tables, stage_task


@stage_task("judge {model.name} on {benchmark.name}")
def judge(
    run: Run,
    spec: AuditSpec,
    model: ModelSpec,
    benchmark: BenchmarkSpec,
    bank: Output,
    replies: Output,
) -> Output:
    """Grade one model's replies to one benchmark."""
    grade_truncated = spec.protocol.name == "paper"

    def build() -> Tables:
        answered = pair_with_replies(forms_in(run.read(bank, FORMS)), run.read(replies, REPLIES))
        return {OUTCOMES: grade_replies(model.name, answered, grade_truncated=grade_truncated)}

    stage = Stage(run, "judge", 1, [OUTCOMES], model=model.name, benchmark=benchmark.name)
    return stage.cached(build, inputs=[bank, replies], settings=grade_truncated)
