//! The audit: checking what the passes of a frame really do to the data.
//!
//! It needs no shader and calls no callback twice. Around each pass it records copies into memory
//! that the host can read, and it compares those once the frame is complete:
//!
//! - What a pass is to write in full is first filled with noise. What still holds the noise
//!   afterwards was not written.
//! - All else must be after the pass as it was before.
//!
//! Resources are cut into *cells*, which each use names wholly or not at all. [`timeline`] reads
//! from the plan what becomes of a cell, [`script`] decides on copies and checks, [`commands`]
//! records the copies, and [`judge`] makes the checks.

mod cells;
mod commands;
mod judge;
mod noise;
mod pages;
mod report;
mod script;
mod timeline;
mod usage;

use std::collections::VecDeque;

use framewright_core::{Options, Queues};

use judge::Judge;
use noise::Noise;
pub use report::{AuditReport, Fault, Finding, Place, Unwatched};
pub(crate) use script::Script;
pub(crate) use usage::allow_copies;

use crate::allocator::MemorySource;
use crate::bound::BoundPlan;
use crate::declaration::Declaration;
use crate::error::Result;
use crate::memory::Objects;
use crate::planner::Planner;
use crate::ticket::Serial;

/// The options of an audited plan. Passes run one by one on one queue, and each transient has bytes
/// of its own that start alike in every frame, so that whatever changes has one cause.
pub(crate) fn options(own: Options) -> Options {
    Options {
        queues: Queues::Single,
        merge_passes: false,
        split_barriers: false,
        alias: false,
        full_barriers: true,
        poison: true,
        ..own
    }
}

#[derive(Default)]
pub(crate) struct Auditor {
    /// The scripts that have yet to be judged, oldest first, with their executions' serials.
    pending: VecDeque<(Serial, Script)>,
    noise: Noise,
    judge: Judge,
    /// As [`Script::turn`], for the next script.
    turn: usize,
}

impl Auditor {
    #[inline]
    pub fn is_busy(&self) -> bool {
        !self.pending.is_empty()
    }

    /// The script of the execution that was prepared last, if that is audited.
    #[inline]
    pub fn script_for(&self, serial: Serial) -> Option<&Script> {
        let (audited, script) = self.pending.back()?;
        (*audited == serial).then_some(script)
    }

    /// Writes the script for a frame that has just been prepared.
    pub fn begin(
        &mut self,
        declaration: &Declaration,
        bound: &BoundPlan,
        objects: &mut Objects,
        planner: &mut Planner,
        source: &mut dyn MemorySource,
    ) -> Result<()> {
        let changed = self.judge.changed_resources();
        let mut script = Script::new(declaration, bound, changed, self.turn);
        self.turn += usize::from(script.leaves_tiles);
        let ready = script
            .pages
            .create(objects, planner, source)
            .and_then(|()| script.make_noise(objects, &mut self.noise));
        match ready {
            Ok(()) => self.pending.push_back((objects.now, script)),
            Err(_) => script.pages.retire(objects),
        }
        ready
    }

    /// Drops the scripts of frames that were never recorded, or were abandoned.
    pub fn drop_unrecorded(&mut self, objects: &mut Objects) {
        while let Some((serial, script)) = self.pending.back_mut()
            && *serial >= objects.now
        {
            script.pages.retire(objects);
            self.pending.pop_back();
        }
    }

    /// Judges the executions up to `completed`.
    pub fn judge_up_to(&mut self, completed: Serial, objects: &mut Objects) -> Result<()> {
        while let Some((serial, script)) = self.pending.front_mut()
            && *serial <= completed
        {
            if script.is_whole() {
                self.judge.judge(script, &script.pages.map(objects)?);
            }
            script.pages.retire(objects);
            self.pending.pop_front();
        }
        Ok(())
    }

    pub fn take_report(&mut self) -> AuditReport {
        self.judge.take_report()
    }
}
