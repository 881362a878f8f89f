//! What a recording does to the runtime's state, and committing or undoing that.

use framewright_core::{Effect, PerQueue, ResourceId};

use super::executions::{Execution, Frontier, Phase};
use super::{Batch, Ticket};
use crate::frame::{Binding, Declaration, final_states};
use crate::memory::{Key, ObjectId, States};
use crate::{Error, Result, Runtime};

/// A frame that is recorded and not yet known to be submitted. Later frames build on it, so
/// [commit](Runtime::commit) recordings in their order, or [abandon](Runtime::abandon) them.
#[derive(Debug)]
#[must_use = "a recording must be committed or abandoned"]
pub struct Recording(pub(super) u64);

#[derive(Default)]
pub(super) struct Undo {
    pub frontier: Frontier,
    /// Each persistent resource's object and states as they were.
    states: Vec<(Key, Option<ObjectId>, std::ops::Range<usize>)>,
    flat: Vec<<States as IntoIterator>::Item>,
    swapped: Vec<[Key; 2]>,
}

impl Runtime {
    /// The batches of a recording that [`record_batches`](super::Prepared::record_batches) made, in
    /// the order in which to submit them. A void recording has none.
    pub fn batches(&self, recording: &Recording) -> impl Iterator<Item = Batch<'_>> + use<'_> {
        let serial = recording.0;
        let found = self
            .executions
            .active
            .iter()
            .find(move |execution| execution.serial == serial && execution.phase == Phase::Recorded);
        found.into_iter().flat_map(|execution| execution.submits.unsent())
    }

    /// Says that the engine has submitted a recording: all its batches, or the command buffer that
    /// it is in. Presents the swapchains that it drew to.
    ///
    /// # Errors
    /// If it is void; if presenting fails; or if an earlier recording is still open, in which case
    /// both stay open, for [`Runtime::abandon_pending`].
    pub fn commit(&mut self, recording: Recording) -> Result<Ticket> {
        let open =
            |execution: &&mut Box<Execution>| execution.phase == Phase::Recorded && execution.serial <= recording.0;
        let is_open = self.executions.find(recording.0).is_some_and(|execution| execution.phase == Phase::Recorded);
        let oldest = self.executions.active.iter_mut().find(open).filter(|_| is_open).ok_or(Error::Voided)?;
        if oldest.serial != recording.0 {
            return Err(Error::Misuse(
                "recordings must be submitted and committed in the order in which they were made",
            ));
        }
        oldest.submits.sent = oldest.submits.len();
        oldest.phase = if oldest.in_engines_commands { Phase::WithEngine } else { Phase::Committed };
        self.present(Ticket(recording.0))
    }

    /// Submits a recording's batches itself.
    pub(super) fn send(&mut self, recording: Recording) -> Result<Ticket> {
        let (ticket, gpu) = (Ticket(recording.0), &self.gpu);
        let execution = self.executions.find(recording.0).ok_or(Error::Voided)?;
        let outcome = execution.submits.send(gpu);
        if outcome.is_err() && execution.submits.sent == 0 {
            self.abandon(recording);
            return outcome.map(|()| ticket);
        }
        execution.phase = Phase::Committed;
        outcome.map_err(|cause| Error::PartlySubmitted { ticket, cause: Box::new(cause) })?;
        self.present(ticket)
    }

    fn present(&mut self, ticket: Ticket) -> Result<Ticket> {
        let presented = self.executions.send_committed(&mut self.swapchains);
        presented.map(|()| ticket).map_err(|cause| Error::PartlySubmitted { ticket, cause: Box::new(cause) })
    }

    /// Says that a recording will never be submitted. Those made after it become void, and
    /// persistent resources are as they were before it.
    pub fn abandon(&mut self, recording: Recording) {
        if self.executions.find(recording.0).is_some_and(|execution| execution.phase == Phase::Recorded) {
            self.abandon_from(recording.0);
        }
    }

