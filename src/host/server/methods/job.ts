/** Methods for checks, reviews and goals. */
import * as z from "zod/mini";
import { LEAD } from "../../../log/state.ts";
import { appointReviewer, dismissReviewers, prepareReview, setGoal } from "../../jobs.ts";
import { type Handlers, inSession, someText } from "./method.ts";

const TEXT_CHARS_MAX = 200_000;

const text = (): z.ZodMiniString<string> => z.string().check(z.maxLength(TEXT_CHARS_MAX));

type Names = `divisi/${"setChecks" | "setGoal" | "setReviewer" | "review"}`;

export const JOB_METHODS: Handlers<Names> = {
  "divisi/setChecks": {
    isCommand: true,
    params: () => inSession({ enabled: z.boolean() }),
    async run({ sessionId, enabled }, { host, ack }) {
      const { session, state } = host.loaded(sessionId);
      await session.post({ agent: LEAD, type: "mode.changed", plan: state.planMode, skipChecks: !enabled });
      return ack;
    },
  },
  "divisi/setGoal": {
    isCommand: true,
    params: () => inSession({ condition: z.nullable(text()) }),
    run: ({ sessionId, condition }, { host, ack }) =>
      setGoal(host.loaded(sessionId).session, condition ?? undefined).then(() => ack),
  },
  "divisi/setReviewer": {
    isCommand: true,
    params: () => inSession({ role: z.nullable(someText()) }),
    async run({ sessionId, role }, { host, ack }) {
      const { session } = host.loaded(sessionId);
      await (role === null ? dismissReviewers(session) : appointReviewer(session, role));
      return ack;
    },
  },
  "divisi/review": {
    isCommand: true,
    params: () =>
      inSession(
        z.partial(z.object({ target: someText(), base: someText(), patch: text(), role: someText(), focus: text() }))
          .shape,
      ),
    async run(
      { sessionId, target, base, patch, role = "reviewer", focus = "" },
      { host, ack, commandId: id, replyFirst },
    ) {
      const loaded = host.loaded(sessionId);
      const { session, open } = loaded;
      const exhibit = await open.exhibitOf(patch === undefined ? { target, base } : undefined);
      const given = patch === undefined ? "" : session.services.gate.mask(`\n<diff>\n${patch}\n</diff>`);
      const orders = await prepareReview(session, role, exhibit, focus + given);
      replyFirst(sessionId);
      await loaded.beginTurn(id, () =>
        session.runJob({ id, job: "review", prompt: `Review ${exhibit.title}` }, orders),
      );
      return { ...ack, turnId: id };
    },
  },
};
