//! The compiler's decisions in words.

use std::ops::Range;

use super::phrase::Phrase;
use super::units::{Bytes, joined};
use crate::plan::{
    AttachmentPlan, Batch, Command, Kept, Load, Need, QueueReason, Rendering, Store, Unmerged,
};
use crate::spelling::outputs;
use crate::text::{Quoted, UniqueNames};
use crate::*;

/// How many later uses of a resource are searched for what became of an unneeded write.
const SEARCH: usize = 64;

/// A plan with the look-ups that wording it takes.
pub(super) struct Narrator<'a> {
    pub graph: &'a Graph,
    pub plan: &'a Plan,
    pub names: UniqueNames<'a>,
    /// The live passes in execution order.
    pub order: Vec<PassId>,
    /// By step, and for the end: how many passes come before it.
    passes_before: Vec<usize>,
    /// By resource: its uses in declared order.
    users: Vec<Vec<(PassId, usize)>>,
    outputs: Vec<bool>,
    cullable_sets: Vec<Option<ResourceId>>,
}

impl<'a> Narrator<'a> {
    pub fn new(graph: &'a Graph, plan: &'a Plan) -> Self {
        let mut users = vec![Vec::new(); graph.resources().len()];
        for pass in graph.pass_ids() {
            for index in graph.uses_of(pass) {
                users[graph.uses()[index].resource.index()].push((pass, index));
            }
        }
        let mut passes_before = vec![0];
        for (number, step) in plan.steps.iter().enumerate() {
            passes_before.push(passes_before[number] + step.passes.len());
        }
        let (names, order) = (UniqueNames::of(graph), plan.order().collect());
        Self {
            graph,
            plan,
            names,
            order,
            passes_before,
            users,
            outputs: outputs(graph),
            cullable_sets: graph.cullable_sets(),
        }
    }

