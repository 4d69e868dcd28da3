"""A model as the grader of free text: verdicts, calibration, the gate, review by people."""
