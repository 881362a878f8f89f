// Finding passes and resources by name or format.

const searchable = [...columns, ...plan.resources].map((item) => ({
  item,
  name: item.name.toLowerCase(),
  description: item.description?.toLowerCase() ?? "",
}));

/** What a query has `found`, whole names first, and what stays `shown`: those, and all that they touch. */
function search(query) {
  const wanted = query.trim().toLowerCase();
  if (!wanted) return undefined;
  const [exact, partial] = [[], []];
  for (const { item, name, description } of searchable) {
    if (name === wanted) exact.push(item);
    else if (name.includes(wanted) || description.includes(wanted)) partial.push(item);
  }
  const found = [...exact, ...partial];
  const shown = new Set(found);
  for (const item of found) {
    for (const use of item.uses) shown.add(use.pass).add(use.resource);
  }
  return { found, shown };
}
