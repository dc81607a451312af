import assert from "node:assert/strict";
import { test } from "node:test";
import { Results } from "../../assets/web/state/results.js";
import { Server } from "../../assets/web/state/server.js";

// A server whose requests are noted, and answered by the test in Dash's place.
function setUp() {
  const [server, sent] = [new Server("key"), []];
  globalThis.dash_clientside = { set_props: (_, { data }) => sent.push(data) };
  const answer = (kind, { ticket }, reply) =>
    server.receive({ kind, ticket, json: JSON.stringify(reply) });
  const fail = (value, status) =>
    server.resolved({ error: { status }, payload: { inputs: [{ value }] } });
  return { server, sent, answer, fail };
}
const aMoment = () => new Promise(setImmediate);

test("neither the reply to an older question nor its failure is taken for a newer one's", async () => {
  const { server, sent, answer, fail } = setUp();
  server.ask("lab", { k: 1 }, "0");
  const newer = server.ask("lab", { k: 2 }, "0");
  answer("lab", sent[0], { k: 1 });
  fail(sent[0], 500);
  answer("lab", sent[1], { k: 2 });
  assert.deepEqual(await newer, { k: 2 });
});

test("a busy server is asked 40 times in all, and not again once the question is given up", async (t) => {
  t.mock.timers.enable({ apis: ["setTimeout"] });
  const { server, sent, fail } = setUp();
  const reply = server.ask("lab", {}, "0", () => {});
  for (let round = 0; round < 50; round++) {
    fail(sent.at(-1), 503);
    t.mock.timers.tick(5000);
  }
  assert.deepEqual([sent.length, await reply], [40, { failure: "The server is busy." }]);

  server.ask("lab", {}, "0", () => {});
  fail(sent.at(-1), 503);
  server.cancel("lab");
  t.mock.timers.tick(5000);
  assert.equal(sent.length, 41);
});

test("figures wanted together are asked for together, once, and after those before them", async () => {
  const { server, sent, answer } = setUp();
  const results = new Results(server, { onLoad() {} });
  for (const key of ["a", "b", "a"]) assert.equal(results.spec("0", key), null);
  await aMoment();
  results.spec("0", "c");
  await aMoment();
  assert.equal(sent.length, 1);
  answer("figures", sent[0], { figures: { a: "A", b: "B" } });
  await aMoment();
  const asked = sent.map(({ question }) => question.keys);
  assert.deepEqual([results.spec("0", "b"), asked], ["B", [["a", "b"], ["c"]]]);
});
