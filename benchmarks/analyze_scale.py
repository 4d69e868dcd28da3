"""Time and peak memory of `cleanscore analyze` on a hundred thousand and a million outcomes.

Usage: python benchmarks/analyze_scale.py
"""

import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path


def write_outcomes(path, rows, models):
    rng = random.Random(0)
    with path.open("w") as file:
        file.write("model,benchmark,bank,parent_id,form,correct,truncated\n")
        for model in range(models):
            for parent in range(-(-rows // (3 * models))):
                key = f"model-{model},sums,{'audit' if parent % 5 else 'control'},parent_{parent}"
                for form in ("public", "fresh_1", "fresh_2"):
                    file.write(f"{key},{form},{rng.random() < 0.6:d},{rng.random() < 0.01:d}\n")


def measure(path):
    """CPU seconds, which other work on the machine disturbs less than the clock, and MiB."""
    command = [sys.executable, "-m", "cleanscore", "analyze", str(path), "--json"]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("analyze failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for models in (1, 50):
            for rows in (100_000, 1_000_000):
                write_outcomes(path := Path(folder, "outcomes.csv"), rows, models)
                print(
                    "{} models, {:,} rows: {:.1f} s, {:.0f} MiB".format(
                        models, rows, *measure(path)
                    )
                )
