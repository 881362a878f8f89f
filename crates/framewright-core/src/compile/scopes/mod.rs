//! Describes each rendering scope.
//!
//! **Problem.** A scope needs its attachments, with load and store ops that move no more bytes than
//! they must. Where passes with different attachments share one, each must be told how it sees
//! them.
//!
//! **Method.** An attachment's first use decides its load op, and its last its store op, by whether
//! anything needs the contents. `mappings` numbers each pass's outputs and inputs, and adds the
//! barrier that a local read needs. `tiles` turns the clears of passes with different render areas
//! into commands.
//!
//! **Invariants.** Just the steps that draw have a scope. A scope has a mapping for each of its
//! passes or for none, and no more colour attachments than the device allows.

mod mappings;
mod tiles;
mod values;

use smallvec::SmallVec;
pub use values::check_values;

use super::Input;
use super::cull::Live;
use super::resolve::{Resolved, Target, Uses};
use super::schedule::Order;
use super::scratch::List;
use super::steps::Steps;
use crate::plan::{AttachmentPlan, Load, Rendering, Store};
use crate::{Aspects, Effect, Graph, Layout, Life, PassId, PassKind, Rect, UseId};

pub(super) struct Scopes<'a> {
    /// By step.
    pub renderings: List<'a, Option<Box<Rendering>>>,
    /// The barriers inside them.
    pub barriers: u32,
    /// What they move if they render to whole attachments.
    pub traffic: Traffic,
}

/// Nominal bytes that load ops, and store and resolve ops, move.
#[derive(Clone, Copy, Default)]
pub(crate) struct Traffic {
    pub loaded: u64,
    pub stored: u64,
}

struct Describer<'a> {
    input: Input<'a>,
    uses: &'a Uses<'a>,
    live: &'a Live<'a>,
    steps: &'a Steps<'a>,
}

pub(super) fn describe_scopes<'a>(
    input: Input<'a>,
    uses: &Uses<'_>,
    live: &Live,
    steps: &Steps,
    order: &Order<'_>,
) -> Scopes<'a> {
    let describer = Describer { input, uses, live, steps };
    let renderings = input.scratch.list(order.sequence.steps.len());
    let mut scopes = Scopes { renderings, barriers: 0, traffic: Traffic::default() };
    for step in order.sequence.steps {
        let draws = step
            .passes
            .first()
            .is_some_and(|&pass| input.graph.passes()[pass].kind == PassKind::Raster);
        let rendering = draws.then(|| describer.describe(step.passes));
        if let Some(rendering) = &rendering {
            debug_assert!([0, step.passes.len()].contains(&rendering.mappings.len()));
            debug_assert!(rendering.colors.len() <= input.abilities.color_attachments());
            count_traffic(input.graph, rendering, rendering.extent.into(), &mut scopes.traffic);
            let with_barrier =
                rendering.mappings.iter().filter(|mapping| mapping.barrier.is_some());
            scopes.barriers += with_barrier.count() as u32;
        }
        scopes.renderings.push(rendering);
    }
    scopes
}

