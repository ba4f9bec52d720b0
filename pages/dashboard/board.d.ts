// The answer to `GET board`, as far as the page reads it, and what the page makes of it.

type Quantity = string;
type Timestamp = string;

interface Quota {
  flavor: string;
  resource: string;
  nominal: Quantity | null;
  used: Quantity | null;
  borrowed: Quantity | null;
  borrowingLimit: Quantity | null;
  lendingLimit: Quantity | null;
}

/** A cohort, which has a `parent`, or a ClusterQueue, which has a `cohort`. */
interface Branch {
  name: string;
  parent?: string | null;
  cohort?: string | null;
  problem: string | null;
  reserving: number;
  pending: number;
  quotas: Quota[];
}

/** All but the ClusterQueue is null for work of a namespace that is not shown. */
interface Identity {
  kind: string | null;
  namespace: string | null;
  name: string | null;
  workload: string | null;
  clusterQueue: QueueName;
}

interface Waiter extends Identity {
  queue: string | null;
  position: number | null;
  priority: number;
  since: Timestamp | null;
  reason: string;
  message: string;
  cause: string;
  asks: Record<string, Quantity> | null;
  startsBy: Timestamp | null;
  expectedStart: Timestamp | null;
  runsFor: number | null;
}

interface Runner extends Identity {
  queue: string | null;
  priority: number;
  state: "Admitted" | "QuotaReserved" | "Evicted";
  since: Timestamp | null;
  ends: Timestamp | null;
  expectedEnd: Timestamp | null;
  holds: { flavor: string; resource: string; amount: Quantity }[];
  pods: [node: number, share: number][];
}

interface Booking extends Identity {
  hold: "Preemptor" | "Starved" | "BackfillHead";
  start: Timestamp | null;
  end: Timestamp | null;
  pods: [node: number, share: number][];
}

interface BoardNode {
  name: string;
  rack: string | null;
  gpus: number;
  used: number;
  held: number;
  schedulable: boolean;
}

interface Reservation {
  name: string;
  start: Timestamp;
  end: Timestamp;
  nodes: string[];
  clusterQueues: string[];
}

interface BoardAnswer {
  time: Timestamp;
  namespace: string | null;
  missing: string[];
  notes: string[];
  cohorts: Branch[];
  clusterQueues: Branch[];
  localQueues: { namespace: string; name: string; clusterQueue: string; reserving: number; pending: number }[];
  deviceClasses: { name: string; allocated: number; held: number; free: number; unavailable: number }[];
  reservations: Reservation[];
  outOfTime: { kind: string; namespace: string; name: string }[];
  waiting: Waiter[];
  waitingElsewhere: number;
  running: Runner[];
  bookings: Booking[];
  nodes: BoardNode[];
}

type WaitingJob = Waiter & Subject;
type RunningJob = Runner & Subject;
type BookedJob = Booking & Subject;

interface Board extends BoardAnswer {
  now: number;
  waiting: WaitingJob[];
  running: RunningJob[];
  bookings: BookedJob[];
}

/** Some of a node's GPUs. Without a job they are in use by pods that no Workload accounts for. */
interface GpuUse {
  job?: RunningJob;
  gpus: number;
}

interface Rack {
  name: string | null;
  /** The rack's first row among the nodes, and the first after it. */
  top: number;
  bottom: number;
  /** The rows of its nodes that have GPUs. */
  rows: number[];
  gpus: number;
  used: number;
}
