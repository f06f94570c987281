"""Settings for training."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from postproc.methods.base import Options
from tasks.base.settings.section import AnyCase, Section


class TrainingSettings(Section):
    """The [training] table."""

    seed: int = Field(Options.seed, ge=0, lt=2**31)
    folds: int = Field(Options.folds, ge=3, le=10)
    network_seeds: int = Field(Options.network_seeds, ge=1, le=100)
    selection: Annotated[Literal["screened", "exhaustive"], AnyCase] = Options.selection
    genetic: Annotated[Literal["default", "paper"], AnyCase] = Options.genetic
    device: str = Field(Options.device, pattern=r"^(cpu|cuda|mps|xpu)(:\d+)?$")
    methods: tuple[str, ...] | None = None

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
