"""Cut-down studies for the planted corpus, which keep measuring quick."""

import json

import planted


def write(folder, **changes):
    study = planted.STUDY
    keys = {
        "words": study.target_words[:12],
        "pairs": [[*pair.words, pair.family] for pair in study.pairs[::8]],
        "anchors": study.anchors[:3],
        "templates": study.templates[:3],
        "prompts": study.prompts[:2],
        "as_written": True,  # some of those pairs are capitalised
    }
    lines = (f"{key} = {json.dumps(value)}" for key, value in (keys | changes).items())
    (folder / "study.toml").write_text("\n".join(lines))
    return folder / "study.toml"


def write_least(folder, **changes):
    """The least that still gives every kind of result, for tests that compare whole runs."""
    study = planted.STUDY
    least = {
        "words": ["baker", "clerk", "nurse"],
        "pairs": [["he", "she"], ["king", "queen"], ["boy", "girl"]],
        "direction_pairs": [["he", "she"]],
        "anchors": study.anchors[:1],
        "templates": study.templates[:1],
        "prompts": study.prompts[:1],
        "fitting_prompts": study.fitting_prompts[:1],
        "agreement": study.agreement[:1],
        "as_written": False,
    }
    path = write(folder, **least | changes)
    if "weat" not in changes:
        lists = (f"weat.{each.name} = {json.dumps(each.words[:3])}" for each in study.weat)
        path.write_text("\n".join([*lists, path.read_text()]))
    return path
