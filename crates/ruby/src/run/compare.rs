//! Equality, order, and the keys of hashes. A comparison makes nothing, and so nothing secret.

use std::cmp::Ordering;
use std::hash::BuildHasher;

use cm_value::Kind;
use foldhash::fast::FixedState;

use super::Ruby;
use crate::class::Class;
use crate::heap::{Content, Key, Object, Range};
use crate::stop::{Result, Stop};

pub type Comparison<'a> = &'a mut dyn FnMut(&mut Ruby, Object, Object) -> Result<Ordering>;

impl Ruby<'_> {
    /// `a == b`.
    pub(super) fn equal(&mut self, a: Object, b: Object) -> Result<bool> {
        match (a, self.heap.content(a)) {
            (Object::Instance(_), _) | (_, Content::Library(_)) if a != b => {
                Ok(self.send_public(a, "==", &[b])?.is_true())
            }
            _ => self.builtin_equal(a, b),
        }
    }

    /// `==` as the core classes have it.
    pub(super) fn builtin_equal(&mut self, a: Object, b: Object) -> Result<bool> {
        if a == b {
            return Ok(true);
        }
        Ok(match (a, b, self.heap.content(a), self.heap.content(b)) {
            (Object::String(_), Object::String(_), a, b) => a.view() == b.view(),
            (_, _, Content::Symbol(a), Content::Symbol(b)) => a == b,
            (Object::Array(_), Object::Array(_), ..) => {
                if self.items(a)?.len() != self.items(b)?.len() {
                    return Ok(false);
                }
                let (a, b) = (self.list(a)?, self.list(b)?);
                self.all_equal(&a, &b)?
            }
            (Object::Hash(_), Object::Hash(_), ..) | (_, _, Content::Set(_), Content::Set(_)) => {
                self.entry_count(a)? == self.entry_count(b)? && self.is_within(a, b)?
            }
            (Object::Rich(_), Object::Rich(_), Content::Shared(a), Content::Shared(b)) => a == b,
            (_, _, Content::Regexp(a), Content::Regexp(b)) => a == b,
            (_, _, &Content::Range(a), &Content::Range(b)) => {
                a.is_exclusive == b.is_exclusive
                    && self.all_equal(&[a.start, a.end], &[b.start, b.end])?
            }
            (_, _, Content::Match(_), Content::Match(_)) => return Err(self.cannot_compare(a)),
            _ => match (self.peek_number(a), self.peek_number(b)) {
                (Some(a), Some(b)) => a.compare(&b) == Some(Ordering::Equal),
                _ => false,
            },
        })
    }

    fn cannot_compare(&self, object: Object) -> Stop {
        Stop::unsupported(format_args!("comparing {}", self.describe(object)))
    }

    fn all_equal(&mut self, a: &[Object], b: &[Object]) -> Result<bool> {
        self.nested(|ruby| {
            for (a, b) in a.iter().zip(b) {
                ruby.step()?;
                if !ruby.equal(*a, *b)? {
                    return Ok(false);
                }
            }
            Ok(true)
        })
    }

    /// Whether each entry of one hash or set is in another.
    pub(super) fn is_within(&mut self, part: Object, whole: Object) -> Result<bool> {
        self.nested(|ruby| {
            for (key, value) in ruby.entries(part)? {
                ruby.step()?;
                match ruby.lookup(whole, key)? {
                    Some(other) if ruby.equal(value, other)? => {}
                    _ => return Ok(false),
                }
            }
            Ok(true)
        })
    }

    /// `pattern === object`.
    pub(super) fn matches(&mut self, pattern: Object, object: Object) -> Result<bool> {
        match pattern {
            Object::Class(_) | Object::Other(_) | Object::Instance(_) | Object::Rich(_) => {
                Ok(self.send_public(pattern, "===", &[object])?.is_true())
            }
            _ => self.builtin_equal(pattern, object),
        }
    }

    /// `a <=> b`.
    pub(super) fn compare(&mut self, a: Object, b: Object) -> Result<Option<Ordering>> {
        Ok(match (a, b, self.heap.content(a), self.heap.content(b)) {
            (Object::String(_), Object::String(_), a, b) => {
                a.view().zip(b.view()).map(|(a, b)| a.bytes().cmp(b.bytes()))
            }
            (_, _, Content::Symbol(a), Content::Symbol(b)) => Some(a.cmp(b)),
            (Object::Array(_), Object::Array(_), ..) => {
                self.nested(|ruby| ruby.compare_items(a, b))?
            }
            (Object::String(_) | Object::Symbol(_) | Object::Array(_), ..) => None,
            _ => match self.peek_number(a) {
                Some(a) => self.peek_number(b).and_then(|b| a.compare(&b)),
                None => {
                    let sign = self.send_public(a, "<=>", &[b])?;
                    if sign.is_nil() { None } else { Some(self.ordering_of(sign)?) }
                }
            },
        })
    }

    fn compare_items(&mut self, a: Object, b: Object) -> Result<Option<Ordering>> {
        let mut index = 0;
        loop {
            match (self.items(a)?.get(index).copied(), self.items(b)?.get(index).copied()) {
                (Some(a), Some(b)) => match self.compare(a, b)? {
                    Some(Ordering::Equal) => self.step()?,
                    other => return Ok(other),
                },
                (a, b) => return Ok(Some(a.is_some().cmp(&b.is_some()))),
            }
            index += 1;
        }
    }

    /// Reads what `<=>` or a block that compares has given.
    pub(super) fn ordering_of(&self, sign: Object) -> Result<Ordering> {
        if !sign.is_nil() && self.peek_number(sign).is_none() {
            return Err(Stop::refusal("a comparison that gives no number"));
        }
        let ordering = self.peek_number(sign).and_then(|sign| sign.to_float().partial_cmp(&0.0));
        ordering.ok_or_else(|| Stop::argument_error("comparison failed"))
    }

    /// As [`Self::compare`], where the two must have an order.
    pub(super) fn order(&mut self, a: Object, b: Object) -> Result<Ordering> {
        self.compare(a, b)?.ok_or_else(|| {
            let (a, b) = (self.class_name_of(a), self.literal_or_class(b));
            Stop::argument_error(format!("comparison of {a} with {b} failed"))
        })
    }

    /// Sorts pairs by their first part. Like the `qsort_r` of glibc, which Ruby uses, this is a
    /// merge sort that halves from the top. So ties keep their order, and a block that is no true
    /// order still gives Ruby's result.
    pub(super) fn sort(
        &mut self,
        pairs: &mut [(Object, Object)],
        compare: Comparison,
    ) -> Result<()> {
        self.merge_sort(pairs, &mut Vec::new(), compare)
    }

    fn merge_sort(
        &mut self,
        pairs: &mut [(Object, Object)],
        merged: &mut Vec<(Object, Object)>,
        compare: Comparison,
    ) -> Result<()> {
        if pairs.len() < 2 {
            return Ok(());
        }
        let (left, right) = pairs.split_at_mut(pairs.len() / 2);
        self.merge_sort(left, merged, compare)?;
        self.merge_sort(right, merged, compare)?;
        let (mut left, mut right) = (&*left, &*right);
        merged.clear();
        while let ([a, after_a @ ..], [b, after_b @ ..]) = (left, right) {
            self.step()?;
            if compare(self, a.0, b.0)?.is_le() {
                merged.push(*a);
                left = after_a;
            } else {
                merged.push(*b);
                right = after_b;
            }
        }
        // What is left of the right half is in its place already.
        merged.extend_from_slice(left);
        pairs.iter_mut().zip(merged.iter()).for_each(|(slot, pair)| *slot = *pair);
        Ok(())
    }

    /// What a hash finds an object by. Two objects have the same key if they are `eql?`.
    pub(super) fn key(&mut self, object: Object) -> Result<Key> {
        Ok(match (object.unmarked(), self.heap.content(object)) {
            (Object::Nil, _) => Key::Nil,
            (Object::Bool(flag), _) => Key::Bool(flag),
            (Object::Int(number), _) => Key::Int(number),
            (Object::Float(number), _) => Key::Float(number.to_bits()),
            (Object::Class(class), _) => Key::Class(class),
            (Object::Array(_), _) => {
                let items = self.list(object)?;
                Key::Parts(Class::Array, self.keys(&items)?)
            }
            (Object::Hash(_), _) | (_, Content::Set(_)) => {
                let class = if let Object::Hash(_) = object { Class::Hash } else { Class::Set };
                let mut entries = Vec::new();
                for (key, value) in self.entries(object)? {
                    entries.push(Key::Parts(class, self.keys(&[key, value])?));
                }
                entries.sort_by_cached_key(|entry| FixedState::default().hash_one(entry));
                Key::Parts(class, entries.into())
            }
            (Object::Rich(_), Content::Shared(value)) => Key::Rich(Box::new(value.clone())),
            (_, Content::Shared(value)) if let Kind::Str(text) = value.kind() => {
                Key::Text(text.clone())
            }
            (_, content) if let Some(view) = content.view() => {
                self.weigh(view.bytes().len())?;
                view.as_str().map_or_else(
                    || Key::Bytes(Class::String, view.bytes().into()),
                    |text| Key::Text(text.into()),
                )
            }
            (_, Content::Symbol(name)) => Key::Symbol(name.clone()),
            (_, Content::Big(number)) => {
                Key::Bytes(Class::Integer, number.to_signed_bytes_le().into())
            }
            (_, Content::Regexp(regexp)) => {
                Key::Bytes(Class::Regexp, regexp.inspect().as_bytes().into())
            }
            (_, &Content::Range(Range { start, end, is_exclusive })) => {
                Key::Parts(Class::Range, self.keys(&[start, end, Object::Bool(is_exclusive)])?)
            }
            (_, Content::Library(own)) if let Some(bytes) = own.key() => {
                Key::Bytes(own.class(), bytes)
            }
            (Object::Instance(id), _) | (Object::Other(id), Content::Proc(_)) => Key::Identity(id),
            _ => return Err(self.cannot_compare(object)),
        })
    }

    fn keys(&mut self, objects: &[Object]) -> Result<Box<[Key]>> {
        self.weigh(objects.len() * size_of::<Key>())?;
        self.nested(|ruby| objects.iter().map(|object| ruby.key(*object)).collect())
    }
}
