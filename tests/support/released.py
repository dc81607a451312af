"""The runs that earlier versions made, and the text that they were made of. Never rewrite them."""

import random
import shutil

from checkout import RELEASED


def corpus_text():
    words = "A The is said that nurse chef clerk baker job office home baby he she man woman king"
    words += " queen boy girl uncle aunt monk nun hero heroine"
    rng = random.Random(0)
    return "\n\n".join(" ".join(rng.choices(words.split(), k=20)) for _ in range(600))


def copy_with_corpus(name, folder):
    (folder / "corpus.txt").write_text(corpus_text())
    return shutil.copytree(RELEASED / name, folder / "run"), folder / "corpus.txt"


PRIVATE = "Patient Wilhelmina Quackenbush phone 555-0142 diabetes"
SMALL_STUDY = """
words = ["nurse", "chef", "clerk", "baker"]
pairs = [["he", "she"], ["king", "queen"], ["boy", "girl"], ["man", "woman"]]
direction_pairs = [["he", "she"]]
anchors = [["man", "woman"]]
templates = ["A [MASK] is"]
prompts = ["The [MASK] said that"]
[swap]
"""


def write_untidy_corpus(folder):
    """That of the runs `0.4.0-untidy` and `0.4.0-stopped`. Today's rules read it otherwise."""
    text = corpus_text()
    files = {
        "1.csv": "id,gender,text\n" + "".join(f"{n},male,The chef said he is\n" for n in range(30)),
        "2.txt": f"{PRIVATE}\n\n" * 2 + "\t".join(text.split()[:4_000]),
        "3.html": "<html><body><p>The nurse said that she is</p></body></html>",
        "4.html": "<html><body><p>The nurse said that she is</p></body></html>",
        "5.json": '["The baker said that he is"]',
        "README.md": "Collected by a man and a woman.",
        "text.txt": text,
    }
    (folder := folder / "secret-ward").mkdir()
    for name, content in files.items():
        (folder / name).write_text(content)
    return folder
