/** Holds a session's connection for as long as it is on screen. */
import type { VNode } from "preact";
import { useEffect, useMemo } from "preact/hooks";
import { Session } from "../model/session.ts";
import { Banners } from "./banners.tsx";
import { useEvent, useStore } from "./hooks.ts";
import { Lobby } from "./lobby.tsx";
import { Workspace } from "./workspace.tsx";

interface Props {
  token: string;
  name: string;
  onName(name: string): void;
  onLeave(): void;
  onRefused(reason: string): void;
}

export function SessionScreen({ token, name, onName, onLeave, onRefused }: Props): VNode {
  const session = useMemo(() => new Session(token, name), [token]);
  const { line, facts } = session;
  useStore(session);
  useEffect(() => {
    void line.refused.then(onRefused);
    return () => session.close();
  }, [session]);
  useEvent(window, "online", () => line.retryNow());
  useEvent(document, "visibilitychange", () => document.hidden || line.retryNow());
  const rename = (next: string): void => {
    onName(next);
    line.rename(next);
  };
  if (facts) return <Workspace session={session} facts={facts} onName={rename} onLeave={onLeave} />;
  return (
    <Lobby title="Opening the session…">
      <Banners session={session} />
      <button type="button" onClick={onLeave}>
        Your sessions
      </button>
    </Lobby>
  );
}
