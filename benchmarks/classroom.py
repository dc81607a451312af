"""A class of 80 arrives at once at a cold server on loopback, and works for two minutes.

Each student has a browser's six connections and its cache, and loads the model within the first
half minute. Then, every 5 to 15 seconds, a fifth of them
debias words of their own, and the others look at a word, or load any view of any run.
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
from functools import cache

import aiohttp
import numpy as np
from demo_server import demo_server

from birth_of_bias import load_run
from birth_of_bias.app.views.registry import VIEWS
from birth_of_bias.backend.erasure.experiment import Debiaser
from birth_of_bias.backend.erasure.topology import reference_words
from birth_of_bias.backend.measures.registry import MODEL_MEASURES

STUDENTS, DEBIASING = 80, 16
TRIES = 40  # as the page's own script
CHECKED = 10
CALLBACKS = "_dash-update-component"


@cache
def decoded(content):
    """A callback's reply. Each is decoded once, as the students share the server's cores."""
    is_packed = content.startswith(b"\x1f\x8b")
    stored, *shown = json.loads(gzip.decompress(content) if is_packed else content)[
        "response"
    ].values()
    content = {"content": json.dumps(shown), "places": list(figures_in(shown))}
    return json.loads(stored["data"]["json"]) | content


def figures_in(node):
    """The settings of each figure in a layout."""
    if isinstance(node, dict) and node.get("data-widget") == "figure":
        yield json.loads(node["data-settings"])
    elif isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from figures_in(child)


def figure_keys(bundle, view):
    """The variants that the page asks for when a reader opens a view and all its folds."""
    defaults = {name: option["default"] for name, option in bundle["options"].items()}
    keys = []
    for figure in view["places"]:
        values, name = defaults | figure["fixed"], figure["name"]
        if values.get("source") != "lab":
            keys.append("/".join([name, *(values[option] for option in bundle["figures"][name])]))
    return list(dict.fromkeys(keys))


def curve_keys(bundle, figures, with_table):
    """The words' curves that those figures, and the table of words, go on to ask for."""
    names = [each.get("marks", {}).get(axis) for each in figures for axis in "xy"]
    names += [each.get("wordCurve") for each in figures] + ([*MODEL_MEASURES] if with_table else [])
    pending = (name for name, scores in bundle["scores"].items() if scores.get("isPending"))
    return [f"curves/{name}" for name in pending if name in names]


