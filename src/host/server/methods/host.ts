/** Methods about the background host itself, and its links. */
import * as z from "zod/mini";
import type { Host } from "../host.ts";
import type { Supervision } from "../platform.ts";
import { type Handlers, inSession, notBackground, someText } from "./method.ts";

const LINK_SECONDS = 24 * 3600;
const LINK_SECONDS_MAX = 30 * 24 * 3600;

function supervisionOf({ platform }: Host): Supervision {
  if (platform.supervision) return platform.supervision;
  throw notBackground();
}

export const HOST_METHODS: Handlers<`divisi/${`host/${"status" | "stop"}` | `share/${"create" | "list" | "revoke"}`}`> =
  {
    "divisi/host/status": {
      isCommand: false,
      params: () => z.object({}),
      run: async (_, { host }) => ({
        pid: process.pid,
        version: host.platform.version,
        sessions: await host.describeLoaded(),
        problems: host.platform.supervision?.problems() ?? [],
      }),
    },
    "divisi/host/stop": {
      isCommand: true,
      remembered: "never",
      params: () => z.object({}),
      run(_, { host, ack, afterReply }) {
        const supervision = supervisionOf(host);
        afterReply(() => supervision.stop());
        return ack;
      },
    },
    "divisi/share/create": {
      isCommand: true,
      // The reply holds the tokens, which must not be stored.
      remembered: "inProcess",
      params: () =>
        inSession({
          expiresInSeconds: z.optional(z.int().check(z.gte(1), z.lte(LINK_SECONDS_MAX, "may be 30 days at most"))),
          site: z.optional(
            z.object({
              bind: z.optional(someText()),
              port: z.optional(z.int().check(z.gte(1), z.lte(65_535))),
              tls: z.optional(z.object({ cert: someText(), key: someText(), hostname: someText() })),
              proxy: z.optional(someText()),
            }),
          ),
        }),
      async run({ sessionId, expiresInSeconds = LINK_SECONDS, site = {} }, { host, ack }) {
        host.stored(sessionId);
        return { ...ack, ...(await supervisionOf(host).share(sessionId, site, Date.now() + expiresInSeconds * 1000)) };
      },
    },
    "divisi/share/list": {
      isCommand: false,
      params: () => inSession({}),
      run: ({ sessionId }, { host }) => ({ links: supervisionOf(host).links(sessionId) }),
    },
    "divisi/share/revoke": {
      isCommand: true,
      remembered: "inProcess",
      params: () => inSession({ linkId: z.optional(z.string()) }),
      run: ({ sessionId, linkId }, { host, ack }) => ({
        ...ack,
        revoked: supervisionOf(host).revoke(sessionId, linkId),
      }),
    },
  };
