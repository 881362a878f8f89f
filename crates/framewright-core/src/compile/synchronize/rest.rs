//! Brings a streamed resource to rest: all its cells into one layout, on one queue.

use super::exit::Exits;
use super::{Synchronizer, Tracks};
use crate::compile::cells::CellRun;
use crate::{Layout, Queue, QueueSet, ResourceId, Scope, Stages, State};

/// Some cells, and the state in which they would end the frame.
struct Leaving {
    cells: CellRun,
    state: State,
    has_exit: bool,
}

impl Synchronizer<'_> {
    /// Gives exit states to the cells that would otherwise end elsewhere than the others. Declared
    /// exit states stand, and what a family outside the frame owns stays there.
    #[cold]
    pub(super) fn bring_to_rest(&self, id: ResourceId, exits: &mut Exits, tracks: &Tracks<'_>) {
        let mut runs = Vec::new();
        for (cells, exit) in exits.iter() {
            for (cells, track) in tracks.within(id, cells.into()) {
                let state =
                    exit.map_or_else(|| self.state_of(track), |exit| self.placed(id, track, exit));
                if state.outside_family().is_none() {
                    runs.push(Leaving { cells, state, has_exit: exit.is_some() });
                }
            }
        }
        // The first piece holds all the cells that the frame does not single out.
        let bulk = match self.uses.grids[id].pieces {
            Some(_) => runs.first(),
            None => runs.iter().max_by_key(|run| run.cells.count()),
        };
        let Some(mut rest) = bulk.map(|run| run.state) else { return };
        if runs.iter().all(|run| run.state.lies_with(&rest)) {
            return;
        }
        for run in &runs {
            if fitness(&run.state) > fitness(&rest) {
                rest = run.state;
            }
        }
        if self.input.graph.resource(id).is_image() && rest.layout == Layout::UNDEFINED {
            return;
        }
        rest.valid = true;
        rest.also_read_on = QueueSet::EMPTY;
        if rest.scope.stages.contains(Stages::HOST) {
            rest.scope = Scope::NONE;
        }
        for run in runs.into_iter().filter(|run| !run.has_exit && !run.state.lies_with(&rest)) {
            exits.set(run.cells.range(), Some(rest));
        }
    }
}

/// How well a state suits a resource to rest in. It should rest where its readers want it, so the
/// bulk moves out of a layout or off a queue that only serves to fill it. It only ever moves to a
/// fitter state, and so can't be moved to and fro.
fn fitness(state: &State) -> (u8, u8) {
    let layout = match state.layout {
        Layout::UNDEFINED => 0,
        Layout::TRANSFER_DST_OPTIMAL
        | Layout::COLOR_ATTACHMENT_OPTIMAL
        | Layout::DEPTH_STENCIL_ATTACHMENT_OPTIMAL
        | Layout::ATTACHMENT_OPTIMAL => 1,
        Layout::TRANSFER_SRC_OPTIMAL => 2,
        _ => 3,
    };
    let queue = match state.queue {
        _ if state.scope == Scope::NONE => 0,
        Queue::Transfer => 1,
        Queue::Graphics | Queue::Compute => 2,
    };
    (layout, queue)
}
