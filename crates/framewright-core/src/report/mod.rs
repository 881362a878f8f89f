//! A plan as one HTML page that works offline.

use std::fmt::{self, Display, Formatter};

use crate::dump::Json;
use crate::{Graph, PassTiming, Plan};

/// The page's scripts, in the order in which they run.
const SCRIPTS: [&str; 5] = [
    include_str!("frame.js"),
    include_str!("dom.js"),
    include_str!("charts.js"),
    include_str!("details.js"),
    include_str!("page.js"),
];

/// The page: the pass graph in queue lanes, GPU times, the heap against time, a grid of accesses and
/// barriers, and advice. A click on anything shows its reason.
///
/// ```
/// # use framewright_core::{*, report::Report};
/// # let graph = Graph::new();
/// # let plan = compile(&graph, &Options::default(), &mut NominalDevice::default())?;
/// let html = Report::new("main view", &graph, &plan, &[]).to_string();
/// assert!(html.starts_with("<!doctype html>"));
/// # Ok::<(), GraphError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Report {
    title: String,
    dump: Json,
}

impl Report {
    /// Reports on `plan`, which was compiled from `graph`. There need be no `timings`.
    pub fn new(title: &str, graph: &Graph, plan: &Plan, timings: &[PassTiming]) -> Self {
        Self { title: title.into(), dump: Json::new(graph, plan, timings) }
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let data = format!(r#"{{"title": {}, "plan": {}}}"#, serde_json::Value::from(&*self.title), self.dump);
        write!(
            f,
            include_str!("page.html"),
            style = include_str!("page.css"),
            // Only `<` can end a script element or start a comment in one, and JSON has it only in strings.
            data = data.replace('<', r"\u003c"),
            scripts = SCRIPTS.join("\n"),
        )
    }
}
