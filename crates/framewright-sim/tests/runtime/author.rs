//! Writes a valid script at random.

use ash::vk;
use framewright_vulkan::framewright_core::{PassKind, Role};
use framewright_vulkan::{Stages as S, *};

use crate::dice::Dice;
use crate::script::*;
use crate::views::BLOCKS;
use crate::ways::{Form, STARTS, Start, Way, states_for};

/// What the attachments of a pass have in common.
#[derive(Clone, Copy)]
struct Canvas {
    side: u32,
    layers: u32,
    samples: u32,
}

pub struct Author<'d> {
    pub dice: &'d mut Dice,
    pub script: Script,
}

pub fn compose(dice: &mut Dice, roster: &Roster, outsider: Option<u32>) -> Script {
    let passes = dice.pick(&[2, 4, 6, 8, 12, 20]);
    let mut author = Author { dice, script: Script::default() };
    author.lasting_items(roster);
    (0..author.dice.0.usize(1..=passes)).for_each(|_| author.pass());
    author.exits(outsider);
    for _ in 0..author.dice.pick(&[0, 0, 0, 1, 3]) {
        let mut order = [(); 2].map(|()| author.dice.0.usize(..author.script.steps.len()));
        if author.dice.percent(85) {
            order.sort_unstable();
        }
        author.script.orders.extend(Some(order).filter(|[first, then]| first != then));
    }
    author.script
}

