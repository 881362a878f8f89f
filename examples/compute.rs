//! A compute shader paints an image, which is saved as `compute.png`. A new crate can run it
//! with `png`, `framewright-vulkan`, and `framewright-pipelines` with its feature `wgsl`.

use framewright_pipelines::*;
use framewright_vulkan::{ash::vk::Format, bootstrap::Context, *};

const SHADER: &str = "
@group(0) @binding(0) var picture: texture_storage_2d<rgba8unorm, write>;
@compute @workgroup_size(8, 8) fn paint(@builtin(global_invocation_id) id: vec3u) {
    let at = vec2f(id.xy) / vec2f(textureDimensions(picture));
    textureStore(picture, id.xy, vec4(at, 0.5 + 0.5 * cos(60.0 * length(at - 0.5)), 1.0));
}";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut context = Context::new(Default::default(), Settings::default())?;
    // SAFETY: the shader is valid, and each invocation writes one texel of its own.
    let paint = unsafe { Pipelines::new(&mut context)?.load("paint", &[&wgsl(SHADER)?]) }?;

    let mut frame: Frame = context.runtime.frame();
    let size = Extent::new(512, 512);
    let picture = frame.image("picture", ImageDesc::new_2d(Format::R8G8B8A8_UNORM, size));
    let texels = frame.readback("texels", u64::from(4 * size.width * size.height));
    frame.dispatch(&paint).bind("picture", picture.discard()).over(picture);
    frame.transfer("read back").copy_image_to_buffer(picture, texels);

    let ticket = context.runtime.submit(&mut frame, &mut context.allocator, &mut ())?;
    let texels = context.runtime.take_buffer(&frame, texels)?;
    context.runtime.wait(ticket, std::time::Duration::MAX)?;
    let texels = context.runtime.read(texels)?.ok_or("the frame is not complete")?;

    let mut png = png::Encoder::new(std::fs::File::create("compute.png")?, size.width, size.height);
    png.set_color(png::ColorType::Rgba);
    Ok(png.write_header()?.write_image_data(texels)?)
}
