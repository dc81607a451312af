// Loads a run and starts its page: in Dash, or on the static site, where runs are scripts.
Object.assign((window.BirthOfBias ??= {}), {
  ...JSON.parse(document.querySelector("meta[name=site]")?.content ?? "{}"), // folder and runs
  isStatic: Boolean(document.querySelector("meta[name=static]")),
  bundles: new Map(),
  delivered: new Map(),
  NOT_LOADED: "The results did not load. Reload the page.",

  // Gives null if it does not load.
  bundleOf(run) {
    if (!this.bundles.has(run))
      this.bundles.set(run, this.isStatic ? this.fromScript(run) : this.fromServer(`${run}.json`));
    return this.bundles.get(run);
  },

  fromServer(name) {
    const reply = fetch(this.folder + name);
    return reply.then((response) => (response.ok ? response.json() : null)).catch(() => null);
  },

  fromScript(run) {
    return new Promise((done) => {
      const script = this.make("script", { src: `${this.folder}${run}.js` });
      script.onload = script.onerror = () => done(this.delivered.get(run)?.bundle ?? null);
      document.head.append(script);
    });
  },

  deliver(run, markup, bundle) {
    this.delivered.set(run, { markup, bundle });
  },

  async pageOf() {
    const props = { className: "message problem", children: this.NOT_LOADED };
    return (await this.components) ?? { namespace: "dash_html_components", type: "P", props };
  },

  async startInDash() {
    await this.start((id, children) => dash_clientside.set_props(id, { children }));
    return "";
  },

  async startStatic() {
    await Promise.all([this.bundleOf(this.wanted), this.loaded]);
    const page = document.getElementById("page");
    if (!this.delivered.has(this.wanted)) return (page.firstChild.textContent = this.NOT_LOADED);
    page.innerHTML = this.delivered.get(this.wanted).markup;
    this.start((id, text) => {
      const message = text && this.make("p", { class: "message problem" }, text);
      document.getElementById(id).replaceChildren(message ?? "");
    });
  },

  // `put` sets the content of an element by its id.
  async start(put) {
    const [bundle] = await Promise.all([this.bundleOf(this.wanted), this.loaded]);
    const status = document.getElementById("status");
    if (!bundle || !window.Plotly) {
      status.className = "message problem";
      status.textContent = this.NOT_LOADED;
      return;
    }
    status.hidden = true;
    const facts = JSON.parse(document.getElementById("facts").dataset.facts);
    this.page = new this.Page(bundle, facts, put);
  },
});

// At once, and not only when the rest of the page is there.
if (BirthOfBias.folder) {
  const query = new URLSearchParams(location.search);
  document.documentElement.dataset.theme = query.get("theme") ?? "auto";
  BirthOfBias.wanted = BirthOfBias.own(BirthOfBias.runs, query.get("run")) ?? "0";
  BirthOfBias.loaded = new Promise((done) => addEventListener("load", done));
  BirthOfBias.bundleOf(BirthOfBias.wanted);
  if (BirthOfBias.isStatic) BirthOfBias.startStatic();
  else BirthOfBias.components = BirthOfBias.fromServer(`${BirthOfBias.wanted}.page.json`);
}
