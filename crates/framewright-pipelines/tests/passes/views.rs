//! Special views and attachments, seen through real shaders.

use framewright_vulkan::framewright_core::Format as CoreFormat;
use framewright_vulkan::gpu_allocator::MemoryLocation;
use framewright_vulkan::gpu_allocator::vulkan::{AllocationCreateDesc, AllocationScheme};

use crate::rig::*;

/// Packs the first texel of `source` into a word, a byte a channel.
const PEEK: &str = "
    layout(binding = 0) uniform sampler2D source;
    layout(binding = 1) writeonly buffer Word { uint word; };
    void main() { word = packUnorm4x8(texelFetch(source, ivec2(0), 0)); }";

fn peek<const N: usize>(rig: &mut Rig, frame: &mut Frame<'_>, images: [Image; N]) -> Vec<u32> {
    let program = rig.load(&[&comp(PEEK)]);
    let readback = frame.readback("words", 4 * N as u64);
    for (image, at) in images.into_iter().zip(0..) {
        let word = frame.buffer("word", BufferDesc::new(4));
        frame.dispatch(&program).bind("source", image).bind("Word", word.discard()).groups([1; 3]);
        frame.transfer("gather").copy_buffer(word, readback.range(4 * at..4 * at + 4));
    }
    rig.words(frame, readback)
}

#[test]
fn the_output_after_a_gap_reaches_its_slice() {
    on_driver(|rig| {
        let source = "layout(location = 1) out uint word; void main() { word = 7; }";
        let program = rig.load(&[&cover(), &frag(source)]);
        let mut frame = rig.frame();
        let extent = Extent { width: 1, height: 1, depth: 3 };
        let volume = frame.image("volume", ImageDesc::new_3d(Format::R32_UINT, extent));
        frame.transfer("clear").clear_image(volume, 2.0);
        frame.draw(&program).skip_color().color(volume.slice(1).discard()).draw(0..3, 0..1);
        let readback = frame.readback("slices", 12);
        frame.transfer("read").copy_image_to_buffer(volume, readback);
        assert_eq!(rig.words(&mut frame, readback), [2, 7, 2]);
        frame.draw(&program).color(volume.slice(1)).skip_color().draw(0..3, 0..1);
        assert_says(rig.submit(&mut frame).unwrap_err(), &["output 1 is skipped"]);
    });
}

#[test]
fn a_feedback_loop_samples_what_the_pass_before_drew() {
    on_driver(|rig| {
        let source = "layout(binding = 0) uniform usampler2D before;
            layout(location = 0) out uint after;
            void main() { after = texelFetch(before, ivec2(gl_FragCoord.xy), 0).r * 3; }";
        let program = rig.load(&[&cover(), &frag(source)]);
        let mut frame = rig.frame();
        let target = frame.image("target", image_of(Format::R32_UINT));
        frame.raster("clear").color(target.clear(2.0));
        for _ in 0..2 {
            let before = Binding::feedback(target);
            frame.draw(&program).color(target).bind("before", before).draw(0..3, 0..1);
        }
        if rig.context.capabilities().feedback_loops {
            assert_eq!(rig.texels(&mut frame, target), [18; TEXELS]);
        } else {
            frame.compute("keep").sample(target).side_effects();
            assert_says(rig.submit(&mut frame).unwrap_err(), &["attachmentFeedbackLoopLayout"]);
        }
    });
}

#[test]
#[ignore = "needs attachmentFragmentShadingRate, which lavapipe lacks"]
fn a_shading_rate_attachment_sets_the_rate() {
    on_driver(|rig| {
        let texel_size = rig.context.capabilities().shading_rate_texel_size.unwrap();
        let source = "#extension GL_EXT_fragment_shading_rate : require
            layout(location = 0) out uint rate;
            void main() { rate = gl_ShadingRateEXT; }";
        let program = rig.load(&[&cover(), &frag(source)]);
        // Fragments of 1x1 pixels, and of 2x2, which every such device has.
        for rate in [0, 5] {
            let mut frame = rig.frame();
            let rates = frame.image("rates", image_of(Format::R8_UINT));
            let target = frame.image("target", image_of(Format::R32_UINT));
            frame.transfer("choose").clear_image(rates, rate as f32);
            let mut pass = frame.draw(&program);
            pass.color(target.clear(9.0)).shading_rate(rates, texel_size).draw(0..3, 0..1);
            drop(pass);
            assert_eq!(rig.texels(&mut frame, target), [rate; TEXELS]);
        }
    });
}

