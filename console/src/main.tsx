import { render } from "preact";

render(<h1>Counterfoil</h1>, document.getElementById("app") as HTMLElement);
