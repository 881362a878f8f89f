//! Adding to a [`Graph`].

use super::handle::Start;
use super::*;
use crate::push_made::PushMade;
use crate::{Latest, Queue};

impl Graph {
    /// Declares a resource of either kind.
    #[inline(always)]
    pub fn add(&mut self, name: &str, resource: Resource) -> Handle {
        let id = ResourceId(self.structure.resources.len() as u32);
        self.structure.resources.push_made(|| resource);
        self.names.resources.prefix_next(&self.group_path);
        self.names.resources.push(name);
        self.handle(id)
    }

    /// Declares an image.
    #[inline]
    pub fn image(&mut self, name: &str, resource: Resource) -> Image {
        Image(self.add(name, resource))
    }

    /// Declares a buffer.
    #[inline]
    pub fn buffer(&mut self, name: &str, resource: Resource) -> Buffer {
        Buffer(self.add(name, resource))
    }

    /// Changes a description, as when a window has been resized.
    #[doc(hidden)]
    pub fn resource_mut(&mut self, id: ResourceId) -> &mut Resource {
        &mut self.structure.resources[id.index()]
    }

    /// Gives the state in which the frame finds part of an existing object. Later calls override
    /// earlier ones. Parts with no state are [`State::UNDEFINED`].
    pub fn enters(&mut self, handle: impl Into<Handle>, state: State) {
        let handle = handle.into();
        if let Some(resource) = self.own(&handle, None) {
            self.enters_span(resource, handle.span, state);
        }
    }

    /// Forgets the entry and exit states that later ones for the very same part override, and the
    /// explicit orders that later ones repeat.
    #[doc(hidden)]
    pub fn forget_overridden_states(&mut self, latest: &mut Latest) {
        let key = |boundary: &Boundary| (boundary.resource, boundary.span, boundary.closed_from);
        latest.keep(&mut self.structure.entries, key);
        latest.keep(&mut self.structure.exits, key);
        latest.keep(&mut self.structure.orders, |&order| order);
    }

    /// As [`Graph::enters`], for a part that a plan reported.
    #[inline]
    #[doc(hidden)]
    pub fn enters_span(&mut self, resource: ResourceId, span: Span, state: State) {
        let closed_from = OptionalPass::NONE;
        self.structure.entries.push(Boundary { span, state, resource, closed_from });
    }

    /// Forgets the entry states of the resources that `stale` picks.
    #[doc(hidden)]
    pub fn forget_entries(&mut self, mut stale: impl FnMut(ResourceId) -> bool) {
        self.structure.entries.retain(|entry| !stale(entry.resource));
    }

    /// Gives the state in which the frame must leave part of a resource. A transient becomes
    /// [`Life::Exported`]. Later calls override earlier ones.
    pub fn exits(&mut self, handle: impl Into<Handle>, state: State) {
        self.add_exit(handle.into(), state, OptionalPass::NONE);
    }

    /// As [`Graph::exits`], and no pass declared from now on may use that part.
    pub fn export(&mut self, handle: impl Into<Handle>, state: State) {
        self.add_exit(handle.into(), state, self.next_pass());
    }

    fn next_pass(&self) -> OptionalPass {
        OptionalPass::new(Some(PassId(self.passes().len() as u32)))
    }

    fn add_exit(&mut self, handle: Handle, state: State, closed_from: OptionalPass) {
        let Some(resource) = self.own(&handle, None) else { return };
        let life = &mut self.resource_mut(resource).life;
        if *life == Life::Transient {
            *life = Life::Exported;
        }
        self.structure.exits.push(Boundary { span: handle.span, state, resource, closed_from });
    }

    /// Lets the passes that write these resources be culled, unless a pass that runs for another
    /// reason uses one of them, or one has an exit state. Then all their last contents are results.
    /// This suits a history, whose current member is needed as long as its previous one is read.
    #[doc(hidden)]
    pub fn cullable(&mut self, set: impl Iterator<Item = Handle> + Clone) {
        let Some(first) = set.clone().filter_map(|handle| self.resource_of(&handle)).min() else {
            return;
        };
        for handle in set {
            if let Some(resource) = self.own(&handle, None) {
                self.structure.cullable.push(Cullable { resource, set: first });
            }
        }
    }

