//! Fills in each use's defaults, and checks it by itself.
//!
//! Most uses name all of a resource, and are like one before them. So a pass's uses are first
//! filled in from what is known, and looked at closely only if one of them is not like that.

mod access;
mod view;

use access::Nature;
#[cfg(feature = "serde")]
pub(crate) use access::layout;

use crate::plan::{Plan, UsePlan};
use crate::*;

pub(super) fn fill_in_uses(graph: &Graph, plan: &mut Plan) -> Result<(), GraphError> {
    let subjects: Vec<_> = graph.resources().iter().map(Subject::of).collect();
    let mut resolver =
        Resolver { graph, abilities: &plan.abilities, known: [[None; 3]; 2 * Role::Raw as usize] };
    plan.uses.reserve_exact(graph.uses().len());
    for pass in graph.pass_ids() {
        let (kind, declared) =
            (graph.passes()[pass.index()].kind, &graph.uses()[graph.uses_of(pass)]);
        let (first, mut complete) =
            (plan.uses.len(), graph.outside_of(pass) != Some(Outside::Kept));
        plan.uses.extend(declared.iter().map(|declared| {
            let subject = &subjects[declared.resource.index()];
            let known = resolver.recall(declared, kind, subject);
            complete &= known.is_some() & subject.is_named_plainly_by(declared);
            subject.whole_use(declared.effect, known.unwrap_or_default())
        }));
        if complete {
            continue;
        }
        for (declared, filled) in declared.iter().zip(&mut plan.uses[first..]) {
            resolver
                .complete(pass, declared, &subjects[declared.resource.index()], filled)
                .map_err(|problem| {
                    let part =
                        declared.span.within(graph.resource(declared.resource), declared.aspects);
                    graph.error(Some(pass), Some(declared.resource), Some(part), problem)
                })?;
        }
    }
    Ok(())
}

/// What every use of a resource looks up.
struct Subject {
    whole: Part,
    format: Format,
    /// It has one aspect, and is not empty.
    is_plain: bool,
    nature: Nature,
}

impl Subject {
    fn of(resource: &Resource) -> Self {
        let (whole, has_one_aspect) = (Part::whole(resource), resource.planes() == 1);
        let is_plain = has_one_aspect && !whole.is_empty();
        Self { whole, format: resource.format, is_plain, nature: Nature::of(resource) }
    }

    /// Whether [`Subject::whole_use`] has the right part, format and effect for a use.
    #[inline]
    fn is_named_plainly_by(&self, declared: &Use) -> bool {
        let Use { span, aspects, view_kind, view_format, unordered, .. } = *declared;
        (span == Span::WHOLE && view_format == PackedViewFormat::OWN)
            && (aspects.is_empty() & (view_kind == ViewKind::Plain) & !unordered & self.is_plain)
    }

    #[inline]
    fn whole_use(&self, effect: Effect, (scope, layout): (Scope, Layout)) -> UsePlan {
        let (part, view_format) = (self.whole.clone(), self.format);
        UsePlan {
            part,
            scope,
            layout,
            view_format,
            effect,
            needed_by: [None; 2],
            finds_nothing: false,
            local: false,
        }
    }
}

#[derive(Clone, Copy)]
struct Known {
    question: (Stages, PassKind, Nature),
    answer: (Scope, Layout),
}

struct Resolver<'a> {
    graph: &'a Graph,
    abilities: &'a Abilities,
    /// The last scope and layout found, by role and whether the pass draws, and by effect. Raw
    /// accesses have no place.
    known: [[Option<Known>; 3]; 2 * Role::Raw as usize],
}

impl Resolver<'_> {
    #[inline]
    fn place(&mut self, declared: &Use, kind: PassKind) -> Option<&mut Option<Known>> {
        let by_effect = self
            .known
            .get_mut(2 * declared.role as usize + usize::from(kind == PassKind::Raster))?;
        Some(&mut by_effect[declared.effect as usize])
    }

    #[inline]
    fn recall(
        &mut self,
        declared: &Use,
        kind: PassKind,
        subject: &Subject,
    ) -> Option<(Scope, Layout)> {
        let known = self.place(declared, kind)?.as_ref()?;
        (known.question == (declared.stages, kind, subject.nature)).then_some(known.answer)
    }

    #[cold]
    fn complete(
        &mut self,
        pass: PassId,
        declared: &Use,
        subject: &Subject,
        filled: &mut UsePlan,
    ) -> Result<(), Problem> {
        let (graph, kind) = (self.graph, self.graph.passes()[pass.index()].kind);
        if filled.scope == Scope::NONE {
            let answer = access::scope_and_layout(graph, self.abilities, declared, kind)?;
            (filled.scope, filled.layout) = answer;
            if let Some(place) = self.place(declared, kind) {
                *place = Some(Known { question: (declared.stages, kind, subject.nature), answer });
            }
        }
        if !subject.is_named_plainly_by(declared) {
            (filled.part, filled.view_format) =
                view::part_and_format(declared, graph.resource(declared.resource))?;
        }
        // Other passes write the pixels outside the area, or the other elements of an unordered
        // write.
        let attached = declared.role.is_attachment();
        let partial = if attached {
            graph.outside_of(pass) == Some(Outside::Kept)
        } else {
            declared.unordered
        };
        if partial && filled.effect == Effect::Overwrite {
            filled.effect = Effect::Update;
        }
        // Writing no bytes changes no contents.
        if filled.part.is_empty() {
            filled.effect = Effect::Read;
        }
        Ok(())
    }
}
