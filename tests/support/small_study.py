"""A cut-down study for the planted corpus, which keeps imports quick."""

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
    }
    lines = (f"{key} = {json.dumps(value)}" for key, value in (keys | changes).items())
    (folder / "study.toml").write_text("\n".join(lines))
    return folder / "study.toml"
