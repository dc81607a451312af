// Labels beside points. Each keeps one side for good, and gives way where it has no room.

export class Labels {
  static SIDES = [
    [1, 0],
    [-1, 0],
    [0, -1],
    [0, 1],
    [1, -1],
    [-1, 1],
    [-1, -1],
    [1, 1],
  ];
  static GAP = 7; // from a point to its label
  static DOT = 3;
  static RESERVE = [-4, -0.5, 4, 0.5]; // extra room that a hidden label needs, against flicker

  shown = new Set();

  // Points are {word, x, y, width, height, chosen} in pixels, the most important first.
  constructor(points, area, sides = this.constructor.SIDES) {
    this.area = area;
    this.offsets = new Map();
    const dots = this.dots(points);
    const taken = [];
    for (const point of points) {
      const offsets = sides.map((side) => this.offset(point, side));
      const clearOf = (obstacles) =>
        offsets.find((each) => this.fits(this.box(point, each), obstacles));
      const free = clearOf([...dots, ...taken]) ?? (point.chosen && clearOf(taken));
      this.offsets.set(point.word, free || (clearOf([]) ?? offsets[0]));
      if (free) {
        taken.push(this.box(point));
        this.shown.add(point.word);
      }
    }
    this.planned = this.shown;
  }

  // For the moment that the sides were chosen for, where most labels have room.
  reset() {
    this.shown = this.planned;
  }

  // The words that have room now. Those already shown come before the others.
  // `taken` has the boxes of other text.
  visible(points, taken) {
    const rank = ({ word, chosen }) => (chosen ? 0 : this.shown.has(word) ? 1 : 2);
    const obstacles = [...taken];
    const dots = this.dots(points);
    const shown = new Set();
    for (const point of points.toSorted((a, b) => rank(a) - rank(b))) {
      const box = this.box(point);
      const needed =
        rank(point) < 2 ? box : box.map((edge, n) => edge + this.constructor.RESERVE[n]);
      if (
        point.chosen
          ? this.isClear(box, obstacles.slice(taken.length))
          : this.fits(needed, obstacles) && this.isClear(needed, dots)
      ) {
        obstacles.push(box);
        shown.add(point.word);
      }
    }
    return (this.shown = shown);
  }

  offset({ width, height }, [right, down]) {
    const gap = this.constructor.GAP - (right && down ? 2 : 0);
    return [right * (width / 2 + gap), down * (height / 2 + gap)];
  }

  box({ word, x, y, width, height }, [dx, dy] = this.offsets.get(word)) {
    return [x + dx - width / 2, y + dy - height / 2, x + dx + width / 2, y + dy + height / 2];
  }

  dots(points) {
    const { DOT } = this.constructor;
    return points.map(({ x, y }) => [x - DOT, y - DOT, x + DOT, y + DOT]);
  }

  fits(box, obstacles) {
    const { width, height } = this.area;
    const inside = box[0] >= 0 && box[1] >= 0 && box[2] <= width && box[3] <= height;
    return inside && this.isClear(box, obstacles);
  }

  isClear(a, obstacles) {
    return !obstacles.some((b) => a[0] < b[2] && b[0] < a[2] && a[1] < b[3] && b[1] < a[3]);
  }
}
