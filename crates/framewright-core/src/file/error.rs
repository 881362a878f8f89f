//! What can be wrong with a frame file.

use std::fmt::Display;

use crate::text::{OneLine, Quoted};

/// A bad frame file: where the mistake is, and what it is.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{place}: {cause}")]
pub struct FileError {
    /// A line and column, a path such as `passes[2].uses[0].as`, or the names of a pass or
    /// resource.
    pub place: String,
    /// What is wrong there, and the likely mend.
    pub cause: String,
}

impl FileError {
    pub(super) fn new(place: impl Display, cause: impl Display) -> Self {
        Self {
            place: OneLine(&place.to_string()).to_string(),
            cause: OneLine(&cause.to_string()).to_string(),
        }
    }

    pub(super) fn of_json(
        path: Option<&serde_path_to_error::Path>,
        error: &serde_json::Error,
    ) -> Self {
        let (line, column) = (error.line(), error.column());
        let message = error.to_string();
        let message =
            message.strip_suffix(&format!(" at line {line} column {column}")).unwrap_or(&message);
        let path = path.filter(|path| error.is_data() && path.iter().len() > 0);
        let place = format!(
            "line {line}, column {column}{}",
            path.map_or(String::new(), |path| format!(", at {path}"))
        );
        match error.is_data() {
            true => Self::new(place, reword(message)),
            false => Self::new(place, format!("not valid JSON: {message}")),
        }
    }
}

/// Says serde's messages in the file's terms, with the near name for an unknown one.
fn reword(message: &str) -> String {
    let unknown = ["unknown field `", "unknown variant `"]
        .iter()
        .find_map(|start| message.strip_prefix(start));
    if let Some((found, expected)) = unknown.and_then(|rest| rest.rsplit_once("`, expected ")) {
        let message = message.replacen("unknown variant", "unknown value", 1);
        return message + &suggestion(found, expected.split('`').skip(1).step_by(2));
    }
    // Only a schedule has words that take a value.
    if message.ends_with("expected newtype variant") {
        let forms = r#"{"overlap": "default"}, {"overlap": {"bytes": 4096}} or {"random": 7}"#;
        return format!("this word needs a value, as in {forms}");
    }
    for (integer, most) in [("expected u32", u64::from(u32::MAX)), ("expected u64", u64::MAX)] {
        if let Some(start) = message.strip_suffix(integer) {
            return format!("{start}expected a whole number from 0 to {most}");
        }
    }
    message.into()
}

/// `; did you mean "NAME"?` for the known name that `found` most likely stands for, or nothing.
pub fn suggestion<S: AsRef<str>>(found: &str, known: impl IntoIterator<Item = S>) -> String {
    /// Comparing two names takes the product of their lengths.
    const LONGEST: usize = 64;
    let found = found.to_lowercase();
    let allowed = found.chars().count().div_ceil(3);
    let comparable =
        |name: &S| found.len() <= LONGEST && name.as_ref().len().abs_diff(found.len()) <= allowed;
    let distance = |name: S| (strsim::osa_distance(&found, &name.as_ref().to_lowercase()), name);
    let near = known.into_iter().filter(comparable).map(distance).filter(|near| near.0 <= allowed);
    let nearest = near.min_by_key(|near| near.0);
    nearest.map_or(String::new(), |(_, name)| format!("; did you mean {}?", Quoted(name.as_ref())))
}
