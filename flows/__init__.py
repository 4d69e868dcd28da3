"""The Prefect flows, and what runs them."""

import cleanscore.tasks  # noqa: F401 - turns telemetry off before Prefect is imported
