// Says how far an unfinished run is: above the timeline, and on the page that waits for a result.

import { assign, byId, make, setText } from "../dom.js";
import { NO_ANSWER } from "../state/server.js";
import { stateLink } from "./controls.js";

const WAITING_LEAD =
  "The figures appear here as soon as the first checkpoint is measured, and then follow the run.";
const IF_STOPPED =
  "If you stopped it, run the same command again, and this page goes on by itself.";

export class Training {
  bar = make("progress", { max: 1, value: 0, "aria-label": "Training" });
  text = make("p", { id: "time-left" });
  lead = make("span");
  unit = make("p", { id: "unit-lead" });
  announcement = make("p", { class: "announcement", role: "status" });
  newest = make("button", { id: "newest", class: "button primary", hidden: "" }, "Go to newest");

  /** @param {Page} page */
  constructor(page) {
    this.page = page;
    this.newest.onclick = () => page.goToNewest();
    const words = make("div", {}, this.text, this.unit);
    byId("training").append(this.bar, words, this.newest, this.announcement);
  }

  // `reply` is the server's, to the question of progress.
  show({ failure, stage = "lost", share = this.bar.value, text }) {
    const { state } = this.page; // There is none until the first results have come.
    setText(this.text, failure === NO_ANSWER ? `${failure} ${IF_STOPPED}` : (failure ?? text));
    this.bar.value = share;
    assign(byId("training"), { "data-stage": stage });
    if (state) byId("waiting").replaceChildren();
    else if (!byId("waiting").hasChildNodes())
      byId("waiting").append(make("h2", {}, "No results yet"), make("p", {}, WAITING_LEAD));

    const lead = state?.bundle.unitLead;
    if (lead) {
      if (!this.lead.isConnected)
        this.unit.append(stateLink(this.page, { view: "unit" }, this.lead));
      setText(this.lead, lead.text);
      assign(this.unit, { "data-ahead": lead.isAhead });
    }
    // A screen reader hears of a new stage and of the unit's birth, and not of every checkpoint.
    const news = `${stage} ${lead?.isAhead}`;
    if (news !== this.news)
      setText(this.announcement, `${this.text.textContent} ${lead?.text ?? ""}`);
    this.news = news;
  }

  draw() {
    this.newest.hidden = this.page.timeline.isAtNewest;
  }
}
