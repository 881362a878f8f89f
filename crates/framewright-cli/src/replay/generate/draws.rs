//! The draws of a raster pass.
//!
//! The first covers the area: it makes the fragment shader's accesses, and defines the attachments
//! that were discarded. Then come a draw for each test of depth or stencil, and points for all that
//! is read before the rasterizer. Those paint over half of the pixels that they reach.
//!
//! Each draw paints all of the pass's colour attachments in one way. After a pipeline with no
//! colour attachment, lavapipe gives every attachment the blend state of the first, and so would
//! blend with discarded contents.

use anyhow::Result;
use framewright_core::{Aspects, Effect, Role, Stages};
use framewright_vulkan::ash::vk;
use framewright_vulkan::{RenderingLayout, ToVulkan};

use super::pipelines::{Constants, Graphics, Paint, Program, Test};
use super::shader::{Accessors, type_prefix};
use super::work::{Touch, Work};
use super::{ELEMENT_BYTES, Generator};
use crate::replay::device::features_of;

/// The most indirect draws that are read from one buffer. Every device with multi-draw allows it.
const MOST_INDIRECT_DRAWS: u64 = u16::MAX as u64;

const CARRIED: &str = "layout(location = 0) flat";

/// One triangle over the area for each instance, at depths that change with the seed.
const TRIANGLE: &str = "uint id = 0u, hash = stir(seed, uint(gl_VertexIndex));
    vec2 corner = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 4.0 - 1.0;
    gl_Position = vec4(corner, 0.25 + 0.5 * texel(hash).x, 1.0);
    carried = uint(gl_InstanceIndex);";

/// One point for each vertex, on the middle of a pixel.
const POINT: &str =
    "uint id = uint(gl_VertexIndex), hash = stir(stir(seed, id), uint(gl_InstanceIndex));
    vec2 middle = vec2(place(id, uvec3(width, height, 1)).xy) + 0.5;
    gl_Position = vec4(middle / vec2(width, height) * 2.0 - 1.0, 0.5, 1.0);
    gl_PointSize = 1.0;";

/// What the draws of one pass share.
struct Canvas<'w> {
    work: &'w Work<'w>,
    rendering: &'w RenderingLayout,
    /// What a colour attachment held, or was cleared to, is to show through.
    kept: bool,
    /// Every colour attachment can blend.
    blends: bool,
    /// Width, height and layers.
    area: [u32; 3],
    /// How often the first draw shades each pixel.
    shadings: u32,
}

#[derive(Default)]
struct Draw {
    /// It is the first, and runs for every pixel.
    covers: bool,
    points: bool,
    has_vertex_buffer: bool,
    /// The vertex shader's accesses for points, and otherwise the fragment shader's.
    accessors: Accessors,
    threads: u64,
    depth: Option<Test>,
    stencil: Option<Test>,
}

fn keeps(touch: &Touch<'_>) -> bool {
    touch.clears || (touch.filled.effect != Effect::Overwrite && !touch.blind)
}

fn defines(touch: &Touch<'_>) -> bool {
    touch.writes() && !keeps(touch)
}

