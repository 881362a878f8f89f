//! The objects of the device and the validation of each call.
//!
//! A method that implements a Vulkan command bears its name. It is `unsafe` when it follows
//! pointers of the caller, which must be valid as that command requires.

mod barriers;
mod buffers;
mod clears;
mod commands;
mod draw_state;
mod extensions;
mod faults;
mod fragment_maps;
mod host;
mod images;
mod memory;
mod objects;
mod physical;
mod pipeline_cache;
mod queries;
mod queues;
mod rendering;
mod secondaries;
mod semaphores;
mod shaders;
mod surface;
mod swapchain;
mod transfers;

use ash::vk;
pub use faults::FallibleCall;
pub use objects::Stats;
use objects::{Objects, Table};
pub use surface::Surface;

use crate::machine::{MAX_QUEUES, Machine, Step, Token};
use crate::outcome::{Failure, Outcome};
use crate::{Profile, Submission, Violation};

/// For each queue, the serial number of one of its batches.
type Serials = [u64; MAX_QUEUES];

/// The later of the two batches on each queue.
fn latest(a: Serials, b: Serials) -> Serials {
    std::array::from_fn(|queue| a[queue].max(b[queue]))
}

/// What is kept for tests to inspect.
#[derive(Default)]
pub struct Log {
    pub submissions: Vec<Submission>,
    pub fallible_calls: Vec<FallibleCall>,
    pub journal: Vec<Step>,
}

pub struct Device {
    pub profile: Profile,
    pub machine: Machine,
    pub log: Option<Log>,
    pub objects: Objects,
    pub faults: faults::Faults,
    pub surfaces: Table<Surface>,
    /// How many batches the device is behind when the host polls. `None` is infinitely many.
    pub lag: Option<u64>,
    null: bool,
    last_token: Token,
    /// The last timestamp.
    ticks: u64,
    pub timestamp_step: u64,
    /// The last batch of each queue that the host knows to be complete.
    completed: Serials,
    queues: Vec<queues::Queue>,
    memories: Table<memory::Memory>,
    buffers: Table<buffers::Buffer>,
    images: Table<images::Image>,
    views: Table<images::View>,
    pools: Table<commands::Pool>,
    command_buffers: Table<Box<commands::CommandBuffer>>,
    semaphores: Table<semaphores::Semaphore>,
    fences: Table<semaphores::Fence>,
    events: Table<vk::EventCreateFlags>,
    query_pools: Table<Vec<queries::Query>>,
    swapchains: Table<swapchain::Swapchain>,
}

impl Device {
    pub fn new(profile: Profile, base_handle: u64, null: bool) -> Self {
        let queues = queues::Queue::all(&profile, base_handle);
        assert!((1..=MAX_QUEUES).contains(&queues.len()), "a profile has 1 to {MAX_QUEUES} queues");
        let mut machine = Machine::new(&profile);
        machine.sync_points = (!null).then(Vec::new);
        Self {
            machine,
            log: (!null).then(Log::default),
            objects: Objects::new(base_handle),
            faults: Default::default(),
            surfaces: Table::default(),
            lag: None,
            null,
            last_token: 0,
            ticks: 0,
            timestamp_step: 1000,
            completed: Serials::default(),
            queues,
            memories: Table::default(),
            buffers: Table::default(),
            images: Table::default(),
            views: Table::default(),
            pools: Table::default(),
            command_buffers: Table::default(),
            semaphores: Table::default(),
            fences: Table::default(),
            events: Table::default(),
            query_pools: Table::default(),
            swapchains: Table::default(),
            profile,
        }
    }

    /// Records a violation without rejecting the call.
    pub fn report(&mut self, violation: Violation) {
        self.machine.report.push(violation);
    }

    fn step(&mut self, step: Step) {
        if !self.null {
            self.machine.step(&step);
            if let Some(log) = &mut self.log {
                log.journal.push(step);
            }
        }
    }

    fn new_token(&mut self) -> Token {
        self.last_token += 1;
        self.last_token
    }
}
