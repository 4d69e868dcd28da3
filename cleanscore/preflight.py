"""Everything about an audit that can be checked before any work is done or anything is spent."""

from cleanscore.engines import resolve_model
from cleanscore.forms.preflight import check_benchmark
from cleanscore.pinning import pin
from cleanscore.spec import AuditSpec
from cleanscore.store import Store
from cleanscore.store.runs import Run


def start_audit(spec: AuditSpec, store: Store, fresh: bool = False) -> Run:
    """Check the audit's files and models, then create its run."""
    for benchmark in spec.benchmarks:
        check_benchmark(benchmark)
    models = [resolve_model(model) for model in spec.models]
    settings = spec.model_dump(mode="json")
    run = Run.create(store, flow="audit", name=spec.name, settings=settings, fresh=fresh)
    for model in models:
        pin(run, model)
    return run
