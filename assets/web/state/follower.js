// Follows an unfinished run: asks how far it is, and has the page take in each new result.

const NOT_LOADED = "The newest results did not load. This will be tried again.";

export class Follower {
  static PAUSE = 1000; // milliseconds between a reply and the next question

  /** `show` gets each reply, or its failure. @param {Page} page */
  constructor(page, server, show) {
    this.page = page;
    this.server = server;
    this.show = show;
  }

  async follow() {
    while (this.server.follows) {
      if (!document.hidden) await this.look();
      await new Promise((wake) => setTimeout(wake, Follower.PAUSE));
    }
  }

  async look() {
    const { page, server } = this;
    const reply = await server.ask("progress", {}, page.run, () => {});
    if (reply.key && reply.key !== page.runsKey) {
      server.runsKey = reply.key;
      // The page says that the run has finished only once it shows all of it.
      if (!(await page.grow(reply.key))) return this.show({ failure: NOT_LOADED });
    }
    if (reply.isFinal) server.follows = undefined;
    this.show(reply);
  }
}
