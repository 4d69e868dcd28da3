"""What earlier runs add to an audit: its looks at the data, and what endpoints were sent."""

import logging
from collections import Counter
from collections.abc import Sequence
from datetime import datetime

from pydantic import BaseModel

from cleanscore.analysis import RESULTS, Result, results_in
from cleanscore.engines import Model, read_usage
from cleanscore.store import DamagedFileError
from cleanscore.store.runs import Manifest, Run, manifests

logger = logging.getLogger(__name__)


class Finding(BaseModel):
    """One model on one benchmark, in one look."""

    model: str
    benchmark: str
    verdict: str
    gap: float | None
    gap_interval: tuple[float, float]
    uncalibrated: bool


class Look(BaseModel):
    """A run with new results. One that only repeats the last from the cache is no further look."""

    run: str
    created: datetime
    findings: list[Finding]


class VerdictChange(BaseModel):
    """A verdict that differs from the last one for the same model and benchmark."""

    model: str
    benchmark: str
    before: str
    now: str


class Exposure(BaseModel):
    """How often an endpoint has been sent these benchmarks' forms, by any audit in the store."""

    base_url: str
    runs: int
    requests: int
    tokens: int


def history_of(run: Run, results: Sequence[Result]) -> list[Look]:
    """The looks under this run's name, oldest first, ending with `results`."""
    this = run.manifest()
    looks: list[Look] = []
    last = None
    for manifest in manifests(run.store, name=this.name):
        if manifest.flow != this.flow or manifest.order > this.order:
            continue
        if (mark := _mark(manifest)) in (None, last):
            continue
        try:
            found = results if manifest.id == run.id else _results(Run(run.store, manifest.id))
        except DamagedFileError as error:
            logger.warning("%s; that run is left out of the history", error)
            continue
        if found:
            findings = [Finding.model_validate(result, from_attributes=True) for result in found]
            if looks and _only_adds_to(looks[-1], findings):
                looks.pop()
            looks.append(Look(run=manifest.id, created=manifest.created, findings=findings))
            last = mark
    return looks


def verdict_changes(history: Sequence[Look]) -> list[VerdictChange]:
    """What the latest look changed."""
    before = {(f.model, f.benchmark): f.verdict for look in history[:-1] for f in look.findings}
    return [
        VerdictChange(model=f.model, benchmark=f.benchmark, before=old, now=f.verdict)
        for look in history[-1:]
        for f in look.findings
        if (old := before.get((f.model, f.benchmark), f.verdict)) != f.verdict
    ]


def exposures(run: Run) -> list[Exposure]:
    """Every endpoint that was sent a benchmark of the same name, up to and including this run."""
    this = run.manifest()
    runs, requests, tokens = Counter[str](), Counter[str](), Counter[str]()
    for manifest in manifests(run.store):
        if manifest.created > this.created or not _benchmarks(manifest) & _benchmarks(this):
            continue
        specs = [Model.model_validate(model).spec for model in manifest.models.values()]
        addresses = {spec.name: spec.base_url for spec in specs}
        used = read_usage(Run(run.store, manifest.id).ledger)
        sent = [(url, usage) for name, usage in used.items() if (url := addresses.get(name))]
        runs.update({url for url, _ in sent})
        for url, usage in sent:
            requests[url] += usage.requests
            tokens[url] += usage.prompt_tokens + usage.completion_tokens
    return [
        Exposure(base_url=url, runs=runs[url], requests=requests[url], tokens=tokens[url])
        for url in sorted(runs)
    ]


def _mark(manifest: Manifest) -> tuple[str, list[str]] | None:
    """Equal for two runs exactly when the second neither asked anew nor found anything new."""
    stage = manifest.stages.get("analyze")
    if not stage or RESULTS.name not in stage.artifacts:
        return None
    models = (Model.model_validate(model) for model in manifest.models.values())
    return stage.artifacts[RESULTS.name].digest, sorted(m.identity(manifest.epoch) for m in models)


def _only_adds_to(look: Look, findings: list[Finding]) -> bool:
    """Completing a partial run, or adding a model, is no second look at the others."""
    return len(findings) > len(look.findings) and all(f in findings for f in look.findings)


def _results(run: Run) -> list[Result]:
    return results_in(run.table(RESULTS))


def _benchmarks(manifest: Manifest) -> set[str]:
    return {benchmark["name"] for benchmark in manifest.settings.get("benchmarks", ())}
