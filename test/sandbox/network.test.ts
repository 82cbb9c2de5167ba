/** Each row shows a confinement holding, beside the same action succeeding where it is allowed. */
import { describe, expect } from "bun:test";
import { randomBytes } from "node:crypto";
import { type AddressInfo, createServer } from "node:net";
import type { Access } from "../../src/sandbox/access.ts";
import { explainBlock } from "../../src/sandbox/explain.ts";
import type { Workspace } from "../../src/workspace/workspace.ts";
import { eventually, worlds } from "../support/world.ts";
import { runIn } from "../workspace/harness.ts";
import { access, ENGINES, hostServers, landlockGaps, OUTSIDE, onBubblewrap, teams } from "./engines.ts";

const team = teams();
const makeWorld = worlds();
const serve = hostServers();

/** The tests' servers are on loopback, which commands otherwise do not send to the proxy. */
const CURL = "curl -sS --noproxy ''";
const outputOf = async (agent: Workspace, command: string, options = {}): Promise<string> =>
  (await runIn(agent, command, options)).output;

function allowing(hosts: string[], more: Partial<Access> = {}) {
  const asked: string[] = [];
  const reach = async (host: string, port: number) => {
    asked.push(`${host}:${port}`);
    return hosts.includes(host) ? undefined : `${host} is not allowed`;
  };
  return { asked, access: access({ reach, ...more }) };
}

async function startServer(agent: Workspace): Promise<string> {
  const script = `const { port } = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: () => new Response("own") });
    await Bun.write("port", String(port))`;
  const command = `${process.execPath} -e '${script}' & until [ -s port ]; do sleep 0.05; done; cat port`;
  const port = await outputOf(agent, command, { keepBackground: true });
  return `curl -sS http://127.0.0.1:${port}/`;
}

describe.each(ENGINES)("$engine", ({ engine, test }) => {
  const leadOf = async (world = makeWorld()) => (await team(world, engine)).lead;

  test.skipIf(engine === "landlock" && landlockGaps.includes("the network is open"))(
    "a server of the host's is out of reach, except outside the sandbox",
    async () => {
      const { url, requests } = serve.web();
      const lead = await leadOf();
      const result = await runIn(lead, `curl -sS ${url}`, allowing(["127.0.0.1"]));
      expect(explainBlock(result, lead.view)).toMatch(/servers that your own commands started.*outside_sandbox/);
      await runIn(lead, `${CURL} ${url}`);
      expect(requests).toEqual([]);
      expect(await outputOf(lead, `curl -sS ${url}`, OUTSIDE)).toBe("served");
    },
  );

  test("a background server is reached by the same agent's later commands", async () => {
    const lead = await leadOf();
    const get = await startServer(lead);
    for (const options of [{}, allowing([]), { readOnly: true }])
      expect(await outputOf(lead, get, options)).toBe("own");
  });

  test.each(["", "--proxytunnel"])("the proxy lets through only an allowed host (curl %s)", async (flag) => {
    const { url, port, requests } = serve.web();
    const lead = await leadOf();
    const refused = allowing([]);
    expect(await outputOf(lead, `${CURL} ${flag} ${url}`, refused)).toMatch(flag ? /403/ : /127.0.0.1 is not allowed/);
    expect([refused.asked, requests]).toEqual([[`127.0.0.1:${port}`], []]);
    expect(await outputOf(lead, `${CURL} ${flag} ${url}`, allowing(["127.0.0.1"]))).toBe("served");
    expect(requests[0]?.headers.has("proxy-authorization")).toBe(false);
  });

  test("a job keeps its own access, which a later command does not share", async () => {
    const world = makeWorld();
    const { url } = serve.web();
    const lead = await leadOf(world);
    const [job, later] = [allowing(["127.0.0.1"]), allowing([])];
    const waiting = `(until [ -e go ]; do sleep 0.05; done; ${CURL} ${url} > got; touch done) &`;
    await runIn(lead, waiting, { keepBackground: true, ...job });
    const command = `touch go; until [ -e done ]; do sleep 0.05; done; ${CURL} ${url}`;
    expect(await outputOf(lead, command, later)).toContain("not allowed");
    expect([world.read("got"), job.asked.length, later.asked.length]).toEqual(["served", 1, 1]);
  });

  test("the proxy address of a command that has ended is of no use", async () => {
    const { url } = serve.web();
    const lead = await leadOf();
    const allowed = allowing(["127.0.0.1"]);
    expect(await outputOf(lead, `echo $http_proxy > old; ${CURL} -x $(cat old) ${url}`, allowed)).toBe("served");
    expect(await outputOf(lead, `${CURL} -x $(cat old) ${url}`, allowed)).toContain("user and password");
  });
});

onBubblewrap("an agent's server is out of reach of its siblings and the lead", async () => {
  const { lead, child } = await team(makeWorld(), "bubblewrap");
  const [one, two] = [await child("one"), await child("two")];
  const get = await startServer(one);
  expect(await outputOf(one, get)).toBe("own");
  for (const other of [two, lead]) expect(await runIn(other, get)).toMatchObject({ ending: 7 });
});

onBubblewrap("a confined command has no interface but loopback", async () => {
  const { lead } = await team(makeWorld(), "bubblewrap");
  expect(await outputOf(lead, "tail -n +2 /proc/net/route; grep -c ' lo:' /proc/net/dev")).toBe("1\n");
});

