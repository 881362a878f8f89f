//! A pipeline's layout.

use std::sync::Arc;

use framewright_vulkan::Error;
use framewright_vulkan::ash::vk;

use crate::error::{Checked, called, require};
use crate::interface::{Interface, Kind};
use crate::objects::Object;
use crate::pool::Pool;
use crate::program::Version;

pub(crate) struct Layout {
    pub handle: vk::PipelineLayout,
    /// Those that passes fill.
    pub sets: Vec<Set>,
}

pub(crate) struct Set {
    pub number: u32,
    /// The position of each slot in the interface, and its type in this layout.
    pub slots: Vec<(usize, vk::DescriptorType)>,
    /// `None` for the set that is pushed.
    pub pool: Option<Arc<Pool>>,
}

impl Layout {
    /// `attached` are the positions of the slots that an input attachment serves.
    pub fn new(
        version: &Version,
        attached: &[usize],
        made: &mut Vec<Object>,
    ) -> Result<Self, Error> {
        let Version { device, interface, desc, .. } = version;
        let mut sets: Vec<Set> = Vec::new();
        let mut set_layouts = Vec::new();
        for number in 0..version.set_count() {
            if let Some(layout) = desc.layout_of_set(number) {
                set_layouts.push(layout);
                continue;
            }
            let mut slots = Vec::new();
            let mut bindings = Vec::new();
            for (position, slot) in interface.slots.iter().enumerate() {
                if slot.is_used() && slot.place.set == number {
                    let kind = match slot.kind {
                        _ if attached.contains(&position) => vk::DescriptorType::INPUT_ATTACHMENT,
                        other => descriptor_type(other),
                    };
                    slots.push((position, kind));
                    bindings.push(
                        vk::DescriptorSetLayoutBinding::default()
                            .binding(slot.place.binding)
                            .descriptor_type(kind)
                            .descriptor_count(slot.count)
                            .stage_flags(slot.stages),
                    );
                }
            }
            // A layout may have one pushed set.
            let count: u64 = bindings.iter().map(|found| u64::from(found.descriptor_count)).sum();
            let most = device.push.as_ref().map_or(0, |push| u64::from(push.1));
            let is_pushed =
                (1..=most).contains(&count) && sets.iter().all(|set| set.pool.is_some());
            let mut info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            if is_pushed {
                info.flags = vk::DescriptorSetLayoutCreateFlags::PUSH_DESCRIPTOR_KHR;
            }
            // SAFETY: the bindings are distinct, and a pushed set is within the device's limit.
            let layout = unsafe { device.api.create_descriptor_set_layout(&info, None) };
            let layout = called("vkCreateDescriptorSetLayout", layout)?;
            made.push(Object::SetLayout(layout));
            set_layouts.push(layout);
            if !slots.is_empty() {
                let pool =
                    (!is_pushed).then(|| Pool::new(device, version.generation, layout, &bindings));
                sets.push(Set { number, slots, pool });
            }
        }

        let constants = &interface.constants;
        let range = [vk::PushConstantRange::default()
            .stage_flags(constants.stages)
            .size(constants.bytes.next_multiple_of(4) as u32)];
        let mut info = vk::PipelineLayoutCreateInfo::default().set_layouts(&set_layouts);
        if !constants.stages.is_empty() {
            info = info.push_constant_ranges(&range);
        }
        // SAFETY: the sizes were checked against the limits, and the engine's layouts are alive.
        let handle = unsafe { device.api.create_pipeline_layout(&info, None) };
        let handle = called("vkCreatePipelineLayout", handle)?;
        made.push(Object::PipelineLayout(handle));
        Ok(Self { handle, sets })
    }
}

/// Checks the bindings that passes fill against the limits of `vkCreatePipelineLayout`.
pub(crate) fn check_limits(interface: &Interface, limits: &vk::PhysicalDeviceLimits) -> Checked {
    use vk::DescriptorType as Type;
    use vk::ShaderStageFlags as Stage;
    let kinds: [(&str, &[Type], u32, u32); 5] = [
        (
            "samplers",
            &[Type::SAMPLER, Type::COMBINED_IMAGE_SAMPLER],
            limits.max_per_stage_descriptor_samplers,
            limits.max_descriptor_set_samplers,
        ),
        (
            "sampled images",
            &[Type::SAMPLED_IMAGE, Type::COMBINED_IMAGE_SAMPLER],
            limits.max_per_stage_descriptor_sampled_images,
            limits.max_descriptor_set_sampled_images,
        ),
        (
            "storage images",
            &[Type::STORAGE_IMAGE],
            limits.max_per_stage_descriptor_storage_images,
            limits.max_descriptor_set_storage_images,
        ),
        (
            "uniform buffers",
            &[Type::UNIFORM_BUFFER],
            limits.max_per_stage_descriptor_uniform_buffers,
            limits.max_descriptor_set_uniform_buffers,
        ),
        (
            "storage buffers",
            &[Type::STORAGE_BUFFER],
            limits.max_per_stage_descriptor_storage_buffers,
            limits.max_descriptor_set_storage_buffers,
        ),
    ];
    for (words, types, most_in_stage, most_in_all) in kinds {
        let count_in = |stages| -> u64 {
            let used = interface.slots.iter().filter(|slot| slot.stages.intersects(stages));
            let of_kind = used.filter(|slot| types.contains(&descriptor_type(slot.kind)));
            of_kind.map(|slot| u64::from(slot.count)).sum()
        };
        for stage in
            [Stage::COMPUTE, Stage::VERTEX, Stage::FRAGMENT, Stage::TASK_EXT, Stage::MESH_EXT]
        {
            let count = count_in(stage);
            require!(
                count <= most_in_stage.into(),
                "its {stage:?} shader uses {count} {words}, and the device allows {most_in_stage}"
            );
        }
        let count = count_in(interface.stages);
        require!(
            count <= most_in_all.into(),
            "it uses {count} {words}, and the device allows {most_in_all}"
        );
    }
    Ok(())
}

fn descriptor_type(kind: Kind) -> vk::DescriptorType {
    use vk::DescriptorType as Type;
    match kind {
        Kind::Sampler => Type::SAMPLER,
        Kind::Sampled(_) | Kind::PixelRead { .. } => Type::SAMPLED_IMAGE,
        Kind::Combined(_) => Type::COMBINED_IMAGE_SAMPLER,
        Kind::StorageImage(_) => Type::STORAGE_IMAGE,
        Kind::Uniform { .. } => Type::UNIFORM_BUFFER,
        Kind::Storage { .. } => Type::STORAGE_BUFFER,
        Kind::Structure => Type::ACCELERATION_STRUCTURE_KHR,
        Kind::Other(_) => unreachable!("a program that uses one is not loaded"),
    }
}