    /// Makes the last contents of all resources results again.
    #[doc(hidden)]
    pub fn forget_cullable(&mut self) {
        self.structure.cullable.clear();
    }

    /// Takes back the use that [`PassDeclaration::uses`] has just added.
    #[doc(hidden)]
    pub fn forget_last_use(&mut self) {
        self.structure.uses.pop();
    }

    /// Changes [`Pass::if_undefined`].
    #[doc(hidden)]
    pub fn set_if_undefined(&mut self, pass: PassId, if_undefined: bool) {
        self.structure.passes[pass].if_undefined = if_undefined;
    }

    /// Pins a handle to the contents that the passes declared so far leave. Using it after those
    /// are overwritten is an error, where a plain handle would see the new ones.
    pub fn pin<H: AsMut<Handle>>(&self, mut handle: H) -> H {
        handle.as_mut().pinned_before = self.next_pass();
        handle
    }

    /// Declares a render area for passes to share.
    pub fn area(&mut self, rect: Rect, outside: Outside) -> AreaHandle {
        self.areas.push(rect);
        self.structure.outsides.push(outside);
        AreaHandle { frame: self.frame, index: self.areas.len() as u32 - 1 }
    }

    /// Moves or resizes a render area. The plan stays the same.
    pub fn set_area(&mut self, area: AreaHandle, rect: Rect) {
        if self.owns_area(area, None) {
            self.areas[area.index as usize] = rect;
        }
    }

    /// Changes the value to which `pass` clears `image`. The plan stays the same.
    pub fn set_clear_value(&mut self, pass: PassHandle, image: Image, value: ClearValue) {
        let (Some(pass), Some(resource)) = (self.own_pass(pass), self.own(&image.0, None)) else {
            return;
        };
        let handles = [image.0, self.fitted(image.0, Some(pass))];
        let is_it =
            |declared: &&Use| handles.iter().any(|handle| declared.was_declared_with(handle));
        match self.structure.uses[self.uses_of(pass)]
            .iter()
            .filter(|declared| declared.clears)
            .find(is_it)
        {
            Some(declared) => self.clear_values[declared.link as usize] = value,
            None => {
                let why = "the pass does not clear this; attach it with `clear`, with the same \
                           part and view";
                self.misused(Some(pass), Some(resource), Problem::BadAttachment { why });
            }
        }
    }

    /// Makes a write an overwrite, or an update of contents that may be undefined.
    #[doc(hidden)]
    pub fn set_write_effect(&mut self, id: UseId, effect: Effect) {
        let declared = &mut self.structure.uses[id.index()];
        declared.effect = effect;
        declared.maybe_undefined = effect == Effect::Update;
    }

