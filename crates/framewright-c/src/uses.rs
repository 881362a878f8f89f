//! How a pass uses a resource.

use framewright_vulkan::{Access, Attachment, ClearValue, Effect, ResolveMode, Stages, ToVulkan};

use crate::arguments::{Flags, growable, read, required};
use crate::descs::{FwState, state};
use crate::opaque::wrong_kind;
use crate::pass::Builder;
use crate::resource::{FwResource, Resource};
use crate::result::{Failure, Result};
use crate::vulkan::*;

/// How a pass uses a resource. In a raster pass a shader's access is by the fragment shader, and
/// that of `STORAGE_READ` and `UNIFORM` by the vertex shader too.
pub type FwAccess = u32;
/// Samples an image, or fetches from a uniform texel buffer.
pub const FW_ACCESS_SAMPLED: FwAccess = 1;
/// Reads a storage image or buffer.
pub const FW_ACCESS_STORAGE_READ: FwAccess = 2;
/// Writes all of it as storage, and reads nothing that was there.
pub const FW_ACCESS_STORAGE_WRITE: FwAccess = 3;
/// Reads and writes storage, or writes only some of it.
pub const FW_ACCESS_STORAGE_READ_WRITE: FwAccess = 4;
/// Reads a uniform buffer.
pub const FW_ACCESS_UNIFORM: FwAccess = 5;
/// Reads vertices.
pub const FW_ACCESS_VERTEX: FwAccess = 6;
/// Reads indices.
pub const FW_ACCESS_INDEX: FwAccess = 7;
/// Reads the arguments or the count of indirect commands.
pub const FW_ACCESS_INDIRECT: FwAccess = 8;
/// Copies or blits from it.
pub const FW_ACCESS_TRANSFER_READ: FwAccess = 9;
/// Copies, blits, clears or fills all of it.
pub const FW_ACCESS_TRANSFER_WRITE: FwAccess = 10;
/// Copies or blits into some of it, and keeps the rest.
pub const FW_ACCESS_TRANSFER_UPDATE: FwAccess = 11;
/// Tests against depth or stencil without writing. The pass may also sample it.
pub const FW_ACCESS_DEPTH_TEST: FwAccess = 12;
/// Reads the fragment's own pixel; see `fw_pass_is_input_attachment`.
pub const FW_ACCESS_PIXEL_READ: FwAccess = 13;
/// Samples an attachment of the same pass, in a feedback loop.
pub const FW_ACCESS_FEEDBACK: FwAccess = 14;
/// The fragment density map.
pub const FW_ACCESS_DENSITY_MAP: FwAccess = 15;
/// Builds an acceleration structure from it.
pub const FW_ACCESS_BUILD_INPUT: FwAccess = 16;
/// Scratch memory for a build.
pub const FW_ACCESS_BUILD_SCRATCH: FwAccess = 17;
/// Traces rays through the acceleration structure that it holds.
pub const FW_ACCESS_STRUCTURE_READ: FwAccess = 18;
/// Builds the acceleration structure that it holds.
pub const FW_ACCESS_STRUCTURE_BUILD: FwAccess = 19;
/// Refits the acceleration structure that it holds.
pub const FW_ACCESS_STRUCTURE_UPDATE: FwAccess = 20;
/// Reads a shader binding table.
pub const FW_ACCESS_SHADER_TABLE: FwAccess = 21;
/// Reads the predicate of conditional rendering.
pub const FW_ACCESS_CONDITION: FwAccess = 22;
/// The next colour attachment. It keeps its contents unless it is cleared or discarded.
pub const FW_ACCESS_COLOR: FwAccess = 64;
/// The depth or stencil attachment, for writing, likewise.
pub const FW_ACCESS_DEPTH: FwAccess = 65;
/// Leaves the next output location without a colour attachment. The resource is ignored.
pub const FW_ACCESS_NO_COLOR: FwAccess = 66;
/// Takes the resolve of the attachment that is listed just before it.
pub const FW_ACCESS_RESOLVE: FwAccess = 67;
/// Likewise, with the least depth.
pub const FW_ACCESS_RESOLVE_MIN: FwAccess = 68;
/// Likewise, with the greatest depth.
pub const FW_ACCESS_RESOLVE_MAX: FwAccess = 69;
/// The shading-rate attachment, with the `texel_size` of the details.
pub const FW_ACCESS_SHADING_RATE: FwAccess = 70;
/// Reads it in the `state` of the details.
pub const FW_ACCESS_RAW_READ: FwAccess = 71;
/// Writes all of it, likewise.
pub const FW_ACCESS_RAW_OVERWRITE: FwAccess = 72;
/// Changes some of it, likewise.
pub const FW_ACCESS_RAW_UPDATE: FwAccess = 73;

