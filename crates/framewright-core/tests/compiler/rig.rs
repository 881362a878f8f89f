//! Short ways to declare small frames, and plans as text.

use std::fmt::Write;

pub use expect_test::expect;
pub use framewright_core::PassKind::{Compute, Foreign, Raster, Transfer};
pub use framewright_core::plan::*;
pub use framewright_core::*;

pub const SAMPLED_LATER: State = State::sampled(Stages::FRAGMENT_SHADER);

pub fn image_of(format: &str) -> Resource {
    Resource::image(Format::from_name(format).unwrap(), Extent::new(64, 64))
}

pub fn rgba() -> Resource {
    image_of("R8G8B8A8_UNORM")
}

pub fn images<const N: usize>(graph: &mut Graph, names: [&str; N]) -> [Image; N] {
    names.map(|name| graph.image(name, rgba()))
}

/// An engine's own colour image, with every usage.
pub fn import(graph: &mut Graph, name: &str, state: State) -> Image {
    let image_usage = ImageUsage::all() - ImageUsage::TRANSIENT_ATTACHMENT;
    let image = graph.image(name, Resource { life: Life::Imported, image_usage, ..rgba() });
    graph.enters(image, state);
    image
}

/// A compute pass that samples some images and overwrites others. It has side effects if it writes
/// none.
pub fn dispatch(graph: &mut Graph, name: &str, reads: &[Image], writes: &[Image]) -> PassHandle {
    dispatch_on(Queue::Graphics, graph, name, reads, writes)
}

pub fn dispatch_on(
    queue: Queue,
    graph: &mut Graph,
    name: &str,
    reads: &[Image],
    writes: &[Image],
) -> PassHandle {
    let mut pass = graph.pass(name, Compute);
    (pass.settings().queue, pass.settings().side_effects) = (queue, writes.is_empty());
    for (images, access) in [(reads, Access::SAMPLED), (writes, Access::STORAGE_WRITE)] {
        for &image in images {
            pass.uses(image, access);
        }
    }
    pass.handle()
}

/// A pass that is never culled.
pub fn kept<'g>(graph: &'g mut Graph, name: &str, kind: PassKind) -> PassDeclaration<'g> {
    let mut pass = graph.pass(name, kind);
    pass.settings().side_effects = true;
    pass
}

/// A plan beside its graph.
pub struct Compiled<'g> {
    pub graph: &'g Graph,
    pub plan: Plan,
}

pub fn compiled(graph: &Graph) -> Compiled<'_> {
    compiled_with(graph, |_, _| {})
}

pub fn compiled_with(
    graph: &Graph,
    change: impl FnOnce(&mut Options, &mut Abilities),
) -> Compiled<'_> {
    let (mut options, mut device) = (Options::default(), NominalDevice::default());
    change(&mut options, &mut device.abilities);
    Compiled { graph, plan: compile(graph, &options, &mut device).unwrap() }
}

impl Compiled<'_> {
    pub fn order(&self) -> Vec<&str> {
        self.plan.order().map(|pass| self.graph.pass_name(pass)).collect()
    }

    pub fn pass(&self, name: &str) -> &PassPlan {
        &self.plan.passes[self.graph.find_pass(name).unwrap().index()]
    }

    pub fn resource(&self, name: &str) -> &ResourcePlan {
        &self.plan.resources[self.graph.find_resource(name).unwrap().index()]
    }

    pub fn edges(&self) -> Vec<(&str, &str, Hazard)> {
        let name = |pass| self.graph.pass_name(pass);
        self.plan
            .edges(self.graph)
            .iter()
            .map(|edge| (name(edge.from), name(edge.to), edge.hazard))
            .collect()
    }

    pub fn share_bytes(&self, a: &str, b: &str) -> bool {
        let placements = self.resource(a).placement.zip(self.resource(b).placement);
        placements.is_some_and(|(a, b)| overlap(a, b))
    }

    /// Every batch, barrier and step, a line each, with Vulkan's names shortened.
    pub fn script(&self) -> String {
        let mut text = String::new();
        for (number, batch) in self.plan.batches.iter().enumerate() {
            if self.plan.batches.len() > 1 {
                let waits = batch.waits.0.iter().flatten().map(|batch| format!(", after {batch}"));
                writeln!(text, "== batch {number} on {}{}", batch.queue, waits.collect::<String>())
                    .unwrap();
            }
            for command in
                &self.plan.commands[batch.commands.start as usize..batch.commands.end as usize]
            {
                let (line, barriers) = match command.clone() {
                    Command::FlushHeap => continue,
                    Command::Barriers(barriers) => ("barrier".into(), barriers),
                    Command::SetEvent(event, barriers) => (format!("set event {event}"), barriers),
                    Command::WaitEvent(event, _) => (format!("wait for event {event}"), 0..0),
                    Command::Step(step) => (self.step(&self.plan.steps[step]), 0..0),
                };
                writeln!(text, "{line}").unwrap();
                barriers
                    .for_each(|index| text += &self.barrier(&self.plan.barriers[index as usize]));
            }
        }
        let short = [
            ("EARLY_FRAGMENT_TESTS|LATE_FRAGMENT_TESTS", "TESTS"),
            ("DEPTH_STENCIL_", "DEPTH_"),
            ("_ATTACHMENT", ""),
            ("_OPTIMAL", ""),
            ("_SHADER", ""),
            ("SHADER_", ""),
            (" / NONE", ""),
            (" / ", "/"),
        ];
        short.iter().fold(text, |text, (long, short)| text.replace(long, short))
    }

    fn barrier(&self, barrier: &Barrier) -> String {
        let Barrier { hazard, source, destination, layouts: [old, new], .. } = barrier;
        let name = barrier.resource.map_or("all", |id| self.graph.resource_name(id));
        let part = match (&barrier.part, barrier.resource) {
            (Some(part), Some(id)) if *part == Part::whole(self.graph.resource(id)) => {
                String::new()
            }
            (Some(part), _) => format!(" ({part})"),
            (None, _) => " (global)".into(),
        };
        let layouts = if old == new { String::new() } else { format!(", {old} -> {new}") };
        let families =
            barrier.families.map_or(String::new(), |[from, to]| format!(", family {from} -> {to}"));
        format!("  {hazard:?} {name}{part}: {source} -> {destination}{layouts}{families}\n")
    }

    fn step(&self, step: &Step) -> String {
        if let Some(id) = step.poisons {
            return format!("poison {}", self.graph.resource_name(id));
        }
        let passes: Vec<_> = step.passes.iter().map(|&pass| self.graph.pass_name(pass)).collect();
        let mut line = format!("run {}", passes.join(" + "));
        let name = |id: UseId| self.graph.resource_name(self.graph.uses()[id.index()].resource);
        for attachment in
            step.rendering.iter().flat_map(|r| r.colors.iter().chain(&r.depth).chain(&r.stencil))
        {
            let store = format!("{:?}", attachment.store);
            let store = store.split('(').next().unwrap();
            write!(line, ", {} {:?}/{store}", name(attachment.first_use), attachment.load).unwrap();
            attachment
                .resolve
                .iter()
                .for_each(|&target| write!(line, " into {}", name(target)).unwrap());
        }
        line
    }
}

pub fn overlap(a: Placement, b: Placement) -> bool {
    a.block == b.block && a.offset < b.offset + b.size && b.offset < a.offset + a.size
}
