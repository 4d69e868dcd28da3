"""Sharing inference out over a Dask cluster."""

from pydantic import Field, PositiveInt

from cleanscore.spec.base import Section


class DaskSpec(Section):
    """A running cluster whose workers see the store at the same path."""

    address: str = Field(pattern=r"^(tcp|tls)://")
    """The scheduler, such as `tcp://127.0.0.1:8786`."""
    gpu_resource: str | None = "GPU"
    """The worker resource of which a local model needs one unit. None runs it on any worker."""
    chunks: PositiveInt | None = None
    """Into how many parts a local model's forms are split. Defaults to one per fitting worker."""
