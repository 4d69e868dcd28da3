"""From a bound on what fresh forms can see to a bound on all that a leak added."""

from cleanscore.analysis.figures import BoundAtShare, SurvivingShare, TotalInflation

PAPER_SHARE = SurvivingShare(
    share=0.7618,
    interval=(0.4956, 1.1293),
    origin="by Opoku and Banahene (2026), for rewording only, on other models and GSM8K",
    borrowed=True,
)
_SHARES = [step / 20 for step in range(20)]


def total_inflation(
    advantage_bound: float, public_accuracy: float, surviving: SurvivingShare
) -> TotalInflation:
    """A gap shows only 1 - share of a leak, so the whole is at most the bound over that."""
    visible = max(advantage_bound, 0)

    def bound_at(share: float) -> float | None:
        # A share below zero is noise: the whole is never less than the visible part.
        bound = visible / (1 - max(share, 0)) if share < 1 else public_accuracy
        return bound if bound < public_accuracy else None

    low, high = surviving.interval
    bound = bound_at(high)
    if bound is not None:
        finding = f"Total inflation is at most {100 * bound:.1f} points."
    elif high >= 1:
        finding = "There is no bound on total inflation: all of a leak may survive rewriting."
    else:
        finding = "There is no bound on total inflation below the whole public score."
    source = "is borrowed: it was measured" if surviving.borrowed else "was measured"
    share = f"The surviving share, {surviving.share:.0%} ({low:.0%} to {high:.0%}),"
    return TotalInflation(
        surviving=surviving,
        bound=bound,
        bound_at_estimate=bound_at(surviving.share),
        curve=[
            BoundAtShare(share=s, bound=min(visible / (1 - s), public_accuracy)) for s in _SHARES
        ],
        statement=f"{finding} {share} {source} {surviving.origin}.",
    )
