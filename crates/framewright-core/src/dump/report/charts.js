// Draws the charts. All but the GPU times share one axis, with a column for each pass.

const SIDE = 184;
const MARGIN = { left: 14, right: 96 };
const ROW = 18;
const passLabels = shortNames(columns, 128);
const resourceLabels = shortNames(plan.resources, SIDE - 16);

class Charts {
  constructor(width, fit) {
    const fitted = (width - SIDE - MARGIN.left - MARGIN.right) / Math.max(columns.length, 1);
    this.columnWidth = Math.min(Math.max(fitted, fit ? 0.01 : 20), 120);
    this.width = this.x(columns.length) + MARGIN.right;
    this.viewWidth = width;
    this.fit = fit;
    /** For each item, the elements that stand for it. */
    this.marks = new Map();
    /** The elements that a search may dim, with their `subjects`. */
    this.dimmable = [];
    /** For each resource, its row of the grid. */
    this.rows = new Map();
    /** The stripes that show the selected pass's column. */
    this.cursors = [];
    const parts = [this.names(), this.lanes(), timed.length && this.times(), this.heap(), this.grid()];
    this.element = html("div", { id: "bands", class: this.columnWidth < 8 ? "dense" : "" }, parts);
  }

  x(column) {
    return MARGIN.left + column * this.columnWidth;
  }

  middle(pass) {
    return this.x(pass.column + 0.5);
  }

  /** An element that selects `item`. A search dims it unless it leaves all of `subjects`. */
  mark(item, subjects, tooltip, tag, attributes, ...children) {
    const element = svg(tag, attributes, children, svg("title", {}, tooltip));
    element.classList.add("item");
    if (subjects.length) this.dimmable.push({ element, subjects });
    element.item = item;
    if (!this.marks.has(item)) this.marks.set(item, []);
    this.marks.get(item).push(element);
    return element;
  }

  /** A box of this height in the middle of a pass's column. */
  box(pass, y, height, widest) {
    const width = Math.min(this.columnWidth * 0.62, widest);
    return { x: this.middle(pass) - width / 2, y: y - height / 2, width, height, rx: Math.min(3, width / 4) };
  }

  /** The columns from one pass to another, less `inset` of a column at each end. */
  span([first, last], inset = 0) {
    return { x: this.x(first.column + inset), width: (last.column + 1 - first.column - 2 * inset) * this.columnWidth };
  }

  /** A diamond where the barriers are recorded, and a line from the setting of each event that they wait for. */
  barrierMark(point, y) {
    const { barriers, position } = point;
    const [x, half] = [this.x(position), Math.min(3.6, this.columnWidth / 3)];
    const kind = barriers.some((barrier) => barrier.takes_over_from) ? "barrier hand-off" : "barrier";
    const d = `M${x} ${y - 6}l${half} 6l${-half} 6l${-half} -6z`;
    const on = [...new Set(barriers.map((barrier) => barrier.queue))].join(" and ");
    const tooltip = barriers.length === 1 ? `on ${on}: ${barriers[0].text}` : `${barriers.length} barriers on ${on}`;
    const sets = new Set(barriers.flatMap((barrier) => barrier.split?.position ?? []));
    // In the pass graph the line runs below the passes.
    const level = y + (point.queue ? 12 : 7.5);
    const split = (set) => ({ class: "split", d: `M${this.x(set)} ${y}V${level}H${x}V${y + 6}` });
    return [
      [...sets].map((set) => this.mark(point, [], "a split barrier, from the setting of its event", "path", split(set))),
      this.mark(point, [], tooltip, "path", { class: kind, d }),
    ];
  }

  band(attributes, height, labels, drawing, width = this.width) {
    const side = svg("svg", { class: "side", width: SIDE, height }, labels);
    return html("div", { class: "band", ...attributes }, side, svg("svg", { width, height }, drawing));
  }

  cursor() {
    this.cursors.push(html("div", { class: "cursor", hidden: "" }));
    return this.cursors.at(-1);
  }

  /** With an `id`, a click on it folds that chart away. */
  heading(text, id, keys = {}) {
    const key = ([label, color]) => html("span", { class: "key", style: `--swatch: var(--${color})` }, label);
    const name = id ? html("button", { class: "fold", value: id }, text) : text;
    return html("h2", {}, html("span", {}, name, Object.entries(keys).map(key)));
  }

  label(text, y) {
    return svg("text", { class: "faint end", x: SIDE - 10, y: y + 4 }, text);
  }

