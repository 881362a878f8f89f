//! Which contents are defined when, since only those can be the same in two runs.

use std::collections::BTreeMap;
use std::ops::Range;

use framewright_core::file::{FileLife, FileResource};
use framewright_core::{Aspects, Effect, Life, Part, ResourceId, Role};

use super::notes::Notes;
use crate::planned::Planned;

/// How a generated pass treats one of its uses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Treatment {
    /// It does all that is declared.
    #[default]
    Full,
    /// What it finds may be undefined, so nothing may depend on that.
    Blind,
    /// It would race with a write of the same pass, and is left to that write.
    Raced,
}

/// What is known of a frame's contents before it runs.
pub struct Contents {
    /// By use.
    pub treatments: Vec<Treatment>,
    /// The defined parts of all that outlives the frame, one aspect and mip at a time.
    pub results: Vec<(ResourceId, Part)>,
}

/// Whether an existing object brings contents into each frame.
pub fn starts_valid(resource: &FileResource) -> bool {
    match &resource.enters {
        Some(states) => states.iter().any(|state| !state.discarded),
        None => {
            matches!(resource.life, FileLife::Imported | FileLife::Tracked | FileLife::Streamed)
        }
    }
}

impl Contents {
    pub fn of(Planned { file, graph, plan, .. }: &Planned, notes: &mut Notes) -> Self {
        let mut defined = vec![Defined::default(); graph.resources().len()];
        for id in graph.resource_ids().filter(|id| starts_valid(&file.resources[id.index()])) {
            defined[id.index()].add(&Part::whole(graph.resource(id)));
        }
        let mut treatments = vec![Treatment::Full; graph.uses().len()];
        for pass in plan.live() {
            let of_pass = || {
                graph.uses_of(pass).map(|index| (index, &graph.uses()[index], &plan.uses[index]))
            };
            let writes = || of_pass().filter(|(.., filled)| filled.effect != Effect::Read);
            for (index, declared, filled) in
                of_pass().filter(|(.., filled)| !filled.part.is_empty())
            {
                let mut rivals = writes().filter(|&(other, rival, written)| {
                    (rival.resource, rival.role) == (declared.resource, Role::Storage)
                        && written.part.meets(&filled.part)
                        && (filled.effect == Effect::Read || other < index)
                });
                let name = graph.resource_name(declared.resource);
                if rivals.any(|(other, ..)| treatments[other] != Treatment::Raced) {
                    treatments[index] = Treatment::Raced;
                    notes.add(
                        "where a pass writes storage that it also uses otherwise, only one \
                         write is made",
                        name,
                    );
                } else if filled.effect != Effect::Overwrite
                    && !defined[declared.resource.index()].has(&filled.part)
                {
                    treatments[index] = Treatment::Blind;
                    notes.add("contents that may be undefined are bound, but not compared", name);
                }
            }
            for (_, declared, filled) in
                writes().filter(|(index, ..)| treatments[*index] != Treatment::Raced)
            {
                defined[declared.resource.index()].add(&filled.part);
            }
        }
        let lasting = graph.resource_ids().filter(|&id| graph.resource(id).life != Life::Transient);
        let results = lasting
            .flat_map(|id| defined[id.index()].parts().map(move |part| (id, part)))
            .collect();
        Self { treatments, results }
    }
}

/// For each aspect and mip, runs of layers that don't touch. A buffer has one list, of bytes.
#[derive(Clone, Default)]
struct Defined(BTreeMap<(Aspects, u32), Vec<Range<u64>>>);

impl Defined {
    fn runs(part: &Part) -> Vec<((Aspects, u32), Range<u64>)> {
        match part {
            Part::Bytes(bytes) => vec![((Aspects::empty(), 0), bytes.clone())],
            Part::Texels { aspects, mips, layers } => (aspects.iter())
                .flat_map(|aspect| {
                    mips.clone()
                        .map(move |mip| ((aspect, mip), layers.start.into()..layers.end.into()))
                })
                .collect(),
        }
    }

    fn add(&mut self, part: &Part) {
        if part.is_empty() {
            return;
        }
        for (key, mut new) in Self::runs(part) {
            let runs = self.0.entry(key).or_default();
            runs.retain(|old| {
                let apart = old.end < new.start || new.end < old.start;
                if !apart {
                    new = old.start.min(new.start)..old.end.max(new.end);
                }
                apart
            });
            runs.push(new);
        }
    }

    fn has(&self, part: &Part) -> bool {
        Self::runs(part).iter().all(|(key, wanted)| {
            self.0
                .get(key)
                .into_iter()
                .flatten()
                .any(|run| run.start <= wanted.start && wanted.end <= run.end)
        })
    }

    fn parts(&self) -> impl Iterator<Item = Part> {
        self.0.iter().flat_map(|(&(aspects, mip), runs)| {
            runs.iter().map(move |run| match aspects.is_empty() {
                true => Part::Bytes(run.clone()),
                false => Part::Texels {
                    aspects,
                    mips: mip..mip + 1,
                    layers: run.start as u32..run.end as u32,
                },
            })
        })
    }
}
