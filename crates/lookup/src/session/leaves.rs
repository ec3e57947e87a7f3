//! For each leaf of an answer, the values that it won against.

use cm_value::{Kind, Secrets, Value};

use super::{Explanation, Finding};
use crate::key::Key;
use crate::merge::Merge;

pub struct Leaf {
    /// The dotted key that leads to it.
    pub key: String,
    /// The value, or `None` where a level has one and the answer has none: it was knocked out, or what held
    /// it was replaced.
    pub value: Option<Value>,
    pub overridden: Vec<Value>,
}

impl Explanation {
    /// A secret that is to be hidden is one leaf, whatever it holds.
    pub fn leaves(&self, secrets: Secrets) -> Vec<Leaf> {
        let (Ok(Some(answer)), Some(key)) = (&self.answer, Key::parse(&self.key)) else {
            return Vec::new();
        };
        let rivals = self.steps.iter().filter_map(|step| match &step.finding {
            Finding::Found(_, value) => key.dig(value).ok().flatten(),
            Finding::NoFile | Finding::NoKey => None,
        });
        let mut walk = Walk { merge: &self.merge, secrets, leaves: Vec::new() };
        walk.visit(self.key.clone(), answer, &rivals.collect::<Vec<_>>());
        walk.leaves
    }
}

struct Walk<'a> {
    merge: &'a Merge,
    secrets: Secrets,
    leaves: Vec<Leaf>,
}

impl Walk<'_> {
    /// `rivals` are what each level has in this place, the winner among them.
    fn visit(&mut self, key: String, value: &Value, rivals: &[&Value]) {
        match value.kind() {
            _ if value.is_hidden(self.secrets) => self.leaf(key, value, rivals),
            Kind::Hash(map) if !map.is_empty() => self.hash(&key, value, rivals),
            Kind::Array(items) if !items.is_empty() => self.list(&key, items, rivals),
            _ => self.leaf(key, value, rivals),
        }
    }

    fn leaf(&mut self, key: String, value: &Value, rivals: &[&Value]) {
        let others = rivals.iter().filter(|rival| rival.position() != value.position());
        let overridden = others.map(|rival| (*rival).clone()).collect();
        self.leaves.push(Leaf { key, value: Some(value.clone()), overridden });
    }

    fn dropped(&mut self, key: String, value: &Value) {
        self.leaves.push(Leaf { key, value: None, overridden: vec![value.clone()] });
    }

    fn hash<'v>(&mut self, key: &str, value: &'v Value, rivals: &[&'v Value]) {
        let member = |of: &'v Value, name: &Value| Some(of.as_hash()?.find(name)?.1);
        for (name, item) in value.as_hash().into_iter().flatten() {
            let rivals: Vec<_> = rivals.iter().filter_map(|rival| member(rival, name)).collect();
            self.visit(self.child(key, name), item, &rivals);
        }
        for rival in rivals {
            match rival.as_hash() {
                Some(_) if rival.is_hidden(self.secrets) => {}
                Some(map) => {
                    for (name, item) in map.iter().filter(|(name, _)| member(value, name).is_none())
                    {
                        self.dropped(self.child(key, name), item);
                    }
                }
                None => self.dropped(key.to_owned(), rival),
            }
        }
    }

    fn list(&mut self, key: &str, items: &[Value], rivals: &[&Value]) {
        let by_index = matches!(self.merge, Merge::Deep(deep) if deep.merge_hash_arrays)
            && items.iter().all(|item| item.as_hash().is_some());
        for (index, item) in items.iter().enumerate() {
            let same_place = if by_index { rivals } else { &[] };
            let lists = same_place.iter().filter_map(|rival| rival.as_array());
            let rivals: Vec<_> = lists.filter_map(|list| list.get(index)).collect();
            self.visit(format!("{key}.{index}"), item, &rivals);
        }
        // A unique merge drops nothing, and lists that merge by index were compared above.
        if by_index || *self.merge == Merge::Unique {
            return;
        }
        for rival in rivals {
            let theirs = rival.as_array().unwrap_or(std::slice::from_ref(*rival));
            for item in theirs.iter().filter(|item| !items.contains(item)) {
                self.dropped(key.to_owned(), item);
            }
        }
    }

    fn child(&self, key: &str, name: &Value) -> String {
        let text = name.to_text(self.secrets);
        let needs_quotes = name.as_str().is_some_and(|text| {
            text.contains(['.', ' ']) || text.is_empty() || text.parse::<i64>().is_ok()
        });
        if needs_quotes { format!("{key}.\"{text}\"") } else { format!("{key}.{text}") }
    }
}
