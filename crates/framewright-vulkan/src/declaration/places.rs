//! What lies in numbered places that passes use by the range: bindless slots, and the top-level
//! acceleration structures that hold others.
//!
//! Assignments come in any order, between the passes that use them. They are kept as a few sorted
//! runs, each less than half as long as the one before, so that neither assigning nor looking up is
//! slow, and so that a frame that is declared again allocates nothing.

use std::ops::Range;

use framewright_core::Handle;

#[derive(Clone, Copy)]
pub(crate) struct Assignment {
    pub place: u32,
    /// How many assignments came before it.
    number: u64,
    pub handle: Handle,
}

#[derive(Default)]
pub(crate) struct Places {
    /// The sorted runs, and then the assignments since the last lookup.
    assignments: Vec<Assignment>,
    run_ends: Vec<usize>,
    assigned: u64,
    /// Each range that a pass has used, with the number of assignments at that time.
    used: Vec<(Range<u32>, u64)>,
}

impl Places {
    pub fn clear(&mut self) {
        self.assignments.clear();
        self.run_ends.clear();
        self.assigned = 0;
        self.used.clear();
    }

    pub fn assign(&mut self, place: u32, handle: Handle) {
        self.assignments.push(Assignment { place, number: self.assigned, handle });
        self.assigned += 1;
    }

    /// All that lies in `places`, for a pass. Nothing more may be assigned there.
    pub fn use_range(&mut self, places: Range<u32>) -> impl Iterator<Item = Handle> {
        self.used.push((places.clone(), self.assigned));
        self.sort_the_newest();
        let starts = [0].into_iter().chain(self.run_ends.iter().copied());
        let runs = starts.zip(&self.run_ends).map(|(start, &end)| &self.assignments[start..end]);
        runs.flat_map(move |run| within(run, &places)).map(|assignment| assignment.handle)
    }

    /// Makes the newest assignments a run, together with the runs that are not much longer.
    fn sort_the_newest(&mut self) {
        let end = self.assignments.len();
        let mut start = self.run_ends.last().copied().unwrap_or(0);
        if start == end {
            return;
        }
        while let [earlier @ .., _] = &self.run_ends[..] {
            let run_start = earlier.last().copied().unwrap_or(0);
            if start - run_start > 2 * (end - start) {
                break;
            }
            start = run_start;
            self.run_ends.pop();
        }
        self.assignments[start..]
            .sort_unstable_by_key(|assignment| (assignment.place, assignment.number));
        self.run_ends.push(end);
    }

    /// Makes all assignments one run, with no repeats. The two checks below need that.
    pub fn settle(&mut self) {
        if self.run_ends == [self.assignments.len()] || self.assignments.is_empty() {
            return;
        }
        self.assignments.sort_unstable_by_key(|assignment| (assignment.place, assignment.number));
        self.assignments.dedup_by_key(|assignment| (assignment.place, assignment.handle));
        self.run_ends.clear();
        self.run_ends.push(self.assignments.len());
    }

    /// The first two different things that lie in one place.
    pub fn find_clash(&self) -> Option<[Assignment; 2]> {
        let mut pairs = self.assignments.windows(2).map(|pair| [pair[0], pair[1]]);
        pairs.find(|[first, second]| first.place == second.place && first.handle != second.handle)
    }

    /// Something that was assigned to a place after a pass had used that.
    pub fn find_late(&self) -> Option<Handle> {
        for (places, assigned) in self.used.iter().filter(|(_, assigned)| *assigned < self.assigned)
        {
            if let Some(late) =
                within(&self.assignments, places).iter().find(|found| found.number >= *assigned)
            {
                return Some(late.handle);
            }
        }
        None
    }
}

fn within<'r>(run: &'r [Assignment], places: &Range<u32>) -> &'r [Assignment] {
    let from_start = &run[run.partition_point(|assignment| assignment.place < places.start)..];
    &from_start[..from_start.partition_point(|assignment| assignment.place < places.end)]
}
