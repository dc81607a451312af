// Data that arrives as a script, since a page that is opened from disk may fetch nothing.

import { make } from "../dom.js";

export const delivered = new Map(); // by name, what each script has handed over

export async function loadDelivery(folder, name) {
  if (!delivered.has(name)) {
    const script = make("script", { src: `${folder}${name}.js` });
    await new Promise((done, fail) => {
      Object.assign(script, { onload: done, onerror: fail });
      document.head.append(script);
    });
  }
  if (!delivered.has(name)) throw new Error(`${name} is cut off, or is another file.`);
  return delivered.get(name);
}
