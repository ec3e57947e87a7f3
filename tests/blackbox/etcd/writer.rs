//! A client that writes to the cluster all the time, from the lab's server.

use std::collections::BTreeSet;

use super::ask;
use crate::support::{Host, Site, eventually};

/// etcd's gateway takes base64, and any twelve digits are valid base64.
const WRITE: &str = r#"#!/bin/bash
cd /root/client
for ((count = 0; ; count++)); do
    key=$(printf %04d%08d $(($$ % 10000)) $count)
    if curl -fsS -m 2 --cacert own_ca.crt --cert k8s-api.crt --key k8s-api.key \
        "https://192.168.100.$((8 + count % 3)):2379/v3/kv/put" -d "{\"key\": \"$key\"}" | grep -q revision; then
        echo "$key" >>acknowledged
    fi
    sleep 0.2
done
"#;

pub struct Writer(Host);

impl Writer {
    pub fn start(site: &Site) -> Self {
        let (client, member) = (site.host("server"), site.host("k8s-cp1"));
        for file in ["own_ca.crt", "k8s-api.crt", "k8s-api.key"] {
            client
                .write(&format!("/root/client/{file}"), member.read(&format!("/etc/etcd/{file}")));
        }
        client.write("/root/client/write", WRITE);
        client
            .ok(": >/root/client/acknowledged; systemd-run --collect -u writer /root/client/write");
        let writer = Self(client);
        writer.writes_on();
        writer
    }

    fn acknowledged(&self) -> Vec<String> {
        self.0.read("/root/client/acknowledged").lines().map(Into::into).collect()
    }

    fn writes_on(&self) {
        let before = self.acknowledged().len();
        eventually("writes are acknowledged", || self.acknowledged().len() >= before + 3);
    }

    /// Asserts that each of these members has every write that was acknowledged.
    #[track_caller]
    pub fn lost_nothing(self, site: &Site, members: &[&str]) {
        self.writes_on();
        let acknowledged = self.acknowledged();
        for name in members {
            let all = r#"{"key": "AA==", "range_end": "AA==", "keys_only": true}"#;
            let answer = ask(&site.host(name), "kv/range", all);
            let kept = answer["kvs"].as_array().unwrap().iter();
            let kept: BTreeSet<_> = kept.map(|it| it["key"].as_str().unwrap()).collect();
            let lost: Vec<_> = acknowledged.iter().filter(|it| !kept.contains(&***it)).collect();
            assert!(lost.is_empty(), "{name} lacks {lost:?}");
        }
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.0.sh("systemctl stop writer; rm -r /root/client");
    }
}
