//! A runtime on wgpu's device, and a texture that both draw to. docs/wgpu.md explains each step.

use std::sync::Mutex;
use std::time::Duration;

use framewright_vulkan::allocator::PlainAllocator;
use framewright_vulkan::ash::{khr, vk};
use framewright_vulkan::*;
use wgpu::hal::api::Vulkan;

const SIDE: u32 = 64;
const BYTES: u64 = 4 * SIDE as u64 * SIDE as u64;

/// Opens a device that also has what the runtime needs. wgpu turns timeline semaphores on itself.
fn open_device(adapter: &wgpu::Adapter) -> (wgpu::Device, wgpu::Queue) {
    let wishes = wgpu::DeviceDescriptor::default();
    let mut synchronization2 =
        vk::PhysicalDeviceSynchronization2Features::default().synchronization2(true);
    let mut rendering =
        vk::PhysicalDeviceDynamicRenderingFeatures::default().dynamic_rendering(true);
    // SAFETY: the adapter has these extensions and features, and nothing of wgpu's is taken away.
    unsafe {
        let opened = adapter.as_hal::<Vulkan>().unwrap().open_with_callback(
            wishes.required_features,
            &wishes.required_limits,
            &wishes.memory_hints,
            Some(Box::new(|creation| {
                for name in [khr::synchronization2::NAME, khr::dynamic_rendering::NAME] {
                    if !creation.extensions.contains(&name) {
                        creation.extensions.push(name);
                    }
                }
                *creation.create_info =
                    creation.create_info.push_next(&mut synchronization2).push_next(&mut rendering);
            })),
        );
        adapter.create_device_from_hal(opened.unwrap(), &wishes).unwrap()
    }
}

/// Its handles are good for as long as `device` lives.
fn describe(device: &wgpu::Device) -> DeviceDesc {
    // SAFETY: nothing of wgpu's is destroyed.
    let device = unsafe { device.as_hal::<Vulkan>() }.unwrap();
    DeviceDesc {
        entry: device.shared_instance().entry().clone(),
        instance: device.shared_instance().raw_instance().clone(),
        physical_device: device.raw_physical_device(),
        device: device.raw_device().clone(),
        graphics: DeviceQueue { handle: device.raw_queue(), family: device.queue_family_index() },
        compute: None,
        transfer: None,
        features: Features::default(),
    }
}

/// What `TextureUses::COLOR_TARGET` is in Vulkan. A texture changes hands in this state.
const COLOR_TARGET: RawState = RawState {
    stages: vk::PipelineStageFlags2::COLOR_ATTACHMENT_OUTPUT,
    access: vk::AccessFlags2::from_raw(
        vk::AccessFlags2::COLOR_ATTACHMENT_READ.as_raw()
            | vk::AccessFlags2::COLOR_ATTACHMENT_WRITE.as_raw(),
    ),
    layout: vk::ImageLayout::COLOR_ATTACHMENT_OPTIMAL,
};

fn hand_over(encoder: &mut wgpu::CommandEncoder, texture: &wgpu::Texture) {
    let state = wgpu::TextureUses::COLOR_TARGET;
    let transition = wgpu::TextureTransition { texture, selector: None, state };
    encoder.transition_resources(std::iter::empty(), std::iter::once(transition));
}

struct Engine {
    device: wgpu::Device,
    queue: wgpu::Queue,
    texture: wgpu::Texture,
    /// The same texture, for frames.
    image: ExternalImage,
    runtime: Runtime,
    allocator: PlainAllocator,
}

