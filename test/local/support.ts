import { afterEach } from "bun:test";
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { connect } from "../../src/cli/session/configure.ts";
import type { Model } from "../../src/models/model.ts";
import { selectModel } from "../../src/models/select.ts";
import { signalProcess } from "../../src/sandbox/reaper.ts";
import type { Settings } from "../../src/settings/schema.ts";
import type { Script } from "../support/model-server.ts";
import { linesOf, type World, worlds } from "../support/world.ts";

/** A well-formed GGUF file with one tensor of noise. */
export function gguf(contextTokens = 65_536, weights = 16_384): Buffer {
  const u32 = (value: number) => Buffer.from(new Uint32Array([value]).buffer);
  const u64 = (value: number) => Buffer.concat([u32(value), u32(0)]);
  const text = (value: string) => Buffer.concat([u64(value.length), Buffer.from(value)]);
  const header = Buffer.concat([
    ...[Buffer.from("GGUF"), u32(3), u64(1), u64(2)],
    ...[text("tokenizer.ggml.tokens"), u32(9), u32(8), u64(2), text("a"), text("bc")],
    ...[text("llama.context_length"), u32(4), u32(contextTokens)],
    ...[text("weight"), u32(1), u64(weights), u32(0), u64(0)],
  ]);
  const padding = Buffer.alloc(-header.length & 31);
  return Buffer.concat([header, padding, crypto.getRandomValues(Buffer.alloc(weights * 4))]);
}

export const isRunning = (pid: number) => signalProcess(pid, 0);

export function ask(model: Model, signal = new AbortController().signal) {
  const request = { model: model.name, system: "", tools: [], messages: [{ role: "user" as const, text: "Hi" }] };
  return model.call(request, { signal, cacheKey: "test", onProgress: () => {} });
}

/** Call at the top of a test file. All that is made with the result is stopped after each test. */
export function rigs() {
  const cleanUps: (() => unknown)[] = [];
  afterEach(() => Promise.all(cleanUps.splice(0).map((cleanUp) => cleanUp())));
  const makeWorld = worlds();

  function serve(fetch: (request: Request, path: string) => Response | Promise<Response>): string {
    const server = Bun.serve({
      hostname: "127.0.0.1",
      port: 0,
      fetch: (each) => fetch(each, new URL(each.url).pathname),
    });
    cleanUps.push(() => server.stop(true));
    return server.url.origin;
  }

  function open(
    world: World,
    model: string,
    more: { settings?: Settings; contextTokens?: number; baseUrl?: string } = {},
  ) {
    const { settings = {}, ...wanted } = more;
    const opened = connect(selectModel({ model, env: world.env, ...wanted }), world.env, { retries: 0, ...settings });
    cleanUps.push(() => opened.close?.());
    return opened as Required<Model>;
  }

  /** A world with a scripted model that nothing names yet, and the fake llama-server on its PATH. */
  function rig(script: Script = () => ({ text: "Done." }), mode = "") {
    const world = makeWorld();
    const model = world.model(script);
    const [program, notes, file] = ["bin/llama-server", "starts.jsonl", "tiny.gguf"].map((name) =>
      join(world.root, name),
    ) as [string, string, string];
    const fake = join(import.meta.dir, "fake-llama-server.ts");
    world.write({
      [program]: `#!/bin/sh\nexec '${process.execPath}' --no-env-file '${fake}' '${notes}' ${model.url} '${mode}' "$@"\n`,
      [file]: gguf(),
    });
    chmodSync(program, 0o755);
    delete world.env.DIVISI_BASE_URL;
    Object.assign(world.env, {
      PATH: `${join(world.root, "bin")}:${world.env.PATH}`,
      DIVISI_MODEL: `local/${file}`,
      DIVISI_LOCAL_SERVERS: "",
      HF_ENDPOINT: serve(() => new Response("", { status: 404 })),
    });
    const starts = () => (world.read(notes) ? linesOf(world.read(notes) ?? "") : []);
    return { world, model, file, name: `local/${file}`, starts };
  }

  return { rig, serve, open };
}
