// Shortening names for the charts, so that they can still be told apart.

const LETTER_WIDTH = 6.6;

const lettersOf = (name) => [...visible(name)];

/** Cuts the middle out of a name that is wider than about `pixels`, since long names most often differ at the end. */
function clipped(name, pixels) {
  const room = Math.floor(pixels / LETTER_WIDTH);
  if (room < 4) return "";
  const letters = lettersOf(name);
  if (letters.length <= room) return letters.join("");
  const head = Math.floor((room - 1) / 2);
  return [...letters.slice(0, head), "…", ...letters.slice(head + 1 - room)].join("");
}

/** How many letters all these names start with, less up to four that begin the word in which they part. */
function sharedStart(names) {
  const [first] = names;
  const parting = first.findIndex((letter, at) => names.some((name) => name[at] !== letter));
  const shared = parting < 0 ? first.length : parting;
  let start = shared;
  while (start > Math.max(shared - 4, 0) && /[\p{L}\p{N}]/u.test(first[start - 1])) start--;
  return start;
}

/** A label for each item. Where `clipped` makes some alike, their labels leave out what they share. */
function shortNames(items, pixels) {
  const labels = new Map(items.map((item) => [item, clipped(item.name, pixels)]));
  const alikeIn = (group) => grouped(group, (item) => labels.get(item)).filter((alike) => alike.length > 1);
  const pending = alikeIn(items);
  while (pending.length) {
    const group = pending.pop();
    const names = group.map((item) => lettersOf(item.name));
    const start = sharedStart(names);
    const end = sharedStart(names.map((name) => name.slice(start).reverse()));
    group.forEach((item, index) => {
      const name = names[index];
      // The last letters stay, since they may be all that tells this group from another.
      const [own, tail] = end > 3 ? [name.slice(start, -end), ["…", ...name.slice(-2)]] : [name.slice(start), []];
      labels.set(item, `…${clipped(own.join(""), pixels - (1 + tail.length) * LETTER_WIDTH)}${tail.join("")}`);
    });
    pending.push(...alikeIn(group).filter((alike) => alike.length < group.length));
  }
  return labels;
}
