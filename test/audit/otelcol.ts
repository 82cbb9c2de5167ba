/** A real OpenTelemetry Collector on loopback. DIVISI_OTELCOL names a build with the OTLP receiver and file exporter. */
import * as fs from "node:fs";
import { join } from "node:path";
import { eventually } from "../support/world.ts";
import { type Received, receivedIn } from "./receiver.ts";

export const OTELCOL = process.env.DIVISI_OTELCOL;

function freePort(): number {
  const listener = Bun.listen({ hostname: "127.0.0.1", port: 0, socket: { data() {} } });
  const { port } = listener;
  listener.stop(true);
  return port;
}

export class Otelcol {
  readonly #endpoint = `127.0.0.1:${freePort()}`;
  readonly url = `http://${this.#endpoint}`;
  readonly #folder: string;
  readonly #outputs: string[] = [];
  #process: Bun.Subprocess | undefined;

  /** Keeps its configuration, its log and what it receives in `folder`. */
  constructor(folder: string) {
    this.#folder = folder;
    fs.mkdirSync(folder, { recursive: true });
  }

  /** Resolves once it listens. After `stop`, it starts again at the same address. */
  async start(): Promise<void> {
    const output = join(this.#folder, `received-${this.#outputs.length}.jsonl`);
    const [config, log] = [join(this.#folder, "config.yaml"), join(this.#folder, "log.txt")];
    this.#outputs.push(output);
    const settings = {
      receivers: { otlp: { protocols: { http: { endpoint: this.#endpoint } } } },
      exporters: { file: { path: output, flush_interval: "50ms" } },
      service: {
        telemetry: { metrics: { level: "none" } },
        pipelines: { logs: { receivers: ["otlp"], exporters: ["file"] } },
      },
    };
    fs.writeFileSync(config, JSON.stringify(settings));
    const child = Bun.spawn([OTELCOL ?? "", "--config", `file:${config}`], {
      env: {},
      stdio: ["ignore", "ignore", Bun.file(log)],
    });
    this.#process = child;
    await eventually(() => {
      if (child.exitCode !== null) throw new Error(`The collector exited:\n${fs.readFileSync(log, "utf8")}`);
      return fetch(this.url, { proxy: false }).catch(() => undefined);
    });
  }

  /** SIGTERM, as a service manager sends. SIGKILL would lose what the file exporter has acknowledged and not flushed. */
  async stop(): Promise<void> {
    this.#process?.kill("SIGTERM");
    await this.#process?.exited;
  }

  /** All that it has written out over every start, duplicates included. Complete after `stop`. */
  received(): Received[] {
    return this.#outputs
      .flatMap((output) => fs.readFileSync(output, "utf8").split("\n").slice(0, -1))
      .flatMap((line) => receivedIn(JSON.parse(line)));
  }

  /** Each record once and in order, as the line that `divisi audit export` prints for it. */
  lines(): string[] {
    const sorted = this.received().sort((one, other) => one.attributes.seq - other.attributes.seq);
    return [...new Set(sorted.map(({ body }) => body))];
  }
}
