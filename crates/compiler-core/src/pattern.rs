//! Regular expressions, as types, filters and site.yaml take them.

use std::sync::OnceLock;

use regex::{Regex, RegexBuilder};
use regex_automata::hybrid::dfa::DFA;
use regex_syntax::ast::{self, Ast, ClassPerlKind, ClassSetItem, Flag};
use regex_syntax::hir::{Hir, HirKind};

use crate::limits::{PATTERN_BYTES, PATTERN_CLASSES, SEARCH_STEPS};
use crate::meter::{self, Limit};

const COMPILED_BYTES: usize = 2 << 20;

/// A search of this much text is quick with any pattern that fits in [`COMPILED_BYTES`].
const SHORT_TEXT: usize = 256;

/// Matching takes time linear in the text, so there is no look-around and no back-reference.
#[derive(Debug, Clone)]
pub struct Pattern {
    regex: Regex,
    /// The most steps that a search can take for each byte of text.
    width: OnceLock<usize>,
}

impl Pattern {
    pub fn new(source: &str) -> Result<Self, String> {
        // Patterns brought from Puppet often end in Ruby's `\Z`.
        let source = match source.strip_suffix(r"\Z").filter(|rest| !rest.ends_with('\\')) {
            Some(rest) => format!(r"{rest}\n?\z"),
            None => source.to_owned(),
        };
        if source.len() > PATTERN_BYTES || folded_classes(&source) > PATTERN_CLASSES {
            return Err(format!(
                "the regular expression is too large: it may have {} KiB, and {PATTERN_CLASSES} \
                 wide classes if it ignores case",
                PATTERN_BYTES >> 10
            ));
        }
        let regex = RegexBuilder::new(&source).size_limit(COMPILED_BYTES).build();
        regex.map(|regex| Self { regex, width: OnceLock::new() }).map_err(|error| {
            let error = error.to_string();
            let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
            format!("the regular expression is not valid: {cause}")
        })
    }

    pub fn as_str(&self) -> &str {
        self.regex.as_str()
    }

    /// A search that cannot end in time ends the compile, and does not match.
    pub fn is_match(&self, text: &str) -> bool {
        let found = self.try_match(text).map_err(meter::stop);
        found.is_ok_and(|found| found && !meter::has_run_out())
    }

    pub fn try_match(&self, text: &str) -> Result<bool, Limit> {
        match self.for_text(text) {
            Ok(regex) => Ok(!meter::has_run_out() && regex.is_match(text)),
            Err(limit) => self.match_in_steps(text).ok_or(limit),
        }
    }

    /// Checks the meter at each byte. Gives `None` if it has run out, or if `\b` meets a byte beyond ASCII.
    fn match_in_steps(&self, text: &str) -> Option<bool> {
        let config = DFA::config().unicode_word_boundary(true).skip_cache_capacity_check(true);
        let dfa = DFA::builder().configure(config).build(self.as_str()).ok()?;
        let (mut cache, input) = (dfa.create_cache(), regex_automata::Input::new(text));
        let mut state = dfa.start_state_forward(&mut cache, &input).ok()?;
        for byte in text.bytes() {
            state = dfa.next_state(&mut cache, state, byte).ok()?;
            if state.is_quit() || meter::has_run_out() {
                return None;
            }
            if state.is_match() {
                return Some(true);
            }
        }
        dfa.next_eoi_state(&mut cache, state).ok().map(|state| state.is_match())
    }

    /// The regex, if one search of `text` is sure to be short. Nothing can interrupt its search.
    pub fn for_text(&self, text: &str) -> Result<&Regex, Limit> {
        let width = || {
            let states = regex_syntax::parse(self.as_str()).map_or(usize::MAX, |it| states(&it));
            // Each state carries a copy of the groups.
            states.saturating_mul(1 + self.regex.captures_len() / 16)
        };
        let is_short = text.len() <= SHORT_TEXT && self.regex.captures_len() < 16
            || text.len().saturating_mul(*self.width.get_or_init(width)) <= SEARCH_STEPS;
        if is_short { Ok(&self.regex) } else { Err(Limit::Search) }
    }
}

/// Counts the wide classes of a pattern that ignores case anywhere. Folding one takes milliseconds, and comes
/// before the limit on the compiled size.
fn folded_classes(source: &str) -> usize {
    #[derive(Default)]
    struct Count {
        folds_case: bool,
        wide: usize,
    }

    impl ast::Visitor for Count {
        type Output = usize;
        type Err = std::convert::Infallible;

        fn visit_pre(&mut self, part: &Ast) -> Result<(), Self::Err> {
            let flags = match part {
                Ast::Flags(set) => Some(&set.flags),
                Ast::Group(group) => group.flags(),
                _ => None,
            };
            self.folds_case |=
                flags.is_some_and(|it| it.flag_state(Flag::CaseInsensitive) == Some(true));
            self.wide += usize::from(matches!(part, Ast::ClassUnicode(_)));
            Ok(())
        }

        fn visit_class_set_item_pre(&mut self, item: &ClassSetItem) -> Result<(), Self::Err> {
            self.wide += usize::from(match item {
                ClassSetItem::Range(range) => range.end.c > '\u{24f}',
                ClassSetItem::Ascii(class) => class.negated,
                ClassSetItem::Perl(class) => class.negated || class.kind == ClassPerlKind::Word,
                ClassSetItem::Unicode(_) | ClassSetItem::Bracketed(_) => true,
                _ => false,
            });
            Ok(())
        }

        // Each operator folds both of its sides again.
        fn visit_class_set_binary_op_pre(
            &mut self,
            _: &ast::ClassSetBinaryOp,
        ) -> Result<(), Self::Err> {
            self.wide += 1;
            Ok(())
        }

        fn finish(self) -> Result<usize, Self::Err> {
            Ok(if self.folds_case { self.wide } else { 0 })
        }
    }

    let Ok(parsed) = ast::parse::Parser::new().parse(source) else { return 0 };
    let Ok(count) = ast::visit(&parsed, Count::default());
    count
}

/// Counts the characters and classes of a pattern, with its counted repetitions written out.
fn states(pattern: &Hir) -> usize {
    match pattern.kind() {
        HirKind::Empty | HirKind::Look(_) | HirKind::Class(_) => 1,
        HirKind::Literal(literal) => literal.0.len(),
        HirKind::Capture(group) => states(&group.sub).saturating_add(1),
        HirKind::Repetition(it) => {
            states(&it.sub).saturating_mul(it.max.unwrap_or(it.min).max(1) as usize)
        }
        HirKind::Concat(parts) | HirKind::Alternation(parts) => {
            parts.iter().map(states).fold(0, usize::saturating_add)
        }
    }
}
