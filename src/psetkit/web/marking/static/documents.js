// A student's PDFs, spare notebooks and text files, fetched when they are opened in place.

import { request } from "./requests.js";

export function openDocuments() {
  for (const holder of document.querySelectorAll("details[open] > [data-document]")) {
    const url = holder.dataset.document;
    delete holder.dataset.document;
    request(url).then(
      (reply) => (holder.innerHTML = reply.html), // Sanitised by the server.
      (error) => (holder.textContent = error.message),
    );
  }
}

document.addEventListener("toggle", openDocuments, true);
openDocuments();
