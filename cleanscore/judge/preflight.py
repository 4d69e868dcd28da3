"""What can be known about a judge before any model is asked."""

import logging
from collections.abc import Iterable

from cleanscore.engines import check_runnable, resolve_model
from cleanscore.errors import InputError
from cleanscore.forms.family import same_family
from cleanscore.forms.form import Form
from cleanscore.judge.case_files import read_labelled
from cleanscore.pinning import create_pinned
from cleanscore.spec import AuditSpec
from cleanscore.spec.judge import CalibrationSpec
from cleanscore.store import Store
from cleanscore.store.runs import Run

logger = logging.getLogger(__name__)


def check_judge(spec: AuditSpec, forms: Iterable[Form]) -> None:
    """Refuse free text that nobody would grade, and warn of a judge akin to an audited model."""
    if not spec.judge:
        if text := next((form for form in forms if form.kind == "text"), None):
            raise InputError(
                f"{text.benchmark}: parent {text.parent_id!r} has a free-text answer, which no "
                "parser can grade; name a model under `judge:` in the audit file"
            )
        return
    for warning in family_warnings(spec.judge.model.model, [m.model for m in spec.models]):
        logger.warning("%s", warning)


def start_calibration(spec: CalibrationSpec, store: Store, fresh: bool = False) -> Run:
    """Check the cases and the judge, then create the calibration's run."""
    read_labelled(spec)
    models = []
    if spec.judge:
        check_runnable(spec.judge.model)
        models.append(resolve_model(spec.judge.model))
    return create_pinned(store, "calibrate", spec, models, fresh)


def family_warnings(judge: str, models: Iterable[str]) -> list[str]:
    """A warning for each model of the judge's own family."""
    return [
        f"the judge {judge} and {model} are of one family, so they may share blind spots"
        for model in sorted(set(models))
        if same_family(judge, model)
    ]
