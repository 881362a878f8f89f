//! The dump for Graphviz.

use std::collections::{BTreeMap, HashMap};
use std::fmt::{self, Display, Formatter};

use super::Dump;
use super::barrier::hazard_name;
use super::model::{EdgeEntry, Model};
use super::units::joined;
use crate::plan::Hazard;
use crate::text::OneLine;

impl Dump<'_> {
    /// The pass graph in Graphviz's language. Passes are coloured by queue, those of one rendering
    /// scope are boxed together, and culled ones are dashed. So are edges that carry no contents.
    pub fn dot(self) -> String {
        Dot(self.model()).to_string()
    }
}

struct Dot(Model);

/// A string of these lines, in which Graphviz finds no escape or entity of the user's.
fn label(lines: impl IntoIterator<Item: AsRef<str>>) -> String {
    /// Graphviz refuses strings of more than 16 KiB.
    const LONGEST_LINE: usize = 200;
    const MOST_LINES: usize = 6;
    let escape = |line: &str| {
        // Long names most often differ at their ends.
        let letters: Vec<_> = line.chars().collect();
        let shown = if letters.len() > LONGEST_LINE {
            let (head, tail) =
                (&letters[..LONGEST_LINE / 2], &letters[letters.len() - LONGEST_LINE / 2..]);
            format!("{}…{}", String::from_iter(head), String::from_iter(tail))
        } else {
            line.to_owned()
        };
        OneLine(&shown).to_string().replace('\\', r"\\").replace('"', "\\\"").replace('&', "&amp;")
    };
    let mut lines = lines.into_iter();
    let mut shown: Vec<_> =
        lines.by_ref().take(MOST_LINES).map(|line| escape(line.as_ref())).collect();
    shown.extend(lines.next().map(|_| "…".into()));
    format!("\"{}\"", joined(shown, r"\n"))
}

impl Display for Dot {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let model = &self.0;
        let nodes: HashMap<_, _> =
            model.all_passes().zip(0u32..).map(|(pass, node)| (&pass.name, node)).collect();
        writeln!(f, "digraph frame {{")?;
        writeln!(f, r#"  node [shape=box, style="rounded,filled", fontname="sans-serif"]"#)?;
        writeln!(f, r#"  edge [fontname="sans-serif", fontsize=10]"#)?;
        for scope in model.passes.chunk_by(|a, b| a.step == b.step) {
            for pass in scope {
                let color = ["#cfe0ff", "#c9f0dc", "#ffe3b8"][pass.queue as usize];
                let text = label([&pass.name, &format!("{} on {}", pass.kind, pass.queue)]);
                writeln!(f, r#"  p{} [label={text}, fillcolor="{color}"]"#, nodes[&pass.name])?;
            }
            if scope.len() > 1 {
                let chain =
                    joined(scope.iter().map(|pass| format!("p{}", nodes[&pass.name])), " -> ");
                writeln!(
                    f,
                    "  subgraph cluster_{} {{ style=dotted; {chain} }}",
                    nodes[&scope[0].name]
                )?;
            }
        }
        for pass in &model.culled_passes {
            let text = label([&pass.name, &format!("culled: {}", pass.reason)]);
            writeln!(
                f,
                r#"  p{} [label={text}, style="rounded,dashed", fontcolor=gray40]"#,
                nodes[&pass.name]
            )?;
        }
        let mut by_pair = BTreeMap::<_, Vec<&EdgeEntry>>::new();
        for edge in &model.edges {
            by_pair.entry((nodes[&edge.from], nodes[&edge.to])).or_default().push(edge);
        }
        let carries_contents =
            |edge: &EdgeEntry| edge.hazard == hazard_name(Hazard::ReadAfterWrite);
        for ((from, to), edges) in by_pair {
            let mut lines: Vec<_> = (edges.iter())
                .map(|edge| {
                    edge.resource
                        .clone()
                        .filter(|_| carries_contents(edge))
                        .unwrap_or_else(|| edge.cause())
                })
                .collect();
            lines.dedup();
            let style = if edges.into_iter().any(carries_contents) { "solid" } else { "dashed" };
            writeln!(f, "  p{from} -> p{to} [label={}, style={style}]", label(lines))?;
        }
        writeln!(f, "}}")
    }
}
