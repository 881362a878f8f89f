//! Declares a script through the public API, with callbacks that perform every declared access.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use ash::vk::{self, Handle as _};
use framewright_sim::{Access as Touch, Expect, Region, Sim, Target};
use framewright_vulkan::framewright_core::PassKind;
use framewright_vulkan::*;

use crate::oracle::{Promise, tag};
use crate::reuse::Repeat;
use crate::rig::{Object, call};
use crate::script::{Origin, Piece, Script, Shape, TILES, Use};
use crate::views;
use crate::ways::Form;

/// The bytes of the undeclared buffer that each explicit order takes.
pub const ORDER_BYTES: u64 = 4;

/// The rendering flag of a pass that is extended.
const OWN_FLAG: vk::RenderingFlags = vk::RenderingFlags::ENABLE_LEGACY_DITHERING_EXT;

/// A handle of either kind.
#[derive(Clone, Copy)]
pub enum Declared {
    Image(Image),
    Buffer(Buffer),
}

impl Declared {
    /// Names only what differs from the whole, as an engine would.
    pub fn narrowed(self, shape: &Shape, piece: &Piece) -> Self {
        let whole = shape.whole();
        match self {
            _ if *piece == whole => self,
            Self::Buffer(buffer) => {
                let bytes = shape.bytes(piece);
                Self::Buffer(buffer.range(bytes.start..).range(..bytes.end - bytes.start))
            }
            Self::Image(image) => {
                let image =
                    if piece.mips == whole.mips { image } else { image.mips(piece.mips.clone()) };
                let image = if piece.layers == whole.layers {
                    image
                } else {
                    image.layers(piece.layers.clone())
                };
                Self::Image(if piece.aspects == whole.aspects {
                    image
                } else {
                    image.aspects(piece.aspects)
                })
            }
        }
    }

    fn maybe_undefined(self) -> Self {
        match self {
            Self::Image(image) => Self::Image(image.maybe_undefined()),
            Self::Buffer(buffer) => Self::Buffer(buffer.maybe_undefined()),
        }
    }

    fn image(self) -> Image {
        let Self::Image(image) = self else { panic!("a buffer is attached") };
        image
    }
}

impl From<Declared> for Handle {
    fn from(declared: Declared) -> Self {
        match declared {
            Declared::Image(image) => image.into(),
            Declared::Buffer(buffer) => buffer.into(),
        }
    }
}

pub fn touch(target: Target, scope: Scope, expect: Expect, tag: u64) -> Touch {
    let touch = Touch::new(target, scope.stages.to_vk(), scope.access.to_vk()).expects(expect);
    if scope.access.writes().is_empty() { touch } else { touch.writes(tag) }
}

/// One run of a script: the context of its callbacks.
pub struct Turn<'s> {
    pub sim: Sim,
    pub script: &'s Script,
    pub number: u64,
    /// By item.
    pub handles: Vec<Declared>,
    pub promises: Vec<Vec<Promise>>,
    /// For the engine's own secondary command buffers.
    pub pool: vk::CommandPool,
    /// The undeclared buffer, and the first of this frame's bytes in it.
    pub hidden: (vk::Buffer, u64),
    /// The parts of resident resources that every pass reads, undeclared.
    pub resident: Vec<Target>,
    /// The window may give no image, so that passes with side effects may be skipped too.
    pub may_skip: bool,
    /// The pass whose callback fails.
    pub fails: Option<usize>,
    /// By item: the age of a member of the history.
    pub ages: Vec<Option<Option<u64>>>,
    /// The frame is declared on another thread, and is not kept.
    pub is_sent: bool,
    pub repeat: Option<Repeat>,
    pub ran: Vec<AtomicBool>,
    /// Each window's image, once a pass has been given it.
    pub screens: [OnceLock<vk::Image>; 2],
}

pub type ScriptFrame<'s> = Frame<'static, Turn<'s>>;

pub const FAILURE: &str = "the callback was told to fail";

impl<'s> Turn<'s> {
    pub fn has_run(&self, step: usize) -> bool {
        self.ran[step].load(Relaxed)
    }

