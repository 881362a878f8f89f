//! Making a script's checks, and keeping what they find.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use framewright_core::{Part, PassId, ResourceId};

use super::cells::Cell;
use super::noise::beyond_chance;
use super::pages::Mapped;
use super::report::{AuditReport, Fault, Finding, Place};
use super::script::{ChangeCheck, NoiseCheck, Script};
use super::timeline::Reader;
use crate::HashMap;

/// The most findings, and unwatched resources, that wait for the engine to take them.
const MOST_KEPT: usize = 1024;
/// Evidence is dropped when so many audited frames have passed without its check. An engine may run
/// several graphs in turn.
const EVIDENCE_FRAMES: u64 = 16;

/// A full write of a cell, as it is known again in later frames.
#[derive(PartialEq, Eq, Hash)]
struct Write {
    pass: (PassId, String),
    resource: ResourceId,
    part: Part,
    /// That of the region, which may move.
    size: [usize; 3],
}

struct Evidence {
    /// By unit of the region: the frames in a row in which it held its noise.
    streaks: Vec<u8>,
    frame: u64,
}

#[derive(Default)]
pub(super) struct Judge {
    report: AuditReport,
    frames: u64,
    evidence: HashMap<Write, Evidence>,
    /// The names of the resources that a pass changed without declaring a write, when they were
    /// last judged.
    changed: BTreeSet<String>,
}

impl Judge {
    pub fn changed_resources(&self) -> &BTreeSet<String> {
        &self.changed
    }

    pub fn take_report(&mut self) -> AuditReport {
        std::mem::take(&mut self.report)
    }

    pub fn judge(&mut self, script: &Script, copies: &Mapped<'_>) {
        self.frames += 1;
        self.report.frames += 1;
        // By the positions of its passes and by resource, so that findings come in execution order.
        let mut found = BTreeMap::<_, Vec<Place>>::new();
        let mut add = |passes: Range<usize>, cell: &Cell, fault: Fault, place| {
            found.entry((passes.start, passes.end, cell.resource, fault)).or_default().push(place);
        };
        for check in &script.noise_checks {
            let cell = &script.cells[check.cell];
            if let Some(place) = self.find_noise(script, check, copies) {
                let reader = match check.reader {
                    Reader::Pass(position) => Some(script.passes[position].1.clone()),
                    Reader::AfterFrame => None,
                };
                add(check.position..check.position + 1, cell, Fault::Unwritten { reader }, place);
            }
        }
        for name in &script.resource_names {
            self.changed.remove(name);
        }
        for check in &script.change_checks {
            let cell = &script.cells[check.cell];
            if let Some(place) = find_change(cell, check, copies) {
                add(check.passes.clone(), cell, check.fault.clone(), place);
                if check.fault != Fault::OutsideArea && self.changed.len() < MOST_KEPT {
                    self.changed.insert(script.resource_names[cell.resource.index()].clone());
                }
            }
        }
        self.evidence.retain(|_, evidence| self.frames - evidence.frame < EVIDENCE_FRAMES);

        let mut findings = Vec::new();
        for ((first, end, resource, fault), places) in found {
            findings.push(Finding {
                passes: script.passes[first..end].iter().map(|pass| pass.1.clone()).collect(),
                resource: script.resource_names[resource.index()].clone(),
                fault,
                places,
            });
        }
        self.keep(findings);
        for unwatched in &script.unwatched {
            let known = &mut self.report.unwatched;
            if known.len() < MOST_KEPT && !known.contains(unwatched) {
                known.push(unwatched.clone());
            }
        }
    }

    /// Adds a frame's findings to the report, in place of those that they repeat or narrow down.
    fn keep(&mut self, findings: Vec<Finding>) {
        let kept = &mut self.report.findings;
        for finding in &findings {
            if !kept.iter().any(|old| finding.repeats(old)) {
                tracing::warn!("{finding}");
            }
        }
        kept.retain(|old| !findings.iter().any(|new| new.repeats(old) || new.narrows(old)));
        kept.extend(findings);
        kept.truncate(MOST_KEPT);
    }

    fn find_noise(
        &mut self,
        script: &Script,
        check: &NoiseCheck,
        copies: &Mapped<'_>,
    ) -> Option<Place> {
        let cell = &script.cells[check.cell];
        let write = Write {
            pass: script.passes[check.position].clone(),
            resource: cell.resource,
            part: cell.part.clone(),
            size: check.region.size(),
        };
        let earlier = self.evidence.remove(&write);
        let (matches, bits) = units_with_noise(cell, check, copies);
        if matches.is_empty() {
            return None;
        }
        let mut streaks = vec![0u8; check.region.units()];
        for unit in matches {
            let before = earlier.as_ref().map_or(0, |earlier| earlier.streaks[unit]);
            streaks[unit] = before.saturating_add(1);
        }
        let proven = beyond_chance(&check.region, &streaks, bits);
        self.evidence.insert(write, Evidence { streaks, frame: self.frames });
        cell.place_of(proven.into_iter().map(|unit| check.region.position(unit)))
    }
}

/// The units of the region that hold their noise, and the bits of evidence that each is.
fn units_with_noise(cell: &Cell, check: &NoiseCheck, copies: &Mapped<'_>) -> (Vec<usize>, u32) {
    let (noise, after) = (copies.get(check.noise), copies.get(check.after));
    let (mut matches, mut is_changed) = (Vec::new(), vec![false; cell.significant]);
    for unit in 0..check.region.units() {
        let (left, put) = (cell.unit(after, unit), cell.unit(noise, unit));
        // A buffer's short last word has fewer random bits than the others.
        let mut is_match = left.len() == cell.significant;
        for ((left, put), is_changed) in left.iter().zip(put).zip(&mut is_changed) {
            *is_changed |= left != put;
            is_match &= left == put;
        }
        if is_match {
            matches.push(unit);
        }
    }
    (matches, check.pattern.bits_in(&is_changed))
}

fn find_change(cell: &Cell, check: &ChangeCheck, copies: &Mapped<'_>) -> Option<Place> {
    let (before, after) = (copies.get(check.before), copies.get(check.after));
    if before == after {
        return None;
    }
    let whole = cell.whole();
    let is_excepted = |at| check.except.as_ref().is_some_and(|region| region.contains(at));
    let differs = |&unit: &usize| cell.unit(before, unit) != cell.unit(after, unit);
    let changed = (0..whole.units()).filter(differs).map(|unit| whole.position(unit));
    cell.place_of(changed.filter(|&at| !is_excepted(at)))
}
