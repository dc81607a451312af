// Finding a checkpoint, or a frame, by a number that it may not have exactly.

/** Of two that are as near, the earlier. It is undefined if there are none. */
export function nearestBy(key, wanted, items) {
  const distance = (item) => Math.abs(item[key] - wanted);
  return items.reduce((best, item) => (distance(item) < distance(best) ? item : best), items[0]);
}
