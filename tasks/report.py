"""The report stage."""

from cleanscore.analysis import RESULTS, results_in
from cleanscore.report.render import REPORT, render_report
from cleanscore.spec import AuditSpec
from cleanscore.store import atomic_write
from cleanscore.store.runs import Output, Run
from cleanscore.tasks.stage import Stage, Tables, stage_task


@stage_task("report {spec.name}")
def report(run: Run, spec: AuditSpec, analyzed: Output) -> Output:
    """Write the report into the run's folder."""
    stages = run.manifest().stages.values()
    failures = sorted(f"{s.label}: {s.message}" for s in stages if s.message)

    def build() -> Tables:
        files = render_report(spec.name, results_in(run.read(analyzed, RESULTS)), failures)
        return {REPORT: REPORT.table({"file": f, "content": text} for f, text in files.items())}

    stage = Stage(run, "report", 1, [REPORT])
    output = stage.cached(build, inputs=[analyzed], settings=(spec.name, failures))
    for row in run.gather(REPORT).to_pylist():
        atomic_write(run.folder / row["file"], row["content"].encode())
    return output
