// The side panel: the reasons behind whatever is selected.

/** The most entries of one list. */
const LONGEST_LIST = 200;

function linkTo(item, text = item.name) {
  return Object.assign(html("button", { class: "item" }, text || '""'), { item });
}

const line = (...children) => html("p", {}, children);
const note = (...children) => html("p", { class: "note" }, children);
const masks = (text) => html("p", { class: "masks" }, text.replaceAll("|", " | "));
const card = (...children) => html("div", { class: "card" }, children);

function section(heading, entries, show) {
  const rest = entries.length - LONGEST_LIST;
  const list = [entries.slice(0, LONGEST_LIST).map((entry) => show(entry)), rest > 0 && note(`and ${rest} more`)];
  return entries.length > 0 && [html("h3", {}, heading), list];
}

function barrierCard(barrier) {
  const { resource, part, layouts, families } = barrier;
  const source = barrier.hazard === "heap entry" ? "the heap's last users" : `${barrier.src_stages} / ${barrier.src_access}`;
  return card(
    line(resource ? linkTo(resource) : "all memory", ` · ${barrier.hazard}`),
    line(barrier.reason),
    note(part ?? "a global barrier"),
    layouts && masks(layouts[0] === layouts[1] ? `stays ${layouts[0]}` : layouts.join(" → ")),
    families && masks(`queue family ${families.join(" → ")}`),
    masks(`src ${source}`),
    masks(`dst ${barrier.dst_stages} / ${barrier.dst_access}`),
  );
}

function useCard(subject, use) {
  return card(
    line(linkTo(subject), ` · ${use.as}`, subject.culled && " · culled"),
    use.reason && line(use.reason),
    use.part && note(use.part),
    masks([use.stages, use.access, use.layout].filter(Boolean).join(" / ")),
  );
}

function attachmentCard(attachment) {
  return card(
    line(linkTo(resourceNamed.get(attachment.resource)), ` · ${attachment.slot}`),
    line(`load ${attachment.load}: ${attachment.load_reason}`),
    line(`store ${attachment.store}: ${attachment.store_reason}`),
    "resolves_to" in attachment && line("resolves to ", linkTo(resourceNamed.get(attachment.resolves_to))),
  );
}

const causeOf = (edge) => [edge.hazard, edge.resource && [" on ", linkTo(edge.resource)]];
const adviceCard = (advice) => card(line(linkTo(passNamed.get(advice.pass))), line(advice.text));
const durationOf = (pass) => pass.gpu_ns[1] - pass.gpu_ns[0];
const lifetimeOf = ({ lifetime }) => lifetime && ["lives from ", linkTo(lifetime[0]), " to ", linkTo(lifetime[1])];

