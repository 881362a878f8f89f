//! Executes submitted work and finds hazards, wrong layouts and lost contents.
//!
//! The machine is a pure function of its [`Step`]s, so a journal of them can be checked again
//! with one barrier mutated.

mod barrier;
mod clock;
mod event;
mod history;
mod range_map;
mod resource;
mod signal;
mod step;
mod touch;

use std::ops::Range;
use std::sync::Arc;

pub use clock::MAX_QUEUES;
use clock::{Clock, StageClocks, Time};
use foldhash::HashMap;
use history::Origin;
pub use history::Role;
use resource::Resource;
pub use resource::{Placement, Shape};
pub use step::{Effect, Op, Step, Token, Touch};

use crate::violation::Report;
use crate::{Mutation, Profile, Region, ResourceState, SyncKind, SyncPoint};

#[derive(Default)]
struct Queue {
    family: u32,
    before: StageClocks,
    /// What the host knew to be complete when the current batch was submitted.
    complete: Clock,
    /// The past of the signals of earlier batches, and of those including the current one.
    earlier_signals: Clock,
    signals: Clock,
}

#[derive(Default)]
pub struct Machine {
    pub report: Report,
    /// By the number of the barrier or wait.
    pub mutations: HashMap<usize, Mutation>,
    /// The barriers and waits so far, if they are being listed.
    pub sync_points: Option<Vec<SyncPoint>>,
    sync_point_count: usize,
    page_size: u64,
    now: Time,
    rendering_since: Time,
    label: Option<Arc<str>>,
    queues: Vec<Queue>,
    /// What the host knows to be complete.
    host: Clock,
    names: HashMap<u64, String>,
    resources: HashMap<u64, Box<Resource>>,
    /// The resources bound to each memory object.
    residents: HashMap<u64, Vec<u64>>,
    events: HashMap<u64, event::Event>,
    signals: signal::Signals,
}

/// The debug name of an object, or its number.
fn name_in(names: &HashMap<u64, String>, id: u64) -> String {
    names.get(&id).cloned().unwrap_or_else(|| format!("#{}", crate::handle::object_number(id)))
}

fn in_label(label: &Option<Arc<str>>) -> String {
    label.as_ref().map_or_else(String::new, |label| format!(" in \"{label}\""))
}

impl Machine {
    pub fn new(profile: &Profile) -> Self {
        let queues = (0..).zip(&profile.families).flat_map(|(family, properties)| {
            (0..properties.queue_count).map(move |_| Queue { family, ..Queue::default() })
        });
        Self {
            queues: queues.collect(),
            page_size: profile.buffer_image_granularity,
            ..Self::default()
        }
    }

    pub fn step(&mut self, step: &Step) {
        self.tick();
        match step {
            Step::Create(id, shape) => {
                drop(self.resources.insert(*id, Box::new(Resource::new(*shape))))
            }
            Step::Name(id, name) => drop(self.names.insert(*id, name.clone())),
            Step::Bind(id, placement) => self.bind(*id, placement),
            Step::Destroy(id) => self.destroy(*id),
            Step::Seed(region, layout, content) => self.seed(region, *layout, *content),
            Step::Snapshot(token) => self.snapshot(*token),
            Step::Begin { queue, submitted } => self.begin_batch(*queue, *submitted),
            Step::Wait { queue, wait, signal, binary } => self.wait(*queue, wait, *signal, *binary),
            Step::Run { queue, ops } => self.run(*queue, ops),
            Step::Signal { queue, token, stages, semaphore } => {
                self.signal(*queue, *token, *stages, *semaphore)
            }
            Step::End { queue } => self.end_batch(*queue),
            Step::Observe(token) => self.observe(*token),
            Step::Forget(token) => self.signals.forget(*token),
            Step::Idle { queue } => self.idle(*queue),
            Step::Acquire { image, semaphore, tokens } => self.acquire(*image, *semaphore, tokens),
            Step::Present { queue, image, waits } => self.present(*queue, image, waits),
            Step::HostTouch(touch) => self.touch(None, touch),
            Step::Flush { memory, bytes } => self.sync_host_cache(*memory, bytes, true),
            Step::Invalidate { memory, bytes } => self.sync_host_cache(*memory, bytes, false),
            Step::HostResetEvent(event) => drop(self.events.remove(event)),
        }
    }

