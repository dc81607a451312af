import assert from "node:assert/strict";
import { test } from "node:test";
import { Results } from "../../assets/web/state/results.js";
import { Server } from "../../assets/web/state/server.js";

// A server whose requests are noted, and answered by the test in Dash's place.
function setUp() {
  const [server, sent] = [new Server("key"), []];
  const inputs = (kind, value) => ({ inputs: [{ id: `ask-${kind}`, value }] });
  globalThis.dash_clientside = {
    set_props(id, { data }) {
      sent.push(data);
      server.began({ inputs: [{ id }] });
    },
  };
  function answer(kind, value, reply) {
    server.ended(inputs(kind), { payload: inputs(kind, value) });
    server.receive({ kind, ticket: value.ticket, json: JSON.stringify(reply) });
  }
  const fail = (status) => server.ended(inputs("lab"), { error: { status }, payload: null });
  return { server, sent, answer, fail };
}
const aMoment = () => new Promise(setImmediate);

test("neither the reply to an older question nor its failure is taken for a newer one's", async () => {
  const { server, sent, answer, fail } = setUp();
  const replies = [1, 2, 3].map((k) => server.ask("lab", { k }, "0"));
  answer("lab", sent[0], { k: 1 });
  fail(500);
  answer("lab", sent[2], { k: 3 });
  assert.deepEqual(await replies[2], { k: 3 });
});

test("the newest question's failure is told, also if an older one is answered after it", async () => {
  const { server, sent, answer, fail } = setUp();
  const replies = [1, 2].map((k) => server.ask("lab", { k }, "0"));
  fail(undefined);
  answer("lab", sent[0], { k: 1 });
  assert.deepEqual(await replies[1], { failure: "The server did not answer." });
});

test("a busy server is asked 40 times in all, and not again once the question is given up", async (t) => {
  t.mock.timers.enable({ apis: ["setTimeout"] });
  const { server, sent, fail } = setUp();
  const reply = server.ask("lab", {}, "0", () => {});
  for (let round = 0; round < 50; round++) {
    if (sent.length > round) fail(503);
    t.mock.timers.tick(5000);
  }
  assert.deepEqual([sent.length, await reply], [40, { failure: "The server is busy." }]);

  server.ask("lab", {}, "0", () => {});
  fail(503);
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

test("a request is closed once its question is replaced or given up, and is no failure", async () => {
  const { server, sent } = setUp();
  const never = (_, { signal }) =>
    new Promise((_, fail) => {
      signal.throwIfAborted();
      signal.onabort = () => fail(signal.reason);
    });
  function request(value) {
    const body = JSON.stringify({ inputs: [{ id: "ask-lab", value }] });
    return server.fetch(never, "./_dash-update-component", { body });
  }
  server.ask("lab", { k: 1 }, "0");
  const first = request(sent[0]);
  server.ask("lab", { k: 2 }, "0");
  const [late, second] = [request(sent[0]), request(sent[1])];
  assert.deepEqual([(await first).status, (await late).status], [204, 204]);
  assert.equal(await Promise.race([second, aMoment().then(() => "open")]), "open");
  server.cancel("lab");
  assert.equal((await second).status, 204);
});

test("a failed look-up in a compared run is told once, and can be tried again", async () => {
  const [replies, told] = [[{ failure: "No answer." }, { problem: "Unknown." }], []];
  const source = { ask: async () => replies.shift() };
  const results = new Results(source, { onFailure: (reason) => told.push(reason) });
  results.bundles.set("1", { words: {} });
  for (const left of [1, 0, 0]) {
    await results.introduce("key", "1");
    await results.introduce("key", "1");
    assert.deepEqual([replies.length, told], [left, ["No answer."]]);
    results.forgetFailures();
  }
});
