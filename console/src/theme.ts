/** The theme follows the system's until the reader picks the other one. */
const root = document.documentElement;

export function restoreTheme(): void {
  root.dataset.theme = localStorage.getItem("theme") ?? "";
}

export function switchTheme(): void {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const wanted = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  localStorage.setItem("theme", wanted === system ? "" : wanted);
  restoreTheme();
}
