import { Argument, type Command } from "commander";
import { answer } from "../completion/answer.ts";
import { type Shell, scripts } from "../completion/scripts.ts";
import { type CommonFlags, defineCommand } from "../define-command.ts";
import { print } from "../output/streams.ts";

export function define(program: Command, load: (name?: string) => Promise<Command>): void {
  defineCommand(program, "completion", "Print a script with which a shell completes commands, flags and names", [
    "source <(reach completion bash)    # in ~/.bashrc",
    "source <(reach completion zsh)     # in ~/.zshrc, after compinit",
    "reach completion fish > ~/.config/fish/completions/reach.fish",
  ])
    .addArgument(new Argument("<shell>", "the shell").choices(Object.keys(scripts)))
    .argument("[typed...]", "for the script's own use: the command line to complete")
    .action(async (shell: Shell, [line, replaced]: string[], { json }: CommonFlags) => {
      if (line !== undefined) return print((await answer(load, shell, line, replaced)).join("\n"));
      return print(json ? JSON.stringify({ shell, script: scripts[shell] }) : scripts[shell]);
    });
}
