//! Arbitrary descriptions, states and ready-made passes, through safe calls alone. Each frame must
//! be refused, or leave the validation layer and the simulated device silent.

use fastrand::Rng;
use framewright_vulkan::bootstrap::{Context, ContextDesc};
use framewright_vulkan::framewright_core::{
    BufferUsage, Format, ImageFlags, ImageUsage, ViewFormat,
};

use crate::rig::*;

const COMMON: [vk::Format; 12] = [
    RGBA,
    RGBA,
    vk::Format::R8G8B8A8_SRGB,
    vk::Format::R8_UNORM,
    vk::Format::R32_UINT,
    vk::Format::R32G32_UINT,
    vk::Format::R16G16B16A16_SFLOAT,
    vk::Format::BC1_RGB_UNORM_BLOCK,
    vk::Format::BC3_UNORM_BLOCK,
    vk::Format::D32_SFLOAT,
    vk::Format::D32_SFLOAT_S8_UINT,
    vk::Format::S8_UINT,
];

/// Draws values that are mostly sensible, since a frame with any mistake tests nothing else.
pub struct Dice {
    pub rng: Rng,
    /// How likely each value is to be odd, in percent.
    pub oddness: u32,
}

impl Dice {
    pub fn percent(&mut self, chance: u32) -> bool {
        self.rng.u32(..100) < chance
    }

    pub fn odd(&mut self) -> bool {
        self.percent(self.oddness)
    }

    pub fn pick<T: Copy>(&mut self, values: &[T]) -> T {
        values[self.rng.usize(..values.len())]
    }

    /// Two that usually differ.
    pub fn pair<T: Copy>(&mut self, values: &[T]) -> [T; 2] {
        let first = self.rng.usize(..values.len());
        [values[first], values[(first + usize::from(!self.odd())) % values.len()]]
    }

    /// One of the low `bits` bits.
    fn bit(&mut self, bits: u32) -> u64 {
        1 << self.rng.u32(..bits)
    }

    fn format(&mut self) -> vk::Format {
        match self.rng.u32(..100) {
            0..70 => self.pick(&COMMON),
            70..99 => self.pick(&Format::named().collect::<Vec<_>>()).to_vk(),
            _ => vk::Format::from_raw(self.rng.i32(..)),
        }
    }

    fn view_format(&mut self, own: Format) -> Format {
        let compatible: Vec<_> =
            Format::named().filter(|other| other.is_compatible_with(own)).collect();
        if compatible.is_empty() || self.percent(20) {
            Format::from_vk(self.format())
        } else {
            self.pick(&compatible)
        }
    }

    fn side(&mut self) -> u32 {
        if self.odd() {
            self.pick(&[0, 1, 3, 7, 20_000, u32::MAX])
        } else {
            self.pick(&[8, 8, 8, 2, 6])
        }
    }

    pub fn image(&mut self) -> ImageDesc {
        let (format, width) = (self.format(), self.side());
        let height = if self.odd() { self.side() } else { width };
        let kind = self.rng.u32(..10);
        let mut desc = match kind {
            0 => ImageDesc::new_1d(format, width),
            1 => ImageDesc::new_3d(format, Extent { width, height, depth: self.pick(&[1, 2, 6]) }),
            2 => ImageDesc::new_2d(format, Extent::new(width, height))
                .samples(self.pick(&[4, 4, 4, 4, 4, 2, 3, 64])),
            3 | 4 => {
                ImageDesc::new_2d(format, Extent::new(width, height)).layers(self.pick(&[2, 6, 12]))
            }
            _ => ImageDesc::new_2d(format, Extent::new(width, height)),
        };
        if (kind != 2 && self.percent(30)) || self.odd() {
            desc = desc.mips(self.pick(&[2, 2, 2, 3]));
        }
        if self.odd() {
            desc = desc.usage(ImageUsage::from_bits_retain(self.bit(32) as u32).to_vk());
        }
        if self.odd() {
            desc = desc.flags(ImageFlags::from_bits_retain(self.bit(22) as u32).to_vk());
        }
        if self.odd() {
            desc = desc.view_formats(&[self.view_format(Format::from_vk(format)).to_vk()]);
        }
        desc
    }

