//! What a language needs if it keeps a catalog of its own, and hands that over at the end.
//!
//! Puppet's language does, as its overrides and collectors amend what was declared long before.

use std::rc::Rc;
use std::sync::Arc;

use cm_catalog::Resource;
use cm_catalog::types::Kind;
use cm_diagnostic::Position;

use super::Compilation;
use crate::Language;
use crate::link::{Member, Place, container_name};

impl Compilation {
    /// Whether a language that answers before `own` has a class or a define of this name.
    pub fn is_defined_before(&self, own: &dyn Language, name: &str) -> bool {
        self.languages_before(own).any(|language| language.has_definition(name))
    }

    fn languages_before(&self, own: &dyn Language) -> impl Iterator<Item = Rc<dyn Language>> {
        let all = self.languages.get().into_iter().flatten();
        let own = std::ptr::from_ref(own);
        all.take_while(move |it| !std::ptr::addr_eq(it.as_ptr(), own)).filter_map(|it| it.upgrade())
    }

    /// Makes known a class that its own language is about to evaluate, and gives its container.
    /// `includer` is the container of the class or instance that asks for it.
    pub fn open_class(
        &self,
        name: &Arc<str>,
        at: Option<Position>,
        includer: Option<usize>,
    ) -> usize {
        self.recorder.class(name);
        let container = self.open_container(container_name("class", name), includer);
        self.note_inclusion(includer, container);
        self.add_class(name.clone(), container, at);
        container
    }

    /// Notes that `includer` has asked for a class, whether or not it was the first to.
    pub fn note_inclusion(&self, includer: Option<usize>, class: usize) {
        self.draft.borrow_mut().include(includer, class);
    }

    /// Opens an empty container that edges can name, such as `Lb::Pool[web]`.
    pub fn open_container(&self, name: Arc<str>, declarer: Option<usize>) -> usize {
        self.draft.borrow_mut().open_container(name, declarer)
    }

    /// Makes the order of the containers around this one pass through it even if it stays empty.
    /// An empty one then passes on no refresh.
    pub fn pass_order_through(&self, container: usize) {
        self.draft.borrow_mut().pass_order_through(container);
    }

    /// Like [`Self::pass_order_through`], for an empty container that passes on refreshes too.
    pub fn pass_refreshes_through(&self, container: usize) {
        self.draft.borrow_mut().pass_refreshes_through(container);
    }

    /// Keeps the edges of the instances around a fragment away from its file.
    pub fn detach_fragment(&self, fragment: Member) {
        if let Member::Resource(index) = fragment {
            self.draft.borrow_mut().detach_fragment(index);
        }
    }

    /// Orders two members by an edge that gives way if it would close a cycle.
    pub fn imply_order(&self, first: Member, then: Member) {
        self.draft.borrow_mut().imply_order(first, then);
    }

    /// The place in the written order of what is declared now.
    pub fn place(&self) -> Place {
        self.draft.borrow().place()
    }

    /// Gives all that is declared from now on an earlier place in the written order.
    pub fn resume_at(&self, place: Option<Place>) {
        self.draft.borrow_mut().resume_at(place);
    }

    /// Finds what has been handed over already, or else a class or an instance.
    pub fn find(&self, type_name: &str, title: &Arc<str>) -> Option<Member> {
        let draft = self.draft.borrow();
        match Kind::named(type_name) {
            Some(kind) => draft.named(kind, title).map(Member::Resource),
            None => draft.container_named(&container_name(type_name, title)).map(Member::Container),
        }
    }

    /// The resources that have been handed over so far.
    pub fn resources(&self) -> Vec<Resource> {
        self.draft.borrow().declared().cloned().collect()
    }

    /// The names and containers of all classes, in the order in which their evaluation began.
    pub fn classes(&self) -> Vec<(Arc<str>, usize)> {
        self.classes.borrow().iter().map(|(name, class)| (name.clone(), class.container)).collect()
    }
}
