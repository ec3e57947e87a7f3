//! What tests of rolling restarts ask of a lab.

use serde_json::Value;

use super::{Host, Output, Site};

/// Notes, from systemd's journals, when the members of a group were down.
pub struct Outages {
    unit: &'static str,
    hosts: Vec<Host>,
    since: u64,
}

impl Outages {
    /// Starts watching the members, which must all be up.
    pub fn watch(site: &Site, unit: &'static str, members: &[&str]) -> Self {
        let hosts: Vec<Host> = members.iter().map(|name| site.host(name)).collect();
        let since = hosts[0].ok("date +%s%6N").parse().unwrap();
        Self { unit, hosts, since }
    }

    /// How often each member went down. No two may have been down at the same moment.
    #[track_caller]
    pub fn one_at_a_time(&self) -> Vec<usize> {
        const STOPPING: &str = "de5b426a63be47a7b6ac3eaac82e2f6f";
        const FAILED: &str = "d9b373ed55a64feb8242e02dbe79a49c";
        const STARTED: &str = "39f53479d3a045ac8e11786248231fbf";
        let mut events = Vec::new();
        for (member, host) in self.hosts.iter().enumerate() {
            let query = format!("journalctl --sync; journalctl -q -o json UNIT={}", self.unit);
            for line in host.ok(&query).lines() {
                let entry: Value = serde_json::from_str(line).unwrap();
                let time = entry["_SOURCE_REALTIME_TIMESTAMP"].as_str().unwrap();
                let is_down = match entry["MESSAGE_ID"].as_str() {
                    Some(STOPPING | FAILED) => true,
                    Some(STARTED) => false,
                    _ => continue,
                };
                events.push((time.parse::<u64>().unwrap(), member, is_down));
            }
        }
        events.retain(|event| event.0 >= self.since);
        events.sort();
        let (mut down, mut counts) = (None, vec![0; self.hosts.len()]);
        for &(_, member, is_down) in &events {
            if is_down {
                assert!(down.is_none_or(|it| it == member), "two were down: {events:?}");
                counts[member] += usize::from(down.replace(member).is_none());
            } else if down == Some(member) {
                down = None;
            }
        }
        counts
    }
}

impl Site {
    /// `cm`, as the operator of the lab's server.
    #[track_caller]
    pub fn cm(&self, arguments: &str) -> Output {
        self.lab(&format!("exec server cm {arguments}"))
    }

    /// The lab's one rollout group.
    #[track_caller]
    pub fn rollout(&self) -> Value {
        self.cm("rollout status --json").succeeds().json()[0].clone()
    }

    /// Runs these nodes' agents at once, until none is pending. That takes one run, unless a busy
    /// machine makes one of them late.
    #[track_caller]
    pub fn roll(&self, nodes: &str) -> Output {
        let mut output = self.lab(&format!("run --detailed-exitcodes {nodes}")).exits(2);
        for _ in 0..5 {
            if !output.stdout.contains("pending") {
                return output;
            }
            output = self.lab(&format!("run {nodes}")).succeeds();
        }
        panic!("it stays pending:\n{output}");
    }
}
