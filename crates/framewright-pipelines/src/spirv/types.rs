//! What a module's types mean: kinds of binding, sizes of blocks, and locations of varyings.

use framewright_vulkan::ash::vk;
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Decoration, Dim, ImageFormat, Op, StorageClass};

use super::module::{Module, id_at, malformed, word_at};
use crate::error::{Checked, require};
use crate::interface::{Constants, ImageType, Kind, Member, Numeric, Varying};

/// More locations than any device has.
const MOST_LOCATIONS: u32 = 256;

impl Module {
    /// The type of an array's elements.
    pub(super) fn element_of(&self, array: u32) -> Checked<u32> {
        id_at(self.definition(array)?, 0)
    }

    /// The type of one descriptor, and their number, which is 0 if the shader leaves it open.
    pub(super) fn array_of_bindings(&self, id: u32) -> Checked<(u32, u32)> {
        let ty = self.definition(id)?;
        Ok(match ty.class.opcode {
            Op::TypeArray => (id_at(ty, 0)?, self.integer(id_at(ty, 1)?)?),
            Op::TypeRuntimeArray => (id_at(ty, 0)?, 0),
            _ => (id, 1),
        })
    }

    /// The variable's name. A block without one goes by its only member's name, and by its own.
    pub(super) fn names_of_binding(&self, variable: u32, ty: u32) -> Vec<String> {
        if let Some(name) = self.name((variable, None)) {
            return vec![name.into()];
        }
        let has_one_member = self.definition(ty).is_ok_and(|block| block.operands.len() == 1);
        let member = self.name((ty, Some(0))).filter(|_| has_one_member);
        // HLSL's structured buffers have a member whose name starts so.
        let member = member.filter(|name| !name.starts_with('@'));
        member.into_iter().chain(self.name((ty, None))).map(String::from).collect()
    }

    /// Whether a variable, or else every member of its block, has a qualifier.
    pub(super) fn is_qualified(&self, variable: u32, ty: u32, qualifier: Decoration) -> bool {
        let on_members = self.definition(ty).is_ok_and(|block| {
            let mut members = 0..block.operands.len() as u32;
            block.class.opcode == Op::TypeStruct
                && members.all(|member| self.member_has(ty, member, qualifier))
        });
        on_members || self.has(variable, qualifier)
    }

    pub(super) fn kind_of(&self, variable: u32, class: StorageClass, id: u32) -> Checked<Kind> {
        let ty = self.definition(id)?;
        Ok(match ty.class.opcode {
            Op::TypeSampler => Kind::Sampler,
            Op::TypeAccelerationStructureKHR => Kind::Structure,
            Op::TypeImage => self.image_kind(variable, ty)?,
            Op::TypeSampledImage => {
                match self.image_kind(variable, self.definition(id_at(ty, 0)?)?)? {
                    Kind::Sampled(image) => Kind::Combined(image),
                    other => other,
                }
            }
            // Before SPIR-V 1.3 a storage buffer is a uniform with this decoration.
            Op::TypeStruct
                if class == StorageClass::StorageBuffer
                    || self.has(id, Decoration::BufferBlock) =>
            {
                Kind::Storage { bytes: self.size_of(id)? }
            }
            Op::TypeStruct => Kind::Uniform { bytes: self.size_of(id)? },
            _ => Kind::Other("a kind of binding that passes can't fill"),
        })
    }

    fn image_kind(&self, variable: u32, ty: &Instruction) -> Checked<Kind> {
        use vk::ImageViewType as View;
        let (Some(&Operand::Dim(dim)), Some(&Operand::ImageFormat(format))) =
            (ty.operands.get(1), ty.operands.get(6))
        else {
            return Err(malformed(ty));
        };
        let is_array = word_at(ty, 3)? == 1;
        let view = match dim {
            Dim::Dim1D if is_array => View::TYPE_1D_ARRAY,
            Dim::Dim1D => View::TYPE_1D,
            Dim::Dim2D if is_array => View::TYPE_2D_ARRAY,
            Dim::Dim2D | Dim::DimSubpassData => View::TYPE_2D,
            Dim::Dim3D => View::TYPE_3D,
            Dim::DimCube if is_array => View::CUBE_ARRAY,
            Dim::DimCube => View::CUBE,
            Dim::DimBuffer => return Ok(Kind::Other("a texel buffer")),
            _ => return Ok(Kind::Other("an image of a dimension that passes can't fill")),
        };
        let image = ImageType {
            view,
            numeric: self.numeric(id_at(ty, 0)?)?,
            is_multisampled: word_at(ty, 4)? == 1,
            format: vulkan_format(format),
        };
        Ok(if dim == Dim::DimSubpassData {
            let index = self.number((variable, None), Decoration::InputAttachmentIndex);
            Kind::PixelRead { image, index: index.unwrap_or(0) }
        } else if word_at(ty, 5)? == 2 {
            Kind::StorageImage(image)
        } else {
            // Some compilers guess a format for sampled images too, which Vulkan ignores.
            Kind::Sampled(ImageType { format: vk::Format::UNDEFINED, ..image })
        })
    }

