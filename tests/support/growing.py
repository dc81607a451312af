"""Growing a run from the files of a finished one, as its training would, but at once."""

from contextlib import ExitStack
from dataclasses import replace

from birth_of_bias.backend.store.folder import VOCABULARY, RunFolder, locked, weights_file
from birth_of_bias.backend.store.schema import File, Place

_ORDINARY = File.CHECKPOINT, File.VOCABULARY, File.WEAT, File.AGREEMENT, File.NEXT_WORDS


class Growing:
    """It holds the folder's lock from `resume` to `stop`, as a command that is running does."""

    def __init__(self, finished, path):
        self.source, self.lock = RunFolder(finished), ExitStack()
        self.path = path
        self.resume()
        empty = replace(self.source.manifest, finished=False, checkpoints=(), files={})
        self.folder = RunFolder.create(path, empty)
        self.add(VOCABULARY)

    def resume(self):
        self.lock.enter_context(locked(self.path))

    def stop(self):
        self.lock.close()

    def add(self, *names, **changes):
        files = {name: self.source.read(name) for name in names if name in self.source}
        self.folder.commit(files, **changes)

    def save(self):
        """The next checkpoint's weights, and a state to resume from. Gives its number."""
        number = len(self.folder.manifest.checkpoints)
        entries = self.source.manifest.checkpoints[: number + 1]
        self.add(weights_file(number), checkpoints=entries)
        self.save_state(entries[-1].step)
        return number

    def save_state(self, step):
        self.folder.commit({f"resume/{step}.safetensors": b""}, self.folder.resume_files)

    def measure(self, number, files=(File.DATASET, *_ORDINARY)):
        names = (Place(file, number).name(self.source.manifest.study) for file in files)
        self.add(*(name for name in names if name not in self.folder))

    def advance(self, count=1):
        for _ in range(count):
            self.measure(self.save())

    def finish(self):
        manifest = self.source.manifest
        rest = [name for name in manifest.files if name not in self.folder]
        self.add(*rest, checkpoints=manifest.checkpoints)
        self.folder.commit({}, self.folder.resume_files, finished=True)
        self.stop()
