//! What the two runs and the layer have to say.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display};

use framewright_core::plan::Stats;
use framewright_core::{Effect, Plan, Queue, ResourceId};

use super::ledger::{Checksums, Reading, Subject};
use crate::planned::Planned;

/// What one run read, and how it ran.
#[derive(Default)]
pub struct Outcome {
    pub checksums: Checksums,
    frames: u32,
    live_passes: usize,
    stats: Stats,
    /// The transients in the bytes of histories.
    tenants: usize,
    /// The batches that each queue was given, with its family.
    batches: BTreeMap<(Queue, u32), u64>,
}

impl Outcome {
    pub fn count(&mut self, plan: &Plan) {
        (self.frames, self.live_passes, self.stats) =
            (self.frames + 1, plan.order().count(), plan.stats);
        self.tenants = plan.slots.iter().map(|slot| slot.tenants.len()).sum();
        for (queue, family) in
            plan.abilities.families.iter().filter_map(|(queue, family)| Some((queue, (*family)?)))
        {
            let batches = plan.batches.iter().filter(|batch| batch.queue == queue).count();
            *self.batches.entry((queue, family)).or_default() += batches as u64;
        }
    }
}

impl Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { frames, live_passes, stats: Stats { heap_bytes, unaliased_bytes, .. }, .. } =
            self;
        writeln!(f, "Frames: {frames}, with {live_passes} live passes")?;
        writeln!(f, "Heap: {heap_bytes} bytes, for {unaliased_bytes} bytes of transients")?;
        if self.stats.history_bytes > 0 {
            let (bytes, borrowers) = (self.stats.history_bytes, self.tenants);
            writeln!(f, "History: {bytes} bytes, in which {borrowers} transients lie too")?;
        }
        let batches = self
            .batches
            .iter()
            .map(|((queue, family), count)| format!("{count} to {queue} (family {family})"));
        writeln!(f, "Batches: {}", batches.collect::<Vec<_>>().join(", "))
    }
}

/// The readings of a later run, beside those of the reference run.
pub struct Comparison<'f> {
    frame: &'f Planned,
    readings: BTreeSet<Reading>,
    /// In the order of frames, and then of declared passes: the first is nearest to the cause.
    wrong: Vec<Reading>,
}

impl<'f> Comparison<'f> {
    pub fn new(frame: &'f Planned, reference: &Checksums, tested: &Checksums) -> Self {
        let readings: BTreeSet<_> = reference.keys().chain(tested.keys()).copied().collect();
        let wrong =
            readings.iter().filter(|&key| reference.get(key) != tested.get(key)).copied().collect();
        Self { frame, readings, wrong }
    }

    pub fn agrees(&self) -> bool {
        self.wrong.is_empty()
    }

    /// Names the first pass to differ, and says `verdict` of each result that does.
    fn write_differences(&self, f: &mut fmt::Formatter<'_>, verdict: &str) -> fmt::Result {
        let Planned { graph, plan, .. } = self.frame;
        if let Some(&Reading { frame, subject: Subject::Pass(pass) }) = self.wrong.first() {
            let reads =
                graph.uses_of(pass).filter(|&index| plan.uses[index].effect != Effect::Overwrite);
            let names: BTreeSet<_> =
                reads.map(|index| graph.resource_name(graph.uses()[index].resource)).collect();
            let name = graph.pass_name(pass);
            writeln!(
                f,
                "  first in frame {frame}, in pass {name:?}, which reads {:?}",
                Vec::from_iter(names)
            )?;
        }
        let results: BTreeSet<_> =
            self.wrong.iter().filter_map(result_of).map(|id| graph.resource_name(id)).collect();
        results.iter().try_for_each(|name| writeln!(f, "  the result {name:?} {verdict}"))
    }
}

fn result_of(reading: &Reading) -> Option<ResourceId> {
    match reading.subject {
        Subject::Result(id) => Some(id),
        Subject::Pass(_) => None,
    }
}

impl Display for Comparison<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (wrong, all) = (self.wrong.len(), self.readings.len());
        if self.agrees() {
            let results = self.readings.iter().filter_map(result_of).count();
            let passes = all - results;
            return writeln!(
                f,
                "Data: right; {passes} checksums of passes and {results} of results match the \
                 reference"
            );
        }
        writeln!(f, "Data: WRONG; {wrong} of {all} checksums differ from the reference")?;
        self.write_differences(f, "is wrong")
    }
}

/// Two reference runs that differ, which leaves nothing to judge a plan by.
pub struct UnsteadyReference<'f>(pub Comparison<'f>);

impl Display for UnsteadyReference<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (differing, all) = (self.0.wrong.len(), self.0.readings.len());
        writeln!(
            f,
            "Data: UNKNOWN; the reference disagrees with itself in {differing} of {all} checksums"
        )?;
        self.0.write_differences(f, "varies")?;
        writeln!(
            f,
            "  this says nothing of the plan under test: suspect the driver, and try another device"
        )
    }
}

/// The validation layer's warnings and errors, each of which begins with its `[kind]`.
pub struct LayerReport(pub Vec<String>);

impl LayerReport {
    pub fn is_silent(&self) -> bool {
        self.0.is_empty()
    }
}

impl Display for LayerReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const EXAMPLES: usize = 3;
        if self.is_silent() {
            return writeln!(f, "Validation: silent");
        }
        let mut kinds = BTreeMap::<_, Vec<_>>::new();
        for message in &self.0 {
            let (kind, text) = message.split_once("] ").unwrap_or(("", message));
            kinds.entry(kind.trim_start_matches('[')).or_default().push(text);
        }
        writeln!(f, "Validation: NOT SILENT; the first messages of each kind follow")?;
        for (kind, texts) in kinds {
            writeln!(f, "  {} x {kind}", texts.len())?;
            let mut lines = texts.iter().take(EXAMPLES).flat_map(|text| text.lines());
            lines.try_for_each(|line| writeln!(f, "    {line}"))?;
        }
        Ok(())
    }
}
