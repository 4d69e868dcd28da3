"""Filling in the report's templates."""

from collections.abc import Sequence

import pyarrow as pa
from jinja2 import Environment, PackageLoader, StrictUndefined

from cleanscore.analysis import Result
from cleanscore.store import TableFormat

REPORT = TableFormat("report", 1, pa.schema([("file", pa.string()), ("content", pa.string())]))


def render_report(name: str, results: Sequence[Result], failures: Sequence[str]) -> dict[str, str]:
    """The report's files, by name."""
    environment = Environment(
        loader=PackageLoader("cleanscore.report"), autoescape=True, undefined=StrictUndefined
    )
    reach = max((abs(end) for r in results for end in r.gap_interval), default=0) or 1
    page = environment.get_template("report.html.j2").render(
        name=name, results=results, failures=failures, x=lambda gap: f"{50 + 48 * gap / reach:.1f}%"
    )
    return {"report.html": page}
