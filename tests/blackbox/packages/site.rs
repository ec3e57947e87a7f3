//! A lab node for each package manager, with a local repository that tests fill.
//!
//! The nodes are shared, so each test keeps to package names of its own.

use std::ops::Deref;

use crate::support::lab::{self, Shared};
use crate::support::{self, Host, Output};

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Family {
    Apt,
    Dnf,
}

pub struct Site {
    pub family: Family,
    host: Shared,
}

impl Deref for Site {
    type Target = Host;

    fn deref(&self) -> &Host {
        &self.host
    }
}

/// Gives the node of each family in turn, or none without root.
pub fn both() -> impl Iterator<Item = Site> {
    [apt, dnf].into_iter().filter_map(|site| site())
}

pub fn apt() -> Option<Site> {
    let host = lab::shared("apt", |host| {
        host.compared = state;
        host.install("apt-utils gnupg python3 strace");
        host.ok("mkdir /srv/repo; dpkg --add-architecture i386");
        host.write("/etc/apt/sources.list", "deb [trusted=yes] file:/srv/repo ./\n");
    })?;
    Some(Site { family: Family::Apt, host })
}

pub fn dnf() -> Option<Site> {
    let host = lab::shared("dnf", |host| {
        host.compared = state;
        become_red_hat(host);
        // rpm's database starts empty, and every script requires a shell.
        let shell = Pkg::new("shell", "1-1").with("Provides", "/bin/sh");
        host.ok(&format!("rpm --install {}", shell.build(host, Family::Dnf, "/srv")));
    })?;
    Some(Site { family: Family::Dnf, host })
}

/// Makes a Debian node one whose packages are dnf's, from `/srv/repo`.
pub fn become_red_hat(host: &Host) {
    host.install("createrepo-c dnf dnf-plugins-core gnupg rpm");
    // Debian ships all plugins in one package, and one of them adds a repository of its own.
    host.ok(
        "find /usr/lib/python3/dist-packages/dnf-plugins -type f ! -name 'versionlock*' -delete",
    );
    host.write("/etc/rpm/macros.db", "%_dbpath /var/lib/rpm\n");
    host.write("/etc/dnf/vars/releasever", "7\n");
    host.ok("rm /etc/os-release /etc/debian_version; mkdir -p /etc/yum.repos.d /srv/repo");
    host.write("/etc/yum.repos.d/local.repo", "[local]\nbaseurl=file:///srv/repo\ngpgcheck=0\n");
    host.write("/etc/os-release", "ID=centos\nID_LIKE=\"rhel fedora\"\nVERSION_ID=7\n");
}

impl Site {
    pub fn pick<T>(&self, apt: T, dnf: T) -> T {
        if self.family == Family::Apt { apt } else { dnf }
    }

    /// Adds packages to the repository, without the node's lists knowing of it.
    pub fn publish(&self, packages: &[Pkg]) {
        packages.iter().for_each(|package| drop(package.build(self, self.family, "/srv/repo")));
        self.index("/srv/repo");
    }

    pub fn index(&self, dir: &str) {
        // HTTP dates count in seconds, so two indexes made in the same second would look the same.
        let apt = "time=$(($(stat -c %Y Release 2>/dev/null || echo 1000000000) + 1))
                   rm -f Release; apt-ftparchive packages . >Packages
                   apt-ftparchive release . >/tmp/Release; mv /tmp/Release .
                   touch -d @$time Release Packages";
        self.ok(&format!("cd {dir}; {}", self.pick(apt, "createrepo_c --quiet .")));
    }

    pub fn offer(&self, packages: &[Pkg]) {
        self.publish(packages);
        self.ok(self.pick("apt-get -q update", "rm -rf /var/cache/dnf/*"));
    }

    /// Installs packages without cm, and without offering them.
    pub fn preinstall(&self, packages: &[Pkg]) {
        let files: Vec<String> =
            packages.iter().map(|it| it.build(self, self.family, "/tmp")).collect();
        self.ok(&format!("{} --install {}", self.pick("dpkg", "rpm"), files.join(" ")));
    }

    /// The installed versions of a package, with spaces between them.
    pub fn installed(&self, name: &str) -> String {
        let query = self.pick(
            r"dpkg-query -W -f '${db:Status-Status} ${Version}\n'",
            r"rpm -q --qf 'installed %{EVR}\n'",
        );
        self.ok(&format!("{query} {name} | sed -n 's/^installed //p' | sort | xargs"))
    }

    /// Applies resources that must fail, and change nothing else.
    #[track_caller]
    pub fn fails(&self, resources: &str) -> Output {
        self.apply(resources, "").exits(4)
    }

    pub fn wait_until_idle(&self) {
        let find = format!("pgrep -x {}", self.pick("apt-get", "dnf"));
        support::eventually("the transaction ends", || self.sh(&find).code == 1);
    }

    /// Serves a directory on the node's loopback until the node ends, and gives its URL.
    pub fn serve(&self, dir: &str, port: u16) -> String {
        self.ok(&format!(
            "mkdir -p {dir}; systemd-run -q python3 -m http.server -b 127.0.0.1 -d {dir} {port}"
        ));
        let url = format!("http://127.0.0.1:{port}");
        support::eventually("the server answers", || self.sh(&format!("curl -s {url}")).code == 0);
        url
    }
}