/** For each type of item: a heading, and the rest. */
const stories = {
  pass(pass) {
    const neighbours = (heading, end) =>
      section(heading, pass.edges.filter((link) => link[end] !== pass), (link) =>
        card(line(linkTo(link[end])), link.edges.map((edge) => note(causeOf(edge)))),
      );
    return [
      pass.name,
      note(`${pass.kind} pass`, pass.submission && [" in submission ", linkTo(pass.submission)]),
      line(`${pass.culled ? "Culled" : "Runs"} because ${pass.reason}.`),
      pass.queue_reason && line(`On ${pass.queue} because ${pass.queue_reason}.`),
      pass.scope_reason && line(`Rendering: ${pass.scope_reason}.`),
      pass.skipped_without && line(`Skipped without ${pass.skipped_without.join(" or ")}.`),
      pass.gpu_ns && line(`Took ${time(durationOf(pass))} on the GPU.`),
      !pass.culled && line(`${bytes(pass.live_bytes)} of transients are in use meanwhile.`),
      section("Advice", plan.advice.filter((advice) => advice.pass === pass.name), (advice) => card(advice.text)),
      section("Barriers that it needs", pass.barriers, barrierCard),
      pass.by_region_barrier && [html("h3", {}, "By-region barrier"), card(masks(pass.by_region_barrier))],
      section("Attachments", pass.attachments ?? [], attachmentCard),
      section("Uses", pass.uses, (use) => useCard(use.resource, use)),
      neighbours("Must follow", "from"),
      neighbours("Must precede", "to"),
    ];
  },

  resource(resource) {
    const { placement } = resource;
    const barriers = plan.barriers.filter((barrier) => [barrier.resource, barrier.takes_over_from].includes(resource));
    return [
      resource.name,
      note(`${resource.life} ${resource.description}`),
      masks(`usage ${resource.usage}`),
      resource.lifetime && line("It ", lifetimeOf(resource), "."),
      placement && line(`${bytes(placement.size)} at offset ${placement.offset} of block ${placement.block}.`),
      line(`Memory: ${resource.reason}.`),
      section("Shares bytes with", sharersOf(resource), (other) => card(line(linkTo(other)), note(lifetimeOf(other)))),
      section("Used by", resource.uses, (use) => useCard(use.pass, use)),
      section("Barriers", barriers, barrierCard),
      section("Ends as", resource.final_states ?? [], masks),
    ];
  },

  cell: ({ pass, resource, uses }) => [
    `${pass.name} uses ${resource.name}`,
    line(linkTo(pass), ` ${pass.culled ? "is culled" : "runs"} because ${pass.reason}.`),
    section("Uses", uses, (use) => useCard(resource, use)),
    section("Attachments", (pass.attachments ?? []).filter((a) => a.resource === resource.name), attachmentCard),
    section("Barriers that it needs", pass.barriers.filter((barrier) => barrier.resource === resource), barrierCard),
  ],

  barriers({ barriers }) {
    const { queue, next_pass: next, previous_pass: previous } = barriers[0];
    return [
      counted(barriers.length, "barrier"),
      note(`on the ${queue} queue`, next ? [", before ", linkTo(next)] : previous && [", after ", linkTo(previous)]),
      section("Why", barriers, barrierCard),
    ];
  },

  link: ({ from, to, edges }) => [
    "Edge",
    line(linkTo(from), " must precede ", linkTo(to), "."),
    section("Why", edges, (edge) => card(causeOf(edge))),
  ],

  scope: ({ passes }) => [
    "One rendering scope",
    line("These passes render to the same attachments, which are loaded and stored once for all of them."),
    section("Passes", passes, (pass) => line(linkTo(pass))),
    section("Attachments", passes[0].attachments ?? [], attachmentCard),
  ],

  submission: ({ name, waits, passes }) => [
    `Submission ${name}`,
    note(waits.length ? "One command buffer." : "One command buffer, which waits for no other in this frame."),
    section("Waits for", waits, (wait) => card(line(wait.on), note(wait.reason))),
    section("Passes", passes, (pass) => line(linkTo(pass))),
  ],
};

function storyOf(item) {
  const [heading, ...rest] = stories[item.type](item);
  return [html("button", { class: "item back" }, "Close"), html("h2", {}, heading), rest];
}

function searchResults(found) {
  const list = (heading, type, about) =>
    section(heading, found.filter((item) => item.type === type), (item) => card(line(linkTo(item)), note(about(item))));
  return [
    html("h2", {}, counted(found.length, "match", "matches")),
    list("Passes", "pass", (pass) => `${pass.culled ? "culled" : "runs"} because ${pass.reason}`),
    list("Resources", "resource", (resource) => `${resource.life} ${resource.description}`),
  ];
}

function overview() {
  const slowest = [...timed].sort((a, b) => durationOf(b) - durationOf(a)).slice(0, 5);
  return [
    html("h2", {}, "Overview"),
    note("Click a pass, barrier, edge or resource to see its reason. ← and → step through the passes."),
    section("Slowest passes", slowest, (pass) => line(linkTo(pass), ` · ${time(durationOf(pass))}`)),
    section("Culled passes", plan.culled_passes, (pass) => card(line(linkTo(pass)), line(pass.reason))),
    section("Advice", plan.advice, adviceCard),
  ];
}
