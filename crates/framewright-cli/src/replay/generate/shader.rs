//! Writes the GLSL that performs a pass's shader accesses.
//!
//! Invocation `id` takes the elements `id`, `id + threads` and so on of every resource. It stirs
//! all that it reads into `hash`, and derives from that all that it writes. Sizes are no part of
//! the text, so that many passes share a shader.

use anyhow::{Result, ensure};
use framewright_core::*;
use framewright_vulkan::ash::vk;

use super::ELEMENT_BYTES;
use super::pipelines::Descriptor;
use super::work::{Touch, Work};

/// The accesses of one shader stage. Binding 0 is left for the ledger.
#[derive(Default)]
pub struct Accessors {
    declarations: String,
    reads: String,
    writes: String,
    pub descriptors: Vec<Descriptor>,
    /// The elements of the largest thing that it touches.
    largest: u64,
    /// The elements of the smallest thing that it writes.
    smallest_written: Option<u64>,
}

/// The most elements of one resource that an invocation takes.
const LONGEST_LOOP: u64 = 256;

const LEDGER: &str = "layout(binding = 0) buffer Ledger { uint ledger[64]; };\n";

/// `u`, `i` or nothing, as GLSL begins the types for these texels.
pub fn type_prefix(format: Format, aspects: Aspects) -> &'static str {
    match format.class() {
        FormatClass::Uint => "u",
        FormatClass::Sint => "i",
        _ if aspects == Aspects::STENCIL => "u",
        _ => "",
    }
}

/// GLSL's name for the format of a storage image, if it has one.
pub fn storage_qualifier(format: Format) -> Option<String> {
    let name = format.to_string();
    let (channels, kind) = name.trim_end_matches("_PACK32").split_once('_')?;
    let suffix =
        [("UNORM", ""), ("SNORM", "_snorm"), ("UINT", "ui"), ("SINT", "i"), ("SFLOAT", "f")];
    let suffix = suffix.into_iter().find(|known| known.0 == kind).map(|known| known.1);
    match (channels, kind) {
        ("B10G11R11", _) => Some("r11f_g11f_b10f".into()),
        ("A2B10G10R10", "UNORM" | "UINT") => Some(format!("rgb10_a2{}", suffix?)),
        _ => [8, 16, 32].into_iter().find_map(|bits| {
            let spelled = |letters: &&str| {
                letters.chars().map(|letter| format!("{letter}{bits}")).collect::<String>()
            };
            let letters =
                ["R", "RG", "RGBA"].into_iter().find(|letters| spelled(letters) == channels)?;
            Some(format!("{}{bits}{}", letters.to_lowercase(), suffix?))
        }),
    }
}

impl Accessors {
    /// The accesses that the pass makes in `stage`.
    pub fn of(work: &Work<'_>, stage: Stages) -> Result<Self> {
        let (mut accessors, mut pixel_reads) = (Self::default(), 0);
        for touch in work.touches.iter().filter(|touch| touch.filled.scope.stages.contains(stage)) {
            // A write in two stages would race with itself.
            let later = stage == Stages::VERTEX_SHADER
                && touch.filled.scope.stages.contains(Stages::FRAGMENT_SHADER);
            match touch.role {
                _ if later && touch.writes() => {}
                Role::Sampled | Role::Storage | Role::Uniform if !touch.resource.is_image() => {
                    accessors.add_buffer(work, touch)?;
                }
                Role::Sampled => accessors.add_sampled(work, touch)?,
                Role::Storage => accessors.add_storage_image(work, touch)?,
                Role::PixelRead => {
                    accessors.add_pixel_read(work, touch, pixel_reads)?;
                    pixel_reads += 1;
                }
                _ => {}
            }
        }
        Ok(accessors)
    }

    pub fn is_empty(&self) -> bool {
        self.descriptors.is_empty()
    }

    /// The fewest invocations that keep the loops short.
    pub fn fewest_threads(&self) -> u64 {
        self.largest.div_ceil(LONGEST_LOOP).max(1)
    }

    /// As few as leave each of them something to write, so that no read is lost to an output.
    pub fn threads(&self) -> u64 {
        self.fewest_threads().max(self.smallest_written.unwrap_or(self.largest.min(LONGEST_LOOP)))
    }

