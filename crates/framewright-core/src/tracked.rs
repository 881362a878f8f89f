//! What is remembered of a resource from one frame to the next.
//!
//! Usually that is the final state of each of its parts, which the next frame takes as its entry
//! states. Where frames keep naming new parts, those states would pile up, and no two frames would
//! share a plan. Such a resource becomes [`Life::Streamed`]: its plans bring all of it to one
//! layout and one queue, and one state stands for all of it. Which cells have contents is then kept
//! here, outside the plans, and checked for each execution.

use std::ops::Range;

use smallvec::SmallVec;

use crate::plan::Plan;
use crate::range_map::RangeMap;
use crate::{
    Accesses, Aspects, Effect, Graph, GraphError, Layout, Life, Part, Problem, Resource, ResourceId,
};
use crate::{Scope, Span, State, UseId};

/// A resource becomes streamed once this many plans have had to be compiled that leave its parts in
/// new states. Frames that repeat settle down sooner.
const CHANGES_UNTIL_STREAMED: u8 = 4;

/// With more states than this, a change counts even if its plan was cached. The plan may have been
/// compiled for a recording that was abandoned, which took its count with it.
const MANY_STATES: usize = 64;

/// By cell: whether it has contents.
type Written = RangeMap<bool>;

/// What is remembered of one resource. It starts undefined.
#[derive(Debug, Default)]
pub struct Tracked {
    /// Later ones override earlier ones. Parts with no state are undefined.
    states: SmallVec<[(Span, State); 1]>,
    /// `None` unless it is streamed.
    written: Option<Written>,
    changes: u8,
}

/// What a frame's passes have written of one resource, up to some point: the aspects of each cell
/// that has been written at all.
#[derive(Debug)]
pub struct FreshContents(RangeMap<Option<Aspects>>);

impl FreshContents {
    /// With nothing written.
    pub fn new(resource: &Resource) -> Self {
        Self(RangeMap::new(resource.cells(), None))
    }

    /// Adds a write.
    pub fn add(&mut self, resource: &Resource, part: &Part) {
        if has_cells(resource, part) {
            for cells in part.cell_runs(resource.layers) {
                self.0.update(cells, |_, old| *old.get_or_insert_default() |= part.aspects());
            }
        }
    }

    fn covers(&self, cells: Range<u64>, aspects: Aspects) -> bool {
        self.0.within(cells).all(|(_, found)| found.is_some_and(|found| found.contains(aspects)))
    }
}

/// For a part that has not been checked yet, and may be empty or out of bounds.
fn has_cells(resource: &Resource, part: &Part) -> bool {
    !part.is_empty() && Part::whole(resource).contains(part)
}

/// One execution of a plan.
#[derive(Clone, Copy, Debug)]
pub struct Run<'r> {
    /// The frame.
    pub graph: &'r Graph,
    /// Its plan.
    pub plan: &'r Plan,
    /// A bit for each optional resource that was not to be had.
    pub missing: u32,
    /// The plan has been compiled for this execution, and was not found in a cache.
    pub is_compiled: bool,
}

/// What executions have replaced, so that they can be undone.
#[derive(Debug, Default)]
pub struct Journal {
    states: Vec<(Span, State)>,
    written: Vec<(Range<u64>, bool)>,
}

impl Journal {
    /// Forgets it all, and keeps the memory.
    pub fn clear(&mut self) {
        self.states.clear();
        self.written.clear();
    }
}

/// Where a [`Journal`] holds one resource as it was before one execution.
#[derive(Debug)]
pub struct Checkpoint {
    states: Range<usize>,
    written: Range<usize>,
    changes: u8,
    /// What [`Tracked::written`] was, if streaming started or ended.
    replaced: Option<Option<Written>>,
}

impl Tracked {
    /// The entry states for the next frame. Later ones override earlier ones.
    #[inline]
    pub fn states(&self) -> &[(Span, State)] {
        &self.states
    }

    /// What the resource is declared as in the next frame.
    #[inline]
    pub fn life(&self) -> Life {
        if self.written.is_some() { Life::Streamed } else { Life::Tracked }
    }

