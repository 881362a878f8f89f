//! From what a shader does with a binding to the use that its pass declares.

use framewright_vulkan::{Access, Handle};

use super::parts::Parts;
use super::script::Value;
use crate::binding::{Binding, Contents, Target};
use crate::error::{Checked, require};
use crate::interface::{Kind, Slot};
use crate::sampler::Sampler;

/// Declares one element of a slot, and gives what its descriptor will hold.
#[inline(always)]
pub(super) fn declare<C, E>(
    pass: &mut Parts<'_, '_, C, E>,
    slot: &Slot,
    binding: Binding,
) -> Checked<Value> {
    let stages = slot.pipeline_stages();
    match binding.contents {
        Contents::Kept => {}
        Contents::Discarded => require!(slot.writes, "is not written, so it can't be discarded"),
        Contents::Cleared => return Err("can't be cleared; only an attachment can".into()),
    }
    require!(slot.writes || !binding.is_unordered, "is not written, so it can't be unordered");
    let is_sampled = matches!(slot.kind, Kind::Sampled(_) | Kind::Combined(_));
    require!(is_sampled || !binding.is_feedback, "is not sampled, so it can't be feedback");
    let sampling = if binding.is_feedback { Access::FEEDBACK } else { Access::SAMPLED };

    Ok(match (slot.kind, binding.target) {
        (Kind::Sampler, Target::Sampler(sampler)) => {
            Value::Sampler { sampler: fitting(sampler, slot)? }
        }
        (Kind::Sampled(_), Target::Image(image, None)) => {
            pass.uses(image, sampling.at(stages));
            Value::Image { image, sampler: None }
        }
        (Kind::Combined(_), Target::Image(image, sampler)) => {
            let sampler = fitting(sampler.unwrap_or(Sampler::NEAREST), slot)?;
            pass.uses(image, sampling.at(stages));
            Value::Image { image, sampler: Some(sampler) }
        }
        // It is declared with the first draw, in the order of the shader's input attachments.
        (Kind::PixelRead { .. }, Target::Image(image, None)) => {
            Value::Image { image, sampler: None }
        }
        (Kind::StorageImage(_), Target::Image(image, None)) => {
            declare_storage(pass, slot, &binding, [image, image.maybe_undefined()]);
            Value::Image { image, sampler: None }
        }
        (Kind::Storage { .. }, Target::Buffer(buffer)) => {
            declare_storage(pass, slot, &binding, [buffer, buffer.maybe_undefined()]);
            Value::Buffer { buffer }
        }
        (Kind::Uniform { .. }, Target::Buffer(buffer)) => {
            pass.uses(buffer, Access::UNIFORM.at(stages));
            Value::Buffer { buffer }
        }
        (Kind::Structure, Target::Structure(buffer, structure)) => {
            pass.uses(buffer, Access::STRUCTURE_READ.at(stages));
            Value::Structure { handle: structure }
        }
        (kind, target) => {
            return Err(format!("is {}, but was given {}", kind.words(), target.words()));
        }
    })
}

#[inline]
fn declare_storage<C, E, H: Into<Handle>>(
    pass: &mut Parts<'_, '_, C, E>,
    slot: &Slot,
    binding: &Binding,
    [defined, maybe_undefined]: [H; 2],
) {
    let fitted = |access: Access| {
        if binding.is_unordered { access.unordered() } else { access }.at(slot.pipeline_stages())
    };
    let access = if !slot.writes {
        Access::STORAGE_READ
    } else if binding.contents == Contents::Kept {
        // `writeonly` does not say that every texel is written.
        Access::STORAGE_READ_WRITE
    } else {
        Access::STORAGE_WRITE
    };
    pass.uses(defined, fitted(access));
    if binding.contents == Contents::Discarded && slot.reads {
        // It reads back what it writes, so the barrier before it must cover reads too.
        pass.uses(maybe_undefined, fitted(Access::STORAGE_READ_WRITE));
    }
}

/// A sampler must compare just where the shader's instructions do.
#[inline]
fn fitting(sampler: Sampler, slot: &Slot) -> Checked<Sampler> {
    require!(
        sampler.compare.is_some() || !slot.compares,
        "compares depth; give it a sampler with `Sampler::compare`"
    );
    require!(
        sampler.compare.is_none() || slot.compares,
        "does not compare depth, but its sampler does"
    );
    Ok(sampler)
}
