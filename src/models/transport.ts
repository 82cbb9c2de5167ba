import { fetchVia } from "../base/proxy.ts";

/** The server's own account of why it will not answer, from an HTTP error or from inside a stream. */
export class Rejection extends Error {
  readonly status: number | undefined;
  readonly headers: Headers;

  constructor(body: string, status?: number, headers = new Headers()) {
    super(body);
    this.status = status;
    this.headers = headers;
  }
}

/** Room for the longest reply that any model writes, at one event for each token. */
const STREAM_BYTES_MAX = 128 * 1024 * 1024;
const ERROR_BYTES_MAX = 16 * 1024;

/** The HTTP side of one attempt. */
export class Transport {
  readonly #proxy: URL | undefined;
  readonly #onFlood: () => void;
  readonly #opening: Uint8Array[] = [];
  #bytes = 0;

  constructor(proxy: URL | undefined, onFlood: () => void) {
    this.#proxy = proxy;
    this.#onFlood = onFlood;
  }

  /** Resolves with the reply's body. */
  readonly send = async (url: string, init: RequestInit): Promise<AsyncIterable<Uint8Array>> =>
    (await this.#exchange(url, init)).body;

  /** The same, for a library. */
  readonly fetch = (async (url: string, init: RequestInit): Promise<Response> => {
    const { body, headers } = await this.#exchange(url, init);
    return new Response(body, { headers });
  }) as typeof fetch;

  /** What a server sent with a 200 in place of an event stream: an error object, say, or a login page. */
  strayBody(): string | undefined {
    const text = this.#openingText().trim();
    // Bedrock's frames are binary, and name their kind in a header.
    return text && !/^(data|event)?:|:message-type/m.test(text) ? text : undefined;
  }

  async #exchange(url: string, init: RequestInit): Promise<{ body: AsyncIterable<Uint8Array>; headers: Headers }> {
    const response = await fetchVia(this.#proxy, url, init);
    const body = this.#counted(response);
    if (response.ok) return { body, headers: response.headers };
    for await (const _ of body) if (this.#bytes >= ERROR_BYTES_MAX) break;
    throw new Rejection(this.#openingText(), response.status, response.headers);
  }

  async *#counted({ body }: Response): AsyncGenerator<Uint8Array> {
    for await (const chunk of body ?? []) {
      this.#count(chunk);
      yield chunk;
    }
  }

  #count(chunk: Uint8Array): void {
    if (this.#bytes < ERROR_BYTES_MAX) this.#opening.push(chunk.slice(0, ERROR_BYTES_MAX - this.#bytes));
    this.#bytes += chunk.length;
    if (this.#bytes > STREAM_BYTES_MAX) this.#onFlood();
  }

  #openingText(): string {
    return Buffer.concat(this.#opening).toString();
  }
}
