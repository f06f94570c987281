"""Settings: `regimecast.toml`, overridden by `REGIMECAST_*` variables."""

from typing import Self

from pydantic import Field, model_validator
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict

from tasks.base.settings.operation import OperationSettings, S3Settings
from tasks.base.settings.providers import ProviderSettings
from tasks.base.settings.schedule import ScheduleSettings
from tasks.base.settings.section import Place
from tasks.base.settings.site import ImpactSettings, SiteSettings
from tasks.base.settings.sources import (
    AnalysisSettings,
    DriverSettings,
    EnsembleSettings,
    RegimeSettings,
    SimulationSettings,
)
from tasks.base.settings.training import TrainingSettings


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="REGIMECAST_",
        env_nested_delimiter="__",
        extra="forbid",
        frozen=True,
        hide_input_in_errors=True,
    )

    store: Place = Field("store", validate_default=True)
    analysis: AnalysisSettings = AnalysisSettings()
    ensemble: EnsembleSettings = EnsembleSettings()
    regimes: RegimeSettings = RegimeSettings()
    # None means the source's own drivers. When the table is given, only those in it are used.
    drivers: DriverSettings | None = None
    providers: ProviderSettings = ProviderSettings()
    site: SiteSettings = SiteSettings()
    impacts: tuple[ImpactSettings, ...] = ()
    s3: S3Settings = S3Settings()
    operation: OperationSettings = OperationSettings()
    schedule: ScheduleSettings = ScheduleSettings()
    training: TrainingSettings = TrainingSettings()
    simulation: SimulationSettings = SimulationSettings()

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return env_settings, init_settings

    @model_validator(mode="after")
    def _one_world(self) -> Self:
        if self.ensemble.source != "none" and self.simulated != (
            self.ensemble.source == "simulated"
        ):
            raise ValueError(
                "simulated and real data cannot be mixed; set both analysis.source and "
                'ensemble.source to "simulated", or neither'
            )
        return self

    @property
    def simulated(self) -> bool:
        return self.analysis.source == "simulated"

    @property
    def patterns(self) -> str:
        """The official patterns describe the real atmosphere, so a simulated one fits its own."""
        chosen = "patterns" in self.regimes.model_fields_set
        return "fit" if self.simulated and not chosen else self.regimes.patterns
