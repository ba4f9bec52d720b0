// The data that simulator/report/json.cpp puts into the page. Times are seconds from the start.

interface Totals {
  jobs: number;
  started: number;
  evictions: number;
  wait: { mean: number; median: number; p95: number; max: number } | null;
}

interface Use {
  flavor: string;
  resource: string;
  quota: number;
  peak: number;
  mean: number;
  steps: [time: number, used: number][];
}

interface QueueOutcome extends Totals {
  name: string;
  resources: Use[];
}

/** A job's stay on nodes. */
interface JobRun {
  start: number;
  end: number | null;
  /** A node that the outcome does not list has the index -1. */
  nodes: [index: number, share: number][];
  eviction: string | null;
}

interface JobOutcome {
  kind: string;
  namespace: string;
  name: string;
  queue: string | null;
  clusterQueue: QueueName;
  priority: number;
  submitted: number;
  started: number | null;
  finished: number | null;
  wait: number | null;
  evictions: number;
  reason: string | null;
  runs: JobRun[];
}

interface ReservationOutcome {
  name: string;
  start: number;
  end: number;
  nodes: string[];
  shortcoming: string | null;
}

interface Outcome {
  /** Only in a comparison. */
  label?: string;
  end: number;
  cutShort: string | null;
  totals: Totals;
  nodes: string[];
  queues: QueueOutcome[];
  reservations?: ReservationOutcome[];
  jobs: JobOutcome[];
}

/** A job with what the page adds: its names, and the outcome that it is of. */
interface SimulatedJob extends JobOutcome, Subject {
  outcome: Outcome;
}

/** A flavor's resource: each queue's use of it in each outcome, on one scale. */
interface QuotaRows {
  title: string;
  load: number;
  rows: { queue: string; most: number; uses: (Use | undefined)[] }[];
}
