// What a user can import, with each member and signature as it is written. An interface is shown with what it
// inherits, since users never see its parts. A type that is not exported is shown if a signature names it.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

// An import would first scan all its 9 MB for names.
const ts = createRequire(import.meta.url)("typescript");

const sources = {
  ".": "packages/sdk/src/index.ts",
  "./testing": "packages/mesh/src/testing.ts",
  "./ai-sdk": "packages/sdk/src/ai-sdk/index.ts",
};

export function typescriptSnapshot() {
  const { name, exports, bin } = JSON.parse(readFileSync("package.json", "utf8"));
  const typed = Object.keys(exports).filter((path) => exports[path].types);
  const unknown = typed.find((path) => !sources[path]);
  if (unknown) throw new Error(`package.json exports ${unknown}; name its source in scripts/contracts/typescript.mjs`);
  return [
    ...Object.keys(bin).map((command) => `command ${command}`),
    ...Object.keys(exports).map((path) => `module ${name}${path.slice(1)}`),
    ...describeModules(Object.fromEntries(typed.map((path) => [name + path.slice(1), sources[path]]))),
  ];
}

/** `modules` gives the source file of each. */
export function describeModules(modules) {
  const program = programOf(Object.values(modules));
  const checker = program.getTypeChecker();
  const resolved = (symbol) => (symbol?.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol);
  const isOurs = (symbol) => symbol?.declarations?.some((node) => !node.getSourceFile().isDeclarationFile);
  /** By symbol: who exports it under which name, its lines, and whether users make values of it. */
  const shown = new Map();

  /** `madeByUsers` turns at each parameter, and is undefined where nothing tells. */
  function show(symbol, madeByUsers) {
    if (!shown.has(symbol)) shown.set(symbol, { ...shapeOf(symbol, checker), exports: [], makers: new Set() });
    const entry = shown.get(symbol);
    const byUsers = entry.isTheSdks ? false : madeByUsers;
    if (entry.makers.has(byUsers)) return entry;
    entry.makers.add(byUsers);
    for (const node of entry.nodes) follow(node, byUsers);
    return entry;
  }

  function follow(node, madeByUsers) {
    const name = ts.isTypeReferenceNode(node) ? node.typeName : ts.isTypeQueryNode(node) && node.exprName;
    const symbol = name && resolved(checker.getSymbolAtLocation(name));
    if (isOurs(symbol) && !(symbol.flags & ts.SymbolFlags.TypeParameter)) show(symbol, madeByUsers);
    const tells = madeByUsers !== undefined && symbol?.name !== "Partial" && !ts.isIndexedAccessTypeNode(node);
    const inner = tells ? madeByUsers !== ts.isParameter(node) : undefined;
    ts.forEachChild(node, (child) => void (child === node.body || child === node.initializer || follow(child, inner)));
  }

  for (const [module, file] of Object.entries(modules)) {
    for (const symbol of checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(file)))) {
      const typeOnly = symbol.declarations.some(ts.isTypeOnlyImportOrExportDeclaration);
      const isValue = resolved(symbol).flags & ts.SymbolFlags.Value && !typeOnly;
      show(resolved(symbol)).exports.push(`${module} exports ${isValue ? "" : "type "}${symbol.name}`);
    }
  }
  return [...shown]
    .map(([{ name }, { exports, lines, required, makers }]) => ({
      name,
      text: [
        "",
        ...(exports.length > 0 ? exports : [`# ${name} is not exported`]),
        ...lines,
        // A new member that users must give would otherwise look like any other addition.
        ...(makers.has(true) && required ? [`${name} needs ${required.join(", ") || "nothing"}`] : []),
      ].join("\n"),
    }))
    .sort((a, b) => a.name.localeCompare(b.name, "en") || a.text.localeCompare(b.text, "en"))
    .flatMap(({ text }) => text.split("\n"));
}

/** It leaves out libraries, generated code and lazy imports, which are most of the work and shape no public type. */
function programOf(files) {
  const options = { strict: true, module: ts.ModuleKind.NodeNext, lib: ["lib.es5.d.ts"], types: [], noEmit: true };
  const host = ts.createCompilerHost(options);
  host.jsDocParsingMode = ts.JSDocParsingMode.ParseNone;
  const cache = ts.createModuleResolutionCache(".", (name) => name, options);
  host.resolveModuleNameLiterals = (literals, from) =>
    literals.map(({ text, parent }) =>
      /^(\.|@agent-reach\/)/.test(text) && !text.includes("/gen/") && !ts.isCallExpression(parent)
        ? ts.resolveModuleName(text, from, options, host, cache)
        : { resolvedModule: undefined },
    );
  return ts.createProgram(files, options, host);
}

