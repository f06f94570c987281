"""The ensemble models of a bulletin, and the methods that show each of them alone."""

from dataclasses import dataclass

from tasks.bulletin.schema import Bulletin, Ensemble


@dataclass(frozen=True)
class ModelForecast:
    model: str
    calibrated: bool
    method: str
    model_id: str

    @property
    def key(self) -> str:
        """It stays the same when the model is renamed or moved."""
        return f"{self.model_id} {'calibrated' if self.calibrated else 'raw'}"

    @property
    def title(self) -> str:
        return f"{self.model}, {'calibrated' if self.calibrated else 'raw'}"


def ensembles(bulletin: Bulletin) -> dict[str, Ensemble]:
    return {str(ensemble.name): ensemble for ensemble in bulletin.ensembles}


def model_forecasts(bulletin: Bulletin) -> list[ModelForecast]:
    """Each model's calibrated and raw forecast, where the bulletin has it for any week."""
    return [
        ModelForecast(name, calibrated, method, str(ensemble.id))
        for name, ensemble in ensembles(bulletin).items()
        for calibrated, method in ((True, ensemble.calibrated_method), (False, ensemble.method))
        if any(method in week.methods for week in bulletin.weeks)
    ]
