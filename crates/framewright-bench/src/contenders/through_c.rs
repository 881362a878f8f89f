//! A workload through the C interface, with the calls and the structures that a C engine would
//! make.

use std::ffi::{CStr, c_void};
use std::ptr::null;

use anyhow::{Context as _, Result, ensure};
use ash::vk;
use framewright_c::*;
use framewright_vulkan::framewright_core::{PassKind, Resource, Role, Shape};
use framewright_vulkan::{Access, Effect, Part, ToVulkan};

use crate::gpu::Gpu;
use crate::measure::Contender;
use crate::workload::{WorkResource, WorkUse, Workload};

enum Source {
    Image(FwImageDesc),
    Buffer(FwBufferDesc),
    Persistent(Box<FwPersistent>),
}

/// A use, as far as it is known when an engine is compiled.
struct Use {
    resource: usize,
    part: Option<Box<Part>>,
    template: FwUse,
}

pub struct ThroughC {
    runtime: FwRuntime,
    sources: Vec<Source>,
    passes: Vec<(FwPassDesc, Vec<Use>)>,
    ticket: FwTicket,
    /// These two would be on an engine's stack.
    handles: Vec<FwResource>,
    uses: Vec<FwUse>,
}

fn check(result: FwResult) -> Result<()> {
    // SAFETY: the message is valid until the next failure.
    ensure!(result == FW_OK, "{:?}", unsafe { CStr::from_ptr(fw_last_error()) });
    Ok(())
}

extern "C" fn record_nothing(_: FwPass, _: vk::CommandBuffer, _: *mut c_void) -> FwResult {
    FW_OK
}

fn image_desc(object: &Resource) -> FwImageDesc {
    FwImageDesc {
        format: object.format.to_vk(),
        extent: object.extent.to_vk(),
        mips: object.mips,
        layers: object.layers,
        samples: object.samples,
        create_flags: object.image_flags.to_vk(),
        flags: match object.shape {
            Shape::Image1d => FW_RESOURCE_1D,
            Shape::Image3d => FW_RESOURCE_3D,
            _ => 0,
        },
        ..Default::default()
    }
}

impl Source {
    fn new(runtime: FwRuntime, WorkResource { object, persistent }: &WorkResource) -> Result<Self> {
        let mut image = image_desc(object);
        let mut buffer = FwBufferDesc { size: object.size, ..Default::default() };
        if !persistent {
            return Ok(if object.is_image() { Self::Image(image) } else { Self::Buffer(buffer) });
        }
        image.usage = object.image_usage.to_vk() | vk::ImageUsageFlags::TRANSFER_DST;
        buffer.usage = object.buffer_usage.to_vk() | vk::BufferUsageFlags::TRANSFER_DST;
        let desc = if object.is_image() {
            FwPersistentDesc { image: &image, ..Default::default() }
        } else {
            FwPersistentDesc { buffer: &buffer, ..Default::default() }
        };
        let mut made = Box::default();
        // SAFETY: the description points to one that is alive.
        check(unsafe { fw_create_persistent(runtime, &desc, Some(&mut *made)) })?;
        Ok(Self::Persistent(made))
    }
}

const ACCESSES: [(Access, FwAccess); 13] = [
    (Access::SAMPLED, FW_ACCESS_SAMPLED),
    (Access::STORAGE_READ, FW_ACCESS_STORAGE_READ),
    (Access::STORAGE_WRITE, FW_ACCESS_STORAGE_WRITE),
    (Access::STORAGE_READ_WRITE, FW_ACCESS_STORAGE_READ_WRITE),
    (Access::UNIFORM, FW_ACCESS_UNIFORM),
    (Access::VERTEX, FW_ACCESS_VERTEX),
    (Access::INDEX, FW_ACCESS_INDEX),
    (Access::INDIRECT, FW_ACCESS_INDIRECT),
    (Access::TRANSFER_READ, FW_ACCESS_TRANSFER_READ),
    (Access::TRANSFER_WRITE, FW_ACCESS_TRANSFER_WRITE),
    (Access::TRANSFER_UPDATE, FW_ACCESS_TRANSFER_UPDATE),
    (Access::DEPTH_TEST, FW_ACCESS_DEPTH_TEST),
    (Access::PIXEL_READ, FW_ACCESS_PIXEL_READ),
];

