//! Texels as a PNG file.

use std::path::Path;

use anyhow::{Result, bail};
use framewright_vulkan::Extent;
use framewright_vulkan::ash::vk::Format;
use half::f16;

/// Saves tightly packed texels without their alpha. Integer colour is saved as it is stored, and
/// floating-point colour is clamped and sRGB-encoded. Depth is stretched over the range that it
/// has.
///
/// # Errors
/// If the format is not one that the samples use, or the file can't be written.
pub fn save_png(path: &Path, format: Format, size: Extent, texels: &[u8]) -> Result<()> {
    let mut pixels = decode(format, texels)?;
    pixels.truncate(size.width as usize * size.height as usize);

    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, size.width, size.height);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(pixels.as_flattened())?;
    writer.finish()?;
    crate::output::write(path, file)
}

fn decode(format: Format, bytes: &[u8]) -> Result<Vec<[u8; 3]>> {
    let words = || bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word));
    let shorts = || bytes.as_chunks().0.iter().map(|&short| u16::from_le_bytes(short));
    let halves = || shorts().map(|bits| encode(f16::from_bits(bits).to_f32())).collect::<Vec<_>>();
    let floats = || words().map(|bits| encode(f32::from_bits(bits))).collect::<Vec<_>>();
    Ok(match format {
        Format::R8_UNORM => pixels_of(bytes, 1),
        Format::R8G8_UNORM => pixels_of(bytes, 2),
        Format::R8G8B8A8_UNORM | Format::R8G8B8A8_SRGB => pixels_of(bytes, 4),
        Format::B8G8R8A8_UNORM | Format::B8G8R8A8_SRGB => {
            bytes.as_chunks().0.iter().map(|&[blue, green, red, _]| [red, green, blue]).collect()
        }
        Format::A2B10G10R10_UNORM_PACK32 => {
            words().map(|word| [2, 12, 22].map(|shift| (word >> shift) as u8)).collect()
        }
        Format::B10G11R11_UFLOAT_PACK32 => {
            // Each channel is a half without its sign and its lowest bits.
            let widen =
                |word: u32| [(word << 4) & 0x7ff0, (word >> 7) & 0x7ff0, (word >> 17) & 0x7fe0];
            words()
                .map(|word| widen(word).map(|bits| encode(f16::from_bits(bits as u16).to_f32())))
                .collect()
        }
        Format::R16_SFLOAT => pixels_of(&halves(), 1),
        Format::R16G16_SFLOAT => pixels_of(&halves(), 2),
        Format::R16G16B16A16_SFLOAT => pixels_of(&halves(), 4),
        Format::R32_SFLOAT => pixels_of(&floats(), 1),
        Format::R32G32B32A32_SFLOAT => pixels_of(&floats(), 4),
        Format::D16_UNORM => stretch(shorts().map(f32::from)),
        Format::D32_SFLOAT => stretch(words().map(f32::from_bits)),
        _ => bail!("the samples can't save {format:?} as a PNG"),
    })
}

/// One channel is grey, and two are red and green.
fn pixels_of(values: &[u8], channels: usize) -> Vec<[u8; 3]> {
    let pixel = |texel: &[u8]| match *texel {
        [red, green, blue, ..] => [red, green, blue],
        [red, green] => [red, green, 0],
        _ => [texel[0]; 3],
    };
    values.chunks_exact(channels).map(pixel).collect()
}

fn encode(linear: f32) -> u8 {
    let encoded =
        if linear <= 0.003_130_8 { 12.92 * linear } else { 1.055 * linear.powf(1.0 / 2.4) - 0.055 };
    (255.0 * encoded).round() as u8
}

fn stretch(depths: impl Iterator<Item = f32> + Clone) -> Vec<[u8; 3]> {
    let (least, most) = depths
        .clone()
        .fold((f32::MAX, f32::MIN), |(least, most), at| (least.min(at), most.max(at)));
    depths.map(|depth| [(255.0 * (depth - least) / (most - least)).round() as u8; 3]).collect()
}
