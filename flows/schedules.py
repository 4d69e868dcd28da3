"""Scheduled audits, each of which is a Prefect deployment of the audit flow."""

from dataclasses import dataclass
from pathlib import Path

from prefect import get_client
from prefect.client.schemas.actions import DeploymentScheduleCreate
from prefect.client.schemas.filters import DeploymentFilter, DeploymentFilterTags
from prefect.client.schemas.responses import DeploymentResponse
from prefect.client.schemas.schedules import CronSchedule
from prefect.utilities.callables import parameter_schema
from pydantic import ValidationError

from cleanscore.errors import InputError, suggest
from cleanscore.flows.audit import audit
from cleanscore.flows.service import WORK_POOL, prepare_server
from cleanscore.store import Store, fingerprint
from cleanscore.store.files import slug

_TAG = "cleanscore"


@dataclass(frozen=True)
class ScheduledAudit:
    """A row of `cleanscore schedule --list`."""

    name: str
    cron: str
    timezone: str | None
    audit_file: str


def parse_cron(cron: str, timezone: str) -> CronSchedule:
    """The schedule, or an error that says which half is wrong."""
    try:
        return CronSchedule(cron=cron, timezone=timezone)
    except ValidationError as error:
        if error.errors()[0]["loc"] == ("cron",):
            raise InputError(f"--cron: {cron!r} is not a cron line such as '0 6 * * 1'") from None
        raise InputError(f"--timezone: {timezone!r} is not a zone such as Europe/Paris") from None


def add_schedule(name: str, audit_file: Path, store: Store, schedule: CronSchedule) -> None:
    """Schedule an audit, replacing any schedule of the same name."""
    prepare_server()
    with get_client(sync_client=True) as client:
        client.create_deployment(
            client.create_flow(audit),
            name=_deployment_name(name),
            description=audit.description,
            entrypoint=f"{audit.fn.__module__}.{audit.fn.__name__}",
            pull_steps=[],
            work_pool_name=WORK_POOL,
            schedules=[DeploymentScheduleCreate(schedule=schedule)],
            concurrency_limit=1,
            parameters={"audit_file": str(audit_file.resolve()), "store": str(store.root)},
            parameter_openapi_schema=parameter_schema(audit.fn).model_dump_for_openapi(),
            tags=[_TAG],
        )


def list_schedules() -> list[ScheduledAudit]:
    """Every scheduled audit."""
    return [
        ScheduledAudit(d.name, s.schedule.cron, s.schedule.timezone, d.parameters["audit_file"])
        for d in _deployments()
        for s in d.schedules
        if isinstance(s.schedule, CronSchedule) and "audit_file" in d.parameters
    ]


def remove_schedule(name: str) -> None:
    """Stop scheduling an audit. Its past runs stay."""
    known = {deployment.name: deployment.id for deployment in _deployments()}
    if not (found := known.get(name) or known.get(_deployment_name(name))):
        hint = suggest(name, known) if known else "there are none"
        raise InputError(f"no scheduled audit {name!r}; {hint}")
    with get_client(sync_client=True) as client:
        client.delete_deployment(found)


def _deployment_name(name: str) -> str:
    # Prefect refuses some characters; the hash keeps apart names that differ only in those.
    return name if slug(name) == name else f"{slug(name)}-{fingerprint(name)[:6]}"


def _deployments() -> list[DeploymentResponse]:
    ours = DeploymentFilter(tags=DeploymentFilterTags(all_=[_TAG]))
    with get_client(sync_client=True) as client:
        return client.read_deployments(deployment_filter=ours)
