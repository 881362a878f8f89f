//! [`Options`] as command-line flags, the same as those of the `framewright` command. With them an
//! engine can bisect a glitch without being built again.
//!
//! ```
//! use clap::Parser;
//! use framewright_core::{Options, flags::OptionFlags};
//!
//! #[derive(Parser)]
//! struct Game {
//!     #[command(flatten)]
//!     planning: OptionFlags,
//! }
//!
//! let options = Game::parse_from(["game", "--no-alias"]).planning.apply(Options::default())?;
//! assert!(!options.alias);
//! # Ok::<(), framewright_core::flags::FlagError>(())
//! ```

use clap::{Arg, Args, ValueEnum};

use crate::{Budget, Options, Queues, Schedule};

/// A flag that does not go with the schedule.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("--{flag} needs --schedule {schedule}")]
pub struct FlagError {
    flag: &'static str,
    schedule: &'static str,
}

/// A flag for each of the [`Options`].
#[derive(Args, Clone, Debug, Default)]
#[command(next_help_heading = "Planning", about = None, long_about = None)]
pub struct OptionFlags {
    /// The order in which passes run
    #[arg(long)]
    schedule: Option<ScheduleName>,
    /// How large `--schedule overlap` may let the heap grow: bytes, a size such as 96MiB, `default`
    /// or `unlimited`
    #[arg(long, value_name = "SIZE", value_parser = parse_budget)]
    budget: Option<Budget>,
    /// The seed of `--schedule random` [default: 0]
    #[arg(long)]
    seed: Option<u64>,
    /// Which passes leave the graphics queue
    #[arg(long)]
    queues: Option<QueuesName>,
    /// Use events where work lies between a producer and its consumer
    #[arg(long, switch())]
    split_barriers: Option<bool>,
    /// Let other resources lie in a history's bytes while those hold nothing that is needed
    #[arg(long, switch())]
    lend_history: Option<bool>,
    /// Give each raster pass a rendering scope of its own
    #[arg(long, switch())]
    no_merge: Option<bool>,
    /// Let no two transients share bytes
    #[arg(long, switch())]
    no_alias: Option<bool>,
    /// Run passes whose results nothing needs
    #[arg(long, switch())]
    no_cull: Option<bool>,
    /// Put a barrier on everything before each pass
    #[arg(long, switch())]
    full_barriers: Option<bool>,
    /// Fill each transient with a glaring value before its first use
    #[arg(long, switch())]
    poison: Option<bool>,
}

trait Switch {
    /// Makes a flag that means true by itself, and may be given as `--flag=false`.
    fn switch(self) -> Self;
}

impl Switch for Arg {
    fn switch(self) -> Self {
        self.num_args(0..=1)
            .require_equals(true)
            .default_missing_value("true")
            .value_name("BOOL")
            .hide_possible_values(true)
    }
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum ScheduleName {
    /// As declared: the default
    Declared,
    /// Independent passes side by side, for the fewest barrier points that the budget allows
    Overlap,
    /// The order with the smallest heap that a search finds
    Memory,
    /// Any legal order, drawn from the seed
    Random,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum QueuesName {
    /// None: a frame file's default
    Single,
    /// Those that are marked for another queue: an engine's default
    Async,
    /// The compute and transfer passes, marked or not, that are predicted to shorten the frame, by
    /// their measured times if there are any
    Auto,
}

impl OptionFlags {
    /// `saved`, with the flags that were given in place of its own choices.
    ///
    /// # Errors
    /// If there is a budget or a seed that the schedule has no use for.
    pub fn apply(&self, saved: Options) -> Result<Options, FlagError> {
        let mut schedule = match (self.schedule, saved.schedule) {
            (None, own)
            | (Some(ScheduleName::Overlap), own @ Schedule::Overlap(_))
            | (Some(ScheduleName::Random), own @ Schedule::Random(_)) => own,
            (Some(ScheduleName::Declared), _) => Schedule::Declared,
            (Some(ScheduleName::Overlap), _) => Schedule::Overlap(Budget::Default),
            (Some(ScheduleName::Memory), _) => Schedule::Memory,
            (Some(ScheduleName::Random), _) => Schedule::Random(0),
        };
        match (&mut schedule, self.budget, self.seed) {
            (_, None, None) => {}
            (Schedule::Overlap(own), Some(budget), None) => *own = budget,
            (Schedule::Random(own), None, Some(seed)) => *own = seed,
            (Schedule::Declared | Schedule::Memory | Schedule::Random(_), Some(_), _) => {
                return Err(FlagError { flag: "budget", schedule: "overlap" });
            }
            _ => return Err(FlagError { flag: "seed", schedule: "random" }),
        }
        Ok(Options {
            schedule,
            queues: self.queues.map_or(saved.queues, |name| match name {
                QueuesName::Single => Queues::Single,
                QueuesName::Async => Queues::Marked,
                QueuesName::Auto => Queues::Automatic,
            }),
            merge_passes: self.no_merge.map_or(saved.merge_passes, |off| !off),
            split_barriers: self.split_barriers.unwrap_or(saved.split_barriers),
            lend_history: self.lend_history.unwrap_or(saved.lend_history),
            alias: self.no_alias.map_or(saved.alias, |off| !off),
            cull: self.no_cull.map_or(saved.cull, |off| !off),
            full_barriers: self.full_barriers.unwrap_or(saved.full_barriers),
            poison: self.poison.unwrap_or(saved.poison),
        })
    }
}

fn parse_budget(text: &str) -> Result<Budget, &'static str> {
    let units = [("KiB", 1u32 << 10), ("MiB", 1 << 20), ("GiB", 1 << 30)];
    let scaled = units.into_iter().find_map(|(unit, bytes)| {
        let count: f64 = text.strip_suffix(unit)?.trim_end().parse().ok()?;
        (count.is_finite() && count >= 0.0).then(|| (count * f64::from(bytes)) as u64)
    });
    match text {
        "default" => Ok(Budget::Default),
        "unlimited" => Ok(Budget::Unlimited),
        _ => (scaled.or_else(|| text.parse().ok()).map(Budget::Bytes)).ok_or(
            "expected a number of bytes, KiB, MiB or GiB, as in 96MiB, or `default` or `unlimited`",
        ),
    }
}
