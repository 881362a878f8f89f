//! How the runtime works, with zero as every default.

use framewright_vulkan::{Budget, Labels, Queues, Schedule, Settings};

use crate::arguments::{Flags, growable, read_or_default};
use crate::result::{Failure, Result};

/// Switches on a runtime.
pub type FwSettingFlags = u32;
/// Times each pass on the GPU; see `fw_timings`. It needs `FW_FEATURE_HOST_QUERY_RESET`.
pub const FW_SETTING_TIMESTAMPS: FwSettingFlags = 1 << 0;
/// Keeps notices of views and buffers coming and going; see `fw_notices`.
pub const FW_SETTING_NOTICES: FwSettingFlags = 1 << 1;
/// Runs frames slowly, and checks what each pass does to the data; see `fw_audit_report`.
pub const FW_SETTING_AUDIT: FwSettingFlags = 1 << 2;
/// Uses events where work lies between a producer and its consumer.
pub const FW_SETTING_SPLIT_BARRIERS: FwSettingFlags = 1 << 3;
/// Gives each raster pass a rendering scope of its own.
pub const FW_SETTING_NO_MERGE: FwSettingFlags = 1 << 4;
/// Lets no transients share bytes.
pub const FW_SETTING_NO_ALIAS: FwSettingFlags = 1 << 5;
/// Runs the passes whose results nothing needs.
pub const FW_SETTING_NO_CULL: FwSettingFlags = 1 << 6;
/// Puts a barrier on everything before each pass.
pub const FW_SETTING_FULL_BARRIERS: FwSettingFlags = 1 << 7;
/// Fills each transient with a glaring value before its first use.
pub const FW_SETTING_POISON: FwSettingFlags = 1 << 8;
/// Keeps no plans, apart from that of a frame which is kept.
pub const FW_SETTING_NO_PLAN_CACHE: FwSettingFlags = 1 << 9;
/// Lets transients lie in the bytes of a history's members while those are dead.
pub const FW_SETTING_LEND_HISTORY: FwSettingFlags = 1 << 10;
/// Records every pass in every frame, and keeps no commands.
pub const FW_SETTING_NO_REUSE: FwSettingFlags = 1 << 11;

/// The order in which passes run.
pub type FwSchedule = u32;
/// As declared.
pub const FW_SCHEDULE_DECLARED: FwSchedule = 0;
/// For the fewest barrier points that `overlap_budget` allows.
pub const FW_SCHEDULE_OVERLAP: FwSchedule = 1;
/// Any legal order, drawn from `seed`, to shake out what was not declared.
pub const FW_SCHEDULE_RANDOM: FwSchedule = 2;
/// For the smallest heap.
pub const FW_SCHEDULE_MEMORY: FwSchedule = 3;

/// Which passes leave the graphics queue, where the device has others.
pub type FwQueues = u32;
/// Those that are marked for another queue.
pub const FW_QUEUES_MARKED: FwQueues = 0;
/// None.
pub const FW_QUEUES_SINGLE: FwQueues = 1;
/// Those that the compiler chooses.
pub const FW_QUEUES_AUTOMATIC: FwQueues = 2;

/// What a debugger shows, with `FW_FEATURE_DEBUG_UTILS`.
pub type FwLabels = u32;
/// Object names, and a region for each pass and group.
pub const FW_LABELS_PASSES: FwLabels = 0;
/// Nothing.
pub const FW_LABELS_OFF: FwLabels = 1;
/// Also each barrier in words.
pub const FW_LABELS_BARRIERS: FwLabels = 2;

