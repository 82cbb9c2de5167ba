import { expect, test } from "bun:test";
import { once } from "node:events";
import { type AddressInfo, createConnection, createServer, type Socket } from "node:net";
import { join } from "node:path";
import { MESSAGE_BYTES_MAX } from "../../src/mcp/wire.ts";
import { everythingEntry } from "../support/mcp/entries.ts";
import { startMail } from "../support/mcp/mail.ts";
import { eventually } from "../support/world.ts";
import { callOnce, failureOf, rigs, textOf } from "./harness.ts";

const newRig = rigs();
const events = { headers: { "content-type": "text/event-stream" } };

async function listen(onSocket: (socket: Socket) => void) {
  const server = createServer((socket) => onSocket(socket.on("error", () => socket.destroy()))).listen(0, "127.0.0.1");
  await once(server, "listening");
  return { port: (server.address() as AddressInfo).port, [Symbol.dispose]: () => void server.close() };
}

test.each<[string, () => Response, RegExp]>([
  ["a stream that ends early", () => new Response(": private words\n\n", events), /lost its connection/],
  ["a server error", () => new Response("private words", { status: 502 }), /HTTP 502.*may have run/],
  ["a forgotten session", () => new Response("private words", { status: 404 }), /nothing ran/],
  ["a web page", () => new Response("<p>private words</p>"), /not valid MCP/],
  [
    "broken JSON",
    () => new Response("private words", { headers: { "content-type": "application/json" } }),
    /not valid/,
  ],
  ["a huge body", () => Response.json("x".repeat(MESSAGE_BYTES_MAX)), /over 16 MB/],
  ["a huge event", () => new Response(`data: ${"x".repeat(MESSAGE_BYTES_MAX)}`, events), /over 16 MB/],
])("%s fails the call, which is not repeated, and the next one works", async (_, answer, expected) => {
  let sends = 0;
  using mail = startMail({
    async gate(request) {
      if (!(await request.clone().text()).includes('"name":"send"')) return undefined;
      sends++;
      return answer();
    },
  });
  const rig = newRig().open({ mail: { url: mail.url } });
  const failure = await failureOf(rig.call("mail", "send", { to: [] }));
  expect(failure).toMatch(expected);
  expect(failure).not.toContain("private");
  expect((await rig.call("mail", "summary")).isError).toBe(false);
  expect(sends).toBe(1);
});

test("a call is not sent again when its kept-alive socket closes", async () => {
  using mail = startMail();
  let sends = 0;
  using relay = await listen((client) => {
    const upstream = createConnection(Number(new URL(mail.url).port), "127.0.0.1").on("error", () => client.destroy());
    upstream.pipe(client);
    client.on("data", (bytes) => {
      if (!bytes.includes('"name":"send"')) return void upstream.write(bytes);
      sends++;
      client.destroy();
    });
  });
  const rig = newRig().open({ mail: { url: `http://127.0.0.1:${relay.port}/mcp` } });
  await rig.call("mail", "summary");
  expect(await failureOf(rig.call("mail", "send", { to: [] }))).toContain("may have run");
  expect(sends).toBe(1);
});

test("a redirect is followed within the origin, and never out of it", async () => {
  let strays = 0;
  using other = startMail({ gate: () => void strays++ });
  using mail = startMail({
    gate(request): Response | undefined {
      const to = { "/moved": mail.url, "/away": other.url }[new URL(request.url).pathname];
      return to ? Response.redirect(to, 307) : undefined;
    },
  });
  const at = (path: string) => ({ url: new URL(path, mail.url).href, headers: { "X-Key": "hush" } });
  const rig = newRig().open({ moved: at("/moved"), away: at("/away") });
  expect(await rig.tools("moved")).toHaveLength(5);
  expect(await failureOf(rig.tools("away"))).toContain("redirects");
  expect(strays).toBe(0);
});

test("the reference server works over HTTP, with a session, and again after it restarts", async () => {
  const free = await listen(() => {});
  free[Symbol.dispose]();
  const { command, args } = everythingEntry();
  const url = `http://127.0.0.1:${free.port}/mcp`;
  const loopback = join(import.meta.dir, "../support/mcp/loopback.ts");
  const start = async () => {
    const server = Bun.spawn([command, "--preload", loopback, ...args!.slice(0, -1), "streamableHttp"], {
      env: { PORT: String(free.port) },
      stdio: ["ignore", "ignore", "ignore"],
    });
    await eventually(() => fetch(url).catch(() => false));
    return server;
  };
  const rig = newRig().open({ it: { url } });
  const echo = () => rig.call("it", "echo", { message: "again" });
  {
    await using first = await start();
    expect(textOf(await echo())).toContain("again");
    first.kill("SIGKILL");
  }
  await using _second = await start();
  expect(await failureOf(echo())).toContain("Try again");
  expect(textOf(await echo())).toContain("again");
});

test("HTTPS_PROXY, NO_PROXY and an extra CA are honoured", async () => {
  const { home } = newRig();
  const [cert, key] = [join(home, "cert.pem"), join(home, "key.pem")];
  const subject = ["-subj", "/CN=divisi-test", "-addext", "subjectAltName=IP:127.0.0.1"];
  await Bun.$`openssl req -x509 -newkey rsa:2048 -nodes -days 1 ${subject} -keyout ${key} -out ${cert}`.quiet();
  using mail = startMail({ tls: { cert: Bun.file(cert), key: Bun.file(key) } });
  let tunnels = 0;
  using proxy = await listen((client) =>
    client.once("data", () => {
      tunnels++;
      const upstream = createConnection(Number(new URL(mail.url).port), "127.0.0.1").on("error", () =>
        client.destroy(),
      );
      client.write("HTTP/1.1 200 OK\r\n\r\n");
      client.pipe(upstream).pipe(client);
    }),
  );
  const callWith = (env: object) =>
    Bun.spawn(callOnce(home, { url: mail.url }, "summary"), {
      env: { HTTPS_PROXY: `http://me:hush@127.0.0.1:${proxy.port}`, ...env },
    }).stdout.text();
  expect(await callWith({ NODE_EXTRA_CA_CERTS: cert, NO_PROXY: "127.0.0.1" })).toBe("done\n");
  expect(tunnels).toBe(0);
  expect(await callWith({ NODE_EXTRA_CA_CERTS: cert })).toBe("done\n");
  expect(tunnels).toBeGreaterThan(0);
  const untrusted = await callWith({});
  expect(untrusted).toMatch(/through the proxy.*NODE_EXTRA_CA_CERTS/);
  expect(untrusted).not.toContain("hush");
});