class Student:
    def __init__(self, number, url, run, log):
        self.rng, self.url, self.run, self.log = random.Random(number), url, run, log
        self.debiases, self.kept = number < DEBIASING, set()
        self.session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=6),
            timeout=aiohttp.ClientTimeout(total=90),
            headers={"Accept-Encoding": "gzip"},
            auto_decompress=False,
        )

    async def get(self, path, label, tries=1):
        if path in self.kept:
            return None
        started = time.monotonic()
        async with self.session.get(self.url + path) as response:
            # Only the page is kept. Holding 80 copies of the scripts would slow the server's cores.
            content = b"".join([part async for part in response.content.iter_any() if not path])
        if response.status == 503 and tries > 1:
            self.log.busy += 1
            await asyncio.sleep(0.5 + self.rng.random())
            return await self.get(path, label, tries - 1)
        self.log.seconds[label].append(time.monotonic() - started)
        if response.status != 200:
            self.log.errors[f"{response.status} for {path}"] += 1
        if "max-age" in response.headers["Cache-Control"]:
            self.kept.add(path)
        return content

    async def load_model(self):
        """As when a student first types a sentence. The page tries a part again if told "busy"."""
        started, bundle = time.monotonic(), await self.ask("run", "pages, later")
        for name in bundle["model"]["parts"]:
            await self.get(f"model/{self.site['key']}/{name}.js", "a part of the model", tries=4)
        self.log.seconds["the whole model"].append(time.monotonic() - started)

    async def open_page(self, label, run="0", view="tour"):
        started = time.monotonic()
        index = gzip.decompress(await self.get("", label)).decode()
        self.site = json.loads(html.unescape(re.search(r'name="site" content="([^"]+)', index)[1]))
        files = re.findall(r'(?:src|href)="(?:\./)?((?:data/|_dash)[^"]+)', index)
        # The tour's first step asks for Plotly once it is drawn.
        later = [path for path in files if "data/plotly" in path and view == "tour"]
        for some in (
            [path for path in files if path not in later],
            ["_dash-layout", "_dash-dependencies"],
        ):
            await asyncio.gather(*(self.get(path, label) for path in some))
        bundle = await self.ask("run", label, run)
        layout = await self.ask("view", label, run, view=view, page="1" if view == "tour" else None)
        if view in ("tour", "ask"):
            keys = [f"said/{word}" for word in bundle["options"]["word"]["default"][::-1]]
            await self.ask("figures", label, run, keys=keys)
        if keys := figure_keys(bundle, layout):
            figures = (await self.ask("figures", label, run, keys=keys))["figures"].values()
            if keys := curve_keys(bundle, figures, with_table=view == "occupations"):
                await self.ask("figures", label, run, keys=keys)
        self.log.seconds[f"{label}: all requests of one page"].append(time.monotonic() - started)
        for path in later:
            await asyncio.sleep(0.4)
            await self.get(path, label)

    async def ask(self, kind, label="a word", run="0", **question):
        """Makes the request that Dash makes for the callback. The time includes any retries."""
        outputs = [(f"reply-{kind}", "data")]
        if kind not in ("run", "figures", "lookup"):
            outputs.append((f"answer-{kind}", "children"))
        asked = {"ticket": 0, "runs": self.site["key"], "run": run, "question": question}
        request = {
            "output": f"..{'...'.join(map('.'.join, outputs))}..",
            "outputs": [{"id": name, "property": part} for name, part in outputs],
            "inputs": [{"id": f"ask-{kind}", "property": "data", "value": asked}],
        }
        started = time.monotonic()
        for tries in range(1, TRIES + 1):
            async with self.session.post(self.url + CALLBACKS, json=request) as response:
                content = await response.read()
            if response.status != 503:
                break
            self.log.busy += 1
            await asyncio.sleep(min(tries, 3) * (0.5 + self.rng.random()))
        self.log.seconds[label].append(time.monotonic() - started)
        reply = decoded(content) if response.status == 200 else {"problem": 1}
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
            self.log.debiased.append((question, await self.ask("lab", "debiasing", **question)))
        elif choice < 0.3:
            run, view = (rng.choice(list(some)) for some in (self.site["runs"].values(), VIEWS))
            await self.open_page("pages, later", run, view)
        elif choice < 0.6:
            typed = rng.choice([w for w in self.run.vocabulary.real_words[:3000] if w.isalpha()])
            if (await self.ask("lookup", word=typed)).get("word", typed) != typed:
                self.log.errors["another's word"] += 1
        else:
            await self.ask("neighbours", word=word, at=last)
            reply = await self.ask("sentence", word=word, at=last, sentence="The ___ said that")
            if f"The {word} said" not in reply.get("content", ""):
                self.log.errors["another's sentence"] += 1

    async def attend(self, seconds):
        async with self.session:
            await self.open_page("pages, on arrival")
            end = time.monotonic() + seconds
            await asyncio.sleep(self.rng.uniform(5, 30))
            await self.load_model()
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
        after = reply["figures"]["lab-downstream/similarity"]["data"][2]
        is_right = after["text"] == question["words"]
        if is_right and number % max(1, len(debiased) // CHECKED) == 0:
            reference = reference_words(run.study, run.vocabulary)
            model, population = run.model(question["at"]), run.population(question["at"])
            whole = Debiaser(model, run.coverage, question["words"], population, reference)
            found = whole.debias(question["method"], question["scope"], [question["k"]])
            expected = found.words.query("k > 0")["similarity"]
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
    print(f"Told to try again: {log.busy}. Errors: {dict(log.errors) or 0}")
    print(f"Wrong results: {count_wrong(run, log.debiased)} of {len(log.debiased)}")
    peaks = ", ".join(f"{quarter.max():.0f}" for quarter in quarters)
    print(f"Peak proportional set size in each quarter: {peaks} MB")


if __name__ == "__main__":
    main()
