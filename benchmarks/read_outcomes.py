"""Time and peak memory of `cleanscore analyze` on a large file of outcomes.

Usage: python benchmarks/read_outcomes.py [ROWS] [csv|jsonl]
"""

import json
import random
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

COLUMNS = ("model", "benchmark", "bank", "parent_id", "form", "correct")
FORMS = ("public", "fresh_1", "fresh_2", "fresh_3")
MODELS = 10


def main() -> None:
    rows, suffix = int(sys.argv[1]) if sys.argv[1:] else 10**6, [*sys.argv[2:], "csv"][0]
    rng = random.Random(0)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"outcomes.{suffix}")
        with path.open("w") as file:
            file.write(",".join(COLUMNS) + "\n" if suffix == "csv" else "")
            for row in range(rows):
                parent, model = divmod(row // len(FORMS), MODELS)
                bank, form = "audit" if parent % 5 else "control", FORMS[row % len(FORMS)]
                cells = (f"org/model-{model}", "b", bank, f"q{parent}", form, rng.choice("01"))
                record = dict(zip(COLUMNS, cells, strict=True))
                print(",".join(cells) if suffix == "csv" else json.dumps(record), file=file)
        command = [sys.executable, "-m", "cleanscore", "analyze", str(path), "--json"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds, mebibytes = used.ru_utime + used.ru_stime, used.ru_maxrss >> 10
    print(f"{rows:,} rows of {suffix}: {seconds:.0f} s of CPU, {mebibytes} MiB at the peak")


if __name__ == "__main__":
    main()
