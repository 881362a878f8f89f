// Finds its way about a frame that is far larger than the window.

/** Whether the element is not scrolled away, and nothing that is pinned covers it. */
function isInView(element) {
  const { x, y, width, height } = element.getBoundingClientRect();
  const onTop = document.elementFromPoint(x + width / 2, y + height / 2);
  // What a row holds can't be hit until the next frame is drawn, but the row can.
  const row = element.closest(".band, tr");
  const labelsEnd = row.querySelector(".side")?.getBoundingClientRect().right ?? 0;
  return row.contains(onTop) && x >= labelsEnd;
}

/** Whether the selected pass shows in the graph, and what it writes in the grid. */
function isPassInView(name) {
  const cell = all("#grid .use.write").find((mark) => mark.item.pass.name === name);
  return isInView(one("#lanes .node.picked")) && isInView(cell);
}

async function probe() {
  const seen = {};
  await visit("pass=p700");
  seen.addressedInView = isPassInView("p700");

  click(one("#fit"));
  await visit("pass=p300");
  click(one("#fit"));
  seen.inViewAfterFit = isPassInView("p300");

  const drawn = one("#bands");
  type("p90");
  seen.redrawn = one("#bands") !== drawn;
  seen.matches = panelHeading();
  seen.firstMatchInView = isInView(all("#lanes .node")[90]);
  seen.keys = ["Enter", "ArrowDown", "Enter", "ArrowUp"].map(hit);
  seen.matchInView = isPassInView("p900");
  seen.escapes = ["Escape", "Escape"].map(hit);
  type("r");
  seen.listed = all("#details .card").length;
  hit("Escape");

  const column = (number) => all(`#resources tbody td:nth-child(${number})`).map((cell) => cell.textContent);
  await visit("resources");
  seen.bySize = column(1);
  click(all("#resources th button")[0]);
  seen.byName = column(1);
  await visit(`resources:resource=${seen.byName.at(-1)}`);
  seen.rowInView = isInView(one("#resources .picked"));
  return seen;
}
