// The sortable tables of passes and of resources.

/** A column has a title, a width, a `key` to sort by and a way to `show` an item. Amounts sort largest first. */
const textColumn = (title, width, key) => ({ title, width, key, show: key });
const amountColumn = (title, width, key, format = String) => ({
  title,
  width,
  amount: true,
  key: (item) => key(item) ?? -1,
  show: (item) => (key(item) === undefined ? "" : format(key(item))),
});
const nameColumn = { ...textColumn("Name", "minmax(140px, 2fr)", (item) => item.name), show: (item) => linkTo(item) };
const lifetimeColumn = (title, end) => ({
  ...textColumn(title, "minmax(110px, 1.6fr)", (resource) => resource.lifetime?.[end].column ?? columns.length),
  show: (resource) => resource.lifetime && linkTo(resource.lifetime[end]),
});

const PASS_COLUMNS = [
  { ...textColumn("Order", "72px", (pass) => pass.column), show: (pass) => (pass.culled ? "culled" : `${pass.column + 1}`) },
  nameColumn,
  textColumn("Kind", "100px", (pass) => pass.kind),
  textColumn("Submission", "120px", (pass) => pass.submission?.name ?? ""),
  amountColumn("Uses", "66px", (pass) => pass.uses.length),
  amountColumn("Barriers", "90px", (pass) => pass.barriers.length),
  amountColumn("Bytes in use", "120px", (pass) => pass.live_bytes, bytes),
  plan.predicted && amountColumn("Expected", "100px", (pass) => pass.expected_ns, time),
  timed.length && amountColumn("GPU time", "100px", (pass) => pass.gpu_ns && durationOf(pass), time),
].filter(Boolean);

function memoryOf({ placement, bytes: size }) {
  if (placement) return plan.blocks[placement.block].history ? "history" : "heap";
  return size ? "its own" : "none";
}

const sizeColumn = amountColumn("Size", "90px", (resource) => resource.bytes, bytes);
const RESOURCE_COLUMNS = [
  nameColumn,
  sizeColumn,
  textColumn("Memory", "92px", memoryOf),
  textColumn("Life", "80px", (resource) => resource.life),
  textColumn("Description", "minmax(160px, 3.4fr)", (resource) => resource.description),
  lifetimeColumn("First pass", 0),
  lifetimeColumn("Last pass", 1),
];

const collator = new Intl.Collator("en", { numeric: true });
const compare = (a, b) => (typeof a === "string" ? collator.compare(a, b) : a - b);

class Table {
  /** Fills `scroller` with a row for each item. */
  constructor(scroller, items, tableColumns, sortedBy) {
    this.scroller = scroller;
    const kind = (column) => ({ class: column.amount ? "amount" : "" });
    const row = (item) => {
      const cells = tableColumns.map((column) => html("td", kind(column), column.show(item)));
      return Object.assign(html("tr", { class: "item" }, cells), { item });
    };
    const header = (column) => {
      const button = html("button", {}, column.title);
      button.addEventListener("click", () => this.sortBy(column));
      return html("th", kind(column), button);
    };
    this.rows = new Map(items.map((item) => [item, row(item)]));
    this.headers = new Map(tableColumns.map((column) => [column, header(column)]));
    this.head = html("thead", {}, html("tr", {}, [...this.headers.values()]));
    this.body = html("tbody", {});
    const widths = tableColumns.map((column) => column.width).join(" ");
    scroller.append(html("table", { style: `--columns: ${widths}` }, this.head, this.body));
    this.sortBy(sortedBy);
  }

  /** Sorting by the same column again turns the order round. */
  sortBy(column) {
    this.descending = column === this.sortedBy ? !this.descending : Boolean(column.amount);
    this.headers.get(this.sortedBy)?.removeAttribute("aria-sort");
    this.headers.get(column).setAttribute("aria-sort", this.descending ? "descending" : "ascending");
    this.sortedBy = column;
    const sign = this.descending ? -1 : 1;
    const items = [...this.rows.keys()].sort((a, b) => sign * compare(column.key(a), column.key(b)));
    for (const item of items) this.body.append(this.rows.get(item));
    this.scroller.scrollTop = 0;
  }

  /** `shown` is what a search leaves, if there is a search. */
  update(selected, shown) {
    for (const [item, row] of this.rows) {
      row.toggleAttribute("hidden", Boolean(shown) && !shown.has(item) && item !== selected);
      row.classList.toggle("picked", item === selected);
    }
  }

  reveal(item) {
    const row = this.rows.get(item);
    if (!row) return;
    const { top, bottom } = row.getBoundingClientRect();
    const inView = top >= this.head.getBoundingClientRect().bottom && bottom <= this.scroller.getBoundingClientRect().bottom;
    if (!inView) row.scrollIntoView({ block: "center" });
  }
}
