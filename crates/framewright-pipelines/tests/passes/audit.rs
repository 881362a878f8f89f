//! The audit, with each kind of bug planted in a real shader.

use std::ops::Range;
use std::time::Duration;

use crate::rig::*;

/// No multiple of the workgroups' 8 by 8.
pub const SIZE: Extent = Extent::new(21, 13);

pub fn audited(test: impl FnOnce(&mut Rig)) {
    on_driver(|rig| {
        rig.context.runtime.settings.audit = true;
        test(rig);
    });
}

/// Runs a frame so many times, and gives the report.
#[track_caller]
pub fn report(rig: &mut Rig, frame: &mut Frame<'_>, times: u64) -> AuditReport {
    for _ in 0..times {
        let ticket = rig.submit(frame).unwrap_or_else(|error| panic!("{error}"));
        rig.context.runtime.wait(ticket, Duration::MAX).unwrap();
    }
    let report = rig.context.runtime.audit_report().unwrap();
    assert_eq!(report.frames, times);
    report
}

#[track_caller]
pub fn assert_clean(report: AuditReport) {
    assert_eq!((report.findings, report.unwatched), (vec![], vec![]));
}

#[track_caller]
pub fn assert_finds(report: &AuditReport, [pass, resource]: [&str; 2], fault: Fault, place: Place) {
    let [finding] = &report.findings[..] else { panic!("{:#?}", report.findings) };
    assert_eq!(finding.passes, [pass]);
    assert_eq!(finding.resource, resource);
    assert_eq!(finding.fault, fault);
    assert_eq!(finding.places, [place]);
}

pub fn texels(mip: u32, layer: u32, [x, y]: [Range<u32>; 2], count: u64) -> Place {
    Place::Texels { aspect: Aspects::COLOR, mip, layer, within: [x, y, 0..1], count }
}

pub fn read_by(pass: &str) -> Fault {
    Fault::Unwritten { reader: Some(pass.into()) }
}

pub fn read_later(frame: &mut Frame<'_>, handle: impl Into<Handle>) {
    frame.transfer("reader").copy_from(handle).side_effects();
}

pub fn load(rig: &Rig, name: &str, shaders: &[&[u8]], desc: &ProgramDesc) -> Program {
    // SAFETY: the shaders stay within the objects that they are given, whatever is declared.
    unsafe { rig.pipelines.load_with(name, shaders, desc) }.unwrap()
}

/// A program that runs `body` for each texel `at` of `image`, which has the GLSL `format`.
pub fn painter(rig: &Rig, format: &str, body: &str) -> Program {
    let source = format!(
        "layout(local_size_x = 8, local_size_y = 8) in;
        layout(binding = 0, {format}) writeonly uniform uimage2D image;
        void main() {{
            ivec2 at = ivec2(gl_GlobalInvocationID.xy);
            if (all(lessThan(at, imageSize(image)))) {{ {body} }}
        }}"
    );
    load(rig, "paint", &[&comp(&source)], &ProgramDesc::default())
}

pub const PAINT: &str = "imageStore(image, at, uvec4(at.x + at.y));";

#[test]
fn a_dispatch_that_rounds_down_leaves_the_edges() {
    audited(|rig| {
        let program = painter(rig, "r32ui", PAINT);
        let mut paint = |groups| {
            let mut frame = rig.frame();
            let image = frame.image("ao", ImageDesc::new_2d(Format::R32_UINT, SIZE));
            frame.dispatch(&program).bind("image", image.discard()).groups(groups);
            read_later(&mut frame, image);
            report(rig, &mut frame, 1)
        };
        assert_clean(paint([3, 2, 1]));
        let found = paint([2, 2, 1]);
        assert_finds(&found, ["paint", "ao"], read_by("reader"), texels(0, 0, [16..21, 0..13], 65));
        assert_eq!(
            found.findings[0].to_string(),
            "pass \"paint\" declares a full write of \"ao\", but left unwritten 65 texels within x \
             16..21, y 0..13 of mip 0, layer 0, which pass \"reader\" may read; write all of it, \
             clear it first, or declare only what is written"
        );
    });
}