    /// Declares a pass, whose uses follow.
    #[inline]
    pub fn pass(&mut self, name: &str, kind: PassKind) -> PassDeclaration<'_> {
        self.structure.passes.push(Pass {
            first_use: self.structure.uses.len() as u32,
            area: 0,
            kind,
            queue: Queue::Graphics,
            side_effects: false,
            adaptable: false,
            multiview: false,
            never_merge: false,
            whole_mips: false,
            if_undefined: false,
            contents: Contents::Inline,
            extended: false,
            color_gaps: 0,
            unused: [0; 1],
        });
        self.names.passes.prefix_next(&self.group_path);
        self.names.passes.push(name);
        PassDeclaration { graph: self }
    }

    /// The pass that was declared last, for more uses. There must be one.
    #[inline]
    #[doc(hidden)]
    pub fn last_pass(&mut self) -> PassDeclaration<'_> {
        PassDeclaration { graph: self }
    }

    /// Makes all that `first` does complete and visible before `then` starts, if both run. This is
    /// for dependencies that no declared resource shows, and costs a full barrier.
    pub fn order(&mut self, first: PassHandle, then: PassHandle) {
        if let (Some(first), Some(then)) = (self.own_pass(first), self.own_pass(then)) {
            self.structure.orders.push([first, then]);
        }
    }

    /// Records a mistake, for compiling to report. Only the first is kept.
    #[cold]
    #[doc(hidden)]
    pub fn misused(
        &mut self,
        pass: Option<PassId>,
        resource: Option<ResourceId>,
        problem: Problem,
    ) {
        self.keep_mistake(self.error(pass, resource, None, problem));
    }

    #[cold]
    fn keep_mistake(&mut self, mistake: GraphError) {
        self.misuse.get_or_insert(mistake);
    }

    /// The resource that `handle` names. A handle that names none is recorded as a mistake of
    /// `pass`.
    #[inline]
    #[doc(hidden)]
    pub fn own(&mut self, handle: &Handle, pass: Option<PassId>) -> Option<ResourceId> {
        let resource = self.resource_of(handle);
        if resource.is_none() {
            self.keep_bad_handle(*handle, pass);
        }
        resource
    }

    #[cold]
    fn keep_bad_handle(&mut self, handle: Handle, pass: Option<PassId>) {
        self.keep_mistake(self.bad_handle(&handle, pass));
    }

    /// The pass that `handle` names. One from another frame is recorded as a mistake.
    #[doc(hidden)]
    pub fn own_pass(&mut self, handle: PassHandle) -> Option<PassId> {
        let pass = self.pass_of(handle);
        if pass.is_none() {
            self.misused(None, None, Problem::ForeignHandle { of: "pass", number: handle.id.0 });
        }
        pass
    }

    pub(super) fn owns_area(&mut self, area: AreaHandle, pass: Option<PassId>) -> bool {
        let own = area.frame == self.frame && (area.index as usize) < self.areas.len();
        if !own {
            self.misused(
                pass,
                None,
                Problem::ForeignHandle { of: "render area", number: area.index },
            );
        }
        own
    }
}

/// The pass that was declared last, open for its uses.
#[derive(Debug)]
pub struct PassDeclaration<'g> {
    pub(super) graph: &'g mut Graph,
}

