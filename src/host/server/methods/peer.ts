/** Methods about the user's other sessions. */
import * as z from "zod/mini";
import { ProtocolError } from "../../../protocol/rpc.ts";
import type { PeerDesk } from "../../peers/desk.ts";
import { PEER_ID } from "../../peers/limits.ts";
import type { LoadedSession } from "../loaded.ts";
import { type Handlers, inSession } from "./method.ts";

function deskOf({ peers }: LoadedSession): PeerDesk {
  if (peers) return peers;
  throw new ProtocolError(
    "commandRejected",
    "Peer messages are off in this session. See the peers setting.",
    "peers_off",
  );
}

export const PEER_METHODS: Handlers<`divisi/peer/${"list" | "accept"}`> = {
  "divisi/peer/list": {
    isCommand: false,
    params: () => inSession({}),
    async run({ sessionId }, { host }) {
      const loaded = host.loaded(sessionId);
      const peers = await deskOf(loaded).list();
      const held = Map.groupBy(loaded.state.heldMessages, ({ from }) => from.id);
      const waiting = [...held].map(([id, all]) => ({
        id,
        folder: all[0]?.from.folder ?? "",
        messages: all.map(({ text }) => text),
      }));
      return { peers, waiting };
    },
  },
  "divisi/peer/accept": {
    isCommand: true,
    params: () => inSession({ peerId: z.string().check(z.regex(PEER_ID)), accepted: z.optional(z.boolean()) }),
    async run({ sessionId, peerId, accepted = true }, { host, ack }) {
      await deskOf(host.loaded(sessionId)).settle(peerId, accepted);
      return ack;
    },
  },
};
