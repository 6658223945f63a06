export { type AuditKind, type AuditOutcome, auditKinds, auditOutcomes } from "./audit.ts";
export { oncePerTurn, splitBatch } from "./batching.ts";
export { onBeat } from "./beat.ts";
export {
  type BudgetMeasure,
  budgetMeasures,
  budgetMessage,
  budgetOf,
  budgetRanges,
  budgetWants,
  checkedBudget,
  costUnits,
} from "./budget.ts";
export { builtIn, isBuiltIn, maxRecalledSteps, reservedPrefix } from "./built-in.ts";
export {
  callbacksPath,
  callbackUrlOf,
  newCallbackSecret,
  parseCallbackTicket,
  withoutCallbackSecrets,
} from "./callback.ts";
export { childId } from "./child-id.ts";
export { ChurnMap, ChurnSet } from "./churn.ts";
export { checkSummary, distinctIn } from "./entry.ts";
export {
  hasReason,
  isServerStopping,
  messageOf,
  ReachError,
  type ReachErrorOptions,
  type Reason,
  reasons,
  serverStopping,
} from "./errors.ts";
export { cutErrorText, type FailureData, fromFailure, toFailure } from "./failure.ts";
export { checkAllow, checkFenceSize, type Fence, maxAllowPatterns, outsideFences, withFences } from "./fences.ts";
export {
  type DoctorFinding,
  type Examinable,
  findingsOf,
  levelCodes,
  type Observation,
  observeVersion,
  releaseVersion,
} from "./findings.ts";
export { file_google_rpc_status } from "./gen/google/rpc/status_pb.ts";
export {
  type CallOptions,
  Channel,
  type Credentials,
  type Peer,
  type RequestInit,
  type RequestOf,
  type ResponseInit,
  type ResponseOf,
} from "./grpc-channel.ts";
export { deserializer, methodDefinition } from "./grpc-method.ts";
export { HandshakeFailure, NoAnswer, NotSent, toStatus } from "./grpc-status.ts";
export { isObject } from "./json-object.ts";
export { pointerKey, pointerKeys, pointerStep, refKeys } from "./json-pointer.ts";
export { compileSchema, type SchemaCheck } from "./json-schema.ts";
export {
  anonymous,
  chunkBytes,
  defaultHttpPort,
  defaultLimits,
  defaultNamespace,
  defaultPort,
  frameBytes,
  type Limits,
  maxAttachments,
  maxAttemptsLimit,
  maxAudience,
  maxAwaitedTasks,
  maxDependencies,
  maxDurationMs,
  maxErrorBytes,
  maxJsonDepth,
  maxLabels,
  maxMessageBytes,
  maxNameBytes,
  maxPanel,
  maxParents,
  maxSummaryBytes,
  maxTags,
  maxWrittenEntries,
  payloadCeilingBytes,
  protocolVersion,
  saltBytes,
} from "./limits.ts";
export { checkPattern, covers, matches, matchesAny } from "./name-pattern.ts";
export { checkId, checkName, encodeName, isId, quote, shellWord, uuidOf } from "./names.ts";
export { PackedTexts } from "./packed-texts.ts";
export { checkJson, checkSize, jsonOf, type Malformed, nestsTooDeep, parsePayload, toPayload } from "./payload.ts";
export {
  checkedPlanRequest,
  doCapability,
  type Plan,
  type PlanFailure,
  type PlanProgress,
  type PlanRequest,
} from "./planning.ts";
export { fromMetadata, grantKey, type Principal } from "./principal.ts";
export { demandInProject, mayInProject } from "./project-rights.ts";
export {
  type Attachment,
  type BlobRef,
  blobIdsIn,
  blobsOf,
  checkAttachmentCount,
  checkBlobId,
  checkPayloadBytes,
  checkReference,
  inlineJsonOf,
  isPacked,
  joinPayload,
  namesBlobs,
  type PayloadData,
  packPayload,
  referenceOf,
  unpackPayload,
} from "./reference.ts";
export {
  allResidents,
  bridgeAgent,
  checkedResidentFor,
  orchestratorAgent,
  type Resident,
  residentFor,
  residentNamed,
  residentServing,
  residents,
} from "./residents.ts";
export { askedWaitOf, retryAfterOf } from "./retry-after.ts";
export {
  type Area,
  type AreaRight,
  adminGrant,
  areaRights,
  checkRights,
  demand,
  demandAll,
  demandIn,
  type Grant,
  lacking,
  may,
  mayIn,
  type NamedRight,
  patternsIn,
  type Right,
  type Rights,
  type Role,
  rightNames,
  rightsOf,
} from "./rights.ts";
export {
  awaitStartFeature,
  type Budget,
  type Delivery,
  deliveries,
  type Priority,
  priorities,
  restFeature,
} from "./task-options.ts";
export { cutText, shortened } from "./text.ts";
export { backoffMs, maxTimerMs, pause } from "./timing.ts";
export { ClientTls, clientTlsOf, type TlsOptions } from "./tls/client.ts";
export { certificatesIn, clientPemOf, type KeyPair, keyPairOf, keyPairSource } from "./tls/pem.ts";
export { Renewable, renewalLookMs } from "./tls/renewable.ts";
export { readTlsSettings, type TlsSettings } from "./tls/settings.ts";
export { adminTokensOf, checkedToken, hashOf, newToken, type ServiceRole, serviceKeyOf, tokenIdOf } from "./token.ts";
export { compileTopicPattern, type TopicTest, topicSegments } from "./topic-pattern.ts";
export {
  bucketBoundsMs,
  bucketCount,
  bucketOf,
  checkNotOther,
  otherName,
  quantileOf,
  type TotalName,
  totalNames,
} from "./totals.ts";
export { spanIn, type TraceContext, traceContextOf, traceparentOf } from "./trace-context.ts";
export { Vigil } from "./vigil.ts";
export {
  alertWebhookUrl,
  checkedWebhookUrl,
  maxWebhookUrlLength,
  readAlertWebhook,
  readDelivery,
  webhookCapability,
  writeDelivery,
} from "./webhook.ts";
export { fitsHost, fitsWildcard } from "./wildcard.ts";