impl Generator {
    pub(super) fn draw(&mut self, work: &Work<'_>) -> Result<()> {
        let blends = |touch: &Touch<'_>| {
            features_of(&self.device, touch.filled.view_format)
                .contains(vk::FormatFeatureFlags2::COLOR_ATTACHMENT_BLEND)
        };
        let (kept, blends) =
            (work.with_role(Role::Color).any(keeps), work.with_role(Role::Color).all(blends));
        let mut attachments = work.touches.iter().filter(|touch| touch.role.is_attachment());
        let layers = attachments
            .next()
            .map_or(1, |touch| touch.filled.part.mips_and_layers().1.len() as u32);
        let vk::Extent2D { width, height } = work.pass.area().extent;
        let canvas = Canvas {
            work,
            rendering: work.pass.rendering()?,
            kept,
            blends,
            area: [width, height, layers],
            shadings: work.shadings_per_pixel()?,
        };
        if kept {
            canvas.clear_discarded();
        }
        self.draw_triangles(&canvas)?;
        self.draw_points(&canvas)
    }

    fn draw_triangles(&mut self, canvas: &Canvas<'_>) -> Result<()> {
        let work = canvas.work;
        let attached = |aspect| {
            work.with_role(Role::Depth).find(|touch| touch.filled.part.aspects().contains(aspect))
        };
        let (depth, stencil) = (attached(Aspects::DEPTH), attached(Aspects::STENCIL));
        let define =
            |touch| defines(touch).then_some(Test { compare: vk::CompareOp::ALWAYS, writes: true });
        // Testing both ways in turn keeps an import from settling at one end of its range.
        let compare =
            [vk::CompareOp::LESS, vk::CompareOp::GREATER][work.seed("compare") as usize % 2];
        let test =
            |touch: &Touch<'_>| keeps(touch).then_some(Test { compare, writes: touch.writes() });

        let mut cover = Draw {
            covers: true,
            accessors: Accessors::of(work, Stages::FRAGMENT_SHADER)?,
            depth: depth.and_then(define),
            stencil: stencil.and_then(define),
            ..Draw::default()
        };
        if work.with_role(Role::Color).all(keeps) && cover.stencil.is_none() {
            cover.depth = cover.depth.or(depth.and_then(test).filter(|test| test.writes));
        }
        let mut draws = vec![cover];
        draws
            .extend(depth.and_then(test).map(|test| Draw { depth: Some(test), ..Draw::default() }));
        draws.extend(
            stencil.and_then(test).map(|test| Draw { stencil: Some(test), ..Draw::default() }),
        );
        let pixels: u64 = canvas.area.into_iter().map(u64::from).product();
        for (number, draw) in draws.into_iter().enumerate() {
            // A small area is drawn several times over, to read large inputs in short loops.
            let a_round = pixels * u64::from(canvas.shadings_of(&draw));
            let rounds = draw.accessors.fewest_threads().div_ceil(a_round);
            self.bind_draw(
                canvas,
                &Draw { threads: rounds * a_round, ..draw },
                work.seed(("triangle", number)),
            )?;
            // SAFETY: a pipeline for this rendering scope is bound, with all its state.
            unsafe {
                work.pass.device().cmd_draw(
                    work.pass.cmd(),
                    3,
                    rounds as u32 * canvas.layers_to_draw(),
                    0,
                    0,
                )
            };
        }
        Ok(())
    }

    fn draw_points(&mut self, canvas: &Canvas<'_>) -> Result<()> {
        let work = canvas.work;
        let (device, cmd) = (work.pass.device(), work.pass.cmd());
        let accessors = Accessors::of(work, Stages::VERTEX_SHADER)?;
        if !accessors.is_empty() {
            let threads = accessors.threads();
            self.bind_draw(
                canvas,
                &Draw { points: true, accessors, threads, ..Draw::default() },
                work.seed("points"),
            )?;
            // SAFETY: a pipeline for this rendering scope is bound, with all its state.
            unsafe { device.cmd_draw(cmd, threads as u32, 1, 0, 0) };
        }
        let fetched =
            |touch: &&Touch<'_>| matches!(touch.role, Role::Vertex | Role::Index | Role::Indirect);
        for (number, touch) in work.touches.iter().filter(fetched).enumerate() {
            let draw = Draw {
                points: true,
                has_vertex_buffer: touch.role == Role::Vertex,
                ..Draw::default()
            };
            self.bind_draw(canvas, &draw, work.seed(("fetched", number)))?;
            let buffer = work.buffer(touch)?;
            let count = |bytes: u64| if touch.blind { 0 } else { buffer.size / bytes };
            // SAFETY: as above. Each draw stays within its buffer; indices fetch no vertex, so any
            // value will do; and all that writes indirect arguments writes small counts.
            unsafe {
                if touch.role == Role::Vertex {
                    device.cmd_bind_vertex_buffers(cmd, 0, &[buffer.handle], &[buffer.offset]);
                    device.cmd_draw(cmd, count(ELEMENT_BYTES) as u32, 1, 0, 0);
                } else if touch.role == Role::Index {
                    let (kind, bytes) = match work.limits.max_draw_indexed_index_value {
                        u32::MAX => (vk::IndexType::UINT32, 4),
                        _ => (vk::IndexType::UINT16, 2),
                    };
                    device.cmd_bind_index_buffer(cmd, buffer.handle, buffer.offset, kind);
                    device.cmd_draw_indexed(cmd, count(bytes) as u32, 1, 0, 0, 0);
                } else {
                    let most = MOST_INDIRECT_DRAWS.min(work.limits.max_draw_indirect_count.into());
                    let draws = count(ELEMENT_BYTES).min(most) as u32;
                    device.cmd_draw_indirect(
                        cmd,
                        buffer.handle,
                        buffer.offset,
                        draws,
                        ELEMENT_BYTES as u32,
                    );
                }
            }
        }
        Ok(())
    }

    fn bind_draw(&mut self, canvas: &Canvas<'_>, draw: &Draw, seed: u32) -> Result<()> {
        let work = canvas.work;
        let blends = canvas.blends && (canvas.kept || !draw.covers);
        let graphics = Graphics {
            vertex: canvas.vertex_shader(draw),
            fragment: canvas.fragment_shader(draw),
            topology: if draw.points {
                vk::PrimitiveTopology::POINT_LIST
            } else {
                vk::PrimitiveTopology::TRIANGLE_LIST
            },
            has_vertex_buffer: draw.has_vertex_buffer,
            paint: if blends { Paint::Blend } else { Paint::Replace },
            depth: draw.depth,
            stencil: draw.stencil,
        };
        let stage =
            if draw.points { vk::ShaderStageFlags::VERTEX } else { vk::ShaderStageFlags::FRAGMENT };
        let (threads, tampered) = (draw.threads as u32, work.cue.tampered && draw.covers);
        let constants = Constants { seed, threads, tampered, area: canvas.area };
        self.bind(
            work,
            Program::Graphics(Box::new(graphics)),
            (&draw.accessors, stage),
            constants,
        )?;
        let faces = vk::StencilFaceFlags::FRONT_AND_BACK;
        // SAFETY: the command buffer is recording on the graphics queue.
        unsafe {
            work.pass.device().cmd_set_stencil_reference(work.pass.cmd(), faces, seed & 0xff)
        };
        Ok(())
    }
}

