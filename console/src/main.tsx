import { render, type VNode } from "preact";
import { Enrol, SignIn, Unreachable, WrongAddress } from "./pages/entrance";
import { address, useRoute } from "./router";
import { loadSession, session } from "./session";
import { Shell } from "./shell";
import { restoreTheme } from "./theme";
import "./styles/base.css";
import "./styles/controls.css";
import "./styles/layout.css";
import "./styles/data.css";

function App(): VNode | null {
  const { data: view, error } = session.use();
  const { origin, hash } = address.use();
  const { section } = useRoute();
  if (!view) return error ? <Unreachable error={error} /> : null;
  if (origin !== view.site.origin) return <WrongAddress view={view} />;
  if (section === "enrol") return <Enrol key={hash} view={view} secret={hash.slice(1)} />;
  return view.person ? <Shell key={view.person.name} /> : <SignIn view={view} />;
}

restoreTheme();
render(<App />, document.getElementById("app") as HTMLElement);
void loadSession();
