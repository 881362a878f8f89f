//! Carries happens-before between queues, the host and the presentation engine.

use ash::vk::{self, AccessFlags2, Handle, PipelineStageFlags2};
use foldhash::HashMap;

use super::clock::{Clock, PRESENTATION, Past, Stamp};
use super::history::{Probe, Read};
use super::{Machine, Role, Token};
use crate::{Region, SemaphoreUse, SyncKind, stages};

/// The last wait on a binary semaphore, which its next signal must follow.
struct LastWait {
    stamp: Stamp,
    /// The queue and the image, if the wait belongs to a present.
    present: Option<(usize, u64)>,
}

struct Presentable {
    /// Its component in the presentation engine's row of the clocks.
    slot: stages::Stages,
    /// The past of its last present.
    presented: Clock,
}

#[derive(Default)]
pub(super) struct Signals {
    pasts: HashMap<Token, Clock>,
    last_waits: HashMap<u64, LastWait>,
    images: HashMap<u64, Presentable>,
    images_seen: usize,
}

impl Signals {
    pub fn forget(&mut self, token: Token) {
        self.pasts.remove(&token);
    }

    fn image(&mut self, id: u64) -> &mut Presentable {
        self.images.entry(id).or_insert_with(|| {
            self.images_seen += 1;
            Presentable {
                slot: 1 << (self.images_seen % stages::COUNT),
                presented: Clock::default(),
            }
        })
    }
}

impl Machine {
    fn scope_on(&self, queue: usize, stages: stages::Stages) -> Clock {
        let state = &self.queues[queue];
        let mut clock = state.before.first_scope(Stamp { row: queue, stages, time: self.now });
        clock.join(&state.complete);
        clock.join(&state.earlier_signals);
        clock
    }

    pub(super) fn snapshot(&mut self, token: Token) {
        self.signals.pasts.insert(token, self.host.clone());
    }

    pub(super) fn begin_batch(&mut self, queue: usize, submitted: Token) {
        if let Some(complete) = self.signals.pasts.remove(&submitted) {
            self.queues[queue].complete = complete;
        }
    }

    pub(super) fn end_batch(&mut self, queue: usize) {
        let state = &mut self.queues[queue];
        state.earlier_signals.join(&state.signals);
    }

    pub(super) fn wait(
        &mut self,
        queue: usize,
        wait: &SemaphoreUse,
        signal: Option<Token>,
        binary: bool,
    ) {
        let semaphore = wait.semaphore.as_raw();
        let mutation = self.enter_sync_point(queue, Some(semaphore), || SyncKind::Wait(*wait));
        let scope = stages::with_later(
            mutation.map_or(wait.stages, |mutation| mutation.wait_stages(wait.stages)),
        );
        if let Some(past) = signal.and_then(|token| self.signals.pasts.get(&token)) {
            self.queues[queue].before.wait_semaphore(queue, scope, past);
        }
        if binary {
            let stamp = Stamp { row: queue, stages: scope | stages::UNSTAGED, time: self.now };
            self.signals.last_waits.insert(semaphore, LastWait { stamp, present: None });
        }
    }

    pub(super) fn signal(
        &mut self,
        queue: usize,
        token: Token,
        mask: PipelineStageFlags2,
        semaphore: u64,
    ) {
        if self.signals.last_waits.contains_key(&semaphore) {
            self.check_reuse(semaphore, &self.scope_on(queue, stages::ALL), "signalled again");
        }
        let past = self.scope_on(queue, stages::with_earlier(mask));
        self.queues[queue].signals.join(&past);
        self.signals.pasts.insert(token, past);
    }

    fn check_reuse(&mut self, semaphore: u64, past: &Clock, action: &str) {
        let Some(wait) = self.signals.last_waits.remove(&semaphore) else { return };
        if !past.covers(wait.stamp) {
            let waiter = match wait.present {
                Some((_, image)) => {
                    format!(
                        "the present of {}, which was not acquired and waited for since,",
                        self.name(image)
                    )
                }
                None => "an earlier batch".into(),
            };
            let name = self.name(semaphore);
            self.report.push(violation!(
                Semaphore,
                "semaphore {name} is {action} while {waiter} may still wait for it"
            ));
        }
    }