    pub fn buffer(&mut self) -> BufferDesc {
        let size = if self.odd() {
            self.pick(&[0, 1, 6, 1 << 40, u64::MAX])
        } else {
            self.pick(&[256, 4099, 16384])
        };
        let usage = if self.odd() { self.bit(32) as u32 } else { 0 };
        BufferDesc::new(size).usage(BufferUsage::from_bits_retain(usage).to_vk())
    }

    pub fn part(&mut self, mut image: Image, graph: &framewright_core::Graph) -> Image {
        let own = *graph.resource(image.id());
        if self.percent(if own.mips > 1 { 80 } else { 0 }) || self.odd() {
            image = image.mip(self.rng.u32(..2));
        }
        if self.percent(if own.layers > 1 { 40 } else { 0 }) {
            image = image.layers(0..self.pick(&[1, 2, 6]).min(own.layers));
        }
        if self.percent(if own.aspects() == Aspects::DEPTH | Aspects::STENCIL { 60 } else { 0 })
            || self.odd()
        {
            image = image.aspects(self.pick(&[Aspects::DEPTH, Aspects::STENCIL]));
        }
        if self.odd() {
            image = image.viewed_as(self.pick(&[ViewKind::Array, ViewKind::Cube]));
        }
        if self.odd() {
            image = image.reinterpreted(self.view_format(own.format));
        } else if ViewFormat::Srgb.of(own.format).is_some() && self.percent(20) {
            image = image.srgb(self.rng.bool());
        }
        image.maybe_undefined()
    }

    pub fn range(&mut self, buffer: Buffer) -> Buffer {
        let start = self.pick(&[0, 0, 0, 1, 2, 4, 16]);
        let part = if self.percent(30) {
            buffer.range(start..start + self.pick(&[0, 3, 64, 128]))
        } else {
            buffer.range(start..)
        };
        part.maybe_undefined()
    }

    fn state(&mut self) -> State {
        use {Accesses as A, Stages as S};
        let (mut stages, mut access, mut layout) = self.pick(&[
            (S::COPY, A::TRANSFER_READ, Layout::TRANSFER_SRC_OPTIMAL),
            (S::COPY, A::TRANSFER_WRITE, Layout::TRANSFER_DST_OPTIMAL),
            (S::COMPUTE_SHADER, A::SHADER_SAMPLED_READ, Layout::SHADER_READ_ONLY_OPTIMAL),
            (S::ALL_COMMANDS, A::MEMORY_READ | A::MEMORY_WRITE, Layout::GENERAL),
            (S::ALL_COMMANDS, A::MEMORY_READ, Layout::GENERAL),
            (S::CONDITIONAL_RENDERING_EXT, A::CONDITIONAL_RENDERING_READ_EXT, Layout::GENERAL),
            (S::HOST, A::HOST_READ, Layout::GENERAL),
        ]);
        if self.odd() {
            stages = S::from_bits_retain(self.bit(48))
                | if self.rng.bool() { stages } else { S::empty() };
        }
        if self.odd() {
            access = A::from_bits_retain(self.bit(60));
        }
        if self.odd() || self.odd() {
            let named = self.pick(&Layout::named().collect::<Vec<_>>());
            layout = if self.percent(95) { named } else { Layout(self.rng.i32(..)) };
        }
        let mut state = State::new(Scope::new(stages, access), layout);
        if self.odd() {
            state = state.owned_by(self.pick(&[
                9,
                vk::QUEUE_FAMILY_EXTERNAL,
                vk::QUEUE_FAMILY_FOREIGN_EXT,
            ]));
        }
        if self.odd() {
            state = state.on(self.pick(&Queue::ALL));
        }
        state
    }

    pub fn clear_value(&mut self) -> ClearValue {
        ClearValue([
            if self.odd() { self.pick(&[-1.0, 7.0, f64::NAN]) } else { 0.5 },
            1.0,
            0.0,
            1.0,
        ])
    }
}

