"""The report stage."""

from pathlib import Path

from prefect.events import emit_event

from cleanscore.report import words
from cleanscore.report.content import Report, collect
from cleanscore.report.history import verdict_changes
from cleanscore.report.render import (
    REPORT,
    main_figure,
    render_report,
    templates_digest,
    write_report,
)
from cleanscore.spec import AuditSpec
from cleanscore.store.files import slug
from cleanscore.store.runs import Output, Run
from cleanscore.tasks.publish import publish_figure, publish_table
from cleanscore.tasks.stage import Stage, Tables, stage_task

VERDICT_CHANGED = "cleanscore.verdict.changed"


@stage_task("report {spec.name}")
def report(run: Run, spec: AuditSpec, analyzed: Output) -> Output:
    """Write the report into the run's folder, and show its results in the UI."""
    content = collect(run, run.gather)

    def build() -> Tables:
        rendered = render_report(content)
        _announce_changes(run, content)
        return {REPORT: rendered}

    stage = Stage(run, "report", 1, [REPORT])
    output = stage.cached(build, inputs=[analyzed], settings=(content, templates_digest()))
    page = write_report(run.folder, run.gather(REPORT))
    publish_table(spec.name, "Results", _rows(content, page))
    publish_figure(spec.name, "Gaps", main_figure(content).encode())
    return output


def _announce_changes(run: Run, content: Report) -> None:
    if not content.history or content.history[-1].run != run.id:
        return  # This run only repeats a look, which has been announced.
    for change in verdict_changes(content.history):
        resource = {
            "prefect.resource.id": f"cleanscore.audit.{slug(content.name)}",
            "prefect.resource.name": content.name,
            "cleanscore.verdict": change.now,
        }
        emit_event(VERDICT_CHANGED, resource, payload={**change.model_dump(), "run": run.id})


def _rows(content: Report, page: Path) -> list[dict[str, object]]:
    return [
        {
            "model": result.model,
            "benchmark": result.benchmark,
            "verdict": result.verdict + (" (uncalibrated)" if result.uncalibrated else ""),
            "advantage at most": words.points(words.trusted_bound(result)),
            "gap, points": f"{words.points(result.gap)} ({words.span(result.gap_interval)})",
            "control gap": words.points(result.control_gap),
            "public": words.percent(result.public_accuracy),
            "fresh": words.percent(result.fresh_accuracy),
            "report": str(page),
        }
        for result in content.results
    ]
