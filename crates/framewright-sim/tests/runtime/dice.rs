//! Draws shapes, states and options from a seed.

use std::ops::Range;

use ash::vk;
use fastrand::Rng;
use framewright_vulkan::framewright_core::PassKind;
use framewright_vulkan::*;

use crate::script::*;
use crate::ways::{Form, STARTS, Way, states_for};

pub struct Dice(pub Rng);

impl Dice {
    pub fn percent(&mut self, chance: u32) -> bool {
        self.0.u32(..100) < chance
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.0.usize(..choices.len())].clone()
    }

    fn range(&mut self, count: u32) -> Range<u32> {
        let start = self.0.u32(..count);
        if self.percent(50) { 0..count } else { start..self.0.u32(start + 1..=count) }
    }

    pub fn piece(&mut self, shape: &Shape) -> Piece {
        Piece {
            aspects: shape.aspects(),
            mips: self.range(shape.mips),
            layers: self.range(shape.layers),
        }
    }

    pub fn shape(&mut self) -> Shape {
        let mut shape = Shape::image(self.pick(&[COLOR, COLOR, COLOR, DEPTH, DEPTH_STENCIL]));
        match self.0.u32(..20) {
            0..7 => {
                shape =
                    Shape::buffer(self.pick(&[1, 1, 2, 4, 4, 24]), self.pick(&[256, 1024, 4096]))
            }
            7..12 => {
                (shape.mips, shape.layers) = self.pick(&[(3, 1), (1, 3), (2, 2), (3, 2), (2, 10)])
            }
            12 => shape.samples = 4,
            13 => shape.extent = shape.extent / 2,
            14 => {
                shape = Shape {
                    extent: Extent { depth: 4, ..shape.extent },
                    mips: 2,
                    ..Shape::image(COLOR)
                }
            }
            _ => {}
        }
        Shape {
            concurrent: self.percent(20),
            never_alias: self.percent(3),
            extended: self.percent(10),
            ..shape
        }
    }

    pub fn roster(&mut self) -> Roster {
        let history =
            Shape { mips: self.pick(&[1, 2]), concurrent: self.percent(20), ..Shape::image(COLOR) };
        Roster {
            imports: vec![self.shape(), self.shape()],
            persistents: vec![self.shape(), self.shape()],
            history,
            ..Roster::default()
        }
    }

    pub fn queue(&mut self) -> Queue {
        self.pick(&[Queue::Graphics, Queue::Graphics, Queue::Compute, Queue::Transfer])
    }

    pub fn state(&mut self, shape: &Shape) -> State {
        let queue = self.queue();
        let state = self.pick(&states_for(shape, queue));
        if self.percent(8) { state.discarded() } else { state }
    }

    /// Entry states for pieces that don't overlap. `outsider` is a family that the runtime lacks.
    pub fn entry_states(&mut self, shape: &Shape, outsider: Option<u32>) -> Vec<(Piece, State)> {
        let whole = shape.whole();
        if let Some(family) = outsider.filter(|_| self.percent(30)) {
            return vec![(whole, self.state(shape).owned_by(family))];
        }
        let (mip, layer) = (self.0.u32(..shape.mips), self.0.u32(..shape.layers));
        let mut pieces = match self.percent(50) {
            true => vec![whole],
            false => vec![
                Piece { mips: 0..mip, ..whole.clone() },
                Piece { mips: mip..shape.mips, layers: 0..layer, ..whole.clone() },
                Piece { mips: mip..shape.mips, layers: layer..shape.layers, ..whole },
            ],
        };
        pieces.retain(|piece| piece.cells().next().is_some() && self.percent(92));
        let family = if self.percent(10) { vk::QUEUE_FAMILY_EXTERNAL } else { State::NO_FAMILY };
        pieces.into_iter().map(|piece| (piece, self.state(shape).owned_by(family))).collect()
    }

    pub fn options(&mut self) -> Options {
        let (seed, budget) = (self.0.u64(..), Budget::Bytes(self.0.u64(..40_000)));
        let reordered = if seed % 3 == 0 { Schedule::Memory } else { Schedule::Random(seed) };
        let overlap = Schedule::Overlap(self.pick(&[Budget::Default, Budget::Unlimited, budget]));
        Options {
            schedule: self.pick(&[Schedule::Declared, Schedule::Declared, overlap, reordered]),
            queues: self.pick(&[Queues::Single, Queues::Marked, Queues::Marked, Queues::Automatic]),
            merge_passes: self.percent(90),
            split_barriers: self.percent(30),
            lend_history: seed % 4 != 0,
            alias: self.percent(90),
            cull: self.percent(85),
            full_barriers: self.percent(5),
            poison: self.percent(8),
        }
    }

    /// A script that names other layers and bytes of what outlasts the frame, as streaming does.
    /// Parts that overlapped still do, and no others.
    pub fn moved(&mut self, script: &Script) -> Script {
        let mut script = script.clone();
        for (index, item) in script.items.iter_mut().enumerate() {
            if !matches!(item.origin, Origin::Import(_) | Origin::Persistent(_) | Origin::Upload) {
                continue;
            }
            let uses = script
                .steps
                .iter_mut()
                .flat_map(|step| &mut step.uses)
                .filter(|used| used.item == index);
            let pieces = uses
                .map(|used| &mut used.piece)
                .chain(item.exits.iter_mut().map(|exit| &mut exit.0));
            let all = 0..item.shape.layers;
            let mut runs: Vec<_> =
                pieces.map(|piece| &mut piece.layers).filter(|layers| **layers != all).collect();
            // Turns the layers round at a place that no part crosses.
            let is_free =
                |cut: &u32| runs.iter().all(|run| !(run.start + 1..run.end).contains(cut));
            let cut = self.pick(&all.clone().filter(is_free).collect::<Vec<_>>());
            for run in &mut runs {
                let start = (run.start + all.end - cut) % all.end;
                **run = start..start + run.len() as u32;
            }
        }
        script
    }

    /// A script that differs from another in one detail, which a plan's key must not overlook.
    pub fn variant(&mut self, script: &Script) -> Script {
        let mut script = script.clone();
        let chosen = self.0.usize(..script.steps.len());
        let step = &mut script.steps[chosen];
        match self.0.u32(..5) {
            0 => step.side_effects ^= true,
            1 => step.queue = self.queue(),
            2 => step.never_merge ^= true,
            3 if step.kind == PassKind::Raster => {
                step.area = Some(self.pick(&[Outside::Kept, Outside::Dead]))
            }
            // An attachment in a feedback loop keeps its contents.
            _ if step.uses.iter().any(|used| used.way.form == Form::Named(Access::FEEDBACK)) => {
                step.starts_with_gap ^= true
            }
            _ => {
                let colors =
                    step.uses.iter_mut().filter(|used| matches!(used.way.form, Form::Color { .. }));
                colors.for_each(|used| used.way = Way::color(self.pick(&STARTS)));
            }
        }
        script
    }
}
