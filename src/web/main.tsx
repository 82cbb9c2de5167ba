import { render } from "preact";
import { App } from "./views/app.tsx";
import { applyTheme } from "./views/theme.tsx";

applyTheme();
render(<App />, document.getElementById("page") ?? document.body);
