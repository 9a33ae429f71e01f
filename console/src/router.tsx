import type { ComponentChildren, VNode } from "preact";
import { createStore } from "./state";

const BASE = "/console";

export const address = createStore(new URL(location.href));
addEventListener("popstate", () => address.set(new URL(location.href)));

/** `to` is a path below /console. */
export function navigate(to: string, how: "pushState" | "replaceState" = "pushState"): void {
  history[how](null, "", BASE + to);
  address.set(new URL(location.href));
}

/** The id stays as the address has it, escaped, and so is fit to go into an API path. */
export function useRoute(): { section: string; id?: string; query: Record<string, string | undefined> } {
  const { pathname, searchParams } = address.use();
  const [section = "", id] = pathname.slice(BASE.length).split("/").filter(Boolean);
  return { section, id, query: Object.fromEntries(searchParams) };
}

interface LinkProps {
  to: string;
  class?: string;
  current?: boolean;
  children: ComponentChildren;
}

export function Link({ to, current, ...rest }: LinkProps): VNode {
  const follow = (event: MouseEvent): void => {
    if (event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    navigate(to);
  };
  return <a href={BASE + to} aria-current={current ? "page" : undefined} onClick={follow} {...rest} />;
}
