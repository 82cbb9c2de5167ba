import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { LEAD } from "../../protocol/team.ts";
import type { Comment } from "../../protocol/view.ts";
import { clockOf, unhidden } from "../text/words.ts";
import { Action, Who } from "./parts.tsx";
import { useScene } from "./scene.ts";

function Forward({ comment: { commentId, anchor } }: { comment: Comment }): VNode {
  const { session, team } = useScene();
  const agents = team.members.filter(({ state }) => state !== "discarded").map(({ name }) => name);
  const [agent, setAgent] = useState(agents.find((name) => name === anchor?.subagentId) ?? LEAD);
  const subagentId = agent === LEAD ? undefined : agent;
  return (
    <div class="actions">
      <Action run={() => session.act("divisi/comment/forward", { commentId, subagentId })}>
        {agents.length > 1 ? "Forward to" : "Forward to the lead"}
      </Action>
      {agents.length > 1 && (
        <select
          aria-label="Agent to forward to"
          value={agent}
          onChange={(event) => setAgent(event.currentTarget.value)}
        >
          {agents.map((name) => (
            <option key={name}>{name}</option>
          ))}
        </select>
      )}
    </div>
  );
}

/** `isOnItsLine` leaves out the quotation. */
export function CommentCard({ comment, isOnItsLine }: { comment: Comment; isOnItsLine?: boolean }): VNode {
  const { facts, isDriver, at } = useScene();
  const { by, timeMs, text, anchor } = comment;
  const forwardedTo = at === undefined ? facts.comments.get(comment.commentId)?.forwardedTo : undefined;
  return (
    <div class="comment">
      <p class="small">
        <Who person={by} /> <span class="muted">commented · {clockOf(timeMs)}</span>
      </p>
      {anchor && !isOnItsLine && (
        <pre class="code">
          <span class="muted">
            {anchor.subagentId && `${anchor.subagentId} · `}
            {unhidden(anchor.path)}:{anchor.line}
          </span>
          {`\n${unhidden(anchor.code.trim())}`}
        </pre>
      )}
      <p class="plain">{unhidden(text)}</p>
      {forwardedTo && <p class="small muted">Forwarded to {forwardedTo}</p>}
      {!forwardedTo && isDriver && at === undefined && <Forward comment={comment} />}
    </div>
  );
}
