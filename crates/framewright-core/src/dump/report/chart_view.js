// The charts on screen: what is lit, dimmed, pinned and in view. Only a new width draws them again.

/** The share of the height that the charts above the grid may keep while it scrolls. */
const PINNED_SHARE = 0.66;

/** How far to scroll so that `start..end` lies within `low..high`, or as much of it as fits. */
function distanceToShow(start, end, low, high) {
  const room = high - low;
  if (end - start > room) return start - low;
  if (end < low - room / 4 || start > high + room / 4) return (start + end - low - high) / 2;
  return start < low ? start - low : Math.max(end - high, 0);
}

class ChartView {
  constructor(scroller) {
    this.scroller = scroller;
    this.fit = false;
    /** The ids of the charts that are folded away. */
    this.folded = new Set();
    this.lit = [];
  }

  /** `shown` is what a search leaves, if there is a search. */
  update(selected, shown) {
    this.draw();
    this.pin();
    const { dimmable, rows } = this.charts;
    for (const { element, subjects } of dimmable) {
      element.classList.toggle("dim", Boolean(shown) && !subjects.every((subject) => shown.has(subject)));
    }
    const needed = new Set(selected && extentOf(selected).resources);
    for (const [resource, row] of rows) {
      row.toggleAttribute("hidden", Boolean(shown) && !shown.has(resource) && !needed.has(resource));
    }
    this.light(selected);
  }

  draw() {
    const { scroller, charts: old } = this;
    const { clientWidth, scrollLeft, scrollTop } = scroller;
    if (old?.viewWidth === clientWidth && old.fit === this.fit) return;
    this.charts = new Charts(clientWidth, this.fit);
    scroller.replaceChildren(this.charts.element);
    scroller.scrollTo(old ? (scrollLeft * this.charts.columnWidth) / old.columnWidth : 0, scrollTop);
  }

  fold(id) {
    if (!this.folded.delete(id)) this.folded.add(id);
    this.pin();
  }

  /** Keeps the names, and as many of the next charts as there is room for, above the grid. */
  pin() {
    const sections = [...this.charts.element.children];
    for (const section of sections) {
      const heading = section.querySelector(":scope > h2 button");
      heading?.setAttribute("aria-expanded", !this.folded.has(heading.value));
    }
    const grid = sections.pop();
    const heights = sections.map((section) => section.offsetHeight);
    const room = PINNED_SHARE * this.scroller.clientHeight;
    let top = 0;
    let pinned = true;
    sections.forEach((section, index) => {
      pinned &&= index === 0 || top + heights[index] <= room;
      section.classList.toggle("pinned", pinned);
      section.style.top = pinned ? `${top}px` : "";
      if (pinned) top += heights[index];
    });
    const gridHeading = grid.querySelector("h2");
    gridHeading.style.top = `${top}px`;
    this.covered = top + gridHeading.offsetHeight;
  }

  light(item) {
    const { marks, cursors, columnWidth } = this.charts;
    for (const mark of this.lit) mark.classList.remove("picked", "related");
    const picked = marks.get(item) ?? [];
    const related = item ? relativesOf(item).flatMap((relative) => marks.get(relative) ?? []) : [];
    for (const mark of picked) mark.classList.add("picked");
    for (const mark of related) mark.classList.add("related");
    this.lit = [...picked, ...related];
    this.charts.element.classList.toggle("edges-lit", this.lit.some((mark) => mark.classList.contains("edge")));

    const column = (item?.pass ?? item)?.column;
    for (const cursor of cursors) {
      cursor.hidden = column === undefined;
      if (cursor.hidden) continue;
      Object.assign(cursor.style, { left: `${SIDE + this.charts.x(column)}px`, width: `${Math.max(columnWidth, 2)}px` });
    }
  }

  /** Scrolls to an item's columns and rows, but never away from the mark that was `clicked`. */
  reveal(item, clicked) {
    const { scroller, charts } = this;
    const { span, resources } = extentOf(item);
    const section = clicked?.closest("section");
    if (span) {
      // A pass's name slants to the right of its column.
      const [start, end] = [charts.x(span[0]) - MARGIN.left, charts.x(span[1]) + MARGIN.right];
      const [low, high] = [scroller.scrollLeft, scroller.scrollLeft + scroller.clientWidth - SIDE];
      const wasClickedInView = section && start < high && end > low;
      if (!wasClickedInView) scroller.scrollLeft += distanceToShow(start, end, low, high);
    }
    if (section && !section.classList.contains("pinned")) return;
    if (resources.length === 0) {
      if (!scroller.querySelector(".pinned > #lanes")) scroller.scrollTop = 0;
      return;
    }
    const { top } = scroller.getBoundingClientRect();
    const [low, high] = [top + this.covered, top + scroller.clientHeight];
    const boxes = resources.map((resource) => charts.rows.get(resource).getBoundingClientRect());
    const start = boxes.reduce((least, box) => Math.min(least, box.top), Infinity);
    const end = boxes.reduce((most, box) => Math.max(most, box.bottom), -Infinity);
    const wanted = end - start <= high - low ? { top: start, bottom: end } : boxes[0];
    scroller.scrollTop += distanceToShow(wanted.top, wanted.bottom, low, high);
  }
}
