import { quote, ReachError } from "@agent-reach/protocol";
import which from "which";

export async function checkCommand(command: string): Promise<void> {
  if (command !== "" && (await which(command, { nothrow: true }))) return;
  const nextStep = /\s/.test(command)
    ? "there is no shell, so give each word as an argument of its own, or use sh -c '...'"
    : "check its name and the PATH; a script needs its folder, as in ./run.sh, and chmod +x";
  throw new ReachError("INVALID_ARGUMENT", `there is no executable program ${quote(command)}; ${nextStep}`);
}
