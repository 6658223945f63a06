import { type PemSource, textOf } from "./pem.ts";

/** Files are looked at no more often than this. */
export const renewalLookMs = 1_000;

/**
 * What is made of some PEM files, and made again when they change. Only the first making may fail: a certificate and its
 * key are not replaced at the same instant, so until they fit again the last good ones stay in use.
 */
export class Renewable<Made> {
  readonly #make: (read: (source: PemSource) => string) => Made;
  #texts = new Map<PemSource, string>();
  #made: Made;
  #lookedAt = performance.now();
  /** Why the files, as they were last seen, are not in use. */
  fault: Error | undefined;

  constructor(make: (read: (source: PemSource) => string) => Made) {
    this.#make = make;
    this.#made = this.#remake();
  }

  /** The same object until the files change. */
  current(): Made {
    if (performance.now() - this.#lookedAt < renewalLookMs) return this.#made;
    this.#lookedAt = performance.now();
    try {
      if ([...this.#texts].some(([source, text]) => textOf(source) !== text)) this.#made = this.#remake();
      this.fault = undefined;
    } catch (error) {
      this.fault = error as Error;
    }
    return this.#made;
  }

  #remake(): Made {
    const texts = new Map<PemSource, string>();
    const made = this.#make((source) => {
      const text = textOf(source);
      texts.set(source, text);
      return text;
    });
    this.#texts = texts;
    return made;
  }
}
