/** The program of the process that runs a local model. */
import type { Model } from "./model.ts";

export interface Setup {
  model: Model;
  runtime: string;
  threads: number;
}

/** One for each text, in order. */
export type Reply = { vector: Float32Array } | { error: string };

interface Tensor {
  data: unknown;
  dims: number[];
}

interface Session {
  inputNames: string[];
  outputNames: string[];
  run(inputs: Record<string, Tensor>): Promise<Record<string, Tensor>>;
}

interface Onnx {
  InferenceSession: { create(path: string, options: object): Promise<Session> };
  Tensor: new (type: "int64", data: BigInt64Array, dims: number[]) => Tensor;
}

interface Tokenizers {
  Tokenizer: new (definition: unknown, config: object) => { encode(text: string): { ids: number[] } };
}

export function workerScript(setup: Setup): string {
  return `(${work})(${JSON.stringify(setup)})`;
}

/** Passed on as source text, which a bundle and a binary have too. So it can use nothing else in this file. */
function work({ model, runtime, threads }: Setup): void {
  process.on("disconnect", () => process.kill(process.pid, "SIGKILL"));
  // Ctrl-C reaches the whole process group, and is for Divisi to act on.
  process.on("SIGINT", () => {});
  const loading = load();
  let queue: Promise<unknown> = loading.catch(() => {});
  process.on("message", (text: string) => {
    queue = queue
      .then(async () => ({ vector: await (await loading)(text) }))
      .catch((error) => ({ error: String(error?.message ?? error) }))
      .then((reply: Reply) => process.send?.(reply));
  });

  async function load(): Promise<(text: string) => Promise<Float32Array>> {
    // Before the runtime starts its threads, which inherit it. It is lower already if Divisi's own is.
    const os = process.getBuiltinModule("node:os");
    if (os.getPriority() < 10) os.setPriority(10);
    const loadPackage = process.getBuiltinModule("node:module").createRequire(`${runtime}/`);
    const onnx: Onnx = loadPackage("onnxruntime-node");
    const { Tokenizer }: Tokenizers = loadPackage("@huggingface/tokenizers");
    const tokenizer = new Tokenizer(await Bun.file(model.tokenizer).json(), {});
    const session = await onnx.InferenceSession.create(model.weights, {
      intraOpNumThreads: threads,
      logSeverityLevel: 4,
      extra: { session: { intra_op: { allow_spinning: "0" } } },
    });
    // One text a run: a quantized model scales by the whole batch, so a vector would depend on its neighbours.
    return async (text) => {
      const { ids } = tokenizer.encode(text);
      // The last token marks the end, and stays.
      if (ids.length > model.tokensMax) ids.splice(model.tokensMax - 1, ids.length - model.tokensMax);
      const values: Record<string, number[]> = {
        input_ids: ids,
        attention_mask: ids.map(() => 1),
        token_type_ids: ids.map(() => 0),
        position_ids: ids.map((_, position) => position),
      };
      const inputs = session.inputNames.map((name) => {
        if (!values[name]) throw new Error(`it takes an input, ${name}, that no text encoder has`);
        return [name, new onnx.Tensor("int64", BigInt64Array.from(values[name], BigInt), [1, ids.length])];
      });
      const outputs = await session.run(Object.fromEntries(inputs));
      return pool(outputs.sentence_embedding ?? outputs.last_hidden_state ?? outputs[session.outputNames[0] ?? ""]);
    };
  }

  function pool(output: Tensor | undefined): Float32Array {
    if (!(output?.data instanceof Float32Array)) throw new Error("its output is not of 32-bit floats");
    const { data, dims } = output;
    const width = dims.at(-1) ?? data.length;
    if (model.pooling === "first") return data.slice(0, width);
    if (model.pooling === "last") return data.slice(-width);
    // The sum points the same way as the mean.
    const sum = new Float32Array(width);
    for (let at = 0; at < data.length; at++) sum[at % width] = (sum[at % width] ?? 0) + (data[at] ?? 0);
    return sum;
  }
}
