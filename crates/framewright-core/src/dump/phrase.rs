//! Text that knows which of its words are names, so that the report can make links of them.

use std::fmt::{self, Display, Formatter};

use crate::text::Quoted;

/// It displays with its names in quotes.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub(super) struct Phrase(Vec<Piece>);

#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "snake_case"))]
enum Piece {
    Text(String),
    Pass(String),
    Resource(String),
}

impl Phrase {
    pub fn text(self, text: impl Display) -> Self {
        self.with(Piece::Text(text.to_string()))
    }

    pub fn pass(self, name: &str) -> Self {
        self.with(Piece::Pass(name.into()))
    }

    pub fn resource(self, name: &str) -> Self {
        self.with(Piece::Resource(name.into()))
    }

    pub fn then(mut self, rest: Self) -> Self {
        self.0.extend(rest.0);
        self
    }

    /// Adds `items`, with commas between them.
    pub fn list(mut self, items: impl IntoIterator<Item = Self>) -> Self {
        for (number, item) in items.into_iter().enumerate() {
            if number > 0 {
                self = self.text(", ");
            }
            self = self.then(item);
        }
        self
    }

    fn with(mut self, piece: Piece) -> Self {
        self.0.push(piece);
        self
    }
}

impl Display for Phrase {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|piece| match piece {
            Piece::Text(text) => f.write_str(text),
            Piece::Pass(name) | Piece::Resource(name) => Quoted(name).fmt(f),
        })
    }
}
