"""The judge stage: from replies to outcomes, by parsers first and then by the model judge."""

import logging

import pyarrow as pa

from cleanscore.engines import Reply
from cleanscore.errors import Waiting
from cleanscore.forms.form import FORMS, Form, forms_in
from cleanscore.grading.outcome import OUTCOMES
from cleanscore.grading.replies import grade_replies, pair_with_replies
from cleanscore.inference import REPLIES
from cleanscore.judge.gate import trust_in
from cleanscore.judge.judge import Judge, judge_digest
from cleanscore.judge.judged_cases import VERDICTS, JudgedCases
from cleanscore.judge.judging import JUDGING, judgings_in
from cleanscore.judge.labels import stored_ratings
from cleanscore.judge.open_cases import OpenCases
from cleanscore.judge.preflight import family_warnings
from cleanscore.judge.review import CASES, waiting_cases
from cleanscore.pinning import asker_in, identity_in, pinned_model
from cleanscore.spec import AuditSpec, BenchmarkSpec, ModelSpec
from cleanscore.store.runs import Output, Run
from cleanscore.tasks.calibrate import publish_calibration
from cleanscore.tasks.stage import Stage, Tables, stage_task

logger = logging.getLogger(__name__)

_JUDGED = [JUDGING, VERDICTS, CASES]


@stage_task("judge {model.name} on {benchmark.name}")
def judge(
    run: Run,
    spec: AuditSpec,
    model: ModelSpec,
    benchmark: BenchmarkSpec,
    bank: Output,
    replies: Output,
) -> Output:
    """Grade one model's replies to one benchmark. Waits while the judge may give no scores."""
    grade_truncated, rules = spec.protocol.name == "paper", spec.judge
    writes = [OUTCOMES, *(_JUDGED if rules else [])]
    stage = Stage(run, "judge", 3, writes, model=model.name, benchmark=benchmark.name)

    def parse() -> tuple[list[tuple[Form, Reply]], pa.Table]:
        answered = pair_with_replies(forms_in(run.read(bank, FORMS)), run.read(replies, REPLIES))
        return answered, grade_replies(model.name, answered, grade_truncated=grade_truncated)

    if not rules:
        return stage.cached(
            lambda: {OUTCOMES: parse()[1]}, inputs=[bank, replies], settings=grade_truncated
        )
    ratings, pinned = stored_ratings(run.store), pinned_model(run, rules.model)
    trust, seed = trust_in(run.store, rules, pinned), spec.protocol.seed
    kinship = family_warnings(rules.model.model, [model.model])

    def build() -> Tables:
        answered, parsed = parse()
        open_cases = OpenCases.of(
            answered, parsed, grade_truncated=grade_truncated, sample=rules.sample, seed=seed
        )
        if not open_cases.cases:
            return {OUTCOMES: parsed} | {table: table.table([]) for table in _JUDGED}
        with asker_in(run, rules.model, refresh=stage.forced) as asker:
            judged = JudgedCases.of(model.name, Judge(rules, asker), open_cases, ratings, trust)
        if record := judged.trust.calibration:
            publish_calibration(f"{spec.name} {model.name} {benchmark.name}", record)
        cases = judged.cases_table(model.name, benchmark.name)
        if judged.refused:
            CASES.write(waiting_cases(run, model.name, benchmark.name), cases)
            raise Waiting(judged.next_step(run.id))
        judging = judged.judging(model.name, benchmark.name, kinship)
        for warning in judging.warnings:
            logger.warning("%s on %s: %s", model.name, benchmark.name, warning)
        return {
            OUTCOMES: judged.outcomes(),
            JUDGING: JUDGING.table([{"judging": judging.model_dump_json()}]),
            VERDICTS: judged.verdicts_table(model.name),
            CASES: cases,
        }

    digest = judge_digest(rules, pinned, pairs=False)
    asking = rules, digest, identity_in(run, rules.model), seed, kinship
    return stage.cached(
        build,
        inputs=[bank, replies],
        settings=(grade_truncated, asking, ratings, trust),
        reusable=lambda found: (
            not any(j.failed_calls for j in judgings_in(run.read(found, JUDGING)))
        ),
    )