    /// A whole shader. `begin` defines `id` and `hash`, and `end` may use them.
    pub fn source(&self, stage: Stages, interface: &str, begin: &str, end: &str) -> String {
        // A vertex shader may run twice for one vertex, so its fragment adds to the ledger for it.
        let (ledger, entry) = match stage {
            Stages::VERTEX_SHADER => ("", ""),
            _ => (
                LEDGER,
                "atomicAdd(ledger[hash & 63u], hash);\nif (id == tampered) hash = ~hash;\n",
            ),
        };
        let Self { declarations, reads, writes, .. } = self;
        let extensions = [
            "EXT_samplerless_texture_functions",
            "EXT_shader_image_load_formatted",
            "EXT_multiview",
            "ARB_shader_viewport_layer_array",
        ];
        let extensions =
            extensions.map(|name| format!("#extension GL_{name} : require\n")).concat();
        let common = include_str!("common.glsl");
        format!(
            "#version 460\n{extensions}{common}{ledger}{interface}\n{declarations}\
             void main() {{\n{begin}\n{reads}{entry}{writes}{end}\n}}\n"
        )
    }

    /// Adds a binding, declared by `text` with `@` for its name, and gives that name.
    fn bind(&mut self, descriptor: Descriptor, qualifiers: &str, text: &str) -> String {
        self.descriptors.push(descriptor);
        let (binding, name) = (self.descriptors.len(), format!("r{}", self.descriptors.len()));
        self.declarations +=
            &format!("layout(binding = {binding}{qualifiers}) {};\n", text.replace('@', &name));
        name
    }

    /// Adds the statements that read and write some `elements`, as far as the use does either.
    fn access(&mut self, touch: &Touch<'_>, elements: u64, read: &str, write: &str) {
        self.largest = self.largest.max(elements);
        if touch.filled.effect != Effect::Overwrite {
            self.reads +=
                &format!("{}{{ {read} }}\n", if touch.blind { "if (never != 0u) " } else { "" });
        }
        if touch.writes() {
            self.smallest_written =
                Some(self.smallest_written.map_or(elements, |least| least.min(elements)));
            self.writes +=
                &format!("{{ uint salted = stir(hash, {}u); {write} }}\n", self.descriptors.len());
        }
    }

    fn add_buffer(&mut self, work: &Work<'_>, touch: &Touch<'_>) -> Result<()> {
        let (mut range, limits) = (work.buffer(touch)?.descriptor(), &work.limits);
        let most = match touch.role {
            Role::Uniform => u64::MAX,
            Role::Sampled => u64::from(limits.max_texel_buffer_elements) * ELEMENT_BYTES,
            _ => limits.max_storage_buffer_range.into(),
        };
        ensure!(
            range.range <= most,
            "a descriptor of {:?} can't span {} bytes; try --scale",
            touch.name,
            range.range
        );
        let read = match touch.role {
            Role::Uniform => {
                range.range = range.range.min(limits.max_uniform_buffer_range.into())
                    / ELEMENT_BYTES
                    * ELEMENT_BYTES;
                let text =
                    format!("uniform Block@ {{ uvec4 @[{}]; }}", range.range / ELEMENT_BYTES);
                let name = self.bind(
                    Descriptor::Buffer(vk::DescriptorType::UNIFORM_BUFFER, range),
                    "",
                    &text,
                );
                format!("EACH({name}.length()) hash = stir(hash, {name}[e]);")
            }
            Role::Sampled => {
                let name = self.bind(Descriptor::Texels(range), "", "uniform utextureBuffer @");
                format!("EACH(textureSize({name})) hash = stir(hash, texelFetch({name}, int(e)));")
            }
            _ => {
                let text = format!("{}buffer Block@ {{ uvec4 @[]; }}", memory_qualifier(touch));
                let name = self.bind(
                    Descriptor::Buffer(vk::DescriptorType::STORAGE_BUFFER, range),
                    ", std430",
                    &text,
                );
                format!("EACH({name}.length()) hash = stir(hash, {name}[e]);")
            }
        };
        let (name, words) = (
            format!("r{}", self.descriptors.len()),
            if touch.holds_arguments() { "small" } else { "finite" },
        );
        let write = format!("EACH({name}.length()) {name}[e] = {words}_words(stir(salted, e));");
        self.access(touch, range.range / ELEMENT_BYTES, &read, &write);
        Ok(())
    }

    fn bind_texture(&mut self, work: &Work<'_>, touch: &Touch<'_>, view: &View) -> Result<String> {
        let descriptor = Descriptor::Image(
            vk::DescriptorType::SAMPLED_IMAGE,
            work.pass.descriptor(work.image(touch)?)?,
        );
        Ok(self.bind(
            descriptor,
            "",
            &format!("uniform {}texture{} @", view.prefix, view.dimensions),
        ))
    }

    fn add_sampled(&mut self, work: &Work<'_>, touch: &Touch<'_>) -> Result<()> {
        let view = View::of(touch);
        let name = self.bind_texture(work, touch, &view)?;
        // The last argument of a fetch is a sample or a mip.
        let (count, size) = match touch.resource.samples {
            1 => (format!("textureQueryLevels({name})"), format!("textureSize({name}, n)")),
            samples => (samples.to_string(), format!("textureSize({name})")),
        };
        let read = format!(
            "for (int n = 0; n < {count}; n++) {{ uvec3 size = padded({size}); \
             EACH(size.x * size.y * size.z) \
             hash = stir(hash, texelFetch({name}, place(e, size).{}, n).{}); }}",
            view.axes, view.channels
        );
        self.access(touch, texels(touch, touch.filled.part.mips_and_layers().0.start), &read, "");
        Ok(())
    }

