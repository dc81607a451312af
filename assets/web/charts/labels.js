// Labels beside points. Each keeps one side for good, and gives way where it has no room.
// A box is [left, top, right, bottom].

/** @typedef {Record<"x" | "y" | "width" | "height", number> & { word: string, chosen: boolean }} Point */

// biome-ignore format: steps to the right and down, in the order in which they are tried
const ALL_SIDES = [[1, 0], [-1, 0], [0, -1], [0, 1], [1, -1], [-1, 1], [-1, -1], [1, 1]];
const LABEL_GAP = 7; // from a point to its label
const DOT_RADIUS = 6; // kept free around other words' points, or a label would seem to be theirs
const RESERVE = [-4, -0.5, 4, 0.5]; // extra room that a hidden label needs, against flicker

const dotBox = ({ x, y }) => [x - DOT_RADIUS, y - DOT_RADIUS, x + DOT_RADIUS, y + DOT_RADIUS];
const isClear = (a, obstacles, except) =>
  !obstacles.some((b) => b !== except && a[0] < b[2] && b[0] < a[2] && a[1] < b[3] && b[1] < a[3]);

export class Labels {
  offsets = new Map();
  planned = new Set(); // the words that have room at the moment for which the sides were chosen
  shown = this.planned;

  /** @param {Point[]} points the most important first @param {Area} area */
  constructor(points, area, sides = ALL_SIDES) {
    this.area = area;
    const dots = points.map(dotBox);
    const taken = [];
    for (const [n, point] of points.entries()) {
      const offsets = sides.map(([right, down]) => {
        const gap = LABEL_GAP - (right && down ? 2 : 0);
        return [right * (point.width / 2 + gap), down * (point.height / 2 + gap)];
      });
      const clearOf = (boxes) =>
        offsets.find((each) => this.fits(this.box(point, each), boxes, dots[n]));
      const free = clearOf([...dots, ...taken]) ?? (point.chosen && clearOf(taken));
      this.offsets.set(point.word, free || (clearOf([]) ?? offsets[0]));
      if (!free) continue;
      taken.push(this.box(point));
      this.planned.add(point.word);
    }
  }

  /**
   * The words that have room now: first the chosen, then those already shown, then the others.
   * @param {Point[]} points @param {number[][]} otherText its boxes, which a chosen word may cover
   */
  visible(points, otherText) {
    const rank = ({ word, chosen }) => (chosen ? 0 : this.shown.has(word) ? 1 : 2);
    const ranked = points.toSorted((a, b) => rank(a) - rank(b));
    const obstacles = [...ranked.map(dotBox), ...otherText];
    const taken = [];
    const shown = new Set();
    for (const [place, point] of ranked.entries()) {
      const box = this.box(point);
      const needed = rank(point) < 2 ? box : box.map((edge, n) => edge + RESERVE[n]);
      const hasRoom = point.chosen || this.fits(needed, obstacles, obstacles[place]);
      if (!hasRoom || !isClear(needed, taken)) continue;
      taken.push(box);
      shown.add(point.word);
    }
    this.shown = shown;
    return shown;
  }

  box({ word, x, y, width, height }, [dx, dy] = this.offsets.get(word)) {
    return [x + dx - width / 2, y + dy - height / 2, x + dx + width / 2, y + dy + height / 2];
  }

  fits(box, obstacles, ownDot) {
    const { width, height } = this.area;
    const inside = box[0] >= 0 && box[1] >= 0 && box[2] <= width && box[3] <= height;
    return inside && isClear(box, obstacles, ownDot);
  }
}
