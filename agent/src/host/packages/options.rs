//! Picks options out of a package's `install_options`, for a query that would refuse the others.

use std::ops::Deref;

/// The words that spell one of `flags`, or one of `with_value` and its value.
pub(super) fn pick<'a>(
    options: &'a [impl Deref<Target = str>],
    with_value: &[&str],
    flags: &[&str],
) -> Vec<&'a str> {
    let includes_value = |word: &str, name: &str| {
        let is_short = !name.starts_with("--");
        word.strip_prefix(name).is_some_and(|rest| is_short || rest.starts_with('='))
    };
    let (mut words, mut picked) = (options.iter().map(|word| &**word), Vec::new());
    while let Some(word) = words.next() {
        if with_value.contains(&word) {
            picked.push(word);
            picked.extend(words.next());
        } else if flags.contains(&word) || with_value.iter().any(|it| includes_value(word, it)) {
            picked.push(word);
        }
    }
    picked
}

#[cfg(test)]
mod tests {
    use super::pick;

    #[test]
    fn an_option_is_picked_in_each_spelling_with_its_value() {
        for (given, picked) in [
            ("--no-install-recommends -t backports -y", "-t backports"),
            ("-tbackports -t=backports", "-tbackports -t=backports"),
            ("--repo=a --repository-like --repo b --refresh", "--repo=a --repo b --refresh"),
            ("--allowerasing --target", ""),
        ] {
            let given: Vec<&str> = given.split(' ').collect();
            assert_eq!(pick(&given, &["-t", "--repo"], &["--refresh"]).join(" "), picked);
        }
    }
}
