// Loads a run: from the server, or on the static site, where runs are scripts.

import { make } from "../dom.js";

// Its `folder` and `runs`.
export const site = JSON.parse(document.querySelector("meta[name=site]")?.content ?? "{}");
export const isStatic = Boolean(document.querySelector("meta[name=static]"));
export const delivered = new Map();
const bundles = new Map();

// Gives null if it does not load.
export function bundleOf(run) {
  if (!bundles.has(run)) bundles.set(run, isStatic ? fromScript(run) : fromServer(`${run}.json`));
  return bundles.get(run);
}

export function fromServer(name) {
  const reply = fetch(site.folder + name);
  return reply.then((response) => (response.ok ? response.json() : null)).catch(() => null);
}

function fromScript(run) {
  return new Promise((done) => {
    const script = make("script", { src: `${site.folder}${run}.js` });
    script.onload = script.onerror = () => done(delivered.get(run)?.bundle ?? null);
    document.head.append(script);
  });
}

export function deliver(run, markup, bundle) {
  delivered.set(run, { markup, bundle });
}
