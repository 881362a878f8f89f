// Uses a report as a reader would, and leaves what it saw in the page, as hexadecimal JSON.
{
  const all = (selector) => [...document.querySelectorAll(selector)];
  const panel = () => document.querySelector("#details").textContent;
  const click = (element) => {
    element.dispatchEvent(new MouseEvent("click", { bubbles: true }));
    return panel();
  };
  const seen = { errors: window.errors, title: document.querySelector("h1").textContent, overview: panel() };
  const counts = { passes: "#lanes .node", bars: "#times .node", tenants: ".tenant", rows: "#grid .side text" };
  for (const [name, selector] of Object.entries(counts)) seen[name] = all(selector).length;
  seen.names = all("#names .item").map((name) => (click(name), document.querySelector("#details h2").textContent));

  const items = all("#charts .item");
  const sample = items.filter((_, index) => index % Math.ceil(items.length / 400) === 0);
  seen.unexplained = sample.map(click).filter((text) => text === seen.overview || /undefined|NaN|\[object/.test(text));
  seen.handOff = click(document.querySelector("#grid .barrier.hand-off"));
  seen.badNumbers = /="(-\d[^"]*|[^"]*NaN[^"]*)"/.test(document.querySelector("#charts").innerHTML);

  const view = document.querySelector("#charts");
  click(document.querySelector("#fit"));
  seen.fits = view.scrollWidth <= view.clientWidth + 1;
  const background = () => getComputedStyle(document.body).backgroundColor;
  const before = background();
  click(document.querySelector("#theme"));
  seen.themeChanges = background() !== before;

  const box = Object.assign(document.querySelector("#search"), { value: window.query });
  box.dispatchEvent(new Event("input"));
  seen.found = all("#grid .side text title").map((title) => title.textContent.split(":")[0]);
  seen.attacked = "attacked" in window || all("img").length > 0;

  const digits = [...new TextEncoder().encode(JSON.stringify(seen))].map((byte) => byte.toString(16).padStart(2, "0"));
  document.body.replaceChildren(`seen:${digits.join("")}:`);
}
