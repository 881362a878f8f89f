//! Cutting one batch into runs of steady commands, and finding a command buffer for each.

use std::ops::Range;

use framewright_core::Queue;

use super::Reuser;
use super::inputs::{InputId, Inputs, Present, passes_of};
use super::pools::{KeptBuffer, Pools};
use super::trend::Stamp;
use crate::error::Result;
use crate::idle::Tick;
use crate::record::{Replay, Segment, Worker};

/// The most command buffers of one run: enough for any order of four swapchain images, two turns
/// of the histories, and three pages of uploads.
const MOST_VERSIONS: usize = 24;
/// A batch that has had no run for the first number of frames is left alone for the second.
const FRAMES_WATCHED: u32 = 16;
const FRAMES_UNWATCHED: u32 = 48;

/// A run, as it was recorded for one set of its inputs' values.
struct Version {
    stamps: Vec<Stamp>,
    buffer: KeptBuffer,
    last_wanted: Tick,
    /// False until the frame that records it has been recorded to the end.
    is_whole: bool,
}

/// Consecutive commands of one segment, whose inputs are all steady.
struct Run {
    commands: Range<u32>,
    worker: Worker,
    passes: u64,
    inputs: Vec<InputId>,
    /// The most recently used is last.
    versions: Vec<Version>,
}

pub(super) struct Runs {
    inputs: Inputs,
    /// In the order of their commands.
    runs: Vec<Run>,
    /// What the runs were formed for: the batch's segments, and the least work in a run.
    segments: Vec<(Range<u32>, Worker)>,
    threshold: u32,
    /// Some input has become steady since they were formed, or has ceased to be.
    is_outdated: bool,
    /// Counts the frames without a run, round and round.
    barren_frames: u32,
    /// Room for the present stamps of one run.
    stamps: Vec<Stamp>,
}

impl Runs {
    pub fn new(inputs: Inputs) -> Self {
        Self {
            inputs,
            runs: Vec::new(),
            segments: Vec::new(),
            threshold: 0,
            is_outdated: false,
            barren_frames: 0,
            stamps: Vec::new(),
        }
    }

    /// Adds to `replays` the runs of this execution, whose batch is cut into `segments`.
    pub fn choose(
        &mut self,
        reuser: &mut Reuser<'_>,
        present: &Present<'_>,
        segments: &[Segment],
        replays: &mut Vec<Replay>,
    ) -> Result<()> {
        if !self.runs.is_empty() {
            self.barren_frames = 0;
        } else {
            self.barren_frames = (self.barren_frames + 1) % (FRAMES_WATCHED + FRAMES_UNWATCHED);
            if self.barren_frames > FRAMES_WATCHED {
                return Ok(());
            }
        }
        self.is_outdated |= self.inputs.follow(present);
        let cuts = segments.iter().map(|segment| (segment.commands.clone(), segment.worker));
        if self.is_outdated
            || self.threshold != reuser.threshold
            || !cuts.clone().eq(self.segments.iter().cloned())
        {
            self.segments.clear();
            self.segments.extend(cuts);
            self.threshold = reuser.threshold;
            self.form(present, reuser.pools);
        }
        for index in 0..self.runs.len() {
            replays.extend(self.replay(index, reuser, segments[0].queue)?);
        }
        Ok(())
    }

    /// Cuts the runs anew. Those that come out as they were keep their command buffers.
    #[cold]
    fn form(&mut self, present: &Present<'_>, pools: &mut Pools) {
        let mut old_runs = std::mem::take(&mut self.runs).into_iter().peekable();
        for (segment, worker) in &self.segments {
            let mut start = segment.start;
            while start < segment.end {
                let is_unsteady = |&command: &u32| self.inputs.of_steady(command).is_none();
                let end = (start..segment.end).find(is_unsteady).unwrap_or(segment.end);
                let mut same = None;
                while let Some(old) = old_runs.next_if(|old| old.commands.start <= start) {
                    if old.commands == (start..end) && old.worker == *worker {
                        same = Some(old);
                    } else {
                        old.retire(pools);
                    }
                }
                let (passes, work) = weigh(present, start..end);
                if work >= self.threshold.max(1).into() {
                    let new = || Run::new(&self.inputs, start..end, *worker, passes);
                    self.runs.push(same.unwrap_or_else(new));
                } else if let Some(old) = same {
                    old.retire(pools);
                }
                start = end + 1;
            }
        }
        for old in old_runs {
            old.retire(pools);
        }
        self.is_outdated = false;
    }

