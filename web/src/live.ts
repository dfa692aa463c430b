// Reading from the store and acting on it.
import { useEffect, useState } from "preact/hooks";
import { call, emit, type Failure, onChange } from "./api";
import { once } from "./curate/double";

export interface Answer<T> {
  data?: T;
  error?: Failure;
  /** The data answers earlier arguments. */
  isStale?: boolean;
  /** The arguments that it does answer. */
  args?: object;
}

const MOST_WAITED_MS = 1000;
/** The reads that are under way. */
const reads = new Set<Promise<void>>();

/** An operation's result, kept up to date. The last one stays until the next is there. */
export function useLive<T>(operation: string, args: object = {}, delayMs = 0): Answer<T> {
  const [answer, setAnswer] = useState<Answer<T> & { to?: string }>({});
  const question = JSON.stringify([operation, args]);
  useEffect(() => {
    const left = new AbortController();
    let wanted = 0;
    // One call at a time, however quickly the store changes.
    function read() {
      if (wanted++) return;
      const reading = readUntilCurrent().then(() => void reads.delete(reading));
      reads.add(reading);
    }
    async function readUntilCurrent() {
      while (wanted && !left.signal.aborted) {
        wanted = 1;
        try {
          setAnswer({ data: await call<T>(operation, args, left.signal), to: question, args });
        } catch (thrown) {
          const error = thrown as Failure;
          if (left.signal.aborted) return;
          setAnswer(({ data, to }) => ({
            data: to === question && error.passes ? data : undefined,
            error,
            to: question,
            args,
          }));
        }
        wanted--;
      }
    }
    const timer = setTimeout(read, delayMs);
    const stop = onChange(read);
    return () => {
      clearTimeout(timer);
      left.abort();
      stop();
    };
  }, [question]);
  return { ...answer, isStale: answer.to !== question };
}

export interface Notice {
  text: string;
  failed?: boolean;
  link?: string;
  /** Returns whether it worked. */
  undo?: () => unknown;
}

export const notify = (notice: Notice) => emit("notice", notice);

/** Runs an operation that writes. If it fails, the user is told and there is no result. */
export const act = <T>(operation: string, args: object) => once(write<T>(operation, args));

/** It ends when the page shows what it did, so that the next key acts on what is there. */
async function write<T>(operation: string, args: object): Promise<T | undefined> {
  try {
    return await call<T>(operation, args);
  } catch (error) {
    notify({ text: (error as Error).message, failed: true });
  } finally {
    emit("change");
    await Promise.race([Promise.all(reads), new Promise((go) => setTimeout(go, MOST_WAITED_MS))]);
  }
}
