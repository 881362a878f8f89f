//! Frame files: a frame as JSON, written by hand or saved by a running engine.
//!
//! ```
//! use framewright_core::{compile, file::FrameFile};
//!
//! let file = FrameFile::parse(
//!     r#"{"version": 1,
//!         "resources": [{"name": "sums", "kind": "buffer", "size": 4096, "life": "output"}],
//!         "passes": [{"name": "sum", "uses": [{"resource": "sums", "as": "storage_write"}]}]}"#,
//! )?;
//! let plan = compile(&file.graph()?, &file.options, &mut file.device())?;
//! assert_eq!(plan.order().count(), 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod capture;
mod declare;
mod error;
mod infer;
mod random;
mod schema;
mod settings;
mod words;

use serde::{Deserialize, Serialize};

pub use error::{FileError, suggestion};
pub use schema::*;
pub use words::{ClearNumber, UseKind};

use crate::json_lines::to_lines;
use crate::{Abilities, NominalDevice, Options, PassId, PassTiming, limits};

/// The newest version that this library reads, and the one that it writes.
pub const VERSION: u64 = 1;

/// A frame file. Its resources, passes and uses have the same numbers in [`FrameFile::graph`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "a frame: an object with `version`, `resources` and `passes`"
)]
pub struct FrameFile {
    /// The version of the format.
    pub version: u64,
    /// What to call the frame.
    #[serde(default)]
    pub name: String,
    /// Where it comes from, in free text.
    #[serde(default, skip_serializing_if = "is_default")]
    pub source: Option<String>,
    /// The choices to compile it with. Unless the file says otherwise, it runs on one queue.
    #[serde(
        default = "settings::usual_options",
        skip_serializing_if = "settings::are_usual_options"
    )]
    #[serde(with = "settings::OptionsFields")]
    pub options: Options,
    /// Its queues were chosen automatically before any pass had been measured, so the times in
    /// [`FilePass::gpu`] have no say in that choice.
    #[serde(default, skip_serializing_if = "is_default")]
    pub guessed_queues: bool,
    /// The device to compile it for.
    #[serde(rename = "device", with = "settings::AbilitiesFields")]
    #[serde(
        default = "settings::nominal_abilities",
        skip_serializing_if = "settings::are_nominal_abilities"
    )]
    pub abilities: Abilities,
    /// Its images and buffers.
    #[serde(deserialize_with = "words::at_most::<_, _, { limits::RESOURCES }>")]
    pub resources: Vec<FileResource>,
    /// The render areas that passes name by index.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub areas: Vec<FileArea>,
    /// Its passes, in declared order.
    #[serde(deserialize_with = "words::at_most::<_, _, { limits::PASSES }>")]
    pub passes: Vec<FilePass>,
    /// Explicit orders: the names of a pass and of one that must follow it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub orders: Vec<[String; 2]>,
}

impl FrameFile {
    /// A frame with nothing in it.
    pub fn new(name: &str) -> Self {
        Self {
            version: VERSION,
            name: name.into(),
            source: None,
            options: settings::usual_options(),
            guessed_queues: false,
            abilities: settings::nominal_abilities(),
            resources: Vec::new(),
            areas: Vec::new(),
            passes: Vec::new(),
            orders: Vec::new(),
        }
    }

    /// Reads the text of a frame file.
    ///
    /// # Errors
    /// Names the place and the cause if it is not JSON of the right form, or of a newer version.
    pub fn parse(text: &str) -> Result<Self, FileError> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u64,
        }

        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        let mut json = serde_json::Deserializer::from_str(text);
        let file: Result<Self, _> = serde_path_to_error::deserialize(&mut json);
        // What a newer version adds is no typo, wherever in the file the version stands.
        let version = match &file {
            Ok(file) => file.version,
            Err(_) => serde_json::from_str(text).map_or(VERSION, |file: Versioned| file.version),
        };
        if version != VERSION {
            let cause = match version {
                0 => "there is no version 0; the first is 1".into(),
                _ => format!(
                    "the file has version {version}, but this Framewright reads up to {VERSION}; \
                     update it"
                ),
            };
            return Err(FileError::new("version", cause));
        }
        let file = file.map_err(|error| FileError::of_json(Some(error.path()), error.inner()))?;
        json.end().map_err(|error| FileError::of_json(None, &error))?;
        Ok(file)
    }

    /// The text of the file, with a line for each resource and each pass.
    pub fn to_json(&self) -> String {
        to_lines(self)
    }

    /// The device that the file describes. What it leaves out is nominal.
    pub fn device(&self) -> NominalDevice {
        let measured = self.resources.iter().map(|resource| resource.memory.map(Into::into));
        let times = self.passes.iter().filter_map(|pass| {
            let gpu = pass.gpu.filter(|_| !self.guessed_queues);
            let took = gpu.map(|gpu| gpu.end_ns.saturating_sub(gpu.start_ns));
            Some((pass.name.as_str(), pass.expected_ns.or(took)?))
        });
        NominalDevice {
            abilities: self.abilities,
            measured: measured.collect(),
            pass_times: times.collect(),
        }
    }

    /// The GPU times that were saved with the frame.
    pub fn timings(&self) -> Vec<PassTiming> {
        let timing = |(pass, number): (&FilePass, u32)| {
            let FileTiming { queue, start_ns, end_ns } = pass.gpu?;
            Some(PassTiming {
                name: pass.name.as_str().into(),
                pass: PassId(number),
                queue,
                start_ns,
                end_ns,
            })
        };
        self.passes.iter().zip(0..).filter_map(timing).collect()
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
