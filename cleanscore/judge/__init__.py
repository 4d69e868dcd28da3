"""The model judge: rubrics, verdicts, calibration and review."""
