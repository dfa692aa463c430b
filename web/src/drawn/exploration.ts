// What a graph view's URL asks for, and the map that answers it.
import { useEffect, useMemo } from "preact/hooks";
import { type Answer, useLive } from "../live";
import { useQuery } from "../router";
import { within } from "./parts";
import type { GraphMap } from "./scene";
import { TYPES } from "./theme";

export const HIGHEST_LIMIT = 1600;
export const MOST_AREAS = 200;
export const USUAL_LIMIT = 400;
const TYPING_MS = 60;
const TRAIL = 8; // Entities whose neighbours stay after the focus has moved on.

export type Query = ReturnType<typeof useQuery>[0];

export interface Exploration {
  query: Query;
  amend: ReturnType<typeof useQuery>[1];
  /** The arguments of `graph_map` that choose its first step. */
  filters: { project?: string; areas?: number; limit?: number; min_mentions?: number; type?: string[] };
  live: Answer<GraphMap>;
  /** What each step of the map at hand was asked for: the query may be ahead of it. */
  steps: string[];
}

export const list = (text: string | undefined) => text?.split(",").filter(Boolean) ?? [];

/** The ids of the entities that are open, in the order in which they were opened. */
export const opened = ({ open, focus }: Query) =>
  [...new Set([...list(open), ...list(focus).slice(0, 1)])].slice(-TRAIL - 1);

export function useExploration({ opensOnAreas = false } = {}): Exploration {
  const [query, amend] = useQuery();
  const wantsAreas = opensOnAreas && !(query.view || query.limit || query.min || query.hide);
  const filters = wantsAreas
    ? { project: query.project, areas: Math.round(within(query.areas, 1, MOST_AREAS, innerWidth < 800 ? 12 : 30)) }
    : {
        project: query.project,
        limit: Math.round(within(query.limit, 1, HIGHEST_LIMIT, USUAL_LIMIT)),
        min_mentions: Math.round(within(query.min, 0, 1e9, 0)),
        type: TYPES.filter((type) => !list(query.hide).includes(type)),
      };
  const around = opened(query);
  const live = useLive<GraphMap>("graph_map", { ...filters, search: query.q, around }, TYPING_MS);
  // The latest project changes with the work. Named in the address, it stays, and goes along to the other views.
  const unnamed = wantsAreas && !query.project && !live.isStale && live.data?.areas && live.data.project;
  useEffect(() => void (unnamed && amend({ project: unnamed })), [unnamed]);
  const steps = useMemo(() => {
    if (!live.data) return [];
    // The address may have moved on by the time that the answer is drawn.
    const { around, search, ...filtered } = live.args as { around: string[]; search?: string };
    return [JSON.stringify({ ...filtered, project: live.data.project }), ...around, `?${live.data.search}`];
  }, [live.data]);
  return { query, amend, filters, live, steps };
}