    pub fn handle(&self, used: &Use, promise: &Promise) -> Declared {
        let shape = &self.script.items[used.item].shape;
        let mut handle = self.handles[used.item].narrowed(shape, &used.piece);
        if let Declared::Image(image) = &mut handle {
            *image = views::seen(*image, shape, used);
        }
        if promise.maybe_undefined { handle.maybe_undefined() } else { handle }
    }

    /// Declares the passes, the orders and the exit states.
    pub fn declare(&self, frame: &mut ScriptFrame<'s>) {
        let variation = self.repeat.map_or(0, |repeat| repeat.variation);
        let (size, color) = ([4 - variation / 2, 4], 0.5 + (variation % 2) as f32 / 4.0);
        let tiles = TILES.map(|origin| frame.area(Rect { origin, size }, Outside::Kept));
        let scaled = frame.area(Rect { origin: [0, 0], size }, Outside::Dead);
        let mut passes = Vec::new();
        for (number, step) in self.script.steps.iter().enumerate() {
            let mut pass = match step.kind {
                PassKind::Raster => frame.raster(&step.name),
                PassKind::Compute => frame.compute(&step.name),
                PassKind::RayTracing => frame.ray_tracing(&step.name),
                PassKind::Transfer => frame.transfer(&step.name),
                PassKind::Foreign => frame.foreign(&step.name),
            };
            pass = if step.starts_with_gap { pass.skip_color() } else { pass };
            for (used, promise) in step.uses.iter().zip(&self.promises[number]) {
                let handle = self.handle(used, promise);
                let shape = &self.script.items[used.item].shape;
                let attached = || views::attached(handle.image(), shape, number);
                let attachment = |clears| match used.way.effect {
                    _ if clears => attached().clear(color),
                    Effect::Overwrite => attached().discard(),
                    _ => attached().into(),
                };
                pass = match used.way.form {
                    Form::Named(access) => pass
                        .uses(handle, if used.way.unordered { access.unordered() } else { access }),
                    Form::Color { clears } => pass.color(attachment(clears)),
                    Form::Depth { clears } => pass.depth(attachment(clears)),
                    Form::ShadingRate => pass.shading_rate(handle.image(), [16, 8]),
                    Form::Resolve(from) => {
                        pass.resolve(self.handles[from].image(), handle.image(), ResolveMode::Usual)
                    }
                    // SAFETY: the callback records the barrier between the two states.
                    Form::Raw([enters, leaves]) => unsafe {
                        pass.raw_between(handle, used.way.effect, enters, leaves)
                    },
                };
            }
            pass = pass.on(step.queue);
            if let Some(outside) = step.area {
                pass =
                    pass.within(if outside == Outside::Dead { scaled } else { tiles[step.tile] });
            }
            pass = if step.side_effects { pass.side_effects() } else { pass };
            pass = if step.adaptable { pass.adaptable() } else { pass };
            pass = if step.never_merge { pass.never_merge() } else { pass };
            pass = if step.multiview { pass.multiview() } else { pass };
            pass = if step.if_undefined { pass.if_undefined() } else { pass };
            if step.extended && step.kind == PassKind::Raster {
                // SAFETY: the simulator accepts any flag.
                pass = unsafe { pass.rendering_flags(OWN_FLAG) };
            }
            if let Some(key) = self.key(number) {
                // SAFETY: the key holds all that the callback does not learn from its `Pass`.
                pass = unsafe { pass.keyed(key) };
            }
            if step.secondaries && step.kind == PassKind::Raster {
                // SAFETY: the callback only executes a secondary that inherits the scope.
                let pass = unsafe { pass.secondaries() };
                passes.push(if self.is_sent {
                    pass.run_once(move |pass, turn| turn.perform_in_secondary(pass, number))
                } else {
                    pass.run(move |pass, turn| turn.perform_in_secondary(pass, number))
                });
                continue;
            }
            if step.split && step.kind == PassKind::Raster {
                passes.push(pass.run_split(move |pass, turn| {
                    // The pass has one draw, which falls to any of the shares.
                    let share = pass.share();
                    if number % share.count == share.index {
                        turn.perform(pass, number)
                    } else {
                        Ok(())
                    }
                }));
                continue;
            }
            passes.push(match step.portable {
                true => pass.run_anywhere(move |pass, turn| turn.perform(pass, number)),
                false if self.is_sent => {
                    pass.run_once(move |pass, turn| turn.perform(pass, number))
                }
                false => pass.run(move |pass, turn| turn.perform(pass, number)),
            });
        }
        self.script
            .orders
            .iter()
            .for_each(|&[first, then]| frame.order(passes[first], passes[then]));
        for (item, handle) in self.script.items.iter().zip(&self.handles) {
            item.exits.iter().for_each(|(piece, state)| {
                frame.leave_in(handle.narrowed(&item.shape, piece), *state)
            });
        }
    }

