//! What each use must find, worked out by running the script in declared order.

use framewright_sim::Expect;
use framewright_vulkan::{Aspects, Effect, Outside};

use crate::script::{Piece, Script, Shape, Step, Use};
use crate::views::is_of_a_plane;
use crate::ways::Form;

/// The tag of each cell, where something is promised.
#[derive(Clone, Debug)]
pub struct Contents {
    layers: u32,
    tags: Vec<Option<u64>>,
    /// All of it is known to be undefined, where a missing tag only promises nothing.
    is_blank: bool,
}

impl Contents {
    pub fn filled(shape: &Shape, tag: Option<u64>) -> Self {
        Self {
            layers: shape.layers,
            tags: vec![tag; (2 * shape.mips * shape.layers) as usize],
            is_blank: false,
        }
    }

    pub fn blank(shape: &Shape) -> Self {
        Self { is_blank: true, ..Self::filled(shape, None) }
    }

    fn index(&self, cell: &Piece) -> usize {
        2 * (cell.mips.start * self.layers + cell.layers.start) as usize
            + usize::from(cell.aspects == Aspects::STENCIL)
    }

    pub fn get(&self, cell: &Piece) -> Option<u64> {
        self.tags[self.index(cell)]
    }

    pub fn set(&mut self, piece: &Piece, tag: Option<u64>) {
        self.is_blank = false;
        for cell in piece.cells() {
            let index = self.index(&cell);
            self.tags[index] = tag;
        }
    }

    pub fn forget(&mut self) {
        self.is_blank = false;
        self.tags.fill(None);
    }
}

pub fn expect(tag: Option<u64>) -> Expect {
    tag.map_or(Expect::Anything, Expect::Tag)
}

/// The tag that a pass leaves in an item. Its decimal digits show all three numbers.
pub fn tag(frame: u64, step: usize, item: usize) -> u64 {
    frame * 1_000_000 + step as u64 * 1000 + item as u64
}

/// What is promised to one use.
pub struct Promise {
    /// For each of its cells.
    pub finds: Vec<Expect>,
    /// It keeps contents that nothing has defined.
    pub maybe_undefined: bool,
    /// All that it names has contents.
    pub is_defined: bool,
}

fn promise(step: &Step, used: &Use, shape: &Shape, contents: &Contents) -> Promise {
    let way = &used.way;
    let clears = matches!(way.form, Form::Color { clears: true } | Form::Depth { clears: true });
    let finds = |cell: Piece| match contents.get(&cell) {
        // The simulator has one tag for all pixels, and keeps that of those outside the area or
        // the slice.
        before if clears && (step.area == Some(Outside::Kept) || shape.extent.depth > 1) => {
            before.map_or(Expect::Defined, Expect::Tag)
        }
        _ if clears && step.area.is_some() => Expect::Defined,
        _ if clears => Expect::Cleared,
        before if is_of_a_plane(shape, way) => expect(before),
        _ if way.effect == Effect::Overwrite && !way.unordered => Expect::Anything,
        before => expect(before),
    };
    let undefined = used.piece.cells().any(|cell| contents.get(&cell).is_none());
    Promise {
        finds: used.piece.cells().map(finds).collect(),
        maybe_undefined: undefined && way.effect != Effect::Overwrite,
        is_defined: !undefined,
    }
}

/// Takes each item's contents from the start of the frame to its end, and gives the promises by
/// pass and use.
pub fn run(script: &Script, frame: u64, contents: &mut [Contents]) -> Vec<Vec<Promise>> {
    let run_step = |(number, step): (usize, &Step)| {
        let promises: Vec<_> = step
            .uses
            .iter()
            .map(|used| promise(step, used, &script.items[used.item].shape, &contents[used.item]))
            .collect();
        if step.if_undefined && !contents[step.uses[0].item].is_blank {
            // Where nothing is promised, the pass may run or not.
            if !promises[0].is_defined {
                contents[step.uses[0].item].set(&step.uses[0].piece, None);
            }
            return promises;
        }
        for used in step.uses.iter().filter(|used| used.way.effect != Effect::Read) {
            let writer = if let Form::Resolve(source) = used.way.form { source } else { used.item };
            contents[used.item].set(&used.piece, Some(tag(frame, number, writer)));
        }
        promises
    };
    script.steps.iter().enumerate().map(run_step).collect()
}
