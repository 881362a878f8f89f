//! Declaring attachments, vertices and draws.

use std::ops::Range;

use framewright_vulkan::ash::vk;
use framewright_vulkan::{Access, AreaHandle, Attachment, Buffer, Error, Image, ResolveMode};

use super::Draw;
use super::parts::Parts;
use super::script::{Command, DrawKind, IndirectDraws, Work};
use crate::error::{Checked, require};
use crate::program::Version;
use crate::vertices::MOST_VERTEX_BUFFERS;

/// Marks a [`ShaderPass`](super::ShaderPass) that draws.
pub enum Raster {}

/// Where indirect draws find their commands. A bare [`Buffer`] holds one.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Indirect {
    commands: Buffer,
    draws: u32,
    stride: Option<u32>,
    count: Option<Buffer>,
}

impl Indirect {
    /// So many commands, tightly packed from the start of `commands`.
    pub fn new(commands: Buffer, draws: u32) -> Self {
        Self { commands, draws, stride: None, count: None }
    }

    /// With this many bytes from one command to the next.
    pub fn stride(self, bytes: u32) -> Self {
        Self { stride: Some(bytes), ..self }
    }

    /// With only as many of them as the first word of `count` says.
    pub fn count(self, count: Buffer) -> Self {
        Self { count: Some(count), ..self }
    }
}

impl From<Buffer> for Indirect {
    fn from(command: Buffer) -> Self {
        Self::new(command, 1)
    }
}

/// What a raster pass has attached, to check against its programs.
#[derive(Default)]
pub(super) struct Attachments {
    colors: u32,
    /// A bit for each colour attachment whose contents are discarded.
    discarded: u64,
    /// Likewise for each location that is skipped.
    skipped: u64,
    tests_depth: bool,
    writes_depth: bool,
    discards_depth: bool,
}

impl Attachments {
    pub fn discards(&self) -> bool {
        self.discarded != 0 || self.discards_depth
    }

    #[inline]
    pub fn check(&self, version: &Version) -> Checked {
        let Version { desc, interface, .. } = version;
        for output in &interface.colors {
            let location = output.location;
            require!(location < self.colors, "output {location} has no attachment; add a `color`");
            // Vulkan drops such an output, but the validation layer warns of it.
            require!(
                self.skipped.checked_shr(location).unwrap_or(0) & 1 == 0,
                "output {location} is skipped; attach a `color` there, or take the output out"
            );
        }
        require!(
            self.tests_depth || (desc.depth_test.is_none() && desc.stencil.is_none()),
            "it tests depth or stencil; attach that with `depth` or `depth_test`"
        );
        require!(
            self.writes_depth || !desc.writes_depth_or_stencil(),
            "it writes depth or stencil; attach that with `depth`"
        );
        Ok(())
    }

    /// An attachment that is discarded would count as defined even if nothing were drawn on it, or
    /// only blended with it or tested against it.
    #[inline]
    pub fn check_covered<'v>(&self, versions: impl Iterator<Item = &'v Version>) -> Checked {
        let (mut undrawn, mut lacks_depth) = (self.discarded, self.discards_depth);
        for Version { desc, interface, .. } in versions {
            for output in interface.colors.iter().filter(|output| !output.components.is_empty()) {
                let bit = 1u64.checked_shl(output.location).unwrap_or(0);
                if undrawn & bit != 0 && desc.blend_of(output.location).ignores_target() {
                    undrawn &= !bit;
                }
            }
            lacks_depth = lacks_depth && !desc.replaces_depth_or_stencil();
        }
        require!(
            undrawn == 0,
            "colour attachment {} is discarded, but no output writes it without blending; clear it \
             or leave it out",
            undrawn.trailing_zeros()
        );
        require!(
            !lacks_depth,
            "its depth or stencil is discarded, but no program writes it with a test that always \
             passes; clear it"
        );
        Ok(())
    }
}