pub type AddPass = fn(&mut Dice, &mut Frame<'_>, &[Image], &[Buffer]);

/// Adds one pass, or a chain of mips.
fn add_pass(dice: &mut Dice, frame: &mut Frame<'_>, images: &[Image], buffers: &[Buffer]) {
    let [first, second] = dice.pair(images);
    let [a, b] = [first, second].map(|image| dice.part(image, frame.graph()));
    let [x, y] = dice.pair(buffers);
    let [x, y] = [x, y].map(|buffer| dice.range(buffer));
    let queue = dice.pick(&Queue::ALL);
    let either: Handle = if dice.percent(60) { a.into() } else { x.into() };
    match dice.rng.u32(..13) {
        0 => _ = frame.transfer("clear").on(queue).clear_image(a, dice.clear_value()),
        1 => _ = frame.transfer("fill").on(queue).fill_buffer(x, 0),
        2 => _ = frame.transfer("copy bytes").on(queue).copy_buffer(x, y),
        3 => _ = frame.transfer("copy").on(queue).copy_image(a, b),
        4 => _ = frame.transfer("upload").on(queue).copy_buffer_to_image(x, a),
        5 => _ = frame.transfer("download").on(queue).copy_image_to_buffer(a, x),
        6 => {
            let filter =
                if dice.odd() { dice.pick(&[-1, 2, 1_000_015_000]) } else { dice.rng.i32(0..2) };
            frame.transfer("blit").on(queue).blit(a, b, vk::Filter::from_raw(filter));
        }
        7 => frame.mip_chain(
            "mips",
            first.maybe_undefined(),
            frame.graph().resource(first.id()).mips.max(1),
        ),
        8 | 9 => {
            let state = dice.state();
            let effect =
                if state.scope.access.writes().is_empty() { Effect::Read } else { Effect::Update };
            frame.foreign("raw").on(queue).raw(either, effect, state);
        }
        10 => {
            let access = dice.pick(&[Access::SAMPLED, Access::STORAGE_READ, Access::STORAGE_WRITE]);
            let stages =
                if dice.odd() { Stages::from_bits_retain(dice.bit(48)) } else { Stages::empty() };
            frame.compute("dispatch").on(queue).uses(either, access.at(stages));
        }
        _ => {
            let own = *frame.graph().resource(a.id());
            let (pass, cleared) = (frame.raster("draw"), a.clear(dice.clear_value()));
            let mut pass = if own.aspects() == Aspects::COLOR {
                pass.color(cleared)
            } else {
                pass.depth(cleared)
            };
            if own.samples > 1 && dice.percent(70) {
                pass = pass.resolve(
                    a,
                    b,
                    dice.pick(&[ResolveMode::Usual, ResolveMode::Usual, ResolveMode::Min]),
                );
            }
            if dice.percent(30) {
                pass.multiview();
            }
        }
    }
}

/// Some passes have no callback, and none writes what it does not declare. But lavapipe 26.2 copies
/// both depth and stencil where a copy or a blit names only one.
fn is_expected(finding: &Finding) -> bool {
    let is_depth_or_stencil =
        matches!(finding.places[0], Place::Texels { aspect, .. } if aspect != Aspects::COLOR);
    match finding.fault {
        Fault::Unwritten { .. } => true,
        Fault::OutsidePart => {
            is_depth_or_stencil && ["copy", "blit"].contains(&&*finding.passes[0])
        }
        _ => false,
    }
}

/// Runs three frames that share two persistent resources, and says how many of them were accepted.
fn run_seed(
    rig: &mut Rig<'_>,
    seed: u64,
    add_pass: AddPass,
    take_messages: &dyn Fn() -> Vec<String>,
) -> u64 {
    let mut rng = Rng::with_seed(seed);
    let dice = &mut Dice { oddness: [1, 3, 8][rng.usize(..3)], rng };
    let transfers = vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST;
    let kept_image =
        dice.image().usage(transfers | ImageUsage::from_bits_retain(dice.bit(8) as u32).to_vk());
    let kept_buffer = dice.buffer().usage(vk::BufferUsageFlags::from_raw(0x3ff));
    let (kept_image, kept_buffer) =
        (rig.runtime.create_image(kept_image), rig.runtime.create_buffer(kept_buffer));
    let options = &mut rig.runtime.settings.options;
    options.cull = dice.percent(20);
    options.split_barriers = dice.percent(10);
    options.poison = dice.percent(10);
    rig.runtime.settings.audit = seed.is_multiple_of(8);

    let mut accepted = 0;
    for _ in 0..3 {
        let mut frame: Frame = rig.runtime.frame();
        let first = dice.image();
        let second = match dice.rng.u32(..4) {
            0 => dice.image(),
            1 => first.samples(1),
            _ => first,
        };
        let mut images = vec![frame.image("first", first), frame.image("second", second)];
        let mut buffers = vec![
            frame.buffer("buffer", dice.buffer()),
            frame.buffer("other buffer", dice.buffer()),
        ];
        match dice.rng.u32(..6) {
            0 | 1 => images.push(frame.persistent_image("kept image", kept_image)),
            2 => buffers.push(frame.persistent_buffer("kept buffer", kept_buffer)),
            3 => buffers.push(frame.upload("upload", &[0; 1000][..dice.pick(&[0, 5, 1000])])),
            _ => {}
        }
        for _ in 0..dice.pick(&[1, 1, 2, 3]) {
            add_pass(dice, &mut frame, &images, &buffers);
        }
        if dice.percent(25) {
            let handles: [Handle; 2] = [dice.pick(&images).into(), dice.pick(&buffers).into()];
            let handle = dice.pick(&handles);
            if !dice.odd() {
                frame.transfer("write").copy_to(handle);
            }
            frame.leave_in(handle, dice.state());
        }
        if let Ok(ticket) = rig.submit(&mut frame) {
            rig.wait(ticket);
            accepted += 1;
        }
        // The simulator moves no bytes, so only a driver's findings mean anything.
        for finding in rig.runtime.audit_report().unwrap().findings {
            assert!(
                rig.sim.is_some() || is_expected(&finding),
                "FRAMEWRIGHT_SEED={seed}: {finding}"
            );
        }
        let messages = take_messages();
        assert!(messages.is_empty(), "FRAMEWRIGHT_SEED={seed}: {messages:#?}\n{:?}", frame.graph());
    }
    rig.runtime.release(kept_image);
    rig.runtime.release(kept_buffer);
    accepted
}

/// The usual number of them, unless the environment says otherwise.
pub fn seeds(usual: u64) -> std::ops::Range<u64> {
    let number =
        |name| std::env::var(name).ok().map(|text: String| text.parse::<u64>().expect("a number"));
    let (first, count) = match (number("FRAMEWRIGHT_SEED"), number("FRAMEWRIGHT_SEEDS")) {
        (first, Some(count)) => (first.unwrap_or(0), count),
        (Some(seed), None) => (seed, 1),
        (None, None) => (0, usual),
    };
    first..first + count
}

pub fn run_seeds(
    rig: &mut Rig<'_>,
    add_pass: AddPass,
    usual: u64,
    take_messages: &dyn Fn() -> Vec<String>,
) {
    let count = seeds(usual).count() as u64;
    let accepted: u64 = seeds(usual).map(|seed| run_seed(rig, seed, add_pass, take_messages)).sum();
    println!("{accepted} of {} frames were accepted", 3 * count);
    assert!(count < 100 || accepted > count / 2, "too few frames got as far as the device");
}

/// Gives a test the driver, and a way to take the layer's messages as it goes.
pub fn with_messages(test: impl FnOnce(&mut Rig<'_>, &dyn Fn() -> Vec<String>)) {
    let made =
        Context::new(ContextDesc { validation: true, ..Default::default() }, Settings::default());
    let mut context = made.expect("this test needs Vulkan; run it under scripts/with-vulkan");
    let (desc, messages) = (context.desc().clone(), context.messages());
    let mut rig = Rig {
        runtime: &mut context.runtime,
        allocator: &mut context.allocator,
        desc: &desc,
        sim: None,
    };
    test(&mut rig, &|| messages.take());
    drop(context);
    assert_eq!(messages.take(), Vec::<String>::new());
}

/// Likewise a simulated device. The driver may have one queue, and so none of the other two's
/// limits.
pub fn with_violations(test: impl FnOnce(&mut Rig<'_>, &dyn Fn() -> Vec<String>)) {
    on_sim(Profile::coarse_transfers(), |rig, sim| {
        sim.stop_logging();
        test(rig, &|| sim.violations().iter().map(ToString::to_string).collect());
    });
}

#[test]
fn an_arbitrary_frame_is_refused_or_valid_on_the_driver() {
    with_messages(|rig, messages| run_seeds(rig, add_pass, 5000, messages));
}

#[test]
fn an_arbitrary_frame_is_refused_or_valid_on_three_queues() {
    with_violations(|rig, violations| run_seeds(rig, add_pass, 5000, violations));
}
