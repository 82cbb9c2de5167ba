import type { VNode } from "preact";
import { Icon } from "./icons.tsx";
import { type Tab, useScene } from "./scene.ts";

const LABELS: Record<Tab, string> = {
  chat: "Chat",
  agents: "Agents",
  changes: "Changes",
  merges: "Merges",
  cost: "Cost",
  people: "People",
};

export function Tabs({ current, hasChat }: { current: Tab; hasChat: boolean }): VNode {
  const { show, facts } = useScene();
  const isWaiting = facts.approvals.size + facts.questions.size > 0;
  const tabs = (Object.keys(LABELS) as Tab[]).filter((tab) => hasChat || tab !== "chat");
  return (
    <nav class="tabs" aria-label="Views">
      {tabs.map((tab) => (
        <button key={tab} type="button" aria-current={tab === current ? "page" : undefined} onClick={() => show(tab)}>
          <Icon name={tab} />
          {LABELS[tab]}
          {tab === "chat" && isWaiting && <span class="dot" aria-hidden="true" />}
        </button>
      ))}
    </nav>
  );
}
