import type { Area, AreaRight, NamedRight, Role } from "@agent-reach/protocol";
import type { DescMethod } from "@bufbuild/protobuf";

/** A right, held on anything at all, or a service's key. */
export type Need = NamedRight | `${AreaRight} ${Area}` | Exclude<Role, "admin">;

export interface Permission {
  /** Of a list, any one is enough. The handler then checks the right against the names in the request. */
  who: "anybody" | "any token" | "routers" | readonly Need[];
  /** The audit log records it even when it succeeds. */
  administrative?: true;
}

const anybody: Permission = { who: "anybody" };
const anyToken: Permission = { who: "any token" };
const routers: Permission = { who: "routers" };
const needs = (...who: Need[]): Permission => ({ who });
const administers = (...who: Need[]): Permission => ({ who, administrative: true });

// A handler has some rights over its own task, its children and its project, and a caller over what it submitted.
const startsTasks = needs("call", "serve");
const readsTasks = needs("call", "serve", "read tasks");
const changesTasks = administers("call", "serve", "admin tasks");
const readsContext = needs("serve", "read context");
const writesContext = needs("serve", "write context");
const sendsPayloads = needs("call", "serve", "write context", "admin tasks");

/** Every RPC, by service and method. A server refuses to start with one that is missing here. */
export const permissions: Readonly<Record<string, Readonly<Record<string, Permission>>>> = {
  Health: { Check: anybody, Watch: anybody },
  IdentityService: { WhoAmI: anyToken },
  CheckupService: { Examine: needs("read config") },

  TokenService: {
    CreateToken: administers("admin tokens"),
    ListTokens: needs("admin tokens"),
    RevokeToken: administers("admin tokens"),
    RotateToken: administers("admin tokens"),
  },
  ConfigService: {
    ApplyConfig: administers("admin config"),
    RollbackConfig: administers("admin config"),
    GetConfig: needs("read config"),
    ListConfigVersions: needs("read config"),
  },
  ScheduleService: { ListSchedules: needs("read config") },
  ResidentWatchService: { WatchNamespaces: needs("orchestrator", "bridge") },
  ResidentService: {
    GetDeclarations: needs("orchestrator", "bridge"),
    ListBusyCapabilities: needs("orchestrator", "bridge"),
  },

  RouterService: {
    Call: startsTasks,
    Submit: startsTasks,
    // Every connection of an SDK opens it. Each submit, wait and watch on it is checked by itself.
    Exchange: anyToken,
    GetTask: readsTasks,
    ListTasks: readsTasks,
    WaitTask: readsTasks,
    WatchTask: readsTasks,
    CancelTask: changesTasks,
  },
  CatalogService: { ListCallable: startsTasks, WatchCallable: startsTasks, FindCallable: startsTasks },
  DiagnosisService: { ExplainTask: readsTasks },
  FeedbackService: { GiveFeedback: needs("call", "serve", "admin tasks") },
  BatchService: {
    GetBatch: readsTasks,
    ListBatches: readsTasks,
    ListBatchResults: readsTasks,
    CancelBatch: changesTasks,
    RetryBatch: changesTasks,
    SetBatchBudget: changesTasks,
    ForgetBatch: changesTasks,
  },
  OperatorService: {
    RetryTask: changesTasks,
    ListDeadLetters: needs("read tasks"),
    GetDeadLetter: needs("read tasks"),
    ReplayDeadLetters: administers("admin tasks"),
    DropDeadLetters: administers("admin tasks"),
    Pause: administers("admin tasks", "admin agents"),
    Resume: administers("admin tasks", "admin agents"),
    ListPauses: needs("read tasks", "read agents"),
    DrainInstance: administers("admin agents"),
  },
  MonitorService: { ListQueues: needs("read tasks"), ListAlerts: needs("read tasks") },
  TotalsService: { GetTotals: needs("read tasks") },
  AuditService: { ListAuditLines: needs("read audit") },
  SurgeService: { ListHeldCallers: needs("read tasks"), ReleaseCaller: administers("admin tasks") },
  QuestionService: {
    ListQuestions: needs("answer", "read tasks"),
    GetQuestion: needs("answer", "read tasks"),
    AnswerQuestion: administers("answer"),
  },
  NoticeService: { Publish: needs("publish"), Subscribe: needs("subscribe", "serve") },

  AgentService: { Attach: needs("serve") },
  StepService: { RecallSteps: needs("serve") },
  CallbackService: { GetCallbackSecret: needs("bridge"), DeliverCallback: needs("gateway") },
  RegistryService: {
    ListInstances: needs("call", "read agents"),
    WatchInstances: needs("call", "read agents"),
    ListCapabilities: needs("call", "read agents"),
    ForgetCapability: administers("admin agents"),
  },
  ProfileService: { ListProfiles: needs("call", "read agents") },

  ContextService: {
    WriteEntries: writesContext,
    // A write that is repeated reads what was stored, if only as a hidden entry.
    GetEntry: needs("serve", "read context", "write context"),
    GetChain: readsContext,
    GetDescendants: readsContext,
    EraseEntry: administers("admin context"),
  },
  SearchService: { SearchEntries: readsContext },
  AssemblyService: { Assemble: readsContext },
  BoardService: {
    WriteBoard: writesContext,
    GetBoardValue: readsContext,
    ListBoardValues: readsContext,
    ListBoardHistory: readsContext,
    WatchBoard: readsContext,
  },
  ProjectService: {
    CloseProject: administers("admin context"),
    ReopenProject: administers("admin context"),
    ListProjects: needs("read context"),
  },
  TransferService: {
    PlanExport: administers("admin context"),
    ReadExport: needs("admin context"),
    EndExport: needs("admin context"),
    ListBoards: needs("admin context"),
    ImportEntries: administers("admin context"),
    ImportBoardChanges: administers("admin context"),
  },
  BlobService: {
    StartUpload: sendsPayloads,
    WriteChunk: sendsPayloads,
    FinishUpload: sendsPayloads,
    RenewBlobs: sendsPayloads,
    ReadChunk: needs("call", "serve", "answer", "read tasks", "read context"),
  },

  HandOverService: { CheckHandOver: routers },
  TokenLookupService: { LookUpTokens: routers, WatchTokens: routers },
  LeaseService: { Register: routers, Renew: routers, Deregister: routers, GetRoster: routers, WatchRoster: routers },
  EvidenceService: { AddEvidence: routers, AddRating: routers, SetProbeResult: routers, ReadProfiles: routers },
  MeaningService: { CompareMeanings: routers },
  HistoryService: { ArchiveTasks: routers, ReadTasks: routers, SearchTasks: routers },
  TotalsStoreService: { AddTotals: routers },
  AuditStoreService: { StoreAuditLines: routers, SearchAudit: routers },
  CleanUpService: {
    ListDueNamespaces: routers,
    ListDueEntries: routers,
    RemoveEntries: routers,
    ListDueBlobs: routers,
    RemoveBlobs: routers,
  },
};

export function permissionOf({ parent, name }: DescMethod): Permission {
  const permission = permissions[parent.name]?.[name];
  if (!permission) throw new Error(`${parent.name}.${name} has no row in the table of permissions`);
  return permission;
}
