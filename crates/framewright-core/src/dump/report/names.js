// Shortening names for the charts, so that they can still be told apart.

const LETTER_WIDTH = 6.6;

const lettersOf = (name) => [...visible(name)];
const roomIn = (pixels) => Math.floor(pixels / LETTER_WIDTH);

/** Cuts the middle out of a name that is wider than about `pixels`, since long names most often differ at the end. */
function clipped(name, pixels) {
  const room = roomIn(pixels);
  if (room < 4) return "";
  const letters = lettersOf(name);
  if (letters.length <= room) return letters.join("");
  const head = Math.floor((room - 1) / 2);
  return [...letters.slice(0, head), "…", ...letters.slice(head + 1 - room)].join("");
}

/** A label for each item. Those that `clipped` makes alike show the place where they part. */
function shortNames(items, pixels) {
  const labels = new Map(items.map((item) => [item, clipped(item.name, pixels)]));
  const room = roomIn(pixels) - 2;
  const edge = Math.floor(room / 4);
  const middle = room - 2 * edge;
  for (const alike of grouped(items, (item) => labels.get(item)).filter((group) => group.length > 1)) {
    const names = alike.map((item) => lettersOf(item.name));
    const parting = names[0].findIndex((letter, at) => names.some((name) => name[at] !== letter));
    const start = Math.max((parting < 0 ? names[0].length : parting) - Math.floor(middle / 2), edge);
    alike.forEach((item, index) => {
      const name = names[index];
      const pieces = [name.slice(0, edge), name.slice(start, start + middle), name.slice(-edge)];
      labels.set(item, pieces.map((piece) => piece.join("")).join("…"));
    });
  }
  return labels;
}
