//! What holds for any values.

use cm_puppet_value::{Type, new};
use cm_value::Value;
use cm_value::testing::{any_value, check, nested};
use proptest::prelude::*;

use super::evaluator::{Evaluator, SECRET};
use crate::{Call, Context, Interrupt};

#[test]
fn a_value_has_its_detailed_type_and_the_generalized_form_of_that() {
    let leaf = prop_oneof![
        Just(Value::NULL),
        any::<i64>().prop_map(Value::from),
        "[ab]{0,2}".prop_map(Value::from)
    ]
    .boxed();
    check(200, nested(leaf.clone(), leaf), |value| {
        let detailed = Type::infer(&value);
        assert!(
            detailed.matches(&value).unwrap() && detailed.generalize().matches(&value).unwrap()
        );
        assert_eq!(Type::Data.matches(&value), Ok(Type::Data.includes(&detailed)));
    });
}

#[test]
fn no_function_or_constructor_panics_or_shows_a_secret() {
    let evaluator = Evaluator::with_aliases();
    let secret = Value::from(SECRET).into_secret();
    let argument = prop_oneof![any_value(), Just(secret.clone()), Just(Value::from(vec![secret]))];
    let made = "Integer Float Numeric String Array Hash Binary Regexp Type \
                Timespan Timestamp SemVer SemVerRange URI Error";
    check(100, prop::collection::vec(argument, 0..4), |arguments| {
        let call = Call { context: &evaluator, arguments: &arguments, block: None };
        // A range between two random words has a million items, which takes too long here.
        let stdlib = crate::stdlib::names().map(|(name, _)| name).filter(|name| *name != "range");
        let names = crate::core_names().chain(stdlib);
        let results = names.map(|name| evaluator.call(name, &arguments, None));
        let values =
            made.split(' ').map(|name| new(&Type::built_in(name).unwrap(), &arguments, &call));
        for outcome in results.chain(values.map(|value| value.map_err(Interrupt::Error))) {
            assert!(!format!("{outcome:?}").to_lowercase().contains(SECRET), "{outcome:?}");
        }
    });
}