impl Author<'_> {
    pub fn add(&mut self, shape: Shape, origin: Origin) -> usize {
        let name = format!("{origin:?}{}", self.script.items.len()).to_lowercase();
        self.script.add(&name, shape, origin)
    }

    fn lasting_items(&mut self, roster: &Roster) {
        let imports =
            roster.imports.iter().enumerate().map(|(at, &shape)| (shape, Origin::Import(at), 35));
        let kept = (roster.persistents.iter().enumerate()).flat_map(|(at, &shape)| {
            [(shape, Origin::Persistent(at), 35), (shape, Origin::Export(at), 12)]
        });
        let others = [
            (roster.history, Origin::Previous, 20),
            (roster.history, Origin::Current, 20),
            (Shape::buffer(2, 256), Origin::Upload, 20),
            (Shape::buffer(2, 256), Origin::Readback, 15),
            (Shape::image(SCREEN), Origin::Screen(0), 40),
            (Shape::image(SCREEN), Origin::Screen(1), 15),
        ];
        for (shape, origin, chance) in imports.chain(kept).chain(others) {
            if self.dice.percent(chance) {
                self.add(shape, origin);
            }
        }
    }

    pub fn step(&mut self) -> &mut Step {
        self.script.steps.last_mut().unwrap()
    }

    /// An item that suits a use: mostly one with contents to read, and often a new one to
    /// overwrite.
    fn item(&mut self, way: &Way, fresh: Shape, suits: impl Fn(&Shape) -> bool) -> Option<usize> {
        let wants_contents = way.effect != Effect::Overwrite && self.dice.percent(95);
        let fits = |&(index, item): &(usize, &Item)| {
            let arrives =
                matches!(item.origin, Origin::Import(_) | Origin::Persistent(_) | Origin::Previous);
            let has_contents = arrives
                || item.origin == Origin::Upload
                || self.script.writers_of(index).count() > 0;
            let allowed = match (item.origin, way.form) {
                (Origin::Upload, Form::Named(access)) => {
                    let lacks_usage = matches!(access.role(), Role::Structure | Role::ShaderTable);
                    way.effect == Effect::Read && !lacks_usage
                }
                (Origin::Upload | Origin::Readback, Form::Raw(_)) => false,
                _ if item.shape.format == BLOCKS => false,
                _ => true,
            };
            suits(&item.shape) && allowed && (has_contents || !wants_contents)
        };
        let fitting: Vec<_> =
            self.script.items.iter().enumerate().filter(fits).map(|pair| pair.0).collect();
        let anew = way.effect == Effect::Overwrite && (fitting.is_empty() || self.dice.percent(50));
        match () {
            _ if anew && suits(&fresh) => Some(self.add(fresh, Origin::Transient)),
            _ if fitting.is_empty() => None,
            // The newest are likelier, so that lifetimes are short and bytes change hands.
            _ => Some(
                self.dice
                    .pick(&fitting)
                    .max(self.dice.pick(&fitting) * usize::from(self.dice.percent(50))),
            ),
        }
    }

    /// Adds a use to the last pass, unless it conflicts with another there.
    pub fn offer(&mut self, new: Use) -> bool {
        let agrees = |old: &Use| {
            let ways = [old.way, new.way];
            let both_read = ways
                .iter()
                .all(|way| way.effect == Effect::Read && !matches!(way.form, Form::Raw(_)));
            let both_attached = ways.iter().all(Way::is_attachment);
            let aspects_apart = both_attached && !old.piece.aspects.intersects(new.piece.aspects);
            let is = |way: &Way, role, effect| {
                matches!(way.form, Form::Named(access) if access.role() == role)
                    && way.effect == effect
            };
            let read_beside_update = [Role::Storage, Role::Transfer].into_iter().any(|role| {
                is(&old.way, role, Effect::Update)
                    && is(&new.way, role, Effect::Read)
                    && !old.way.unordered
            });
            old.item != new.item
                || read_beside_update
                || !old.piece.meets(&new.piece)
                || aspects_apart
                || (both_read && !both_attached)
        };
        let fits = self.step().uses.iter().all(agrees);
        self.step().uses.extend(fits.then_some(new));
        fits
    }

    fn pass(&mut self) {
        use PassKind::*;
        let previous = self.script.steps.last().filter(|step| step.kind == Raster).cloned();
        let continued = previous.filter(|_| self.dice.percent(45));
        let kind = self.dice.pick(&[
            Raster, Raster, Raster, Compute, Compute, Compute, Transfer, Transfer, RayTracing,
            Foreign,
        ]);
        let kind = if continued.is_some() { Raster } else { kind };
        let name = format!("{kind:?}{}", self.script.steps.len()).to_lowercase();
        let (step, dice) = (self.script.pass(&name, kind, &[]), &mut *self.dice);
        step.queue = match kind {
            Compute | RayTracing if dice.percent(50) => Queue::Compute,
            _ => dice.queue(),
        };
        (step.side_effects, step.portable) = (dice.percent(25), dice.percent(70));
        (step.adaptable, step.never_merge) = (dice.percent(75), dice.percent(5));
        step.tile = dice.0.usize(..TILES.len());
        step.split = dice.percent(8);
        step.secondaries = dice.percent(4);
        step.extended = dice.percent(3);
        if kind == Raster {
            self.attachments(continued);
        }
        match kind {
            Raster => self.open_scope(),
            Compute => self.write_for_views(),
            _ => {}
        }
        for _ in 0..self.dice.0.u32(..3) + if kind == Raster { 0 } else { 2 } {
            if kind == Foreign { self.raw_use() } else { self.named_use(kind) }
        }
    }

    fn named_use(&mut self, kind: PassKind) {
        use Access as A;
        let shared = [
            A::SAMPLED,
            A::SAMPLED,
            A::SAMPLED,
            A::STORAGE_READ,
            A::STORAGE_WRITE,
            A::STORAGE_READ_WRITE,
        ];
        let (own, stages): (&[A], &[S]) = match kind {
            PassKind::Raster => (
                &[A::SAMPLED, A::UNIFORM, A::VERTEX, A::INDEX, A::INDIRECT, A::STRUCTURE_READ],
                &[
                    S::VERTEX_SHADER,
                    S::FRAGMENT_SHADER,
                    S::GEOMETRY_SHADER,
                    S::TESSELLATION_CONTROL_SHADER,
                    S::TESSELLATION_EVALUATION_SHADER,
                    S::TASK_SHADER_EXT,
                    S::MESH_SHADER_EXT,
                    S::PRE_RASTERIZATION_SHADERS,
                    S::ALL_GRAPHICS,
                    S::ALL_COMMANDS,
                ],
            ),
            PassKind::Compute if self.dice.percent(15) => (
                &[A::BUILD_INPUT, A::BUILD_SCRATCH, A::STRUCTURE_BUILD, A::STRUCTURE_UPDATE],
                &[S::COMPUTE_SHADER],
            ),
            PassKind::Compute => (
                &[A::STORAGE_WRITE, A::STORAGE_WRITE, A::UNIFORM, A::INDIRECT],
                &[S::COMPUTE_SHADER],
            ),
            PassKind::RayTracing => (
                &[A::STRUCTURE_READ, A::SHADER_TABLE, A::STORAGE_WRITE],
                &[S::RAY_TRACING_SHADER_KHR],
            ),
            _ => (
                &[
                    A::TRANSFER_READ,
                    A::TRANSFER_READ,
                    A::TRANSFER_WRITE,
                    A::TRANSFER_WRITE,
                    A::TRANSFER_UPDATE,
                ],
                &[S::COPY, S::COPY, S::BLIT, S::RESOLVE, S::CLEAR],
            ),
        };
        let access = if kind == PassKind::Transfer || self.dice.percent(45) {
            self.dice.pick(own)
        } else {
            self.dice.pick(&shared)
        };
        // The same passes can make both, and sharing a roll lets each seed keep its frames.
        let is_odd = self.script.steps.len() % 2 == 1;
        let access = if access == A::INDIRECT && is_odd { A::CONDITION } else { access };
        let (role, mut way, stage) =
            (access.role(), Way::named(access, kind), self.dice.pick(stages));
        let staged = matches!(role, Role::Sampled | Role::Storage | Role::Uniform | Role::Transfer);
        if staged && self.dice.percent(40) && !(stage == S::CLEAR && way.effect == Effect::Read) {
            way = way.at(stage);
        }
        if way.effect != Effect::Read
            && self.dice.percent(if way.effect == Effect::Update { 50 } else { 12 })
        {
            way = way.unordered();
        }
        let suits = |shape: &Shape| match role {
            _ if !shape.is_image() => true,
            Role::Storage => shape.image_usage().contains(vk::ImageUsageFlags::STORAGE),
            Role::Transfer => shape.format != VIDEO || way.scope.stages != S::CLEAR,
            _ => role == Role::Sampled,
        };
        let fresh = self.dice.shape();
        let Some(item) = self.item(&way, fresh, suits) else { return };
        let mut piece = self.dice.piece(&self.script.items[item].shape);
        if role == Role::Sampled || self.dice.percent(30) {
            piece.aspects = self.one_aspect(piece.aspects);
        }
        self.offer(Use { item, piece, way });
    }

    fn one_aspect(&mut self, aspects: Aspects) -> Aspects {
        self.dice.pick(&aspects.iter().collect::<Vec<_>>())
    }

    fn raw_use(&mut self) {
        let effect = self.dice.pick(&[Effect::Read, Effect::Overwrite, Effect::Update]);
        let fresh = self.dice.shape();
        let Some(item) = self.item(&Way::raw(effect, [State::UNDEFINED; 2]), fresh, |_| true)
        else {
            return;
        };
        let shape = self.script.items[item].shape;
        let all = states_for(&shape, self.step().queue);
        let writes = |state: &State| !state.scope.access.writes().is_empty();
        let first: Vec<_> =
            all.iter().copied().filter(|state| writes(state) == (effect != Effect::Read)).collect();
        let enters = self.dice.pick(&first);
        let leaves = self.dice.pick(if effect == Effect::Read { &first } else { &all });
        let piece = self.dice.piece(&shape);
        self.offer(Use { item, piece, way: Way::raw(effect, [enters, leaves]) });
    }

    /// A mip and some layers that match the canvas, of an image in one of these formats.
    fn on_canvas(&mut self, canvas: Canvas, formats: &[vk::Format], way: Way) -> Option<Use> {
        let mip_of = |shape: &Shape| {
            (0..shape.mips)
                .find(|&mip| shape.extent.mip(mip) == Extent::new(canvas.side, canvas.side))
        };
        let suits = |shape: &Shape| {
            formats.contains(&shape.format)
                && mip_of(shape).is_some()
                && shape.layers >= canvas.layers
                && shape.samples == canvas.samples
        };
        let (extent, Canvas { layers, samples, .. }) =
            (Extent::new(canvas.side, canvas.side), canvas);
        let fresh = Shape { extent, layers, samples, ..Shape::image(self.dice.pick(formats)) };
        let item = self.item(&way, fresh, suits)?;
        let shape = self.script.items[item].shape;
        let (mip, layer) = (mip_of(&shape)?, self.dice.0.u32(..=shape.layers - layers));
        Some(Use {
            item,
            piece: Piece {
                aspects: shape.aspects(),
                mips: mip..mip + 1,
                layers: layer..layer + layers,
            },
            way,
        })
    }

    fn depth_way(&mut self) -> Way {
        let start = self.dice.pick(&STARTS);
        if self.dice.percent(30) {
            Way::named(Access::DEPTH_TEST, PassKind::Raster)
        } else {
            Way::depth(start)
        }
    }

    fn attach_depth(&mut self, mut depth: Use) {
        let all = self.script.items[depth.item].shape.aspects();
        depth.piece.aspects = if self.dice.percent(60) { all } else { self.one_aspect(all) };
        let rest = Piece { aspects: all - depth.piece.aspects, ..depth.piece.clone() };
        let other = Use { item: depth.item, piece: rest, way: self.depth_way() };
        if self.offer(depth) && !other.piece.aspects.is_empty() && self.dice.percent(50) {
            self.offer(other);
        }
    }

    /// Takes up the attachments of the pass before: draws to them again, reads their pixels, or
    /// drops them.
    fn carry_on(&mut self, previous: &Step) -> Option<Canvas> {
        (self.step().area, self.step().multiview) = (previous.area, previous.multiview);
        if self.dice.percent(40) {
            self.step().tile = previous.tile;
        }
        self.step().starts_with_gap = previous.starts_with_gap;
        let (mut canvas, alike) = (None, self.dice.percent(50));
        for old in previous
            .uses
            .iter()
            .filter(|old| old.way.is_attachment() && !matches!(old.way.form, Form::Resolve(_)))
        {
            let Shape { extent, samples, .. } = self.script.items[old.item].shape;
            let side = extent.mip(old.piece.mips.start).width;
            canvas = Some(Canvas { side, layers: old.piece.layers.len() as u32, samples });
            let mut new = old.clone();
            if !alike && extent.depth == 1 && self.dice.percent(60) {
                new.piece.aspects = self.one_aspect(new.piece.aspects);
                new.way = Way::named(Access::PIXEL_READ, PassKind::Raster);
            } else if new.piece.aspects == Aspects::COLOR {
                new.way = Way::color(if self.dice.percent(85) {
                    Start::Keep
                } else {
                    self.dice.pick(&STARTS)
                });
            } else {
                new.way = self.depth_way();
            }
            if alike || self.dice.percent(85) {
                self.offer(new);
            }
        }
        canvas.filter(|_| !alike)
    }

    fn attachments(&mut self, continued: Option<Step>) {
        let canvas = match &continued {
            Some(previous) => self.carry_on(previous),
            None => {
                let area = self.dice.pick(&[Outside::Kept, Outside::Kept, Outside::Dead]);
                (self.step().area, self.step().multiview) =
                    (self.dice.percent(25).then_some(area), self.dice.percent(5));
                let (side, layers) = (
                    self.dice.pick(&[SIDE, SIDE, SIDE, SIDE / 2]),
                    self.dice.pick(&[1, 1, 1, 1, 2]),
                );
                Some(Canvas { side, layers, samples: self.dice.pick(&[1, 1, 1, 1, 4]) })
            }
        };
        if let Some(canvas) = canvas {
            self.new_attachments(canvas);
        }
        if !self.step().uses.iter().any(|used| used.way.is_attachment()) {
            self.step().area.get_or_insert(Outside::Dead);
        }
    }

    fn new_attachments(&mut self, canvas: Canvas) {
        let room = self.step().uses.len() < 5;
        for _ in 0..self.dice.pick(&[0, 1, 1, 1, 2]) * u32::from(room) {
            let way = Way::color(self.dice.pick(&[Start::Keep, Start::Clear, Start::Discard]));
            let formats: &[_] =
                if canvas.samples == 1 { &[COLOR, COLOR, NEWER_COLOR, SCREEN] } else { &[COLOR] };
            self.on_canvas(canvas, formats, way)
                .into_iter()
                .for_each(|color| _ = self.offer(color));
        }
        let has_depth = self
            .step()
            .uses
            .iter()
            .any(|used| used.way.is_attachment() && used.piece.aspects != Aspects::COLOR);
        if !has_depth && self.dice.percent(50) {
            let way = self.depth_way();
            self.on_canvas(canvas, &[DEPTH, DEPTH_STENCIL], way)
                .into_iter()
                .for_each(|depth| self.attach_depth(depth));
        }
        if self.dice.percent(20) {
            let read = self.on_canvas(
                canvas,
                &[COLOR, DEPTH],
                Way::named(Access::PIXEL_READ, PassKind::Raster),
            );
            read.into_iter().for_each(|read| _ = self.offer(read));
        }
        let uses = self.step().uses.clone();
        let alone = |used: &&Use| uses.iter().filter(|other| other.item == used.item).count() == 1;
        for source in uses
            .iter()
            .filter(alone)
            .filter(|used| used.way.is_attachment() && used.way.effect != Effect::Read)
        {
            if canvas.samples > 1 && self.dice.percent(60) {
                let format = self.script.items[source.item].shape.format;
                let target = self.on_canvas(
                    Canvas { samples: 1, ..canvas },
                    &[format],
                    Way::resolve(source.item),
                );
                let Some(mut target) = target else { continue };
                target.piece.aspects = source.piece.aspects;
                if self.step().uses.iter().all(|other| other.item != target.item) {
                    self.offer(target);
                }
            }
        }
    }

    fn exits(&mut self, outsider: Option<u32>) {
        for index in 0..self.script.items.len() {
            let written = self.script.writers_of(index).count() > 0;
            let (item, dice) = (&mut self.script.items[index], &mut *self.dice);
            let count = match item.origin {
                Origin::Export(_) | Origin::Readback if !written => {
                    item.origin = Origin::Transient;
                    0
                }
                Origin::Export(_) => dice.pick(&[1, 1, 2]),
                Origin::Import(_) => dice.pick(&[0, 0, 1, 1, 2]),
                Origin::Persistent(_) => dice.pick(&[0, 0, 0, 1]),
                _ => 0,
            };
            let imported = matches!(item.origin, Origin::Import(_));
            for _ in 0..count {
                let state = dice.state(&item.shape);
                let state = match dice.0.u32(..10) {
                    0 => State::idle(state.layout).on(state.queue),
                    1 if imported => State::idle(state.layout)
                        .on(state.queue)
                        .owned_by(vk::QUEUE_FAMILY_EXTERNAL),
                    _ => state,
                };
                item.exits.push((dice.piece(&item.shape), state));
            }
            if let Some(family) = outsider.filter(|_| imported && dice.percent(20)) {
                item.exits = vec![(item.shape.whole(), dice.state(&item.shape).owned_by(family))];
            }
        }
    }
}
