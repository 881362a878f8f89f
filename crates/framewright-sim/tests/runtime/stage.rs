//! Short words for frames written by hand, and for questions about what the device was sent.

pub use ash::vk;
pub use framewright_sim::{Attachment, Barrier, Command, Profile, Submission};
pub use framewright_vulkan::framewright_core::PassKind::{Compute, Foreign, Raster, Transfer};
pub use framewright_vulkan::{Access, Effect, Layout, Queue, State};

pub use crate::imports::{COPIED_TO, Handover};
pub use crate::script::*;
pub use crate::ways::{Start, Way};
pub use crate::world::{Outcome, Run, World};

pub fn sampled() -> Way {
    Way::named(Access::SAMPLED, Raster)
}

pub fn dispatch(access: Access) -> Way {
    Way::named(access, Compute)
}

pub fn cleared() -> Way {
    Way::color(Start::Clear)
}

impl Script {
    pub fn transient(&mut self, name: &str, format: vk::Format) -> usize {
        self.add(name, Shape::image(format), Origin::Transient)
    }

    pub fn screen(&mut self) -> usize {
        self.add("screen", Shape::image(SCREEN), Origin::Screen(0))
    }

    /// Adds a pass that is never culled or merged. One that draws to nothing gets a render area.
    pub fn kept(
        &mut self,
        name: &str,
        kind: framewright_vulkan::framewright_core::PassKind,
        uses: &[(usize, Way)],
    ) -> &mut Step {
        let step = self.pass(name, kind, uses);
        (step.side_effects, step.never_merge) = (true, true);
        if kind == Raster && !uses.iter().any(|(_, way)| way.is_attachment()) {
            step.area = Some(framewright_vulkan::Outside::Dead);
        }
        step
    }
}

impl World {
    pub fn plain(profile: Profile) -> Self {
        Self::new(profile, Roster::default())
    }

    /// With one import, whose pieces arrive in these states.
    pub fn importing(
        profile: Profile,
        shape: Shape,
        states: Vec<(Piece, State)>,
        handover: Handover,
    ) -> Self {
        let mut world = Self::new(profile, Roster { imports: vec![shape], ..Roster::default() });
        world.renew(0, states, handover);
        world
    }

    /// Runs a frame, and gives what the device was sent for it.
    #[track_caller]
    pub fn play(&mut self, script: &Script) -> Sent {
        self.rig.sim.take_submissions();
        let outcome = self.run(script, Run::default()).unwrap();
        let points = self.rig.sim.sync_points()[outcome.sync_points.clone()].to_vec();
        Sent { batches: self.rig.sim.take_submissions(), points, outcome }
    }
}

/// Runs one frame on a device of its own.
#[track_caller]
pub fn play(profile: Profile, script: &Script) -> Sent {
    let mut world = World::plain(profile);
    let sent = world.play(script);
    world.finish();
    sent
}

pub struct Sent {
    pub batches: Vec<Submission>,
    points: Vec<framewright_sim::SyncPoint>,
    pub outcome: Outcome,
}

impl Sent {
    /// The barriers on the resource of this name, in order.
    pub fn barriers(&self, name: &str) -> Vec<&Barrier> {
        self.points
            .iter()
            .filter(|point| point.name == name)
            .filter_map(|point| point.barrier())
            .collect()
    }

    pub fn commands(&self) -> impl Iterator<Item = &Command> {
        self.batches.iter().flat_map(|batch| &batch.commands)
    }

    /// The first attachment of each rendering scope that has one.
    pub fn attachments(&self) -> Vec<&Attachment> {
        let first = self.commands().filter_map(|command| match command {
            Command::BeginRendering(rendering) => rendering.attachments().next(),
            _ => None,
        });
        first.collect()
    }

    /// Their load and store ops.
    pub fn ops(&self) -> Vec<(vk::AttachmentLoadOp, vk::AttachmentStoreOp)> {
        self.attachments()
            .iter()
            .map(|attachment| (attachment.load_op, attachment.store_op))
            .collect()
    }

    /// Whether two transients have bytes in common.
    pub fn share_bytes(&self, items: [usize; 2]) -> bool {
        let [a, b] = items.map(|item| self.outcome.plan.resources[item].placement.unwrap());
        a.block == b.block && a.offset < b.offset + b.size && b.offset < a.offset + a.size
    }
}