#[test]
fn a_discarded_binding_is_checked_although_the_shader_reads_it_back() {
    audited(|rig| {
        let source = "layout(local_size_x = 8, local_size_y = 8) in;
            layout(binding = 0, r32ui) uniform uimage2D image;
            void main() {
                ivec2 at = ivec2(gl_GlobalInvocationID.xy);
                if (any(greaterThanEqual(at, imageSize(image)))) return;
                imageStore(image, at, uvec4(1));
                imageStore(image, at, imageLoad(image, at) + 1);
            }";
        let program = load(rig, "paint", &[&comp(source)], &ProgramDesc::default());
        let mut paint = |binding: fn(Image) -> Binding, groups| {
            let mut frame = rig.frame();
            let image = frame.image("ao", ImageDesc::new_2d(Format::R32_UINT, SIZE));
            frame.dispatch(&program).bind("image", binding(image)).groups(groups);
            read_later(&mut frame, image);
            report(rig, &mut frame, 1)
        };
        assert_clean(paint(|image| image.discard().into(), [3, 2, 1]));
        assert_clean(paint(|image| image.maybe_undefined().into(), [2, 2, 1]));
        let found = paint(|image| image.discard().into(), [2, 2, 1]);
        assert_finds(&found, ["paint", "ao"], read_by("reader"), texels(0, 0, [16..21, 0..13], 65));
    });
}

#[test]
fn a_forgotten_callback_leaves_all_of_any_format() {
    audited(|rig| {
        let size = Extent::new(22, 14);
        for format in [
            Format::R8_UNORM,
            Format::R16_SFLOAT,
            Format::R8G8B8A8_SRGB,
            Format::B10G11R11_UFLOAT_PACK32,
            Format::R32G32B32A32_SFLOAT,
            Format::BC1_RGBA_UNORM_BLOCK,
        ] {
            let mut frame = rig.frame();
            let image = frame.image("image", ImageDesc::new_2d(format, size).mips(2).layers(3));
            frame.transfer("forgotten").copy_to(image.mip(1).layer(2));
            read_later(&mut frame, image.mip(1).layer(2));
            let (found, all) = (report(rig, &mut frame, 1), texels(1, 2, [0..11, 0..7], 77));
            assert_finds(&found, ["forgotten", "image"], read_by("reader"), all);
        }
        for format in [Format::D16_UNORM, Format::D24_UNORM_S8_UINT, Format::D32_SFLOAT_S8_UINT] {
            let mut frame = rig.frame();
            let depth = frame.image("depth", ImageDesc::new_2d(format, size));
            frame.raster("forgotten").depth(depth.discard());
            frame.raster("reader").depth_test(depth).side_effects();
            let mut expected = Vec::new();
            for aspect in frame.graph().resource(depth.id()).aspects() {
                let within = [0..22, 0..14, 0..1];
                expected.push(Place::Texels { aspect, mip: 0, layer: 0, within, count: 308 });
            }
            assert_eq!(report(rig, &mut frame, 1).findings[0].places, expected, "{format:?}");
        }
    });
}

#[test]
fn one_small_texel_is_found_once_frames_have_ruled_out_chance() {
    audited(|rig| {
        let program = painter(rig, "r8ui", &format!("if (at != ivec2(7, 3)) {PAINT}"));
        let mut frame = rig.frame();
        let image = frame.image("mask", ImageDesc::new_2d(Format::R8_UINT, SIZE));
        frame.dispatch(&program).bind("image", image.discard()).over(image);
        read_later(&mut frame, image);
        assert_clean(report(rig, &mut frame, 2));
        let found = report(rig, &mut frame, 7);
        assert_finds(&found, ["paint", "mask"], read_by("reader"), texels(0, 0, [7..8, 3..4], 1));
    });
}