    fn numeric(&self, scalar: u32) -> Checked<Numeric> {
        let ty = self.definition(scalar)?;
        Ok(match ty.class.opcode {
            Op::TypeInt if word_at(ty, 1)? == 1 => Numeric::Int,
            Op::TypeInt => Numeric::Uint,
            _ => Numeric::Float,
        })
    }

    /// The bytes up to the end of a type's last scalar. An array of open length counts as empty.
    fn size_of(&self, id: u32) -> Checked<u64> {
        self.size_in(id, None)
    }

    /// `member` is the member of a structure that holds the type, which lays out its matrices.
    fn size_in(&self, id: u32, member: Option<(u32, u32)>) -> Checked<u64> {
        let ty = self.definition(id)?;
        let strided = |count: u32, stride: Option<u32>, last: u64| {
            let stride = stride.map_or(last, u64::from);
            u64::from(count.saturating_sub(1)).saturating_mul(stride).saturating_add(last)
        };
        Ok(match ty.class.opcode {
            Op::TypeInt | Op::TypeFloat => u64::from(word_at(ty, 0)? / 8),
            Op::TypeBool => 4,
            Op::TypePointer => 8,
            Op::TypeRuntimeArray => 0,
            Op::TypeVector => strided(word_at(ty, 1)?, None, self.size_of(id_at(ty, 0)?)?),
            Op::TypeArray => {
                let stride = self.number((id, None), Decoration::ArrayStride);
                strided(self.integer(id_at(ty, 1)?)?, stride, self.size_in(id_at(ty, 0)?, member)?)
            }
            Op::TypeMatrix => {
                let column = self.definition(id_at(ty, 0)?)?;
                let (columns, rows) = (word_at(ty, 1)?, word_at(column, 1)?);
                let scalar = self.size_of(id_at(column, 0)?)?;
                let Some((block, member)) = member else { return Err(malformed(ty)) };
                let stride = self.number((block, Some(member)), Decoration::MatrixStride);
                if self.member_has(block, member, Decoration::RowMajor) {
                    strided(rows, stride, strided(columns, None, scalar))
                } else {
                    strided(columns, stride, strided(rows, None, scalar))
                }
            }
            Op::TypeStruct => {
                let ends = self.members(id)?.into_iter().map(|member| member.bytes.end);
                ends.max().unwrap_or(0)
            }
            _ => return Err(malformed(ty)),
        })
    }

    fn members(&self, block: u32) -> Checked<Vec<Member>> {
        let ty = self.definition(block)?;
        let mut members = Vec::new();
        for member in 0..ty.operands.len() as u32 {
            let target = (block, Some(member));
            let start = u64::from(self.number(target, Decoration::Offset).unwrap_or(0));
            let size = self.size_in(id_at(ty, member as usize)?, Some((block, member)))?;
            let name = self.name(target).unwrap_or_default().into();
            members.push(Member { name, bytes: start..start.saturating_add(size) });
        }
        Ok(members)
    }

    /// The alignment that a type has in a block, which a host's structure may be padded to.
    fn alignment_of(&self, id: u32) -> Checked<u64> {
        let ty = self.definition(id)?;
        Ok(match ty.class.opcode {
            Op::TypeVector => {
                let components = word_at(ty, 1)?.min(4).next_power_of_two();
                self.size_of(id_at(ty, 0)?)?.saturating_mul(components.into())
            }
            Op::TypeArray | Op::TypeRuntimeArray | Op::TypeMatrix => {
                self.alignment_of(id_at(ty, 0)?)?
            }
            Op::TypeStruct => {
                let mut largest = 1;
                for member in 0..ty.operands.len() {
                    largest = largest.max(self.alignment_of(id_at(ty, member)?)?);
                }
                largest
            }
            _ => self.size_of(id)?,
        })
    }

    /// A block of push constants, with no stages yet.
    pub(super) fn constants(&self, mut block: u32) -> Checked<Constants> {
        // Some compilers wrap the shader's structure in another.
        while let [Operand::IdRef(inner)] = self.definition(block)?.operands[..]
            && self.definition(inner)?.class.opcode == Op::TypeStruct
            && self.number((block, Some(0)), Decoration::Offset) == Some(0)
        {
            block = inner;
        }
        let bytes = self.size_of(block)?;
        require!(bytes <= u16::MAX.into(), "it has {bytes} bytes of push constants");
        Ok(Constants {
            bytes: bytes as usize,
            padded_bytes: bytes.next_multiple_of(self.alignment_of(block)?.max(4)) as usize,
            members: self.members(block)?,
            stages: vk::ShaderStageFlags::empty(),
        })
    }

    /// Adds a varying for each location of an input or an output. Built-in ones have none.
    pub(super) fn add_varyings(&self, variable: u32, ty: u32, all: &mut Vec<Varying>) -> Checked {
        let mut location = self.number((variable, None), Decoration::Location);
        let component = self.number((variable, None), Decoration::Component).unwrap_or(0);
        self.add_locations(ty, &mut location, component, all)
    }

