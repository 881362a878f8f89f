//! How the compiler's vocabulary is spelled in JSON.

use std::fmt;
use std::marker::PhantomData;

use serde::de::{Error, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::suggestion;
use crate::text::Quoted;
use crate::*;

/// The `as` of a use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct UseKind {
    /// The route by which the pass reaches the resource.
    pub role: Role,
    /// What it does to the contents.
    pub effect: Effect,
}

impl UseKind {
    /// What the word for an access stands for. Two effects of one role may share a word.
    pub(super) fn of(role: Role, effect: Effect) -> Self {
        Self::named(role.word(effect)).expect("every word is in the table")
    }

    fn named(word: &str) -> Option<Self> {
        let (_, role, effect) = Role::words().find(|&(known, ..)| known == word)?;
        Some(Self { role, effect })
    }
}

impl Default for UseKind {
    fn default() -> Self {
        Self { role: Role::Sampled, effect: Effect::Read }
    }
}

impl Serialize for UseKind {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.role.word(self.effect))
    }
}

impl<'de> Deserialize<'de> for UseKind {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let word = String::deserialize(deserializer)?;
        Self::named(&word).ok_or_else(|| {
            let mut known: Vec<_> = Role::words().map(|(word, ..)| word).collect();
            known.dedup();
            match suggestion(&word, known.iter().copied()) {
                hint if hint.is_empty() => {
                    unknown("access", &word, format!("; expected one of {}", known.join(", ")))
                }
                hint => unknown("access", &word, hint),
            }
        })
    }
}

fn unknown<E: Error>(what: &str, word: &str, hint: String) -> E {
    E::custom(format!("unknown {what} {}{hint}", Quoted(word)))
}

/// Spells each type as it displays, and reads it with the function given.
macro_rules! spelled {
    ($($name:ty: $parse:expr,)*) => {$(
        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                $parse(&String::deserialize(deserializer)?)
            }
        }
    )*};
}

spelled! {
    Format: parse_format,
    Layout: parse_layout,
    Stages: parse_flags,
    Accesses: parse_flags,
    Aspects: parse_flags,
    ImageUsage: parse_flags,
    ImageFlags: parse_flags,
    BufferUsage: parse_flags,
}

fn parse_format<E: Error>(word: &str) -> Result<Format, E> {
    Format::from_name(word).or_else(|| word.parse().ok().map(Format)).ok_or_else(|| {
        let known = Format::named().map(|format| format.to_string());
        unknown("format", word, suggestion(word.trim_start_matches("VK_FORMAT_"), known))
    })
}

fn parse_layout<E: Error>(word: &str) -> Result<Layout, E> {
    let hint = || "; use Vulkan's name without VK_IMAGE_LAYOUT_, or its number".into();
    Layout::from_name(word)
        .or_else(|| word.parse().ok().map(Layout))
        .ok_or_else(|| unknown("layout", word, hint()))
}

fn parse_flags<F: bitflags::Flags + std::str::FromStr, E: Error>(text: &str) -> Result<F, E> {
    text.parse().map_err(|_| {
        let word =
            text.split('|').map(str::trim).find(|word| word.parse::<F>().is_err()).unwrap_or(text);
        unknown("flag", word, suggestion(word, F::FLAGS.iter().map(bitflags::Flag::name)))
    })
}

/// A use's `stage`: one of three short words, or Vulkan's own.
pub(super) mod stage {
    use super::*;

    const SHORT: [(&str, Stages); 3] = [
        ("vertex", Stages::VERTEX_SHADER),
        ("fragment", Stages::FRAGMENT_SHADER),
        ("compute", Stages::COMPUTE_SHADER),
    ];

    pub fn serialize<S: Serializer>(
        stages: &Option<Stages>,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        match SHORT.iter().find(|row| Some(row.1) == *stages) {
            Some(row) => serializer.serialize_str(row.0),
            None => stages.serialize(serializer),
        }
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Option<Stages>, D::Error> {
        let Some(word) = Option::<String>::deserialize(deserializer)? else { return Ok(None) };
        let short = SHORT.iter().find(|row| row.0 == word).map(|row| row.1);
        short.or_else(|| word.parse().ok()).map(Some).ok_or_else(|| {
            let known = SHORT.into_iter().chain(Stages::all().iter_names()).map(|row| row.0);
            let expected = "; expected vertex, fragment, compute, or Vulkan's names joined by |";
            unknown("stage", &word, expected.to_owned() + &suggestion(&word, known))
        })
    }
}

impl Serialize for Extent {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        [self.width, self.height, self.depth].serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Extent {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Vec::deserialize(deserializer)?[..] {
            [width, height] => Ok(Self::new(width, height)),
            [width, height, depth] => Ok(Self { width, height, depth }),
            _ => Err(D::Error::custom("an extent is [width, height] or [width, height, depth]")),
        }
    }
}

/// One channel of a clear value. JSON has no number for `"inf"`, `"-inf"` or `"NaN"`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ClearNumber(pub f64);

impl Serialize for ClearNumber {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.0.is_finite() {
            serializer.serialize_f64(self.0)
        } else {
            serializer.collect_str(&self.0)
        }
    }
}

impl<'de> Deserialize<'de> for ClearNumber {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = serde_json::Value::deserialize(deserializer)?;
        let number = value.as_f64().or_else(|| value.as_str()?.parse().ok());
        number
            .map(Self)
            .ok_or_else(|| D::Error::custom(r#"expected a number, "inf", "-inf" or "NaN""#))
    }
}

/// Reads a list, and stops as soon as it is longer than `LIMIT`.
pub(super) fn at_most<'de, D: Deserializer<'de>, T: Deserialize<'de>, const LIMIT: usize>(
    deserializer: D,
) -> Result<Vec<T>, D::Error> {
    struct Bounded<T>(usize, PhantomData<T>);

    impl<'de, T: Deserialize<'de>> Visitor<'de> for Bounded<T> {
        type Value = Vec<T>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a list")
        }

        fn visit_seq<A: SeqAccess<'de>>(self, mut elements: A) -> Result<Vec<T>, A::Error> {
            let mut list = Vec::new();
            while let Some(element) = elements.next_element()? {
                if list.len() == self.0 {
                    return Err(A::Error::custom(format!(
                        "there are more than the limit of {}",
                        self.0
                    )));
                }
                list.push(element);
            }
            Ok(list)
        }
    }

    deserializer.deserialize_seq(Bounded(LIMIT, PhantomData))
}
