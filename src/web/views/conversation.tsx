/** One agent's transcript, live or as of the slider. */

import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { LEAD } from "../../protocol/team.ts";
import { actionOf } from "../../protocol/wording.ts";
import { ITEMS } from "../model/transcript.ts";
import { agentName } from "../text/words.ts";
import { useQuery, useStore } from "./hooks.ts";
import { Entry } from "./items.tsx";
import { Empty } from "./parts.tsx";
import { useScene } from "./scene.ts";

const NEAR_BOTTOM_PX = 40;

/** Keeps to the end as it grows, unless the reader has scrolled up. */
function Follower({ label, children }: { label: string; children: ComponentChildren }): VNode {
  const scroller = useRef<HTMLElement>(null);
  const reading = useRef({ isFollowing: true, top: 0 });
  const [isAway, setAway] = useState(false);
  const toEnd = (): void => scroller.current?.scrollTo(0, scroller.current.scrollHeight);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(() => (reading.current.isFollowing ? toEnd() : onScroll()));
    for (const box of [scroller.current, scroller.current?.firstElementChild]) if (box) observer.observe(box);
    return () => observer.disconnect();
  }, []);
  const onScroll = (): void => {
    const { scrollTop = 0, scrollHeight = 0, clientHeight = 0 } = scroller.current ?? {};
    const { isFollowing, top } = reading.current;
    // Growth also leaves a gap below, so only moving up counts as leaving.
    const follows = scrollHeight - scrollTop - clientHeight < NEAR_BOTTOM_PX || (isFollowing && scrollTop >= top);
    reading.current = { isFollowing: follows, top: scrollTop };
    setAway(!follows);
  };
  /** What the reader unfolds must stay where it is. */
  const onClickCapture = ({ target }: MouseEvent): void => {
    if (target instanceof Element && target.closest("summary")) reading.current.isFollowing = false;
  };
  return (
    <div class="follower">
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it */}
      <section ref={scroller} class="scroller" aria-label={label} tabIndex={0} onScroll={onScroll}>
        <div class="entries" onClickCapture={onClickCapture}>
          {children}
        </div>
      </section>
      {isAway && (
        <button type="button" class="to-end" onClick={toEnd}>
          ↓ Latest
        </button>
      )}
    </div>
  );
}

export function Conversation({ agent }: { agent: string }): VNode {
  const { session, sessionId, at, team } = useScene();
  const viewId = agent === LEAD ? sessionId : `${sessionId}/${agent}`;
  const live = useMemo(() => session.follow(viewId), [session, viewId]);
  useLayoutEffect(() => () => session.unfollow(viewId), [session, viewId]);
  useStore(live);
  const { limit } = live;
  const past = useQuery({
    subject: at === undefined ? "live" : "past",
    terms: [at, limit, session.line.epoch],
    ask: async () =>
      at === undefined ? undefined : session.line.query("divisi/transcript", { sessionId: viewId, limit, at }),
  });
  const items = at === undefined ? (live.isLoaded ? live.items : undefined) : past.value?.items;
  const hasEarlier = at === undefined ? live.hasEarlier : !!past.value?.omitted;
  const problem = at === undefined ? live.problem : past.problem;
  const member = team.members.find(({ name }) => name === agent);
  return (
    <Follower label={agent === LEAD ? "Conversation" : `Transcript of ${agent}`}>
      {hasEarlier && limit >= ITEMS.max && <Empty>To read what came before, move the history slider back.</Empty>}
      {hasEarlier && limit < ITEMS.max && (
        <button type="button" class="earlier" onClick={() => live.showEarlier()}>
          Show earlier
        </button>
      )}
      {items?.map((item) => (
        <Entry key={item.itemId} item={item} agent={agent} />
      ))}
      {(problem || !items?.length) && (
        <Empty>{problem ?? (items ? "Nothing has been said yet." : "Reading the log…")}</Empty>
      )}
      {member?.active && (
        <p class="activity clip">
          <span class="mark inProgress" /> {agentName(agent)}
          {member.state === "working" ? `: ${actionOf(member.action)}` : ` is ${member.state} ${member.action}`}
        </p>
      )}
    </Follower>
  );
}
