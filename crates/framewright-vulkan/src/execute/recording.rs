//! What a recording does to the runtime's state, and committing or undoing that.

use framewright_core::{Effect, PerQueue, ResourceId, Span, State};

use super::executions::{Execution, Frontier, Phase};
use super::{Batch, Ticket};
use crate::frame::{Binding, Declaration, final_states};
use crate::memory::{Key, ObjectId};
use crate::{Error, Result, Runtime};

/// A frame that is recorded and not yet known to be submitted. Later frames build on it, so
/// [commit](Runtime::commit) it or [abandon](Runtime::abandon) it.
#[derive(Debug)]
#[must_use = "a recording must be committed or abandoned"]
pub struct Recording {
    runtime: u64,
    serial: u64,
}

/// A persistent resource as it was before a recording.
struct Before {
    key: Key,
    /// The object that it had, if the recording gave it another.
    replaced: Option<Option<ObjectId>>,
    exposed: bool,
    states: std::ops::Range<usize>,
}

#[derive(Default)]
pub(super) struct Undo {
    frontier: Frontier,
    before: Vec<Before>,
    states: Vec<(Span, State)>,
    swapped: Vec<[Key; 2]>,
}

impl Runtime {
    /// The place among the active executions of a recording that is still open.
    fn position_of(&self, recording: &Recording) -> Option<usize> {
        let open = |execution: &Execution| (execution.serial, execution.phase) == (recording.serial, Phase::Recorded);
        self.executions.active.iter().rposition(|execution| open(execution)).filter(|_| recording.runtime == self.id)
    }

    /// The batches of a recording that [`record_batches`](super::Prepared::record_batches) made, in
    /// the order in which to submit them. A void recording has none.
    pub fn batches(&self, recording: &Recording) -> impl Iterator<Item = Batch<'_>> + use<'_> {
        self.position_of(recording).into_iter().flat_map(|position| self.executions.active[position].submits.unsent())
    }

    /// Says that the engine has submitted a recording, and so all earlier ones that it did not
    /// abandon. Presents the swapchains that they drew to.
    ///
    /// # Errors
    /// If it is void, or presenting fails.
    pub fn commit(&mut self, recording: Recording) -> Result<Ticket> {
        self.commit_first(recording, usize::MAX)
    }

    /// As [`Runtime::commit`], where submitting failed after this many batches. The runtime submits
    /// the rest.
    ///
    /// # Errors
    /// Likewise, or if submitting fails again.
    pub fn commit_first(&mut self, recording: Recording, batches: usize) -> Result<Ticket> {
        let (ticket, implied) = (Ticket(recording.serial), &mut self.executions.implied);
        if let Some(at) = implied.iter().position(|&serial| serial == ticket.0).filter(|_| recording.runtime == self.id)
        {
            return Ok(Ticket(implied.swap_remove(at)));
        }
        let position = self.position_of(&recording).ok_or(Error::Voided)?;
        for earlier in 0..position {
            if self.executions.active[earlier].phase == Phase::Recorded {
                self.executions.implied.push(self.executions.active[earlier].serial);
                self.mark_committed(earlier, usize::MAX);
            }
        }
        self.mark_committed(position, batches);
        let sent = self.executions.send_committed(&mut self.swapchains);
        sent.map(|()| ticket).map_err(|cause| Error::PartlySubmitted { ticket, cause: Box::new(cause) })
    }

    fn mark_committed(&mut self, position: usize, batches_sent: usize) {
        let execution = &mut self.executions.active[position];
        execution.submits.sent = batches_sent.min(execution.submits.len());
        execution.phase = if execution.in_engines_commands { Phase::WithEngine } else { Phase::Committed };
        for before in &execution.undo.before {
            before.replaced.flatten().into_iter().for_each(|old| self.objects.retire_persistent(old, before.exposed));
        }
    }

    /// Submits a recording's batches itself.
    pub(super) fn send(&mut self, recording: Recording) -> Result<Ticket> {
        let position = self.position_of(&recording).ok_or(Error::Voided)?;
        let submits = &mut self.executions.active[position].submits;
        match (submits.send(&self.gpu), submits.sent) {
            (Ok(()), sent) => self.commit_first(recording, sent),
            (Err(error), 0) => {
                self.abandon(recording);
                Err(error)
            }
            (Err(cause), sent) => {
                self.mark_committed(position, sent);
                Err(Error::PartlySubmitted { ticket: Ticket(recording.serial), cause: Box::new(cause) })
            }
        }
    }

    /// Says that a recording will never be submitted. Those made after it become void, and
    /// persistent resources are as they were before it.
    pub fn abandon(&mut self, recording: Recording) {
        if self.position_of(&recording).is_some() {
            self.abandon_from(recording.serial);
        }
    }

    /// Abandons every recording that has not been committed.
    pub fn abandon_pending(&mut self) {
        self.abandon_from(0);
    }

    fn abandon_from(&mut self, serial: u64) {
        let open = |execution: &&mut Box<Execution>| execution.phase == Phase::Recorded && execution.serial >= serial;
        for execution in self.executions.active.iter_mut().rev().filter(open) {
            execution.phase = Phase::Abandoned;
            execution.scratch.timestamps.forget();
            execution.images.drain(..).for_each(|image| self.swapchains.hold(image));
            let undo = &execution.undo;
            self.executions.frontier = undo.frontier;
            undo.swapped.iter().for_each(|&keys| self.persistents.swap(keys));
            for before in &undo.before {
                let unwanted = match self.persistents.get_mut(before.key) {
                    Ok(entry) => {
                        entry.states = undo.states[before.states.clone()].into();
                        before.replaced.and_then(|old| std::mem::replace(&mut entry.object, old))
                    }
                    Err(_) => before.replaced.flatten(),
                };
                unwanted.into_iter().for_each(|id| self.objects.retire_persistent(id, before.exposed));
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
                execution.phase = Phase::Finished;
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
        undo.before.clear();
        undo.states.clear();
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
                let replaced = entry.incoming.take().map(|incoming| entry.object.replace(incoming));
                undo.before.push(Before {
                    key,
                    replaced,
                    exposed: entry.exposed.get(),
                    states: undo.states.len()..undo.states.len() + entry.states.len(),
                });
                undo.states.extend(entry.states.drain(..));
                entry.states.extend(final_states(plan, id, missing).map(|(part, state)| (part.span(), state)));
            }
        }
        let runs = |index| plan.passes[declaration.graph.pass_of_use(index).index()].depends_on_optional & missing == 0;
        let is_written =
            |id: ResourceId| current.uses.of(id).any(|index| plan.uses[index].effect != Effect::Read && runs(index));
        for (id, binding) in &declaration.bindings {
            if let Binding::Current(keys) = *binding
                && is_written(*id)
            {
                self.persistents.swap(keys);
                undo.swapped.push(keys);
            }
        }

        for (_, swapchain) in declaration.swapchains() {
            self.swapchains.get(swapchain).into_iter().for_each(|chain| chain.promised = false);
        }
        self.counters.frames += 1;
        self.counters.barriers += u64::from(plan.stats.barriers);
        execution.values =
            PerQueue::from_fn(|queue| if values[queue] > undo.frontier.values[queue] { values[queue] } else { 0 });
        (execution.serial, execution.phase) = (self.objects.now, Phase::Recorded);
        self.objects.now += 1;
        self.executions.active.push_back(execution);
        Recording { runtime: self.id, serial: self.objects.now - 1 }
    }
}
