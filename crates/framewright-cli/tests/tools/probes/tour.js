// Looks at everything once, and ends by searching for `query`.

async function probe(query) {
  const seen = { title: one("h1").textContent, overview: panel() };
  const counts = { passes: "#lanes .node", bars: "#times .node", tenants: ".tenant", rows: "#grid .side text" };
  for (const [name, selector] of Object.entries(counts)) seen[name] = all(selector).length;
  seen.names = all("#names .item").map((name) => (click(name), panelHeading()));

  const items = all("#charts .item");
  const sample = items.filter((_, index) => index % Math.ceil(items.length / 400) === 0);
  seen.unexplained = sample.map(click).filter((text) => text === seen.overview || /undefined|NaN|\[object/.test(text));
  seen.handOff = click(one("#grid .barrier.hand-off"));
  seen.badNumbers = /="(-\d[^"]*|[^"]*NaN[^"]*)"/.test(one("#charts").innerHTML);

  for (const table of ["passes", "resources"]) {
    click(one(`#tabs [value=${table}]`));
    seen[`${table}Listed`] = all(`#${table} tbody tr`).length;
  }
  click(one("#tabs [value=charts]"));
  click(one("#fit"));
  seen.fits = one("#charts").scrollWidth <= one("#charts").clientWidth + 1;
  const background = () => getComputedStyle(document.body).backgroundColor;
  const before = background();
  click(one("#theme"));
  seen.themeChanges = background() !== before;

  type(query);
  seen.found = all("#grid .band:not([hidden]) .side title").map((title) => title.textContent.split(":")[0]);
  seen.attacked = "attacked" in window || all("img").length > 0;
  return seen;
}
