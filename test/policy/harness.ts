import * as fs from "node:fs";
import { join } from "node:path";
import { call } from "../support/script.ts";
import { linesOf, type World } from "../support/world.ts";

export const spawnWith = (name: string, ...grants: string[]) =>
  call("subagent_spawn", { name, task: `You are <<${name}>>.`, grants });

export async function auditOf(world: World, ...filters: string[]): Promise<any[]> {
  return linesOf((await world.ok(["audit", "export", ...filters])).stdout);
}

/** All that the session's log and the audit trail hold, with their compressed payloads. */
export async function allThatIsStored(world: World): Promise<string> {
  return JSON.stringify([await world.events(), await auditOf(world)]);
}

export function setAdmin(world: World, settings: object): void {
  world.env.DIVISI_ADMIN_SETTINGS = join(world.root, "admin.json");
  fs.writeFileSync(world.env.DIVISI_ADMIN_SETTINGS, JSON.stringify(settings));
}

/** A web server that counts its visitors. */
export function site() {
  const visits: string[] = [];
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch(request) {
      visits.push(new URL(request.url).pathname);
      return new Response("hello from the site\n");
    },
  });
  // A command's own loopback is its own, so the proxy has to be asked for this machine's.
  const fetching = `curl -sS --noproxy '' ${server.url.origin}/page`;
  return { visits, host: server.url.host, fetching, [Symbol.dispose]: () => void server.stop(true) };
}
