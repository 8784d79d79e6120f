// The marking page: turns keys and clicks into what the other modules do. docs/marking.md gives the rules.

import "./page.js";
import { $ } from "./dom.js";
import { discard, drawFields, fieldOf, hasUnsaved, reuse, setAside, type, watchFields } from "./fields.js";
import { editItem, releaseItemDrafts } from "./item-dialog.js";
import * as moving from "./moving.js";
import { drawCompany, drawPanel } from "./panel.js";
import { Refused, request } from "./requests.js";
import * as saving from "./saving.js";
import * as turns from "./turns.js";
import { api, ids, isBeingEntered, precedent, question, view, visit } from "./view.js";

const STAY_MILLISECONDS = 15000;
const NAVIGATION_MILLISECONDS = 10000;

/** Does again what was held until the marker gave a reason. */
let resume = null;
/** The page may no longer show what is in the gradebook. */
let isInDoubt = false;
let isNavigating = false;
/** A form such as *Show names* has been sent, and will lead back to this answer. */
let isComingBack = false;

function stopAsking() {
  resume = null;
  $("asking").hidden = true;
}

/** Queues a way of leaving the answer, which a missing reason may hold. */
function leave(key, action, kind = "move") {
  const attempt = (options) => {
    stopAsking();
    turns.take(key, () => action(options).catch((error) => {
      if (error instanceof turns.Hold) resume = attempt;
      throw error;
    }), kind);
  };
  attempt();
}

/** Queues a change to the mark on the screen. */
function mark(key, action) {
  stopAsking();
  turns.takeOnThisAnswer(key, action);
}

/** A number key ticks a rubric item. On an automatic question, 1 accepts the undecided parts and 2 rejects them. */
function choose(number) {
  if (question.automatic) return number <= 2 && mark(String(number), () => saving.decide(number === 1));
  const seen = view.rubric[number - 1];
  // Or else it is the item that the marker has just added.
  mark(String(number), () => saving.toggle((seen ?? view.rubric[number - 1])?.id));
}

/** Gives full marks or zero. Over an automatic score, it first asks for the reason. */
function give(full) {
  if (!question.automatic || view.auto === null) return mark(full ? "F" : "0", full ? saving.giveFull : saving.giveZero);
  $("reason").focus();
  $("reason").select();
  type("adjustment", String(full ? question.points : 0));
}

/** Copies the mark that is on offer as the key goes down. Its comment was about another text, unless that is identical. */
function copy(key) {
  const seen = precedent();
  mark(key, () => saving.copy(seen, { withComment: key === "+" || seen?.is_identical }));
}

function keep() {
  if (!view.notice) return;
  mark("K", saving.keepMark);
  leave("", saving.finish, "finish");
}

/** Goes on after a stop, and lets the marker change a colleague's mark that they have now seen. */
function escape() {
  stopAsking();
  const wasInDoubt = turns.isStopped() && isInDoubt;
  if (turns.isStopped() && turns.isBusy()) return; // They have yet to see how it stands.
  // A typed score went with keys that were dropped, so leaving the answer must not save it.
  if (turns.isStopped()) ["adjustment", "reason"].forEach(setAside);
  turns.acknowledge();
  drawFields();
  if (wasInDoubt) return turns.take("", lookAgain, "move");
  if (turns.destinations().length || !view.mark) return;
  visit.acknowledged = view.versions[ids()[0]];
  drawPanel();
}

/** Makes the mark final, or goes to the next question if this one's queue is empty. */
function finishOrGoOn() {
  if (!$("finished").hidden) $("onward").click();
  else if (!turns.destinations().length) leave("Enter", saving.finish, "finish");
}

const KEYS = {
  ArrowRight: () => leave("→", moving.next),
  ArrowLeft: () => leave("←", moving.back),
  ShiftArrowRight: () => leave("Shift+→", moving.after),
  ShiftArrowLeft: () => leave("Shift+←", moving.before),
  Enter: finishOrGoOn,
  Escape: escape,
  0: () => give(false),
  f: () => give(true),
  x: () => mark("X", saving.clear),
  k: keep,
  "=": () => copy("="),
  "+": () => copy("+"),
  u: () => leave("U", moving.undo),
  // These take the keyboard at once, even when the marker is stopped, or their words would be taken for keys.
  a: () => ($("adjustment").focus(), $("adjustment").select()),
  c: () => $("comment").focus(),
  n: () => question.automatic || editItem(null),
  "?": () => ($("keys").open = !$("keys").open),
};

/** Does what a key stands for. Returns whether it means anything. */
function press(key) {
  if (Object.hasOwn(KEYS, key)) KEYS[key]();
  else if (/^[1-9]$/.test(key)) choose(Number(key));
  else return false;
  return true;
}

