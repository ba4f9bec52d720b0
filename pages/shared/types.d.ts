// The types that both pages draw with. Times are in seconds.

/** `null` is work in no queue. */
type QueueName = string | null;

/** A job, as far as finding and colouring it goes. */
interface Subject {
  /** Unique to the job. Empty, like the names, for work that the reader may not see. */
  key: string;
  name: string;
  /** With the namespace. */
  title: string;
  clusterQueue: QueueName;
}

/** Facts with a falsy value are left out. */
type Facts = Record<string, string | number | false | null | undefined>;

/** The tooltip of something that is drawn. */
interface Details {
  title: string;
  queue?: QueueName;
  facts: Facts;
  onClick?: () => void;
}

/** A stretch of time that a job has, had or will have. */
interface Span {
  job: Subject;
  look: "running" | "evicted" | "booked" | "promised" | "expected";
  start: number;
  /** Infinity if none is known. */
  end: number;
  expectedEnd?: number;
  describe(node: string): Details;
}

/** A span's share of one node, from 0 to 1. */
interface Tenancy {
  span: Span;
  share: number;
}

/** A span in some neighbouring slots of a row. */
interface Bar {
  span: Span;
  first: number;
  last: number;
}

interface ReservedRows {
  name: string;
  start: number;
  end: number;
  rows: number[];
  facts(): Facts;
}

/** The times and the rows that the charts show. `bottom` is the first row that they do not. */
interface Frame {
  from: number;
  to: number;
  top: number;
  bottom: number;
}

interface Clock {
  /** Added to a time before it is rounded to a tick, as for a time zone. */
  offset: number;
  tick(time: number, step: number): string;
}

interface View {
  whole: Frame;
  zoom: Partial<Frame>;
  clock: Clock;
  /** Infinity if all is past. */
  now: number;
  queue?: QueueName;
  search: string;
  /** A job's key. */
  selected?: string;
}

interface Point {
  x: number;
  y: number;
}

type Content = Node | string;