    fn perform(&self, pass: &Pass<'_>, number: usize) -> Result<()> {
        self.perform_in(pass.cmd(), pass, number)
    }

    fn perform_in_secondary(&self, pass: &Pass<'_>, number: usize) -> Result<()> {
        let device = self.sim.device();
        let info = vk::CommandBufferAllocateInfo::default()
            .command_pool(self.pool)
            .level(vk::CommandBufferLevel::SECONDARY)
            .command_buffer_count(1);
        let cmd = call!(device.allocate_command_buffers(&info)).unwrap()[0];
        let mut rendering = pass.rendering()?.inheritance_info();
        if self.script.steps[number].extended {
            rendering.flags = OWN_FLAG;
        }
        let inheritance = vk::CommandBufferInheritanceInfo::default().push_next(&mut rendering);
        let info = vk::CommandBufferBeginInfo::default()
            .flags(vk::CommandBufferUsageFlags::RENDER_PASS_CONTINUE)
            .inheritance_info(&inheritance);
        call!(device.begin_command_buffer(cmd, &info)).unwrap();
        self.perform_in(cmd, pass, number)?;
        call!(device.end_command_buffer(cmd)).unwrap();
        call!(device.cmd_execute_commands(pass.cmd(), &[cmd]));
        Ok(())
    }

    fn perform_in(&self, cmd: vk::CommandBuffer, pass: &Pass<'_>, number: usize) -> Result<()> {
        if self.fails == Some(number) {
            return Err(Error::Misuse(FAILURE));
        }
        assert!(!self.ran[number].swap(true, Relaxed), "{} is recorded twice", pass.name());
        if self.repeat.is_some() {
            self.record_answers(cmd, pass, number);
        }
        let (mut first, mut last) = (self.hidden_touches(number), Vec::new());
        let mut own_barriers = Vec::new();
        let mut uses: Vec<_> =
            self.script.steps[number].uses.iter().zip(&self.promises[number]).collect();
        uses.retain(|(used, _)| !matches!(used.way.form, Form::Resolve(_)));
        uses.sort_by_key(|(used, _)| used.way.effect != Effect::Read);
        for (used, promise) in uses {
            let (shape, handle) = (&self.script.items[used.item].shape, self.handle(used, promise));
            let (mut scope, tag) = (used.way.scope, tag(self.number, number, used.item));
            // Where the item begins in its buffer, which only uploads share.
            let mut base = 0;
            if let Some(age) = self.ages[used.item] {
                assert_eq!(pass.age(handle)?, age, "in {}", pass.name());
            }
            let is_needless = self.script.steps[number].if_undefined && promise.is_defined;
            assert!(!is_needless, "{} overwrites contents", pass.name());
            let (object, layout) = match handle {
                Declared::Image(image) => {
                    let slice = pass.image(image)?;
                    if used.way.form == Form::Named(Access::PIXEL_READ)
                        && pass.is_input_attachment(image)?
                    {
                        scope.access = Accesses::INPUT_ATTACHMENT_READ;
                    }
                    if let Origin::Screen(window) = self.script.items[used.item].origin {
                        self.screens[window].get_or_init(|| slice.handle);
                    }
                    self.check_view(pass, used, image, slice.handle)?;
                    self.check_extension(used, slice.handle);
                    (Object(slice.handle.as_raw()), Layout::from_vk(slice.layout))
                }
                Declared::Buffer(buffer) => {
                    let slice = pass.buffer(buffer)?;
                    let bytes = shape.bytes(&used.piece);
                    if self.script.items[used.item].origin == Origin::Upload {
                        base = slice.offset - bytes.start;
                        assert_eq!(base % 256, 0, "an upload is not aligned");
                    }
                    assert_eq!(slice.offset - base..slice.offset - base + slice.size, bytes);
                    (Object(slice.handle.as_raw()), Layout::UNDEFINED)
                }
            };
            let changes = if let Form::Raw(states) = used.way.form { Some(states) } else { None };
            let changes = changes.filter(|[enters, leaves]| enters != leaves);
            for (cell, &finds) in used.piece.cells().zip(&promise.finds) {
                let mut target = object.target(shape, &cell, layout);
                if let Target::Buffer(_, offset, _) = &mut target {
                    *offset += base;
                }
                let touch_first = touch(target, scope, finds, tag);
                first.push(Touch { unordered: used.way.unordered, ..touch_first });
                if let Some([_, leaves]) = changes {
                    let finds = touch_first.tag.map_or(finds, Expect::Tag);
                    last.push(touch(
                        object.target(shape, &cell, leaves.layout),
                        leaves.scope,
                        finds,
                        tag,
                    ));
                }
            }
            own_barriers.extend(changes.map(|states| (object, shape, &used.piece, states)));
        }
        self.sim.access_all(cmd, &first);
        if !own_barriers.is_empty() {
            for (object, shape, piece, states) in own_barriers {
                object.barrier(&self.sim, cmd, shape, piece, states);
            }
            self.sim.access_all(cmd, &last);
        }
        Ok(())
    }

