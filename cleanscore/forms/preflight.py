"""What can be checked of a benchmark before any model is asked."""

from cleanscore.errors import InputError
from cleanscore.forms.form import PUBLIC
from cleanscore.inputs.banks import read_bank
from cleanscore.spec import BenchmarkSpec


def check_benchmark(benchmark: BenchmarkSpec) -> None:
    """Raise `InputError` if its files cannot be read, or contradict its settings."""
    forms = read_bank(benchmark.forms, benchmark=benchmark.name, bank="audit")
    if benchmark.controls:
        read_bank(benchmark.controls, benchmark=benchmark.name, bank="control")
    parents = sum(form.form == PUBLIC for form in forms)
    if (benchmark.sample or 0) > parents:
        raise InputError(
            f"{benchmark.forms}: cannot sample {benchmark.sample} of {parents} parents"
        )
    if (benchmark.population or parents) < parents:
        raise InputError(f"{benchmark.forms}: its {parents} parents exceed the population")
