//! An archive's file, as `tar` or `unzip` reads it.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use cm_catalog::types::Archive;
use cm_system::command::{Command, Output};

use super::members::{MemberKind, Members};
use crate::error::{Error, Result};
use crate::host::{Reader, Writer};

pub const TIMEOUT: Duration = Duration::from_secs(3600);
/// A listing has a line for each member.
const OUTPUT_LIMIT: usize = 256 * 1024 * 1024;

const TAR_BLOCK: usize = 512;
const TAR_MAGIC_OFFSET: usize = 257;
/// A zip ends with a record of this length, and then a comment of at most 65,535 bytes.
const ZIP_END: usize = 22;

/// unzip has one exit status for all warnings. After these ones, every member is unpacked.
const HARMLESS_WARNINGS: [&str; 6] = [
    "appears to use backslashes",
    "at beginning or within zipfile",
    "attempting to process anyway",
    "stripped absolute path",
    "mismatching \"local\" filename",
    "continuing with \"central\" filename",
];

/// What `tar --compare` says of a file whose content is right.
const OTHER_METADATA: [&str; 4] =
    ["Uid differs", "Gid differs", "Mode differs", "Mod time differs"];

#[derive(Clone, Copy, PartialEq, derive_more::Display)]
enum Program {
    #[display("tar")]
    Tar,
    #[display("unzip")]
    Unzip,
}

pub struct Packed {
    file: PathBuf,
    program: Program,
    strip_components: usize,
}

/// A line of `unzip -v`.
struct ZipEntry {
    name: Vec<u8>,
    crc: u32,
}

impl Packed {
    /// Tells the format by the content, since a download's name often says nothing.
    pub fn open(archive: &Archive, file: &Path) -> Result<Self> {
        let (head, tail) = ends(file).map_err(|it| cm_system::Error::new("read", file, it))?;
        let is_plain_tar = head.get(TAR_MAGIC_OFFSET..).is_some_and(|it| it.starts_with(b"ustar"));
        let is_zip = !is_plain_tar && (head.starts_with(b"PK\x03\x04") || ends_as_zip(&tail));
        let strip_components = archive.strip_components.unwrap_or(0).into();
        if is_zip && strip_components > 0 {
            return Err(Error::new("it is a zip, and `strip_components` is only for tar"));
        }
        // tar does not notice when an uncompressed file is cut short between two members.
        let has_end = tail.iter().rev().take(TAR_BLOCK).all(|byte| *byte == 0);
        if is_plain_tar && !has_end && archive.checksum.is_none() {
            return Err(Error::new(
                "Unexpected EOF: the archive lacks the end of a tar file. If it is whole, give its \
                 `checksum`",
            ));
        }
        let program = if is_zip { Program::Unzip } else { Program::Tar };
        Ok(Self { file: file.to_owned(), program, strip_components })
    }

    /// Unpacks the archive into `directory`, which is empty.
    pub fn extract(&self, directory: &Path, host: &mut Writer) -> Result<()> {
        let command = match self.program {
            Program::Unzip => self.command(&["-q", "-o"]),
            Program::Tar => self.command(&[
                "--extract",
                "--no-same-owner",
                "--no-same-permissions",
                "--no-overwrite-dir",
            ]),
        };
        self.checked(host.run(command.current_dir(directory))).map(drop)
    }

    /// Lists the archive without unpacking it.
    pub fn members(&self, into: &Path, host: &Reader) -> Result<Members> {
        let names: Vec<Vec<u8>> = match self.program {
            Program::Unzip => self.zip_entries(host)?.into_iter().map(|it| it.name).collect(),
            Program::Tar => {
                let command = self.command(&["--list", "--quoting-style=literal"]);
                lines(&self.checked(host.query(command))?.stdout).map(<[u8]>::to_vec).collect()
            }
        };
        let mut members = Members::new(into);
        for name in names {
            let member =
                if name.ends_with(b"/") { MemberKind::Directory } else { MemberKind::File };
            members.add(&relative_path(&name, self.strip_components)?, member);
        }
        Ok(members)
    }