    pub(super) fn observe(&mut self, token: Token) {
        if let Some(past) = self.signals.pasts.get(&token) {
            self.host.join(past);
        }
    }

    /// An idle queue is taken to have finished the waits of its presents, as is common practice.
    pub(super) fn idle(&mut self, queue: usize) {
        self.host.join(&self.scope_on(queue, stages::ALL));
        self.signals.last_waits.retain(|_, wait| wait.present.is_none_or(|(on, _)| on != queue));
    }

    pub(super) fn destroy_signal_user(&mut self, id: u64) {
        if self.signals.images.remove(&id).is_some() {
            self.signals
                .last_waits
                .retain(|_, wait| wait.present.is_none_or(|(_, image)| image != id));
        }
        if let Some(wait) = self.signals.last_waits.remove(&id)
            && wait.present.is_some()
            && !self.host.covers(wait.stamp)
        {
            let name = self.name(id);
            self.report.push(violation!(
                InUse,
                "semaphore {name} is destroyed while a present may wait for it"
            ));
        }
    }

    /// The presentation engine reads the image until the semaphore or the fence signals.
    pub(super) fn acquire(&mut self, id: u64, semaphore: u64, tokens: &[Option<Token>; 2]) {
        if self.signals.last_waits.get(&semaphore).is_some_and(|wait| wait.present.is_some()) {
            self.check_reuse(semaphore, &self.host.clone(), "given to an acquire");
        }
        let image = self.signals.image(id);
        let stamp = Stamp { row: PRESENTATION, stages: image.slot, time: self.now };
        let mut past = image.presented.clone();
        past.include(stamp);
        self.signals.pasts.extend(tokens.iter().flatten().map(|&token| (token, past.clone())));
        let origin = self.origin("presentation engine's read", Role::None);
        let Some(resource) = self.resources.get_mut(&id) else { return };
        resource.acquired = true;
        resource
            .cells
            .all_mut()
            .for_each(|cell| cell.history.add_read(Read { stamp, origin: origin.clone() }));
    }

    pub(super) fn present(&mut self, queue: usize, region: &Region, waits: &[(u64, Token)]) {
        let id = region.resource();
        let stamp =
            Stamp { row: PRESENTATION, stages: self.signals.image(id).slot, time: self.now };
        let mut clock = self.host.clone();
        for (semaphore, token) in waits {
            self.signals.pasts.get(token).inspect(|past| clock.join(past));
            self.signals
                .last_waits
                .insert(*semaphore, LastWait { stamp, present: Some((queue, id)) });
        }
        let (origin, name) = (self.origin("present", Role::None), self.name(id));
        let probe = Probe {
            past: Past { queue: None, clock: &clock, complete: &clock },
            resource: id,
            stage: stages::UNSTAGED,
            reads: AccessFlags2::MEMORY_READ,
            writes: AccessFlags2::NONE,
            barrier: None,
            unordered: false,
            time: self.now,
            origin: &origin,
        };
        let family = self.queues[queue].family;
        let Some(resource) = self.resources.get_mut(&id) else { return };
        resource.acquired = false;
        for cell in resource.cells.values_mut(0..resource.grid().layers) {
            if let Some(hazard) = cell.history.hazard(id, &probe) {
                let (what, label) = (hazard.origin.what, super::in_label(&hazard.origin.label));
                self.report.push(violation!(
                    ReadAfterWrite,
                    "present of {name} does not wait for the {what}{label}"
                ));
            }
            if cell.layout != vk::ImageLayout::PRESENT_SRC_KHR {
                self.report.push(violation!(
                    Layout,
                    "{name} is presented in layout {:?}",
                    cell.layout
                ));
            }
            if cell.release.is_some() || cell.owner.is_some_and(|owner| owner != family) {
                self.report.push(violation!(
                    Ownership,
                    "{name} is presented by family {family}, which does not own it"
                ));
            }
            cell.history.forget_writes();
        }
        self.signals.image(id).presented = clock;
    }
}
