//! Playing a script into a pass's command buffer.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use framewright_vulkan::ash::vk;
use framewright_vulkan::{Error, Pass};

use super::script::{Command, Lent, Script};
use super::work::Geometry;
use crate::error::ProgramError;
use crate::layout::Layout;
use crate::program::{Shared, Version};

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
    pub script: &'p Script,
    pub version: &'p Version,
    pub layout: &'p Layout,
    pub point: vk::PipelineBindPoint,
}

pub(super) fn play(script: &Lent, pass: &Pass<'_>) -> Result<Bound, Error> {
    let script = script.get().expect("a callback's script is not taken");
    let mut commands = &script.commands.list[..];
    let mut geometry = Geometry::default();
    let mut bound = Bound::default();
    pass.set_viewport_and_scissor();
    for (program, declared) in &script.programs {
        let replacement = replacement(program, declared);
        let player = Player::bind(pass, script, replacement.as_ref().unwrap_or(declared))?;
        commands = player.play(&commands[1..], &mut geometry)?;
        bound.layout = player.layout.handle;
        bound.constant_stages = player.version.interface.constants.stages;
    }
    Ok(bound)
}

/// The program's present version, if it is a newer one that needs no more than was declared.
#[inline]
fn replacement(program: &Shared, declared: &Version) -> Option<Arc<Version>> {
    if program.generation.load(Relaxed) == declared.generation {
        return None;
    }
    Some(program.current()).filter(|current| current.interface.is_served_by(&declared.interface))
}

impl<'p> Player<'p> {
    #[inline]
    fn bind(pass: &'p Pass<'p>, script: &'p Script, version: &'p Version) -> Result<Self, Error> {
        if pass.runtime_id() != version.device.runtime {
            let name = &version.name;
            return Err(pass.reject(format!("shader {name:?}: it was loaded for another runtime")));
        }
        let (point, rendering) = if version.interface.is_compute() {
            (vk::PipelineBindPoint::COMPUTE, None)
        } else {
            (vk::PipelineBindPoint::GRAPHICS, Some(pass.rendering()?))
        };
        let pipeline = version.pipeline(rendering).map_err(|error| match error {
            ProgramError::Runtime(error) => error,
            ProgramError::Invalid { .. } => pass.reject(error.to_string()),
        })?;
        // SAFETY: the pipeline is of this device, and was built for the pass's scope. It is not
        // destroyed before the frames that have begun recording are complete.
        unsafe { pass.device().cmd_bind_pipeline(pass.cmd(), point, pipeline.handle) };
        Ok(Self { pass, script, version, layout: &pipeline.layout, point })
    }

    #[cold]
    pub fn reject(&self, why: String) -> Error {
        self.pass.reject(format!("shader {:?}: {why}", self.version.name))
    }

    /// Records up to the next program, and gives the commands from there on.
    #[inline]
    fn play<'c>(
        &self,
        commands: &'c [Command],
        geometry: &mut Geometry,
    ) -> Result<&'c [Command], Error> {
        for (position, command) in commands.iter().enumerate() {
            match *command {
                Command::Program { .. } => return Ok(&commands[position..]),
                Command::Descriptors { table, sets } => {
                    for set in &self.layout.sets {
                        if sets & (1 << set.number) != 0 {
                            self.write_set(set, &self.script.commands.tables[table..])?;
                        }
                    }
                }
                Command::EngineSet { number, set } => self.bind_set(number, set),
                Command::Constants(ref bytes) => {
                    self.push_constants(0, &self.script.commands.bytes[bytes.clone()]);
                }
                Command::Defined { offset, tested } => {
                    let is_defined = self.pass.is_defined(self.script.tested[tested])?;
                    self.push_constants(offset, &u32::from(is_defined).to_ne_bytes());
                }
                Command::VertexBuffer { number, buffer } => {
                    self.bind_vertices(number, buffer, geometry)?;
                }
                Command::IndexBuffer { buffer, kind } => {
                    self.bind_indices(buffer, kind, geometry)?
                }
                Command::Work(ref work) => self.work(work, geometry)?,
            }
        }
        Ok(&[])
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
        if !stages.is_empty() {
            let (device, cmd) = (self.pass.device(), self.pass.cmd());
            // SAFETY: the bytes are whole words within the layout's one range, which has these
            // stages.
            unsafe { device.cmd_push_constants(cmd, self.layout.handle, stages, offset, bytes) };
        }
    }
}
