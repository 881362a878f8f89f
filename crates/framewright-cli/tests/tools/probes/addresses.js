// Follows the address both ways. `names` are those of the frame's passes.

async function probe(names) {
  const seen = { typed: [], lost: [], cutOff: [] };
  for (const name of names) {
    await visit(`pass=${name}`);
    seen.typed.push(panelHeading());
    const [label, band] = [one("#names .picked"), one("#names")].map((element) => element.getBoundingClientRect());
    if (label.top < band.top) seen.cutOff.push(name);
  }
  for (const mark of all("#charts .item")) {
    const [story, address] = [click(mark), location.hash];
    hit("Escape");
    await navigated(() => history.back());
    if (panel() !== story || location.hash !== address) seen.lost.push(address);
    // Browsers drop changes to the history that come too fast.
    if (history.length > 40) break;
  }
  await visit("pass=absent");
  seen.unknown = one("[role=alert]").textContent;
  hit("Escape");
  seen.afterEscape = [panelHeading(), location.hash, all("[role=alert]").length];

  const advice = one("#details .card");
  seen.headings = all("#details h3").map((heading) => heading.textContent);
  seen.adviceLinks = [...advice.querySelectorAll("button")].map((link) => `${link.item.type} ${link.textContent}`);
  seen.labels = ["#names .item", "#grid .side text"].map((labels) => all(labels).map((text) => text.firstChild.data));
  return seen;
}