    fn add_pixel_read(&mut self, work: &Work<'_>, touch: &Touch<'_>, index: u32) -> Result<()> {
        let (view, samples) = (View::of(touch), touch.resource.samples);
        let fetch = if touch.filled.local {
            let info = work.pass.descriptor(work.image(touch)?)?;
            let (kind, sample) = if samples > 1 { ("MS", ", n") } else { ("", "") };
            let name = self.bind(
                Descriptor::Image(vk::DescriptorType::INPUT_ATTACHMENT, info),
                &format!(", input_attachment_index = {index}"),
                &format!("uniform {}subpassInput{kind} @", view.prefix),
            );
            format!("subpassLoad({name}{sample})")
        } else {
            let name = self.bind_texture(work, touch, &view)?;
            let size = format!("textureSize({name}{})", if samples > 1 { "" } else { ", 0" });
            format!("texelFetch({name}, min(pixel.{}, {size} - 1), n)", view.axes)
        };
        let each = if samples > 1 && samples == work.shadings_per_pixel()? {
            "int n = gl_SampleID;".into()
        } else {
            format!("for (int n = 0; n < {samples}; n++)")
        };
        let read = format!("{each} hash = stir(hash, {fetch}.{});", view.channels);
        self.access(touch, 1, &read, "");
        Ok(())
    }

    fn add_storage_image(&mut self, work: &Work<'_>, touch: &Touch<'_>) -> Result<()> {
        let (View { prefix, dimensions, axes, .. }, samples) =
            (View::of(touch), touch.resource.samples);
        let format = storage_qualifier(touch.filled.view_format)
            .map_or(String::new(), |name| format!(", {name}"));
        let text = format!("{}uniform {prefix}image{dimensions} @", memory_qualifier(touch));
        let (image, mips) = (work.image(touch)?, touch.filled.part.mips_and_layers().0);
        for mip in mips.clone() {
            let info = work.pass.descriptor(if mips.len() > 1 {
                image.mip(mip - mips.start)
            } else {
                image
            })?;
            let name = self.bind(
                Descriptor::Image(vk::DescriptorType::STORAGE_IMAGE, info),
                &format,
                &text,
            );
            let each = format!(
                "uvec3 size = padded(imageSize({name})); for (int n = 0; n < {samples}; n++) \
                 EACH(size.x * size.y * size.z)"
            );
            let at =
                format!("{name}, place(e, size).{axes}{}", if samples > 1 { ", n" } else { "" });
            let read = format!("{each} hash = stir(hash, imageLoad({at}));");
            let write = format!("{each} imageStore({at}, {prefix}texel(stir(salted, e)));");
            self.access(touch, texels(touch, mip), &read, &write);
        }
        Ok(())
    }
}

fn memory_qualifier(touch: &Touch<'_>) -> &'static str {
    match touch.filled.effect {
        Effect::Read => "readonly ",
        Effect::Overwrite => "writeonly ",
        Effect::Update => "",
    }
}

fn texels(touch: &Touch<'_>, mip: u32) -> u64 {
    let (Extent { width, height, depth }, layers) =
        (touch.resource.extent.mip(mip), touch.filled.part.mips_and_layers().1);
    [width, height, depth, layers.len() as u32].into_iter().map(u64::from).product()
}

/// How GLSL speaks of a use's view.
struct View {
    prefix: &'static str,
    dimensions: String,
    /// The swizzle that makes its coordinates.
    axes: &'static str,
    /// The swizzle of a texel that leaves out what is not defined.
    channels: &'static str,
}

impl View {
    fn of(touch: &Touch<'_>) -> Self {
        let (part, resource) = (&touch.filled.part, touch.resource);
        let array = touch.handle.view().1 != ViewKind::Plain || part.mips_and_layers().1.len() > 1;
        let axes = match resource.shape {
            Shape::Image1d => 1,
            Shape::Image3d => 3,
            _ => 2,
        };
        let (multisampled, layered) =
            (if resource.samples > 1 { "MS" } else { "" }, if array { "Array" } else { "" });
        Self {
            prefix: type_prefix(touch.filled.view_format, part.aspects()),
            dimensions: format!("{axes}D{multisampled}{layered}"),
            axes: &"xyz"[..axes + usize::from(array)],
            channels: if part.aspects() == Aspects::COLOR { "rgba" } else { "rrrr" },
        }
    }
}
