// The side panel: the reasons behind whatever is selected.

/** A long list comes in chunks of this many entries, which the browser lays out only when they are in view. */
const CHUNK = 40;

function linkTo(item, text = item.name) {
  return Object.assign(html("button", { class: "item link" }, text || '""'), { item });
}

const line = (...children) => html("p", {}, children);
const note = (...children) => html("p", { class: "note" }, children);
const masks = (text) => html("p", { class: "masks" }, text.replaceAll("|", " | "));
const card = (...children) => html("div", { class: "card" }, children);

function section(heading, entries, show) {
  const chunks = [];
  for (let start = 0; start < entries.length; start += CHUNK) {
    const children = entries.slice(start, start + CHUNK).map((entry) => show(entry));
    chunks.push(start === 0 ? children : html("div", { class: "chunk" }, children));
  }
  return entries.length > 0 && [html("h3", {}, heading), chunks];
}

/** Where a barrier is recorded. */
function siteOf({ submission, next_pass: next, previous_pass: previous, split }) {
  const beside = next ? [", before ", linkTo(next)] : previous && [", after ", linkTo(previous)];
  const set = split?.previous_pass ? ["after ", linkTo(split.previous_pass)] : "before the queue's first pass";
  return [note("recorded in ", linkTo(submission), beside), split && note(`split: event ${split.event} is set `, set)];
}

function barrierCard(barrier) {
  const { resource, part, layouts, families } = barrier;
  const source = barrier.hazard === "heap entry" ? "the heap's last users" : `${barrier.src_stages} / ${barrier.src_access}`;
  return card(
    line(resource ? linkTo(resource) : "all memory", ` · ${barrier.hazard}`),
    line(barrier.reason),
    siteOf(barrier),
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
    use.view && note(use.view),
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

function adviceCard({ phrase }) {
  const show = (piece) => piece.text ?? linkTo(passNamed.get(piece.pass) ?? resourceNamed.get(piece.resource));
  return card(phrase.map(show));
}

function barriersStory({ barriers }) {
  const byQueue = grouped(barriers, (barrier) => barrier.queue);
  return [counted(barriers.length, "barrier"), byQueue.map((own) => section(`On the ${own[0].queue} queue`, own, barrierCard))];
}

const causeOf = (edge) => [edge.hazard, edge.resource && [" on ", linkTo(edge.resource)]];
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
      pass.order_reason && line(`Order: ${pass.order_reason}.`),
      pass.area && line(`Renders to ${pass.area}.`),
      pass.skipped_without && line(`Skipped without ${pass.skipped_without.join(" or ")}.`),
      pass.expected_ns !== undefined && line(`Was expected to take ${time(pass.expected_ns)}.`),
      pass.gpu_ns && line(`Took ${time(durationOf(pass))} on the GPU.`),
      !pass.culled && line(`${bytes(pass.live_bytes)} of transients are in use meanwhile.`),
      section("Advice", plan.advice.filter((advice) => advice.pass === pass.name), adviceCard),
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
      resource.bytes && line(bytes(resource.bytes), placement && ` at offset ${placement.offset} of block ${placement.block}`, "."),
      line(`Memory: ${resource.reason}.`),
      resource.history && line(`Its history ${resource.history.reason}.`),
      section("Shares bytes with", sharersOf(resource), (other) => card(line(linkTo(other)), note(lifetimeOf(other)))),
      section("Used by", resource.uses, (use) => useCard(use.pass, use)),
      section("Barriers", barriers, barrierCard),
      section("Ends as", resource.final_states ?? [], masks),
    ];
  },

  use: ({ pass, resource, uses }) => [
    `${pass.name} uses ${resource.name}`,
    line(linkTo(pass), ` ${pass.culled ? "is culled" : "runs"} because ${pass.reason}.`),
    section("Uses", uses, (use) => useCard(resource, use)),
    section("Attachments", (pass.attachments ?? []).filter((a) => a.resource === resource.name), attachmentCard),
    section("Barriers that it needs", pass.barriers.filter((barrier) => barrier.resource === resource), barrierCard),
  ],

  point: barriersStory,
  barriers: barriersStory,

  edge: ({ from, to, edges }) => [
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

/** `found` is the results of a search, if there is one. */
function storyOf(item, found = []) {
  const [heading, ...rest] = stories[item.type](item);
  const match = found.indexOf(item) + 1;
  return [
    html("button", { class: "item link back" }, "Close"),
    match && note(`Match ${match} of ${found.length}`),
    html("h2", {}, heading),
    rest,
  ];
}

/** Made once, so that a keystroke only has to arrange it. */
function resultCard(item) {
  if (!item.resultCard) {
    const about = item.type === "pass" ? `pass · ${item.culled ? "culled" : "runs"} because ${item.reason}` : `${item.life} ${item.description}`;
    item.resultCard = card(line(linkTo(item)), note(about));
  }
  return item.resultCard;
}

function searchResults(found) {
  return [
    html("h2", {}, counted(found.length, "match", "matches")),
    note(found.length ? "Enter, ↓ and ↑ step through them. Esc leads back." : "Esc leads back."),
    section("Passes and resources", found, resultCard),
  ];
}

function overview() {
  const slowest = [...timed].sort((a, b) => durationOf(b) - durationOf(a)).slice(0, 5);
  return [
    html("h2", {}, "Overview"),
    note("Click a pass, barrier, edge or resource to see its reason. ← and → step through the passes."),
    section("Advice", plan.advice, adviceCard),
    section("Slowest passes", slowest, (pass) => line(linkTo(pass), ` · ${time(durationOf(pass))}`)),
    section("Culled passes", plan.culled_passes, (pass) => card(line(linkTo(pass)), line(pass.reason))),
  ];
}
