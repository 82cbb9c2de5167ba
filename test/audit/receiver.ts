/** An OTLP/HTTP logs receiver on loopback, whose answers a test can script. */

export interface Received {
  /** The stored line, or a stand-in's sentence. */
  body: string;
  /** Without the prefix `divisi.audit.`. */
  attributes: Record<string, any>;
}

/** The log records of one request in the JSON encoding. */
export function receivedIn(request: any): Received[] {
  const logRecords = request.resourceLogs.flatMap(({ scopeLogs }: any) =>
    scopeLogs.flatMap((scope: any) => scope.logRecords),
  );
  return logRecords.map(({ body, attributes }: any) => ({
    body: body.stringValue,
    attributes: Object.fromEntries(
      attributes.map(({ key, value }: any) => [
        key.replace("divisi.audit.", ""),
        "intValue" in value ? Number(value.intValue) : Object.values(value)[0],
      ]),
    ),
  }));
}

export class Receiver {
  readonly requests: { url: string; headers: Headers; json: any }[] = [];
  readonly accepted: Received[] = [];
  /** Returns the answer to give in place of accepting a batch. */
  answer: (batch: Received[]) => Response | undefined | Promise<Response | undefined> = () => undefined;
  #server = this.#listen(0);
  readonly #port = this.#server.port ?? 0;
  readonly url = `http://127.0.0.1:${this.#port}`;

  get seqs(): number[] {
    return this.accepted.map(({ attributes }) => attributes.seq);
  }

  stop(): void {
    void this.#server.stop(true);
  }

  restart(): void {
    this.#server = this.#listen(this.#port);
  }

  #listen(port: number): Bun.Server<undefined> {
    return Bun.serve({
      hostname: "127.0.0.1",
      port,
      fetch: async (request) => {
        const json = await request.json();
        this.requests.push({ url: request.url, headers: request.headers, json });
        const batch = receivedIn(json);
        const answer = await this.answer(batch);
        if (!answer) this.accepted.push(...batch);
        return answer ?? Response.json({ partialSuccess: {} });
      },
    });
  }
}
