// The page's queue of actions, against a stand-in for the server whose replies the test releases.

import assert from "node:assert/strict";
import { beforeEach, test } from "node:test";
import { setImmediate as settle } from "node:timers/promises";

const author = { value: "" };
globalThis.document = { getElementById: (id) => (id === "author" ? author : {}) };

let outbox, shown, posts;

const response = (status, content) => ({
  status,
  ok: status === 200,
  headers: new Map([["content-type", "application/json"]]),
  text: async () => JSON.stringify(content),
});

globalThis.fetch = async (_, options) => {
  if (!options) return response(200, shown);
  return new Promise((resolve, reject) => posts.push({ body: JSON.parse(options.body), resolve, reject }));
};

function reply(status, content) {
  posts.at(-1).resolve(response(status, content));
  return settle();
}

const save = () => reply(200, (shown = { ...shown, revision: shown.revision + 1 }));
const add = (text, more) => outbox.add({ caseId: "A", label: text, body: { text }, ...more });
const sent = () => posts.map(({ body }) => [body.text, body.revision]);
const listed = () => outbox.actions.map(({ label, error }) => [label, Boolean(error)]);

beforeEach(async () => {
  [author.value, posts] = ["Ann", []];
  shown = { revision: 0, basis: "b", slides: [{ slide_number: 0, scan: "first" }] };
  outbox = await import(`../../../src/senolab/review/static/outbox.js?${crypto.randomUUID()}`);
  await outbox.load("A");
});

test("actions go one at a time, in order, each on the revision before it", async () => {
  for (const text of ["a", "b", "c"]) add(text);
  assert.deepEqual(sent(), [["a", 0]]);
  for (let count = 0; count < 3; count++) await save();
  assert.deepEqual(sent(), [["a", 0], ["b", 1], ["c", 2]]);
  assert.deepEqual(listed(), []);
});

test("an action without a reply is sent again as the same request", async ({ mock }) => {
  mock.timers.enable({ apis: ["setTimeout"] });
  add("a");
  add("b");
  posts[0].reject(new TypeError("offline"));
  await settle();
  assert.match(outbox.holdUp, /Trying again/);
  mock.timers.runAll();
  await settle();
  assert.deepEqual(posts[1].body, posts[0].body);
  await save();
  assert.notEqual(posts[2].body.request, posts[0].body.request);
});

test("a refused action stays listed, and those behind it go on", async () => {
  add("a");
  add("b");
  await reply(400, { error: "No." });
  await save();
  assert.deepEqual(listed(), [["a", true]]);
  outbox.retry(outbox.actions[0]);
  assert.deepEqual(sent(), [["a", 0], ["b", 0], ["a", 1]]);
});

test("a conflict holds back all that was made on the outdated screen", async () => {
  add("a");
  add("b");
  shown = { ...shown, revision: 5 };
  await reply(409, { error: "Changed." });
  assert.deepEqual(listed(), [["a", true], ["b", true]]);
  add("c");
  assert.deepEqual(sent(), [["a", 0], ["c", 5]]);
});

test("typing in a box again replaces its refused value", async () => {
  add("wrong", { field: "length" });
  await reply(400, { error: "No." });
  add("right", { field: "length" });
  assert.deepEqual(listed(), [["right", false]]);
});

test("actions wait for a name", () => {
  author.value = " ";
  add("a");
  assert.deepEqual(sent(), []);
  author.value = "Bo";
  outbox.resume();
  assert.equal(posts[0].body.author, "Bo");
});

test("an undo learns its change only when its turn comes", async () => {
  add("a");
  add("Undo", { body: ({ revision }) => ({ text: `undo ${revision}` }) });
  await save();
  assert.deepEqual(sent().at(-1), ["undo 1", 1]);
});

test("an action never lands on a scan that has taken its slide's place", async () => {
  add("a");
  add("b", { slide: shown.slides[0] });
  shown = { ...shown, slides: [{ slide_number: 0, scan: "second" }] };
  await save();
  assert.deepEqual([sent(), listed()], [[["a", 0]], [["b", true]]]);
});
