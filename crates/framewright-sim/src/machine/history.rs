//! The accesses that a later access can conflict with ("Execution and Memory Dependencies").

use std::sync::Arc;

use ash::vk::AccessFlags2;
use smallvec::SmallVec;

use super::clock::{Clock, Past, Stamp, Time};
use crate::ViolationKind;
use crate::stages::{self, Stages};

/// The part that an access plays in its rendering scope, which orders some without a barrier.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    None,
    /// A load operation or a draw's attachment access, in rasterization order.
    Raster,
    InputRead,
    /// A resolve or store operation, which follows all of the above.
    End,
}

/// Where an access came from.
#[derive(Clone, PartialEq, Eq)]
pub struct Origin {
    pub role: Role,
    /// The time at which its rendering scope began.
    pub scope: Time,
    pub what: &'static str,
    pub label: Option<Arc<str>>,
}

#[derive(Clone, PartialEq, Eq)]
pub struct Read {
    pub stamp: Stamp,
    pub origin: Origin,
}

/// An access scope.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct AccessScope {
    pub stages: Stages,
    pub access: AccessFlags2,
    /// The only resource that it covers, for an image or buffer barrier.
    pub through: Option<u64>,
}

impl AccessScope {
    fn covers(&self, stage: Stages, resource: u64) -> bool {
        self.stages & stage == stage && self.through.is_none_or(|through| through == resource)
    }
}

/// One barrier as it executes.
pub struct Dependency<'a> {
    pub past: Past<'a>,
    pub src: AccessScope,
    pub dst: AccessScope,
    /// The barrier itself, for later dependencies to chain with.
    pub stamp: Stamp,
}

#[derive(Clone, PartialEq, Eq)]
pub struct Write {
    stamp: Stamp,
    origin: Origin,
    access: AccessFlags2,
    unordered: bool,
    /// A later write is properly ordered after it, so nothing needs to see this one any more.
    superseded: bool,
    /// The barriers that made it available.
    available: SmallVec<[Stamp; 1]>,
    /// The accesses of its own queue that see it.
    visible: SmallVec<[AccessScope; 2]>,
    /// The first barrier that made it visible to host reads.
    host_visible: Option<Stamp>,
}

impl Write {
    pub fn new(stamp: Stamp, origin: Origin, access: AccessFlags2, unordered: bool) -> Self {
        let (available, visible) = Default::default();
        Self {
            stamp,
            origin,
            access,
            unordered,
            superseded: false,
            available,
            visible,
            host_visible: None,
        }
    }

    /// The write of a layout transition or ownership transfer, which is available at once.
    pub fn by_barrier(dependency: &Dependency, origin: Origin) -> Self {
        let stamp =
            Stamp { stages: dependency.stamp.stages | stages::UNSTAGED, ..dependency.stamp };
        let mut write = Self::new(stamp, origin, AccessFlags2::NONE, false);
        write.available.push(stamp);
        write.make_visible(dependency);
        write
    }

    fn is_available_in(&self, past: &Past) -> bool {
        past.has_flushed(self.stamp) || self.available.iter().any(|&barrier| past.contains(barrier))
    }

    fn is_in_first_scopes(&self, past: &Past, src: &AccessScope, resource: u64) -> bool {
        src.access.intersects(self.access)
            && src.covers(self.stamp.stages, resource)
            && past.contains(self.stamp)
    }

    fn make_visible(&mut self, dependency: &Dependency) {
        let dst = dependency.dst;
        if dst.stages & stages::HOST != 0 && dst.access.contains(AccessFlags2::HOST_READ) {
            let stages = dependency.stamp.stages | stages::UNSTAGED;
            self.host_visible.get_or_insert(Stamp { stages, ..dependency.stamp });
        }
        let includes_dst = |seen: &AccessScope| {
            seen.access.contains(dst.access) && seen.covers(dst.stages, dst.through.unwrap_or(0))
        };
        if dependency.stamp.row == self.stamp.row && !self.visible.iter().any(includes_dst) {
            self.visible.push(dst);
        }
    }

    /// The accesses that see this write in the stage of a probe.
    fn seen_by(&self, probe: &Probe) -> AccessFlags2 {
        if probe.past.queue != Some(self.stamp.row) {
            return AccessFlags2::NONE;
        }
        let precedes =
            |barrier: &Stamp| barrier.stages & probe.stage != 0 || probe.past.contains(*barrier);
        if self.superseded && self.available.iter().any(precedes) {
            return !AccessFlags2::NONE;
        }
        let scopes = self.visible.iter().filter(|scope| scope.covers(probe.stage, probe.resource));
        scopes.fold(AccessFlags2::NONE, |all, scope| all | scope.access)
    }
}

/// One stage of a new access, to be compared with a [`History`].
pub struct Probe<'a> {
    pub past: Past<'a>,
    pub resource: u64,
    pub stage: Stages,
    pub reads: AccessFlags2,
    pub writes: AccessFlags2,
    /// The first access scope, if this is the write of a barrier.
    pub barrier: Option<AccessScope>,
    pub unordered: bool,
    pub time: Time,
    pub origin: &'a Origin,
}

