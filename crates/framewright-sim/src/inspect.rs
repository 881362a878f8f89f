//! What tests can ask of a simulation.

use ash::vk::{self, Handle};

use crate::device::Device;
use crate::machine::Machine;
use crate::outcome::Outcome;
use crate::{
    FallibleCall, Mutation, Region, ResourceState, Sim, Stats, Submission, SyncPoint, Violation,
};

impl Sim {
    /// The violations so far, up to a thousand.
    pub fn violations(&self) -> Vec<Violation> {
        self.simulation.lock().machine.report.0.clone()
    }

    /// Panics with the first violations, if there are any.
    #[track_caller]
    pub fn assert_clean(&self) {
        let violations = self.violations();
        let first: Vec<_> = violations.iter().take(10).map(Violation::to_string).collect();
        assert!(first.is_empty(), "{} violations:\n{}", violations.len(), first.join("\n"));
    }

    /// Records a violation for each live object, as `vkDestroyDevice` does.
    pub fn report_leaks(&self) {
        self.simulation.lock().report_leaks();
    }

    /// Counts of objects, memory and work.
    pub fn stats(&self) -> Stats {
        self.simulation.lock().objects.stats.clone()
    }

    /// The debug name of a live object.
    pub fn name_of(&self, object: impl Handle) -> Option<String> {
        self.simulation.lock().objects.debug_name(object.as_raw())
    }

    #[track_caller]
    fn state(&self, region: impl FnOnce(&Device) -> Outcome<Region>) -> ResourceState {
        let state = self.require(|device| Ok(device.machine.state(&region(device)?)));
        state.expect("the null mode tracks no state")
    }

    /// The state of a subresource after all submitted work.
    ///
    /// # Panics
    /// If there is no such subresource, or in the null mode.
    pub fn image_state(
        &self,
        image: vk::Image,
        aspect: vk::ImageAspectFlags,
        mip: u32,
        layer: u32,
    ) -> ResourceState {
        let range = vk::ImageSubresourceRange {
            aspect_mask: aspect,
            base_mip_level: mip,
            level_count: 1,
            base_array_layer: layer,
            layer_count: 1,
        };
        self.state(|device| device.image_region(image, &range))
    }

    /// The state of a byte after all submitted work.
    ///
    /// # Panics
    /// If there is no such byte, or in the null mode.
    pub fn buffer_state(&self, buffer: vk::Buffer, offset: u64) -> ResourceState {
        self.state(|device| device.buffer_region(buffer, offset, 1))
    }

    /// The usage flags that an image was created with.
    ///
    /// # Panics
    /// If the image is not live.
    pub fn image_usage(&self, image: vk::Image) -> vk::ImageUsageFlags {
        self.require(|device| device.image_usage(image))
    }

    /// The format list that an image was created with; empty if it had none.
    ///
    /// # Panics
    /// If the image is not live.
    pub fn view_formats(&self, image: vk::Image) -> Vec<vk::Format> {
        self.require(|device| device.view_formats(image))
    }

    /// The image and subresources of a view.
    ///
    /// # Panics
    /// If the view is not live.
    pub fn view_region(&self, view: vk::ImageView) -> Region {
        self.require(|device| device.view_region(view))
    }

    /// The flags that an image was created with, and the types of its `pNext` chain.
    ///
    /// # Panics
    /// If the image is not live.
    pub fn image_extension(
        &self,
        image: vk::Image,
    ) -> (vk::ImageCreateFlags, Vec<vk::StructureType>) {
        self.require(|device| device.image_extension(image))
    }

    /// The batches in the log.
    pub fn submissions(&self) -> Vec<Submission> {
        self.simulation.lock().log.as_ref().map(|log| log.submissions.clone()).unwrap_or_default()
    }

    /// Returns the batches in the log and forgets them.
    pub fn take_submissions(&self) -> Vec<Submission> {
        self.simulation
            .lock()
            .log
            .as_mut()
            .map(|log| std::mem::take(&mut log.submissions))
            .unwrap_or_default()
    }

    /// The fallible calls in the log.
    pub fn fallible_calls(&self) -> Vec<FallibleCall> {
        self.simulation
            .lock()
            .log
            .as_ref()
            .map(|log| log.fallible_calls.clone())
            .unwrap_or_default()
    }

    /// The number of fallible calls so far, which is the index of the next.
    pub fn fallible_call_count(&self) -> usize {
        self.simulation.lock().faults.calls
    }

    /// The calls that [`Sim::fail_call`] has failed, with their errors.
    pub fn injected_faults(&self) -> Vec<(FallibleCall, vk::Result)> {
        self.simulation.lock().faults.injected.clone()
    }

    /// The barriers and semaphore waits in the log.
    pub fn sync_points(&self) -> Vec<SyncPoint> {
        self.simulation.lock().machine.sync_points.clone().unwrap_or_default()
    }

    /// Checks everything submitted so far again, with one barrier or wait mutated, and returns the
    /// violations of synchronization, layout, ownership and contents. The simulation is unchanged.
    ///
    /// # Panics
    /// If there is no log.
    pub fn try_mutation(&self, index: usize, mutation: Mutation) -> Vec<Violation> {
        self.try_mutations(&[(index, mutation)])
    }

    /// As [`Sim::try_mutation`], with several barriers and waits mutated at once.
    ///
    /// # Panics
    /// If there is no log.
    pub fn try_mutations(&self, mutations: &[(usize, Mutation)]) -> Vec<Violation> {
        let device = self.simulation.lock();
        let mut machine = Machine::new(&device.profile);
        machine.mutations = mutations.iter().copied().collect();
        let log = device.log.as_ref().expect("checking again needs the log");
        log.journal.iter().for_each(|step| machine.step(step));
        machine.report.0
    }

    /// The barriers and waits of a clean run whose removal, each by itself, causes no violation.
    ///
    /// A barrier is needed only if something submitted relies on it, so a test should also perform
    /// the accesses that final barriers prepare for. The time is quadratic in the run length.
    ///
    /// # Panics
    /// If there is no log.
    pub fn needless_barriers(&self) -> Vec<SyncPoint> {
        assert!(self.simulation.lock().log.is_some(), "checking again needs the log");
        let mut points = self.sync_points();
        points.retain(|point| self.try_mutation(point.index, Mutation::Drop).is_empty());
        points
    }
}
