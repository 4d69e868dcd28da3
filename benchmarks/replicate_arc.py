"""Audit SmolLM2-1.7B-Instruct on the paper's 720 ARC forms, and compare the options chosen."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

from cleanscore.store import Store
from cleanscore.store.runs import Run

PAPER = Path(os.environ["CLEANSCORE_REFERENCE_DATA"]).resolve() / "paper"
AUDIT = {
    "name": "arc-replication",
    "protocol": "paper",
    "benchmarks": [
        {
            "name": "arc",
            "forms": str(PAPER / "banks/arc_matched_forms.csv"),
            "controls": str(PAPER / "banks/arc_control_bank.csv"),
            "population": 1165,
        }
    ],
    "models": ["HuggingFaceTB/SmolLM2-1.7B-Instruct"],
}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        audit_file = Path(folder, "audit.yaml")
        audit_file.write_text(json.dumps(AUDIT))
        subprocess.run([sys.executable, "-m", "cleanscore", "run", audit_file], check=True)
    run = Run.find(Store.open(), "arc-replication")
    ours = pd.read_parquet(run.folder / "tables/outcomes.parquet")
    theirs = pd.read_csv(PAPER / "outcomes/arc__SmolLM2-1.7B-Instruct.csv")
    both = ours.merge(theirs, on=["bank", "parent_id", "form"], validate="one_to_one")
    print(f"the paper's option on {(both.answer == both.predicted).sum()} of {len(both)} forms")


if __name__ == "__main__":
    main()