static BLACK: FwClearValue = FwClearValue { values: [0.0; 4] };

fn plain_use(resource: FwResource, access: FwAccess) -> FwUse {
    FwUse { resource, access, flags: 0, stages: Default::default(), clear: null(), details: null() }
}

impl Use {
    fn new(used: &WorkUse) -> Result<Self> {
        let of = |access| plain_use(FwResource::default(), access);
        let attachment = |access| match used.effect {
            _ if used.clears => FwUse { clear: &BLACK, ..of(access) },
            Effect::Overwrite => FwUse { flags: FW_USE_DISCARD, ..of(access) },
            _ => of(access),
        };
        let template = match used.role {
            Role::Color => attachment(FW_ACCESS_COLOR),
            Role::Depth if used.effect != Effect::Read => attachment(FW_ACCESS_DEPTH),
            Role::Resolve => of(FW_ACCESS_RESOLVE),
            role => {
                let named = ACCESSES.iter().find(|pair| pair.0 == Access::new(role, used.effect));
                let named = named.with_context(|| format!("a workload has a {role:?} use"))?;
                FwUse { stages: used.stages.to_vk(), ..of(named.1) }
            }
        };
        Ok(Self { resource: used.resource, part: used.part.clone(), template })
    }
}

fn narrowed(whole: FwResource, part: &Part) -> FwResource {
    match part {
        Part::Bytes(bytes) => fw_range(whole, bytes.start, bytes.end - bytes.start),
        Part::Texels { aspects, mips, layers } => {
            let image = fw_mips(fw_aspects(whole, aspects.to_vk()), mips.start, mips.len() as u32);
            fw_layers(image, layers.start, layers.len() as u32)
        }
    }
}

fn create_runtime(gpu: &Gpu) -> Result<FwRuntime> {
    let (device, mut runtime) = (&gpu.desc, FwRuntime::default());
    let settings =
        FwSettings { queues: FW_QUEUES_SINGLE, labels: FW_LABELS_OFF, ..Default::default() };
    let has = |is_enabled: bool, feature| if is_enabled { feature } else { 0 };
    let desc = FwRuntimeDesc {
        features: has(device.features.buffer_device_address, FW_FEATURE_BUFFER_DEVICE_ADDRESS)
            | has(device.features.local_read, FW_FEATURE_LOCAL_READ)
            | has(device.features.unified_image_layouts, FW_FEATURE_UNIFIED_IMAGE_LAYOUTS),
        get_instance_proc_addr: Some(device.entry.static_fn().get_instance_proc_addr),
        instance: device.instance.handle(),
        physical_device: device.physical_device,
        device: device.device.handle(),
        graphics: FwDeviceQueue { handle: device.graphics.handle, family: device.graphics.family },
        settings: &settings,
        ..Default::default()
    };
    // SAFETY: the device is as described, outlives the contender, and is used by one thread.
    check(unsafe { fw_create_runtime(&desc, Some(&mut runtime)) })?;
    Ok(runtime)
}

impl ThroughC {
    pub fn new(gpu: &Gpu, workload: &Workload) -> Result<Self> {
        let runtime = create_runtime(gpu)?;
        let mut this = Self {
            runtime,
            sources: Vec::new(),
            passes: Vec::new(),
            ticket: FwTicket::default(),
            handles: vec![FwResource::default(); workload.resources.len()],
            uses: Vec::new(),
        };
        for resource in &workload.resources {
            this.sources.push(Source::new(runtime, resource)?);
        }
        for work in &workload.passes {
            let desc = FwPassDesc {
                kind: match work.kind {
                    PassKind::Raster => FW_PASS_RASTER,
                    PassKind::Transfer => FW_PASS_TRANSFER,
                    _ => FW_PASS_COMPUTE,
                },
                name: c"pass".into(),
                flags: if work.side_effects { FW_PASS_SIDE_EFFECTS } else { 0 },
                callback: FwCallback { record: Some(record_nothing), ..Default::default() },
                ..Default::default()
            };
            let mut uses = work.uses.iter().map(Use::new).collect::<Result<Vec<_>>>()?;
            // In C a resolve follows its attachment, which in a workload is the first colour one.
            let position = |access| uses.iter().position(|used| used.template.access == access);
            if let Some((color, resolve)) =
                position(FW_ACCESS_COLOR).zip(position(FW_ACCESS_RESOLVE))
            {
                uses[color + 1..=resolve].rotate_right(1);
            }
            this.passes.push((desc, uses));
        }
        this.fill_persistent()?;
        Ok(this)
    }

