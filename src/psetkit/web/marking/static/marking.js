// The marking page: keys and clicks become requests, which run one at a time and in order.

import { openDocuments, request } from "./page.js";
import { $, automatic, draw, drawComments, drawCompany, isTicked, points, say } from "./panel.js";

const STAY_MILLISECONDS = 15000;
const BLANK = { marked: true, full: false, items: [], adjustment: 0, reason: "", outside: false };

let view = { versions: {}, rubric: [], comments: [] };
let queue = Promise.resolve();
let waiting = 0;
let refusals = 0;
const behind = [];
const ahead = [];

const ask = (action, body) => request(`/api/${$("desk").dataset.question}/${action}`, body);
const ids = () => Object.keys(view.versions);

// A refusal cancels whatever was typed after it, so that the marker stays with the answer that was not saved.
function act(action) {
  const refusalsBefore = refusals;
  waiting += 1;
  $("desk").ariaBusy = "true";
  queue = queue
    .then(async () => {
      if (refusals !== refusalsBefore) return;
      say("refusal", "");
      say("message", "");
      await action();
    })
    .catch(async (error) => {
      const typed = $("comment").value !== view.mark?.comment && $("comment").value;
      if (error.stale) await open("only", ids()).catch(() => {});
      refusals += 1;
      const after = `${error.stale ? " This is how it stands now." : ""}${typed ? ` Your comment was: ${typed}` : ""}`;
      say("refusal", `Nothing was changed. ${error.message}${after}`);
      scrollTo(0, 0);
    })
    .finally(() => ($("desk").ariaBusy = String(--waiting > 0)));
}

async function open(move, wanted) {
  view = await ask("open", { move, ids: wanted });
  $("answer").innerHTML = view.html ?? ""; // Sanitised by the server.
  draw(view, { moved: true });
  openDocuments();
  scrollTo(0, 0);
  const address = view.mark ? `?${move === "only" && ids().length === 1 ? "only" : "answer"}=${ids()[0]}` : "";
  history.replaceState(null, "", location.pathname + address);
}

async function go(move, wanted, trail = behind) {
  const from = ids();
  await open(move, wanted);
  if (from.length && from[0] !== ids()[0]) trail.push(from);
}

async function save(changes) {
  if (!view.mark) return;
  const { marked, full, items, adjustment, comment, reason, outside } = { ...view.mark, ...changes };
  const { versions, rubric_version } = view;
  view = await ask("mark", { versions, rubric_version, marked, full, items, adjustment, comment, reason, outside });
  draw(view, { moved: false });
}

// Changes the items or the adjustment. With neither left, the answer is unmarked again, not zero.
function amend(changes) {
  const { full, items, adjustment } = { ...(view.mark.outside ? BLANK : view.mark), ...changes };
  const anyItem = view.rubric.some((item) => items.includes(item.id));
  return save({ ...BLANK, full, items, adjustment, marked: full || anyItem || adjustment !== 0 });
}

function choose(number) {
  if (!view.mark) return;
  if (automatic) {
    if (!view.undecided || number > 2) return;
    const adjustment = Math.min(points, view.auto + (number === 1 ? view.undecided : 0));
    return save({ ...BLANK, adjustment, reason: `${number === 1 ? "Accepted" : "Rejected"} the undecided parts.` });
  }
  const item = view.rubric[number - 1];
  if (!item) return;
  const { mark } = view;
  if (!isTicked(mark, item)) return amend({ items: [...mark.items, item.id] });
  if (!(mark.full && item.in_full)) return amend({ items: mark.items.filter((id) => id !== item.id) });
  const rest = view.rubric.filter((each) => each !== item && isTicked(mark, each)).map((each) => each.id);
  return save({ full: false, items: rest });
}

function give(full) {
  if (!view.mark) return;
  if (automatic && view.auto !== null) {
    $("adjustment").value = full ? points : 0;
    return $("reason").select();
  }
  const extras = view.rubric.filter((item) => full && item.extra && isTicked(view.mark, item));
  return save({ ...BLANK, full, items: extras.map((item) => item.id) });
}

async function undo() {
  const reply = await ask("undo", {});
  await go("only", reply.ids.length ? reply.ids : ids());
  say("message", reply.message);
}

function editItem(item) {
  const fields = $("item").querySelector("form").elements;
  const { rubric_version } = view;
  fields.text.value = item?.text ?? "";
  fields.points.value = item?.points ?? "";
  fields.extra.checked = item?.extra ?? false;
  $("remove").hidden = !item;
  $("item-uses").textContent = item ? `Answers that have it, and will follow: ${item.uses}.` : "";
  $("item").querySelector("form").onsubmit = ({ submitter }) => {
    if (submitter.value === "cancel") return;
    const removed = submitter.value === "remove";
    const typed = { text: fields.text.value, points: Number(fields.points.value), extra: fields.extra.checked };
    const { text, points, extra } = removed ? item : typed;
    act(async () => {
      const { followed } = await ask("item", { rubric_version, id: item?.id, text, points, extra, removed });
      await open("only", ids());
      say("message", `The rubric is saved. Marks that followed: ${followed}.`);
    });
  };
  $("item").showModal();
}