/// How a runtime works.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct FwSettings {
    /// `sizeof(FwSettings)`.
    pub struct_size: u32,
    /// Switches.
    pub flags: FwSettingFlags,
    /// The order in which passes run.
    pub schedule: FwSchedule,
    /// Which passes leave the graphics queue.
    pub queues: FwQueues,
    /// What a debugger shows.
    pub labels: FwLabels,
    /// Submitting waits until fewer frames than this are on the GPU. 0 is 2.
    pub frames_in_flight: u32,
    /// How many plans are kept. 0 is 16.
    pub cached_plans: u32,
    /// The frames after which unused plans, objects and heap bytes are given up. 0 is 240.
    pub idle_frames: u32,
    /// The most bytes that the heap may have. 0 is no limit.
    pub heap_budget: u64,
    /// The size of the ring that streamed bytes go through. 0 is 32 MiB.
    pub staging_bytes: u64,
    /// The heap's bytes under `FW_SCHEDULE_OVERLAP`. 0 is a little more than the declared order
    /// needs, and `UINT64_MAX` is no limit.
    pub overlap_budget: u64,
    /// For `FW_SCHEDULE_RANDOM`.
    pub seed: u64,
    /// The draws, dispatches and transfers from which unchanged passes keep their commands. 0 is 8.
    pub reuse_threshold: u32,
}

growable!(FwSettings);

fn set_unless_zero<T: Default + PartialEq>(setting: &mut T, given: T) {
    if given != T::default() {
        *setting = given;
    }
}

/// # Safety
/// The header's rules hold for `given`, which may be null.
pub(crate) unsafe fn settings(given: *const FwSettings) -> Result<Settings> {
    // SAFETY: the caller says so.
    let given = unsafe { read_or_default(given) }?;
    let flags = Flags::new(given.flags, FW_SETTING_NO_REUSE, "FwSettingFlags")?;
    let mut settings = Settings {
        heap_budget: (given.heap_budget != 0).then_some(given.heap_budget),
        timestamps: flags.has(FW_SETTING_TIMESTAMPS),
        notices: flags.has(FW_SETTING_NOTICES),
        audit: flags.has(FW_SETTING_AUDIT),
        labels: match given.labels {
            FW_LABELS_PASSES => Labels::Passes,
            FW_LABELS_OFF => Labels::Off,
            FW_LABELS_BARRIERS => Labels::Barriers,
            other => return Err(Failure::unknown("FwLabels", other)),
        },
        ..Settings::default()
    };
    set_unless_zero(&mut settings.frames_in_flight, given.frames_in_flight as usize);
    set_unless_zero(&mut settings.cached_plans, given.cached_plans as usize);
    set_unless_zero(&mut settings.idle_frames, given.idle_frames.into());
    set_unless_zero(&mut settings.staging_bytes, given.staging_bytes);
    if flags.has(FW_SETTING_NO_PLAN_CACHE) {
        settings.cached_plans = 0;
    }
    if flags.has(FW_SETTING_NO_REUSE) {
        settings.reuse_threshold = None;
    } else if given.reuse_threshold != 0 {
        settings.reuse_threshold = Some(given.reuse_threshold);
    }

    let options = &mut settings.options;
    options.schedule = match (given.schedule, given.overlap_budget) {
        (FW_SCHEDULE_DECLARED, _) => Schedule::Declared,
        (FW_SCHEDULE_OVERLAP, 0) => Schedule::Overlap(Budget::Default),
        (FW_SCHEDULE_OVERLAP, u64::MAX) => Schedule::Overlap(Budget::Unlimited),
        (FW_SCHEDULE_OVERLAP, bytes) => Schedule::Overlap(Budget::Bytes(bytes)),
        (FW_SCHEDULE_RANDOM, _) => Schedule::Random(given.seed),
        (FW_SCHEDULE_MEMORY, _) => Schedule::Memory,
        (other, _) => return Err(Failure::unknown("FwSchedule", other)),
    };
    options.queues = match given.queues {
        FW_QUEUES_MARKED => Queues::Marked,
        FW_QUEUES_SINGLE => Queues::Single,
        FW_QUEUES_AUTOMATIC => Queues::Automatic,
        other => return Err(Failure::unknown("FwQueues", other)),
    };
    options.split_barriers = flags.has(FW_SETTING_SPLIT_BARRIERS);
    options.merge_passes = !flags.has(FW_SETTING_NO_MERGE);
    options.alias = !flags.has(FW_SETTING_NO_ALIAS);
    options.cull = !flags.has(FW_SETTING_NO_CULL);
    options.full_barriers = flags.has(FW_SETTING_FULL_BARRIERS);
    options.poison = flags.has(FW_SETTING_POISON);
    options.lend_history = flags.has(FW_SETTING_LEND_HISTORY);
    Ok(settings)
}
