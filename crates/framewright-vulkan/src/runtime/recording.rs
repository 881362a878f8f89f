//! What a recording does to the runtime's state, and committing or undoing that.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use framewright_core::tracked::Run;
use framewright_core::{Life, PerQueue};

use super::{Runtime, histories, lending};
use crate::declaration::{Binding, Declaration};
use crate::error::{Error, Result};
use crate::execute::{Batch, Destination, Encoder, Execution, Phase};
use crate::frame::Frame;
use crate::ticket::{RuntimeId, Serial, Ticket};

/// More batches than any recording has.
const ALL_BATCHES: usize = usize::MAX;

/// A frame that is recorded and not yet known to be submitted. Later frames build on it, so
/// [commit](Runtime::commit) it or [abandon](Runtime::abandon) it.
#[derive(Debug)]
#[must_use = "a recording must be committed or abandoned"]
pub struct Recording {
    runtime: RuntimeId,
    serial: Serial,
    /// Its execution's [flag](Execution::implied). It also tells the recording from a later one
    /// that has its serial, after it became void.
    implied: Arc<AtomicBool>,
}

impl Runtime {
    /// Records a frame that has just been prepared, and gives its place among the active
    /// executions.
    pub(super) fn record<'a, C, E: From<Error>>(
        &mut self,
        frame: &mut Frame<'a, C, E>,
        destination: Destination<'_, 'a, C, E>,
        context: &mut C,
    ) -> Result<usize, E> {
        self.companions.before_recording(
            self.resources.objects.now.number(),
            self.executions.completed.all.number(),
        );
        let (serials, labels) = (self.serials(), self.labels());
        self.reuse.tidy(&self.device.gpu, serials);
        let threshold = match destination {
            Destination::Engine { takes_secondaries: false, .. } => None,
            _ => self.reuse_threshold(&frame.declaration),
        };
        let chooser = threshold.map(|threshold| {
            let now = (serials, self.resources.objects.tick);
            self.reuse.begin(&self.device.gpu, &self.plans.cache, now, threshold)
        });
        let encoder = Encoder {
            chooser,
            companions_revision: self.companions.revision,
            labels,
            timestamps: self.settings.timestamps,
            hook: self.instruments.hook.as_ref(),
            audit: self.auditor.script_for(self.resources.objects.now),
            gpu: &self.device.gpu,
            bound: self.plans.cache.current_mut(),
            objects: &mut self.resources.objects,
            executions: &mut self.executions,
        };
        let values = encoder.record(frame, destination, context)?;
        self.advance(&frame.declaration, values);
        frame.declaration.display_frame = None;
        self.end_promises(&mut frame.declaration);
        Ok(self.executions.active.len() - 1)
    }

    /// The sizes that were told for a frame's windows hold only until it has been recorded.
    #[inline]
    fn end_promises(&mut self, declaration: &mut Declaration) {
        *declaration.windows_measured.get_mut() = 0;
        for bit in 0..declaration.swapchains.len() {
            if let Ok(chain) = self.executions.swapchains.get(declaration.swapchains[bit].1) {
                chain.promised = false;
                declaration.follow_window(chain);
            }
        }
    }

    /// Leaves an execution that has just been recorded for the engine to submit.
    pub(super) fn hand_out(&mut self, position: usize) -> Recording {
        let execution = &mut self.executions.active[position];
        match Arc::get_mut(&mut execution.implied) {
            Some(implied) => *implied.get_mut() = false,
            // The engine still holds the recording that this execution last was.
            None => execution.implied = Arc::default(),
        }
        Recording {
            runtime: self.device.gpu.runtime,
            serial: execution.serial,
            implied: execution.implied.clone(),
        }
    }

    /// Moves the runtime's state on to what the frame, now recorded, leaves.
    fn advance(&mut self, declaration: &Declaration, values: PerQueue<u64>) {
        let (serial, missing) = (self.resources.objects.now, declaration.outcome.missing);
        let display = self.display_frame_of(declaration);
        let current = self.plans.cache.current_mut();
        let (graph, plan) = (&declaration.graph, &*current.plan);
        let run =
            Run { graph, plan, missing, is_compiled: std::mem::take(&mut current.is_compiled) };
        let undo = &mut self.executions.add_recorded(serial, display, plan, values).undo;
        undo.clear();
        for &(id, key) in &declaration.outcome.exports {
            undo.leave(&mut self.resources.persistents, key, (&run, id), || {
                current.uses(graph).of(id)
            });
        }
        for &(id, ref binding) in &declaration.bindings {
            // Entry states are part of a plan's key, so what it has once left as it was, it always
            // does. Which cells of a streamed resource have contents is not.
            if let Binding::Persistent(key) = *binding
                && (!current.objects[id.index()].steady || missing != 0)
            {
                let changed = undo.leave(&mut self.resources.persistents, key, (&run, id), || {
                    current.uses(graph).of(id)
                });
                current.objects[id.index()].steady =
                    !changed && missing == 0 && graph.resource(id).life != Life::Streamed;
            }
        }
        if !plan.slots.is_empty() {
            let resources = (&mut self.resources.persistents, &mut self.resources.objects);
            lending::hand_on(undo, resources, declaration, current);
        }
        for ring in &declaration.histories {
            if histories::is_written(ring, declaration, current) {
                undo.rotate(&mut self.resources.persistents, ring, display.count);
            }
        }
        self.instruments.counters.frames += 1;
        self.instruments.counters.barriers += u64::from(plan.stats.barriers);
        self.resources.objects.now = serial.next();
    }

    /// The place among the active executions of a recording that is still open.
    fn position_of(&self, recording: &Recording) -> Option<usize> {
        let position = self.executions.count_up_to(recording.serial).checked_sub(1)?;
        let execution = &self.executions.active[position];
        (execution.phase == Phase::Recorded && Arc::ptr_eq(&execution.implied, &recording.implied))
            .then_some(position)
    }

    /// The batches of a recording that [`record_batches`](super::Prepared::record_batches) made, in
    /// the order in which to submit them. A void recording has none.
    pub fn batches(&self, recording: &Recording) -> impl Iterator<Item = Batch<'_>> + use<'_> {
        self.position_of(recording)
            .into_iter()
            .flat_map(|position| self.executions.active[position].submits.unsent())
    }

    /// Says that the engine has submitted a recording, and so all earlier ones that it did not
    /// abandon. Presents the swapchains that they drew to.
    ///
    /// # Errors
    /// If it is void or another runtime's, or presenting fails.
    pub fn commit(&mut self, recording: Recording) -> Result<Ticket> {
        self.commit_first(recording, ALL_BATCHES)
    }

    /// As [`Runtime::commit`], where submitting failed after this many batches. The runtime submits
    /// the rest.
    ///
    /// # Errors
    /// Likewise, or if submitting fails again.
    pub fn commit_first(&mut self, recording: Recording, batches: usize) -> Result<Ticket> {
        if recording.runtime != self.device.gpu.runtime {
            return Err(Error::Misuse(
                "the recording is from another runtime; commit it to the one that made it",
            ));
        }
        if recording.implied.load(Ordering::Relaxed) {
            return Ok(self.ticket(recording.serial));
        }
        let Some(position) = self.position_of(&recording) else { return Err(Error::Voided) };
        for earlier in self.executions.first_open()..position {
            self.executions.active[earlier].implied.store(true, Ordering::Relaxed);
            self.mark_committed(earlier, ALL_BATCHES);
        }
        self.commit_and_send(position, batches)
    }

    fn commit_and_send(&mut self, position: usize, batches_sent: usize) -> Result<Ticket> {
        let ticket = self.ticket(self.executions.active[position].serial);
        self.mark_committed(position, batches_sent);
        let sent = self.executions.send_committed();
        sent.map(|()| ticket)
            .map_err(|cause| Error::PartlySubmitted { ticket, cause: Box::new(cause) })
    }

    fn mark_committed(&mut self, position: usize, batches_sent: usize) {
        let undo = &self.executions.commit(position, batches_sent).undo;
        undo.commit(&mut self.resources.persistents, &mut self.resources.objects);
    }

    /// Submits the batches of the only open execution itself.
    pub(super) fn send(&mut self, position: usize) -> Result<Ticket> {
        let Execution { serial, ref mut submits, .. } = *self.executions.active[position];
        match (submits.send(&self.device.gpu), submits.sent) {
            (Ok(()), sent) => self.commit_and_send(position, sent),
            (Err(error), 0) => {
                self.abandon_from(serial);
                Err(error)
            }
            (Err(cause), sent) => {
                self.mark_committed(position, sent);
                Err(Error::PartlySubmitted { ticket: self.ticket(serial), cause: Box::new(cause) })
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
        if let Some(first) = self.executions.active.get(self.executions.first_open()) {
            self.abandon_from(first.serial);
        }
    }

    /// Abandons the open recording with this serial, and all after it.
    fn abandon_from(&mut self, serial: Serial) {
        self.resources.rewind(serial);
        while let Some(last) =
            self.executions.active.back_mut().filter(|last| last.serial >= serial)
        {
            last.undo.revert(&mut self.resources.persistents, &mut self.resources.objects);
            self.executions.abandon_last();
        }
        self.resources.persistents.slots.rewind(serial);
    }

    /// Says that the engine's command buffer with this frame, and those with earlier ones, are
    /// complete on the GPU. Another runtime's ticket is ignored, and logged as an error.
    ///
    /// # Safety
    /// They are: the runtime goes on to reuse and destroy what they use.
    pub unsafe fn finished(&mut self, ticket: Ticket) {
        match self.serial_of(ticket) {
            Ok(serial) => self.executions.finish(serial),
            Err(error) => tracing::error!(%error),
        }
    }
}
