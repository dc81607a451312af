// Data that arrives as a script, since a page that is opened from disk may fetch nothing.

import { loadScript } from "../dom.js";

export const delivered = new Map(); // by name, what each script has handed over

export async function loadDelivery(folder, name) {
  if (!delivered.has(name)) await loadScript(`${folder}${name}.js`);
  if (!delivered.has(name)) throw new Error(`${name} is cut off, or is another file.`);
  return delivered.get(name);
}