    pub fn pass(&self, id: PassId) -> Quoted<'_> {
        Quoted(self.names.pass(id))
    }

    pub fn resource(&self, id: ResourceId) -> Quoted<'_> {
        Quoted(self.names.resource(id))
    }

    /// The places in [`Narrator::order`] of these steps' passes.
    pub fn places(&self, steps: Range<u32>) -> Range<usize> {
        self.passes_before[steps.start as usize]..self.passes_before[steps.end as usize]
    }

    /// The places of the passes during which a resource is in use.
    pub fn lifetime(&self, id: ResourceId) -> Range<usize> {
        self.plan.resources[id.index()].steps.clone().map_or(0..0, |steps| self.places(steps))
    }

    /// Each transient that takes bytes of the heap or of a slot, with their number.
    pub fn in_heap(&self) -> impl Iterator<Item = (ResourceId, u64)> {
        let backed = self
            .graph
            .resource_ids()
            .zip(&self.plan.resources)
            .filter(|pair| pair.1.object.life == Life::Transient && !pair.1.object.traits.lazy);
        backed.filter_map(|(id, resource)| Some((id, resource.placement?.size)))
    }

    /// By place: the heap bytes in use.
    pub fn live_bytes(&self) -> Vec<u64> {
        let mut changes = vec![(0, 0); self.order.len() + 1];
        for (id, size) in self.in_heap() {
            let lifetime = self.lifetime(id);
            changes[lifetime.start].0 += size;
            changes[lifetime.end].1 += size;
        }
        let totals = changes[..self.order.len()].iter().scan(0, |live, (starting, ending)| {
            *live = *live + starting - ending;
            Some(*live)
        });
        totals.collect()
    }

    fn needer(&self, need: Need) -> Phrase {
        match need {
            Need::Pass(pass) => Phrase::default().pass(self.names.pass(pass)),
            Need::Result => Phrase::default().text("what follows the frame"),
        }
    }

    pub fn writes_of(&self, pass: PassId) -> impl Iterator<Item = usize> {
        self.graph.uses_of(pass).filter(|&index| self.plan.uses[index].effect != Effect::Read)
    }

    pub fn need_for(&self, write: usize) -> Option<Need> {
        let (object, filled) =
            (self.graph.resource(self.graph.uses()[write].resource), &self.plan.uses[write]);
        let planes = filled.part.planes(crate::graph::Planes::of(object));
        (0..2).filter(|&plane| planes.has(plane)).find_map(|plane| filled.needed_by[plane])
    }

    pub fn why_it_runs_or_not(&self, pass: PassId) -> String {
        match self.plan.passes[pass.index()].kept {
            Some(Kept::SideEffects) => "it has side effects".into(),
            Some(Kept::CullingOff) => "culling is off".into(),
            Some(Kept::Writes(id, need)) => {
                format!("{} needs what it writes to {}", self.needer(need), self.resource(id))
            }
            None if self.plan.passes[pass].is_redundant => {
                "it gives initial contents, and what it writes has contents already".into()
            }
            None if self.writes_of(pass).next().is_none() => {
                "it writes nothing, and has no side effects".into()
            }
            None => joined(self.writes_of(pass).map(|write| self.fate_of_write(pass, write)), "; "),
        }
    }

    pub fn fate_of_write(&self, pass: PassId, write: usize) -> Phrase {
        let id = self.graph.uses()[write].resource;
        let (name, part) = (self.names.resource(id), &self.plan.uses[write].part);
        if part.is_empty() {
            return Phrase::default().text("the range is empty, so nothing is written");
        }
        if self.plan.passes[pass].is_redundant {
            return Phrase::default().text("no initial contents are needed");
        }
        if let Some(need) = self.need_for(write) {
            return self.needer(need).text(" needs it");
        }
        let has_live_user = || self.plan.resources[id].steps.is_some();
        if self.cullable_sets[id].is_some() && !has_live_user() {
            return Phrase::default().resource(name).text(" is cullable, and no live pass uses it");
        }
        let users = &self.users[id.index()];
        for &(later, index) in
            users[users.partition_point(|user| user.0 <= pass)..].iter().take(SEARCH)
        {
            let (other, runs) =
                (&self.plan.uses[index], self.plan.passes[later.index()].kept.is_some());
            let same_aspect =
                part.aspects().is_empty() || part.aspects().intersects(other.part.aspects());
            match (runs, other.effect == Effect::Overwrite) {
                (true, true) if other.part.contains(part) => {
                    let overwrites =
                        Phrase::default().pass(self.names.pass(later)).text(" overwrites ");
                    return overwrites.resource(name).text(" before a live pass reads it");
                }
                (false, false) if same_aspect && other.part.meets(part) => {
                    let is_read = Phrase::default().resource(name).text(" is next read by ");
                    return is_read.pass(self.names.pass(later)).text(", which is culled");
                }
                _ => {}
            }
        }
        Phrase::default().text("no live pass reads what it writes to ").resource(name)
    }

    pub fn why_unmerged(&self, unmerged: Unmerged) -> String {
        let why = match unmerged {
            Unmerged::Forbidden => "the options, or one of the two passes, forbid it".into(),
            Unmerged::UnusualScope => {
                "one of the two is split, takes secondary command buffers or extends its scope"
                    .into()
            }
            Unmerged::DifferentArea => {
                "their size, layers, samples or views differ, or their render areas do and they \
                 are no tiles of the same attachments"
                    .into()
            }
            Unmerged::NothingShared => "they have no attachment in common".into(),
            Unmerged::DifferentAttachments => {
                "their attachments differ, and one is not adaptable or the device lacks local read"
                    .into()
            }
            Unmerged::TooManyAttachments => {
                "together they have more colour attachments than the device allows".into()
            }
            Unmerged::Clears(id) => {
                format!("it clears {}, which that scope already holds", self.resource(id))
            }
            Unmerged::Resolved(id) => {
                format!("that scope ends by resolving into {}", self.resource(id))
            }
            Unmerged::Hazard(id) => {
                format!("they need a barrier on {} between them", self.resource(id))
            }
            Unmerged::Ordered => "an explicit order needs a barrier between them".into(),
            Unmerged::SkippedApart => "one can be skipped while the other runs".to_owned(),
        };
        format!("not merged with the raster pass before it: {why}")
    }

    pub fn load_op(
        &self,
        rendering: &Rendering,
        attachment: &AttachmentPlan,
    ) -> (&'static str, &'static str) {
        let discards = self.graph.uses()[attachment.first_use.index()].effect == Effect::Overwrite;
        match attachment.load {
            Load::Load if rendering.is_tiled => ("LOAD", "the pixels between the tiles are kept"),
            Load::DontCare if rendering.is_tiled => ("DONT_CARE", "nothing has written it yet"),
            Load::Load if discards => ("LOAD", "the poison must show where nothing is drawn"),
            Load::Load => ("LOAD", "the pass needs the contents"),
            Load::Clear => ("CLEAR", "the pass clears it"),
            Load::DontCare if discards => ("DONT_CARE", "the pass discards the contents"),
            Load::DontCare => ("DONT_CARE", "nothing has written it yet"),
        }
    }

    pub fn store_op(&self, attachment: &AttachmentPlan) -> (&'static str, String) {
        match attachment.store {
            Store::Store(need) => ("STORE", format!("{} needs it", self.needer(need))),
            Store::DontCare => ("DONT_CARE", "nothing needs it afterwards".into()),
            Store::None => ("NONE", "it is only read".into()),
        }
    }

    /// As a frame file has it.
    pub fn life(&self, id: ResourceId) -> &'static str {
        match self.graph.resource(id).life {
            Life::Transient => "transient",
            Life::Exported => "exported",
            Life::Imported if self.outputs[id.index()] => "output",
            Life::Imported => "imported",
            Life::Tracked => "tracked",
            Life::Streamed => "streamed",
        }
    }

    pub fn why_this_memory(&self, id: ResourceId) -> &'static str {
        let resource = &self.plan.resources[id.index()];
        match resource.object.life {
            Life::Imported | Life::Tracked => "it exists before the frame, outside the heap",
            Life::Streamed => {
                "it exists before the frame; frames keep naming other parts, so all end in one \
                 layout"
            }
            _ if self.users[id.index()].is_empty() => "no pass uses it, so it gets no memory",
            _ if resource.steps.is_none() => "only culled passes use it, so it gets no memory",
            Life::Exported => "it outlives the frame, so it lies outside the heap",
            _ if resource.object.traits.lazy => {
                "it never leaves one rendering scope, so its memory is lazily allocated"
            }
            _ if resource.needs.is_some_and(|needs| needs.dedicated) => {
                "the device needs a block for it alone"
            }
            _ if resource.object.traits.never_alias => "it is marked never to share its bytes",
            _ if !self.plan.options.alias => "aliasing is off, so it shares no bytes",
            Life::Transient => {
                "it may share bytes with whatever ends before it starts, or starts after it ends"
            }
        }
    }
}