#[test]
fn no_value_is_taken_for_the_noise() {
    audited(|rig| {
        // Each value is written to 1,024 texels, and about as many equal their noise in each frame.
        let program = painter(rig, "r8ui", "imageStore(image, at, uvec4(at.y / 2));");
        let fill = rig.load(&[&comp(FILL)]);
        let mut frame = rig.frame();
        let image = frame.image("all", ImageDesc::new_2d(Format::R8_UINT, Extent::new(512, 512)));
        frame.dispatch(&program).bind("image", image.discard()).over(image);
        read_later(&mut frame, image);
        // The poison of `Options::poison`, and all that the noise of indirect arguments can be.
        for value in (0..16).chain([0xDEAD_BEEF_u32]) {
            let desc = BufferDesc::new(12).usage(vk::BufferUsageFlags::INDIRECT_BUFFER);
            let words = frame.buffer("words", desc);
            frame.dispatch(&fill).bind("words", words.discard()).constants(&value).over(3);
            read_later(&mut frame, words);
        }
        assert_clean(report(rig, &mut frame, 20));
    });
}

#[test]
fn a_write_mask_raises_no_alarm_by_chance_and_hides_no_hole() {
    audited(|rig| {
        let code = frag(
            "layout(location = 0) out float red;
            void main() { if (gl_FragCoord.y > 256) discard; red = 1; }",
        );
        let program = load(rig, "red", &[&cover(), &code], &ProgramDesc::default());
        let mut draw = |height| {
            let mut frame = rig.frame();
            let desc = ImageDesc::new_2d(Format::R8G8B8A8_UNORM, Extent::new(1024, height));
            let image = frame.image("image", desc);
            frame.draw(&program).color(image.discard()).draw(0..3, 0..1);
            read_later(&mut frame, image);
            report(rig, &mut frame, 2)
        };
        // One texel in 256 equals its noise, since only its red is written.
        assert_clean(draw(256));
        let found = draw(257);
        let Place::Texels { within: [x, y, _], .. } = &found.findings[0].places[0] else {
            panic!()
        };
        assert!(*x == (0..1024) && y.start > 250 && y.end == 257, "{found:?}");
    });
}

#[test]
fn unwritten_bytes_count_only_where_something_may_read_them() {
    audited(|rig| {
        let fill = load(rig, "fill", &[&comp(FILL)], &ProgramDesc::default());
        let mut run = |then: fn(&mut Frame<'_>, Buffer)| {
            let mut frame = rig.frame();
            let list = frame.buffer("list", BufferDesc::new(100));
            frame.dispatch(&fill).bind("words", list.discard()).constants(&1u32).over(16);
            then(&mut frame, list);
            report(rig, &mut frame, 1)
        };
        let tail = Place::Bytes { within: 64..100, count: 36 };
        let found = run(read_later);
        assert_finds(&found, ["fill", "list"], read_by("reader"), tail.clone());
        let found = run(|frame, list| frame.leave_in(list, State::idle(Layout::UNDEFINED)));
        assert_finds(&found, ["fill", "list"], Fault::Unwritten { reader: None }, tail);
        assert_clean(run(|frame, list| read_later(frame, list.range(..64))));
        assert_clean(run(|frame, list| {
            frame.transfer("tail").fill_buffer(list.range(64..), 0);
            read_later(frame, list);
        }));
    });
}

#[test]
fn forgotten_indirect_arguments_are_found_and_do_not_hang_the_device() {
    audited(|rig| {
        let program = load(rig, "work", &[&comp("void main() {}")], &ProgramDesc::default());
        let mut frame = rig.frame();
        let groups = frame.buffer("groups", BufferDesc::new(12));
        frame.compute("forgotten").write(groups);
        frame.dispatch(&program).side_effects().indirect(groups);
        let (found, all) = (report(rig, &mut frame, 3), Place::Bytes { within: 0..12, count: 12 });
        assert_finds(&found, ["forgotten", "groups"], read_by("work"), all);
    });
}

