"""The register stage: the protocol and the banks, frozen before any model is asked."""

from cleanscore import registration
from cleanscore.forms.form import FORMS, forms_in
from cleanscore.registration import REGISTRATION, Registration
from cleanscore.spec import AuditSpec
from cleanscore.store.runs import Output, Run
from cleanscore.tasks.stage import Stage, stage_task


@stage_task("register {spec.name}")
def register(run: Run, spec: AuditSpec, banks: list[Output]) -> Output:
    """Register the audit, or fetch the registration that its name already has."""
    forms = [form for bank in banks for form in forms_in(run.read(bank, FORMS))]
    standing = registration.register(run.store, Registration.of(spec, forms))
    stage = Stage(run, "register", 1, [REGISTRATION])
    return stage.cached(lambda: {REGISTRATION: standing.to_table()}, settings=standing)
