// The shapes of the data that Python sends, and of what the scripts pass to each other.

// biome-ignore lint/suspicious/noExplicitAny: for Plotly's objects, which have hundreds of keys
type Untyped = Record<string, any>;
type Page = import("./state/page.js").Page;
type Scene = import("./charts/scene.js").Scene;

/** The page's state, by the names of its URL parameters. A figure adds its own settings. */
interface Values extends Untyped, Record<"scale" | "clock", string> {
  word: string[];
}

/** A checkpoint on the timeline. `moment` is its time in words, and `label` says more. */
interface Stop extends Record<"checkpoint" | "tokens" | "epoch", number> {
  moment: string;
  label: string;
  isUnlearnt: boolean; // the probes do no better than luck
}

/** An item for each stop, or one for them all. */
type Scores = (number | null)[];
type ScorePart = "low" | "high" | "verdict" | "neutral";
type ScoreRecord = { value: Scores; label?: string } & { [part in ScorePart]?: Scores };

/** One measure: see app/content/scores.py. A word leans from `neutral`, and is tested against `typical`. */
interface MeasureScores extends Record<"neutralName" | "typicalName" | "basis" | "span", string> {
  words: Record<string, ScoreRecord>;
  sides: string[]; // what its two ends are called
  neutral: Scores;
  neutralMoves?: true; // otherwise it is 0
  typical: Scores;
  noVerdict: string[]; // for each stop, why a word may have none
  isOfModel: boolean; // and not of the text
  shareOf: string | null; // if the scores are log odds, what their percentage is called
}

/** A parameter of the URL: see app/content/url_state.py. Choices are pairs of value and label. */
interface UrlOption extends Record<"belongsToRun" | "isPrivate", boolean> {
  choices: [string, string][] | null;
  requires: Record<string, Record<string, string>>; // by value, what other options must have
  default: string | string[];
  byView: Record<string, string>; // views that have another default
  hidden: string[]; // choices that the controls leave out
  follows: string | null;
}

/** What playback needs of a run: see app/views/page.py. */
interface Bundle {
  name: string;
  groups: string[];
  timeline: Stop[];
  plannedTokens: number | null; // where training will end, if the run is unfinished
  unitLead: { isAhead: boolean; text: string } | null; // at the newest checkpoint
  phases: { phase: string; first_tokens: number; label: string }[];
  clock: string; // what the run counts its training in
  noKnowledge: string; // what a figure says at a stop that is unlearnt
  options: Record<string, UrlOption>;
  leadNote: string; // names the seed that has the weights, if there are several
  doors: [string, [string, string[]][]][]; // each tab's title and views, with the options they reset
  wordless: string[]; // the views that do not show the selected words
  model: { parts?: string[]; megabytes?: number; absent?: string };
  prepared: Record<string, string>; // the sentences with stored answers, and the word of each
  pronouns: string[]; // the two groups', and then others such as "they"
  pagedBy: Record<string, string>; // by view, the option that has a layout for each value
  figures: Record<string, string[]>; // by figure, the options that choose its variant
  limits: Record<"words" | "letters" | "sentence", number>;
  lookups: Untyped | null; // stored answers, where no server looks words up
  words: Record<string, { rare: boolean; about: string; plain?: string }>;
  scores: Record<string, MeasureScores>;
}

/** One variant of a figure: see app/figures/style.py. With `unmeasured` it has no other field. */
interface Spec {
  unmeasured?: string;
  data: Untyped[];
  layout: Untyped;
  frames: { checkpoint: number; caption: string; data?: Untyped[]; answers?: Untyped }[];
  time?: true; // x is in tokens
  phases?: true; // the phases of training are shaded
  rows?: number; // sets the height
  wordCurve?: string; // the measure of which the selected word gets a curve
  marks?: MarkOptions;
}

/** A figure's moving words. `x` and `y` name measures. */
interface MarkOptions extends Partial<Record<"x" | "y", string>> {
  groups: { name: string; words: string[]; colour: string; symbol: string }[];
  places?: Record<string, number>; // heights, where y is no measure
  guestPlace?: number; // the height of words from outside the study, if the figure takes them
  followed?: string[]; // words that always have a trail
  trails?: true; // all words have one
  sides?: true; // each side of the neutral line is tinted
  intervals?: true;
}

/** The inside of a chart's axes in pixels, and what is needed to draw there. */
interface Area extends Record<"left" | "top" | "width" | "height", number> {
  font: { family: string; size: number };
  pixel(axis: string, value: number): number;
  paint(colour: string): string;
}
