import type { Declared } from "../declared.ts";
import { oneLine } from "../text.ts";
import { SchemaTypes } from "./schema-types.ts";
import { Declarations, pascalCase, pythonString } from "./source.ts";

interface Signature {
  /** The capability and the input. */
  parameters: string;
  output: string;
  docstring: string;
}

const opening = `# Written by "reach types --python". Run it again when an agent changes its schemas.
# ruff: noqa
# fmt: off
# pyright: reportIncompatibleMethodOverride=false, reportUnusedImport=false, reportDeprecated=false
"""The SDK's own classes, which to a type checker take only these capabilities, each with its input and output."""

from datetime import timedelta
from typing import TYPE_CHECKING, Any, Dict, Generic, List, Literal, TypeAlias, TypeVar, Union, overload

from typing_extensions import Never, NotRequired, TypedDict, Unpack

import reach_mesh
from reach_mesh.types import AsyncStream, AsyncTaskHandle, Stream, TaskEvent, TaskHandle, TaskOptions
`;

/**
 * Python cannot add to another module's class, so this one has subclasses, which exist only for type checkers. They
 * have no overload for other names, since a call with a wrong input would match it.
 */
export function declareInPython(capabilities: readonly Declared[]): string {
  const declarations = new Declarations();
  // First, so that no inner type takes a capability's name.
  const names = capabilities.map(({ name }) => {
    const stem = pascalCase(name).replace(/^(?=\d|$)/, "Capability");
    return { input: declarations.reserve(`${stem}Input`), output: declarations.reserve(`${stem}Output`) };
  });
  const signatures = capabilities.map(({ name, version, description, inputSchema, outputSchema }, at): Signature => {
    const { input, output } = names[at] as (typeof names)[number];
    const taken = new SchemaTypes(inputSchema, input, "input", declarations).declare();
    new SchemaTypes(outputSchema, output, "output", declarations).declare();
    const isOptional = /^(Any|None|Union\[.*, None\])$/.test(taken);
    return {
      parameters: `capability: Literal[${pythonString(name)}], input: ${input}${isOptional ? " = None" : ""}`,
      output,
      docstring: pythonString(oneLine(`${description} (version ${version})`)),
    };
  });
  return [
    opening,
    ...declarations.statements,
    'if TYPE_CHECKING:\n    _Output = TypeVar("_Output", covariant=True)\n',
    ...classesOf("", signatures),
    ...classesOf("Async", signatures),
    `else:\n${["Mesh", "Task", "AsyncMesh", "AsyncTask"].map((name) => `    ${name} = reach_mesh.${name}\n`).join("")}`,
  ].join("\n");
}

function classesOf(side: "" | "Async", signatures: readonly Signature[]): string[] {
  const def = side ? "async def" : "def";
  const overloads = (method: string, gives: (output: string) => string): string =>
    signatures
      .map(
        ({ parameters, output, docstring }) =>
          (signatures.length > 1 ? "        @overload\n" : "") +
          `        ${method}(self, ${parameters}, **options: Unpack[TaskOptions]) -> ${gives(output)}:\n` +
          `            ${docstring}\n            ...\n`,
      )
      .join("") + (signatures.length > 1 ? `        ${method}(self, *args: Any, **options: Any) -> Any: ...\n` : "");
  const classOf = (head: string, body: string, remark = ""): string =>
    `    class ${head}:${remark}\n${body || "        pass\n"}`;
  const narrowing = "  # type: ignore[misc, unused-ignore]";
  return [
    classOf(
      `_${side}Handle(${side}TaskHandle, Generic[_Output])`,
      `        ${def} result(self, timeout: float | timedelta | None = None) -> _Output: ...\n`,
    ),
    classOf(
      `_${side}Calls`,
      overloads(`${def} call`, (output) => output) +
        overloads(`${def} submit`, (output) => `_${side}Handle[${output}]`),
    ),
    classOf(
      `_${side}Streams`,
      overloads("def stream", () => `${side}Stream[TaskEvent]`),
    ),
    classOf(`${side}Mesh(_${side}Calls, _${side}Streams, reach_mesh.${side}Mesh)`, "", narrowing),
    classOf(`${side}Task(_${side}Calls, reach_mesh.${side}Task)`, "", narrowing),
  ];
}
