import type { VNode } from "preact";
import { inBrowser } from "../model/storage.ts";
import { useEvent, useRedraw } from "./hooks.ts";
import { Icon } from "./icons.tsx";

const prefersDark = matchMedia("(prefers-color-scheme: dark)");

const systemTheme = (): string => (prefersDark.matches ? "dark" : "light");

export function applyTheme(): void {
  document.documentElement.dataset.theme = inBrowser.get("theme") ?? "system";
}

export function ThemeToggle(): VNode {
  const redraw = useRedraw();
  useEvent(prefersDark, "change", redraw);
  const other = (inBrowser.get("theme") ?? systemTheme()) === "dark" ? "light" : "dark";
  const toggle = (): void => {
    // Choosing the system's own theme is how one goes back to following it.
    if (other === systemTheme()) inBrowser.remove("theme");
    else inBrowser.set("theme", other);
    applyTheme();
    redraw();
  };
  return (
    <button
      type="button"
      class="bare"
      aria-label={`Use the ${other} theme`}
      title={`Use the ${other} theme`}
      onClick={toggle}
    >
      <Icon name={other === "dark" ? "moon" : "sun"} />
    </button>
  );
}
