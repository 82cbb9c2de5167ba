import { render } from "preact";

render(<h1>Divisi</h1>, document.getElementById("page") ?? document.body);
