//! The steps of declaring that all kinds of pass share: binding, push constants, and starting work.

use std::sync::atomic::Ordering::Relaxed;

use framewright_vulkan::{Access, DataWriter, Handle, PassBuilder};

use super::script::{Command, Commands, Value, Work};
use super::stored::Stored;
use super::uses;
use crate::binding::{Binding, BindingName, Contents};
use crate::error::{Checked, require, worded};
use crate::interface::{Interface, Kind, Place, Slot};
use crate::program::{Lease, Version};

const NEVER_WRITTEN: &str = "is discarded, but no work writes it; bind it before its work";

/// A set of positions among a program's slots.
#[derive(Default)]
struct Slots {
    /// A bit for each of the first 64.
    early: u64,
    late: Vec<usize>,
}

impl Slots {
    #[inline]
    fn insert(&mut self, slot: usize) {
        if slot < 64 {
            self.early |= 1 << slot;
        } else if !self.late.contains(&slot) {
            self.late.push(slot);
        }
    }

    #[inline]
    fn contains(&self, slot: usize) -> bool {
        if slot < 64 { self.early >> slot & 1 == 1 } else { self.late.contains(&slot) }
    }

    #[inline]
    fn first(&self) -> Option<usize> {
        if self.early == 0 {
            return self.late.first().copied();
        }
        Some(self.early.trailing_zeros() as usize)
    }

    #[inline]
    fn clear(&mut self) {
        self.early = 0;
        self.late.clear();
    }
}

/// What the current program has been given.
#[derive(Default)]
pub(super) struct ForProgram {
    bound: Slots,
    /// Those with discarded contents that no work has run with yet.
    discarded: Slots,
    /// A bit for each set with a binding that no work has run with yet.
    changed_sets: u32,
    /// A bit for each of the engine's sets.
    pub engine_sets: u32,
    pub has_constants: bool,
    /// It has run, so that all it needs is bound.
    has_run: bool,
}

/// What the next work would run with, and what the pass has done so far.
#[derive(Default)]
pub(super) struct Given {
    pub program: ForProgram,
    /// A bit for each vertex buffer. Like the index buffer, they outlast a change of program.
    pub vertex_buffers: u32,
    pub has_indices: bool,
    /// Its draws and dispatches.
    pub work: u32,
    /// It names a set or a structure of the engine's, which may have changed behind its handle.
    pub names_engines_objects: bool,
    pub is_keyed: bool,
    pub is_rejected: bool,
}

/// What the methods of a pass work on, whatever its kind.
pub(super) struct Parts<'p, 'a, C, E> {
    pub builder: PassBuilder<'p, 'a, C, E>,
    /// The current program.
    pub lease: &'p Lease,
    pub given: &'p mut Given,
}

/// The script of the pass that `builder` declares.
#[inline]
pub(super) fn script_of<'b, C, E>(builder: &'b mut PassBuilder<'_, '_, C, E>) -> DataWriter<'b> {
    // SAFETY: this crate declares the pass, and writes whole commands, as its callback expects.
    unsafe { builder.data() }
}

#[inline]
pub(super) fn find_slot(interface: &Interface, name: BindingName<'_>) -> Checked<usize> {
    let is_meant = |slot: &Slot| match name {
        BindingName::Name(name) => slot.names.iter().any(|own| own == name),
        BindingName::Number { set, binding } => slot.first_place == Place { set, binding },
    };
    interface.slots.iter().position(is_meant).ok_or_else(|| no_such_slot(interface, name))
}

#[cold]
fn no_such_slot(interface: &Interface, name: BindingName<'_>) -> String {
    let names: Vec<_> = interface.slots.iter().map(Slot::to_string).collect();
    format!("it has no binding {name}; it has [{}]", names.join(", "))
}