impl<C, E: From<Error>> Draw<'_, '_, C, E> {
    /// Adds the colour attachment for the next output location. A bare image keeps its contents.
    #[inline]
    pub fn color(&mut self, attachment: impl Into<Attachment>) -> &mut Self {
        let attachment = attachment.into();
        let attached = self.attachments.get_or_insert_default();
        if attachment.is_discarded() {
            attached.discarded |= 1u64.checked_shl(attached.colors).unwrap_or(0);
        }
        attached.colors += 1;
        self.declare(|pass| pass.color(attachment))
    }

    /// Leaves the next output location without a colour attachment. No shader may write there.
    pub fn skip_color(&mut self) -> &mut Self {
        let attached = self.attachments.get_or_insert_default();
        attached.skipped |= 1u64.checked_shl(attached.colors).unwrap_or(0);
        attached.colors += 1;
        self.declare(|pass| pass.skip_color())
    }

    /// As [`PassBuilder::shading_rate`](framewright_vulkan::PassBuilder::shading_rate). The
    /// attachment alone sets the rate.
    pub fn shading_rate(&mut self, image: Image, texel_size: [u32; 2]) -> &mut Self {
        self.declare(|pass| pass.shading_rate(image, texel_size))
    }

    /// As [`PassBuilder::density_map`](framewright_vulkan::PassBuilder::density_map).
    pub fn density_map(&mut self, image: Image) -> &mut Self {
        self.declare(|pass| pass.density_map(image))
    }

    /// Adds the depth or stencil attachment, for writing. A bare image keeps its contents.
    #[inline]
    pub fn depth(&mut self, attachment: impl Into<Attachment>) -> &mut Self {
        let attachment = attachment.into();
        let attached = self.attachments.get_or_insert_default();
        attached.tests_depth = true;
        attached.writes_depth = true;
        attached.discards_depth |= attachment.is_discarded();
        self.declare(|pass| pass.depth(attachment))
    }

    /// Adds the depth or stencil attachment, for testing only.
    #[inline]
    pub fn depth_test(&mut self, image: Image) -> &mut Self {
        self.attachments.get_or_insert_default().tests_depth = true;
        self.declare(|pass| pass.depth_test(image))
    }

    /// As [`PassBuilder::resolve`](framewright_vulkan::PassBuilder::resolve).
    pub fn resolve(&mut self, source: Image, target: Image, mode: ResolveMode) -> &mut Self {
        self.declare(|pass| pass.resolve(source, target, mode))
    }

    /// Renders only within `area`, which is then the viewport too.
    pub fn within(&mut self, area: AreaHandle) -> &mut Self {
        self.declare(|pass| pass.within(area))
    }

    /// Lets the pass share a rendering scope with adaptable neighbours that have other attachments.
    /// A pass whose shader has input attachments always may.
    pub fn adaptable(&mut self) -> &mut Self {
        self.declare(|pass| pass.adaptable())
    }

    /// Sets the stencil reference of both faces, in place of those in the program's description.
    pub fn stencil_reference(&mut self, reference: u32) -> &mut Self {
        self.step(|parts| {
            require!(parts.version().desc.stencil.is_some(), "it has no stencil test");
            parts.add(Command::StencilReference { reference });
            Ok(())
        })
    }

    /// Binds the program's first vertex buffer.
    #[inline]
    pub fn vertices(&mut self, buffer: Buffer) -> &mut Self {
        self.vertex_buffer(0, buffer)
    }

    /// Binds any of the program's vertex buffers, which count from 0.
    pub fn vertex_buffer(&mut self, number: u32, buffer: Buffer) -> &mut Self {
        self.step(|parts| {
            let count = parts.version().desc.vertex_buffers.len().min(MOST_VERTEX_BUFFERS);
            require!((number as usize) < count, "it has no vertex buffer {number}");
            parts.uses(buffer, Access::VERTEX);
            parts.given.vertex_buffers |= 1 << number;
            parts.add(Command::VertexBuffer { number, buffer });
            Ok(())
        })
    }

    /// Binds an index buffer, of `UINT16` or `UINT32`.
    pub fn indices(&mut self, buffer: Buffer, kind: vk::IndexType) -> &mut Self {
        self.step(|parts| {
            let is_known = matches!(kind, vk::IndexType::UINT16 | vk::IndexType::UINT32);
            require!(is_known, "its indices must be UINT16 or UINT32, and are {kind:?}");
            parts.uses(buffer, Access::INDEX);
            parts.given.has_indices = true;
            parts.add(Command::IndexBuffer { buffer, kind });
            Ok(())
        })
    }

