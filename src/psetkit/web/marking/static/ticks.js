// What a key makes of a mark. These are pure: a mark and the rubric in, the fields that change out.

export const BLANK = { marked: true, full: false, items: [], adjustment: 0, reason: "", outside: false };

const rounded = (value) => Math.round(value * 1e6) / 1e6;
const total = (items) => items.reduce((sum, item) => sum + item.points, 0);
const earns = (item) => item.points > 0 && !item.extra;
const idsOf = (items) => items.map((item) => item.id);

export const isTicked = (mark, item) => mark.items.includes(item.id) || (mark.full && item.in_full);

export function fullMarks(mark, rubric) {
  const kept = (item) => (item.extra ? isTicked(mark, item) : item.is_part && !item.in_full);
  return { ...BLANK, full: true, items: idsOf(rubric.filter(kept)) };
}

/** Changes the items or the adjustment. With neither left, the answer is unmarked again, not zero. */
export function amended(mark, rubric, changes) {
  const { full, items, adjustment } = { ...(mark.outside ? BLANK : mark), ...changes };
  const anyItem = rubric.some((item) => items.includes(item.id));
  return { ...BLANK, full, items, adjustment, marked: full || anyItem || adjustment !== 0 };
}

/**
 * Ticks or unticks an item. After F, unticking one costs exactly its points. Where the items do not add up to the
 * question's `points`, the adjustment makes up the difference, and goes on doing so as others are ticked.
 */
export function toggled(mark, rubric, item, points) {
  const before = rubric.filter((each) => isTicked(mark, each));
  const after = isTicked(mark, item) ? before.filter((each) => each !== item) : [...before, item];
  const others = mark.items.filter((id) => id !== item.id);
  const items = after.includes(item) ? [...others, item.id] : others;
  const owed = mark.full ? 0 : balance(before, rubric, points);
  const isFromFull = mark.full || (owed !== 0 && mark.adjustment === owed);
  if (!isFromFull || !earns(item) || (mark.full && !(item.is_part && before.includes(item)))) {
    return amended(mark, rubric, { items });
  }
  const own = mark.adjustment - owed;
  const isFullAgain = rubric.every((each) => !each.is_part || after.includes(each));
  const adjustment = rounded(isFullAgain ? own : own + balance(after, rubric, points));
  return { ...BLANK, full: isFullAgain, items: idsOf(after), adjustment };
}

/** What must be added to these ticks for them to score full marks less the parts that are not among them. */
function balance(ticked, rubric, points) {
  const lost = total(rubric.filter((item) => item.is_part && !ticked.includes(item)));
  const regained = total(ticked.filter((item) => earns(item) && !item.is_part));
  const meant = Math.min(points, Math.max(0, points - lost + regained));
  return rounded(meant - Math.min(points, total(ticked.filter(earns))));
}
