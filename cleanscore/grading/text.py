"""Grading one piece of generated text."""

import re
from collections.abc import Sequence
from fractions import Fraction

from cleanscore.forms.form import LETTERS, Kind
from cleanscore.grading.outcome import Grade

_NUMBER = r"-?\d[\d,]*(?:\.\d+)?"
_CUE = r"(?i:answer)(?: is)?[\s:*$(]*"


def grade_text(kind: Kind, reply: str, gold: str, options: Sequence[str] = ()) -> Grade:
    """Read the answer out of `reply`, then compare it with `gold`."""
    if kind == "number":
        found = re.findall(f"{_CUE}({_NUMBER})", reply) or re.findall(_NUMBER, reply)
        answer = found[-1].replace(",", "") if found else None
        correct = answer is not None and Fraction(answer) == Fraction(gold.replace(",", ""))
    elif kind == "choice":
        letter = f"([{LETTERS[: len(options)]}])"
        found = re.findall(rf"{_CUE}{letter}\b", reply) or re.findall(
            rf"^[\s*(]*{letter}(?:[.):]|\s*$)", reply
        )
        answer = found[-1] if found else None
        correct = answer == gold
    else:
        return Grade(None, "unresolved")
    if answer is None:
        return Grade(False, "unparsed")
    return Grade(correct, "correct" if correct else "wrong", answer)