  names() {
    const longest = greatest(columns.map((pass) => pass.name.length));
    // There is room for a name in bold, since its last letters are often all that sets it apart.
    const height = Math.min(120, 26 + 5.2 * longest);
    const every = Math.ceil(15 / this.columnWidth);
    const name = (pass) => {
      const transform = `translate(${this.middle(pass)} ${height - 6}) rotate(-45)`;
      const attributes = { class: pass.culled ? "culled" : "", transform };
      return this.mark(pass, [pass], pass.name, "text", attributes, passLabels.get(pass));
    };
    const named = columns.filter((pass) => pass.column % every === 0);
    const label = this.label("passes, in execution order", height - 12);
    return html("section", {}, this.band({ id: "names" }, height, label, named.map(name)), this.cursor());
  }

  lanes() {
    const LANE = 58;
    const y = (queue) => LANE * queues.indexOf(queue) + 40;
    const submissions = plan.submissions.filter((submission) => submission.passes.length).map((submission) => {
      const { passes, queue, name } = submission;
      const box = { ...this.span([passes[0], passes.at(-1)], 0.04), y: y(queue) - 14, height: 28, rx: 6 };
      return this.mark(submission, [], `submission ${name}`, "rect", { class: `submission ${queue}`, ...box });
    });
    const bridges = scopes.map((scope) => {
      const { passes } = scope;
      const box = { ...this.span([passes[0], passes.at(-1)], 0.5), y: y(passes[0].queue) - 6, height: 12 };
      const attributes = { class: `scope ${passes[0].queue}`, ...box };
      return this.mark(scope, passes, "one rendering scope", "rect", attributes);
    });
    const edges = links.map((link) => {
      const { from, to } = link;
      const [x0, y0, x1, y1] = [this.middle(from), y(from.queue), this.middle(to), y(to.queue)];
      const top = y0 - 9 - Math.min(38, 7 * Math.sqrt(to.column - from.column));
      const bends = y0 === y1 ? `${x0} ${top} ${x1} ${top}` : `${x0} ${(y0 + y1) / 2} ${x1} ${(y0 + y1) / 2}`;
      const [leaves, enters] = [y1 > y0 ? 9 : -9, y1 < y0 ? 9 : -9];
      const carries = link.edges.some((edge) => edge.hazard === "read after write");
      const kind = `edge ${carries ? "" : "order"} ${y0 === y1 ? "" : "across"}`;
      const d = `M${x0} ${y0 + leaves}C${bends} ${x1} ${y1 + enters}`;
      return this.mark(link, [from, to], `${from.name} → ${to.name}`, "path", { class: kind, d });
    });
    const nodes = columns.map((pass) => {
      const box = this.box(pass, y(pass.culled ? "graphics" : pass.queue), 18, 56);
      return this.mark(pass, [pass], pass.name, "rect", { class: `node ${pass.culled ? "culled" : pass.queue}`, ...box });
    });
    const barriers = points.map((point) => this.barrierMark(point, y(point.queue)));
    const labels = queues.map((queue) => this.label(`${queue} queue`, y(queue)));
    const keys = { barriers: "barrier", "memory hand-off, or an edge between queues": "hand-off" };
    const band = this.band({ id: "lanes" }, LANE * queues.length + 6, labels, [submissions, bridges, edges, nodes, barriers]);
    return html("section", {}, this.heading("Pass graph", "lanes", keys), band, this.cursor());
  }

  times() {
    const width = Math.max(this.viewWidth - SIDE, 100);
    const x = (ns) => MARGIN.left + (ns / Math.max(frameNs, 1)) * (width - 3 * MARGIN.left);
    const [labels, bars] = [[], []];
    let top = 22;
    for (const queue of queues) {
      // Passes that overlap on one queue take a row each.
      const ends = [];
      for (const pass of timed.filter((pass) => pass.queue === queue).sort((a, b) => a.gpu_ns[0] - b.gpu_ns[0])) {
        const [start, end] = pass.gpu_ns;
        const free = ends.findIndex((last) => last <= start);
        const row = free < 0 ? Math.min(ends.length, 7) : free;
        ends[row] = end;
        const box = { x: x(start), y: top + row * ROW, width: Math.max(x(end) - x(start) - 1, 0.6), height: ROW - 2, rx: 2 };
        bars.push(this.mark(pass, [pass], `${pass.name}: ${time(end - start)}`, "rect", { class: `node ${queue}`, ...box }));
        bars.push(svg("text", { class: "inside on-fill", x: box.x + 3, y: box.y + 12 }, clipped(pass.name, box.width - 3)));
      }
      labels.push(this.label(`${queue} queue`, top + ROW / 2));
      top += Math.max(ends.length, 1) * ROW + 4;
    }
    const ticks = [0, 0.25, 0.5, 0.75, 1].map((share) => {
      const at = x(share * frameNs);
      const label = svg("text", { class: share === 1 ? "faint end" : "faint", x: at, y: 14 }, time(share * frameNs));
      return [svg("path", { class: "rule", d: `M${at} 18V${top}` }), label];
    });
    const band = this.band({ id: "times" }, top + 2, labels, [ticks, bars], width);
    return html("section", {}, this.heading("GPU time", "times"), band);
  }