/** Saves what was typed in a field, now that the marker says it is complete. */
function enter(field) {
  const [held, score, reason] = [resume, $("adjustment").value, $("reason")?.value];
  const isOverride = question.automatic && field !== "comment";
  if (isOverride && view.auto !== null && !reason.trim()) return $("reason").focus();
  document.activeElement.blur();
  if (isOverride) mark("the override", () => saving.saveOverride(score, reason));
  held?.();
}

/** Handles a key that is pressed in a field, or in the list of earlier comments. */
function typing(event, field) {
  const { key, target } = event;
  const stops = [$("comment"), ...$("comments").querySelectorAll("button")];
  const at = stops.indexOf(target);
  const onLastLine = at > 0 || (at === 0 && !target.value.slice(target.selectionEnd).includes("\n"));
  if (key === "Enter" && !event.shiftKey && at <= 0) enter(field);
  else if (key === "ArrowDown" && onLastLine) stops[at + 1]?.focus();
  else if (key === "ArrowUp" && at > 0) stops[at - 1].focus();
  else if (key === "Escape") {
    if (question.automatic && field !== "comment" && !$("reason").classList.contains("unsaved")) discard("adjustment");
    stopAsking();
    target.blur();
  } else return;
  event.preventDefault();
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (document.querySelector("dialog[open]") || event.altKey || event.isComposing) return;
  if (fieldOf(target)) return typing(event, fieldOf(target));
  if (key === "Enter" && target.matches("a, button, summary")) return;
  if (event.ctrlKey || event.metaKey) {
    if (key === "z" && press("u")) event.preventDefault();
  } else if (!event.repeat) {
    const name = key.length === 1 ? key.toLowerCase() : (event.shiftKey ? "Shift" : "") + key;
    if (press(name)) event.preventDefault();
  }
});

/** Follows a link, once the mark on the screen is saved and final. */
function navigate(address) {
  leave("the link", async (options) => {
    await saving.finish(options);
    isNavigating = true;
    location.assign(address);
    // Until the next page is there, keys must not act on this one.
    await new Promise((resolve) => setTimeout(resolve, NAVIGATION_MILLISECONDS));
    isNavigating = false;
  });
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href]:not([href^='/file/'])");
  const hasWorkInHand = !turns.isStopped() && (turns.isBusy() || visit.isEntering || hasUnsaved());
  if (link && hasWorkInHand && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    return navigate(link.href);
  }
  const button = event.target.closest("#desk button");
  if (!button || button.form) return;
  const { key, choice, edit } = button.dataset;
  if ($("comments").contains(button)) {
    const line = button.textContent;
    $("comment").focus();
    reuse(line);
    enter("comment");
  }
  button.blur();
  if (button === $("override")) enter("reason");
  if (button === $("no-reason")) resume?.({ withoutReason: true });
  if (key) press(key);
  if (choice) choose(Number(choice));
  if (edit) editItem(view.rubric.find((item) => item.id === Number(edit)));
});

watchFields((field, text) => {
  if (field === "comment") turns.take("", saving.saveComment);
  else if (!question.automatic) turns.takeOnThisAnswer("the adjustment", () => saving.saveAdjustment(text));
});

function tidy() {
  if (!turns.isWaitingFor("item")) releaseItemDrafts();
  drawFields();
}

async function refresh() {
  await moving.refresh();
  isInDoubt = false;
}

async function lookAgain() {
  const { rubric } = view;
  await refresh();
  saving.requireSameRubric(rubric);
}

$("item").addEventListener("close", tidy);
turns.on("turn", tidy);
turns.on("stop", async (error) => {
  stopAsking();
  visit.isEntering = false;
  isInDoubt = !(error instanceof turns.Stop || error instanceof turns.Hold);
  if (view.progress) drawPanel();
  // If this fails too, it is tried again when the marker acknowledges.
  if (error instanceof Refused) await refresh().catch(() => {});
});

addEventListener("submit", ({ target }) => (isComingBack = target.method === "post"));
// Closing the page does not say that a mark is whole, so the marker is warned that it is not final.
addEventListener("beforeunload", (event) => {
  const isUnsent = turns.isWaitingFor("mark") || turns.isWaitingFor("item") || hasUnsaved();
  if (!isNavigating && (isUnsent || (isBeingEntered() && !isComingBack))) event.preventDefault();
});
addEventListener("pagehide", moving.suspend);
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
setInterval(() => turns.isBusy() || request(api("stay"), { ids: ids() }).then(drawCompany, () => {}), STAY_MILLISECONDS);

turns.take("", moving.start, "move");
