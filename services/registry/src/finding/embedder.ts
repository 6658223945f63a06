/** An embedding model, wherever it runs. */
export interface Embedder {
  /** The most texts for one `embed`. */
  readonly batchSize: number;
  /** A vector for each text. A failure's message is shown to any caller, so it holds no secret and none of the texts. */
  embed(texts: readonly string[]): Promise<ArrayLike<number>[]>;
  /** Fails what is under way. */
  close(): Promise<void>;
}
