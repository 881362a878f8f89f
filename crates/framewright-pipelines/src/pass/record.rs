//! Playing a script into a pass's command buffer.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use framewright_vulkan::ash::vk;
use framewright_vulkan::{DataReader, Error, Pass};
use smallvec::SmallVec;

use super::script::{Command, Commands, lease_of};
use super::work::Geometry;
use crate::error::ProgramError;
use crate::layout::Layout;
use crate::program::{Lease, Program, Version};

/// What raw commands need to know of the pipeline that is bound.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Bound {
    /// Its layout.
    pub layout: vk::PipelineLayout,
    /// The stages to give `vkCmdPushConstants`. They are empty if no shader reads any constant.
    pub constant_stages: vk::ShaderStageFlags,
}

/// Records the commands of one program of a pass, whose pipeline is bound.
pub(super) struct Player<'p> {
    pub pass: &'p Pass<'p>,
    /// From its start.
    pub script: DataReader<'p>,
    /// By slot, up to the last that is bound: where in the script its elements start.
    pub table: &'p mut SmallVec<[Option<NonZeroUsize>; 64]>,
    pub version: &'p Version,
    pub layout: &'p Layout,
    pub point: vk::PipelineBindPoint,
}

pub(super) fn play(pass: &Pass<'_>) -> Result<Bound, Error> {
    let script = pass.data();
    let mut commands = Commands::new(script);
    // It names the first program.
    commands.next();
    let mut geometry = Geometry::default();
    let mut bound = Bound::default();
    pass.set_viewport_and_scissor();
    for lease in script.held().iter().map(lease_of) {
        let replacement = replacement(lease);
        let version = replacement.as_ref().unwrap_or(&lease.version);
        let layout = bind_pipeline(pass, version)?;
        let (table, point) = (&mut SmallVec::new(), version.bind_point());
        let mut player = Player { pass, script, table, version, layout, point };
        commands = player.play(commands, &mut geometry)?;
        bound = Bound::new(version, layout);
    }
    Ok(bound)
}

/// The program's present version, if it is a newer one that needs no more than was declared.
#[inline]
fn replacement(Lease { shared, version: declared }: &Lease) -> Option<Arc<Version>> {
    if shared.generation.load(Relaxed) == declared.generation {
        return None;
    }
    Some(shared.current()).filter(|current| current.interface.is_served_by(&declared.interface))
}

impl Program {
    /// Binds the program's pipeline in one of the runtime's own passes, and sets the viewport and
    /// the scissor. This is for a program whose bindings are all in the engine's sets.
    ///
    /// # Errors
    /// If it has other bindings, or does not fit the pass's attachments.
    ///
    /// # Safety
    /// The pass runs on a queue that can run the program.
    pub unsafe fn bind_in(&self, pass: &Pass<'_>) -> Result<Bound, Error> {
        let version = self.shared.current();
        if let Some(slot) = version.interface.slots.iter().find(|slot| slot.is_used()) {
            let why = "is in no set of the engine's; declare the pass with `dispatch` or `draw`";
            return Err(pass.reject(format!("shader {:?}: binding {slot} {why}", self.name())));
        }
        pass.set_viewport_and_scissor();
        Ok(Bound::new(&version, bind_pipeline(pass, &version)?))
    }
}

impl Bound {
    #[inline]
    fn new(version: &Version, layout: &Layout) -> Self {
        Self { layout: layout.handle, constant_stages: version.interface.constants.stages }
    }
}

#[inline]
fn bind_pipeline<'v>(pass: &Pass<'_>, version: &'v Version) -> Result<&'v Layout, Error> {
    if pass.runtime_id() != version.device.runtime {
        let name = &version.name;
        return Err(pass.reject(format!("shader {name:?}: it was loaded for another runtime")));
    }
    let rendering = if version.interface.is_compute() { None } else { Some(pass.rendering()?) };
    let pipeline = version.pipeline(rendering).map_err(|error| match error {
        ProgramError::Runtime(error) => error,
        ProgramError::Invalid { .. } => pass.reject(error.to_string()),
    })?;
    // SAFETY: the pipeline is of this device, and was built for the pass's scope. It is not
    // destroyed before the frames that have begun recording are complete.
    unsafe { pass.device().cmd_bind_pipeline(pass.cmd(), version.bind_point(), pipeline.handle) };
    if let (Some(_), Some([front, back])) = (rendering, &version.desc.stencil) {
        set_stencil_reference(pass, vk::StencilFaceFlags::FRONT, front.reference);
        set_stencil_reference(pass, vk::StencilFaceFlags::BACK, back.reference);
    }
    Ok(&pipeline.layout)
}