    fn add_locations(
        &self,
        id: u32,
        next: &mut Option<u32>,
        component: u32,
        all: &mut Vec<Varying>,
    ) -> Checked {
        let ty = self.definition(id)?;
        if ty.class.opcode == Op::TypeStruct {
            for member in 0..ty.operands.len() as u32 {
                let number = |decoration| self.number((id, Some(member)), decoration);
                *next = number(Decoration::Location).or(*next);
                let component = number(Decoration::Component).unwrap_or(0);
                self.add_locations(id_at(ty, member as usize)?, next, component, all)?;
            }
            return Ok(());
        }
        let Some(location) = *next else { return Ok(()) };
        require!(location < MOST_LOCATIONS, "it uses location {location}, which no device has");
        let (scalar, components) = match ty.class.opcode {
            Op::TypeArray | Op::TypeMatrix => {
                let count = word_at(ty, 1).or_else(|_| self.integer(id_at(ty, 1)?))?;
                for _ in 0..count.min(MOST_LOCATIONS) {
                    self.add_locations(id_at(ty, 0)?, next, component, all)?;
                }
                return Ok(());
            }
            Op::TypeVector => (id_at(ty, 0)?, word_at(ty, 1)?.min(4)),
            _ => (id, 1),
        };
        let scalar_bytes = self.size_of(scalar)?;
        all.push(Varying {
            location,
            components: component..component.saturating_add(components),
            numeric: self.numeric(scalar)?,
            scalar_bytes,
        });
        // A location holds 16 bytes.
        *next = Some(location + if scalar_bytes * u64::from(components) > 16 { 2 } else { 1 });
        Ok(())
    }
}

/// The specification's table "SPIR-V and Vulkan Image Format Compatibility".
fn vulkan_format(format: ImageFormat) -> vk::Format {
    use {ImageFormat as Spirv, vk::Format};
    match format {
        Spirv::Unknown => Format::UNDEFINED,
        Spirv::R8 => Format::R8_UNORM,
        Spirv::R8Snorm => Format::R8_SNORM,
        Spirv::R8i => Format::R8_SINT,
        Spirv::R8ui => Format::R8_UINT,
        Spirv::R16 => Format::R16_UNORM,
        Spirv::R16Snorm => Format::R16_SNORM,
        Spirv::R16f => Format::R16_SFLOAT,
        Spirv::R16i => Format::R16_SINT,
        Spirv::R16ui => Format::R16_UINT,
        Spirv::R32f => Format::R32_SFLOAT,
        Spirv::R32i => Format::R32_SINT,
        Spirv::R32ui => Format::R32_UINT,
        Spirv::Rg8 => Format::R8G8_UNORM,
        Spirv::Rg8Snorm => Format::R8G8_SNORM,
        Spirv::Rg8i => Format::R8G8_SINT,
        Spirv::Rg8ui => Format::R8G8_UINT,
        Spirv::Rg16 => Format::R16G16_UNORM,
        Spirv::Rg16Snorm => Format::R16G16_SNORM,
        Spirv::Rg16f => Format::R16G16_SFLOAT,
        Spirv::Rg16i => Format::R16G16_SINT,
        Spirv::Rg16ui => Format::R16G16_UINT,
        Spirv::Rg32f => Format::R32G32_SFLOAT,
        Spirv::Rg32i => Format::R32G32_SINT,
        Spirv::Rg32ui => Format::R32G32_UINT,
        Spirv::Rgba8 => Format::R8G8B8A8_UNORM,
        Spirv::Rgba8Snorm => Format::R8G8B8A8_SNORM,
        Spirv::Rgba8i => Format::R8G8B8A8_SINT,
        Spirv::Rgba8ui => Format::R8G8B8A8_UINT,
        Spirv::Rgba16 => Format::R16G16B16A16_UNORM,
        Spirv::Rgba16Snorm => Format::R16G16B16A16_SNORM,
        Spirv::Rgba16f => Format::R16G16B16A16_SFLOAT,
        Spirv::Rgba16i => Format::R16G16B16A16_SINT,
        Spirv::Rgba16ui => Format::R16G16B16A16_UINT,
        Spirv::Rgba32f => Format::R32G32B32A32_SFLOAT,
        Spirv::Rgba32i => Format::R32G32B32A32_SINT,
        Spirv::Rgba32ui => Format::R32G32B32A32_UINT,
        Spirv::R64i => Format::R64_SINT,
        Spirv::R64ui => Format::R64_UINT,
        Spirv::R11fG11fB10f => Format::B10G11R11_UFLOAT_PACK32,
        Spirv::Rgb10A2 => Format::A2B10G10R10_UNORM_PACK32,
        Spirv::Rgb10a2ui => Format::A2B10G10R10_UINT_PACK32,
    }
}
