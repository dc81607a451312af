"""From raw text to a dashboard, by the real commands with an empty cache. It needs Linux."""

import argparse
import os
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from demo_server import demo_server, watch_memory

from birth_of_bias import load_run


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="Other options go to precompute.", allow_abbrev=False
    )
    parser.add_argument("corpus")
    options, for_precompute = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["BIRTH_OF_BIAS_CACHE"], out = scratch, Path(scratch, "run")
        command = [
            sys.executable,
            "-m",
            "birth_of_bias",
            "precompute",
            options.corpus,
            "--out",
            out,
        ]
        started, megabytes = time.time(), []
        process = subprocess.Popen([*command, *for_precompute])
        threading.Thread(target=watch_memory, args=(process, megabytes), daemon=True).start()
        if process.wait():
            sys.exit("precompute failed")
        ended = time.time()
        with demo_server(str(out)) as server:
            starting = server.seconds
        run = load_run(out)
        trained = max(path.stat().st_mtime for path in out.glob("weights/*"))
        last, probes = run.training.iloc[-1], run.probes.iloc[-1]
        measuring, steps = ended - trained, last["train_seconds"]
        print(
            f"{' '.join(for_precompute)}: {ended - started + starting:.0f} s from text to dashboard"
        )
        print(
            f"  {steps:.0f} s of steps for {last['tokens']:,.0f} tokens, "
            f"{last['tokens'] / steps:,.0f} a second"
        )
        print(f"  {trained - started - steps:.0f} s of tokenising, saving and held-out perplexity")
        print(f"  {measuring:.0f} s of measuring after training, {starting:.0f} s to serve")
        print(f"  at most {max(megabytes):,.0f} MB, perplexity {last['perplexity']:.1f}")
        print(f"  unit {probes['accuracy_unit']:.2f}, rest {probes['accuracy_rest']:.2f}")
        print(run.phases.to_string(index=False))


if __name__ == "__main__":
    main()
