//! Random frames, for tests and benchmarks.

use fastrand::Rng;

use super::*;
use crate::{Effect, Extent, Format, Queue, Role, Stages};

/// Passes mostly read and overwrite the newest so many resources.
const RECENT: usize = 12;

impl FrameFile {
    /// A frame of `passes` passes and a final one, with mixed sizes, mips, overwrites and dead
    /// ends. Two passes in five draw, and the rest are marked for the compute queue. Images are
    /// `side` texels across, or a half or a quarter of that. The same arguments give the same
    /// frame.
    pub fn random(seed: u64, passes: usize, side: u32) -> Self {
        let mut rng = Rng::with_seed(seed);
        let mut file = Self::new(&format!("random{seed}"));
        for number in 0..passes {
            let draws = rng.f64() < 0.4;
            let made = &mut file.resources;
            let recent = made.len().saturating_sub(RECENT)..made.len();
            let inputs = pick_inputs(&mut rng, recent.clone());
            let mut uses: Vec<_> = inputs.iter().map(|&input| read(&made[input], draws)).collect();

            let spare: Vec<_> = recent
                .filter(|old| !inputs.contains(old) && made[*old].kind == ResourceKind::Image)
                .collect();
            let (target, effect) = if !spare.is_empty() && rng.f64() < 0.25 {
                (
                    spare[below(&mut rng, spare.len())],
                    if rng.bool() { Effect::Update } else { Effect::Overwrite },
                )
            } else {
                made.push(new_target(&mut rng, format!("r{number}"), side, draws));
                (made.len() - 1, Effect::Overwrite)
            };
            uses.push(write(&made[target], effect, draws));
            let queue = if draws { Queue::Graphics } else { Queue::Compute };
            file.passes.push(FilePass {
                name: format!("p{number}"),
                queue,
                uses,
                ..FilePass::default()
            });
        }

        let out =
            FileResource { life: FileLife::Output, ..image("out".into(), "R8G8B8A8_UNORM", side) };
        let newest = &file.resources[file.resources.len().saturating_sub(6)..];
        let uses = newest.iter().map(|input| read(input, true)).chain([write(
            &out,
            Effect::Overwrite,
            true,
        )]);
        file.passes.push(FilePass {
            name: "final".into(),
            uses: uses.collect(),
            ..FilePass::default()
        });
        file.resources.insert(0, out);
        file
    }
}

/// Draws 32 bits, so that a seed means the same on every target.
fn below(rng: &mut Rng, count: usize) -> usize {
    rng.u32(..count as u32) as usize
}

/// One to three of the recent resources and one of any age.
fn pick_inputs(rng: &mut Rng, recent: std::ops::Range<usize>) -> Vec<usize> {
    let any = (recent.end > 0).then(|| below(rng, recent.end));
    let mut candidates: Vec<_> = recent.chain(any).collect();
    let mut inputs = Vec::new();
    for _ in 0..candidates.len().min(1 + below(rng, 3)) {
        let picked = candidates.swap_remove(below(rng, candidates.len()));
        if !inputs.contains(&picked) {
            inputs.push(picked);
        }
    }
    inputs
}

fn new_target(rng: &mut Rng, name: String, side: u32, draws: bool) -> FileResource {
    let side = (side >> below(rng, 3)).max(1);
    if !draws && rng.f64() < 0.2 {
        let size = Some(u64::from(side).pow(2).saturating_mul(4));
        return FileResource { name, kind: ResourceKind::Buffer, size, ..FileResource::default() };
    }
    let format = ["R8G8B8A8_UNORM", "R16G16B16A16_SFLOAT", "R32_SFLOAT"][below(rng, 3)];
    let mips = (!draws && below(rng, 3) == 0).then(|| Extent::new(side, side).full_mips().min(3));
    FileResource { mips, ..image(name, format, side) }
}

fn image(name: String, format: &str, side: u32) -> FileResource {
    FileResource {
        name,
        format: Format::from_name(format),
        extent: Some(Extent::new(side, side)),
        ..Default::default()
    }
}

fn used(resource: &FileResource, role: Role, effect: Effect, stage: Option<Stages>) -> FileUse {
    FileUse {
        resource: resource.name.clone(),
        kind: UseKind { role, effect },
        stage,
        ..FileUse::default()
    }
}

fn read(resource: &FileResource, draws: bool) -> FileUse {
    let role = if resource.kind == ResourceKind::Buffer { Role::Storage } else { Role::Sampled };
    used(
        resource,
        role,
        Effect::Read,
        Some(if draws { Stages::FRAGMENT_SHADER } else { Stages::COMPUTE_SHADER }),
    )
}

fn write(resource: &FileResource, effect: Effect, draws: bool) -> FileUse {
    match draws {
        true => FileUse { mips: Some([0, 1]), ..used(resource, Role::Color, effect, None) },
        false => used(resource, Role::Storage, effect, Some(Stages::COMPUTE_SHADER)),
    }
}
