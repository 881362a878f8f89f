//! The story of one pass or resource.

use std::fmt::{self, Display, Formatter};

use super::Dump;
use super::lines::{write_lines, write_section};
use super::model::{Model, PassEntry, PlacementEntry, ResourceEntry, UseEntry};
use super::units::Bytes;
use crate::text::Quoted;

impl Dump<'_> {
    /// All that the plan says of the pass and of the resource of this name; `None` if there is
    /// neither. The name may leave out outer groups.
    pub fn explain(self, name: &str) -> Option<String> {
        let model = self.model();
        let passes = model.all_passes().map(|pass| &*pass.name);
        let names = passes.chain(model.resources.iter().map(|resource| &*resource.name));
        let name = crate::graph::find_named(name, names, |&name| name)?.into();
        Some(Explanation { model, name }.to_string())
    }
}

struct Explanation {
    model: Model,
    name: String,
}

impl Explanation {
    fn pass(&self) -> Option<&PassEntry> {
        self.model.all_passes().find(|pass| pass.name == self.name)
    }

    fn resource(&self) -> Option<&ResourceEntry> {
        self.model.resources.iter().find(|resource| resource.name == self.name)
    }

    fn is_it(&self, name: &Option<String>) -> bool {
        name.as_ref() == Some(&self.name)
    }

    fn write_pass(&self, f: &mut Formatter<'_>, pass: &PassEntry) -> fmt::Result {
        let Model { edges, barriers, advice, .. } = &self.model;
        writeln!(f, "pass {} ({})", Quoted(&pass.name), pass.kind)?;
        write_lines(f, 1, pass.story())?;
        write_lines(
            f,
            1,
            pass.live_bytes
                .map(|bytes| format!("{} of transients are in use meanwhile", Bytes(bytes))),
        )?;
        write_section(f, "uses", pass.uses.iter().map(|used| use_line(&used.resource, used)))?;
        for (title, follows) in [("must follow", true), ("must precede", false)] {
            let lines = edges.iter().filter_map(|edge| {
                let (own, other) =
                    if follows { (&edge.to, &edge.from) } else { (&edge.from, &edge.to) };
                (*own == pass.name).then(|| format!("{}: {}", Quoted(other), edge.cause()))
            });
            write_section(f, title, lines)?;
        }
        write_section(
            f,
            "barriers that it needs",
            barriers.iter().filter(|barrier| self.is_it(&barrier.before)),
        )?;
        write_section(
            f,
            "barriers that wait for it",
            barriers.iter().filter(|barrier| self.is_it(&barrier.after)),
        )?;
        write_section(
            f,
            "advice",
            advice.iter().map(|entry| &entry.advice).filter(|advice| advice.pass == pass.name),
        )
    }

    fn write_resource(&self, f: &mut Formatter<'_>, resource: &ResourceEntry) -> fmt::Result {
        let model = &self.model;
        let placement = model.placement_of(resource);
        writeln!(f, "resource {}", resource.line(model))?;
        write_lines(f, 1, placement.map(|_| &resource.reason))?;
        let own = model.histories.iter().filter(|h| [&h.current, &h.oldest].contains(&&self.name));
        write_lines(f, 1, own.map(|history| format!("history {history}")))?;
        writeln!(f, "  usage {}", resource.usage)?;
        write_lines(f, 1, resource.final_states.iter().map(|state| format!("ends as {state}")))?;
        for (title, passes) in
            [("used by", &model.passes), ("used by culled passes", &model.culled_passes)]
        {
            let uses =
                passes.iter().flat_map(|pass| pass.uses.iter().map(move |used| (pass, used)));
            let own = uses.filter(|(_, used)| used.resource == resource.name);
            write_section(f, title, own.map(|(pass, used)| use_line(&pass.name, used)))?;
        }
        let shares = |other: &&ResourceEntry| {
            let meets = |(a, b): (&PlacementEntry, &PlacementEntry)| {
                a.block == b.block && a.offset < b.offset + b.size && b.offset < a.offset + a.size
            };
            other.name != resource.name
                && placement.zip(model.placement_of(other)).is_some_and(meets)
        };
        write_section(
            f,
            "shares bytes with",
            model.resources.iter().filter(shares).map(|other| other.line(model)),
        )?;
        let barriers = model
            .barriers
            .iter()
            .filter(|b| self.is_it(&b.resource) || self.is_it(&b.takes_over_from));
        write_section(f, "barriers", barriers)
    }
}

fn use_line(name: &str, used: &UseEntry) -> String {
    let layout = used.layout.as_ref().map_or(String::new(), |layout| format!(", {layout}"));
    let reason = used.reason.as_ref().map_or(String::new(), |reason| format!("; {reason}"));
    format!("{} {used} / {}{layout}{reason}", Quoted(name), used.access)
}

impl Display for Explanation {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (pass, resource) = (self.pass(), self.resource());
        if let Some(pass) = pass {
            self.write_pass(f, pass)?;
        }
        if pass.is_some() && resource.is_some() {
            writeln!(f)?;
        }
        if let Some(resource) = resource {
            self.write_resource(f, resource)?;
        }
        Ok(())
    }
}