#[test]
fn a_draw_must_cover_the_area_that_it_discards() {
    audited(|rig| {
        let code = frag(
            "layout(location = 0) out uint color;
            void main() { if (gl_FragCoord.x > 10) discard; color = 1; }",
        );
        let program = load(rig, "tile", &[&cover(), &code], &ProgramDesc::default());
        let usage = vk::ImageUsageFlags::COLOR_ATTACHMENT | vk::ImageUsageFlags::TRANSFER_DST;
        let desc = ImageDesc::new_2d(Format::R32_UINT, SIZE).usage(usage);
        let atlas = rig.context.runtime.create_image(desc);
        for outside in [Outside::Kept, Outside::Dead] {
            let mut draw = |width| {
                let mut frame = rig.frame();
                let atlas = frame.persistent_image("atlas", atlas);
                let area = frame.area(Rect { origin: [3, 2], size: [width, 4] }, outside);
                frame.transfer("clear").clear_image(atlas, 0.0);
                frame.draw(&program).within(area).color(atlas.discard()).draw(0..3, 0..1);
                report(rig, &mut frame, 1)
            };
            assert_clean(draw(7));
            let (fault, place) = (Fault::Unwritten { reader: None }, [10..12, 2..6]);
            assert_finds(&draw(9), ["tile", "atlas"], fault, texels(0, 0, place, 8));
        }
    });
}

#[test]
fn a_dispatch_is_held_to_its_area() {
    audited(|rig| {
        let program = painter(rig, "r32ui", "imageStore(image, at, uvec4(1));");
        let mut paint = |outside, size: Extent, bind: fn(Image) -> Binding| {
            let mut frame = rig.frame();
            let image = frame.image("atlas", ImageDesc::new_2d(Format::R32_UINT, SIZE));
            let area = frame.area(size, outside);
            frame.transfer("clear").clear_image(image, 0.0);
            frame.dispatch(&program).within(area).bind("image", bind(image)).over(size);
            read_later(&mut frame, image);
            report(rig, &mut frame, 1)
        };
        assert_clean(paint(Outside::Kept, Extent::new(8, 8), |image| image.into()));
        // The workgroup is larger than the area, and the shader skips only what is off the image.
        let found = paint(Outside::Kept, Extent::new(8, 6), |image| image.into());
        assert_finds(
            &found,
            ["paint", "atlas"],
            Fault::OutsideArea,
            texels(0, 0, [0..8, 6..8], 16),
        );
        assert_clean(paint(Outside::Dead, Extent::new(8, 6), |image| image.discard().into()));
        // A discard loses the texels outside, so an area that is to keep them excuses nothing.
        let found = paint(Outside::Kept, Extent::new(21, 8), |image| image.discard().into());
        assert_finds(
            &found,
            ["paint", "atlas"],
            read_by("reader"),
            texels(0, 0, [0..21, 8..13], 105),
        );
    });
}

/// A shader that writes 7 through a set of the engine's, of which the frame knows nothing.
struct Stray {
    device: ash::Device,
    layout: vk::DescriptorSetLayout,
    pool: vk::DescriptorPool,
    set: vk::DescriptorSet,
    program: Program,
}

impl Stray {
    /// Writes the texel at 4, 2.
    fn to_image(rig: &Rig) -> Self {
        let source = "layout(binding = 0, r32ui) writeonly uniform uimage2D image;
            void main() { imageStore(image, ivec2(4, 2), uvec4(7)); }";
        Self::new(rig, vk::DescriptorType::STORAGE_IMAGE, source)
    }

    /// Writes bytes 40 to 44.
    fn to_buffer(rig: &Rig) -> Self {
        let source = "layout(binding = 0) writeonly buffer Words { uint words[]; };
            void main() { words[10] = 7; }";
        Self::new(rig, vk::DescriptorType::STORAGE_BUFFER, source)
    }

