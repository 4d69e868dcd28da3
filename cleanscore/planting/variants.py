"""The variant: a model that is compared with the original from which it was trained."""

from dataclasses import dataclass

from cleanscore.spec import ModelSpec
from cleanscore.spec.plant import Leak, PlantSpec


@dataclass(frozen=True, kw_only=True)
class Variant:
    """One original, arm, dose and seed; or a model that is `given`, trained elsewhere."""

    name: str
    original: ModelSpec
    leak: Leak
    dose: int = 1
    seed: int = 0
    given: ModelSpec | None = None


def variants_of(spec: PlantSpec) -> list[Variant]:
    """Every model that the file has trained, then those trained elsewhere."""
    originals = {model.name: model for model in spec.models}
    trained = [
        Variant(
            name=f"{name}+{arm.leak}-dose{dose}-seed{seed}",
            original=original,
            leak=arm.leak,
            dose=dose,
            seed=seed,
        )
        for name, original in originals.items()
        for arm in spec.plant.arms
        for dose in arm.doses
        for seed in arm.seeds
    ]
    return trained + [
        Variant(name=t.model.name, original=originals[t.original], leak=t.leak, given=t.model)
        for t in spec.plant.trained_elsewhere
    ]
