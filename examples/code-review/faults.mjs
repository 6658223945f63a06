// What the stand-ins for models know about code. They match patterns and parse nothing, so keep them off real work.
export const faults = [
  { name: "a debugger statement", pattern: /^[ \t]*debugger;?\r?\n/gm, mended: "", grave: true },
  { name: "loose equality", pattern: /(?<= [=!])=(?= )/g, mended: "==" },
  { name: "var in place of let", pattern: /\bvar(?= )/g, mended: "let" },
  { name: "a leftover console.log", pattern: /^[ \t]*console\.log\(.*\r?\n/gm, mended: "" },
];

export const faultsIn = (code) => faults.filter(({ pattern }) => code.search(pattern) >= 0);
