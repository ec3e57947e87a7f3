//! Rewrites a mode so that it means to cm, which follows chmod, what it means to Puppet.

use std::borrow::Cow;

/// The error completes "`mode` of RESOURCE …". What is no mode at all is left for cm's type to refuse.
pub fn translate(mode: &str) -> Result<Cow<'_, str>, &'static str> {
    if mode.bytes().all(|byte| byte.is_ascii_digit()) {
        let is_short = (1..3).contains(&mode.len());
        return Ok(if is_short { format!("{mode:0>4}").into() } else { mode.into() });
    }
    let mut has_changed_x = false;
    for clause in mode.split(',') {
        let Some(start) = clause.find(['+', '-', '=']) else { continue };
        let (who, actions) = clause.split_at(start);
        let reaches_others = who.is_empty() || who.contains(['o', 'a']);
        if actions.contains(['u', 'g', 'o']) {
            return Err("copies permissions, which cm cannot do");
        } else if actions.contains(if reaches_others { 's' } else { 't' }) {
            return Err("would change the sticky bit in Puppet, and not in chmod");
        } else if actions.contains('X') && has_changed_x {
            return Err(
                "has an `X` after a change of `x`, which Puppet and chmod read differently",
            );
        }
        has_changed_x |= actions.contains(['x', '=']);
    }
    // Puppet's `=` leaves the setuid, setgid and sticky bits alone.
    Ok(if mode.contains('=') { mode.replace('=', "-rwx+").into() } else { mode.into() })
}