    /// Gives `None` if the run has too many versions, and so is recorded as usual.
    #[inline]
    fn replay(
        &mut self,
        index: usize,
        reuser: &mut Reuser<'_>,
        queue: Queue,
    ) -> Result<Option<Replay>> {
        let (run, trends) = (&mut self.runs[index], &mut self.inputs.trends);
        self.stamps.clear();
        self.stamps.extend(run.inputs.iter().map(|&input| trends[input as usize].stamp));
        let as_bytes = bytemuck::cast_slice::<Stamp, u8>;
        // Without simultaneous use, which slows some GPUs, each frame in flight needs its own.
        let found = run.versions.iter().rposition(|version| {
            reuser.serials.find_idle(&version.buffer)
                && as_bytes(&version.stamps) == as_bytes(&self.stamps)
        });
        match found {
            Some(place) => {
                run.versions[place..].rotate_left(1);
                reuser.passes_reused += run.passes;
            }
            None if run.versions.len() < MOST_VERSIONS => {
                let buffer = reuser.pools.allocate(reuser.gpu, run.worker, queue)?;
                let (stamps, last_wanted) = (self.stamps.clone(), reuser.tick);
                run.versions.push(Version { stamps, buffer, last_wanted, is_whole: false });
                *reuser.has_unfinished = true;
            }
            None => {
                // Its inputs take turns in ever new combinations, so cut out those that moved.
                let latest = &run.versions[MOST_VERSIONS - 1].stamps;
                for (&input, &stamp) in run.inputs.iter().zip(latest) {
                    let trend = &mut trends[input as usize];
                    if trend.stamp != stamp {
                        self.is_outdated |= trend.unsettle();
                    }
                }
                for version in run.versions.drain(..) {
                    reuser.pools.retire(version.buffer);
                }
                return Ok(None);
            }
        }
        let version = run.versions.last_mut().expect("one has been found or added");
        version.buffer.last_used = reuser.serials.next;
        version.last_wanted = reuser.tick;
        Ok(Some(Replay {
            commands: run.commands.clone(),
            cmd: version.buffer.cmd,
            to_record: (!version.is_whole).then(|| version.buffer.token()),
        }))
    }

    /// Notes that all new versions have been recorded.
    pub fn confirm(&mut self) {
        for version in self.runs.iter_mut().flat_map(|run| &mut run.versions) {
            version.is_whole = true;
        }
    }

    /// Gives up the versions whose recording failed, and those not wanted since `cutoff`.
    pub fn evict_before(&mut self, cutoff: Tick, pools: &mut Pools) {
        for run in &mut self.runs {
            let goes = |version: &mut Version| !version.is_whole || version.last_wanted < cutoff;
            for version in run.versions.extract_if(.., goes) {
                pools.retire(version.buffer);
            }
        }
    }

    pub fn retire(self, pools: &mut Pools) {
        for run in self.runs {
            run.retire(pools);
        }
    }
}

/// How many passes some commands have, and how much work those record.
fn weigh(Present { declaration, bound, .. }: &Present<'_>, commands: Range<u32>) -> (u64, u64) {
    let (mut passes, mut work) = (0, 0);
    for command in &bound.plan.commands[commands.start as usize..commands.end as usize] {
        for &pass in passes_of(bound, command) {
            passes += 1;
            // A steady pass that no one has vouched for has no callback: it clears or resolves.
            work += u64::from(declaration.pass_data.work_of(pass).unwrap_or(1));
        }
    }
    (passes, work)
}

impl Run {
    fn new(all: &Inputs, commands: Range<u32>, worker: Worker, passes: u64) -> Self {
        let lists = commands.clone().filter_map(|command| all.of_steady(command));
        let mut inputs: Vec<_> = lists.flatten().copied().collect();
        inputs.sort_unstable();
        inputs.dedup();
        Self { commands, worker, passes, inputs, versions: Vec::new() }
    }

    fn retire(self, pools: &mut Pools) {
        for version in self.versions {
            pools.retire(version.buffer);
        }
    }
}
