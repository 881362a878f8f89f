// The dump, with names turned into references. Whatever can be clicked is an item, and has a `type`.

const { title, plan } = JSON.parse(document.getElementById("data").textContent);

const columns = [...plan.passes, ...plan.culled_passes];
const passNamed = new Map(columns.map((pass) => [pass.name, pass]));
const resourceNamed = new Map(plan.resources.map((resource) => [resource.name, resource]));
const queues = ["graphics", "compute", "transfer"].filter(
  (queue) => queue === "graphics" || plan.submissions.some((submission) => submission.queue === queue),
);
const timed = plan.passes.filter((pass) => pass.gpu_ns);
const frameNs = greatest(timed.map((pass) => pass.gpu_ns[1]));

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
  Object.assign(resource, { type: "resource", uses: [], barriers: [] });
  resource.lifetime = resource.lifetime?.map((name) => passNamed.get(name));
}
for (const placement of plan.placements) resourceNamed.get(placement.resource).placement = placement;

columns.forEach((pass, column) => {
  Object.assign(pass, { type: "pass", column, culled: column >= plan.passes.length, edges: [], barriers: [] });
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
  const link = { type: "link", from: edges[0].from, to: edges[0].to, edges };
  link.from.edges.push(link);
  link.to.edges.push(link);
  return link;
});

for (const barrier of plan.barriers) {
  for (const field of ["after", "before", "next_pass", "previous_pass"]) barrier[field] = passNamed.get(barrier[field]);
  for (const field of ["resource", "takes_over_from"]) barrier[field] = resourceNamed.get(barrier[field]);
  // The column before which it is drawn.
  const afterPrevious = barrier.previous_pass ? barrier.previous_pass.column + 1 : 0;
  barrier.gap = barrier.next_pass?.column ?? (barrier.before ? afterPrevious : plan.passes.length);
  barrier.before?.barriers.push(barrier);
  barrier.resource?.barriers.push(barrier);
}

for (const submission of plan.submissions) {
  const ranges = submission.commands.filter((command) => command.passes).map((command) => command.passes);
  Object.assign(submission, { type: "submission", passes: ranges.flatMap((r) => plan.passes.slice(r.start, r.end)) });
  for (const pass of submission.passes) pass.submission = submission;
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
    case "link":
      return [item.from, item.to];
    case "cell":
      return [item.pass, item.resource];
    case "barriers":
      return item.barriers.flatMap((b) => [b.after, b.before, b.resource, b.takes_over_from]);
    default:
      return item.passes;
  }
}

/** The passes and resources that a search finds, and with them all that they touch. */
function search(query) {
  const wanted = query.trim().toLowerCase();
  if (!wanted) return null;
  const matches = (item) => [item.name, item.description ?? ""].some((text) => text.toLowerCase().includes(wanted));
  const found = [...columns, ...plan.resources].filter(matches);
  const touched = found.flatMap((item) => item.uses.map((use) => (item.type === "pass" ? use.resource : use.pass)));
  return { found, shown: new Set([...found, ...touched]) };
}