    fn new(rig: &Rig, kind: vk::DescriptorType, source: &str) -> Self {
        let device = rig.context.device().clone();
        let bindings = [vk::DescriptorSetLayoutBinding::default()
            .descriptor_type(kind)
            .descriptor_count(1)
            .stage_flags(vk::ShaderStageFlags::COMPUTE)];
        let sizes = [vk::DescriptorPoolSize { ty: kind, descriptor_count: 1 }];
        // SAFETY: the pool has room for the set.
        let (layout, pool, set) = unsafe {
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            let layouts = [device.create_descriptor_set_layout(&info, None).unwrap()];
            let info = vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes);
            let pool = device.create_descriptor_pool(&info, None).unwrap();
            let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool);
            let sets = device.allocate_descriptor_sets(&info.set_layouts(&layouts)).unwrap();
            (layouts[0], pool, sets[0])
        };
        let desc = ProgramDesc::default().engine_set(0, layout);
        let program = load(rig, "stray", &[&comp(source)], &desc);
        Self { device, layout, pool, set, program }
    }

    /// Adds its pass, which declares just `uses`.
    fn declare(&self, frame: &mut Frame<'_>, uses: &[(Handle, Access)]) {
        let mut pass = frame.dispatch(&self.program);
        for &(handle, access) in uses {
            pass.declare(|pass| pass.uses(handle, access));
        }
        // SAFETY: the set is written before the frame is recorded.
        pass.set(0, unsafe { ExternalSet::new(self.set, self.layout) }).side_effects().over(1);
    }

    fn aim_at_image(&self, rig: &mut Rig, frame: &mut Frame<'_>, image: Image) {
        let Context { runtime, allocator, .. } = &mut rig.context;
        let info = [runtime.prepare(frame, allocator).unwrap().descriptor(image).unwrap()];
        let write = vk::WriteDescriptorSet::default().image_info(&info);
        self.update(write.descriptor_type(vk::DescriptorType::STORAGE_IMAGE));
    }

    fn aim_at_buffer(&self, rig: &mut Rig, frame: &mut Frame<'_>, buffer: Buffer) {
        let Context { runtime, allocator, .. } = &mut rig.context;
        let info =
            [runtime.prepare(frame, allocator).unwrap().buffer(buffer).unwrap().descriptor()];
        let write = vk::WriteDescriptorSet::default().buffer_info(&info);
        self.update(write.descriptor_type(vk::DescriptorType::STORAGE_BUFFER));
    }

    fn update(&self, write: vk::WriteDescriptorSet<'_>) {
        // SAFETY: all earlier frames are complete.
        unsafe { self.device.update_descriptor_sets(&[write.dst_set(self.set)], &[]) };
    }
}

impl Drop for Stray {
    fn drop(&mut self) {
        // SAFETY: all frames are complete.
        unsafe {
            self.device.destroy_descriptor_pool(self.pool, None);
            self.device.destroy_descriptor_set_layout(self.layout, None);
        }
    }
}

#[test]
fn a_write_to_an_image_must_be_declared() {
    audited(|rig| {
        let (paint, stray) = (painter(rig, "r32ui", PAINT), Stray::to_image(rig));
        let mut run = |declared: Option<(u32, Access)>| {
            let mut frame = rig.frame();
            let image = frame.image("hi-z", ImageDesc::new_2d(Format::R32_UINT, SIZE).mips(2));
            for mip in [image.mip(0), image.mip(1)] {
                frame.dispatch(&paint).side_effects().bind("image", mip.discard()).over(mip);
            }
            let declared = declared.map(|(mip, access)| (image.mip(mip).into(), access));
            stray.declare(&mut frame, declared.as_slice());
            stray.aim_at_image(rig, &mut frame, image.mip(1));
            report(rig, &mut frame, 1)
        };
        for (declared, fault) in [
            (None, Fault::Undeclared),
            (Some((1, Access::STORAGE_READ)), Fault::ChangedRead),
            (Some((0, Access::STORAGE_READ_WRITE)), Fault::OutsidePart),
        ] {
            assert_finds(&run(declared), ["stray", "hi-z"], fault, texels(1, 0, [4..5, 2..3], 1));
        }
        assert_clean(run(Some((1, Access::STORAGE_READ_WRITE))));
    });
}

