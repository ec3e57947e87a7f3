//! A second language takes part in a compile through the `Language` trait alone.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use cm_api::Labels;
use cm_compiler_core::declaration::{Argument, Declaration, Placement, TypeName};
use cm_compiler_core::signature::{DefinitionKind, Signature};
use cm_compiler_core::{Call, Compilation, Given, Language, Members, Stop};
use cm_diagnostic::{Diagnostic, FileName};
use cm_value::Value;
use serde_json::json;

use super::{Repo, text};
use crate::Node;

/// A language with one class, `toy`, and one template, `toy:text`.
struct Toy(Rc<Compilation>);

fn argument(name: &str, value: Value) -> Argument {
    let position = FileName::new("toy").at(1, 1);
    Argument { name: name.into(), hides_name: false, value, position, written_at: position }
}

impl Language for Toy {
    fn has_definition(&self, name: &str) -> bool {
        name == "toy"
    }

    fn has_template(&self, name: &str, _: &str) -> bool {
        name == "toy:text"
    }

    fn signature(
        &self,
        name: &str,
        kind: DefinitionKind,
    ) -> Result<Arc<Signature>, Vec<Diagnostic>> {
        Ok(Arc::new(Signature::new(&name.into(), kind, Vec::new())))
    }

    /// Declares a YAML define with a YAML class's variable. It also holds a file open, as Puppet's
    /// overrides need: one job of the queue amends it, and leaves another to make it final.
    fn evaluate(self: Rc<Self>, call: Call) -> Result<(), Stop> {
        let within = call.within.clone();
        let declare = move |compilation: &Compilation, r#type, declaration| {
            let (position, position_text) = (FileName::new("toy").at(1, 1), &"toy:1".into());
            let placement = Placement { position, position_text, within: &within, noop: None };
            compilation.declare(
                &TypeName::parse(r#type)?,
                declaration,
                placement,
                &mut Members::new(),
            )
        };
        let titled = |title: &str, first| Declaration {
            titles: vec![title.into()].into(),
            arguments: vec![first],
        };

        let open = RefCell::new(titled("/open", argument("mode", "not a mode yet".into())));
        let finish = declare.clone();
        self.0.defer(&mut Members::new(), move |compilation, members| {
            open.borrow_mut().arguments[0].value = "0600".into();
            compilation.defer(members, move |it, _| finish(it, "file", open.into_inner()).unwrap());
        });

        // Another compile in the middle of this one must leave it as it was.
        assert_eq!(Repo::of(" [{ notice: \"{{ 'inner' | upper }}\" }]").order(), "Notice[INNER]");
        let port = self.0.class_variable("app", "port")?.unwrap();
        declare(&self.0, "app::part", titled("from-toy", argument("port", port)))
    }

    fn parameter_values(
        self: Rc<Self>,
        _: &Signature,
        _: &Arc<str>,
        _: Given,
    ) -> Result<Vec<Value>, Stop> {
        Ok(Vec::new())
    }

    fn class_variable_names(&self, _: &str) -> Vec<Arc<str>> {
        vec!["greeting".into()]
    }

    fn class_variable(self: Rc<Self>, _: &str, _: &str) -> Result<Option<Value>, Stop> {
        Ok(Some("hello".into()))
    }

    fn render(self: Rc<Self>, _: &Argument, _: &str) -> Result<Value, Stop> {
        Ok("rendered by toy".into())
    }
}

#[test]
fn two_languages_use_each_others_classes_defines_variables_and_templates() {
    let app = r#"
params: { port: { type: Port, default: 80 } }
resources:
  - { notice: "{{ params('toy').greeting }} {{ port }}", require: "Class[toy]" }"#;
    let part =
        "{ kind: define, params: { port: {} }, resources: [{ notice: '{{ title }} {{ port }}' }] }";
    let repo = Repo::new(app)
        .manifest("app::part", part)
        .data("resources: { file: { /data: { template: 'toy:text' } } }");
    let snapshot = repo.snapshot().unwrap();
    let node = Node {
        name: &"web1".parse().unwrap(),
        facts: &Default::default(),
        labels: &Labels::new(),
        environment: "production",
        others: None,
        facts_incomplete: false,
    };
    let languages = |compilation: &Rc<Compilation>| {
        vec![snapshot.0.yaml.start(compilation), Rc::new(Toy(compilation.clone()))]
    };
    let evaluated = snapshot.evaluate(&node, &Rc::default(), languages).unwrap();
    let catalog = evaluated.finish(&node, "").map_err(|errors| text(&errors)).unwrap().catalog;
    let resources = catalog.resources.iter().map(|it| json!([it.to_string(), it.attributes]));
    assert_eq!(
        resources.collect::<Vec<_>>(),
        [
            json!(["File[/open]", {"mode": "0600"}]),
            json!(["Notice[from-toy 80]", {}]),
            json!(["Notice[hello 80]", {}]),
            json!(["File[/data]", {"content": "rendered by toy"}]),
        ]
    );
    assert_eq!((&catalog.edges[0].from, &catalog.edges[0].to), (&vec![0, 1], &vec![2]));
}
