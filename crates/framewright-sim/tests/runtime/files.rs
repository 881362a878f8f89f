//! The sample frames in `frames/`, as scripts.

use framewright_vulkan::framewright_core::file::{FileLife, FileResource, FileUse, FrameFile};
use framewright_vulkan::framewright_core::{PassKind, Role};
use framewright_vulkan::*;

use crate::script::*;
use crate::ways::{Start, Way};

pub const NAMES: [&str; 4] = ["textbook", "streaming_msaa", "deferred_async", "forward_post"];

fn shape_of(resource: &FileResource) -> Shape {
    let Some(format) = resource.format else {
        return Shape::buffer(1, resource.size.unwrap() as u32);
    };
    let [mips, layers, samples] =
        [resource.mips, resource.layers, resource.samples].map(|count| count.unwrap_or(1));
    Shape {
        extent: resource.extent.unwrap(),
        mips,
        layers,
        samples,
        ..Shape::image(format.to_vk())
    }
}

fn way_of(used: &FileUse, kind: PassKind, item_named: impl Fn(&str) -> usize) -> Way {
    let (role, effect) = (used.kind.role, used.kind.effect);
    let start = if effect == Effect::Update { Start::Keep } else { Start::Clear };
    match role {
        Role::Color => Way::color(start),
        Role::Depth if effect != Effect::Read => Way::depth(start),
        Role::Resolve => Way::resolve(item_named(used.from.as_ref().unwrap())),
        _ => {
            let way = Way::named(Access::new(role, effect), kind);
            let in_shader = matches!(role, Role::Sampled | Role::Storage | Role::Uniform);
            used.stage.filter(|_| in_shader).map_or(way, |stage| way.at(stage))
        }
    }
}

/// What a file imports or outputs is persistent here, so that its state carries from frame to
/// frame.
pub fn load(name: &str) -> (Roster, Script) {
    let path = format!("{}/../../frames/{name}.json", env!("CARGO_MANIFEST_DIR"));
    let file = FrameFile::parse(&std::fs::read_to_string(path).unwrap()).unwrap();
    let (mut roster, mut script) = (Roster::default(), Script::default());
    for resource in &file.resources {
        let (shape, lasts) = (shape_of(resource), resource.life != FileLife::Transient);
        script.add(
            &resource.name,
            shape,
            if lasts { Origin::Persistent(roster.persistents.len()) } else { Origin::Transient },
        );
        roster.persistents.extend(lasts.then_some(shape));
    }
    let item_named =
        |name: &str| file.resources.iter().position(|resource| resource.name == name).unwrap();
    for (pass, declared) in file.passes.iter().zip(file.graph().unwrap().passes()) {
        let uses = pass
            .uses
            .iter()
            .map(|used| (item_named(&used.resource), way_of(used, declared.kind, item_named)));
        let step = script.pass(&pass.name, declared.kind, &uses.collect::<Vec<_>>());
        (step.queue, step.side_effects) = (pass.queue, pass.side_effects);
        step.area = (declared.kind == PassKind::Raster
            && !step.uses.iter().any(|used| used.way.is_attachment()))
        .then_some(Outside::Dead);
        for (Use { piece, .. }, used) in step.uses.iter_mut().zip(&pass.uses) {
            for (range, given) in [(&mut piece.mips, used.mips), (&mut piece.layers, used.layers)] {
                given.into_iter().for_each(|[first, count]| *range = first..first + count);
            }
            if used.kind.role == Role::Sampled && piece.aspects.contains(Aspects::DEPTH) {
                piece.aspects = Aspects::DEPTH;
            }
        }
    }
    (roster, script)
}
