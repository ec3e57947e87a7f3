//! What this host is called, by its own files alone. No resolver is asked.

/// Returns the host name as the kernel has it.
pub fn own() -> String {
    nix::unistd::gethostname().unwrap_or_default().to_string_lossy().into_owned()
}

/// Returns the host name with its domain, if it has one.
pub fn full() -> String {
    let [hosts, resolv_conf] = ["/etc/hosts", "/etc/resolv.conf"]
        .map(|path| String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()).into_owned());
    full_name(&own(), &hosts, &resolv_conf)
}

/// The kernel's name if it has a domain, else the one in the hosts file, else the resolver's domain.
fn full_name(name: &str, hosts: &str, resolv_conf: &str) -> String {
    if name.contains('.') {
        return name.to_owned();
    }
    let canonical = hosts.lines().find_map(|line| {
        let mut names = line.split('#').next()?.split_whitespace().skip(1).peekable();
        let first = *names.peek()?;
        if names.any(|each| each.eq_ignore_ascii_case(name)) { Some(first) } else { None }
    });
    let setting = |keyword| {
        resolv_conf.lines().find_map(|line| {
            let mut words = line.split_whitespace();
            words.next().filter(|first| *first == keyword).and(words.next())
        })
    };
    let in_hosts = canonical.and_then(|full| full.strip_prefix(name)?.strip_prefix('.'));
    // systemd-resolved writes `search .` when there is no domain.
    let domain = in_hosts.or(setting("domain")).or(setting("search")).unwrap_or_default();
    format!("{name}.{domain}").trim_end_matches('.').to_owned()
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_domain_comes_from_the_first_source_that_has_one() {
        for (name, hosts, resolv_conf, expected) in [
            ("web.a", "10.0.0.1 web.b web", "domain c", "web.a"),
            ("web", "# 1 web.x web\n10.0.0.1 web.b web # db", "domain c", "web.b"),
            ("web", "127.0.0.1 localhost web", "search d e\ndomain c", "web.c"),
            ("web", "10.0.0.1 website.b web", "search d. e", "web.d"),
            ("web", "", "search .", "web"),
            ("web", "", "", "web"),
        ] {
            assert_eq!(super::full_name(name, hosts, resolv_conf), expected);
        }
    }
}
