//! Follows contents forwards through the declared passes: what each use finds.

use super::cells::{Cells, Grids};
use crate::graph::Planes;
use crate::graph::UNPINNED;
use crate::plan::Plan;
use crate::{
    Aspects, Effect, Graph, GraphError, Life, Part, PassId, Problem, ResourceId, Span, Use,
};

#[derive(Clone, Copy, PartialEq)]
struct Contents {
    defined: Planes,
    /// By plane: the number of passes up to its last writer. It is kept only for
    /// [`Watch::Writers`], so that other resources' runs join up.
    written_until: [u32; 2],
    /// The first pass that may not use them.
    closes_at: u32,
}

/// How closely a resource must be followed.
#[derive(Clone, Copy, PartialEq)]
enum Watch {
    /// All of it is defined, and no use can go wrong any more.
    No,
    UntilDefined,
    /// It is exported.
    Always,
    /// It has a pinned use.
    Writers,
}

impl Contents {
    /// Those of `planes` that `pass` may not find through `declared`.
    #[inline]
    fn unsuitable(&self, pass: PassId, declared: &Use, planes: Planes) -> Planes {
        let needs_them = declared.effect != Effect::Overwrite && !declared.maybe_undefined;
        let mut wrong = if needs_them { !self.defined } else { Planes::empty() };
        if declared.pinned_before != UNPINNED {
            let [first, second] = self.written_until.map(|until| until > declared.pinned_before);
            wrong |= Planes::from_bits_retain(u8::from(first) | u8::from(second) << 1);
        }
        if pass.0 >= self.closes_at { planes } else { planes & wrong }
    }
}

/// Rejects reads of undefined or overwritten contents, and uses after export.
pub(super) fn check(graph: &Graph, plan: &mut Plan, grids: &Grids) -> Result<(), GraphError> {
    let mut contents = Cells::new(
        grids,
        Contents { defined: Planes::empty(), written_until: [0; 2], closes_at: u32::MAX },
    );
    for (entry, part) in graph.entries() {
        let defined =
            if entry.state.valid { grids[entry.resource].planes } else { Planes::empty() };
        contents.update_part(entry.resource, &part, |_, old| old.defined = defined);
    }
    for (exit, part) in graph.exits_in_force() {
        contents.update_part(exit.resource, &part, |_, old| {
            old.closes_at = old.closes_at.min(exit.closes_at)
        });
    }
    let mut watch = vec![Watch::UntilDefined; graph.resources().len()];
    for exit in graph.structure.exits.iter().filter(|exit| exit.closes_at != u32::MAX) {
        watch[exit.resource.index()] = Watch::Always;
    }
    for declared in graph.uses().iter().filter(|declared| declared.pinned_before != UNPINNED) {
        watch[declared.resource.index()] = Watch::Writers;
    }

    let mut writes = Vec::new();
    for pass in graph.pass_ids() {
        for index in graph.uses_of(pass) {
            let (declared, id) = (&graph.uses()[index], graph.uses()[index].resource);
            if watch[id.index()] == Watch::No {
                continue;
            }
            let filled = &mut plan.uses[index];
            let planes = filled.part.planes(grids[id].planes);
            let defined = match contents.undivided(id) {
                // There is nothing to find.
                _ if declared.span != Span::WHOLE && graph.part_of_use(declared).is_empty() => {
                    continue;
                }
                _ if filled.part.is_empty() => continue,
                Some(all) if all.unsuitable(pass, declared, planes).is_empty() => all.defined,
                _ => check_each_run(graph, pass, declared, &filled.part, grids, &contents)?,
            };
            filled.finds_nothing = !defined.intersects(planes);
            if declared.effect != Effect::Read {
                writes.push((id, index, planes));
            }
        }
        while let Some((id, index, planes)) = writes.pop() {
            let watch = &mut watch[id.index()];
            match contents.undivided(id) {
                Some(_) if *watch == Watch::UntilDefined => *watch = Watch::No,
                _ => define(&mut contents, (id, &plan.uses[index].part, planes), pass, *watch),
            }
        }
    }

    for id in graph.structure.exits.iter().map(|exit| exit.resource) {
        let in_doubt = std::mem::replace(&mut watch[id.index()], Watch::No) != Watch::No;
        let resource = graph.resource(id);
        let needs_contents = resource.life == Life::Exported && !Part::whole(resource).is_empty();
        if in_doubt && needs_contents && contents.of(id).all(|run| run.1.defined.is_empty()) {
            return Err(graph.error(None, Some(id), None, Problem::ExportedUnwritten));
        }
    }
    Ok(())
}

#[cold]
fn define(
    contents: &mut Cells<Contents>,
    (id, part, planes): (ResourceId, &Part, Planes),
    pass: PassId,
    watch: Watch,
) {
    contents.update_part(id, part, |_, old| {
        old.defined |= planes;
        for plane in (0..2).filter(|&plane| watch == Watch::Writers && planes.has(plane)) {
            old.written_until[plane] = pass.0 + 1;
        }
    });
}

/// Checks all that a use finds, and gives the planes of which any cell is defined.
#[cold]
fn check_each_run(
    graph: &Graph,
    pass: PassId,
    declared: &Use,
    part: &Part,
    grids: &Grids,
    contents: &Cells<Contents>,
) -> Result<Planes, GraphError> {
    let mut defined = Planes::empty();
    for run in grids.runs(declared.resource, part) {
        for (cells, found) in contents.within(declared.resource, run) {
            let wrong =
                found.unsuitable(pass, declared, part.planes(grids[declared.resource].planes));
            if !wrong.is_empty() {
                let part = grids
                    .parts(declared.resource, graph.resource(declared.resource), &[cells])
                    .remove(0);
                return Err(complaint(
                    graph,
                    pass,
                    declared,
                    part,
                    usize::from(!wrong.has(0)),
                    found,
                ));
            }
            defined |= found.defined;
        }
    }
    Ok(defined)
}

/// Why `pass` may not find `found` in one plane of some cells.
#[cold]
fn complaint(
    graph: &Graph,
    pass: PassId,
    declared: &Use,
    mut part: Part,
    plane: usize,
    found: &Contents,
) -> GraphError {
    let problem = match found.written_until[plane] {
        _ if pass.0 >= found.closes_at => Problem::UsedAfterExport,
        until if until > declared.pinned_before => {
            Problem::PinnedOverwritten { by: graph.pass_name(PassId(until - 1)).into() }
        }
        _ => Problem::UndefinedContents,
    };
    let resource = graph.resource(declared.resource);
    if let (Part::Texels { aspects, .. }, 2) = (&mut part, resource.planes()) {
        *aspects = [Aspects::DEPTH, Aspects::STENCIL][plane];
    }
    graph.error(Some(pass), Some(declared.resource), Some(part), problem)
}
