"""The tables of a run. Apart from them, so that the command line can list them at once."""

TABLES = (
    "training",
    "probes",
    "pair_words",
    "axes",
    "phases",
    "dataset",
    "bias",
    "significance",
    "correlations",
    "parts",
    "weat",
    "seen",
    "causes",
    "debias",
    "debias_words",
    "debias_groups",
    "debias_parts",
    "debias_falls",
    "debias_remains",
    "findings",
)
