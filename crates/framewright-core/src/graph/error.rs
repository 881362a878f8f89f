//! What can be wrong with a declaration.

use std::fmt;

use crate::{Extent, Format, Layout, Part, Role, Stages};

/// A misdeclared frame: where the mistake is, what it is, and the likely mend.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GraphError(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    pass: Option<String>,
    resource: Option<String>,
    part: Option<Part>,
    problem: Problem,
}

impl GraphError {
    pub(crate) fn new(
        pass: Option<&str>,
        resource: Option<&str>,
        part: Option<Part>,
        problem: Problem,
    ) -> Self {
        Self(Box::new(Details {
            pass: pass.map(Into::into),
            resource: resource.map(Into::into),
            part,
            problem,
        }))
    }

    /// The name of the pass at fault.
    pub fn pass(&self) -> Option<&str> {
        self.0.pass.as_deref()
    }

    /// The name of the resource at fault.
    pub fn resource(&self) -> Option<&str> {
        self.0.resource.as_deref()
    }

    /// The part of the resource, unless it is the whole.
    pub fn part(&self) -> Option<&Part> {
        self.0.part.as_ref()
    }

    /// What is wrong.
    pub fn problem(&self) -> &Problem {
        &self.0.problem
    }
}

impl fmt::Display for GraphError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = [
            self.pass().map(|name| format!("pass {name:?}")),
            self.resource().map(|name| format!("resource {name:?}")),
            self.part().map(Part::to_string),
        ];
        let place: Vec<_> = place.into_iter().flatten().collect();
        if !place.is_empty() {
            write!(f, "{}: ", place.join(", "))?;
        }
        self.problem().fmt(f)
    }
}

impl std::error::Error for GraphError {}

/// The kinds of mistake.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message is its documentation")]
pub enum Problem {
    #[error(
        "its contents are undefined here; write it in an earlier pass, clear or discard it if it \
         is an attachment, or mark the use `maybe_undefined` if they are never read"
    )]
    UndefinedContents,
    #[error("it is exported or read back, but no pass writes it; write it, or leave it out")]
    ExportedUnwritten,
    #[error("the pinned contents were overwritten by pass {by:?}; read them earlier, or copy them")]
    PinnedOverwritten { by: String },
    #[error("the handle of {of} number {number} is from another frame; declare it in this one")]
    ForeignHandle { of: &'static str, number: u32 },
    #[error("format {format} can't serve as {role:?}; choose another format or access")]
    FormatCannotServe { format: Format, role: Role },
    #[error("{role:?} access needs {needs}")]
    WrongShape { role: Role, needs: &'static str },
    #[error("{role:?} access can only {can_only}; declare another effect, or another access")]
    WrongEffect { role: Role, can_only: &'static str },
    #[error("the object was created without {missing}, which {needed_by} needs; {mend}")]
    MissingUsage { missing: String, needed_by: String, mend: &'static str },
    #[error("the device can't create it: {why}")]
    Unsupported { why: String },
    #[error("the pass uses it both as {first} and as {second}, and the two conflict; {mend}")]
    ConflictingUses { first: &'static str, second: &'static str, mend: &'static str },
    #[error("the part is out of bounds; the resource has {whole}")]
    OutOfBounds { whole: Part },
    #[error(
        "its handle is narrowed past its end; count from the start of the handle that is \
         narrowed, not of the resource"
    )]
    NarrowedPastEnd,
    #[error(
        "the part has no mips or no layers, which only a shader's read allows; leave the use \
         out, or its pass"
    )]
    EmptyPart,
    #[error("its {what} is zero")]
    ZeroSize { what: &'static str },
    #[error("{why}")]
    BadDescription { why: &'static str },
    #[error(
        "the same object is already in the frame as {first:?}; import it once and share the handle"
    )]
    ImportedTwice { first: String },
    #[error("it is used after its export; export it after its last pass")]
    UsedAfterExport,
    #[error(
        "these passes must each run before the next, in a circle: {passes:?}; drop an explicit \
         order"
    )]
    Cycle { passes: Vec<String> },
    #[error(
        "the pass did not declare this; add it to the pass's uses, with the same part and view"
    )]
    Undeclared,
    #[error(
        "no pass that runs uses this part and view; declare it in one, and give that \
         `side_effects` if it is culled"
    )]
    NoLiveUse,
    #[error("{role:?} access is not possible in {kind} pass")]
    WrongPassKind { role: Role, kind: &'static str },
    #[error("this kind of pass has no default stage for {role:?} access; name the stage")]
    NoStage { role: Role },
    #[error("{role:?} access can't happen in {stages}")]
    WrongStage { role: Role, stages: Stages },
    #[error("{why}")]
    BadView { why: &'static str },
    #[error("{why}")]
    BadAttachment { why: &'static str },
    #[error(
        "it is {this} but the pass renders {others}; make them equal, as `Size::Mip` does beside \
         a mip, or give the pass a render area"
    )]
    AttachmentSize { this: Extent, others: Extent },
    #[error(
        "the render area reaches outside the attachments, which allow {attachments}; move or \
         shrink it"
    )]
    AreaOutOfBounds { attachments: Extent },
    #[error("it is {this}, but it takes {needed} to cover what the pass renders; make it larger")]
    MapTooSmall { this: Extent, needed: Extent },
    #[error("{why}")]
    BadState { why: &'static str },
    #[error("{why}")]
    BadHistory { why: String },
    #[error("{why}")]
    BadTransfer { why: &'static str },
    #[error(
        "{what} is newer than Framewright's tables, or is no value of Vulkan's; use one that they \
         name"
    )]
    Unknown { what: String },
    #[error(
        "{own} can't be seen as {view}; choose a format of its compatibility class, {}",
        own.compatibility_class()
    )]
    IncompatibleView { own: Format, view: Format },
    #[error(
        "an image of format {format} can't be in the {layout} layout; name one that suits all of \
         its aspects"
    )]
    WrongLayout { format: Format, layout: Layout },
    #[error("{why}")]
    Rejected { why: String },
    #[error("the device does not support {why}")]
    BeyondDevice { why: String },
    #[error("it is declared to lie in {place} after a pass has used that; say so before the pass")]
    DeclaredLate { place: &'static str },
    #[error("bindless slot {slot} already holds {by:?}; give each its own slot")]
    SlotTaken { slot: u32, by: String },
    #[error("{what}: {found} is more than the limit of {limit}")]
    OverLimit { what: &'static str, found: u64, limit: u64 },
}
