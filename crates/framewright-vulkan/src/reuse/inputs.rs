//! All that the commands of one batch depend on, apart from their plan.
//!
//! Whatever recording reads that can differ between two executions of one plan must be an input
//! here. Otherwise a change of it would leave stale commands in use.

use std::ops::Range;

use framewright_core::plan::{Command, HeapUsers};
use framewright_core::{Contents, Life, PassId, PerQueue, ResourceId, UseId};

use super::trend::{Recent, Seen, Trend};
use crate::bound::BoundPlan;
use crate::config::Labels;
use crate::declaration::Declaration;
use crate::memory::ObjectId;

/// What every command depends on.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Surroundings {
    /// Whom the barriers that enter the heap wait for.
    pub heap_users: PerQueue<HeapUsers>,
    pub labels: Labels,
    /// Counts the changes of the names in labels.
    pub names: u64,
    /// Tells the query pool from all others, if the frame is timed.
    pub query_pool: Option<u64>,
    /// Counts the changes of the companions' revisions.
    pub companions: u64,
}

/// The execution that is about to be recorded.
pub(crate) struct Present<'p> {
    pub declaration: &'p Declaration,
    pub bound: &'p BoundPlan,
    pub surroundings: Surroundings,
    pub has_callback: &'p dyn Fn(PassId) -> bool,
}

/// What stands for a resource. No two objects ever have the same id, even if Vulkan gives them the
/// same handle, and an object's views last as long as it does.
#[derive(Clone, Copy, Default, PartialEq)]
struct Occupant {
    object: Option<ObjectId>,
    offset: u64,
    size: u64,
    age: Option<u64>,
}

/// A pass's key, its data and its [values](write_values), end to end.
#[derive(Default)]
struct Recipe {
    bytes: Vec<u8>,
    lengths: [usize; 3],
    has_callback: bool,
}

struct WatchedPass {
    id: PassId,
    has_values: bool,
    recipes: Recent<Recipe>,
}

/// A place in [`Inputs::trends`].
pub(super) type InputId = u32;

pub(super) struct Inputs {
    surroundings: Recent<Surroundings>,
    passes: Vec<WatchedPass>,
    resources: Vec<(ResourceId, Recent<Occupant>)>,
    /// For the surroundings, then for each pass, and then for each resource.
    pub trends: Vec<Trend>,
    /// The batch's commands.
    commands: Range<u32>,
    /// For each of those, its part of `lists`; `None` if it can never be kept.
    of_command: Vec<Option<Range<usize>>>,
    lists: Vec<InputId>,
    /// Room for the values of one pass.
    values: Vec<u8>,
}

const SURROUNDINGS: InputId = 0;

impl Inputs {
    pub fn new(Present { declaration, bound, .. }: &Present<'_>, commands: Range<u32>) -> Self {
        let (graph, plan) = (&declaration.graph, &bound.plan);
        let planned = &plan.commands[commands.start as usize..commands.end as usize];
        let pass_count: usize = planned.iter().map(|it| passes_of(bound, it).len()).sum();
        let (mut passes, mut resources) = (Vec::with_capacity(pass_count), Vec::new());
        let mut by_resource = vec![None; plan.resources.len()];
        let mut input_of = |id: ResourceId| {
            *by_resource[id.index()].get_or_insert_with(|| {
                resources.push((id, Recent::default()));
                (pass_count + resources.len()) as InputId
            })
        };
        let (mut of_command, mut lists) = (Vec::with_capacity(planned.len()), Vec::new());
        for command in planned {
            let start = lists.len();
            let mut can_be_kept = true;
            lists.push(SURROUNDINGS);
            match command {
                Command::FlushHeap => {}
                // Each execution has events of its own.
                Command::SetEvent(..) | Command::WaitEvent(..) => can_be_kept = false,
                Command::Barriers(range) => {
                    let barriers = &plan.barriers[range.start as usize..range.end as usize];
                    lists.extend(barriers.iter().filter_map(|it| it.resource).map(&mut input_of));
                }
                Command::Step(step) => lists.extend(plan.steps[*step].poisons.map(&mut input_of)),
            }
            for &id in passes_of(bound, command) {
                // Secondaries can't execute others, and the engine's structures can't be compared.
                let pass = &graph.passes()[id.index()];
                can_be_kept &= pass.contents != Contents::Secondaries && !pass.extended;
                let has_values = has_values(declaration, id);
                passes.push(WatchedPass { id, has_values, recipes: Recent::default() });
                lists.push(passes.len() as InputId);
                let uses = &graph.uses()[graph.uses_of(id)];
                lists.extend(uses.iter().map(|used| input_of(used.resource)));
            }
            of_command.push(can_be_kept.then_some(start..lists.len()));
        }
        Self {
            surroundings: Recent::default(),
            trends: vec![Trend::NEW; 1 + passes.len() + resources.len()],
            passes,
            resources,
            commands,
            of_command,
            lists,
            values: Vec::new(),
        }
    }

