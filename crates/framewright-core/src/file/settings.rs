//! The `options` and `device` of a frame file.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::FileError;
use crate::{
    Abilities, Budget, MemoryNeeds, NominalDevice, Options, PerQueue, Queue, Queues, Schedule,
};

pub(super) fn usual_options() -> Options {
    Options { queues: Queues::Single, ..Options::default() }
}

pub(super) fn are_usual_options(options: &Options) -> bool {
    *options == usual_options()
}

pub(super) fn nominal_abilities() -> Abilities {
    NominalDevice::default().abilities
}

pub(super) fn are_nominal_abilities(abilities: &Abilities) -> bool {
    *abilities == nominal_abilities()
}

#[derive(Serialize, Deserialize)]
#[serde(
    remote = "Options",
    default = "usual_options",
    deny_unknown_fields,
    expecting = "an object of options"
)]
pub(super) struct OptionsFields {
    #[serde(with = "ScheduleWords")]
    schedule: Schedule,
    #[serde(with = "QueuesWords")]
    queues: Queues,
    merge_passes: bool,
    split_barriers: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    lend_history: bool,
    alias: bool,
    cull: bool,
    full_barriers: bool,
    poison: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Schedule", rename_all = "snake_case")]
enum ScheduleWords {
    Declared,
    Overlap(#[serde(with = "BudgetWords")] Budget),
    Memory,
    Random(u64),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Budget", rename_all = "snake_case")]
enum BudgetWords {
    Default,
    Bytes(u64),
    Unlimited,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Queues", rename_all = "snake_case")]
enum QueuesWords {
    Single,
    #[serde(rename = "async")]
    Marked,
    #[serde(rename = "auto")]
    Automatic,
}

#[derive(Serialize, Deserialize)]
#[serde(
    remote = "Abilities",
    default = "nominal_abilities",
    deny_unknown_fields,
    expecting = "an object of abilities"
)]
pub(super) struct AbilitiesFields {
    #[serde(serialize_with = "write_families", deserialize_with = "read_families")]
    families: PerQueue<Option<u32>>,
    buffer_image_granularity: u64,
    max_block_bytes: u64,
    max_color_attachments: u32,
    lazy_memory: bool,
    local_read: bool,
    unified_layouts: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    coarse_transfers: bool,
    #[serde(skip_serializing_if = "is_true")]
    fills_are_copies: bool,
    #[serde(skip_serializing_if = "is_true")]
    simple_events: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with the family of each queue")]
struct Families {
    graphics: Option<u32>,
    compute: Option<u32>,
    transfer: Option<u32>,
}

fn write_families<S: Serializer>(
    families: &PerQueue<Option<u32>>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let [graphics, compute, transfer] = families.0;
    Families { graphics, compute, transfer }.serialize(serializer)
}

fn read_families<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<PerQueue<Option<u32>>, D::Error> {
    let Families { graphics, compute, transfer } = Families::deserialize(deserializer)?;
    Ok(PerQueue([graphics, compute, transfer]))
}

const ALIGNMENTS: &str = "a power of two, up to 1 GiB";

fn is_alignment(bytes: u64) -> bool {
    bytes.is_power_of_two() && bytes <= 1 << 30
}

/// Rejects what no device reports, and the compiler therefore does not expect.
pub(super) fn check_abilities(abilities: &Abilities) -> Result<(), FileError> {
    if abilities.families[Queue::Graphics].is_none() {
        return Err(FileError::new(
            "device.families",
            "every device has a `graphics` queue; give its family",
        ));
    }
    if !is_alignment(abilities.buffer_image_granularity) {
        return Err(FileError::new(
            "device.buffer_image_granularity",
            format!("it must be {ALIGNMENTS}"),
        ));
    }
    Ok(())
}

/// As [`check_abilities`], for one object.
pub(super) fn check_needs(needs: MemoryNeeds) -> Result<(), String> {
    match needs {
        MemoryNeeds { size: 0, .. } => Err("`memory.size` is zero".into()),
        MemoryNeeds { memory_types: 0, .. } => Err("`memory.memory_types` names no type".into()),
        _ if !is_alignment(needs.alignment) => {
            Err(format!("`memory.alignment` must be {ALIGNMENTS}"))
        }
        _ => Ok(()),
    }
}

fn is_true(value: &bool) -> bool {
    *value
}
