// Going from one answer to another. Each of these runs in its turn.

import { $, say } from "./dom.js";
import { openDocuments } from "./documents.js";
import { drawFields, receiveDrafts } from "./fields.js";
import { drawPanel } from "./panel.js";
import { draw, readyToLeave, requireSameRubric, send } from "./saving.js";
import { arrive, isBusy, Stop } from "./turns.js";
import { ids, isBeingEntered, view, visit } from "./view.js";

/** The answers that ← and → lead back to. */
const behind = [];
const ahead = [];

const SUSPENDED = "psetkit/suspended";
const here = () => JSON.stringify([location.href, view.versions]);

/** Draws the answer that a move led to, and puts it in the page's address. */
function show(reply, move) {
  const isSame = Object.keys(reply.versions)[0] === ids()[0];
  visit.isEntering = false;
  visit.precedent = reply.precedent && { ...reply.precedent, rubric_version: reply.rubric_version };
  $("precedent").innerHTML = reply.precedent?.html ?? ""; // Sanitised by the server.
  draw(reply);
  $("answer").innerHTML = view.html ?? ""; // Sanitised by the server.
  $("own-reference").replaceChildren(...$("answer").querySelectorAll(".own-numbers"));
  const address = view.mark ? `?${move === "only" && ids().length === 1 ? "only" : "answer"}=${ids()[0]}` : "";
  history.replaceState(null, "", location.pathname + address);
  receiveDrafts(arrive());
  drawFields();
  openDocuments();
  if (isSame) return;
  scrollTo(0, 0);
  $("sheet").scrollTo(0, 0);
}

const place = () => ({ ids: ids(), wasWaiting: view.pending && !visit.isEntering });

/** Leaves this answer for another, in one request. `step` gives the move, and keeps the trails once it is made. */
async function go(step, options) {
  const finish = await readyToLeave(options);
  const [from, { rubric }] = [place(), view];
  const { move, wanted = ids(), trail = behind, made = () => {} } = step();
  const reply = await send("open", { move, ids: wanted, finish });
  visit.acknowledged = null;
  show(reply, move);
  made();
  if (from.ids.length && from.ids[0] !== ids()[0]) trail.push(from);
  requireSameRubric(rubric);
}

const forgetAhead = () => (ahead.length = 0);

function forward() {
  const last = ahead.at(-1);
  if (!last) return { move: "next" };
  // An answer that was left unmarked may have been taken by a colleague since.
  return { move: last.wasWaiting ? "resume" : "only", wanted: last.ids, made: () => ahead.pop() };
}

function backward() {
  const last = behind.at(-1);
  return last ? { move: "only", wanted: last.ids, trail: ahead, made: () => behind.pop() } : { move: "before", trail: ahead };
}

export const next = (options) => go(forward, options);
export const back = (options) => go(backward, options);
export const after = (options) => go(() => ({ move: "after", made: forgetAhead }), options);
export const before = (options) => go(() => ({ move: "before", made: forgetAhead }), options);

/** Shows how the answer on the screen stands now. At first, it opens the one that the address names. */
export async function refresh() {
  const { answer, only, seen } = Object.fromEntries(new URLSearchParams(location.search));
  const move = only || view.mark ? "only" : answer ? "group" : "next";
  const reply = await send("open", { move, ids: view.mark ? ids() : [only ?? answer].filter(Boolean) });
  visit.acknowledged = seen ?? visit.acknowledged;
  show(reply, move);
}

/** Notes a mark that is being entered, so that this tab can go on with it after a reload. */
export function suspend() {
  if (isBeingEntered() && !isBusy()) sessionStorage.setItem(SUSPENDED, here());
}

/** Opens the page's first answer. */
export async function start() {
  const suspended = sessionStorage.getItem(SUSPENDED);
  sessionStorage.removeItem(SUSPENDED);
  await refresh();
  visit.isEntering = suspended === here();
  drawPanel();
}

export async function undo() {
  const [from, wasEntering, { rubric }] = [place(), visit.isEntering, view];
  const reply = await send("undo", { ids: ids(), change: view.latest_change });
  show(reply, "only");
  const hasMoved = from.ids[0] !== ids()[0];
  if (hasMoved && from.ids.length) behind.push(from);
  if (reply.refused) throw new Stop(reply.message);
  if (reply.undid_mark) requireSameRubric(rubric);
  // One U too many reaches into the answer before. What it leaves of that mark waits until the marker takes it on.
  visit.isEntering = reply.own_unfinished && !hasMoved && (wasEntering || (reply.undid_mark && !from.wasWaiting));
  drawPanel();
  say("message", reply.message);
}
