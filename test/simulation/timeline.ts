import { drainMicrotasks } from "bun:jsc";
import { Clock } from "../../src/base/clock.ts";

const START = Date.UTC(2030, 0, 1);

/** Virtual time. Events run one by one, each with all the promises that it settles, so a run can be repeated exactly. */
export class Timeline {
  elapsed = 0;
  /** Counts events. It orders things that happen in the same millisecond. */
  step = 0;
  /** The true time, for whatever no crash or jump can reach. */
  clock = new Clock({
    now: () => START + this.elapsed,
    monotonic: () => this.elapsed,
    after: (milliseconds, callback) => this.after(milliseconds, callback),
  });
  #heap = [];
  #added = 0;
  #outcome;

  /** Like a real timer, it takes at least a millisecond. */
  after(milliseconds, callback) {
    const event = { at: this.elapsed + Math.max(Math.ceil(milliseconds), 1), order: this.#added++, callback };
    const heap = this.#heap;
    let place = heap.length;
    for (; place > 0 && isBefore(event, heap[(place - 1) >> 1]); place = (place - 1) >> 1)
      heap[place] = heap[(place - 1) >> 1];
    heap[place] = event;
    return () => {
      event.callback = undefined;
    };
  }

  /** Ends the run with this error. Product code would catch one that is thrown. */
  fail = (error) => {
    this.#outcome ??= { error };
  };

  /** Runs events until `main` has ended, and gives its result. */
  run(main) {
    main().then((value) => {
      this.#outcome ??= { value };
    }, this.fail);
    for (drainMicrotasks(); !this.#outcome; ) {
      const { at, callback } = this.#takeNext();
      if (!callback) continue;
      this.elapsed = at;
      this.step++;
      callback();
      drainMicrotasks();
    }
    if ("error" in this.#outcome) throw this.#outcome.error;
    return this.#outcome.value;
  }

  #takeNext() {
    const heap = this.#heap;
    if (heap.length === 0) throw new Error("Everything is waiting, and no timer is set.");
    const next = heap[0];
    const last = heap.pop();
    if (heap.length === 0) return next;
    let place = 0;
    for (let child = 1; child < heap.length; child = 2 * place + 1) {
      if (child + 1 < heap.length && isBefore(heap[child + 1], heap[child])) child++;
      if (!isBefore(heap[child], last)) break;
      heap[place] = heap[child];
      place = child;
    }
    heap[place] = last;
    return next;
  }
}

const isBefore = (a, b) => a.at < b.at || (a.at === b.at && a.order < b.order);
