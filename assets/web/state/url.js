// Reading and writing the page's URL, by the options that the run's bundle declares.

import { nearestBy } from "./nearest.js";

/** A value that is not among its option's choices gives the default. @param {Bundle} bundle */
export function readUrl({ options, limits, timeline }, search, hash) {
  const query = new URLSearchParams(search);
  const [, view, afterView] = hash.match(/^#?([^?]*)(.*)/s);
  for (const [name, value] of new URLSearchParams(afterView)) query.set(name, value);
  query.set("view", view);
  if (query.has("near") && timeline) {
    // A moment of another run's training, whose checkpoints may be others.
    const nearest = nearestBy("tokens", Number(query.get("near")), timeline);
    query.set("checkpoint", String(nearest.checkpoint));
  }
  const values = /** @type {Values} */ ({});
  for (const [name, option] of Object.entries(options)) {
    const given = query.get(name);
    const isValid = option.choices?.some(([value]) => value === given) ?? given !== null;
    values[name] = isValid ? given : defaultOf(option, values);
  }
  for (const [name, { requires }] of Object.entries(options))
    Object.assign(values, requires?.[values[name]]);
  const words = query.getAll("word").filter((word) => word && word.length <= limits.letters);
  if (query.has("word")) values.word = [...new Set(words)].slice(-limits.words);
  return values;
}

/** The query and the hash, which leave out whatever has its default. @param {Bundle} bundle */
export function writeUrl({ options }, values, run) {
  const [query, afterView] = [new URLSearchParams(run ? { run } : {}), new URLSearchParams()];
  for (const [name, option] of Object.entries(options)) {
    const isDefault = JSON.stringify(values[name]) === JSON.stringify(defaultOf(option, values));
    if (name === "view" || isDefault) continue;
    const all = [values[name]].flat();
    // A browser sends nobody what follows the #, so no proxy can log it.
    const place = option.isPrivate ? afterView : query;
    for (const value of all.length ? all : [""]) place.append(name, value);
  }
  const written = (pairs) => (String(pairs) ? `?${pairs}` : "");
  return `${written(query)}#${values.view}${written(afterView)}`;
}

/**
 * The values after some changes. An option that had the former view's default takes the new view's.
 * A change to null is one to the option's default.
 * @param {Bundle} bundle @returns {Values}
 */
export function changedValues({ options }, before, changes) {
  const now = { ...before, ...changes };
  for (const [name, option] of Object.entries(options)) {
    const mayMove = !option.follows || now.view !== before.view;
    const hadDefault = mayMove && before[name] === defaultOf(option, before);
    if ((hadDefault && !(name in changes)) || now[name] === null)
      now[name] = defaultOf(option, now);
  }
  return now;
}

export function defaultOf(option, values) {
  if (option.follows) return values[option.follows];
  return option.byView?.[values.view] ?? option.default;
}
