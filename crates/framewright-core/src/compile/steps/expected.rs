//! The pass times from which queues are chosen.

use crate::PassTimes;
use crate::compile::Input;
use crate::compile::cull::Live;

/// What each pass is taken to last when none has been measured.
const NOMINAL_NS: u64 = 200_000;
/// Longer times count as this, so that sums can't overflow.
const LONGEST_NS: u64 = 1 << 40;

/// How long each pass is expected to take.
pub struct Expected {
    /// By pass; 0 for one that is culled.
    pub pass_ns: Vec<u64>,
    pub is_measured: bool,
}

impl Expected {
    /// A pass that has not been measured is taken to last as long as the mean of those that have.
    pub fn new(input: Input<'_>, live: &Live, times: Option<&PassTimes>) -> Self {
        let graph = input.graph;
        let passes = || graph.pass_ids().filter(|&pass| live.has(pass));
        let mut found = match times {
            Some(times) => times.look_up(passes().map(|pass| graph.pass_name(pass))),
            None => vec![None; passes().count()],
        };
        let (mut sum, mut count) = (0, 0);
        for ns in found.iter_mut().flatten() {
            *ns = LONGEST_NS.min(*ns);
            sum += *ns;
            count += 1;
        }
        let usual = sum.checked_div(count).unwrap_or(NOMINAL_NS);
        let mut pass_ns = vec![0; graph.passes().len()];
        for (pass, ns) in passes().zip(found) {
            pass_ns[pass] = ns.unwrap_or(usual);
        }
        Self { pass_ns, is_measured: count > 0 }
    }
}
