// The page's state, and what changes it.

const part = (id) => document.getElementById(id);
/** `complaint` says what is wrong with the address. */
const state = { view: "charts", selected: undefined, complaint: undefined, search: undefined };
const chartView = new ChartView(part("charts"));
/** The tables are made when they are first shown. */
const views = { charts: chartView };
const TABLE_OF = { pass: "passes", resource: "resources" };

function showHeader() {
  const { stats } = plan;
  const totals = [
    [plan.passes.length, `passes, ${plan.culled.length} culled`],
    [stats.barriers, `barriers at ${counted(stats.barrier_points, "point")}`],
    [bytes(stats.heap_bytes), `heap, ${bytes(stats.unaliased_bytes)} unaliased`],
    ...(stats.history_bytes ? [[bytes(stats.history_bytes), "history"]] : []),
    [plan.submissions.length, plan.submissions.length === 1 ? "submission" : "submissions"],
    timed.length && [time(frameNs), "GPU time"],
    plan.predicted && [time(plan.predicted.frame_ns), `predicted, ${time(plan.predicted.one_queue_ns)} on one queue`],
  ];
  document.title = `${visible(title)} · Framewright`;
  filled(part("title"), { title: visible(title) }, [title]);
  filled(part("options"), {}, [[plan.options, plan.order_reason].filter(Boolean).join("; ")]);
  const tile = ([figure, label]) => html("div", {}, html("dt", {}, label), html("dd", {}, String(figure)));
  filled(part("totals"), {}, totals.filter(Boolean).map(tile));
}

function showView(clicked) {
  const { view, selected, search } = state;
  for (const tab of part("tabs").children) {
    tab.setAttribute("aria-pressed", tab.value === view);
    part(tab.value).hidden = tab.value !== view;
  }
  part("fit").disabled = view !== "charts";
  if (view === "passes") views.passes ??= new Table(part(view), columns, PASS_COLUMNS, PASS_COLUMNS[0]);
  if (view === "resources") views.resources ??= new Table(part(view), plan.resources, RESOURCE_COLUMNS, sizeColumn);
  views[view].update(selected, search?.shown);
  const wanted = selected ?? search?.found.find((item) => view === "charts" || view === TABLE_OF[item.type]);
  if (wanted) views[view].reveal(wanted, clicked);
}

function showDetails() {
  const { selected, search, complaint } = state;
  const content = selected ? storyOf(selected, search?.found) : search ? searchResults(search.found) : overview();
  part("details").replaceChildren(html("div", {}, complaint && html("p", { role: "alert" }, complaint), content));
  part("details").scrollTop = 0;
}

function show(changes, clicked) {
  Object.assign(state, { complaint: undefined }, changes);
  showView(clicked);
  showDetails();
}

/** Leaves a table that has no row for the item. */
function select(item, clicked) {
  const view = item && state.view !== "charts" ? (TABLE_OF[item.type] ?? "charts") : state.view;
  show({ view, selected: item }, clicked);
}

function stepThroughPasses(step) {
  const column = (state.selected?.pass ?? state.selected)?.column;
  select(columns[column === undefined ? 0 : column + step] ?? state.selected);
}

function stepThroughMatches(step) {
  const { found } = state.search;
  const index = found.indexOf(state.selected);
  select(index < 0 ? found.at(step > 0 ? 0 : -1) : found.at((index + step) % found.length));
}

/** From a selection to the search's results, from those to the overview, and from a table to the charts. */
function stepBack() {
  if (state.selected || state.complaint) return select(undefined);
  const searching = state.search || document.activeElement === part("search");
  part("search").value = "";
  part("search").blur();
  show(searching ? { search: undefined } : { view: "charts" });
}

/** Says whether the key means anything here. */
function press({ key, shiftKey, target }) {
  const typing = target === part("search");
  if (key === "Escape") stepBack();
  else if (state.search && key === "ArrowDown") stepThroughMatches(1);
  else if (state.search && key === "ArrowUp") stepThroughMatches(-1);
  else if (state.search && key === "Enter" && !(target instanceof HTMLButtonElement)) stepThroughMatches(shiftKey ? -1 : 1);
  else if (typing) return false;
  else if (key === "ArrowLeft") stepThroughPasses(-1);
  else if (key === "ArrowRight") stepThroughPasses(1);
  else if (key === "/") part("search").select();
  else return false;
  return true;
}

addEventListener("keydown", (event) => {
  if (event.altKey || event.ctrlKey || event.metaKey || event.isComposing || !press(event)) return;
  event.preventDefault();
  // Browsers limit how fast the history may grow, so a key that is held writes it once it is released.
  if (!event.repeat) writeAddress(state);
});
addEventListener("keyup", () => writeAddress(state));
addEventListener("click", ({ target }) => {
  const mark = target.closest(".item");
  if (target.matches(".fold")) chartView.fold(target.value);
  else if (target.matches("#tabs button")) show({ view: target.value });
  else if (mark) select(mark.item, mark);
  else if (target.closest("#charts svg")) select(undefined);
  writeAddress(state);
});
part("search").addEventListener("input", ({ target }) => {
  show({ search: search(target.value), selected: undefined });
  writeAddress(state);
});
part("fit").addEventListener("click", ({ target }) => {
  chartView.fit = !chartView.fit;
  target.setAttribute("aria-pressed", chartView.fit);
  showView();
});
part("theme").addEventListener("click", () => {
  const { style } = document.documentElement;
  const dark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = dark ? "light" : "dark";
});
addEventListener("resize", () => showView());
addEventListener("popstate", () => show(readAddress()));

showHeader();
show(readAddress());
