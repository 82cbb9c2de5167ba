/** One connection to the host. */
import { version } from "../../../package.json";
import { Client } from "../../protocol/client.ts";
import type { SessionInfo } from "../../protocol/view.ts";
import { dialLink, LINK_REFUSED } from "../../protocol/websocket.ts";
import { deviceSecret } from "./storage.ts";

export const PAGE_VERSION = version;
const GREETING_MS_MAX = 15_000;

/** The connection ended before the host replied. */
export class Lost extends Error {
  constructor() {
    super("The host cannot be reached. Try again once the page has reconnected.");
  }
}

export interface Call {
  client: Client;
  greeted: Promise<{ hostVersion: string; session: SessionInfo }>;
  /** With a `refusal`, the link is of no more use. */
  ended: Promise<{ refusal?: string }>;
  hangUp(): void;
}

async function greet(client: Client): Call["greeted"] {
  const { serverInfo } = await client.initialize({
    clientInfo: { name: "divisi_page", version },
    capabilities: { requestedCapabilities: ["divisiRecovery"], optOutNotificationMethods: ["divisi/progress"] },
  });
  const [session] = (await client.query("session/list", {})).sessions;
  if (!session) throw new Error("The host no longer has this session. Ask its owner what became of it.");
  return { hostVersion: serverInfo.version, session };
}

export function dial(token: string, name: string): Call {
  const socket = dialLink(location.origin + location.pathname, { token, name, device: deviceSecret() });
  const client = new Client(socket.connect);
  let hangUp = (): void => {};
  const ended = new Promise<{ refusal?: string }>((resolve) => {
    const end = (refusal?: string): void => {
      resolve({ refusal });
      client.end(new Lost());
    };
    // On a dead network the browser takes a long time to report the close.
    hangUp = () => {
      socket.close();
      end();
    };
    void socket.closed.then(({ code, reason }) =>
      end(
        code === LINK_REFUSED ? reason || "This link is not valid. Ask the session's owner for a new one." : undefined,
      ),
    );
  });
  const deadline = setTimeout(hangUp, GREETING_MS_MAX);
  return { client, greeted: greet(client).finally(() => clearTimeout(deadline)), ended, hangUp };
}
