"""Whether the model still follows a stated group after each step of debiasing."""

from birth_of_bias.app.content.displayed_run import DisplayedRun
from birth_of_bias.app.figures import debiasing
from birth_of_bias.app.figures.style import Spec
from birth_of_bias.backend.store.schema import File


def has_agreement(run: DisplayedRun) -> bool:
    stored = run.seeds.lead.stored[File.DEBIAS_AGREEMENT, "agreement"]
    return bool(stored["agreement"].notna().any())


def by_step(run: DisplayedRun, scope: str, method: str) -> Spec:
    """Where only the seed with the weights could be measured, that seed stands in, by name."""
    if run.wording.seeds == 1 or run.seeds.debias["agreement"].notna().any():
        return debiasing.steps(run, scope, method, "agreement")
    alone = next(each for each in run.served.values() if each.seeds.runs == [run.seeds.lead])
    figure = debiasing.steps(alone, scope, method, "agreement", run.seeds.early_checkpoint)
    for frame in figure.get("frames", []):
        frame["caption"] += run.lead_note
    return figure
