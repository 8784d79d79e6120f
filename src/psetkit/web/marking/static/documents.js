// What is slow to make, and is fetched when it is wanted: a student's documents, and the model answer's figures.

import { $ } from "./dom.js";
import { request } from "./requests.js";

/** Fills an element, once, from the address in one of its data attributes. */
function fill(holder, attribute) {
  const url = holder?.dataset[attribute];
  if (!url) return;
  delete holder.dataset[attribute];
  request(url).then(
    (reply) => (holder.innerHTML = reply.html), // Sanitised by the server.
    (error) => (holder.textContent = error.message),
  );
}

export function openDocuments() {
  for (const holder of document.querySelectorAll("details[open] > [data-document]")) fill(holder, "document");
  // They take a run of the solution, so they wait until there is a student's figure to compare.
  const figures = document.querySelector(".own-numbers .figures") ?? $("model-figures");
  if (document.querySelector("#answer :is(.figures, .output) img")) fill(figures, "source");
}

document.addEventListener("toggle", openDocuments, true);
openDocuments();
