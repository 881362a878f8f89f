//! A plan's commands with their indices followed, so that recording reads little else.

use framewright_core::plan::Command;
use framewright_core::{Graph, PassId, Plan, ResourceId};

use super::barriers::{Barriers, Dependency};
use super::scopes::{ScopeId, Scopes};

/// As [`Command`], with the three kinds of step told apart.
#[derive(Clone, Copy)]
pub(crate) enum Op {
    FlushHeap,
    Barriers(Dependency),
    SetEvent(u32, Dependency),
    WaitEvent(u32, Dependency),
    /// A pass that does not draw.
    Pass(PassId),
    /// A rendering scope, with its passes.
    Scope(ScopeId),
    Poison(ResourceId),
}

impl Op {
    pub(super) fn dependency(self) -> Option<Dependency> {
        match self {
            Self::Barriers(dependency)
            | Self::SetEvent(_, dependency)
            | Self::WaitEvent(_, dependency) => Some(dependency),
            Self::FlushHeap | Self::Pass(_) | Self::Scope(_) | Self::Poison(_) => None,
        }
    }

    #[inline]
    pub(super) fn new(
        graph: &Graph,
        plan: &Plan,
        command: &Command,
        barriers: &mut Barriers,
        scopes: &mut Scopes,
    ) -> Self {
        match command {
            Command::FlushHeap => Self::FlushHeap,
            Command::Barriers(range) => Self::Barriers(barriers.add(plan, range)),
            Command::SetEvent(event, range) => Self::SetEvent(*event, barriers.add(plan, range)),
            Command::WaitEvent(event, range) => Self::WaitEvent(*event, barriers.add(plan, range)),
            Command::Step(number) => {
                let step = &plan.steps[*number];
                match (&step.rendering, step.poisons) {
                    (Some(rendering), _) => {
                        Self::Scope(scopes.add(graph, plan, number.0, rendering))
                    }
                    (None, Some(resource)) => Self::Poison(resource),
                    (None, None) => Self::Pass(step.passes[0]),
                }
            }
        }
    }
}
