// What other scripts put on the page before ours run, and what main.js puts there for Python.
declare var Plotly: {
  react(plot: Element, traces: object[], layout: object, config: object): void;
  toImage(plot: Element, options: object): Promise<string>;
  purge(plot: Element): void;
};
declare var dash_clientside: { set_props(id: string, props: object): void };
declare var BirthOfBias: Record<string, unknown>;