pub(super) fn wide(range: &Range<u32>) -> Range<usize> {
    range.start as usize..range.end as usize
}

/// The passes that a batch runs.
pub(super) fn passes_in<'p>(
    plan: &'p Plan,
    batch: &Batch,
) -> impl Iterator<Item = PassId> + use<'p> {
    let steps = plan.commands[wide(&batch.commands)].iter().filter_map(|command| match command {
        Command::Step(step) => Some(&plan.steps[*step]),
        _ => None,
    });
    steps.flat_map(|step| step.passes.iter().copied())
}

pub(super) fn why_this_queue(reason: QueueReason) -> Option<&'static str> {
    Some(match reason {
        QueueReason::Unmarked => return None,
        QueueReason::Marked => "it is marked for this queue",
        QueueReason::Overlaps => "there is graphics work for it to overlap",
        QueueReason::SingleQueue => {
            "it is marked for another queue, but the options ask for a single one"
        }
        QueueReason::NoSuchQueue => "the device lacks the queue that it would run on",
        QueueReason::Unable => "the queue that it would run on can't do what it does",
        QueueReason::TooManySubmissions => {
            "other passes have more to overlap, and moving it too would take too many submissions"
        }
        QueueReason::NothingToOverlap => {
            "on another queue it would overlap too little graphics work to pay for the move"
        }
    })
}

pub(super) fn options(plan: &Plan) -> String {
    let Options {
        schedule,
        queues,
        merge_passes,
        split_barriers,
        lend_history,
        alias,
        cull,
        full_barriers,
        poison,
    } = plan.options;
    let is_measured = plan.measured_forecast().is_some();
    let schedule = match schedule {
        Schedule::Declared => "declared order".into(),
        Schedule::Overlap(Budget::Default) => "overlapped order".into(),
        Schedule::Overlap(Budget::Bytes(bytes)) => {
            format!("overlapped order within {}", Bytes(bytes))
        }
        Schedule::Overlap(Budget::Unlimited) => "overlapped order with no memory budget".into(),
        Schedule::Memory => "order for the least memory".into(),
        Schedule::Random(seed) => format!("random order of seed {seed}"),
    };
    let queues = match queues {
        Queues::Single => "one queue",
        Queues::Marked => "async queues where marked",
        Queues::Automatic if is_measured => "async queues chosen by measured times",
        Queues::Automatic => "async queues chosen by guessed times",
    };
    let switches = [
        (!merge_passes, "no merging"),
        (split_barriers, "split barriers"),
        (lend_history, "lent history"),
        (!alias, "no aliasing"),
        (!cull, "no culling"),
        (full_barriers, "full barriers"),
        (poison, "poisoning"),
    ];
    joined(
        [&*schedule, queues].into_iter().chain(switches.iter().filter(|on| on.0).map(|on| on.1)),
        ", ",
    )
}