impl PassDeclaration<'_> {
    /// The pass's handle.
    #[inline]
    pub fn handle(&self) -> PassHandle {
        PassHandle { frame: self.graph.frame, id: PassId(self.graph.passes().len() as u32 - 1) }
    }

    /// The pass's switches.
    #[inline]
    pub fn settings(&mut self) -> &mut Pass {
        let id = self.handle().id;
        &mut self.graph.structure.passes[id.index()]
    }

    /// The frame so far.
    pub fn graph(&self) -> &Graph {
        self.graph
    }

    /// Adds to the pass's name.
    pub fn extend_name(&mut self, suffix: std::fmt::Arguments) {
        self.graph.names.passes.extend_last(suffix);
    }

    #[inline(always)]
    pub(super) fn push(
        &mut self,
        handle: Handle,
        access: Access,
        finish: impl FnOnce(&mut Use),
    ) -> &mut Self {
        let suits_role = handle.components == Components::PLAIN || access.role.has_components();
        if !suits_role || self.graph.resource_of(&handle).is_none() {
            self.refuse(handle.frame, handle.resource, handle.span);
            return self;
        }
        self.graph.structure.uses.push_made(|| {
            let mut declared = Use {
                span: handle.span,
                stages: access.stages,
                resource: handle.resource,
                pinned_before: handle.pinned_before,
                link: handle.components.0,
                view_format: handle.view_format,
                role: access.role,
                effect: access.effect,
                aspects: handle.aspects,
                view_kind: handle.view_kind,
                resolve_mode: ResolveMode::Usual,
                clears: false,
                maybe_undefined: handle.maybe_undefined,
                unordered: access.unordered,
            };
            finish(&mut declared);
            declared
        });
        self
    }

    /// Records why `push` did not take a handle. It is given only the fields that it needs, so that
    /// the others can stay in registers.
    #[cold]
    fn refuse(&mut self, frame: u32, resource: ResourceId, span: Span) {
        let handle = Handle { span, ..Handle::whole(frame, resource) };
        let pass = Some(self.handle().id);
        if let Some(resource) = self.graph.own(&handle, pass) {
            let why = "a swizzle is only for sampling, and a plane for sampling or storage; use \
                       the plain handle here";
            self.graph.misused(pass, Some(resource), Problem::BadView { why });
        }
    }

    /// Adds a use.
    #[inline(always)]
    pub fn uses(&mut self, handle: impl Into<Handle>, access: Access) -> &mut Self {
        let linked = matches!(access.role, Role::Raw | Role::Resolve);
        self.push(handle.into(), access, |declared| {
            if linked {
                declared.link = Use::NO_LINK;
            }
        })
    }

    /// Adds a use in Vulkan's own terms. Usage that its accesses leave open must be given by hand.
    pub fn uses_raw(
        &mut self,
        handle: impl Into<Handle>,
        effect: Effect,
        raw: RawAccess,
    ) -> &mut Self {
        let link = self.graph.structure.raw.len() as u32;
        self.graph.structure.raw.push(RawAccess {
            enters: raw.enters.chainable(),
            leaves: raw.leaves.chainable(),
            ..raw
        });
        self.push(handle.into(), Access::new(Role::Raw, effect), |declared| declared.link = link)
    }

    /// Adds the next colour attachment.
    #[inline]
    pub fn color(&mut self, attachment: impl Into<Attachment>) -> &mut Self {
        self.attach(attachment.into(), Role::Color)
    }

    /// Adds the depth or stencil attachment, for writing.
    #[inline]
    pub fn depth(&mut self, attachment: impl Into<Attachment>) -> &mut Self {
        self.attach(attachment.into(), Role::Depth)
    }

    #[inline]
    fn attach(&mut self, Attachment { image, start }: Attachment, role: Role) -> &mut Self {
        let effect = if matches!(start, Start::Keep) { Effect::Update } else { Effect::Overwrite };
        let link = self.graph.clear_values.len() as u32;
        let clears = matches!(start, Start::Clear(_));
        if let Start::Clear(value) = start {
            self.graph.clear_values.push(value);
        }
        self.push(image.0, Access::new(role, effect), |declared| {
            declared.clears = clears;
            declared.link = if clears { link } else { 0 };
        })
    }

    /// Resolves `source`, a multisampled attachment of this pass, into `target` at its end.
    pub fn resolve(&mut self, source: Image, target: Image, mode: ResolveMode) -> &mut Self {
        let pass = self.handle().id;
        let span = source.0.span;
        let Some(source) = self.graph.own(&source.0, Some(pass)) else { return self };
        // The nth resolve from an image takes the nth attachment in it, which must be the one
        // named.
        let uses = &self.graph.uses()[self.graph.uses_of(pass)];
        let nth = uses.iter().filter(|used| used.resolve_source() == Some(source)).count();
        let mut attached =
            uses.iter().filter(|used| used.role == Role::Color && used.resource == source);
        if attached.position(|used| used.span == span).is_some_and(|position| position != nth) {
            let why = "attachments in one image are resolved in turn; attach them in the \
                       order of their resolves";
            self.graph.misused(Some(pass), Some(source), Problem::BadAttachment { why });
        }
        self.push(target.0, Access::new(Role::Resolve, Effect::Overwrite), |declared| {
            declared.link = source.0;
            declared.resolve_mode = mode;
        })
    }

    /// Renders only within `area`.
    pub fn within(&mut self, area: AreaHandle) -> &mut Self {
        let pass = self.handle().id;
        if self.graph.owns_area(area, Some(pass)) {
            self.settings().area = area.index + 1;
        }
        self
    }
}
