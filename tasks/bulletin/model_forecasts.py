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


class NewestMethodNames:
    """One name for each model's method, since `ensemble` is whichever model came first that day."""

    def __init__(self) -> None:
        self._by_key: dict[str, str] = {}

    def of(self, bulletin: Bulletin) -> dict[str, str]:
        """By this bulletin's name for a model's method, the newest. Ask from newest to oldest."""
        models = model_forecasts(bulletin)
        for model in (model for model in models if model.key not in self._by_key):
            is_taken = model.method in self._by_key.values()
            self._by_key[model.key] = model.method + (f"_{model.model_id}" if is_taken else "")
        return {model.method: self._by_key[model.key] for model in models}
