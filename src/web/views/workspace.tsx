/** A session's screen. A wide one has the conversation beside the other tabs, and a narrow one has it as a tab. */

import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { OWNER } from "../../protocol/sharing.ts";
import { LEAD } from "../../protocol/team.ts";
import type { Facts, Session } from "../model/session.ts";
import { AgentDetail } from "./agent-detail.tsx";
import { Banners } from "./banners.tsx";
import { Board } from "./board.tsx";
import { Changes } from "./changes.tsx";
import { Composer } from "./composer.tsx";
import { ControlRequests } from "./control.tsx";
import { Conversation } from "./conversation.tsx";
import { Cost } from "./cost.tsx";
import { Header } from "./header.tsx";
import { useEvent, useQuery, useRedraw, useTicks } from "./hooks.ts";
import { Merges } from "./merges.tsx";
import { People } from "./people.tsx";
import { Requests } from "./requests.tsx";
import { type Scene, SceneContext, type Tab } from "./scene.ts";
import { Slider } from "./slider.tsx";
import { Tabs } from "./tabs.tsx";

/** As in styles/layout.css. */
const wide = matchMedia("(min-width: 900px)");

interface Props {
  session: Session;
  facts: Facts;
  onName(name: string): void;
  onLeave(): void;
}

function Panel({ tab, agent, onName }: { tab: Tab; agent?: string } & Pick<Props, "onName">): VNode {
  if (tab === "agents" && agent) return <AgentDetail key={agent} name={agent} />;
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, and the keyboard must be able to scroll it
    <div key={tab} class="scroller padded" tabIndex={0}>
      {tab === "agents" && <Board />}
      {tab === "changes" && <Changes agent={agent} />}
      {tab === "merges" && <Merges />}
      {tab === "cost" && <Cost />}
      {tab === "people" && <People onName={onName} />}
    </div>
  );
}

export function Workspace({ session, facts, onName, onLeave }: Props): VNode {
  const [place, setPlace] = useState<{ tab: Tab; agent?: string }>({ tab: "chat" });
  const [at, setAt] = useState<number | undefined>(undefined);
  const { sessionId } = facts.info;
  const past = useQuery({
    subject: at === undefined ? "live" : "past",
    terms: [at, session.line.epoch],
    ask: async () => (at === undefined ? undefined : session.line.query("divisi/overview", { sessionId, at })),
  });
  useEvent(wide, "change", useRedraw());
  useTicks(facts.team.busy && at === undefined);
  const people = useMemo(() => {
    const all = [...[...facts.comments.values()].map(({ by }) => by), ...facts.room.present];
    return [...new Map(all.map((person) => [`${person.id} ${person.name}`, person])).values()];
  }, [facts.room, facts.comments.size]);
  const scene: Scene = {
    people,
    session,
    sessionId,
    facts,
    at,
    team: past.value?.team ?? facts.team,
    overview: past.value ?? session.overview,
    nowMs: past.value?.timeMs ?? Math.max(Date.now(), session.overview?.timeMs ?? 0),
    isOwner: facts.you.id === OWNER,
    isDriver: facts.you.id === facts.room.driver.id,
    show: (tab, agent) => setPlace({ tab, agent }),
  };
  const tab = wide.matches && place.tab === "chat" ? "agents" : place.tab;
  const isChatShown = wide.matches || tab === "chat";
  return (
    <SceneContext.Provider value={scene}>
      <div class={at === undefined ? "workspace" : "workspace past"}>
        <header>
          <Header onLeave={onLeave} />
          <Slider onMove={setAt} problem={past.problem} />
          <Banners session={session} />
          <ControlRequests />
        </header>
        <main>
          {isChatShown && (
            <div class="chat">
              <Conversation agent={LEAD} />
            </div>
          )}
          {isChatShown && at === undefined && <Requests />}
          {isChatShown && at === undefined && <Composer />}
          <Tabs current={tab} hasChat={!wide.matches} />
          {tab !== "chat" && (
            <div class="panel">
              <Panel tab={tab} agent={place.agent} onName={onName} />
            </div>
          )}
        </main>
      </div>
    </SceneContext.Provider>
  );
}
