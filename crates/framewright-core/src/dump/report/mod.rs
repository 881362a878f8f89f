//! A plan as one HTML page that works offline.

use super::Dump;

/// The page's scripts, in the order in which they run.
const SCRIPTS: [&str; 10] = [
    include_str!("address.js"),
    include_str!("frame.js"),
    include_str!("dom.js"),
    include_str!("names.js"),
    include_str!("search.js"),
    include_str!("charts.js"),
    include_str!("chart_view.js"),
    include_str!("details.js"),
    include_str!("tables.js"),
    include_str!("page.js"),
];

impl Dump<'_> {
    /// One HTML page that works offline: the pass graph in queue lanes, GPU times, the heap against
    /// time, a grid of accesses and barriers, tables of passes and resources, and advice. A click
    /// on anything shows its reason.
    pub fn report(self, title: &str) -> String {
        // Only `<` can end a script element or start a comment in one, and JSON has it only in
        // strings.
        let for_script = |json: String| json.replace('<', r"\u003c");
        format!(
            include_str!("page.html"),
            style = include_str!("page.css"),
            title = for_script(serde_json::Value::from(title).to_string()),
            plan = for_script(self.json()),
            scripts = SCRIPTS.join("\n"),
        )
    }
}