#[test]
fn a_write_to_a_buffer_must_be_declared() {
    audited(|rig| {
        let stray = Stray::to_buffer(rig);
        let desc = BufferDesc::new(64).usage(vk::BufferUsageFlags::STORAGE_BUFFER);
        let mut run = |declared: Option<(Range<u64>, Access)>| {
            let mut frame = rig.frame();
            let lights = frame.buffer("lights", desc);
            frame.transfer("zero").side_effects().fill_buffer(lights, 0);
            let declared = declared.map(|(bytes, access)| (lights.range(bytes).into(), access));
            stray.declare(&mut frame, declared.as_slice());
            stray.aim_at_buffer(rig, &mut frame, lights);
            report(rig, &mut frame, 1)
        };
        for (declared, fault) in [
            (None, Fault::Undeclared),
            (Some((0..64, Access::STORAGE_READ)), Fault::ChangedRead),
            (Some((0..40, Access::STORAGE_READ_WRITE)), Fault::OutsidePart),
        ] {
            let place = Place::Bytes { within: 40..44, count: 4 };
            assert_finds(&run(declared), ["stray", "lights"], fault, place);
        }
        assert_clean(run(Some((40..44, Access::STORAGE_READ_WRITE))));
    });
}

#[test]
fn an_upload_is_watched_in_the_page_that_it_shares() {
    audited(|rig| {
        let stray = Stray::to_buffer(rig);
        let mut frame = rig.frame();
        let uploads = ["first", "second"].map(|name| frame.upload(name, &[1; 50]));
        stray.declare(&mut frame, &uploads.map(|upload| (upload.into(), Access::STORAGE_READ)));
        stray.aim_at_buffer(rig, &mut frame, uploads[1]);
        let (found, place) =
            (report(rig, &mut frame, 1), Place::Bytes { within: 40..44, count: 4 });
        assert_finds(&found, ["stray", "second"], Fault::ChangedRead, place);
    });
}

#[test]
fn the_pass_that_changes_a_large_resource_is_named_in_the_second_frame() {
    audited(|rig| {
        let stray = Stray::to_buffer(rig);
        let mut frame = rig.frame();
        let desc = BufferDesc::new(16 << 20).usage(vk::BufferUsageFlags::STORAGE_BUFFER);
        let large = frame.buffer("large", desc);
        frame.transfer("zero").side_effects().fill_buffer(large, 0);
        stray.declare(&mut frame, &[]);
        for _ in 0..15 {
            frame.compute("idle").side_effects();
        }
        stray.aim_at_buffer(rig, &mut frame, large);

        let first = &report(rig, &mut frame, 1).findings[0];
        assert_eq!((&first.fault, first.passes.len()), (&Fault::ChangedByOneOf, 16));
        let (second, place) = (report(rig, &mut frame, 1), first.places[0].clone());
        assert_finds(&second, ["stray", "large"], Fault::Undeclared, place);
    });
}

#[test]
fn what_cannot_be_watched_is_named_and_the_switch_leaves_no_trace() {
    on_driver(|rig| {
        let desc = ImageDesc::new_2d(Format::R8G8B8A8_UNORM, SIZE);
        let older = desc.usage(vk::ImageUsageFlags::COLOR_ATTACHMENT);
        let older = rig.context.runtime.create_image(older);
        let mut frame = rig.frame();
        let older = frame.persistent_image("older", older);
        let [samples, plain] = [4, 1].map(|count| frame.image("drawn", desc.samples(count)));
        frame.raster("draw").color(samples.clear(0.0)).resolve(samples, older, ResolveMode::Usual);
        frame.raster("forgotten").color(plain.discard());
        frame.compute("reader").sample(plain).side_effects();
        rig.submit(&mut frame).unwrap();
        let usual = frame.plan().unwrap().resources[plain.id().index()].clone();

        rig.context.runtime.settings.audit = true;
        let found = report(rig, &mut frame, 1);
        assert_eq!(found.findings.len(), 1);
        assert_eq!(
            Vec::from_iter(found.unwatched.iter().map(Unwatched::to_string)),
            [
                r#""older" is not fully watched: it lacks TRANSFER_SRC usage"#,
                r#""drawn" is not fully watched: it is multisampled"#
            ]
        );

        rig.context.runtime.settings.audit = false;
        let ticket = rig.submit(&mut frame).unwrap();
        rig.context.runtime.wait(ticket, Duration::MAX).unwrap();
        assert_eq!(rig.context.runtime.audit_report().unwrap(), AuditReport::default());
        assert_eq!(frame.plan().unwrap().options, Options::default());
        assert_eq!(frame.plan().unwrap().resources[plain.id().index()], usual);
    });
}
