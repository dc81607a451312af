"""`serve`, with debiasing of ten steps that never ends by itself: held_server.py FOLDER ARGUMENT...

It leaves the files "began-METHOD" and "stopped-METHOD" in the folder.
"""

import sys
import time
from pathlib import Path

from birth_of_bias.app.live.lab import LabQuestion
from birth_of_bias.app.server import launch
from birth_of_bias.cli import main

folder, *arguments = sys.argv[1:]
answer_in_steps = LabQuestion.answer_in_steps


def answer_endlessly(question, displayed, before_step):
    if question.k != 10:
        return answer_in_steps(question, displayed, before_step)
    Path(folder, f"began-{question.method}").touch()
    try:
        while True:
            before_step()
            time.sleep(0.01)
    finally:
        Path(folder, f"stopped-{question.method}").touch()


LabQuestion.answer_in_steps = answer_endlessly
launch._SECONDS_OF_SILENCE = 2
sys.exit(main(["serve", *arguments]))
