//! Why passes run where they do under [`Schedule::Memory`].

use super::reasons::Narrator;
use super::units::Bytes;
use crate::Schedule;

impl Narrator<'_> {
    /// What the search for an order achieved.
    pub fn why_this_order(&self) -> Option<String> {
        if self.plan.options.schedule != Schedule::Memory {
            return None;
        }
        if self.order.is_sorted() {
            return Some("as declared, since the search found no order with a smaller heap".into());
        }
        let peak = Bytes(self.live_bytes().into_iter().max().unwrap_or(0));
        let declared = Bytes(self.plan.stats.peak_live_bytes);
        Some(format!("at most {peak} is live in this order, and {declared} as declared"))
    }

    /// By place: how far the pass has moved, with the bytes that it takes and frees.
    pub fn why_each_moved(&self) -> Vec<Option<String>> {
        let mut reasons = vec![None; self.order.len()];
        if self.plan.options.schedule != Schedule::Memory {
            return reasons;
        }
        let mut takes = vec![0; self.order.len()];
        let mut frees = vec![0; self.order.len()];
        for (id, size) in self.in_heap() {
            let lifetime = self.lifetime(id);
            if !lifetime.is_empty() && !self.graph.resource(id).traits.never_alias {
                takes[lifetime.start] += size;
                frees[lifetime.end - 1] += size;
            }
        }
        // The plan does not keep which of the two moved a pass.
        let orders_move = self.graph.structure.orders.iter().any(|[first, then]| first > then);
        let or_order = if orders_move { " or an explicit order" } else { "" };
        let declared: Vec<_> = self.plan.live().collect();
        for (place, &pass) in self.order.iter().enumerate() {
            let declared_place = declared.partition_point(|&other| other < pass);
            let distance = match place.abs_diff(declared_place) {
                0 => continue,
                1 => "1 place".into(),
                places => format!("{places} places"),
            };
            let way = if place < declared_place { "earlier" } else { "later" };
            reasons[place] = Some(format!(
                "runs {distance} {way} than declared, for a smaller heap{or_order}; it takes {} \
                 and frees {}",
                Bytes(takes[place]),
                Bytes(frees[place]),
            ));
        }
        reasons
    }
}
