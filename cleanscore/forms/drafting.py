"""The writer's loop: draft, check, and redraft with the reason, a bounded number of times."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from cleanscore.forms.checks import faults_of
from cleanscore.forms.choice_rungs import FLIPPED
from cleanscore.forms.desk import Desk
from cleanscore.forms.drafts import DRAFTS, Draft
from cleanscore.forms.faults import Fault
from cleanscore.forms.form import OPTIONS, Form, IneligibleError, fresh_name, rng_for
from cleanscore.forms.records import Dropped, Written
from cleanscore.forms.shuffling import shuffled
from cleanscore.forms.solver import solves
from cleanscore.forms.writer import write
from cleanscore.spec import BenchmarkSpec, ModelSpec

logger = logging.getLogger(__name__)


def draft_forms(
    desk: Desk,
    writer: ModelSpec,
    parents: Sequence[Form],
    rung: str,
    benchmark: BenchmarkSpec,
    *,
    seed: int,
) -> Written:
    """The forms that passed on a written rung, and the parents that fell short of a full set."""
    families, dropped = [], []
    for parent in parents:
        try:
            families.append([DRAFTS[rung](parent, n, seed) for n in range(benchmark.fresh_forms)])
        except IneligibleError as error:
            dropped.append(Dropped.of(parent, rung, "ineligible", str(error)))
    drafts = [draft for family in families for draft in family]
    for attempt in range(1, benchmark.drafting.attempts + 1):
        if not (pending := [draft for draft in drafts if not draft.sound]):
            break
        _redraft(desk, writer, pending, benchmark)
        for family in families:
            _check(
                [d for d in family if d.attempt < attempt],
                [d for d in family if d.attempt == attempt],
            )
        _solve(desk, writer, [draft for draft in pending if draft.sound], benchmark)
        passed = sum(draft.sound for draft in drafts)
        message = "%s, %s: %d of %d drafts pass after attempt %d"
        logger.info(message, benchmark.name, rung, passed, len(drafts), attempt)
    for family in families:
        if reasons := dict.fromkeys(str(fault) for draft in family for fault in draft.faults):
            dropped.append(Dropped.of(family[0].parent, rung, "failed", "; ".join(reasons)))
    return Written([form for family in families for form in _finished(family, writer)], dropped)


def _redraft(
    desk: Desk, writer: ModelSpec, drafts: Sequence[Draft], benchmark: BenchmarkSpec
) -> None:
    orders = [draft.orders() for draft in drafts]
    texts = iter(write(desk, writer, [order for own in orders for order in own], benchmark))
    for draft, own in zip(drafts, orders, strict=True):
        draft.take(list(islice(texts, len(own))))


def _check(accepted: Sequence[Draft], new: Sequence[Draft]) -> None:
    """Check one parent's new drafts, against its public form and against each other."""
    siblings = [draft.form for draft in accepted if draft.form]
    for draft in new:
        assert draft.form is not None
        unwritten = {fault.option for fault in draft.faults}
        if None not in unwritten:
            faults = faults_of(draft.parent, draft.form, siblings, aligned=True)
            draft.faults += [fault for fault in faults if fault.option not in unwritten]
        if draft.sound:
            siblings.append(draft.form)


def _solve(
    desk: Desk, writer: ModelSpec, drafts: Sequence[Draft], benchmark: BenchmarkSpec
) -> None:
    # Nothing else can check a flipped form's new key, so the writer solves it if nobody else does.
    flipped = any(draft.rung == FLIPPED for draft in drafts)
    if (solver := benchmark.solver or (writer if flipped else None)) is None:
        return
    solved = solves(desk, solver, [draft.form for draft in drafts if draft.form], benchmark)
    missed = [draft for draft, right in zip(drafts, solved, strict=True) if not right]
    if not flipped:
        # To drop a parent that is merely too hard for the solver would make the sample easier.
        fair = solves(desk, solver, [draft.parent for draft in missed], benchmark)
        missed = [draft for draft, public_right in zip(missed, fair, strict=True) if public_right]
    for draft in missed:
        draft.faults.append(Fault("solver", "solved blind, it leads to another answer"))


def _finished(family: Sequence[Draft], writer: ModelSpec) -> list[Form]:
    """A parent's sound forms in random order, so that no slot collects the redrafts."""
    forms = [draft.form for draft in family if draft.form and draft.sound]
    rng = rng_for(family[0].parent, f"order of {family[0].rung}", family[0].seed)
    rng.shuffle(forms)
    forms = [replace(form, form=fresh_name(n), author=writer.name) for n, form in enumerate(forms)]
    return [shuffled(form, rng) if form.rung == OPTIONS else form for form in forms]