impl<'p, C, E> Parts<'p, '_, C, E> {
    #[inline]
    pub fn version(&self) -> &'p Version {
        &self.lease.version
    }

    #[inline(always)]
    pub fn add(&mut self, item: impl Stored) {
        script_of(&mut self.builder).fields(
            #[inline(always)]
            |fields| item.write(fields),
        );
    }

    /// Declares a use. After its first work, a pass is likely to be given the same again.
    #[inline(always)]
    pub fn uses(&mut self, handle: impl Into<Handle>, access: Access) {
        if self.given.work == 0 {
            self.builder.reborrow().uses(handle, access);
        } else {
            self.builder.reborrow().uses_once(handle, access);
        }
    }

    #[cold]
    pub fn reject(&mut self, why: &str) {
        let why = format!("shader {:?}: {why}", self.version().name);
        self.builder.reborrow().reject(why);
        self.given.is_rejected = true;
    }

    /// A resource that is discarded and never written would count as defined.
    #[inline]
    pub fn check_written(&self) -> Checked {
        let Some(position) = self.given.program.discarded.first() else { return Ok(()) };
        let slot = &self.version().interface.slots[position];
        Err(worded(format_args!("binding {slot} {NEVER_WRITTEN}")))
    }

    #[inline(always)]
    pub fn bind(&mut self, position: usize, elements: impl Iterator<Item = Binding>) -> Checked {
        let slot = &self.version().interface.slots[position];
        if !slot.is_used() {
            self.lease.shared.bound_unused[position].store(true, Relaxed);
            return Ok(());
        }
        let program = &mut self.given.program;
        require!(
            !program.has_run || !matches!(slot.kind, Kind::PixelRead { .. }),
            "is an input attachment, which can't change within a pass"
        );
        require!(!program.discarded.contains(position), "{NEVER_WRITTEN}");
        program.changed_sets |= 1 << slot.place.set;
        self.given.names_engines_objects |= matches!(slot.kind, Kind::Structure);

        // If `elements` panics, the script lacks some of them, and must never be played.
        self.given.is_rejected = true;
        self.add(Command::Bind { slot: position as u32, count: slot.count });
        let mut given = 0;
        for binding in elements {
            if binding.contents == Contents::Discarded {
                self.given.program.discarded.insert(position);
            }
            let value = uses::declare(self, slot, binding)?;
            self.add(value);
            given += 1;
        }
        let count = slot.count as usize;
        require!(given == count, "has {count} elements, but was given {given}; use `bind_array`");
        self.given.is_rejected = false;
        self.given.program.bound.insert(position);
        Ok(())
    }

    #[inline]
    pub fn set_constants(&mut self, bytes: &[u8]) -> Checked {
        let constants = &self.version().interface.constants;
        let size = constants.bytes;
        require!(
            bytes.len() == size || bytes.len() == constants.padded_bytes,
            "its push constants have {size} bytes, but `constants` was given {}",
            bytes.len()
        );
        // Vulkan pushes whole words.
        let words = size.next_multiple_of(4);
        self.add(Command::Constants { bytes: words as u32 });
        let mut script = script_of(&mut self.builder);
        if bytes.len() == words {
            script.bytes(bytes);
        } else {
            script.bytes(&bytes[..size]);
            script.bytes(&[0; 3][..words - size]);
        }
        self.given.program.has_constants = true;
        Ok(())
    }

    pub fn set_defined(&mut self, member: &str, tested: Handle) -> Checked {
        let constants = &self.version().interface.constants;
        let found = constants.members.iter().find(|found| found.name == member);
        let Some(bytes) = found.map(|found| found.bytes.clone()) else {
            return Err(format!("its push constants have no member {member:?}"));
        };
        require!(
            bytes.end - bytes.start == 4 && bytes.start.is_multiple_of(4),
            "push constant {member:?} must have 32 bits to say whether something is defined"
        );
        self.given.program.has_constants |= constants.members.len() == 1;
        self.add(Command::Defined { offset: bytes.start as u32, tested });
        Ok(())
    }

    /// Checks that the program has all it needs, and gives the sets that are to be written.
    #[inline]
    pub fn flush(&mut self) -> Checked<u32> {
        if !self.given.program.has_run {
            self.start_program()?;
        }
        self.given.program.discarded.clear();
        self.given.work = self.given.work.saturating_add(1);
        Ok(std::mem::take(&mut self.given.program.changed_sets))
    }

    #[inline]
    fn start_program(&mut self) -> Checked {
        let (version, program) = (self.version(), &mut self.given.program);
        let interface = &version.interface;
        for (position, slot) in interface.slots.iter().enumerate() {
            require!(
                program.bound.contains(position) || !slot.is_used(),
                "binding {slot} is not bound; bind {} before the work that uses it",
                slot.kind.words()
            );
        }
        let missing = interface.engine_sets & !program.engine_sets;
        require!(missing == 0, "set {} is not bound; give it with `set`", missing.trailing_zeros());
        require!(
            program.has_constants || interface.constants.stages.is_empty(),
            "its {} bytes of push constants are not set; give them with `constants`",
            interface.constants.bytes
        );
        program.has_run = true;
        if !version.pixel_reads.is_empty() {
            self.declare_pixel_reads();
        }
        Ok(())
    }

    /// The order of a pass's pixel reads gives them their input attachment indices.
    fn declare_pixel_reads(&mut self) {
        for &position in &self.version().pixel_reads {
            let script = script_of(&mut self.builder);
            let (mut commands, mut value) = (Commands::new(script.written()), None);
            // Only a pass's first program has any, so the script is short.
            while let Some((command, mut elements)) = commands.next() {
                if matches!(command, Command::Bind { slot, .. } if slot as usize == position) {
                    // SAFETY: an input attachment has one element, which follows its command.
                    value = Some(unsafe { Value::read(&mut elements) });
                }
            }
            if let Some(Value::Image { image, .. }) = value {
                self.builder.reborrow().adaptable().read_pixel(image);
            }
        }
    }

    #[inline(always)]
    pub fn add_work(&mut self, work: Work) -> Checked {
        let sets = self.flush()?;
        self.add(Command::Work { sets, work });
        Ok(())
    }
}