impl Engine {
    fn new() -> Self {
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
            flags: wgpu::InstanceFlags::debugging(),
            ..wgpu::InstanceDescriptor::new_without_display_handle()
        });
        let adapter = pollster::block_on(instance.request_adapter(&Default::default()))
            .expect("this test needs Vulkan; run it under scripts/with-vulkan");
        let (device, queue) = open_device(&adapter);
        let texture = device.create_texture(&wgpu::TextureDescriptor {
            label: Some("shared"),
            size: wgpu::Extent3d { width: SIDE, height: SIDE, depth_or_array_layers: 1 },
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format: wgpu::TextureFormat::Rgba8Unorm,
            usage: wgpu::TextureUsages::RENDER_ATTACHMENT
                | wgpu::TextureUsages::COPY_SRC
                | wgpu::TextureUsages::COPY_DST,
            view_formats: &[],
            texture_binding_view_dimension: None,
        });
        let usage = vk::ImageUsageFlags::COLOR_ATTACHMENT
            | vk::ImageUsageFlags::TRANSFER_SRC
            | vk::ImageUsageFlags::TRANSFER_DST;
        let shape =
            ImageDesc::new_2d(vk::Format::R8G8B8A8_UNORM, Extent::new(SIDE, SIDE)).usage(usage);
        let desc = describe(&device);
        // SAFETY: the descriptions are true, one thread uses the queue, and the device and the
        // texture outlive the runtime.
        unsafe {
            let image = ExternalImage::new(texture.as_hal::<Vulkan>().unwrap().raw_handle(), shape);
            let runtime = Runtime::new(&desc, Settings::default()).unwrap();
            Self { device, queue, texture, image, runtime, allocator: PlainAllocator::new(&desc) }
        }
    }

    fn clear_in_wgpu(&self, color: wgpu::Color) {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: &self.texture.create_view(&Default::default()),
                depth_slice: None,
                resolve_target: None,
                ops: wgpu::Operations {
                    load: wgpu::LoadOp::Clear(color),
                    store: wgpu::StoreOp::Store,
                },
            })],
            ..Default::default()
        });
        hand_over(&mut encoder, &self.texture);
        self.queue.submit([encoder.finish()]);
    }

    /// Reads the texture, and overwrites it by way of a transient. It waits for nothing.
    fn exchange_in_a_frame(
        &mut self,
        color: [f32; 4],
        arrives: RawState,
    ) -> (Ticket, PersistentBuffer) {
        let mut frame: Frame = self.runtime.frame();
        let shared = frame.import_image("shared", &self.image, arrives);
        let found = frame.readback("found", BYTES);
        let painted = ImageDesc::new_2d(vk::Format::R8G8B8A8_UNORM, Extent::new(SIDE, SIDE));
        let painted = frame.image("painted", painted);
        frame.transfer("read").copy_image_to_buffer(shared, found);
        frame.raster("paint").color(painted.clear(color));
        frame.transfer("write").copy_image(painted, shared);
        frame.export(shared, COLOR_TARGET);
        let ticket = self.runtime.submit(&mut frame, &mut self.allocator, &mut ()).unwrap();
        (ticket, self.runtime.take_buffer(&frame, found).unwrap())
    }

    fn read_in_wgpu(&self) -> Vec<u8> {
        let buffer = self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: BYTES,
            usage: wgpu::BufferUsages::COPY_DST | wgpu::BufferUsages::MAP_READ,
            mapped_at_creation: false,
        });
        let layout =
            wgpu::TexelCopyBufferLayout { bytes_per_row: Some(4 * SIDE), ..Default::default() };
        let target = wgpu::TexelCopyBufferInfo { buffer: &buffer, layout };
        let mut encoder = self.device.create_command_encoder(&Default::default());
        encoder.copy_texture_to_buffer(self.texture.as_image_copy(), target, self.texture.size());
        self.queue.submit([encoder.finish()]);
        buffer.map_async(wgpu::MapMode::Read, .., Result::unwrap);
        self.device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
        buffer.get_mapped_range(..).unwrap().to_vec()
    }
}

/// wgpu passes the validation layer's messages on to the log.
struct Log(Mutex<Vec<String>>);

impl log::Log for Log {
    fn enabled(&self, _: &log::Metadata) -> bool {
        true
    }

    fn log(&self, record: &log::Record) {
        self.0.lock().unwrap().push(record.args().to_string());
    }

    fn flush(&self) {}
}

#[test]
fn wgpu_and_a_runtime_take_turns_on_a_texture() {
    static LOG: Log = Log(Mutex::new(Vec::new()));
    log::set_logger(&LOG).unwrap();
    log::set_max_level(log::LevelFilter::Warn);
    let take_messages = || std::mem::take(&mut *LOG.0.lock().unwrap());
    let filled = |texel: [u8; 4]| texel.repeat(BYTES as usize / 4);

    let mut engine = Engine::new();
    for (color, texel) in
        [(wgpu::Color::RED, [255, 0, 0, 255]), (wgpu::Color::BLUE, [0, 0, 255, 255])]
    {
        engine.clear_in_wgpu(color);
        let (ticket, found) = engine.exchange_in_a_frame([0.0, 1.0, 0.0, 1.0], COLOR_TARGET);
        assert!(engine.read_in_wgpu() == filled([0, 255, 0, 255]));
        engine.runtime.wait(ticket, Duration::MAX).unwrap();
        assert!(engine.runtime.read(found).unwrap().unwrap() == filled(texel));
    }
    engine.runtime.destroy(&mut engine.allocator).unwrap();
    drop(engine);
    assert_eq!(take_messages(), Vec::<String>::new());

    // That silence counts only if the layer is there, and objects to a wrong state.
    let mut engine = Engine::new();
    engine.clear_in_wgpu(wgpu::Color::RED);
    engine.exchange_in_a_frame(
        [0.0; 4],
        RawState { layout: vk::ImageLayout::GENERAL, ..COLOR_TARGET },
    );
    engine.runtime.destroy(&mut engine.allocator).unwrap();
    assert!(take_messages().concat().contains("VK_IMAGE_LAYOUT_GENERAL"));
}
