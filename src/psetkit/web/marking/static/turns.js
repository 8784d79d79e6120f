// Whatever a marker asks for takes its turn: one at a time, and in order.
//
// When a turn fails, the marker is stopped. The turns behind it are dropped, and no new one is taken until they
// acknowledge it, so that the rest of a run of keys never lands on a mark that lacks its beginning.

import { $, say } from "./dom.js";
import { Refused, Unanswered } from "./requests.js";

/** The page itself stops the marker. */
export class Stop extends Error {}
/** A turn cannot go on until the marker has typed something. `ask` asks for it. */
export class Hold extends Error {
  constructor(message, ask) {
    super(message);
    this.ask = ask;
  }
}

const MOST_KEYS_NAMED = 20;

/** The turns that wait, with the one that is running first. */
const line = [];
let stopped = false;
let unapplied = [];
const listeners = { stop: async () => {}, turn: () => {} };

export const on = (event, listener) => (listeners[event] = listener);
export const isStopped = () => stopped;
export const isBusy = () => line.length > 0;
export const isWaitingFor = (kind) => line.some((turn) => turn.kind === kind);
/** A name for each answer that is on its way, the furthest last. It owns what is typed before it appears. */
export const destinations = () => line.map((turn) => turn.destination).filter(Boolean);

/** Queues an action, unless the marker is stopped. `key` is what they pressed, to tell them if it is dropped. */
export function take(key, action, kind = "") {
  if (stopped) return report([key]);
  line.push({ key, action, kind, destination: kind === "move" && `ahead/${crypto.randomUUID()}` });
  $("desk").ariaBusy = "true";
  if (line.length === 1) run();
}

/** Queues a change to the score of the answer on the screen. It never reaches one that has yet to appear. */
export function takeOnThisAnswer(key, action) {
  const unseen = () => {
    throw new Stop("You pressed a marking key before this answer had appeared.");
  };
  take(key, destinations().length ? unseen : action, "mark");
}

/** Called by a move when its answer is drawn. Returns the name that the answer had on its way. */
export function arrive() {
  const { destination } = line[0];
  line[0].destination = false;
  return destination;
}

/** Lets a marker who was stopped go on. */
export function acknowledge() {
  stopped = false;
  unapplied = [];
  $("stop").hidden = true;
  $("desk").classList.remove("stopped");
}

async function run() {
  while (line.length) {
    const turn = line[0];
    try {
      say("message", "");
      await turn.action();
    } catch (error) {
      await fail(error, turn);
    }
    line.shift();
    listeners.turn();
  }
  $("desk").ariaBusy = "false";
}

/** Drops the turns behind one that failed. It then stops the marker, or only asks for what a `Hold` wants. */
async function fail(error, turn) {
  const dropped = line.splice(1);
  const hasArrived = turn.kind === "move" && !turn.destination;
  turn.destination = false;
  if (error instanceof Hold && !dropped.some(({ kind }) => kind === "mark")) return error.ask();
  stopped = true;
  const isInDoubt = error instanceof Unanswered && turn.key;
  say("refusal", `${error.message}${isInDoubt ? ` ${turn.key} may not have been applied.` : ""}`);
  report([isInDoubt || hasArrived ? "" : turn.key, ...dropped.map(({ key }) => key)]);
  $("stop").hidden = false;
  $("desk").classList.add("stopped");
  if (![Stop, Hold, Refused, Unanswered].some((kind) => error instanceof kind)) reportError(error);
  await listeners.stop(error);
}

/** Adds to the list of keys that were not applied. */
function report(keys) {
  unapplied.push(...keys.filter(Boolean));
  say("unapplied", unapplied.length ? `Not applied: ${unapplied.slice(0, MOST_KEYS_NAMED).join(", ")}.` : "");
}
