import type { Schema } from "../operation.ts";
import { adminShapes } from "./admin.ts";
import { contextShapes } from "./context.ts";
import { diagnosisShapes } from "./diagnosis.ts";
import { directoryShapes } from "./directory.ts";
import { monitoringShapes } from "./monitoring.ts";
import { operatingShapes } from "./operating.ts";
import { questionShapes } from "./questions.ts";
import { taskShapes } from "./tasks.ts";

/** The document's own components. */
export const shapes: Readonly<Record<string, Schema>> = {
  ...taskShapes,
  ...directoryShapes,
  ...contextShapes,
  ...questionShapes,
  ...diagnosisShapes,
  ...monitoringShapes,
  ...operatingShapes,
  ...adminShapes,
};