    /// As in C, only submitting is checked, which fails if any declaration has.
    fn declare_resources(&mut self) -> FwFrame {
        let mut frame = FwFrame::default();
        fw_create_frame(self.runtime, Some(&mut frame));
        for (source, handle) in self.sources.iter().zip(&mut self.handles) {
            // SAFETY: the descriptions point to nothing.
            unsafe {
                match source {
                    Source::Image(desc) => fw_add_image(frame, c"image".into(), desc, Some(handle)),
                    Source::Buffer(it) => fw_add_buffer(frame, c"buffer".into(), it, Some(handle)),
                    Source::Persistent(kept) => {
                        let result =
                            fw_add_persistent(frame, c"image".into(), **kept, Some(handle));
                        *handle = fw_maybe_undefined(*handle);
                        result
                    }
                };
            }
        }
        frame
    }

    fn finish(&mut self, frame: FwFrame) -> Result<()> {
        // SAFETY: there are no options.
        check(unsafe { fw_submit(self.runtime, frame, null(), Some(&mut self.ticket)) })?;
        check(fw_destroy_frame(frame))
    }

    /// Runs a frame after which the persistent resources count as written.
    fn fill_persistent(&mut self) -> Result<()> {
        let frame = self.declare_resources();
        let mut uses = Vec::new();
        for (source, &handle) in self.sources.iter().zip(&self.handles) {
            if let Source::Persistent(_) = source {
                uses.push(plain_use(handle, FW_ACCESS_TRANSFER_WRITE));
            }
        }
        let desc = FwPassDesc {
            kind: FW_PASS_TRANSFER,
            name: c"fill".into(),
            flags: FW_PASS_SIDE_EFFECTS,
            uses: uses.as_ptr(),
            use_count: uses.len() as u32,
            ..Default::default()
        };
        // SAFETY: the uses are alive.
        unsafe { fw_add_pass(frame, &desc, None) };
        self.finish(frame)
    }

    /// The barriers of all its frames so far.
    pub fn barriers(&self) -> Result<u64> {
        let mut counters = FwCounters::default();
        // SAFETY: the structure has its size.
        check(unsafe { fw_counters(self.runtime, &mut counters) })?;
        Ok(counters.barriers)
    }
}

impl Contender for ThroughC {
    fn submit(&mut self) -> Result<()> {
        let frame = self.declare_resources();
        for (desc, uses) in &self.passes {
            self.uses.clear();
            for used in uses {
                let whole = self.handles[used.resource];
                let resource = used.part.as_ref().map_or(whole, |part| narrowed(whole, part));
                self.uses.push(FwUse { resource, ..used.template });
            }
            let desc =
                FwPassDesc { uses: self.uses.as_ptr(), use_count: uses.len() as u32, ..*desc };
            // SAFETY: the uses, and the clear value that they point to, are alive.
            unsafe { fw_add_pass(frame, &desc, None) };
        }
        self.finish(frame)
    }

    fn poll(&mut self) -> Result<bool> {
        let mut is_complete = false;
        check(fw_is_complete(self.runtime, self.ticket, Some(&mut is_complete)))?;
        Ok(is_complete)
    }
}

impl Drop for ThroughC {
    fn drop(&mut self) {
        if let Err(error) = check(fw_destroy_runtime(self.runtime)) {
            eprintln!("could not destroy a runtime: {error}");
        }
    }
}