    /// Whether each of its files is in `into`, with the same content.
    pub fn is_unpacked_in(&self, into: &Path, host: &Reader) -> Result<bool> {
        if self.program == Program::Tar {
            let output = host.query(self.command(&["--compare"]).current_dir(into))?;
            let (said, warned) = (output.stdout_text(), output.stderr_text());
            let is_metadata = |line: &str| OTHER_METADATA.iter().any(|it| line.ends_with(it));
            return Ok(output.status.exit_code() <= 1
                && said.lines().all(is_metadata)
                && !warned.contains("Cannot"));
        }
        for entry in self.zip_entries(host)?.iter().filter(|it| !it.name.ends_with(b"/")) {
            if crc_of(&into.join(relative_path(&entry.name, 0)?)).ok() != Some(entry.crc) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn zip_entries(&self, host: &Reader) -> Result<Vec<ZipEntry>> {
        let output = self.checked(host.query(self.command(&["-v", "-qq"])))?;
        Ok(lines(&output.stdout).filter_map(ZipEntry::parse).collect())
    }

    fn command(&self, flags: &[&str]) -> Command {
        let command = Command::new(self.program.to_string()).args(flags);
        let command = match self.program {
            Program::Unzip => command,
            Program::Tar => command
                .arg(format!("--strip-components={}", self.strip_components))
                .args(["--force-local", "--file"]),
        };
        command.arg(&self.file).timeout(TIMEOUT).output_limit(OUTPUT_LIMIT)
    }

    fn checked(&self, ran: Result<Output>) -> Result<Output> {
        let program = self.program;
        let output = ran.map_err(|error| {
            if error.is_missing() {
                error.context(format_args!("declare the package `{program}`"))
            } else {
                error
            }
        })?;
        let is_harmless = |line: &[u8]| {
            let text = String::from_utf8_lossy(line);
            // unzip prints the file's name in brackets before some warnings.
            text.starts_with('[')
                || HARMLESS_WARNINGS.iter().any(|warning| text.contains(warning))
                || ZipEntry::parse(line).is_some()
        };
        let has_only_warned = program == Program::Unzip
            && output.status.exit_code() == 1
            && lines(&output.stdout).chain(lines(&output.stderr)).all(is_harmless);
        if output.success() || has_only_warned {
            return Ok(output);
        }
        Err(Error::command(program, &output))
    }
}

impl ZipEntry {
    /// The columns are length, method, size, ratio, date, time, CRC-32 and name.
    fn parse(line: &[u8]) -> Option<Self> {
        let mut rest = line;
        for _ in 0..6 {
            rest = rest.trim_ascii_start();
            rest = &rest[rest.iter().position(|byte| *byte == b' ')?..];
        }
        let (crc, name) = rest.trim_ascii_start().split_at_checked(8)?;
        let crc = u32::from_str_radix(str::from_utf8(crc).ok()?, 16).ok()?;
        let mut name = name.strip_prefix(b"  ")?.to_vec();
        // unzip takes the backslashes of a name from Windows for separators.
        if !name.contains(&b'/') {
            name.iter_mut().filter(|byte| **byte == b'\\').for_each(|byte| *byte = b'/');
        }
        Some(Self { name, crc })
    }
}

fn lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split(|byte| *byte == b'\n').filter(|line| !line.is_empty())
}

/// The path that a member gets below the destination. As in tar, a leading `.` counts as a
/// component to strip, and a leading `/` does not.
fn relative_path(name: &[u8], strip_components: usize) -> Result<PathBuf> {
    let name = Path::new(OsStr::from_bytes(name));
    if name.components().any(|part| part == Component::ParentDir) {
        return Err(Error::new(format!("the name of its member {} contains '..'", name.display())));
    }
    let parts = name.components().filter(|part| *part != Component::RootDir);
    Ok(parts.skip(strip_components).filter(|part| *part != Component::CurDir).collect())
}

/// The first block of a file, and as much of its end as a zip's last record can take.
fn ends(path: &Path) -> io::Result<(Vec<u8>, Vec<u8>)> {
    let mut file = File::open(path)?;
    let (mut head, mut tail) = (Vec::new(), Vec::new());
    (&file).take(TAR_BLOCK as u64).read_to_end(&mut head)?;
    let longest = ZIP_END as u64 + u64::from(u16::MAX);
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(longest)))?;
    file.read_to_end(&mut tail)?;
    Ok((head, tail))
}

/// A zip is read from its end, so it may start with anything, such as a script that runs it.
fn ends_as_zip(tail: &[u8]) -> bool {
    tail.array_windows::<ZIP_END>().enumerate().any(|(start, record)| {
        let [.., low, high] = *record;
        let comment = usize::from(u16::from_le_bytes([low, high]));
        record.starts_with(b"PK\x05\x06") && start + ZIP_END + comment == tail.len()
    })
}

/// A zip stores a link as a file that holds its target.
fn crc_of(path: &Path) -> io::Result<u32> {
    let mut summing = flate2::CrcWriter::new(io::sink());
    if path.is_symlink() {
        io::copy(&mut path.read_link()?.as_os_str().as_bytes(), &mut summing)?;
    } else if path.is_file() {
        io::copy(&mut File::open(path)?, &mut summing)?;
    } else {
        return Err(io::ErrorKind::NotFound.into());
    }
    Ok(summing.crc().sum())
}
