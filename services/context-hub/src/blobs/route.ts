import { BlobService } from "@agent-reach/protocol/blob";
import { type Route, route } from "@agent-reach/service-kit";
import type { Hub } from "../hub.ts";
import { readChunk } from "./read.ts";
import { renewBlobs } from "./renew.ts";
import { finishUpload, startUpload, writeChunk } from "./upload.ts";

export function blobRoute({ db, limits }: Hub): Route {
  return route(BlobService, {
    startUpload: async ({ blob = { id: "", size: 0 } }, { principal }) => ({
      uploadId: await startUpload(db, principal.namespace, blob, limits),
    }),
    async writeChunk({ uploadId, number, data }, { principal }) {
      await writeChunk(db, principal.namespace, uploadId, number, data);
      return {};
    },
    async finishUpload({ uploadId, blobId }, { principal }) {
      await finishUpload(db, principal.namespace, uploadId, blobId);
      return {};
    },
    readChunk: ({ blobId, number }, { principal }) => readChunk(db, principal.namespace, blobId, number),
    async renewBlobs({ blobs }, { principal }) {
      await renewBlobs(db, principal.namespace, blobs);
      return {};
    },
  });
}
