//! The frame's histories, where they are to lend their bytes. Only the runtime's own can do that,
//! so they stand in for the imports that the file pairs.

use framewright_core::*;
use framewright_vulkan::{History, HistoryDesc, Persistent, Runtime};

use super::imports::{Declared, describe_buffer, describe_image};

#[derive(Clone, Copy)]
enum Ring {
    Images(History<Image>),
    Buffers(History<Buffer>),
}

/// A history of the runtime's, and the resources of the frame that it stands for.
pub struct Paired {
    ring: Ring,
    /// The current one first, and then ever older ones.
    pub members: Vec<ResourceId>,
    /// Whether each frame moves the members one place back.
    moves_on: bool,
}

impl Paired {
    pub fn create(runtime: &mut Runtime, graph: &Graph, plan: &Plan) -> Vec<Self> {
        let create = |history: &plan::HistoryPlan| {
            let mut members: Vec<_> =
                std::iter::successors(Some(history.oldest), |&id| graph.newer_than(id)).collect();
            members.reverse();
            let mut all = *graph.resource(history.current);
            for member in members.iter().map(|&id| graph.resource(id)) {
                all.image_usage |= member.image_usage;
                all.image_flags |= member.image_flags;
                all.buffer_usage |= member.buffer_usage;
                all.traits.concurrent |= member.traits.concurrent;
                all.traits.never_alias |= member.traits.never_alias;
            }
            let writes_current = |index: usize| {
                graph.uses()[index].resource == history.current
                    && plan.uses[index].effect != Effect::Read
            };
            let moves_on = plan.live().flat_map(|pass| graph.uses_of(pass)).any(writes_current);
            Self { ring: Ring::create(runtime, &all, members.len() as u32 - 1), members, moves_on }
        };
        plan.histories.iter().map(create).collect()
    }

    /// Puts it in the place of its imports, in the frame's own graph.
    pub fn rebind(&self, declared: &mut Declared<'_>) {
        let (graph, members) = (declared.graph(), self.members.iter());
        match self.ring {
            Ring::Images(history) => {
                let images: Vec<_> = members.filter_map(|&id| graph.as_image(id)).collect();
                declared.rebind_history(&images, history);
            }
            Ring::Buffers(history) => {
                let buffers: Vec<_> = members.filter_map(|&id| graph.as_buffer(id)).collect();
                declared.rebind_history(&buffers, history);
            }
        }
    }

    /// Declares the member at some place in another graph.
    pub fn bring_into(&self, graph: &mut Declared<'_>, name: &str, place: usize) -> ResourceId {
        match (self.ring, place as u32) {
            (Ring::Images(history), 0) => graph.history([name; 2], history).current.id(),
            (Ring::Buffers(history), 0) => graph.history([name; 2], history).current.id(),
            (Ring::Images(history), back) => graph.older(name, history, back).id(),
            (Ring::Buffers(history), back) => graph.older(name, history, back).id(),
        }
    }

    /// Where a frame leaves what it had at `place`. The oldest member's contents go if it moves on.
    pub fn place_after_frame(&self, place: usize) -> Option<usize> {
        Some(place + usize::from(self.moves_on)).filter(|&place| place < self.members.len())
    }

    pub fn handle(&self) -> Persistent {
        match self.ring {
            Ring::Images(history) => history.into(),
            Ring::Buffers(history) => history.into(),
        }
    }
}

impl Ring {
    fn create(runtime: &mut Runtime, member: &Resource, frames: u32) -> Self {
        let never_alias = member.traits.never_alias;
        if member.is_image() {
            let desc = describe_image(member);
            let desc = if never_alias { desc.never_alias() } else { desc };
            return Self::Images(runtime.create_history(HistoryDesc::new(desc).frames(frames)));
        }
        let desc = describe_buffer(member);
        let desc = if never_alias { desc.never_alias() } else { desc };
        Self::Buffers(runtime.create_history(HistoryDesc::new(desc).frames(frames)))
    }
}
