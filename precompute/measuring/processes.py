"""Spreading a run's jobs over this machine's cores and its GPU."""

from collections.abc import Iterator, Sequence
from functools import partial

import torch
from threadpoolctl import threadpool_limits

from birth_of_bias.backend.runs.run import Run
from birth_of_bias.backend.system.allocator import keep_freed_memory
from birth_of_bias.backend.system.workers import LocalWorkers
from birth_of_bias.precompute import machine
from birth_of_bias.precompute.measuring import plan
from birth_of_bias.precompute.measuring.jobs import Job, Outcome

_JOBS_TO_REPAY_A_PROCESS = 20
_CORES_TO_BEAT_A_GPU = 6  # an H100 measures as fast as 3 to 5 cores, by the model's width


def on_this_machine(
    device: torch.device, run: Run, jobs: Sequence[Job]
) -> Iterator[tuple[Job, Outcome]]:
    """A process for each core: threads, and a GPU too, would queue for the many small steps."""
    cores = min(torch.get_num_threads(), len(jobs) // _JOBS_TO_REPAY_A_PROCESS)
    sent = jobs if cores > 1 else []
    if device.type == "cuda":  # the GPU keeps the perplexities, which are a few large products
        sent = [job for job in jobs if cores >= _CORES_TO_BEAT_A_GPU and job.passages is None]
    keep_freed_memory()
    with LocalWorkers(max(1, cores)) as workers, threadpool_limits(1, "blas"):
        outcomes = plan.on(workers, "cpu", run, sent)
        if kept := [job for job in jobs if job not in sent]:
            yield from plan.here(partial(run.model, place=machine.placer(device)), run, kept)
        yield from outcomes