    /// Draws some vertices, of some instances. One triangle is `draw(0..3, 0..1)`.
    #[inline]
    pub fn draw(&mut self, vertices: Range<u32>, instances: Range<u32>) -> &mut Self {
        self.step(|parts| parts.add_draw(DrawKind::Vertices, Work::Draw { vertices, instances }))
    }

    /// Draws some indices, each with `vertex_offset` added, of some instances.
    #[inline]
    pub fn draw_indexed(
        &mut self,
        indices: Range<u32>,
        vertex_offset: i32,
        instances: Range<u32>,
    ) -> &mut Self {
        let work = Work::DrawIndexed { indices, vertex_offset, instances };
        self.step(|parts| parts.add_draw(DrawKind::Indexed, work))
    }

    /// Launches workgroups of the task shader, or of the mesh shader if there is none.
    pub fn draw_meshes(&mut self, groups: [u32; 3]) -> &mut Self {
        self.step(|parts| parts.add_draw(DrawKind::Meshes, Work::DrawMeshes { groups }))
    }

    /// Draws from `VkDrawIndirectCommand`s.
    pub fn draw_indirect(&mut self, commands: impl Into<Indirect>) -> &mut Self {
        self.step(|parts| parts.add_indirect(DrawKind::Vertices, commands.into()))
    }

    /// Draws from `VkDrawIndexedIndirectCommand`s.
    pub fn draw_indexed_indirect(&mut self, commands: impl Into<Indirect>) -> &mut Self {
        self.step(|parts| parts.add_indirect(DrawKind::Indexed, commands.into()))
    }

    /// Draws from `VkDrawMeshTasksIndirectCommandEXT`s.
    pub fn draw_meshes_indirect(&mut self, commands: impl Into<Indirect>) -> &mut Self {
        self.step(|parts| parts.add_indirect(DrawKind::Meshes, commands.into()))
    }
}

impl<C, E> Parts<'_, '_, C, E> {
    #[inline(always)]
    fn add_draw(&mut self, kind: DrawKind, work: Work) -> Checked {
        let Version { interface, desc, .. } = self.version();
        if interface.stages.contains(vk::ShaderStageFlags::MESH_EXT) {
            require!(kind == DrawKind::Meshes, "it has a mesh shader; use `draw_meshes`");
        } else {
            require!(kind != DrawKind::Meshes, "it has no mesh shader; use `draw`");
            let missing = self.given.vertex_buffers.trailing_ones();
            require!(
                missing as usize >= desc.vertex_buffers.len(),
                "vertex buffer {missing} is not bound; give it with `vertices` or `vertex_buffer`"
            );
        }
        require!(
            self.given.has_indices || kind != DrawKind::Indexed,
            "an indexed draw has no index buffer; give it with `indices`"
        );
        self.add_work(work)
    }

    fn add_indirect(&mut self, kind: DrawKind, indirect: Indirect) -> Checked {
        let Indirect { commands, draws, stride, count } = indirect;
        let device = &self.version().device;
        let least = kind.command_bytes();
        let stride = stride.unwrap_or(least);
        require!(
            stride >= least && stride.is_multiple_of(4),
            "the stride of its indirect commands must be a multiple of 4 from {least} up"
        );
        require!(
            count.is_none() || device.enabled.draw_indirect_count,
            "a count of indirect draws needs `Enabled::draw_indirect_count`"
        );
        require!(
            count.is_some() || draws <= 1 || device.enabled.multi_draw_indirect,
            "several indirect draws need `Enabled::multi_draw_indirect`"
        );
        let most = device.limits.max_draw_indirect_count;
        require!(draws <= most, "it has {draws} indirect draws, and the device allows {most}");

        self.uses(commands, Access::INDIRECT);
        if let Some(count) = count {
            self.uses(count, Access::INDIRECT);
        }
        let draws = IndirectDraws { kind, commands, count, draws, stride };
        self.add_draw(kind, Work::DrawIndirect { draws })
    }
}