    /// The state of the first subresource or byte of a region.
    pub fn state(&self, region: &Region) -> Option<ResourceState> {
        let resource = self.resources.get(&region.resource())?;
        let (_, span) = region.spans(resource.grid()).into_iter().next()?;
        let (_, cell) = resource.cells.runs(span).next()?;
        let released_to = cell.release.as_ref().map(|release| release.dst_family);
        Some(ResourceState {
            layout: cell.layout,
            owner: cell.owner,
            released_to,
            content: cell.content,
        })
    }

    fn tick(&mut self) {
        self.now = self.now.checked_add(1).expect("a simulation is limited to 2^32 commands");
    }

    fn name(&self, id: u64) -> String {
        name_in(&self.names, id)
    }

    fn origin(&self, what: &'static str, role: Role) -> Origin {
        Origin { role, scope: self.rendering_since, what, label: self.label.clone() }
    }

    fn run(&mut self, queue: usize, ops: &[Op]) {
        for op in ops {
            self.tick();
            match op {
                Op::Touch(touches) => {
                    touches.iter().for_each(|touch| self.touch(Some(queue), touch))
                }
                Op::Barriers(barriers, local) => self.pipeline_barrier(queue, barriers, *local),
                Op::SetEvent(event, barriers) => self.set_event(queue, *event, barriers),
                Op::WaitEvents(waits) => self.wait_events(queue, waits),
                Op::ResetEvent(event, stages) => self.reset_event(queue, *event, *stages),
                Op::BeginRendering => self.rendering_since = self.now,
                Op::Label(label) => self.label.clone_from(label),
            }
        }
        self.label = None;
    }

    /// Numbers a barrier or wait, and returns the mutation meant for it.
    fn enter_sync_point(
        &mut self,
        queue: usize,
        object: Option<u64>,
        kind: impl FnOnce() -> SyncKind,
    ) -> Option<Mutation> {
        let index = self.sync_point_count;
        self.sync_point_count += 1;
        if let Some(points) = &mut self.sync_points {
            points.push(SyncPoint {
                index,
                kind: kind(),
                family: self.queues[queue].family,
                name: object.map(|id| name_in(&self.names, id)).unwrap_or_default(),
                label: self.label.as_deref().unwrap_or_default().to_owned(),
            });
        }
        self.mutations.get(&index).copied()
    }

    fn bind(&mut self, id: u64, placement: &Placement) {
        let Some(mut resource) = self.resources.remove(&id) else { return };
        resource.placement = placement.clone();
        let residents = self.residents.entry(placement.memory).or_default();
        for other_id in residents.iter() {
            let Some(other) = self.resources.get_mut(other_id) else { continue };
            if other.cells_aliasing(&resource, &resource.cells.whole(), self.page_size).is_some() {
                other.aliases.push(id);
                resource.aliases.push(*other_id);
            }
        }
        residents.push(id);
        self.resources.insert(id, resource);
    }

    fn destroy(&mut self, id: u64) {
        self.destroy_signal_user(id);
        self.names.remove(&id);
        self.events.remove(&id);
        self.residents.remove(&id);
        let Some(resource) = self.resources.remove(&id) else { return };
        if let Some(residents) = self.residents.get_mut(&resource.placement.memory) {
            residents.retain(|&resident| resident != id);
        }
        for alias in &resource.aliases {
            if let Some(alias) = self.resources.get_mut(alias) {
                alias.aliases.retain(|&other| other != id);
            }
        }
    }

    fn seed(&mut self, region: &Region, layout: ash::vk::ImageLayout, content: crate::Content) {
        let Some(resource) = self.resources.get_mut(&region.resource()) else { return };
        resource.accessed_at = self.now;
        for (_, span) in region.spans(resource.grid()) {
            for cell in resource.cells.values_mut(span) {
                (cell.layout, cell.content) = (layout, content);
            }
        }
    }

    /// Flushes or invalidates. Invalidating before a write has reached the host achieves nothing.
    fn sync_host_cache(&mut self, memory: u64, bytes: &Range<u64>, flush: bool) {
        for id in self.residents.get(&memory).into_iter().flatten() {
            let Some(resource) = self.resources.get_mut(id) else { continue };
            let Some(cells) = resource.cells_in(bytes) else { continue };
            for cell in resource.cells.values_mut(cells) {
                if flush {
                    cell.unflushed = false;
                } else if cell.history.is_visible_to_host(&self.host) {
                    cell.stale_on_host = false;
                }
            }
        }
    }
}
