//! Choices that change a plan.

/// The order in which passes run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Schedule {
    /// As declared.
    #[default]
    Declared,
    /// Independent passes side by side, for the fewest barrier points that the budget allows.
    Overlap(Budget),
    /// The order with the smallest heap that a search finds, whatever barrier points that takes.
    Memory,
    /// Any legal order, drawn from a seed: to shake out dependencies that were not declared.
    Random(u64),
}

/// How large [`Schedule::Overlap`] may let the heap grow. A smaller budget never gives a larger
/// heap, and one that no order fits gives the heap of [`Schedule::Memory`] at most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Budget {
    /// The peak live bytes of the declared order, and 35% or 16 MiB more, whichever is larger.
    #[default]
    Default,
    /// This many bytes.
    Bytes(u64),
    /// No limit.
    Unlimited,
}

/// Which passes leave the graphics queue, where the device has others.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Queues {
    /// None.
    Single,
    /// Those that are marked for another queue.
    #[default]
    Marked,
    /// The compute and transfer passes, marked or not, that are predicted to shorten the frame. It
    /// goes by [measured times](crate::PassTimes) where there are any, and keeps submissions few.
    Automatic,
}

/// Choices that change a plan. The last four are for bisecting a glitch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    /// The order in which passes run.
    pub schedule: Schedule,
    /// Which passes leave the graphics queue.
    pub queues: Queues,
    /// Let neighbouring raster passes share a rendering scope. On by default.
    pub merge_passes: bool,
    /// Use events where work lies between a producer and its consumer. Off by default.
    pub split_barriers: bool,
    /// Let transients and other histories lie in the bytes of a history's current member before
    /// its first write, and in those of its oldest member after its last use. Off by default.
    pub lend_history: bool,
    /// Let transients share bytes. On by default.
    pub alias: bool,
    /// Drop passes whose results nothing needs. On by default.
    pub cull: bool,
    /// Put a barrier on everything before each pass, and merge none. Off by default.
    pub full_barriers: bool,
    /// Fill each transient with a glaring value before its first use. Off by default.
    pub poison: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            schedule: Schedule::Declared,
            queues: Queues::Marked,
            merge_passes: true,
            split_barriers: false,
            lend_history: false,
            alias: true,
            cull: true,
            full_barriers: false,
            poison: false,
        }
    }
}

/// The largest frame that compiles.
pub mod limits {
    /// Passes in a frame.
    pub const PASSES: usize = 65_536;
    /// Resources in a frame.
    pub const RESOURCES: usize = 262_144;
    /// Uses in a frame.
    pub const USES: usize = 2_097_152;
    /// Uses by one pass that share a byte or a layer of one resource.
    pub const USES_OF_ONE_RESOURCE: usize = 4_096;
    /// Colour attachments of a pass.
    pub const COLOR_ATTACHMENTS: usize = 8;
    /// Swapchains, and other optional resources, in a frame.
    pub const OPTIONAL_RESOURCES: usize = 32;
    /// Resources in a frame that wait for a semaphore.
    pub const GATED_RESOURCES: usize = 1_024;
    /// Explicit orders, where one that leads through culled passes counts for each pass that it
    /// reaches.
    pub const ORDERS: usize = 2_097_152;
    /// Histories in a frame that [lend](crate::Options::lend_history) their bytes. Each takes up to
    /// two allocations. A frame may have more, of which the smallest lend nothing.
    pub const LENDING_HISTORIES: usize = 128;
    /// Layers of an image.
    pub const LAYERS: u32 = 65_536;
    /// Bytes of one resource: 1 TiB.
    pub const BYTES: u64 = 1 << 40;
}
