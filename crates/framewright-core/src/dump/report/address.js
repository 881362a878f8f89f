// The part of the address after `#`: a table's name, the selected item, or both, as in `#resources:resource=hdr`.

const itemAt = new Map();

function addressOf(type, names) {
  return `${type}=${names.map(encodeURIComponent).join("/")}`;
}

/** Makes an item of `fields`, which its type and these names identify. */
function addressed(fields, type, ...names) {
  const item = Object.assign(fields, { type, address: addressOf(type, names) });
  itemAt.set(item.address, item);
  return item;
}

function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    // It was typed by hand, and its `%` is just that.
    return text;
  }
}

/** The view and the item that the address names, or a `complaint` if the frame has no such item. */
function readAddress() {
  const [, view = "charts", rest] = /^#?(?:(passes|resources)(?::|$))?(.*)$/s.exec(location.hash);
  if (!rest) return { view, selected: undefined, complaint: undefined };
  const [, type, names = ""] = /^([^=]*)(?:=(.*))?$/s.exec(rest);
  // A single name runs to the end, so that it may be typed as it is, with any `+`, `&` or `/`.
  const selected = itemAt.get(addressOf(type, [decoded(names)])) ?? itemAt.get(addressOf(type, names.split("/").map(decoded)));
  if (selected) return { view, selected, complaint: undefined };
  const named = type === "pass" || type === "resource";
  const complaint = named ? `No ${type} is named "${decoded(names)}".` : `This frame has nothing at "#${decoded(rest)}".`;
  return { view, selected, complaint };
}

/** Adds an entry to the history, unless the address says this already. */
function writeAddress({ view, selected, complaint }) {
  const current = readAddress();
  if (current.view === view && current.selected === selected && current.complaint === complaint) return;
  history.pushState(null, "", `#${[view !== "charts" && view, selected?.address].filter(Boolean).join(":")}`);
}
