"""Settings for training."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from postproc.methods.base import Options
from tasks.base.settings.section import AnyCase, Section


class TrainingSettings(Section):
    """The [training] table."""

    seed: int = Field(Options.seed, ge=0, lt=2**31)
    """The same seed and data give the same release."""
    folds: int = Field(Options.folds, ge=3, le=10)
    """For calibration, selection and weights."""
    network_seeds: int = Field(Options.network_seeds, ge=1, le=100)
    """How many networks each forecast averages."""
    selection: Annotated[Literal["screened", "exhaustive"], AnyCase] = Options.selection
    """Of the networks' predictors. `exhaustive` finds non-linear effects, and takes far longer."""
    genetic: Annotated[Literal["default", "paper"], AnyCase] = Options.genetic
    """The blend's search. The paper's adaptive mutation rate sticks at its upper bound."""
    device: str = Field(Options.device, pattern=r"^(cpu|cuda|mps|xpu)(:\d+)?$")
    """Or `cuda`, `mps` or `xpu`, none of which has been tested."""
    methods: tuple[str, ...] | None = None
    """The methods to fit; by default all that the inputs allow."""

    @field_validator("methods")
    @classmethod
    def _blend_means_all(cls, names: tuple[str, ...] | None) -> tuple[str, ...] | None:
        return None if set(names or ()) == {"blend"} else names

    def options(self) -> Options:
        if self.device != "cpu":
            # Imported here because PyTorch is slow to load.
            from postproc.learning.networks import require_device

            require_device(self.device)
        return Options(**self.model_dump())
