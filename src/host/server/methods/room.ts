/** Methods by which the people in a shared session take turns and talk. */
import * as z from "zod/mini";
import { LEAD } from "../../../log/state.ts";
import { ProtocolError } from "../../../protocol/rpc.ts";
import { OWNER } from "../../../protocol/sharing.ts";
import type { Comment, Person } from "../../../protocol/view.ts";
import type { LoadedSession } from "../loaded.ts";
import type { Room } from "../room.ts";
import { commentOf } from "../view/room.ts";
import { type CallContext, type Handlers, inSession, notBackground, plainText, someText } from "./method.ts";
import { tellChild } from "./team.ts";

const COMMENT_CHARS_MAX = 4000;
const ANCHOR_CHARS_MAX = 1000;

function enter(sessionId: string, { host, by }: CallContext): { loaded: LoadedSession; room: Room; by: Person } {
  const loaded = host.loaded(sessionId);
  if (!loaded.room || !by) throw notBackground();
  return { loaded, room: loaded.room, by };
}

/** The driver chose to pass it on, so it has the driver's authority. */
function forAgent({ by, text, anchor }: Comment, reader: string): string {
  const whose = anchor?.subagentId && anchor.subagentId !== reader ? ` in the work of ${anchor.subagentId}` : "";
  const line = anchor && `${anchor.side === "old" ? "removed line" : "line"} ${anchor.line} of ${anchor.path}${whose}`;
  const about = anchor ? ` on ${line}, which reads:\n${anchor.code}\n\nThe comment:` : ":";
  return `Please address this comment from ${by.name}${about}\n${text}`;
}

type Names =
  `divisi/${"room" | "comments" | `comment/${"add" | "forward"}` | `control/${"request" | "grant" | "return"}`}`;

export const ROOM_METHODS: Handlers<Names> = {
  "divisi/room": {
    isCommand: false,
    params: () => inSession({}),
    run({ sessionId }, context) {
      const { room, by } = enter(sessionId, context);
      return { ...room.describe(), you: by };
    },
  },
  "divisi/control/request": {
    isCommand: true,
    remembered: "never",
    params: () => inSession({ wanted: z.optional(z.boolean()) }),
    run({ sessionId, wanted = true }, context) {
      const { room, by } = enter(sessionId, context);
      if (by.id === OWNER)
        throw new ProtocolError("commandRejected", "The owner need not ask. Take control back.", "invalid_state");
      room.ask(by, wanted);
      return context.ack;
    },
  },
  "divisi/control/grant": {
    isCommand: true,
    params: () => inSession({ personId: z.string(), granted: z.optional(z.boolean()) }),
    run({ sessionId, personId, granted = true }, context) {
      const { room, by } = enter(sessionId, context);
      return room.answer(personId, granted, by).then(() => context.ack);
    },
  },
  "divisi/control/return": {
    isCommand: true,
    params: () => inSession({}),
    run({ sessionId }, context) {
      const { room, by } = enter(sessionId, context);
      return room.handOver(undefined, by).then(() => context.ack);
    },
  },
  "divisi/comments": {
    isCommand: false,
    isBulky: true,
    params: () => inSession({}),
    run: ({ sessionId }, { host }) => ({ comments: host.loaded(sessionId).state.room.comments.map(commentOf) }),
  },
  "divisi/comment/add": {
    isCommand: true,
    params() {
      const short = plainText().check(z.maxLength(ANCHOR_CHARS_MAX), z.regex(/^.*$/, "must be one line"));
      const code = z.pipe(
        z.string().check(z.regex(/^[^\n]*$/, "must be one line")),
        z.transform((line) => line.slice(0, ANCHOR_CHARS_MAX)),
      );
      const line = z.int().check(z.gte(1));
      return inSession({
        text: someText().check(z.maxLength(COMMENT_CHARS_MAX, `may be ${COMMENT_CHARS_MAX} characters at most`)),
        anchor: z.optional(
          z.object({ subagentId: z.optional(short), path: short, line, side: z.enum(["old", "new"]), code }),
        ),
      });
    },
    async run({ sessionId, ...comment }, context) {
      const { loaded, room, by } = enter(sessionId, context);
      room.admitComment(by);
      const commentId = String(loaded.state.seq + 1);
      await loaded.session.post({ agent: LEAD, type: "comment.added", by, ...comment });
      return { ...context.ack, commentId };
    },
  },
  "divisi/comment/forward": {
    isCommand: true,
    params: () => inSession({ commentId: z.string(), subagentId: z.optional(z.string()) }),
    async run({ sessionId, commentId, subagentId: to = LEAD }, context) {
      const { loaded, by } = enter(sessionId, context);
      const comment = loaded.state.room.comments.find(({ seq }) => String(seq) === commentId);
      if (!comment)
        throw new ProtocolError("notFound", "That is not among the latest comments. Send its text instead.");
      const prompt = forAgent(commentOf(comment), to);
      if (to === LEAD) await loaded.takePrompt(context.commandId, { prompt, by }, "steer");
      else await tellChild(sessionId, to, prompt, context);
      await loaded.session.post({ agent: LEAD, type: "comment.forwarded", comment: comment.seq, to, by });
      return context.ack;
    },
  },
};
