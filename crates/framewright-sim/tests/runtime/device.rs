//! A simulated device, as the runtime is told of it. The Vulkan crate's tests and the benchmark
//! include this file too, since the simulator itself knows nothing of the runtime.

use framewright_sim::Sim;
use framewright_vulkan::{DeviceDesc, DeviceQueue, Features};

/// All its queues, family by family. The runtime is given the first three.
pub fn queues_of(sim: &Sim) -> Vec<DeviceQueue> {
    let mut queues = Vec::new();
    for (family, properties) in (0..).zip(&sim.profile().families) {
        queues.extend(
            (0..properties.queue_count)
                .map(|index| DeviceQueue { handle: sim.queue(family, index), family }),
        );
    }
    queues
}

/// With every feature that it has.
pub fn desc_of(sim: &Sim) -> DeviceDesc {
    let (profile, queues) = (sim.profile(), queues_of(sim));
    DeviceDesc {
        entry: sim.entry().clone(),
        instance: sim.instance().clone(),
        physical_device: sim.physical_device(),
        device: sim.device().clone(),
        graphics: queues[0],
        compute: queues.get(1).copied(),
        transfer: queues.get(2).copied(),
        features: Features {
            debug_utils: true,
            swapchain: true,
            buffer_device_address: true,
            host_query_reset: true,
            calibrated_timestamps: profile.calibrated_timestamps,
            acceleration_structure: true,
            conditional_rendering: true,
            local_read: profile.local_read,
            unified_image_layouts: profile.unified_image_layouts,
        },
    }
}