    /// Abandons every recording that has not been committed.
    pub fn abandon_pending(&mut self) {
        self.abandon_from(0);
    }

    fn abandon_from(&mut self, serial: u64) {
        let open = |execution: &&mut Box<Execution>| execution.phase == Phase::Recorded && execution.serial >= serial;
        for execution in self.executions.active.iter_mut().rev().filter(open) {
            execution.phase = Phase::Over;
            execution.scratch.timestamps.forget();
            execution.images.drain(..).for_each(|image| self.swapchains.hold(image));
            let undo = &execution.undo;
            self.executions.frontier = undo.frontier;
            undo.swapped.iter().for_each(|&keys| self.persistents.swap(keys));
            for (key, object, states) in &undo.states {
                if let Ok(entry) = self.persistents.get_mut(*key) {
                    // An object that a later recording made anew has never been used.
                    entry.states =
                        if entry.object == *object { undo.flat[states.clone()].into() } else { States::new() };
                }
            }
        }
        self.executions.retire_complete(&mut self.swapchains);
    }

    /// Says that the engine's command buffer with this frame, and those with earlier ones, are
    /// complete on the GPU.
    ///
    /// # Safety
    /// They are: the runtime goes on to reuse and destroy what they use.
    pub unsafe fn finished(&mut self, ticket: Ticket) {
        for execution in self.executions.active.iter_mut().filter(|execution| execution.serial <= ticket.0) {
            if execution.phase == Phase::WithEngine {
                execution.phase = Phase::Over;
            }
        }
        self.executions.retire_complete(&mut self.swapchains);
    }

    /// Moves the runtime's state on to what the frame, now recorded, leaves.
    pub(super) fn advance(
        &mut self,
        declaration: &Declaration,
        values: PerQueue<u64>,
        mut execution: Box<Execution>,
    ) -> Recording {
        let (current, undo) = (self.plans.current(), &mut execution.undo);
        let (plan, missing, frontier) = (&*current.plan, declaration.outcome.missing, &mut self.executions.frontier);
        undo.frontier = *frontier;
        undo.states.clear();
        undo.flat.clear();
        undo.swapped.clear();
        frontier.values = values;
        if !plan.blocks.is_empty() {
            frontier.heap_users = plan.heap_exit;
            frontier.heap_values = PerQueue::from_fn(|queue| (!execution.in_engines_commands).then_some(values[queue]));
        }

        let persistent = declaration.bindings.iter().filter_map(|(id, binding)| match binding {
            Binding::Persistent(key) | Binding::Current([key, _]) => Some((*id, *key)),
            _ => None,
        });
        for (id, key) in persistent.chain(declaration.outcome.exports.iter().copied()) {
            if let Ok(entry) = self.persistents.get_mut(key) {
                undo.states.push((key, entry.object, undo.flat.len()..undo.flat.len() + entry.states.len()));
                undo.flat.extend(entry.states.drain(..));
                entry.states.extend(final_states(plan, id, missing).map(|(part, state)| (part.span(), state)));
            }
        }
        let is_written = |id: ResourceId| {
            plan.resources[id.index()].spoiled_without & missing == 0
                && current.uses.of(id).any(|index| plan.uses[index].effect != Effect::Read)
        };
        for (id, binding) in &declaration.bindings {
            if let Binding::Current(keys) = *binding
                && is_written(*id)
            {
                self.persistents.swap(keys);
                undo.swapped.push(keys);
            }
        }

        self.swapchains.chains.iter_mut().for_each(|chain| chain.promised = false);
        self.counters.frames += 1;
        self.counters.barriers += u64::from(plan.stats.barriers);
        execution.values =
            PerQueue::from_fn(|queue| if values[queue] > undo.frontier.values[queue] { values[queue] } else { 0 });
        (execution.serial, execution.phase) = (self.objects.now, Phase::Recorded);
        self.objects.now += 1;
        self.executions.active.push_back(execution);
        Recording(self.objects.now - 1)
    }
}
