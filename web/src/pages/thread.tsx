// One piece of work: what it was for, what came of it, and all that it left.
import { count, day, days, moment, titleOf } from "../format";
import { useLive } from "../live";
import type { Memory } from "../model";
import type { IconName } from "../parts/icon";
import { Badge, Loaded, Meta, Page, Section } from "../parts/page";
import { MemoryRow, Row } from "../parts/rows";
import { Folded, Prose, Text } from "../parts/text";
import { Commit, type CommitInfo, Files } from "./file";

export const STATES = {
  open: { name: "Open", icon: "branch", meaning: "It is unfinished, or its branch is not known to be merged." },
  merged: { name: "Merged", icon: "merge", meaning: "Its branch or pull request was merged." },
  committed: { name: "Committed", icon: "commit", meaning: "It was committed on a long-lived branch." },
  edited: { name: "Edited", icon: "file", meaning: "Files were changed, and no commit is known." },
  discussed: { name: "Discussed", icon: "message", meaning: "It changed no file." },
  reverted: { name: "Reverted", icon: "alert", meaning: "Its commits were reverted." },
} satisfies Record<string, { name: string; icon: IconName; meaning: string }>;

export interface Heading {
  id: string;
  title: string;
  state: keyof typeof STATES;
  only_last_seen: boolean;
  project: string | null;
  branch: string | null;
  started: string;
  ended: string;
}

interface Quote {
  id: string;
  time: string;
  text: string;
  request: string | null;
  is_cut_off: boolean;
}

interface Report extends Heading {
  next: string;
  goal: Quote | null;
  summary: string;
  conclusion: Quote | null;
  afterwards: Quote[];
  open_items: string[];
  pull_requests: { number: number | null; text: string; merged: boolean; later_commits: number }[];
  commits: (Pick<CommitInfo, "hash" | "time"> & { subject: string })[];
  files: string[];
  successors: { id: string; title: string; ended: string; files: string[] }[];
  conversations: { id: string; title: string; host: string; ended: string }[];
  reopen: string | null;
  folder: string | null;
}

interface Opened {
  thread: Report;
  goal_is_plan: boolean;
  memories: Memory[];
}

export const StateBadge = ({ state, only_last_seen }: Heading) => (
  <Badge kind={state} title={STATES[state].meaning}>
    {only_last_seen ? "open when last seen" : state}
  </Badge>
);

export const ThreadPage = ({ id }: { id: string }) => (
  <Loaded answer={useLive<Opened>("view_thread", { id })}>
    {({ thread, goal_is_plan, memories }) => (
      <Page title={thread.title || "Untitled"} lead={<Facts {...thread} />} kind="split">
        <div>
          <Story {...thread} goalIsPlan={goal_is_plan} />
          <Section title="Memories" total={memories.length}>
            {memories.map((it) => (
              <MemoryRow key={it.id} memory={it} />
            ))}
          </Section>
        </div>
        <Traces {...thread} />
      </Page>
    )}
  </Loaded>
);

const Facts = (it: Report) => (
  <Meta>
    <StateBadge {...it} />
    {it.project}
    {it.branch && <span class="clipped">{it.branch}</span>}
    {days(it.started, it.ended)}
  </Meta>
);

function Story({ goal, goalIsPlan, conclusion, afterwards, ...it }: Report & { goalIsPlan: boolean }) {
  const steps = it.next.startsWith("Nothing recorded") ? [] : [it.next, ...it.open_items.map((item) => `- ${item}`)];
  return (
    <>
      {goal && (
        <Section title="Goal">
          <Quoted quote={goal} raw={!goalIsPlan} />
        </Section>
      )}
      {it.summary && (
        <Section title="Summary">
          <Prose text={it.summary} />
        </Section>
      )}
      {conclusion && (
        <Section title="Conclusion">
          <Quoted quote={conclusion} />
        </Section>
      )}
      <Section title="Afterwards" total={afterwards.length}>
        {afterwards.map((quote) => (
          <Quoted key={quote.id} quote={quote} asked />
        ))}
      </Section>
      {steps.length > 0 && (
        <Section title="Next">
          <Prose text={steps.join("\n")} />
        </Section>
      )}
      {it.pull_requests.map(({ number, text, merged, later_commits }) => (
        <Section key={number} title={number ? `Pull request #${number}` : "Pull request"}>
          <article class="row quote" tabIndex={-1}>
            <div class="body">
              {text && <Folded text={`## ${text}`} lines={8} />}
              <Meta>
                {merged && <Badge kind="merged" />}
                {!text && "Its description was not written in a conversation."}
                {later_commits > 0 && `${count(later_commits, "commit")} came after this text`}
              </Meta>
            </div>
          </article>
        </Section>
      ))}
    </>
  );
}

const Quoted = ({ quote, raw, asked }: { quote: Quote; raw?: boolean; asked?: boolean }) => (
  <article class="row quote" tabIndex={-1}>
    <div class="body">
      {asked && quote.request && (
        <div class="line gist">
          You: <Text text={quote.request} raw />
        </div>
      )}
      <Folded text={quote.text} raw={raw} lines={asked ? 4 : 10} />
      <Meta>
        <a class="opens" href={`/message/${quote.id}`}>
          {moment(quote.time)}
        </a>
        {quote.is_cut_off && "the turn has no closing answer"}
      </Meta>
    </div>
  </article>
);

const Traces = ({ conversations, commits, files, successors, project, reopen, folder }: Report) => (
  <aside>
    <Section title="Conversations" total={conversations.length}>
      {conversations.map((it) => (
        <Row key={it.id} icon="message" text={titleOf(it)} raw href={`/message/${it.id}`}>
          <Meta>{[it.host, day(it.ended)]}</Meta>
        </Row>
      ))}
    </Section>
    <Section title="Commits" total={commits.length}>
      {commits.map(({ hash, subject }) => (
        <Commit hash={hash} message={subject} />
      ))}
    </Section>
    <Files paths={files} project={project} />
    <Section title="Changed them next" total={successors.length}>
      {successors.map((it) => (
        <Row key={it.id} icon="branch" text={it.title || "Untitled"} raw href={`/thread/${it.id}`}>
          <Meta>{[count(it.files.length, "file"), day(it.ended)]}</Meta>
        </Row>
      ))}
    </Section>
    {reopen && (
      <Section title="Reopen it">
        <code class="command">{reopen}</code>
        {folder && <div class="meta">in {folder}</div>}
      </Section>
    )}
  </aside>
);
