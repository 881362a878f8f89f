//! What the audit tells the engine.

use std::fmt;
use std::ops::Range;

use framewright_core::Aspects;

/// How many of a finding's places its text spells out.
const PLACES_SHOWN: usize = 3;

/// What the audit has found, from [`Runtime::audit_report`](crate::Runtime::audit_report).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct AuditReport {
    /// How many frames it covers.
    pub frames: u64,
    /// Where passes did not do as they declared. A fault that recurs is listed once, as it was seen
    /// last. There are at most 1,024.
    pub findings: Vec<Finding>,
    /// The resources that could not be checked.
    pub unwatched: Vec<Unwatched>,
}

/// A pass did something else to a resource than it declared. It displays as one sentence with the
/// mend.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// The name of the pass. Only [`Fault::ChangedByOneOf`] has several.
    pub passes: Vec<String>,
    /// The name of the resource.
    pub resource: String,
    /// What the pass did.
    pub fault: Fault,
    /// Where it did that: one for each subresource, or for each declared range of bytes.
    pub places: Vec<Place>,
}

/// How a pass departed from its declaration.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Fault {
    /// It declared a full write, and left something unwritten.
    Unwritten {
        /// The next pass that may read that; `None` if the contents outlast the frame unread.
        reader: Option<String>,
    },
    /// It changed what it declared as read.
    ChangedRead,
    /// It changed a resource that it did not declare.
    Undeclared,
    /// It changed other mips, layers, aspects or bytes than it declared.
    OutsidePart,
    /// It changed texels outside its area.
    OutsideArea,
    /// One of several passes changed what none of them declared as written. The resource was too
    /// large to copy after each of them. The next audited frame does that, and names the pass.
    ChangedByOneOf,
}

/// Some texels or bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place {
    /// Texels of one subresource. Those of a compressed image are found in whole blocks.
    Texels {
        /// Colour, depth or stencil.
        aspect: Aspects,
        /// The mip level.
        mip: u32,
        /// The array layer.
        layer: u32,
        /// The box around them, in x, y and z.
        within: [Range<u32>; 3],
        /// How many there are.
        count: u64,
    },
    /// Bytes of a buffer, which are found in words of four.
    Bytes {
        /// From the first of them to the last.
        within: Range<u64>,
        /// How many there are.
        count: u64,
    },
}

/// A resource that the audit could not check, or not in every way.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Unwatched {
    /// Its name.
    pub resource: String,
    /// The reason.
    pub why: &'static str,
}

impl Finding {
    /// Whether it is the same fault, in whichever places.
    pub(super) fn repeats(&self, other: &Self) -> bool {
        self.passes == other.passes && self.resource == other.resource && self.fault == other.fault
    }

    /// Whether it names the pass that `other` was looking for.
    pub(super) fn narrows(&self, other: &Self) -> bool {
        other.fault == Fault::ChangedByOneOf
            && !matches!(self.fault, Fault::Unwritten { .. })
            && self.resource == other.resource
            && self.passes.iter().all(|pass| other.passes.contains(pass))
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (resource, places) = (&self.resource, Places(&self.places));
        match &self.passes[..] {
            [pass] => write!(f, "pass {pass:?} ")?,
            several => write!(f, "one of the passes {several:?} ")?,
        }
        match &self.fault {
            Fault::Unwritten { reader } => {
                write!(f, "declares a full write of {resource:?}, but left unwritten {places}, ")?;
                match reader {
                    Some(reader) => write!(f, "which pass {reader:?} may read")?,
                    None => f.write_str("which may be read after the frame")?,
                }
                f.write_str("; write all of it, clear it first, or declare only what is written")
            }
            Fault::ChangedRead => write!(
                f,
                "declares {resource:?} as read, but changed {places}; declare the write, or remove \
                 it"
            ),
            Fault::Undeclared => write!(
                f,
                "does not declare {resource:?}, but changed {places}; declare the write, or remove \
                 it"
            ),
            Fault::OutsidePart => write!(
                f,
                "changed {resource:?} outside the part that it declares: {places}; declare that \
                 too, or keep within the part"
            ),
            Fault::OutsideArea => write!(
                f,
                "changed {resource:?} outside its area: {places}; widen the area, or keep within it"
            ),
            Fault::ChangedByOneOf => write!(
                f,
                "changed {resource:?} where none declares a write: {places}; audit another frame \
                 to learn which"
            ),
        }
    }
}

struct Places<'p>(&'p [Place]);

impl fmt::Display for Places<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, place) in self.0.iter().take(PLACES_SHOWN).enumerate() {
            write!(f, "{}{place}", if index == 0 { "" } else { " and " })?;
        }
        match self.0.len().saturating_sub(PLACES_SHOWN) {
            0 => Ok(()),
            more => write!(f, " and {more} more"),
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plural = |count| if count == 1 { "" } else { "s" };
        match self {
            Self::Bytes { within, count } => {
                write!(f, "{count} byte{} within {within:?}", plural(*count))
            }
            Self::Texels { aspect, mip, layer, within: [x, y, z], count } => {
                let aspect = match *aspect {
                    Aspects::DEPTH => "depth ",
                    Aspects::STENCIL => "stencil ",
                    _ => "",
                };
                write!(f, "{count} {aspect}texel{} within x {x:?}, y {y:?}", plural(*count))?;
                if *z != (0..1) {
                    write!(f, ", z {z:?}")?;
                }
                write!(f, " of mip {mip}, layer {layer}")
            }
        }
    }
}

impl fmt::Display for Unwatched {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} is not fully watched: {}", self.resource, self.why)
    }
}
