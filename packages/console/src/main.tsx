import "./styles/base.css";
import "./styles/shell.css";
import "./styles/controls.css";
import "./styles/content.css";
import "./styles/drawings.css";
import { QueryClientProvider } from "@tanstack/react-query";
import { createRoot } from "react-dom/client";
import { readings } from "./mesh/reading.ts";
import { App } from "./shell/app.tsx";
import { keepBearings } from "./shell/bearings.ts";
import { chosenTheme, showTheme } from "./shell/theme.ts";

showTheme(chosenTheme());
const root = document.getElementById("root") as HTMLElement;
keepBearings(root);
createRoot(root).render(
  <QueryClientProvider client={readings}>
    <App />
  </QueryClientProvider>,
);
