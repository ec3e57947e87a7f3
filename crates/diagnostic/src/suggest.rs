//! Spelling suggestions.

/// Nobody types a longer name.
const LONGEST_NAME: usize = 1000;

/// The candidate that `name` is most likely a misspelling of.
pub fn closest<S: AsRef<str>>(name: &str, candidates: impl IntoIterator<Item = S>) -> Option<S> {
    if name.len() > LONGEST_NAME {
        return None;
    }
    let name = name.to_lowercase();
    let allowed = (name.chars().count() / 3).clamp(1, 4);
    candidates
        .into_iter()
        .filter(|candidate| candidate.as_ref().len() <= 4 * name.len() + 16)
        .map(|candidate| (distance(&name, &candidate.as_ref().to_lowercase()), candidate))
        .filter(|(distance, _)| *distance <= allowed)
        // The name breaks ties, so the answer does not depend on the candidates' order.
        .min_by(|a, b| (a.0, a.1.as_ref()).cmp(&(b.0, b.1.as_ref())))
        .map(|(_, candidate)| candidate)
}

/// Returns the edit distance. Its cost grows with the square of the length, so it is measured only
/// between the first and the last difference, and only if those are near each other.
fn distance(one: &str, other: &str) -> usize {
    const WIDEST: usize = 64;
    let same = |(a, b): (char, char)| (a == b).then_some(a.len_utf8());
    let start: usize = one.chars().zip(other.chars()).map_while(same).sum();
    let (one, other) = (&one[start..], &other[start..]);
    let end: usize = one.chars().rev().zip(other.chars().rev()).map_while(same).sum();
    let (one, other) = (&one[..one.len() - end], &other[..other.len() - end]);
    if one.len().max(other.len()) > WIDEST { usize::MAX } else { strsim::osa_distance(one, other) }
}

/// A hint that names the [`closest`] candidate.
pub fn did_you_mean<S: AsRef<str>>(
    name: &str,
    candidates: impl IntoIterator<Item = S>,
) -> Option<String> {
    closest(name, candidates).map(|found| format!("did you mean `{}`?", found.as_ref()))
}

#[cfg(test)]
mod tests {
    use super::closest;

    #[test]
    fn suggests_near_misses_only() {
        let names = ["owner", "group", "mode", "content"];
        assert_eq!(closest("onwer", names), Some("owner"));
        assert_eq!(closest("Contents", names), Some("content"));
        assert_eq!(closest("timeout", names), None);
    }
}
