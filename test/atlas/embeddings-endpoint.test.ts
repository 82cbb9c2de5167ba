import { afterEach, beforeEach, expect, test } from "bun:test";
import { EndpointEmbedder } from "../../src/atlas/embeddings/endpoint.ts";
import { openEmbedder } from "../../src/atlas/embeddings/open.ts";
import { foldersFor } from "../../src/base/paths.ts";
import { type EmbeddingsServer, startEmbeddings } from "../support/embeddings.ts";

const KEY = "secret-key-0123456789";
const { signal } = new AbortController();
let server: EmbeddingsServer;
beforeEach(() => {
  server = startEmbeddings((text) => [text.length, 4]);
});
afterEach(() => server.stop());

async function embed(texts: string[], model = "m", env: object = { KEY }): Promise<Float32Array[]> {
  const settings = { url: server.url, model, key: `\${KEY}` };
  const embedder = await openEmbedder({ settings, folders: foldersFor({}), env: { ...env } });
  if (typeof embedder === "string") throw new Error(embedder);
  return embedder.embed(texts, "code", signal);
}

test("texts go in batches with the key, and come back in order at unit length", async () => {
  const vectors = await embed(["abc", ...new Array(32).fill("")]);
  expect(vectors[0]).toEqual(Float32Array.of(0.6, 0.8));
  expect(server.requests.map(({ input }) => input.length)).toEqual([32, 1]);
  expect(server.requests[1]).toEqual({
    path: "/v1/embeddings",
    model: "m",
    input: [" "],
    authorization: `Bearer ${KEY}`,
  });
});

test("a model's prefix is sent, and an unset variable is named", async () => {
  await embed(["a"], "intfloat/e5-small-v2");
  await expect(embed(["b"], "m", {})).rejects.toThrow("needs the environment variable KEY");
  expect(server.texts).toEqual(["passage: a"]);
});

test("what is too large is halved until it fits", async () => {
  server.intercept = (input) => (input.join("").length > 600 ? new Response("", { status: 413 }) : undefined);
  expect(await embed(["a".repeat(9000), "abc"])).toHaveLength(2);
  expect(server.texts.slice(-2)).toEqual(["a".repeat(500), "abc"]);
});

test.each([
  [429, "0", 4],
  [429, "3600", 1],
  [401, "0", 1],
  [307, "0", 1],
])("%d with Retry-After %s is tried %d times, and never shows the key", async (status, wait, attempts) => {
  const headers = { "retry-after": wait, location: `${server.url}/moved` };
  server.intercept = () => new Response(`bad ${KEY}`, { status, headers });
  await expect(embed(["a"])).rejects.toThrow(`answered ${status} bad [key].`);
  expect(server.requests).toHaveLength(attempts);
});

test.each([
  ["<html>", "no embeddings"],
  ['{"data":[{"embedding":[1]}]}', "do not pair up"],
  ['{"data":[{"embedding":[1]},{"embedding":[0]}]}', "zero or infinite"],
  ['{"data":[{"embedding":[1]},{"embedding":[1,2]}]}', "different sizes"],
])("the reply %s is refused", async (body, cause) => {
  server.intercept = () => new Response(body);
  await expect(embed(["a", "b"])).rejects.toThrow(cause);
});

test("a request that gets no answer is made again", async () => {
  const held = Promise.withResolvers<Response>();
  server.intercept = () => (server.requests.length === 1 ? held.promise : undefined);
  const embedder = new EndpointEmbedder({ kind: "endpoint", url: server.url, model: "m", key: undefined }, {}, 500);
  expect(await embedder.embed(["abc"], "query", signal)).toEqual([Float32Array.of(0.6, 0.8)]);
  held.resolve(new Response());
});

test("the proxy that the environment names is used", async () => {
  const proxy = startEmbeddings();
  await embed(["a"], "m", { KEY, HTTP_PROXY: new URL(proxy.url).origin }).finally(() => proxy.stop());
  expect([proxy.texts, server.texts]).toEqual([["a"], []]);
});
