/** The few hooks that hold the app's state. */
import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import { type ApiError, apiEvents, get } from "./api";

const POLL_MS = 3_000;

export interface Store<Value> {
  set(value: Value): void;
  use(): Value;
}

/** One value that any code may set and any component may watch. */
export function createStore<Value>(initial: Value): Store<Value> {
  let current = initial;
  const watchers = new Set<(value: Value) => void>();
  return {
    set(value) {
      current = value;
      for (const watcher of watchers) watcher(value);
    },
    use() {
      const [, watcher] = useState(current);
      useLayoutEffect(() => {
        watchers.add(watcher);
        watcher(current);
        return () => void watchers.delete(watcher);
      }, []);
      return current;
    },
  };
}

export interface Live<Data> {
  /** The latest that was read. It outlasts a failed read. */
  data?: Data;
  error?: ApiError;
}

/** Reads `path` now, after each write, and every few seconds while the tab is in view. */
export function useLive<Data>(path: string | undefined): Live<Data> {
  const [state, setState] = useState<Live<Data> & { path?: string }>({});
  useEffect(() => {
    if (path === undefined) return;
    let timer: number | undefined;
    let latest = 0;
    const read = async (): Promise<void> => {
      clearTimeout(timer);
      if (document.hidden && latest > 0) return;
      const turn = ++latest;
      const result = await get<Data>(path).then(
        (data) => ({ data }),
        (error: ApiError) => ({ error }),
      );
      // A slow answer must not overwrite a newer one.
      if (turn !== latest) return;
      setState((before) => ({ path, data: before.path === path ? before.data : undefined, ...result }));
      timer = window.setTimeout(read, POLL_MS);
    };
    const listening = new AbortController();
    apiEvents.addEventListener("changed", read, { signal: listening.signal });
    document.addEventListener("visibilitychange", read, { signal: listening.signal });
    void read();
    return () => {
      latest++;
      clearTimeout(timer);
      listening.abort();
    };
  }, [path]);
  return state.path === path ? state : {};
}

export interface Task {
  busy: boolean;
  failure?: string;
  /** Does nothing while an earlier run is under way. */
  run(work: () => Promise<unknown>): void;
}

export function useTask(): Task {
  const [state, setState] = useState<Omit<Task, "run">>({ busy: false });
  return {
    ...state,
    run(work) {
      if (state.busy) return;
      setState({ busy: true });
      work().then(
        () => setState({ busy: false }),
        (error: Error) => setState({ busy: false, failure: error.message }),
      );
    },
  };
}
