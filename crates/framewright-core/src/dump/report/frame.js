// The dump, with names turned into references. Whatever can be clicked is an item, with a `type` and an `address`.

const { title, plan } = JSON.parse(document.getElementById("data").textContent);

const columns = [...plan.passes, ...plan.culled_passes];
const passNamed = new Map(columns.map((pass) => [pass.name, pass]));
const resourceNamed = new Map(plan.resources.map((resource) => [resource.name, resource]));
const queues = ["graphics", "compute", "transfer"].filter(
  (queue) => queue === "graphics" || plan.submissions.some((submission) => submission.queue === queue),
);
const timed = plan.passes.filter((pass) => pass.gpu_ns);
const frameNs = greatest(timed.map((pass) => pass.gpu_ns[1]));
const durationOf = (pass) => pass.gpu_ns[1] - pass.gpu_ns[0];

function greatest(numbers) {
  return numbers.reduce((a, b) => Math.max(a, b), 0);
}

/** Lists of the items that have the same key. */
function grouped(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return [...groups.values()];
}

for (const resource of plan.resources) {
  addressed(Object.assign(resource, { uses: [], barriers: [] }), "resource", resource.name);
  resource.lifetime = resource.lifetime?.map((name) => passNamed.get(name));
}
for (const placement of plan.placements) resourceNamed.get(placement.resource).placement = placement;
for (const history of plan.histories ?? []) {
  const [current, oldest] = [resourceNamed.get(history.current), resourceNamed.get(history.oldest)];
  current.history = oldest.history = history;
  if (!current.placement) continue;
  // A member in a slot holds its bytes from the frame's start, or to its end.
  const [first, last] = [plan.passes[0], plan.passes.at(-1)];
  current.stay = [current.lifetime[0], last];
  oldest.stay = [first, oldest.final_states ? last : (oldest.lifetime?.[1] ?? first)];
}

columns.forEach((pass, column) => {
  addressed(pass, "pass", pass.name);
  Object.assign(pass, { column, culled: column >= plan.passes.length, edges: [], barriers: [] });
  for (const use of pass.uses) {
    Object.assign(use, { pass, resource: resourceNamed.get(use.resource) });
    use.resource.uses.push(use);
  }
});

for (const edge of plan.edges) {
  const [from, to, resource] = [passNamed.get(edge.from), passNamed.get(edge.to), resourceNamed.get(edge.resource)];
  Object.assign(edge, { from, to, resource });
}
/** All the edges between one pair of passes. */
const links = grouped(plan.edges, (edge) => `${edge.from.column} ${edge.to.column}`).map((edges) => {
  const { from, to } = edges[0];
  const link = addressed({ from, to, edges }, "edge", from.name, to.name);
  from.edges.push(link);
  to.edges.push(link);
  return link;
});

for (const submission of plan.submissions) {
  const ranges = submission.commands.filter((command) => command.passes).map((command) => command.passes);
  submission.passes = ranges.flatMap((range) => plan.passes.slice(range.start, range.end));
  addressed(submission, "submission", submission.name);
  for (const pass of submission.passes) pass.submission = submission;
}
const submissionNamed = new Map(plan.submissions.map((submission) => [submission.name, submission]));

const scopes = grouped(plan.passes, (pass) => pass.step)
  .filter((passes) => passes.length > 1)
  .map((passes) => addressed({ passes }, "scope", passes[0].name));

for (const barrier of plan.barriers) {
  for (const field of ["after", "before", "next_pass", "previous_pass"]) barrier[field] = passNamed.get(barrier[field]);
  for (const field of ["resource", "takes_over_from"]) barrier[field] = resourceNamed.get(barrier[field]);
  barrier.submission = submissionNamed.get(barrier.submission);
  if (barrier.split) barrier.split.previous_pass = passNamed.get(barrier.split.previous_pass);
  barrier.before?.barriers.push(barrier);
  barrier.resource?.barriers.push(barrier);
}
/** The barriers of one queue that stand before the same column. */
const points = grouped(plan.barriers, (barrier) => `${barrier.queue} ${barrier.position}`).map((barriers) => {
  const { queue, position } = barriers[0];
  return addressed({ barriers, queue, position }, "point", queue, position);
});

// The marks in a resource's row of the grid.
for (const resource of plan.resources) {
  resource.cells = grouped(resource.uses, (use) => use.pass).map((uses) => {
    const { pass } = uses[0];
    return addressed({ pass, resource, uses }, "use", pass.name, resource.name);
  });
  resource.points = grouped(resource.barriers, (barrier) => barrier.position).map((barriers) => {
    const { position } = barriers[0];
    return addressed({ barriers, position }, "barriers", resource.name, position);
  });
}

function sharersOf(resource) {
  const own = resource.placement;
  const meets = (other) =>
    other?.block === own.block && other.offset < own.offset + own.size && own.offset < other.offset + other.size;
  return own ? plan.resources.filter((other) => other !== resource && meets(other.placement)) : [];
}

/** What to light up beside an item. */
function relativesOf(item) {
  switch (item.type) {
    case "pass":
      return [...item.edges, ...item.uses.map((use) => use.resource)];
    case "resource":
      return [...item.uses.map((use) => use.pass), ...sharersOf(item)];
    case "edge":
      return [item.from, item.to];
    case "use":
      return [item.pass, item.resource];
    case "point":
    case "barriers":
      return item.barriers.flatMap((b) => [b.after, b.before, b.resource, b.takes_over_from]);
    default:
      return item.passes;
  }
}

/** Where an item lies: its `span` of columns, if it has one, and the `resources` of its rows, the chief one first. */
function extentOf(item) {
  const from = (first, last) => first && [first.column, last.column + 1];
  switch (item.type) {
    case "pass": {
      const writesFirst = item.uses.toSorted((a, b) => b.writes - a.writes);
      return { span: from(item, item), resources: writesFirst.map((use) => use.resource) };
    }
    case "resource": {
      const [first, last] = item.lifetime ?? [item.uses[0]?.pass, item.uses.at(-1)?.pass];
      return { span: from(first, last), resources: [item] };
    }
    case "edge":
      return { span: from(item.from, item.to), resources: item.edges.flatMap((edge) => edge.resource ?? []) };
    case "use":
      return { span: from(item.pass, item.pass), resources: [item.resource] };
    case "point":
    case "barriers":
      return { span: [item.position, item.position], resources: item.barriers.flatMap((b) => b.resource ?? []) };
    default:
      return { span: from(item.passes[0], item.passes.at(-1)), resources: [] };
  }
}