impl Describer<'_> {
    fn describe(&self, passes: &[PassId]) -> Box<Rendering> {
        let Target { extent, layers, samples } = self.uses.targets[passes[0]];
        let mut rendering = Box::new(Rendering {
            extent,
            layers,
            samples,
            colors: SmallVec::new(),
            depth: None,
            stencil: None,
            mappings: Vec::new(),
            is_tiled: false,
            tile_clears: Vec::new(),
        });
        rendering.is_tiled = passes.len() > 1 && self.are_tiles(passes);
        for &pass in passes {
            for (id, used) in self.uses.of(pass) {
                if used.is_drawn_to() || self.steps.merging.is_local(id) {
                    self.attach(pass, id, used, &mut rendering);
                }
            }
        }
        if rendering.is_tiled {
            rendering.tile_clears = self.tile_clears(passes, &rendering);
        } else if passes.len() > 1 {
            rendering.mappings = self.mappings(passes, &rendering);
        }
        rendering
    }

    /// Adds what one use means for its attachment's ops.
    fn attach(&self, pass: PassId, id: UseId, used: &Resolved, rendering: &mut Rendering) {
        let resolve = if rendering.samples > 1 { self.uses.resolve_of(pass, id) } else { None };
        let new = AttachmentPlan {
            first_use: id,
            load: self.load_op(id, used, rendering),
            store: Store::None,
            resolve: None,
        };
        let end = |attachment: &mut AttachmentPlan, aspect: Aspects, plane: usize| {
            // Any other store op counts as a write, which a scope that only reads must not make.
            if used.effect != Effect::Read || attachment.store != Store::None {
                attachment.store =
                    self.live.needed_by[id][plane].map_or(Store::DontCare, Store::Store);
            }
            attachment.resolve =
                resolve.filter(|&target| self.uses[target].part.aspects().contains(aspect));
        };
        let aspects = used.part.aspects();
        if aspects.contains(Aspects::COLOR) {
            let slot = self.color_slot(rendering, used).unwrap_or(rendering.colors.len());
            if slot == rendering.colors.len() {
                rendering.colors.push(new);
            }
            end(&mut rendering.colors[slot], Aspects::COLOR, 0);
        }
        if aspects.contains(Aspects::DEPTH) {
            end(rendering.depth.get_or_insert(new), Aspects::DEPTH, 0);
        }
        if aspects.contains(Aspects::STENCIL) {
            let last_plane = self.input.graph.resource(used.resource).planes() - 1;
            end(rendering.stencil.get_or_insert(new), Aspects::STENCIL, last_plane);
        }
    }

    fn load_op(&self, id: UseId, used: &Resolved, rendering: &Rendering) -> Load {
        let graph = self.input.graph;
        // Poison shows which pixels a pass fails to draw only if it is loaded.
        let is_poisoned =
            self.input.options.poison && graph.resource(used.resource).life == Life::Transient;
        // A load op reaches only the render area, so what is declared for that decides, even where
        // the use keeps the pixels outside it. That of a tiled scope reaches beyond the pass's.
        let declared = &graph.uses()[id];
        // In a feedback loop any other op would be a write that races with the shader's reads.
        let is_in_loop = used.layout == Layout::ATTACHMENT_FEEDBACK_LOOP_OPTIMAL_EXT;
        let keeps_contents = is_in_loop
            || ((declared.effect == Effect::Update || rendering.is_tiled)
                && !self.uses.finds_nothing[id]);
        if declared.clears && !rendering.is_tiled {
            Load::Clear
        } else if declared.effect == Effect::Read || is_poisoned || keeps_contents {
            Load::Load
        } else {
            Load::DontCare
        }
    }

    fn color_slot(&self, rendering: &Rendering, used: &Resolved) -> Option<usize> {
        rendering
            .colors
            .iter()
            .position(|color| self.uses[color.first_use].is_same_attachment(used))
    }
}

/// Adds the bytes that a scope loads and stores. Load, store and resolve ops touch only `area`.
pub(crate) fn count_traffic(
    graph: &Graph,
    rendering: &Rendering,
    area: Rect,
    traffic: &mut Traffic,
) {
    let pixels = u64::from(area.size[0]) * u64::from(area.size[1]);
    let pixels = pixels.saturating_mul(rendering.layers.into());
    let mut count = |attachment: &AttachmentPlan, texel_bytes: u64| {
        let resolved = pixels * texel_bytes;
        let all_samples = resolved * u64::from(rendering.samples);
        if attachment.load == Load::Load {
            traffic.loaded += all_samples;
        }
        if matches!(attachment.store, Store::Store(_)) {
            traffic.stored += all_samples;
        }
        if attachment.resolve.is_some() {
            traffic.stored += resolved;
        }
    };
    let image_of =
        |attachment: &AttachmentPlan| graph.resource(graph.uses()[attachment.first_use].resource);
    for color in &rendering.colors {
        count(color, image_of(color).format.bytes(1, 1));
    }
    if let Some(depth) = &rendering.depth {
        let image = image_of(depth);
        let bytes = image.format.bytes(1, 1);
        // Stencil is one byte, and is counted by itself.
        count(depth, if image.planes() == 2 { (bytes - 1).min(4) } else { bytes });
    }
    if let Some(stencil) = &rendering.stencil {
        count(stencil, 1);
    }
}
