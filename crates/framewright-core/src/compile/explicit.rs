//! The orders that were declared between passes.

use super::validate::at_most;
use crate::plan::Plan;
use crate::{Graph, GraphError, PassId, limits};

/// The explicit orders between live passes, with those that lead through culled ones, sorted by
/// the later pass.
pub(super) fn live_orders(graph: &Graph, plan: &Plan) -> Result<Vec<[PassId; 2]>, GraphError> {
    let mut declared = graph.structure.orders.clone();
    declared.sort_by_key(|pair| pair[1]);
    let is_live = |pass: PassId| plan.passes[pass.index()].kept.is_some();
    let mut reached_from = vec![None; if declared.is_empty() { 0 } else { graph.passes().len() }];
    let (mut live, mut pending, mut followed) = (Vec::new(), Vec::new(), 0);
    for then in declared
        .chunk_by(|a, b| a[1] == b[1])
        .map(|pairs| pairs[0][1])
        .filter(|&then| is_live(then))
    {
        pending.push(then);
        while let Some(pass) = pending.pop() {
            for first in ordered_before(&declared, pass) {
                followed += 1;
                match reached_from[first.index()].replace(then) {
                    Some(seen) if seen == then => {}
                    _ if is_live(first) => live.push([first, then]),
                    _ => pending.push(first),
                }
            }
        }
        at_most(
            "explicit orders, with those through culled passes",
            followed,
            limits::ORDERS as u64,
        )
        .map_err(|problem| graph.error(Some(then), None, None, problem))?;
    }
    Ok(live)
}

/// The passes that `orders`, which are sorted by the later pass, put directly before `pass`.
#[inline]
pub(super) fn ordered_before(orders: &[[PassId; 2]], pass: PassId) -> impl Iterator<Item = PassId> {
    let from_pass = &orders[orders.partition_point(|pair| pair[1] < pass)..];
    from_pass.iter().take_while(move |pair| pair[1] == pass).map(|pair| pair[0])
}
