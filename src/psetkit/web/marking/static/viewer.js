// Shows a scan or figure over the whole window, where it can be enlarged and turned.

import { $ } from "./dom.js";

const STEP = 1.5;
const MOST_ZOOM = 8;
const [frame, picture] = [$("viewer-frame"), $("viewer-picture")];
let source = null;
let zoom = 1;

const turns = () => Number(source.dataset.turns ?? 0);

function draw() {
  const { naturalWidth: width, naturalHeight: height } = source;
  const [across, down] = turns() % 2 ? [height, width] : [width, height];
  const pane = frame.parentElement;
  const middle = [(pane.scrollLeft + pane.clientWidth / 2) / pane.scrollWidth, pane.scrollTop / pane.scrollHeight];
  const scale = (zoom * pane.clientWidth) / across;
  Object.assign(frame.style, { width: `${across * scale}px`, height: `${down * scale}px` });
  Object.assign(picture.style, { width: `${width * scale}px`, height: `${height * scale}px`, rotate: `${turns() * 90}deg` });
  pane.scrollTo(middle[0] * pane.scrollWidth - pane.clientWidth / 2, middle[1] * pane.scrollHeight);
}

const KEYS = {
  "+": () => (zoom = Math.min(MOST_ZOOM, zoom * STEP)),
  "-": () => (zoom = Math.max(1 / MOST_ZOOM, zoom / STEP)),
  // Photos of paper are often on their side. It stays turned in the page.
  r: () => (source.dataset.turns = (turns() + 1) % 4),
};

function press(key) {
  KEYS[key === "=" ? "+" : key.toLowerCase()]?.();
  draw();
}

document.addEventListener("click", ({ target }) => {
  const key = target.closest("#viewer button")?.dataset.key;
  if (key) return key === "Escape" ? $("viewer").close() : press(key);
  if (!target.matches("main img") || !target.naturalWidth) return;
  [source, zoom, picture.src] = [target, 1, target.src];
  $("viewer").showModal();
  frame.parentElement.scrollTo(0, 0);
  draw();
});
$("viewer").addEventListener("keydown", ({ key, ctrlKey, metaKey }) => ctrlKey || metaKey || key.length > 1 || press(key));
