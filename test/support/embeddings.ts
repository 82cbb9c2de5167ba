/** An OpenAI-style embeddings endpoint on loopback. */
export interface EmbeddingsServer {
  /** For `atlas.embeddings.url`. */
  url: string;
  /** Every text that arrived, in order. */
  texts: string[];
  requests: { path: string; model: string | undefined; input: string[]; authorization: string | null }[];
  /** Set it to answer in the endpoint's place. Undefined lets the endpoint answer. */
  intercept?: (input: string[]) => Response | Promise<Response> | undefined;
  stop(): Promise<void>;
}

/** Counts words, so that texts which share words are near each other. Never zero. */
export function wordVector(text: string): number[] {
  const vector: number[] = [0.01, ...new Array(63).fill(0)];
  for (const word of text.toLowerCase().match(/[a-z]+/g) ?? []) {
    const at = 1 + (Bun.hash.crc32(word) % 63);
    vector[at] = (vector[at] ?? 0) + 1;
  }
  return vector;
}

export function startEmbeddings(vectorOf: (text: string) => number[] = wordVector): EmbeddingsServer {
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch(request: Request): Promise<Response> {
      const { model, input } = (await request.json()) as { model?: string; input: string[] };
      const authorization = request.headers.get("authorization");
      endpoint.requests.push({ path: new URL(request.url).pathname, model, input, authorization });
      endpoint.texts.push(...input);
      // Reversed, since only `index` says which text a vector belongs to.
      const answer = (): Response =>
        Response.json({ data: input.map((text, index) => ({ index, embedding: vectorOf(text) })).reverse() });
      return endpoint.intercept?.(input) ?? answer();
    },
  });
  const endpoint: EmbeddingsServer = {
    url: `${server.url.origin}/v1`,
    texts: [],
    requests: [],
    stop: () => server.stop(true),
  };
  return endpoint;
}