    /// An object that is reused must have been created as this frame describes it.
    fn check_extension(&self, used: &Use, image: vk::Image) {
        let item = &self.script.items[used.item];
        let (_, structures) = self.sim.image_extension(image);
        let is_extended = structures.contains(&vk::StructureType::IMAGE_COMPRESSION_CONTROL_EXT);
        assert_eq!(is_extended, item.shape.extended && item.origin == Origin::Transient);
    }

    /// A shader's view must show just what the use declared.
    fn check_view(
        &self,
        pass: &Pass<'_>,
        used: &Use,
        handle: Image,
        image: vk::Image,
    ) -> Result<()> {
        if let Form::Named(access) = used.way.form
            && access.role() == framewright_core::Role::Sampled
        {
            let Piece { aspects, mips, layers } = used.piece.clone();
            let declared = Region::Image { image, aspects: aspects.to_vk(), mips, layers };
            assert_eq!(self.sim.view_region(pass.view(handle)?), declared);
        }
        Ok(())
    }

    /// The accesses that only the explicit orders protect, and the reads of resident resources.
    pub fn hidden_touches(&self, number: usize) -> Vec<Touch> {
        let storage = [Accesses::SHADER_STORAGE_WRITE, Accesses::SHADER_STORAGE_READ];
        let (stages, accesses) = match self.script.steps[number].kind {
            PassKind::Raster => (Stages::FRAGMENT_SHADER, storage),
            PassKind::Compute | PassKind::RayTracing => (Stages::COMPUTE_SHADER, storage),
            _ => (Stages::COPY, [Accesses::TRANSFER_WRITE, Accesses::TRANSFER_READ]),
        };
        let touches = self.script.orders.iter().zip(0..).filter_map(|(order, index)| {
            let side = order.iter().position(|&step| step == number)?;
            let target =
                Target::Buffer(self.hidden.0, self.hidden.1 + index * ORDER_BYTES, ORDER_BYTES);
            let surely_written =
                side == 1 && self.script.steps[order[0]].side_effects && !self.may_skip;
            let finds = if surely_written { Expect::Tag(self.number) } else { Expect::Anything };
            Some(touch(target, Scope::new(stages, accesses[side]), finds, self.number))
        });
        let reads = self.resident.iter().map(|&target| {
            let is_sampled = matches!(target, Target::Image(..)) && stages != Stages::COPY;
            let access = if is_sampled { Accesses::SHADER_SAMPLED_READ } else { accesses[1] };
            touch(target, Scope::new(stages, access), Expect::Anything, 0)
        });
        touches.chain(reads).collect()
    }
}