/// The constants from `FW_ACCESS_SAMPLED` on, in their order.
const NAMED: [Access; FW_ACCESS_CONDITION as usize] = [
    Access::SAMPLED,
    Access::STORAGE_READ,
    Access::STORAGE_WRITE,
    Access::STORAGE_READ_WRITE,
    Access::UNIFORM,
    Access::VERTEX,
    Access::INDEX,
    Access::INDIRECT,
    Access::TRANSFER_READ,
    Access::TRANSFER_WRITE,
    Access::TRANSFER_UPDATE,
    Access::DEPTH_TEST,
    Access::PIXEL_READ,
    Access::FEEDBACK,
    Access::DENSITY_MAP,
    Access::BUILD_INPUT,
    Access::BUILD_SCRATCH,
    Access::STRUCTURE_READ,
    Access::STRUCTURE_BUILD,
    Access::STRUCTURE_UPDATE,
    Access::SHADER_TABLE,
    Access::CONDITION,
];

/// Switches on a use.
pub type FwUseFlags = u32;
/// The pass covers every pixel of the attachment, so its earlier contents don't matter.
pub const FW_USE_DISCARD: FwUseFlags = 1 << 0;
/// The write may overlap with neighbouring writes that say the same, with no barrier between them.
pub const FW_USE_UNORDERED: FwUseFlags = 1 << 1;
/// It is a use of all that is assigned to the bindless slots in the details. The resource is
/// ignored.
pub const FW_USE_SLOTS: FwUseFlags = 1 << 2;

/// Red, green, blue and alpha; or depth and stencil. It is converted to suit the format.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct FwClearValue {
    /// The channels.
    pub values: [f64; 4],
}

/// What few uses need.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct FwUseDetails {
    /// `sizeof(FwUseDetails)`.
    pub struct_size: u32,
    /// For `FW_USE_SLOTS`: the first slot.
    pub first_slot: u32,
    /// And the number of slots.
    pub slot_count: u32,
    /// For `FW_ACCESS_SHADING_RATE`: the pixels whose rate each texel sets.
    pub texel_size: VkExtent2D,
    /// For a raw access: its stages, accesses and layout.
    pub state: *const FwState,
    /// For a raw access of a foreign pass: the state to which the pass's own barriers take all of
    /// the part. If it is null, that is `state`.
    pub exit_state: *const FwState,
}

growable!(FwUseDetails);

/// One use of one resource. It is an item of a list, so it grows only through its details.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct FwUse {
    /// What is used.
    pub resource: FwResource,
    /// How.
    pub access: FwAccess,
    /// Switches.
    pub flags: FwUseFlags,
    /// The stages of a shader's access, if not the usual ones.
    pub stages: VkPipelineStageFlags2,
    /// What an attachment is cleared to first, or null.
    pub clear: *const FwClearValue,
    /// Null for most uses.
    pub details: *const FwUseDetails,
}

impl FwUse {
    /// Adds the use to a pass. `before` is the one before it in the list.
    ///
    /// # Safety
    /// The header's rules hold for the use.
    #[inline(always)]
    pub(crate) unsafe fn add_to(&self, pass: Builder<'_>, before: Option<&Self>) -> Result<()> {
        let named = NAMED.get(self.access.wrapping_sub(FW_ACCESS_SAMPLED) as usize);
        // SAFETY: the caller's contract is the same.
        unsafe {
            match (named, self.access) {
                (Some(access), _) if self.flags == 0 && self.clear.is_null() => {
                    pass.uses(self.resource.handle()?, access.at(Stages::from_vk(self.stages)));
                }
                (Some(&access), _) => self.add_with_flags(pass, access)?,
                (None, FW_ACCESS_COLOR | FW_ACCESS_DEPTH) => self.attach(pass)?,
                (None, _) => self.add_unusual(pass, before)?,
            }
        }
        Ok(())
    }

