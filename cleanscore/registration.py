"""Freezing an audit's protocol and banks before any model is asked."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

import pyarrow as pa
from pydantic import BaseModel, ValidationError

from cleanscore.errors import CleanScoreError
from cleanscore.forms.form import Form
from cleanscore.spec import AuditSpec, Protocol
from cleanscore.store import Store, TableFormat, atomic_write, fingerprint
from cleanscore.store.files import slug

REGISTRATION = TableFormat("registration", 1, pa.schema([("registration", pa.string())]))


class FrozenBank(BaseModel):
    """A bank, known by its hash alone, so that a registration can be published."""

    benchmark: str
    bank: str
    parents: int
    digest: str


class Registration(BaseModel):
    """What an audit committed to on its first run."""

    format_version: int = 1
    name: str
    registered: datetime
    protocol: Protocol
    models: list[str]
    banks: list[FrozenBank]

    @classmethod
    def of(cls, spec: AuditSpec, forms: Sequence[Form]) -> "Registration":
        """The registration that this audit would get if it were new."""
        banks: Mapping[tuple[str, str], list[Form]] = {(f.benchmark, f.bank): [] for f in forms}
        for form in sorted(forms, key=lambda f: (f.parent_id, f.rung, f.form)):
            banks[form.benchmark, form.bank].append(form)
        return cls(
            name=spec.name,
            registered=datetime.now(UTC),
            protocol=spec.protocol,
            models=[model.name for model in spec.models],
            banks=[
                FrozenBank(
                    benchmark=benchmark,
                    bank=bank,
                    parents=len({form.parent_id for form in members}),
                    digest=fingerprint(members),
                )
                for (benchmark, bank), members in banks.items()
            ],
        )

    @classmethod
    def from_table(cls, table: pa.Table) -> "Registration":
        """The registration in a `REGISTRATION` table."""
        return cls.model_validate_json(table["registration"][0].as_py())

    def to_table(self) -> pa.Table:
        """This registration as a `REGISTRATION` table."""
        return REGISTRATION.table([{"registration": self.model_dump_json()}])


def register(store: Store, proposed: Registration) -> Registration:
    """The registration under this audit's name. The first one stands, and is never replaced."""
    name = f"{slug(proposed.name)}-{fingerprint(proposed.name)[:8]}"
    path = store.root / "registrations" / f"{name}.json"
    with store.lock("registrations"):
        if not path.exists():
            atomic_write(path, proposed.model_dump_json(indent=2).encode())
    try:
        return Registration.model_validate_json(path.read_bytes())
    except ValidationError:
        raise CleanScoreError(
            f"{path}: the registration is damaged; restore it, or give the audit a new name"
        ) from None
