import type { VNode } from "preact";

const PATHS = {
  chat: "M4 5h16v11H10l-4 4v-4H4z",
  agents: "M3 12h18M7 12c5 0 3-7 8-7h6M7 12c5 0 3 7 8 7h6",
  changes: "M12 4v10M7 9h10M7 20h10",
  merges: "M7 4v16M7 6c0 6 4 7 11 7M15 9l4 4-4 4",
  cost: "M4 4v16h16M8 15l4-5 3 2 5-6",
  people:
    "M9 11a3.5 3.5 0 1 0 0-7 3.5 3.5 0 0 0 0 7M2.5 20c0-8 13-8 13 0M16 4.5c4 1 4 5.5 0 6.5M18 14.5c2.5 1 3.5 3 3.5 5.5",
  back: "M14 6l-6 6 6 6",
  list: "M4 6h16M4 12h16M4 18h16",
  sun: "M12 16a4 4 0 1 0 0-8 4 4 0 0 0 0 8M12 2v2M12 20v2M2 12h2M20 12h2M5 5l1.5 1.5M17.5 17.5L19 19M5 19l1.5-1.5M17.5 6.5L19 5",
  moon: "M20 14.5A8.5 8.5 0 0 1 9.5 4 8.5 8.5 0 1 0 20 14.5",
};

export function Icon({ name }: { name: keyof typeof PATHS }): VNode {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
