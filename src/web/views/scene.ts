/** What every view of a session draws from. */
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Overview } from "../../protocol/sharing.ts";
import type { Team } from "../../protocol/team.ts";
import type { Person } from "../../protocol/view.ts";
import type { Facts, Session } from "../model/session.ts";

export type Tab = "chat" | "agents" | "changes" | "merges" | "cost" | "people";

export interface Scene {
  session: Session;
  sessionId: string;
  /** The present, even while the past is on show. */
  facts: Facts;
  /** The record that the slider is at. Absent when live. */
  at: number | undefined;
  /** These two are as of `at`. */
  team: Team;
  overview: Overview | undefined;
  nowMs: number;
  /** Those who are here or have commented. */
  people: Person[];
  isOwner: boolean;
  isDriver: boolean;
  /** With `agent`, that child's part of the tab. */
  show(tab: Tab, agent?: string): void;
}

export const SceneContext = createContext<Scene | undefined>(undefined);

export function useScene(): Scene {
  const scene = useContext(SceneContext);
  if (!scene) throw new Error("A view of a session was drawn outside one.");
  return scene;
}
