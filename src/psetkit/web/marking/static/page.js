// What every page has: documents that open in place, a viewer for pictures, a filter, and a list of unsaved text.

import "./documents.js";
import "./search.js";
import "./viewer.js";
import { listDrafts } from "./drafts.js";

listDrafts();