/// Even a query touches rpm's and dnf's databases, so they are compared by what they hold.
pub fn state(host: &Host) -> String {
    let files = host.state(&["/usr", "/srv", "/var/lib/rpm", "/var/lib/dnf"]);
    files + "\n" + &host.ok("test ! -d /var/lib/rpm || rpm -qa --qf '%{NEVRA} %{INSTALLTID}\n'")
}

/// A package that can be built for either family.
#[derive(Clone)]
pub struct Pkg {
    name: String,
    version: String,
    architecture: Option<&'static str>,
    fields: Vec<(&'static str, String)>,
    /// A path, and the command that prints its content. What is in `/etc` is configuration.
    files: Vec<(String, String)>,
    after_install: String,
    before_removal: String,
}

impl Pkg {
    pub fn new(name: &str, version: &str) -> Self {
        Self {
            name: name.into(),
            version: version.into(),
            architecture: None,
            fields: Vec::new(),
            files: Vec::new(),
            after_install: String::new(),
            before_removal: String::new(),
        }
    }

    /// Sets a field, by its Debian name.
    pub fn with(mut self, field: &'static str, value: &str) -> Self {
        self.fields.push((field, value.into()));
        self
    }

    pub fn architecture(self, architecture: &'static str) -> Self {
        Self { architecture: Some(architecture), ..self }
    }

    pub fn file(mut self, path: &str, content: &str) -> Self {
        self.files.push((path.into(), format!("cat <<'CONTENT'\n{content}\nCONTENT")));
        self
    }

    /// Adds a file that is a copy of one on the node.
    pub fn copy(mut self, path: &str, from: &str) -> Self {
        self.files.push((path.into(), format!("cat {from}")));
        self
    }

    pub fn after_install(self, script: &str) -> Self {
        Self { after_install: script.into(), ..self }
    }

    pub fn before_removal(self, script: &str) -> Self {
        Self { before_removal: script.into(), ..self }
    }

    /// Builds the package into `dir` on the node, and gives the file's path.
    pub fn build(&self, host: &Host, family: Family, dir: &str) -> String {
        let mut script = format!("mkdir -p {dir}; cd $(mktemp -d); mkdir root\n");
        for (path, content) in &self.files {
            let mode = if path.starts_with("/opt") { 755 } else { 644 };
            script += &format!("{{ {content}\n}} | install -D -m {mode} /dev/stdin root{path}\n");
        }
        let (name, version) = (&self.name, self.version.replace(':', "_"));
        let stem = format!("{dir}/{name}_{version}_{}", self.architecture.unwrap_or("all"));
        let (file, build) = match family {
            Family::Apt => (format!("{stem}.deb"), self.deb()),
            Family::Dnf => (format!("{stem}.rpm"), self.rpm()),
        };
        host.ok(&format!("{script}{build}\nmv built {file}; rm -r $PWD"));
        file
    }

    fn deb(&self) -> String {
        let Self { name, version, .. } = self;
        let architecture = self.architecture.unwrap_or("all");
        let fields: String =
            self.fields.iter().map(|(it, value)| format!("{it}: {value}\n")).collect();
        let mut script = format!(
            "mkdir root/DEBIAN; cat >root/DEBIAN/control <<'END'\nPackage: {name}\n\
             Version: {version}\nArchitecture: {architecture}\n{fields}Maintainer: none\n\
             Description: a test\nEND\n\
             test ! -d root/etc || find root/etc -type f -printf '/etc/%P\\n' >root/DEBIAN/conffiles\n"
        );
        for (name, body) in [("postinst", &self.after_install), ("prerm", &self.before_removal)] {
            script += &format!(
                "install /dev/stdin root/DEBIAN/{name} <<'END'\n#!/bin/sh\nset -e\n{body}\nEND\n"
            );
        }
        script + "dpkg-deb -Znone --build root built"
    }

    fn rpm(&self) -> String {
        let (epoch, rest) = self.version.split_once(':').unwrap_or(("", &self.version));
        let (version, release) = rest.split_once('-').unwrap();
        let mut spec = format!(
            "Name: {}\nVersion: {version}\nRelease: {release}\nSummary: a test\nLicense: none\n\
             AutoReqProv: no\n",
            self.name
        );
        if !epoch.is_empty() {
            spec += &format!("Epoch: {epoch}\n");
        }
        for (field, value) in &self.fields {
            spec += &format!("{}: {value}\n", field.replace("Depends", "Requires"));
        }
        spec += "%description\na test\n";
        for (section, body) in [("post", &self.after_install), ("preun", &self.before_removal)] {
            if !body.is_empty() {
                spec += &format!("%{section}\nset -e\n{body}\n");
            }
        }
        spec += "%files\n";
        for (path, _) in &self.files {
            let kind = if path.starts_with("/etc") { "%config(noreplace) " } else { "" };
            spec += &format!("{kind}{path}\n");
        }
        format!(
            "cat >spec <<'END'\n{spec}END\n\
             rpmbuild --quiet -bb --target {} --buildroot $PWD/root -D \"_topdir $PWD\" \
               -D '_build_id_links none' -D '_binary_payload w0.ufdio' spec\n\
             mv RPMS/*/*.rpm built",
            self.architecture.unwrap_or("noarch")
        )
    }
}
