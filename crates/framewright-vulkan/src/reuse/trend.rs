//! Following one input of a plan's commands from frame to frame.

use smallvec::SmallVec;

/// The most values that an input may take turns among, as the images of a swapchain do.
const MOST_VALUES: usize = 4;
/// An input that changes within so many frames of settling has to stay calm for longer next time.
const SHORT_CALM: u32 = 64;
const MOST_PATIENCE: u32 = 256;

/// Stands for one value of one input. No other value of that input ever has the same.
#[derive(Clone, Copy, Default, PartialEq, Eq, bytemuck::NoUninit)]
#[repr(transparent)]
pub(super) struct Stamp(u64);

/// How an input compares with earlier frames.
#[derive(Clone, Copy)]
pub(super) enum Seen {
    Known(Stamp),
    New,
}

/// The latest values of an input.
#[derive(Default)]
pub(super) struct Recent<T> {
    /// The latest comes first.
    values: SmallVec<[(T, Stamp); 1]>,
    last_stamp: Stamp,
}

impl<T: Default> Recent<T> {
    /// Looks for the present value. If it is new, `store` writes it over the oldest.
    #[inline]
    pub fn look_up(&mut self, is_it: impl Fn(&T) -> bool, store: impl FnOnce(&mut T)) -> Seen {
        match self.values.first() {
            Some((latest, stamp)) if is_it(latest) => Seen::Known(*stamp),
            _ => self.look_further(is_it, store),
        }
    }

    #[inline(never)]
    fn look_further(&mut self, is_it: impl Fn(&T) -> bool, store: impl FnOnce(&mut T)) -> Seen {
        if let Some(place) = (1..self.values.len()).find(|&place| is_it(&self.values[place].0)) {
            self.values[..=place].rotate_right(1);
            return Seen::Known(self.values[0].1);
        }
        if self.values.len() < MOST_VALUES {
            self.values.push(Default::default());
        }
        self.values.rotate_right(1);
        self.last_stamp.0 += 1;
        self.values[0].1 = self.last_stamp;
        store(&mut self.values[0].0);
        Seen::New
    }
}

impl<T: Default + PartialEq + Copy> Recent<T> {
    #[inline]
    pub fn look_up_value(&mut self, value: T) -> Seen {
        self.look_up(|known| *known == value, |oldest| *oldest = value)
    }
}

/// Whether an input is steady: it has lately had no value that is new.
///
/// Each time that an input settles or changes, the runs around it are recorded anew. So one that
/// keeps changing every few frames is made to wait ever longer, until it stays unsteady.
#[derive(Clone, Copy)]
pub(super) struct Trend {
    /// Its value in this frame, if it is steady.
    pub stamp: Stamp,
    /// The frames since its last new value.
    calm: u32,
    /// How many of those make it steady.
    patience: u32,
}

impl Trend {
    pub const NEW: Self = Self { stamp: Stamp(0), calm: 0, patience: 1 };

    #[inline]
    pub fn is_steady(&self) -> bool {
        self.calm >= self.patience
    }

    /// Says whether the input has become steady, or has ceased to be.
    #[inline]
    pub fn follow(&mut self, seen: Seen) -> bool {
        let Seen::Known(stamp) = seen else { return self.unsettle() };
        self.stamp = stamp;
        self.calm = self.calm.saturating_add(1);
        self.calm == self.patience
    }

    /// Says whether it was steady.
    pub fn unsettle(&mut self) -> bool {
        let was_steady = self.is_steady();
        if was_steady && self.calm - self.patience < SHORT_CALM {
            self.patience = (self.patience * 2).min(MOST_PATIENCE);
        } else if was_steady {
            self.patience = self.patience.div_ceil(2);
        }
        self.calm = 0;
        was_steady
    }
}
