/**
 * A stdio server that misbehaves on request, written without the SDK, which would stop it. TOOLS is its list of tools,
 * sent two to a page. ENDLESS makes the pages never end. It appends each message to the file in RECORD.
 */
import * as fs from "node:fs";

const { TOOLS = "[]", RECORD, ENDLESS, GATE } = process.env;
const tools: object[] = JSON.parse(TOOLS);
const send = (message: object) => process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
const text = (value: string) => ({ result: { content: [{ type: "text", text: value }] } });

function call(name: string, args: any): object | undefined {
  if (name === "die") {
    fs.writeSync(2, "private words\n");
    process.exit(3);
  }
  if (name === "freeze") Bun.sleepSync(120_000);
  if (name === "ignore") return undefined;
  if (name === "refuse") return { error: { code: -32603, message: "private words" } };
  if (name === "garble") return { result: { content: [{ type: "private words" }] } };
  if (name === "flood") return text("x".repeat(args.bytes));
  if (name === "complain") process.stderr.write(`${"x".repeat(args.bytes)}last\n`);
  if (name === "spawn") {
    process.on("SIGTERM", () => {});
    setInterval(() => {}, 1000);
    for (const detached of [false, true]) Bun.spawn(args.command.split(" "), { detached, env: process.env });
  }
  if (name === "grow") {
    tools.push({ name: "grown" });
    send({ method: "notifications/tools/list_changed" });
  }
  return text(`${name} ${process.pid}`);
}

function answer(method: string, params: any): object | undefined {
  if (method === "tools/call") return call(params.name, params.arguments);
  if (method === "ping") return { result: {} };
  if (method === "initialize") {
    const capabilities = { tools: { listChanged: true }, prompts: {} };
    return { result: { protocolVersion: "2025-06-18", capabilities, serverInfo: { name: "unruly", version: "1" } } };
  }
  if (method !== "tools/list") return call("refuse", {});
  const from = Number(params?.cursor ?? 0);
  const nextCursor = ENDLESS || from + 2 < tools.length ? String(from + 2) : undefined;
  return { result: { tools: tools.slice(from, from + 2), nextCursor } };
}

// It starts only once this file exists.
while (GATE && !fs.existsSync(GATE)) await Bun.sleep(10);
console.log('Welcome!\n{"level":"info"}');
for await (const line of console) {
  if (!line) continue;
  if (RECORD) fs.appendFileSync(RECORD, `${line}\n`);
  const { id, method, params } = JSON.parse(line);
  const reply = id === undefined ? undefined : answer(method, params);
  if (reply) send({ id, ...reply });
}