    /// Compares every input with earlier frames. Says whether any has become steady, or has ceased
    /// to be.
    pub fn follow(&mut self, present: &Present<'_>) -> bool {
        let (for_surroundings, trends) = self.trends.split_at_mut(1);
        let (for_passes, for_resources) = trends.split_at_mut(self.passes.len());
        let seen = self.surroundings.look_up_value(present.surroundings);
        let mut has_turned = for_surroundings[0].follow(seen);
        for (pass, trend) in self.passes.iter_mut().zip(for_passes) {
            has_turned |= trend.follow(pass.look_up(present, &mut self.values));
        }
        let (objects, ages) = (&present.bound.objects[..], &present.bound.ages[..]);
        for ((id, occupants), trend) in self.resources.iter_mut().zip(for_resources) {
            let bound = &objects[id.index()];
            let age = ages.binary_search_by_key(id, |age| age.0).ok().and_then(|at| ages[at].1);
            let occupant =
                Occupant { object: bound.id, offset: bound.offset, size: bound.size, age };
            has_turned |= trend.follow(occupants.look_up_value(occupant));
        }
        has_turned
    }

    /// The inputs of one of the batch's commands, if it can be kept and they are all steady.
    pub fn of_steady(&self, command: u32) -> Option<&[InputId]> {
        let list =
            &self.lists[self.of_command[(command - self.commands.start) as usize].clone()?];
        list.iter().all(|&input| self.trends[input as usize].is_steady()).then_some(list)
    }
}

pub(super) fn passes_of<'b>(bound: &'b BoundPlan, command: &Command) -> &'b [PassId] {
    match command {
        Command::Step(step) => &bound.plan.steps[*step].passes,
        _ => &[],
    }
}

impl WatchedPass {
    #[inline]
    fn look_up(&mut self, present: &Present<'_>, values: &mut Vec<u8>) -> Seen {
        let all = &present.declaration.pass_data;
        let has_callback = all.work_of(self.id).is_some();
        if !has_callback && (present.has_callback)(self.id) {
            // No one has vouched for that callback.
            return Seen::New;
        }
        values.clear();
        if self.has_values {
            write_values(present, self.id, values);
        }
        let [key, data] = all.key_and_data_of(self.id);
        let parts = [key, data, values];
        let lengths = parts.map(<[u8]>::len);
        let is_it = |recipe: &Recipe| {
            if recipe.lengths != lengths || recipe.has_callback != has_callback {
                return false;
            }
            let (old_key, rest) = recipe.bytes.split_at(key.len());
            let (old_data, old_values) = rest.split_at(data.len());
            are_equal(old_key, key) && are_equal(old_data, data) && are_equal(old_values, values)
        };
        self.recipes.look_up(is_it, |recipe| {
            recipe.lengths = lengths;
            recipe.has_callback = has_callback;
            recipe.bytes.clear();
            // A pass that was large once must not keep its memory for ever.
            recipe.bytes.shrink_to(4 * lengths.iter().sum::<usize>());
            for part in parts {
                recipe.bytes.extend_from_slice(part);
            }
        })
    }
}

/// For two slices of one length. Most are empty, and this spares those a call.
#[inline]
fn are_equal(old: &[u8], new: &[u8]) -> bool {
    new.is_empty() || old == new
}

/// Whether [`write_values`] may find any. That depends on the plan alone.
fn has_values(Declaration { graph, .. }: &Declaration, pass: PassId) -> bool {
    graph.area_of(pass).is_some()
        || graph.uses()[graph.uses_of(pass)].iter().any(|used| {
            used.clears
                || graph.area_of_use(used).is_some()
                || graph.resource(used.resource).life == Life::Streamed
        })
}

/// Writes what a pass has that is no part of its plan: its areas, its clear values, and whether it
/// finds contents in streamed resources.
fn write_values(Present { declaration, bound, .. }: &Present<'_>, pass: PassId, out: &mut Vec<u8>) {
    let graph = &declaration.graph;
    if let Some(area) = graph.area_of(pass) {
        out.extend_from_slice(bytemuck::bytes_of(&[area.origin, area.size]));
    }
    for index in graph.uses_of(pass) {
        let (id, used) = (UseId(index as u32), &graph.uses()[index]);
        if let Some(value) = graph.clear_value(id) {
            out.extend_from_slice(bytemuck::bytes_of(&value.0));
        }
        if let Some((area, _)) = graph.area_of_use(used) {
            out.extend_from_slice(bytemuck::bytes_of(&[area.origin, area.size]));
        }
        out.push(bound.finding_nothing.binary_search(&id).is_ok().into());
    }
}
