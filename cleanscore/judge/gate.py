"""Whether a judge's verdicts may become scores."""

from dataclasses import dataclass

from cleanscore.engines import Model
from cleanscore.judge.calibration import Calibration, stored_calibrations
from cleanscore.judge.judge import judge_digest
from cleanscore.spec.judge import JudgeSpec
from cleanscore.store import Store


@dataclass(frozen=True)
class Trust:
    """The record that decides on a judge. `changed`: there is one, but for other settings."""

    calibration: Calibration | None
    changed: bool = False

    @property
    def criteria(self) -> set[str]:
        """The criteria that are calibrated."""
        found = self.calibration.criteria if self.calibration else []
        return {criterion.criterion for criterion in found if criterion.state == "calibrated"}

    @property
    def complete(self) -> bool:
        """Whether every criterion is."""
        return self.calibration is not None and self.calibration.state == "calibrated"

    @property
    def rejected(self) -> bool:
        """Whether the judge failed so clearly that more labels would not pass it."""
        return self.calibration is not None and _rejects(self.calibration)

    @property
    def standing(self) -> str:
        """The end of a sentence that begins with the judge's name."""
        if not (record := self.calibration):
            changed = "has changed since its calibration (rubric, prompt, model, decoding or gate)"
            return changed if self.changed else "has not been calibrated"
        if self.complete:
            return f"passed the gate on {record.name}"
        verb = "failed the gate" if record.state == "failed" else "has too few labels"
        return f"{verb} on {record.name} [{'; '.join(record.reasons)}]"

    def with_sample(self, own: Calibration) -> "Trust":
        """Weigh in a calibration on the very answers that are to be scored.

        A record that rejects the judge outright always decides. Failing that, one that passes it
        does: a small sample that merely cannot certify it does not undo a large one that did.
        """
        records = [own, *filter(None, [self.calibration])]
        return Trust(min(records, key=lambda r: (not _rejects(r), r.state != "calibrated")))


def trust_in(store: Store, spec: JudgeSpec, model: Model, *, pairs: bool = False) -> Trust:
    """What the latest calibration of exactly this judge says."""
    records, digest = stored_calibrations(store), judge_digest(spec, model, pairs=pairs)
    if own := [record for record in records if record.digest == digest]:
        return Trust(own[-1])
    alike = (spec.model.name, pairs)
    return Trust(None, changed=any(r.digest and (r.judge, r.pairs) == alike for r in records))


def _rejects(record: Calibration) -> bool:
    return any(m.rejects for criterion in record.criteria for m in criterion.measures.values())
