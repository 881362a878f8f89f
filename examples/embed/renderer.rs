//! A renderer with its own command buffers, images, barriers, submissions and fences. The four
//! places where it meets Framewright are marked.

use anyhow::Result;
use framewright_vulkan::ash::vk::{
    self, AccessFlags2 as Access, ImageLayout as Layout, PipelineStageFlags2 as Stage,
};
use framewright_vulkan::bootstrap::Context;
use framewright_vulkan::{ExternalImage, ImageDesc, Ticket};

use crate::bloom::Bloom;
use crate::images::{ONLY_MIP, OwnImage, Side, WHOLE, barrier};
use crate::scene::{self, Scene};

pub const FRAMES_IN_FLIGHT: usize = 2;

/// After any transfer that read the image, or a semaphore wait for that stage.
const DISCARDED: Side = (Stage::ALL_TRANSFER, Access::NONE, Layout::UNDEFINED);
const BLIT_TARGET: Side = (Stage::BLIT, Access::TRANSFER_WRITE, Layout::TRANSFER_DST_OPTIMAL);
const ATTACHMENT: Side = (
    Stage::COLOR_ATTACHMENT_OUTPUT,
    Access::COLOR_ATTACHMENT_WRITE,
    Layout::COLOR_ATTACHMENT_OPTIMAL,
);

/// Where a frame ends up.
pub struct Target<'t> {
    pub image: vk::Image,
    pub size: vk::Extent2D,
    /// The use to leave it ready for.
    pub next_use: Side,
    pub waits: &'t [vk::SemaphoreSubmitInfo<'t>],
    pub signals: &'t [vk::SemaphoreSubmitInfo<'t>],
}

/// The image that the scene is drawn on.
struct Canvas {
    image: OwnImage,
    view: vk::ImageView,
    size: vk::Extent2D,
    external: ExternalImage,
}

impl Canvas {
    fn new(context: &mut Context, size: vk::Extent2D) -> Result<Self> {
        use vk::ImageUsageFlags as Usage;
        let usage = Usage::COLOR_ATTACHMENT | Usage::SAMPLED | Usage::STORAGE | Usage::TRANSFER_SRC;
        let image = OwnImage::new(context, scene::FORMAT, size, usage)?;
        let info = vk::ImageViewCreateInfo::default()
            .image(image.handle)
            .view_type(vk::ImageViewType::TYPE_2D)
            .format(scene::FORMAT)
            .subresource_range(WHOLE);
        // SAFETY: the image is bound to memory.
        let view = unsafe { context.device().create_image_view(&info, None) }?;
        // Framewright, 1 of 4: describe the image once.
        // SAFETY: it was made like this, and is destroyed only when the device is idle.
        let external = unsafe {
            ExternalImage::new(image.handle, ImageDesc::new_2d(scene::FORMAT, size).usage(usage))
        };
        Ok(Self { image, view, size, external })
    }

    fn destroy(self, context: &mut Context) -> Result<()> {
        // SAFETY: only this thread uses the queues, and they are idle after the wait.
        unsafe {
            context.device().device_wait_idle()?;
            context.device().destroy_image_view(self.view, None);
            self.image.destroy(context)
        }
    }
}

#[derive(Clone, Copy)]
struct InFlight {
    cmd: vk::CommandBuffer,
    fence: vk::Fence,
    bloom: Option<Ticket>,
}

pub struct Renderer {
    pub bloom: Bloom,
    pub frames_drawn: u64,
    scene: Scene,
    canvas: Option<Canvas>,
    pool: vk::CommandPool,
    in_flight: Vec<InFlight>,
}

impl Renderer {
    pub fn new(context: &Context) -> Result<Self> {
        let device = context.device();
        let resettable = vk::CommandPoolCreateInfo::default()
            .flags(vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER)
            .queue_family_index(context.desc().graphics.family);
        let signalled = vk::FenceCreateInfo::default().flags(vk::FenceCreateFlags::SIGNALED);
        let mut in_flight = Vec::new();
        // SAFETY: the family is one of the device's.
        let pool = unsafe {
            let pool = device.create_command_pool(&resettable, None)?;
            let info = vk::CommandBufferAllocateInfo::default().command_pool(pool);
            for cmd in device
                .allocate_command_buffers(&info.command_buffer_count(FRAMES_IN_FLIGHT as u32))?
            {
                in_flight.push(InFlight {
                    cmd,
                    fence: device.create_fence(&signalled, None)?,
                    bloom: None,
                });
            }
            pool
        };
        Ok(Self {
            bloom: Bloom::new(context)?,
            frames_drawn: 0,
            scene: Scene::new(device)?,
            canvas: None,
            pool,
            in_flight,
        })
    }

