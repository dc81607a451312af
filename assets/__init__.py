"""What ships besides code: the default study, the demo runs, and the page's CSS and JavaScript."""

from pathlib import Path

# Resolved, because an editable install holds links to these files, and a run follows no links.
_FOLDER = Path(__file__).resolve().parent

DEFAULT_STUDY = _FOLDER / "study" / "study.toml"
STUDIES = {"gender": DEFAULT_STUDY} | {
    path.parent.name: path for path in sorted(DEFAULT_STUDY.parent.glob("*/study.toml"))
}
DEMO_RUN = _FOLDER / "demo" / "wikipedia"
# A link names a run by its place here, so the near-swapped run comes after the seeds.
DEMO_RUNS = sorted(
    (path.parent for path in DEMO_RUN.parent.glob("*/manifest.json")),
    key=lambda run: (run.name.endswith("-near"), run.name),
)
DEMO_SEEDS = [DEMO_RUN, *(run for run in DEMO_RUNS if run.name.startswith("wikipedia-seed-"))]
WEB = _FOLDER / "web"