impl Probe<'_> {
    /// Whether an earlier access to the same resource needs no dependency at all.
    fn is_implicitly_after(&self, stamp: Stamp, earlier: &Origin) -> bool {
        let same_command = stamp.time == self.time && self.barrier.is_none();
        let ordered_roles = matches!(
            (earlier.role, self.origin.role),
            (Role::Raster, Role::Raster) | (Role::Raster | Role::InputRead | Role::End, Role::End)
        );
        same_command || ordered_roles && earlier.scope == self.origin.scope
    }
}

/// The earlier access of a hazard.
pub struct Hazard<'a> {
    pub kind: ViolationKind,
    pub stamp: Stamp,
    pub origin: &'a Origin,
}

/// The last writes of some bytes or subresources, and the reads since.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct History {
    writes: SmallVec<[Write; 1]>,
    reads: SmallVec<[Read; 2]>,
}

impl History {
    /// The first hazard between this history of `resource` and a new access.
    pub fn hazard(&self, resource: u64, probe: &Probe) -> Option<Hazard<'_>> {
        let same = resource == probe.resource;
        if !probe.writes.is_empty() {
            for Read { stamp, origin } in &self.reads {
                if !(probe.past.contains(*stamp)
                    || same && probe.is_implicitly_after(*stamp, origin))
                {
                    return Some(Hazard {
                        kind: ViolationKind::WriteAfterRead,
                        stamp: *stamp,
                        origin,
                    });
                }
            }
        }
        self.writes.iter().find_map(|write| {
            let may_race = probe.unordered && write.unordered && !write.superseded;
            if same && (may_race || probe.is_implicitly_after(write.stamp, &write.origin)) {
                return None;
            }
            let kind = self.hazard_with(write, resource, probe)?;
            Some(Hazard { kind, stamp: write.stamp, origin: &write.origin })
        })
    }

    fn hazard_with(&self, write: &Write, resource: u64, probe: &Probe) -> Option<ViolationKind> {
        if probe.reads.contains(AccessFlags2::HOST_READ) {
            let visible = write.host_visible.is_some_and(|barrier| probe.past.contains(barrier));
            let irrelevant = write.superseded || resource != probe.resource;
            let fine = visible || irrelevant && probe.past.contains(write.stamp);
            return (!fine).then_some(ViolationKind::ReadAfterWrite);
        }
        if probe.past.has_flushed(write.stamp) {
            return None;
        }
        // A read in between has seen the write, so following that read is enough for a write.
        let read_since = self.reads.iter().any(|read| read.stamp.time > write.stamp.time);
        let write_is_ordered = if let Some(src) = &probe.barrier {
            write.is_available_in(&probe.past)
                || write.is_in_first_scopes(&probe.past, src, resource)
        } else {
            let seen = write.seen_by(probe);
            if !seen.contains(probe.reads) {
                return Some(ViolationKind::ReadAfterWrite);
            }
            seen.contains(probe.writes)
        };
        (!write_is_ordered && !read_since).then_some(ViolationKind::WriteAfterWrite)
    }

    /// Performs the availability and visibility operations of a barrier on `resource`.
    pub fn apply(&mut self, resource: u64, dependency: &Dependency) {
        let Dependency { past, src, dst, stamp } = dependency;
        for write in &mut self.writes {
            if dst.stages & stages::HOST == 0 && past.complete.covers(write.stamp) {
                continue;
            }
            if !write.is_available_in(past) {
                if !write.is_in_first_scopes(past, src, resource) {
                    continue;
                }
                if !write.available.iter().any(|known| known.stages & stamp.stages == stamp.stages)
                {
                    write.available.push(*stamp);
                }
            }
            write.make_visible(dependency);
        }
    }

    pub fn add_read(&mut self, new: Read) {
        // Reads of ended scopes become ordinary, and a read stands in for an equal earlier one.
        for read in self.reads.iter_mut().filter(|read| read.origin.scope != new.origin.scope) {
            read.origin.role = Role::None;
        }
        self.reads.push(new);
        let key = |read: &Read| (read.stamp.row, read.stamp.stages, read.origin.role);
        for index in (0..self.reads.len() - 1).rev() {
            if self.reads[index + 1..].iter().any(|later| key(later) == key(&self.reads[index])) {
                self.reads.remove(index);
            }
        }
    }

    /// Forgets what a new write stands in for. Racing writes stand in for nothing, as each of
    /// them must follow the earlier accesses by itself.
    pub fn begin_write(&mut self, probe: &Probe) {
        if !probe.unordered {
            self.writes.retain(|write| write.stamp.time == probe.time);
            self.reads.retain(|read| read.stamp.time == probe.time);
            return;
        }
        for index in 0..self.writes.len() {
            let write = &self.writes[index];
            if self.hazard_with(write, probe.resource, probe).is_none() {
                self.writes[index].superseded = true;
            }
        }
    }

    pub fn add_write(&mut self, new: Write) {
        let key =
            |write: &Write| (write.stamp.row, write.stamp.stages, write.access, write.unordered);
        self.writes.retain(|write| key(write) != key(&new));
        self.writes.push(new);
    }

    pub fn supersede(&mut self) {
        self.writes.iter_mut().for_each(|write| write.superseded = true);
    }

    pub fn forget_writes(&mut self) {
        self.writes.clear();
    }

    pub fn is_visible_to_host(&self, host: &Clock) -> bool {
        let visible =
            |write: &Write| write.host_visible.is_some_and(|barrier| host.covers(barrier));
        self.writes.iter().all(|write| write.superseded || visible(write))
    }
}
