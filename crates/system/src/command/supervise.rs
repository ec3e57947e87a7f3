//! Feeds and drains a running child on one thread, until it exits or its time is up.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::process::Child;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{Signal, killpg};
use nix::sys::wait::{Id, WaitPidFlag, WaitStatus, waitid};
use nix::unistd::Pid;
use rustix::process::{PidfdFlags, pidfd_open};

use super::{Command, Output, Status};

/// How long a command has to end after each signal.
pub(super) const GRACE: Duration = Duration::from_secs(5);
/// How often a kernel without process descriptors is asked whether the child has exited.
pub(super) const TICK: Duration = Duration::from_millis(5);
/// One turn reads no more than a pipe can hold, so that an endless writer cannot hide a deadline.
const TURN_BYTES: usize = 1024 * 1024;

pub(super) fn supervise(mut child: Child, command: &Command) -> io::Result<Output> {
    let mut running = Running {
        pid: Pid::from_raw(child.id().cast_signed()),
        exit: pidfd_open(rustix::process::Pid::from_child(&child), PidfdFlags::empty()).ok(),
        stdin: child.stdin.take().map(non_blocking).transpose()?,
        unsent: command.stdin.as_deref().unwrap_or_default(),
        stdout: Tail::new(child.stdout.take(), command.output_limit)?,
        stderr: Tail::new(child.stderr.take(), command.output_limit)?,
    };
    let status = if running.wait(command.timeout)? {
        child.wait()?.into()
    } else {
        if command.kill_on_timeout {
            // The child is not reaped until after both signals, so its group's id is still ours.
            for signal in [Signal::SIGTERM, Signal::SIGKILL] {
                killpg(running.pid, signal).ok();
                running.wait(GRACE)?;
            }
        }
        if child.try_wait()?.is_none() {
            std::thread::Builder::new().spawn(move || child.wait())?;
        }
        Status::TimedOut(command.timeout)
    };
    Ok(Output {
        status,
        stdout_truncated: running.stdout.truncated,
        stdout: running.stdout.kept.into(),
        stderr: running.stderr.kept.into(),
    })
}

struct Running<'a> {
    pid: Pid,
    /// A descriptor that becomes readable when the child exits, if the kernel has those.
    exit: Option<OwnedFd>,
    stdin: Option<File>,
    unsent: &'a [u8],
    stdout: Tail,
    stderr: Tail,
}

impl Running<'_> {
    /// Whether the child exited within `limit`. It is left for the caller to reap.
    fn wait(&mut self, limit: Duration) -> io::Result<bool> {
        let started = Instant::now();
        loop {
            let flags = WaitPidFlag::WEXITED | WaitPidFlag::WNOHANG | WaitPidFlag::WNOWAIT;
            // nix gives EINVAL for a death by a signal that it has no name for.
            let exited = waitid(Id::Pid(self.pid), flags) != Ok(WaitStatus::StillAlive);
            self.feed();
            self.stdout.drain()?;
            self.stderr.drain()?;
            let left = limit.saturating_sub(started.elapsed());
            if exited || left.is_zero() {
                return Ok(exited);
            }
            self.sleep(if self.exit.is_some() { left.max(TICK) } else { TICK })?;
        }
    }

    fn feed(&mut self) {
        let Some(pipe) = &mut self.stdin else { return };
        match pipe.write(self.unsent) {
            Ok(count) => self.unsent = &self.unsent[count..],
            Err(error) if is_transient(&error) => {}
            // A command is free not to read its input.
            Err(_) => self.unsent = &[],
        }
        if self.unsent.is_empty() {
            self.stdin = None;
        }
    }

    fn sleep(&self, limit: Duration) -> io::Result<()> {
        let pipes = [&self.stdout.pipe, &self.stderr.pipe].into_iter().flatten().map(File::as_fd);
        let mut watched: Vec<PollFd<'_>> = pipes
            .chain(self.exit.iter().map(OwnedFd::as_fd))
            .map(|fd| PollFd::new(fd, PollFlags::POLLIN))
            .chain(self.stdin.iter().map(|pipe| PollFd::new(pipe.as_fd(), PollFlags::POLLOUT)))
            .collect();
        match poll(&mut watched, PollTimeout::try_from(limit).unwrap_or(PollTimeout::MAX)) {
            Ok(_) | Err(Errno::EINTR) => Ok(()),
            Err(errno) => Err(errno.into()),
        }
    }
}

/// The last `limit` bytes of a stream.
struct Tail {
    pipe: Option<File>,
    kept: VecDeque<u8>,
    limit: usize,
    truncated: bool,
}

impl Tail {
    fn new(pipe: Option<impl Into<OwnedFd>>, limit: usize) -> io::Result<Self> {
        let pipe = pipe.map(non_blocking).transpose()?;
        Ok(Self { pipe, kept: VecDeque::new(), limit, truncated: false })
    }

    fn drain(&mut self) -> io::Result<()> {
        let mut buffer = [0; 32 * 1024];
        let mut total = 0;
        while total < TURN_BYTES
            && let Some(pipe) = &mut self.pipe
        {
            match pipe.read(&mut buffer) {
                Ok(0) => self.pipe = None,
                Ok(count) => {
                    total += count;
                    self.kept.extend(&buffer[..count]);
                    let excess = self.kept.len().saturating_sub(self.limit);
                    self.truncated |= excess > 0;
                    self.kept.drain(..excess);
                }
                Err(error) if is_transient(&error) => break,
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}

fn is_transient(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted)
}

fn non_blocking(pipe: impl Into<OwnedFd>) -> io::Result<File> {
    let pipe = pipe.into();
    fcntl(&pipe, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
    Ok(pipe.into())
}