#[test]
fn swizzles_pick_from_what_the_handle_shows() {
    use Channel::*;
    on_driver(|rig| {
        let mut frame = rig.frame();
        let desc = ImageDesc::new_2d(Format::R8G8B8A8_UNORM, Extent::new(1, 1));
        let (image, bytes) = (frame.image("image", desc), frame.upload("bytes", &[1, 2, 3, 4]));
        frame.transfer("fill").copy_buffer_to_image(bytes, image);
        let reversed = image.swizzled([A, B, G, R]);
        assert_eq!(reversed.swizzled([A, B, G, R]), image);
        let seen = peek(rig, &mut frame, [image, reversed, reversed.swizzled([R, R, Zero, One])]);
        assert_eq!(seen, [0x04030201, 0x01020304, 0xff000404]);
    });
}

#[test]
fn a_shader_writes_compressed_blocks_that_another_samples() {
    on_driver(|rig| {
        // Both of a block's colours are pure green.
        let source = "layout(binding = 0, rg32ui) writeonly uniform uimage2D blocks;
            void main() {
                imageStore(blocks, ivec2(gl_GlobalInvocationID), uvec4(0x07e007e0, 0, 0, 0));
            }";
        let program = rig.load(&[&comp(source)]);
        let mut frame = rig.frame();
        let desc = ImageDesc::new_2d(Format::BC1_RGBA_UNORM_BLOCK, Extent::new(8, 8));
        let image = frame.image("image", desc);
        let blocks = image.reinterpreted(CoreFormat::from_vk(Format::R32G32_UINT));
        assert_eq!(frame.extent(blocks), Extent::new(2, 2));
        frame.dispatch(&program).bind("blocks", blocks.discard()).over(blocks);
        assert_eq!(peek(rig, &mut frame, [image]), [0xff00ff00]);
    });
}

#[test]
fn each_plane_of_a_video_image_is_sampled_by_itself() {
    on_driver(|rig| {
        let device = rig.context.desc().device.clone();
        let (format, extent) = (Format::G8_B8R8_2PLANE_420_UNORM, Extent::new(4, 2));
        let flags = vk::ImageCreateFlags::MUTABLE_FORMAT;
        let usage = vk::ImageUsageFlags::SAMPLED | vk::ImageUsageFlags::TRANSFER_DST;
        let info = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(format)
            .extent(extent.to_vk())
            .samples(vk::SampleCountFlags::TYPE_1);
        let info = info.mip_levels(1).array_layers(1).flags(flags).usage(usage);
        // SAFETY: the image is bound before it is used, and destroyed once the frame is complete.
        unsafe {
            let image = device.create_image(&info, None).unwrap();
            let wanted = AllocationCreateDesc {
                name: "video",
                requirements: device.get_image_memory_requirements(image),
                location: MemoryLocation::GpuOnly,
                linear: false,
                allocation_scheme: AllocationScheme::GpuAllocatorManaged,
            };
            let memory = rig.context.allocator.allocate(&wanted).unwrap();
            device.bind_image_memory(image, memory.memory(), memory.offset()).unwrap();
            let desc = ImageDesc::new_2d(format, extent).flags(flags).usage(usage);

            let mut frame = rig.frame();
            let external = ExternalImage::new(image, desc);
            let video = frame.import_image("video", &external, State::UNDEFINED);
            let bytes = frame.upload("bytes", &[9, 9, 9, 9, 9, 9, 9, 9, 5, 6, 5, 6]);
            frame.transfer("decode").copy_buffer_to_image(bytes, video);
            let seen = peek(rig, &mut frame, [video.plane(0), video.plane(1)]);
            assert_eq!(seen, [0xff000009, 0xff000605]);
            device.destroy_image(image, None);
            rig.context.allocator.free(memory).unwrap();
        }
    });
}
