import type { WriteStream } from "node:tty";

export type Terminal = Pick<WriteStream, "columns" | "rows" | "write" | "writableNeedDrain" | "hasColors"> &
  NodeJS.EventEmitter;

const csi = "\u001b[";
/** The alternate screen, with no cursor. Nor do lines wrap, in case a terminal takes a character to be wider than we do. */
const enter = `${csi}?1049h${csi}?25l${csi}?7l`;
const leave = `${csi}?7h${csi}?25h${csi}?1049l`;
/** All is written again this often, which mends what the echo of typed keys has spoilt. */
const refreshMs = 2_000;

/**
 * Frames on a terminal's alternate screen, where neither a resize nor typing can make one lose its place. Only the lines
 * that changed are written, over the old ones, so nothing flickers. It opens with the first frame.
 */
export class Screen {
  readonly #terminal: Terminal;
  /** Undefined while it is not open. */
  #shown: string[] | undefined;
  #refreshAtMs = 0;

  constructor(terminal: Terminal) {
    this.#terminal = terminal;
  }

  /** `lines` must fit the window. A terminal that is behind skips frames. */
  show(lines: string[]): void {
    if (this.#shown && this.#terminal.writableNeedDrain) return;
    if (!this.#shown) this.#open();
    const whole = performance.now() >= this.#refreshAtMs;
    if (whole) this.#refreshAtMs = performance.now() + refreshMs;
    const before = this.#shown ?? [];
    const parts = lines.map((line, at) => (whole || line !== before[at] ? `${csi}${at + 1}H${line}${csi}K` : ""));
    const hasRoomBelow = lines.length < this.#terminal.rows;
    if (hasRoomBelow && (whole || lines.length < before.length)) parts.push(`${csi}${lines.length + 1}H${csi}J`);
    this.#shown = lines;
    const text = parts.join("");
    if (text) this.#terminal.write(text);
  }

  /** Puts the terminal back as it was. */
  readonly close = (): void => {
    if (!this.#shown) return;
    this.#shown = undefined;
    this.#terminal.off("resize", this.#forget).write(leave);
    process.off("exit", this.close).off("uncaughtExceptionMonitor", this.close).off("SIGTSTP", this.#suspend);
  };

  #open(): void {
    this.#forget();
    this.#terminal.on("resize", this.#forget).write(enter);
    // The second comes before a crash is reported, which would otherwise be on a screen that then vanishes.
    process.on("exit", this.close).on("uncaughtExceptionMonitor", this.close).on("SIGTSTP", this.#suspend);
  }

  readonly #forget = (): void => {
    this.#refreshAtMs = 0;
  };

  /** Ctrl-Z. The first frame after `fg` opens it again. */
  readonly #suspend = (): void => {
    this.close();
    process.kill(process.pid, "SIGTSTP");
  };
}
