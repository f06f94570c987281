"""Settings: `regimecast.toml`, overridden by `REGIMECAST_*` variables."""

from typing import Self

from pydantic import Field, ValidationInfo, field_validator, model_validator
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict

from postproc.cases.delays import ANALYSIS_DELAY, ERA5_LAG, Delays
from postproc.methods import available_methods
from tasks.base.settings.drivers import PROVIDER, DriverTable
from tasks.base.settings.events import MAX_EVENTS, EventSettings, require_sense
from tasks.base.settings.operation import OperationSettings, S3Settings
from tasks.base.settings.providers import ProviderSettings
from tasks.base.settings.schedule import ScheduleSettings
from tasks.base.settings.section import Place
from tasks.base.settings.site import SIMULATED_IMPACTS, ImpactSettings, SiteSettings
from tasks.base.settings.source_facts import SOURCE_FACTS
from tasks.base.settings.sources import (
    ANY_MODEL,
    STEP_ZERO_HOUR,
    AnalysisSettings,
    EnsembleSettings,
    RegimeSettings,
    SimulationSettings,
    default_model,
)
from tasks.base.settings.training import TrainingSettings

MAX_ENSEMBLES = 16


class Settings(BaseSettings):
    """The whole settings file, with the REGIMECAST_* variables applied."""

    model_config = SettingsConfigDict(
        env_prefix="REGIMECAST_",
        env_nested_delimiter="__",
        extra="forbid",
        frozen=True,
        hide_input_in_errors=True,
        use_attribute_docstrings=True,
    )

    store: Place = Field("store", validate_default=True)
    """A folder, or `s3://bucket/prefix`."""
    analysis: AnalysisSettings = AnalysisSettings()
    """`[analysis]` says where the daily 500 hPa heights come from."""
    ensemble: EnsembleSettings = EnsembleSettings()
    """Each `[[ensemble]]` is one model of the heights. Variables override the first."""
    further_ensembles: tuple[EnsembleSettings, ...] = Field((), max_length=MAX_ENSEMBLES - 1)
    """The [[ensemble]] tables after the first. Code should use `ensembles`, which has them all."""
    regimes: RegimeSettings = RegimeSettings()
    """`[regimes]` chooses the seven patterns."""
    drivers: DriverTable | None = None
    """`[drivers]` gives each driver a table, or just its `file`. Only those listed are used.
    Without it, real sources bring all of `mjo` (ROMI), `spv` (the polar vortex), `qbo`, `nao`,
    `ao`, `aao`, `enso` (Niño 3.4) and `sst` (the TNA index); local files alone bring none."""
    providers: ProviderSettings = ProviderSettings()
    """`[providers]` says where the live sources are, and how much to ask of them."""
    site: SiteSettings = SiteSettings()
    """`[site]` is what readers see on the pages."""
    impacts: tuple[ImpactSettings, ...] = ()
    """Each `[[impacts]]` is one daily series to forecast."""
    events: tuple[EventSettings, ...] = Field((), max_length=MAX_EVENTS)
    """Each `[[events]]` is one condition whose chance bulletins give."""
    s3: S3Settings = S3Settings()
    """`[s3]` is for a store in a bucket."""
    operation: OperationSettings = OperationSettings()
    """`[operation]` is for running unattended."""
    schedule: ScheduleSettings = ScheduleSettings()
    """`[schedule]` says when forecasts start and are issued."""
    training: TrainingSettings = TrainingSettings()
    """`[training]` says how a release is fitted."""
    simulation: SimulationSettings = SimulationSettings()
    """`[simulation]` shapes the seeded world of `source = "simulated"`, which cannot be mixed with
    real data."""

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

    @field_validator("schedule")
    @classmethod
    def _follows_the_slowest_model(
        cls, schedule: ScheduleSettings, info: ValidationInfo
    ) -> ScheduleSettings:
        first = info.data.get("ensemble")
        if "delay_hours" in schedule.model_fields_set or not first or first.source == "none":
            return schedule
        delays = [
            schedule.delay_hours if table.run_delay_hours is None else table.run_delay_hours
            for table in (first, *info.data.get("further_ensembles", ()))
            if table.source != "none"
        ]
        return schedule.model_copy(update={"delay_hours": max(delays)})

    @model_validator(mode="after")
    def _one_world(self) -> Self:
        if any((table.source == "simulated") != self.simulated for table in self.ensembles):
            raise ValueError(
                "simulated and real data cannot be mixed; set both analysis.source and "
                'ensemble.source to "simulated", or neither'
            )
        return self

    @model_validator(mode="after")
    def _distinct_models(self) -> Self:
        providers = [default_model(t.source) for t in self.ensembles if t.source not in ANY_MODEL]
        if twice := [model for model in providers if providers.count(model) > 1]:
            raise ValueError(f"two [[ensemble]] tables fetch the model {twice[0]}; remove one")
        for key in ("name", "id"):
            given = [getattr(table, key).lower() for table in self.ensembles]
            if twice := [value for value in given if given.count(value) > 1]:
                raise ValueError(
                    f"two [[ensemble]] tables have the {key} {twice[0]!r}; change one `{key}`"
                )
        return self

    @model_validator(mode="after")
    def _known_methods(self) -> Self:
        if self.training.methods:
            methods = available_methods(self.models)
            if unknown := sorted(set(self.training.methods) - {*methods, "blend"}):
                raise ValueError(
                    f"training.methods: no method is called {unknown[0]!r}; choose from "
                    f"{', '.join(methods)}"
                )
        return self

    @model_validator(mode="after")
    def _analysis_precedes_issue(self) -> Self:
        if self.analysis_delay < (least := -self.schedule.issue_day):
            raise ValueError(
                f"analysis.delay_days = {self.analysis_delay} would use heights from after the "
                f"issue day; with schedule.delay_hours = {self.schedule.delay_hours} the least is "
                f"{least}"
            )
        return self

    @model_validator(mode="after")
    def _runs_precede_issue(self) -> Self:
        for table in self.ensembles:
            key, hours = "ensemble.delay_hours", table.run_delay_hours
            if hours is None:
                key, hours = "schedule.delay_hours", self.schedule.delay_hours
            if hours < (least := SOURCE_FACTS[table.source].earliest_run_hours):
                raise ValueError(
                    f"{key} = {hours} is too short: runs from {table.source} come about {least} "
                    "hours after their start, so back-tests would see the future. Remove it, or "
                    f"give {least} or more"
                )
        return self

    @model_validator(mode="after")
    def _drivers_precede_issue(self) -> Self:
        delays = Delays(self.analysis_delay, issue_day=self.schedule.issue_day)
        for name, table in (self.drivers or {}).items():
            if table.file != PROVIDER or table.delay_days is None:
                continue
            if table.delay_days < (least := delays.provider_delay(name)):
                raise ValueError(
                    f"drivers.{name}.delay_days = {table.delay_days} is shorter than its "
                    "provider's delay, so back-tests would see the future. Remove it, or give "
                    f"{least} or more"
                )
        return self

    @model_validator(mode="after")
    def _events_make_sense(self) -> Self:
        require_sense(self.events, self.series)
        return self

    @property
    def series(self) -> tuple[ImpactSettings, ...]:
        """The operator's impact series. A simulated world that names none has its own."""
        is_own = self.simulated and "impacts" not in self.model_fields_set
        return SIMULATED_IMPACTS if is_own else self.impacts

    @property
    def ensembles(self) -> tuple[EnsembleSettings, ...]:
        """The models in use, in the order listed. A first source of "none" turns all off."""
        tables = () if self.ensemble.source == "none" else (self.ensemble, *self.further_ensembles)
        return tuple(table for table in tables if table.source != "none")

    @property
    def models(self) -> list[str]:
        """The ids of the models in use, in the order listed."""
        return [table.id for table in self.ensembles]

    def ensemble_from(self, *sources: str) -> EnsembleSettings | None:
        """The first model in use that comes from one of these sources."""
        return next((table for table in self.ensembles if table.source in sources), None)

    @property
    def has_fresh_analysis(self) -> bool:
        """Whether GEFS's step 0 stands in for the days that ERA5 lacks at an issue time."""
        source = self.analysis.source
        return source == "open" or (source == "era5" and self.ensemble_from("gefs") is not None)

    @property
    def analysis_delay(self) -> int:
        """The days from the newest analysis that a case may use to its start."""
        if self.has_fresh_analysis:
            return -((self.schedule.delay_hours - STEP_ZERO_HOUR) // 24)
        if self.analysis.source == "era5":
            return max(ANALYSIS_DELAY, ERA5_LAG - self.schedule.issue_day)
        return ANALYSIS_DELAY if self.analysis.delay_days is None else self.analysis.delay_days

    def run_offset(self, ensemble: EnsembleSettings) -> int:
        """The days from a start to the newest run that can be due by that start's issue time."""
        if ensemble.run_delay_hours is None:
            return 0
        return (self.schedule.delay_hours - ensemble.run_delay_hours) // 24

    @property
    def simulated(self) -> bool:
        return self.analysis.source == "simulated"

    @property
    def patterns(self) -> str:
        """The official patterns describe the real atmosphere, so a simulated one fits its own."""
        chosen = "patterns" in self.regimes.model_fields_set
        return "fit" if self.simulated and not chosen else self.regimes.patterns
