import { describe } from "vitest";
import { attachSuite } from "./a2a/attach.suite.ts";
import { cardsSuite } from "./a2a/cards.suite.ts";
import { questionsSuite } from "./a2a/questions.suite.ts";
import { tasksSuite } from "./a2a/tasks.suite.ts";
import { wireSuite } from "./a2a/wire.suite.ts";
import { useGateway } from "./scene.ts";

const scene = useGateway({ auth: true, limits: { parkAfterMs: 300, noAgentMs: 1500 } });

describe.concurrent("cards", () => cardsSuite(scene));
describe.concurrent("tasks", () => tasksSuite(scene));
describe.concurrent("questions", () => questionsSuite(scene));
describe.concurrent("bad requests", () => wireSuite(scene));
describe.concurrent("an attached agent", () => attachSuite(scene));
