"""The analysis of an audit's outcomes."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import pyarrow as pa

from cleanscore.analysis.figures import PaperFigures, Sensitivity, Verdict
from cleanscore.analysis.result import Result, RungResult
from cleanscore.errors import InputError
from cleanscore.forms.form import PUBLIC, WORDING
from cleanscore.spec import Protocol
from cleanscore.stats import half_widths, paper
from cleanscore.stats.randomisation import placebo_holds, randomisation_p, relabelled_gaps
from cleanscore.stats.types import Floats


def analyze_outcomes(
    outcomes: pa.Table, protocol: Protocol, *, populations: Mapping[str, int | None]
) -> list[Result]:
    """One result per model and benchmark in a table of `OUTCOMES`."""
    results = []
    frame = outcomes.to_pandas().astype({"correct": float})
    for (model, benchmark), rows in frame.groupby(["model", "benchmark"], sort=False):
        names = list(rows.rung[(rows.bank == "audit") & (rows.rung != PUBLIC)].unique())
        primary = protocol.primary_rung or (WORDING if WORDING in names else next(iter(names), ""))
        if primary not in names:
            raise InputError(
                f"{model} on {benchmark}: no fresh audit forms on the rung {primary!r}"
            )
        rungs = [_analyze_rung(rows, name, protocol, populations.get(benchmark)) for name in names]
        results.append(Result(**dict(rungs[names.index(primary)]), rungs=rungs))
    return results


def _correctness(rows: pd.DataFrame, bank: str, rung: str) -> Floats:
    """A row per parent with a graded public and fresh form, the public one first."""
    rows = rows[(rows.bank == bank) & rows.rung.isin([PUBLIC, rung])]
    if orphans := sorted(set(rows.parent_id) - set(rows.parent_id[rows.form == PUBLIC])):
        raise InputError(f"{rows.model.iloc[0]}: parent {orphans[0]!r} has no public form")
    wide = rows.pivot(index="parent_id", columns="form", values="correct")
    wide = wide.reindex(columns=[PUBLIC, *wide.columns.difference([PUBLIC])])
    return wide[wide[PUBLIC].notna() & (wide.count(axis=1) > 1)].to_numpy(dtype=float)


def _analyze_rung(
    rows: pd.DataFrame, rung: str, protocol: Protocol, population: int | None
) -> RungResult:
    model, benchmark = rows.model.iloc[0], rows.benchmark.iloc[0]
    audit, control = _correctness(rows, "audit", rung), _correctness(rows, "control", rung)
    if len(audit) < 2:
        raise InputError(f"{model} on {benchmark}: an interval needs two graded parents or more")
    if population and population < len(audit):
        raise InputError(f"{benchmark}: {len(audit)} parents exceed the population, {population}")
    alpha, gaps = protocol.alpha, relabelled_gaps(audit)[:, 0]
    controls = relabelled_gaps(control)[:, 0] if len(control) > 1 else None
    guarded = paper.guarded_interval(gaps, alpha=alpha, population=population)
    sensitivity = {
        radius: paper.sensitivity_interval(
            gaps, controls, radius=radius, alpha=alpha, population=population
        )
        for radius in sorted({*paper.RADII, protocol.radius})
        if controls is not None
    }
    claim = controls is not None and paper.claims(
        gaps, controls, radius=protocol.radius, alpha=alpha, population=population
    )
    verdict: Verdict
    if ungraded := int(rows.correct[rows.rung.isin([PUBLIC, rung])].isna().sum()):
        verdict, reason = "inconclusive", f"{ungraded} replies could not be graded"
    elif controls is None:
        verdict, reason = "inconclusive", "there are no controls to correct the gap with"
    elif sensitivity[protocol.radius].high < 0:
        verdict, reason = "controls_disagree", "fresh forms cost more on the controls"
    elif claim:
        verdict, reason = "advantage", "the gap exceeds what the controls and the radius explain"
    else:
        verdict, reason = "none_found", "the gap is within what chance and the controls explain"
    return RungResult(
        model=model,
        benchmark=benchmark,
        rung=rung,
        n_parents=len(gaps),
        n_nonzero=int(np.count_nonzero(gaps)),
        public_accuracy=audit[:, 0].mean(),
        fresh_accuracy=(audit[:, 0] - gaps).mean(),
        gap=gaps.mean(),
        gap_interval=guarded.interval,
        interval_method=guarded.method,
        randomisation_p=randomisation_p(audit, rng=np.random.default_rng(protocol.seed)),
        n_controls=len(control),
        control_public_accuracy=None if controls is None else control[:, 0].mean(),
        control_fresh_accuracy=None if controls is None else (control[:, 0] - controls).mean(),
        control_gap=None if controls is None else controls.mean(),
        sensitivity=[Sensitivity(radius=r, low=i.low, high=i.high) for r, i in sensitivity.items()],
        verdict=verdict,
        reason=reason,
        paper=PaperFigures(
            wald_half_width=half_widths.wald(gaps, alpha=alpha, population=population),
            hoeffding_half_width=half_widths.hoeffding(gaps, alpha=alpha),
            bernstein_half_width=half_widths.bernstein(gaps, alpha=alpha),
            control_half_width=None
            if controls is None
            else half_widths.wald(controls, alpha=alpha),
            placebo_holds=None if controls is None else placebo_holds(control),
            claim=claim,
        ),
    )
