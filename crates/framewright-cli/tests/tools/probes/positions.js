// Measures where passes and barriers are drawn.

async function probe() {
  const middleOf = (mark) => {
    const { x, y, width, height } = mark.getBBox();
    return { x: x + width / 2, y: y + height / 2 };
  };
  const laneOf = (mark) => {
    const label = all("#lanes .side text").find((text) => Math.abs(middleOf(text).y - middleOf(mark).y) < 5);
    return label.textContent.split(" ")[0];
  };
  const barriersOf = (mark) => {
    click(mark);
    const told = all("#details .card").map((card) => card.textContent);
    return mark.item.barriers.map(({ text }, index) => ({ text, x: middleOf(mark).x, lane: laneOf(mark), told: told[index] }));
  };
  return {
    passes: Object.fromEntries(all("#lanes .node").map((node) => [node.textContent, middleOf(node).x])),
    inLanes: all("#lanes .barrier").flatMap(barriersOf),
    inGrid: all("#grid .barrier").flatMap((mark) => mark.item.barriers.map(({ text }) => [text, middleOf(mark).x])),
  };
}
