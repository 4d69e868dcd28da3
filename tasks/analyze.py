"""The analyze stage: from outcomes to results."""

import pyarrow as pa

from cleanscore.analysis import RESULTS, analyze_outcomes, results_table
from cleanscore.forms.sampling import FRAME
from cleanscore.grading.outcome import OUTCOMES
from cleanscore.spec import AuditSpec
from cleanscore.store.runs import Output, Run
from cleanscore.tasks.stage import Stage, Tables, stage_task


@stage_task("analyze {spec.name}")
def analyze(run: Run, spec: AuditSpec, registered: Output, graded: list[Output]) -> Output:
    """Apply the protocol to the outcomes of every model that got this far."""
    populations = {row["benchmark"]: row["population"] for row in run.gather(FRAME).to_pylist()}

    def build() -> Tables:
        outcomes = pa.concat_tables(run.read(output, OUTCOMES) for output in graded)
        results = analyze_outcomes(outcomes, spec.protocol, populations=populations)
        return {RESULTS: results_table(results)}

    stage = Stage(run, "analyze", 2, [RESULTS])
    return stage.cached(build, inputs=[registered, *graded], settings=(spec.protocol, populations))
