//! The input of the machine: everything that bears on synchronization, already validated.

use std::ops::Range;
use std::sync::Arc;

use ash::vk;

use super::history::Role;
use super::resource::{Placement, Shape};
use crate::{Barrier, Content, Expect, Region, SemaphoreUse};

/// Names the past of one signal operation or one moment on the host.
pub type Token = u64;

/// One access to one region.
#[derive(Clone)]
pub struct Touch {
    pub what: &'static str,
    pub region: Region,
    pub stages: vk::PipelineStageFlags2,
    pub access: vk::AccessFlags2,
    /// The layout claimed.
    pub layout: Option<vk::ImageLayout>,
    pub expect: Expect,
    pub effect: Effect,
    pub role: Role,
    pub unordered: bool,
}

impl Touch {
    pub fn new(
        what: &'static str,
        region: Region,
        stages: vk::PipelineStageFlags2,
        access: vk::AccessFlags2,
    ) -> Self {
        let (expect, effect, role) = (Expect::Anything, Effect::Keep, Role::None);
        Self { what, region, stages, access, layout: None, expect, effect, role, unordered: false }
    }
}

/// What an access does to the contents.
#[derive(Clone)]
pub enum Effect {
    Keep,
    Set(Content),
    /// A write of part of a subresource, which leaves defined contents their tag.
    SetIfUndefined(Content),
    CopyFrom(Region),
}

/// A recorded command.
#[derive(Clone)]
pub enum Op {
    /// The accesses of one command, which do not conflict with each other.
    Touch(Vec<Touch>),
    /// The barriers of one call, and whether they are by region.
    Barriers(Vec<Barrier>, bool),
    SetEvent(u64, Vec<Barrier>),
    WaitEvents(Vec<(u64, Vec<Barrier>)>),
    ResetEvent(u64, vk::PipelineStageFlags2),
    BeginRendering,
    /// The labels that are open from here on.
    Label(Option<Arc<str>>),
}

#[derive(Clone)]
pub enum Step {
    Create(u64, Shape),
    Name(u64, String),
    Bind(u64, Placement),
    Destroy(u64),
    /// Declares contents and a layout that came from outside.
    Seed(Region, vk::ImageLayout, Content),
    /// Remembers what the host knows to be complete.
    Snapshot(Token),
    /// Starts a batch that was submitted at a snapshot.
    Begin {
        queue: usize,
        submitted: Token,
    },
    Wait {
        queue: usize,
        wait: SemaphoreUse,
        signal: Option<Token>,
        binary: bool,
    },
    Run {
        queue: usize,
        ops: Arc<Vec<Op>>,
    },
    Signal {
        queue: usize,
        token: Token,
        stages: vk::PipelineStageFlags2,
        semaphore: u64,
    },
    /// Ends a batch, after which its signals precede later ones.
    End {
        queue: usize,
    },
    /// The host has seen a signal.
    Observe(Token),
    Forget(Token),
    Idle {
        queue: usize,
    },
    Acquire {
        image: u64,
        semaphore: u64,
        tokens: [Option<Token>; 2],
    },
    Present {
        queue: usize,
        image: Region,
        waits: Vec<(u64, Token)>,
    },
    HostTouch(Touch),
    Flush {
        memory: u64,
        bytes: Range<u64>,
    },
    Invalidate {
        memory: u64,
        bytes: Range<u64>,
    },
    HostResetEvent(u64),
}
