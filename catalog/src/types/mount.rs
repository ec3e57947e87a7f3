use std::path::Path;
use std::sync::Arc;

use super::{Implied, Kind, ResourceType};
use crate::attribute::{AbsolutePath, List, attributes, checked_text, keywords};

attributes! {
    /// A file system's line in /etc/fstab, and whether it is mounted. The title is its mount
    /// point, which is made if it is missing. It is mounted first and written down after, so a
    /// mount that fails cannot spoil the next boot. A refresh remounts it. What is really mounted
    /// is compared in every run: its device, bind source or subvolume, its flags such as `ro`, and
    /// options such as the `size` of a tmpfs. cm never covers another mount, and replaces a file
    /// system only if that is the one which the old line describes. For swap, declare a `.swap` unit.
    pub struct Mount {
        /// `present`, the default, manages only the line. `mounted` and `unmounted` also have the
        /// line. `absent` unmounts it and removes the line.
        ensure: MountEnsure,
        /// The mount point, when the title is only a name for edges.
        name: AbsolutePath,
        /// What is mounted: a device, `UUID=…`, `LABEL=…`, a remote path, an image, or a
        /// directory or file to bind.
        device: MountDevice,
        /// The type of file system.
        fstype: MountWord,
        /// The mount options, with commas between them or as a list. A new line has `defaults`.
        options: List<MountWord>,
        /// `false` adds `noauto` to the options; `true` removes it, unless `options` gives it.
        atboot: bool,
        /// `false` has a change of options unmount and mount it, instead of remounting in place. Some
        /// options need that, such as the `mode` of a tmpfs and the `vers` of NFS.
        remounts: bool,
        /// With `ensure: present`, whether a mounted file system is remounted after a refresh, or when
        /// its line in fstab changes. Defaults to `false`.
        remount_on_change: bool,
        /// With `present`, whether it is left alone if it has no line and is not mounted. Defaults to
        /// `false`.
        only_existing: bool,
        /// The fifth field of the line. A new line has 0.
        dump: u8,
        /// The file system's place in the order of checks at boot. A new line has 0, for none.
        pass: u8,
    }
}

keywords! {
    pub enum MountEnsure {
        Present = "present" | "defined",
        Mounted = "mounted",
        Unmounted = "unmounted",
        Absent = "absent",
    }
}

checked_text! {
    MountDevice: "a device, or another source to mount",
        |text| !text.is_empty() && !text.starts_with(['-', '#']);
    MountWord: "text without spaces", |text| !text.is_empty() && !text.contains([' ', '\t']);
}

const NOT_FOR_SWAP: &str = "swap has no mount point: declare a `.swap` unit instead";

impl ResourceType for Mount {
    const NAMED_BY: Option<&'static str> = Some("name");

    fn title(written: &Arc<str>) -> Result<Arc<str>, String> {
        // fstab has one of these in place of a swap area's mount point.
        if ["none", "swap"].contains(&&**written) {
            return Err(NOT_FOR_SWAP.into());
        }
        AbsolutePath::normalize(written)
            .map(Arc::from)
            .map_err(|problem| format!("its title must be an absolute path, and {problem}"))
    }

    fn check(&self, title: &str) -> Result<(), String> {
        let unmounts = matches!(self.ensure, Some(MountEnsure::Unmounted | MountEnsure::Absent));
        if title == "/" && (unmounts || self.remounts == Some(false)) {
            return Err("the root file system cannot be unmounted".into());
        }
        if self.fstype.as_deref() == Some("swap") {
            return Err(NOT_FOR_SWAP.into());
        }
        Ok(())
    }

    fn implied(&self, title: &Arc<str>, edges: &mut Vec<Implied>) {
        let above = Path::new(&**title).ancestors().skip(1).filter_map(Path::to_str);
        edges.extend(above.map(|path| Implied::Resource(Kind::Mount, path.into())));
        edges.push(Implied::Parent(title.clone()));
        let bound = self.device.as_deref().and_then(|device| AbsolutePath::normalize(device).ok());
        if let Some(bound) = bound {
            // The file system that holds a bind's source or an image has to be there first.
            let holders = Path::new(&*bound).ancestors().filter(|path| !path.starts_with(&**title));
            let holders = holders.filter_map(Path::to_str);
            edges.extend(holders.map(|path| Implied::Resource(Kind::Mount, path.into())));
            edges.push(Implied::Resource(Kind::File, bound.into()));
        }
    }

    fn is_absent(&self) -> bool {
        self.ensure == Some(MountEnsure::Absent)
    }
}
