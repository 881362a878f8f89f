//! An acceleration structure as a binding.

use framewright_vulkan::ash::khr;

use crate::rig::*;

/// Far more than a structure with no instances needs, or its build.
const BYTES: u64 = 1 << 20;
const TOP_LEVEL: vk::AccelerationStructureTypeKHR = vk::AccelerationStructureTypeKHR::TOP_LEVEL;

fn build_empty(
    api: &khr::acceleration_structure::Device,
    pass: &Pass<'_>,
    structure: vk::AccelerationStructureKHR,
    scratch: Buffer,
) -> Result<()> {
    let instances = vk::AccelerationStructureGeometryInstancesDataKHR::default();
    let geometries = [vk::AccelerationStructureGeometryKHR::default()
        .geometry_type(vk::GeometryTypeKHR::INSTANCES)
        .geometry(vk::AccelerationStructureGeometryDataKHR { instances })];
    let device_address = pass.buffer(scratch)?.address;
    let info = vk::AccelerationStructureBuildGeometryInfoKHR::default()
        .ty(TOP_LEVEL)
        .geometries(&geometries)
        .dst_acceleration_structure(structure)
        .scratch_data(vk::DeviceOrHostAddressKHR { device_address });
    // SAFETY: the pass declared both buffers, and the one range has no instances.
    unsafe { api.cmd_build_acceleration_structures(pass.cmd(), &[info], &[&[Default::default()]]) };
    Ok(())
}

#[test]
#[ignore = "needs a device with ray queries"]
fn a_ray_query_reads_the_structure_that_is_bound() {
    pushed_and_pooled(|rig| {
        assert!(rig.context.capabilities().ray_query);
        let program = rig.load(&[&comp(
            "#extension GL_EXT_ray_query : require
            layout(binding = 0) uniform accelerationStructureEXT scene;
            layout(binding = 1) writeonly buffer Out { uint hit; };
            void main() {
                rayQueryEXT query;
                rayQueryInitializeEXT(query, scene, 0, 255, vec3(0), 0, vec3(0, 0, 1), 1);
                while (rayQueryProceedEXT(query)) {}
                hit = 100 + rayQueryGetIntersectionTypeEXT(query, true);
            }",
        )]);
        let desc = rig.context.desc();
        let api = &khr::acceleration_structure::Device::new(&desc.instance, &desc.device);
        let usage = vk::BufferUsageFlags::ACCELERATION_STRUCTURE_STORAGE_KHR
            | vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS;
        let storage = rig.context.runtime.create_buffer(BufferDesc::new(BYTES).usage(usage));
        // It gets its memory when a frame first has it.
        let mut frame = rig.frame();
        frame.persistent_buffer("scene", storage);
        rig.submit(&mut frame).unwrap();
        let buffer = rig.context.runtime.buffer_handle(storage).unwrap();
        let info = vk::AccelerationStructureCreateInfoKHR::default().ty(TOP_LEVEL).size(BYTES);
        // SAFETY: the buffer has that size and usage.
        let structure =
            unsafe { api.create_acceleration_structure(&info.buffer(buffer), None) }.unwrap();

        let mut frame: Frame = rig.context.runtime.frame();
        let scene = frame.persistent_buffer("scene", storage);
        let scratch = frame.buffer("scratch", BufferDesc::new(BYTES));
        let hit = frame.readback("hit", 4);
        frame
            .compute("build")
            .uses(scene, Access::STRUCTURE_BUILD)
            .uses(scratch, Access::BUILD_SCRATCH)
            .run(move |pass, _| build_empty(api, pass, structure, scratch));
        // SAFETY: the structure lies in that buffer, and outlives the frame.
        let binding = unsafe { Binding::structure(scene, structure) };
        frame.dispatch(&program).bind("scene", binding).bind("hit", hit.discard()).over(1);
        assert_eq!(rig.words(&mut frame, hit), [100]);
        let is_read =
            |line: &String| line.starts_with("\"scene\"") && line.ends_with("COMPUTE_SHADER");
        assert!(uses(&frame).iter().any(is_read));
        // SAFETY: the frame is complete.
        unsafe { api.destroy_acceleration_structure(structure, None) };
    });
}