impl Canvas<'_> {
    /// With multiview, one layer stands for all.
    fn layers_to_draw(&self) -> u32 {
        if self.rendering.view_mask == 0 { self.area[2] } else { 1 }
    }

    fn shadings_of(&self, draw: &Draw) -> u32 {
        if draw.covers { self.shadings } else { 1 }
    }

    /// The pass's use that writes this colour attachment of the rendering scope.
    fn output_for(&self, attachment: usize) -> Option<&Touch<'_>> {
        let location = if self.rendering.remapped {
            self.rendering.locations[attachment] as usize
        } else {
            attachment
        };
        self.work.with_role(Role::Color).nth(location)
    }

    /// Gives contents to the attachments that have none, so that they can be painted like the kept
    /// ones.
    fn clear_discarded(&self) {
        let pass = self.work.pass;
        let mut attachments = Vec::new();
        for slot in 0..self.rendering.color_formats.len() {
            if self.output_for(slot).is_some_and(defines) {
                let color = vk::ClearAttachment::default().aspect_mask(vk::ImageAspectFlags::COLOR);
                attachments.push(color.color_attachment(slot as u32));
            }
        }
        for depth in self.work.with_role(Role::Depth).filter(|touch| defines(touch)) {
            attachments.push(
                vk::ClearAttachment::default().aspect_mask(depth.filled.part.aspects().to_vk()),
            );
        }
        if !attachments.is_empty() {
            let rect = vk::ClearRect {
                rect: pass.area(),
                base_array_layer: 0,
                layer_count: self.layers_to_draw(),
            };
            // SAFETY: the rendering scope has these attachments, the pass writes them, and this is
            // its area.
            unsafe { pass.device().cmd_clear_attachments(pass.cmd(), &attachments, &[rect]) };
        }
    }

    fn vertex_shader(&self, draw: &Draw) -> String {
        let (mut interface, stage) =
            (format!("{CARRIED} out uint carried;"), Stages::VERTEX_SHADER);
        if !draw.points {
            let layered = self.area[2] > 1 && self.rendering.view_mask == 0;
            let end = if layered { "gl_Layer = int(carried % layers);" } else { "" };
            return Accessors::default().source(stage, &interface, TRIANGLE, end);
        }
        let mut begin = POINT.to_owned();
        if draw.has_vertex_buffer {
            interface += "layout(location = 0) in uvec4 fetched;";
            begin += "hash = stir(hash, fetched);";
        }
        draw.accessors.source(stage, &interface, &begin, "carried = hash;")
    }

    fn fragment_shader(&self, draw: &Draw) -> String {
        let (mut interface, mut end) = (format!("{CARRIED} in uint carried;\n"), String::new());
        if draw.covers && draw.depth.is_some() {
            end += "gl_FragDepth = texel(hash).x;\n";
        } else if !draw.covers {
            // The ledger then counts only the fragments that pass.
            interface += "layout(early_fragment_tests) in;\n";
            end += "if ((hash & 0x10000u) == 0u) discard;\n";
        }
        // With no blending, even columns keep what the first draw wrote, and odd ones show the
        // rest.
        if !self.blends && !draw.covers {
            end += "if ((uint(gl_FragCoord.x) & 1u) == 0u) discard;\n";
        } else if !self.blends && self.kept {
            end += "if ((uint(gl_FragCoord.x) & 1u) == 1u) discard;\n";
        }
        for (location, color) in self.work.with_role(Role::Color).enumerate() {
            let prefix = type_prefix(color.filled.view_format, Aspects::COLOR);
            interface +=
                &format!("layout(location = {location}) out {prefix}vec4 color{location};\n");
            end += &format!("color{location} = {prefix}texel(stir(hash, {location}u));\n");
        }
        if draw.points {
            return Accessors::default().source(
                Stages::FRAGMENT_SHADER,
                &interface,
                "uint id = 0u, hash = carried;",
                &end,
            );
        }
        let sheet = if self.rendering.view_mask == 0 {
            "carried"
        } else {
            "carried * layers + uint(gl_ViewIndex)"
        };
        let pixel = "(sheet * height + uint(pixel.y)) * width + uint(pixel.x)";
        let id = match self.shadings_of(draw) {
            1 => pixel.into(),
            samples => format!("({pixel}) * {samples}u + uint(gl_SampleID)"),
        };
        let begin = format!(
            "uint sheet = {sheet};\nivec3 pixel = ivec3(gl_FragCoord.xy, sheet % layers);\n\
             uint id = {id}, hash = stir(seed, id);"
        );
        draw.accessors.source(Stages::FRAGMENT_SHADER, &interface, &begin, &end)
    }
}
