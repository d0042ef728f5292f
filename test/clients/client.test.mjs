// test_typescript.py runs this beside the packed SDK, with BOBBIN_URL naming a cluster that has one pretend node.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { test } from "node:test";

import { Client, Master, data } from "bobbin-cluster";

const client = Client.fromEnvironment();
const { api } = client;
const resources = { memoryMiB: 32, vcores: 0.1 };

test("parameters, bodies and refusals", async () => {
  const { id } = await data(api.POST("/v1/apps", { body: { name: "é & ?" } }));
  await api.POST("/v1/apps/{id}/kill", { params: { path: { id } } });
  assert.equal((await client.awaitSettled(id)).finalStatus, "KILLED");
  const { apps } = await data(api.GET("/v1/apps", { params: { query: { state: ["KILLED", "FAILED"], name: "é & ?" } } }));
  assert.deepEqual(apps.map((app) => app.id), [id]);

  const body = Buffer.from([0, 255, 10, 128]);
  const params = { path: { sha256: createHash("sha256").update(body).digest("hex") } };
  await assert.rejects(api.HEAD("/v1/files/{sha256}", { params }), { name: "Refusal", status: 404 });
  const headers = { "Content-Type": "application/octet-stream" };
  await api.PUT("/v1/files/{sha256}", { params, body, headers, bodySerializer: (bytes) => bytes });
  assert.deepEqual(Buffer.from(await data(api.GET("/v1/files/{sha256}", { params, parseAs: "arrayBuffer" }))), body);

  await assert.rejects(api.GET("/v1/apps/{id}", { params: { path: { id: `${id}99` } } }), { code: "unknown_app" });
  assert.throws(() => new Client({ url: "http://head.example", token: "token" }), /unencrypted/);
});

test("thousands of tasks end once each, but for those that are cancelled", async (t) => {
  const master = await Master.unmanaged(client, { name: "many" });
  t.after(() => master.close());
  const add = (command) => master.add({ launch: { command: [command] }, resources });
  const [running, waiting] = [add("serve"), add("serve")];
  master.cancel(waiting);
  const expected = Array.from({ length: 2500 }, () => add("true"));

  const ended = [];
  for await (const end of master.completions()) {
    if (ended.push(end.task) === 1) {
      master.cancel(running);
      expected.push(add("true"));
    }
  }
  assert.deepEqual(ended.sort((a, b) => a - b), expected);
  await master.finish("SUCCEEDED");
  assert.equal((await client.awaitSettled(master.registration.appId)).usage.containers, expected.length + 1);
});