    /// # Safety
    /// As for [`FwUse::add_to`].
    #[inline(always)]
    unsafe fn attach(&self, pass: Builder<'_>) -> Result<()> {
        let Resource::Image(image) = self.resource.in_place()? else {
            return Err(wrong_kind("an image"));
        };
        // SAFETY: the caller says so.
        let attachment = match (unsafe { self.clear.as_ref() }, self.flags, self.stages.is_empty())
        {
            (None, 0, true) => Attachment::from(*image),
            (None, FW_USE_DISCARD, true) => image.discard(),
            (Some(clear), 0, true) => image.clear(ClearValue(clear.values)),
            _ => {
                let why = "an attachment takes a clear value or FW_USE_DISCARD, and no stages or \
                           other flags";
                return Err(Failure::argument(why));
            }
        };
        if self.access == FW_ACCESS_COLOR {
            pass.color(attachment);
        } else {
            pass.depth(attachment);
        }
        Ok(())
    }

    /// # Safety
    /// As for [`FwUse::add_to`].
    #[inline(never)]
    unsafe fn add_with_flags(&self, pass: Builder<'_>, access: Access) -> Result<()> {
        let flags = Flags::new(self.flags, FW_USE_SLOTS, "FwUseFlags")?;
        if flags.has(FW_USE_DISCARD) || !self.clear.is_null() {
            return Err(Failure::argument("only an attachment is cleared or discarded"));
        }
        let mut access = access.at(Stages::from_vk(self.stages));
        if flags.has(FW_USE_UNORDERED) {
            access = access.unordered();
        }
        if flags.has(FW_USE_SLOTS) {
            // SAFETY: the caller says so.
            let FwUseDetails { first_slot, slot_count, .. } = unsafe { read(self.details) }?;
            pass.slots(first_slot..first_slot.saturating_add(slot_count), access);
        } else {
            pass.uses(self.resource.handle()?, access);
        }
        Ok(())
    }

    /// # Safety
    /// As for [`FwUse::add_to`].
    #[inline(never)]
    unsafe fn add_unusual(&self, pass: Builder<'_>, before: Option<&Self>) -> Result<()> {
        if self.flags != 0 || !self.stages.is_empty() || !self.clear.is_null() {
            let why = format!("access {} takes no flags, stages or clear value", self.access);
            return Err(Failure::argument(why));
        }
        // SAFETY: the caller's contract is the same.
        unsafe {
            match self.access {
                FW_ACCESS_NO_COLOR => _ = pass.skip_color(),
                FW_ACCESS_RESOLVE => self.add_resolve(pass, before, ResolveMode::Usual)?,
                FW_ACCESS_RESOLVE_MIN => self.add_resolve(pass, before, ResolveMode::Min)?,
                FW_ACCESS_RESOLVE_MAX => self.add_resolve(pass, before, ResolveMode::Max)?,
                FW_ACCESS_SHADING_RATE => {
                    let VkExtent2D { width, height } = read(self.details)?.texel_size;
                    pass.shading_rate(self.resource.image()?, [width, height]);
                }
                FW_ACCESS_RAW_READ => self.add_raw(pass, Effect::Read)?,
                FW_ACCESS_RAW_OVERWRITE => self.add_raw(pass, Effect::Overwrite)?,
                FW_ACCESS_RAW_UPDATE => self.add_raw(pass, Effect::Update)?,
                other => return Err(Failure::unknown("FwAccess", other)),
            }
        }
        Ok(())
    }

    fn add_resolve(
        &self,
        pass: Builder<'_>,
        before: Option<&Self>,
        mode: ResolveMode,
    ) -> Result<()> {
        let source = required(before, "the attachment before a resolve")?;
        pass.resolve(source.resource.image()?, self.resource.image()?, mode);
        Ok(())
    }

    /// # Safety
    /// As for [`FwUse::add_to`].
    unsafe fn add_raw(&self, pass: Builder<'_>, effect: Effect) -> Result<()> {
        // SAFETY: the caller says so, and the header asks for the barriers to `exit_state`.
        unsafe {
            let details = read(self.details)?;
            let entry = state(details.state)?;
            let exit =
                if details.exit_state.is_null() { entry } else { state(details.exit_state)? };
            pass.raw_between(self.resource.handle()?, effect, entry, exit);
        }
        Ok(())
    }
}