describe("the proxy", () => {
  const leadOf = async (world = makeWorld()) => (await team(world, "bubblewrap")).lead;
  const send = (request: string): string =>
    `login=\${http_proxy#http://}; exec 3<>/dev/tcp/127.0.0.1/\${http_proxy##*:}
    printf '${request}\\r\\nProxy-Authorization: Basic %s\\r\\n\\r\\n' $(printf %s \${login%@*} | base64 -w0) >&3; cat <&3`;

  onBubblewrap.each([
    ["Example.TEST.:443", "example.test:443"],
    ["0x7f.1:81", "127.0.0.1:81"],
    ["[::ffff:127.0.0.1]:81", "127.0.0.1:81"],
    ["[0:0::1]:81", "[::1]:81"],
  ])("asks about %s as %s", async (address, asked) => {
    const refused = allowing([]);
    expect(await outputOf(await leadOf(), send(`CONNECT ${address} HTTP/1.1`), refused)).toStartWith("HTTP/1.1 403");
    expect(refused.asked).toEqual([asked]);
  });

  onBubblewrap.each([
    "CONNECT example.test HTTP/1.1",
    "CONNECT a@example.test:443 HTTP/1.1",
    "CONNECT *.test:443 HTTP/1.1",
    "CONNECT example.test:99999 HTTP/1.1",
    "GET / HTTP/1.1",
    "GET http://example.test/ HTTP/1.1\\r\\nno colon",
  ])("turns down %s unasked", async (request) => {
    const refused = allowing([]);
    expect(await outputOf(await leadOf(), send(request), refused)).toStartWith("HTTP/1.1 400");
    expect(refused.asked).toEqual([]);
  });

  onBubblewrap("lets a name lead to loopback only if that address is allowed too", async () => {
    const { port, requests } = serve.web();
    const lead = await leadOf();
    const get = `${CURL} http://localhost:${port}/`;
    expect(await outputOf(lead, get, allowing(["localhost"]))).toContain("127.0.0.1 is not allowed");
    expect(requests).toEqual([]);
    expect(await outputOf(lead, get, allowing(["localhost", "127.0.0.1"]))).toBe("served");
  });

  onBubblewrap.each(["", "--proxytunnel"])("carries large bodies both ways (curl %s)", async (flag) => {
    const world = makeWorld();
    world.write({ big: randomBytes(20_000_000) });
    const { url } = serve.web(async (request) => new Response(await request.bytes()));
    const command = `${CURL} ${flag} -H Expect: --data-binary @big ${url} | (sleep 0.3; cmp - big)`;
    expect(await runIn(await leadOf(world), command, allowing(["127.0.0.1"]))).toMatchObject({ ending: 0, output: "" });
  });

  onBubblewrap("serves git, which sends its password only when asked", async () => {
    const world = makeWorld();
    world.git("update-server-info");
    const { url } = serve.web(async ({ url }) => {
      const file = Bun.file(world.path(`.git${new URL(url).pathname}`));
      return (await file.exists()) ? new Response(file) : new Response("", { status: 404 });
    });
    const clone = `no_proxy= NO_PROXY= git clone -q ${url} copy && cat copy/README.md`;
    expect(await outputOf(await leadOf(world), clone, allowing(["127.0.0.1"]))).toBe("# Project\n");
  });

  onBubblewrap("withdraws its question when the command is gone", async () => {
    const signals: AbortSignal[] = [];
    const reach = (_host: string, _port: number, signal: AbortSignal) => {
      signals.push(signal);
      return new Promise<undefined>(() => {});
    };
    const controller = new AbortController();
    const options = { signal: controller.signal, access: access({ reach }) };
    const running = runIn(await leadOf(), `${CURL} ${serve.web().url}`, options);
    await eventually(() => signals.length > 0);
    expect(signals[0]?.aborted).toBe(false);
    controller.abort();
    await running;
    expect(signals[0]?.aborted).toBe(true);
  });

  onBubblewrap("goes on through the user's own proxy, but for the hosts in NO_PROXY", async () => {
    const heads: string[] = [];
    const upstream = createServer((socket) =>
      socket.on("data", (chunk) => {
        heads.push(String(chunk));
        if (String(chunk).startsWith("CONNECT")) socket.write("HTTP/1.1 200 OK\r\n\r\n");
        else socket.end("HTTP/1.1 200 OK\r\n\r\nproxied");
      }),
    );
    await new Promise<void>((resolve) => upstream.listen(0, "127.0.0.1", resolve).unref());
    const [far, near] = [serve.web(), serve.web()];
    const world = makeWorld();
    const proxy = `http://me:p%40ss@127.0.0.1:${(upstream.address() as AddressInfo).port}`;
    Object.assign(world.env, { HTTP_PROXY: proxy, HTTPS_PROXY: proxy, NO_PROXY: `127.0.0.1:${near.port}` });
    const command = `${CURL} ${far.url}; ${CURL} -p ${far.url}; ${CURL} ${near.url}; env | grep -c me:p`;
    expect(await outputOf(await leadOf(world), command, allowing(["127.0.0.1"]))).toBe("proxiedproxiedserved0\n");
    upstream.close();
    expect(heads[0]).toStartWith(`GET ${far.url} `);
    expect(heads[1]).toStartWith(`CONNECT 127.0.0.1:${far.port} `);
    for (const head of heads.slice(0, 2)) expect(head).toContain(`Proxy-Authorization: Basic ${btoa("me:p@ss")}`);
  });

  onBubblewrap("is named to an unconfined command only if some host is denied", async () => {
    const { url } = serve.web();
    const { lead } = await team(makeWorld(), "none");
    expect(await outputOf(lead, `${CURL} ${url}`, allowing([]))).toBe("served");
    expect(await outputOf(lead, `${CURL} ${url}`, allowing([], { deniesHosts: true }))).toContain("not allowed");
  });
});