const QUEUED = {
  ArrowRight: () => (ahead.length ? go("only", ahead.pop()) : go("next", ids())),
  ArrowLeft: () => (behind.length ? go("only", behind.pop(), ahead) : go("before", ids(), ahead)),
  ShiftArrowRight: () => ((ahead.length = 0), go("after", ids())),
  ShiftArrowLeft: () => ((ahead.length = 0), go("before", ids())),
  0: () => give(false),
  f: () => give(true),
  x: () => save({ marked: false }),
  k: () => view.notice && save({}),
  "=": () => view.twin && save(view.twin),
  u: undo,
};
// These take the keyboard at once, or the words that follow would be taken for keys.
const IMMEDIATE = {
  a: () => $("adjustment").select(),
  c: () => $("comment").focus(),
  n: () => automatic || editItem(null),
  "?": () => ($("keys").open = !$("keys").open),
};

function press(key) {
  if (automatic && view.auto !== null && (key === "0" || key === "f")) give(key === "f");
  else if (key in IMMEDIATE) IMMEDIATE[key]();
  else if (key in QUEUED) act(QUEUED[key]);
  else if (/^[1-9]$/.test(key)) act(() => choose(Number(key)));
  else return false;
  return true;
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if ($("item").open || event.altKey || event.isComposing) return;
  if (target.matches("input, textarea") || $("comments").contains(target)) return typing(event);
  if (event.ctrlKey || event.metaKey) {
    if (key === "z" && press("u")) event.preventDefault();
  } else if (key === "Enter" && !$("finished").hidden && target === document.body) {
    $("onward").click();
  } else if (!event.repeat) {
    const name = key.length === 1 ? key.toLowerCase() : (event.shiftKey ? "Shift" : "") + key;
    if (press(name)) event.preventDefault();
  }
});

function typing(event) {
  const { key, target } = event;
  const stops = [$("comment"), ...$("comments").querySelectorAll("button")];
  const at = stops.indexOf(target);
  const onLastLine = at > 0 || (at === 0 && !target.value.slice(target.selectionEnd).includes("\n"));
  const saves = key === "Enter" && !event.shiftKey && target.matches("input, textarea") && !target.form;
  if (key === "Escape" || saves) target.blur();
  else if (key === "ArrowDown" && onLastLine) stops[at + 1]?.focus();
  else if (key === "ArrowUp" && at > 0) stops[at - 1].focus();
  else return;
  event.preventDefault();
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("#desk button");
  if (!button || button.form) return;
  const { key, choice, edit } = button.dataset;
  const reused = $("comments").contains(button) && button.textContent;
  if (reused) {
    // It completes the line that was being typed, if that is how it was found.
    const lines = $("comment").value.split("\n");
    const begun = $("comment").value !== view.mark.comment && reused.toLowerCase().includes(lines.at(-1).toLowerCase());
    $("comment").value = [...lines.slice(0, begun ? -1 : undefined).filter(Boolean), reused].join("\n");
    if (!commenting(document.activeElement)) saveComment();
    document.activeElement.blur();
  }
  button.blur();
  if (key) press(key);
  if (choice) act(() => choose(Number(choice)));
  if (edit) editItem(view.rubric.find((item) => item.id === Number(edit)));
});

const commenting = (element) => element === $("comment") || $("comments").contains(element);

function saveComment() {
  const comment = $("comment").value;
  if (view.mark && comment !== view.mark.comment) act(() => save({ comment }));
}

$("controls").addEventListener("focusout", ({ target, relatedTarget }) => {
  if (commenting(target) && !commenting(relatedTarget)) saveComment();
});
// Keeps the focus, and so the list, as it is until the click lands.
$("comments").addEventListener("mousedown", (event) => event.preventDefault());
$("comment").addEventListener("input", () => drawComments(view.comments));

if (automatic) {
  $("override").addEventListener("submit", (event) => {
    event.preventDefault();
    const [adjustment, reason] = [Number($("adjustment").value), $("reason").value];
    if (view.auto !== null && !reason.trim()) return $("reason").focus();
    document.activeElement.blur();
    act(() => save({ ...BLANK, adjustment, reason }));
  });
} else {
  $("adjustment").addEventListener("change", ({ target }) => {
    const adjustment = Number(target.value);
    if (target.reportValidity()) act(() => amend({ adjustment }));
  });
}

addEventListener("beforeunload", (event) => {
  if (view.mark && (waiting || $("comment").value !== view.mark.comment)) event.preventDefault();
});
setInterval(() => waiting || ask("stay", { ids: ids() }).then(drawCompany, () => {}), STAY_MILLISECONDS);

const { answer, only } = Object.fromEntries(new URLSearchParams(location.search));
act(() => (only ? open("only", [only]) : answer ? open("group", [answer]) : open("next", [])));
