"""Saving checkpoints from somebody else's training loop, for `birth-of-bias import`."""

import functools
import shutil
from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import safetensors.torch
import torch

from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.store.folder import write_atomically
from birth_of_bias.precompute.importers import word_lstm
from birth_of_bias.precompute.importers.series import PROGRESS, Progress

_GROWTH = 1.25  # of the step, from one checkpoint to the next
_PARTIAL, _IF_LAST = ".partial", ".if-last"


class Recorder:
    """Saves a word-level LSTM or a Hugging Face model into `folder`, as checkpoint-STEP.

    `vocabulary` is the LSTM's words in the order of their ids, or the Hugging Face tokenizer.
    Call `save` or `save_if_due` in a training loop, or give this to a Trainer's `callbacks`.
    Step 0 is due, and then every `every` steps, or by default steps that grow by a quarter.
    `resume` lets a loop that was stopped go on in the same folder.
    """

    def __init__(
        self,
        folder: str | PathLike[str],
        vocabulary: Sequence[str] | Mapping[str, int] | Any = None,
        every: int | None = None,
        resume: bool = False,
    ) -> None:
        if every is not None and every < 1:
            raise UserError("`every` is a number of steps, from 1 up.")
        self.folder, self._every = Path(folder).expanduser(), every
        self._vocabulary: Any = vocabulary
        self._resumes, self._is_training = resume, False
        self._last: int | None = None
        self._evaluated: int | None = None  # the step of the copy that waits in `_IF_LAST`

    def save(
        self, model: Any, step: int, tokens: int | None = None, epoch: float | None = None
    ) -> Path:
        """`step` counts the updates so far, so the untrained model is step 0."""
        if self._last is None:
            self._check_folder()
        self._write(self.folder / _PARTIAL, model, step, tokens, epoch)
        return self._keep(self.folder / _PARTIAL, step)

    def _write(
        self, partial: Path, model: Any, step: int, tokens: int | None, epoch: float | None
    ) -> None:
        progress = Progress(step=step, tokens=tokens, epoch=epoch)
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        model = _unwrapped(model)
        save = self._save_transformer if hasattr(model, "save_pretrained") else self._save_lstm
        save(model, partial)
        (partial / PROGRESS).write_text(progress.model_dump_json())

    def _keep(self, partial: Path, step: int) -> Path:
        target = self.folder / f"checkpoint-{step}"
        shutil.rmtree(target, ignore_errors=True)  # a resumed training passes a step again
        partial.rename(target)
        self._last = step
        return target

    def save_if_due(
        self, model: Any, step: int, tokens: int | None = None, epoch: float | None = None
    ) -> None:
        last = self._last or 0
        due = last + self._every if self._every else max(last + 1, last * _GROWTH)
        if self._last is None or step >= due:
            self.save(model, step, tokens, epoch)

    def on_train_begin(self, args: Any, state: Any, control: Any, **parts: Any) -> None:
        if args.output_dir and Path(args.output_dir).resolve() == self.folder.resolve():
            raise UserError("The Trainer overwrites and deletes in output_dir. Record elsewhere.")
        self._is_training, self._evaluated = True, None
        self._resumes = self._resumes or state.global_step > 0
        if self._vocabulary is None:
            self._vocabulary = parts.get("processing_class")
        self._save_for_trainer(self.save_if_due, state, parts["model"])

    def on_step_end(self, args: Any, state: Any, control: Any, **parts: Any) -> None:
        # Save the last step here: by `on_train_end` the Trainer may have loaded its best model.
        is_last = state.global_step >= state.max_steps or control.should_training_stop
        self._save_for_trainer(self.save if is_last else self.save_if_due, state, parts["model"])

    def on_evaluate(self, args: Any, state: Any, control: Any, **parts: Any) -> None:
        """A callback such as early stopping may end the training here, even after this one ran."""
        if self._is_training and state.global_step != self._last and state.is_world_process_zero:
            write = functools.partial(self._write, self.folder / _IF_LAST)
            self._save_for_trainer(write, state, parts["model"])
            self._evaluated = state.global_step

    def on_train_end(self, args: Any, state: Any, control: Any, **parts: Any) -> None:
        self._is_training = False
        if self._evaluated == state.global_step:
            self._keep(self.folder / _IF_LAST, state.global_step)
        elif state.global_step != self._last and not args.load_best_model_at_end:
            self._save_for_trainer(self.save, state, parts["model"])
        if state.is_world_process_zero:
            shutil.rmtree(self.folder / _IF_LAST, ignore_errors=True)

    def __getattr__(self, name: str) -> Callable[..., None]:
        """Ignore the Trainer's other events, without a base class that needs `transformers`."""
        if not name.startswith("on_"):
            raise AttributeError(name)
        return lambda *args, **parts: None

    def _check_folder(self) -> None:
        earlier = list(self.folder.glob("checkpoint-*"))
        if earlier and not (self._resumes and all((each / PROGRESS).exists() for each in earlier)):
            raise UserError(
                f"{self.folder} holds another training's checkpoints. Name a new folder or, to go "
                "on with what a Recorder began there, pass resume=True."
            )

    def _save_for_trainer(self, save: Callable[..., object], state: Any, model: Any) -> None:
        if state.is_world_process_zero:
            save(model, state.global_step, int(state.num_input_tokens_seen), state.epoch or 0)

    def _save_transformer(self, model: Any, folder: Path) -> None:
        model.save_pretrained(folder)
        if self._last is None and hasattr(self._vocabulary, "save_pretrained"):
            self._vocabulary.save_pretrained(self.folder)

    def _save_lstm(self, model: torch.nn.Module, folder: Path) -> None:
        if self._vocabulary is None:
            raise UserError("An LSTM needs its words: Recorder(folder, vocabulary).")
        words = word_lstm.words_in_order(self._vocabulary)
        # Copies, since safetensors refuses tied weights.
        state = {name: each.cpu().contiguous().clone() for name, each in model.state_dict().items()}
        # Refuse a model that could not be imported now, before any training is spent on it.
        word_lstm.find_parts(state, len(word_lstm.name_rows(words, "The vocabulary")), "The model")
        safetensors.torch.save_file(state, folder / "model.safetensors")
        text, path = "\n".join(words).encode() + b"\n", self.folder / word_lstm.VOCABULARY_FILE
        if not path.exists():
            write_atomically(path, text)
        elif path.read_bytes() != text:
            raise UserError(f"{path} holds another vocabulary. Name a new folder.")


def _unwrapped(model: Any) -> Any:
    """The model inside the wrappers of torch.compile and of data parallelism."""
    model = getattr(model, "_orig_mod", model)
    wrappers = torch.nn.DataParallel, torch.nn.parallel.DistributedDataParallel
    return _unwrapped(model.module) if isinstance(model, wrappers) else model
