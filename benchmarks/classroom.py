"""A class of 80 arrives at once at a cold server on loopback, and works for two minutes.

Each student has a browser's six connections and its cache. Every 5 to 15 seconds, a fifth of them
debias words of their own, and the others look at a word, reload, or open another run.
It needs Linux.
"""

import argparse
import asyncio
import gzip
import html
import json
import random
import re
import time
from collections import Counter, defaultdict

import aiohttp
import numpy as np
from demo_server import demo_server

from birth_of_bias import load_run
from birth_of_bias.backend.erasure.experiment import Plan
from birth_of_bias.backend.live.debias import debias_live

STUDENTS, DEBIASING = 80, 16
TRIES = 40  # as the page's own script
CHECKED = 10


class Student:
    def __init__(self, number, url, run, log):
        self.rng, self.url, self.run, self.log = random.Random(number), url, run, log
        self.debiases, self.tags, self.kept = number < DEBIASING, {}, {}
        connections = aiohttp.TCPConnector(limit=6)
        timeout = aiohttp.ClientTimeout(total=90)
        self.session = aiohttp.ClientSession(
            connector=connections, timeout=timeout, auto_decompress=False
        )

    async def get(self, path, kind):
        if path in self.kept and path not in self.tags:
            return self.kept[path]
        headers = {"Accept-Encoding": "gzip", "If-None-Match": self.tags.get(path, "")}
        started = time.monotonic()
        async with self.session.get(self.url + path, headers=headers) as response:
            content = await response.read()
        self.log.seconds[kind].append(time.monotonic() - started)
        if response.status == 200:
            self.kept[path] = content if not path else b""
            if "no-cache" in response.headers["Cache-Control"]:
                self.tags[path] = response.headers["ETag"]
        elif response.status != 304:
            self.log.errors[f"{response.status} for {path}"] += 1
        return self.kept.get(path)

    async def open_page(self, kind, run="0"):
        index = gzip.decompress(await self.get("", kind)).decode()
        self.site = json.loads(html.unescape(re.search(r'name="site" content="([^"]+)', index)[1]))
        files = re.findall(r'(?:src|href)="(?:\./)?((?:data/|_dash)[^"]+)', index)
        files += [self.site["folder"] + run + ending for ending in (".json", ".page.json")]
        for some in (files, ["_dash-layout", "_dash-dependencies"]):
            await asyncio.gather(*(self.get(path, kind) for path in some))

    async def ask(self, kind, **question):
        started = time.monotonic()
        for tries in range(1, TRIES + 1):
            async with self.session.post(
                f"{self.url}{self.site['folder']}0/{kind}", json=question
            ) as response:
                content = await response.read()
            if response.status != 503:
                break
            self.log.busy += 1
            await asyncio.sleep(min(tries, 3) * (0.5 + self.rng.random()))
        self.log.seconds["debiasing" if kind == "lab" else "a word"].append(
            time.monotonic() - started
        )
        reply = json.loads(gzip.decompress(content)) if response.status == 200 else {"problem": 1}
        if reply.get("problem"):
            self.log.errors[f"{response.status} for {kind}"] += 1
        return reply

    async def act(self):
        rng, last = self.rng, self.run.checkpoints_with_weights[-1]
        word, choice = rng.choice(self.run.coverage.targets), rng.random()
        if self.debiases:
            question = {
                "words": rng.sample(self.run.coverage.targets, rng.randint(1, 5)),
                "at": rng.choice([last] * 24 + self.run.checkpoints_with_weights),
                "method": rng.choice(["inlp"] * 4 + ["mean", "leace"]),
                "scope": rng.choice(["all", "selected"]),
                "k": rng.randint(1, 10),
            }
            self.log.debiased.append((question, await self.ask("lab", **question)))
        elif choice < 0.3:
            await self.open_page("pages, later", rng.choice(list(self.site["runs"].values())))
        elif choice < 0.6:
            typed = rng.choice([w for w in self.run.vocabulary.real_words[:3000] if w.isalpha()])
            if (await self.ask("lookup", word=typed)).get("word", typed) != typed:
                self.log.errors["another's word"] += 1
        else:
            await self.ask("neighbours", word=word, at=last)
            reply = await self.ask("sentence", word=word, at=last, sentence="The ___ said that")
            if f"The {word} said" not in json.dumps(reply):
                self.log.errors["another's sentence"] += 1

    async def attend(self, seconds):
        async with self.session:
            await self.open_page("pages, on arrival")
            end = time.monotonic() + seconds
            while time.monotonic() + (pause := self.rng.uniform(5, 15)) < end:
                await asyncio.sleep(pause)
                try:
                    await self.act()
                except (aiohttp.ClientError, TimeoutError) as error:
                    self.log.errors[type(error).__name__] += 1


class Log:
    def __init__(self):
        self.seconds, self.errors, self.busy, self.debiased = defaultdict(list), Counter(), 0, []


def count_wrong(run, debiased):
    """Every reply must be about its own words, and a sample must have the backend's numbers."""
    wrong = 0
    for number, (question, reply) in enumerate(pair for pair in debiased if "figures" in pair[1]):
        after = reply["figures"]["lab-downstream"]["variants"]["similarity"]["data"][2]
        is_right = after["text"] == question["words"]
        if is_right and number % max(1, len(debiased) // CHECKED) == 0:
            plan = Plan(question["method"], question["scope"], question["words"], [question["k"]])
            expected = debias_live(run, question["at"], plan).words.query("k > 0")["similarity"]
            is_right = np.allclose(after["x"], expected, rtol=1e-3, atol=1e-6)
        wrong += not is_right
    return wrong


async def lesson(url, run, log, seconds):
    await asyncio.gather(*(Student(n, url, run, log).attend(seconds) for n in range(STUDENTS)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=120)
    parser.add_argument("--one-core", action="store_true", help="for the server")
    options, for_serve = parser.parse_known_args()
    run, log = load_run(), Log()
    with demo_server(*for_serve, one_core=options.one_core) as server:
        print(f"Cold start: {server.seconds:.1f} s, and at most {max(server.megabytes):.0f} MB")
        server.megabytes.clear()
        asyncio.run(lesson(server.url, run, log, options.seconds))
        quarters = np.array_split(server.megabytes, 4)
    log.seconds["pages, in all"] = log.seconds["pages, on arrival"] + log.seconds["pages, later"]
    for kind, seconds in log.seconds.items():
        median, slow = 1000 * np.quantile(seconds, [0.5, 0.95])
        print(f"{kind}: {len(seconds)}, median {median:.0f} ms, 95th percentile {slow:.0f} ms")
    print("Target for pages: 300 ms at the 95th percentile")
    print(f"Told to try again: {log.busy}. Errors: {dict(log.errors) or 0}")
    print(f"Wrong results: {count_wrong(run, log.debiased)} of {len(log.debiased)}")
    peaks = ", ".join(f"{quarter.max():.0f}" for quarter in quarters)
    print(f"Peak proportional set size in each quarter: {peaks} MB (target 450)")


if __name__ == "__main__":
    main()
