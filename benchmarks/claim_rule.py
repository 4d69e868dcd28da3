"""Power and false alarms of the claim rules, coverage of the betting interval, and `plan`.

Usage: python benchmarks/claim_rule.py
"""

import os
from itertools import product
from pathlib import Path

import numpy as np

from cleanscore.analysis import analyze_outcomes
from cleanscore.analysis.planning import plan_audit
from cleanscore.inputs.outcomes import read_outcomes
from cleanscore.spec import Protocol
from cleanscore.stats.betting import betting_interval
from cleanscore.stats.estimate import estimate_means, lower_limit
from cleanscore.stats.paper import sensitivity_half_width
from cleanscore.stats.power import GSM8K_AUDIT, GSM8K_CONTROL, GapPool

RADIUS = 0.02
VALUES = np.linspace(-1, 1, 5)


def pool(down=0.0, up=0.0, halves=0.0):
    return GapPool(VALUES, np.array([down, halves, 1 - down - up - 2 * halves, halves, up]))


def edge_of_null():
    """By kind, pairs of audit and control pools whose mean gaps differ by exactly the radius."""
    dense = [GSM8K_AUDIT, GSM8K_CONTROL, pool(0.2, 0.2, 0.2), pool(0.45, 0.45)]
    sparse = [pool(), pool(0.005, 0.005), pool(0.01, 0.01), pool(0.03, 0.03), pool(halves=0.02)]
    rates = (0.01, 0.03, 0.05, 0.08, 0.12, 0.2, 0.35, 0.6)
    shapes = list(product(rates, (0, 0.25)))
    return {
        "dense": [(p.leaked(RADIUS), p) for p in dense],
        "sparse": [(p.leaked(RADIUS), p) for p in sparse],
        "skewed up": [(pool(k * q, q + RADIUS), pool(k * q, q)) for q, k in shapes],
        "skewed down": [(pool(q, k * q), pool(q + RADIUS, k * q)) for q, k in shapes],
        "unlike banks": [
            *[(pool(up=RADIUS), pool(q, q)) for q in (0.05, 0.2)],
            *[(pool(q, q + RADIUS), pool()) for q in (0.05, 0.2)],
        ],
    }


def false_alarms(audit, control, n, m, *, alpha, draws, rng):
    gap = estimate_means(VALUES, audit.draw(n, draws, rng))
    control_gap = estimate_means(VALUES, control.draw(m, draws, rng))
    return float(np.mean(lower_limit(gap, -control_gap, alpha=alpha) > RADIUS))


def planted_power(effect, n, m, *, alpha=0.05, paper=False, draws, rng):
    """As the paper simulates it: exactly effect * n of the drawn zero gaps become 1."""
    counts = GSM8K_AUDIT.draw(n, draws, rng)
    leaked = np.minimum(round(effect * n), counts[:, 2])
    gap = estimate_means(VALUES, counts + np.outer(leaked, [0, 0, -1, 0, 1]))
    control = estimate_means(VALUES, GSM8K_CONTROL.draw(m, draws, rng))
    if not paper:
        return float(np.mean(lower_limit(gap, -control, alpha=alpha) > RADIUS))
    half_width = sensitivity_half_width(gap, control, alpha=alpha, unsampled=1 - n / 1319)
    return float(np.mean(gap.value - control.value - half_width > RADIUS))


def coverage(gaps, n, *, population=None, draws, rng):
    covered = 0
    for _ in range(draws):
        frame = rng.choice(gaps.values, population or n, p=gaps.shares)
        truth = frame.mean() if population else gaps.mean
        low, high = betting_interval(frame[:n], alpha=0.05, population=population, rng=rng)
        covered += low - 1e-9 <= truth <= high + 1e-9
    return covered / draws


def show_power(rng):
    rules = {"paper": {"paper": True}, "default": {}, "default, five models": {"alpha": 0.01}}
    for name, rule in rules.items():
        found = [
            planted_power(e / 100, 200, 60, draws=100_000, rng=rng, **rule) for e in (5, 10, 15, 20)
        ]
        print(f"power at 5, 10, 15 and 20 points, {name}:", *(f"{p:.1%}" for p in found))


def show_false_alarms(rng, draws=20_000):
    sizes = list(product((25, 50, 100, 200, 1000), (25, 60, 300, 1000)))
    for (kind, pairs), models in product(edge_of_null().items(), (1, 5)):
        rates = np.array(
            [
                false_alarms(*pair, *size, alpha=0.05 / models, draws=draws, rng=rng)
                for pair, size in product(pairs, sizes)
            ]
        )
        family = 1 - (1 - rates) ** models
        print(
            f"any false alarm in {models} independent, {kind}, {len(rates)} settings: "
            f"mean {family.mean():.2%}, most {family.max():.2%}"
        )
    pair = GSM8K_AUDIT.leaked(RADIUS - GSM8K_AUDIT.mean + GSM8K_CONTROL.mean), GSM8K_CONTROL
    rate = false_alarms(*pair, 200, 60, alpha=0.01, draws=400_000, rng=rng)
    print(f"any false alarm in 5 independent, GSM8K pools, 200 and 60: {1 - (1 - rate) ** 5:.2%}")


def show_betting(rng):
    pools = [GSM8K_AUDIT, pool(0.45, 0.45), pool(0.01, 0.01), pool(up=0.05), pool(down=0.3)]
    found = [
        coverage(gaps, n, population=population, draws=2_000, rng=rng)
        for gaps, n, population in product(pools, (25, 200, 1000), (None, 1319))
    ]
    print(f"betting coverage in {len(found)} settings: {min(found):.1%} to {max(found):.1%}")
    files = sorted(Path(os.environ["CLEANSCORE_REFERENCE_DATA"], "paper/outcomes").glob("*.csv"))
    outcomes, hoeffding = read_outcomes(files), 2 * np.sqrt(2 * np.log(40) / 200)
    for populations in ({"gsm8k": 1319, "arc": 1165}, {}):
        results = analyze_outcomes(outcomes, Protocol(), populations=populations)
        widths = [np.ptp(result.distribution_free_interval) / hoeffding for result in results]
        print(f"width over Hoeffding's, populations {populations}:", *(f"{w:.0%}" for w in widths))


def show_plans(rng):
    for effect, models in ((0.05, 1), (0.1, 1), (0.1, 5), (0.2, 1), (0.2, 5)):
        plan = plan_audit(effect, Protocol(), models=models)
        sizes, settings = (plan.n_parents, plan.n_controls), {"alpha": 0.05 / models, "rng": rng}
        control = GSM8K_CONTROL.leaked(GSM8K_AUDIT.mean - GSM8K_CONTROL.mean)
        drawn = false_alarms(GSM8K_AUDIT.leaked(effect), control, *sizes, draws=10**5, **settings)
        fixed = planted_power(effect, *sizes, draws=10**5, **settings)
        print(
            f"plan for {effect} and {models} models: {sizes}, stated {plan.power:.1%}, "
            f"reached {drawn:.1%}, with a fixed number of leaked parents {fixed:.1%}"
        )


if __name__ == "__main__":
    for show in (show_power, show_false_alarms, show_betting, show_plans):
        show(np.random.default_rng(2026))
