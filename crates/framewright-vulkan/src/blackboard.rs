//! Values that the modules of a frame leave for one another, found by their type.

use std::any::{Any, TypeId};

use crate::HashMap;
use crate::viewports::ViewportId;

/// An `Option<T>`. It stays allocated from frame to frame, so that filling it allocates nothing.
trait Slot: Any + Send + Sync {
    fn empty(&mut self);
}

impl<T: Any + Send + Sync> Slot for Option<T> {
    fn empty(&mut self) {
        *self = None;
    }
}

#[derive(Default)]
pub(crate) struct Blackboard {
    slots: HashMap<(ViewportId, TypeId), Box<dyn Slot>>,
    has_values: bool,
}

impl Blackboard {
    pub fn insert<T: Any + Send + Sync>(&mut self, viewport: ViewportId, value: T) {
        self.has_values = true;
        match self.slot_mut(viewport) {
            Some(slot) => *slot = Some(value),
            None => _ = self.slots.insert((viewport, TypeId::of::<T>()), Box::new(Some(value))),
        }
    }

    pub fn get<T: Any>(&self, viewport: ViewportId) -> Option<&T> {
        let slot: &dyn Any = &**self.slots.get(&(viewport, TypeId::of::<T>()))?;
        slot.downcast_ref::<Option<T>>()?.as_ref()
    }

    pub fn get_mut<T: Any>(&mut self, viewport: ViewportId) -> Option<&mut T> {
        self.slot_mut(viewport)?.as_mut()
    }

    fn slot_mut<T: Any>(&mut self, viewport: ViewportId) -> Option<&mut Option<T>> {
        let slot: &mut dyn Any = &mut **self.slots.get_mut(&(viewport, TypeId::of::<T>()))?;
        slot.downcast_mut()
    }

    /// Drops the values.
    #[inline]
    pub fn clear(&mut self) {
        if std::mem::take(&mut self.has_values) {
            for slot in self.slots.values_mut() {
                slot.empty();
            }
        }
    }
}
