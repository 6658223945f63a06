/**
 * For a name that a turn's tasks mostly share. Giving the very same string again also spares its being joined and hashed
 * again wherever it is looked up.
 */
export function rememberingLast(derive: (name: string) => string): (name: string) => string {
  let last: string | undefined;
  let derived = "";
  return (name) => {
    if (name !== last) {
      derived = derive(name);
      last = name;
    }
    return derived;
  };
}
