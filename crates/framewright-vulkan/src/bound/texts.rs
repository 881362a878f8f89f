//! The labels of a plan's passes and barriers, worded once for as long as the names stay the same.

use framewright_core::dump::BarrierText;
use framewright_core::{Names, Plan};

use crate::c_text::CTexts;
use crate::config::Labels;
use crate::declaration::Declaration;

#[derive(Default)]
pub(crate) struct Texts {
    /// The names that they were worded with.
    names: Names,
    /// How often those have changed.
    pub renamings: u64,
    pub passes: CTexts,
    pub barriers: CTexts,
}

impl Texts {
    /// Words what `labels` shows, as far as that is due. Says whether the names have changed.
    pub fn refresh(&mut self, declaration: &Declaration, plan: &Plan, labels: Labels) -> bool {
        let graph = &declaration.graph;
        let renamed = self.names != *graph.names();
        if renamed {
            self.renamings += 1;
            self.names.clone_from(graph.names());
            self.passes.clear();
            self.barriers.clear();
            // Its groups are regions around it.
            for pass in graph.pass_ids() {
                self.passes.push(format_args!("{}", declaration.local_name(pass)));
            }
        }
        if labels == Labels::Barriers {
            for barrier in &plan.barriers[self.barriers.len()..] {
                self.barriers.push(format_args!("{}", BarrierText::new(graph, plan, barrier)));
            }
        }
        renamed
    }
}
