"""Score every method on years that it never saw."""

from pathlib import Path

from prefect import flow

from flows.mapping import map_step
from flows.service import Service
from flows.steps import step
from postproc.cases.delays import Protocol
from postproc.evaluation.result import HeldOut
from tasks.base.outputs import output_folder
from tasks.reports.evaluation.files import write_evaluation
from tasks.reports.evaluation.plan import Plan, evaluate_fold


@flow(name="evaluate", flow_run_name="evaluate")
def evaluate_flow(
    out: str,
    config: str | None = None,
    protocol: str = "operational",
    methods: list[str] | None = None,
) -> str:
    """Write the tables and the report to a folder, and return the main result in words."""
    service = Service.open(config)
    plan = _plan(service, Protocol(protocol), methods or [])
    with output_folder(Path(out)) as folder:
        jobs = [(plan, fold) for fold in range(plan.folds)]
        parts = map_step("evaluate a fold", evaluate_fold, service.settings, jobs)
        held_out, settings = HeldOut.joined(parts), service.settings
        return step("score", lambda: write_evaluation(folder, settings, held_out, plan))()


_plan = step(
    "plan the folds",
    lambda service, protocol, names: Plan(service.settings, service.store, protocol, names),
)
