//! Counting display frames, each of which is one graph or several.

/// An engine that never changes its number must still be kept from running ahead without end.
const MAX_GRAPHS: u32 = 256;

/// The display frame that an execution is part of.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct DisplayFrame {
    /// How many there have been, with this one. Those that were abandoned do not count.
    pub count: u64,
    /// Its graphs so far.
    graphs: u32,
    /// Those of the one before.
    earlier_graphs: u32,
    /// What the engine calls it.
    number: Option<u64>,
}

impl DisplayFrame {
    /// That of the next graph, which the engine has given this number.
    #[inline]
    pub fn followed_by(self, number: Option<u64>) -> Self {
        if number.is_some() && number == self.number && self.graphs < MAX_GRAPHS {
            Self { graphs: self.graphs + 1, ..self }
        } else {
            Self { count: self.count + 1, graphs: 1, earlier_graphs: self.graphs, number }
        }
    }

    /// How many graphs a display frame has at present.
    pub fn most_graphs(self) -> u32 {
        self.graphs.max(self.earlier_graphs).max(1)
    }
}
