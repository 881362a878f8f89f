// The page's state, and what changes it.

const part = (id) => document.getElementById(id);
const state = { charts: null, selected: null, search: null, fit: false };

function showHeader() {
  const { stats } = plan;
  const totals = [
    [plan.passes.length, `passes, ${plan.culled.length} culled`],
    [stats.barriers, `barriers at ${counted(stats.barrier_points, "point")}`],
    [bytes(stats.heap_bytes), `heap, ${bytes(stats.unaliased_bytes)} unaliased`],
    [plan.submissions.length, plan.submissions.length === 1 ? "submission" : "submissions"],
    timed.length && [time(frameNs), "GPU time"],
  ];
  document.title = `${visible(title)} · Framewright`;
  filled(part("title"), {}, [title]);
  filled(part("options"), {}, [plan.options]);
  const tile = ([figure, label]) => html("div", {}, html("dt", {}, label), html("dd", {}, String(figure)));
  filled(part("totals"), {}, totals.filter(Boolean).map(tile));
}

function draw() {
  state.charts = new Charts(part("charts").clientWidth, state.fit, state.search?.shown);
  part("charts").replaceChildren(state.charts.element);
  select(state.selected);
}

function select(item) {
  const { marks, cursor, columnWidth, element } = state.charts;
  state.selected = item;
  for (const lit of element.querySelectorAll(".picked, .related")) lit.classList.remove("picked", "related");
  const light = (subject, name) => marks.get(subject)?.forEach((mark) => mark.classList.add(name));
  light(item, "picked");
  if (item) relativesOf(item).forEach((relative) => light(relative, "related"));

  const column = (item?.pass ?? item)?.column;
  cursor.hidden = column === undefined;
  if (!cursor.hidden) Object.assign(cursor.style, { left: `${SIDE + state.charts.x(column)}px`, width: `${columnWidth}px` });

  const content = item ? storyOf(item) : state.search ? searchResults(state.search.found) : overview();
  part("details").replaceChildren(html("div", {}, content));
  part("details").scrollTop = 0;
}

/** Selects an item that may be out of sight, and scrolls to it. */
function reveal(item) {
  select(item);
  const view = part("charts");
  const pass = item?.type === "pass" ? item : item?.uses?.[0]?.pass;
  const x = pass && state.charts.middle(pass);
  if (x < view.scrollLeft || x > view.scrollLeft + view.clientWidth - SIDE) view.scrollLeft = x - (view.clientWidth - SIDE) / 2;
  const row = item?.type === "resource" && state.charts.marks.get(item)?.find((mark) => mark.tagName === "text");
  if (row) {
    const top = row.getBoundingClientRect().top - view.getBoundingClientRect().top;
    if (top < part("names").offsetHeight || top > view.clientHeight - ROW) view.scrollTop += top - view.clientHeight / 2;
  }
}

/** An address that ends in `#pass=NAME` or `#resource=NAME` opens with that selected. */
function followAddress() {
  const wanted = new URLSearchParams(location.hash.slice(1));
  reveal(passNamed.get(wanted.get("pass")) ?? resourceNamed.get(wanted.get("resource")));
}

part("charts").addEventListener("click", (event) => select(event.target.closest(".item")?.item));
part("details").addEventListener("click", (event) => {
  if (event.target.matches(".item")) reveal(event.target.item);
});
part("search").addEventListener("input", (event) => {
  Object.assign(state, { search: search(event.target.value), selected: null });
  draw();
});
part("fit").addEventListener("click", (event) => {
  state.fit = !state.fit;
  event.target.setAttribute("aria-pressed", state.fit);
  draw();
});
part("theme").addEventListener("click", () => {
  const { style } = document.documentElement;
  const dark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = dark ? "light" : "dark";
});
addEventListener("keydown", (event) => {
  if (event.target === part("search") || event.altKey || event.ctrlKey || event.metaKey) return;
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (step) reveal(columns[((state.selected?.pass ?? state.selected)?.column ?? -1) + step] ?? state.selected);
  else if (event.key === "/") part("search").focus();
  else if (event.key === "Escape") select(null);
  else return;
  event.preventDefault();
});
addEventListener("resize", draw);
addEventListener("hashchange", followAddress);

showHeader();
draw();
followAddress();
