import type { VNode } from "preact";
import { messageOf } from "../../base/errors.ts";
import type { SessionInfo } from "../../protocol/view.ts";
import { dial, Lost } from "../model/dial.ts";
import { forgetLink, type HeldLink, linksBySession } from "../model/links.ts";
import { clockOf, folderOf, titleOf } from "../text/words.ts";
import { useQuery, useRedraw } from "./hooks.ts";
import { Lobby } from "./lobby.tsx";
import { Badge, Empty } from "./parts.tsx";

type Checked = { link: HeldLink; info: SessionInfo } | { problem: string };

/** Tries a session's links until one works, and forgets those that are refused. */
async function check(links: HeldLink[], name: string): Promise<Checked> {
  let problem = "";
  for (const link of links) {
    const call = dial(link.token, name);
    try {
      return { link, info: (await call.greeted).session };
    } catch (error) {
      if (!(error instanceof Lost)) return { problem: messageOf(error) };
      const { refusal } = await call.ended;
      if (!refusal) return { problem: "The host cannot be reached. Reload to try again." };
      forgetLink(link.token);
      problem = refusal;
    } finally {
      call.hangUp();
    }
  }
  return { problem };
}

function Status({ info: { attention = [], status } }: { info: SessionInfo }): VNode {
  if (attention.includes("approvalPending")) return <Badge tone="warn">needs approval</Badge>;
  if (attention.includes("inputPending")) return <Badge tone="warn">has a question</Badge>;
  return status === "running" ? <Badge tone="busy">working</Badge> : <Badge tone="quiet">idle</Badge>;
}

interface ListProps {
  name: string;
  onOpen(token: string): void;
}

function Row({ links, name, onOpen, onForget }: ListProps & { links: HeldLink[]; onForget(): void }): VNode {
  const { value } = useQuery({ subject: "", terms: [], ask: () => check(links, name) });
  return (
    <li class="row">
      {value && "info" in value ? (
        <>
          <div class="grow">
            <button type="button" class="link" onClick={() => onOpen(value.link.token)}>
              {titleOf(value.info)}
            </button>
            <p class="muted small">
              {[
                folderOf(value.info),
                value.link.isOwner ? "owner" : "watcher",
                clockOf(Date.parse(value.info.updatedAt)),
              ]
                .filter(Boolean)
                .join(" · ")}
            </p>
          </div>
          <Status info={value.info} />
        </>
      ) : (
        <p class="grow muted">{value?.problem ?? "Checking…"}</p>
      )}
      <button type="button" onClick={onForget}>
        Forget
      </button>
    </li>
  );
}

export function SessionList(props: ListProps): VNode {
  const redraw = useRedraw();
  const sessions = linksBySession();
  const forget = (links: HeldLink[]): void => {
    for (const { token } of links) forgetLink(token);
    redraw();
  };
  return (
    <Lobby title="Your sessions">
      {sessions.length === 0 ? (
        <Empty>
          This browser holds no links. Open one that <code>divisi share</code> has printed.
        </Empty>
      ) : (
        <ul class="rows">
          {sessions.map((links) => (
            <Row key={links[0]?.sessionId} links={links} onForget={() => forget(links)} {...props} />
          ))}
        </ul>
      )}
    </Lobby>
  );
}