fn set_stencil_reference(pass: &Pass<'_>, faces: vk::StencilFaceFlags, reference: u32) {
    // SAFETY: it is a raster pass, and the reference is dynamic in every pipeline.
    unsafe { pass.device().cmd_set_stencil_reference(pass.cmd(), faces, reference) };
}

impl Player<'_> {
    #[cold]
    pub fn reject(&self, why: String) -> Error {
        self.pass.reject(format!("shader {:?}: {why}", self.version.name))
    }

    /// Records up to the next program, and gives the commands behind the one that names that.
    #[inline]
    fn play<'c>(
        &mut self,
        mut commands: Commands<'c>,
        geometry: &mut Geometry,
    ) -> Result<Commands<'c>, Error> {
        // The constants that say whether something is defined, each with its offset.
        let mut flags = SmallVec::<[(u32, u32); 32]>::new();
        while let Some((command, mut behind)) = commands.next() {
            match command {
                Command::Program { .. } => break,
                Command::Bind { slot, .. } => {
                    while self.table.len() <= slot as usize {
                        self.table.push(None);
                    }
                    self.table[slot as usize] = NonZeroUsize::new(self.script.len() - behind.len());
                }
                Command::Descriptors { sets } => self.write_sets(sets)?,
                Command::EngineSet { number, set } => self.bind_set(number, set),
                Command::Constants { bytes } => {
                    self.push_constants(0, behind.bytes(bytes as usize));
                    for &(offset, flag) in &flags {
                        self.push_constants(offset, &flag.to_ne_bytes());
                    }
                }
                Command::Defined { offset, tested } => {
                    let flag = u32::from(self.pass.is_defined(tested)?);
                    flags.retain(|earlier| earlier.0 != offset);
                    flags.push((offset, flag));
                    self.push_constants(offset, &flag.to_ne_bytes());
                }
                Command::VertexBuffer { number, buffer } => {
                    self.bind_vertices(number, buffer, geometry)?;
                }
                Command::IndexBuffer { buffer, kind } => {
                    self.bind_indices(buffer, kind, geometry)?
                }
                Command::StencilReference { reference } => {
                    let faces = vk::StencilFaceFlags::FRONT_AND_BACK;
                    set_stencil_reference(self.pass, faces, reference);
                }
                Command::Work { sets, work } => {
                    self.write_sets(sets)?;
                    self.work(&work, geometry)?;
                }
            }
        }
        Ok(commands)
    }

    #[inline]
    fn write_sets(&self, sets: u32) -> Result<(), Error> {
        for set in &self.layout.sets {
            if sets & (1 << set.number) != 0 {
                self.write_set(set)?;
            }
        }
        Ok(())
    }

    #[inline]
    pub fn bind_set(&self, number: u32, set: vk::DescriptorSet) {
        let (device, cmd) = (self.pass.device(), self.pass.cmd());
        // SAFETY: the set has the layout that the pipeline has at this number.
        unsafe {
            device.cmd_bind_descriptor_sets(
                cmd,
                self.point,
                self.layout.handle,
                number,
                &[set],
                &[],
            );
        }
    }

    #[inline]
    fn push_constants(&self, offset: u32, bytes: &[u8]) {
        let stages = self.version.interface.constants.stages;
        if !stages.is_empty() && !bytes.is_empty() {
            let (device, cmd) = (self.pass.device(), self.pass.cmd());
            // SAFETY: the bytes are whole words within the layout's one range, which has these
            // stages.
            unsafe { device.cmd_push_constants(cmd, self.layout.handle, stages, offset, bytes) };
        }
    }
}