  heap() {
    const [HEIGHT, TOP] = [170, 12];
    // The blocks lie one above the other, those that are lazily allocated last.
    const bases = [];
    let total = 0;
    for (const lazy of [false, true]) {
      plan.blocks.forEach((block, index) => {
        if (block.lazy === lazy) [bases[index], total] = [total, total + block.size];
      });
    }
    if (!total) return [];
    const y = (offset) => TOP + HEIGHT * (1 - offset / Math.max(total, plan.stats.peak_live_bytes));
    const tenants = plan.resources.filter((resource) => resource.placement).map((resource, index) => {
      const { block, offset, size } = resource.placement;
      const [bottom, top] = [y(bases[block] + offset), y(bases[block] + offset + size)];
      const box = { ...this.span(resource.stay ?? resource.lifetime), y: top, height: Math.max(bottom - top, 2), rx: 2 };
      const attributes = { class: "tenant", style: `--hue: ${(210 + index * 137) % 360}`, ...box };
      const place = { class: "inside", x: box.x + 4, y: top + box.height / 2 + 3.5 };
      return [
        this.mark(resource, [resource], `${resource.name}: ${bytes(size)}`, "rect", attributes),
        box.height >= 11 && svg("text", place, clipped(resource.name, box.width - 4)),
      ];
    });
    const steps = plan.passes.map((pass) => `V${y(pass.live_bytes)}H${this.x(pass.column + 1)}`).join("");
    const across = (offset) => `M${this.x(0)} ${y(offset)}H${this.x(plan.passes.length)}`;
    const drawing = [
      bases.map((base) => svg("path", { class: "rule", d: across(base) })),
      tenants,
      svg("path", { class: "live", d: `M${this.x(0)} ${y(0)}${steps}` }),
      svg("path", { class: "peak", d: across(plan.stats.peak_live_bytes) }),
    ];
    const labels = [0, 0.25, 0.5, 0.75, 1].map((share) => this.label(bytes(share * total), y(share * total)));
    const keys = { "transients in use": "ink", [`peak live in declared order, ${bytes(plan.stats.peak_live_bytes)}`]: "barrier" };
    const memory = plan.blocks.some((block) => block.history) ? "Heap and history" : "Heap";
    const heading = plan.blocks.length > 1 ? `${memory}: offset in ${plan.blocks.length} stacked blocks` : `${memory}: offset against time`;
    const band = this.band({ id: "heap" }, HEIGHT + 2 * TOP, labels, drawing);
    return html("section", {}, this.heading(heading, "heap", keys), band, this.cursor());
  }

  grid() {
    const firstUse = (resource) => (resource.lifetime?.[0] ?? resource.uses[0]?.pass)?.column ?? columns.length;
    for (const resource of plan.resources.toSorted((a, b) => firstUse(a) - firstUse(b))) {
      this.rows.set(resource, this.row(resource));
    }
    const keys = { read: "read", "write (± keeps what was there)": "write", barrier: "barrier", "memory hand-off": "hand-off" };
    const rows = html("div", { id: "grid", style: `--row: ${ROW}px` }, [...this.rows.values()]);
    return html("section", {}, this.heading("Accesses and barriers", undefined, keys), rows, this.cursor());
  }

  row(resource) {
    const y = ROW / 2;
    const attributes = { class: resource.lifetime ? "end" : "end faint", x: SIDE - 10, y: y + 4 };
    const tooltip = `${resource.name}: ${resource.life} ${resource.description}`;
    const label = this.mark(resource, [], tooltip, "text", attributes, resourceLabels.get(resource));
    const life = resource.lifetime && { class: "lifetime", ...this.span(resource.lifetime, 0.5), y: y - 2, height: 4 };
    return this.band({ style: `width: ${SIDE + this.width}px` }, ROW, label, [
      life && this.mark(resource, [], resource.name, "rect", life),
      resource.cells.map((cell) => this.cell(cell, y)),
      resource.points.map((point) => this.barrierMark(point, y)),
    ]);
  }

  /** One pass's uses of one resource. */
  cell(cell, y) {
    const { pass, resource, uses } = cell;
    const [reads, writes] = [uses.some((use) => use.reads), uses.some((use) => use.writes)];
    const box = this.box(pass, y, ROW - 5, 40);
    const kind = `use ${writes ? "write" : "read"} ${pass.culled ? "culled" : ""}`;
    const tooltip = `${pass.name}: ${resource.name} as ${uses.map((use) => use.as).join(", ")}`;
    const letters = reads && writes ? "±" : writes ? "W" : "R";
    const place = { class: `inside middle ${writes ? "on-fill" : ""}`, x: this.middle(pass), y: y + 3.7 };
    return [
      this.mark(cell, [pass], tooltip, "rect", { class: kind, ...box }),
      box.width >= 11 && svg("text", place, letters),
    ];
  }
}
