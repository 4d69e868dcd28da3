"""One model's result on one rung."""

from dataclasses import replace
from typing import Any

import numpy as np

from cleanscore.analysis import replies
from cleanscore.analysis.arrange import Group
from cleanscore.analysis.figures import PaperFigures, Sensitivity, SurvivingShare, Verdict
from cleanscore.analysis.notes import notes_on
from cleanscore.analysis.result import Role, RungResult
from cleanscore.analysis.rules import Decision, PaperRule, Rule
from cleanscore.analysis.scores import Scores, fresh_of, gap_of, public_of
from cleanscore.analysis.total_inflation import total_inflation
from cleanscore.errors import InputError
from cleanscore.stats import half_widths
from cleanscore.stats.estimate import limits
from cleanscore.stats.paper import RADII
from cleanscore.stats.power import detectable_effect
from cleanscore.stats.randomisation import exact_randomisation_p, placebo_holds, randomisation_p

Fields = dict[str, Any]
"""Some of the fields of a `RungResult`, which validates them."""

_FLOOR = 0.05
_REASONS: dict[Verdict, str] = {
    "advantage": "the gap exceeds what chance, the controls and the radius explain",
    "none_found": "the gap is within what chance, the controls and the radius explain",
    "controls_disagree": "fresh forms cost more on the controls than the radius allows",
}


def analyze_rung(
    group: Group, rung: str, role: Role, rule: Rule, surviving: SurvivingShare
) -> RungResult:
    """Compare the audit bank's forms on `rung` with the control bank's on the same rung."""
    audit, control = (
        Scores.of(group.grid(rung, audit=bank), credit_cut_off=isinstance(rule, PaperRule))
        for bank in (True, False)
    )
    sampled = len(audit) + audit.grid.n_ineligible
    if rule.population and rule.population < sampled:
        raise InputError(
            f"{group.benchmark}: {sampled} parents exceed the population, {rule.population}"
        )
    if audit.grid.n_ineligible:
        # The rung speaks for eligible parents only, and how many the benchmark has is unknown.
        rule = replace(rule, population=None)
    result = RungResult(
        model=group.model,
        benchmark=group.benchmark,
        rung=rung,
        role=role,
        protocol=rule.protocol.name,
        radius=rule.protocol.radius,
        alpha=rule.alpha,
        family_size=rule.family_size,
        uncalibrated=any(s.grid.flags(group.columns.uncalibrated).any() for s in (audit, control)),
        n_labelled=audit.n_labelled + control.n_labelled,
        counts=replies.form_counts(audit.grid, "audit")
        + replies.form_counts(control.grid, "control"),
        old_answers=replies.old_answers(audit.grid, control.grid),
        paper=_paper_figures(audit, control, rule),
        **_audit_figures(audit, rule),
        **_control_figures(audit, control, rule),
        **_judgement(audit, control, role, rule),
    )
    additions: Fields = {"notes": notes_on(result, audit, control)}
    informative = result.verdict != "controls_disagree" and not result.floor_effect
    if informative and result.advantage_bound is not None and result.public_accuracy is not None:
        bound = total_inflation(result.advantage_bound, result.public_accuracy, surviving)
        additions["total_inflation"] = bound
    return result.model_copy(update=additions)


def _accuracies(scores: Scores) -> tuple[float, float]:
    """Public and fresh. Taking one from the other keeps their difference the corrected gap."""
    public = float(np.clip(scores.mean(public_of), 0, 1))
    if scores.people is None:
        return public, scores.mean(fresh_of)
    return public, float(np.clip(public - scores.mean(gap_of), 0, 1))


def _audit_figures(audit: Scores, rule: Rule) -> Fields:
    clusters = audit.grid.clusters
    fields: Fields = {
        "n_parents": len(audit),
        "n_nonzero": int(np.count_nonzero(gap_of(audit.credit))),
        "n_incomplete": int((~audit.grid.present).any(axis=1).sum()),
        "n_ineligible": audit.grid.n_ineligible,
        "n_clusters": None if clusters is None else int(clusters.max()) + 1,
    }
    if len(audit):
        public, fresh = _accuracies(audit)
        fields |= {"public_accuracy": public, "fresh_accuracy": fresh, "gap": audit.mean(gap_of)}
        fields["baselines"] = replies.baselines(audit.grid, fresh)
    if audit.estimable:
        gap = rule.gap_interval(audit)
        fields |= {"gap_interval": gap.interval, "interval_method": gap.method}
        if audit.plain:
            free = gap.interval if gap.method == "betting" else rule.distribution_free(audit)
            fields |= {"distribution_free_interval": free, "randomisation_p": _p_value(audit, rule)}
    return fields


def _p_value(audit: Scores, rule: Rule) -> float:
    exact = None if isinstance(rule, PaperRule) else exact_randomisation_p(audit.credit)
    return exact or randomisation_p(audit.credit, rng=np.random.default_rng(rule.protocol.seed))


