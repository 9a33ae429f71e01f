import type { VNode } from "preact";

const CIRCLE = "M12 3a9 9 0 1 0 0 18a9 9 0 0 0 0-18";

const PATHS = {
  overview: "M5 20v-7M12 20V4M19 20V9",
  approve: `${CIRCLE}M8.5 12.5l2.5 2.5l4.5-5.5`,
  attention: "M12 4L2.5 20h19zM12 10v4M12 17v.1",
  list: "M9 6h11M9 12h11M9 18h11M4 6h.5M4 12h.5M4 18h.5",
  changes: "M4 7h9M17 7h3M4 17h3M11 17h9M13 4.5h4v5h-4zM7 14.5h4v5H7z",
  check: "M5 12.5l4.5 4.5L19 7",
  cross: "M6 6l12 12M18 6L6 18",
  barred: `${CIRCLE}M5.7 5.7l12.6 12.6`,
  clock: `${CIRCLE}M12 7v5l3 2`,
  question: `${CIRCLE}M9.5 9.5a2.5 2.5 0 1 1 3.7 2.2c-.8.5-1.2 1-1.2 1.8M12 17v.1`,
  key: "M8 11a4.5 4.5 0 1 0 0 9a4.5 4.5 0 0 0 0-9M11.3 12.2L20 3.5M16.5 7l3 3",
  pause: "M9 5v14M15 5v14",
  download: "M12 4v11M7.5 11l4.5 4.5l4.5-4.5M5 20h14",
  back: "M14.5 5.5L8 12l6.5 6.5",
  next: "M9.5 5.5L16 12l-6.5 6.5",
  search: "M10.5 4a6.5 6.5 0 1 0 0 13a6.5 6.5 0 0 0 0-13M15.5 15.5L20 20",
  theme: "M20 14.5A8.5 8.5 0 0 1 9.5 4A8.5 8.5 0 1 0 20 14.5",
  leave: "M10 4H5v16h5M10 12h10M16 8l4 4l-4 4",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): VNode {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
