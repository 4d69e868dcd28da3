"""Everything about an audit that can be checked before any work is done or anything is spent."""

from cleanscore.engines import Model, check_runnable, resolve_model
from cleanscore.forms.preflight import check_benchmark
from cleanscore.inference import check_askable
from cleanscore.pinning import pin
from cleanscore.spec import AuditSpec
from cleanscore.store import Store
from cleanscore.store.runs import Run, StageRecord


def check_audit(spec: AuditSpec) -> list[Model]:
    """Check the audit's files, and resolve its models."""
    for benchmark in spec.benchmarks:
        check_benchmark(benchmark)
    return [resolve_model(model) for model in spec.every_model()]


def start_audit(spec: AuditSpec, store: Store, fresh: bool = False) -> Run:
    """Check the audit and that this machine can ask its models, then create its run."""
    models = check_audit(spec)
    check_askable(spec)
    for model in models:
        check_runnable(model.spec)
    settings = spec.model_dump(mode="json")
    run = Run.create(store, flow="audit", name=spec.name, settings=settings, fresh=fresh)
    for model in models:
        pin(run, model)
    return run


def planned_stages(spec: AuditSpec) -> list[StageRecord]:
    """The stages that the audit flow will have."""
    models, benchmarks = [m.name for m in spec.models], [b.name for b in spec.benchmarks]
    return [
        *(StageRecord(stage=s, benchmark=b) for s in ("sample", "paraphrase") for b in benchmarks),
        *(StageRecord(stage="infer", model=m) for m in models),
        *(StageRecord(stage="judge", model=m, benchmark=b) for m in models for b in benchmarks),
        *(StageRecord(stage=s) for s in ("register", "analyze", "report")),
    ]