const printer = ts.createPrinter({ removeComments: true });
const print = (node) =>
  printer.printNode(ts.EmitHint.Unspecified, node, node.getSourceFile()).replace(/\s+/g, " ").replace(/; }/g, " }");
const angled = (parameters) => (parameters ? `<${parameters.map(print).join(", ")}>` : "");

function signatureOf({ typeParameters, parameters, type }) {
  const list = parameters.map(({ dotDotDotToken, name, questionToken, initializer, type }) => {
    const mark = questionToken || initializer ? "?" : "";
    return `${dotDotDotToken ? "..." : ""}${ts.isIdentifier(name) ? name.text : "_"}${mark}: ${type ? print(type) : "?"}`;
  });
  return `${angled(typeParameters)}(${list.join(", ")})${type ? `: ${print(type)}` : ""}`;
}

/** Its `lines`, the `nodes` that they print, an object's `required` members, and whether only the SDK makes it. */
function shapeOf(symbol, checker) {
  const { name, declarations } = symbol;
  const [node] = declarations;
  if (ts.isFunctionDeclaration(node))
    return { lines: declarations.map((one) => name + signatureOf(one)), nodes: declarations, isTheSdks: true };
  const type = ts.isVariableDeclaration(node)
    ? checker.getTypeOfSymbol(symbol)
    : checker.getDeclaredTypeOfSymbol(symbol);
  const text = (of) => checker.typeToString(of, undefined, ts.TypeFormatFlags.NoTruncation);
  if (ts.isVariableDeclaration(node)) return { lines: [`${name}: ${text(type)}`], nodes: [] };

  const head = name + angled(node.typeParameters);
  const generics = node.typeParameters ?? [];
  if (ts.isTypeAliasDeclaration(node)) {
    if (type.isUnion() && type.types.every((one) => one.isLiteral()))
      return { lines: type.types.map((one) => `${head} can be ${text(one)}`).sort(), nodes: [] };
    if (ts.isUnionTypeNode(node.type))
      return { lines: node.type.types.map((one) => `${head} can be ${print(one)}`), nodes: [...generics, node.type] };
    const isObject = type.flags & ts.TypeFlags.Object && generics.length === 0 && type.getProperties().length > 0;
    if (!isObject) return { lines: [`${head} = ${print(node.type)}`], nodes: [...generics, node.type] };
  }

  const isOurs = (member) => !member.declarations?.[0].getSourceFile().isDeclarationFile;
  const isPublic = (member) => !member.name.startsWith("#") && !member.name.startsWith("__#");
  const members = type.getProperties().filter((member) => isOurs(member) && isPublic(member));
  const isOptional = (member) => Boolean(member.flags & ts.SymbolFlags.Optional);
  const written = (member) => member.declarations?.filter((one) => one.type) ?? [];
  const isReadonly = (one) => ts.getCombinedModifierFlags(one) & ts.ModifierFlags.Readonly;
  const memberLines = members.flatMap((member) => {
    const start = `${name}.${member.name}${isOptional(member) ? "?" : ""}`;
    if (written(member).length === 0) return `${start}: ${text(checker.getTypeOfSymbol(member))}`;
    return written(member).map((one) => (one.parameters ? start + signatureOf(one) : `${start}: ${print(one.type)}`));
  });
  const others = (node.members ?? []).filter((one) => !one.name && one.parameters);
  const bases = (node.heritageClauses ?? [])
    .flatMap((clause) => clause.types)
    .filter((base) => ["Error", "Array"].includes(base.expression.text));
  return {
    lines: [
      ...(generics.length > 0 ? [head] : []),
      ...bases.map((base) => `${name} extends ${print(base)}`),
      ...others.map((one) =>
        ts.isConstructorDeclaration(one) ? `new ${name}${signatureOf(one)}` : `${name} ${print(one)}`,
      ),
      ...memberLines.sort(),
    ],
    nodes: [...generics, ...bases, ...others, ...members.flatMap(written)],
    required: members.flatMap((member) => (isOptional(member) ? [] : member.name)).sort(),
    isTheSdks:
      ts.isClassDeclaration(node) ||
      members.some((one) => one.flags & ts.SymbolFlags.Method && !isOptional(one)) ||
      members.every((one) => !isOptional(one) && written(one).some(isReadonly)),
  };
}
