"""The inflation estimate: on simulated models, and on ConStat's planted ones.

Usage: python benchmarks/inflation.py
"""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from cleanscore.analysis.inflation import estimate_inflation
from cleanscore.inputs.scores import read_scores
from cleanscore.stats.inflation import Accuracies, excess_of


def simulate(references, chance, public_n, unseen_n, *, worlds, rng):
    """Item-response models with a talent of their own for the public bank; banks differ."""
    alarms, finds, errors = [], [], []
    is_reference = np.arange(references + 2) < references

    def answers(ability, n, difficulty):
        known = expit(1.3 * (ability[:, None] - rng.normal(difficulty, 1.2, n)))
        return rng.random(known.shape) < chance + (1 - chance) * known

    for _ in range(worlds):
        ability = np.append(rng.uniform(-1.6, 2.2, references), rng.uniform(-1.6, 1.2, 2))
        talent = rng.normal(0, rng.choice([0.05, 0.15, 0.3]), len(ability))
        right = answers(ability + talent, public_n, 0)
        unleaked = right[-1].mean()
        right[-1] |= rng.random(public_n) < rng.uniform(0.1, 0.7)
        unseen = answers(rng.uniform(0.8, 1.2) * ability, unseen_n, rng.uniform(-1.6, 0.5))
        banks = [
            Accuracies(bank.mean(axis=1), np.full(len(bank), bank.shape[1]), chance)
            for bank in (right, unseen)
        ]
        unexposed, leaked = (
            excess_of(references + k, *banks, is_reference, alpha=0.05) for k in (0, 1)
        )
        alarms.append(unexposed.p < 0.05)
        finds.append(leaked.p < 0.05)
        errors.append(abs(leaked.expected - unleaked))
    return np.mean(alarms), np.mean(finds), np.mean(errors)


def score(truth, flagged, inflation):
    """Counted models flagged, reference rows flagged, and the mean error on counted models."""
    counted, real = truth.counted == 1, truth.public_accuracy - truth.unleaked_half_accuracy
    error = (inflation - real)[counted].abs().mean()
    return int(flagged[counted].sum()), int(flagged[truth.role == "reference"].sum()), float(error)


def main():
    rng = np.random.default_rng(2026)
    for chance in (0, 0.25):
        for references, *sizes in ((5, 200, 60), (8, 400, 300), (20, 1000, 800)):
            found = simulate(references, chance, *sizes, worlds=4_000, rng=rng)
            text = "false alarms {:.1%}, found {:.1%}, mean error {:.3f}".format(*found)
            print(f"chance {chance}, {references} references, sizes {sizes}: {text}")
    path = Path(os.environ["CLEANSCORE_REFERENCE_DATA"], "planted/constat_scores.csv")
    truth = pd.read_csv(path)
    print("ConStat:", score(truth, truth.constat_p < 0.05, truth.constat_inflation))
    for name, chances in (("CleanScore", {}), ("without ARC's chance level", {"arc": 0})):
        found = pd.DataFrame(map(dict, estimate_inflation(read_scores(path), chances=chances)))
        print(f"{name}:", score(truth, found.flagged, found.inflation))


if __name__ == "__main__":
    main()
