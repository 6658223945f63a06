import "./styles/base.css";
import "./styles/shell.css";
import "./styles/controls.css";
import "./styles/content.css";
import "./styles/drawings.css";
import { QueryClientProvider } from "@tanstack/react-query";
import { createRoot } from "react-dom/client";
import { readings } from "./mesh/reading.ts";
import { App } from "./shell/app.tsx";
import { chosenTheme, showTheme } from "./shell/theme.ts";

showTheme(chosenTheme());
createRoot(document.getElementById("root") as HTMLElement).render(
  <QueryClientProvider client={readings}>
    <App />
  </QueryClientProvider>,
);