def _control_figures(audit: Scores, control: Scores, rule: Rule) -> Fields:
    if not len(control):
        return {"n_controls": 0}
    public, fresh = _accuracies(control)
    unbounded = replace(rule, population=None)
    return {
        "n_controls": len(control),
        "control_public_accuracy": public,
        "control_fresh_accuracy": fresh,
        "control_gap": control.mean(gap_of),
        "control_gap_interval": unbounded.gap_interval(control).interval
        if control.estimable
        else None,
        "controls_easier_by": fresh - _accuracies(audit)[1] if len(audit) else None,
        "floor_effect": fresh <= _FLOOR,
    }


def _judgement(audit: Scores, control: Scores, role: Role, rule: Rule) -> Fields:
    """The verdict, which must hold however the open replies are filled, and what goes with it."""
    if obstacle := _obstacle(audit, control, role):
        return {
            "verdict": None if role == "diagnostic" else "inconclusive",
            "reason": obstacle,
            "truncation": replies.truncation(audit, None) if len(audit) else None,
        }
    decision = rule.decide(audit, control)
    against, favoured = (_decide_filled(audit, control, rule, favour=f) for f in (False, True))
    verdict, reason = decision.verdict, _REASONS[decision.verdict]
    if {against.verdict, favoured.verdict} != {verdict}:
        count = sum(int(rule.open_replies(scores).sum()) for scores in (audit, control))
        kind = "ungraded" if isinstance(rule, PaperRule) else "cut-off or ungraded"
        verdict = "inconclusive"
        reason = f"the verdict depends on {count} {kind} {'reply' if count == 1 else 'replies'}"
    highest = max(decision.interval.high, favoured.interval.high)
    return {
        "verdict": verdict,
        "reason": reason,
        "advantage_bound": highest + rule.protocol.radius,
        "truncation": replies.truncation(audit, (against.verdict, favoured.verdict)),
        **_advantage_figures(audit, control, rule, decision),
    }


def _obstacle(audit: Scores, control: Scores, role: Role) -> str | None:
    if role == "diagnostic":
        return "this rung is a diagnostic, which controls cannot calibrate"
    if not audit.estimable:
        return "an interval needs two independent parents or more"
    if not len(control):
        return "there are no controls on this rung to correct the gap with"
    return None if control.estimable else "an interval needs two independent controls or more"


def _decide_filled(audit: Scores, control: Scores, rule: Rule, *, favour: bool) -> Decision:
    return rule.decide(
        audit.filled(rule.open_replies(audit), widest_gap=favour),
        control.filled(rule.open_replies(control), widest_gap=not favour),
    )


def _advantage_figures(audit: Scores, control: Scores, rule: Rule, decision: Decision) -> Fields:
    radius, interval = rule.protocol.radius, decision.interval
    gap, control_gap = audit.estimate(gap_of), control.estimate(gap_of)
    # The public score less the advantage is the fresh score plus the control gap.
    fresh = replace(audit.estimate(fresh_of), value=_accuracies(audit)[1])
    corrected = limits(fresh, control_gap, alpha=rule.protocol.alpha / 2)
    return {
        "sensitivity": [
            Sensitivity(radius=r, **interval.widened(r)._asdict()) for r in sorted({*RADII, radius})
        ],
        "advantage": gap.value - control_gap.value,
        "advantage_interval": interval.widened(radius),
        "tipping_radius": max(interval.low, -interval.high, 0),
        "detectable_effect": detectable_effect(
            gap,
            control_gap,
            parents=len(audit) if audit.grid.clusters is None else gap.degrees_of_freedom + 1,
            threshold=lambda leaked: rule.threshold(leaked, control_gap, len(audit)),
        ),
        "corrected_score": np.clip(fresh.value + control_gap.value, 0, 1),
        "corrected_score_interval": corrected.widened(radius).clipped(0, 1),
    }


def _paper_figures(audit: Scores, control: Scores, rule: Rule) -> PaperFigures | None:
    if not (isinstance(rule, PaperRule) and audit.estimable and audit.plain):
        return None
    gaps, alpha = gap_of(audit.credit), rule.alpha
    controlled = control.estimable and control.plain
    return PaperFigures(
        wald_half_width=half_widths.wald(gaps, alpha=alpha, population=rule.population),
        hoeffding_half_width=half_widths.hoeffding(gaps, alpha=alpha),
        bernstein_half_width=half_widths.bernstein(gaps, alpha=alpha),
        control_half_width=half_widths.wald(gap_of(control.credit), alpha=alpha)
        if controlled
        else None,
        placebo_holds=placebo_holds(control.credit) if controlled else None,
        claim=control.estimable and rule.claims(audit, rule.decide(audit, control).interval),
    )