    /// Waits until the next frame's command buffer is free, and says which of those in flight it
    /// is.
    pub fn wait_for_turn(&mut self, context: &mut Context) -> Result<usize> {
        let turn = self.frames_drawn as usize % FRAMES_IN_FLIGHT;
        // SAFETY: the fence is signalled, or has been submitted.
        unsafe { context.device().wait_for_fences(&[self.in_flight[turn].fence], true, u64::MAX) }?;
        if let Some(ticket) = self.in_flight[turn].bloom.take() {
            // Framewright, 2 of 4: say when a frame is done.
            // SAFETY: its fence is signalled.
            unsafe { context.runtime.finished(ticket) };
        }
        Ok(turn)
    }

    /// Draws and submits a frame. `record_last` may add commands that use the target.
    ///
    /// # Safety
    /// The target is as described, can be blitted to, and lives until the frame is done.
    pub unsafe fn draw(
        &mut self,
        context: &mut Context,
        seconds: f32,
        target: &Target<'_>,
        record_last: impl FnOnce(vk::CommandBuffer),
    ) -> Result<()> {
        let turn = self.wait_for_turn(context)?;
        let (device, InFlight { cmd, fence, .. }) =
            (&context.device().clone(), self.in_flight[turn]);
        if let Some(outgrown) = self.canvas.take_if(|canvas| canvas.size != target.size) {
            outgrown.destroy(context)?;
        }
        let canvas = match &mut self.canvas {
            Some(canvas) => canvas,
            none => none.insert(Canvas::new(context, target.size)?),
        };
        let corners = [
            vk::Offset3D::default(),
            vk::Offset3D { x: target.size.width as i32, y: target.size.height as i32, z: 1 },
        ];
        let whole = vk::ImageBlit {
            src_subresource: ONLY_MIP,
            src_offsets: corners,
            dst_subresource: ONLY_MIP,
            dst_offsets: corners,
        };
        let commands = [vk::CommandBufferSubmitInfo::default().command_buffer(cmd)];
        let submit = vk::SubmitInfo2::default()
            .wait_semaphore_infos(target.waits)
            .command_buffer_infos(&commands)
            .signal_semaphore_infos(target.signals);

        // SAFETY: the command buffer is free, and each command follows a barrier for it.
        unsafe {
            let once = vk::CommandBufferBeginInfo::default()
                .flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
            device.begin_command_buffer(cmd, &once)?;
            barrier(device, cmd, canvas.image.handle, DISCARDED, ATTACHMENT);
            self.scene.draw(device, cmd, canvas.view, canvas.size, seconds);

            // Framewright, 3 of 4: record the bloom, with the barriers into it and out of it.
            let bloom = self.bloom.record(context, cmd, &canvas.external, canvas.size)?;

            barrier(device, cmd, target.image, DISCARDED, BLIT_TARGET);
            let (from, to) = (Layout::TRANSFER_SRC_OPTIMAL, Layout::TRANSFER_DST_OPTIMAL);
            device.cmd_blit_image(
                cmd,
                canvas.image.handle,
                from,
                target.image,
                to,
                &[whole],
                vk::Filter::NEAREST,
            );
            barrier(device, cmd, target.image, BLIT_TARGET, target.next_use);
            record_last(cmd);
            device.end_command_buffer(cmd)?;
            device.reset_fences(&[fence])?;
            device.queue_submit2(context.desc().graphics.handle, &[submit], fence)?;

            // Framewright, 4 of 4: say that it has been submitted.
            self.in_flight[turn].bloom = Some(context.runtime.commit(bloom)?);
        }
        self.frames_drawn += 1;
        Ok(())
    }

    pub fn destroy(self, context: &mut Context) -> Result<()> {
        let device = context.device();
        // SAFETY: only this thread uses the queues, and they are idle after the wait.
        unsafe {
            device.device_wait_idle()?;
            self.in_flight.iter().for_each(|frame| device.destroy_fence(frame.fence, None));
            device.destroy_command_pool(self.pool, None);
            self.scene.destroy(device);
            for ticket in self.in_flight.iter().filter_map(|frame| frame.bloom) {
                context.runtime.finished(ticket);
            }
        }
        self.canvas.map_or(Ok(()), |canvas| canvas.destroy(context))
    }
}
