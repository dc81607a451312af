// Joins the timeline, the switches and the figures. Only `startInDash` knows about Dash.
Object.assign((window.BirthOfBias ??= {}), {
  nearest(items, target, valueOf = (item) => item) {
    const distance = (item) => Math.abs(valueOf(item) - target);
    return items.reduce((best, item) => (distance(item) < distance(best) ? item : best));
  },

  // `onRest` is called with the checkpoint whenever the timeline has come to rest on a new one.
  start(bundle, onRest) {
    const query = new URLSearchParams(location.search);
    const options = {};
    for (const [name, values] of Object.entries(bundle.options)) {
      options[name] = values.includes(query.get(name)) ? query.get(name) : values[0];
    }
    const switches = document.querySelectorAll(".switch button");
    let restTimer, restedAt;

    const rest = () => {
      const url = new URL(location);
      for (const [name, value] of Object.entries({ checkpoint: timeline.checkpoint, ...options })) {
        url.searchParams.set(name, value);
      }
      history.replaceState(history.state, "", url);
      if (restedAt !== timeline.checkpoint) onRest((restedAt = timeline.checkpoint));
      // Figures out of sight wait until now, so that they do not slow the others.
      for (const figure of figures) figure.show(timeline.checkpoint, options, 0);
    };

    const update = (milliseconds = 0) => {
      for (const button of switches) {
        button.setAttribute("aria-pressed", options[button.name] === button.value);
      }
      for (const figure of figures) {
        if (figure.visible) figure.show(timeline.checkpoint, options, milliseconds);
      }
      clearTimeout(restTimer);
      if (!timeline.playing) restTimer = setTimeout(rest, 250);
    };

    const timeline = new this.Timeline(document.getElementById("timeline"), bundle.timeline, update);
    const figures = Object.entries(bundle.figures).map(
      ([name, entry]) =>
        new this.Figure(document.getElementById(name), entry, bundle.config, {
          onSeek: (checkpoint) => timeline.seek(checkpoint),
          onChange: () => update(),
        }),
    );
    for (const button of switches) {
      button.addEventListener("click", () => {
        options[button.name] = button.value;
        update();
      });
    }
    addEventListener("popstate", () => update()); // back to another section, with an older query
    const wanted = Number.parseInt(query.get("checkpoint"));
    timeline.seek(Number.isFinite(wanted) ? wanted : bundle.timeline.at(-1).checkpoint);
    document.getElementById(location.hash.slice(1))?.scrollIntoView();
  },

  async startInDash(bundleUrl) {
    let bundle;
    try {
      bundle = await (await fetch(bundleUrl)).json();
    } catch {
      document.getElementById("timeline").textContent = "The results did not load. Reload the page.";
      return false;
    }
    this.start(bundle, (checkpoint) => {
      if (!bundle.withWeights.length) return;
      const value = this.nearest(bundle.withWeights, checkpoint);
      dash_clientside.set_props("live-checkpoint", { value });
    });
    return true;
  },
});
