//! A connection to systemd's own socket, which needs no bus. Only root may make one.
//!
//! There systemd signs its messages with its well-known name, and zbus refuses any sender but a
//! unique name. So each message passes through [`Incoming`], which makes it one.

use std::io;
use std::os::fd::{BorrowedFd, OwnedFd};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};
use zbus::Connection;
use zbus::connection::Builder;
use zbus::connection::socket::{ReadHalf, Split, WriteHalf};
use zbus::export::async_trait::async_trait;

const SOCKET: &str = "/run/systemd/private";

/// The identity is the user id 0, as hexadecimal text. `BEGIN` goes along with it: if that reached
/// systemd in one piece with the first call, the call could lie unread.
const GREETING: &[u8] = b"\0AUTH EXTERNAL 30\r\nBEGIN\r\n";
/// `OK`, the server's id, and the end of the line.
const WELCOME_LENGTH: usize = 3 + 32 + 2;

/// The fixed start of a message, after which its header fields begin.
const FIXED_LENGTH: usize = 16;
/// The code of the sender field, and the signature of a string. The string's length follows.
const SENDER_FIELD: [u8; 4] = [7, 1, b's', 0];

pub(super) async fn connect() -> zbus::Result<Connection> {
    let mut stream = UnixStream::connect(SOCKET).await?;
    stream.write_all(GREETING).await?;
    let mut welcome = [0; WELCOME_LENGTH];
    stream.read_exact(&mut welcome).await?;
    let server = String::from_utf8_lossy(&welcome).trim_start_matches("OK").trim().to_owned();
    let (read, write) = stream.into_split();
    let read: Box<dyn ReadHalf> = Box::new(Incoming { read, bytes: Vec::new(), ready: 0 });
    let write: Box<dyn WriteHalf> = Box::new(Outgoing(write));
    Builder::authenticated_socket(Split::new(read, write), server).p2p().build().await
}

#[derive(Debug)]
struct Incoming {
    read: OwnedReadHalf,
    bytes: Vec<u8>,
    /// How many of the first bytes are of a message whose sender has been renamed.
    ready: usize,
}

#[async_trait]
impl ReadHalf for Incoming {
    async fn recvmsg(&mut self, buffer: &mut [u8]) -> io::Result<(usize, Vec<OwnedFd>)> {
        while self.ready == 0 {
            match rename_sender(&mut self.bytes) {
                Some(length) => self.ready = length,
                None if self.read.read_buf(&mut self.bytes).await? == 0 => break,
                None => {}
            }
        }
        let count = self.ready.min(buffer.len());
        buffer[..count].copy_from_slice(self.bytes.drain(..count).as_slice());
        self.ready -= count;
        Ok((count, Vec::new()))
    }
}

/// Gives the length of the first message, once all of it is there. systemd writes numbers in the
/// host's byte order.
fn rename_sender(bytes: &mut [u8]) -> Option<usize> {
    let number =
        |at: usize| usize::try_from(u32::from_ne_bytes(*bytes.get(at..)?.first_chunk()?)).ok();
    let header_length = FIXED_LENGTH.checked_add(number(12)?)?;
    let length = header_length.checked_next_multiple_of(8)?.checked_add(number(4)?)?;
    let header = bytes.get_mut(..length)?.get_mut(..header_length)?;
    let mut fields = (FIXED_LENGTH..header_length).step_by(8);
    let sender = fields.find(|at| header[*at..].starts_with(&SENDER_FIELD));
    if let Some(first_letter) = sender.and_then(|at| header.get_mut(at + 8)) {
        *first_letter = b':';
    }
    Some(length)
}

#[derive(Debug)]
struct Outgoing(OwnedWriteHalf);

#[async_trait]
impl WriteHalf for Outgoing {
    async fn sendmsg(&mut self, buffer: &[u8], _: &[BorrowedFd<'_>]) -> io::Result<usize> {
        self.0.write(buffer).await
    }

    async fn close(&mut self) -> io::Result<()> {
        self.0.shutdown().await
    }
}
