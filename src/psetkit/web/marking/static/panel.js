// Draws the panel beside the answer from what the server last said. Only sanitised `html` is set as markup.

export const $ = (id) => document.getElementById(id);
export const points = Number($("desk").dataset.points);
export const automatic = $("desk").dataset.automatic === "1";
const SHOWN_COMMENTS = 6;

const figure = (value) => String(Math.round(value * 100) / 100);

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export const isTicked = (mark, item) => mark.items.includes(item.id) || (mark.full && item.in_full);

export function say(id, text) {
  $(id).textContent = text;
  $(id).hidden = !text;
}

export function drawCompany({ progress, others = [] }) {
  Object.assign($("progress"), { max: progress.total || 1, value: progress.total ? progress.done : 1 });
  $("count").textContent = progress.total ? `${progress.done} of ${progress.total} marked` : "None to check";
  say("others", others.length ? `${others.join(" and ")} also has this answer open.` : "");
}

function choice(key, html, value, pressed) {
  const button = make(
    "button",
    { className: "choice", ariaPressed: String(pressed) },
    make("kbd", {}, key <= 9 ? String(key) : "·"),
    make("span", { innerHTML: html }),
    make("b", {}, value),
  );
  button.dataset.choice = key;
  return button;
}

function rubricRows({ rubric, mark, auto, undecided }) {
  if (automatic) {
    const given = (score) => Boolean(mark?.marked) && Math.abs(mark.adjustment - score) < 1e-6;
    const options = [["Accept the undecided parts", auto + undecided], ["Reject them", auto]];
    return undecided ? options.map(([text, score], at) => make("li", {}, choice(at + 1, text, figure(score), given(score)))) : [];
  }
  return rubric.map((item, at) => {
    const value = `${item.points < 0 ? "−" : "+"}${figure(Math.abs(item.points))}${item.extra ? " extra" : ""}`;
    const html = item.html + (item.seed && item.position === null ? " <i>(no longer in the master)</i>" : "");
    const edit = make("button", { className: "plain edit", title: "Edit this item", ariaLabel: "Edit this item" }, "✎");
    edit.dataset.edit = item.id;
    return make("li", {}, choice(at + 1, html, value, Boolean(mark) && isTicked(mark, item)), edit);
  });
}

function status({ mark, pending, auto }) {
  if (pending) return ["To mark", "warn"];
  if (mark.outside) return ["Marked in the formgrader", "good"];
  if (mark.marked) return [automatic && auto !== null ? `Saved; automatic was ${figure(auto)}` : "Saved", "good"];
  return [automatic ? "Automatic" : "Left blank", ""];
}

export function drawComments(comments) {
  const lines = $("comment").value.split("\n");
  const typing = document.activeElement === $("comment") ? lines.at(-1).toLowerCase() : "";
  const offered = comments.filter((text) => !lines.includes(text) && text.toLowerCase().includes(typing));
  $("comments").replaceChildren(
    ...offered.slice(0, SHOWN_COMMENTS).map((text) => make("li", {}, make("button", { title: text }, text))),
  );
}

export function draw(view, { moved }) {
  const { mark, progress } = view;
  drawCompany(view);
  $("rubric").replaceChildren(...rubricRows(view));
  $("controls").disabled = $("answer").hidden = !mark;
  $("finished").hidden = Boolean(mark);
  const left = progress.total - progress.done;
  $("finished-title").textContent = left ? `No other answer is free. Still to mark: ${left}` : "This question is done";
  const score = view.score ?? null;
  $("score").replaceChildren(
    score === null ? "–" : figure(score),
    make("small", {}, ` / ${figure(points)}${view.extra ? ` + ${figure(view.extra)} extra` : ""}`),
  );
  const [text, look] = mark ? status(view) : ["", ""];
  say("status", text);
  $("status").className = `tag ${look}`;
  $("notice").hidden = !view.notice;
  $("notice").firstChild.textContent = view.notice ?? "";
  $("twin").hidden = !view.twin;
  const adjustment = automatic ? score : mark && !mark.outside && mark.adjustment ? mark.adjustment : null;
  for (const [id, value] of Object.entries({ adjustment, comment: mark?.comment, reason: mark?.reason })) {
    // A reply that arrives while someone types must not take their words away.
    if ($(id) && (moved || document.activeElement !== $(id))) $(id).value = value ?? "";
  }
  if (moved || !$("comments").contains(document.activeElement)) drawComments(view.comments);
  $("history").replaceChildren(...(view.history ?? []).map((line) => make("li", {}, line)));
}