    /// Whether it is streamed, and some of a part has no contents, even with those of `fresh`.
    pub fn is_streamed_without(
        &self,
        resource: &Resource,
        part: &Part,
        fresh: Option<&FreshContents>,
    ) -> bool {
        let Some(written) = self.written.as_ref().filter(|_| has_cells(resource, part)) else {
            return false;
        };
        let is_fresh = |cells| fresh.is_some_and(|fresh| fresh.covers(cells, part.aspects()));
        let mut runs = part.cell_runs(resource.layers).flat_map(|cells| written.within(cells));
        runs.any(|(cells, &has_contents)| !has_contents && !is_fresh(cells))
    }

    /// Does for a streamed resource what compiling does for others: refuses a use that needs
    /// contents where there are none. `uses` are its live ones, in declared order. Those that find
    /// no contents at all are added to `finding_nothing`.
    ///
    /// # Errors
    /// If a use needs undefined contents.
    pub fn check(
        &mut self,
        (graph, plan): (&Graph, &Plan),
        uses: &[UseId],
        finding_nothing: &mut Vec<UseId>,
    ) -> Result<(), GraphError> {
        let Some(written) = &mut self.written else { return Ok(()) };
        let (mut replaced, mut outcome) = (Vec::new(), Ok(()));
        for of_one_pass in
            uses.chunk_by(|a, b| graph.pass_of_use(a.index()) == graph.pass_of_use(b.index()))
        {
            outcome = of_one_pass
                .iter()
                .try_for_each(|&id| check_use(written, graph, plan, id, finding_nothing));
            if outcome.is_err() {
                break;
            }
            for &id in of_one_pass {
                note_write(written, graph, plan, id, &mut replaced);
            }
        }
        // The frame may never be recorded.
        restore(written, &replaced);
        outcome
    }

    /// Takes what an execution leaves of resource `id`. Gives the way back, unless nothing has
    /// changed. `uses` gives the resource's live uses.
    pub fn leave<'u>(
        &mut self,
        run: &Run<'_>,
        id: ResourceId,
        uses: impl FnOnce() -> &'u [UseId],
        journal: &mut Journal,
    ) -> Option<Checkpoint> {
        let (resource, finals) = (run.graph.resource(id), run.plan.states_left(id, run.missing));
        let (first_state, first_written, changes) =
            (journal.states.len(), journal.written.len(), self.changes);
        journal.states.extend(self.states.drain(..));
        let mut replaced = None;
        if let Some(written) = self.written.as_mut().filter(|_| resource.life == Life::Streamed) {
            for &used in uses() {
                let pass = &run.plan.passes[run.graph.pass_of_use(used.index()).index()];
                if pass.depends_on_optional & run.missing == 0 {
                    note_write(written, run.graph, run.plan, used, &mut journal.written);
                }
            }
            for (part, _) in finals.clone().filter(|(_, state)| !state.valid) {
                set(written, resource, part, false, &mut journal.written);
            }
            self.sum_up(resource, finals);
        } else {
            // The frame knew nothing of a streamed resource's past if it has given it a new object.
            replaced = self.written.take().map(Some);
            self.states.extend(finals.clone().map(|(part, state)| (part.span(), state)));
            if first_state == journal.states.len() {
                self.changes = 0;
            }
            if (run.is_compiled || self.states.len() > MANY_STATES)
                && self.states.len() > 1
                && self.states[..] != journal.states[first_state..]
            {
                self.changes += 1;
            }
            if self.changes == CHANGES_UNTIL_STREAMED {
                self.start_streaming(resource, finals);
                replaced.get_or_insert(None);
            }
        }
        let (states, written) =
            (first_state..journal.states.len(), first_written..journal.written.len());
        if self.states[..] == journal.states[states.clone()]
            && written.is_empty()
            && replaced.is_none()
        {
            journal.states.truncate(first_state);
            return None;
        }
        Some(Checkpoint { states, written, changes, replaced })
    }

    /// Goes back to a checkpoint. Later ones must have been gone back to.
    pub fn revert(&mut self, checkpoint: Checkpoint, journal: &Journal) {
        self.states = journal.states[checkpoint.states].into();
        self.changes = checkpoint.changes;
        if let Some(written) = checkpoint.replaced {
            self.written = written;
        } else if let Some(written) = &mut self.written {
            restore(written, &journal.written[checkpoint.written]);
        }
    }

    fn start_streaming<'p>(
        &mut self,
        resource: &Resource,
        finals: impl Iterator<Item = (&'p Part, State)> + Clone,
    ) {
        let mut written = Written::new(resource.cells(), false);
        for (part, state) in finals.clone() {
            set(&mut written, resource, part, state.valid, &mut Vec::new());
        }
        self.written = Some(written);
        self.changes = 0;
        self.states.clear();
        self.sum_up(resource, finals);
    }

    /// Takes one state for all the parts that lie where most of the resource does. Only exit
    /// states, and the frames before it was streamed, leave any part elsewhere.
    fn sum_up<'p>(
        &mut self,
        resource: &Resource,
        finals: impl Iterator<Item = (&'p Part, State)> + Clone,
    ) {
        let mut sums: SmallVec<[(State, u64); 4]> = SmallVec::new();
        for (part, state) in
            finals.clone().filter(|(_, state)| state.foreign_family == State::NO_FAMILY)
        {
            let cells: u64 = part.cell_runs(resource.layers).map(|run| run.end - run.start).sum();
            match sums.iter_mut().find(|(sum, _)| sum.lies_with(&state)) {
                Some((sum, total)) => {
                    sum.scope = covering_both(sum.scope, state.scope);
                    *total += cells;
                }
                None => sums.push((state, cells)),
            }
        }
        let most = sums.iter().max_by_key(|(_, cells)| cells).map(|(state, _)| *state);
        if let Some(mut state) = most {
            // Any cell may have contents, as far as a plan knows.
            state.valid = !resource.is_image() || state.layout != Layout::UNDEFINED;
            self.states.push((Span::WHOLE, state));
        }
        let elsewhere = finals.filter(|(_, state)| most.is_none_or(|most| !most.lies_with(state)));
        self.states.extend(elsewhere.map(|(part, state)| (part.span(), state)));
    }
}

/// The scope of an entry state that is true of cells in either scope. The next write must wait for
/// the stages of both, the next read for the writes of both, and contents are visible only to what
/// both name. An empty scope asks for nothing.
fn covering_both(a: Scope, b: Scope) -> Scope {
    if a == b || a == Scope::NONE || b == Scope::NONE {
        return a | b;
    }
    let writes = (a.access | b.access).writes();
    let visible = if a.stages == b.stages { a.access & b.access } else { Accesses::empty() };
    Scope::new(a.stages | b.stages, if writes.is_empty() { visible } else { writes })
}

fn check_use(
    written: &Written,
    graph: &Graph,
    plan: &Plan,
    id: UseId,
    finding_nothing: &mut Vec<UseId>,
) -> Result<(), GraphError> {
    let (declared, filled) = (&graph.uses()[id.index()], &plan.uses[id.index()]);
    let resource = graph.resource(declared.resource);
    if graph.part_of_use(declared).is_empty() {
        return Ok(());
    }
    // Runs with and without contents take turns, so neither search looks at more than two of them.
    let runs = || filled.part.cell_runs(resource.layers).flat_map(|cells| written.within(cells));
    if !runs().any(|(_, &has_contents)| has_contents) {
        finding_nothing.push(id);
    }
    if declared.effect != Effect::Overwrite
        && !declared.maybe_undefined
        && let Some((cells, _)) = runs().find(|(_, has_contents)| !**has_contents)
    {
        let (pass, part) = (graph.pass_of_use(id.index()), Part::of_cells(resource, cells).next());
        return Err(graph.error(
            Some(pass),
            Some(declared.resource),
            part,
            Problem::UndefinedContents,
        ));
    }
    Ok(())
}

fn note_write(
    written: &mut Written,
    graph: &Graph,
    plan: &Plan,
    id: UseId,
    replaced: &mut Vec<(Range<u64>, bool)>,
) {
    let filled = &plan.uses[id.index()];
    if filled.effect != Effect::Read {
        set(
            written,
            graph.resource(graph.uses()[id.index()].resource),
            &filled.part,
            true,
            replaced,
        );
    }
}

/// Says whether a part has contents, and adds what that changes to `replaced`.
fn set(
    written: &mut Written,
    resource: &Resource,
    part: &Part,
    value: bool,
    replaced: &mut Vec<(Range<u64>, bool)>,
) {
    for cells in part.cell_runs(resource.layers) {
        let unchanged = replaced.len();
        replaced.extend(
            written
                .within(cells.clone())
                .filter(|(_, old)| **old != value)
                .map(|(run, &old)| (run, old)),
        );
        if replaced.len() > unchanged {
            written.set(cells, value);
        }
    }
}

fn restore(written: &mut Written, replaced: &[(Range<u64>, bool)]) {
    for (cells, old) in replaced.iter().rev() {
        written.set(cells.clone(), *old);
    }
}
